"""Times launches on Trefoil, beside its peers and beside itself while capturing, and measures how costs grow.

The environment is passed on, so RUSTICL_ENABLE picks the driver.
"""

import argparse
import collections
import os
import statistics
import subprocess
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
ROUNDS = 3
SCALED = {"launches": 100_000, "buffers": 2_000, "kernels": 20}

Variables = dict[str, str]


def environment(library: str, scratch: Path) -> Variables:
    vendors = Path(tempfile.mkdtemp(dir=scratch))
    (vendors / "only.icd").write_text(f"{os.path.abspath(library) if '/' in library else library}\n")
    return {"RUSTICL_ENABLE": "llvmpipe", **os.environ, "OCL_ICD_VENDORS": f"{vendors}/"}


def compile_program(name: str, scratch: Path) -> Path:
    source, program = CHECKOUT / f"bench/{name}.c", scratch / name
    subprocess.check_call(["cc", "-O2", "-pthread", source, "-lOpenCL", "-lm", "-o", program])
    return program


def print_times(program: Path, contenders: dict[str, Variables], capture: Path) -> None:
    samples: dict[str, dict[str, list[float]]] = collections.defaultdict(lambda: collections.defaultdict(list))
    for _ in range(ROUNDS):
        for name, variables in contenders.items():
            capture.unlink(missing_ok=True)
            for line in subprocess.check_output([program], env=variables, text=True).splitlines():
                pattern, time = line.split()
                samples[pattern][name].append(float(time))
    print(f"\n{f'{program.name} (µs)':16}" + "".join(f"{name:>20}" for name in contenders))
    for pattern, row in samples.items():
        own, *others = (statistics.median(times) for times in row.values())
        print(f"{pattern:16}{own:20.3f}" + "".join(f"{f'{time:.3f} ({time / own:.2f}x)':>20}" for time in others))


def print_floor(program: Path, variables: Variables) -> None:
    """It opens a driver by name, which only those without a DRM node allow."""
    driver = variables.get("GALLIUM_DRIVER") or variables["RUSTICL_ENABLE"]
    if driver in ("llvmpipe", "zink"):
        rounds = [subprocess.check_output([program, driver], env=variables, text=True).split() for _ in range(ROUNDS)]
        print(f"\n{'Direct pipe calls':16}{'µs':>19}")
        for figure, *times in zip(rounds[0][::2], *(words[1::2] for words in rounds)):
            print(f"{figure:16}{statistics.median(map(float, times)):20.3f}")


def measure(command: list[str | Path], variables: Variables) -> tuple[str, float]:
    """Its output, and the peak MiB of the command or of the largest process that it waits for."""
    with subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{command} failed")
    return output, usage.ru_maxrss / 1024


def print_scaling(program: Path, variables: Variables, scratch: Path) -> None:
    print(f"\n{'':10}{'Count':>10}{'µs for each':>20}{'Peak (MiB)':>20}")
    for what, least in SCALED.items():
        for count in (least, 10 * least):
            cold = {**variables, "MESA_SHADER_CACHE_DIR": tempfile.mkdtemp(dir=scratch)}
            time, peak = measure([program, what, str(count)], cold)
            print(f"{what:10}{count:10}{float(time):20.2f}{peak:20.1f}")


def print_memory(program: Path, command: Path, variables: Variables, capture: Path) -> None:
    print(f"\n{'Launches':>10}{'Capturing (MiB)':>20}{'Replaying (MiB)':>20}{'File (MiB)':>20}")
    for count in (100_000, 1_000_000):
        capture.unlink(missing_ok=True)
        _, capturing = measure([program, "burst", str(count)], {**variables, "TREFOIL_CAPTURE": str(capture)})
        _, replaying = measure([command, "replay", capture], variables)
        print(f"{count:10}{capturing:20.1f}{replaying:20.1f}{capture.stat().st_size / 2**20:20.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("peers", nargs="*", metavar="NAME=LIBRARY", help="stock is one if `./dev stock` has built it")
    parser.add_argument(
        "--build", type=Path, default=CHECKOUT / "build", help="the folder with the library and command"
    )
    args = parser.parse_args()
    stock = args.build / "stock/libRusticlOpenCL.so.1"
    peers = {"stock": str(stock)} if stock.exists() else {}
    peers |= {name: library for name, _, library in (peer.partition("=") for peer in args.peers)}

    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        program, capture = compile_program("launches", scratch), scratch / "capture"
        own = environment(str(args.build / "libRusticlOpenCL.so.1"), scratch)
        contenders = {"trefoil": own, "capturing": {**own, "TREFOIL_CAPTURE": str(capture)}}
        others = {name: environment(path, scratch) for name, path in peers.items()}
        print_times(program, contenders | others, capture)
        for name in ("transfers", "kernels"):
            print_times(compile_program(name, scratch), {"trefoil": own} | others, capture)
        print_floor(args.build / "floor", own)
        print_scaling(compile_program("scaling", scratch), own, scratch)
        print_memory(program, args.build / "trefoil", own, capture)


if __name__ == "__main__":
    main()
