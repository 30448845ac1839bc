//! Every optional or named part of OpenCL that Trefoil has, a row each.
//!
//! The device reports from these rows, the compiler allows what they name, and `trefoil doctor`
//! explains them. `docs/extending.md` says how to add one.

use spirv::Capability::*;

use super::{Feature, Features, Image, Named, BASE};
use crate::pipe::{Bind, ChannelOrder, ChannelType, Format, Target};

const fn v1(name: &'static str) -> Named {
    Named::new(name, [1, 0, 0])
}

const fn v2(name: &'static str) -> Named {
    Named::new(name, [2, 0, 0])
}

const fn v3(name: &'static str) -> Named {
    Named::new(name, [3, 0, 0])
}

const fn read_write(order: ChannelOrder, channel_type: ChannelType, target: Target) -> Image {
    Image {
        format: Format::new(order, channel_type),
        target,
        bind: Bind::SAMPLER_VIEW.union(Bind::SHADER_IMAGE),
    }
}

pub(crate) const ICD: Named = v2("cl_khr_icd");

/// A row comes after those that it builds on.
pub(crate) const FEATURES: &[Feature] = &[
    // What Trefoil does above any driver.
    Feature {
        extensions: &[
            v1("cl_ext_immutable_memory_objects"),
            v1("cl_khr_byte_addressable_store"),
            Named::new("cl_khr_command_buffer", [0, 9, 8]),
            Named::new("cl_khr_command_buffer_mutable_dispatch", [0, 9, 5]),
            v1("cl_khr_create_command_queue"),
            v1("cl_khr_extended_versioning"),
            v1("cl_khr_global_int32_base_atomics"),
            v1("cl_khr_global_int32_extended_atomics"),
            ICD,
            v1("cl_khr_local_int32_base_atomics"),
            v1("cl_khr_local_int32_extended_atomics"),
            v1("cl_khr_semaphore"),
            v1("cl_khr_suggested_local_work_size"),
        ],
        ..BASE
    },
    Feature {
        extensions: &[v1("cl_khr_il_program"), v1("cl_khr_spirv_queries")],
        spirv_capabilities: &[
            Addresses,
            Float16Buffer,
            Int16,
            Int8,
            Kernel,
            Linkage,
            UniformDecoration,
            Vector16,
        ],
        ..BASE
    },
    Feature {
        extensions: &[v1("cl_khr_expect_assume")],
        spirv_extensions: &[c"SPV_KHR_expect_assume"],
        spirv_capabilities: &[ExpectAssumeKHR],
        ..BASE
    },
    Feature {
        extensions: &[v1("cl_khr_extended_bit_ops")],
        spirv_extensions: &[c"SPV_KHR_bit_instructions"],
        spirv_capabilities: &[BitInstructions],
        ..BASE
    },
    Feature {
        extensions: &[v2("cl_khr_integer_dot_product")],
        c_features: &[
            v2("__opencl_c_integer_dot_product_input_4x8bit"),
            v2("__opencl_c_integer_dot_product_input_4x8bit_packed"),
        ],
        spirv_extensions: &[c"SPV_KHR_integer_dot_product"],
        spirv_capabilities: &[
            DotProduct,
            DotProductInput4x8Bit,
            DotProductInput4x8BitPacked,
        ],
        ..BASE
    },
    Feature {
        extensions: &[v1("cl_khr_spirv_no_integer_wrap_decoration")],
        spirv_extensions: &[c"SPV_KHR_no_integer_wrap_decoration"],
        ..BASE
    },
    Feature {
        when: |caps| caps.own_compiler,
        extensions: &[v1("cl_khr_spirv_linkonce_odr")],
        spirv_extensions: &[c"SPV_KHR_linkonce_odr"],
        ..BASE
    },
    Feature {
        bit: Features::ORDERED_ATOMICS,
        c_features: &[
            v3("__opencl_c_atomic_order_acq_rel"),
            v3("__opencl_c_atomic_order_seq_cst"),
            v3("__opencl_c_atomic_scope_device"),
        ],
        beyond_clc: &[
            "__opencl_c_atomic_order_acq_rel",
            "__opencl_c_atomic_scope_device",
        ],
        ..BASE
    },
    Feature {
        builds_on: Features::ORDERED_ATOMICS,
        when: |caps| caps.own_compiler,
        macros: &[v3("__opencl_c_atomic_scope_all_devices")],
        ..BASE
    },
    Feature {
        when: |caps| caps.own_compiler,
        extensions: &[v1("cl_ext_float_atomics")],
        macros: &[
            v1("__opencl_c_ext_fp32_global_atomic_add"),
            v1("__opencl_c_ext_fp32_global_atomic_min_max"),
            v1("__opencl_c_ext_fp32_local_atomic_add"),
            v1("__opencl_c_ext_fp32_local_atomic_min_max"),
        ],
        spirv_extensions: &[
            c"SPV_EXT_shader_atomic_float_add",
            c"SPV_EXT_shader_atomic_float_min_max",
        ],
        spirv_capabilities: &[AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT],
        ..BASE
    },
    Feature {
        title: Some("non-uniform work-groups"),
        bit: Features::NON_UNIFORM_GROUPS,
        ..BASE
    },
    Feature {
        bit: Features::GROUP_COLLECTIVES,
        c_features: &[v3("__opencl_c_work_group_collective_functions")],
        beyond_clc: &["__opencl_c_work_group_collective_functions"],
        spirv_capabilities: &[Groups],
        ..BASE
    },
    // Types.
    Feature {
        bit: Features::INT64,
        needs: &["pipe_caps::int64"],
        c_features: &[v3("__opencl_c_int64")],
        spirv_capabilities: &[Int64],
        ..BASE
    },
    Feature {
        builds_on: Features::INT64,
        when: |caps| caps.is_embedded(),
        extensions: &[v1("cles_khr_int64")],
        ..BASE
    },
    Feature {
        title: Some("64-bit atomics"),
        bit: Features::INT64_ATOMICS,
        builds_on: Features::INT64,
        needs: &["pipe_caps::shader_atomic_int64"],
        extensions: &[
            v1("cl_khr_int64_base_atomics"),
            v1("cl_khr_int64_extended_atomics"),
        ],
        beyond_clc: &["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"],
        spirv_capabilities: &[Int64Atomics],
        ..BASE
    },
    Feature {
        bit: Features::FP16,
        needs: &["pipe_shader_caps::fp16"],
        extensions: &[v1("cl_khr_fp16")],
        spirv_capabilities: &[Float16],
        ..BASE
    },
    Feature {
        bit: Features::FP64,
        needs: &["pipe_caps::doubles without nir_lower_fp64_full_software"],
        extensions: &[v1("cl_khr_fp64")],
        c_features: &[v3("__opencl_c_fp64")],
        spirv_capabilities: &[Float64],
        ..BASE
    },
    Feature {
        title: Some("atomics on doubles"),
        builds_on: Features::FP64.union(Features::INT64_ATOMICS),
        when: |caps| caps.own_compiler,
        macros: &[
            v1("__opencl_c_ext_fp64_global_atomic_add"),
            v1("__opencl_c_ext_fp64_global_atomic_min_max"),
            v1("__opencl_c_ext_fp64_local_atomic_add"),
            v1("__opencl_c_ext_fp64_local_atomic_min_max"),
        ],
        spirv_capabilities: &[AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT],
        ..BASE
    },
    // Addresses.
    Feature {
        title: Some("the generic address space"),
        bit: Features::GENERIC_ADDRESS_SPACE,
        // A pointer's upper half says which address space it is in.
        needs: &["pipe_compute_caps::address_bits of 64"],
        c_features: &[v3("__opencl_c_generic_address_space")],
        spirv_capabilities: &[GenericPointer],
        ..BASE
    },
    Feature {
        title: Some("program-scope variables"),
        bit: Features::PROGRAM_GLOBALS,
        // They may hold their own addresses from one launch to the next.
        needs: &["pipe_screen::resource_get_address"],
        c_features: &[v3("__opencl_c_program_scope_global_variables")],
        beyond_clc: &["__opencl_c_program_scope_global_variables"],
        ..BASE
    },
    Feature {
        when: |caps| caps.fixed_addresses,
        needs: &["pipe_screen::resource_get_address"],
        extensions: &[Named::new("cl_ext_buffer_device_address", [1, 0, 2])],
        ..BASE
    },
    Feature {
        title: Some("shared virtual memory"),
        when: |caps| caps.system_svm,
        needs: &["pipe_caps::system_svm"],
        hooks: &["pipe_screen::resource_from_user_memory"],
        extensions: &[v1("cl_arm_shared_virtual_memory")],
        ..BASE
    },
    Feature {
        when: |caps| caps.fixed_addresses || caps.shares_host_memory(),
        needs: &["pipe_screen::resource_get_address"],
        extensions: &[Named::new("cl_intel_unified_shared_memory", [1, 1, 0])],
        ..BASE
    },
    // Images.
    Feature {
        title: Some("images"),
        bit: Features::IMAGES,
        images: &[read_write(
            ChannelOrder::Rgba,
            ChannelType::Unorm8,
            Target::Texture2d,
        )],
        needs: &[
            "pipe_shader_caps::max_texture_samplers",
            "pipe_shader_caps::max_sampler_views",
            "pipe_shader_caps::max_shader_images",
            // A kernel does not say what format an image has.
            "pipe_caps::image_store_formatted",
        ],
        hooks: &[
            "pipe_context::create_sampler_state",
            "pipe_context::bind_sampler_states",
            "pipe_context::delete_sampler_state",
            "pipe_context::create_sampler_view",
            "pipe_context::set_sampler_views",
            "pipe_context::sampler_view_release",
            "pipe_context::set_shader_images",
            "pipe_context::texture_map",
            "pipe_context::texture_unmap",
            "pipe_context::texture_subdata",
        ],
        c_features: &[v3("__opencl_c_images")],
        spirv_capabilities: &[
            Image1D,
            ImageBasic,
            ImageBuffer,
            LiteralSampler,
            Sampled1D,
            SampledBuffer,
        ],
        ..BASE
    },
    Feature {
        title: Some("read_write images"),
        bit: Features::READ_WRITE_IMAGES,
        builds_on: Features::IMAGES,
        needs: &["pipe_caps::image_load_formatted"],
        c_features: &[v3("__opencl_c_read_write_images")],
        spirv_capabilities: &[ImageReadWrite],
        ..BASE
    },
    Feature {
        bit: Features::IMAGE_3D_WRITES,
        builds_on: Features::IMAGES,
        images: &[read_write(
            ChannelOrder::Rgba,
            ChannelType::Unorm8,
            Target::Texture3d,
        )],
        extensions: &[v1("cl_khr_3d_image_writes")],
        c_features: &[v3("__opencl_c_3d_image_writes")],
        ..BASE
    },
    Feature {
        bit: Features::DEPTH_IMAGES,
        builds_on: Features::IMAGES,
        images: &[
            read_write(ChannelOrder::Depth, ChannelType::Unorm16, Target::Texture2d),
            read_write(ChannelOrder::Depth, ChannelType::Float, Target::Texture2d),
        ],
        extensions: &[v1("cl_khr_depth_images")],
        ..BASE
    },
    Feature {
        builds_on: Features::IMAGES,
        when: |caps| caps.linear_image_pitch_alignment != 0,
        needs: &["pipe_caps::linear_image_pitch_alignment"],
        extensions: &[v1("cl_khr_image2d_from_buffer")],
        ..BASE
    },
    Feature {
        builds_on: Features::IMAGES,
        images: &[Image {
            format: Format::new(ChannelOrder::Abgr, ChannelType::Unorm2101010),
            target: Target::Texture2d,
            bind: Bind::SAMPLER_VIEW,
        }],
        extensions: &[v1("cl_ext_image_unorm_int_2_101010")],
        c_features: &[v1("__opencl_c_ext_image_unorm_int_2_101010")],
        ..BASE
    },
    // Sub-groups.
    Feature {
        title: Some("sub-groups"),
        bit: Features::SUBGROUPS,
        needs: &[
            "pipe_compute_caps::subgroup_sizes",
            "pipe_compute_caps::max_subgroups",
        ],
        hooks: &["pipe_context::get_compute_state_subgroup_size"],
        extensions: &[v1("cl_khr_subgroup_extended_types")],
        c_features: &[v3("__opencl_c_subgroups")],
        spirv_capabilities: &[Groups, SubgroupDispatch],
        ..BASE
    },
    Feature {
        bit: Features::SUBGROUP_VOTE,
        builds_on: Features::SUBGROUPS,
        needs: &["PIPE_SHADER_SUBGROUP_FEATURE_VOTE"],
        extensions: &[v1("cl_khr_subgroup_non_uniform_vote")],
        spirv_capabilities: &[GroupNonUniform, GroupNonUniformVote],
        ..BASE
    },
    Feature {
        bit: Features::SUBGROUP_BALLOT,
        builds_on: Features::SUBGROUPS,
        needs: &["PIPE_SHADER_SUBGROUP_FEATURE_BALLOT"],
        extensions: &[v1("cl_khr_subgroup_ballot")],
        spirv_capabilities: &[GroupNonUniformBallot],
        ..BASE
    },
    Feature {
        bit: Features::SUBGROUP_ARITHMETIC,
        builds_on: Features::SUBGROUPS,
        needs: &["PIPE_SHADER_SUBGROUP_FEATURE_ARITHMETIC"],
        extensions: &[v1("cl_khr_subgroup_non_uniform_arithmetic")],
        spirv_capabilities: &[GroupNonUniformArithmetic],
        ..BASE
    },
    Feature {
        bit: Features::SUBGROUP_CLUSTERED,
        builds_on: Features::SUBGROUPS,
        needs: &["PIPE_SHADER_SUBGROUP_FEATURE_CLUSTERED"],
        extensions: &[v1("cl_khr_subgroup_clustered_reduce")],
        spirv_capabilities: &[GroupNonUniformClustered],
        ..BASE
    },
    Feature {
        bit: Features::SUBGROUP_SHUFFLE,
        builds_on: Features::SUBGROUPS,
        needs: &["PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE"],
        extensions: &[v1("cl_khr_subgroup_shuffle")],
        spirv_capabilities: &[GroupNonUniformShuffle],
        ..BASE
    },
    Feature {
        bit: Features::SUBGROUP_SHUFFLE_RELATIVE,
        builds_on: Features::SUBGROUPS,
        needs: &["PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE_RELATIVE"],
        extensions: &[v1("cl_khr_subgroup_shuffle_relative")],
        spirv_capabilities: &[GroupNonUniformShuffleRelative],
        ..BASE
    },
    Feature {
        bit: Features::SUBGROUP_ROTATE,
        builds_on: Features::SUBGROUPS,
        needs: &["PIPE_SHADER_SUBGROUP_FEATURE_ROTATE"],
        extensions: &[v1("cl_khr_subgroup_rotate")],
        spirv_extensions: &[c"SPV_KHR_subgroup_rotate"],
        spirv_capabilities: &[GroupNonUniformRotateKHR],
        ..BASE
    },
    Feature {
        bit: Features::INTEL_SUBGROUPS,
        builds_on: Features::SUBGROUP_SHUFFLE,
        extensions: &[v1("cl_intel_subgroups")],
        beyond_clc: &["cl_intel_subgroups"],
        ..BASE
    },
    Feature {
        builds_on: Features::INTEL_SUBGROUPS,
        when: |caps| caps.subgroup_sizes.is_power_of_two(),
        extensions: &[v1("cl_intel_required_subgroup_size")],
        ..BASE
    },
    // The device itself.
    Feature {
        when: |caps| caps.device_uuid.is_some() && caps.driver_uuid.is_some(),
        needs: &[
            "pipe_screen::get_device_uuid",
            "pipe_screen::get_driver_uuid",
        ],
        extensions: &[v1("cl_khr_device_uuid")],
        ..BASE
    },
    Feature {
        when: |caps| caps.pci_address.is_some(),
        extensions: &[v1("cl_khr_pci_bus_info")],
        ..BASE
    },
    Feature {
        when: |caps| caps.context_priorities,
        needs: &["pipe_caps::context_priority_mask"],
        extensions: &[v1("cl_khr_priority_hints")],
        ..BASE
    },
    Feature {
        when: |caps| caps.shader_clock,
        needs: &["pipe_caps::shader_clock"],
        extensions: &[v1("cl_khr_kernel_clock")],
        macros: &[v1("__opencl_c_kernel_clock_scope_sub_group")],
        spirv_extensions: &[c"SPV_KHR_shader_clock"],
        spirv_capabilities: &[ShaderClockKHR],
        ..BASE
    },
    Feature {
        title: Some("a kernel clock for the whole device"),
        when: |caps| caps.shader_clock && caps.shader_realtime_clock,
        needs: &[
            "pipe_caps::shader_clock",
            "pipe_caps::shader_realtime_clock",
        ],
        macros: &[
            v1("__opencl_c_kernel_clock_scope_device"),
            v1("__opencl_c_kernel_clock_scope_work_group"),
        ],
        ..BASE
    },
    Feature {
        title: Some("profiling by the device's clock"),
        when: |caps| caps.timer_resolution != 0,
        needs: &["pipe_caps::query_timestamp"],
        hooks: &[
            "pipe_screen::get_timestamp",
            "pipe_context::create_query",
            "pipe_context::end_query",
            "pipe_context::get_query_result",
            "pipe_context::destroy_query",
        ],
        ..BASE
    },
    Feature {
        title: Some("noticing a lost device"),
        needs: &["pipe_context::get_device_reset_status"],
        ..BASE
    },
];
