//! Launches through the Rust API, with every type of argument.

use trefoil::pipe::{Access, Addressing, ChannelOrder, ChannelType, Format, Sampler};
use trefoil::{Buffer, Bytes, Kernel, Local};

use crate::{count_allocations, mesa, BURSTS, ROUNDS};

const SOURCE: &str = "
    typedef struct { int values[64]; } large;

    kernel void add(global int *sum, large s, char c, local int *temporary,
                    read_only image2d_t image, sampler_t sampler) {
        *temporary = s.values[63] + c + read_imagei(image, sampler, (int2)(0)).x;
        *sum += *temporary;
    }

    kernel void subtract(global int *sum, int amount) { *sum -= amount; }";

pub fn launches(driver: &str) -> usize {
    let (context, queue) = mesa::open(driver, &[]);
    let program = context.build(SOURCE, "").unwrap();
    let mut add = program.kernel("add").unwrap().global([1]);
    let mut subtract = program.kernel("subtract").unwrap().global([1]);
    let sums = [(); 2].map(|()| context.buffer(&[0]).unwrap());
    let format = Format::new(ChannelOrder::R, ChannelType::Sint32);
    let image = context.image(format, [1, 1], Access::Read, &[100]).unwrap();
    let sampler = Sampler {
        normalized: false,
        addressing: Addressing::None,
        linear: false,
    };
    let enqueue_add = |add: &mut Kernel, sum: &Buffer<i32>, value: i32| {
        let values = [value; 64];
        let large = Bytes(bytemuck::bytes_of(&values));
        let arguments = (sum, large, 1i8, Local::<i32>(1), &image, sampler);
        add.enqueue(&queue, arguments).unwrap();
    };

    // Warm up with as long a backlog as a burst can have, of the kernel with the larger snapshot.
    let gate = [context.user_event()];
    let mut held = add.clone().after(&gate);
    for _ in 0..2 * ROUNDS {
        enqueue_add(&mut held, &sums[0], 0);
    }
    gate[0].signal().unwrap();
    queue.finish().unwrap();

    // Kernels, buffers and values all change from one launch to the next.
    let allocations = count_allocations(|| {
        for round in 0..ROUNDS {
            let sum = &sums[round as usize % 2];
            enqueue_add(&mut add, sum, round);
            subtract.enqueue(&queue, (sum, round)).unwrap();
        }
        queue.finish().unwrap();
    });
    assert_eq!(queue.read(&sums[1]).unwrap(), [BURSTS * ROUNDS / 2 * 101]);
    allocations
}
