"""Times Trefoil beside other OpenCL libraries, and measures how its costs grow.

In brackets is a peer's time over Trefoil's, so above 1 Trefoil is faster. The environment is
passed on, so RUSTICL_ENABLE picks the driver.
"""

import argparse
import collections
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

BENCH = Path(__file__).resolve().parent
LIBRARY = "libRusticlOpenCL.so.1"
PARTS = ["start", "launches", "transfers", "kernels", "scaling", "memory", "compile"]

SCALING_COUNTS = {"launches": 100_000, "buffers": 2_000, "kernels": 20}
# The least count of each shape of program. Each step is the cube root of ten times the last.
COMPILE_COUNTS = {
    "statements": 100,
    "calls": 10,
    "array": 100,
    "branches": 5,
    "cases": 10,
    "atomics": 20,
    "barriers": 20,
    "exchanges": 10,
    "table": 1000,
    "zeros": 80_000,
    "kernels": 10,
}
STEPS_IN_A_DECADE = 3
CAPTURED_LAUNCHES = 100_000

Command = list[str | Path]
Variables = dict[str, str]
# Microseconds by figure.
Times = dict[str, float]
# Microseconds by figure, and then by contender.
Table = dict[str, dict[str, float]]


@dataclass
class Run:
    output: str
    microseconds: float
    # Of the command, or of the largest process that it waits for.
    peak_mib: float


def run(command: Command, variables: Variables) -> Run:
    start = time.perf_counter()
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        code = os.waitstatus_to_exitcode(status)
        raise SystemExit(f"{' '.join(map(str, command))} failed with status {code}")
    return Run(output, (time.perf_counter() - start) * 1e6, usage.ru_maxrss / 1024)


def reported_times(command: Command, variables: Variables) -> Times:
    rows = (line.split() for line in run(command, variables).output.splitlines())
    return {figure: float(microseconds) for figure, microseconds in rows}


def print_table(part: str, table: Table, contenders: list[str]) -> None:
    if part == "kernels":
        means = {
            name: statistics.geometric_mean(row[name] for row in table.values())
            for name in contenders
        }
        table = table | {"geometric_mean": means}
    unit, scale = ("µs", 1) if part == "launches" else ("ms", 1e-3)
    width = max(16, *map(len, table))

    print(f"\n{f'{part} ({unit})':{width}}" + "".join(f"{name:>20}" for name in contenders))
    for figure, row in table.items():
        own = row["trefoil"]
        cells = {name: f"{value * scale:.3f} ({value / own:.2f}x)" for name, value in row.items()}
        cells["trefoil"] = f"{own * scale:.3f}"
        print(f"{figure:{width}}" + "".join(f" {cells.get(name, ''):>19}" for name in contenders))


class Bench:
    def __init__(self, build: Path, scratch: Path, rounds: int, quick: bool) -> None:
        self.build = build
        self.scratch = scratch
        self.rounds = rounds
        self.quick = quick
        self.capture = scratch / "capture"
        self.libraries: dict[str, Variables] = {}

    def program(self, name: str) -> Path:
        program = self.scratch / name
        if not program.exists():
            libraries = ["-lOpenCL", "-lm", "-ldl"]
            source = BENCH / f"{name}.c"
            subprocess.check_call(["cc", "-O2", "-pthread", source, *libraries, "-o", program])
        return program

    def add_library(self, name: str, library: str) -> None:
        """A `library` with no slash in it is left for the dynamic linker to find."""
        is_path = "/" in library
        if is_path and not os.path.exists(library):
            raise SystemExit(f"{name}: there is no {library}")
        vendors = Path(tempfile.mkdtemp(dir=self.scratch))
        (vendors / "only.icd").write_text(f"{os.path.abspath(library) if is_path else library}\n")
        # Stock has doubles only on request.
        defaults = {"RUSTICL_ENABLE": "llvmpipe", "RUSTICL_FEATURES": "fp64"}
        variables = {**defaults, **os.environ, "OCL_ICD_VENDORS": f"{vendors}/"}
        if self.quick:
            variables["BENCH_QUICK"] = "1"

        loaded, device = run([self.program("start")], variables).output.splitlines()[-2:]
        if not (os.path.samefile(library, loaded) if is_path else library in loaded):
            raise SystemExit(f"{name}: the loader chose {loaded}; use ocl-icd's libOpenCL.so.1")
        print(f"{name}: {device}", file=sys.stderr)
        self.libraries[name] = variables

    def with_empty_cache(self, variables: Variables) -> Variables:
        cache = tempfile.mkdtemp(dir=self.scratch)
        names = ("MESA_SHADER_CACHE_DIR", "XDG_CACHE_HOME", "CUDA_CACHE_PATH")
        return variables | dict.fromkeys(names, cache)

    def capturing(self) -> Variables:
        self.capture.unlink(missing_ok=True)
        return self.libraries["trefoil"] | {"TREFOIL_CAPTURE": str(self.capture)}

    def scaled(self, count: int) -> tuple[int, int]:
        least = max(1, count // 100) if self.quick else count
        return least, 10 * least

    def start_times(self, variables: Variables) -> Times:
        variables = self.with_empty_cache(variables)
        command: Command = [self.program("start")]
        cold = run(command, variables)
        warm = run(command, variables)
        return {"start.cold_cache": cold.microseconds, "start.warm_cache": warm.microseconds}

    def floor(self) -> Command | None:
        own = self.libraries["trefoil"]
        driver = own.get("GALLIUM_DRIVER") or own["RUSTICL_ENABLE"]
        # The floor opens a driver by name, which only those without a DRM node allow.
        if driver not in ("llvmpipe", "zink"):
            return None
        for program in (self.build / "floor", self.build / "bench/floor"):
            if program.exists():
                return [program, driver]
        print(f"{self.build} has no floor, so that column is left out", file=sys.stderr)
        return None

    def contenders(self, part: str) -> dict[str, Callable[[], Times]]:
        command: Command = [self.program(part)]
        measure = self.start_times if part == "start" else partial(reported_times, command)
        contenders: dict[str, Callable[[], Times]] = {
            name: partial(measure, variables) for name, variables in self.libraries.items()
        }
        if part in ("launches", "transfers") and (floor := self.floor()):
            contenders["floor"] = partial(reported_times, floor, self.libraries["trefoil"])
        if part == "launches":
            contenders["capturing"] = lambda: measure(self.capturing())
        return contenders

    def medians(self, contenders: dict[str, Callable[[], Times]]) -> Table:
        """The contenders take turns, so that a slow spell of the machine costs all of them."""
        samples: dict[str, dict[str, list[float]]] = collections.defaultdict(dict)
        for _ in range(self.rounds):
            for name, measure in contenders.items():
                for figure, microseconds in measure().items():
                    samples[figure].setdefault(name, []).append(microseconds)
        return {
            figure: {name: statistics.median(values) for name, values in row.items()}
            for figure, row in samples.items()
            if "trefoil" in row
        }

    def print_scaling(self) -> None:
        print(f"\n{'':10}{'Count':>10}{'µs for each':>20}{'Peak (MiB)':>20}")
        for what, least in SCALING_COUNTS.items():
            for count in self.scaled(least):
                variables = self.with_empty_cache(self.libraries["trefoil"])
                result = run([self.program("scaling"), what, str(count)], variables)
                print(f"{what:10}{count:10}{float(result.output):20.2f}{result.peak_mib:20.1f}")

    def print_compile(self) -> None:
        # Only a compile in the program's own process counts towards its CPU time and memory.
        in_process = {"MESA_SHADER_CACHE_DISABLE": "true", "TREFOIL_DEBUG": "no_guard"}
        variables = self.libraries["trefoil"] | in_process
        steps = range(1 if self.quick else 2 * STEPS_IN_A_DECADE + 1)
        print(f"\n{'':12}{'Count':>8}{'CPU (ms)':>20}{'Peak (MiB)':>20}  over a tenth of the count")
        for shape, least in COMPILE_COUNTS.items():
            rows: list[tuple[float, float]] = []
            for step in steps:
                count = round(least * 10 ** (step / STEPS_IN_A_DECADE))
                result = run([self.program("compile"), shape, str(count)], variables)
                rows.append((float(result.output) / 1e3, result.peak_mib))
                cells = [f"{value:.0f}" for value in rows[-1]]
                if step >= STEPS_IN_A_DECADE:
                    pairs = zip(rows[-1], rows[step - STEPS_IN_A_DECADE], strict=True)
                    cells = [f"{value:.0f} ({value / tenth:.1f}x)" for value, tenth in pairs]
                print(f"{shape:12}{count:8}{cells[0]:>20}{cells[1]:>20}")

    def print_memory(self) -> None:
        print(f"\n{'Launches':>10}{'Capturing (MiB)':>20}{'Replaying (MiB)':>20}{'File (MiB)':>20}")
        for count in self.scaled(CAPTURED_LAUNCHES):
            capture = run([self.program("launches"), "launch.burst", str(count)], self.capturing())
            command: Command = [self.build / "trefoil", "replay", self.capture]
            replay = run(command, self.libraries["trefoil"])
            file_mib = self.capture.stat().st_size / 2**20
            print(f"{count:10}{capture.peak_mib:20.1f}{replay.peak_mib:20.1f}{file_mib:20.2f}")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument(
        "peers",
        nargs="*",
        metavar="NAME=LIBRARY",
        help="stock is one if `./dev stock` has built it",
    )
    parser.add_argument(
        "--build",
        type=Path,
        default=BENCH.parent / "build",
        help="the directory with the library and command",
    )
    parser.add_argument("--only", action="append", choices=PARTS, help="may be given many times")
    parser.add_argument("--rounds", type=int, default=3, help="how many to take the median of")
    parser.add_argument(
        "--quick", action="store_true", help="check that everything runs; the times mean little"
    )
    parser.add_argument("--json", type=Path, help="also write the medians there, in microseconds")
    args = parser.parse_intermixed_args()
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    for peer in args.peers:
        name, _, library = peer.partition("=")
        if not name or not library:
            parser.error(f"{peer} is not NAME=LIBRARY")
        if name in ("trefoil", "floor", "capturing"):
            parser.error(f"a column is called {name} already; give {library} another name")
    return args


def main() -> None:
    args = parse_arguments()
    build = args.build.absolute()
    libraries = {"trefoil": str(build / LIBRARY)}
    if (build / "stock" / LIBRARY).exists():
        libraries["stock"] = str(build / "stock" / LIBRARY)
    libraries |= dict(peer.split("=", 1) for peer in args.peers)

    all_medians: Table = {}
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(build, Path(scratch), 1 if args.quick else args.rounds, args.quick)
        for name, library in libraries.items():
            bench.add_library(name, library)

        for part in args.only or PARTS:
            if part == "scaling":
                bench.print_scaling()
            elif part == "memory":
                bench.print_memory()
            elif part == "compile":
                bench.print_compile()
            else:
                contenders = bench.contenders(part)
                medians = bench.medians(contenders)
                all_medians |= medians
                print_table(part, medians, list(contenders))
    if args.json:
        args.json.write_text(json.dumps(all_medians, indent=2) + "\n")


if __name__ == "__main__":
    main()
