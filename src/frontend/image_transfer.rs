//! The commands on images.

use super::buffer::in_buffer;
use super::enqueue::Enqueue;
use super::image::has_layers;
use super::memory::Mem;
use super::prelude::*;
use super::queue::Queue;
use crate::core::{Command, Location, Strided};
use crate::pipe::{ChannelOrder, Target};

/// An origin or a region in core's axes, where the layers of a 1D array go along z.
fn axes(image: &Mem, values: In<usize>, what: &str) -> Result<[usize; 3]> {
    let [x, y, z] = values.triple(what)?;
    Ok(match image.core.as_image()?.target {
        Target::Texture1dArray => [x, z, y],
        _ => [x, y, z],
    })
}

/// A box of an image that the queue can use, and its extent in bytes.
fn in_image(
    queue: &Queue,
    image: &Mem,
    origin: In<usize>,
    region: In<usize>,
) -> Result<(Location, [usize; 3])> {
    let memory = image.usable_on(queue)?;
    let origin = axes(image, origin, "origin")?;
    memory.pixels(origin, axes(image, region, "region")?)
}

/// How a box of an image lies in the application's memory.
fn host_layout(
    image: &Mem,
    row_pitch: usize,
    slice_pitch: usize,
    extent: [usize; 3],
) -> Result<Strided> {
    let is_layered = has_layers(image.core.as_image()?.target);
    let slice_pitch = if is_layered { slice_pitch } else { 0 };
    Strided::new([0; 3], [row_pitch, slice_pitch], extent)
}

/// A box with no gaps, `offset` bytes into a buffer.
fn packed_in_buffer(
    queue: &Queue,
    buffer: &Mem,
    offset: usize,
    extent: [usize; 3],
) -> Result<Location> {
    let layout = Strided {
        offset,
        ..Strided::tight(extent)
    };
    in_buffer(queue, buffer, layout, extent)
}

pub(super) fn clEnqueueReadImage(
    command_queue: &Held<Queue>,
    image: Ref<Mem>,
    blocking_read: cl_bool,
    origin: In<usize>,
    region: In<usize>,
    row_pitch: usize,
    slice_pitch: usize,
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
    let (from, extent) = in_image(command_queue, &image, origin, region)?;
    let to = ptr.location(host_layout(&image, row_pitch, slice_pitch, extent)?, extent)?;
    image.check_host_read()?;
    enqueue
        .blocking(blocking_read)
        .submit(CL_COMMAND_READ_IMAGE, Command::Copy { from, to, extent })
}

pub(super) fn clEnqueueWriteImage(
    command_queue: &Held<Queue>,
    image: Ref<Mem>,
    blocking_write: cl_bool,
    origin: In<usize>,
    region: In<usize>,
    input_row_pitch: usize,
    input_slice_pitch: usize,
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
    let (to, extent) = in_image(command_queue, &image, origin, region)?;
    let layout = host_layout(&image, input_row_pitch, input_slice_pitch, extent)?;
    let command = ptr.copy_to(layout, to, extent)?;
    image.check_host_write()?;
    enqueue
        .blocking(blocking_write)
        .submit(CL_COMMAND_WRITE_IMAGE, command)
}

pub(super) fn copy_command(
    queue: &Queue,
    src_image: Ref<Mem>,
    dst_image: Ref<Mem>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
) -> Result<Command> {
    let src_format = src_image.usable_on(queue)?.as_image()?.format;
    let dst_format = dst_image.usable_on(queue)?.as_image()?.format;
    ensure!(
        src_format == dst_format,
        ImageFormatMismatch,
        "one image is {src_format:?} and the other {dst_format:?}"
    );
    let (from, src_extent) = in_image(queue, &src_image, src_origin, region)?;
    let (to, dst_extent) = in_image(queue, &dst_image, dst_origin, region)?;
    dst_image.check_mutable()?;
    Command::copy_pixels(from, src_extent, to, dst_extent)
}

pub(super) fn clEnqueueCopyImage(
    command_queue: &Held<Queue>,
    src_image: Ref<Mem>,
    dst_image: Ref<Mem>,
    src_origin: In<usize>,
    dst_origin: In<usize>,
    region: In<usize>,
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
        src_image,
        dst_image,
        src_origin,
        dst_origin,
        region,
    )?;
    enqueue.submit(CL_COMMAND_COPY_IMAGE, command)
}

pub(super) fn copy_to_buffer_command(
    queue: &Queue,
    src_image: Ref<Mem>,
    dst_buffer: Ref<Mem>,
    src_origin: In<usize>,
    region: In<usize>,
    dst_offset: usize,
) -> Result<Command> {
    let (from, extent) = in_image(queue, &src_image, src_origin, region)?;
    let to = packed_in_buffer(queue, &dst_buffer, dst_offset, extent)?;
    dst_buffer.check_mutable()?;
    Command::copy(from, to, extent)
}

pub(super) fn clEnqueueCopyImageToBuffer(
    command_queue: &Held<Queue>,
    src_image: Ref<Mem>,
    dst_buffer: Ref<Mem>,
    src_origin: In<usize>,
    region: In<usize>,
    dst_offset: usize,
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
    let command = copy_to_buffer_command(
        command_queue,
        src_image,
        dst_buffer,
        src_origin,
        region,
        dst_offset,
    )?;
    enqueue.submit(CL_COMMAND_COPY_IMAGE_TO_BUFFER, command)
}

pub(super) fn copy_from_buffer_command(
    queue: &Queue,
    src_buffer: Ref<Mem>,
    dst_image: Ref<Mem>,
    src_offset: usize,
    dst_origin: In<usize>,
    region: In<usize>,
) -> Result<Command> {
    let (to, extent) = in_image(queue, &dst_image, dst_origin, region)?;
    let from = packed_in_buffer(queue, &src_buffer, src_offset, extent)?;
    dst_image.check_mutable()?;
    Command::copy(from, to, extent)
}

pub(super) fn clEnqueueCopyBufferToImage(
    command_queue: &Held<Queue>,
    src_buffer: Ref<Mem>,
    dst_image: Ref<Mem>,
    src_offset: usize,
    dst_origin: In<usize>,
    region: In<usize>,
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
    let command = copy_from_buffer_command(
        command_queue,
        src_buffer,
        dst_image,
        src_offset,
        dst_origin,
        region,
    )?;
    enqueue.submit(CL_COMMAND_COPY_BUFFER_TO_IMAGE, command)
}

pub(super) fn fill_command(
    queue: &Queue,
    image: Ref<Mem>,
    fill_color: In<c_void>,
    origin: In<usize>,
    region: In<usize>,
) -> Result<Command> {
    let (to, extent) = in_image(queue, &image, origin, region)?;
    let format = image.core.as_image()?.format;
    // A depth image's colour is a single float.
    let color = if format.order == ChannelOrder::Depth {
        fill_color.cast::<u32>().read().map(|depth| [depth; 4])
    } else {
        fill_color.cast::<[u32; 4]>().read()
    };
    let Some(color) = color else {
        bail!(InvalidValue, "the colour is null")
    };
    image.check_mutable()?;
    Ok(Command::Fill {
        to,
        extent,
        pattern: core::pack_color(format, color),
    })
}

pub(super) fn clEnqueueFillImage(
    command_queue: &Held<Queue>,
    image: Ref<Mem>,
    fill_color: In<c_void>,
    origin: In<usize>,
    region: In<usize>,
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
    let command = fill_command(command_queue, image, fill_color, origin, region)?;
    enqueue.submit(CL_COMMAND_FILL_IMAGE, command)
}

pub(super) fn clEnqueueMapImage(
    command_queue: &Held<Queue>,
    image: &Held<Mem>,
    blocking_map: cl_bool,
    map_flags: cl_map_flags,
    origin: In<usize>,
    region: In<usize>,
    image_row_pitch: Out<usize>,
    image_slice_pitch: Out<usize>,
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
    let layout = image.usable_on(command_queue)?.as_image()?;
    let is_layered = has_layers(layout.target);
    let access = image.check_map(map_flags)?;
    ensure!(
        !image_row_pitch.is_null(),
        InvalidValue,
        "the row pitch's pointer is null"
    );
    ensure!(
        !image_slice_pitch.is_null() || !is_layered,
        InvalidValue,
        "the slice pitch's pointer is null"
    );
    image_row_pitch.write(layout.strides[0]);
    image_slice_pitch.write(if is_layered { layout.strides[1] } else { 0 });

    let origin = axes(image, origin, "origin")?;
    let region = axes(image, region, "region")?;
    let enqueue = enqueue.blocking(blocking_map);
    image.map(enqueue, CL_COMMAND_MAP_IMAGE, access, origin, region)
}
