//! Which lowerings a driver needs, and what they make of its caps.

use mesa_sys as sys;

use super::quirks::Quirks;
use crate::settings::{LoweringChoice, Lowerings};

/// What is supplied, and what would make that needless, in the order of the bits.
#[rustfmt::skip]
const ROWS: [[&str; 2]; Lowerings::all().bits().count_ones() as usize] = [
    ["global pointers are offsets into shader buffers", "pipe_context::set_global_binding"],
    ["64-bit integers are pairs of dwords", "pipe_caps::int64"],
    ["8- and 16-bit arithmetic is done in 32 bits", "ALUs and phis of those sizes"],
    ["memory is reached in dwords", "loads and stores of 8, 16 and 64 bits"],
    ["private memory is an array of dwords", "load_scratch and store_scratch"],
    ["vectors have at most four components", "vec8 and vec16"],
    ["opcodes that GLSL lacks are built from others", "those opcodes, or their lower_* options"],
    ["a kernel is compiled for each block size", "workgroup_size_variable"],
    ["all shared memory is static", "pipe_grid_info::variable_shared_mem"],
    ["samplers are normalised, and share their texture's slot",
     "unnormalized_coords, and a sampler_index of its own"],
    ["kernels are compute shaders", "MESA_SHADER_KERNEL"],
];

/// Whether the driver has compute as GL needs it, and not yet as OpenCL does.
pub(super) fn has_only_gl_compute(context: Option<&sys::pipe_context>) -> bool {
    // NIR's passes over memory take it to be little-endian.
    cfg!(target_endian = "little")
        && context.is_some_and(|hooks| {
            hooks.set_global_binding.is_none() && hooks.set_shader_buffers.is_some()
        })
}

/// Gallium has a cap for few of these. A driver with `set_global_binding` is taken to have the rest.
pub(super) fn choose(
    screen: &sys::pipe_screen,
    only_gl: bool,
    quirks: Quirks,
    choice: LoweringChoice,
) -> Lowerings {
    let mut needed = Lowerings::empty();
    if only_gl {
        needed = Lowerings::all();
        let has_variable_blocks = screen.compute_caps.max_variable_threads_per_block != 0;
        needed.set(Lowerings::BLOCK, !has_variable_blocks);
    }
    needed.set(Lowerings::INT64, !screen.caps.int64);
    if quirks.lacks_float_instructions {
        needed |= Lowerings::NARROW_ALU;
    }
    if quirks.compiles_only_dwords {
        needed |= Lowerings::INT64
            | Lowerings::NARROW_ALU
            | Lowerings::NARROW_MEMORY
            | Lowerings::OPCODES;
    }
    (needed | choice.forced) - choice.withheld
}

/// Changes a copy of a screen into what it looks like from above its lowerings.
pub(super) fn apply(lowerings: Lowerings, screen: &mut sys::pipe_screen) {
    let caps = &mut screen.caps;
    let compute = &mut screen.compute_caps;
    let shader = &mut screen.shader_caps[sys::MESA_SHADER_COMPUTE as usize];
    if lowerings.contains(Lowerings::GLOBAL) {
        let largest = u64::from(caps.max_shader_buffer_size);
        let or = |cap: u64, otherwise: u64| if cap == 0 { otherwise } else { cap };
        compute.address_bits = 64;
        compute.max_mem_alloc_size = or(compute.max_mem_alloc_size, largest).min(largest);
        let memory = or(u64::from(caps.video_memory) << 20, 4 * largest);
        compute.max_global_size = or(compute.max_global_size, memory.max(largest));
        compute.max_compute_units = compute.max_compute_units.max(1);
        // A kernel can reach no buffer but those whose pointers are in its blob.
        caps.system_svm = false;
        screen.resource_get_address = None;
        screen.resource_from_user_memory = None;
    }
    caps.int64 |= lowerings.contains(Lowerings::INT64);
    if lowerings.contains(Lowerings::SAMPLERS) {
        shader.max_sampler_views = shader.max_texture_samplers;
    }
}

/// A line for each, for people.
pub(super) fn descriptions(lowerings: Lowerings) -> Vec<String> {
    let rows = lowerings
        .iter()
        .map(|one| ROWS[one.bits().ilog2() as usize]);
    let describe = |(name, [supplied, native]): (String, [&str; 2])| {
        format!("{name}: {supplied}, for want of {native}")
    };
    lowerings.names().zip(rows).map(describe).collect()
}
