//! How arguments reach a single item: global handles, and then the rest of the blob.

use super::fixture::{equal, need, noise, require, Number, Shape};
use super::Builder;
use crate::{Argument, Bytes, Null};

fn copy<T: Number>(rung: &mut Builder, width: usize) {
    let name = if width == 1 {
        T::NAME.into()
    } else {
        format!("{}{width}", T::NAME)
    };
    rung.add(
        format!("copy-{name}"),
        "load_global, store_global",
        move |b| {
            let kernel = b.kernel(
                &format!("global {name} *out, global const {name} *in"),
                "out[1] = in[2];",
            )?;
            let (input, size) = (
                noise::<u8>(3 * width * size_of::<T>()),
                width * size_of::<T>(),
            );
            let untouched = vec![0xcd; size];
            let expected = [&untouched, &input[2 * size..], &untouched].concat();
            equal(
                &b.results::<u8>(&kernel, Shape::ONE, 3 * size, &[&b.buffer(&input)?])?,
                expected,
            )
        },
    );
}

pub(super) fn global(rung: &mut Builder) {
    rung.add(
        "store",
        "set_global_binding, set_constant_buffer, store_global",
        |b| {
            equal(
                &b.results(
                    &b.kernel("global uint *out", "*out = 0x12345678;")?,
                    Shape::ONE,
                    1,
                    &[],
                )?,
                [0x1234_5678_u32],
            )
        },
    );
    copy::<u32>(rung, 1);
    copy::<u8>(rung, 1);
    copy::<u16>(rung, 1);
    copy::<u64>(rung, 1);
    copy::<u8>(rung, 4);
    copy::<u32>(rung, 4);
    copy::<u16>(rung, 16);
    rung.add(
        "offset",
        "set_global_binding, which must add to the offset in each handle",
        |b| {
            let whole = b.buffer(&[0u32; 96])?;
            b.launch(
                &b.kernel("global uint *out", "*out = 7;")?,
                Shape::ONE,
                &[&whole.slice(64..96)?],
            )?;
            equal(
                &b.read(&whole)?,
                (0..96).map(|i| if i == 64 { 7 } else { 0 }),
            )
        },
    );
    rung.add("same-buffer-twice", "set_global_binding", |b| {
        let whole = b.buffer(&[0u32; 64])?;
        let kernel = b.kernel(
            "global uint *low, global uint *high",
            "*low = 1;\n*high = 2;",
        )?;
        b.launch(&kernel, Shape::ONE, &[&whole, &whole.slice(32..64)?])?;
        equal(
            &b.read(&whole)?,
            (0..64).map(|i| if i % 32 == 0 { i / 32 + 1 } else { 0 }),
        )
    });
    rung.add("many", "set_global_binding", |b| {
        let parameters: Vec<String> = (0..20).map(|n| format!("global uint *p{n}")).collect();
        let body: String = (0..20)
            .flat_map(|n| [format!("*p{n} = {n};"), "\n".into()])
            .collect();
        let buffers = (0..20)
            .map(|_| b.output::<u32>(1))
            .collect::<Result<Vec<_>, _>>()?;
        let arguments: Vec<&dyn Argument> = buffers.iter().map(|buffer| buffer as _).collect();
        b.launch(
            &b.kernel(&parameters.join(", "), &body)?,
            Shape::ONE,
            &arguments,
        )?;
        equal(
            &buffers
                .iter()
                .map(|buffer| Ok(b.read(buffer)?[0]))
                .collect::<super::Outcome<Vec<_>>>()?,
            0..20,
        )
    });
    rung.add("constant-pointer", "load_global_constant", |b| {
        let kernel = b.kernel("global uint *out, constant uint *in", "*out = in[3];")?;
        equal(
            &b.results(&kernel, Shape::ONE, 1, &[&b.buffer(&[1u32, 2, 3, 4])?])?,
            [4u32],
        )
    });
    rung.add(
        "unaligned",
        "load_global and store_global with an alignment of 1",
        |b| {
            let preamble = "struct __attribute__((packed)) item { uchar tag; uint value; };";
            let kernel = b.program(
                preamble,
                "global struct item *out, global const struct item *in",
                "out->value = in[1].value;",
            )?;
            let input = noise::<u8>(10);
            equal(
                &b.results(&kernel, Shape::ONE, 5, &[&b.buffer(&input)?])?,
                [&[0xcd], &input[6..]].concat(),
            )
        },
    );
    rung.add(
        "alignment",
        "resource_create, whose buffers must start at a multiple of 128",
        |b| {
            let kernel = b.kernel(
                "global uint *out, global uint *other",
                "out[0] = (size_t)out % 128;\nout[1] = (size_t)other % 128;",
            )?;
            equal(
                &b.results(&kernel, Shape::ONE, 2, &[&b.output::<u32>(1)?])?,
                [0u32; 2],
            )
        },
    );
    rung.add("address", "resource_get_address", |b| {
        need(b.caps().fixed_addresses, "resource_get_address")?;
        let out = b.output::<u64>(1)?;
        let claimed = b.context()?.core.publish_address(0, &out.0)?;
        b.launch(
            &b.kernel("global ulong *out", "*out = (size_t)out;")?,
            Shape::ONE,
            &[&out],
        )?;
        let seen = b.read(&out)?[0];
        require(
            seen == claimed,
            "the kernel saw another address",
            format!("{claimed:#x}"),
            format_args!("{seen:#x}"),
        )
    });
}

/// An argument comes after a byte, so that it is aligned no more than it must be.
fn load<T: Number>(rung: &mut Builder, width: usize, suspect: &'static str) {
    let name = if width == 1 {
        T::NAME.into()
    } else {
        format!("{}{width}", T::NAME)
    };
    rung.add(name.clone(), suspect, move |b| {
        let body = "*out = value;\n*(global uchar *)(out + 1) = first;";
        let kernel = b.kernel(
            &format!("global {name} *out, uchar first, {name} value"),
            body,
        )?;
        let (used, size) = (
            width * size_of::<T>(),
            width.next_power_of_two() * size_of::<T>(),
        );
        // Clearing a bit of each byte keeps floats from being NaNs, whose bits may change.
        let value: Vec<u8> = noise::<u8>(size)
            .into_iter()
            .map(|byte| byte & !0x40)
            .collect();
        let results = b.results::<u8>(&kernel, Shape::ONE, size + 1, &[&5u8, &Bytes(&value)])?;
        equal(
            &[&results[..used], &results[size..]].concat(),
            [&value[..used], &[5]].concat(),
        )
    });
}

pub(super) fn constant(rung: &mut Builder) {
    const NARROW: &str = "load_ubo of 8 or 16 bits, which TREFOIL_ABI=widen32 does without";
    rung.add("words", "set_constant_buffer, load_ubo", |b| {
        let kernel = b.kernel(
            "global uint *out, uint a, uint b, uint c",
            "out[0] = a;\nout[1] = b;\nout[2] = c;",
        )?;
        equal(
            &b.results(&kernel, Shape::ONE, 3, &[&1u32, &2u32, &u32::MAX])?,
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
    rung.add("signs", NARROW, |b| {
        let kernel = b.kernel(
            "global int *out, char a, uchar b, short c, ushort d",
            "vstore4((int4)(a, b, c, d), 0, out);",
        )?;
        equal(
            &b.results(&kernel, Shape::ONE, 4, &[&-2i8, &254u8, &-3i16, &65533u16])?,
            [-2, 254, -3, 65533],
        )
    });
    rung.add("packed-struct", NARROW, |b| {
        let preamble = "struct __attribute__((packed)) item { uchar tag; uint value; };";
        let kernel = b.program(
            preamble,
            "global uint *out, struct item item",
            "*out = item.value;",
        )?;
        equal(
            &b.results::<u8>(&kernel, Shape::ONE, 4, &[&Bytes(&[1, 2, 3, 4, 5])])?,
            [2, 3, 4, 5],
        )
    });
    rung.add("large", "set_constant_buffer, with buffer_size", |b| {
        let kernel = b.program(
            "struct table { uint words[100]; };",
            "global uint *out, struct table t",
            "*out = t.words[99];",
        )?;
        let words = noise::<u32>(100);
        equal(
            &b.results(
                &kernel,
                Shape::ONE,
                1,
                &[&Bytes(bytemuck::cast_slice(&words))],
            )?,
            [words[99]],
        )
    });
    rung.add("null", "load_ubo", |b| {
        equal(
            &b.results(
                &b.kernel("global uint *out, global uint *p", "*out = !p;")?,
                Shape::ONE,
                1,
                &[&Null],
            )?,
            [1u32],
        )
    });
    rung.add(
        "update",
        "set_constant_buffer, which may have kept the old contents",
        |b| {
            let (kernel, out) = (
                b.kernel("global uint *out, uint i, uint value", "out[i] = value;")?,
                b.output::<u32>(4)?,
            );
            (0..4u32).try_for_each(|i| b.launch(&kernel, Shape::ONE, &[&out, &i, &(10 + i)]))?;
            equal(&b.read(&out)?, 10..14)
        },
    );
}
