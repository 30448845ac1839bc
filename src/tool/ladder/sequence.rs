//! Several commands in a row, with no wait between them.

use std::time::{Duration, Instant};

use super::fixture::{equal, need, require, Fixture, Outcome, Shape};
use super::image::{ramp, sample, NEAREST, WORD};
use super::Builder;
use crate::core::{QueueOptions, RangeRequest, Recording, Stage, Step, Value};
use crate::pipe::{Access, Addressing, Sampler, Target};
use crate::{core, Kernel, Queue};

/// Enough items that a GPU is still at one launch when it comes to the next.
const COUNT: usize = 1 << 16;
const MANY: Shape = Shape::line(COUNT, 64);

/// Each item adds one to the element at the other end, which another group wrote.
fn mirror(b: &Fixture<'_>) -> Outcome<Kernel> {
    let body = "out[get_global_id(0)] = in[get_global_size(0) - 1 - get_global_id(0)] + 1;";
    Ok(MANY.of(b.kernel("global uint *out, global const uint *in", body)?))
}

fn launch_after_launch(b: &Fixture<'_>) -> Outcome {
    let (mut kernel, buffers) = (
        mirror(b)?,
        [b.buffer(&[0u32; COUNT])?, b.buffer(&[0u32; COUNT])?],
    );
    for round in 0..16 {
        kernel.enqueue(b.queue()?, (&buffers[1 - round % 2], &buffers[round % 2]))?;
    }
    equal(&b.read(&buffers[0])?, [16; COUNT])
}

fn transfers_between_launches(b: &Fixture<'_>) -> Outcome {
    let (mut kernel, queue, input) = (mirror(b)?, b.queue()?, b.output::<u32>(COUNT)?);
    let outputs = [b.output::<u32>(COUNT)?, b.output(COUNT)?, b.output(COUNT)?];
    for (value, out) in (0u32..).zip(&outputs) {
        _ = if value == 1 {
            queue.write(&input, &[value; COUNT])?
        } else {
            queue.fill(&input, value)?
        };
        kernel.enqueue(queue, (out, &input))?;
    }
    (1..)
        .zip(&outputs)
        .try_for_each(|(value, out)| equal(&b.read(out)?, [value; COUNT]))
}

fn image_after_image(b: &Fixture<'_>) -> Outcome {
    let image = || {
        b.image(
            Target::Texture2d,
            WORD,
            [256, 256, 1],
            Access::ReadWrite,
            &[0u32; COUNT],
        )
    };
    let body = "int2 at = (int2)(get_global_id(0), get_global_id(1));\nwrite_imageui(out, at, read_imageui(in, 255 - at) + 1);";
    let (images, kernel) = (
        [image()?, image()?],
        b.kernel("write_only image2d_t out, read_only image2d_t in", body)?,
    );
    let mut kernel = Shape([256, 256, 1], [8, 8, 1]).of(kernel);
    for round in 0..8 {
        kernel.enqueue(b.queue()?, (&images[1 - round % 2], &images[round % 2]))?;
    }
    equal(&b.queue()?.read_image::<u32>(&images[0])?, [8; COUNT])
}

pub(super) fn order(rung: &mut Builder) {
    rung.add(
        "launch-launch",
        "memory_barrier, with PIPE_BARRIER_SHADER_BUFFER",
        launch_after_launch,
    );
    rung.add(
        "transfer-launch",
        "memory_barrier, with PIPE_BARRIER_UPDATE_BUFFER",
        transfers_between_launches,
    );
    rung.add(
        "image-texture",
        "memory_barrier, with PIPE_BARRIER_IMAGE and PIPE_BARRIER_TEXTURE",
        image_after_image,
    );
    rung.add(
        "blob-per-launch",
        "set_constant_buffer, whose contents must outlive the next call",
        |b| {
            let (kernel, out) = (
                b.kernel("global uint *out, uint i", "out[i] = i;")?,
                b.output::<u32>(600)?,
            );
            let mut kernel = Shape::ONE.of(kernel);
            (0..600u32).try_for_each(|i| Outcome::Ok(kernel.enqueue(b.queue()?, (&out, i))?))?;
            equal(&b.read(&out)?, 0..600)
        },
    );
    rung.add("other-context", "flush, fence_finish", |b| {
        let (mut kernel, other) = (mirror(b)?, b.context()?.queue(b.device)?);
        let (first, second) = (b.buffer(&[0u32; COUNT])?, b.output::<u32>(COUNT)?);
        let done = kernel.run(b.queue()?, (&second, &first))?;
        kernel.after(&[done]).run(&other, (&first, &second))?;
        equal(&other.read(&first)?, [2; COUNT])
    });
}

pub(super) fn query(rung: &mut Builder) {
    rung.add(
        "clock-rate",
        "get_timestamp, which counts nanoseconds",
        |b| {
            need(b.caps().timer_resolution != 0, "query_timestamp")?;
            let (outer, before) = (Instant::now(), b.screen().get_timestamp());
            std::thread::sleep(Duration::from_millis(20));
            let (passed, most) = (
                Duration::from_nanos(b.screen().get_timestamp().saturating_sub(before)),
                outer.elapsed(),
            );
            let range = Duration::from_millis(10)..2 * most;
            require(
                range.contains(&passed),
                "the clock ran at the wrong rate",
                format!("{range:?}"),
                passed,
            )
        },
    );
    rung.add(
        "same-clock",
        "PIPE_QUERY_TIMESTAMP, whose clock is that of get_timestamp",
        |b| {
            const SLACK: u64 = 10_000_000;
            need(b.caps().timer_resolution != 0, "query_timestamp")?;
            let (mut pipe, before) = (b.pipe()?, b.screen().get_timestamp());
            let query = pipe.query_timestamp()?;
            let time = pipe.get_query_result(query)?;
            let range = before.saturating_sub(SLACK)..b.screen().get_timestamp() + SLACK;
            require(
                range.contains(&time),
                "the query's time is not between its start and its end",
                format!("{range:?}"),
                time,
            )
        },
    );
    rung.add("round-a-launch", "end_query, get_query_result", |b| {
        let options = QueueOptions {
            profiling: true,
            ..QueueOptions::default()
        };
        let queue = Queue(core::Queue::new(&b.context()?.core, &b.device.0, options)?);
        let event = mirror(b)?.run(&queue, (&b.output::<u32>(COUNT)?, &b.output::<u32>(COUNT)?))?;
        event.wait()?;
        let times = [event.0.time(Stage::Started)?, event.0.time(Stage::Ended)?];
        let is_sane = times[0] <= times[1] && times[1] - times[0] < 60_000_000_000;
        require(
            is_sane,
            "the launch's times are implausible",
            "an end soon after the start",
            times,
        )
    });
}

pub(super) fn rebind(rung: &mut Builder) {
    rung.add(
        "nothing",
        "launch_grid, which must leave all bindings in place",
        |b| {
            let (kernel, out) = (
                b.kernel("global uint *out", "*out += 1;")?,
                b.buffer(&[0u32])?,
            );
            (0..4).try_for_each(|_| b.launch(&kernel, Shape::ONE, &[&out]))?;
            equal(&b.read(&out)?, [4])
        },
    );
    rung.add("blob", "set_constant_buffer", |b| {
        let (kernel, out) = (
            b.kernel("global uint *out, uint i", "out[i] = i;")?,
            b.output::<u32>(4)?,
        );
        let mut kernel = Shape::ONE.of(kernel);
        (0..4u32).try_for_each(|i| Outcome::Ok(kernel.enqueue(b.queue()?, (&out, i))?))?;
        equal(&b.read(&out)?, 0..4)
    });
    rung.add("globals", "set_global_binding", launch_after_launch);
    rung.add(
        "globals-round-transfers",
        "set_global_binding, memory_barrier",
        transfers_between_launches,
    );
    rung.add("compute-state", "bind_compute_state", |b| {
        let kernels = [
            b.kernel("global uint *out", "*out += 1;")?,
            b.kernel("global uint *out", "*out *= 3;")?,
        ];
        let (mut kernels, out) = (
            kernels.map(|kernel| Shape::ONE.of(kernel)),
            b.buffer(&[0u32])?,
        );
        (0..6)
            .try_for_each(|round| Outcome::Ok(kernels[round % 2].enqueue(b.queue()?, (&out,))?))?;
        equal(&b.read(&out)?, [39])
    });
    rung.add(
        "images",
        "set_shader_images, set_sampler_views",
        image_after_image,
    );
    rung.add("samplers", "bind_sampler_states", |b| {
        let body = "out[i] = read_imagef(image, sampler, (int2)(9, 0)).x;";
        let kernel = b.kernel(
            "global float *out, uint i, read_only image2d_t image, sampler_t sampler",
            body,
        )?;
        let (image, out) = (ramp(b)?, b.output::<f32>(3)?);
        for (i, addressing) in (0u32..).zip([
            Addressing::ClampToEdge,
            Addressing::Clamp,
            Addressing::ClampToEdge,
        ]) {
            b.launch(
                &kernel,
                Shape::ONE,
                &[
                    &out,
                    &i,
                    &image,
                    &Sampler {
                        addressing,
                        ..NEAREST
                    },
                ],
            )?;
        }
        equal(&b.read(&out)?, [4.0, 0.0, 4.0])
    });
    rung.add(
        "command-buffer",
        "set_global_binding, memory_barrier",
        |b| {
            let (kernel, queue, mut recording) =
                (mirror(b)?.core, b.queue()?, Recording::default());
            let buffers = [b.buffer(&[0u32; COUNT])?, b.buffer(&[0u32; COUNT])?];
            for order in [[1, 0], [0, 1]] {
                (0..2).try_for_each(|index| {
                    kernel.set_arg(index, Value::Memory(&buffers[order[index]].0, 0))
                })?;
                let range = RangeRequest {
                    global: &MANY.0,
                    local: Some(&MANY.1),
                    offset: None,
                };
                recording.add(Some(Step::new(kernel.launch(&queue.0, &range)?)?))?;
            }
            recording.finalize()?;
            (0..3).try_for_each(|_| {
                recording
                    .command()
                    .map(|command| drop(queue.submit("check", command, &[])))
            })?;
            equal(&b.read(&buffers[0])?, [6; COUNT])
        },
    );
    rung.add(
        "after-release",
        "sampler_view_release, delete_compute_state, resource_destroy",
        |b| (0..3).try_for_each(|_| equal(&sample(b, &ramp(b)?, NEAREST, &[2.5])?, [3.0])),
    );
}
