//! Atomics on global and shared memory.

use super::fixture::{Fixture, WorkSize};
use super::memory::WORK_GROUPS;
use super::outcome::{equal, Outcome};
use super::Builder;
use crate::pipe::{ByteOrder, Features};
use crate::tool::values::element::Number;

/// Every work-item of a work-group applies an operation to one value, with an operand of its own.
fn reduce<T: Number + crate::Scalar>(
    rung: &mut Builder,
    name: &str,
    function: &'static str,
    first: T,
    operand: fn(i32) -> T,
    model: fn(T, T) -> T,
) {
    let scalar = T::NAME;
    let mut add = |space: &str, suspect, body: String| {
        rung.add(format!("{space}-{name}"), suspect, move |fx| {
            if size_of::<T>() == 8 {
                fx.needs(Features::INT64_ATOMICS)?;
            }
            let kernel = fx.kernel(
                &format!("global {scalar} *out, global const {scalar} *in"),
                &format!("uint l = get_local_id(0);\n{body}"),
            )?;
            let out = fx.buffer(&[first])?;
            let operands: Vec<T> = (-24..24).map(operand).collect();
            let input = fx.buffer(&operands)?;
            fx.launch(&kernel, WorkSize::linear(48, 48), &[&out, &input])?;
            equal(&fx.read(&out)?, [operands.into_iter().fold(first, model)])
        });
    };
    add(
        "global",
        "global_atomic",
        format!("{function}(out, in[l]);"),
    );
    let body = format!(
        "local {scalar} value;
        if (!l) value = *out;
        barrier(CLK_LOCAL_MEM_FENCE);
        {function}(&value, in[l]);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (!l) *out = value;"
    );
    add("shared", "shared_atomic", body);
}

/// Sums, least and greatest values of floats. Every sum is exact, in any order.
fn floats(fx: &Fixture<'_>, is_shared: bool, bits: u32) -> Outcome {
    fx.needs_named(&format!("__opencl_c_ext_fp{bits}_global_atomic_add"))?;
    let scalar = if bits == 64 { "double" } else { "float" };
    let place = if is_shared { "s" } else { "memory" };
    let relaxed = "memory_order_relaxed, memory_scope_work_group";
    let body = format!(
        "local atomic_{scalar} s[3];
        uint l = get_local_id(0);
        if (l < 3) atomic_init({place} + l, 0);
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        {scalar} x = l * 0.5f - 4;
        atomic_fetch_add_explicit({place}, x, {relaxed});
        atomic_fetch_min_explicit({place} + 1, x, {relaxed});
        atomic_fetch_max_explicit({place} + 2, x, {relaxed});
        barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
        if (l < 3) out[l] = 2 * atomic_load_explicit({place} + l, {relaxed});"
    );
    let kernel = fx.kernel(
        &format!("global int *out, global atomic_{scalar} *memory"),
        &body,
    )?;
    let memory = fx.output::<u64>(3)?;
    let results = fx.results(&kernel, WorkSize::linear(48, 48), 3, &[&memory])?;
    equal(&results, [744, -8, 39])
}

/// Each work-item has one pair of edge values to itself, and gives what each operation returns and
/// leaves.
fn edges(fx: &Fixture<'_>, is_shared: bool, bits: u32) -> Outcome {
    let (signed, prefix) = if bits == 64 {
        ("long", "atom")
    } else {
        ("int", "atomic")
    };
    if bits == 64 {
        fx.needs(Features::INT64_ATOMICS)?;
    }
    type Model = fn(i64, i64) -> i64;
    let operations: [(&str, &str, Model); 10] = [
        ("", "add", i64::wrapping_add),
        ("", "sub", i64::wrapping_sub),
        ("", "min", i64::min),
        ("", "max", i64::max),
        ("u", "min", |a, b| (a as u64).min(b as u64) as i64),
        ("u", "max", |a, b| (a as u64).max(b as u64) as i64),
        ("", "and", |a, b| a & b),
        ("", "or", |a, b| a | b),
        ("", "xor", |a, b| a ^ b),
        ("", "xchg", |_, b| b),
    ];
    let (space, place) = if is_shared {
        ("local", "s")
    } else {
        ("global", "memory")
    };
    let mut body = format!(
        "local {signed} s[36];
        uint l = get_local_id(0);
        volatile {space} {signed} *p = {place} + l;
        {signed} a = in[l / 6], b = in[l % 6];
        out += 20 * l;\n"
    );
    for (unsigned, name, _) in operations {
        let cast = format!("(volatile {space} {unsigned}{signed} *)p, ({unsigned}{signed})b");
        body += &format!("*p = a; *out++ = {prefix}_{name}({cast}); *out++ = *p;\n");
    }
    let parameters =
        format!("global {signed} *out, global const {signed} *in, global {signed} *memory");
    let kernel = fx.kernel(&parameters, &body)?;

    // Values are in the upper bits of an i64, where they wrap and compare as their type does.
    let spare = 64 - bits;
    let values = [
        0,
        1 << spare,
        -1 << spare,
        i64::MIN,
        i64::MAX >> spare << spare,
        0x1234 << 32,
    ];
    let size = bits as usize / 8;
    let mut input = vec![0; 6 * size];
    for (bytes, value) in input.chunks_mut(size).zip(values) {
        ByteOrder::HOST.encode(value as u64 >> spare, bytes);
    }
    let arguments: [&dyn crate::Argument; 2] = [&fx.buffer(&input)?, &fx.output::<u64>(36)?];
    let results = fx.results::<u8>(&kernel, WorkSize::linear(36, 36), 720 * size, &arguments)?;
    let results = Vec::from_iter(
        results
            .chunks(size)
            .map(|bytes| ByteOrder::HOST.decode(bytes)),
    );
    let pairs = values.into_iter().flat_map(|a| values.map(|b| (a, b)));
    let expected = pairs.flat_map(|(a, b)| {
        operations
            .into_iter()
            .flat_map(move |(.., model)| [a, model(a, b)])
    });
    equal(&results, expected.map(|value| value as u64 >> spare))
}

pub(super) fn atomic(rung: &mut Builder) {
    for bits in [32, 64] {
        rung.add(format!("global-edges-{bits}"), "global_atomic", move |fx| {
            edges(fx, false, bits)
        });
        rung.add(format!("shared-edges-{bits}"), "shared_atomic", move |fx| {
            edges(fx, true, bits)
        });
    }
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
    for (space, is_shared) in [("global", false), ("shared", true)] {
        let suspect = "nir_atomic_op_fadd, or an atomic swap in a loop";
        for bits in [32, 64] {
            rung.add(format!("{space}-fp{bits}"), suspect, move |fx| {
                floats(fx, is_shared, bits)
            });
        }
    }
    let suspect = "nir_intrinsic_barrier with memory_scope DEVICE, and coherent loads and stores";
    rung.add("ordered", suspect, |fx| {
        fx.needs(Features::ORDERED_ATOMICS)?;
        // The last work-item to count itself must see what all the others stored.
        let parameters = "global uint *out, global uint *values, global atomic_uint *done";
        let body = "
            values[get_global_id(0)] = 2;
            uint seen = atomic_fetch_add_explicit(done, 1, memory_order_acq_rel,
                                                  memory_scope_device);
            if (seen == 4095)
                for (uint n = *out = 0; n < 4096; n++) *out += values[n];";
        let kernel = fx.kernel(parameters, body)?;
        let values = fx.buffer(&[0u32; 4096])?;
        let done = fx.buffer(&[0u32])?;
        let sum = fx.results(&kernel, WorkSize::linear(4096, 32), 1, &[&values, &done])?;
        equal(&sum, [8192u32])
    });
    rung.add("returns-old-value", "global_atomic", |fx| {
        let kernel = fx.kernel(
            "global uint *out, global uint *next",
            "out[get_global_id(0)] = atomic_inc(next);",
        )?;
        let counter = fx.buffer(&[0u32])?;
        let mut tickets =
            fx.results::<u32>(&kernel, WorkSize::linear(2048, 32), 2048, &[&counter])?;
        tickets.sort_unstable();
        equal(&tickets, 0..2048)
    });
    let suspect = "global_atomic, which inactive lanes must skip";
    rung.add("masked", suspect, |fx| {
        let out = fx.buffer(&[0u32])?;
        let body = "if (get_global_id(0) % 3 == 0) atomic_inc(out);";
        let kernel = fx.kernel("global uint *out", body)?;
        fx.launch(&kernel, WorkSize::linear(111, 37), &[&out])?;
        equal(&fx.read(&out)?, [37])
    });
    rung.add("exchange", "global_atomic, with nir_atomic_op_xchg", |fx| {
        fx.each_work_item(
            WORK_GROUPS,
            "atomic_xchg(&out[i], i);\natomic_xchg(&out[i], atomic_xchg(&out[i], 0) + 5);",
            |i, _| i + 5,
        )
    });
    rung.add("compare-exchange", "global_atomic_swap", |fx| {
        fx.each_work_item(
            WORK_GROUPS,
            "atomic_xchg(&out[i], i % 2);\natomic_cmpxchg(&out[i], 1, 9);",
            |i, _| i % 2 * 9,
        )
    });
    rung.add("shared-compare-exchange", "shared_atomic_swap", |fx| {
        let body = "
            local uint s[32];
            s[l] = i % 2;
            barrier(CLK_LOCAL_MEM_FENCE);
            atomic_cmpxchg(&s[l], 1, 9);
            barrier(CLK_LOCAL_MEM_FENCE);
            out[i] = s[l];";
        fx.each_work_item(WORK_GROUPS, body, |i, _| i % 2 * 9)
    });
}
