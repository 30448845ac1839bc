//! Each cap, at the very value that the driver claims.

use super::fixture::{equal, need, noise, Fixture, Outcome, Shape};
use super::foundation::{create_buffer, read};
use super::image::{ramp, NEAREST, WORD};
use super::Builder;
use crate::pipe::{
    Access, Addressing, Caps, ChannelOrder, ChannelType, Features, Format, Sampler, Target,
};
use crate::{Argument, Bytes, Image, Local};

fn along(axis: usize, size: usize) -> [usize; 3] {
    std::array::from_fn(|own| if own == axis { size } else { 1 })
}

fn numbered(count: usize, separator: &str, text: impl Fn(usize) -> String) -> String {
    (0..count).map(text).collect::<Vec<_>>().join(separator)
}

fn block(b: &Fixture<'_>, size: impl Fn(&Caps, usize) -> [usize; 3]) -> Outcome {
    let kernel = b.kernel(
        "global uint *out",
        "out[get_local_linear_id()] = get_local_linear_id();",
    )?;
    let block = size(b.caps(), b.limits(&kernel)?.max_threads as usize);
    let count = block.iter().product();
    equal(
        &b.results(&kernel, Shape(block, block), count, &[])?,
        0..count as u32,
    )
}

/// Fills the whole of shared memory through `s`, and counts the words that then read back wrongly.
fn fill_shared(words: usize) -> String {
    format!("uint wrong = 0;\nfor (uint n = 0; n < {words}; n++) s[n] = n + 1;\nfor (uint n = 0; n < {words}; n++) wrong += s[n] != n + 1;\n*out = wrong;")
}

/// Reads the last pixel of an image of bytes.
fn far_corner(
    b: &Fixture<'_>,
    target: Target,
    kind: &str,
    size: [usize; 3],
    last: &str,
) -> Outcome {
    b.needs(Features::IMAGES)?;
    let mut pixels = vec![0u8; size.iter().product()];
    pixels.last_mut().into_iter().for_each(|last| *last = 77);
    let image = b.image(
        target,
        Format::new(ChannelOrder::R, ChannelType::Uint8),
        size,
        Access::Read,
        &pixels,
    )?;
    let kernel = b.kernel(
        &format!("global uint *out, read_only {kind} image"),
        &format!("*out = read_imageui(image, {last}).x;"),
    )?;
    equal(&b.results(&kernel, Shape::ONE, 1, &[&image])?, [77u32])
}

fn pixels(b: &Fixture<'_>, count: usize, access: Access) -> Outcome<Vec<Image>> {
    (0..count as u32)
        .map(|n| b.image(Target::Texture2d, WORD, [1; 3], access, &[n]))
        .collect()
}

fn arguments<T: Argument>(values: &[T]) -> Vec<&dyn Argument> {
    values.iter().map(|value| value as _).collect()
}

pub(super) fn limit(rung: &mut Builder) {
    rung.add(
        "max_threads_per_block",
        "max_threads_per_block, get_compute_state_info",
        |b| {
            block(b, |caps, threads| {
                let width = threads.min(caps.max_block_size[0] as usize);
                [
                    width,
                    (threads / width).min(caps.max_block_size[1] as usize),
                    1,
                ]
            })
        },
    );
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        rung.add(
            format!("max_block_size-{name}"),
            "pipe_compute_caps::max_block_size",
            move |b| {
                block(b, |caps, threads| {
                    along(axis, threads.min(caps.max_block_size[axis] as usize))
                })
            },
        );
        rung.add(
            format!("max_grid_size-{name}"),
            "pipe_compute_caps::max_grid_size",
            move |b| {
                let groups =
                    u64::from(b.caps().max_grid_size[axis]).min(b.caps().max_groups) as u32;
                let body = format!(
                    "if (get_group_id({axis}) == {}u) *out = get_group_id({axis});",
                    groups - 1
                );
                equal(
                    &b.results(
                        &b.kernel("global uint *out", &body)?,
                        Shape(along(axis, groups as usize), [1; 3]),
                        1,
                        &[],
                    )?,
                    [groups - 1],
                )
            },
        );
    }
    rung.add(
        "max_local_size-static",
        "pipe_compute_caps::max_local_size",
        |b| {
            let words = b.caps().max_local_size as usize / 4;
            let kernel = b.kernel(
                "global uint *out",
                &format!("volatile local uint s[{words}];\n{}", fill_shared(words)),
            )?;
            equal(&b.results(&kernel, Shape::ONE, 1, &[])?, [0u32])
        },
    );
    rung.add(
        "max_local_size-variable",
        "pipe_compute_caps::max_local_size",
        |b| {
            let words = b.caps().max_local_size as usize / 4;
            let kernel = b.kernel(
                "global uint *out, volatile local uint *s",
                &fill_shared(words),
            )?;
            equal(
                &b.results(&kernel, Shape::ONE, 1, &[&Local::<u32>(words)])?,
                [0u32],
            )
        },
    );
    rung.add(
        "max_const_buffer0_size",
        "pipe_shader_caps::max_const_buffer0_size",
        |b| {
            // Some drivers claim gigabytes, and a kernel's arguments are never that large.
            let rows = b.caps().max_const_buffer0_size.min(1 << 16) as usize / 64 - 1;
            let preamble = format!("struct table {{ uint16 rows[{rows}]; }};");
            let kernel = b.program(
                &preamble,
                "global uint *out, struct table t",
                &format!("*out = t.rows[{}].sf;", rows - 1),
            )?;
            let words = noise::<u32>(16 * rows);
            equal(
                &b.results(
                    &kernel,
                    Shape::ONE,
                    1,
                    &[&Bytes(bytemuck::cast_slice(&words))],
                )?,
                [words[16 * rows - 1]],
            )
        },
    );
    rung.add(
        "max_mem_alloc_size",
        "pipe_compute_caps::max_mem_alloc_size, resource_create",
        |b| {
            let size = b.caps().max_mem_alloc_size as u32;
            let (buffer, mut pipe) = (create_buffer(b, size, false)?, b.pipe()?);
            pipe.buffer_subdata(&buffer, size - 4, &[1, 2, 3, 4])?;
            equal(&read(&mut *pipe, &buffer, size - 4, 4)?, [1, 2, 3, 4])
        },
    );

    rung.add(
        "max_texture_2d_size",
        "pipe_caps::max_texture_2d_size",
        |b| {
            let size = b.caps().max_texture_2d_size as usize;
            let corner = |size: [usize; 3]| {
                far_corner(
                    b,
                    Target::Texture2d,
                    "image2d_t",
                    size,
                    &format!("(int2)({}, {}) - 1", size[0], size[1]),
                )
            };
            corner([size, 2, 1]).and_then(|()| corner([2, size, 1]))
        },
    );
    rung.add(
        "max_texture_3d_levels",
        "pipe_caps::max_texture_3d_levels",
        |b| {
            let size = b.caps().max_texture_3d_size as usize;
            far_corner(
                b,
                Target::Texture3d,
                "image3d_t",
                [2, 2, size],
                &format!("(int4)(1, 1, {size} - 1, 0)"),
            )
        },
    );
    rung.add(
        "max_texture_array_layers",
        "pipe_caps::max_texture_array_layers",
        |b| {
            let layers = b.caps().max_texture_array_layers as usize;
            far_corner(
                b,
                Target::Texture2dArray,
                "image2d_array_t",
                [2, 2, layers],
                &format!("(int4)(1, 1, {layers} - 1, 0)"),
            )
        },
    );
    rung.add(
        "max_texel_buffer_elements",
        "pipe_caps::max_texel_buffer_elements",
        |b| {
            let count = u64::from(b.caps().max_texel_buffer_elements)
                .min(b.caps().max_mem_alloc_size / 16) as usize;
            need(count != 0, "buffer images")?;
            far_corner(
                b,
                Target::Buffer,
                "image1d_buffer_t",
                [count, 1, 1],
                &format!("{count} - 1"),
            )
        },
    );
    rung.add(
        "max_sampler_views",
        "pipe_shader_caps::max_sampler_views, set_sampler_views",
        |b| {
            b.needs(Features::IMAGES)?;
            let count = b.caps().max_sampler_views as usize;
            let parameters = format!(
                "global uint *out, {}",
                numbered(count, ", ", |n| format!("image2d_t i{n}"))
            );
            let kernel = b.kernel(
                &parameters,
                &numbered(count, " ", |n| {
                    format!("out[{n}] = read_imageui(i{n}, (int2)0).x;")
                }),
            )?;
            equal(
                &b.results(
                    &kernel,
                    Shape::ONE,
                    count,
                    &arguments(&pixels(b, count, Access::Read)?),
                )?,
                0..count as u32,
            )
        },
    );
    rung.add(
        "max_shader_images",
        "pipe_shader_caps::max_shader_images, set_shader_images",
        |b| {
            b.needs(Features::IMAGES)?;
            let count = b.caps().max_shader_images as usize;
            let parameters = numbered(count, ", ", |n| format!("write_only image2d_t i{n}"));
            let kernel = b.kernel(
                &parameters,
                &numbered(count, " ", |n| {
                    format!("write_imageui(i{n}, (int2)0, {n} + 1000);")
                }),
            )?;
            let images = pixels(b, count, Access::Write)?;
            b.launch(&kernel, Shape::ONE, &arguments(&images))?;
            let written = images
                .iter()
                .map(|image| Ok(b.queue()?.read_image::<u32>(image)?[0]));
            equal(
                &written.collect::<Outcome<Vec<_>>>()?,
                1000..1000 + count as u32,
            )
        },
    );
    rung.add(
        "max_texture_samplers",
        "pipe_shader_caps::max_texture_samplers, bind_sampler_states",
        |b| {
            let (image, count) = (ramp(b)?, b.caps().max_texture_samplers as usize);
            let parameters = format!(
                "global float *out, image2d_t image, {}",
                numbered(count, ", ", |n| format!("sampler_t s{n}"))
            );
            let kernel = b.kernel(
                &parameters,
                &numbered(count, " ", |n| {
                    format!("out[{n}] = read_imagef(image, s{n}, (int2)(9, 0)).x;")
                }),
            )?;
            let sampler = |n| {
                if n % 3 == 0 {
                    Sampler {
                        addressing: Addressing::Clamp,
                        ..NEAREST
                    }
                } else {
                    NEAREST
                }
            };
            let samplers: Vec<Sampler> = (0..count).map(sampler).collect();
            let results = b.results(
                &kernel,
                Shape::ONE,
                count,
                &[vec![&image as _], arguments(&samplers)].concat(),
            )?;
            equal(
                &results,
                (0..count).map(|n| if n % 3 == 0 { 0.0f32 } else { 4.0 }),
            )
        },
    );
}
