//! Gallium's caps and hooks, as Trefoil's [`Caps`].

use mesa_sys as sys;

use super::quirks::Quirks;
use super::screen::RawScreen;
use super::{hook, missing_hooks, string};
use crate::pipe::{Abi, ByteOrder, Caps, DeviceType, Features};

const COMPUTE: usize = sys::MESA_SHADER_COMPUTE as usize;

pub(super) fn read(raw: &RawScreen, driver: &str, quirks: Quirks) -> Caps {
    // SAFETY: nothing else uses the screen yet, so the driver is not changing it.
    let screen = unsafe { &*raw.as_ptr() };
    let (caps, compute, shader) = (
        &screen.caps,
        &screen.compute_caps,
        &screen.shader_caps[COMPUTE],
    );
    let text =
        |hook: Option<unsafe extern "C" fn(*mut sys::pipe_screen) -> *const std::ffi::c_char>| {
            // SAFETY: these hooks take the screen and return a C string.
            hook.map(|hook| unsafe { string(hook(raw.as_ptr())) })
        };
    let uuid =
        |hook: Option<unsafe extern "C" fn(*mut sys::pipe_screen, *mut std::ffi::c_char)>| {
            let mut uuid = [0u8; sys::PIPE_UUID_SIZE as usize];
            // SAFETY: these hooks take the screen and write PIPE_UUID_SIZE bytes.
            hook.map(|hook| unsafe { hook(raw.as_ptr(), uuid.as_mut_ptr().cast()) })
                .map(|()| uuid)
        };
    let pci = [
        caps.pci_group,
        caps.pci_bus,
        caps.pci_device,
        caps.pci_function,
    ];
    let has_linear_images =
        !quirks.linear_images_need_modifiers || screen.query_dmabuf_modifiers.is_some();
    let has_timer = caps.query_timestamp && screen.get_timestamp.is_some();

    Caps {
        driver: driver.into(),
        // SAFETY: the hook takes the screen and returns a C string.
        name: unsafe { string(hook!(raw.as_ptr(), get_name)) },
        vendor: text(screen.get_device_vendor)
            .or(text(screen.get_vendor))
            .unwrap_or_default(),
        vendor_id: if caps.vendor_id == u32::MAX {
            0
        } else {
            caps.vendor_id
        },
        device_type: if quirks.software || caps.accelerated == 0 {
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
        features: features(raw, screen, quirks),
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
        // A pipe_box holds signed 32-bit offsets.
        max_mem_alloc_size: compute.max_mem_alloc_size.min(i32::MAX as u64),
        max_global_size: compute.max_global_size,
        max_const_buffer0_size: shader.max_const_buffer0_size,
        max_const_buffers: shader.max_const_buffers,
        uma: caps.uma,
        discrete: !caps.uma && !quirks.software,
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
        max_texture_array_layers: caps.max_texture_array_layers.min(i16::MAX as u32),
        max_texel_buffer_elements: caps.max_texel_buffer_elements,
        linear_image_pitch_alignment: if has_linear_images {
            caps.linear_image_pitch_alignment
        } else {
            0
        },
        linear_image_base_address_alignment: if has_linear_images {
            caps.linear_image_base_address_alignment
        } else {
            0
        },
        timer_resolution: if has_timer {
            caps.timer_resolution.max(1)
        } else {
            0
        },
        context_priorities: caps.context_priority_mask != 0,
        device_uuid: uuid(screen.get_device_uuid),
        driver_uuid: uuid(screen.get_driver_uuid),
        pci_address: (!quirks.software && pci != [0; 4]).then_some(pci),
        synchronous: quirks.software,
        static_shared_only: quirks.static_shared_only,
    }
}

fn missing(screen: &sys::pipe_screen) -> Vec<String> {
    let (compute, shader) = (&screen.compute_caps, &screen.shader_caps[COMPUTE]);
    let needs = [
        (screen.caps.compute, "pipe_caps::compute"),
        (
            shader.supported_irs & 1 << sys::PIPE_SHADER_IR_NIR != 0,
            "PIPE_SHADER_IR_NIR in supported_irs",
        ),
        (
            !screen.nir_options[COMPUTE].is_null(),
            "pipe_screen::nir_options",
        ),
        (
            matches!(compute.address_bits, 32 | 64),
            "pipe_compute_caps::address_bits",
        ),
        (
            !compute.max_grid_size.contains(&0),
            "pipe_compute_caps::max_grid_size",
        ),
        (
            !compute.max_block_size.contains(&0),
            "pipe_compute_caps::max_block_size",
        ),
        (
            compute.max_threads_per_block != 0,
            "pipe_compute_caps::max_threads_per_block",
        ),
        (
            compute.max_global_size != 0,
            "pipe_compute_caps::max_global_size",
        ),
        (
            compute.max_mem_alloc_size != 0,
            "pipe_compute_caps::max_mem_alloc_size",
        ),
    ];
    let hooks = missing_hooks!(
        screen,
        "pipe_screen",
        [
            context_create,
            resource_create,
            is_format_supported,
            fence_reference,
            fence_finish
        ]
    );
    needs
        .into_iter()
        .filter_map(|(met, name)| (!met).then_some(name))
        .chain(hooks)
        .map(String::from)
        .collect()
}

/// What the caps allow. Which images work depends on formats too, and core finds that out.
fn features(raw: &RawScreen, screen: &sys::pipe_screen, quirks: Quirks) -> Features {
    let (caps, compute, shader) = (
        &screen.caps,
        &screen.compute_caps,
        &screen.shader_caps[COMPUTE],
    );
    let slots = [
        shader.max_texture_samplers,
        shader.max_sampler_views,
        shader.max_shader_images,
    ];
    // A kernel does not say what format an image has.
    let images = !slots.contains(&0) && caps.image_store_formatted;
    let subgroups = compute.subgroup_sizes != 0 && compute.max_subgroups != 0;
    let subgroup = |bits: u32| subgroups && caps.shader_subgroup_supported_features & bits == bits;
    let supported = [
        (Features::INT64, caps.int64),
        (
            Features::INT64_ATOMICS,
            caps.int64 && (caps.shader_atomic_int64 || quirks.int64_atomics),
        ),
        (
            Features::ORDERED_ATOMICS | Features::NON_UNIFORM_GROUPS | Features::GROUP_COLLECTIVES,
            true,
        ),
        // They may hold their own addresses from one launch to the next.
        (
            Features::PROGRAM_GLOBALS,
            screen.resource_get_address.is_some(),
        ),
        // A pointer's upper half says which address space it is in.
        (Features::GENERIC_ADDRESS_SPACE, compute.address_bits == 64),
        (Features::FP16, shader.fp16),
        // SAFETY: it only reads the screen.
        (Features::FP64, unsafe {
            sys::trefoil_has_native_fp64(raw.as_ptr())
        }),
        (
            Features::IMAGES | Features::IMAGE_3D_WRITES | Features::DEPTH_IMAGES,
            images,
        ),
        (
            Features::READ_WRITE_IMAGES,
            images && caps.image_load_formatted,
        ),
        (Features::SUBGROUPS, subgroups),
        (
            Features::SUBGROUP_VOTE,
            subgroup(sys::PIPE_SHADER_SUBGROUP_FEATURE_VOTE),
        ),
        (
            Features::SUBGROUP_BALLOT,
            subgroup(sys::PIPE_SHADER_SUBGROUP_FEATURE_BALLOT),
        ),
        (
            Features::SUBGROUP_ARITHMETIC,
            subgroup(sys::PIPE_SHADER_SUBGROUP_FEATURE_ARITHMETIC),
        ),
        (
            Features::SUBGROUP_CLUSTERED,
            subgroup(sys::PIPE_SHADER_SUBGROUP_FEATURE_CLUSTERED),
        ),
        (
            Features::SUBGROUP_SHUFFLE | Features::INTEL_SUBGROUPS,
            subgroup(sys::PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE),
        ),
        (
            Features::SUBGROUP_SHUFFLE_RELATIVE,
            subgroup(sys::PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE_RELATIVE),
        ),
        (
            Features::SUBGROUP_ROTATE,
            subgroup(sys::PIPE_SHADER_SUBGROUP_FEATURE_ROTATE),
        ),
    ];
    supported
        .into_iter()
        .filter_map(|(feature, supported)| supported.then_some(feature))
        .collect()
}
