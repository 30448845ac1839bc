//! Looking up the types, constants, variables and values of a module by id.

use super::grammar::defines_type;
use super::{Instruction, Op, PointerType, Spirv, Variable};

/// SPIR-V's own limit on ids.
const MAX_ID: u32 = (1 << 22) - 1;

pub(crate) struct Definitions<'a> {
    pub spirv: &'a Spirv,
    /// By id, the index of the word where its definition starts. Zero if there is none.
    starts: Vec<usize>,
}

/// A scalar or vector type, taken apart.
#[derive(Clone, Copy)]
pub(crate) struct Components {
    /// The type of each.
    pub scalar: u32,
    pub count: u32,
}

/// An integer or floating-point type, with its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Number {
    Int(u32),
    Float(u32),
}

impl Number {
    pub fn bits(self) -> u32 {
        let (Self::Int(bits) | Self::Float(bits)) = self;
        bits
    }
}

impl<'a> Definitions<'a> {
    pub fn new(spirv: &'a Spirv) -> Self {
        let mut this = Self {
            spirv,
            starts: Vec::new(),
        };
        for Instruction { at, op, operands } in spirv.instructions() {
            let id = match *operands {
                [id, ..] if defines_type(op) || op == Op::ExtInstImport => id,
                // If the first operand is a type, the second is the result, even for an unknown
                // opcode.
                [type_id, id, ..] if this.is_type(type_id) => id,
                _ => continue,
            };
            if id <= MAX_ID {
                let index = id as usize;
                this.starts.resize(this.starts.len().max(index + 1), 0);
                this.starts[index] = at;
            }
        }
        this
    }

    pub fn get(&self, id: u32) -> Option<Instruction<'a>> {
        let at = *self.starts.get(id as usize).filter(|&&at| at != 0)?;
        Instruction::decode(self.spirv.words(), at)
    }

    fn is_type(&self, id: u32) -> bool {
        self.get(id).is_some_and(|found| defines_type(found.op))
    }

    pub fn type_of(&self, value: u32) -> Option<u32> {
        self.get(value)?.operands.first().copied()
    }

    pub fn variable(&self, id: u32) -> Option<Variable> {
        self.get(id)?.as_variable()
    }

    pub fn pointer_type(&self, type_id: u32) -> Option<PointerType> {
        self.get(type_id)?.as_pointer_type()
    }

    /// The type that a value points to.
    pub fn pointee(&self, pointer: u32) -> Option<u32> {
        Some(self.pointer_type(self.type_of(pointer)?)?.pointee)
    }

    /// Any type but a vector is its own one component.
    pub fn components(&self, type_id: u32) -> Option<Components> {
        let definition = self.get(type_id)?;
        Some(match (definition.op, definition.operands) {
            (Op::TypeVector, &[_, scalar, count]) => Components { scalar, count },
            _ => Components {
                scalar: type_id,
                count: 1,
            },
        })
    }

    /// What the components of a type are, if they are numbers.
    pub fn number(&self, type_id: u32) -> Option<Number> {
        let scalar = self.get(self.components(type_id)?.scalar)?;
        match (scalar.op, scalar.operands) {
            (Op::TypeInt, &[_, bits, ..]) => Some(Number::Int(bits)),
            (Op::TypeFloat, &[_, bits, ..]) => Some(Number::Float(bits)),
            _ => None,
        }
    }

    /// The bits of a scalar constant. A specialisation constant has had its value set by now.
    pub fn literal(&self, id: u32) -> Option<u64> {
        let constant = self.get(id)?;
        match (constant.op, constant.operands) {
            (Op::Constant | Op::SpecConstant, &[_, _, low]) => Some(low.into()),
            (Op::Constant | Op::SpecConstant, &[_, _, low, high]) => {
                Some(u64::from(high) << 32 | u64::from(low))
            }
            (Op::ConstantTrue | Op::SpecConstantTrue, _) => Some(1),
            (Op::ConstantFalse | Op::SpecConstantFalse | Op::ConstantNull, _) => Some(0),
            _ => None,
        }
    }

    /// The ids of a function's parameters.
    pub fn parameters(&self, function: u32) -> impl Iterator<Item = u32> + 'a {
        let words = self.spirv.words();
        let next = move |last: &Instruction<'a>| Instruction::decode(words, last.end());
        std::iter::successors(self.get(function), next)
            .skip(1)
            .filter(|instruction| !instruction.op.is_debug())
            .map_while(|instruction| match (instruction.op, instruction.operands) {
                (Op::FunctionParameter, &[_, id]) => Some(id),
                _ => None,
            })
    }
}
