//! gallivm, the compiler of llvmpipe and of lavapipe. zink gets these rows on lavapipe.

use super::*;

quirks! {
    one_clock {
        kind: MissingCap,
        applies: gallivm,
        cause: "The shader clock is the host's, for every scope.",
        effect: "Trefoil offers all of the kernel clocks.",
        check: Kernel,
    }
    private_memory_on_stack {
        kind: MissingCap,
        applies: gallivm,
        cause: "A sub-group's private memory is on a thread's stack.",
        effect: "Trefoil limits it to fit.",
        check: Kernel,
    }
    signed_group_count {
        kind: Bug,
        applies: gallivm,
        cause: "A launch's workgroups are counted in an `int`.",
        effect: "Trefoil splits larger grids.",
        check: Unchecked("Passing takes minutes, so tests/quirks.rs has only the failure."),
    }
    misrounds_doubles {
        kind: Bug,
        applies: |driver| gallivm(driver) && !rounds_doubles(driver),
        cause: "Without NEON, eight-lane AVX-512 or the patches, `trunc`, `floor` and `ceil` \
                leave doubles above 2^24 unchanged.",
        effect: "Trefoil lowers them.",
        check: Ladder("alu.fp64-trunc"),
    }
    miscompiles_half_reductions {
        kind: Bug,
        applies: gallivm,
        cause: "With LLVM 15, a sub-group's fp16 minimum or maximum can call address zero.",
        effect: "Trefoil reduces in fp32.",
        check: Unchecked("It depends on LLVM's version. tests/icd/built_ins.c fails with LLVM 15."),
    }
    folds_special_floats {
        kind: Bug,
        applies: |driver| gallivm(driver) || virgl(driver),
        cause: "With a constant zero, `0 / x` becomes 0 and `x / 0` undefined, also on virgl.",
        effect: "Trefoil hides the constant.",
        check: Ladder("alu.op-fdiv"),
    }
    mishandles_fsign {
        kind: Precaution,
        applies: any,
        cause: "gallivm and NIR's `lower_fsign` turn `fsign(-0)` into +0, and softpipe aborts on \
                doubles.",
        effect: "Trefoil lowers `fsign`.",
        check: LadderOn("alu.op-fsign", "llvmpipe"),
    }
    limited_nesting {
        kind: Bug,
        applies: gallivm,
        cause: "An `if` that is nested more than 80 deep is ignored.",
        effect: "Trefoil flattens deep nests.",
        check: Ladder("flow.deep-nest"),
    }
    skips_dominating_branches {
        kind: Bug,
        applies: gallivm,
        cause: "A value that leaves an `if` whose other side jumps gives invalid LLVM IR.",
        effect: "Trefoil computes it after the `if`.",
        check: Unchecked("What LLVM makes of invalid IR depends on the CPU, and is often right."),
    }
    suspends_at_subgroup_barriers {
        kind: Bug,
        applies: gallivm,
        cause: "A sub-group that passes more sub-group barriers than the last one never finishes.",
        effect: "Trefoil keeps only their ordering of memory.",
        check: LadderOn("subgroup.uneven-barriers", "zink"),
    }
    ignores_volatile {
        kind: Bug,
        applies: |driver| {
            let is_fixed = patched(driver, sys::TREFOIL_LLVMPIPE_PINS_VOLATILE);
            zink(driver) || llvmpipe(driver) && !is_fixed
        },
        cause: "Unpatched llvmpipe, and zink on any device, drop `volatile`.",
        effect: "Trefoil puts a memory barrier before each volatile access.",
        check: Unchecked("Only a race shows it. tests/icd/polling.c has such races."),
    }
    overflows_coordinates {
        kind: Bug,
        applies: |driver| gallivm(driver) || tgsi(driver),
        cause: "Huge sampler coordinates overflow before they are clamped, also on softpipe and \
                virgl.",
        effect: "Trefoil substitutes small ones that select the same texels.",
        check: Ladder("sampler.huge-coordinates"),
    }
    repeats_after_scaling {
        kind: Bug,
        applies: |driver| {
            let is_fixed = patched(driver, sys::TREFOIL_LLVMPIPE_REPEATS_AS_OPENCL);
            gallivm(driver) && !is_fixed || nvidia(driver) || tgsi(driver)
        },
        cause: "Without the patches, a repeating coordinate just below zero reads the last texel, \
                as on softpipe, virgl and NVIDIA.",
        effect: "Trefoil wraps coordinates by OpenCL's formula.",
        check: Ladder("sampler.repeat-below-zero"),
    }
    hoists_every_constant {
        kind: Tuning,
        applies: gallivm,
        cause: "LLVM compiles slowly when it hoists a long switch's constants out of a loop.",
        effect: "Trefoil computes them in place.",
        check: Kernel,
    }
    unrolls_shared_atomics {
        kind: Tuning,
        applies: gallivm,
        cause: "Each shared atomic is repeated for every lane, and compiles slowly.",
        effect: "Trefoil makes them share code.",
        check: Kernel,
    }
}

fn rounds_doubles(driver: &Driver<'_>) -> bool {
    let lanes = driver.screen.compute_caps.subgroup_sizes;
    let is_patched = patched(driver, sys::TREFOIL_LLVMPIPE_ROUNDS_ANY_WIDTH);
    // SAFETY: it only reads the host's features.
    unsafe { sys::trefoil_gallivm_rounds_doubles(is_patched, lanes) }
}
