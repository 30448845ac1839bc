//! The names that a device's abilities have in OpenCL.

use std::ffi::CStr;

use crate::core::Device;
use crate::pipe::{Access, ChannelOrder, ChannelType, Features, Format, Target};

/// An extension or feature, with its major, minor and patch version.
pub(crate) type Named = (&'static str, [u32; 3]);

const V1: [u32; 3] = [1, 0, 0];

fn offered(table: &[(bool, &'static str, [u32; 3])]) -> Vec<Named> {
    table
        .iter()
        .filter(|row| row.0)
        .map(|&(_, name, version)| (name, version))
        .collect()
}

impl Device {
    fn has_2_101010(&self) -> bool {
        let format = Format::new(ChannelOrder::Abgr, ChannelType::Unorm2101010);
        self.supports_format(format, Target::Texture2d, Access::Read)
    }

    pub fn extensions(&self) -> Vec<Named> {
        let caps = &self.caps;
        offered(&[
            (caps.system_svm, "cl_arm_shared_virtual_memory", V1),
            (
                caps.fixed_addresses,
                "cl_ext_buffer_device_address",
                [1, 0, 2],
            ),
            (self.has_2_101010(), "cl_ext_image_unorm_int_2_101010", V1),
            (true, "cl_ext_immutable_memory_objects", V1),
            (
                self.requirable_subgroup_size().is_some(),
                "cl_intel_required_subgroup_size",
                V1,
            ),
            (
                self.has(Features::INTEL_SUBGROUPS),
                "cl_intel_subgroups",
                V1,
            ),
            (
                self.has(Features::IMAGE_3D_WRITES),
                "cl_khr_3d_image_writes",
                V1,
            ),
            (true, "cl_khr_byte_addressable_store", V1),
            (true, "cl_khr_command_buffer", [0, 9, 8]),
            (true, "cl_khr_command_buffer_mutable_dispatch", [0, 9, 5]),
            (true, "cl_khr_create_command_queue", V1),
            (self.has(Features::DEPTH_IMAGES), "cl_khr_depth_images", V1),
            (
                caps.device_uuid.is_some() && caps.driver_uuid.is_some(),
                "cl_khr_device_uuid",
                V1,
            ),
            (true, "cl_khr_expect_assume", V1),
            (true, "cl_khr_extended_bit_ops", V1),
            (true, "cl_khr_extended_versioning", V1),
            (self.has(Features::FP16), "cl_khr_fp16", V1),
            (self.has(Features::FP64), "cl_khr_fp64", V1),
            (true, "cl_khr_global_int32_base_atomics", V1),
            (true, "cl_khr_global_int32_extended_atomics", V1),
            (true, "cl_khr_icd", V1),
            (true, "cl_khr_il_program", V1),
            (
                self.has_images_from_buffers(),
                "cl_khr_image2d_from_buffer",
                V1,
            ),
            (
                self.has(Features::INT64_ATOMICS),
                "cl_khr_int64_base_atomics",
                V1,
            ),
            (
                self.has(Features::INT64_ATOMICS),
                "cl_khr_int64_extended_atomics",
                V1,
            ),
            (true, "cl_khr_integer_dot_product", [2, 0, 0]),
            (true, "cl_khr_local_int32_base_atomics", V1),
            (true, "cl_khr_local_int32_extended_atomics", V1),
            (caps.pci_address.is_some(), "cl_khr_pci_bus_info", V1),
            (caps.context_priorities, "cl_khr_priority_hints", V1),
            (true, "cl_khr_spirv_no_integer_wrap_decoration", V1),
            (true, "cl_khr_spirv_queries", V1),
            (
                self.has(Features::SUBGROUP_BALLOT),
                "cl_khr_subgroup_ballot",
                V1,
            ),
            (
                self.has(Features::SUBGROUP_CLUSTERED),
                "cl_khr_subgroup_clustered_reduce",
                V1,
            ),
            (
                self.has(Features::SUBGROUPS),
                "cl_khr_subgroup_extended_types",
                V1,
            ),
            (
                self.has(Features::SUBGROUP_ARITHMETIC),
                "cl_khr_subgroup_non_uniform_arithmetic",
                V1,
            ),
            (
                self.has(Features::SUBGROUP_VOTE),
                "cl_khr_subgroup_non_uniform_vote",
                V1,
            ),
            (
                self.has(Features::SUBGROUP_ROTATE),
                "cl_khr_subgroup_rotate",
                V1,
            ),
            (
                self.has(Features::SUBGROUP_SHUFFLE),
                "cl_khr_subgroup_shuffle",
                V1,
            ),
            (
                self.has(Features::SUBGROUP_SHUFFLE_RELATIVE),
                "cl_khr_subgroup_shuffle_relative",
                V1,
            ),
            (true, "cl_khr_suggested_local_work_size", V1),
            (
                self.is_embedded() && self.has(Features::INT64),
                "cles_khr_int64",
                V1,
            ),
        ])
    }

    /// The feature macros of OpenCL C 3.0.
    pub fn c_features(&self) -> Vec<Named> {
        const V3: [u32; 3] = [3, 0, 0];
        offered(&[
            (
                self.has(Features::IMAGE_3D_WRITES),
                "__opencl_c_3d_image_writes",
                V3,
            ),
            (
                self.has(Features::ORDERED_ATOMICS),
                "__opencl_c_atomic_order_acq_rel",
                V3,
            ),
            (
                self.has(Features::ORDERED_ATOMICS),
                "__opencl_c_atomic_order_seq_cst",
                V3,
            ),
            (
                self.has(Features::ORDERED_ATOMICS),
                "__opencl_c_atomic_scope_device",
                V3,
            ),
            (
                self.has_2_101010(),
                "__opencl_c_ext_image_unorm_int_2_101010",
                V1,
            ),
            (self.has(Features::FP64), "__opencl_c_fp64", V3),
            (
                self.has(Features::GENERIC_ADDRESS_SPACE),
                "__opencl_c_generic_address_space",
                V3,
            ),
            (self.has(Features::IMAGES), "__opencl_c_images", V3),
            (self.has(Features::INT64), "__opencl_c_int64", V3),
            (
                true,
                "__opencl_c_integer_dot_product_input_4x8bit",
                [2, 0, 0],
            ),
            (
                true,
                "__opencl_c_integer_dot_product_input_4x8bit_packed",
                [2, 0, 0],
            ),
            (
                self.has(Features::PROGRAM_GLOBALS),
                "__opencl_c_program_scope_global_variables",
                V3,
            ),
            (
                self.has(Features::READ_WRITE_IMAGES),
                "__opencl_c_read_write_images",
                V3,
            ),
            (self.has(Features::SUBGROUPS), "__opencl_c_subgroups", V3),
            (
                self.has(Features::GROUP_COLLECTIVES),
                "__opencl_c_work_group_collective_functions",
                V3,
            ),
        ])
    }

    pub fn spirv_extensions(&self) -> Vec<&'static CStr> {
        let table = [
            (true, c"SPV_KHR_bit_instructions"),
            (true, c"SPV_KHR_expect_assume"),
            (true, c"SPV_KHR_integer_dot_product"),
            (true, c"SPV_KHR_no_integer_wrap_decoration"),
            (
                self.has(Features::SUBGROUP_ROTATE),
                c"SPV_KHR_subgroup_rotate",
            ),
        ];
        table
            .into_iter()
            .filter_map(|(offered, name)| offered.then_some(name))
            .collect()
    }

    /// The SPIR-V capabilities, by their numbers.
    pub fn spirv_capabilities(&self) -> Vec<u32> {
        const ALWAYS: Features = Features::empty();
        let table: &[(Features, &[u32])] = &[
            // Addresses, Linkage, Kernel, Vector16, Float16Buffer, Int16, Int8.
            (ALWAYS, &[4, 5, 6, 7, 8, 22, 39]),
            // ExpectAssume, DotProductInput4x8Bit and its packed form, DotProduct, BitInstructions.
            (ALWAYS, &[5629, 6017, 6018, 6019, 6025]),
            // UniformDecoration.
            (ALWAYS, &[71]),
            (Features::FP16, &[9]),
            (Features::FP64, &[10]),
            (Features::INT64, &[11]),
            (Features::INT64_ATOMICS, &[12]),
            (Features::GENERIC_ADDRESS_SPACE, &[38]),
            // ImageBasic, LiteralSampler, Sampled1D, Image1D, SampledBuffer, ImageBuffer.
            (Features::IMAGES, &[13, 20, 43, 44, 46, 47]),
            (Features::READ_WRITE_IMAGES, &[14]),
            // SubgroupDispatch.
            (Features::SUBGROUPS, &[58]),
            // GroupNonUniform, GroupNonUniformVote.
            (Features::SUBGROUP_VOTE, &[61, 62]),
            (Features::SUBGROUP_ARITHMETIC, &[63]),
            (Features::SUBGROUP_BALLOT, &[64]),
            (Features::SUBGROUP_SHUFFLE, &[65]),
            (Features::SUBGROUP_SHUFFLE_RELATIVE, &[66]),
            (Features::SUBGROUP_CLUSTERED, &[67]),
            (Features::SUBGROUP_ROTATE, &[6026]),
        ];
        let groups = self
            .caps
            .features
            .intersects(Features::SUBGROUPS | Features::GROUP_COLLECTIVES)
            .then_some(18);
        table
            .iter()
            .filter(|row| self.has(row.0))
            .flat_map(|row| row.1)
            .copied()
            .chain(groups)
            .collect()
    }

    /// The macros that OpenCL C has on this device, as compiler options.
    pub fn predefined_macros(&self) -> impl Iterator<Item = String> {
        let (major, minor) = self.cl_version();
        let images = self
            .has(Features::IMAGES)
            .then_some(("__IMAGE_SUPPORT__", V1));
        let embedded = self.is_embedded().then_some(("__EMBEDDED_PROFILE__", V1));
        let flags = self
            .extensions()
            .into_iter()
            .chain(images)
            .chain(embedded)
            .map(|(name, _)| format!("-D{name}=1"));
        flags.chain([format!("-D__OPENCL_VERSION__={major}{minor}0")])
    }
}
