//! What a driver that runs work-items as the lanes of a vector could get wrong.

use trefoil::{Context, Local, Queue};

on_each_driver!(
    indices_that_are_nearly_consecutive,
    stores_leave_the_gaps_alone,
    narrow_vectors_touch_only_their_own_bytes,
    loops_count_exactly_near_the_limits,
    a_workgroup_of_one_subgroup_still_exchanges,
);

/// Enough for a variant, and few enough for the generic one.
const RANGES: [(usize, usize); 3] = [(4096, 64), (4100, 20), (96, 12)];

fn indices_that_are_nearly_consecutive(context: &Context, queue: &Queue) {
    type Index = fn(i32) -> i32;
    let indices: [(&str, Index); 9] = [
        ("i + 1", |i| i + 1),
        ("3 * i + 2", |i| 3 * i + 2),
        ("5000 - i", |i| 5000 - i),
        ("clamp(i - 3, 0, n)", |i| (i - 3).clamp(0, 50)),
        ("i % n", |i| i % 50),
        ("i / n", |i| i / 50),
        ("(i + 3) & 31", |i| (i + 3) & 31),
        ("i < n ? i : i + 7", |i| if i < 50 { i } else { i + 7 }),
        ("i | 2", |i| i | 2),
    ];
    let bytes: Vec<u8> = (0..1u32 << 17)
        .map(|i| (i.wrapping_mul(2654435761) >> 24) as u8)
        .collect();
    let input = context.buffer(&bytes).unwrap();
    let low_byte = |size: usize| usize::from(cfg!(target_endian = "big")) * (size - 1);
    let types = [
        ("uchar", 1, "", 0),
        ("ushort4", 8, ".w", 6 + low_byte(2)),
        ("uint", 4, "", low_byte(4)),
        ("uint2", 8, ".y", 4 + low_byte(4)),
    ];
    for (type_name, size, last, within) in types {
        let rows = (0..)
            .zip(indices)
            .map(|(row, (index, _))| format!("out[{row}] = in[{index}]{last};"));
        let source = format!(
            "kernel void k(global uchar *out, global const {type_name} *in, int n) {{
                int i = get_global_id(0);
                out += 9 * i;
                if (i % 11 != 0) {{ {} }}
            }}",
            rows.collect::<String>()
        );
        let program = context.build(&source, "").unwrap();
        for (global, local) in RANGES {
            let out = context.buffer(&vec![[0u8; 9]; global]).unwrap();
            program
                .kernel("k")
                .unwrap()
                .global([global])
                .local([local])
                .run(queue, (&out, &input, 50))
                .unwrap();
            for (i, got) in (0..).zip(queue.read(&out).unwrap()) {
                let read = indices.map(|(_, index)| bytes[index(i) as usize * size + within]);
                assert_eq!(
                    got,
                    if i % 11 != 0 { read } else { [0; 9] },
                    "{type_name}, work-item {i} of {global}"
                );
            }
        }
    }
}

fn stores_leave_the_gaps_alone(context: &Context, queue: &Queue) {
    for type_name in ["uchar", "uint", "ulong"] {
        let source = format!(
            "kernel void k(global uint *out, global {type_name} *wide,
                           local {type_name} *near) {{
                size_t i = get_global_id(0), l = get_local_id(0);
                for (int j = 0; j < 4; j++) wide[4 * i + j] = near[4 * l + j] = 9;
                barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                if (i % 3)
                    vstore2(({type_name}2)(1, 2), 0, wide + 4 * i + 1), near[4 * l + 3] = 3;
                barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
                {type_name}4 a = vload4(i, wide), b = vload4(l, near);
                out[i] = a.x * 100000 + a.y * 10000 + a.z * 1000 + a.w * 100 + b.z * 10 + b.w;
            }}"
        );
        let program = context.build(&source, "").unwrap();
        for (global, local) in RANGES {
            let out = context.buffer(&vec![0u32; global]).unwrap();
            let wide = context.buffer(&vec![[0u64; 4]; global]).unwrap();
            let mut kernel = program.kernel("k").unwrap().global([global]).local([local]);
            kernel
                .run(queue, (&out, &wide, Local::<[u64; 4]>(local)))
                .unwrap();
            let expected = (0..global).map(|i| if i % 3 != 0 { 912993 } else { 999999 });
            assert!(
                queue.read(&out).unwrap().into_iter().eq(expected),
                "{type_name}, {global}"
            );
        }
    }
}

/// Whole vectors, parts of them, and members of a packed struct, which start at odd addresses.
fn narrow_vectors_touch_only_their_own_bytes(context: &Context, queue: &Queue) {
    const ITEMS: usize = 96;
    for (scalar, size, count) in [
        ("uchar", 1, 2),
        ("uchar", 1, 4),
        ("uchar", 1, 16),
        ("ushort", 2, 2),
        ("ushort", 2, 8),
    ] {
        let source = format!(
            "typedef {scalar}{count} vector;
            typedef struct __attribute__((packed)) {{ uchar gap; vector v; }} odd;
            kernel void k(global vector *whole, global vector *part,
                          global odd *packed, constant vector *in) {{
                size_t i = get_global_id(0);
                if (i % 3) whole[i] = ~in[i], part[i].hi = in[i].lo, packed[i].v ^= in[i];
            }}"
        );
        let bytes = size * count;
        let half = bytes / 2;
        let input: Vec<u8> = (0..(ITEMS * bytes) as u32)
            .map(|i| (i.wrapping_mul(2654435761) >> 24) as u8)
            .collect();
        let mut expected = [bytes, bytes, bytes + 1].map(|stride| vec![0x5a; ITEMS * stride]);
        let buffers = expected
            .each_ref()
            .map(|before| context.buffer(before).unwrap());
        let args = (
            &buffers[0],
            &buffers[1],
            &buffers[2],
            &context.buffer(&input).unwrap(),
        );
        context
            .build(&source, "")
            .unwrap()
            .kernel("k")
            .unwrap()
            .global([ITEMS])
            .run(queue, args)
            .unwrap();

        let [whole, part, packed] = &mut expected;
        for (i, vector) in input.chunks(bytes).enumerate().filter(|(i, _)| i % 3 != 0) {
            part[i * bytes + half..][..half].copy_from_slice(&vector[..half]);
            for (j, byte) in vector.iter().enumerate() {
                whole[i * bytes + j] = !byte;
                packed[i * (bytes + 1) + 1 + j] ^= byte;
            }
        }
        assert_eq!(
            buffers.map(|buffer| queue.read(&buffer).unwrap()),
            expected,
            "{scalar}{count}"
        );
    }
}

fn loops_count_exactly_near_the_limits(context: &Context, queue: &Queue) {
    let source = "
        kernel void k(global uint2 *out, int first, int end) {
            uint a = 0, b = 0, more = get_global_id(0) % 16;
            for (int i = first; i < end; i++) a = a * 3 + i;
            for (uint i = first; i < (uint)end - more; i += 2) b = b * 3 + i;
            out[get_global_id(0)] = (uint2)(a, b);
        }";
    let program = context.build(source, "").unwrap();
    let mut kernel = program.kernel("k").unwrap().global([4096]);
    let out = context.buffer(&vec![[0u32; 2]; 4096]).unwrap();
    let fold = |sum: u32, i: u32| sum.wrapping_mul(3).wrapping_add(i);
    for (first, end) in [
        (0, 16),
        (0, 23),
        (30, 20),
        (i32::MAX - 21, i32::MAX),
        (-30, -2),
        (i32::MIN, i32::MIN + 18),
    ] {
        kernel.run(queue, (&out, first, end)).unwrap();
        let expected = (0..4096).map(|id| {
            let unsigned = (first as u32..end as u32 - id % 16).step_by(2);
            [
                (first..end).map(|i| i as u32).fold(0, fold),
                unsigned.fold(0, fold),
            ]
        });
        assert!(
            queue.read(&out).unwrap().into_iter().eq(expected),
            "{first}..{end}"
        );
    }
}

fn a_workgroup_of_one_subgroup_still_exchanges(context: &Context, queue: &Queue) {
    let source = "
        kernel void k(global uint *out) {
            local uint slots[16];
            uint l = get_local_id(0), value = get_global_id(0);
            for (int i = 0; i < 3; i++) {
                slots[l] = value;
                barrier(CLK_LOCAL_MEM_FENCE);
                value = slots[(l + 1) % get_local_size(0)];
                barrier(CLK_LOCAL_MEM_FENCE);
            }
            out[get_global_id(0)] = value;
        }";
    let program = context.build(source, "").unwrap();
    let out = context.buffer(&vec![0u32; 7200]).unwrap();
    for local in [4, 8, 9, 16] {
        program
            .kernel("k")
            .unwrap()
            .global([7200])
            .local([local])
            .run(queue, (&out,))
            .unwrap();
        let expected = (0..7200).map(|i| (i - i % local + (i + 3) % local) as u32);
        assert!(
            queue.read(&out).unwrap().into_iter().eq(expected),
            "{local}"
        );
    }
}
