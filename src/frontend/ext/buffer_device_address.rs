//! `cl_ext_buffer_device_address`: buffers whose addresses the application may use.

use super::Function;
use crate::core::{IndirectList, Memory, Value};
use crate::frontend::ffi::returning;
use crate::frontend::kernel::Kernel;
use crate::frontend::prelude::*;
use crate::pipe::ArgKind;

pub(super) static FUNCTIONS: &[Function] = functions! {
    clSetKernelArgDevicePointerEXT_fn = returning(clSetKernelArgDevicePointerEXT),
};

pub(crate) fn check_support(context: &core::Context) -> Result<()> {
    let mut devices = context.devices.iter();
    ensure!(
        devices.any(|device| device.caps.fixed_addresses),
        InvalidOperation,
        "no device has fixed addresses"
    );
    Ok(())
}

/// A new buffer's address on each device of its context, or zero where it has none.
pub(crate) fn publish(buffer: &Arc<Memory>) -> Result<Vec<cl_mem_device_address_ext>> {
    let context = buffer.context();
    let mut addresses = vec![0; context.devices.len()];
    for (index, device) in context.devices.iter().enumerate() {
        if device.caps.fixed_addresses {
            addresses[index] = context.publish_address(index, buffer)?;
        }
    }
    Ok(addresses)
}

/// Sets `CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT`.
pub(crate) fn set_indirect(
    kernel: &core::Kernel,
    addresses: impl Iterator<Item = cl_mem_device_address_ext>,
) -> Result<()> {
    let context = &kernel.program.context;
    check_support(context)?;
    let mut buffers = Vec::new();
    for address in addresses.filter(|&address| address != 0) {
        let Some((buffer, _)) = context.resolve_address(address) else {
            bail!(
                InvalidValue,
                "{address:#x} is in no buffer that was created to have a device address"
            );
        };
        buffers.push(buffer);
    }
    kernel.set_indirect(IndirectList::DevicePointers, &buffers);
    Ok(())
}

fn clSetKernelArgDevicePointerEXT(
    kernel: Ref<Kernel>,
    arg_index: cl_uint,
    arg_value: cl_mem_device_address_ext,
) -> Result<()> {
    let kernel = &kernel.core;
    let index = arg_index as usize;
    if !matches!(kernel.arg(index)?.kind, ArgKind::Global | ArgKind::Constant) {
        let problem = "is not a pointer to global memory";
        return Err(kernel.arg_error(ErrorKind::InvalidArgIndex, index, problem));
    }
    let context = &kernel.program.context;
    check_support(context)?;
    match context.resolve_address(arg_value) {
        Some((buffer, offset)) => kernel.set_arg(index, Value::Memory(&buffer, offset)),
        None if arg_value == 0 => kernel.set_arg(index, Value::Null),
        None => kernel.set_arg(index, Value::Address(arg_value)),
    }
}
