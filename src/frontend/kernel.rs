//! Kernel objects and their arguments.

use super::ext::{buffer_device_address, unified_shared_memory};
use super::memory::Mem;
use super::platform::Platform;
use super::prelude::*;
use super::program::Program;
use super::sampler::Sampler;
use super::svm::{check_svm, has_fine_grain};
use crate::core::{Reach, UsmKind, Value};
use crate::pipe::ArgKind;

#[derive(Clone)]
pub(super) struct Kernel {
    pub core: core::Kernel,
    pub program: Held<Program>,
}

impl Object for Kernel {
    const NAME: &'static str = "cl_kernel";
    const INVALID: ErrorKind = ErrorKind::InvalidKernel;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.core.program.context)
    }
}

fn create(program: Ref<Program>, core: core::Kernel) -> Raw {
    Handle::create(Kernel {
        core,
        program: program.hold(),
    })
}

pub(super) fn clCreateKernel(program: Ref<Program>, kernel_name: In<c_char>) -> Result<Raw> {
    ensure!(!kernel_name.is_null(), InvalidValue, "the name is null");
    Ok(create(program, program.core.kernel(&kernel_name.text())?))
}

pub(super) fn clCreateKernelsInProgram(
    program: Ref<Program>,
    num_kernels: cl_uint,
    kernels: Out<cl_kernel>,
    num_kernels_ret: Out<cl_uint>,
) -> Result<()> {
    // A kernel that differs between devices is left out.
    let names = program.core.kernel_names()?;
    let found: Vec<core::Kernel> = names
        .iter()
        .filter_map(|name| program.core.kernel(name).ok())
        .collect();
    let count = found.len();
    num_kernels_ret.write(count as u32);
    ensure!(
        kernels.is_null() || count <= num_kernels as usize,
        InvalidValue,
        "there are {count} kernels, and room for {num_kernels}"
    );
    let handles = found.into_iter().map(|core| create(program, core));
    kernels.write_list(num_kernels as usize, handles);
    Ok(())
}

pub(super) fn clCloneKernel(source_kernel: Ref<Kernel>) -> Result<Raw> {
    Ok(Handle::create(Kernel::clone(&source_kernel)))
}

pub(super) fn clRetainKernel(kernel: Ref<Kernel>) -> Result<()> {
    kernel.retain()
}

pub(super) fn clReleaseKernel(kernel: Release<Kernel>) -> Result<()> {
    kernel.release()
}

/// The object that `arg_value` points to, unless that or the handle is null.
fn object_arg<'call, T: Object>(
    kernel: &core::Kernel,
    index: usize,
    arg_size: usize,
    arg_value: In<'call, c_void>,
) -> Result<Option<Ref<'call, T>>> {
    kernel.check_arg_size(index, size_of::<Raw>(), arg_size)?;
    let Some(handle) = arg_value.cast::<Raw>().read() else {
        return Ok(None);
    };
    handle
        .check_optional()
        .map_err(|error| wrong_object::<T>(kernel, index, error))
}

#[cold]
fn wrong_object<T: Object>(
    kernel: &core::Kernel,
    index: usize,
    problem: impl std::fmt::Display,
) -> Error {
    let problem = format!("takes a {}, but {problem}", T::NAME);
    kernel.arg_error(T::INVALID, index, problem)
}

#[inline(always)]
pub(super) fn set_arg(
    kernel: &core::Kernel,
    arg_index: cl_uint,
    arg_size: usize,
    arg_value: In<c_void>,
) -> Result<()> {
    use ErrorKind::{InvalidArgValue, InvalidContext};
    let index = arg_index as usize;
    let reject = |kind, problem: &str| Err(kernel.arg_error(kind, index, problem));
    let arg = kernel.arg(index)?;
    match &arg.kind {
        ArgKind::Local { .. } if arg_size == 0 && Platform::version() < [3, 1, 0] => {
            reject(ErrorKind::InvalidArgSize, "cannot have 0 bytes")
        }
        ArgKind::Local { .. } if arg_value.is_null() => {
            kernel.set_arg(index, Value::Local(arg_size))
        }
        ArgKind::Local { .. } => reject(InvalidArgValue, "takes a size and a null value"),
        ArgKind::Global | ArgKind::Constant => {
            let Some(buffer) = object_arg::<Mem>(kernel, index, arg_size, arg_value)? else {
                return kernel.set_arg(index, Value::Null);
            };
            if buffer.is_immutable() && arg.kind == ArgKind::Global && !arg.qualifiers.is_const {
                let problem = "is not const, and was given an immutable buffer";
                return reject(InvalidArgValue, problem);
            }
            kernel.set_arg(index, Value::Memory(&buffer.core, 0))
        }
        ArgKind::Value(_) if arg_value.is_null() => {
            reject(InvalidArgValue, "was given a null pointer for its value")
        }
        ArgKind::Value(value_type) => {
            kernel.check_arg_size(index, value_type.size, arg_size)?;
            kernel.set_arg(index, Value::Bytes(arg_value.bytes(arg_size, "value")?))
        }
        ArgKind::Image { .. } => match object_arg::<Mem>(kernel, index, arg_size, arg_value)? {
            Some(image) => kernel.set_arg(index, Value::Memory(&image.core, 0)),
            None => Err(wrong_object::<Mem>(kernel, index, "was given null")),
        },
        ArgKind::Sampler => match object_arg::<Sampler>(kernel, index, arg_size, arg_value)? {
            Some(sampler) if Arc::ptr_eq(&sampler.context.core, &kernel.program.context) => {
                kernel.set_arg(index, Value::Sampler(sampler.state))
            }
            Some(_) => reject(InvalidContext, "was given a sampler of another context"),
            None => Err(wrong_object::<Sampler>(kernel, index, "was given null")),
        },
    }
}

pub(super) fn clSetKernelArg(
    kernel: Ref<Kernel>,
    arg_index: cl_uint,
    arg_size: usize,
    arg_value: In<c_void>,
) -> Result<()> {
    set_arg(&kernel.core, arg_index, arg_size, arg_value)
}

pub(super) fn set_arg_svm_pointer(
    kernel: &core::Kernel,
    arg_index: cl_uint,
    arg_value: In<c_void>,
) -> Result<()> {
    check_svm(&kernel.program.context.devices)?;
    let value = match arg_value.address() {
        0 => Value::Null,
        address => Value::Svm(address),
    };
    kernel.set_arg(arg_index as usize, value)
}

pub(super) fn clSetKernelArgSVMPointer(
    kernel: Ref<Kernel>,
    arg_index: cl_uint,
    arg_value: In<c_void>,
) -> Result<()> {
    set_arg_svm_pointer(&kernel.core, arg_index, arg_value)
}

pub(super) fn set_exec_info(
    kernel: &core::Kernel,
    param_name: cl_kernel_exec_info,
    param_value_size: usize,
    param_value: In<c_void>,
) -> Result<()> {
    let count_addresses = |address_size: usize| {
        ensure!(
            param_value_size % address_size == 0
                && param_value.is_null() == (param_value_size == 0),
            InvalidValue,
            "{param_value_size} bytes are not a list of addresses"
        );
        Ok(param_value_size / address_size)
    };
    let flag = || {
        ensure!(
            param_value_size == size_of::<cl_bool>() && !param_value.is_null(),
            InvalidValue,
            "the value is not a cl_bool"
        );
        Ok(param_value.cast::<cl_bool>().read() != Some(CL_FALSE))
    };
    let devices = &kernel.program.context.devices;
    let reach_usm = |kind| {
        unified_shared_memory::check_support(devices, UsmKind::Device)?;
        flag().map(|is_reached| kernel.set_reach(kind, is_reached))
    };
    match param_name {
        // The kernel then reaches every allocation, whatever is listed.
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM => {
            check_svm(devices)?;
            kernel.set_reach(Reach::SVM, count_addresses(size_of::<Raw>())? != 0);
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
        | CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM_ARM => {
            ensure!(
                !flag()? || has_fine_grain(devices),
                InvalidOperation,
                "the device has no fine-grained system SVM"
            );
        }
        // DPC++ sets all three on any device with USM, and gives up at an error.
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL => reach_usm(Reach::HOST_USM)?,
        CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => reach_usm(Reach::SHARED_USM)?,
        CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL => reach_usm(Reach::DEVICE_USM)?,
        CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => {
            let count = count_addresses(size_of::<Raw>())?;
            unified_shared_memory::set_indirect(kernel, param_value.cast::<usize>().iter(count))?;
        }
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            let count = count_addresses(size_of::<cl_mem_device_address_ext>())?;
            let addresses = param_value.cast::<cl_mem_device_address_ext>().iter(count);
            buffer_device_address::set_indirect(kernel, addresses)?;
        }
        _ => bail!(InvalidValue, "{param_name:#x} is not a valid param_name"),
    }
    // Each of these is about memory that the kernel reaches through addresses.
    kernel.note_indirect_access();
    Ok(())
}

pub(super) fn clSetKernelExecInfo(
    kernel: Ref<Kernel>,
    param_name: cl_kernel_exec_info,
    param_value_size: usize,
    param_value: In<c_void>,
) -> Result<()> {
    set_exec_info(&kernel.core, param_name, param_value_size, param_value)
}
