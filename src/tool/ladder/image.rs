//! Textures through the transfer hooks, then as images in kernels, and then sampled.

use bytemuck::Pod;

use super::fixture::{compare, equal, need, noise, Fixture, Outcome, Shape};
use super::Builder;
use crate::core::Memory;
use crate::pipe::ChannelOrder::*;
use crate::pipe::ChannelType::*;
use crate::pipe::*;
use crate::tool::literal::format_name;
use crate::{core, Image};

pub(super) const WORD: Format = Format::new(R, Uint32);

/// Each shape's name, its type in OpenCL C, the coordinates of item `(x, y, z)`, and a size.
const SHAPES: [(Target, &str, &str, &str, [usize; 3]); 6] = [
    (
        Target::Texture2d,
        "2d",
        "image2d_t",
        "(int2)(x, y)",
        [5, 3, 1],
    ),
    (Target::Texture1d, "1d", "image1d_t", "x", [5, 1, 1]),
    (
        Target::Texture1dArray,
        "1d-array",
        "image1d_array_t",
        "(int2)(x, z)",
        [5, 1, 4],
    ),
    (
        Target::Texture2dArray,
        "2d-array",
        "image2d_array_t",
        "(int4)(x, y, z, 0)",
        [5, 3, 4],
    ),
    (
        Target::Texture3d,
        "3d",
        "image3d_t",
        "(int4)(x, y, z, 0)",
        [5, 3, 4],
    ),
    (Target::Buffer, "buffer", "image1d_buffer_t", "x", [5, 1, 1]),
];

const IDS: &str = "int x = get_global_id(0), y = get_global_id(1), z = get_global_id(2), i = get_global_linear_id();";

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

/// A context, and a texture of words that was filled with `texture_subdata`.
struct Filled {
    pipe: Box<dyn PipeContext>,
    texture: Resource,
    size: [u32; 3],
    model: Vec<u32>,
}

impl Filled {
    fn new(b: &Fixture<'_>, target: Target, size: [usize; 3]) -> Outcome<Self> {
        need(
            b.device.0.supports_format(WORD, target, Access::ReadWrite),
            "images of this shape",
        )?;
        let (model, strides) = (
            noise(size.iter().product()),
            [4 * size[0], 4 * size[0] * size[1]],
        );
        let (size, bind) = (
            size.map(|size| size as u32),
            Bind::SAMPLER_VIEW | Bind::SHADER_IMAGE,
        );
        let texture = b.screen().resource_create(&ResourceTemplate {
            target,
            format: Some(WORD),
            size,
            bind,
            staging: false,
        })?;
        let mut pipe = b.pipe()?;
        pipe.texture_subdata(
            &texture,
            Region {
                origin: [0; 3],
                extent: size,
            },
            Mapping {
                bytes: bytemuck::cast_slice(&model),
                strides,
            },
        )?;
        Ok(Self {
            pipe,
            texture,
            size,
            model,
        })
    }

    /// A region that touches no first row, column or layer that it can avoid.
    fn inner(&self) -> Region {
        let origin = self.size.map(|size| u32::from(size > 1));
        Region {
            origin,
            extent: [2, self.size[1] - origin[1], self.size[2] - origin[2]],
        }
    }

    fn indices(
        &self,
        Region {
            origin: [x, y, z],
            extent: [width, height, depth],
        }: Region,
    ) -> Vec<usize> {
        let index = |n: u32| {
            ((z + n / width / height) * self.size[1] + y + n / width % height) * self.size[0]
                + x
                + n % width
        };
        (0..width * height * depth)
            .map(|n| index(n) as usize)
            .collect()
    }

    fn verify(&mut self, region: Region) -> Outcome {
        let (mut pixels, [width, height, depth]) =
            (Vec::new(), region.extent.map(|size| size as usize));
        self.pipe
            .map_read(&self.texture, region, &mut |Mapping { bytes, strides }| {
                let rows = (0..height * depth)
                    .map(|row| row / height * strides[1] + row % height * strides[0]);
                pixels = rows
                    .flat_map(|start| {
                        bytemuck::pod_collect_to_vec::<u8, u32>(&bytes[start..][..4 * width])
                    })
                    .collect();
            })?;
        equal(
            &pixels,
            self.indices(region)
                .into_iter()
                .map(|index| self.model[index]),
        )
    }

    fn verify_all(&mut self) -> Outcome {
        self.verify(Region {
            origin: [0; 3],
            extent: self.size,
        })
    }
}

pub(super) fn texture(rung: &mut Builder) {
    for (target, name, _, _, size) in SHAPES.into_iter().filter(|shape| shape.0 != Target::Buffer) {
        rung.add(
            format!("map-{name}"),
            "texture_subdata, texture_map, pipe_transfer::stride and layer_stride",
            move |b| {
                let mut it = Filled::new(b, target, size)?;
                it.verify_all().and_then(|()| it.verify(it.inner()))
            },
        );
        rung.add(format!("clear-{name}"), "clear_texture", move |b| {
            let mut it = Filled::new(b, target, size)?;
            let region = it.inner();
            it.pipe
                .clear_texture(&it.texture, region, &0x8765_4321_u32.to_ne_bytes())?;
            it.indices(region)
                .into_iter()
                .for_each(|index| it.model[index] = 0x8765_4321);
            it.verify_all()
        });
        rung.add(format!("copy-{name}"), "resource_copy_region", move |b| {
            let mut it = Filled::new(b, target, size)?;
            let (from, origin) = (it.inner(), [3, 0, 0]);
            it.pipe
                .resource_copy_region(&it.texture, origin, &it.texture, from)?;
            let pairs = it
                .indices(Region { origin, ..from })
                .into_iter()
                .zip(it.indices(from));
            pairs.for_each(|(to, from)| it.model[to] = it.model[from]);
            it.verify_all()
        });
    }
}

fn are_close(tolerance: f32) -> impl Fn(&f32, &f32) -> bool {
    move |a, b| (a - b).abs() <= tolerance
}

/// Formats, each with one pixel's bytes and its colour.
fn colours() -> Vec<(Format, Vec<u8>, [f32; 4])> {
    fn bytes<T: Pod>(channels: &[T]) -> Vec<u8> {
        bytemuck::cast_slice(channels).into()
    }
    let row = |order, kind, pixel, colour| (Format::new(order, kind), pixel, colour);
    vec![
        row(Rgba, Unorm8, vec![51, 102, 255, 0], [0.2, 0.4, 1.0, 0.0]),
        row(Bgra, Unorm8, vec![51, 102, 255, 0], [1.0, 0.4, 0.2, 0.0]),
        row(R, Unorm8, vec![51], [0.2, 0.0, 0.0, 1.0]),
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

pub(super) fn image(rung: &mut Builder) {
    for (target, name, kind, at, size) in SHAPES {
        let (shape, count) = (Shape(size, [1; 3]), size.iter().product());
        rung.add(
            format!("read-{name}"),
            "create_sampler_view, set_sampler_views, nir_texop_txf",
            move |b| {
                let (pixels, body) = (
                    noise::<u32>(count),
                    format!("{IDS}\nout[i] = read_imageui(image, {at}).x;"),
                );
                let image = b.image(target, WORD, size, Access::Read, &pixels)?;
                equal(
                    &b.results(
                        &b.kernel(&format!("global uint *out, read_only {kind} image"), &body)?,
                        shape,
                        count,
                        &[&image],
                    )?,
                    pixels,
                )
            },
        );
        rung.add(
            format!("write-{name}"),
            "set_shader_images, image_store",
            move |b| {
                let image = b.image(target, WORD, size, Access::Write, &vec![0u32; count])?;
                b.launch(
                    &b.kernel(
                        &format!("write_only {kind} image"),
                        &format!("{IDS}\nwrite_imageui(image, {at}, i + 1);"),
                    )?,
                    shape,
                    &[&image],
                )?;
                equal(&b.queue()?.read_image(&image)?, 1..=count as u32)
            },
        );
    }
    for (format, pixel, colour) in colours() {
        let ((letter, vector), name, stored) =
            (accessor(format), format_name(format), pixel.clone());
        rung.add(
            format!("read-{name}"),
            "create_sampler_view, with this format",
            move |b| {
                let image = b.image(Target::Texture2d, format, [1; 3], Access::Read, &pixel)?;
                let body = format!("*out = convert_float4(read_image{letter}(image, (int2)0));");
                let kernel = b.kernel("global float4 *out, read_only image2d_t image", &body)?;
                compare(
                    &b.results(&kernel, Shape::ONE, 4, &[&image])?,
                    colour,
                    are_close(1e-4),
                )
            },
        );
        rung.add(
            format!("write-{name}"),
            "image_store with no format in the shader, image_store_formatted",
            move |b| {
                let image = b.image(
                    Target::Texture2d,
                    format,
                    [1; 3],
                    Access::Write,
                    &vec![0xcd_u8; stored.len()],
                )?;
                let body =
                    format!("write_image{letter}(image, (int2)0, convert_{vector}(colour));");
                b.launch(
                    &b.kernel("write_only image2d_t image, float4 colour", &body)?,
                    Shape::ONE,
                    &[&image, &colour],
                )?;
                equal(&b.queue()?.read_image::<u8>(&image)?, stored.clone())
            },
        );
    }
    rung.add("size", "nir_texop_txs, image_size", |b| {
        let images = [Access::Read, Access::Write]
            .map(|access| b.image(Target::Texture2dArray, WORD, [5, 3, 4], access, &[0u32; 60]));
        let size = |name| format!("(int4)(get_image_dim({name}), get_image_array_size({name}), 0)");
        let body = format!("out[0] = {};\nout[1] = {};", size("r"), size("w"));
        let kernel = b.kernel(
            "global int4 *out, read_only image2d_array_t r, write_only image2d_array_t w",
            &body,
        )?;
        let [read, written] = images;
        equal(
            &b.results(&kernel, Shape::ONE, 2, &[&read?, &written?])?,
            [[5, 3, 4, 0]; 2],
        )
    });
    rung.add("read-write", "image_load with no format in the shader, image_load_formatted", |b| {
        b.needs(Features::READ_WRITE_IMAGES)?;
        let image = b.image(Target::Texture2d, WORD, [4, 1, 1], Access::ReadWrite, &[1u32, 2, 3, 4])?;
        let body = "int2 at = (int2)(get_global_id(0), 0);\nwrite_imageui(image, at, read_imageui(image, at) * 2);";
        b.launch(&b.kernel("read_write image2d_t image", body)?, Shape::line(4, 4), &[&image])?;
        equal(&b.queue()?.read_image::<u32>(&image)?, [2, 4, 6, 8])
    });
    rung.add(
        "from-buffer",
        "pipe_sampler_view::tex2d_from_buf, linear_image_pitch_alignment",
        |b| {
            need(
                b.device.0.has_images_from_buffers(),
                "linear_image_pitch_alignment",
            )?;
            let pitch = 8usize.next_multiple_of(b.caps().linear_image_pitch_alignment as usize);
            let (words, context) = (noise::<u32>(3 * pitch), &b.context()?.core);
            let layout =
                core::Image::new(context, Target::Texture2d, WORD, [5, 3, 1], [4 * pitch, 0])?;
            let image = Image(b.buffer(&words)?.0.image_over(layout, Access::Read)?);
            let kernel = b.kernel(
                "global uint *out, read_only image2d_t image",
                "*out = read_imageui(image, (int2)(4, 2)).x;",
            )?;
            equal(
                &b.results(&kernel, Shape::ONE, 1, &[&image])?,
                [words[2 * pitch + 4]],
            )
        },
    );
}

/// The red of a 2D image at each of some points along its first row.
pub(super) fn sample(
    b: &Fixture<'_>,
    image: &Image,
    sampler: Sampler,
    points: &[f32],
) -> Outcome<Vec<f32>> {
    let body = "size_t i = get_global_id(0);\nout[i] = read_imagef(image, sampler, (float2)(x[i], 0.5f)).x;";
    let kernel = b.kernel(
        "global float *out, read_only image2d_t image, sampler_t sampler, global const float *x",
        body,
    )?;
    b.results(
        &kernel,
        Shape::line(points.len(), 1),
        points.len(),
        &[image, &sampler, &b.buffer(points)?],
    )
}

pub(super) fn ramp(b: &Fixture<'_>) -> Outcome<Image> {
    b.image(
        Target::Texture2d,
        Format::new(R, Float),
        [4, 1, 1],
        Access::Read,
        &[1.0f32, 2.0, 3.0, 4.0],
    )
}

pub(super) const NEAREST: Sampler = Sampler {
    normalized: false,
    addressing: Addressing::ClampToEdge,
    linear: false,
};

pub(super) fn sampler(rung: &mut Builder) {
    use Addressing::*;
    const WRAP: &str = "pipe_sampler_state::wrap_s";
    let (pixels, fractions) = ([-1.5, 0.5, 2.5, 5.5], [-0.375, 0.125, 0.625, 1.375]);
    let (between, across) = ([1.0, 1.75, 3.0, 4.0], [0.0, 0.25, 0.4375, 1.0]);
    let rows = [
        (
            "pixels",
            "pipe_sampler_state::unnormalized_coords",
            false,
            ClampToEdge,
            false,
            pixels,
            [1.0, 1.0, 3.0, 4.0],
        ),
        (
            "normalized",
            "create_sampler_state, bind_sampler_states, nir_texop_txl",
            true,
            ClampToEdge,
            false,
            fractions,
            [1.0, 1.0, 3.0, 4.0],
        ),
        (
            "border",
            "PIPE_TEX_WRAP_CLAMP_TO_BORDER",
            false,
            Clamp,
            false,
            pixels,
            [0.0, 1.0, 3.0, 0.0],
        ),
        (
            "repeat",
            WRAP,
            true,
            Repeat,
            false,
            fractions,
            [3.0, 1.0, 3.0, 2.0],
        ),
        (
            "mirror",
            WRAP,
            true,
            MirroredRepeat,
            false,
            fractions,
            [2.0, 1.0, 3.0, 3.0],
        ),
        (
            "linear",
            "pipe_sampler_state::mag_img_filter",
            false,
            ClampToEdge,
            true,
            between,
            [1.5, 2.25, 3.5, 4.0],
        ),
        (
            "linear-border",
            "PIPE_TEX_WRAP_CLAMP_TO_BORDER",
            false,
            Clamp,
            true,
            between,
            [1.5, 2.25, 3.5, 2.0],
        ),
        (
            "linear-repeat",
            WRAP,
            true,
            Repeat,
            true,
            across,
            [2.5, 1.5, 2.25, 2.5],
        ),
    ];
    for (name, suspect, normalized, addressing, linear, points, expected) in rows {
        rung.add(name, suspect, move |b| {
            compare(
                &sample(
                    b,
                    &ramp(b)?,
                    Sampler {
                        normalized,
                        addressing,
                        linear,
                    },
                    &points,
                )?,
                expected,
                are_close(0.02),
            )
        });
    }
    rung.add("other-axes", "pipe_sampler_state::wrap_t and wrap_r", |b| {
        let image = b.image(Target::Texture3d, WORD, [1, 2, 2], Access::Read, &[1u32, 2, 3, 4])?;
        let body = "out[0] = read_imageui(image, s, (float4)(0.5f, 1.25f, 0.25f, 0)).x;\nout[1] = read_imageui(image, s, (float4)(0.5f, 0.75f, -0.25f, 0)).x;";
        let kernel = b.kernel("global uint *out, read_only image3d_t image, sampler_t s", body)?;
        equal(&b.results(&kernel, Shape::ONE, 2, &[&image, &Sampler { normalized: true, addressing: Repeat, ..NEAREST }])?, [1u32, 4])
    });
    rung.add("two-on-one-image", "nir_tex_instr::sampler_index, which need not be its texture_index", |b| {
        let preamble = "constant sampler_t edge = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP_TO_EDGE;\nconstant sampler_t border = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;";
        let body = "out[0] = read_imagef(image, edge, (int2)(9, 0)).x;\nout[1] = read_imagef(image, border, (int2)(9, 0)).x;";
        let kernel = b.program(preamble, "global float *out, read_only image2d_t image", body)?;
        equal(&b.results(&kernel, Shape::ONE, 2, &[&ramp(b)?])?, [4.0f32, 0.0])
    });
    rung.add(
        "precision-565",
        "sampling, which must convert to float without passing through 8 bits",
        |b| {
            let image = b.image(
                Target::Texture2d,
                Format::new(Rgb, Unorm565),
                [2, 1, 1],
                Access::Read,
                &[3u16 << 11, 7 << 11],
            )?;
            compare(
                &sample(b, &image, NEAREST, &[0.5, 1.5])?,
                [3.0 / 31.0, 7.0 / 31.0],
                are_close(1e-4),
            )
        },
    );
}
