"""Links one copy of the command that holds every mutant, and changes nothing in Mesa's tree."""

import json
import shlex
import subprocess
import tempfile
from concurrent.futures import ThreadPoolExecutor
from os import cpu_count
from pathlib import Path

from sites import add_switches

DIRECTORY = Path(__file__).resolve().parent

MUTATED = [
    *(f"gallivm/lp_bld_{name}.c" for name in ("nir_soa", "ir_common", "gather")),
    *(f"llvmpipe/lp_{name}.c" for name in ("state_cs", "cs_tpool", "jit", "texture", "surface")),
    *(f"nir/nir_{name}.c" for name in ("deref", "instr_set", "loop_analyze", "search")),
    *(f"nir/nir_opt_{name}.c" for name in ("copy_prop_vars", "if", "loop_unroll", "memcpy")),
    *(f"nir/nir_opt_{name}.c" for name in ("dead_cf", "idiv_const", "peephole_select")),
]


def link(cargo: Path, objects: list[Path], command: Path) -> None:
    """Has cargo link the command twice, the second time with these objects before Mesa's own."""
    with tempfile.TemporaryDirectory(dir=command.parent) as directory:
        # Its new path makes cargo link again.
        linker = Path(directory, "linker")
        inputs = shlex.join(["-Wl,--allow-multiple-definition", *map(str, objects)])
        linker.write_text(
            f'#!/bin/sh\ncc "$@" && cc {inputs} "$@" -o {shlex.quote(str(command))}\n'
        )
        linker.chmod(0o755)
        arguments = ["rustc", "--quiet", "--bin=trefoil", "--", f"-Clinker={linker}"]
        subprocess.run([cargo, *arguments], check=True)


def build_mutants(build: Path, cargo: Path, command: Path) -> list[str]:
    """Returns a description of each mutant, in the order of their numbers."""
    entries = json.loads((build / "compile_commands.json").read_text())
    descriptions: list[str] = []
    compilations = {command.with_name("switch.o"): ["cc", "-c", "-O2", f"{DIRECTORY}/switch.c"]}
    for name in MUTATED:
        entry = next(it for it in entries if it["file"].endswith(name))
        original = build / entry["file"]
        source, sites = add_switches(original.read_bytes(), len(descriptions))
        descriptions += (f"{name}:{it.node.start_point.row + 1}: {it.describe()}" for it in sites)
        copy = command.with_name(original.name)
        copy.write_bytes(source)

        words = shlex.split(entry["command"])
        headers = [f"-iquote{original.parent}", "-include", f"{DIRECTORY}/switch.h"]
        flags = words[: words.index("-MD")]
        compilations[copy.with_suffix(".o")] = [*flags, *headers, "-w", "-O1", "-c", str(copy)]

    def compile_to(output: Path) -> None:
        subprocess.run([*compilations[output], "-o", str(output)], cwd=build, check=True)

    with ThreadPoolExecutor(cpu_count()) as pool:
        list(pool.map(compile_to, compilations))
    link(cargo, list(compilations), command)
    return descriptions
