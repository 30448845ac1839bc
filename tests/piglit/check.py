"""Runs piglit's `cl` profile on the OpenCL platform in the environment, and checks each status.

A list of expectations has one `name,status` a line, as in Mesa's CI. A name may have wildcards, and
the last line that matches counts. Any other test must pass: a test that starts to skip means that
the platform has lost a feature.
"""

import argparse
import bz2
import collections
import fnmatch
import json
import os
import subprocess
import tempfile
from pathlib import Path

Test = dict[str, str]


def read_expectations(path: Path) -> list[tuple[str, str]]:
    lines = (line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines())
    rows = (line.rpartition(",") for line in lines if line and not line.startswith("#"))
    return [(name, status) for name, _, status in rows]


def expected_status(name: str, expectations: list[tuple[str, str]]) -> str:
    for pattern, status in reversed(expectations):
        if fnmatch.fnmatchcase(name, pattern):
            return status
    return "pass"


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
    parser.add_argument("--results", type=Path, help="keep piglit's results in this directory")
    parser.add_argument(
        "--ignore-values", action="store_true", help="for a driver that computes nothing"
    )
    parser.add_argument(
        "--min-run",
        type=int,
        metavar="COUNT",
        help="for a driver with no list of its skips: any test may skip if this many do not",
    )
    args, options = parser.parse_known_args()
    expectations = [row for path in args.expectations for row in read_expectations(path)]
    if args.ignore_values:
        os.environ["TREFOIL_LOG"] = "warn"

    with tempfile.TemporaryDirectory() as scratch:
        tests = run(args.results or Path(scratch) / "results", options)
    if args.ignore_values:
        for test in tests.values():
            test["result"] = status_without_values(test)

    counts = collections.Counter(test["result"] for test in tests.values())
    enough_ran = args.min_run is not None and len(tests) - counts["skip"] >= args.min_run
    surprises = 0
    for name, test in sorted(tests.items()):
        expected = expected_status(name, expectations)
        skip_allowed = enough_ran and expected == "pass"
        if test["result"] != expected and not (test["result"] == "skip" and skip_allowed):
            surprises += 1
            print_surprise(name, test, expected)

    summary = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    print(f"piglit: {summary} ({surprises} unexpected)")
    # A platform that does not load makes every test skip.
    return int(surprises > 0 or counts["pass"] == 0)


if __name__ == "__main__":
    raise SystemExit(main())
