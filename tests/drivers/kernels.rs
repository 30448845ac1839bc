//! Each kind of binding, and the order of commands, by their results.

use trefoil::pipe::{Access, Addressing, ChannelOrder, ChannelType, Format, Sampler};
use trefoil::{Context, ErrorKind, Kernel, Local, Queue};

on_each_driver!(
    launch_fill_launch_stays_ordered,
    dependent_launches_stay_ordered,
    local_sizes_can_keep_changing,
    images_and_samplers_find_their_slots,
    images_in_three_dimensions,
    what_cannot_run_fails_to_build_and_says_why,
);

fn kernel(context: &Context, source: &str) -> Kernel {
    context.build(source, "").unwrap().kernel("k").unwrap()
}

fn launch_fill_launch_stays_ordered(context: &Context, queue: &Queue) {
    // Slow enough on a GPU for a missing barrier to show.
    let source = "
        kernel void k(global uint *data, global uint *sums, uint rounds) {
            size_t i = get_global_id(0);
            uint x = data[i];
            sums[i] += x;
            while (rounds--) x = x * 1664525 + 1013904223;
            data[i] = x | 1u << 31;
        }";
    let zeros = vec![0u32; 1 << 16];
    let data = context.buffer(&zeros).unwrap();
    let sums = context.buffer(&zeros).unwrap();
    let mut kernel = kernel(context, source).global([zeros.len()]);
    for value in 1..=40 {
        kernel.enqueue(queue, (&data, &sums, 200u32)).unwrap();
        queue.fill(&data, value).unwrap();
    }
    assert!(queue
        .read(&sums)
        .unwrap()
        .iter()
        .all(|&sum| sum == (1..40).sum()));
    assert!(queue.read(&data).unwrap().iter().all(|&value| value == 40));
}

fn dependent_launches_stay_ordered(context: &Context, queue: &Queue) {
    const COUNT: usize = 1 << 14;
    let source = "
        kernel void k(global uint *to, global uint *from) {
            size_t i = get_global_id(0);
            to[i] = from[get_global_size(0) - 1 - i] + 1;
        }";
    let start: Vec<u32> = (0..COUNT as u32).collect();
    let mut kernel = kernel(context, source).global([COUNT]);
    let buffers = [(); 2].map(|()| context.buffer(&start).unwrap());
    // More than one batch of them.
    for round in 0..1200 {
        let arguments = (&buffers[1 - round % 2], &buffers[round % 2]);
        kernel.enqueue(queue, arguments).unwrap();
    }
    assert!(queue
        .read(&buffers[0])
        .unwrap()
        .into_iter()
        .eq((1200..).take(COUNT)));
}
fn local_sizes_can_keep_changing(context: &Context, queue: &Queue) {
    let source = "
        __attribute__((reqd_work_group_size(4, 1, 1)))
        kernel void k(global int *out, local int *given, int count) {
            local int own[4];
            own[get_local_id(0)] = 1000;
            for (int i = get_local_id(0); i < count; i += 4) given[i] = i;
            barrier(CLK_LOCAL_MEM_FENCE);
            *out = own[3] + given[count - 1] + given[count / 2];
        }";
    let mut kernel = kernel(context, source).global([4]);
    let out = context.buffer(&[0]).unwrap();
    for count in [1, 9, 4000, 17, 8000] {
        kernel
            .run(queue, (&out, Local::<i32>(count as usize), count))
            .unwrap();
        assert_eq!(queue.read(&out).unwrap(), [1000 + count - 1 + count / 2]);
    }
}

fn images_and_samplers_find_their_slots(context: &Context, queue: &Queue) {
    let source = "
        constant sampler_t border =
            CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST | CLK_NORMALIZED_COORDS_FALSE;
        kernel void k(read_only image2d_t unused, write_only image2d_t to, read_only image2d_t a,
                      sampler_t idle, sampler_t given, read_only image2d_t b, global int *facts) {
            write_imagef(to, (int2)(0, 0), read_imagef(a, given, (float2)(1.5f, 0.5f)));
            write_imagef(to, (int2)(1, 0), read_imagef(b, border, (int2)(1, 0)) +
                                           read_imagef(a, border, (int2)(9, 0)));
            facts[0] = get_image_width(b);
            facts[1] = get_image_channel_order(unused) == CLK_R;
            facts[2] = get_image_channel_data_type(to) == CLK_FLOAT;
        }";
    let image = |pixels: &[f32]| {
        context
            .image(
                Format::new(ChannelOrder::R, ChannelType::Float),
                [pixels.len(), 1],
                Access::ReadWrite,
                pixels,
            )
            .unwrap()
    };
    let to = image(&[0.0; 2]);
    let a = image(&[2.0, 4.0]);
    let b = image(&[10.0, 20.0, 30.0]);
    let facts = context.buffer(&[0; 3]).unwrap();
    let repeating = Sampler {
        normalized: true,
        addressing: Addressing::Repeat,
        linear: true,
    };
    let idle = Sampler {
        linear: false,
        ..repeating
    };
    kernel(context, source)
        .global([1])
        .run(queue, (&b, &to, &a, idle, repeating, &b, &facts))
        .unwrap();
    assert_eq!(queue.read_image::<f32>(&to).unwrap(), [3.0, 20.0]);
    assert_eq!(queue.read(&facts).unwrap(), [3, 1, 1]);
}

fn images_in_three_dimensions(context: &Context, queue: &Queue) {
    let source = "
        #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
        kernel void k(write_only image3d_t to, read_only image3d_t from) {
            int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0);
            int4 last = (int4)(get_image_dim(from).xyz - 1, 0);
            write_imageui(to, at, read_imageui(from, last - at));
        }";
    let format = Format::new(ChannelOrder::Rgba, ChannelType::Uint8);
    let pixels = (0..60).map(|i| i * 0x0101_0203).collect::<Vec<u32>>();
    let [to, from] = [Access::Write, Access::Read]
        .map(|access| context.image(format, [5, 4, 3], access, &pixels).unwrap());
    kernel(context, source)
        .global([5, 4, 3])
        .run(queue, (&to, &from))
        .unwrap();
    assert!(queue
        .read_image::<u32>(&to)
        .unwrap()
        .into_iter()
        .eq(pixels.into_iter().rev()));
}
fn what_cannot_run_fails_to_build_and_says_why(context: &Context, _: &Queue) {
    for (source, reason) in [
        ("kernel void k() { oops; }", "undeclared identifier 'oops'"),
        (
            "int f(int); kernel void k(global int *p) { *p = f(1); }",
            "Unresolved external reference to \"f\"",
        ),
        (
            "int f(int n) { return n ? f(n - 1) : 0; }
             kernel void k(global int *p) { *p = f(*p); }",
            "function f is recursive",
        ),
    ] {
        let error = context.build(source, "").err().unwrap();
        assert_eq!(error.kind(), ErrorKind::BuildProgramFailure);
        assert!(error.to_string().contains(reason), "{error}");
    }
}
