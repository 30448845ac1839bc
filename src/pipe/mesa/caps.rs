//! Gallium's caps and hooks, as Trefoil's [`Caps`].

use std::ffi::c_char;

use mesa_sys as sys;

use super::quirks::Quirks;
use super::screen::RawScreen;
use super::{missing_hooks, string};
use crate::pipe::caps::FloatCaps;
use crate::pipe::features::{Feature, FEATURES};
use crate::pipe::{Abi, ByteOrder, Caps, DeviceType, Features};
use crate::settings::Lowerings;

/// A `pipe_box` holds signed 32-bit offsets, and a 32-bit process has no room to map that much.
const LARGEST_BUFFER: u64 = if usize::BITS > 32 {
    i32::MAX as u64
} else {
    1 << 29
};

const COMPUTE: usize = sys::MESA_SHADER_COMPUTE as usize;

type TextHook = unsafe extern "C" fn(*mut sys::pipe_screen) -> *const c_char;

/// A copy of the screen, with its caps corrected by its lowerings and quirks.
pub(super) fn corrected(raw: &RawScreen, quirks: Quirks) -> sys::pipe_screen {
    let mut screen = raw.snapshot();
    // SAFETY: it only reads the screen.
    let has_doubles = unsafe { sys::trefoil_has_native_fp64(&screen) };
    let caps = &mut screen.caps;
    caps.doubles =
        has_doubles && !quirks.compute_flushes_denormals && !quirks.flushes_doubles_below;
    caps.shader_atomic_int64 |= quirks.int64_atomics;
    caps.shader_realtime_clock |= quirks.one_clock;
    if quirks.linear_images_need_modifiers {
        caps.linear_image_pitch_alignment = 0;
        caps.linear_image_base_address_alignment = 0;
    }
    if quirks.subgroups_need_features {
        screen.compute_caps.max_subgroups = 0;
    }
    // Such a driver leaves the limit to each kernel's `get_compute_state_info`.
    let compute = &mut screen.compute_caps;
    if compute.max_threads_per_block == 0 {
        compute.max_threads_per_block = compute.max_block_size.into_iter().fold(0, u32::max);
    }
    screen
}

/// The features for which the screen has every cap and hook.
fn claimed_features(screen: &sys::pipe_screen) -> Features {
    let is_claimed = |row: &&Feature| row.members().all(|cap| (cap.is_present)(screen, None));
    let rows = FEATURES.iter().filter(is_claimed);
    rows.map(|row| row.bit).collect()
}

pub(super) fn read(raw: &RawScreen, driver: &str, quirks: Quirks) -> Caps {
    let screen = &corrected(raw, quirks);
    let caps = &screen.caps;
    let compute = &screen.compute_caps;
    let shader = &screen.shader_caps[COMPUTE];

    // SAFETY: these hooks take the screen and return a C string.
    let text = |hook: TextHook| unsafe { string(hook(raw.as_ptr())) };
    let uuid = |hook| raw.uuid(hook);
    let pci = [
        caps.pci_group,
        caps.pci_bus,
        caps.pci_device,
        caps.pci_function,
    ];
    // SAFETY: the function only reads the screen's caps.
    let device_type = unsafe { sys::trefoil_device_type(screen) };
    let has_timer = caps.query_timestamp && screen.get_timestamp.is_some();
    let host_memory = (quirks.software && caps.system_svm)
        .then(host_memory_size)
        .flatten();

    Caps {
        driver: driver.into(),
        name: raw.name().unwrap_or_else(|| driver.into()),
        vendor: screen
            .get_device_vendor
            .or(screen.get_vendor)
            .map(text)
            .unwrap_or_default(),
        vendor_id: if caps.vendor_id == u32::MAX {
            0
        } else {
            caps.vendor_id
        },
        device_type: if quirks.software || device_type == sys::PIPE_DEVICE_TYPE_CPU {
            DeviceType::Cpu
        } else {
            DeviceType::Gpu
        },
        missing: missing(screen),
        abi: Abi {
            address_bits: compute.address_bits,
            byte_order: if caps.endianness == sys::PIPE_ENDIAN_BIG {
                ByteOrder::Big
            } else {
                ByteOrder::Little
            },
            ..Abi::default()
        },
        features: claimed_features(screen),

        max_grid_size: compute.max_grid_size,
        max_groups: if quirks.signed_group_count {
            i32::MAX as u64
        } else {
            u64::MAX
        },
        max_block_size: compute.max_block_size,
        max_threads_per_block: compute.max_threads_per_block,
        max_local_size: compute.max_local_size,
        max_clock_frequency: compute.max_clock_frequency,
        max_compute_units: compute.max_compute_units,
        max_subgroups: compute.max_subgroups,
        subgroup_sizes: compute.subgroup_sizes,

        max_mem_alloc_size: compute.max_mem_alloc_size.min(LARGEST_BUFFER),
        max_global_size: host_memory.unwrap_or(compute.max_global_size),
        max_host_buffer_size: host_memory.map_or(0, |size| size / 4),
        max_const_buffer0_size: shader.max_const_buffer0_size,
        max_const_buffers: shader.max_const_buffers,
        uma: caps.uma,
        discrete: match device_type {
            sys::PIPE_DEVICE_TYPE_DISCRETE_GPU => true,
            sys::PIPE_DEVICE_TYPE_INTEGRATED_GPU => false,
            _ => !caps.uma && !quirks.software,
        },
        // SAFETY: the function only reads the screen's caps.
        hw_clear_buffer_sizes: unsafe { sys::trefoil_hw_clear_buffer_sizes(screen) },
        system_svm: caps.system_svm,
        fixed_addresses: screen.resource_get_address.is_some(),

        max_texture_samplers: shader.max_texture_samplers.min(sys::PIPE_MAX_SAMPLERS),
        max_sampler_views: shader
            .max_sampler_views
            .min(sys::PIPE_MAX_SHADER_SAMPLER_VIEWS),
        max_shader_images: shader.max_shader_images.min(sys::PIPE_MAX_SHADER_IMAGES),
        max_texture_2d_size: caps.max_texture_2d_size,
        max_texture_3d_size: caps
            .max_texture_3d_levels
            .checked_sub(1)
            .map_or(0, |level| 1 << level.min(14)),
        max_texture_3d_depth: if quirks.overstates_3d_depth {
            2048
        } else {
            u32::MAX
        },
        max_texture_array_layers: caps.max_texture_array_layers.min(i16::MAX as u32),
        max_texel_buffer_elements: caps.max_texel_buffer_elements,
        linear_image_pitch_alignment: caps.linear_image_pitch_alignment,
        linear_image_base_address_alignment: caps.linear_image_base_address_alignment,

        timer_resolution: if has_timer {
            caps.timer_resolution.max(1)
        } else {
            0
        },
        context_priorities: caps.context_priority_mask != 0,
        device_uuid: screen.get_device_uuid.map(uuid),
        driver_uuid: screen.get_driver_uuid.map(uuid),
        pci_address: (!quirks.software && pci != [0; 4]).then_some(pci),

        synchronous: quirks.software,
        static_shared_only: quirks.static_shared_only
            || raw.lowerings().contains(Lowerings::SHARED),
        lowerings: raw.lowerings(),
        max_globals: if raw.lowerings().contains(Lowerings::GLOBAL) {
            shader.max_shader_buffers.min(sys::PIPE_MAX_SHADER_BUFFERS)
        } else {
            u32::MAX
        },
        floats: FloatCaps {
            denormals: quirks.ieee_floats
                && !quirks.neon_flushes_denormals
                && !raw.lowerings().contains(Lowerings::STAGE),
            // SAFETY: it only reads the host's features.
            fused: quirks.ieee_floats && unsafe { sys::trefoil_host_has_fma() },
            exact_div_sqrt: quirks.ieee_floats,
        },
        workarounds: quirks.workarounds(),
    }
}

/// All of it, unless a process cannot address that much.
fn host_memory_size() -> Option<u64> {
    let mut size = 0;
    // SAFETY: it writes only the size.
    let is_known = unsafe { sys::os_get_total_physical_memory(&mut size) };
    (is_known && size <= isize::MAX as u64).then_some(size)
}

fn missing(screen: &sys::pipe_screen) -> Vec<String> {
    let compute = &screen.compute_caps;
    let irs = screen.shader_caps[COMPUTE].supported_irs;
    let mut missing = Vec::new();
    let mut need = |name: &str, is_met: bool| {
        if !is_met {
            missing.push(name.to_string());
        }
    };
    need("pipe_caps::compute", screen.caps.compute);
    need(
        "PIPE_SHADER_IR_NIR in supported_irs",
        irs & 1 << sys::PIPE_SHADER_IR_NIR != 0,
    );
    need(
        "pipe_screen::nir_options",
        !screen.nir_options[COMPUTE].is_null(),
    );
    need(
        "pipe_compute_caps::address_bits",
        matches!(compute.address_bits, 32 | 64),
    );
    need(
        "pipe_compute_caps::max_grid_size",
        !compute.max_grid_size.contains(&0),
    );
    need(
        "pipe_compute_caps::max_block_size",
        !compute.max_block_size.contains(&0),
    );
    need(
        "pipe_compute_caps::max_global_size",
        compute.max_global_size != 0,
    );
    need(
        "pipe_compute_caps::max_mem_alloc_size",
        compute.max_mem_alloc_size != 0,
    );

    let hooks = missing_hooks!(
        screen,
        "pipe_screen",
        [
            context_create,
            resource_create,
            resource_destroy,
            fence_reference,
            fence_finish
        ]
    );
    missing.extend(hooks.map(String::from));
    missing
}
