//! The results of the work-item functions.

use trefoil::{Context, Queue};

on_each_driver!(
    ids_beyond_32_bits,
    more_work_groups_than_one_grid_holds,
    every_variant_agrees,
    a_required_size_is_the_default
);

fn ids_beyond_32_bits(context: &Context, queue: &Queue) {
    let source = "
        kernel void k(global ulong4 *out) {
            out[get_global_linear_id()] = (ulong4)(get_global_id(0), get_global_id(1),
                                                   get_global_offset(1), get_work_dim());
        }";
    let out = context.buffer(&[[0u64; 4]; 8]).unwrap();
    // Or beyond 16, where `size_t` has only 32.
    let half = usize::BITS / 2;
    let [x, y] = [(1 << half) - 2, 5 << (half + 8)];
    context
        .build(source, "-cl-std=CL3.0")
        .unwrap()
        .kernel("k")
        .unwrap()
        .global([4, 2])
        .offset([x, y])
        .run(queue, (&out,))
        .unwrap();
    let expected: Vec<_> = (0..8)
        .map(|i| [x + i % 4, y + i / 4, y, 2].map(|n| n as u64))
        .collect();
    assert_eq!(queue.read(&out).unwrap(), expected);
}

fn more_work_groups_than_one_grid_holds(context: &Context, queue: &Queue) {
    const WORK_GROUPS: usize = 70_000;
    let source = "
        kernel void k(global uint *out, int axis) {
            out[get_group_id(axis)] +=
                get_num_groups(axis) + get_global_size(axis) + get_global_id(axis);
        }";
    let program = context.build(source, "").unwrap();
    for axis in 0..3 {
        let out = context.buffer(&vec![0u32; WORK_GROUPS]).unwrap();
        let global = std::array::from_fn(|i| if i == axis { WORK_GROUPS } else { 1 });
        program
            .kernel("k")
            .unwrap()
            .global::<3>(global)
            .local([1; 3])
            .run(queue, (&out, axis as i32))
            .unwrap();
        assert!(
            queue
                .read(&out)
                .unwrap()
                .into_iter()
                .eq((2 * WORK_GROUPS as u32..).take(WORK_GROUPS)),
            "axis {axis}"
        );
    }
}

/// Large launches get variants compiled for their local size, until there are too many of those.
fn every_variant_agrees(context: &Context, queue: &Queue) {
    let source = "
        kernel void k(global uint4 *out) {
            out[get_global_id(1) * get_global_size(0) + get_global_id(0)] =
                (uint4)(get_local_id(0), get_group_id(1), get_local_size(1), get_num_groups(0));
        }";
    let program = context.build(source, "").unwrap();
    let out = context.buffer(&vec![[0u32; 4]; 96 * 64]).unwrap();
    for [w, h] in [[96, 1], [32, 2], [8, 8], [3, 64], [1, 1], [6, 4], [32, 2]] {
        program
            .kernel("k")
            .unwrap()
            .global([96, 64])
            .local([w, h])
            .run(queue, (&out,))
            .unwrap();
        let expected = (0..96 * 64).map(|i| [i % 96 % w, i / 96 / h, h, 96 / w].map(|n| n as u32));
        assert!(
            queue.read(&out).unwrap().into_iter().eq(expected),
            "{w}x{h}"
        );
    }
}

fn a_required_size_is_the_default(context: &Context, queue: &Queue) {
    let source = "
        __attribute__((reqd_work_group_size(2, 3, 4))) kernel void k(global int *out) {
            for (int i = 0; i < 3; i++) out[i] = get_local_size(i);
        }";
    let mut kernel = context
        .build(source, "")
        .unwrap()
        .kernel("k")
        .unwrap()
        .global([4, 6, 8]);
    let out = context.buffer(&[0; 3]).unwrap();
    kernel.run(queue, (&out,)).unwrap();
    assert_eq!(queue.read(&out).unwrap(), [2, 3, 4]);
    let error = kernel.local([1, 1, 1]).run(queue, (&out,)).err().unwrap();
    assert_eq!(
        error.to_string(),
        "kernel k requires a local size of [2, 3, 4], got [1, 1, 1]"
    );
}
