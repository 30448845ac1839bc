"""Runs piglit's `cl` profile on the OpenCL platform in the environment, against a list of expected failures.

The list has one `name,status` a line, as in Mesa's CI. Any other test must pass or skip.
"""

import argparse
import bz2
import collections
import json
import os
import subprocess
import tempfile
from pathlib import Path


def read_expectations(path: Path) -> dict[str, str]:
    lines = (line.strip() for line in path.read_text(encoding="utf-8-sig").splitlines())
    rows = (line.rpartition(",") for line in lines if line and not line.startswith("#"))
    return {name: status for name, _, status in rows}


def run(results: Path, options: list[str]) -> None:
    command = ["piglit", "run", "--overwrite", "--all-concurrent", "--timeout=120", "--log-level=dummy"]
    subprocess.run([*command, *options, "cl", str(results)], check=True, stdout=subprocess.DEVNULL)


def status_without_values(test: dict[str, str]) -> str:
    """A test that got wrong values has passed, unless Trefoil refused one of its calls."""
    return "pass" if test["result"] == "fail" and "[WARN" not in test["err"] else test["result"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to `piglit run`.")
    parser.add_argument("expectations", type=Path)
    parser.add_argument("--results", type=Path, help="keep piglit's results in this folder")
    parser.add_argument("--ignore-values", action="store_true", help="for a driver that computes nothing")
    args, options = parser.parse_known_args()
    expected = read_expectations(args.expectations)
    if args.ignore_values:
        os.environ["TREFOIL_LOG"] = "warn"

    with tempfile.TemporaryDirectory() as scratch:
        results = args.results or Path(scratch) / "results"
        run(results, options)
        tests = json.loads(bz2.decompress((results / "results.json.bz2").read_bytes()))["tests"]
    if args.ignore_values:
        for test in tests.values():
            test["result"] = status_without_values(test)

    counts = collections.Counter(test["result"] for test in tests.values())
    surprises = 0
    for name, test in sorted(tests.items()):
        if test["result"] not in ([expected[name]] if name in expected else ["pass", "skip"]):
            surprises += 1
            print(f"{name}: {test['result']}, expected {expected.get(name, 'pass')}")
            print("".join(f"    {line[:200]}\n" for line in test["err"].splitlines()[-6:]), end="")
    print(
        "piglit:", ", ".join(f"{count} {status}" for status, count in counts.most_common()), f"({surprises} unexpected)"
    )
    # A platform that does not load makes every test skip.
    return int(surprises > 0 or counts["pass"] == 0)


if __name__ == "__main__":
    raise SystemExit(main())
