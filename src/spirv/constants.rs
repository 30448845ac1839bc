//! The values of a module's constants, addresses among them.

use super::grammar::is_pointer_cast;
use super::types::Types;
use super::Op;

/// Deeper than any program nests its constants. The limit stops at one that contains itself.
const MAX_DEPTH: u32 = 256;

/// A number, which with a variable is an offset from that variable's address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Scalar {
    pub variable: Option<u32>,
    pub number: u64,
}

impl Scalar {
    fn plain(number: u64) -> Self {
        Self {
            variable: None,
            number,
        }
    }

    fn plus(self, offset: u64) -> Self {
        Self {
            number: self.number.wrapping_add(offset),
            ..self
        }
    }
}

/// One scalar of a constant, and the bytes that it takes there.
pub(crate) struct Field {
    pub offset: u64,
    pub size: u64,
    pub value: Scalar,
}

impl Field {
    /// Writes an integer in the field's place among `bytes`, in the host's order.
    pub fn store(&self, bytes: &mut [u8], number: u64) -> Option<()> {
        let start = usize::try_from(self.offset).ok()?;
        let bytes = bytes.get_mut(start..)?.get_mut(..self.size as usize)?;
        bytes.copy_from_slice(number.to_le_bytes().get(..bytes.len())?);
        if cfg!(target_endian = "big") {
            bytes.reverse();
        }
        Some(())
    }
}

/// The value of a scalar constant, or the address of a variable.
pub(crate) fn evaluate(types: &Types<'_>, id: u32) -> Option<Scalar> {
    Evaluator { types, depth: 0 }.scalar(id)
}

/// Gives `visit` each scalar in a constant, but for those that are null or undefined. Fails if one
/// cannot be worked out, or if `visit` fails.
pub(crate) fn for_each_field(
    types: &Types<'_>,
    id: u32,
    visit: &mut impl FnMut(Field) -> Option<()>,
) -> Option<()> {
    Evaluator { types, depth: 0 }.fields(id, 0, visit)
}

#[derive(Clone, Copy)]
struct Evaluator<'a> {
    types: &'a Types<'a>,
    depth: u32,
}

impl Evaluator<'_> {
    fn deeper(self) -> Option<Self> {
        let depth = self.depth + 1;
        (depth <= MAX_DEPTH).then_some(Self { depth, ..self })
    }

    fn fields(
        self,
        id: u32,
        offset: u64,
        visit: &mut impl FnMut(Field) -> Option<()>,
    ) -> Option<()> {
        let constant = self.types.definitions.get(id)?;
        match (constant.op, constant.operands) {
            (Op::ConstantNull | Op::Undef, _) => Some(()),
            (Op::ConstantComposite | Op::SpecConstantComposite, &[type_id, _, ref parts @ ..]) => {
                for (index, &part) in (0..).zip(parts) {
                    let offset = offset.checked_add(self.types.part(type_id, index)?.offset)?;
                    self.deeper()?.fields(part, offset, visit)?;
                }
                Some(())
            }
            (_, operands) => visit(Field {
                offset,
                size: self.types.size(*operands.first()?)?,
                value: self.scalar(id)?,
            }),
        }
    }

    fn scalar(self, id: u32) -> Option<Scalar> {
        let constant = self.types.definitions.get(id)?;
        match (constant.op, constant.operands) {
            (Op::Variable, _) => Some(Scalar {
                variable: Some(id),
                number: 0,
            }),
            (Op::SpecConstantOp, &[type_id, _, op, ref operands @ ..]) => {
                let result = self
                    .deeper()?
                    .operation(Op::from_u32(op)?, type_id, operands)?;
                let unused_bits = 64 - 8 * self.types.size(type_id)?.clamp(1, 8);
                Some(Scalar {
                    number: result.number & u64::MAX >> unused_bits,
                    ..result
                })
            }
            _ => self.types.definitions.literal(id).map(Scalar::plain),
        }
    }

    /// An integer, with its sign extended to 64 bits.
    fn signed(self, id: u32) -> Option<u64> {
        let definitions = self.types.definitions;
        let bits = definitions.number(definitions.type_of(id)?)?.bits();
        let unused_bits = 64u32.checked_sub(bits).filter(|&unused| unused < 64)?;
        let scalar = self.scalar(id).filter(|scalar| scalar.variable.is_none())?;
        Some(((scalar.number << unused_bits) as i64 >> unused_bits) as u64)
    }

    fn operation(self, op: Op, result_type: u32, operands: &[u32]) -> Option<Scalar> {
        let definitions = self.types.definitions;
        let (&first, rest) = operands.split_first()?;
        let base = self.scalar(first)?;
        Some(match (op, rest) {
            (Op::UConvert | Op::ConvertPtrToU, []) => base,
            (_, []) if is_pointer_cast(op) => base,
            (Op::SConvert, []) => Scalar::plain(self.signed(first)?),
            (Op::IAdd, &[other]) => base.plus(self.signed(other)?),
            (Op::ISub, &[other]) => base.plus(self.signed(other)?.wrapping_neg()),
            (Op::IMul, &[other]) if base.variable.is_none() => {
                Scalar::plain(base.number.wrapping_mul(self.signed(other)?))
            }
            (Op::AccessChain | Op::InBoundsAccessChain, indices) => {
                base.plus(self.offset_within(definitions.pointee(first)?, indices)?)
            }
            (Op::PtrAccessChain | Op::InBoundsPtrAccessChain, &[element, ref indices @ ..]) => {
                // With no index the result has the base's type, but LLVM 19's translator leaves out
                // the cast of the base to that type.
                let pointee = match indices {
                    [] => definitions.pointer_type(result_type)?.pointee,
                    _ => definitions.pointee(first)?,
                };
                base.plus(
                    self.types
                        .size(pointee)?
                        .wrapping_mul(self.signed(element)?),
                )
                .plus(self.offset_within(pointee, indices)?)
            }
            _ => return None,
        })
    }

    fn offset_within(self, mut type_id: u32, indices: &[u32]) -> Option<u64> {
        let mut offset = 0u64;
        for &index in indices {
            let part = self.types.part(type_id, self.signed(index)?)?;
            type_id = part.type_id;
            offset = offset.wrapping_add(part.offset);
        }
        Some(offset)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;
    use crate::spirv::Definitions;

    #[test]
    fn integers_wrap_and_addresses_keep_their_variable() {
        let module = assemble(
            "%uchar = OpTypeInt 8 0
             %uint = OpTypeInt 32 0
             %one = OpConstant %uint 1
             %two = OpConstant %uint 2
             %byte = OpConstant %uchar 0xfe
             %square = OpSpecConstantOp %uchar OpIMul %byte %byte
             %extended = OpSpecConstantOp %uint OpSConvert %byte
             %array = OpTypeArray %uint %two
             %struct = OpTypeStruct %uchar %array
             %to_struct = OpTypePointer CrossWorkgroup %struct
             %to_uint = OpTypePointer CrossWorkgroup %uint
             %variable = OpVariable %to_struct CrossWorkgroup
             %inner = OpSpecConstantOp %to_uint OpPtrAccessChain %variable %one %one %one
             %back = OpSpecConstantOp %to_uint OpPtrAccessChain %inner %byte
             %uncast = OpSpecConstantOp %to_uint OpPtrAccessChain %variable %two
             %itself = OpSpecConstantOp %uint OpUConvert %itself",
        );
        let definitions = Definitions::new(&module.spirv);
        let types = Types::new(&definitions, 8);
        let value = |name| evaluate(&types, module.id(name));
        let address = |number| {
            let variable = Some(module.id("variable"));
            Some(Scalar { variable, number })
        };
        assert_eq!(value("square"), Some(Scalar::plain(4)));
        assert_eq!(value("extended"), Some(Scalar::plain(0xffff_fffe)));
        assert_eq!(value("inner"), address(12 + 4 + 4));
        assert_eq!(value("back"), address(12));
        assert_eq!(value("uncast"), address(8));
        assert_eq!(value("itself"), None);
    }
}
