//! llvmpipe. `gallivm.rs` has what it shares with lavapipe.

use super::*;

quirks! {
    software {
        kind: MissingCap,
        applies: |driver| llvmpipe(driver) || driver.name == "softpipe",
        cause: "llvmpipe and softpipe finish each call on the host, and divide exactly.",
        effect: "Trefoil never waits for a fence.",
        check: Kernel,
    }
    int64_atomics {
        kind: MissingCap,
        applies: llvmpipe,
        cause: "It has 64-bit atomics without their cap.",
        effect: "Trefoil offers them.",
        check: Kernel,
    }
    ieee_floats {
        kind: MissingCap,
        applies: llvmpipe,
        cause: "It has the host's denormals, division and square roots.",
        effect: "Trefoil reports them.",
        check: Kernel,
    }
    neon_flushes_denormals {
        kind: MissingCap,
        applies: |driver| llvmpipe(driver) && cfg!(target_arch = "arm"),
        cause: "On 32-bit ARM, NEON flushes fp32 denormals.",
        effect: "Trefoil does not report them.",
        check: Unchecked("It only corrects what the device reports."),
    }
    large_private_memory_on_heap {
        kind: MissingCap,
        applies: |driver| patched(driver, sys::TREFOIL_LLVMPIPE_HAS_HEAP_SCRATCH),
        cause: "With the patches, large private memory is on the heap.",
        effect: "Wider sub-groups then do not lower its limit.",
        check: Unchecked("It matters only with more than eight lanes, which needs AVX-512."),
    }
    compute_flushes_denormals {
        kind: MissingCap,
        applies: |driver| llvmpipe(driver) && driver.forces_compute_shaders,
        cause: "It flushes fp64 denormals in compute shaders.",
        effect: "Trefoil offers no fp64 under `TREFOIL_LOWER=stage`.",
        check: Kernel,
    }
    unmasked_uniform_loads {
        kind: Bug,
        applies: llvmpipe,
        cause: "It loads from a uniform address even when no lane is active.",
        effect: "Trefoil guards such loads.",
        check: Ladder("flow.guarded-load"),
    }
    loses_callee_scratch {
        kind: Bug,
        applies: llvmpipe,
        cause: "After a barrier, scratch that only callees use is on a dead stack.",
        effect: "Trefoil ends the kernel with a store to it.",
        check: Unchecked("A dead stack often survives. tests/icd/barrier_calls.c tries it."),
    }
    lacks_float_instructions {
        kind: Bug,
        applies: |driver| llvmpipe(driver) && cfg!(target_arch = "s390x"),
        cause: "On s390x, LLVM aborts on fp16 and on atomic `fadd`.",
        effect: "Trefoil emulates both.",
        check: Ladder("convert.load-half"),
    }
    misreads_handle_offsets {
        kind: Bug,
        applies: |driver| llvmpipe(driver) && cfg!(target_endian = "big"),
        cause: "On big-endian hosts, `set_global_binding` reads the wrong half of a handle.",
        effect: "Trefoil adds the offset afterwards.",
        check: Ladder("global.offset"),
    }
    assumes_aligned_globals {
        kind: Bug,
        applies: |driver| llvmpipe(driver) && cfg!(target_arch = "arm"),
        cause: "On 32-bit ARM, unaligned global accesses can raise `SIGBUS`.",
        effect: "Trefoil splits them.",
        check: Ladder("global.unaligned"),
    }
    filters_in_8_bits {
        kind: Bug,
        applies: |driver| llvmpipe(driver) && !patched(driver, sys::TREFOIL_LLVMPIPE_SAMPLES_AS_OPENCL),
        cause: "Without the patches, it samples small formats with 8-bit texels and weights.",
        effect: "Trefoil sets gallivm's `no_aos_sampling`.",
        check: Ladder("sampler.precision-565"),
    }
    miswraps_buffer_views {
        kind: Bug,
        applies: |driver| llvmpipe(driver) && sys::TREFOIL_LLVMPIPE_WRAPS_BUFFER_VIEWS == 0,
        cause: "Without the patches, a 2D image over a buffer repeats by the buffer's size.",
        effect: "Trefoil samples a copy of the image if a sampler repeats.",
        check: Ladder("image.repeat-from-buffer"),
    }
    globals_in_compute_state {
        kind: Precaution,
        applies: any,
        cause: "llvmpipe keeps global bindings in the compute state.",
        effect: "Trefoil unbinds them before the state changes.",
        check: Unchecked("Without it, buffers only stay allocated until the state is deleted."),
    }
    serial_subgroups {
        kind: Tuning,
        applies: llvmpipe,
        cause: "It runs a workgroup's sub-groups in turn on one thread.",
        effect: "Trefoil shapes ids, barriers and loops for that.",
        check: Kernel,
    }
    gathers_components {
        kind: Tuning,
        applies: |driver| llvmpipe(driver) && IS_LITTLE_ENDIAN,
        cause: "It gathers each component of a vector separately.",
        effect: "Trefoil moves 8- and 16-bit vectors as dwords.",
        check: Kernel,
    }
    moves_vectors_by_lane {
        kind: Tuning,
        applies: |driver| {
            patched(driver, sys::TREFOIL_LLVMPIPE_HAS_LANEWISE_ACCESS) && IS_LITTLE_ENDIAN
        },
        cause: "With the patches, it moves a lane's vector in one instruction.",
        effect: "Trefoil merges neighbouring accesses.",
        check: Kernel,
    }
    narrows_on_request {
        kind: Tuning,
        applies: |driver| patched(driver, sys::TREFOIL_LLVMPIPE_NARROWS_ON_REQUEST),
        cause: "With the patches, a kernel can ask for eight lanes.",
        effect: "Trefoil asks when that fits the workgroup better.",
        check: Unchecked("It matters only with more than eight lanes, which needs AVX-512."),
    }
    sets_lower_ffma_needlessly {
        kind: Tuning,
        // SAFETY: it only reads the host's features.
        applies: |driver| llvmpipe(driver) && unsafe { sys::trefoil_host_has_fma() },
        cause: "Its NIR options lower `ffma` even when the CPU has FMA.",
        effect: "Trefoil overrides them.",
        check: Kernel,
    }
    reuses_blob {
        kind: Tuning,
        applies: llvmpipe,
        cause: "It is done with the blob when `launch_grid` returns.",
        effect: "Trefoil overwrites one mapped constant buffer.",
        check: Unchecked("Only the speed of launches depends on it."),
    }
}

/// NIR's passes that merge accesses assume this.
const IS_LITTLE_ENDIAN: bool = cfg!(target_endian = "little");
