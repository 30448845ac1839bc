//! The values at which a wrong instruction is most likely to show.

use super::super::floats::{decode, encode};
use super::super::tree::Value;
use super::super::types::{Base, Type};
use super::Generator;
use crate::tool::values::accuracy::{epsilon, least_normal};
use crate::tool::values::opcodes::greatest;

impl Generator {
    /// The number of a bit, often one at which a narrower type ends.
    pub(super) fn bit_number(&mut self, bits: u32) -> u32 {
        match self.chance(50) {
            true => self.one_of(&[1, 7, 8, 8, 15, 16, 16, 24, 31, 32, bits - 1]) % bits,
            false => self.rng.u32(..bits),
        }
    }

    fn integer_edge(&mut self, bits: u32) -> u64 {
        let sign = 1 << (bits - 1);
        let power = 1u64 << self.bit_number(bits);
        let magnitude = match self.below(20) {
            0..=6 => return self.one_of(&[0, 0, 1, 2, !0, !0, !1, sign, sign, sign - 1, sign + 1]),
            7..=9 => self.rng.u64(..=u64::from(bits) + 1),
            10..=11 => power,
            12..=13 => power - 1,
            14 => power + 1,
            15 => (power - 1) << self.bit_number(bits),
            16..=17 => self.rng.u64(..),
            _ => self.rng.u64(..) >> (63 - self.rng.u32(..bits)),
        };
        match self.chance(25) {
            true => magnitude.wrapping_neg(),
            false => magnitude,
        }
    }

    fn float_edge(&mut self, bits: u32) -> u64 {
        let (epsilon, least) = (epsilon(bits), least_normal(bits));
        let power = 2f64.powi(self.bit_number(64) as i32 % if bits == 16 { 16 } else { 64 });
        let magnitude = match self.below(20) {
            0..=6 => self.one_of(&[0.0, 0.0, 0.0, 1.0, 1.0, 0.5, 2.0, f64::INFINITY, f64::NAN]),
            7 => self.one_of(&[greatest(bits), epsilon.recip() - 0.5, 0.5 - epsilon / 4.0]),
            8 if self.declared.target.keeps_denormals(bits) => {
                self.one_of(&[least, least / 2.0, least * epsilon])
            }
            8..=10 => self.below(20) as f64 / 2.0,
            11..=13 => power * self.one_of(&[1.0, 1.0 + epsilon, 1.0 - epsilon / 2.0]),
            14..=16 => (self.rng.f64() + 0.05) * 2.0,
            _ => (self.rng.f64() + 0.5) * power,
        };
        encode(
            if self.chance(40) {
                -magnitude
            } else {
                magnitude
            },
            bits,
        )
    }

    fn edge(&mut self, ty: Type) -> u64 {
        match ty.base {
            Base::Bool => self.rng.u64(..2),
            Base::Int => self.integer_edge(ty.bits) & ty.mask(),
            Base::Float => self.float_edge(ty.bits),
        }
    }

    /// A value itself, its negation, or the next one on either side.
    pub(super) fn near(&mut self, ty: Type, bits: u64) -> u64 {
        let step = self.one_of(&[0, 1, -1]);
        let negates = self.chance(15);
        if ty.base != Base::Float {
            let bits = bits.wrapping_add_signed(step);
            return ty.mask() & if negates { bits.wrapping_neg() } else { bits };
        }
        let value = match decode(bits, ty.bits) {
            value if value != 0.0 && value.is_finite() => {
                decode(bits.wrapping_add_signed(step), ty.bits)
            }
            value => value,
        };
        encode(if negates { -value } else { value }, ty.bits)
    }

    /// A constant that some inputs will be equal to, or next to.
    pub(super) fn notable_constant(&mut self, ty: Type, bits: u64) -> Value {
        self.notable.push((ty.component(), bits & ty.mask()));
        Value::constant(ty, bits)
    }

    /// For an operand with this letter in its opcode's shape, where the result has so many bits.
    pub(super) fn constant_operand(&mut self, ty: Type, letter: u8, bits: u32) -> Value {
        match letter {
            b'n' if self.chance(92) => Value::constant(ty, self.bit_number(bits).into()),
            _ => self.constant(ty),
        }
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        let bits = self.edge(ty);
        self.notable_constant(ty, bits)
    }

    /// Gives each input its values: edges, the kernel's constants, and those of the other inputs.
    pub(super) fn fill_inputs(&mut self) {
        for number in 0..self.declared.inputs.len() {
            let ty = self.declared.inputs[number].ty;
            // An integer may be extended before it meets a constant.
            let notable = self.notable.iter().filter(|(other, _)| {
                *other == ty
                    || (other.base, ty.base) == (Base::Int, Base::Int) && other.bits > ty.bits
            });
            let notable = Vec::from_iter(notable.map(|(_, bits)| bits & ty.mask()));
            let others =
                Vec::from_iter((0..number).filter(|&it| self.declared.inputs[it].ty == ty));
            let slots = 0..self.declared.range.slots();
            let value = |slot: usize| {
                let model = match self.below(10) {
                    0..=1 if !notable.is_empty() => self.one_of(&notable),
                    2 if !others.is_empty() => {
                        let other = self.one_of(&others);
                        self.declared.inputs[other].values[slot]
                    }
                    _ => return self.edge(ty),
                };
                self.near(ty, model)
            };
            self.declared.inputs[number].values = slots.map(value).collect();
        }
    }
}
