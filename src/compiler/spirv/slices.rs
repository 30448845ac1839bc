//! Cutting a module down to what one kernel needs.
//!
//! `spirv_to_nir` (Mesa 26.1) reads every type, constant and function of a module to translate one
//! kernel, and clc searches all kernels for each name. So a program would take time in the square
//! of its number of kernels.
//!
//! Any operand that equals an id counts as a use of that id. So no grammar is needed, and a literal
//! can only keep too much.

use std::collections::{HashMap, HashSet};

use crate::spirv::grammar::section;
use crate::spirv::{decode_string, Definitions, Instruction, Op, Spirv};

/// Where a module's instructions start, by what needs them.
pub(in crate::compiler) struct Slices {
    spirv: Spirv,
    /// What every kernel needs.
    common: Vec<usize>,
    /// An entry point, and the strings that describe its arguments.
    by_kernel: HashMap<String, Vec<usize>>,
    /// What defines, names or decorates an id. A function has all its body here.
    by_id: HashMap<u32, Vec<usize>>,
}

/// The id that an instruction outside any function is there for.
fn subject(definitions: &Definitions<'_>, instruction: Instruction<'_>) -> Option<u32> {
    let &first = instruction.operands.first()?;
    match instruction.op {
        Op::ExecutionMode | Op::ExecutionModeId | Op::String | Op::Name | Op::MemberName => {
            Some(first)
        }
        Op::GroupDecorate | Op::GroupMemberDecorate => None,
        op if op.is_annotation() || op.is_type() => Some(first),
        op if section(op).is_some() => None,
        _ => {
            let &result = instruction.operands.get(1)?;
            (definitions.get(result)?.at == instruction.at).then_some(result)
        }
    }
}

/// The operands that may be ids which the instruction needs.
fn uses(instruction: Instruction<'_>) -> &[u32] {
    match instruction.op {
        Op::Name | Op::MemberName | Op::String | Op::Decorate | Op::Capability => &[],
        Op::Constant | Op::SpecConstant => instruction.operands.get(..1).unwrap_or_default(),
        Op::EntryPoint => instruction.operands.get(1..).unwrap_or_default(),
        Op::Source => instruction.operands.get(2..3).unwrap_or_default(),
        _ => instruction.operands,
    }
}

/// The kernel whose arguments a string of the translator's describes, as in
/// `kernel_arg_type.k.int,`.
fn described_kernel(instruction: Instruction<'_>) -> Option<String> {
    let (Op::String, [_, text @ ..]) = (instruction.op, instruction.operands) else {
        return None;
    };
    let text = decode_string(text);
    let (_, rest) = text.strip_prefix("kernel_arg_")?.split_once('.')?;
    Some(rest.rsplit_once('.')?.0.into())
}

impl Slices {
    pub fn new(spirv: &Spirv) -> Self {
        let definitions = Definitions::new(spirv);
        let mut this = Self {
            spirv: spirv.clone(),
            common: Vec::new(),
            by_kernel: HashMap::new(),
            by_id: HashMap::new(),
        };
        let mut function = None;
        for instruction in spirv.instructions() {
            let mut kernel = described_kernel(instruction);
            match (instruction.op, instruction.operands) {
                (Op::EntryPoint, [_, _, name @ ..]) => kernel = Some(decode_string(name)),
                (Op::Function, &[_, id, ..]) => function = Some(id),
                _ => {}
            }
            let list = if let Some(kernel) = kernel {
                this.by_kernel.entry(kernel).or_default()
            } else if let Some(id) = function.or_else(|| subject(&definitions, instruction)) {
                this.by_id.entry(id).or_default()
            } else {
                &mut this.common
            };
            list.push(instruction.at);
            if instruction.op == Op::FunctionEnd {
                function = None;
            }
        }
        this
    }

    /// A module with this one entry point.
    pub fn kernel(&self, name: &str) -> Spirv {
        let mut pending = self.common.clone();
        pending.extend(self.by_kernel.get(name).into_iter().flatten());
        let mut kept = Vec::new();
        let mut seen = HashSet::new();
        while let Some(instruction) = pending.pop().and_then(|at| self.spirv.instruction_at(at)) {
            kept.push(instruction);
            for &id in uses(instruction) {
                if seen.insert(id) {
                    pending.extend(self.by_id.get(&id).into_iter().flatten());
                }
            }
        }

        kept.sort_unstable_by_key(|instruction| instruction.at);
        let mut words = self.spirv.header().to_vec();
        for instruction in kept {
            words.extend(&self.spirv.words()[instruction.at..instruction.end()]);
        }
        Spirv::new(&words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn a_kernel_keeps_what_it_reaches_and_no_more() {
        let module = assemble(
            r#"OpCapability Kernel
               OpEntryPoint Kernel %first "first"
               OpEntryPoint Kernel %second "second"
               OpExecutionMode %first SubgroupSize 800
               OpName %sum "sum"
               OpDecorate %table Alignment 800
               %uint = OpTypeInt 32 0
               %seven = OpConstant %uint 7
               %eight = OpConstant %uint 8
               %pointer = OpTypePointer 800 %uint
               %table = OpVariable %pointer 800 %seven
               %helper = OpFunction %uint 0 %signature
               %sum = OpIAdd %uint %table %table
               OpFunctionEnd
               %first = OpFunction %uint 0 %signature
               %result = OpFunctionCall %uint %helper
               OpFunctionEnd
               %second = OpFunction %uint 0 %signature
               OpReturnValue %eight
               OpFunctionEnd"#,
        );
        let slices = Slices::new(&module.spirv);
        let second = slices.kernel("second");
        module.expect(
            &second,
            r#"OpCapability Kernel
               OpEntryPoint Kernel %second "second"
               %uint = OpTypeInt 32 0
               %eight = OpConstant %uint 8
               %second = OpFunction %uint 0 %signature
               OpReturnValue %eight
               OpFunctionEnd"#,
        );
        assert_eq!(second.instructions().count(), 7);
        // All but the second kernel's entry point, constant and function.
        let count = module.spirv.instructions().count() - 5;
        assert_eq!(slices.kernel("first").instructions().count(), count);
    }
}
