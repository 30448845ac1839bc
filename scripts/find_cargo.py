"""Prints the real cargo, given the one that meson found.

Inside `meson devenv`, meson finds the wrapper that cargo_step.py leaves, of this build or another.
"""

import os
import shutil
import sys
from pathlib import Path


def is_wrapper(cargo: str) -> bool:
    return Path(cargo).with_name("link-args").exists()


def main() -> None:
    on_path = (shutil.which("cargo", path=directory) for directory in os.get_exec_path())
    for cargo in (sys.argv[1], *on_path):
        if cargo and not is_wrapper(cargo):
            print(cargo)
            return
    raise SystemExit("the only cargo on PATH is the wrapper in a build of Trefoil")


if __name__ == "__main__":
    main()
