//! What a driver says it can do.

use serde::{Deserialize, Serialize};

use super::{DeviceType, Features};
use crate::settings::Lowerings;

/// The order of the bytes within a scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ByteOrder {
    /// The least significant byte first.
    Little,
    /// The most significant byte first.
    Big,
}

impl ByteOrder {
    /// The order of the machine that Trefoil runs on.
    pub const HOST: Self = if cfg!(target_endian = "little") {
        Self::Little
    } else {
        Self::Big
    };

    /// Writes the low bytes of an unsigned integer.
    #[cfg(feature = "tool")]
    pub(crate) fn encode(self, value: u64, to: &mut [u8]) {
        match self {
            Self::Little => to.copy_from_slice(&value.to_le_bytes()[..to.len()]),
            Self::Big => to.copy_from_slice(&value.to_be_bytes()[8 - to.len()..]),
        }
    }

    /// Reads an unsigned integer of at most 8 bytes.
    pub(crate) fn decode(self, bytes: &[u8]) -> u64 {
        let push = |value: u64, &byte: &u8| value << 8 | u64::from(byte);
        match self {
            Self::Little => bytes.iter().rev().fold(0, push),
            Self::Big => bytes.iter().fold(0, push),
        }
    }

    pub(crate) fn other(self) -> Self {
        match self {
            Self::Little => Self::Big,
            Self::Big => Self::Little,
        }
    }
}

/// How a device wants its input blob.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Abi {
    /// The width of an address: 32 or 64.
    pub address_bits: u32,
    /// The order of the bytes within each component of the blob.
    pub byte_order: ByteOrder,
    /// The narrowest load from the blob in bytes, 1 or 4. Narrower scalars are extended to it.
    pub narrowest_load: usize,
    /// Pass a `constant` buffer as `slot << 24 | offset`, bound as a constant buffer.
    pub constant_slots: bool,
    /// Give each image and sampler a dword in the blob that holds its binding's index.
    pub binding_indices: bool,
}

impl Default for Abi {
    fn default() -> Self {
        Self {
            address_bits: 64,
            byte_order: ByteOrder::HOST,
            narrowest_load: 1,
            constant_slots: false,
            binding_indices: false,
        }
    }
}

impl Abi {
    /// The width of an address in bytes.
    pub fn address_size(&self) -> usize {
        self.address_bits as usize / 8
    }
}

/// A device's names and limits. Start from [`Caps::default`], a small device with no images.
///
/// Fields that are not described have the meaning of Gallium's cap of the same name.
#[derive(Clone, Debug)]
#[non_exhaustive]
#[expect(missing_docs, reason = "Gallium documents its own caps")]
pub struct Caps {
    /// The driver's short name, such as `llvmpipe`.
    pub driver: String,
    /// The device's name, as applications show it.
    pub name: String,
    pub vendor: String,
    pub vendor_id: u32,
    pub device_type: DeviceType,
    /// Hooks and caps that OpenCL needs and the driver lacks. Any makes the device unusable.
    pub missing: Vec<String>,
    pub abi: Abi,
    pub features: Features,

    pub max_grid_size: [u32; 3],
    /// The most workgroups in one `launch_grid`, over all axes.
    pub max_groups: u64,
    pub max_block_size: [u32; 3],
    pub max_threads_per_block: u32,
    pub max_local_size: u32,
    pub max_clock_frequency: u32,
    pub max_compute_units: u32,
    pub max_subgroups: u32,
    pub subgroup_sizes: u32,

    pub max_mem_alloc_size: u64,
    pub max_global_size: u64,
    pub max_const_buffer0_size: u32,
    pub max_const_buffers: u32,
    pub uma: bool,
    pub system_svm: bool,
    /// Whether `resource_get_address` works.
    pub fixed_addresses: bool,

    pub max_texture_samplers: u32,
    pub max_sampler_views: u32,
    pub max_shader_images: u32,
    pub max_texture_2d_size: u32,
    pub max_texture_3d_size: u32,
    /// A further limit on the depth alone.
    pub(crate) max_texture_3d_depth: u32,
    pub max_texture_array_layers: u32,
    pub max_texel_buffer_elements: u32,
    pub linear_image_pitch_alignment: u32,
    pub linear_image_base_address_alignment: u32,

    /// In nanoseconds. Zero if the driver has no timestamps.
    pub timer_resolution: u32,
    /// Whether a context can have a priority other than medium.
    pub context_priorities: bool,
    pub device_uuid: Option<[u8; 16]>,
    pub driver_uuid: Option<[u8; 16]>,
    /// The PCI domain, bus, device and function.
    pub pci_address: Option<[u32; 4]>,

    /// Every call has done its work by the time it returns, so barriers and fences are unnecessary.
    pub synchronous: bool,
    /// `variable_shared_mem` does not work: all of it goes into `static_shared_mem`.
    pub static_shared_only: bool,
    /// The device's memory is across a bus. Transfers then go through staging buffers that a queue
    /// keeps, and large fills and copies run as kernels.
    pub discrete: bool,
    /// A mask of the pattern sizes that `clear_buffer` fills on the device, and not on the host.
    pub(crate) hw_clear_buffer_sizes: u32,
    pub(crate) workarounds: Workarounds,
    /// What is emulated because the driver lacks it. The other members already allow for these.
    pub(crate) lowerings: Lowerings,
    /// The most pointers to global memory that a kernel can have in its blob.
    pub(crate) max_globals: u32,
    /// The largest buffer that can be made over host memory, which need not fit a `pipe_resource`.
    pub(crate) max_host_buffer_size: u64,
    pub(crate) floats: FloatCaps,
}

/// What `float` arithmetic guarantees beyond OpenCL's minimum.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct FloatCaps {
    pub denormals: bool,
    /// `fma` is one instruction.
    pub fused: bool,
    /// Division and square roots are correctly rounded.
    pub exact_div_sqrt: bool,
}

impl Caps {
    pub(crate) fn max_texture_3d_extent(&self) -> [u32; 3] {
        let size = self.max_texture_3d_size;
        [size, size, size.min(self.max_texture_3d_depth)]
    }

    /// Whether a buffer can simply be host memory, which transfers and maps then reach directly.
    pub(crate) fn shares_host_memory(&self) -> bool {
        self.system_svm && self.synchronous
    }
}

macro_rules! workarounds {
    ($($name:ident: $default:literal,)*) => {
        /// The rows of `pipe/mesa/quirks` that core reads. Each row there explains itself.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub(crate) struct Workarounds {
            $(pub $name: bool,)*
        }

        impl Workarounds {
            /// What a driver that no row names gets, and so one that is written in Rust.
            pub const DEFAULT: Self = Self { $($name: $default,)* };

            #[cfg(feature = "mesa")]
            pub fn by_name(is_in_force: impl Fn(&str) -> bool) -> Self {
                Self { $($name: is_in_force(stringify!($name)),)* }
            }
        }
    };
}

workarounds! {
    fence_host_access: true,
    fences_need_context: false,
    globals_in_compute_state: true,
    miswraps_buffer_views: false,
    moves_globals: false,
    rebind_globals: true,
    split_long_batches: true,
    state_info_binds: true,
    understated_compute_units: true,
}

impl Default for Caps {
    fn default() -> Self {
        Self {
            driver: String::new(),
            name: String::new(),
            vendor: String::new(),
            vendor_id: 0,
            device_type: DeviceType::default(),
            missing: Vec::new(),
            abi: Abi::default(),
            features: Features::INT64,
            max_grid_size: [65535; 3],
            max_groups: u64::MAX,
            max_block_size: [256; 3],
            max_threads_per_block: 256,
            max_local_size: 32 << 10,
            max_clock_frequency: 0,
            max_compute_units: 1,
            max_subgroups: 0,
            subgroup_sizes: 0,
            max_mem_alloc_size: 128 << 20,
            max_global_size: 512 << 20,
            max_const_buffer0_size: 64 << 10,
            max_const_buffers: 16,
            uma: false,
            system_svm: false,
            fixed_addresses: false,
            max_texture_samplers: 0,
            max_sampler_views: 0,
            max_shader_images: 0,
            max_texture_2d_size: 0,
            max_texture_3d_size: 0,
            max_texture_3d_depth: u32::MAX,
            max_texture_array_layers: 0,
            max_texel_buffer_elements: 0,
            linear_image_pitch_alignment: 0,
            linear_image_base_address_alignment: 0,
            timer_resolution: 0,
            context_priorities: false,
            device_uuid: None,
            driver_uuid: None,
            pci_address: None,
            synchronous: false,
            static_shared_only: false,
            discrete: false,
            hw_clear_buffer_sizes: 1 | 2 | 4,
            workarounds: Workarounds::DEFAULT,
            lowerings: Lowerings::empty(),
            max_globals: u32::MAX,
            max_host_buffer_size: 0,
            floats: FloatCaps::default(),
        }
    }
}
