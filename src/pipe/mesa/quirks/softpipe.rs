//! softpipe, and TGSI's interpreter.

use super::*;

quirks! {
    lacks_double_rounding {
        kind: Bug,
        applies: |driver| driver.name == "softpipe",
        cause: "It aborts on `trunc`, `ceil` and `rint` of doubles.",
        effect: "Trefoil lowers them.",
        check: Ladder("alu.fp64-trunc"),
    }
    shares_store_indices {
        kind: Bug,
        applies: |driver| driver.name == "softpipe",
        cause: "All four lanes store to an array at the first lane's index.",
        effect: "Trefoil uses only constant indices.",
        check: Ladder("scratch.uint-16"),
    }
    checks_loads_as_vectors {
        kind: Bug,
        applies: |driver| driver.name == "softpipe",
        cause: "Loading a dword near the end of memory can give 0.",
        effect: "Trefoil pads buffers and shared memory by 16 bytes.",
        check: Ladder("scratch.from-buffer-end"),
    }
}
