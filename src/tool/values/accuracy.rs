//! The one table of the errors that a floating-point result may have.
//!
//! The ladder, `diff` and the interpreter all judge by it, so that one of them does not blame what
//! another allows. The figures are those of "ULP Values for Math Instructions - Full Profile" in
//! the OpenCL SPIR-V Environment Specification.

use std::f64::consts::PI;

use bytemuck::bytes_of;

use super::element::Number;
pub(crate) use crate::spirv::OpenclStd100Op as Function;

/// An operation whose result need not be correctly rounded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Divide,
    /// A built-in function, on vectors with this many components.
    Call(Function, u32),
}

/// How far a result may be from the exact one. The parts add up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct AllowedError {
    /// In units in the last place of the result.
    pub ulp: f64,
    /// However small the result is.
    pub absolute: f64,
    /// Whether `absolute` is for arguments up to π, and grows in proportion to larger ones.
    pub is_periodic: bool,
}

/// The specification leaves the `native_` functions to the implementation. They are held to what it
/// asks of their plain forms under `-cl-unsafe-math-optimizations`, which Vulkan asks too. This is
/// the most that it allows there for `exp2`: 3 + 2|x| ULP.
const NATIVE_ULP: f64 = 259.0;

impl Operation {
    /// What a NIR opcode stands for, if it is one that need not be correctly rounded.
    pub fn of_opcode(name: &str) -> Option<Self> {
        let function = match name {
            "fdiv" | "frcp" => return Some(Self::Divide),
            "fsqrt" => Function::sqrt,
            "frsq" => Function::rsqrt,
            "fsin" => Function::native_sin,
            "fcos" => Function::native_cos,
            "fexp2" => Function::native_exp2,
            "flog2" => Function::native_log2,
            _ => return None,
        };
        Some(Self::Call(function, 1))
    }

    /// Gives `None` if a result with this many bits must be correctly rounded.
    pub fn allowed_error(self, bits: u32) -> Option<AllowedError> {
        use Function::*;
        let (absolute, is_periodic) = match self {
            Self::Call(native_cos | native_sin, _) => (2f64.powi(-11), true),
            Self::Call(native_log | native_log10 | native_log2, _) => (2f64.powi(-21), false),
            _ => (0.0, false),
        };
        let ulp = self.ulp()[bits.ilog2() as usize - 4];
        (ulp > 0.0).then_some(AllowedError {
            ulp,
            absolute,
            is_periodic,
        })
    }

    /// Whether a result is close enough to the correctly rounded one, leaving `absolute` aside.
    pub fn accepts<T: Number>(self, result: &T, rounded: &T) -> bool {
        let allowed = self.allowed_error(T::SCALAR.bits());
        let steps = allowed.map_or(0.0, |error| (error.ulp + 0.5).ceil());
        T::SCALAR.distance(bytes_of(result), bytes_of(rounded)) <= steps as u64
    }

    /// For fp16, fp32 and fp64.
    #[rustfmt::skip]
    fn ulp(self) -> [f64; 3] {
        use Function::*;
        let Self::Call(function, width) = self else {
            return [1.0, 2.5, 0.0];
        };
        let n = f64::from(width);
        match function {
            sqrt => [1.5, 3.0, 0.0],
            rsqrt => [1.0, 2.0, 2.0],
            cbrt | degrees | log1p | radians => [2.0, 2.0, 2.0],
            exp | exp10 | exp2 | expm1 | log | log10 | log2 => [2.0, 3.0, 3.0],
            acos | acosh | asin | asinh | cos | cosh | cospi | hypot | sin | sincos | sinh
            | sinpi => [2.0, 4.0, 4.0],
            acospi | asinpi | atan | atanh | atanpi | tanh => [2.0, 5.0, 5.0],
            tan => [2.5, 5.0, 5.0],
            atan2 | atan2pi | tanpi => [2.0, 6.0, 6.0],
            // `lgamma` has no bound, and is held to that of `tgamma`.
            erf | erfc | lgamma | pow | pown | powr | rootn | tgamma => [4.0, 16.0, 16.0],
            distance => [2.0 * n, 2.5 + 2.0 * n, 5.5 + 2.0 * n],
            length => [0.25 + 0.5 * n, 2.75 + 0.5 * n, 5.5 + n],
            normalize => [1.0 + n, 2.0 + n, 4.5 + n],
            fast_distance => [8191.5 + 2.0 * n; 3],
            fast_length => [8191.5 + n; 3],
            fast_normalize => [8192.0 + n; 3],
            half_cos | half_divide | half_exp | half_exp10 | half_exp2 | half_log | half_log10
            | half_log2 | half_powr | half_recip | half_rsqrt | half_sin | half_sqrt
            | half_tan => [8192.0; 3],
            native_cos | native_divide | native_exp | native_exp10 | native_exp2 | native_log
            | native_log10 | native_log2 | native_powr | native_recip | native_rsqrt | native_sin
            | native_sqrt | native_tan => [NATIVE_ULP; 3],
            _ => [0.0; 3],
        }
    }
}

impl AllowedError {
    /// The part of the error that is in proportion to the result.
    pub fn relative(self, bits: u32) -> f64 {
        self.ulp * epsilon(bits)
    }

    /// How far a result may be from `rounded`, the correctly rounded one for this first argument.
    pub fn slack(self, bits: u32, argument: f64, rounded: f64) -> f64 {
        let magnitude = rounded.abs().max(least_normal(bits));
        let scale = match self.is_periodic {
            true => (argument.abs() / PI).max(1.0),
            false => 1.0,
        };
        // A sine that may be off by 1 tells nothing, and hardware may give a NaN for it.
        if self.absolute * scale >= 1.0 {
            return f64::INFINITY;
        }
        (self.ulp + 0.5) * epsilon(bits) * magnitude + self.absolute * scale
    }
}

/// The unit in the last place of 1.
pub fn epsilon(bits: u32) -> f64 {
    match bits {
        16 => half::f16::EPSILON.into(),
        32 => f32::EPSILON.into(),
        _ => f64::EPSILON,
    }
}

pub fn least_normal(bits: u32) -> f64 {
    match bits {
        16 => half::f16::MIN_POSITIVE.into(),
        32 => f32::MIN_POSITIVE.into(),
        _ => f64::MIN_POSITIVE,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tool::values::contents::is_within_errors;
    use crate::tool::values::element::Element;
    use crate::tool::values::Tolerance;

    /// Whether the ladder, `diff` and `reduce` each accept an opcode's result.
    fn verdicts(opcode: &str, result: f32, rounded: f32) -> [bool; 3] {
        let operation = Operation::of_opcode(opcode).unwrap();
        let allowed = operation.allowed_error(32).unwrap();
        let skewed = (f64::from(rounded) * (1.0 + allowed.relative(32)) + allowed.absolute) as f32;
        let float = Element::named("float").unwrap().into();
        let versions = [&rounded, &result, &rounded].map(bytes_of);
        [
            operation.accepts(&result, &rounded),
            is_within_errors(&float, versions, &[bytes_of(&skewed)], Tolerance { ulp: 1 }),
            f64::from(result - rounded).abs() <= allowed.slack(32, 1.0, rounded.into()),
        ]
    }

    #[test]
    fn the_ladder_diff_and_reduce_agree() {
        // Each with the whole number of ULP that the specification allows it.
        for (opcode, ulp) in [
            ("fdiv", 2),
            ("frcp", 2),
            ("fsqrt", 3),
            ("frsq", 2),
            ("fexp2", 259),
            ("flog2", 259),
            ("fsin", 259),
            ("fcos", 259),
        ] {
            for rounded in [0.5f32, 0.75, 0.99] {
                let off_by = |steps: u32| f32::from_bits(rounded.to_bits() + steps);
                let judge = |steps| verdicts(opcode, off_by(steps), rounded);
                assert_eq!(judge(ulp), [true; 3], "{opcode}");
                assert_eq!(judge(200 * ulp), [false; 3], "{opcode}");
                // `diff` must not blame a launch in which `reduce` then finds nothing wrong.
                for steps in (0..200 * ulp).step_by(ulp as usize / 2) {
                    let [_, diff, reduce] = judge(steps);
                    assert!(diff || !reduce, "{opcode}, {steps} ULP from {rounded}");
                }
            }
        }
    }
}
