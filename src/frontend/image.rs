//! Images, and the commands on them.
//!
//! OpenCL counts the layers of a 1D array along y. Core, like Gallium, counts all layers along z.

use super::buffer::{in_buffer, on_host};
use super::context::Context;
use super::enqueue::Enqueue;
use super::memory::{Flags, Mem};
use super::prelude::*;
use super::queue::Queue;
use crate::core::{Command, Image, Location, Memory, Strided};
use crate::pipe::{Access, ChannelOrder, ChannelType, Features, Format, Target};

const TYPES: [(cl_mem_object_type, Target); 6] = [
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, Target::Buffer),
    (CL_MEM_OBJECT_IMAGE1D, Target::Texture1d),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, Target::Texture1dArray),
    (CL_MEM_OBJECT_IMAGE2D, Target::Texture2d),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, Target::Texture2dArray),
    (CL_MEM_OBJECT_IMAGE3D, Target::Texture3d),
];

pub(super) fn object_type(target: Target) -> cl_mem_object_type {
    TYPES[target as usize].0
}

fn target(object_type: cl_mem_object_type) -> Result<Target> {
    match TYPES.iter().find(|entry| entry.0 == object_type) {
        Some(entry) => Ok(entry.1),
        None => bail!(InvalidValue, "{object_type:#x} is not a type of image"),
    }
}

fn has_rows(target: Target) -> bool {
    matches!(
        target,
        Target::Texture2d | Target::Texture2dArray | Target::Texture3d
    )
}

fn has_layers(target: Target) -> bool {
    matches!(
        target,
        Target::Texture1dArray | Target::Texture2dArray | Target::Texture3d
    )
}

fn decode_format(format: In<cl_image_format>) -> Result<Format> {
    let Some(cl_image_format {
        image_channel_order: order,
        image_channel_data_type: kind,
    }) = format.read()
    else {
        bail!(InvalidImageFormatDescriptor, "the format is null");
    };
    match ChannelOrder::from_code(order).zip(ChannelType::from_code(kind)) {
        Some((order, kind)) => Ok(Format::new(order, kind)),
        None => bail!(
            InvalidImageFormatDescriptor,
            "there is no format of order {order:#x} and type {kind:#x}"
        ),
    }
}

/// What a new image is, from the fields of a `cl_image_desc`.
struct Shape {
    target: Target,
    size: [usize; 3],
    pitches: [usize; 2],
    parent: Option<Ref<Mem>>,
}

fn create(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: Format,
    shape: Shape,
    host: In<c_void>,
    properties: Vec<u64>,
) -> Result<Raw> {
    let Shape {
        target,
        size,
        pitches: [row, slice],
        parent,
    } = shape;
    let flags = Flags::new(flags)?;
    let image = Image::new(
        &context.core,
        target,
        format,
        size,
        [row, if has_layers(target) { slice } else { 0 }],
    )?;
    ensure!(
        image.strides[1] % image.strides[0] == 0,
        InvalidImageDescriptor,
        "the slice pitch is not a multiple of the row pitch"
    );
    let Some(parent) = parent else {
        ensure!(
            target != Target::Buffer,
            InvalidImageDescriptor,
            "a buffer image needs a buffer"
        );
        let contents = flags.contents(host, image.span())?;
        let has_pitches = row != 0 || slice != 0 && has_layers(target);
        ensure!(
            !host.is_null() || !has_pitches,
            InvalidImageDescriptor,
            "pitches were given with no host pointer"
        );
        let core = Memory::texture(&context.core, image, flags.access(), contents)?;
        return Ok(Handle::create(Mem::new(
            context, core, flags, host, properties,
        )));
    };

    context
        .core
        .check_owns(parent.core.context(), "the image's buffer")?;
    let flags = flags.within(parent.flags)?;
    ensure!(
        host.is_null(),
        InvalidHostPtr,
        "an image within another object has no host pointer"
    );
    let image = match parent.core.image {
        None if matches!(target, Target::Buffer | Target::Texture2d) => image,
        Some(own)
            if target == Target::Texture2d
                && (own.target, own.size) == (target, size)
                && (row == 0 || row == own.strides[0]) =>
        {
            ensure!(
                are_compatible(own.format, format),
                InvalidImageFormatDescriptor,
                "{:?} cannot be seen as {format:?}",
                own.format
            );
            Image { format, ..own }
        }
        _ => bail!(
            InvalidImageDescriptor,
            "a {target:?} of {size:?} cannot be made from that object"
        ),
    };
    let core = parent.core.image_over(image, flags.access())?;
    Ok(Handle::create(Mem {
        properties,
        device_addresses: Vec::new(),
        ..Mem::within(parent, core, flags, 0)
    }))
}

/// Whether they differ at most in being sRGB, or in being depth.
fn are_compatible(a: Format, b: Format) -> bool {
    a.channel_type == b.channel_type && a.order.letters() == b.order.letters()
}

pub(super) fn clCreateImageWithProperties(
    context: Ref<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Out<c_void>,
) -> Result<Raw> {
    let properties = properties.properties();
    ensure!(
        properties.len() <= 1,
        InvalidProperty,
        "{:#x} is not a property of an image",
        properties[0]
    );
    Flags::new(flags)?;
    let format = decode_format(format)?;
    let Some(desc) = description.read() else {
        bail!(InvalidImageDescriptor, "the description is null")
    };
    let invalid = |error: crate::Error| error.with_kind(ErrorKind::InvalidImageDescriptor);
    let target = target(desc.image_type).map_err(invalid)?;
    ensure!(
        desc.num_mip_levels == 0 && desc.num_samples == 0,
        InvalidImageDescriptor,
        "images have no levels or samples"
    );

    let height = if has_rows(target) {
        desc.image_height
    } else {
        1
    };
    let depth = match target {
        Target::Texture3d => desc.image_depth,
        _ if has_layers(target) => desc.image_array_size,
        _ => 1,
    };
    let parent = (!desc.buffer.is_null())
        .then(|| Ref::new(desc.buffer))
        .transpose()
        .map_err(invalid)?;
    let shape = Shape {
        target,
        size: [desc.image_width, height, depth],
        pitches: [desc.image_row_pitch, desc.image_slice_pitch],
        parent,
    };
    ensure!(
        !shape.size.contains(&0),
        InvalidImageDescriptor,
        "an image of {:?} pixels is empty",
        shape.size
    );
    create(context, flags, format, shape, host.input(), properties)
}

pub(super) fn clCreateImage(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    description: In<cl_image_desc>,
    host: Out<c_void>,
) -> Result<Raw> {
    clCreateImageWithProperties(context, In::NULL, flags, format, description, host)
}

/// OpenCL 1.1 has no description to blame, so it blames the size.
fn create_1_1(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    shape: Shape,
    host: Out<c_void>,
) -> Result<Raw> {
    create(
        context,
        flags,
        decode_format(format)?,
        shape,
        host.input(),
        Vec::new(),
    )
    .map_err(|error| match error.kind() {
        ErrorKind::InvalidImageDescriptor => error.with_kind(ErrorKind::InvalidImageSize),
        _ => error,
    })
}

pub(super) fn clCreateImage2D(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    row: usize,
    host: Out<c_void>,
) -> Result<Raw> {
    let shape = Shape {
        target: Target::Texture2d,
        size: [width, height, 1],
        pitches: [row, 0],
        parent: None,
    };
    create_1_1(context, flags, format, shape, host)
}

pub(super) fn clCreateImage3D(
    context: Ref<Context>,
    flags: cl_mem_flags,
    format: In<cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row: usize,
    slice: usize,
    host: Out<c_void>,
) -> Result<Raw> {
    let shape = Shape {
        target: Target::Texture3d,
        size: [width, height, depth],
        pitches: [row, slice],
        parent: None,
    };
    create_1_1(context, flags, format, shape, host)
}

pub(super) fn clGetSupportedImageFormats(
    context: Ref<Context>,
    flags: cl_mem_flags,
    object_type: cl_mem_object_type,
    room: cl_uint,
    formats: Out<cl_image_format>,
    count: Out<cl_uint>,
) -> Result<()> {
    let in_one_kernel = flags & CL_MEM_KERNEL_READ_AND_WRITE != 0;
    let access = Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?.access();
    let (target, access) = (
        target(object_type)?,
        if in_one_kernel {
            Access::ReadWrite
        } else {
            access
        },
    );
    let devices = context
        .core
        .devices
        .iter()
        .filter(|device| !in_one_kernel || device.has(Features::READ_WRITE_IMAGES));
    let supported: Vec<_> = Format::all()
        .filter(|&format| {
            devices
                .clone()
                .any(|device| device.supports_format(format, target, access))
        })
        .collect();
    let encode = |format: Format| cl_image_format {
        image_channel_order: format.order as u32,
        image_channel_data_type: format.channel_type as u32,
    };
    formats.write_list(room, &count, supported.into_iter().map(encode))
}

pub(super) fn clGetImageInfo(
    mem: Ref<Mem>,
    name: cl_image_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let &Image {
        target,
        format,
        size: [width, height, depth],
        strides: [row, slice],
    } = mem.core.as_image()?;
    let size_if = |applies: bool, size: usize| Answer::size(if applies { size } else { 0 });
    let answer = match name {
        CL_IMAGE_ARRAY_SIZE => size_if(has_layers(target) && target != Target::Texture3d, depth),
        CL_IMAGE_BUFFER => Answer::handle(
            mem.parent
                .as_ref()
                .map_or(std::ptr::null_mut(), |parent| parent.raw()),
        ),
        CL_IMAGE_DEPTH => size_if(target == Target::Texture3d, depth),
        CL_IMAGE_ELEMENT_SIZE => Answer::size(format.pixel_size()),
        CL_IMAGE_FORMAT => Answer::list(&[format.order as u32, format.channel_type as u32]),
        CL_IMAGE_HEIGHT => size_if(has_rows(target), height),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Answer::uint(0),
        CL_IMAGE_ROW_PITCH => Answer::size(row),
        CL_IMAGE_SLICE_PITCH => size_if(has_layers(target), slice),
        CL_IMAGE_WIDTH => Answer::size(width),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

/// An origin or a region, in core's axes.
fn axes(mem: &Mem, values: In<usize>, what: &str) -> Result<[usize; 3]> {
    let [x, y, z] = values.triple(what)?;
    Ok(if mem.core.as_image()?.target == Target::Texture1dArray {
        [x, z, y]
    } else {
        [x, y, z]
    })
}

/// A box of an image, and its extent in bytes.
fn in_image(
    enqueue: &Enqueue,
    image: &Ref<Mem>,
    origin: In<usize>,
    region: In<usize>,
) -> Result<(Location, [usize; 3])> {
    enqueue.memory(image)?.pixels(
        axes(image, origin, "origin")?,
        axes(image, region, "region")?,
    )
}

fn host_pixels(
    image: &Mem,
    pointer: In<c_void>,
    [row, slice]: [usize; 2],
    extent: [usize; 3],
) -> Result<Location> {
    let layered = has_layers(image.core.as_image()?.target);
    on_host(
        pointer,
        Strided::new([0; 3], [row, if layered { slice } else { 0 }], extent)?,
        extent,
    )
}

pub(super) fn clEnqueueReadImage(
    queue: Ref<Queue>,
    image: Ref<Mem>,
    blocking: cl_bool,
    origin: In<usize>,
    region: In<usize>,
    row: usize,
    slice: usize,
    pointer: Out<c_void>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?.blocking(blocking);
    let (from, extent) = in_image(&enqueue, &image, origin, region)?;
    let to = host_pixels(&image, pointer.input(), [row, slice], extent)?;
    image.check_host_read()?;
    enqueue.submit(CL_COMMAND_READ_IMAGE, Command::Copy { from, to, extent })
}

pub(super) fn clEnqueueWriteImage(
    queue: Ref<Queue>,
    image: Ref<Mem>,
    blocking: cl_bool,
    origin: In<usize>,
    region: In<usize>,
    row: usize,
    slice: usize,
    pointer: In<c_void>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?.blocking(blocking);
    let (to, extent) = in_image(&enqueue, &image, origin, region)?;
    let from = host_pixels(&image, pointer, [row, slice], extent)?;
    image.check_host_write()?;
    enqueue.submit(CL_COMMAND_WRITE_IMAGE, Command::Copy { from, to, extent })
}

pub(super) fn clEnqueueCopyImage(
    queue: Ref<Queue>,
    source: Ref<Mem>,
    target: Ref<Mem>,
    source_origin: In<usize>,
    target_origin: In<usize>,
    region: In<usize>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    let (a, b) = (
        enqueue.memory(&source)?.as_image()?.format,
        enqueue.memory(&target)?.as_image()?.format,
    );
    ensure!(
        a == b,
        ImageFormatMismatch,
        "one image is {a:?} and the other {b:?}"
    );
    let (from, extent) = in_image(&enqueue, &source, source_origin, region)?;
    let (to, target_extent) = in_image(&enqueue, &target, target_origin, region)?;
    target.check_mutable()?;
    enqueue.submit(
        CL_COMMAND_COPY_IMAGE,
        Command::copy_pixels(from, extent, to, target_extent)?,
    )
}

pub(super) fn clEnqueueCopyImageToBuffer(
    queue: Ref<Queue>,
    image: Ref<Mem>,
    buffer: Ref<Mem>,
    origin: In<usize>,
    region: In<usize>,
    offset: usize,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    let (from, extent) = in_image(&enqueue, &image, origin, region)?;
    let to = in_buffer(
        &enqueue,
        &buffer,
        Strided {
            offset,
            ..Strided::tight(extent)
        },
        extent,
    )?;
    buffer.check_mutable()?;
    enqueue.submit(
        CL_COMMAND_COPY_IMAGE_TO_BUFFER,
        Command::copy(from, to, extent)?,
    )
}

pub(super) fn clEnqueueCopyBufferToImage(
    queue: Ref<Queue>,
    buffer: Ref<Mem>,
    image: Ref<Mem>,
    offset: usize,
    origin: In<usize>,
    region: In<usize>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    let (to, extent) = in_image(&enqueue, &image, origin, region)?;
    let from = in_buffer(
        &enqueue,
        &buffer,
        Strided {
            offset,
            ..Strided::tight(extent)
        },
        extent,
    )?;
    image.check_mutable()?;
    enqueue.submit(
        CL_COMMAND_COPY_BUFFER_TO_IMAGE,
        Command::copy(from, to, extent)?,
    )
}

pub(super) fn clEnqueueFillImage(
    queue: Ref<Queue>,
    image: Ref<Mem>,
    color: In<c_void>,
    origin: In<usize>,
    region: In<usize>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    let (to, extent) = in_image(&enqueue, &image, origin, region)?;
    let format = image.core.as_image()?.format;
    // A depth image's colour is a single float.
    let color = if format.order == ChannelOrder::Depth {
        color.cast().read().map(|depth| [depth; 4])
    } else {
        color.cast().read()
    };
    let Some(color) = color else {
        bail!(InvalidValue, "the colour is null")
    };
    image.check_mutable()?;
    enqueue.submit(
        CL_COMMAND_FILL_IMAGE,
        Command::Fill {
            to,
            extent,
            pattern: core::pack_color(format, color),
        },
    )
}

pub(super) fn clEnqueueMapImage(
    queue: Ref<Queue>,
    image: Ref<Mem>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: In<usize>,
    region: In<usize>,
    row: Out<usize>,
    slice: Out<usize>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<Raw> {
    let enqueue = Enqueue::new(queue, count, waits, event)?.blocking(blocking);
    let &Image {
        target, strides, ..
    } = enqueue.memory(&image)?.as_image()?;
    image.check_map(flags)?;
    ensure!(
        !row.is_null(),
        InvalidValue,
        "the row pitch's pointer is null"
    );
    ensure!(
        !slice.is_null() || !has_layers(target),
        InvalidValue,
        "the slice pitch's pointer is null"
    );
    row.write(strides[0]);
    slice.write(if has_layers(target) { strides[1] } else { 0 });
    image.map(
        enqueue,
        CL_COMMAND_MAP_IMAGE,
        flags,
        axes(&image, origin, "origin")?,
        axes(&image, region, "region")?,
    )
}
