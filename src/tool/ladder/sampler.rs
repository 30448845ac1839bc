//! Addressing modes and filters.

use super::fixture::{Fixture, WorkSize};
use super::image::{are_close, R32_UINT};
use super::outcome::{compare, equal, Outcome};
use super::Builder;
use crate::pipe::ChannelOrder::*;
use crate::pipe::ChannelType::*;
use crate::pipe::*;
use crate::Image;

/// The red of a 2D image at each of some points along its first row.
pub(super) fn sample(
    fx: &Fixture<'_>,
    image: &Image,
    sampler: Sampler,
    points: &[f32],
) -> Outcome<Vec<f32>> {
    let body = "
        size_t i = get_global_id(0);
        out[i] = read_imagef(image, sampler, (float2)(x[i], 0.5f)).x;";
    let kernel = fx.kernel(
        "global float *out, read_only image2d_t image, sampler_t sampler, global const float *x",
        body,
    )?;
    fx.results(
        &kernel,
        WorkSize::linear(points.len(), 1),
        points.len(),
        &[image, &sampler, &fx.buffer(points)?],
    )
}

pub(super) fn ramp(fx: &Fixture<'_>) -> Outcome<Image> {
    fx.image(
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

/// A sampler, and what it reads from [`ramp`] at some points.
struct Reading {
    name: &'static str,
    suspect: &'static str,
    sampler: Sampler,
    points: [f32; 4],
    expected: [f32; 4],
}

fn readings() -> [Reading; 8] {
    use Addressing::*;
    const WRAP: &str = "pipe_sampler_state::wrap_s";
    const BORDER: &str = "PIPE_TEX_WRAP_CLAMP_TO_BORDER";
    const PIXELS: [f32; 4] = [-1.5, 0.5, 2.5, 5.5];
    const FRACTIONS: [f32; 4] = [-0.375, 0.125, 0.625, 1.375];
    const BETWEEN_PIXELS: [f32; 4] = [1.0, 1.75, 3.0, 4.0];
    let unnormalized = |addressing| Sampler {
        addressing,
        ..NEAREST
    };
    let normalized = |addressing| Sampler {
        normalized: true,
        addressing,
        linear: false,
    };
    let linear = |sampler| Sampler {
        linear: true,
        ..sampler
    };
    [
        Reading {
            name: "pixels",
            suspect: "pipe_sampler_state::unnormalized_coords",
            sampler: unnormalized(ClampToEdge),
            points: PIXELS,
            expected: [1.0, 1.0, 3.0, 4.0],
        },
        Reading {
            name: "normalized",
            suspect: "create_sampler_state, bind_sampler_states, nir_texop_txl",
            sampler: normalized(ClampToEdge),
            points: FRACTIONS,
            expected: [1.0, 1.0, 3.0, 4.0],
        },
        Reading {
            name: "border",
            suspect: BORDER,
            sampler: unnormalized(Clamp),
            points: PIXELS,
            expected: [0.0, 1.0, 3.0, 0.0],
        },
        Reading {
            name: "repeat",
            suspect: WRAP,
            sampler: normalized(Repeat),
            points: FRACTIONS,
            expected: [3.0, 1.0, 3.0, 2.0],
        },
        Reading {
            name: "mirror",
            suspect: WRAP,
            sampler: normalized(MirroredRepeat),
            points: FRACTIONS,
            expected: [2.0, 1.0, 3.0, 3.0],
        },
        Reading {
            name: "linear",
            suspect: "pipe_sampler_state::mag_img_filter",
            sampler: linear(unnormalized(ClampToEdge)),
            points: BETWEEN_PIXELS,
            expected: [1.5, 2.25, 3.5, 4.0],
        },
        Reading {
            name: "linear-border",
            suspect: BORDER,
            sampler: linear(unnormalized(Clamp)),
            points: BETWEEN_PIXELS,
            expected: [1.5, 2.25, 3.5, 2.0],
        },
        Reading {
            name: "linear-repeat",
            suspect: WRAP,
            sampler: linear(normalized(Repeat)),
            points: [0.0, 0.25, 0.4375, 1.0],
            expected: [2.5, 1.5, 2.25, 2.5],
        },
    ]
}

pub(super) fn sampler(rung: &mut Builder) {
    for reading in readings() {
        rung.add(reading.name, reading.suspect, move |fx| {
            let values = sample(fx, &ramp(fx)?, reading.sampler, &reading.points)?;
            compare(&values, reading.expected, are_close(0.02))
        });
    }
    let suspect = "the border colour, whose alpha is 1 in a format that has none";
    rung.add("border-alpha", suspect, |fx| {
        let parameters = "global uint4 *out, read_only image2d_t image, sampler_t s";
        let kernel = fx.kernel(
            parameters,
            "*out = read_imageui(image, s, (float2)(-2, 0));",
        )?;
        let image = fx.image(Target::Texture2d, R32_UINT, [1; 3], Access::Read, &[7u32])?;
        let sampler = Sampler {
            addressing: Addressing::Clamp,
            ..NEAREST
        };
        equal(
            &fx.run_single(&kernel, 4, &[&image, &sampler])?,
            [0u32, 0, 0, 1],
        )
    });
    let suspect = "coordinates that overflow as integers before they are clamped or wrapped";
    rung.add("huge-coordinates", suspect, |fx| {
        let points = [i32::MAX as f32, i32::MIN as f32, 1e30, 33_554_436.0];
        let repeat = Sampler {
            normalized: true,
            addressing: Addressing::Repeat,
            linear: false,
        };
        let image = ramp(fx)?;
        equal(
            &sample(fx, &image, NEAREST, &points)?,
            [4.0f32, 1.0, 4.0, 4.0],
        )?;
        let mirror = Sampler {
            addressing: Addressing::MirroredRepeat,
            ..repeat
        };
        equal(&sample(fx, &image, repeat, &points)?, [1.0f32; 4])?;
        equal(&sample(fx, &image, mirror, &points)?, [1.0f32; 4])
    });
    let suspect = "PIPE_TEX_WRAP_REPEAT, which OpenCL defines by a fraction in floats";
    rung.add("repeat-below-zero", suspect, |fx| {
        let repeat = Sampler {
            normalized: true,
            addressing: Addressing::Repeat,
            linear: false,
        };
        let points = [-1e-9, -0.25 - 3e-8, -1e-3];
        let values = sample(fx, &ramp(fx)?, repeat, &points)?;
        equal(&values, [1.0f32, 4.0, 4.0])
    });
    rung.add(
        "other-axes",
        "pipe_sampler_state::wrap_t and wrap_r",
        |fx| {
            let pixels = [1u32, 2, 3, 4];
            let image = fx.image(
                Target::Texture3d,
                R32_UINT,
                [1, 2, 2],
                Access::Read,
                &pixels,
            )?;
            let body = "
            out[0] = read_imageui(image, s, (float4)(0.5f, 1.25f, 0.25f, 0)).x;
            out[1] = read_imageui(image, s, (float4)(0.5f, 0.75f, -0.25f, 0)).x;";
            let parameters = "global uint *out, read_only image3d_t image, sampler_t s";
            let kernel = fx.kernel(parameters, body)?;
            let sampler = Sampler {
                normalized: true,
                addressing: Addressing::Repeat,
                linear: false,
            };
            equal(&fx.run_single(&kernel, 2, &[&image, &sampler])?, [1u32, 4])
        },
    );
    let suspect = "pipe_sampler_state::unnormalized_coords, along a 3D image's depth";
    rung.add("pixels-3d", suspect, |fx| {
        let pixels = Vec::from_iter(0..30u32);
        let image = fx.image(
            Target::Texture3d,
            R32_UINT,
            [3, 2, 5],
            Access::Read,
            &pixels,
        )?;
        let body = "
            out[0] = read_imageui(image, s, (float4)(2.5f, 1.5f, 9.5f, 0)).x;
            out[1] = read_imageui(image, s, (float4)(1, 0, 3, 0)).x;";
        let kernel = fx.kernel(
            "global uint *out, read_only image3d_t image, sampler_t s",
            body,
        )?;
        equal(
            &fx.run_single(&kernel, 2, &[&image, &NEAREST])?,
            [29u32, 19],
        )
    });
    let suspect = "nir_tex_instr::sampler_index, which need not be its texture_index";
    rung.add("two-on-one-image", suspect, |fx| {
        let preamble = "
            constant sampler_t edge = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP_TO_EDGE;
            constant sampler_t border = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP;";
        let parameters = "global float *out, read_only image2d_t image";
        let body = "
            out[0] = read_imagef(image, edge, (int2)(9, 0)).x;
            out[1] = read_imagef(image, border, (int2)(9, 0)).x;";
        let kernel = fx.program(preamble, parameters, body)?;
        equal(&fx.run_single(&kernel, 2, &[&ramp(fx)?])?, [4.0f32, 0.0])
    });
    let suspect = "txf, which must convert a buffer's pixels as it does a texture's";
    rung.add("buffer-555", suspect, |fx| {
        let format = Format::new(Rgb, Unorm555);
        let pixels = Vec::from_iter((0..32u16).map(|level| level * 0x421));
        let [buffer, texture] = [Target::Buffer, Target::Texture1d]
            .map(|target| fx.image(target, format, [32, 1, 1], Access::Read, &pixels));
        let parameters = "global float4 *out, image1d_buffer_t buffer, image1d_t texture";
        let body = "
            int x = get_global_id(0);
            out[x] = read_imagef(buffer, x) - read_imagef(texture, x);";
        let kernel = fx.kernel(parameters, body)?;
        let size = WorkSize::linear(32, 32);
        equal(
            &fx.results(&kernel, size, 128, &[&buffer?, &texture?])?,
            [0f32; 128],
        )
    });
    let suspect = "sampling, which must convert to float without passing through 8 bits";
    rung.add("precision-565", suspect, |fx| {
        let image = fx.image(
            Target::Texture2d,
            Format::new(Rgb, Unorm565),
            [2, 1, 1],
            Access::Read,
            &[3u16 << 11, 7 << 11],
        )?;
        compare(
            &sample(fx, &image, NEAREST, &[0.5, 1.5])?,
            [3.0 / 31.0, 7.0 / 31.0],
            are_close(1e-4),
        )
    });
}
