"""Runs piglit's `cl` profile on the OpenCL platform in the environment, and checks each status.

A list of expectations has one `name,status` a line, as in Mesa's CI. Any other test must pass:
a test that starts to skip means that the platform has lost a feature.
"""

import argparse
import bz2
import collections
import json
import os
import subprocess
import tempfile
from pathlib import Path

Test = dict[str, str]


def read_expectations(path: Path) -> dict[str, str]:
    lines = (line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines())
    rows = (line.rpartition(",") for line in lines if line and not line.startswith("#"))
    return {name: status for name, _, status in rows}


def run(results: Path, options: list[str]) -> dict[str, Test]:
    defaults = ["--overwrite", "--all-concurrent", "--timeout=120", "--log-level=dummy"]
    command = ["piglit", "run", *defaults, *options, "cl", str(results)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    report = json.loads(bz2.decompress((results / "results.json.bz2").read_bytes()))
    return dict(report["tests"])


def status_without_values(test: Test) -> str:
    """A test that got wrong values has passed, unless Trefoil refused one of its calls."""
    return "pass" if test["result"] == "fail" and "[WARN" not in test["err"] else test["result"]


def print_surprise(name: str, test: Test, expected: str) -> None:
    print(f"{name}: {test['result']}, expected {expected}")
    # piglit gives the reason for a skip on standard output.
    for line in test["out" if test["result"] == "skip" else "err"].splitlines()[-6:]:
        print(f"    {line[:200]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to piglit.")
    parser.add_argument("expectations", type=Path, nargs="*")
    parser.add_argument("--results", type=Path, help="keep piglit's results in this folder")
    parser.add_argument(
        "--ignore-values", action="store_true", help="for a driver that computes nothing"
    )
    parser.add_argument(
        "--any-skips", action="store_true", help="for a driver with no list of its skips"
    )
    args, options = parser.parse_known_args()
    expectations: dict[str, str] = {}
    for path in args.expectations:
        expectations |= read_expectations(path)
    if args.ignore_values:
        os.environ["TREFOIL_LOG"] = "warn"

    with tempfile.TemporaryDirectory() as scratch:
        tests = run(args.results or Path(scratch) / "results", options)
    if args.ignore_values:
        for test in tests.values():
            test["result"] = status_without_values(test)

    surprises = 0
    for name, test in sorted(tests.items()):
        expected = expectations.get(name, "pass")
        skip_allowed = args.any_skips and expected == "pass"
        if test["result"] != expected and not (test["result"] == "skip" and skip_allowed):
            surprises += 1
            print_surprise(name, test, expected)

    counts = collections.Counter(test["result"] for test in tests.values())
    summary = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    print(f"piglit: {summary} ({surprises} unexpected)")
    # A platform that does not load makes every test skip.
    return int(surprises > 0 or counts["pass"] == 0)


if __name__ == "__main__":
    raise SystemExit(main())
