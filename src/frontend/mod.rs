//! The OpenCL C API. Each entry point decodes its arguments, calls core and encodes the answer.
//!
//! Entry points are safe functions under their C names, with the specification's parameter names.
//! Those of core OpenCL are here, in a file for each object, and those of extensions are in
//! [`ext`]. [`ffi`] has their parameter types, and derives the `extern "C"` functions.

#![expect(non_snake_case, reason = "entry points have their C names")]
#![expect(
    clippy::too_many_arguments,
    reason = "entry points have their C signatures"
)]

mod absent;
mod buffer;
mod context;
mod device;
mod device_info;
mod enqueue;
mod event;
pub mod export;
mod ext;
mod ffi;
mod image;
mod image_transfer;
mod kernel;
mod kernel_info;
mod launch;
mod memory;
mod platform;
mod program;
mod properties;
mod queue;
mod sampler;
mod svm;

/// What nearly every file of entry points needs.
mod prelude {
    pub(super) use std::ffi::{c_char, c_void};
    pub(super) use std::sync::Arc;

    pub(super) use opencl_sys::*;

    pub(super) use super::ffi::{
        unknown_query, Answer, Callback, Handle, Held, In, Object, Out, Raw, Ref, Release,
        Unchecked, UserData,
    };
    pub(super) use crate::base::{bail, ensure, Error, ErrorKind, Result};
    pub(super) use crate::core;

    // `opencl-sys` has these wrong.
    pub(super) const CL_COMMAND_SVM_UNMAP_ARM: cl_command_type = 0x40BE;
    pub(super) const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR:
        cl_command_buffer_properties_khr = 0x12B7;

    // And it lacks these.
    pub(super) const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
    pub(super) const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
    pub(super) const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
    pub(super) const CL_DEVICE_GLOBAL_FP_ATOMIC_LOAD_STORE_EXT: cl_bitfield = 1;
    pub(super) const CL_DEVICE_GLOBAL_FP_ATOMIC_ADD_EXT: cl_bitfield = 1 << 1;
    pub(super) const CL_DEVICE_GLOBAL_FP_ATOMIC_MIN_MAX_EXT: cl_bitfield = 1 << 2;
    pub(super) const CL_DEVICE_LOCAL_FP_ATOMIC_LOAD_STORE_EXT: cl_bitfield = 1 << 16;
    pub(super) const CL_DEVICE_LOCAL_FP_ATOMIC_ADD_EXT: cl_bitfield = 1 << 17;
    pub(super) const CL_DEVICE_LOCAL_FP_ATOMIC_MIN_MAX_EXT: cl_bitfield = 1 << 18;
}
