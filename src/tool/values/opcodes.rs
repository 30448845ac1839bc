//! What a driver may give for a NIR opcode: NIR's own value, with the room that OpenCL leaves.

use half::f16;

use super::accuracy::{self, epsilon, least_normal};
use crate::interpreter::{BaseType, Operation, Type};

/// How far a driver's result may be from the interpreter's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Leeway {
    SameBits,
    /// The same bits, or any NaN for a NaN.
    SameFloat,
    Within(f64),
    Any,
}

pub fn to_f64(bits: u64, bit_size: u32) -> f64 {
    match bit_size {
        16 => f16::from_bits(bits as u16).into(),
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

pub fn greatest(bit_size: u32) -> f64 {
    match bit_size {
        16 => f16::MAX.into(),
        32 => f32::MAX.into(),
        _ => f64::MAX,
    }
}

/// A value as a finding shows it.
pub fn show(bits: u64, bit_size: u32, is_float: bool) -> String {
    let hexadecimal = format!("{bits:#0digits$x}", digits = 2 + bit_size as usize / 4);
    match (bit_size, is_float) {
        (1, _) => (bits != 0).to_string(),
        (_, false) => hexadecimal,
        (64, _) => format!("{hexadecimal} ({:?})", f64::from_bits(bits)),
        _ => format!("{hexadecimal} ({:?})", to_f64(bits, bit_size) as f32),
    }
}

impl Leeway {
    pub fn allows(self, expected: u64, actual: u64, bit_size: u32) -> bool {
        let float = |bits| to_f64(bits, bit_size);
        match self {
            _ if actual == expected => true,
            Self::Any => true,
            Self::SameBits => false,
            _ if float(expected).is_nan() => float(actual).is_nan(),
            Self::SameFloat => false,
            Self::Within(slack) => (float(actual) - float(expected)).abs() <= slack,
        }
    }

    /// Whether it allows another number.
    pub fn is_inexact(self) -> bool {
        self == Self::Any || matches!(self, Self::Within(slack) if slack > 0.0)
    }
}

/// Whether a driver need not take or give this float.
fn is_optional(operation: &Operation, value: f64, bit_size: u32) -> bool {
    let preserves = operation.preserves;
    match value.abs() {
        size if size.is_nan() => !preserves.nan,
        f64::INFINITY => !preserves.infinity,
        // A result that is rounded up to the least normal may have been flushed before that.
        size => {
            size != 0.0 && size <= least_normal(bit_size) && preserves.denormals & bit_size == 0
        }
    }
}

/// Whether it has no floats, and one right result for all operands.
pub fn is_always_exact(operation: &Operation) -> bool {
    let is_float = |it: &Type| it.base == BaseType::Float;
    let is_partial = match operation.name {
        "idiv" | "imod" | "irem" | "udiv" | "umod" | "find_lsb" => true,
        name => name.trim_start_matches(['i', 'u']).starts_with("bitfield"),
    };
    !(is_partial || is_float(&operation.output) || operation.inputs.iter().any(is_float))
}

/// For one component, with its sources and NIR's result.
pub fn leeway(operation: &Operation, sources: [u64; 4], result: u64) -> Leeway {
    let mut x = [0.0; 4];
    for ((x, input), bits) in x.iter_mut().zip(&operation.inputs).zip(sources) {
        if input.base == BaseType::Float {
            *x = to_f64(bits, input.bit_size);
            if input.num_components > 1 || is_optional(operation, *x, input.bit_size) {
                return Leeway::Any;
            }
        }
    }
    let bit_size = operation.output.bit_size;
    if operation.output.base != BaseType::Float {
        let sign = 1 << (bit_size - 1);
        // NIR defines these, and neither OpenCL nor every driver does.
        return match (operation.name, sources) {
            ("idiv" | "imod" | "irem" | "udiv" | "umod", [_, 0, ..]) => Leeway::Any,
            ("idiv" | "imod" | "irem", [a, b, ..]) if a == sign && b == a | (a - 1) => Leeway::Any,
            ("find_lsb", [0, ..]) => Leeway::Any,
            ("bitfield_insert", [.., at, count]) if at + count > bit_size.into() => Leeway::Any,
            _ => Leeway::SameBits,
        };
    }
    let result = to_f64(result, bit_size);
    match slack(operation, x, result) {
        _ if is_optional(operation, result, bit_size) => Leeway::Any,
        Some(slack) if slack > 0.0 && result.abs() + slack > greatest(bit_size) => Leeway::Any,
        Some(f64::INFINITY) => Leeway::Any,
        None if operation.preserves.signed_zero => Leeway::SameFloat,
        slack => Leeway::Within(slack.unwrap_or(0.0)),
    }
}

/// Returns `None` for a result that has to be correctly rounded.
fn slack(operation: &Operation, x: [f64; 4], result: f64) -> Option<f64> {
    let (name, bit_size) = (operation.name, operation.output.bit_size);
    let (epsilon, least) = (epsilon(bit_size), least_normal(bit_size));
    let ulp = result.abs().max(least) * epsilon;
    let is_ordinary = result.is_finite() && x[0].abs().min(result.abs()) > least;
    Some(match name {
        // It may be contracted with a product.
        "fadd" | "fsub" if !operation.preserves.rounding => {
            ulp + (x[0].abs() + x[1].abs()) * epsilon
        }
        "ffma_weak" => ulp + (x[0] * x[1]).abs() * epsilon,
        "fmin" | "fmax" | "fsat" => 0.0,
        "ffract" | "flrp" | "fmod" | "fpow" => f64::INFINITY,
        // The reciprocal may be denormal.
        "fdiv" | "frcp" if x[usize::from(name == "fdiv")].abs() > 1.0 / least => f64::INFINITY,
        // The native functions promise nothing for special values, or near underflow.
        "fsin" | "fcos" | "fexp2" | "flog2" if !is_ordinary => f64::INFINITY,
        _ if !result.is_finite() => return None,
        "ffma" if bit_size == 16 => ulp,
        _ => {
            let error = accuracy::Operation::of_opcode(name)?.allowed_error(bit_size)?;
            error.slack(bit_size, x[0], result)
        }
    })
}

#[cfg(all(test, feature = "mesa"))]
mod tests {
    use super::*;
    use crate::compiler::debugger::find_opcode;

    fn allows(name: &str, [a, b]: [u32; 2], actual: u32) -> bool {
        let (operation, _) = find_opcode(name, 32).unwrap();
        let sources = [a, b, 0, 0].map(u64::from);
        let expected = operation.on_scalars(sources).0;
        leeway(&operation, sources, expected).allows(expected, actual.into(), 32)
    }

    #[test]
    fn a_quotient_has_the_error_of_the_table_and_a_product_has_none() {
        let operands = [3.0f32, 3.0].map(f32::to_bits);
        assert!(allows("fdiv", operands, 1f32.to_bits() + 3));
        assert!(!allows("fdiv", operands, 1f32.to_bits() + 4));
        assert!(allows("fmul", operands, 9f32.to_bits()));
        assert!(!allows("fmul", operands, 9f32.to_bits() + 1));
    }

    #[test]
    fn what_opencl_leaves_open_may_be_anything() {
        assert!(allows("udiv", [7, 0], 5) && !allows("udiv", [7, 1], 5));
        assert!(allows("idiv", [1 << 31, !0], 5) && !allows("udiv", [1 << 31, !0], 5));
        let [one, nan] = [1.0, f32::NAN].map(f32::to_bits);
        assert!(allows("fmul", [1, one], 0) && allows("fmul", [nan, one], !0));
        assert!(!allows("fmul", [nan, one], one));
    }
}
