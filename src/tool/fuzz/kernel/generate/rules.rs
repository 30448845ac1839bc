//! Expressions that match NIR's algebraic rules, and ones that just fail to.
//!
//! A match shows a rule that is wrong or lacks a condition, and a near miss one that is applied too
//! readily. Back ends have rules for many of the same shapes.

use super::super::floats::{encode, is_signalling};
use super::super::opcodes::{Opcode, OPCODES};
use super::super::tree::*;
use super::super::types::{Base, Type};
use super::chains::Source;
use super::patterns::{Form, Pattern, PATTERNS};
use super::Generator;

/// This many kernels in a row have every rule between them.
pub const SLICES: u64 = 16;

/// How often types are drawn for a pattern before it is taken to have none that the device has.
const ATTEMPTS: usize = 60;

/// Something that meets each condition whose name has these words. The first that fits counts.
const CONDITIONS: [(&str, &str); 19] = [
    ("neg_power_of_two", "(ineg (ishl 1 x))"),
    ("power_of_two", "(ishl 1 x)"),
    ("bitcount2", "(ior (ishl 1 x) (ishl 1 y))"),
    ("bitmask", "(iadd (ishl 1 x) -1)"),
    ("multiple_of", "(ishl x 6)"),
    ("upper_half_zero", "(u2u x)"),
    ("lower_half_zero", "(upsample x 0)"),
    ("upper_half_negative_one", "(upsample -1 x)"),
    ("lower_half_negative_one", "(upsample x -1)"),
    ("16_bits", "(i2i x@16)"),
    ("_nan", "nan"),
    ("zero_to_one", "(b2f x)"),
    ("gt_", "(fadd (u2f x) 0.5)"),
    ("lt_zero", "(fsub -1.0 (u2f x))"),
    ("number_not_negative", "(u2f x)"),
    ("not_negative", "(fabs x)"),
    ("not_positive", "(fneg (fabs x))"),
    ("is_a_number", "(i2f x)"),
    ("is_integral", "(ffloor x)"),
];

/// One attempt to give a pattern types and operands.
struct Instance {
    source: Source,
    /// Whether the bit sizes that the pattern asks for are kept.
    keeps_sizes: bool,
    /// Whether every variable is a constant.
    is_constant: bool,
    bindings: Vec<(&'static str, Value)>,
}

impl Instance {
    fn new(source: Source, keeps_sizes: bool, is_constant: bool) -> Self {
        let bindings = Vec::new();
        Self {
            source,
            keeps_sizes,
            is_constant,
            bindings,
        }
    }
}

impl Generator {
    /// Something that meets a variable's condition, if the table has one of this type.
    fn meeting(
        &mut self,
        condition: &str,
        ty: Type,
        source: Source,
        is_constant: bool,
    ) -> Option<Value> {
        let (_, text) = CONDITIONS.iter().find(|row| condition.contains(row.0))?;
        let mut instance = Instance::new(source, true, is_constant);
        let value = self.instantiate(&Pattern::parse(text)?, ty, (b'i', ty.bits), &mut instance)?;
        match is_constant {
            true => Some(self.notable_constant(ty, value.fold(&[], &self.declared.target)?)),
            false => Some(value),
        }
    }

    fn instantiate_operation(
        &mut self,
        name: &str,
        patterns: &[Pattern],
        ty: Type,
        instance: &mut Instance,
    ) -> Option<Value> {
        let opcode = self.any(Opcode::named(name).filter(|it| it.result_base() == ty.base))?;
        let known = patterns
            .iter()
            .find_map(Pattern::known_bits)
            .filter(|_| instance.keeps_sizes);
        let bits = known.unwrap_or(self.scalar_type(opcode.operand_base(0)).bits);
        let types = opcode.operand_types(ty, bits, &self.declared.target)?;
        let operands = patterns.iter().zip(types).zip(opcode.letters());
        let operands: Option<_> = operands
            .map(|((pattern, own), &letter)| {
                self.instantiate(pattern, own, (letter, ty.bits), instance)
            })
            .collect();
        let kind = Kind::Alu(opcode, operands?);
        Some(Value { ty, kind })
    }

    /// `role` is the operand's letter in the shape of the opcode that uses it, and that one's size.
    fn instantiate(
        &mut self,
        pattern: &Pattern,
        ty: Type,
        role: (u8, u32),
        instance: &mut Instance,
    ) -> Option<Value> {
        if instance.keeps_sizes && pattern.bits.is_some_and(|bits| bits != ty.bits) {
            return None;
        }
        let (name, is_constant, condition) = match pattern.form {
            Form::Operation(name, ref operands) => {
                return self.instantiate_operation(name, operands, ty, instance)
            }
            Form::Integer(integer) => {
                let fits = [true, false]
                    .iter()
                    .any(|&is_signed| ty.scalar(is_signed).wrap(integer) == integer);
                let is_number =
                    ty.base != Base::Float || !is_signalling(integer as u64 & ty.mask(), ty.bits);
                return (is_number && (fits || ty.base == Base::Float || !instance.keeps_sizes))
                    .then(|| self.notable_constant(ty, integer as u64));
            }
            Form::Float(bits) => {
                let is_float = ty.base == Base::Float;
                return is_float
                    .then(|| self.notable_constant(ty, encode(f64::from_bits(bits), ty.bits)));
            }
            Form::Variable {
                name,
                is_constant,
                condition,
            } => (name, is_constant || instance.is_constant, condition),
        };
        if let Some((_, value)) = instance.bindings.iter().find(|it| it.0 == name) {
            return (value.ty == ty).then(|| value.clone());
        }
        let source = instance.source;
        let meeting = self
            .chance(75)
            .then(|| self.meeting(condition, ty, source, is_constant));
        let value = meeting.flatten().unwrap_or_else(|| match ty.base {
            _ if is_constant => self.constant_operand(ty, role.0, role.1),
            Base::Bool => self.chain(ty, 1, source, &mut Vec::new()),
            _ => self.operand(
                ty,
                source,
                &Vec::from_iter(instance.bindings.iter().map(|it| it.1.clone())),
            ),
        });
        instance.bindings.push((name, value.clone()));
        Some(value)
    }

    pub(super) fn matching(&mut self, pattern: &Pattern, keeps_sizes: bool) -> Option<Value> {
        let Form::Operation(name, _) = pattern.form else {
            return None;
        };
        let notable_count = self.notable.len();
        (0..ATTEMPTS).find_map(|_| {
            self.notable.truncate(notable_count);
            let base = self.any(Opcode::named(name))?.result_base();
            let ty = match pattern
                .known_bits()
                .filter(|_| keeps_sizes && base != Base::Bool)
            {
                Some(bits) => Type::new(base, bits),
                None => self.scalar_type(base),
            };
            let mut instance = Instance::new(Source::Divergent, keeps_sizes, false);
            self.instantiate(pattern, ty, (b'i', ty.bits), &mut instance)
        })
    }

    /// Changes one value a little: a constant's bits, an opcode's sign, or which operand is used.
    fn disturb(&mut self, value: &mut Value) {
        let ty = value.ty;
        match &mut value.kind {
            &mut Kind::Constant(bits) => {
                let bits = self.near(ty, bits);
                *value = self.notable_constant(ty, bits);
            }
            Kind::Alu(_, operands)
                if matches!(&operands[..], [.., a, b] if a.ty == b.ty) && self.chance(30) =>
            {
                let last = operands.len() - 1;
                operands.swap(last - 1, last);
            }
            Kind::Alu(opcode, operands) => {
                let types = Vec::from_iter(operands.iter().map(|it| it.ty));
                let others = Vec::from_iter(OPCODES.iter().filter(|&it| {
                    it != *opcode
                        && it
                            .operand_types(ty, types[0].bits, &self.declared.target)
                            .as_ref()
                            == Some(&types)
                }));
                let weight = |it: &Opcode| match it.name[1..] == opcode.name[1..] {
                    true => 100,
                    false => it.weight,
                };
                let others = Vec::from_iter(others.into_iter().map(|it| (weight(it), it)));
                if !others.is_empty() {
                    *opcode = self.weighted(&others);
                }
            }
            _ if ty.base == Base::Bool => {}
            _ => *value = self.operand(ty, Source::Divergent, std::slice::from_ref(value)),
        }
    }

    fn near_miss(&mut self, pattern: &Pattern) -> Option<Value> {
        let keeps_sizes = self.chance(75);
        let mut value = self.matching(pattern, keeps_sizes)?;
        let mut count = 0;
        value.walk(&mut |_| count += 1);
        // Another bit size is a near miss already.
        let chosen = self.below(if keeps_sizes { count } else { 2 * count });
        let mut numbers = 0..count;
        value.walk(&mut |it| {
            if numbers.next() == Some(chosen) {
                self.disturb(it);
            }
        });
        Some(value)
    }

    /// One match, and for integers another if that has other bit sizes or constants.
    fn matches(&mut self, pattern: &Pattern) -> Vec<Value> {
        let choices = |value: &mut Value| {
            let mut choices = Vec::new();
            value.walk(&mut |it| match it.kind {
                Kind::Constant(bits) => choices.push((it.ty, bits)),
                _ => choices.push((it.ty, 0)),
            });
            choices
        };
        let Some(mut first) = self.matching(pattern, true) else {
            return Vec::new();
        };
        let chosen = choices(&mut first);
        let attempts = if chosen.iter().any(|it| it.0.base == Base::Float) {
            0
        } else {
            3
        };
        let second = (0..attempts).find_map(|_| {
            let mut other = self.matching(pattern, true)?;
            (choices(&mut other) != chosen).then_some(other)
        });
        [first].into_iter().chain(second).collect()
    }

    /// Matches or near misses for each rule of the kernel's slice.
    pub(super) fn rules(&mut self, misses: bool) -> Block {
        self.choose_wide_range();
        let first = (self.number % SLICES) as usize;
        let mut block = Vec::new();
        for pattern in PATTERNS.iter().skip(first).step_by(SLICES as usize) {
            let values = match misses {
                true => Vec::from_iter(self.near_miss(pattern)),
                false => self.matches(pattern),
            };
            block.extend(
                values
                    .into_iter()
                    .flat_map(|it| self.observe_chain(it, misses)),
            );
        }
        block
    }
}

#[cfg(all(test, feature = "mesa"))]
mod tests {
    use super::super::super::target::Target;
    use super::*;

    #[test]
    fn nearly_every_pattern_can_be_given_types() {
        let mut generator = Generator::new(0, 0, &Target::full());
        let missing = PATTERNS
            .iter()
            .filter(|it| generator.matching(it, true).is_none())
            .count();

        assert!(
            PATTERNS.len() > 1000 && missing * 10 < PATTERNS.len(),
            "{missing} of {}",
            PATTERNS.len()
        );
    }
}
