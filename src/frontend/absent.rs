//! The entry points of OpenCL 3.0's optional features that no device has. They check their handles
//! and then fail as the specification says they must.

use super::context::Context;
use super::device::Device;
use super::ffi::Notify;
use super::memory::Mem;
use super::prelude::*;
use super::program::Program;
use super::queue::Queue;

pub(super) fn clCreateSubDevices(
    _in_device: Ref<Device>,
    _properties: In<cl_device_partition_property>,
    _num_devices: cl_uint,
    _out_devices: Out<cl_device_id>,
    _num_devices_ret: Out<cl_uint>,
) -> Result<()> {
    bail!(InvalidValue, "the device cannot be partitioned")
}

pub(super) fn clSetDefaultDeviceCommandQueue(
    _context: Ref<Context>,
    _device: Ref<Device>,
    _command_queue: Option<Ref<Queue>>,
) -> Result<()> {
    bail!(InvalidOperation, "the device has no queues of its own")
}

pub(super) fn clCreatePipe(
    _context: Ref<Context>,
    _flags: cl_mem_flags,
    _pipe_packet_size: cl_uint,
    _pipe_max_packets: cl_uint,
    _properties: In<cl_pipe_properties>,
) -> Result<Raw> {
    bail!(InvalidOperation, "no device has pipes")
}

pub(super) fn clGetPipeInfo(
    _pipe: Ref<Mem>,
    _param_name: cl_pipe_info,
    _param_value_size: usize,
    _param_value: Out<c_void>,
    _param_value_size_ret: Out<usize>,
) -> Result<()> {
    bail!(InvalidMemObject, "the object is not a pipe")
}

pub(super) fn clCreateProgramWithBuiltInKernels(
    context: Ref<Context>,
    num_devices: cl_uint,
    device_list: In<cl_device_id>,
    kernel_names: In<c_char>,
) -> Result<Raw> {
    context.check_has_devices(&Device::list(num_devices, device_list)?)?;
    let names = kernel_names.text();
    bail!(InvalidValue, "no device has the built-in kernels '{names}'")
}

pub(super) fn clSetProgramReleaseCallback(
    _program: Ref<Program>,
    _pfn_notify: Callback<Notify>,
    _user_data: UserData,
) -> Result<()> {
    bail!(
        InvalidOperation,
        "no device has destructors for program-scope variables"
    )
}
