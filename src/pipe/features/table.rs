//! The table of features. `CONTRIBUTING.md` says how to add a row.

use spirv::Capability::*;

use super::Need::{Cap, Compiler, Gallium, Has, Image, Setting, Trial};
use super::{Feature, Member, Named};
use crate::pipe::mirror::Mirror;
use crate::pipe::ChannelOrder::{Abgr, Depth, Rgba};
use crate::pipe::ChannelType::{Float, Unorm16, Unorm2101010, Unorm8};
use crate::pipe::Target::{Texture2d, Texture3d};
use crate::pipe::{Bind, Format};
use crate::settings::Lowerings;

/// The [`Member`] of this name, which is present if it is not zero, false or null.
macro_rules! member {
    (pipe_caps::$name:ident) => {
        member!(@ pipe_caps::$name, |screen, _| u64::from(screen.caps.$name) != 0)
    };
    (pipe_compute_caps::$name:ident) => {
        member!(@ pipe_compute_caps::$name, |screen, _| screen.compute_caps.$name != 0)
    };
    (pipe_shader_caps::$name:ident) => {
        member!(@ pipe_shader_caps::$name, |screen, _| {
            u64::from(screen.shader_caps[mesa_sys::MESA_SHADER_COMPUTE as usize].$name) != 0
        })
    };
    (pipe_screen::$name:ident) => {
        member!(@ pipe_screen::$name, |screen, _| screen.$name.is_some())
    };
    (pipe_context::$name:ident) => {
        member!(@ pipe_context::$name, |_, pipe| pipe.is_none_or(|pipe| pipe.$name.is_some()))
    };
    ($subgroup_feature:ident) => {
        member!(stringify!($subgroup_feature), |screen, _| {
            screen.caps.shader_subgroup_supported_features & mesa_sys::$subgroup_feature != 0
        })
    };
    (@ $object:ident::$name:ident, $is_present:expr) => {
        member!(concat!(stringify!($object), "::", stringify!($name)), $is_present)
    };
    ($name:expr, $is_present:expr) => {
        Member {
            name: $name,
            #[cfg(feature = "mesa")]
            is_present: $is_present,
        }
    };
}

/// Defines [`Features`], with a bit for each row, and [`FEATURES`].
macro_rules! features {
    ($($bit:ident $title:literal { $($column:ident: $cell:expr),* $(,)? })*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms)]
        enum Index { $($bit),* }

        bitflags::bitflags! {
            /// The optional parts of OpenCL.
            ///
            /// A driver sets the bits of what it can compile and run in `Caps::features`. Those
            /// that follow from its other caps, such as [`Self::SVM`], are worked out for it.
            /// `Device::caps` has the result.
            #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
            pub struct Features: u64 {
                $(#[doc = $title] const $bit = 1 << Index::$bit as u32;)*
            }
        }

        pub(crate) const FEATURES: &[Feature] = &[
            ALWAYS,
            $(Feature { bit: Features::$bit, title: $title, $($column: &$cell,)* ..BLANK }),*
        ];
    };
}

const fn v1(name: &'static str) -> Named {
    Named::new(name, [1, 0, 0])
}

const fn v2(name: &'static str) -> Named {
    Named::new(name, [2, 0, 0])
}

const fn v3(name: &'static str) -> Named {
    Named::new(name, [3, 0, 0])
}

const READ_WRITE: Bind = Bind::SAMPLER_VIEW.union(Bind::SHADER_IMAGE);

pub(crate) const ICD: Named = v2("cl_khr_icd");

const BLANK: Feature = Feature {
    bit: Features::empty(),
    title: "",
    needs: &[],
    hooks: &[],
    extensions: &[],
    c_features: &[],
    macros: &[],
    beyond_clc: &[],
    spirv_extensions: &[],
    spirv_capabilities: &[],
};

/// What every device has. It is not optional, so it has no bit.
#[rustfmt::skip]
const ALWAYS: Feature = Feature {
    title: "every device",
    extensions: &[
        v1("cl_ext_immutable_memory_objects"),
        v1("cl_khr_byte_addressable_store"),
        Named::new("cl_khr_command_buffer", [0, 9, 8]),
        Named::new("cl_khr_command_buffer_mutable_dispatch", [0, 9, 5]),
        v1("cl_khr_create_command_queue"),
        v1("cl_khr_expect_assume"),
        v1("cl_khr_extended_bit_ops"),
        v1("cl_khr_extended_versioning"),
        v1("cl_khr_global_int32_base_atomics"),
        v1("cl_khr_global_int32_extended_atomics"),
        ICD,
        v1("cl_khr_il_program"),
        v2("cl_khr_integer_dot_product"),
        v1("cl_khr_local_int32_base_atomics"),
        v1("cl_khr_local_int32_extended_atomics"),
        v1("cl_khr_semaphore"),
        v1("cl_khr_spirv_no_integer_wrap_decoration"),
        v1("cl_khr_spirv_queries"),
        v1("cl_khr_suggested_local_work_size"),
    ],
    c_features: &[
        v2("__opencl_c_integer_dot_product_input_4x8bit"),
        v2("__opencl_c_integer_dot_product_input_4x8bit_packed"),
    ],
    spirv_extensions: &[
        c"SPV_KHR_bit_instructions",
        c"SPV_KHR_expect_assume",
        c"SPV_KHR_integer_dot_product",
        c"SPV_KHR_no_integer_wrap_decoration",
    ],
    spirv_capabilities: &[
        Addresses, BitInstructions, DotProduct, DotProductInput4x8Bit, DotProductInput4x8BitPacked,
        ExpectAssumeKHR, Float16Buffer, Int16, Int8, Kernel, Linkage, UniformDecoration, Vector16,
    ],
    ..BLANK
};

features! {
    // Types.
    INT64 "64-bit integers" {
        needs: [Gallium(member!(pipe_caps::int64))],
        c_features: [v3("__opencl_c_int64")],
        spirv_capabilities: [Int64],
    }
    FP16 "cl_khr_fp16" {
        needs: [Gallium(member!(pipe_shader_caps::fp16))],
        extensions: [v1("cl_khr_fp16")],
        spirv_capabilities: [Float16],
    }
    FP64 "cl_khr_fp64" {
        needs: [Gallium(member!(
            "pipe_caps::doubles without nir_lower_fp64_full_software",
            |screen, _| screen.caps.doubles
        ))],
        extensions: [v1("cl_khr_fp64")],
        c_features: [v3("__opencl_c_fp64")],
        spirv_capabilities: [Float64],
    }

    // Images.
    IMAGES "images" {
        needs: [
            Gallium(member!(pipe_shader_caps::max_texture_samplers)),
            Gallium(member!(pipe_shader_caps::max_sampler_views)),
            Gallium(member!(pipe_shader_caps::max_shader_images)),
            // A kernel does not say what format an image has.
            Gallium(member!(pipe_caps::image_store_formatted)),
            Image(Format::new(Rgba, Unorm8), Texture2d, READ_WRITE),
        ],
        hooks: [
            member!(pipe_context::create_sampler_state),
            member!(pipe_context::bind_sampler_states),
            member!(pipe_context::delete_sampler_state),
            member!(pipe_context::create_sampler_view),
            member!(pipe_context::set_sampler_views),
            member!(pipe_context::sampler_view_release),
            member!(pipe_context::set_shader_images),
            member!(pipe_context::texture_map),
            member!(pipe_context::texture_unmap),
            member!(pipe_context::texture_subdata),
        ],
        c_features: [v3("__opencl_c_images")],
        spirv_capabilities: [
            Image1D, ImageBasic, ImageBuffer, LiteralSampler, Sampled1D, SampledBuffer,
        ],
    }
    READ_WRITE_IMAGES "read_write images" {
        needs: [Gallium(member!(pipe_caps::image_load_formatted)), Has(Features::IMAGES)],
        c_features: [v3("__opencl_c_read_write_images")],
        spirv_capabilities: [ImageReadWrite],
    }
    IMAGE_3D_WRITES "cl_khr_3d_image_writes" {
        needs: [
            Compiler,
            Image(Format::new(Rgba, Unorm8), Texture3d, READ_WRITE),
            Has(Features::IMAGES),
        ],
        extensions: [v1("cl_khr_3d_image_writes")],
        c_features: [v3("__opencl_c_3d_image_writes")],
    }
    DEPTH_IMAGES "cl_khr_depth_images" {
        needs: [
            Compiler,
            Image(Format::new(Depth, Unorm16), Texture2d, READ_WRITE),
            Image(Format::new(Depth, Float), Texture2d, READ_WRITE),
            Has(Features::IMAGES),
        ],
        extensions: [v1("cl_khr_depth_images")],
    }
    IMAGES_FROM_BUFFERS "cl_khr_image2d_from_buffer" {
        needs: [
            Cap("pipe_caps::linear_image_pitch_alignment", |caps| {
                caps.linear_image_pitch_alignment != 0
            }),
            Has(Features::IMAGES),
        ],
        extensions: [v1("cl_khr_image2d_from_buffer")],
    }
    UNORM_2_101010_IMAGES "cl_ext_image_unorm_int_2_101010" {
        needs: [
            Image(Format::new(Abgr, Unorm2101010), Texture2d, Bind::SAMPLER_VIEW),
            Has(Features::IMAGES),
        ],
        extensions: [v1("cl_ext_image_unorm_int_2_101010")],
        c_features: [v1("__opencl_c_ext_image_unorm_int_2_101010")],
    }

    // Sub-groups.
    SUBGROUPS "sub-groups" {
        needs: [
            Gallium(member!(pipe_compute_caps::subgroup_sizes)),
            Gallium(member!(pipe_compute_caps::max_subgroups)),
        ],
        extensions: [v1("cl_khr_subgroup_extended_types")],
        c_features: [v3("__opencl_c_subgroups")],
        spirv_capabilities: [Groups, SubgroupDispatch],
    }
    SUBGROUP_VOTE "cl_khr_subgroup_non_uniform_vote" {
        needs: [Gallium(member!(PIPE_SHADER_SUBGROUP_FEATURE_VOTE)), Has(Features::SUBGROUPS)],
        extensions: [v1("cl_khr_subgroup_non_uniform_vote")],
        spirv_capabilities: [GroupNonUniform, GroupNonUniformVote],
    }
    SUBGROUP_BALLOT "cl_khr_subgroup_ballot" {
        needs: [Gallium(member!(PIPE_SHADER_SUBGROUP_FEATURE_BALLOT)), Has(Features::SUBGROUPS)],
        extensions: [v1("cl_khr_subgroup_ballot")],
        spirv_capabilities: [GroupNonUniformBallot],
    }
    SUBGROUP_ARITHMETIC "cl_khr_subgroup_non_uniform_arithmetic" {
        needs: [Gallium(member!(PIPE_SHADER_SUBGROUP_FEATURE_ARITHMETIC)), Has(Features::SUBGROUPS)],
        extensions: [v1("cl_khr_subgroup_non_uniform_arithmetic")],
        spirv_capabilities: [GroupNonUniformArithmetic],
    }
    SUBGROUP_CLUSTERED "cl_khr_subgroup_clustered_reduce" {
        needs: [Gallium(member!(PIPE_SHADER_SUBGROUP_FEATURE_CLUSTERED)), Has(Features::SUBGROUPS)],
        extensions: [v1("cl_khr_subgroup_clustered_reduce")],
        spirv_capabilities: [GroupNonUniformClustered],
    }
    SUBGROUP_SHUFFLE "cl_khr_subgroup_shuffle" {
        needs: [Gallium(member!(PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE)), Has(Features::SUBGROUPS)],
        extensions: [v1("cl_khr_subgroup_shuffle")],
        spirv_capabilities: [GroupNonUniformShuffle],
    }
    SUBGROUP_SHUFFLE_RELATIVE "cl_khr_subgroup_shuffle_relative" {
        needs: [Gallium(member!(PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE_RELATIVE)), Has(Features::SUBGROUPS)],
        extensions: [v1("cl_khr_subgroup_shuffle_relative")],
        spirv_capabilities: [GroupNonUniformShuffleRelative],
    }
    SUBGROUP_ROTATE "cl_khr_subgroup_rotate" {
        needs: [
            Gallium(member!(PIPE_SHADER_SUBGROUP_FEATURE_ROTATE)),
            Gallium(member!(PIPE_SHADER_SUBGROUP_FEATURE_ROTATE_CLUSTERED)),
            Has(Features::SUBGROUPS),
        ],
        extensions: [v1("cl_khr_subgroup_rotate")],
        spirv_extensions: [c"SPV_KHR_subgroup_rotate"],
        spirv_capabilities: [GroupNonUniformRotateKHR],
    }
    INTEL_SUBGROUPS "cl_intel_subgroups" {
        needs: [
            Compiler,
            Setting("RUSTICL_FEATURES=intel", |settings| settings.intel),
            Has(Features::SUBGROUP_SHUFFLE),
        ],
        extensions: [v1("cl_intel_subgroups")],
        beyond_clc: ["cl_intel_subgroups"],
    }
    INTEL_REQUIRED_SUBGROUP_SIZE "cl_intel_required_subgroup_size" {
        needs: [
            Cap("a single size in pipe_compute_caps::subgroup_sizes", |caps| {
                caps.subgroup_sizes.is_power_of_two()
            }),
            Has(Features::INTEL_SUBGROUPS),
        ],
        extensions: [v1("cl_intel_required_subgroup_size")],
    }

    // Atomics.
    INT64_ATOMICS "64-bit atomics" {
        needs: [
            Gallium(member!(pipe_caps::shader_atomic_int64)),
            Cap("64-bit integers that are not lowered", |caps| {
                !caps.lowerings.contains(Lowerings::INT64)
            }),
            Has(Features::INT64),
        ],
        extensions: [v1("cl_khr_int64_base_atomics"), v1("cl_khr_int64_extended_atomics")],
        beyond_clc: ["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"],
        spirv_capabilities: [Int64Atomics],
    }
    ORDERED_ATOMICS "ordered atomics" {
        needs: [Compiler],
        c_features: [
            v3("__opencl_c_atomic_order_acq_rel"),
            v3("__opencl_c_atomic_order_seq_cst"),
            v3("__opencl_c_atomic_scope_device"),
        ],
        beyond_clc: ["__opencl_c_atomic_order_acq_rel", "__opencl_c_atomic_scope_device"],
    }
    ALL_DEVICES_ATOMICS "atomics across devices" {
        needs: [Compiler, Has(Features::ORDERED_ATOMICS)],
        macros: [v3("__opencl_c_atomic_scope_all_devices")],
    }
    FP32_ATOMICS "cl_ext_float_atomics" {
        needs: [Compiler],
        extensions: [v1("cl_ext_float_atomics")],
        macros: [
            v1("__opencl_c_ext_fp32_global_atomic_add"),
            v1("__opencl_c_ext_fp32_global_atomic_min_max"),
            v1("__opencl_c_ext_fp32_local_atomic_add"),
            v1("__opencl_c_ext_fp32_local_atomic_min_max"),
        ],
        spirv_extensions: [
            c"SPV_EXT_shader_atomic_float_add",
            c"SPV_EXT_shader_atomic_float_min_max",
        ],
        spirv_capabilities: [AtomicFloat32AddEXT, AtomicFloat32MinMaxEXT],
    }
    FP64_ATOMICS "atomics on doubles" {
        needs: [Has(Features::FP64), Has(Features::INT64_ATOMICS), Has(Features::FP32_ATOMICS)],
        macros: [
            v1("__opencl_c_ext_fp64_global_atomic_add"),
            v1("__opencl_c_ext_fp64_global_atomic_min_max"),
            v1("__opencl_c_ext_fp64_local_atomic_add"),
            v1("__opencl_c_ext_fp64_local_atomic_min_max"),
        ],
        spirv_capabilities: [AtomicFloat64AddEXT, AtomicFloat64MinMaxEXT],
    }

    // Addresses.
    PROGRAM_GLOBALS "program-scope variables" {
        // They may hold their own addresses from one launch to the next.
        needs: [Gallium(member!(pipe_screen::resource_get_address))],
        c_features: [v3("__opencl_c_program_scope_global_variables")],
        beyond_clc: ["__opencl_c_program_scope_global_variables"],
    }
    GENERIC_ADDRESS_SPACE "the generic address space" {
        // A pointer's upper half says which address space it is in.
        needs: [Gallium(member!("pipe_compute_caps::address_bits of 64", |screen, _| {
            screen.compute_caps.address_bits == 64
        }))],
        c_features: [v3("__opencl_c_generic_address_space")],
        spirv_capabilities: [GenericPointer],
    }
    BUFFER_DEVICE_ADDRESS "cl_ext_buffer_device_address" {
        needs: [Cap("pipe_screen::resource_get_address", |caps| caps.fixed_addresses)],
        extensions: [Named::new("cl_ext_buffer_device_address", [1, 0, 2])],
    }
    SVM "shared virtual memory" {
        needs: [Trial("system_svm, alloc_vm or resource_from_user_memory", |screen| {
            screen.caps().system_svm || Mirror::works_on(screen)
        })],
        hooks: [member!("pipe_screen::resource_from_user_memory", |screen, _| {
            !screen.caps.system_svm || screen.resource_from_user_memory.is_some()
        })],
        extensions: [v1("cl_arm_shared_virtual_memory")],
    }
    USM "cl_intel_unified_shared_memory" {
        needs: [Cap("pipe_screen::resource_get_address", |caps| {
            caps.fixed_addresses || caps.shares_host_memory()
        })],
        extensions: [Named::new("cl_intel_unified_shared_memory", [1, 2, 0])],
    }

    // Work-groups and linking.
    NON_UNIFORM_GROUPS "non-uniform work-groups" {
        // With a fixed size, the last groups would need another compute state within one launch.
        needs: [Compiler, Cap("workgroup_size_variable", |caps| {
            !caps.lowerings.contains(Lowerings::BLOCK)
        })],
    }
    GROUP_COLLECTIVES "work-group collectives" {
        needs: [Compiler, Cap("pipe_compute_caps::max_local_size", |caps| caps.max_local_size != 0)],
        c_features: [v3("__opencl_c_work_group_collective_functions")],
        beyond_clc: ["__opencl_c_work_group_collective_functions"],
        spirv_capabilities: [Groups],
    }
    LINKONCE_ODR "cl_khr_spirv_linkonce_odr" {
        needs: [Compiler],
        extensions: [v1("cl_khr_spirv_linkonce_odr")],
        spirv_extensions: [c"SPV_KHR_linkonce_odr"],
    }

    // The device itself.
    DEVICE_UUID "cl_khr_device_uuid" {
        needs: [
            Cap("pipe_screen::get_device_uuid", |caps| caps.device_uuid.is_some()),
            Cap("pipe_screen::get_driver_uuid", |caps| caps.driver_uuid.is_some()),
        ],
        extensions: [v1("cl_khr_device_uuid")],
    }
    PCI_BUS_INFO "cl_khr_pci_bus_info" {
        needs: [Cap("a PCI address in pipe_caps", |caps| caps.pci_address.is_some())],
        extensions: [v1("cl_khr_pci_bus_info")],
    }
    PRIORITY_HINTS "cl_khr_priority_hints" {
        needs: [Cap("pipe_caps::context_priority_mask", |caps| caps.context_priorities)],
        extensions: [v1("cl_khr_priority_hints")],
    }
    KERNEL_CLOCK "cl_khr_kernel_clock" {
        needs: [Gallium(member!(pipe_caps::shader_clock))],
        extensions: [v1("cl_khr_kernel_clock")],
        macros: [v1("__opencl_c_kernel_clock_scope_sub_group")],
        spirv_extensions: [c"SPV_KHR_shader_clock"],
        spirv_capabilities: [ShaderClockKHR],
    }
    DEVICE_KERNEL_CLOCK "a kernel clock for the whole device" {
        needs: [Gallium(member!(pipe_caps::shader_realtime_clock)), Has(Features::KERNEL_CLOCK)],
        macros: [
            v1("__opencl_c_kernel_clock_scope_device"),
            v1("__opencl_c_kernel_clock_scope_work_group"),
        ],
    }
    DEVICE_TIMESTAMPS "profiling by the device's clock" {
        needs: [Cap("pipe_caps::query_timestamp", |caps| caps.timer_resolution != 0)],
        hooks: [
            member!(pipe_screen::get_timestamp),
            member!(pipe_context::create_query),
            member!(pipe_context::end_query),
            member!(pipe_context::get_query_result),
            member!(pipe_context::destroy_query),
        ],
    }
}
