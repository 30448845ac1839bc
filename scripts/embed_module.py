"""Writes a C file that holds a shared module, and names the parts of the toolchain that it needs.

See src/compiler/clang/module.rs.
"""

import argparse
import json
import re
import subprocess
from pathlib import Path


def toolchain_libraries(module: Path) -> list[str]:
    dynamic_section = subprocess.check_output(["readelf", "--dynamic", "--wide", module], text=True)
    return re.findall(r"\(NEEDED\).*\[(lib(?:clang|LLVM|SPIRV).*)\]", dynamic_section)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("module", type=Path)
    parser.add_argument("output", type=Path)
    args = parser.parse_args()

    assembly = f"""
        .section .rodata
        .globl trefoil_clc_module
        .hidden trefoil_clc_module
        trefoil_clc_module:
        .incbin {json.dumps(str(args.module), ensure_ascii=False)}
        .previous
    """
    names = "".join(f"{json.dumps(name)}, " for name in toolchain_libraries(args.module))
    args.output.write_text(
        '#include "trefoil/compiler.h"\n'
        f"__asm__({json.dumps(assembly, ensure_ascii=False)});\n"
        f"const size_t trefoil_clc_module_size = {args.module.stat().st_size};\n"
        f"const char *const trefoil_clc_libraries[] = {{{names}NULL}};\n"
    )


if __name__ == "__main__":
    main()
