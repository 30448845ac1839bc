//! Buffers and sub-buffers, and the commands on them.

use super::context::Context;
use super::enqueue::Enqueue;
use super::ext::buffer_device_address;
use super::memory::{Flags, Mem};
use super::prelude::*;
use super::properties::Properties;
use super::queue::Queue;
use crate::core::{Command, Location, Memory, Strided};

pub(super) fn clCreateBuffer(
    context: Ref<Context>,
    flags: cl_mem_flags,
    size: usize,
    host_ptr: Out<c_void>,
) -> Result<Raw> {
    clCreateBufferWithProperties(context, In::NULL, flags, size, host_ptr)
}

pub(super) fn clCreateBufferWithProperties(
    context: Ref<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host_ptr: Out<c_void>,
) -> Result<Raw> {
    let flags = Flags::new(flags)?;
    let properties =
        Properties::read(properties, ErrorKind::InvalidProperty, |key, _| match key {
            CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT => {
                buffer_device_address::check_support(&context.core)
            }
            _ => bail!(InvalidProperty, "{key:#x} is not a property of a buffer"),
        })?;
    Memory::check_buffer_size(&context.core, size)?;
    if flags.has(CL_MEM_USE_HOST_PTR) {
        if let Some(svm) = context.core.svm_from(host_ptr.address()) {
            ensure!(
                size <= svm.size(),
                InvalidBufferSize,
                "{size} bytes do not fit the {} of the SVM allocation",
                svm.size()
            );
        }
    }

    let contents = flags.contents(host_ptr, size)?;
    let staging = flags.has(CL_MEM_ALLOC_HOST_PTR);
    let buffer = Memory::buffer(&context.core, size, flags.access(), contents, staging)?;
    let device_addresses = match properties.get(CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT) {
        None | Some(0) => Vec::new(),
        Some(_) => buffer_device_address::publish(&buffer)?,
    };
    Ok(Handle::create(Mem {
        device_addresses,
        ..Mem::new(context, buffer, flags, host_ptr, properties)
    }))
}

pub(super) fn clCreateSubBuffer(
    buffer: Ref<Mem>,
    flags: cl_mem_flags,
    buffer_create_type: cl_buffer_create_type,
    buffer_create_info: In<c_void>,
) -> Result<Raw> {
    let flags = Flags::new(flags)?.within(buffer.flags)?;
    ensure!(
        buffer_create_type == CL_BUFFER_CREATE_TYPE_REGION,
        InvalidValue,
        "{buffer_create_type:#x} is not a way to create a sub-buffer"
    );
    let Some(region) = buffer_create_info.cast::<cl_buffer_region>().read() else {
        bail!(InvalidValue, "the region is null")
    };
    let core = buffer
        .core
        .sub_buffer(region.origin, region.size, flags.access())?;
    Ok(Handle::create(Mem::within(
        buffer,
        core,
        flags,
        region.origin,
    )))
}

/// A box of a buffer that the queue can use.
pub(super) fn in_buffer(
    queue: &Queue,
    buffer: &Mem,
    layout: Strided,
    extent: [usize; 3],
) -> Result<Location> {
    Location::bytes(buffer.usable_on(queue)?, layout, extent)
}

fn rectangle(origin: In<usize>, pitches: [usize; 2], extent: [usize; 3]) -> Result<Strided> {
    let layout = Strided::new(origin.triple("origin")?, pitches, extent)?;
    let [row_pitch, slice_pitch] = layout.strides;
    ensure!(
        slice_pitch % row_pitch == 0,
        InvalidValue,
        "a slice pitch of {slice_pitch} is not a multiple of the row pitch, {row_pitch}"
    );
    Ok(layout)
}

pub(super) fn clEnqueueReadBuffer(
    command_queue: &Held<Queue>,
    buffer: Ref<Mem>,
    blocking_read: cl_bool,
    offset: usize,
    size: usize,
    ptr: Out<c_void>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let extent = [size, 1, 1];
    let from = in_buffer(command_queue, &buffer, Strided::at(offset), extent)?;
    let to = ptr.location(Strided::at(0), extent)?;
    buffer.check_host_read()?;
    enqueue
        .blocking(blocking_read)
        .submit(CL_COMMAND_READ_BUFFER, Command::Copy { from, to, extent })
}

pub(super) fn clEnqueueWriteBuffer(
    command_queue: &Held<Queue>,
    buffer: Ref<Mem>,
    blocking_write: cl_bool,
    offset: usize,
    size: usize,
    ptr: In<c_void>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let extent = [size, 1, 1];
    let to = in_buffer(command_queue, &buffer, Strided::at(offset), extent)?;
    let command = ptr.copy_to(Strided::at(0), to, extent)?;
    buffer.check_host_write()?;
    enqueue
        .blocking(blocking_write)
        .submit(CL_COMMAND_WRITE_BUFFER, command)
}

pub(super) fn clEnqueueReadBufferRect(
    command_queue: &Held<Queue>,
    buffer: Ref<Mem>,
    blocking_read: cl_bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    ptr: Out<c_void>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let extent = region.triple("region")?;
    let buffer_pitches = [buffer_row_pitch, buffer_slice_pitch];
    let buffer_layout = rectangle(buffer_origin, buffer_pitches, extent)?;
    let from = in_buffer(command_queue, &buffer, buffer_layout, extent)?;
    let host_layout = rectangle(host_origin, [host_row_pitch, host_slice_pitch], extent)?;
    let to = ptr.location(host_layout, extent)?;
    buffer.check_host_read()?;
    let command = Command::Copy { from, to, extent };
    enqueue
        .blocking(blocking_read)
        .submit(CL_COMMAND_READ_BUFFER_RECT, command)
}

pub(super) fn clEnqueueWriteBufferRect(
    command_queue: &Held<Queue>,
    buffer: Ref<Mem>,
    blocking_write: cl_bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row_pitch: usize,
    buffer_slice_pitch: usize,
    host_row_pitch: usize,
    host_slice_pitch: usize,
    ptr: In<c_void>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let extent = region.triple("region")?;
    let buffer_pitches = [buffer_row_pitch, buffer_slice_pitch];
    let buffer_layout = rectangle(buffer_origin, buffer_pitches, extent)?;
    let to = in_buffer(command_queue, &buffer, buffer_layout, extent)?;
    let host_layout = rectangle(host_origin, [host_row_pitch, host_slice_pitch], extent)?;
    let command = ptr.copy_to(host_layout, to, extent)?;
    buffer.check_host_write()?;
    enqueue
        .blocking(blocking_write)
        .submit(CL_COMMAND_WRITE_BUFFER_RECT, command)
}

pub(super) fn copy_command(
    queue: &Queue,
    src_buffer: Ref<Mem>,
    dst_buffer: Ref<Mem>,
    src_offset: usize,
    dst_offset: usize,
    size: usize,
) -> Result<Command> {
    let extent = [size, 1, 1];
    let from = in_buffer(queue, &src_buffer, Strided::at(src_offset), extent)?;
    let to = in_buffer(queue, &dst_buffer, Strided::at(dst_offset), extent)?;
    dst_buffer.check_mutable()?;
    Command::copy(from, to, extent)
}

pub(super) fn clEnqueueCopyBuffer(
    command_queue: &Held<Queue>,
    src_buffer: Ref<Mem>,
    dst_buffer: Ref<Mem>,
    src_offset: usize,
    dst_offset: usize,
    size: usize,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let command = copy_command(
        command_queue,
        src_buffer,
        dst_buffer,
        src_offset,
        dst_offset,
        size,
    )?;
    enqueue.submit(CL_COMMAND_COPY_BUFFER, command)
}

pub(super) fn copy_rect_command(
    queue: &Queue,
    src_buffer: Ref<Mem>,
    dst_buffer: Ref<Mem>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
    src_row_pitch: usize,
    src_slice_pitch: usize,
    dst_row_pitch: usize,
    dst_slice_pitch: usize,
) -> Result<Command> {
    let extent = region.triple("region")?;
    let src = rectangle(src_origin, [src_row_pitch, src_slice_pitch], extent)?;
    let dst = rectangle(dst_origin, [dst_row_pitch, dst_slice_pitch], extent)?;
    let both_pitches_differ = src.strides[0] != dst.strides[0] && src.strides[1] != dst.strides[1];
    ensure!(
        src_buffer.raw() != dst_buffer.raw() || !both_pitches_differ,
        InvalidValue,
        "one buffer is given two pairs of pitches"
    );
    let from = in_buffer(queue, &src_buffer, src, extent)?;
    let to = in_buffer(queue, &dst_buffer, dst, extent)?;
    dst_buffer.check_mutable()?;
    Command::copy(from, to, extent)
}

pub(super) fn clEnqueueCopyBufferRect(
    command_queue: &Held<Queue>,
    src_buffer: Ref<Mem>,
    dst_buffer: Ref<Mem>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
    src_row_pitch: usize,
    src_slice_pitch: usize,
    dst_row_pitch: usize,
    dst_slice_pitch: usize,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let command = copy_rect_command(
        command_queue,
        src_buffer,
        dst_buffer,
        src_origin,
        dst_origin,
        region,
        src_row_pitch,
        src_slice_pitch,
        dst_row_pitch,
        dst_slice_pitch,
    )?;
    enqueue.submit(CL_COMMAND_COPY_BUFFER_RECT, command)
}

pub(super) fn fill_command(
    queue: &Queue,
    buffer: Ref<Mem>,
    pattern: In<c_void>,
    pattern_size: usize,
    offset: usize,
    size: usize,
) -> Result<Command> {
    buffer.usable_on(queue)?.check_range(offset, size)?;
    buffer.check_mutable()?;
    let to = || in_buffer(queue, &buffer, Strided::at(offset), [size, 1, 1]);
    Command::fill(to, offset, size, pattern.bytes(pattern_size, "pattern")?)
}

pub(super) fn clEnqueueFillBuffer(
    command_queue: &Held<Queue>,
    buffer: Ref<Mem>,
    pattern: In<c_void>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let command = fill_command(command_queue, buffer, pattern, pattern_size, offset, size)?;
    enqueue.submit(CL_COMMAND_FILL_BUFFER, command)
}

pub(super) fn clEnqueueMapBuffer(
    command_queue: &Held<Queue>,
    buffer: &Held<Mem>,
    blocking_map: cl_bool,
    map_flags: cl_map_flags,
    offset: usize,
    size: usize,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<Raw> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let region = [size, 1, 1];
    in_buffer(command_queue, buffer, Strided::at(offset), region)?;
    ensure!(size != 0, InvalidValue, "the range is empty");
    let access = buffer.check_map(map_flags)?;
    let enqueue = enqueue.blocking(blocking_map);
    buffer.map(
        enqueue,
        CL_COMMAND_MAP_BUFFER,
        access,
        [offset, 0, 0],
        region,
    )
}
