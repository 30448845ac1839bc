//! Several commands in a row, with no wait between them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::fixture::{Fixture, WorkSize};
use super::image::R32_UINT;
use super::outcome::{equal, need, require, Outcome};
use super::sampler::{ramp, sample, NEAREST};
use super::Builder;
use crate::core::{
    Command, Contents, Event, Location, Memory, QueueOptions, Recording, Stage, Status, Step,
    Strided, Value,
};
use crate::pipe::{Access, Addressing, Sampler, Target};
use crate::{core, Kernel, Local, Queue};

/// Enough work-items that a GPU is still at one launch when it comes to the next.
const COUNT: usize = 1 << 16;
const MANY: WorkSize = WorkSize::linear(COUNT, 64);

/// Each work-item adds one to the element at the other end, which another work-group wrote.
fn mirror(fx: &Fixture<'_>) -> Outcome<Kernel> {
    let body = "out[get_global_id(0)] = in[get_global_size(0) - 1 - get_global_id(0)] + 1;";
    Ok(MANY.apply(fx.kernel("global uint *out, global const uint *in", body)?))
}

fn launch_after_launch(fx: &Fixture<'_>) -> Outcome {
    let mut kernel = mirror(fx)?;
    let buffers = [fx.buffer(&[0u32; COUNT])?, fx.buffer(&[0u32; COUNT])?];
    for round in 0..16 {
        kernel.enqueue(fx.queue()?, (&buffers[1 - round % 2], &buffers[round % 2]))?;
    }
    equal(&fx.read(&buffers[0])?, [16; COUNT])
}

fn transfers_between_launches(fx: &Fixture<'_>) -> Outcome {
    let mut kernel = mirror(fx)?;
    let queue = fx.queue()?;
    let input = fx.output::<u32>(COUNT)?;
    let outputs = [
        fx.output::<u32>(COUNT)?,
        fx.output(COUNT)?,
        fx.output(COUNT)?,
    ];
    for (value, out) in (0u32..).zip(&outputs) {
        if value == 1 {
            queue.write(&input, &[value; COUNT])?;
        } else {
            queue.fill(&input, value)?;
        }
        kernel.enqueue(queue, (out, &input))?;
    }
    for (value, out) in (1..).zip(&outputs) {
        equal(&fx.read(out)?, [value; COUNT])?;
    }
    Ok(())
}

fn image_after_image(fx: &Fixture<'_>) -> Outcome {
    let image = || {
        fx.image(
            Target::Texture2d,
            R32_UINT,
            [256, 256, 1],
            Access::ReadWrite,
            &[0u32; COUNT],
        )
    };
    let body = "
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imageui(out, at, read_imageui(in, 255 - at) + 1);";
    let images = [image()?, image()?];
    let kernel = fx.kernel("write_only image2d_t out, read_only image2d_t in", body)?;
    let mut kernel = WorkSize::new([256, 256, 1], [8, 8, 1]).apply(kernel);
    for round in 0..8 {
        kernel.enqueue(fx.queue()?, (&images[1 - round % 2], &images[round % 2]))?;
    }
    equal(&fx.queue()?.read_image::<u32>(&images[0])?, [8; COUNT])
}

/// A buffer that the host has never written, and a launch after `start` that fills it with ones.
fn filled_by_a_launch(fx: &Fixture<'_>, start: &Arc<Event>) -> Outcome<Arc<Memory>> {
    let context = &fx.context()?.core;
    let buffer = Memory::buffer(
        context,
        4 * COUNT,
        Access::ReadWrite,
        Contents::Undefined,
        false,
    )?;
    let kernel = fx.kernel("global uint *out", "out[get_global_id(0)] = 1;")?;
    kernel.core.set_arg(0, Value::Memory(&buffer, 0))?;
    let queue = fx.queue()?;
    let launch = kernel.core.launch(&queue.0, &MANY.request())?;
    queue.submit("check", launch, std::slice::from_ref(start));
    Ok(buffer)
}

/// Writes twos over the last dwords of a buffer that only a launch has written: `rows` rows of
/// four, with a gap of four after each.
fn write_after_launch(fx: &Fixture<'_>, rows: usize) -> Outcome {
    // A queue that ran out of commands would flush between the two.
    let start = Event::user(&fx.context()?.core);
    let buffer = filled_by_a_launch(fx, &start)?;
    let first = COUNT - 8 * rows;
    let extent = [16, rows, 1];
    let twos = Memory::stage(bytemuck::cast_slice(&vec![2u32; 4 * rows]))?;
    let from = Location::Host(twos, Strided::tight(extent));
    let layout = Strided::new([4 * first, 0, 0], [32, 0], extent)?;
    let to = Location::bytes(&buffer, layout, extent)?;
    let queue = fx.queue()?;
    queue.submit("check", Command::copy(from, to, extent)?, &[]);
    start.set_user_status(Status::COMPLETE)?;
    let expected = (0..COUNT).map(|i| if i >= first && i % 8 < 4 { 2u32 } else { 1 });
    equal(&queue.contents(&buffer)?, expected)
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
    let suspect = "set_constant_buffer, whose contents must outlive the next call";
    rung.add("blob-per-launch", suspect, |fx| {
        let kernel = fx.kernel("global uint *out, uint i", "out[i] = i;")?;
        let out = fx.output::<u32>(600)?;
        let mut kernel = WorkSize::SINGLE.apply(kernel);
        for i in 0..600u32 {
            kernel.enqueue(fx.queue()?, (&out, i))?;
        }
        equal(&fx.read(&out)?, 0..600)
    });
    rung.add("other-context", "flush, fence_finish", |fx| {
        let mut kernel = mirror(fx)?;
        let other = fx.context()?.queue(fx.device)?;
        let first = fx.buffer(&[0u32; COUNT])?;
        let second = fx.output::<u32>(COUNT)?;
        let done = kernel.run(fx.queue()?, (&second, &first))?;
        kernel.after(&[done]).run(&other, (&first, &second))?;
        equal(&other.read(&first)?, [2; COUNT])
    });
    let suspect = "set_global_binding, which must add each buffer to its valid_buffer_range";
    rung.add("write-after-launch", suspect, |fx| {
        write_after_launch(fx, 1)
    });
    rung.add("rectangle-keeps-gaps", suspect, |fx| {
        write_after_launch(fx, 16)
    });
}

pub(super) fn query(rung: &mut Builder) {
    let suspect = "get_timestamp, which counts nanoseconds";
    rung.add("clock-rate", suspect, |fx| {
        need(fx.caps().timer_resolution != 0, "query_timestamp")?;
        let outer = Instant::now();
        let before = fx.screen().get_timestamp();
        std::thread::sleep(Duration::from_millis(20));
        let passed = Duration::from_nanos(fx.screen().get_timestamp().saturating_sub(before));
        let most = outer.elapsed();
        let range = Duration::from_millis(10)..2 * most;
        require(
            range.contains(&passed),
            "the clock ran at the wrong rate",
            format!("{range:?}"),
            passed,
        )
    });
    let suspect = "PIPE_QUERY_TIMESTAMP, whose clock is that of get_timestamp";
    rung.add("same-clock", suspect, |fx| {
        const SLACK: u64 = 10_000_000;
        need(fx.caps().timer_resolution != 0, "query_timestamp")?;
        let mut pipe = fx.pipe()?;
        let before = fx.screen().get_timestamp();
        let query = pipe.query_timestamp()?;
        let time = pipe.get_query_result(query)?;
        let range = before.saturating_sub(SLACK)..fx.screen().get_timestamp() + SLACK;
        require(
            range.contains(&time),
            "the query's time is not between its start and its end",
            format!("{range:?}"),
            time,
        )
    });
    rung.add("round-a-launch", "end_query, get_query_result", |fx| {
        let options = QueueOptions {
            profiling: true,
            ..QueueOptions::default()
        };
        let queue = Queue(core::Queue::new(
            &fx.context()?.core,
            &fx.device.0,
            options,
        )?);
        let event = mirror(fx)?.run(
            &queue,
            (&fx.output::<u32>(COUNT)?, &fx.output::<u32>(COUNT)?),
        )?;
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

fn no_image_after_image(fx: &Fixture<'_>) -> Outcome {
    let image = fx.image(Target::Texture2d, R32_UINT, [1; 3], Access::Write, &[0u32])?;
    let paint = fx.kernel(
        "write_only image2d_t image",
        "write_imageui(image, (int2)0, 3);",
    )?;
    fx.launch(&paint, WorkSize::SINGLE, &[&image])?;
    let plain = fx.kernel("global uint *out", "*out = 5;")?;
    equal(&fx.run_single(&plain, 1, &[])?, [5u32])?;
    equal(&fx.queue()?.read_image::<u32>(&image)?, [3])
}

/// A kernel's limits are asked for as it is first enqueued, while another is bound and pending.
fn launch_after_query(fx: &Fixture<'_>) -> Outcome {
    let queue = fx.queue()?;
    let out = fx.buffer(&[0u32])?;
    let add = WorkSize::SINGLE.apply(fx.kernel("global uint *out", "*out += 1;")?);
    // The query goes to the queue's own context only if that is idle, so try several times.
    for _ in 0..3 {
        let mut triple = WorkSize::SINGLE.apply(fx.kernel("global uint *out", "*out *= 3;")?);
        fx.launch(&add, WorkSize::SINGLE, &[&out])?;
        fx.in_one_batch(|gate| {
            add.clone().after(gate).enqueue(queue, (&out,))?;
            Ok(triple.enqueue(queue, (&out,))?)
        })?;
    }
    equal(&fx.read(&out)?, [78])
}

/// Nothing but the size of shared memory differs between the launches, not even the blob.
fn shared_size_alone_grows(fx: &Fixture<'_>) -> Outcome {
    let most = fx.caps().max_local_size.min(16 << 10) / 4;
    let body = "
        uint count = counts[0], wrong = 0;
        for (uint n = 0; n < count; n++) s[n] = n + 1;
        for (uint n = 0; n < count; n++) wrong += s[n] != n + 1;
        counts[0] = counts[1];
        counts[1] = wrong;";
    let kernel = fx.kernel("global uint *counts, volatile local uint *s", body)?;
    let counts = fx.buffer(&[64, most])?;
    fx.in_one_batch(|gate| {
        let mut kernel = WorkSize::SINGLE.apply(kernel).after(gate);
        for count in [64, most as usize] {
            kernel.enqueue(fx.queue()?, (&counts, Local::<u32>(count)))?;
        }
        Ok(())
    })?;
    equal(&fx.read(&counts)?, [0, 0])
}

fn view_after_upload(fx: &Fixture<'_>) -> Outcome {
    let body = "*out = read_imageui(image, (int2)0).x;";
    let kernel = fx.kernel("global uint *out, read_only image2d_t image", body)?;
    let image = fx.image(Target::Texture2d, R32_UINT, [1; 3], Access::Read, &[1u32])?;
    let out = fx.output::<u32>(1)?;
    fx.launch(&kernel, WorkSize::SINGLE, &[&out, &image])?;

    let (to, extent) = image.0.everything()?;
    let from = Location::Host(Memory::stage(&2u32.to_ne_bytes())?, Strided::tight(extent));
    let other_queue = fx.context()?.queue(fx.device)?;
    other_queue
        .submit("write", Command::Copy { from, to, extent }, &[])
        .wait()?;
    fx.launch(&kernel, WorkSize::SINGLE, &[&out, &image])?;
    equal(&fx.read(&out)?, [2])
}

pub(super) fn rebind(rung: &mut Builder) {
    let suspect = "launch_grid, which must leave all bindings in place";
    rung.add("nothing", suspect, |fx| {
        let kernel = fx.kernel("global uint *out", "*out += 1;")?;
        let out = fx.buffer(&[0u32])?;
        for _ in 0..4 {
            fx.launch(&kernel, WorkSize::SINGLE, &[&out])?;
        }
        equal(&fx.read(&out)?, [4])
    });
    rung.add("blob", "set_constant_buffer", |fx| {
        let kernel = fx.kernel("global uint *out, uint i", "out[i] = i;")?;
        let out = fx.output::<u32>(4)?;
        let mut kernel = WorkSize::SINGLE.apply(kernel);
        for i in 0..4u32 {
            kernel.enqueue(fx.queue()?, (&out, i))?;
        }
        equal(&fx.read(&out)?, 0..4)
    });
    rung.add("globals", "set_global_binding", launch_after_launch);
    rung.add(
        "globals-round-transfers",
        "set_global_binding, memory_barrier",
        transfers_between_launches,
    );
    rung.add("compute-state", "bind_compute_state", |fx| {
        let kernels = [
            fx.kernel("global uint *out", "*out += 1;")?,
            fx.kernel("global uint *out", "*out *= 3;")?,
        ];
        let mut kernels = kernels.map(|kernel| WorkSize::SINGLE.apply(kernel));
        let out = fx.buffer(&[0u32])?;
        for round in 0..6 {
            kernels[round % 2].enqueue(fx.queue()?, (&out,))?;
        }
        equal(&fx.read(&out)?, [39])
    });
    rung.add(
        "images",
        "set_shader_images, set_sampler_views",
        image_after_image,
    );
    let suspect = "set_shader_images, which must forget what unbind_num_trailing_slots covers";
    rung.add("no-image-after-image", suspect, no_image_after_image);
    let suspect = "a sampler view that stays bound while another context writes its texture";
    rung.add("view-after-upload", suspect, view_after_upload);
    let suspect = "get_compute_state_info, which must not bind the state";
    rung.add("launch-after-query", suspect, launch_after_query);
    let suspect =
        "launch_grid, which must notice a new variable_shared_mem with nothing else dirty";
    rung.add("shared-size", suspect, shared_size_alone_grows);
    rung.add("samplers", "bind_sampler_states", |fx| {
        let body = "out[i] = read_imagef(image, sampler, (int2)(9, 0)).x;";
        let kernel = fx.kernel(
            "global float *out, uint i, read_only image2d_t image, sampler_t sampler",
            body,
        )?;
        let image = ramp(fx)?;
        let out = fx.output::<f32>(3)?;
        for (i, addressing) in (0u32..).zip([
            Addressing::ClampToEdge,
            Addressing::Clamp,
            Addressing::ClampToEdge,
        ]) {
            fx.launch(
                &kernel,
                WorkSize::SINGLE,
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
        equal(&fx.read(&out)?, [4.0, 0.0, 4.0])
    });
    let suspect = "set_global_binding, memory_barrier";
    rung.add("command-buffer", suspect, |fx| {
        let kernel = mirror(fx)?.core;
        let queue = fx.queue()?;
        let mut recording = Recording::default();
        let buffers = [fx.buffer(&[0u32; COUNT])?, fx.buffer(&[0u32; COUNT])?];
        for [out, input] in [[1, 0], [0, 1]] {
            kernel.set_arg(0, Value::Memory(&buffers[out].0, 0))?;
            kernel.set_arg(1, Value::Memory(&buffers[input].0, 0))?;
            let range = MANY.request();
            recording.add(Some(Step::new(kernel.launch(&queue.0, &range)?)?))?;
        }
        recording.finalize()?;
        for _ in 0..3 {
            queue.submit("check", recording.command()?, &[]);
        }
        equal(&fx.read(&buffers[0])?, [6; COUNT])
    });
    let suspect = "sampler_view_release, delete_compute_state, resource_destroy";
    rung.add("after-release", suspect, |fx| {
        for _ in 0..3 {
            equal(&sample(fx, &ramp(fx)?, NEAREST, &[2.5])?, [3.0])?;
        }
        Ok(())
    });
}
