//! Reducing a driver's caps.

use crate::pipe::{Caps, Features};
use crate::settings::fault::{Fault, Limit, Optional};

pub(super) fn apply(fault: &Fault, caps: &mut Caps) {
    match *fault {
        Fault::Fail(..) | Fault::Imitate(_) => {}
        Fault::Limit(limit, value) => shrink(caps, limit, value),
        Fault::Hide(optional) => hide(caps, optional),
    }
}

fn shrink(caps: &mut Caps, limit: Limit, value: u64) {
    let lower = |cap: &mut u32| *cap = u64::from(*cap).min(value) as u32;
    match limit {
        Limit::MaxBlockSize => caps.max_block_size.iter_mut().for_each(lower),
        Limit::MaxComputeUnits => lower(&mut caps.max_compute_units),
        Limit::MaxConstBuffer0Size => lower(&mut caps.max_const_buffer0_size),
        Limit::MaxGridSize => caps.max_grid_size.iter_mut().for_each(lower),
        Limit::MaxLocalSize => lower(&mut caps.max_local_size),
        Limit::MaxMemAllocSize => {
            caps.max_mem_alloc_size = caps.max_mem_alloc_size.min(value);
            caps.max_host_buffer_size = caps.max_host_buffer_size.min(value);
        }
        Limit::MaxSamplerViews => lower(&mut caps.max_sampler_views),
        Limit::MaxShaderImages => lower(&mut caps.max_shader_images),
        Limit::MaxTexture2dSize => lower(&mut caps.max_texture_2d_size),
        Limit::MaxTextureSamplers => lower(&mut caps.max_texture_samplers),
        Limit::MaxThreadsPerBlock => {
            lower(&mut caps.max_threads_per_block);
            lower(&mut caps.max_subgroups);
            caps.max_block_size.iter_mut().for_each(lower);
        }
    }
}

fn hide(caps: &mut Caps, optional: Optional) {
    match optional {
        Optional::Fp16 => caps.features -= Features::FP16,
        Optional::GetTimestamp => caps.timer_resolution = 0,
        // The hook itself refuses.
        Optional::ResourceFromUserMemory => caps.max_host_buffer_size = 0,
        Optional::ResourceGetAddress => caps.fixed_addresses = false,
        Optional::SetShaderImages => caps.features -= Features::IMAGES,
        Optional::Synchronous => caps.synchronous = false,
        Optional::SystemSvm => caps.system_svm = false,
        Optional::Uma => {
            caps.uma = false;
            caps.discrete = true;
        }
        Optional::VariableSharedMem => caps.static_shared_only = true,
    }
}
