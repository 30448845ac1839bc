//! Which lowerings a driver needs, and what they make of its caps.

use mesa_sys as sys;

use super::quirks::Quirks;
use crate::settings::{Abilities, Lowerings};

/// Whether the driver has compute as GL needs it, and not yet as OpenCL does.
pub(super) fn has_only_gl_compute(context: Option<&sys::pipe_context>, quirks: Quirks) -> bool {
    let lacks_hook = |hooks: &sys::pipe_context| {
        hooks.set_global_binding.is_none() && hooks.set_shader_buffers.is_some()
    };
    // NIR's passes over memory take it to be little-endian.
    cfg!(target_endian = "little")
        && (quirks.lacks_global_memory || context.is_some_and(lacks_hook))
}

const ROTATE: u32 =
    sys::PIPE_SHADER_SUBGROUP_FEATURE_ROTATE | sys::PIPE_SHADER_SUBGROUP_FEATURE_ROTATE_CLUSTERED;

fn has_subgroup_features(caps: &sys::pipe_caps, features: u32) -> bool {
    caps.shader_subgroup_supported_features & features == features
}

/// The lowerings that the driver's caps and hooks call for.
pub(super) fn needed(screen: &sys::pipe_screen, only_gl_compute: bool) -> Lowerings {
    Lowerings::needed_by(&Abilities {
        only_gl_compute,
        int64: screen.caps.int64,
        variable_blocks: screen.compute_caps.max_variable_threads_per_block != 0,
        shuffles: has_subgroup_features(&screen.caps, sys::PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE),
        rotates: has_subgroup_features(&screen.caps, ROTATE),
    })
}

/// The lowerings that serve as workarounds.
pub(super) fn for_quirks(quirks: Quirks) -> Lowerings {
    let mut needed = Lowerings::empty();
    if quirks.lacks_float_instructions {
        needed |= Lowerings::NARROW_ALU;
    }
    if quirks.compiles_only_dwords {
        needed |= Lowerings::INT64
            | Lowerings::NARROW_ALU
            | Lowerings::NARROW_MEMORY
            | Lowerings::OPCODES;
    }
    needed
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
    if lowerings.contains(Lowerings::ROTATE)
        && has_subgroup_features(caps, sys::PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE)
    {
        caps.shader_subgroup_supported_features |= ROTATE;
    }
    if lowerings.contains(Lowerings::SAMPLERS) {
        shader.max_sampler_views = shader.max_texture_samplers;
    }
}
