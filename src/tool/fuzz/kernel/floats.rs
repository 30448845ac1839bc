//! IEEE 754 rounding to halves, floats and doubles, each of which is held in an `f64`.

use half::f16;

use crate::tool::values::accuracy::{epsilon, least_normal};
use crate::tool::values::opcodes::greatest;
pub use crate::tool::values::opcodes::to_f64 as decode;

#[derive(Clone, Copy)]
pub enum Rounding {
    Even,
    Zero,
    Up,
    Down,
}

impl Rounding {
    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Self::Even => value.round_ties_even(),
            Self::Zero => value.trunc(),
            Self::Up => value.ceil(),
            Self::Down => value.floor(),
        }
    }

    pub fn narrow(self, value: f64, bits: u32) -> f64 {
        if bits == 64 || !value.is_finite() {
            return value;
        }
        let binade = f64::from_bits(value.to_bits() & f64::INFINITY.to_bits());
        let ulp = binade.max(least_normal(bits)) * epsilon(bits);
        let rounded = self.to_integer(value / ulp) * ulp;
        if rounded.abs() <= greatest(bits) {
            return rounded;
        }
        // A value overflows to infinity in the modes that round three quarters away from zero.
        match self.to_integer(0.75f64.copysign(value)) == 0.0 {
            true => greatest(bits).copysign(value),
            false => f64::INFINITY.copysign(value),
        }
    }

    /// Rounds only once, though an `f64` may not hold the integer.
    pub fn convert(self, integer: i128, bits: u32) -> f64 {
        let digits = 1 + (epsilon(bits).recip() as u64).ilog2();
        let length = i128::BITS - integer.unsigned_abs().leading_zeros();
        let ulp = 1 << length.saturating_sub(digits);
        // An even number of units can be set aside, and what remains is small enough to be exact.
        let rest = integer % (2 * ulp);
        let units = self.to_integer(rest as f64 / ulp as f64) as i128;
        self.narrow((integer - rest + units * ulp) as f64, bits)
    }
}

/// The bits of the nearest value. Every NaN becomes a quiet one.
pub fn encode(value: f64, bits: u32) -> u64 {
    let value = match value.is_nan() {
        true => f64::NAN,
        false => Rounding::Even.narrow(value, bits),
    };
    match bits {
        16 => f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    }
}

pub fn is_signalling(value: u64, bits: u32) -> bool {
    let quiet = encode(f64::NAN, bits);
    decode(value, bits).is_nan() && value & quiet != quiet
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Rounding::*;

    #[test]
    fn directed_rounding_stops_short_of_infinity() {
        let halves = |value| [Even, Zero, Up, Down].map(|mode| mode.narrow(value, 16));
        let infinity = f64::INFINITY;
        assert_eq!(halves(65520.0), [infinity, 65504.0, infinity, 65504.0]);
        assert_eq!(halves(-1e9), [-infinity, -65504.0, -65504.0, -infinity]);
        assert_eq!(halves(-2049.0), [-2048.0, -2048.0, -2048.0, -2050.0]);
    }

    proptest! {
        #![proptest_config(crate::base::seeded::seeded())]

        #[test]
        fn the_nearest_is_what_rust_gives(integer: i64, shift in 0..64u32, real: f64) {
            let integer: i64 = integer >> shift;
            prop_assert_eq!(Even.convert(integer.into(), 32), f64::from(integer as f32));
            prop_assert_eq!(Even.convert(integer.into(), 64), integer as f64);
            prop_assert_eq!(Even.narrow(real, 32), f64::from(real as f32));
            let [down, up] = [Down, Up].map(|mode| mode.convert(integer.into(), 32) as i128);
            prop_assert!((down..=up).contains(&integer.into()));
        }
    }
}
