//! The Rust API on llvmpipe: blurs an image through local memory, and checks it against the host.

use std::error::Error;

use trefoil::pipe::{Access, ChannelOrder, ChannelType, Format};
use trefoil::{Context, Device, Local, Settings};

const SOURCE: &str = "
    constant sampler_t edge =
        CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;

    // Averages each pixel with its right neighbour within an 8x8 tile, wrapping round.
    kernel void blur(read_only image2d_t in, write_only image2d_t out, float gain,
                     local float *tile) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        int x = get_local_id(0), row = get_local_id(1) * 8;
        tile[row + x] = read_imagef(in, edge, at).x;
        barrier(CLK_LOCAL_MEM_FENCE);
        write_imagef(out, at, gain * (tile[row + x] + tile[row + (x + 1) % 8]) / 2);
    }";

fn main() -> Result<(), Box<dyn Error>> {
    let settings = Settings::from_env()
        .clone()
        .with("RUSTICL_ENABLE", "llvmpipe")?;
    let screen = trefoil::mesa_screens(&settings)
        .pop()
        .ok_or("this Mesa was built without llvmpipe")?;
    let device = Device::new(screen, &settings)?;
    let context = Context::new(&[&device])?;
    let queue = context.queue(&device)?;

    let w = 32;
    let h = 24;
    let format = Format::new(ChannelOrder::R, ChannelType::Float);
    let pixels: Vec<f32> = (0..w * h).map(|i| (i * i % 101) as f32).collect();
    let input = context.image(format, [w, h], Access::Read, &pixels)?;
    let output = context.image(format, [w, h], Access::Write, &vec![0f32; w * h])?;

    // All but the first 8 rows, and not before the gate opens.
    let program = context.build(SOURCE, "")?;
    let events = [context.user_event()];
    let done = program
        .kernel("blur")?
        .global([w, h - 8])
        .local([8, 8])
        .offset([0, 8])
        .after(&events)
        .run(&queue, (&input, &output, 2.0f32, Local::<f32>(64)))?;
    events[0].signal()?;
    done.wait()?;

    let expected = (0..w * h).map(|i| {
        if i < 8 * w {
            0.0
        } else {
            pixels[i] + pixels[i / 8 * 8 + (i + 1) % 8]
        }
    });
    assert_eq!(
        queue.read_image::<f32>(&output)?,
        expected.collect::<Vec<_>>()
    );
    println!(
        "Blurred {w}x{h} pixels on {}, and every one is right.",
        device.caps().name
    );
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}
