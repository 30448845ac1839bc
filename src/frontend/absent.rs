//! The entry points of OpenCL 3.0's optional features that no device has. They check their handles
//! and then fail as the specification says they must.

use super::context::Context;
use super::device::Device;
use super::memory::Mem;
use super::param::Notify;
use super::prelude::*;
use super::program::Program;
use super::queue::Queue;

pub(super) fn clCreateSubDevices(
    _device: Ref<Device>,
    _properties: In<cl_device_partition_property>,
    _room: cl_uint,
    _devices: Out<cl_device_id>,
    _count: Out<cl_uint>,
) -> Result<()> {
    bail!(InvalidValue, "the device cannot be partitioned")
}

pub(super) fn clSetDefaultDeviceCommandQueue(
    _context: Ref<Context>,
    _device: Ref<Device>,
    _queue: Option<Ref<Queue>>,
) -> Result<()> {
    bail!(InvalidOperation, "the device has no queues of its own")
}

pub(super) fn clCreatePipe(
    _context: Ref<Context>,
    _flags: cl_mem_flags,
    _packet_size: cl_uint,
    _packets: cl_uint,
    _properties: In<cl_pipe_properties>,
) -> Result<Raw> {
    bail!(InvalidOperation, "no device has pipes")
}

pub(super) fn clGetPipeInfo(
    _pipe: Ref<Mem>,
    _name: cl_pipe_info,
    _room: usize,
    _value: Out<c_void>,
    _size: Out<usize>,
) -> Result<()> {
    bail!(InvalidMemObject, "the object is not a pipe")
}

pub(super) fn clCreateProgramWithBuiltInKernels(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<cl_device_id>,
    names: In<c_char>,
) -> Result<Raw> {
    context.own_devices(devices.list(count, "devices")?)?;
    bail!(
        InvalidValue,
        "no device has the built-in kernels '{}'",
        names.text()
    )
}

pub(super) fn clSetProgramReleaseCallback(
    _program: Ref<Program>,
    _callback: Callback<Notify>,
    _data: UserData,
) -> Result<()> {
    bail!(
        InvalidOperation,
        "no device has destructors for program-scope variables"
    )
}
