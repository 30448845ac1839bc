//! zink, and the Vulkan drivers below it. On lavapipe it also gets the rows of `gallivm.rs`.

use super::*;

quirks! {
    static_shared_only {
        kind: Bug,
        applies: |driver| zink(driver) || driver.name == "iris",
        cause: "zink, and iris before Gfx12.5, miss a change of `variable_shared_mem`.",
        effect: "Trefoil makes all shared memory static.",
        check: LadderOn("rebind.shared-size", "NVIDIA"),
    }
    mistypes_double_zeros {
        kind: Bug,
        applies: zink,
        cause: "A constant that is both a double and an index gives invalid SPIR-V.",
        effect: "Trefoil hides the double.",
        check: LadderOn("alu.fp64-zero", "llvmpipe"),
    }
    mistypes_float_atomics {
        kind: Bug,
        applies: zink,
        cause: "Its global atomics and its reductions mix floats and integers without a cast.",
        effect: "Trefoil uses only integer atomics, and hides the operands of both.",
        check: LadderOn("atomic.global-fp32", "NVIDIA"),
    }
    broadcasts_only_dwords {
        kind: Bug,
        applies: |driver| zink(driver) && !lavapipe(driver),
        cause: "It broadcasts every size with 32-bit instructions, which lavapipe tolerates.",
        effect: "On other devices, Trefoil broadcasts dwords.",
        check: Ladder("subgroup.broadcast-64"),
    }
    normalizes_3d_depth {
        kind: Bug,
        applies: zink,
        cause: "It samples 3D images with unnormalised coordinates, which Vulkan forbids.",
        effect: "Trefoil normalises them.",
        check: LadderOn("sampler.pixels-3d", "llvmpipe"),
    }
    rounds_upload_pitches {
        kind: Bug,
        applies: zink,
        cause: "With `VK_EXT_host_image_copy`, it rounds an upload's pitches to pixels and rows.",
        effect: "Trefoil packs such a box first.",
        check: LadderOn("stream.textures", "llvmpipe"),
    }
    repeats_alpha_in_green {
        kind: Bug,
        applies: zink,
        cause: "It keeps an RA texture as RG, and samples its alpha as green too.",
        effect: "Trefoil swizzles green to 0.",
        check: Ladder("image.read-ra-unorm8"),
    }
    shares_bind_counts {
        kind: Bug,
        applies: zink,
        cause: "It keeps a pointer to a released image that another context had bound.",
        effect: "Trefoil binds images only during a launch, one context at a time.",
        check: RACE,
    }
    recycles_batches {
        kind: Bug,
        applies: zink,
        cause: "Any context's flush can reset a batch that is being waited for.",
        effect: "Trefoil holds back flushes while it first polls a fence.",
        check: RACE,
    }
    fences_need_context {
        kind: Bug,
        applies: zink,
        cause: "Waiting for a fence, or dropping one, races with the next flush.",
        effect: "Trefoil holds the context meanwhile.",
        check: RACE,
    }
    linear_images_need_modifiers {
        kind: Bug,
        applies: |driver| zink(driver) && driver.screen.query_dmabuf_modifiers.is_none(),
        cause: "Without `VK_EXT_image_drm_format_modifier`, it aborts on images from buffers.",
        effect: "Trefoil does not offer them.",
        check: Ladder("image.from-buffer"),
    }
    separates_shared_widths {
        kind: Bug,
        applies: |driver| zink(driver) && !zink_over(driver, HAVE_EXPLICIT_LAYOUT),
        cause: "Without `VK_KHR_workgroup_memory_explicit_layout`, each bit size gets its own \
                shared memory.",
        effect: "Unless the driver is known to have it, Trefoil lowers mixed sizes to one.",
        check: LadderOn("shared.mixed-widths", "llvmpipe"),
    }
    mishandles_imod {
        kind: Bug,
        applies: zink,
        cause: "It emits `OpSMod`, which Vulkan leaves undefined for negative operands.",
        effect: "Trefoil lowers `imod`.",
        check: LadderOn("alu.op-imod", "llvmpipe"),
    }
    unmasked_loads_below {
        kind: Bug,
        applies: lavapipe,
        cause: "Recent lavapipe has `unmasked_uniform_loads` too, and zink removes the guard.",
        effect: "Trefoil makes addresses look divergent.",
        check: Unchecked("lavapipe 25.0 lacks the bug, so tests/quirks.rs tries it on llvmpipe."),
    }
    loses_invariants_below {
        kind: Bug,
        applies: |driver| lavapipe(driver) && is_older_than(driver, "mesa26.1"),
        cause: "In lavapipe 25.0, an invariant that leaves a loop from an `if` gives invalid IR.",
        effect: "Trefoil makes it look as if it varied.",
        check: Unchecked("LLVM may survive it. `address_used_after_its_loop.cl` crashes LLVM 15."),
    }
    folds_zero_terms {
        kind: Bug,
        applies: |driver| lavapipe(driver) || virgl(driver),
        cause: "lavapipe, and GLSL below virgl, fold `-0 + 0` to -0.",
        effect: "Trefoil hides the constant.",
        check: Ladder("alu.op-fadd"),
    }
    folds_floats_loosely {
        kind: Bug,
        applies: |driver| zink(driver) || virgl(driver),
        cause: "The compilers below them lose a -0 or a NaN in some selections, sums and clamps.",
        effect: "Trefoil hides the operands.",
        check: LadderOn("alu.negative-zero", "LLVM"),
    }
    miscompiles_beside_division {
        kind: Bug,
        applies: nvidia,
        cause: "In a kernel with a 64-bit division, NVIDIA gets `add_sat`, `abs` and others wrong.",
        effect: "Trefoil divides with floats and multiplications.",
        check: Ladder("alu.op-udiv"),
    }
    overflows_narrow_integers {
        kind: Bug,
        applies: nvidia,
        cause: "NVIDIA's sums, negations, shifts and divisions of bytes and shorts do not wrap.",
        effect: "Trefoil computes them in 32 bits.",
        check: Ladder("alu.op-urol"),
    }
    miscounts_wrapping_loops {
        kind: Bug,
        applies: nvidia,
        cause: "NVIDIA may never end a loop whose counter wraps round.",
        effect: "Trefoil hides the counter's step.",
        check: Unchecked("A check would hang the GPU. `wrapping_counters.cl` has such loops."),
    }
    loses_long_shared_atomics {
        kind: Bug,
        applies: nvidia,
        cause: "On NVIDIA, a 64-bit atomic in shared memory can return a wrong value in a loop.",
        effect: "Trefoil builds it from compare-and-swap.",
        check: Unchecked("It needs one shape of loop, which `long_atomics_in_one_bank.cl` has."),
    }
    stays_apart_after_loops {
        kind: Bug,
        applies: nvidia,
        cause: "On NVIDIA, a ballot after a divergent loop can miss lanes.",
        effect: "Trefoil puts a sub-group barrier before it.",
        check: Ladder("subgroup.ballot-after-loop"),
    }
    misfolds_constants {
        kind: Bug,
        applies: nvidia,
        cause: "NVIDIA folds some pairs of instructions wrongly, such as `(long)x << 31`, or a \
                conversion to a half and back.",
        effect: "Trefoil hides the operands.",
        check: Ladder("generated.floats-1"),
    }
    keeps_some_denormals {
        kind: Bug,
        applies: nvidia,
        cause: "NVIDIA keeps denormal floats in sums, products and comparisons, but not in `fma`.",
        effect: "Where zink has `ffma`, Trefoil flushes them everywhere with that.",
        check: Unchecked("The CTS's `erf` and `contractions` show it."),
    }
    miscounts_copied_layers {
        kind: Bug,
        applies: nvidia,
        cause: "When NVIDIA copies some numbers of layers, such as 23, it reads a wrong one.",
        effect: "Trefoil copies arrays a layer at a time.",
        check: Ladder("texture.copy-layers"),
    }
    overstates_3d_depth {
        kind: Bug,
        applies: nvidia,
        cause: "NVIDIA loses the device in transfers to a 3D image that is 16,384 deep.",
        effect: "Trefoil limits the depth to the 2,048 layers of a framebuffer.",
        check: Unchecked("A check would fault the GPU. The `large` streams of `fuzz` show it."),
    }
    copies_one_layer_to_3d {
        kind: Bug,
        applies: zink,
        cause: "It gives Vulkan a depth of 1 for a copy from an array to a 3D image.",
        effect: "Trefoil copies a layer at a time.",
        check: LadderOn("stream.textures", "NVIDIA"),
    }
    approximates_doubles {
        kind: Bug,
        applies: |driver| zink(driver) && !lavapipe(driver),
        cause: "Vulkan lets fp64 division and square roots be inexact, and on GPUs they are.",
        effect: "Trefoil builds exact ones.",
        check: LadderOn("alu.op-fdiv", "NVIDIA"),
    }
    converts_towards_zero {
        kind: Bug,
        applies: |driver| zink_over(driver, &["MESA_TURNIP"]),
        cause: "It names no rounding mode, so turnip converts to float and half towards zero.",
        effect: "Trefoil rounds with an addition first.",
        check: Unchecked("It needs an Adreno. The bug is known from the two drivers' source."),
    }
    clears_by_rendering {
        kind: Bug,
        applies: zink,
        cause: "`clear_texture` renders, even to a format that Vulkan cannot render to.",
        effect: "Trefoil fills such a texture through a map.",
        check: LadderOn("texture.clear-formats", "NVIDIA"),
    }
    flushes_doubles_below {
        kind: Bug,
        applies: |driver| lavapipe(driver) && !is_older_than(driver, "mesa26.1"),
        cause: "From 26.1 on, lavapipe flushes fp64 denormals, which OpenCL requires.",
        effect: "Trefoil offers no fp64.",
        check: Unchecked("`alu.fp64-denormals` shows it, with such a lavapipe."),
    }
    subgroups_need_features {
        kind: Bug,
        applies: |driver| zink(driver) && driver.screen.caps.shader_subgroup_supported_features == 0,
        cause: "It reports sub-group sizes even when it supports no sub-group operation.",
        effect: "Trefoil offers no sub-groups.",
        check: Unchecked("It needs a Vulkan driver without fp64."),
    }
    samples_565_in_8_bits {
        kind: Bug,
        applies: |driver| lavapipe(driver) || nvidia(driver) || virgl(driver),
        cause: "On lavapipe, NVIDIA and virgl, 565 and 555 pixels pass through 8 bits.",
        effect: "Trefoil does not offer those formats.",
        check: Ladder("sampler.precision-565"),
    }
    loses_555_alpha {
        kind: Bug,
        applies: zink,
        cause: "A 555 or 101010 pixel that is read from a buffer has an alpha of 0.",
        effect: "Trefoil offers no buffer images of those formats.",
        check: LadderOn("image.buffer-formats", "llvmpipe"),
    }
    rebind_globals {
        kind: Precaution,
        applies: any,
        cause: "zink emits a barrier for a global buffer only as it is bound.",
        effect: "Trefoil binds globals again after a flush or transfer.",
        check: Unchecked("Only a GPU that overlaps transfers and launches can show it."),
    }
    split_long_batches {
        kind: Precaution,
        applies: any,
        cause: "zink flushes a batch of 30,000 launches itself, which defeats `recycles_batches`.",
        effect: "Trefoil flushes after 4096 launches.",
        check: RACE,
    }
    needs_nonempty_memory {
        kind: Precaution,
        applies: any,
        cause: "zink and llvmpipe crash on accesses to empty scratch or shared memory.",
        effect: "Trefoil reserves 8 bytes.",
        check: LadderOn("scratch.none", "zink"),
    }
    understated_compute_units {
        kind: Precaution,
        applies: any,
        cause: "Unpatched zink reports one compute unit.",
        effect: "Trefoil chooses local sizes as for a large GPU.",
        check: Unchecked("Only speed on a GPU depends on it."),
    }
}

/// lavapipe's device UUID is `mesa` and then its version.
fn is_older_than(driver: &Driver<'_>, release: &str) -> bool {
    driver.uuid.is_some_and(|uuid| (&b"mesa1"[..]..release.as_bytes()).contains(&&uuid[..]))
}

/// lavapipe 25.0 lacks it, so it is not among these.
const HAVE_EXPLICIT_LAYOUT: &[&str] = &[
    "INTEL_OPEN_SOURCE_MESA",
    "MESA_HONEYKRISP",
    "MESA_NVK",
    "MESA_RADV",
    "MESA_TURNIP",
    "MESA_V3DV",
    "NVIDIA_PROPRIETARY",
];
