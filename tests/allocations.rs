//! A steady-state launch allocates nothing in Trefoil. Mesa's C calls malloc itself, and is not counted.
//!
//! The count covers every thread, so this file has one test.

#![cfg(feature = "mesa")]

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

use trefoil::pipe::{Access, Addressing, ChannelOrder, ChannelType, Format, Sampler};
use trefoil::{Bytes, Local};

#[path = "support/mesa.rs"]
mod mesa;

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it passes everything on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

const SOURCE: &str = "
    typedef struct { int values[64]; } large;
    kernel void add(global int *sum, large s, char c, local int *room, read_only image2d_t image, sampler_t sampler) {
        *room = s.values[63] + c + read_imagei(image, sampler, (int2)(0)).x;
        *sum += *room;
    }
    kernel void subtract(global int *sum, int amount) { *sum -= amount; }";

#[test]
fn a_steady_state_launch_allocates_nothing() {
    const ROUNDS: i32 = 200;
    let (context, queue) = mesa::open("llvmpipe", &[]);
    let program = context.build(SOURCE, "").unwrap();
    let [mut add, mut subtract] =
        ["add", "subtract"].map(|name| program.kernel(name).unwrap().global([1]));
    let sums = [(); 2].map(|()| context.buffer(&[0]).unwrap());
    let image = context
        .image(
            Format::new(ChannelOrder::R, ChannelType::Sint32),
            [1, 1],
            Access::Read,
            &[100],
        )
        .unwrap();
    let sampler = Sampler {
        normalized: false,
        addressing: Addressing::None,
        linear: false,
    };

    // Warm up with as long a backlog as a burst can have, of the kernel with the larger snapshot.
    let gate = [context.user_event()];
    let mut held = add.clone().after(&gate);
    for _ in 0..2 * ROUNDS {
        held.enqueue(
            &queue,
            (
                &sums[0],
                Bytes(&[0; 256]),
                1i8,
                Local::<i32>(1),
                &image,
                sampler,
            ),
        )
        .unwrap();
    }
    gate[0].signal().unwrap();
    queue.finish().unwrap();

    // Kernels, buffers and values all change from one launch to the next.
    let mut burst = || {
        for round in 0..ROUNDS {
            let (sum, large) = (&sums[round as usize % 2], [round; 64]);
            add.enqueue(
                &queue,
                (
                    sum,
                    Bytes(bytemuck::bytes_of(&large)),
                    1i8,
                    Local::<i32>(1),
                    &image,
                    sampler,
                ),
            )
            .unwrap();
            subtract.enqueue(&queue, (sum, round)).unwrap();
        }
        queue.finish().unwrap();
    };
    burst();

    let before = ALLOCATIONS.load(Ordering::Relaxed);
    (0..5).for_each(|_| burst());
    assert_eq!(ALLOCATIONS.load(Ordering::Relaxed) - before, 0);
    assert_eq!(queue.read(&sums[1]).unwrap(), [6 * ROUNDS / 2 * 101]);
}
