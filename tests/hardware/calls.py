"""Makes the calls of the ladder and of the C tests on a driver that computes nothing.

Every result is wrong there, so only a crash or a hang counts. `crashes.txt` lists those that are
the driver's or its shim's, each as a GPU and a pattern of names.
"""

import argparse
import fnmatch
import json
import os
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

HERE = Path(__file__).resolve().parent
ICD = HERE.parent / "icd"
TIMEOUT_SECONDS = 120

# The other files test the frontend alone, choose their own drivers, or take minutes.
FILES = """addresses arguments atomics command_buffers events extensions generic globals groups
memory ordering pointers rounding seldom_used transfers unaligned variables""".split()

# What each name's process printed if it crashed or hung, or else None.
Outcomes = dict[str, str | None]


def climb_ladder() -> Outcomes:
    with tempfile.NamedTemporaryFile() as report:
        subprocess.run(["trefoil", "check", "--json", report.name], stdout=subprocess.DEVNULL)
        checks = json.load(report)["checks"]
    return {
        check["name"]: f"{check['message']}\n{check['output']}"
        if check["status"] in ("Crash", "Timeout")
        else None
        for check in checks
        if check["status"] != "Skip"
    }


def build(name: str, folder: Path) -> Path:
    source = ICD / f"{name}.c"
    program = folder / name
    newest = max(path.stat().st_mtime for path in (source, ICD / "harness.h"))
    if not program.exists() or program.stat().st_mtime < newest:
        options = ["-w", "-DIGNORE_VALUES", "-pthread", "-lOpenCL", "-lm", "-ldl"]
        subprocess.check_call(["cc", source, *options, "-o", program])
    return program


def run_case(program: Path, case: str) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            result = subprocess.run(
                [program, case], cwd=folder, capture_output=True, timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired:
            return f"it hung for {TIMEOUT_SECONDS} s"
    if result.returncode >= 0:
        return None
    return f"signal {-result.returncode}\n{result.stderr.decode(errors='replace')}"


def run_c_tests(folder: Path) -> Outcomes:
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {
            f"{program.name}::{case}": pool.submit(run_case, program, case)
            for program in (build(name, folder) for name in FILES)
            for case in subprocess.check_output([program], text=True).split()
        }
    return {name: run.result() for name, run in runs.items()}


def known_crashes(gpu: str) -> list[str]:
    lines = (HERE / "crashes.txt").read_text().splitlines()
    return [words[1] for words in map(str.split, lines) if words[:1] == [gpu]]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpu")
    parser.add_argument("folder", type=Path, help="where to keep the C tests' programs")
    args = parser.parse_args()

    known = known_crashes(args.gpu)
    surprises = 0
    for title, outcomes in (("ladder", climb_ladder()), ("C tests", run_c_tests(args.folder))):
        crashes = {name: output for name, output in outcomes.items() if output is not None}
        for name, output in crashes.items():
            if not any(fnmatch.fnmatchcase(name, pattern) for pattern in known):
                surprises += 1
                print(f"{name}:", *output.splitlines()[-4:], sep="\n    ")
        print(f"{title}: {len(outcomes)} ran, {len(crashes)} crashed")
    return int(surprises > 0)


if __name__ == "__main__":
    raise SystemExit(main())
