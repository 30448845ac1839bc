//! Creating images, and querying them.
//!
//! OpenCL counts the layers of a 1D array along y. Core, like Gallium, counts all layers along z.

use super::context::Context;
use super::memory::{Flags, Mem};
use super::prelude::*;
use super::properties::Properties;
use crate::core::{Image, Memory};
use crate::pipe::{Access, ChannelOrder, ChannelType, Features, Format, Target};

pub(super) fn object_type(target: Target) -> cl_mem_object_type {
    match target {
        Target::Buffer => CL_MEM_OBJECT_IMAGE1D_BUFFER,
        Target::Texture1d => CL_MEM_OBJECT_IMAGE1D,
        Target::Texture1dArray => CL_MEM_OBJECT_IMAGE1D_ARRAY,
        Target::Texture2d => CL_MEM_OBJECT_IMAGE2D,
        Target::Texture2dArray => CL_MEM_OBJECT_IMAGE2D_ARRAY,
        Target::Texture3d => CL_MEM_OBJECT_IMAGE3D,
    }
}

fn decode_target(image_type: cl_mem_object_type) -> Result<Target> {
    Ok(match image_type {
        CL_MEM_OBJECT_IMAGE1D_BUFFER => Target::Buffer,
        CL_MEM_OBJECT_IMAGE1D => Target::Texture1d,
        CL_MEM_OBJECT_IMAGE1D_ARRAY => Target::Texture1dArray,
        CL_MEM_OBJECT_IMAGE2D => Target::Texture2d,
        CL_MEM_OBJECT_IMAGE2D_ARRAY => Target::Texture2dArray,
        CL_MEM_OBJECT_IMAGE3D => Target::Texture3d,
        _ => bail!(InvalidValue, "{image_type:#x} is not a type of image"),
    })
}

fn has_rows(target: Target) -> bool {
    matches!(
        target,
        Target::Texture2d | Target::Texture2dArray | Target::Texture3d
    )
}

pub(super) fn has_layers(target: Target) -> bool {
    matches!(
        target,
        Target::Texture1dArray | Target::Texture2dArray | Target::Texture3d
    )
}

fn decode_format(image_format: In<cl_image_format>) -> Result<Format> {
    let Some(format) = image_format.read() else {
        bail!(InvalidImageFormatDescriptor, "the format is null");
    };
    let order = format.image_channel_order;
    let data_type = format.image_channel_data_type;
    match (
        ChannelOrder::from_code(order),
        ChannelType::from_code(data_type),
    ) {
        (Some(order), Some(data_type)) => Ok(Format::new(order, data_type)),
        _ => bail!(
            InvalidImageFormatDescriptor,
            "there is no format of order {order:#x} and type {data_type:#x}"
        ),
    }
}

fn encode_format(format: Format) -> cl_image_format {
    cl_image_format {
        image_channel_order: format.order as u32,
        image_channel_data_type: format.channel_type as u32,
    }
}

/// A `cl_image_desc` in core's terms.
struct Description<'call> {
    target: Target,
    size: [usize; 3],
    row_pitch: usize,
    /// Zero for a target that has no layers.
    slice_pitch: usize,
    parent: Option<Ref<'call, Mem>>,
}

impl<'call> Description<'call> {
    fn decode(image_desc: In<'call, cl_image_desc>) -> Result<Self> {
        let Some((desc, mem_object)) = image_desc.read() else {
            bail!(InvalidImageDescriptor, "the description is null")
        };
        let as_descriptor_error = |error: Error| error.with_kind(ErrorKind::InvalidImageDescriptor);
        let target = decode_target(desc.image_type).map_err(as_descriptor_error)?;
        ensure!(
            desc.num_mip_levels == 0 && desc.num_samples == 0,
            InvalidImageDescriptor,
            "images have no levels or samples"
        );
        let parent = mem_object.check_optional().map_err(as_descriptor_error)?;

        let height = if has_rows(target) {
            desc.image_height
        } else {
            1
        };
        let (depth, slice_pitch) = match target {
            Target::Texture3d => (desc.image_depth, desc.image_slice_pitch),
            _ if has_layers(target) => (desc.image_array_size, desc.image_slice_pitch),
            _ => (1, 0),
        };
        let size = [desc.image_width, height, depth];
        ensure!(
            !size.contains(&0),
            InvalidImageDescriptor,
            "an image of {size:?} pixels is empty"
        );
        Ok(Self {
            target,
            size,
            row_pitch: desc.image_row_pitch,
            slice_pitch,
            parent,
        })
    }

    /// The layout that `image` has as a view of `parent`'s pixels.
    fn view_of(&self, parent: &Memory, image: Image) -> Result<Image> {
        let Self { target, size, .. } = *self;
        let has_same_shape = |own: &Image| {
            own.target == target
                && own.size == size
                && (self.row_pitch == 0 || self.row_pitch == own.strides[0])
        };
        match parent.image {
            None if matches!(target, Target::Buffer | Target::Texture2d) => Ok(image),
            Some(own) if target == Target::Texture2d && has_same_shape(&own) => {
                let format = image.format;
                ensure!(
                    are_compatible(own.format, format),
                    InvalidImageFormatDescriptor,
                    "{:?} cannot be seen as {format:?}",
                    own.format
                );
                Ok(Image { format, ..own })
            }
            _ => bail!(
                InvalidImageDescriptor,
                "a {target:?} of {size:?} cannot be made from that object"
            ),
        }
    }
}

/// Whether two formats differ at most in being sRGB, or in being depth.
fn are_compatible(a: Format, b: Format) -> bool {
    a.channel_type == b.channel_type && a.order.letters() == b.order.letters()
}

fn create(
    context: Ref<Context>,
    flags: Flags,
    format: Format,
    description: Description,
    host_ptr: Out<c_void>,
    properties: Properties<cl_mem_properties>,
) -> Result<Raw> {
    let Description { target, size, .. } = description;
    let pitches = [description.row_pitch, description.slice_pitch];
    let image = Image::new(&context.core, target, format, size, pitches)?;
    ensure!(
        image.strides[1] % image.strides[0] == 0,
        InvalidImageDescriptor,
        "the slice pitch is not a multiple of the row pitch"
    );

    let Some(parent) = description.parent else {
        ensure!(
            target != Target::Buffer,
            InvalidImageDescriptor,
            "a buffer image needs a buffer"
        );
        let contents = flags.contents(host_ptr, image.span())?;
        ensure!(
            !host_ptr.is_null() || pitches == [0; 2],
            InvalidImageDescriptor,
            "pitches were given with no host pointer"
        );
        let core = Memory::texture(&context.core, image, flags.access(), contents)?;
        let mem = Mem::new(context, core, flags, host_ptr, properties);
        return Ok(Handle::create(mem));
    };

    context
        .core
        .check_owns(parent.core.context(), "the image's buffer")?;
    let flags = flags.within(parent.flags)?;
    ensure!(
        host_ptr.is_null(),
        InvalidHostPtr,
        "an image within another object has no host pointer"
    );
    let view = description.view_of(&parent.core, image)?;
    let core = parent.core.image_over(view, flags.access())?;
    Ok(Handle::create(Mem {
        properties,
        device_addresses: Vec::new(),
        ..Mem::within(parent, core, flags, 0)
    }))
}

pub(super) fn clCreateImageWithProperties(
    context: Ref<Context>,
    properties: In<cl_mem_properties>,
    flags: cl_mem_flags,
    image_format: In<cl_image_format>,
    image_desc: In<cl_image_desc>,
    host_ptr: Out<c_void>,
) -> Result<Raw> {
    let properties = Properties::read(properties, ErrorKind::InvalidProperty, |key, _| {
        bail!(InvalidProperty, "{key:#x} is not a property of an image")
    })?;
    let flags = Flags::new(flags)?;
    let format = decode_format(image_format)?;
    let description = Description::decode(image_desc)?;
    create(context, flags, format, description, host_ptr, properties)
}

pub(super) fn clCreateImage(
    context: Ref<Context>,
    flags: cl_mem_flags,
    image_format: In<cl_image_format>,
    image_desc: In<cl_image_desc>,
    host_ptr: Out<c_void>,
) -> Result<Raw> {
    clCreateImageWithProperties(context, In::NULL, flags, image_format, image_desc, host_ptr)
}

/// OpenCL 1.1 has no image descriptor, so it reports an invalid size instead.
fn create_1_1(
    context: Ref<Context>,
    flags: cl_mem_flags,
    image_format: In<cl_image_format>,
    description: Description,
    host_ptr: Out<c_void>,
) -> Result<Raw> {
    let format = decode_format(image_format)?;
    let flags = Flags::new(flags)?;
    let properties = Properties::default();
    let result = create(context, flags, format, description, host_ptr, properties);
    result.map_err(|error| match error.kind() {
        ErrorKind::InvalidImageDescriptor => error.with_kind(ErrorKind::InvalidImageSize),
        _ => error,
    })
}

pub(super) fn clCreateImage2D(
    context: Ref<Context>,
    flags: cl_mem_flags,
    image_format: In<cl_image_format>,
    image_width: usize,
    image_height: usize,
    image_row_pitch: usize,
    host_ptr: Out<c_void>,
) -> Result<Raw> {
    let description = Description {
        target: Target::Texture2d,
        size: [image_width, image_height, 1],
        row_pitch: image_row_pitch,
        slice_pitch: 0,
        parent: None,
    };
    create_1_1(context, flags, image_format, description, host_ptr)
}

pub(super) fn clCreateImage3D(
    context: Ref<Context>,
    flags: cl_mem_flags,
    image_format: In<cl_image_format>,
    image_width: usize,
    image_height: usize,
    image_depth: usize,
    image_row_pitch: usize,
    image_slice_pitch: usize,
    host_ptr: Out<c_void>,
) -> Result<Raw> {
    let description = Description {
        target: Target::Texture3d,
        size: [image_width, image_height, image_depth],
        row_pitch: image_row_pitch,
        slice_pitch: image_slice_pitch,
        parent: None,
    };
    create_1_1(context, flags, image_format, description, host_ptr)
}

pub(super) fn clGetSupportedImageFormats(
    context: Ref<Context>,
    flags: cl_mem_flags,
    image_type: cl_mem_object_type,
    num_entries: cl_uint,
    image_formats: Out<cl_image_format>,
    num_image_formats: Out<cl_uint>,
) -> Result<()> {
    let mut access = Flags::new(flags & !CL_MEM_KERNEL_READ_AND_WRITE)?.access();
    let mut features = Features::empty();
    if flags & CL_MEM_KERNEL_READ_AND_WRITE != 0 {
        access = Access::ReadWrite;
        features = Features::READ_WRITE_IMAGES;
    }
    let target = decode_target(image_type)?;
    let is_supported = |format: &Format| {
        let mut devices = context.core.devices.iter();
        devices
            .any(|device| device.has(features) && device.supports_format(*format, target, access))
    };
    let supported: Vec<_> = Format::all()
        .filter(is_supported)
        .map(encode_format)
        .collect();
    image_formats.write_entries(num_entries, num_image_formats, supported.into_iter())
}

pub(super) fn clGetImageInfo(
    image: Ref<Mem>,
    param_name: cl_image_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let &Image {
        target,
        format,
        size: [width, height, depth],
        strides: [row_pitch, slice_pitch],
    } = image.core.as_image()?;
    let size_if = |applies: bool, size: usize| Answer::size(if applies { size } else { 0 });
    let answer = match param_name {
        CL_IMAGE_ARRAY_SIZE => size_if(has_layers(target) && target != Target::Texture3d, depth),
        CL_IMAGE_BUFFER => Answer::optional_handle(image.parent.as_ref()),
        CL_IMAGE_DEPTH => size_if(target == Target::Texture3d, depth),
        CL_IMAGE_ELEMENT_SIZE => Answer::size(format.pixel_size()),
        CL_IMAGE_FORMAT => Answer::list(&[format.order as u32, format.channel_type as u32]),
        CL_IMAGE_HEIGHT => size_if(has_rows(target), height),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => Answer::uint(0),
        CL_IMAGE_ROW_PITCH => Answer::size(row_pitch),
        CL_IMAGE_SLICE_PITCH => size_if(has_layers(target), slice_pitch),
        CL_IMAGE_WIDTH => Answer::size(width),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}
