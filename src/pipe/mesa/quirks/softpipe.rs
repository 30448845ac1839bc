//! softpipe, and TGSI's interpreter.

use super::*;

quirks! {
    lacks_double_rounding {
        kind: Bug,
        applies: tgsi,
        cause: "It aborts on `trunc`, `ceil` and `rint` of doubles. On virgl they lose a zero's sign.",
        effect: "Trefoil lowers them.",
        check: Ladder("alu.op-ftrunc"),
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
    runs_padding_lanes {
        kind: Bug,
        applies: |driver| driver.name == "softpipe",
        cause: "It pads a workgroup's rows to four lanes, and the extra ones can loop forever.",
        effect: "Trefoil makes them skip the kernel.",
        check: Ladder("flow.loop-in-odd-row"),
    }
    traps_on_division {
        kind: Bug,
        applies: |driver| driver.name == "softpipe",
        cause: "It dies of dividing the least integer by -1.",
        effect: "Trefoil divides the magnitudes.",
        check: Ladder("alu.op-irem"),
    }
    overflows_temporaries {
        kind: Bug,
        applies: tgsi,
        cause: "`nir_to_tgsi` gives each value a 16-bit number, and crashes when they run out.",
        effect: "In a long kernel, Trefoil keeps values in registers that it reuses.",
        check: Unchecked("It takes a very long kernel, which tests/icd/long_kernels.c has."),
    }
    lacks_double_idioms {
        kind: Bug,
        applies: tgsi,
        cause: "`nir_to_tgsi` makes `fsat` and `fsign` of comparisons of doubles, and neither works.",
        effect: "Trefoil hides the 0 or 1 that they are compared with.",
        check: Unchecked("`double_between_zero_and_one.cl` and `sign_of_a_double.cl` show it."),
    }
    keeps_sign_of_zero {
        kind: Bug,
        applies: |driver| driver.name == "softpipe",
        cause: "The absolute value of a double -0 is -0.",
        effect: "Trefoil clears the sign bit.",
        check: Ladder("alu.op-fabs"),
    }
    caches_texture_tiles {
        kind: Bug,
        applies: |driver| driver.name == "softpipe",
        cause: "A texture that stays bound does not show what another context writes to it.",
        effect: "Trefoil binds images again for each launch.",
        check: Ladder("rebind.view-after-upload"),
    }
    keeps_border_alpha {
        kind: Bug,
        applies: |driver| driver.name == "softpipe",
        cause: "The border of an image that has no alpha has an alpha of 0.",
        effect: "Trefoil swizzles it to 1.",
        check: Ladder("sampler.border-alpha"),
    }
    stores_buffers_as_bytes {
        kind: Bug,
        applies: |driver| driver.name == "softpipe",
        cause: "It stores to a buffer image in the buffer's own format, which is R8.",
        effect: "Trefoil offers no writable buffer images.",
        check: Ladder("image.write-buffer"),
    }
}
