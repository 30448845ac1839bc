//! Reading and writing images in kernels.

use bytemuck::Pod;

use super::fixture::{noise, Fixture, WorkSize};
use super::outcome::{compare, equal, need, require, Outcome};
use super::Builder;
use crate::core::Memory;
use crate::pipe::ChannelOrder::*;
use crate::pipe::ChannelType::*;
use crate::pipe::*;
use crate::tool::values::literal::format_name;
use crate::{core, Image};

pub(super) const R32_UINT: Format = Format::new(R, Uint32);

#[derive(Clone, Copy)]
pub(super) struct ImageType {
    pub target: Target,
    pub name: &'static str,
    /// The type in OpenCL C.
    c_type: &'static str,
    /// The coordinates of the work-item `(x, y, z)`.
    coordinates: &'static str,
    /// A size to test with.
    pub size: [usize; 3],
}

pub(super) const IMAGE_TYPES: [ImageType; 6] = [
    ImageType {
        target: Target::Texture2d,
        name: "2d",
        c_type: "image2d_t",
        coordinates: "(int2)(x, y)",
        size: [5, 3, 1],
    },
    ImageType {
        target: Target::Texture1d,
        name: "1d",
        c_type: "image1d_t",
        coordinates: "x",
        size: [5, 1, 1],
    },
    ImageType {
        target: Target::Texture1dArray,
        name: "1d-array",
        c_type: "image1d_array_t",
        coordinates: "(int2)(x, z)",
        size: [5, 1, 4],
    },
    ImageType {
        target: Target::Texture2dArray,
        name: "2d-array",
        c_type: "image2d_array_t",
        coordinates: "(int4)(x, y, z, 0)",
        size: [5, 3, 4],
    },
    ImageType {
        target: Target::Texture3d,
        name: "3d",
        c_type: "image3d_t",
        coordinates: "(int4)(x, y, z, 0)",
        size: [5, 3, 4],
    },
    ImageType {
        target: Target::Buffer,
        name: "buffer",
        c_type: "image1d_buffer_t",
        coordinates: "x",
        size: [5, 1, 1],
    },
];

const IDS: &str = "
    int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2);
    int i = get_global_linear_id();";

impl Fixture<'_> {
    pub(super) fn image<T: Pod>(
        &self,
        target: Target,
        format: Format,
        size: [usize; 3],
        access: Access,
        pixels: &[T],
    ) -> Outcome<Image> {
        need(
            self.device.0.supports_format(format, target, access),
            &format!("{} as a {target:?}", format_name(format)),
        )?;
        let context = &self.context()?.core;
        let image = core::Image::new(context, target, format, size, [0; 2])?;
        Ok(Image(Memory::image_of(
            context,
            image,
            access,
            bytemuck::cast_slice(pixels),
        )?))
    }
}

pub(super) fn are_close(tolerance: f32) -> impl Fn(&f32, &f32) -> bool {
    move |a, b| (a - b).abs() <= tolerance
}

/// A pixel as it is stored, and as a kernel sees it.
#[derive(Clone)]
struct Pixel {
    format: Format,
    bytes: Vec<u8>,
    colour: [f32; 4],
}

/// One pixel of each common format.
fn pixels() -> Vec<Pixel> {
    fn bytes<T: Pod>(channels: &[T]) -> Vec<u8> {
        bytemuck::cast_slice(channels).into()
    }
    let row = |order, channel_type, bytes, colour| Pixel {
        format: Format::new(order, channel_type),
        bytes,
        colour,
    };
    vec![
        row(Rgba, Unorm8, vec![51, 102, 255, 0], [0.2, 0.4, 1.0, 0.0]),
        row(Bgra, Unorm8, vec![51, 102, 255, 0], [1.0, 0.4, 0.2, 0.0]),
        row(R, Unorm8, vec![51], [0.2, 0.0, 0.0, 1.0]),
        row(A, Unorm16, bytes(&[13107u16]), [0.0, 0.0, 0.0, 0.2]),
        row(Ra, Unorm8, vec![51, 102], [0.2, 0.0, 0.0, 0.4]),
        row(Rg, Unorm16, bytes(&[13107u16, 65535]), [0.2, 1.0, 0.0, 1.0]),
        row(
            Rgba,
            Snorm8,
            bytes(&[-127i8, 127, 0, 127]),
            [-1.0, 1.0, 0.0, 1.0],
        ),
        row(
            Rgba,
            Half,
            bytes(&[0x3e00u16, 0xc000, 0, 0x3c00]),
            [1.5, -2.0, 0.0, 1.0],
        ),
        row(
            Rgba,
            Float,
            bytes(&[1.5f32, -2.0, 1e9, 0.25]),
            [1.5, -2.0, 1e9, 0.25],
        ),
        row(
            Rgba,
            Sint8,
            bytes(&[-128i8, 127, -1, 3]),
            [-128.0, 127.0, -1.0, 3.0],
        ),
        row(
            Rgba,
            Uint16,
            bytes(&[65535u16, 256, 1, 3]),
            [65535.0, 256.0, 1.0, 3.0],
        ),
        row(
            Rgb,
            Unorm565,
            bytes(&[0x0821u16]),
            [1.0 / 31.0, 1.0 / 63.0, 1.0 / 31.0, 1.0],
        ),
    ]
}

/// The letter of a format's `read_image` function, and the type that it gives.
fn accessor(format: Format) -> (&'static str, &'static str) {
    match format.channel_type {
        Sint8 | Sint16 | Sint32 => ("i", "int4"),
        Uint8 | Uint16 | Uint32 => ("ui", "uint4"),
        _ => ("f", "float4"),
    }
}

impl ImageType {
    fn check_read(self, fx: &Fixture<'_>) -> Outcome {
        let Self {
            c_type,
            coordinates,
            ..
        } = self;
        let count = self.size.iter().product();
        let pixels = noise::<u32>(count);
        let image = fx.image(self.target, R32_UINT, self.size, Access::Read, &pixels)?;
        let kernel = fx.kernel(
            &format!("global uint *out, read_only {c_type} image"),
            &format!("{IDS}\nout[i] = read_imageui(image, {coordinates}).x;"),
        )?;
        let size = WorkSize::new(self.size, [1; 3]);
        equal(&fx.results(&kernel, size, count, &[&image])?, pixels)
    }

    fn check_write(self, fx: &Fixture<'_>) -> Outcome {
        let Self {
            c_type,
            coordinates,
            ..
        } = self;
        let count = self.size.iter().product();
        let zeros = vec![0u32; count];
        let image = fx.image(self.target, R32_UINT, self.size, Access::Write, &zeros)?;
        let kernel = fx.kernel(
            &format!("write_only {c_type} image"),
            &format!("{IDS}\nwrite_imageui(image, {coordinates}, i + 1);"),
        )?;
        fx.launch(&kernel, WorkSize::new(self.size, [1; 3]), &[&image])?;
        equal(&fx.queue()?.read_image(&image)?, 1..=count as u32)
    }
}

impl Pixel {
    fn image(&self, fx: &Fixture<'_>, access: Access, bytes: &[u8]) -> Outcome<Image> {
        fx.image(Target::Texture2d, self.format, [1; 3], access, bytes)
    }

    fn check_read(&self, fx: &Fixture<'_>) -> Outcome {
        let image = self.image(fx, Access::Read, &self.bytes)?;
        let (letter, _) = accessor(self.format);
        let body = format!("*out = convert_float4(read_image{letter}(image, (int2)0));");
        let kernel = fx.kernel("global float4 *out, read_only image2d_t image", &body)?;
        let colour = fx.run_single(&kernel, 4, &[&image])?;
        compare(&colour, self.colour, are_close(1e-4))
    }

    fn check_write(&self, fx: &Fixture<'_>) -> Outcome {
        let image = self.image(fx, Access::Write, &vec![0xcd; self.bytes.len()])?;
        let (letter, vector) = accessor(self.format);
        let body = format!("write_image{letter}(image, (int2)0, convert_{vector}(colour));");
        let kernel = fx.kernel("write_only image2d_t image, float4 colour", &body)?;
        fx.launch(&kernel, WorkSize::SINGLE, &[&image, &self.colour])?;
        equal(&fx.queue()?.read_image::<u8>(&image)?, self.bytes.clone())
    }
}

pub(super) fn image(rung: &mut Builder) {
    for image_type in IMAGE_TYPES {
        let name = image_type.name;
        rung.add(
            format!("read-{name}"),
            "create_sampler_view, set_sampler_views, nir_texop_txf",
            move |fx| image_type.check_read(fx),
        );
        rung.add(
            format!("write-{name}"),
            "set_shader_images, image_store",
            move |fx| image_type.check_write(fx),
        );
    }
    for pixel in pixels() {
        let name = format_name(pixel.format);
        let written = pixel.clone();
        rung.add(
            format!("read-{name}"),
            "create_sampler_view, with this format",
            move |fx| pixel.check_read(fx),
        );
        rung.add(
            format!("write-{name}"),
            "image_store with no format in the shader, image_store_formatted",
            move |fx| written.check_write(fx),
        );
    }
    rung.add("size", "nir_texop_txs, image_size", |fx| {
        let parameters =
            "global int4 *out, read_only image2d_array_t r, write_only image2d_array_t w";
        let body = "
            out[0] = (int4)(get_image_dim(r), get_image_array_size(r), 0);
            out[1] = (int4)(get_image_dim(w), get_image_array_size(w), 0);";
        let kernel = fx.kernel(parameters, body)?;
        let zeros = [0u32; 60];
        let image = |access| fx.image(Target::Texture2dArray, R32_UINT, [5, 3, 4], access, &zeros);
        let sizes = fx.run_single(&kernel, 2, &[&image(Access::Read)?, &image(Access::Write)?])?;
        equal(&sizes, [[5, 3, 4, 0]; 2])
    });
    let suspect = "is_format_supported, for PIPE_BUFFER";
    rung.add("buffer-formats", suspect, buffer_formats);
    let suspect = "image_load with no format in the shader, image_load_formatted";
    rung.add("read-write", suspect, |fx| {
        fx.needs(Features::READ_WRITE_IMAGES)?;
        let image = fx.image(
            Target::Texture2d,
            R32_UINT,
            [4, 1, 1],
            Access::ReadWrite,
            &[1u32, 2, 3, 4],
        )?;
        let body = "
            int2 at = (int2)(get_global_id(0), 0);
            write_imageui(image, at, read_imageui(image, at) * 2);";
        let kernel = fx.kernel("read_write image2d_t image", body)?;
        fx.launch(&kernel, WorkSize::linear(4, 4), &[&image])?;
        equal(&fx.queue()?.read_image::<u32>(&image)?, [2, 4, 6, 8])
    });
    let suspect = "pipe_sampler_view::tex2d_from_buf, linear_image_pitch_alignment";
    rung.add("from-buffer", suspect, |fx| {
        read_from_buffer(fx, "(int2)(4, 2)", [4, 2])
    });
    let suspect = "PIPE_TEX_WRAP_REPEAT, which must take a view of a buffer at its own size";
    rung.add("repeat-from-buffer", suspect, |fx| {
        read_from_buffer(fx, "repeat, (float2)(1.3f, 1.5f)", [1, 1])
    });
}

/// Each of the formats of floats must give the same colour from a buffer as from a texture.
fn buffer_formats(fx: &Fixture<'_>) -> Outcome {
    let kernel = fx.kernel(
        "global float4 *out, image1d_buffer_t buffer, image1d_t texture",
        "out[0] = read_imagef(buffer, 0), out[1] = read_imagef(texture, 0);",
    )?;
    let targets = [Target::Buffer, Target::Texture1d];
    let is_supported = |format| {
        let mut targets = targets.iter();
        targets.all(|&target| fx.device.0.supports_format(format, target, Access::Read))
    };
    for format in Format::all().filter(|&it| accessor(it).0 == "f" && is_supported(it)) {
        let pixel = core::pack_color(format, [0.2f32, 0.4, 0.6, 1.0 / 3.0].map(f32::to_bits));
        let [buffer, texture] =
            targets.map(|it| fx.image(it, format, [1; 3], Access::Read, &pixel));
        let colours: Vec<[f32; 4]> = fx.run_single(&kernel, 2, &[&buffer?, &texture?])?;
        let agree =
            (0..4).all(|channel| are_close(0.01)(&colours[0][channel], &colours[1][channel]));
        let what = format!("{} differs in a buffer", format_name(format));
        require(agree, &what, format!("{:?}", colours[1]), colours[0])?;
    }
    Ok(())
}

/// Reads a pixel of a 5 by 3 image over a buffer, with these arguments after the image.
fn read_from_buffer(fx: &Fixture<'_>, arguments: &str, [x, y]: [usize; 2]) -> Outcome {
    need(
        fx.device.0.has_images_from_buffers(),
        "linear_image_pitch_alignment",
    )?;
    let pitch = 8usize.next_multiple_of(fx.caps().linear_image_pitch_alignment as usize);
    let dwords = noise::<u32>(3 * pitch);
    let context = &fx.context()?.core;
    let layout = core::Image::new(
        context,
        Target::Texture2d,
        R32_UINT,
        [5, 3, 1],
        [4 * pitch, 0],
    )?;
    let image = Image(fx.buffer(&dwords)?.0.image_over(layout, Access::Read)?);
    let kernel = fx.program(
        "constant sampler_t repeat = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;",
        "global uint *out, read_only image2d_t image",
        &format!("*out = read_imageui(image, {arguments}).x;"),
    )?;
    equal(
        &fx.run_single(&kernel, 1, &[&image])?,
        [dwords[y * pitch + x]],
    )
}
