"""Counts the mechanical changes to llvmpipe and NIR that `check` and `fuzz` find."""

import argparse
import contextlib
import os
import random
import signal
import subprocess
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from build import DIRECTORY, build_mutants

JOBS = f"--jobs={os.cpu_count()}"
FUZZ = ["fuzz", JOBS, "--fail-fast", "--reduce=0"]
# A stage that takes this many times as long as it does with no mutant has hung.
SLOWEST = 4


@dataclass
class Stage:
    name: str
    commands: list[list[str]]
    reached: bytes = b""
    seconds: list[float] = field(default_factory=list)


def make_stages(witness_seconds: int) -> list[Stage]:
    """The last only shows that a mutant which the others miss does change some result."""
    files = sorted(DIRECTORY.parent.glob("kernels/*/*.cl"))
    kernels = [["run", str(it)] for it in files if "// fails on" not in it.read_text()]
    other_seeds = [*FUZZ, "--seed=1000000", f"--time={witness_seconds}"]
    return [
        Stage("check", [["check", JOBS, "--fail-fast"]]),
        Stage("fuzz", [[*FUZZ, "--time=60"]]),
        Stage("witness", [*kernels, other_seeds]),
    ]


def passes(command: list[str], variables: dict[str, str], timeout: float | None) -> bool:
    """Runs a command in a session of its own, so that no worker outlives it."""
    llvmpipe = {"RUSTICL_ENABLE": "llvmpipe", "MESA_SHADER_CACHE_DISABLE": "true"}
    with Path(command[0]).with_name("last.log").open("w") as log:
        process = subprocess.Popen(
            command,
            env=os.environ | llvmpipe | variables,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        return process.wait(timeout) == 0
    except subprocess.TimeoutExpired:
        return False
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def measure(stage: Stage, trefoil: Path, count: int) -> None:
    """Runs a stage with no mutant, to see how long it takes and which sites it reaches."""
    marks = trefoil.with_name("reached")
    marks.write_bytes(bytes(count))
    for arguments in stage.commands:
        start = time.monotonic()
        if not passes([str(trefoil), *arguments], {"REACHED": str(marks)}, None):
            raise SystemExit(f"{stage.name} fails with no mutant: see {trefoil.parent}/last.log")
        stage.seconds.append(time.monotonic() - start)
    stage.reached = marks.read_bytes()
    print(f"{stage.name} reaches {sum(stage.reached)} of {count} sites", flush=True)


def finds(stage: Stage, trefoil: Path, mutant: int) -> bool:
    return bool(stage.reached[mutant]) and not all(
        passes([str(trefoil), *arguments], {"MUTANT": str(mutant)}, SLOWEST * seconds + 10)
        for arguments, seconds in zip(stage.commands, stage.seconds, strict=True)
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev mutate", description=__doc__)
    for name in "--build", "--cargo", "--work":
        parser.add_argument(name, type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--seed", type=int, default=0, help="which sample to draw")
    parser.add_argument("--count", type=int, default=200, help="how many must change a result")
    parser.add_argument(
        "--witness", type=int, default=180, metavar="SECONDS", help="how long to look for a change"
    )
    args = parser.parse_args()

    args.work.mkdir(exist_ok=True)
    trefoil = args.work / "trefoil"
    descriptions = build_mutants(args.build, args.cargo, trefoil)
    stages = make_stages(args.witness)
    for stage in stages:
        measure(stage, trefoil, len(descriptions))

    mutants = [n for n in range(len(descriptions)) if any(it.reached[n] for it in stages)]
    random.Random(args.seed).shuffle(mutants)
    found: Counter[str] = Counter()
    for mutant in mutants:
        if found.total() == args.count:
            break
        finder = next((it.name for it in stages if finds(it, trefoil, mutant)), None)
        print(f"{finder or 'nothing':8} {mutant:5} {descriptions[mutant]}", flush=True)
        if finder:
            found[finder] += 1
    print(
        f"Of {found.total()} mutants that change a result, check finds {found['check']},",
        f"and with 60 s of fuzz {found['check'] + found['fuzz']}",
    )


if __name__ == "__main__":
    main()
