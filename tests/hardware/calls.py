"""Makes the calls of the ladder and of the C tests on a driver that computes nothing.

Every result is wrong there, so only a crash or a hang counts. `left-out.txt` lists what is not run,
each as a pattern of GPUs and one of names. What needs no result is checked in full: the version that
the device reports, and `doctor`'s judgement of its caps and hooks.
"""

import argparse
import csv
import fnmatch
import json
import os
import re
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ICD = HERE.parent / "icd"
KERNELS = HERE.parent / "kernels"
RESULTS = HERE.parent / "results" / "drm-shim.csv"
TIMEOUT_SECONDS = 60
# iris takes most of a minute of CPU time to compile the checks of division.
CHECK_TIMEOUT_SECONDS = 300
FIRST_CHECK_OF_A_RESULT = "global.store"

# The other files test the frontend alone, choose their own drivers, or take minutes.
FILES = [
    "addresses",
    "arguments",
    "command_buffers",
    "events",
    "extensions",
    "globals",
    "groups",
    "memory",
    "ordering",
    "seldom_used",
    "svm",
    "transfers",
    "unaligned",
    "variables",
]
KERNEL_DIRECTORIES = ["atomics", "generic", "globals", "groups", "pointers", "rounding"]

# What each name's process printed if it crashed or hung, or else None.
Outcomes = dict[str, str | None]
# One device in the JSON of `trefoil doctor`.
Diagnosis = dict[str, Any]


def run_checks(options: list[str], quirks: str = "") -> list[dict[str, str]]:
    with tempfile.NamedTemporaryFile() as report:
        subprocess.run(
            ["trefoil", "check", f"--jobs={os.cpu_count()}", f"--json={report.name}", *options],
            env={**os.environ, "TREFOIL_QUIRKS": quirks},
            capture_output=True,
            check=False,
        )
        checks: list[dict[str, str]] = json.load(report)["checks"]
    return checks


def run_doctor() -> Diagnosis:
    with tempfile.NamedTemporaryFile() as report:
        # It fails here, since its kernels give no results.
        command = ["trefoil", "doctor", f"--driver={os.environ['RUSTICL_ENABLE']}"]
        subprocess.run([*command, f"--json={report.name}"], capture_output=True, check=False)
        diagnosis: Diagnosis = json.load(report)["devices"][0]
    return diagnosis


def objections(diagnosis: Diagnosis) -> list[str]:
    """What `doctor` would hold against the driver even if its kernels gave results."""
    found = [f"doctor misses {name}" for name in diagnosis["missing"]]
    found += [f"doctor finds that {text}" for text in diagnosis["inconsistent"]]
    if diagnosis["failed_check"] != FIRST_CHECK_OF_A_RESULT:
        found.append(f"doctor stops at {diagnosis['failed_check']}, not {FIRST_CHECK_OF_A_RESULT}")
    return found


def wrong_version(gpu: str) -> list[str]:
    """A complaint if the device does not report the version of OpenCL that is recorded for it."""
    with RESULTS.open(newline="") as file:
        recorded = {row["gpu"]: row["opencl"] for row in csv.DictReader(file)}[gpu]
    properties = subprocess.check_output(["clinfo", "--raw"], text=True)
    reported = re.findall(r"CL_DEVICE_VERSION +OpenCL (\S+)", properties)
    print("OpenCL version:", *reported)
    return [] if reported == [recorded] else [f"it should report OpenCL {recorded}"]


def needless_quirks(gpu: str, diagnosis: Diagnosis) -> list[str]:
    """A complaint for each quirk whose check ends in the same way without it."""
    return [
        f"it no longer needs the quirk {quirk['name']}"
        for quirk in diagnosis["quirks"]
        if quirk["check"]
        and quirk["check_on"] in (None, gpu)
        and run_checks([quirk["check"]])[0]["message"]
        == run_checks([quirk["check"]], f"no_{quirk['name']}")[0]["message"]
    ]


def climb_ladder(left_out: list[str]) -> Outcomes:
    excluded = [f"--exclude={pattern}" for pattern in left_out]
    checks = run_checks([f"--timeout={CHECK_TIMEOUT_SECONDS}", *excluded])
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


def run_case(command: list[str | Path]) -> str | None:
    with tempfile.TemporaryDirectory() as folder:
        try:
            result = subprocess.run(
                command,
                cwd=folder,
                capture_output=True,
                timeout=TIMEOUT_SECONDS,
                check=False,
            )
        except subprocess.TimeoutExpired:
            return f"it hung for {TIMEOUT_SECONDS} s"
    if result.returncode >= 0:
        return None
    return f"signal {-result.returncode}\n{result.stderr.decode(errors='replace')}"


def run_c_tests(folder: Path, left_out: list[str]) -> Outcomes:
    folder.mkdir(exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        runs = {
            f"{program.name}::{case}": pool.submit(run_case, [program, case])
            for program in (build(name, folder) for name in FILES)
            for case in subprocess.check_output([program], text=True).split()
            if f"{program.name}::{case}" not in left_out
        }
        kernels = (file for name in KERNEL_DIRECTORIES for file in (KERNELS / name).glob("*.cl"))
        runs |= {
            name: pool.submit(run_case, ["trefoil", "run", file])
            for file in kernels
            if (name := f"{file.parent.name}/{file.stem}") not in left_out
            and "// only on" not in file.read_text()
        }
    return {name: run.result() for name, run in runs.items()}


def left_out_on(gpu: str) -> list[str]:
    lines = (HERE / "left-out.txt").read_text().splitlines()
    rows = [line.split() for line in lines if line and not line.startswith("#")]
    return [names for gpus, names in rows if fnmatch.fnmatchcase(gpu, gpus)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("gpu")
    parser.add_argument("folder", type=Path, help="where to keep the C tests' programs")
    args = parser.parse_args()

    left_out = left_out_on(args.gpu)
    parts = {
        "ladder": climb_ladder(left_out),
        "C and kernel tests": run_c_tests(args.folder, left_out),
    }
    status = 0
    for title, outcomes in parts.items():
        crashes = {name: output for name, output in outcomes.items() if output is not None}
        for name, output in crashes.items():
            status = 1
            print(f"{name}:", *output.splitlines()[-16:], sep="\n    ")
        print(f"{title}: {len(outcomes)} ran, {len(crashes)} crashed")
    diagnosis = run_doctor()
    complaints = wrong_version(args.gpu) + objections(diagnosis)
    for complaint in complaints + needless_quirks(args.gpu, diagnosis):
        status = 1
        print(f"{args.gpu}: {complaint}")
    return status


if __name__ == "__main__":
    raise SystemExit(main())
