//! The devices that streams run on, and what a stream may ask of them.

use serde::{Deserialize, Serialize};

use crate::pipe::{Access, ChannelOrder, ChannelType, Features, Format, Target};
use crate::settings::fault::{Fault, Optional};
use crate::{Device, Settings};

pub(super) const TARGETS: [Target; 6] = [
    Target::Buffer,
    Target::Texture1d,
    Target::Texture1dArray,
    Target::Texture2d,
    Target::Texture2dArray,
    Target::Texture3d,
];

/// One device or several, which share a context.
pub struct Devices {
    usual: Vec<Device>,
    /// The same devices without `resource_from_user_memory`, so that all transfers use the hooks.
    without_user_memory: Vec<Device>,
}

fn without_user_memory(device: &Device) -> crate::Result<Device> {
    if !device.caps().shares_host_memory() {
        return Ok(device.clone());
    }
    // The screen has the user's layers already.
    let settings = Settings {
        fault: true,
        faults: vec![Fault::Hide(Optional::ResourceFromUserMemory)],
        trace: false,
        validate: false,
        ..device.0.settings.clone()
    };
    Device::new(device.0.screen.clone(), &settings)
}

impl Devices {
    pub fn new(usual: Vec<Device>) -> crate::Result<Self> {
        let others = usual.iter().map(without_user_memory);
        Ok(Self {
            without_user_memory: others.collect::<crate::Result<_>>()?,
            usual,
        })
    }

    pub fn name(&self) -> String {
        Vec::from_iter(self.usual.iter().map(|device| &*device.caps().name)).join(" and ")
    }

    pub(super) fn get(&self, allows_user_memory: bool) -> &[Device] {
        match allows_user_memory {
            true => &self.usual,
            false => &self.without_user_memory,
        }
    }

    /// What all of them can do.
    pub fn limits(&self) -> Limits {
        let all = &self.usual;
        let least = |cap: &dyn Fn(&crate::pipe::Caps) -> u32| {
            let values = all.iter().map(|device| cap(device.caps()));
            values.min().unwrap_or(0) as usize
        };
        let has = |features| all.iter().all(|device| device.0.has(features));
        let is_supported = |&(format, target, access): &(Format, Target, Access)| {
            let can_write = target != Target::Texture3d || has(Features::IMAGE_3D_WRITES);
            let supports = |device: &Device| device.0.supports_format(format, target, access);
            all.iter().all(supports) && (can_write || !access.writes())
        };
        // Alignments are powers of two, so the greatest suits every device.
        let alignment = |cap: &dyn Fn(&crate::pipe::Caps) -> u32| {
            let values = all.iter().map(|device| cap(device.caps()));
            values.fold(1, u32::max) as usize
        };
        Limits {
            devices: all.len(),
            images: kinds_of_image().filter(is_supported).collect(),
            has_read_write_images: has(Features::READ_WRITE_IMAGES),
            has_images_from_buffers: has(Features::IMAGES_FROM_BUFFERS),
            has_non_uniform_groups: has(Features::NON_UNIFORM_GROUPS),
            pitch_alignment: alignment(&|caps| caps.linear_image_pitch_alignment),
            base_alignment: alignment(&|caps| caps.linear_image_base_address_alignment),
            block_size: [0, 1, 2].map(|axis| least(&|caps| caps.max_block_size[axis])),
            threads_per_block: least(&|caps| caps.max_threads_per_block),
            local_size: least(&|caps| caps.max_local_size),
            texture_2d_size: least(&|caps| caps.max_texture_2d_size),
            texture_3d_extent: [0, 1, 2].map(|it| least(&|caps| caps.max_texture_3d_extent()[it])),
            array_layers: least(&|caps| caps.max_texture_array_layers),
            texel_buffer_elements: least(&|caps| caps.max_texel_buffer_elements),
            images_per_kernel: least(&|caps| {
                let slots = caps.max_texture_samplers.min(caps.max_sampler_views);
                slots.min(caps.max_shader_images)
            }),
        }
    }
}

/// Depth images have types of their own in OpenCL C, and a driver need not keep a pixel's padding.
fn kinds_of_image() -> impl Iterator<Item = (Format, Target, Access)> {
    let is_modelled = |format: &Format| {
        format.order != ChannelOrder::Depth
            && !format.order.letters().contains('X')
            && !matches!(
                format.channel_type,
                ChannelType::Unorm555 | ChannelType::Unorm101010
            )
    };
    Format::all().filter(is_modelled).flat_map(|format| {
        TARGETS.into_iter().flat_map(move |target| {
            [Access::Read, Access::Write, Access::ReadWrite].map(|access| (format, target, access))
        })
    })
}

/// What streams may use on some devices.
#[derive(Clone, Serialize, Deserialize)]
pub struct Limits {
    pub(super) devices: usize,
    pub(super) images: Vec<(Format, Target, Access)>,
    pub(super) has_read_write_images: bool,
    pub(super) has_images_from_buffers: bool,
    pub(super) has_non_uniform_groups: bool,
    /// In pixels, for a 2D image over a buffer.
    pub(super) pitch_alignment: usize,
    pub(super) base_alignment: usize,
    pub(super) block_size: [usize; 3],
    pub(super) threads_per_block: usize,
    pub(super) local_size: usize,
    pub(super) texture_2d_size: usize,
    pub(super) texture_3d_extent: [usize; 3],
    pub(super) array_layers: usize,
    pub(super) texel_buffer_elements: usize,
    pub(super) images_per_kernel: usize,
}

impl Limits {
    /// A device that has everything that the generator can use.
    pub fn full() -> Self {
        let is_allowed = |&(format, target, access): &(Format, Target, Access)| {
            !format.order.is_srgb() || !access.writes() && target != Target::Buffer
        };
        Self {
            devices: 1,
            images: kinds_of_image().filter(is_allowed).collect(),
            has_read_write_images: true,
            has_images_from_buffers: true,
            has_non_uniform_groups: true,
            pitch_alignment: 1,
            base_alignment: 1,
            block_size: [1024; 3],
            threads_per_block: 1024,
            local_size: 32 << 10,
            texture_2d_size: 16384,
            texture_3d_extent: [2048; 3],
            array_layers: 2048,
            texel_buffer_elements: 1 << 27,
            images_per_kernel: 8,
        }
    }

    pub fn has_images(&self) -> bool {
        !self.images.is_empty()
    }

    /// The most pixels along each axis.
    pub(super) fn image_size(&self, target: Target) -> [usize; 3] {
        let plane = self.texture_2d_size;
        match target {
            Target::Buffer => [self.texel_buffer_elements, 1, 1],
            Target::Texture1d => [plane, 1, 1],
            Target::Texture1dArray => [plane, 1, self.array_layers],
            Target::Texture2d => [plane, plane, 1],
            Target::Texture2dArray => [plane, plane, self.array_layers],
            Target::Texture3d => self.texture_3d_extent,
        }
    }
}
