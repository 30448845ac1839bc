//! nouveau, which tegra wraps.

use super::*;

quirks! {
    drops_handle_offsets {
        kind: Bug,
        applies: |driver| matches!(driver.name, "nouveau" | "tegra"),
        cause: "On nv50, `set_global_binding` overwrites a handle instead of adding to it.",
        effect: "Trefoil adds the offset afterwards.",
        check: LadderOn("global.offset", "nv50's hardware"),
    }
    compiles_only_dwords {
        kind: Bug,
        applies: |driver| matches!(driver.name, "nouveau" | "tegra"),
        cause: "It aborts on many 8-, 16- and 64-bit integers, and on opcodes that GLSL lacks.",
        effect: "Trefoil lowers them.",
        check: Ladder("alu.int8"),
    }
}
