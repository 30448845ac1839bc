//! Each kind of address, in each kind of memory: with a constant offset, less aligned than its
//! type, and far from where its memory starts.

use super::fixture::{noise, Fixture, WorkSize};
use super::outcome::{equal, need, Outcome};
use super::Builder;
use crate::tool::values::element::{Class, Element, Scalar};
use crate::{Bytes, Local};

const LANES: usize = 16;
const WORK_GROUP: WorkSize = WorkSize::linear(LANES, LANES);

/// In bytes, on each side of every limit that an instruction's offset field may have.
fn offsets(limit: usize) -> impl Iterator<Item = usize> {
    (8..limit.ilog2()).flat_map(|bits| [(1 << bits) - 128, 1 << bits])
}

/// Copies from each offset, up and down, to the same in another buffer.
fn global_offsets(fx: &Fixture<'_>, name: &str, size: usize) -> Outcome {
    const MIDDLE: usize = 1 << 18;
    let signed = || offsets(MIDDLE).flat_map(|at| [at as isize, -(at as isize)]);
    let copy = |at: isize| format!("to[{0}] = from[{0}];\n", at / size as isize);
    let body = format!(
        "size_t i = {} + get_local_id(0);
        global {name} *to = out + i;
        global const {name} *from = in + i;
        {}",
        MIDDLE / size,
        String::from_iter(signed().map(copy))
    );
    let kernel = fx.kernel(
        &format!("global {name} *out, global const {name} *in"),
        &body,
    )?;
    let input = noise::<u8>(2 * MIDDLE);
    let mut expected = vec![0xcd; input.len()];
    for start in signed().map(|at| MIDDLE.wrapping_add_signed(at)) {
        let copied = start..start + LANES * size;
        expected[copied.clone()].copy_from_slice(&input[copied]);
    }
    equal(
        &fx.results(&kernel, WORK_GROUP, input.len(), &[&fx.buffer(&input)?])?,
        expected,
    )
}

/// Each lane copies a value between addresses that are aligned only to `align`.
fn under_aligned(fx: &Fixture<'_>, name: &str, size: usize, align: usize) -> Outcome {
    let preamble = format!("typedef {name} __attribute__((aligned({align}))) loose;");
    let stride = size + align;
    let body = format!(
        "uint at = get_local_id(0) * {stride};
        *(global loose *)(out + at) = *(global const loose *)(in + at + {align});"
    );
    let kernel = fx.program(
        &preamble,
        "global uchar *out, global const uchar *in",
        &body,
    )?;
    let input = noise::<u8>(LANES * stride);
    let expected = input
        .chunks(stride)
        .flat_map(|own| [&own[align..], &vec![0xcd; align]].concat());
    equal(
        &fx.results(&kernel, WORK_GROUP, input.len(), &[&fx.buffer(&input)?])?,
        expected,
    )
}

pub(super) fn address(rung: &mut Builder) {
    for scalar in Scalar::all(Class::Unsigned) {
        let (name, size) = (scalar.name(), scalar.size);
        let suspect = "load_global and store_global, with a constant added to the address";
        rung.add(format!("offsets-{name}"), suspect, move |fx| {
            global_offsets(fx, name, size)
        });
    }
    let loose = [
        ("ushort", 1),
        ("uint", 1),
        ("uint", 2),
        ("ulong", 1),
        ("ulong", 4),
        ("uchar8", 1),
        ("ushort4", 2),
        ("uint2", 4),
        ("uint4", 4),
        ("ulong2", 8),
    ];
    for (name, align) in loose {
        let size = Element::named(name).expect("it is a type").stride();
        let suspect = "load_global and store_global, with an align_mul below their size";
        rung.add(format!("{name}-aligned-to-{align}"), suspect, move |fx| {
            under_aligned(fx, name, size, align)
        });
    }

    let suspect = "load_global and store_global, with lanes' addresses in no order";
    rung.add("scattered", suspect, |fx| {
        let body = "uint l = get_local_id(0);\nout[l * 7 % 16 * 1025] = in[l * 11 % 16 * 513];";
        let kernel = fx.kernel("global uint *out, global const uint *in", body)?;
        let input = noise::<u32>(LANES * 1025);
        let mut expected = vec![0xcdcd_cdcd; input.len()];
        for lane in 0..LANES {
            expected[lane * 7 % 16 * 1025] = input[lane * 11 % 16 * 513];
        }
        equal(
            &fx.results(&kernel, WORK_GROUP, input.len(), &[&fx.buffer(&input)?])?,
            expected,
        )
    });

    let suspect = "set_global_binding with a large offset, and addresses far into a buffer";
    rung.add("far", suspect, |fx| {
        const FAR: usize = (17 << 20) / 4 + 32;
        need(
            fx.caps().max_mem_alloc_size >= 32 << 20,
            "buffers of 32 MiB",
        )?;
        let whole = fx.unwritten::<u32>(FAR + 2 * LANES)?;
        let end = whole.slice(FAR..FAR + 2 * LANES)?;
        let body = format!(
            "uint l = get_local_id(0);\nend[l] = l;\nwhole[far + {LANES} + l] = {LANES} + l;"
        );
        let kernel = fx.kernel("global uint *whole, global uint *end, uint far", &body)?;
        fx.launch(&kernel, WORK_GROUP, &[&whole, &end, &(FAR as u32)])?;
        equal(&fx.read(&end)?, 0..2 * LANES as u32)
    });
}

/// A body that fills `memory`, of `bytes`, and sums what is at each of the offsets.
fn fill_and_sum(name: &str, size: usize, bytes: usize, first: &str) -> (String, Vec<usize>) {
    let places = Vec::from_iter(offsets(bytes).chain([0, bytes - 128]).map(|at| at / size));
    let mut body = format!("volatile {first};\nuint sum = 0;\n");
    for (n, at) in places.iter().enumerate() {
        body += &format!("p[{at}] = ({name})(l + {n} * 16);\n");
    }
    for at in &places {
        body += &format!("sum = sum * 3 + p[{at}];\n");
    }
    (body + "out[i] = sum;", places)
}

fn sum_of(places: &[usize], size: usize, lane: u32) -> u32 {
    let mask = u32::MAX >> (32 - 8 * size.min(4));
    let stored = (0..places.len() as u32).map(|n| (lane + n * 16) & mask);
    stored.fold(0, |sum: u32, value| sum.wrapping_mul(3).wrapping_add(value))
}

pub(super) fn shared(rung: &mut Builder) {
    for scalar in Scalar::all(Class::Unsigned) {
        let (name, size) = (scalar.name(), scalar.size);
        let suspect = "load_shared and store_shared, at large and constant offsets";
        rung.add(format!("offsets-{name}"), suspect, move |fx| {
            fx.needs_shared_memory()?;
            let bytes = 1 << fx.caps().max_local_size.min(1 << 16).ilog2();
            let array = format!("local {name} s[{}], *p = s + l", bytes / size);
            let (body, places) = fill_and_sum(name, size, bytes, &array);
            fx.each_work_item(WORK_GROUP, &body, |_, l| sum_of(&places, size, l))
        });
    }
    let suspect = "variable_shared_mem, which need not be a multiple of anything";
    rung.add("variable-odd", suspect, |fx| {
        let body = "uint l = get_local_id(0);\ns[100 - l] = l + 1;\nout[l] = s[100 - l];";
        let kernel = fx.kernel("global uint *out, volatile local uchar *s", body)?;
        equal(
            &fx.results::<u32>(&kernel, WORK_GROUP, LANES, &[&Local::<u8>(101)])?,
            1..=16,
        )
    });
}

pub(super) fn scratch(rung: &mut Builder) {
    for scalar in Scalar::all(Class::Unsigned) {
        let (name, size) = (scalar.name(), scalar.size);
        let suspect = "load_scratch and store_scratch, at large and constant offsets";
        rung.add(format!("offsets-{name}"), suspect, move |fx| {
            const BYTES: usize = 1024;
            let array = format!("{name} a[{}], *p = a + l", BYTES / size);
            let (body, places) = fill_and_sum(name, size, BYTES, &array);
            fx.each_work_item(WORK_GROUP, &body, |_, l| sum_of(&places, size, l))
        });
    }
}

pub(super) fn constant(rung: &mut Builder) {
    rung.add("offsets", "load_ubo, at large offsets", |fx| {
        let bytes = 1 << fx.caps().max_const_buffer0_size.min(1 << 14).ilog2();
        let places = Vec::from_iter(offsets(bytes).map(|at| at / 4));
        let dwords = noise::<u32>(bytes / 8 + 16);
        let copy = |(n, at)| format!("out[{n}] = t.rows[{}].s{:x};\n", at / 16, at % 16);
        let kernel = fx.program(
            &format!("struct table {{ uint16 rows[{}]; }};", dwords.len() / 16),
            "global uint *out, struct table t",
            &String::from_iter(places.iter().enumerate().map(copy)),
        )?;
        let results = fx.run_single(
            &kernel,
            places.len(),
            &[&Bytes(bytemuck::cast_slice(&dwords))],
        )?;
        equal(&results, places.iter().map(|&at| dwords[at]))
    });
}
