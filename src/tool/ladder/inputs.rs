//! How arguments reach a single work-item: global handles, and then the rest of the blob.

use super::fixture::{noise, WorkSize};
use super::outcome::{equal, need, require};
use super::Builder;
use crate::core::Reach;
use crate::pipe::Features;
use crate::tool::values::element::Number;
use crate::{Argument, Bytes, Null};

fn type_name<T: Number>(width: usize) -> String {
    if width == 1 {
        T::NAME.into()
    } else {
        format!("{}{width}", T::NAME)
    }
}

fn copy<T: Number>(rung: &mut Builder, width: usize) {
    let name = type_name::<T>(width);
    let suspect = "load_global, store_global";
    rung.add(format!("copy-{name}"), suspect, move |fx| {
        let kernel = fx.kernel(
            &format!("global {name} *out, global const {name} *in"),
            "out[1] = in[3];",
        )?;
        let used = width * size_of::<T>();
        let size = used.next_power_of_two();
        let input = noise::<u8>(4 * size);
        let mut output = fx.run_single::<u8>(&kernel, 3 * size, &[&fx.buffer(&input)?])?;
        // Anything may be written to the fourth component of three.
        output.drain(size + used..2 * size);
        let untouched = vec![0xcd; size];
        let expected = [&untouched, &input[3 * size..][..used], &untouched].concat();
        equal(&output, expected)
    });
}

pub(super) fn global(rung: &mut Builder) {
    let suspect = "set_global_binding, set_constant_buffer, store_global";
    rung.add("store", suspect, |fx| {
        let kernel = fx.kernel("global uint *out", "*out = 0x12345678;")?;
        equal(&fx.run_single(&kernel, 1, &[])?, [0x1234_5678_u32])
    });
    copy::<u32>(rung, 1);
    copy::<u8>(rung, 1);
    copy::<u16>(rung, 1);
    copy::<u64>(rung, 1);
    for width in [2, 3, 4] {
        copy::<u8>(rung, width);
        copy::<u16>(rung, width);
        copy::<u32>(rung, width);
        copy::<u64>(rung, width);
    }
    copy::<u16>(rung, 16);
    let suspect = "set_global_binding, which must count a buffer as written from then on";
    rung.add("never-written", suspect, |fx| {
        let (first, second) = (fx.unwritten::<u32>(1)?, fx.unwritten::<u32>(1)?);
        let kernel = fx.kernel("global uint *a, global uint *b", "*a = 7;\n*b = 7;")?;
        fx.launch(&kernel, WorkSize::SINGLE, &[&first, &second])?;
        equal(&[fx.read(&first)?, fx.read(&second)?].concat(), [7, 7])
    });
    let suspect = "set_global_binding, which must add to the offset in each handle";
    rung.add("offset", suspect, |fx| {
        let whole = fx.buffer(&[0u32; 96])?;
        let kernel = fx.kernel("global uint *out", "*out = 7;")?;
        fx.launch(&kernel, WorkSize::SINGLE, &[&whole.slice(64..96)?])?;
        equal(
            &fx.read(&whole)?,
            (0..96).map(|i| if i == 64 { 7 } else { 0 }),
        )
    });
    rung.add("same-buffer-twice", "set_global_binding", |fx| {
        let whole = fx.buffer(&[0u32; 64])?;
        let kernel = fx.kernel(
            "global uint *low, global uint *high",
            "*low = 1;\n*high = 2;",
        )?;
        fx.launch(&kernel, WorkSize::SINGLE, &[&whole, &whole.slice(32..64)?])?;
        equal(
            &fx.read(&whole)?,
            (0..64).map(|i| if i % 32 == 0 { i / 32 + 1 } else { 0 }),
        )
    });
    rung.add("many", "set_global_binding", |fx| {
        need(fx.caps().max_globals >= 20, "20 shader buffers")?;
        let parameters: Vec<String> = (0..20).map(|n| format!("global uint *p{n}")).collect();
        let body: String = (0..20)
            .flat_map(|n| [format!("*p{n} = {n};"), "\n".into()])
            .collect();
        let buffers = (0..20)
            .map(|_| fx.output::<u32>(1))
            .collect::<Result<Vec<_>, _>>()?;
        let arguments: Vec<&dyn Argument> = buffers.iter().map(|buffer| buffer as _).collect();
        let kernel = fx.kernel(&parameters.join(", "), &body)?;
        fx.launch(&kernel, WorkSize::SINGLE, &arguments)?;
        let mut stored = Vec::new();
        for buffer in &buffers {
            stored.extend(fx.read(buffer)?);
        }
        equal(&stored, 0..20)
    });
    rung.add("constant-pointer", "load_global_constant", |fx| {
        let kernel = fx.kernel("global uint *out, constant uint *in", "*out = in[3];")?;
        equal(
            &fx.run_single(&kernel, 1, &[&fx.buffer(&[1u32, 2, 3, 4])?])?,
            [4u32],
        )
    });
    let suspect = "load_global and store_global with an alignment of 1";
    rung.add("unaligned", suspect, |fx| {
        let preamble = "struct __attribute__((packed)) item { uchar tag; uint value; };";
        let kernel = fx.program(
            preamble,
            "global struct item *out, global const struct item *in",
            "out->value = in[1].value;",
        )?;
        let input = noise::<u8>(10);
        equal(
            &fx.run_single(&kernel, 5, &[&fx.buffer(&input)?])?,
            [&[0xcd], &input[6..]].concat(),
        )
    });
    let suspect = "resource_create, whose buffers must start at a multiple of 128";
    rung.add("alignment", suspect, |fx| {
        let kernel = fx.kernel(
            "global uint *out, global uint *other",
            "out[0] = (size_t)out % 128;\nout[1] = (size_t)other % 128;",
        )?;
        equal(
            &fx.run_single(&kernel, 2, &[&fx.output::<u32>(1)?])?,
            [0u32; 2],
        )
    });
    rung.add("address", "resource_get_address", |fx| {
        need(fx.caps().fixed_addresses, "resource_get_address")?;
        let out = fx.output::<u64>(1)?;
        let claimed = fx.context()?.core.publish_address(0, &out.0)?;
        let kernel = fx.kernel("global ulong *out", "*out = (size_t)out;")?;
        fx.launch(&kernel, WorkSize::SINGLE, &[&out])?;
        let seen = fx.read(&out)?[0];
        require(
            seen == claimed,
            "the kernel saw another address",
            format!("{claimed:#x}"),
            format_args!("{seen:#x}"),
        )
    });
    let suspect = "alloc_vm and resource_assign_vma, or else resource_from_user_memory";
    rung.add("host-address", suspect, |fx| {
        fx.needs(Features::SVM)?;
        let context = &fx.context()?.core;
        let shared = context.svm_alloc(8, 0)?;
        shared.write(0, &41u32.to_ne_bytes());
        let kernel = fx.kernel(
            "global uint *out, uint low, uint high",
            "global uint *shared = (global uint *)((size_t)high << 16 << 16 | low);
*out = shared[0];
shared[1] = 42;",
        )?;
        kernel.core.set_reach(Reach::SVM, true);
        kernel.core.note_indirect_access();
        let address = shared.address() as u64;
        let read = fx.run_single(&kernel, 1, &[&(address as u32), &((address >> 32) as u32)]);
        context.svm_free(shared.address());
        let written = shared.with_bytes(4, 4, bytemuck::pod_read_unaligned);
        equal(&[read?[0], written], [41u32, 42])
    });
}

/// An argument comes after one of its own scalars, so that it is aligned no more than it must be.
fn load<T: Number>(rung: &mut Builder, width: usize, suspect: &'static str) {
    let name = type_name::<T>(width);
    rung.add(name.clone(), suspect, move |fx| {
        let scalar = T::NAME;
        let kernel = fx.kernel(
            &format!("global {name} *out, {scalar} first, {name} value"),
            &format!("*out = value;\n*(global {scalar} *)(out + 1) = first;"),
        )?;
        let used = width * size_of::<T>();
        let size = width.next_power_of_two() * size_of::<T>();
        // Clearing a bit of each byte keeps floats from being NaNs, whose bits may change.
        let bytes = noise::<u8>(size + size_of::<T>()).into_iter();
        let bytes = Vec::from_iter(bytes.map(|byte| byte & !0x40));
        let (value, first) = bytes.split_at(size);
        let results = fx.run_single::<u8>(&kernel, bytes.len(), &[&Bytes(first), &Bytes(value)])?;
        equal(
            &[&results[..used], &results[size..]].concat(),
            [&value[..used], first].concat(),
        )
    });
}

pub(super) fn constant(rung: &mut Builder) {
    const NARROW: &str = "load_ubo of 8 or 16 bits, which TREFOIL_ABI=widen32 does without";
    rung.add("words", "set_constant_buffer, load_ubo", |fx| {
        let kernel = fx.kernel(
            "global uint *out, uint a, uint b, uint c",
            "out[0] = a;\nout[1] = b;\nout[2] = c;",
        )?;
        equal(
            &fx.run_single(&kernel, 3, &[&1u32, &2u32, &u32::MAX])?,
            [1, 2, u32::MAX],
        )
    });
    load::<u8>(rung, 1, NARROW);
    load::<u16>(rung, 1, NARROW);
    load::<u8>(rung, 3, NARROW);
    load::<u16>(rung, 8, NARROW);
    load::<half::f16>(rung, 1, NARROW);
    load::<u64>(rung, 1, "load_ubo of 64 bits");
    load::<f64>(rung, 2, "load_ubo of 64 bits");
    load::<f32>(rung, 3, "load_ubo");
    load::<u32>(rung, 16, "load_ubo");
    rung.add("signs", NARROW, |fx| {
        let kernel = fx.kernel(
            "global int *out, char a, uchar b, short c, ushort d",
            "vstore4((int4)(a, b, c, d), 0, out);",
        )?;
        equal(
            &fx.run_single(&kernel, 4, &[&-2i8, &254u8, &-3i16, &65533u16])?,
            [-2, 254, -3, 65533],
        )
    });
    rung.add("packed-struct", NARROW, |fx| {
        let preamble = "struct __attribute__((packed)) item { uchar tag; uint value; };";
        let kernel = fx.program(
            preamble,
            "global uint *out, struct item item",
            "*out = item.value;",
        )?;
        equal(
            &fx.run_single::<u8>(&kernel, 4, &[&Bytes(&[1, 2, 3, 4, 5])])?,
            [2, 3, 4, 5],
        )
    });
    rung.add("large", "set_constant_buffer, with buffer_size", |fx| {
        let kernel = fx.program(
            "struct table { uint dwords[100]; };",
            "global uint *out, struct table t",
            "*out = t.dwords[99];",
        )?;
        let dwords = noise::<u32>(100);
        equal(
            &fx.run_single(&kernel, 1, &[&Bytes(bytemuck::cast_slice(&dwords))])?,
            [dwords[99]],
        )
    });
    rung.add("null", "load_ubo", |fx| {
        let kernel = fx.kernel("global uint *out, global uint *p", "*out = !p;")?;
        equal(&fx.run_single(&kernel, 1, &[&Null])?, [1u32])
    });
    let suspect = "set_constant_buffer, which may have kept the old contents";
    rung.add("update", suspect, |fx| {
        let kernel = fx.kernel("global uint *out, uint i, uint value", "out[i] = value;")?;
        let out = fx.output::<u32>(4)?;
        for i in 0..4u32 {
            fx.launch(&kernel, WorkSize::SINGLE, &[&out, &i, &(10 + i)])?;
        }
        equal(&fx.read(&out)?, 10..14)
    });
}
