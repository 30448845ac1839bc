//! Cutting a module down to what one kernel needs.
//!
//! `spirv_to_nir` (Mesa 26.1) reads every type, constant and function of a module to translate one
//! kernel, and clc searches all kernels for each name. So compile time would be quadratic in the
//! number of kernels.
//!
//! Any operand that equals an id counts as a use of that id. So no grammar is needed, and a literal
//! can only keep too much.

use std::collections::HashMap;
use std::ops::Range;

use crate::spirv::grammar::section;
use crate::spirv::{
    decode_string, Definitions, Instruction, Op, Spirv, ID_BOUND, VERSION, VERSION_1_3,
};

/// Instructions that are needed together.
#[derive(Clone, Default)]
struct Part {
    /// Of the module's words.
    ranges: Vec<Range<usize>>,
    is_function: bool,
    /// The ids that they use, of those that have parts.
    uses: Vec<u32>,
}

/// A module's instructions, by what needs them.
pub(in crate::compiler) struct Slices {
    spirv: Spirv,
    /// What every kernel needs.
    common: Part,
    /// An entry point, and the strings that describe its arguments.
    by_kernel: HashMap<String, Part>,
    /// What defines, names or decorates each id. A function has all its body here.
    by_id: Vec<Part>,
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

impl Part {
    fn add(&mut self, instruction: Instruction<'_>) {
        match self.ranges.last_mut() {
            Some(last) if last.end == instruction.at => last.end = instruction.end(),
            _ => self.ranges.push(instruction.at..instruction.end()),
        }
        self.is_function |= instruction.op == Op::Function;
        self.uses.extend(uses(instruction));
    }
}

impl Slices {
    /// The module has been checked for its grammar, which limits its ids.
    pub fn new(spirv: &Spirv) -> Self {
        let definitions = Definitions::new(spirv);
        let mut common = Part::default();
        let mut by_kernel = HashMap::<String, Part>::new();
        let bound = spirv.words().get(ID_BOUND).copied().unwrap_or(0);
        let mut by_id = vec![Part::default(); bound as usize];
        let mut function = None;
        for instruction in spirv.instructions() {
            let mut kernel = described_kernel(instruction);
            match (instruction.op, instruction.operands) {
                (Op::EntryPoint, [_, _, name @ ..]) => kernel = Some(decode_string(name)),
                (Op::Function, &[_, id, ..]) => function = Some(id),
                _ => {}
            }
            let part = match kernel {
                Some(kernel) => by_kernel.entry(kernel).or_default(),
                None => function
                    .or_else(|| subject(&definitions, instruction))
                    .and_then(|id| by_id.get_mut(id as usize))
                    .unwrap_or(&mut common),
            };
            part.add(instruction);
            if instruction.op == Op::FunctionEnd {
                function = None;
            }
        }

        // By id, the last part that was found to use it. None for an id that has no part.
        let start = |part: &Part| (!part.ranges.is_empty()).then_some(usize::MAX);
        let mut last_users: Vec<Option<usize>> = by_id.iter().map(start).collect();
        let parts = by_id.iter_mut().chain(by_kernel.values_mut());
        for (user, part) in parts.chain([&mut common]).enumerate() {
            part.uses
                .retain(|&id| match last_users.get_mut(id as usize) {
                    Some(Some(last)) => std::mem::replace(last, user) != user,
                    _ => false,
                });
        }
        Self {
            spirv: spirv.clone(),
            common,
            by_kernel,
            by_id,
        }
    }

    /// A module with this one entry point.
    pub fn kernel(&self, name: &str) -> Spirv {
        self.cut(name, true)
    }

    /// The same without the functions that the kernel calls, which is enough for its signature.
    pub fn kernel_alone(&self, name: &str) -> Spirv {
        self.cut(name, false)
    }

    fn cut(&self, name: &str, with_callees: bool) -> Spirv {
        let mut pending = vec![&self.common];
        pending.extend(self.by_kernel.get(name));
        let mut kept = Vec::new();
        let mut seen = vec![false; self.by_id.len()];
        let entry_point = self.by_kernel.get(name).map_or(&[][..], |part| &part.uses);
        while let Some(part) = pending.pop() {
            kept.extend(&part.ranges);
            for &id in &part.uses {
                let used = &self.by_id[id as usize];
                let is_wanted =
                    with_callees || !used.is_function || entry_point.first() == Some(&id);
                if is_wanted && !std::mem::replace(&mut seen[id as usize], true) {
                    pending.push(used);
                }
            }
        }

        kept.sort_unstable_by_key(|range| range.start);
        let mut words = self.spirv.header().to_vec();
        // Later versions have `spirv_to_nir` skip each variable that the entry point does not list.
        words[VERSION] = words[VERSION].min(VERSION_1_3);
        for range in kept {
            words.extend(&self.spirv.words()[range.clone()]);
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

        let alone = slices.kernel_alone("first");
        assert!(module.finds(&alone, "%first = OpFunction %uint 0 %signature"));
        assert!(!module.finds(&alone, "%helper = OpFunction %uint 0 %signature"));
    }
}
