//! Buffers and sub-buffers, and the commands on them.

use super::context::Context;
use super::enqueue::Enqueue;
use super::memory::{Flags, Mem};
use super::param::pairs;
use super::prelude::*;
use super::queue::Queue;
use crate::core::{Command, Location, Memory, Strided};

/// A box of a buffer.
pub(super) fn in_buffer(
    enqueue: &Enqueue,
    buffer: &Ref<Mem>,
    layout: Strided,
    extent: [usize; 3],
) -> Result<Location> {
    Location::bytes(enqueue.memory(buffer)?, layout, extent)
}

/// A box of the application's memory.
pub(super) fn on_host(
    pointer: In<c_void>,
    layout: Strided,
    extent: [usize; 3],
) -> Result<Location> {
    Ok(Location::Host(
        pointer.memory(layout.offset + layout.span(extent))?,
        layout,
    ))
}

fn rectangle(origin: In<usize>, pitches: [usize; 2], extent: [usize; 3]) -> Result<Strided> {
    let layout = Strided::new(origin.triple("origin")?, pitches, extent)?;
    let [row, slice] = layout.strides;
    ensure!(
        slice % row == 0,
        InvalidValue,
        "a slice pitch of {slice} is not a multiple of the row pitch, {row}"
    );
    Ok(layout)
}

pub(super) fn clCreateBuffer(
    context: Ref<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: Out<c_void>,
) -> Result<Raw> {
    clCreateBufferWithProperties(context, In::NULL, flags, size, host)
}

pub(super) fn clCreateBufferWithProperties(
    context: Ref<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    size: usize,
    host: Out<c_void>,
) -> Result<Raw> {
    let (properties, flags, host, devices) = (
        properties.properties(),
        Flags::new(flags)?,
        host.input(),
        &context.core.devices,
    );
    let mut addressed = false;
    for (key, value) in pairs(&properties, ErrorKind::InvalidProperty)? {
        ensure!(
            key == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT,
            InvalidProperty,
            "{key:#x} is not a property of a buffer"
        );
        ensure!(
            devices.iter().any(|device| device.caps.fixed_addresses),
            InvalidOperation,
            "no device has fixed addresses"
        );
        addressed = value != 0;
    }
    Memory::check_buffer_size(&context.core, size)?;
    if let Some(svm) = context
        .core
        .svm_from(host.address())
        .filter(|_| flags.has(CL_MEM_USE_HOST_PTR))
    {
        ensure!(
            size <= svm.size(),
            InvalidBufferSize,
            "{size} bytes do not fit the {} of the SVM allocation",
            svm.size()
        );
    }

    let staging = flags.has(CL_MEM_ALLOC_HOST_PTR);
    let buffer = Memory::buffer(
        &context.core,
        size,
        flags.access(),
        flags.contents(host, size)?,
        staging,
    )?;
    let address = |index: usize| {
        if devices[index].caps.fixed_addresses {
            context.core.publish_address(index, &buffer)
        } else {
            Ok(0)
        }
    };
    let device_addresses = (0..devices.len())
        .filter(|_| addressed)
        .map(address)
        .collect::<Result<_>>()?;
    Ok(Handle::create(Mem {
        device_addresses,
        ..Mem::new(context, buffer, flags, host, properties)
    }))
}

pub(super) fn clCreateSubBuffer(
    buffer: Ref<Mem>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: In<c_void>,
) -> Result<Raw> {
    let flags = Flags::new(flags)?.within(buffer.flags)?;
    ensure!(
        kind == CL_BUFFER_CREATE_TYPE_REGION,
        InvalidValue,
        "{kind:#x} is not a way to create a sub-buffer"
    );
    let Some(cl_buffer_region { origin, size }) = region.cast().read() else {
        bail!(InvalidValue, "the region is null")
    };
    Ok(Handle::create(Mem::within(
        buffer,
        buffer.core.sub_buffer(origin, size, flags.access())?,
        flags,
        origin,
    )))
}

pub(super) fn clEnqueueReadBuffer(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    pointer: Out<c_void>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let (enqueue, extent) = (
        Enqueue::new(queue, count, waits, event)?.blocking(blocking),
        [size, 1, 1],
    );
    let from = in_buffer(&enqueue, &buffer, Strided::at(offset), extent)?;
    let to = on_host(pointer.input(), Strided::at(0), extent)?;
    buffer.check_host_read()?;
    enqueue.submit(CL_COMMAND_READ_BUFFER, Command::Copy { from, to, extent })
}

pub(super) fn clEnqueueWriteBuffer(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    blocking: cl_bool,
    offset: usize,
    size: usize,
    pointer: In<c_void>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let (enqueue, extent) = (
        Enqueue::new(queue, count, waits, event)?.blocking(blocking),
        [size, 1, 1],
    );
    let to = in_buffer(&enqueue, &buffer, Strided::at(offset), extent)?;
    let from = on_host(pointer, Strided::at(0), extent)?;
    buffer.check_host_write()?;
    enqueue.submit(CL_COMMAND_WRITE_BUFFER, Command::Copy { from, to, extent })
}

pub(super) fn clEnqueueCopyBuffer(
    queue: Ref<Queue>,
    source: Ref<Mem>,
    target: Ref<Mem>,
    source_offset: usize,
    target_offset: usize,
    size: usize,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let (enqueue, extent) = (Enqueue::new(queue, count, waits, event)?, [size, 1, 1]);
    let from = in_buffer(&enqueue, &source, Strided::at(source_offset), extent)?;
    let to = in_buffer(&enqueue, &target, Strided::at(target_offset), extent)?;
    target.check_mutable()?;
    enqueue.submit(CL_COMMAND_COPY_BUFFER, Command::copy(from, to, extent)?)
}

pub(super) fn clEnqueueReadBufferRect(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    blocking: cl_bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row: usize,
    buffer_slice: usize,
    host_row: usize,
    host_slice: usize,
    pointer: Out<c_void>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let (enqueue, extent) = (
        Enqueue::new(queue, count, waits, event)?.blocking(blocking),
        region.triple("region")?,
    );
    let from = in_buffer(
        &enqueue,
        &buffer,
        rectangle(buffer_origin, [buffer_row, buffer_slice], extent)?,
        extent,
    )?;
    let to = on_host(
        pointer.input(),
        rectangle(host_origin, [host_row, host_slice], extent)?,
        extent,
    )?;
    buffer.check_host_read()?;
    enqueue.submit(
        CL_COMMAND_READ_BUFFER_RECT,
        Command::Copy { from, to, extent },
    )
}

pub(super) fn clEnqueueWriteBufferRect(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    blocking: cl_bool,
    buffer_origin: In<usize>,
    host_origin: In<usize>,
    region: In<usize>,
    buffer_row: usize,
    buffer_slice: usize,
    host_row: usize,
    host_slice: usize,
    pointer: In<c_void>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let (enqueue, extent) = (
        Enqueue::new(queue, count, waits, event)?.blocking(blocking),
        region.triple("region")?,
    );
    let to = in_buffer(
        &enqueue,
        &buffer,
        rectangle(buffer_origin, [buffer_row, buffer_slice], extent)?,
        extent,
    )?;
    let from = on_host(
        pointer,
        rectangle(host_origin, [host_row, host_slice], extent)?,
        extent,
    )?;
    buffer.check_host_write()?;
    enqueue.submit(
        CL_COMMAND_WRITE_BUFFER_RECT,
        Command::Copy { from, to, extent },
    )
}

pub(super) fn clEnqueueCopyBufferRect(
    queue: Ref<Queue>,
    source: Ref<Mem>,
    target: Ref<Mem>,
    source_origin: In<usize>,
    target_origin: In<usize>,
    region: In<usize>,
    source_row: usize,
    source_slice: usize,
    target_row: usize,
    target_slice: usize,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let (enqueue, extent) = (
        Enqueue::new(queue, count, waits, event)?,
        region.triple("region")?,
    );
    let from = rectangle(source_origin, [source_row, source_slice], extent)?;
    let to = rectangle(target_origin, [target_row, target_slice], extent)?;
    let both_differ = from.strides[0] != to.strides[0] && from.strides[1] != to.strides[1];
    ensure!(
        source.raw() != target.raw() || !both_differ,
        InvalidValue,
        "one buffer is given two pairs of pitches"
    );
    let (from, to) = (
        in_buffer(&enqueue, &source, from, extent)?,
        in_buffer(&enqueue, &target, to, extent)?,
    );
    target.check_mutable()?;
    enqueue.submit(
        CL_COMMAND_COPY_BUFFER_RECT,
        Command::copy(from, to, extent)?,
    )
}

pub(super) fn clEnqueueFillBuffer(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    pattern: In<c_void>,
    pattern_size: usize,
    offset: usize,
    size: usize,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    enqueue.memory(&buffer)?.check_range(offset, size)?;
    buffer.check_mutable()?;
    let to = || in_buffer(&enqueue, &buffer, Strided::at(offset), [size, 1, 1]);
    let command = Command::fill(to, offset, size, fill_pattern(pattern, pattern_size)?)?;
    enqueue.submit(CL_COMMAND_FILL_BUFFER, command)
}

pub(super) fn fill_pattern<'a>(pattern: In<c_void>, size: usize) -> Result<&'a [u8]> {
    match pattern.cast().slice(size.min(isize::MAX as usize)) {
        Some(pattern) => Ok(pattern),
        None => bail!(InvalidValue, "the pattern is null"),
    }
}

pub(super) fn clEnqueueMapBuffer(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<Raw> {
    let enqueue = Enqueue::new(queue, count, waits, event)?.blocking(blocking);
    in_buffer(&enqueue, &buffer, Strided::at(offset), [size, 1, 1])?;
    ensure!(size != 0, InvalidValue, "the range is empty");
    buffer.map(
        enqueue,
        CL_COMMAND_MAP_BUFFER,
        flags,
        [offset, 0, 0],
        [size, 1, 1],
    )
}
