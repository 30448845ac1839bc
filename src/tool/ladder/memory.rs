//! Shared memory, barriers, scratch and atomics.

use super::fixture::{equal, Number, Shape};
use super::Builder;
use crate::pipe::Features;
use crate::Local;

const GROUPS: Shape = Shape::line(128, 32);

/// Until the next rung each item keeps to its own elements, and `volatile` keeps them in memory.
pub(super) fn shared(rung: &mut Builder) {
    for (name, mask) in [
        ("uint", u32::MAX),
        ("uchar", 0xff),
        ("ushort", 0xffff),
        ("ulong", u32::MAX),
    ] {
        rung.add(format!("static-{name}"), "static_shared_mem, load_shared, store_shared", move |b| {
            let body =
                format!("volatile local {name} s[64];\ns[l] = i * 1001;\ns[l + 32] = 7;\nout[i] = s[l] + s[l + 32];");
            b.each_item(GROUPS, &body, |i, _| ((i * 1001) & mask) + 7)
        });
    }
    rung.add("vector", "load_shared and store_shared of vectors", |b| {
        b.each_item(
            GROUPS,
            "volatile local uint4 s[32];\ns[l] = (uint4)(1, i, 3, 2 * i);\nuint4 v = s[l];\nout[i] = v.y + v.w;",
            |i, _| 3 * i,
        )
    });
    rung.add("mixed-widths", "load_shared and store_shared, whose widths must all see the same bytes", |b| {
        let body = "volatile local uint s[32];\ns[l] = 0x11111111;\n((volatile local uchar *)s)[4 * l] = 0x22;\nout[i] = s[l];";
        b.each_item(GROUPS, body, |_, _| u32::from_ne_bytes([0x22, 0x11, 0x11, 0x11]))
    });

    const PARAMETERS: &str = "global uint *out, volatile local uint *s, uint last";
    const BODY: &str =
        "uint i = get_global_id(0), at = last - get_local_id(0);\ns[at] = i + 1;\nout[i] = s[at];";
    rung.add("variable", "pipe_grid_info::variable_shared_mem", |b| {
        equal(
            &b.results::<u32>(
                &b.kernel(PARAMETERS, BODY)?,
                GROUPS,
                128,
                &[&Local::<u32>(200), &199u32],
            )?,
            1..=128,
        )
    });
    rung.add(
        "variable-grows",
        "pipe_grid_info::variable_shared_mem, which may be kept from an earlier launch",
        |b| {
            let kernel = b.kernel(PARAMETERS, BODY)?;
            let run = |count: u32| {
                equal(
                    &b.results::<u32>(
                        &kernel,
                        GROUPS,
                        128,
                        &[&Local::<u32>(count as usize), &(count - 1)],
                    )?,
                    1..=128,
                )
            };
            run(32).and_then(|()| run(256))
        },
    );
    rung.add("static-and-variable", "variable_shared_mem, which comes on top of static_shared_mem", |b| {
        let body = "volatile local uint own[32];\nuint i = get_global_id(0), l = get_local_id(0);\nown[l] = i;\ns[l] = 1000;\nout[i] = own[l] + s[l];";
        let kernel = b.kernel("global uint *out, volatile local uint *s", body)?;
        equal(&b.results::<u32>(&kernel, GROUPS, 128, &[&Local::<u32>(32)])?, 1000..1128)
    });
}

pub(super) fn barrier(rung: &mut Builder) {
    const BARRIER: &str = "nir_intrinsic_barrier, with execution_scope WORKGROUP";
    for block in [4, 37, 128, 256] {
        rung.add(format!("exchange-{block}"), BARRIER, move |b| {
            let body = format!(
                "local uint s[{block}];\ns[l] = i;\nbarrier(CLK_LOCAL_MEM_FENCE);\nout[i] = s[{block} - 1 - l];"
            );
            b.each_item(Shape::line(3 * block as usize, block as usize), &body, |i, l| i - l + (block - 1 - l))
        });
    }
    rung.add("global-fence", "nir_intrinsic_barrier, with memory_modes global", |b| {
        let body = "out[i] = i;\nbarrier(CLK_GLOBAL_MEM_FENCE);\nuint other = out[i ^ 127];\nbarrier(CLK_GLOBAL_MEM_FENCE);\nout[i] = other;";
        b.each_item(Shape::line(256, 128), body, |i, _| i ^ 127)
    });
    rung.add("in-loop", BARRIER, |b| {
        let body = "local uint s[128];\ns[l] = i;\nfor (uint step = get_local_size(0) / 2; step; step /= 2) {\n\
            barrier(CLK_LOCAL_MEM_FENCE);\nif (l < step) s[l] += s[l + step];\n}\nbarrier(CLK_LOCAL_MEM_FENCE);\nout[i] = s[0];";
        b.each_item(Shape::line(256, 128), body, |i, l| (i - l..i - l + 128).sum())
    });
    rung.add("in-branch", BARRIER, |b| {
        let body = "local uint s[64];\ns[l] = i;\nout[i] = 0;\nif (get_group_id(0) % 2) {\nbarrier(CLK_LOCAL_MEM_FENCE);\nout[i] = s[63 - l];\n}";
        b.each_item(Shape::line(256, 64), body, |i, _| if i / 64 % 2 == 1 { i ^ 63 } else { 0 })
    });
}

pub(super) fn scratch(rung: &mut Builder) {
    const SCRATCH: &str = "load_scratch, store_scratch, nir_shader::scratch_size";
    for (name, count, mask) in [
        ("uint", 16, u32::MAX),
        ("uchar", 16, 0xff),
        ("ushort", 16, 0xffff),
        ("ulong", 16, u32::MAX),
        ("uint", 1024, u32::MAX),
    ] {
        rung.add(format!("{name}-{count}"), SCRATCH, move |b| {
            let body = format!("{name} a[{count}];\nfor (uint n = 0; n < {count}; n++) a[(n + i) % {count}] = n * 77 + i;\nout[i] = a[i * 5 % {count}];");
            b.each_item(GROUPS, &body, |i, _| (i * 4 % count * 77 + i) & mask)
        });
    }
    rung.add(
        "mixed-widths",
        "load_scratch and store_scratch, whose widths must all see the same bytes",
        |b| {
            let body = "uint a[8] = {0};\n((uchar *)a)[i % 32] = 0x22;\nout[i] = a[i / 4 % 8];";
            b.each_item(GROUPS, body, |i, _| {
                u32::from_ne_bytes(std::array::from_fn(|byte| {
                    if byte == i as usize % 4 {
                        0x22
                    } else {
                        0
                    }
                }))
            })
        },
    );
    rung.add("across-barrier", "scratch, which each item must keep while others run", |b| {
        let body = "local uint s[64];\nuint a[8];\nfor (uint n = 0; n < 8; n++) a[(n + i) % 8] = i + n;\ns[l] = l;\n\
            barrier(CLK_LOCAL_MEM_FENCE);\nout[i] = a[(s[63 - l] + i) % 8];";
        b.each_item(Shape::line(128, 64), body, |i, l| i + (63 - l) % 8)
    });
}

/// Every item of one group applies an operation to one value, with an operand of its own.
fn reduce<T: Number + crate::Scalar>(
    rung: &mut Builder,
    name: &str,
    function: &'static str,
    first: T,
    operand: fn(i32) -> T,
    model: fn(T, T) -> T,
) {
    let kind = T::NAME;
    let local = format!(
        "local {kind} value;\nif (!l) value = *out;\nbarrier(CLK_LOCAL_MEM_FENCE);\n{function}(&value, in[l]);\n\
        barrier(CLK_LOCAL_MEM_FENCE);\nif (!l) *out = value;"
    );
    for (space, suspect, body) in [
        (
            "global",
            "global_atomic",
            format!("{function}(out, in[l]);"),
        ),
        ("shared", "shared_atomic", local),
    ] {
        rung.add(format!("{space}-{name}"), suspect, move |b| {
            b.needs(if size_of::<T>() == 8 {
                Features::INT64_ATOMICS
            } else {
                Features::empty()
            })?;
            let kernel = b.kernel(
                &format!("global {kind} *out, global const {kind} *in"),
                &format!("uint l = get_local_id(0);\n{body}"),
            )?;
            let (out, operands) = (
                b.buffer(&[first])?,
                (-24..24).map(operand).collect::<Vec<_>>(),
            );
            b.launch(&kernel, Shape::line(48, 48), &[&out, &b.buffer(&operands)?])?;
            equal(&b.read(&out)?, [operands.into_iter().fold(first, model)])
        });
    }
}

pub(super) fn atomic(rung: &mut Builder) {
    reduce(rung, "add", "atomic_add", 5, |n| n * n, |a, b| a + b);
    reduce(rung, "imin", "atomic_min", 5, |n| n, i32::min);
    reduce(rung, "imax", "atomic_max", -5, |n| n, i32::max);
    reduce(
        rung,
        "umin",
        "atomic_min",
        500,
        |n| (2 * n + 1) as u32,
        u32::min,
    );
    reduce(rung, "umax", "atomic_max", 5, |n| n as u32, u32::max);
    reduce(
        rung,
        "and",
        "atomic_and",
        -1,
        |n| !(1 << (n & 15)),
        |a, b| a & b,
    );
    reduce(rung, "or", "atomic_or", 0, |n| 1 << (n & 15), |a, b| a | b);
    reduce(rung, "xor", "atomic_xor", 0, |n| n * 77 + 5, |a, b| a ^ b);
    reduce(
        rung,
        "add-64",
        "atom_add",
        5i64,
        |n| i64::from(n * n) << 28,
        |a, b| a + b,
    );
    reduce(
        rung,
        "imin-64",
        "atom_min",
        5i64,
        |n| i64::from(n) << 33,
        i64::min,
    );
    rung.add("ordered", "nir_intrinsic_barrier with memory_scope DEVICE, and coherent loads and stores", |b| {
        // Whichever item is the last to count itself must see what all the others stored.
        b.needs(Features::ORDERED_ATOMICS)?;
        let body = "values[get_global_id(0)] = 2;\n\
            if (atomic_fetch_add_explicit(done, 1, memory_order_acq_rel, memory_scope_device) == 4095)\n\
            for (uint n = *out = 0; n < 4096; n++) *out += values[n];";
        let kernel = b.kernel("global uint *out, global uint *values, global atomic_uint *done", body)?;
        equal(
            &b.results(&kernel, Shape::line(4096, 32), 1, &[&b.buffer(&[0u32; 4096])?, &b.buffer(&[0u32])?])?,
            [8192u32],
        )
    });
    rung.add("returns-old-value", "global_atomic", |b| {
        let (kernel, counter) = (
            b.kernel(
                "global uint *out, global uint *next",
                "out[get_global_id(0)] = atomic_inc(next);",
            )?,
            b.buffer(&[0u32])?,
        );
        let mut tickets = b.results::<u32>(&kernel, Shape::line(2048, 32), 2048, &[&counter])?;
        tickets.sort_unstable();
        equal(&tickets, 0..2048)
    });
    rung.add(
        "masked",
        "global_atomic, which inactive lanes must skip",
        |b| {
            let out = b.buffer(&[0u32])?;
            b.launch(
                &b.kernel(
                    "global uint *out",
                    "if (get_global_id(0) % 3 == 0) atomic_inc(out);",
                )?,
                Shape::line(111, 37),
                &[&out],
            )?;
            equal(&b.read(&out)?, [37])
        },
    );
    rung.add("exchange", "global_atomic, with nir_atomic_op_xchg", |b| {
        b.each_item(
            GROUPS,
            "atomic_xchg(&out[i], i);\natomic_xchg(&out[i], atomic_xchg(&out[i], 0) + 5);",
            |i, _| i + 5,
        )
    });
    rung.add("compare-exchange", "global_atomic_swap", |b| {
        b.each_item(
            GROUPS,
            "atomic_xchg(&out[i], i % 2);\natomic_cmpxchg(&out[i], 1, 9);",
            |i, _| i % 2 * 9,
        )
    });
    rung.add("shared-compare-exchange", "shared_atomic_swap", |b| {
        let body = "local uint s[32];\ns[l] = i % 2;\nbarrier(CLK_LOCAL_MEM_FENCE);\natomic_cmpxchg(&s[l], 1, 9);\n\
            barrier(CLK_LOCAL_MEM_FENCE);\nout[i] = s[l];";
        b.each_item(GROUPS, body, |i, _| i % 2 * 9)
    });
}
