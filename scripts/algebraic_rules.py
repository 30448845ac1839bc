"""Lists what the rules of Mesa's nir_opt_algebraic.py search for, one expression to a line.

The kernel generator makes expressions of them: see src/tool/fuzz/kernel/generate/patterns.rs.
The rule that starts with ('ishl', ('iadd(is_used_once)', 'a@32', '#b'), 1) gives the line
(ishl (iadd:is_used_once a@32 #b) 1).
"""

import contextlib
import importlib
import io
import os
import re
import runpy
import sys
from pathlib import Path
from typing import Any
from unittest import mock


def spell(expression: object) -> str:
    if isinstance(expression, tuple):
        return f"({' '.join(map(spell, expression))})"
    if isinstance(expression, str):
        return re.sub(r"[~!) ]", "", expression).replace("(", ":")
    return str(int(expression) if isinstance(expression, bool) else expression)


def read_rules(source: Path) -> list[Any]:
    """Runs the script, but only notes the rules of each pass that it would generate."""
    sys.path.insert(0, str(source.parent))
    sys.argv = [str(source), "--out", os.devnull]
    with mock.patch.object(importlib.import_module("nir_algebraic"), "AlgebraicPass") as new_pass:
        new_pass.return_value.render.return_value = ""
        with contextlib.redirect_stdout(io.StringIO()):
            runpy.run_path(str(source))
    return [rule for call in new_pass.call_args_list for rule in call.args[1]]


def main() -> None:
    source, output = map(Path, sys.argv[1:])
    lines = dict.fromkeys(f"{spell(rule[0])}\n" for rule in read_rules(source))
    output.write_text("".join(lines))


if __name__ == "__main__":
    main()
