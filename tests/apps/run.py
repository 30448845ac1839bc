"""Runs real applications on the OpenCL platform in the environment, each with empty caches.

Each `app_NAME.py` beside this file is a script that gives one application a little work, and raises
an exception if a result is wrong. It starts with inline script metadata (PEP 723):

    # /// script
    # dependencies = ["silx==3.1.3"]  # From PyPI, into a virtual environment of its own.
    # [tool.debian]
    # install = ["darktable"]         # What `./dev` installs in the system.
    # unpack = ["hashcat"]            # Unpacked into that environment, without its dependencies.
    # ///

A package is unpacked if installing it would install another OpenCL driver.
"""

import argparse
import contextlib
import ctypes
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
import venv
from dataclasses import dataclass
from pathlib import Path

DIRECTORY = Path(__file__).resolve().parent
CONSTRAINTS = DIRECTORY / "constraints.txt"
# An application that runs for longer has hung.
TIMEOUT_SECONDS = 900
PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Application:
    name: str
    script: Path
    from_pypi: list[str]
    to_install: list[str]
    to_unpack: list[str]


def read_application(script: Path) -> Application:
    block = re.search(r"^# /// script\n(.*?)^# ///$", script.read_text(), re.MULTILINE | re.DOTALL)
    if not block:
        raise SystemExit(f"{script} has no script metadata")
    metadata = tomllib.loads(re.sub(r"^# ?", "", block[1], flags=re.MULTILINE))
    debian = metadata.get("tool", {}).get("debian", {})
    return Application(
        name=script.stem.removeprefix("app_"),
        script=script,
        from_pypi=metadata.get("dependencies", []),
        to_install=debian.get("install", []),
        to_unpack=debian.get("unpack", []),
    )


def install(app: Application, prefix: Path) -> None:
    """Makes the application's virtual environment, unless it already has what is wanted."""
    stamp = prefix / "contents"
    wanted = "\n".join([sys.version, *app.from_pypi, *app.to_unpack, CONSTRAINTS.read_text()])
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing {app.name}", flush=True)
    venv.create(prefix, clear=True, symlinks=True)
    pip = [sys.executable, "-m", "pip", "--python", str(prefix / "bin/python"), "install"]
    options = ["--quiet", "--disable-pip-version-check", "--no-compile", f"-c{CONSTRAINTS}"]
    subprocess.run([*pip, *options, "numpy", *app.from_pypi], check=True)
    if app.to_unpack:
        with tempfile.TemporaryDirectory() as downloads:
            download = ["apt-get", "download", "-qq", "-oAPT::Sandbox::User=root", *app.to_unpack]
            subprocess.run(download, cwd=downloads, check=True)
            for package in Path(downloads).iterdir():
                subprocess.run(["dpkg-deb", "--extract", package, prefix], check=True)
    stamp.write_text(wanted)


def environment(work: Path) -> dict[str, str]:
    """Applications keep their own caches of kernels under the home directory, as Mesa does."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("XDG_", "MESA_SHADER_CACHE_")) or name == "XDG_RUNTIME_DIR"
    }
    layers = filter(None, [os.environ.get("TREFOIL_LAYERS"), "trace"])
    return kept | {
        "HOME": str(work),
        "TMPDIR": str(work),
        "PYTHONFAULTHANDLER": "1",
        "TREFOIL_LAYERS": ",".join(layers),
        "TREFOIL_TRACE": str(work / "trace"),
    }


def execute(app: Application, prefix: Path, work: Path) -> str | None:
    """Runs the script in `work`, and returns how it failed, if it did."""
    with (work / "output").open("w") as output:
        process = subprocess.Popen(
            [prefix / "bin/python", app.script],
            cwd=work,
            env=environment(work),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        status = process.wait(TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return f"it did not end within {TIMEOUT_SECONDS} s"
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)
    if status < 0:
        return f"it was killed by {signal.Signals(-status).name}"
    return f"it exited with status {status}" if status else None


def count_launches(trace: Path) -> int:
    return trace.read_bytes().count(b"launch_grid(") if trace.exists() else 0


def adopt_orphans() -> None:
    """Trefoil's compile processes leave their parent, but their time belongs in its total."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def cpu_seconds_of_children() -> float:
    """A child's time counts once it has been waited for, so each gets a moment to end."""
    deadline = time.monotonic() + 5
    with contextlib.suppress(ChildProcessError):
        while time.monotonic() < deadline:
            os.waitpid(-1, os.WNOHANG)
            time.sleep(0.01)
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def check(app: Application, cache: Path) -> bool:
    """Installs and runs one application, and prints a line about it."""
    prefix, work = cache / app.name / "prefix", cache / app.name / "last-run"
    try:
        install(app, prefix)
    except subprocess.CalledProcessError:
        print(f"FAIL {app.name}: it could not be installed", flush=True)
        return False
    shutil.rmtree(work, ignore_errors=True)
    work.mkdir()

    start = cpu_seconds_of_children()
    failure = execute(app, prefix, work)
    seconds = cpu_seconds_of_children() - start
    launches = count_launches(work / "trace")
    # Many applications fall back on their own CPU code without a word.
    if not failure and launches == 0:
        failure = "it launched no kernel on Trefoil"

    verdict = "FAIL" if failure else "ok"
    print(f"{verdict:4} {app.name:10} {launches:6} launches {seconds:6.1f} CPU s", flush=True)
    if failure:
        for line in (work / "output").read_text(errors="replace").splitlines()[-20:]:
            print(f"     | {line[:200]}")
        print(f"     {failure}; its output and trace are in {work}", flush=True)
    return not failure


def main() -> int:
    apps = {app.name: app for app in map(read_application, sorted(DIRECTORY.glob("app_*.py")))}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    action = parser.add_mutually_exclusive_group(required=True)
    action.add_argument("--cache", type=Path, help="install and run them in this directory")
    action.add_argument(
        "--debian-packages", action="store_true", help="print the packages that they need"
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="all of them by default")
    args = parser.parse_args()
    if unknown := [name for name in args.names if name not in apps]:
        raise SystemExit(f"{unknown[0]} is not one of the applications: {' '.join(apps)}")
    chosen = [apps[name] for name in args.names or apps]

    if args.debian_packages:
        print(*(package for app in chosen for package in app.to_install))
        return 0
    adopt_orphans()
    failed = [app.name for app in chosen if not check(app, args.cache.resolve())]
    print(f"applications: {len(chosen) - len(failed)} passed, {len(failed)} failed", *failed)
    return int(bool(failed))


if __name__ == "__main__":
    raise SystemExit(main())
