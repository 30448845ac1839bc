//! Specialisation constants, as `clSetProgramSpecializationConstant` sees them.

use std::collections::HashMap;

use super::grammar::Section;
use super::{Decoration, Instruction, Op, Spirv};

struct SpecConstant<'a> {
    instruction: Instruction<'a>,
    size: usize,
}

impl Spirv {
    /// By their `SpecId`.
    fn spec_constants(&self) -> HashMap<u32, SpecConstant<'_>> {
        let mut spec_ids = HashMap::new();
        for decorate in self.decorations() {
            if let (Decoration::SpecId, &[spec_id]) = (decorate.decoration, decorate.operands) {
                spec_ids.insert(decorate.target, spec_id);
            }
        }

        let mut sizes = HashMap::new();
        let mut constants = HashMap::new();
        for instruction in self.before(Section::Functions) {
            match (instruction.op, instruction.operands) {
                (Op::TypeBool, &[id]) => {
                    sizes.insert(id, 1);
                }
                (Op::TypeInt | Op::TypeFloat, &[id, bits, ..]) => {
                    sizes.insert(id, bits as usize / 8);
                }
                (
                    Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant,
                    [type_id, id, ..],
                ) => {
                    if let (Some(&spec_id), Some(&size)) = (spec_ids.get(id), sizes.get(type_id)) {
                        constants.insert(spec_id, SpecConstant { instruction, size });
                    }
                }
                _ => {}
            }
        }
        constants
    }

    /// The size of the value that a specialisation constant takes.
    pub(crate) fn spec_constant_size(&self, spec_id: u32) -> Option<usize> {
        Some(self.spec_constants().get(&spec_id)?.size)
    }

    /// A copy in which these specialisation constants have new defaults.
    pub(crate) fn specialized(&self, values: &HashMap<u32, u64>) -> Self {
        let mut words = self.words().to_vec();
        for (spec_id, SpecConstant { instruction, .. }) in self.spec_constants() {
            let Some(&value) = values.get(&spec_id) else {
                continue;
            };
            let at = instruction.at;
            if instruction.op == Op::SpecConstant {
                let literal = &mut words[at + 3..instruction.end()];
                for (word, half) in literal.iter_mut().zip([value, value >> 32]) {
                    *word = half as u32;
                }
            } else {
                let op = match value {
                    0 => Op::SpecConstantFalse,
                    _ => Op::SpecConstantTrue,
                };
                words[at] = words[at] & !0xffff | op as u32;
            }
        }
        Self::new(&words)
    }
}

#[cfg(test)]
mod tests {
    use crate::spirv::assembler::assemble;

    #[test]
    fn only_the_given_defaults_change() {
        let module = assemble(
            "OpDecorate %flag SpecId 1
             OpDecorate %wide SpecId 2
             OpDecorate %other SpecId 3
             %bool = OpTypeBool
             %ulong = OpTypeInt 64 0
             %flag = OpSpecConstantFalse %bool
             %wide = OpSpecConstant %ulong 1 2
             %other = OpSpecConstant %ulong 3 4",
        );
        let sizes = [1, 2, 4].map(|spec_id| module.spirv.spec_constant_size(spec_id));
        assert_eq!(sizes, [Some(1), Some(8), None]);
        module.expect(
            &module.spirv.specialized(&[(1, 1), (2, 6 << 32 | 5)].into()),
            "%flag = OpSpecConstantTrue %bool
             %wide = OpSpecConstant %ulong 5 6
             %other = OpSpecConstant %ulong 3 4",
        );
    }
}
