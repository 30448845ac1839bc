//! What items compute on their own: operations, control flow, conversions and libclc.

use half::f16;

use super::fixture::{compare, equal, Number, Shape};
use super::Builder;
use crate::Null;

/// Adds a check that an expression of `x`, `y` and `z` gives just what `model` does.
fn exact<A: Number, R: Number, const N: usize>(
    rung: &mut Builder,
    [name, suspect, expression]: [&'static str; 3],
    inputs: &[[A; N]],
    model: fn([A; N]) -> R,
) {
    let inputs = inputs.to_vec();
    rung.add(name, suspect, move |b| {
        equal(
            &b.evaluate(expression, &inputs)?,
            inputs.iter().copied().map(model),
        )
    });
}

/// The same within the error that OpenCL allows.
fn near(
    rung: &mut Builder,
    [name, suspect, expression]: [&'static str; 3],
    ulp: u32,
    model: fn(f64, f64) -> f64,
) {
    const INPUTS: [[f32; 2]; 6] = [
        [0.5, 3.0],
        [1.25, -0.5],
        [7.0, 2.5],
        [33.3, 0.1],
        [1e-3, 7.0],
        [80.0, 1.5],
    ];
    rung.add(name, suspect, move |b| {
        let expected = INPUTS.map(|[x, y]| model(x.into(), y.into()) as f32);
        compare(&b.evaluate(expression, &INPUTS)?, expected, |a: &f32, b| {
            a.to_bits().abs_diff(b.to_bits()) <= ulp
        })
    });
}

pub(super) fn alu(rung: &mut Builder) {
    let ints = [
        [7, 3],
        [-7, 3],
        [7, -3],
        [i32::MAX, 2],
        [i32::MIN, 5],
        [0x1234_5678, 31],
        [0, 1],
        [-1, 17],
    ];
    let uints = ints.map(|pair| pair.map(|value| value as u32));
    let longs = [
        [7, 3],
        [-7, 3],
        [i64::MAX, 1 << 33],
        [0xffff_ffff, 1],
        [-(1 << 40), 35],
        [0x0123_4567_89ab_cdef, -63],
    ];
    let (chars, shorts) = (
        [[100i8, 100], [-128, 3], [5, -7]],
        [[30000i16, 30000], [-32768, 3], [5, -7]],
    );
    let floats = [
        [1.5f32, 0.25],
        [-3.75, 1e-3],
        [1e20, -2.5],
        [16_777_216.0, 1.0],
        [-0.5, 2.5],
    ];

    exact(rung, ["iadd", "iadd", "x + y"], &uints, |[x, y]| {
        x.wrapping_add(y)
    });
    exact(rung, ["imul", "imul", "x * y"], &uints, |[x, y]| {
        x.wrapping_mul(y)
    });
    exact(
        rung,
        ["mul-hi", "imul_high", "mul_hi(x, y)"],
        &ints,
        |[x, y]| ((i64::from(x) * i64::from(y)) >> 32) as i32,
    );
    exact(rung, ["idiv", "idiv", "x / y"], &ints, |[x, y]| x / y);
    exact(rung, ["irem", "irem", "x % y"], &ints, |[x, y]| x % y);
    exact(
        rung,
        ["udiv", "udiv, umod", "x / y ^ x % y"],
        &uints,
        |[x, y]| (x / y) ^ (x % y),
    );
    exact(rung, ["ishr", "ishr", "x >> y"], &ints, |[x, y]| {
        x.wrapping_shr(y as u32)
    });
    exact(
        rung,
        ["ushr", "ushr, ishl", "x >> y ^ x << y"],
        &uints,
        |[x, y]| x.wrapping_shr(y) ^ x.wrapping_shl(y),
    );
    exact(
        rung,
        ["compare", "ilt, ult", "(x < y) + 2 * ((uint)x < (uint)y)"],
        &ints,
        |[x, y]| i32::from(x < y) + 2 * i32::from((x as u32) < y as u32),
    );
    exact(
        rung,
        [
            "bits",
            "uclz, ufind_msb, bit_count",
            "clz(x) << 8 | popcount(x)",
        ],
        &uints,
        |[x, _]| x.leading_zeros() << 8 | x.count_ones(),
    );
    exact(
        rung,
        ["add-sat", "iadd_sat", "add_sat(x, y)"],
        &ints,
        |[x, y]| x.saturating_add(y),
    );
    exact(
        rung,
        [
            "int8",
            "iadd_sat and imax of 8 bits",
            "max(add_sat(x, y), y)",
        ],
        &chars,
        |[x, y]| x.saturating_add(y).max(y),
    );
    exact(
        rung,
        [
            "int16",
            "isub_sat and imin of 16 bits",
            "min(sub_sat(x, y), y)",
        ],
        &shorts,
        |[x, y]| x.saturating_sub(y).min(y),
    );
    exact(
        rung,
        [
            "int64-mul",
            "64-bit imul and iadd, lower_int64_options",
            "(ulong)x * y + x",
        ],
        &longs,
        |[x, y]| x.wrapping_mul(y).wrapping_add(x),
    );
    exact(
        rung,
        ["int64-div", "64-bit idiv, lower_int64_options", "x / y"],
        &longs,
        |[x, y]| x / y,
    );
    exact(
        rung,
        ["int64-shift", "64-bit ishr, lower_int64_options", "x >> y"],
        &longs,
        |[x, y]| x.wrapping_shr(y as u32),
    );
    exact(rung, ["fadd", "fadd", "x + y"], &floats, |[x, y]| x + y);
    exact(rung, ["fmul", "fmul", "x * y"], &floats, |[x, y]| x * y);
    exact(
        rung,
        ["floor", "ffloor, fceil", "floor(x) - ceil(y)"],
        &floats,
        |[x, y]| x.floor() - y.ceil(),
    );
    exact(
        rung,
        ["rint", "fround_even", "rint(y)"],
        &floats,
        |[_, y]| y.round_ties_even(),
    );
    let nans = [[f32::NAN, 1.0], [2.0, f32::NAN], [3.0, 3.0]];
    exact(
        rung,
        [
            "nan-compare",
            "fneu, flt, fge",
            "(x != y) + 2 * (x < y) + 4 * (x >= y)",
        ],
        &nans,
        |[x, y]| {
            if x == y {
                4
            } else {
                1
            }
        },
    );
    exact(
        rung,
        [
            "nan-min",
            "fmin, which must prefer a number to a NaN",
            "fmin(x, y)",
        ],
        &nans,
        |[x, y]| x.min(y),
    );
    near(rung, ["fdiv", "fdiv, frcp", "x / y"], 3, |x, y| x / y);
    near(rung, ["sqrt", "fsqrt", "sqrt(x)"], 4, |x, _| x.sqrt());
    let halves = [[1.5, 0.25], [-3.0, 100.0], [2048.0, 1.0]].map(|pair| pair.map(f16::from_f32));
    exact(rung, ["fp16", "16-bit fadd", "x + y"], &halves, |[x, y]| {
        x + y
    });
    exact(
        rung,
        ["fp64", "64-bit fdiv", "x / y"],
        &[[1.0f64, 3.0], [1e300, -7e100], [0.1, 0.7]],
        |[x, y]| x / y,
    );
}

pub(super) fn flow(rung: &mut Builder) {
    const ITEMS: Shape = Shape::line(96, 48);
    let mut add = |name, suspect, body: &'static str, model: fn(u32) -> u32| {
        rung.add(name, suspect, move |b| {
            b.each_item(ITEMS, body, |i, _| model(i))
        });
    };
    add(
        "masked-store",
        "nir_if, store_global",
        "if (i % 3 == 0) out[i] = i;",
        |i| {
            if i % 3 == 0 {
                i
            } else {
                0xcdcd_cdcd
            }
        },
    );
    add(
        "early-return",
        "nir_if",
        "out[i] = 1;\nif (i & 4) return;\nout[i] = 2;",
        |i| if i & 4 == 0 { 2 } else { 1 },
    );
    add(
        "loop",
        "nir_loop, with trip counts that differ between lanes",
        "uint sum = 0;\nfor (uint n = 0; n < i; n++) sum += n ^ i;\nout[i] = sum;",
        |i| (0..i).map(|n| n ^ i).sum(),
    );
    let body = "uint sum = 0;\nfor (uint n = 0;; n++) {\nif (n % 3 == i % 3) continue;\nif (n > i) break;\nsum += n;\n}\nout[i] = sum;";
    add(
        "break-continue",
        "nir_jump_break, nir_jump_continue",
        body,
        |i| (0..=i).filter(|n| n % 3 != i % 3).sum(),
    );
    let body = "uint sum = 0;\nfor (uint a = 0; a < i % 7; a++)\nfor (uint c = a; c < i % 5; c++) sum += a * 8 + c;\nout[i] = sum;";
    add("nested-loops", "nir_loop", body, |i| {
        (0..i % 7)
            .flat_map(|a| (a..i % 5).map(move |c| a * 8 + c))
            .sum()
    });
    let body = "uint a = 1, c = 2;\nfor (uint n = 0; n < i; n++) { uint t = a; a = c; c = t; }\nout[i] = a * 10 + c;";
    add(
        "swap",
        "phis, which must all be read before any is written",
        body,
        |i| [12, 21][i as usize % 2],
    );
    let body = "uint v = 0;\nswitch (i % 5) { case 0: v += 1; case 1: v += 2; break; case 3: v = 7; break; default: v = 9; }\nout[i] = v;";
    add("switch", "nir_if", body, |i| {
        [3, 2, 9, 7, 9][i as usize % 5]
    });
    rung.add(
        "guarded-load",
        "load_global, which must not run in a branch that no lane takes",
        |b| {
            let body = "*out = (p ? *p : -1) + (q ? *q : -10);\nif (get_local_id(0)) *out = *r;";
            let kernel = b.kernel(
                "global int *out, global int *p, constant int *q, global int *r",
                body,
            )?;
            equal(
                &b.results(&kernel, Shape::ONE, 1, &[&Null, &Null, &Null])?,
                [-11],
            )
        },
    );
}

pub(super) fn convert(rung: &mut Builder) {
    let floats = [
        [0.5f32],
        [1.5],
        [2.5],
        [-0.5],
        [-2.7],
        [100.25],
        [8_388_607.5],
    ];
    let wild = [
        [300.0f32],
        [-1e20],
        [1e20],
        [f32::NAN],
        [77.9],
        [f32::INFINITY],
    ];
    let ints = [[16_777_217], [-16_777_219], [i32::MAX], [-129], [300], [0]];
    exact(
        rung,
        ["float-to-int", "f2i32", "convert_int(x)"],
        &floats,
        |[x]| x as i32,
    );
    exact(
        rung,
        [
            "float-to-int-rte",
            "fround_even, f2i32",
            "convert_int_rte(x)",
        ],
        &floats,
        |[x]| x.round_ties_even() as i32,
    );
    exact(
        rung,
        ["float-to-int-rtn", "ffloor, f2i32", "convert_int_rtn(x)"],
        &floats,
        |[x]| x.floor() as i32,
    );
    exact(
        rung,
        ["float-to-uint", "f2u32", "convert_uint(x)"],
        &[[3e9f32], [1.9], [4_294_967_040.0]],
        |[x]| x as u32,
    );
    exact(
        rung,
        ["float-to-long", "f2i64", "convert_long(x)"],
        &[[1e18f32], [-5e9], [1.9]],
        |[x]| x as i64,
    );
    exact(
        rung,
        [
            "float-to-uchar-sat",
            "convert_alu_types, f2u8",
            "convert_uchar_sat(x)",
        ],
        &wild,
        |[x]| x as u8,
    );
    exact(
        rung,
        [
            "float-to-int-sat",
            "convert_alu_types, f2i32",
            "convert_int_sat(x)",
        ],
        &wild,
        |[x]| x as i32,
    );
    exact(
        rung,
        ["int-to-float", "i2f32", "convert_float(x)"],
        &ints,
        |[x]| x as f32,
    );
    exact(
        rung,
        ["uint-to-float", "u2f32", "convert_float(x)"],
        &[[u32::MAX], [1 << 31], [16_777_219]],
        |[x]| x as f32,
    );
    exact(
        rung,
        [
            "uint-to-float-rtz",
            "convert_alu_types, ufind_msb",
            "convert_float_rtz(x)",
        ],
        &[[u32::MAX], [0xff00_00ff]],
        |[x]| (x & !0xff) as f32,
    );
    exact(
        rung,
        ["long-to-float", "64-bit i2f32", "convert_float(x)"],
        &[[i64::MIN], [(1 << 40) + (1 << 16) + 1], [-3]],
        |[x]| x as f32,
    );
    exact(
        rung,
        ["int-to-char", "i2i8, i2i32", "(int)convert_char(x)"],
        &ints,
        |[x]| i32::from(x as i8),
    );
    exact(
        rung,
        [
            "int-to-short-sat",
            "imin, imax, i2i16",
            "convert_short_sat(x)",
        ],
        &ints,
        |[x]| x.clamp(-32768, 32767) as i16,
    );
    exact(
        rung,
        ["int-to-long", "i2i64", "convert_long(x)"],
        &ints,
        |[x]| i64::from(x),
    );
    exact(
        rung,
        ["double-to-float", "64-bit f2f32", "convert_float(x)"],
        &[[0.1f64], [1e300], [-1.000_000_059_7]],
        |[x]| x as f32,
    );
    exact(
        rung,
        [
            "load-half",
            "16-bit f2f32, with denormals",
            "vload_half(i, (global const half *)in)",
        ],
        &[[0x3c00u16], [0xfbff], [1]],
        |[x]| f16::from_bits(x).to_f32(),
    );
    for (mode, suspect, expected) in [
        ("rte", "f2f16_rtne", [0x3c00u16, 0x3c02, 0xbc01, 2]),
        ("rtz", "f2f16_rtz", [0x3c00, 0x3c01, 0xbc00, 1]),
    ] {
        rung.add(format!("store-half-{mode}"), suspect, move |b| {
            let body = format!("size_t i = get_global_id(0);\nvstore_half_{mode}(in[i], i, out);");
            let kernel = b.kernel("global half *out, global const float *in", &body)?;
            let input = [
                1.0 + 1.0 / 2048.0,
                1.0 + 3.0 / 2048.0,
                -1.0009,
                1.75 / 16_777_216.0f32,
            ];
            equal(
                &b.results(&kernel, Shape::line(4, 4), 4, &[&b.buffer(&input)?])?,
                expected,
            )
        });
    }
}

pub(super) fn library(rung: &mut Builder) {
    const LIBCLC: &str = "libclc's spirv64-mesa3d-.spv, or the operations that it is built from";
    near(rung, ["exp", LIBCLC, "exp(x)"], 4, |x, _| x.exp());
    near(rung, ["log", LIBCLC, "log(x)"], 4, |x, _| x.ln());
    near(rung, ["sin", LIBCLC, "sin(x)"], 5, |x, _| x.sin());
    near(rung, ["pow", LIBCLC, "pow(x, y)"], 17, f64::powf);
    rung.add("exp-double", LIBCLC, |b| {
        let inputs = [[0.5f64], [-20.25], [300.0]];
        compare(
            &b.evaluate("exp(x)", &inputs)?,
            inputs.map(|[x]| x.exp()),
            |a: &f64, b| a.to_bits().abs_diff(b.to_bits()) <= 4,
        )
    });
    let barely = 1.0 + f32::EPSILON;
    exact(
        rung,
        [
            "fma",
            "ffma, which must be fused unless lower_ffma32 is set",
            "fma(x, y, z)",
        ],
        &[[barely, barely, -(barely * barely)]],
        |[x, y, z]| x.mul_add(y, z),
    );
}
