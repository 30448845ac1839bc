"""Runs cargo for meson, with the flags that meson gives Mesa's own C.

It leaves three files in the output folder: `cflags` for bindgen, `link-args` for executables that
hold the drivers, and `cargo`, a wrapper that runs any cargo command against this build.
"""

import argparse
import filecmp
import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent
STATIC_LIBRARY = "libtrefoil_icd.a"
SHARED_LIBRARY = "libRusticlOpenCL.so.1.0.0"


def write_if_changed(path: Path, lines: list[str]) -> None:
    text = "".join(f"{line}\n" for line in lines)
    if not path.exists() or path.read_text() != text:
        path.write_text(text)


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
        elif word.startswith(("-D", "-U", "-std=")):
            flags.append(word)
    return flags


def link_arguments(build_root: Path, out: Path, rpath: str) -> list[str]:
    """Everything that the library is linked from, apart from its Rust."""
    targets = json.loads((build_root / "meson-info/intro-targets.json").read_text())
    library = next(t for t in targets if str(out / SHARED_LIBRARY) in t["filename"])
    words = next(s["parameters"] for s in library["target_sources"] if "linker" in s)
    inputs = [f"-Wl,-rpath,{rpath}"]
    for word in words:
        if word.startswith(("-l", "-L", "-pthread", "-fsanitize", "-Wl,--wrap=")):
            inputs.append(word)
        elif not word.startswith("-") and not word.endswith(STATIC_LIBRARY):
            path = build_root / word
            inputs.append(str(path))
            if ".so" in path.suffixes and not word.startswith(("/usr/lib/", "/lib/")):
                inputs.append(f"-Wl,-rpath,{path.parent}")
    runtime = ["-lstdc++", "-lm", "-lc", "-lgcc"]
    group = ["-Wl,--start-group", *dict.fromkeys(inputs), *runtime, "-Wl,--end-group"]
    return [shlex.quote(word) for word in group]


def write_wrapper(out: Path, cargo: str, libclang: str, profile: str) -> Path:
    environment = {
        "CARGO_TARGET_DIR": str(out / "target"),
        "LIBCLANG_PATH": libclang,
        "TREFOIL_MESA_BUILD": str(out),
    }
    cargo = shlex.quote(cargo)
    manifest = shlex.join(["--manifest-path", str(CHECKOUT / "Cargo.toml")])
    build_options = f"--locked --profile {profile} --features trefoil/mesa"
    lines = [
        "#!/bin/sh",
        # `meson devenv` puts the wrapper on PATH, so it gets commands that build nothing too.
        f"""case $1 in '' | -* | help | install | new | version) exec {cargo} "$@" ;; esac""",
        *(f"export {name}={shlex.quote(value)}" for name, value in environment.items()),
        "command=$1 && shift",
        "case $command in",
        f'clean | fetch | fmt | metadata | tree) exec {cargo} "$command" {manifest} "$@" ;;',
        f'*) exec {cargo} "$command" {manifest} {build_options} "$@" ;;',
        "esac",
    ]
    wrapper = out / "cargo"
    write_if_changed(wrapper, lines)
    wrapper.chmod(0o755)
    return wrapper


def remove_stale_executables(results: Path, library: Path) -> None:
    """Cargo does not see Mesa's archives change, but it does relink a result that is missing."""
    linked = library.stat().st_mtime
    for path in [*results.glob("deps/*"), *results.glob("examples/*")]:
        if not path.suffix and os.access(path, os.X_OK) and path.stat().st_mtime < linked:
            path.unlink()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cargo", required=True)
    parser.add_argument("--build-root", required=True, type=Path)
    parser.add_argument("--out", required=True, type=Path)
    parser.add_argument("--libclang", required=True)
    parser.add_argument(
        "--rpath", required=True, help="where an installed command finds its libraries"
    )
    parser.add_argument("step", choices=["library", "programs"])
    parser.add_argument("programs", nargs="*", type=Path, help="the command, and then examples")
    args = parser.parse_args()

    flags = compile_flags(args.build_root)
    profile = "release" if "-DNDEBUG" in flags else "dev"
    results = args.out / "target" / ("debug" if profile == "dev" else profile)
    write_if_changed(args.out / "cflags", flags)
    write_if_changed(args.out / "link-args", link_arguments(args.build_root, args.out, args.rpath))
    cargo = write_wrapper(args.out, args.cargo, args.libclang, profile)

    if args.step == "library":
        selection = ["--package=trefoil-icd"]
        products = [results / STATIC_LIBRARY]
    else:
        remove_stale_executables(results, args.out / SHARED_LIBRARY)
        command, *examples = (path.name for path in args.programs)
        selection = [f"--bin={command}", *(f"--example={name}" for name in examples)]
        products = [results / command, *(results / "examples" / name for name in examples)]

    if status := subprocess.call([cargo, "build", "--quiet", *selection]):
        return status
    for product in products:
        copy_if_changed(product, args.out / product.name)
    return 0


if __name__ == "__main__":
    raise SystemExit(main())
