//! Extensions that have functions: a table for each, and the calls that look a function up.
//!
//! Which extensions a device reports is decided by `pipe::features`.

/// A table of an extension's functions.
///
/// Each row pairs one of Khronos's function types, which also gives the name, with a C function.
/// So a wrong signature does not compile.
macro_rules! functions {
    ($($signature:ident = $function:expr,)*) => {
        &[$($crate::frontend::ext::Function {
            type_name: stringify!($signature),
            address: || {
                let function: opencl_sys::cl_icd::$signature = $function;
                function.map_or(std::ptr::null_mut(), |function| function as Raw)
            },
        }),*]
    };
}

pub(super) mod buffer_device_address;
mod command_buffer;
mod icd;
pub(super) mod mutable_dispatch;
mod record;
mod semaphore;
pub(super) mod unified_shared_memory;

use super::ffi::{returning, DISPATCH};
use super::platform::Platform;
use super::prelude::*;
use super::svm;

pub(super) struct Function {
    /// The function's name, followed by `_fn`.
    type_name: &'static str,
    address: fn() -> Raw,
}

static EXTENSIONS: &[&[Function]] = &[
    ARM_SHARED_VIRTUAL_MEMORY,
    KHR_CREATE_COMMAND_QUEUE,
    KHR_IL_PROGRAM,
    KHR_SUGGESTED_LOCAL_WORK_SIZE,
    buffer_device_address::FUNCTIONS,
    command_buffer::FUNCTIONS,
    icd::FUNCTIONS,
    mutable_dispatch::FUNCTIONS,
    semaphore::FUNCTIONS,
    unified_shared_memory::FUNCTIONS,
];

// These four only give other names to core functions.

static ARM_SHARED_VIRTUAL_MEMORY: &[Function] = functions! {
    clEnqueueSVMFreeARM_fn = returning(svm::clEnqueueSVMFree::<CL_COMMAND_SVM_FREE_ARM>),
    clEnqueueSVMMapARM_fn = returning(svm::clEnqueueSVMMap::<CL_COMMAND_SVM_MAP_ARM>),
    clEnqueueSVMMemcpyARM_fn = returning(svm::clEnqueueSVMMemcpy::<CL_COMMAND_SVM_MEMCPY_ARM>),
    clEnqueueSVMMemFillARM_fn = returning(svm::clEnqueueSVMMemFill::<CL_COMMAND_SVM_MEMFILL_ARM>),
    clEnqueueSVMUnmapARM_fn = returning(svm::clEnqueueSVMUnmap::<CL_COMMAND_SVM_UNMAP_ARM>),
    clSetKernelArgSVMPointerARM_fn = DISPATCH.clSetKernelArgSVMPointer,
    clSetKernelExecInfoARM_fn = DISPATCH.clSetKernelExecInfo,
    clSVMAllocARM_fn = DISPATCH.clSVMAlloc,
    clSVMFreeARM_fn = DISPATCH.clSVMFree,
};

static KHR_CREATE_COMMAND_QUEUE: &[Function] = functions! {
    clCreateCommandQueueWithPropertiesKHR_fn = DISPATCH.clCreateCommandQueueWithProperties,
};

static KHR_IL_PROGRAM: &[Function] = functions! {
    clCreateProgramWithILKHR_fn = DISPATCH.clCreateProgramWithIL,
};

static KHR_SUGGESTED_LOCAL_WORK_SIZE: &[Function] = functions! {
    clGetKernelSuggestedLocalWorkSizeKHR_fn = DISPATCH.clGetKernelSuggestedLocalWorkSize,
};

pub(super) fn clGetExtensionFunctionAddress(func_name: In<c_char>) -> Result<Raw> {
    let type_name = func_name.text() + "_fn";
    let mut functions = EXTENSIONS.iter().copied().flatten();
    Ok(
        match functions.find(|function| function.type_name == type_name) {
            Some(function) => (function.address)(),
            None => std::ptr::null_mut(),
        },
    )
}

pub(super) fn clGetExtensionFunctionAddressForPlatform(
    _platform: Ref<Platform>,
    func_name: In<c_char>,
) -> Result<Raw> {
    clGetExtensionFunctionAddress(func_name)
}
