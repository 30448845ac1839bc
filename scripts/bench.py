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
Contender = tuple[list[str | Path], Variables]


def environment(library: str, scratch: Path) -> Variables:
    vendors = Path(tempfile.mkdtemp(dir=scratch))
    (vendors / "only.icd").write_text(f"{os.path.abspath(library) if '/' in library else library}\n")
    return {"RUSTICL_ENABLE": "llvmpipe", **os.environ, "OCL_ICD_VENDORS": f"{vendors}/"}


def compile_program(name: str, scratch: Path) -> Path:
    source, program = CHECKOUT / f"bench/{name}.c", scratch / name
    subprocess.check_call(["cc", "-O2", "-pthread", source, "-lOpenCL", "-lm", "-o", program])
    return program


def print_times(title: str, contenders: dict[str, Contender], capture: Path) -> None:
    """They take turns, and each prints lines of a figure's name and its microseconds."""
    samples: dict[str, dict[str, list[float]]] = collections.defaultdict(lambda: collections.defaultdict(list))
    for _ in range(ROUNDS):
        for name, (command, variables) in contenders.items():
            capture.unlink(missing_ok=True)
            for line in subprocess.check_output(command, env=variables, text=True).splitlines():
                figure, time = line.split()
                samples[figure][name].append(float(time))
    print(f"\n{f'{title} (µs)':16}" + "".join(f"{name:>20}" for name in contenders))
    for figure, row in samples.items():
        medians = {name: statistics.median(times) for name, times in row.items()}
        if own := medians.pop("trefoil", None):
            cells = {name: f"{time:.3f} ({time / own:.2f}x)" for name, time in medians.items()}
            print(f"{figure:16}{own:20.3f}" + "".join(f"{cells.get(name, ''):>20}" for name in list(contenders)[1:]))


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
        capture, own = scratch / "capture", environment(str(args.build / "libRusticlOpenCL.so.1"), scratch)
        libraries = {"trefoil": own} | {name: environment(path, scratch) for name, path in peers.items()}
        # The floor opens a driver by name, which only those without a DRM node allow.
        driver = own.get("GALLIUM_DRIVER") or own["RUSTICL_ENABLE"]
        for title in ("launches", "transfers", "kernels"):
            program = compile_program(title, scratch)
            contenders: dict[str, Contender] = {name: ([program], variables) for name, variables in libraries.items()}
            if title != "kernels" and driver in ("llvmpipe", "zink"):
                contenders["floor"] = ([args.build / "floor", driver], own)
            if title == "launches":
                contenders["capturing"] = ([program], {**own, "TREFOIL_CAPTURE": str(capture)})
            print_times(title, contenders, capture)
        print_scaling(compile_program("scaling", scratch), own, scratch)
        print_memory(scratch / "launches", args.build / "trefoil", own, capture)


if __name__ == "__main__":
    main()
