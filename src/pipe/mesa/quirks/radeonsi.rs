//! radeonsi.

use super::*;

quirks! {
    expects_opt_intrinsics {
        kind: Bug,
        applies: |driver| driver.name == "radeonsi",
        cause: "It asserts that `nir_opt_intrinsics` has nothing left to do.",
        effect: "Trefoil runs that pass first.",
        check: Ladder("atomic.exchange"),
    }
    fuses_powers_of_two {
        kind: Bug,
        applies: aco,
        cause: "ACO fuses `2 * a + b` even without contraction, and so misses an overflow.",
        effect: "Trefoil hides the factor.",
        check: Unchecked("It needs an AMD GPU. `doubling_that_overflows.cl` shows it."),
    }
    swizzles_dot_constants {
        kind: Bug,
        applies: aco,
        cause: "ACO swaps the halves of a dot product's constant with OPSEL, which RDNA3 ignores.",
        effect: "Trefoil hides the constant.",
        check: Unchecked("It needs an AMD GPU. `dot_with_a_constant.cl` shows it."),
    }
    reduces_in_last_lane {
        kind: Bug,
        applies: aco,
        cause: "ACO reads a clustered minimum of a uniform value from a lane that may be inactive.",
        effect: "Trefoil uses the value itself.",
        check: Unchecked("It needs an AMD GPU. `clustered_minimum_of_one_value.cl` shows it."),
    }
}

fn aco(driver: &Driver<'_>) -> bool {
    driver.name == "radeonsi" || zink_over(driver, &["MESA_RADV"])
}
