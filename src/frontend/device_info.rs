//! The queries of `clGetDeviceInfo`.

use super::device::Device;
use super::ext::{mutable_dispatch, unified_shared_memory};
use super::ffi::make_version;
use super::platform::{Platform, TREFOIL_VERSION};
use super::prelude::*;
use super::queue;
use crate::core::UsmKind;
use crate::pipe::{ByteOrder, DeviceType, Features};

const SPIRV_VERSIONS: [core::Named; 7] = [
    core::Named::new("SPIR-V", [1, 0, 0]),
    core::Named::new("SPIR-V", [1, 1, 0]),
    core::Named::new("SPIR-V", [1, 2, 0]),
    core::Named::new("SPIR-V", [1, 3, 0]),
    core::Named::new("SPIR-V", [1, 4, 0]),
    core::Named::new("SPIR-V", [1, 5, 0]),
    core::Named::new("SPIR-V", [1, 6, 0]),
];

const C_VERSIONS: [core::Named; 5] = [
    core::Named::new("OpenCL C", [1, 0, 0]),
    core::Named::new("OpenCL C", [1, 1, 0]),
    core::Named::new("OpenCL C", [1, 2, 0]),
    core::Named::new("OpenCL C", [3, 0, 0]),
    core::Named::new("OpenCL C", [3, 1, 0]),
];

impl Device {
    fn identity(&self, param_name: cl_device_info) -> Option<Answer> {
        let device = &self.core;
        let caps = &device.caps;
        let (major, minor) = device.cl_version();
        let (c_major, c_minor) = (major, minor).min((1, 2));
        Some(match param_name {
            CL_DEVICE_AVAILABLE => Answer::flag(device.check_alive().is_ok()),
            CL_DEVICE_EXTENSIONS => Answer::names(&device.extensions()),
            CL_DEVICE_EXTENSIONS_WITH_VERSION => Answer::versioned(&device.extensions()),
            CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => Answer::text("v0000-01-01-00"),
            CL_DEVICE_LUID_KHR => Answer::ulong(0),
            CL_DEVICE_LUID_VALID_KHR => Answer::flag(false),
            CL_DEVICE_NAME => Answer::text(&caps.name),
            CL_DEVICE_NODE_MASK_KHR => Answer::uint(0),
            CL_DEVICE_NUMERIC_VERSION => Answer::uint(make_version([major, minor, 0])),
            CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => {
                Answer::uint(make_version([c_major, c_minor, 0]))
            }
            CL_DEVICE_OPENCL_C_VERSION => Answer::text(format!("OpenCL C {c_major}.{c_minor} ")),
            CL_DEVICE_PCI_BUS_INFO_KHR => Answer::list(&caps.pci_address?),
            CL_DEVICE_PLATFORM => Answer::handle(Platform::get().raw()),
            CL_DEVICE_PROFILE => Answer::text(if device.is_embedded() {
                "EMBEDDED_PROFILE"
            } else {
                "FULL_PROFILE"
            }),
            CL_DEVICE_REFERENCE_COUNT => Answer::uint(1),
            CL_DEVICE_TYPE => Answer::ulong(self.device_type()),
            CL_DEVICE_UUID_KHR => Answer::list(&caps.device_uuid?),
            CL_DEVICE_VENDOR => Answer::text(&caps.vendor),
            CL_DEVICE_VENDOR_ID => Answer::uint(caps.vendor_id),
            CL_DEVICE_VERSION => Answer::text(format!("OpenCL {major}.{minor} {}", caps.driver)),
            CL_DRIVER_UUID_KHR => Answer::list(&caps.driver_uuid?),
            CL_DRIVER_VERSION => Answer::text(TREFOIL_VERSION),
            _ => return None,
        })
    }

    fn execution(&self, param_name: cl_device_info) -> Option<Answer> {
        let caps = &self.core.caps;
        Some(match param_name {
            CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => Answer::ulong(
                CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR
                    | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR,
            ),
            CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => Answer::ulong(0),
            CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
                Answer::ulong(queue::ON_HOST)
            }
            CL_DEVICE_EXECUTION_CAPABILITIES => Answer::ulong(CL_EXEC_KERNEL),
            CL_DEVICE_MAX_CLOCK_FREQUENCY => Answer::uint(caps.max_clock_frequency),
            CL_DEVICE_MAX_COMPUTE_UNITS => Answer::uint(caps.max_compute_units.max(1)),
            CL_DEVICE_MAX_NUM_SUB_GROUPS if self.core.has(Features::SUBGROUPS) => {
                Answer::uint(caps.max_subgroups)
            }
            CL_DEVICE_MAX_NUM_SUB_GROUPS => Answer::uint(0),
            CL_DEVICE_MAX_PARAMETER_SIZE => Answer::size(self.core.max_parameter_size()),
            CL_DEVICE_MAX_WORK_GROUP_SIZE => Answer::size(caps.max_threads_per_block as usize),
            CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => Answer::uint(3),
            CL_DEVICE_MAX_WORK_ITEM_SIZES => Answer::sizes(caps.max_block_size),
            CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => {
                Answer::ulong(mutable_dispatch::UPDATABLE)
            }
            CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => Answer::flag(true),
            CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => Answer::size(
                caps.max_threads_per_block
                    .checked_div(caps.max_subgroups)
                    .unwrap_or(1)
                    .max(1) as usize,
            ),
            CL_DEVICE_PRINTF_BUFFER_SIZE => Answer::size(self.core.printf_buffer_size() as usize),
            CL_DEVICE_SUB_GROUP_SIZES_INTEL => {
                Answer::size(self.core.requirable_subgroup_size()? as usize)
            }
            CL_DEVICE_PROFILING_TIMER_RESOLUTION => {
                Answer::size(caps.timer_resolution.max(1) as usize)
            }
            CL_DEVICE_QUEUE_ON_HOST_PROPERTIES => Answer::ulong(queue::ON_HOST),
            CL_DEVICE_SEMAPHORE_TYPES_KHR => Answer::uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
            _ => return None,
        })
    }

    #[expect(non_upper_case_globals, reason = "Khronos spells 4x8 so")]
    fn language(&self, param_name: cl_device_info) -> Option<Answer> {
        let device = &self.core;
        let has = |feature| u32::from(device.has(feature));
        let pointers = |names: &[&'static std::ffi::CStr]| {
            Answer::pointers(names.iter().map(|name| name.as_ptr()))
        };
        Some(match param_name {
            CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => Answer::flag(true),
            CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => {
                Answer::uint(has(Features::GENERIC_ADDRESS_SPACE))
            }
            CL_DEVICE_IL_VERSION => Answer::text(
                SPIRV_VERSIONS
                    .map(|il| format!("{}_{}.{}", il.name, il.version[0], il.version[1]))
                    .join(" "),
            ),
            CL_DEVICE_ILS_WITH_VERSION => Answer::versioned(&SPIRV_VERSIONS),
            CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
            | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR => {
                Answer::list(&[CL_FALSE; 6])
            }
            CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR => Answer::ulong(
                CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR
                    | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
            ),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR
            | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT
            | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT
            | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT
            | CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR
            | CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT
            | CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT
            | CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT => Answer::uint(1),
            CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE | CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE => {
                Answer::uint(has(Features::FP64))
            }
            CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF | CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF => {
                Answer::uint(has(Features::FP16))
            }
            CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG | CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG => {
                Answer::uint(has(Features::INT64))
            }
            CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => {
                Answer::uint(has(Features::NON_UNIFORM_GROUPS))
            }
            CL_DEVICE_OPENCL_C_ALL_VERSIONS if device.cl_version() < (3, 1) => {
                Answer::versioned(&C_VERSIONS[..4])
            }
            CL_DEVICE_OPENCL_C_ALL_VERSIONS => Answer::versioned(&C_VERSIONS),
            CL_DEVICE_OPENCL_C_FEATURES => Answer::versioned(&device.c_features()),
            CL_DEVICE_SPIRV_CAPABILITIES_KHR => Answer::list(&device.spirv_capabilities()),
            CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR => pointers(&[c"OpenCL.std"]),
            CL_DEVICE_SPIRV_EXTENSIONS_KHR => pointers(&device.spirv_extensions()),
            CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
                Answer::uint(has(Features::GROUP_COLLECTIVES))
            }
            _ => return None,
        })
    }

    /// The bit fields that say how far the device has some feature.
    fn capabilities(&self, param_name: cl_device_info) -> Option<Answer> {
        let device = &self.core;
        let caps = &device.caps;
        let bits = |condition: bool, bits: cl_bitfield| if condition { bits } else { 0 };
        let with = |feature: Features, value: cl_bitfield| bits(device.has(feature), value);
        let usm = |kind| unified_shared_memory::capabilities(device, kind);

        let floats = CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
        let ordered = CL_DEVICE_ATOMIC_ORDER_ACQ_REL
            | CL_DEVICE_ATOMIC_ORDER_SEQ_CST
            | CL_DEVICE_ATOMIC_SCOPE_DEVICE;
        let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
            | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
            | with(Features::ORDERED_ATOMICS, ordered)
            | with(
                Features::ALL_DEVICES_ATOMICS,
                CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES,
            );
        let float_atomics = CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT
            | CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT
            | CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT
            | CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT
            | CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT
            | CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT;
        let fine_svm = CL_DEVICE_SVM_FINE_GRAIN_BUFFER | CL_DEVICE_SVM_FINE_GRAIN_SYSTEM;

        Some(Answer::ulong(match param_name {
            CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL,
            CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => atomics,
            CL_DEVICE_HALF_FP_CONFIG => with(Features::FP16, floats),
            CL_DEVICE_SINGLE_FP_CONFIG => {
                floats
                    | bits(caps.floats.denormals, CL_FP_DENORM)
                    | bits(caps.floats.fused, CL_FP_FMA)
                    | bits(
                        caps.floats.exact_div_sqrt,
                        CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT,
                    )
            }
            CL_DEVICE_DOUBLE_FP_CONFIG => with(
                Features::FP64,
                floats | CL_FP_FMA | CL_FP_DENORM | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF,
            ),
            CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT => 0,
            CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT => {
                with(Features::FP32_ATOMICS, float_atomics)
            }
            CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT => {
                with(Features::FP64_ATOMICS, float_atomics)
            }
            CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR => {
                let wide = CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR
                    | CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR;
                with(
                    Features::KERNEL_CLOCK,
                    CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR,
                ) | with(Features::DEVICE_KERNEL_CLOCK, wide)
            }
            CL_DEVICE_SVM_CAPABILITIES | CL_DEVICE_SVM_CAPABILITIES_ARM => {
                with(Features::SVM, CL_DEVICE_SVM_COARSE_GRAIN_BUFFER)
                    | bits(caps.system_svm, fine_svm)
                    | bits(device.has_svm_atomics(), CL_DEVICE_SVM_ATOMICS)
            }
            CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL => usm(UsmKind::Device),
            CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL => usm(UsmKind::Host),
            CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => usm(UsmKind::Shared),
            CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL
            | CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => {
                bits(caps.shares_host_memory(), usm(UsmKind::Device))
            }
            _ => return None,
        }))
    }

    fn memory(&self, param_name: cl_device_info) -> Option<Answer> {
        let caps = &self.core.caps;
        let has_constant_slots = caps.abi.constant_slots;
        Some(match param_name {
            CL_DEVICE_ADDRESS_BITS => Answer::uint(caps.abi.address_bits),
            // TREFOIL_ABI=swap changes only the blob, so this is the driver's own order.
            CL_DEVICE_ENDIAN_LITTLE => {
                Answer::flag(self.core.screen.caps().abi.byte_order == ByteOrder::Little)
            }
            CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => Answer::ulong(0),
            CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => Answer::uint(CL_NONE),
            CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => Answer::uint(0),
            // OpenCL wants a quarter of global memory, or 1 GiB, to fit one allocation.
            CL_DEVICE_GLOBAL_MEM_SIZE if caps.max_mem_alloc_size < 1 << 30 => {
                Answer::ulong(caps.max_global_size.min(4 * caps.max_mem_alloc_size))
            }
            CL_DEVICE_GLOBAL_MEM_SIZE => Answer::ulong(caps.max_global_size),
            // Only a buffer's size limits these, but a build holds their first contents whole.
            CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE | CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE => {
                let size = caps.max_mem_alloc_size.min(1 << 26) as usize;
                Answer::size(if self.core.has(Features::PROGRAM_GLOBALS) {
                    size
                } else {
                    0
                })
            }
            CL_DEVICE_HOST_UNIFIED_MEMORY => {
                Answer::flag(caps.uma || self.core.screen.caps().device_type == DeviceType::Cpu)
            }
            CL_DEVICE_LOCAL_MEM_SIZE => Answer::ulong(caps.max_local_size.into()),
            CL_DEVICE_LOCAL_MEM_TYPE if caps.max_local_size == 0 => Answer::uint(CL_NONE),
            CL_DEVICE_LOCAL_MEM_TYPE => Answer::uint(if caps.device_type == DeviceType::Cpu {
                CL_GLOBAL
            } else {
                CL_LOCAL
            }),
            CL_DEVICE_MAX_CONSTANT_ARGS => Answer::uint(if has_constant_slots {
                caps.max_const_buffers.saturating_sub(1)
            } else {
                16
            }),
            CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => {
                Answer::ulong(caps.max_mem_alloc_size.min(if has_constant_slots {
                    1 << 24
                } else {
                    1 << 26
                }))
            }
            CL_DEVICE_MAX_MEM_ALLOC_SIZE => Answer::ulong(self.core.max_buffer_size()),
            CL_DEVICE_MEM_BASE_ADDR_ALIGN => Answer::uint(core::Device::BASE_ALIGN as u32 * 8),
            CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => Answer::uint(core::Device::BASE_ALIGN as u32),
            _ => return None,
        })
    }

    fn images(&self, param_name: cl_device_info) -> Option<Answer> {
        let caps = &self.core.caps;
        let has_images = self.core.has(Features::IMAGES);
        let count = |limit: u32| Answer::uint(if has_images { limit } else { 0 });
        let size = |limit: u32| Answer::size(if has_images { limit as usize } else { 0 });
        Some(match param_name {
            CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => {
                count(caps.linear_image_base_address_alignment)
            }
            CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => size(caps.max_texture_array_layers),
            CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => size(
                caps.max_texel_buffer_elements
                    .min((caps.max_mem_alloc_size / 16) as u32),
            ),
            CL_DEVICE_IMAGE_PITCH_ALIGNMENT => count(caps.linear_image_pitch_alignment),
            CL_DEVICE_IMAGE_SUPPORT => Answer::flag(has_images),
            CL_DEVICE_IMAGE2D_MAX_HEIGHT | CL_DEVICE_IMAGE2D_MAX_WIDTH => {
                size(caps.max_texture_2d_size)
            }
            CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_WIDTH => {
                size(caps.max_texture_3d_size)
            }
            CL_DEVICE_IMAGE3D_MAX_DEPTH => size(caps.max_texture_3d_extent()[2]),
            CL_DEVICE_MAX_READ_IMAGE_ARGS => count(caps.max_sampler_views),
            CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => {
                count(if self.core.has(Features::READ_WRITE_IMAGES) {
                    caps.max_shader_images
                } else {
                    0
                })
            }
            CL_DEVICE_MAX_SAMPLERS => count(caps.max_texture_samplers),
            CL_DEVICE_MAX_WRITE_IMAGE_ARGS => count(caps.max_shader_images),
            _ => return None,
        })
    }
}

/// The answers for optional features that no device has.
fn absent(param_name: cl_device_info) -> Option<Answer> {
    Some(match param_name {
        CL_DEVICE_BUILT_IN_KERNELS => Answer::text(""),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION | CL_DEVICE_PARTITION_TYPE => {
            Answer::versioned(&[])
        }
        CL_DEVICE_ERROR_CORRECTION_SUPPORT
        | CL_DEVICE_PIPE_SUPPORT
        | CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => Answer::flag(false),
        CL_DEVICE_MAX_ON_DEVICE_EVENTS
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PARTITION_MAX_SUB_DEVICES
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE => Answer::uint(0),
        CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES
        | CL_DEVICE_PARTITION_AFFINITY_DOMAIN
        | CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES => Answer::ulong(0),
        CL_DEVICE_PARENT_DEVICE | CL_DEVICE_PARTITION_PROPERTIES => Answer::size(0),
        _ => return None,
    })
}

pub(super) fn clGetDeviceInfo(
    device: Ref<Device>,
    param_name: cl_device_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let topics = [
        Device::identity,
        Device::execution,
        Device::language,
        Device::capabilities,
        Device::memory,
        Device::images,
    ];
    let answer = topics
        .iter()
        .find_map(|topic| topic(&device, param_name))
        .or_else(|| absent(param_name))
        .ok_or_else(|| unknown_query(param_name))?;
    answer.reply(param_value_size, param_value, param_value_size_ret)
}
