//! What work-items compute on their own: operations, conversions and libclc.

use half::f16;

use super::fixture::{noise, WorkSize};
use super::outcome::{compare, equal};
use super::Builder;
use crate::tool::values::accuracy::{Function, Operation};
use crate::tool::values::element::Number;

/// A check of an expression of `x`, `y` and `z`, which has yet to be told the right results.
#[must_use]
struct Expression<'a> {
    rung: &'a mut Builder,
    name: &'static str,
    suspect: &'static str,
    text: &'static str,
}

impl Builder {
    fn expression(
        &mut self,
        name: &'static str,
        suspect: &'static str,
        text: &'static str,
    ) -> Expression<'_> {
        Expression {
            rung: self,
            name,
            suspect,
            text,
        }
    }
}

impl Expression<'_> {
    /// Adds the check that the expression gives just what `model` does.
    fn equals<A: Number, R: Number, const N: usize>(
        self,
        inputs: &[[A; N]],
        model: fn([A; N]) -> R,
    ) {
        let inputs = inputs.to_vec();
        self.rung.add(self.name, self.suspect, move |fx| {
            let expected = inputs.iter().copied().map(model);
            equal(&fx.evaluate(self.text, &inputs)?, expected)
        });
    }

    /// Adds the check that an expression of floats is within the error that OpenCL allows.
    fn approximates(self, operation: Operation, model: fn(f64, f64) -> f64) {
        const INPUTS: [[f32; 2]; 6] = [
            [0.5, 3.0],
            [1.25, -0.5],
            [7.0, 2.5],
            [33.3, 0.1],
            [1e-3, 7.0],
            [80.0, 1.5],
        ];
        self.rung.add(self.name, self.suspect, move |fx| {
            let expected = INPUTS.map(|[x, y]| model(x.into(), y.into()) as f32);
            compare(&fx.evaluate(self.text, &INPUTS)?, expected, |a, b| {
                operation.accepts(a, b)
            })
        });
    }
}

fn call(function: Function) -> Operation {
    Operation::Call(function, 1)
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
    let chars = [[100i8, 100], [-128, 3], [5, -7]];
    let shorts = [[30000i16, 30000], [-32768, 3], [5, -7]];
    let floats = [
        [1.5f32, 0.25],
        [-3.75, 1e-3],
        [1e20, -2.5],
        [16_777_216.0, 1.0],
        [-0.5, 2.5],
    ];

    rung.expression("iadd", "iadd", "x + y")
        .equals(&uints, |[x, y]| x.wrapping_add(y));
    rung.expression("imul", "imul", "x * y")
        .equals(&uints, |[x, y]| x.wrapping_mul(y));
    rung.expression("mul-hi", "imul_high", "mul_hi(x, y)")
        .equals(&ints, |[x, y]| ((i64::from(x) * i64::from(y)) >> 32) as i32);
    rung.expression("idiv", "idiv", "x / y")
        .equals(&ints, |[x, y]| x / y);
    rung.expression("irem", "irem", "x % y")
        .equals(&ints, |[x, y]| x % y);
    rung.expression("udiv", "udiv, umod", "x / y ^ x % y")
        .equals(&uints, |[x, y]| (x / y) ^ (x % y));
    rung.expression("ishr", "ishr", "x >> y")
        .equals(&ints, |[x, y]| x.wrapping_shr(y as u32));
    rung.expression("ushr", "ushr, ishl", "x >> y ^ x << y")
        .equals(&uints, |[x, y]| x.wrapping_shr(y) ^ x.wrapping_shl(y));
    rung.expression("compare", "ilt, ult", "(x < y) + 2 * ((uint)x < (uint)y)")
        .equals(&ints, |[x, y]| {
            i32::from(x < y) + 2 * i32::from((x as u32) < y as u32)
        });
    rung.expression(
        "bits",
        "uclz, ufind_msb, bit_count",
        "clz(x) << 8 | popcount(x)",
    )
    .equals(&uints, |[x, _]| x.leading_zeros() << 8 | x.count_ones());
    rung.expression("add-sat", "iadd_sat", "add_sat(x, y)")
        .equals(&ints, |[x, y]| x.saturating_add(y));
    rung.expression(
        "int8",
        "iadd_sat and imax of 8 bits",
        "max(add_sat(x, y), y)",
    )
    .equals(&chars, |[x, y]| x.saturating_add(y).max(y));
    rung.expression(
        "int16",
        "isub_sat and imin of 16 bits",
        "min(sub_sat(x, y), y)",
    )
    .equals(&shorts, |[x, y]| x.saturating_sub(y).min(y));
    rung.expression(
        "int64-mul",
        "64-bit imul and iadd, lower_int64_options",
        "(ulong)x * y + x",
    )
    .equals(&longs, |[x, y]| x.wrapping_mul(y).wrapping_add(x));
    rung.expression("int64-div", "64-bit idiv, lower_int64_options", "x / y")
        .equals(&longs, |[x, y]| x / y);
    rung.expression(
        "int64-div-beside",
        "8-bit iabs and 16-bit bit_count in a shader that has a 64-bit idiv",
        "x / y + (char)abs((char)x) + popcount((ushort)x)",
    )
    .equals(&[[0x8080, 3], [i64::MIN + 0x8080, 1 << 33]], |[x, y]| {
        x / y - 128 + 2
    });
    rung.expression("int64-shift", "64-bit ishr, lower_int64_options", "x >> y")
        .equals(&longs, |[x, y]| x.wrapping_shr(y as u32));
    rung.expression("fadd", "fadd", "x + y")
        .equals(&floats, |[x, y]| x + y);
    rung.expression("fmul", "fmul", "x * y")
        .equals(&floats, |[x, y]| x * y);
    rung.expression("floor", "ffloor, fceil", "floor(x) - ceil(y)")
        .equals(&floats, |[x, y]| x.floor() - y.ceil());
    rung.expression("rint", "fround_even", "rint(y)")
        .equals(&floats, |[_, y]| y.round_ties_even());
    rung.expression(
        "negative-zero",
        "bcsel of a constant -0, which is not b2f",
        "as_uint(select(-0.0f, 1.0f, x < y))",
    )
    .equals(&floats, |[x, y]| {
        f32::to_bits(if x < y { 1.0 } else { -0.0 })
    });
    let nans = [[f32::NAN, 1.0], [2.0, f32::NAN], [3.0, 3.0]];
    rung.expression(
        "nan-compare",
        "fneu, flt, fge",
        "(x != y) + 2 * (x < y) + 4 * (x >= y)",
    )
    .equals(&nans, |[x, y]| if x == y { 4 } else { 1 });
    rung.expression(
        "nan-min",
        "fmin, which must prefer a number to a NaN",
        "fmin(x, y)",
    )
    .equals(&nans, |[x, y]| x.min(y));
    rung.expression("fdiv", "fdiv, frcp", "x / y")
        .approximates(Operation::Divide, |x, y| x / y);
    rung.expression("sqrt", "fsqrt", "sqrt(x)")
        .approximates(call(Function::sqrt), |x, _| x.sqrt());
    let fp16 = [[1.5, 0.25], [-3.0, 100.0], [2048.0, 1.0]].map(|pair| pair.map(f16::from_f32));
    rung.expression("fp16", "16-bit fadd", "x + y")
        .equals(&fp16, |[x, y]| x + y);
    rung.expression("fp64", "64-bit fdiv", "x / y")
        .equals(&[[1.0f64, 3.0], [1e300, -7e100], [0.1, 0.7]], |[x, y]| {
            x / y
        });
    doubles(rung);
}

/// Positive doubles with mantissas of every sort, between 2^-64 and 2^64.
fn random_doubles(count: usize) -> impl Iterator<Item = f64> {
    noise::<u64>(count)
        .into_iter()
        .map(|bits| f64::from_bits(((1023 - 64) << 52) + (bits >> 5)))
}

/// Unlike floats, doubles must be divided and have their roots taken with correct rounding.
fn doubles(rung: &mut Builder) {
    // Multiplying by the reciprocal gets the first wrong by an ULP, and loses the next two.
    let mut pairs = vec![
        [49.0, 49.0],
        [f64::MAX, f64::MAX],
        [1e-310, 3e-310],
        [1e-300, 1e10],
        [-1.0, 0.0],
    ];
    pairs.extend(
        random_doubles(32)
            .zip(random_doubles(64).skip(32))
            .map(<[f64; 2]>::from),
    );
    let suspect = "64-bit fdiv, which must be correctly rounded, and so cannot use lower_fdiv";
    rung.expression("fp64-divide", suspect, "x / y")
        .equals(&pairs, |[x, y]| x / y);

    let edges = [2401.0, 2.0, 0.0, 1e-310, f64::MAX, f64::INFINITY];
    let radicands: Vec<_> = edges
        .into_iter()
        .chain(random_doubles(32))
        .map(|x| [x])
        .collect();
    let suspect = "64-bit fsqrt, which must be correctly rounded";
    rung.expression("fp64-sqrt", suspect, "sqrt(x)")
        .equals(&radicands, |[x]| x.sqrt());

    let tiny = [[1, 2], [1 << 52, 1 << 63 | 1]].map(|pair| pair.map(f64::from_bits));
    rung.expression(
        "fp64-denormals",
        "FLOAT_CONTROLS_DENORM_PRESERVE_FP64",
        "x + y",
    )
    .equals(&tiny, |[x, y]| x + y);

    let large = [2.5, -2.5, 1e9 + 0.5, -1e12 - 0.25, 1e15 + 0.75].map(|x: f64| [x]);
    rung.expression("fp64-trunc", "64-bit ftrunc", "trunc(x)")
        .equals(&large, |[x]| x.trunc());
    rung.expression("fp64-floor", "64-bit ffloor", "floor(x)")
        .equals(&large, |[x]| x.floor());
    rung.expression("fp64-ceil", "64-bit fceil", "ceil(x)")
        .equals(&large, |[x]| x.ceil());

    let suspect = "a 64-bit load_const of zero that is both a double and an integer";
    rung.add("fp64-zero", suspect, |fx| {
        let kernel = fx.kernel("global double *out, double x", "*out = fmax(x, 0.0);")?;
        equal(&fx.run_single(&kernel, 1, &[&-2.5f64])?, [0.0f64])
    });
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
    rung.expression("float-to-int", "f2i32", "convert_int(x)")
        .equals(&floats, |[x]| x as i32);
    rung.expression(
        "float-to-int-rte",
        "fround_even, f2i32",
        "convert_int_rte(x)",
    )
    .equals(&floats, |[x]| x.round_ties_even() as i32);
    rung.expression("float-to-int-rtn", "ffloor, f2i32", "convert_int_rtn(x)")
        .equals(&floats, |[x]| x.floor() as i32);
    rung.expression("float-to-uint", "f2u32", "convert_uint(x)")
        .equals(&[[3e9f32], [1.9], [4_294_967_040.0]], |[x]| x as u32);
    rung.expression("float-to-long", "f2i64", "convert_long(x)")
        .equals(&[[1e18f32], [-5e9], [1.9]], |[x]| x as i64);
    rung.expression(
        "float-to-uchar-sat",
        "convert_alu_types, f2u8",
        "convert_uchar_sat(x)",
    )
    .equals(&wild, |[x]| x as u8);
    rung.expression(
        "float-to-int-sat",
        "convert_alu_types, f2i32",
        "convert_int_sat(x)",
    )
    .equals(&wild, |[x]| x as i32);
    rung.expression(
        "double-to-int-sat",
        "convert_alu_types, 64-bit f2i32",
        "convert_int_sat(x)",
    )
    .equals(&wild.map(|[x]| [f64::from(x)]), |[x]| x as i32);
    rung.expression("int-to-float", "i2f32", "convert_float(x)")
        .equals(&ints, |[x]| x as f32);
    rung.expression("uint-to-float", "u2f32", "convert_float(x)")
        .equals(&[[u32::MAX], [1 << 31], [16_777_219]], |[x]| x as f32);
    rung.expression(
        "uint-to-float-rtz",
        "convert_alu_types, ufind_msb",
        "convert_float_rtz(x)",
    )
    .equals(&[[u32::MAX], [0xff00_00ff]], |[x]| (x & !0xff) as f32);
    rung.expression("long-to-float", "64-bit i2f32", "convert_float(x)")
        .equals(&[[i64::MIN], [(1 << 40) + (1 << 16) + 1], [-3]], |[x]| {
            x as f32
        });
    rung.expression("int-to-char", "i2i8, i2i32", "(int)convert_char(x)")
        .equals(&ints, |[x]| i32::from(x as i8));
    rung.expression(
        "int-to-short-sat",
        "imin, imax, i2i16",
        "convert_short_sat(x)",
    )
    .equals(&ints, |[x]| x.clamp(-32768, 32767) as i16);
    rung.expression("int-to-long", "i2i64", "convert_long(x)")
        .equals(&ints, |[x]| i64::from(x));
    rung.expression("double-to-float", "64-bit f2f32", "convert_float(x)")
        .equals(&[[0.1f64], [1e300], [-1.000_000_059_7]], |[x]| x as f32);
    rung.expression(
        "load-half",
        "16-bit f2f32, with denormals",
        "vload_half(i, (global const half *)in)",
    )
    .equals(&[[0x3c00u16], [0xfbff], [1]], |[x]| {
        f16::from_bits(x).to_f32()
    });
    const NEAREST: &str = "conversions, which must follow FLOAT_CONTROLS_ROUNDING_MODE_RTE";
    // Each is nearer to the value above it, or halfway with the even one above.
    let inexact_ints = [[16_777_219], [-16_777_219], [33_554_435], [i32::MAX]];
    rung.expression("int-to-float-rte", NEAREST, "convert_float_rte(x)")
        .equals(&inexact_ints, |[x]| x as f32);
    rung.expression("int-to-half", NEAREST, "(half)x")
        .equals(&[[2051], [-2051], [4099]], |[x]: [i32; 1]| {
            f16::from_f32(x as f32)
        });
    rung.expression("float-to-half", NEAREST, "(half)x")
        .equals(&[[2051.0], [-1.0009], [0.3]], |[x]| f16::from_f32(x));
    store_half(rung, "", NEAREST, [0x3c00, 0x3c02, 0xbc01, 2]);
    store_half(rung, "_rte", "f2f16_rtne", [0x3c00, 0x3c02, 0xbc01, 2]);
    store_half(rung, "_rtz", "f2f16_rtz", [0x3c00, 0x3c01, 0xbc00, 1]);
}

/// `suffix` is what `vstore_half` has for its rounding mode.
fn store_half(rung: &mut Builder, suffix: &'static str, suspect: &'static str, expected: [u16; 4]) {
    const INPUTS: [f32; 4] = [
        1.0 + 1.0 / 2048.0,
        1.0 + 3.0 / 2048.0,
        -1.0009,
        1.75 / 16_777_216.0,
    ];
    let name = format!("store-half{}", suffix.replace('_', "-"));
    rung.add(name, suspect, move |fx| {
        let body = format!("size_t i = get_global_id(0);\nvstore_half{suffix}(in[i], i, out);");
        let kernel = fx.kernel("global half *out, global const float *in", &body)?;
        let results = fx.results(&kernel, WorkSize::linear(4, 4), 4, &[&fx.buffer(&INPUTS)?])?;
        equal(&results, expected)
    });
}

pub(super) fn library(rung: &mut Builder) {
    const LIBCLC: &str = "libclc's spirv64-mesa3d-.spv, or the operations that it is built from";
    const OWN: &str = "the operations that Trefoil's library/elementary.cl is built from";
    rung.expression("tanh", LIBCLC, "tanh(x)")
        .approximates(call(Function::tanh), |x, _| x.tanh());
    rung.expression("exp", OWN, "exp(x)")
        .approximates(call(Function::exp), |x, _| x.exp());
    rung.expression("log", OWN, "log(x)")
        .approximates(call(Function::log), |x, _| x.ln());
    rung.expression("sin", OWN, "sin(x)")
        .approximates(call(Function::sin), |x, _| x.sin());
    rung.expression("pow", OWN, "pow(x, y)")
        .approximates(call(Function::pow), f64::powf);
    rung.add("exp-double", OWN, |fx| {
        let inputs = [[0.5f64], [-20.25], [300.0]];
        compare(
            &fx.evaluate("exp(x)", &inputs)?,
            inputs.map(|[x]| x.exp()),
            |a, b| call(Function::exp).accepts(a, b),
        )
    });
    let suspect = "denormal floats, which may be flushed but must not make a NaN";
    rung.add("atan2-denormal", suspect, |fx| {
        let inputs = [[1e-40f32, 2e-40], [-3e-45, 1e-42]];
        equal(
            &fx.evaluate::<_, i32, 2>("isnan(atan2(x, y))", &inputs)?,
            [0; 2],
        )
    });
    let barely = 1.0 + f32::EPSILON;
    rung.expression(
        "fma",
        "ffma, which must be fused if the NIR options claim it",
        "fma(x, y, z)",
    )
    .equals(&[[barely, barely, -(barely * barely)]], |[x, y, z]| {
        x.mul_add(y, z)
    });
    let barely = 1.0 + f64::EPSILON;
    rung.expression(
        "fma-double",
        "64-bit ffma, which must be fused if the NIR options claim it",
        "fma(x, y, z)",
    )
    .equals(&[[barely, barely, -(barely * barely)]], |[x, y, z]| {
        x.mul_add(y, z)
    });
}
