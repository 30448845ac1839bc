//! What `./dev demo` shows: checked kernels on the first device, then one launch down to the pipe.

use std::error::Error;
use std::sync::atomic::{AtomicBool, Ordering};

use trefoil::pipe::{
    layers, Access, Addressing, ChannelOrder, ChannelType, Features, Format, Sampler,
};
use trefoil::{Context, Device, Local, Queue, Settings};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const SOURCE: &str = "
    kernel void scale(global float *data, char shift, short stride, float3 gain, int unused) {
        size_t i = get_global_id(0) * stride;
        data[i] = data[i] * (gain.x + gain.y + gain.z) + shift;
    }

    kernel void sum(global int *sums, global const int *values, local int *partial) {
        size_t id = get_local_id(0);
        partial[id] = values[get_global_id(0)];
        for (size_t step = get_local_size(0) / 2; step; step /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (id < step) partial[id] += partial[id + step];
        }
        if (!id) sums[get_group_id(0)] = partial[0];
    }

    #ifdef __IMAGE_SUPPORT__
    kernel void mirror(read_only image2d_t in, sampler_t sampler, write_only image2d_t out) {
        int x = get_global_id(0), y = get_global_id(1);
        int2 from = (int2)(get_image_width(in) - 1 - x, y);
        write_imageui(out, (int2)(x, y), read_imageui(in, sampler, from));
    }
    #endif";

static TRACING: AtomicBool = AtomicBool::new(false);

fn check<T: PartialEq>(what: &str, got: Vec<T>, expected: impl Iterator<Item = T>) -> Outcome {
    let count = got.len();
    if !got.into_iter().eq(expected) {
        return Err(format!("{what}: wrong results").into());
    }
    println!("  {what}: all {count} results are right");
    Ok(())
}

fn sum(context: &Context, queue: &Queue) -> Outcome {
    let values: Vec<i32> = (0..1 << 16).map(|i| i % 1000 - 500).collect();
    let input = context.buffer(&values)?;
    let sums = context.buffer(&vec![0; values.len() / 64])?;
    context
        .kernel("sum")?
        .global([values.len()])
        .local([64])
        .run(queue, (&sums, &input, Local::<i32>(64)))?;
    check(
        "sum, with local memory and barriers",
        queue.read(&sums)?,
        values.chunks(64).map(|group| group.iter().sum()),
    )
}

fn mirror(context: &Context, queue: &Queue) -> Outcome {
    let format = Format::new(ChannelOrder::Rgba, ChannelType::Uint8);
    let size = [48, 32];
    let pixels: Vec<u32> = (0..48 * 32)
        .map(|i: u32| i.wrapping_mul(2_654_435_761))
        .collect();
    let input = context.image(format, size, Access::Read, &pixels)?;
    let output = context.image(format, size, Access::Write, &vec![0u32; pixels.len()])?;
    let sampler = Sampler {
        normalized: false,
        addressing: Addressing::ClampToEdge,
        linear: false,
    };
    context
        .kernel("mirror")?
        .global(size)
        .run(queue, (&input, sampler, &output))?;
    check(
        "mirror, with images and a sampler",
        queue.read_image(&output)?,
        pixels.chunks(48).flat_map(|row| row.iter().rev().copied()),
    )
}

fn traced_scale(context: &Context, queue: &Queue) -> Outcome {
    let data = context.buffer(&[1.0f32; 128])?;
    let mut scale = context.kernel("scale")?.global([64]).local([32]);
    let parameters = "global float *data, char shift, short stride, float3 gain, int unused";
    println!("\nkernel void scale({parameters})");
    for (shift, heading) in [
        (-1i8, "Its first launch, with the input blob:"),
        (5, "A second, in which only `shift` differs:"),
    ] {
        println!("\n{heading}");
        TRACING.store(true, Ordering::Relaxed);
        scale
            .run(queue, (&data, shift, 2i16, [0.5f32, 1.0, 1.5], 0))?
            .wait()?;
        TRACING.store(false, Ordering::Relaxed);
    }
    println!();
    check(
        "scale, with padded scalars and a vector",
        queue.read(&data)?,
        [11.0, 1.0].into_iter().cycle().take(128),
    )
}

fn main() -> Outcome {
    let settings = Settings::from_env();
    let screen = trefoil::mesa_screens(settings)
        .into_iter()
        .next()
        .ok_or("no driver found a device")?;
    let screen = layers::trace(screen, |line| {
        if TRACING.load(Ordering::Relaxed) && line.starts_with(' ') {
            println!("{line}");
        }
    });
    let device = Device::new(screen, settings)?;
    let caps = device.caps();
    println!(
        "Device: {} (Gallium driver {}, {}-bit addresses)\n",
        caps.name, caps.driver, caps.abi.address_bits
    );

    let context = Context::new(&[&device])?;
    let queue = context.queue(&device)?;
    let _program = context.build(SOURCE, "")?;
    sum(&context, &queue)?;
    if caps.features.contains(Features::IMAGES) {
        mirror(&context, &queue)?;
    }
    // A queue of its own, so that no earlier kernel's bindings show in the calls.
    traced_scale(&context, &context.queue(&device)?)
}

#[test]
fn runs() {
    main().unwrap();
}
