//! Each cap, at the very value that the driver claims.

use super::fixture::{noise, Fixture, WorkSize};
use super::foundation::{create_buffer, read};
use super::image::R32_UINT;
use super::outcome::{equal, need, Outcome};
use super::sampler::{ramp, NEAREST};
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

fn block(fx: &Fixture<'_>, size: impl Fn(&Caps, usize) -> [usize; 3]) -> Outcome {
    let kernel = fx.kernel(
        "global uint *out",
        "out[get_local_linear_id()] = get_local_linear_id();",
    )?;
    let block = size(fx.caps(), fx.limits(&kernel)?.max_threads as usize);
    let count = block.iter().product();
    equal(
        &fx.results(&kernel, WorkSize::new(block, block), count, &[])?,
        0..count as u32,
    )
}

/// Fills the whole of shared memory through `s`, and counts the dwords that read back wrongly.
fn fill_shared(dwords: usize) -> String {
    format!(
        "uint wrong = 0;
        for (uint n = 0; n < {dwords}; n++) s[n] = n + 1;
        for (uint n = 0; n < {dwords}; n++) wrong += s[n] != n + 1;
        *out = wrong;"
    )
}

/// Reads the last pixel of an image of bytes.
fn far_corner(
    fx: &Fixture<'_>,
    target: Target,
    c_type: &str,
    size: [usize; 3],
    last: &str,
) -> Outcome {
    fx.needs(Features::IMAGES)?;
    let mut pixels = vec![0u8; size.iter().product()];
    if let Some(last) = pixels.last_mut() {
        *last = 77;
    }
    let image = fx.image(
        target,
        Format::new(ChannelOrder::R, ChannelType::Uint8),
        size,
        Access::Read,
        &pixels,
    )?;
    let kernel = fx.kernel(
        &format!("global uint *out, read_only {c_type} image"),
        &format!("*out = read_imageui(image, {last}).x;"),
    )?;
    equal(&fx.run_single(&kernel, 1, &[&image])?, [77u32])
}

fn pixels(fx: &Fixture<'_>, count: usize, access: Access) -> Outcome<Vec<Image>> {
    (0..count as u32)
        .map(|n| fx.image(Target::Texture2d, R32_UINT, [1; 3], access, &[n]))
        .collect()
}

fn arguments<T: Argument>(values: &[T]) -> Vec<&dyn Argument> {
    values.iter().map(|value| value as _).collect()
}

/// A kernel reaches many buffers through addresses in memory. No cap limits their number.
fn indirect_buffers(fx: &Fixture<'_>) -> Outcome {
    const COUNT: usize = 300;
    need(fx.caps().fixed_addresses, "resource_get_address")?;
    let body = "*(global uint *)(size_t)table[get_global_id(0)] = get_global_id(0);";
    let kernel = fx.kernel("global const ulong *table", body)?;
    let mut buffers = Vec::new();
    let mut table = Vec::new();
    for _ in 0..COUNT {
        let buffer = fx.output::<u32>(1)?.0;
        table.push(fx.context()?.core.publish_address(0, &buffer)?);
        buffers.push(buffer);
    }
    kernel
        .core
        .set_indirect(crate::core::IndirectList::DevicePointers, &buffers);
    fx.launch(&kernel, WorkSize::linear(COUNT, 1), &[&fx.buffer(&table)?])?;
    let mut stored = Vec::new();
    for buffer in &buffers {
        stored.extend(fx.queue()?.contents::<u32>(buffer)?);
    }
    equal(&stored, 0..COUNT as u32)
}

pub(super) fn limit(rung: &mut Builder) {
    let suspect = "max_threads_per_block, get_compute_state_info";
    rung.add("max_threads_per_block", suspect, |fx| {
        block(fx, |caps, threads| {
            let width = threads.min(caps.max_block_size[0] as usize);
            [
                width,
                (threads / width).min(caps.max_block_size[1] as usize),
                1,
            ]
        })
    });
    for (axis, name) in ["x", "y", "z"].into_iter().enumerate() {
        let suspect = "pipe_compute_caps::max_block_size";
        rung.add(format!("max_block_size-{name}"), suspect, move |fx| {
            block(fx, |caps, threads| {
                along(axis, threads.min(caps.max_block_size[axis] as usize))
            })
        });
        let suspect = "pipe_compute_caps::max_grid_size";
        rung.add(format!("max_grid_size-{name}"), suspect, move |fx| {
            let workgroups =
                u64::from(fx.caps().max_grid_size[axis]).min(fx.caps().max_groups) as u32;
            let body = format!(
                "if (get_group_id({axis}) == {}u) *out = get_group_id({axis});",
                workgroups - 1
            );
            let kernel = fx.kernel("global uint *out", &body)?;
            let size = WorkSize::new(along(axis, workgroups as usize), [1; 3]);
            equal(&fx.results(&kernel, size, 1, &[])?, [workgroups - 1])
        });
    }
    let suspect = "pipe_compute_caps::max_local_size";
    rung.add("max_local_size-static", suspect, |fx| {
        let dwords = fx.caps().max_local_size as usize / 4;
        let kernel = fx.kernel(
            "global uint *out",
            &format!("volatile local uint s[{dwords}];\n{}", fill_shared(dwords)),
        )?;
        equal(&fx.run_single(&kernel, 1, &[])?, [0u32])
    });
    let suspect = "pipe_compute_caps::max_local_size";
    rung.add("max_local_size-variable", suspect, |fx| {
        let dwords = fx.caps().max_local_size as usize / 4;
        let kernel = fx.kernel(
            "global uint *out, volatile local uint *s",
            &fill_shared(dwords),
        )?;
        equal(
            &fx.run_single(&kernel, 1, &[&Local::<u32>(dwords)])?,
            [0u32],
        )
    });
    let suspect = "pipe_shader_caps::max_const_buffer0_size";
    rung.add("max_const_buffer0_size", suspect, |fx| {
        // Some drivers claim gigabytes, and a kernel's arguments are never that large.
        let rows = fx.caps().max_const_buffer0_size.min(1 << 16) as usize / 64 - 1;
        let preamble = format!("struct table {{ uint16 rows[{rows}]; }};");
        let kernel = fx.program(
            &preamble,
            "global uint *out, struct table t",
            &format!("*out = t.rows[{}].sf;", rows - 1),
        )?;
        let dwords = noise::<u32>(16 * rows);
        equal(
            &fx.run_single(&kernel, 1, &[&Bytes(bytemuck::cast_slice(&dwords))])?,
            [dwords[16 * rows - 1]],
        )
    });
    let suspect = "pipe_compute_caps::max_mem_alloc_size, resource_create";
    rung.add("max_mem_alloc_size", suspect, |fx| {
        let size = fx.caps().max_mem_alloc_size as u32;
        let buffer = create_buffer(fx, size, false)?;
        let mut pipe = fx.pipe()?;
        pipe.buffer_subdata(&buffer, size - 4, &[1, 2, 3, 4])?;
        equal(&read(&mut *pipe, &buffer, size - 4, 4)?, [1, 2, 3, 4])
    });

    let suspect = "pipe_caps::max_texture_2d_size";
    rung.add("max_texture_2d_size", suspect, |fx| {
        let size = fx.caps().max_texture_2d_size as usize;
        let corner = |size: [usize; 3]| {
            far_corner(
                fx,
                Target::Texture2d,
                "image2d_t",
                size,
                &format!("(int2)({}, {}) - 1", size[0], size[1]),
            )
        };
        corner([size, 2, 1])?;
        corner([2, size, 1])
    });
    let suspect = "pipe_caps::max_texture_3d_levels";
    rung.add("max_texture_3d_levels", suspect, |fx| {
        let size = fx.caps().max_texture_3d_extent()[2] as usize;
        far_corner(
            fx,
            Target::Texture3d,
            "image3d_t",
            [2, 2, size],
            &format!("(int4)(1, 1, {size} - 1, 0)"),
        )
    });
    let suspect = "pipe_caps::max_texture_array_layers";
    rung.add("max_texture_array_layers", suspect, |fx| {
        let layers = fx.caps().max_texture_array_layers as usize;
        far_corner(
            fx,
            Target::Texture2dArray,
            "image2d_array_t",
            [2, 2, layers],
            &format!("(int4)(1, 1, {layers} - 1, 0)"),
        )
    });
    let suspect = "pipe_caps::max_texel_buffer_elements";
    rung.add("max_texel_buffer_elements", suspect, |fx| {
        let count = u64::from(fx.caps().max_texel_buffer_elements)
            .min(fx.caps().max_mem_alloc_size / 16) as usize;
        need(count != 0, "buffer images")?;
        far_corner(
            fx,
            Target::Buffer,
            "image1d_buffer_t",
            [count, 1, 1],
            &format!("{count} - 1"),
        )
    });
    let suspect = "pipe_shader_caps::max_sampler_views, set_sampler_views";
    rung.add("max_sampler_views", suspect, |fx| {
        fx.needs(Features::IMAGES)?;
        let count = fx.caps().max_sampler_views as usize;
        let parameters = format!(
            "global uint *out, {}",
            numbered(count, ", ", |n| format!("image2d_t i{n}"))
        );
        let kernel = fx.kernel(
            &parameters,
            &numbered(count, " ", |n| {
                format!("out[{n}] = read_imageui(i{n}, (int2)0).x;")
            }),
        )?;
        equal(
            &fx.run_single(
                &kernel,
                count,
                &arguments(&pixels(fx, count, Access::Read)?),
            )?,
            0..count as u32,
        )
    });
    let suspect = "pipe_shader_caps::max_shader_images, set_shader_images";
    rung.add("max_shader_images", suspect, |fx| {
        fx.needs(Features::IMAGES)?;
        let count = fx.caps().max_shader_images as usize;
        let parameters = numbered(count, ", ", |n| format!("write_only image2d_t i{n}"));
        let kernel = fx.kernel(
            &parameters,
            &numbered(count, " ", |n| {
                format!("write_imageui(i{n}, (int2)0, {n} + 1000);")
            }),
        )?;
        let images = pixels(fx, count, Access::Write)?;
        fx.launch(&kernel, WorkSize::SINGLE, &arguments(&images))?;
        let written = images
            .iter()
            .map(|image| Ok(fx.queue()?.read_image::<u32>(image)?[0]));
        equal(
            &written.collect::<Outcome<Vec<_>>>()?,
            1000..1000 + count as u32,
        )
    });
    let suspect = "pipe_shader_caps::max_texture_samplers, bind_sampler_states";
    rung.add("max_texture_samplers", suspect, |fx| {
        let image = ramp(fx)?;
        let count = fx.caps().max_texture_samplers as usize;
        let parameters = format!(
            "global float *out, image2d_t image, {}",
            numbered(count, ", ", |n| format!("sampler_t s{n}"))
        );
        let kernel = fx.kernel(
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
        let results = fx.run_single(
            &kernel,
            count,
            &[vec![&image as _], arguments(&samplers)].concat(),
        )?;
        equal(
            &results,
            (0..count).map(|n| if n % 3 == 0 { 0.0f32 } else { 4.0 }),
        )
    });
    let suspect = "set_global_binding with hundreds of buffers, pipe_grid_info::globals";
    rung.add("indirect-buffers", suspect, indirect_buffers);
}
