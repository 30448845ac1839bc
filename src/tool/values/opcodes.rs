//! What a driver may give for a NIR opcode: NIR's own value, with the room that OpenCL leaves.

use half::f16;

use super::accuracy::{self, epsilon, least_normal, AllowedError};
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

/// What is special about an opcode.
#[derive(Clone, Copy, PartialEq)]
pub enum Rule {
    /// It has no floats, and is defined for all operands.
    Integer,
    SignedDivision,
    UnsignedDivision,
    FindLsb,
    BitfieldInsert,
    CorrectlyRounded,
    /// It may be contracted with a product.
    Sum,
    /// It may give either zero.
    Selection,
    /// With the index of the divisor.
    Quotient(Option<AllowedError>, usize),
    Root(Option<AllowedError>),
    Native(Option<AllowedError>),
    Fma,
    /// It may round twice.
    WeakFma,
    Unbounded,
}

fn to_f64(bits: u64, bit_size: u32) -> f64 {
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

impl Rule {
    pub fn of(operation: &Operation) -> Self {
        let is_float = |it: &Type| it.base == BaseType::Float;
        let error = accuracy::Operation::of_opcode(operation.name)
            .and_then(|it| it.allowed_error(operation.output.bit_size));
        match operation.name {
            "idiv" | "imod" | "irem" => Self::SignedDivision,
            "udiv" | "umod" => Self::UnsignedDivision,
            "find_lsb" => Self::FindLsb,
            "bitfield_insert" => Self::BitfieldInsert,
            "fadd" | "fsub" if !operation.preserves.rounding => Self::Sum,
            "fmin" | "fmax" | "fsat" => Self::Selection,
            "fdiv" => Self::Quotient(error, 1),
            "frcp" => Self::Quotient(error, 0),
            "fsqrt" | "frsq" => Self::Root(error),
            "fsin" | "fcos" | "fexp2" | "flog2" => Self::Native(error),
            "ffma" => Self::Fma,
            "ffma_weak" => Self::WeakFma,
            "ffract" | "flrp" | "fmod" | "fpow" => Self::Unbounded,
            _ if is_float(&operation.output) || operation.inputs.iter().any(is_float) => {
                Self::CorrectlyRounded
            }
            _ => Self::Integer,
        }
    }

    /// For one component, with its sources and NIR's result.
    pub fn leeway(self, operation: &Operation, sources: [u64; 4], result: u64) -> Leeway {
        let bit_size = operation.output.bit_size;
        let sign = 1 << (bit_size - 1);
        // NIR defines these, and neither OpenCL nor every driver does.
        let is_unspecified = match self {
            Self::SignedDivision => sources[1] == 0 || sources[..2] == [sign, sign | (sign - 1)],
            Self::UnsignedDivision => sources[1] == 0,
            Self::FindLsb => sources[0] == 0,
            Self::BitfieldInsert => sources[2] + sources[3] > bit_size.into(),
            _ => false,
        };
        if is_unspecified {
            return Leeway::Any;
        }

        let mut x = [0.0; 4];
        for ((x, input), bits) in x.iter_mut().zip(&operation.inputs).zip(sources) {
            if input.base == BaseType::Float {
                *x = to_f64(bits, input.bit_size);
                if input.num_components > 1 || is_optional(operation, *x, input.bit_size) {
                    return Leeway::Any;
                }
            }
        }
        if operation.output.base != BaseType::Float {
            return Leeway::SameBits;
        }
        let result = to_f64(result, bit_size);
        match self.slack(bit_size, x, result) {
            _ if is_optional(operation, result, bit_size) => Leeway::Any,
            Some(f64::INFINITY) => Leeway::Any,
            Some(slack) if slack > 0.0 && result.abs() + slack > greatest(bit_size) => Leeway::Any,
            Some(slack) => Leeway::Within(slack),
            None if operation.preserves.signed_zero => Leeway::SameFloat,
            None => Leeway::Within(0.0),
        }
    }

    /// Returns `None` for a result that has to be correctly rounded.
    fn slack(self, bit_size: u32, x: [f64; 4], result: f64) -> Option<f64> {
        let (epsilon, least) = (epsilon(bit_size), least_normal(bit_size));
        let ulp = result.abs().max(least) * epsilon;
        let by_table = |error: Option<AllowedError>| Some(error?.slack(bit_size, x[0], result));
        match self {
            Self::Sum => Some(ulp + (x[0].abs() + x[1].abs()) * epsilon),
            Self::Selection => Some(0.0),
            // The reciprocal may be denormal.
            Self::Quotient(_, divisor) if x[divisor].abs() > 1.0 / least => Some(f64::INFINITY),
            Self::Quotient(error, _) | Self::Root(error) if result.is_finite() => by_table(error),
            // The native functions promise nothing for special values, or near underflow.
            Self::Native(error) if result.is_finite() && x[0].abs().min(result.abs()) > least => {
                by_table(error)
            }
            Self::Native(_) | Self::Unbounded => Some(f64::INFINITY),
            Self::WeakFma => Some(ulp + (x[0] * x[1]).abs() * epsilon),
            Self::Fma if bit_size == 16 && result.is_finite() => Some(ulp),
            _ => None,
        }
    }
}

#[cfg(all(test, feature = "mesa"))]
mod tests {
    use super::*;
    use crate::compiler::debugger::find_opcode;

    fn allows(name: &str, [a, b]: [u32; 2], actual: u32) -> bool {
        let (operation, _) = find_opcode(name, 32).unwrap();
        let sources = [a, b, 0, 0].map(u64::from);
        let expected = operation.on_scalars(sources).0;
        let leeway = Rule::of(&operation).leeway(&operation, sources, expected);
        leeway.allows(expected, actual.into(), 32)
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
