"""Runs cargo for meson, with the flags that meson gives Mesa's own C.

It writes three files to the output directory: `cflags` for bindgen, `link-args` for executables
that link the drivers, and `cargo`, a wrapper that runs any cargo command against this build. A
cross build also has `cc`, which compiles and links for its target.
"""

import argparse
import filecmp
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
STATIC_LIBRARY = "libtrefoil_icd.a"
SHARED_LIBRARY = "libRusticlOpenCL.so.1.0.0"
PEER = "trefoil-peer"
RUST_CPUS = {"arm": "armv7", "i386": "i686", "riscv64": "riscv64gc"}


def write_if_changed(path: Path, lines: list[str]) -> None:
    text = "".join(f"{line}\n" for line in lines)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


def write_script(path: Path, lines: list[str]) -> Path:
    write_if_changed(path, ["#!/bin/sh", *lines])
    path.chmod(0o755)
    return path


def copy_if_changed(source: Path, destination: Path) -> None:
    if not destination.exists() or not filecmp.cmp(source, destination):
        destination.unlink(missing_ok=True)
        shutil.copy(source, destination)


def compile_flags(build_root: Path) -> list[str]:
    """Meson's include paths and defines, which decide the layout of Mesa's structs."""
    commands = json.loads((build_root / "compile_commands.json").read_text())
    command = next(c["command"] for c in commands if c["file"].endswith("mesa-sys/inlines.c"))
    flags = []
    for word in shlex.split(command):
        if word.startswith("-I"):
            flags.append(f"-I{build_root / word[2:]}")
        elif word.startswith(("-D", "-U", "-O", "-std=", "-isystem", "--sysroot=")):
            flags.append(word)
    return flags


def link_arguments(build_root: Path, out: Path, rpath: str) -> list[str]:
    """Everything that the library is linked from, apart from its Rust."""
    targets = json.loads((build_root / "meson-info/intro-targets.json").read_text())
    library = next(t for t in targets if str(out / SHARED_LIBRARY) in t["filename"])
    words = next(s["parameters"] for s in library["target_sources"] if "linker" in s)
    inputs = [f"-Wl,-rpath,{rpath}"]
    for word in words:
        if word.startswith(("-l", "-L", "-pthread", "-fsanitize", "--coverage", "-Wl,--wrap=")):
            inputs.append(word)
        elif not word.startswith("-") and not word.endswith(STATIC_LIBRARY):
            path = build_root / word
            inputs.append(str(path))
            if ".so" in path.suffixes and not word.startswith(("/usr/lib/", "/lib/")):
                inputs.append(f"-Wl,-rpath,{path.parent}")
    runtime = ["-lstdc++", "-lm", "-lc", "-lgcc"]
    group = ["-Wl,--start-group", *dict.fromkeys(inputs), *runtime, "-Wl,--end-group"]
    return [shlex.quote(word) for word in group]


def rust_target(rust: list[str], cc: list[str]) -> str:
    """The target that the cross file gives rustc, or else Rust's name for the C compiler's."""
    if named := re.search(r"--target[= ](\S+)", " ".join(rust)):
        return named[1]
    # The first also follows flags such as -m32, but a compiler may have no answer to it.
    questions = ("-print-multiarch", "-dumpmachine")
    answers = (
        subprocess.run([*cc, flag], check=False, capture_output=True, text=True)
        for flag in questions
    )
    cpu, *_, abi = next(it.stdout.strip() for it in answers if it.stdout.strip()).split("-")
    abi = "gnu" if abi == "linux" else abi
    return f"{RUST_CPUS.get(cpu, cpu)}-unknown-linux-{abi}"


def cross_environment(args: argparse.Namespace) -> dict[str, str]:
    target = rust_target(args.rust, args.cc)
    prefix = f"CARGO_TARGET_{target.upper().replace('-', '_')}"
    cc = write_script(args.out / "cc", [f'exec {shlex.join(args.cc)} "$@"'])
    environment = {"CARGO_BUILD_TARGET": target, f"{prefix}_LINKER": str(cc), "TARGET_CC": str(cc)}
    if args.rust:
        environment["RUSTC"] = args.rust[0]
    if args.exe_wrapper:
        environment[f"{prefix}_RUNNER"] = " ".join(args.exe_wrapper)
        environment["MESON_EXE_WRAPPER"] = shlex.join(args.exe_wrapper)
    return environment


def cargo_environment(args: argparse.Namespace) -> dict[str, str]:
    # bindgen runs on this machine, so it cannot use a cross build's libclang.
    machine = cross_environment(args) if args.cc else {"LIBCLANG_PATH": args.libclang}
    return {
        "CARGO_TARGET_DIR": str(args.out / "target"),
        "TREFOIL_MESA_BUILD": str(args.out),
        **machine,
    }


def cargo_profile(flags: list[str]) -> str:
    """Rust has assertions if Mesa's C has, and is optimised if that is."""
    if "-DNDEBUG" in flags:
        return "release"
    levels = [flag for flag in flags if flag.startswith("-O")]
    return "checked" if levels and levels[-1] not in ("-O0", "-Og") else "dev"


def write_wrapper(out: Path, cargo: str, environment: dict[str, str], profile: str) -> Path:
    cargo = shlex.quote(cargo)
    manifest = shlex.join(["--manifest-path", str(CHECKOUT / "Cargo.toml")])
    build_options = f"--locked --profile {profile} --features trefoil/mesa"
    lines = [
        # `meson devenv` puts the wrapper on PATH, so it gets commands that build nothing too.
        f"""case $1 in '' | -* | help | install | new | version) exec {cargo} "$@" ;; esac""",
        *(f"export {name}={shlex.quote(value)}" for name, value in environment.items()),
        "command=$1 && shift",
        "case $command in",
        "clean | fetch | fmt | metadata | tree | update)",
        f'  exec {cargo} "$command" {manifest} "$@" ;;',
        f'*) exec {cargo} "$command" {manifest} {build_options} "$@" ;;',
        "esac",
    ]
    return write_script(out / "cargo", lines)


def remove_stale_executables(results: Path, library: Path) -> None:
    """Cargo does not see Mesa's archives change, but it does relink a result that is missing."""
    linked = library.stat().st_mtime
    for path in [*results.glob("deps/*"), *results.glob("examples/*")]:
        if path.name.startswith(PEER.replace("-", "_")):
            continue
        if not path.suffix and os.access(path, os.X_OK) and path.stat().st_mtime < linked:
            path.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cargo", required=True)
    parser.add_argument("--build-root", required=True, type=Path)
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--libclang")
    for command in ("--cc", "--rust", "--exe_wrapper"):
        parser.add_argument(command, type=shlex.split, help="that command, in a cross build")
    parser.add_argument(
        "--rpath", required=True, help="where an installed command finds its libraries"
    )
    parser.add_argument("step", choices=["library", "programs"])
    parser.add_argument("programs", nargs="*", type=Path, help="the command, and then examples")
    args = parser.parse_args()

    flags = compile_flags(args.build_root)
    profile = cargo_profile(flags)
    environment = cargo_environment(args)
    link_args = link_arguments(args.build_root, args.out, args.rpath)
    if "--coverage" in link_args:
        environment["TREFOIL_MESA_COVERAGE"] = "1"
    results = args.out / "target" / environment.get("CARGO_BUILD_TARGET", "")
    results /= "debug" if profile == "dev" else profile
    write_if_changed(args.out / "cflags", [flag for flag in flags if not flag.startswith("-O")])
    write_if_changed(args.out / "link-args", link_args)
    cargo = write_wrapper(args.out, args.cargo, environment, profile)

    def build(selection: list[str], products: list[Path]) -> None:
        if status := subprocess.call([cargo, "build", "--quiet", *selection]):
            raise SystemExit(status)
        for product in products:
            copy_if_changed(product, args.out / product.name)

    if args.step == "library":
        # The crate embeds the peer. Naming both packages lets them share their dependencies' builds.
        library = "--package=trefoil-icd"
        build([library, f"--package={PEER}", f"--bin={PEER}"], [results / PEER])
        build([library], [results / STATIC_LIBRARY])
    else:
        remove_stale_executables(results, args.out / SHARED_LIBRARY)
        command, *examples = (path.name for path in args.programs)
        build(
            [f"--bin={command}", *(f"--example={name}" for name in examples)],
            [results / command, *(results / "examples" / name for name in examples)],
        )


if __name__ == "__main__":
    main()
