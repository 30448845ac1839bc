//! Constants that have an address in them, which `spirv_to_nir` (Mesa 26.1) cannot evaluate.
//!
//! A function that uses one computes it on entry instead. Those of an initialiser are left to
//! [`super::globals`].

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::spirv::grammar::{is_access_chain, is_alu, is_atomic, is_conversion, Section};
use crate::spirv::{Definitions, Editor, Instruction, Op, OpenclStd100Op};

/// The instruction that would compute a constant from others.
pub(super) struct Computation<'a> {
    op: Op,
    pub inputs: &'a [u32],
}

impl<'a> Computation<'a> {
    pub fn of(constant: Instruction<'a>) -> Option<Self> {
        match (constant.op, constant.operands) {
            (Op::ConstantComposite | Op::SpecConstantComposite, [_, _, inputs @ ..]) => {
                let op = Op::CompositeConstruct;
                Some(Self { op, inputs })
            }
            (Op::SpecConstantOp, [_, _, op, inputs @ ..]) => {
                let op = Op::from_u32(*op)?;
                let takes_only_ids = is_access_chain(op) || is_conversion(op) || is_alu(op);
                takes_only_ids.then_some(Self { op, inputs })
            }
            _ => None,
        }
    }
}

/// The constants of a module that have an address in them.
pub(super) struct Addressing<'a> {
    definitions: &'a Definitions<'a>,
    constants: HashSet<u32>,
}

impl Addressing<'_> {
    /// Whether a value is one of those constants, or a variable's own address.
    pub fn has_address(&self, value: u32) -> bool {
        self.constants.contains(&value) || self.definitions.variable(value).is_some()
    }
}

/// Finds the constants, and takes them out of the module.
pub(super) fn lower<'a>(editor: &mut Editor<'a>) -> Addressing<'a> {
    let mut addressing = Addressing {
        definitions: editor.original,
        constants: HashSet::new(),
    };
    for instruction in editor.original.spirv.before(Section::Functions) {
        let Some(Computation { op, inputs }) = Computation::of(instruction) else {
            continue;
        };
        if op == Op::ConvertUToPtr || inputs.iter().any(|&input| addressing.has_address(input)) {
            addressing.constants.insert(instruction.operands[1]);
            editor.remove(instruction);
        }
    }
    if !addressing.constants.is_empty() {
        compute_in_functions(editor, &addressing.constants);
    }
    addressing
}

/// Whether a function of OpenCL.std has a literal for its last operand.
fn ends_with_literal(function: u32) -> bool {
    use OpenclStd100Op::*;
    matches!(
        OpenclStd100Op::from_u32(function),
        Some(
            vloadn | vload_halfn | vloada_halfn | vstore_half_r | vstore_halfn_r | vstorea_halfn_r
        )
    )
}

/// Which operands of an instruction are ids that may be such a constant. A use that this misses
/// fails to translate.
fn value_operands(Instruction { op, operands, .. }: Instruction<'_>) -> Range<usize> {
    let count = operands.len();
    let range = match op {
        Op::Load | Op::CompositeExtract | Op::GenericCastToPtrExplicit => 2..3,
        Op::CompositeInsert | Op::VectorShuffle => 2..4,
        Op::BranchConditional | Op::Switch => 0..1,
        Op::Store | Op::CopyMemory => 0..2,
        Op::CopyMemorySized => 0..3,
        Op::ExtInst if count > 3 && ends_with_literal(operands[3]) => 4..count - 1,
        Op::ExtInst => 4..count,
        Op::CompositeConstruct
        | Op::CopyObject
        | Op::FunctionCall
        | Op::GroupAsyncCopy
        | Op::Phi
        | Op::PtrDiff
        | Op::PtrEqual
        | Op::PtrNotEqual
        | Op::ReturnValue
        | Op::VectorExtractDynamic
        | Op::VectorInsertDynamic => 0..count,
        _ if is_access_chain(op) || is_conversion(op) || is_alu(op) || is_atomic(op) => 0..count,
        _ => 0..0,
    };
    range.start..range.end.min(count)
}

fn compute_in_functions(editor: &mut Editor<'_>, constants: &HashSet<u32>) {
    // The current function's first label. What is emitted after it goes in at the function's end.
    let mut entry = None;
    let mut computed = HashMap::new();
    let mut users = Vec::new();
    for instruction in editor.original.spirv.instructions() {
        let Instruction { op, operands, .. } = instruction;
        if op == Op::Label && entry.is_none() {
            entry = Some(instruction);
            editor.emit_raw(op, operands);
        } else if op == Op::FunctionEnd {
            if let Some(label) = entry.take() {
                editor.replace(label);
            }
            computed.clear();
        } else if value_operands(instruction).any(|index| constants.contains(&operands[index])) {
            let mut operands = operands.to_vec();
            for index in value_operands(instruction) {
                operands[index] = compute(editor, operands[index], constants, &mut computed);
            }
            users.push((instruction, operands));
        }
    }
    for (instruction, operands) in users {
        editor.replace_operands(instruction, &operands);
    }
}

/// The value to use in place of `id`.
fn compute(
    editor: &mut Editor<'_>,
    id: u32,
    constants: &HashSet<u32>,
    computed: &mut HashMap<u32, u32>,
) -> u32 {
    if let Some(&value) = computed.get(&id) {
        return value;
    }
    let Some(constant) = editor.original.get(id).filter(|_| constants.contains(&id)) else {
        return id;
    };
    let Some(Computation { op, inputs }) = Computation::of(constant) else {
        return id;
    };
    // This stops at a constant that contains itself.
    computed.insert(id, id);
    let inputs: Vec<u32> = inputs
        .iter()
        .map(|&input| compute(editor, input, constants, computed))
        .collect();
    let value = editor.emit(op, constant.operands[0], &inputs);
    computed.insert(id, value);
    value
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn each_function_computes_an_address_once_on_entry() {
        let module = assemble(
            "%ulong = OpTypeInt 64 0
             %pointer = OpTypePointer Workgroup %ulong
             %one = OpConstant %ulong 1 0
             %two = OpSpecConstantOp %ulong OpIAdd %one %one
             %variable = OpVariable %pointer Workgroup
             %next = OpSpecConstantOp %pointer OpPtrAccessChain %variable %two
             %number = OpSpecConstantOp %ulong OpConvertPtrToU %next
             %low_bit = OpSpecConstantOp %ulong OpBitwiseAnd %number %one
             %f = OpFunction %ulong 0 %signature
             %f_entry = OpLabel
             %f_later = OpLabel
             OpStore %next %low_bit
             OpFunctionEnd
             %g = OpFunction %ulong 0 %signature
             %g_entry = OpLabel
             %loaded = OpLoad %ulong %next
             OpFunctionEnd",
        );
        let edited = module.edit(|editor| {
            lower(editor);
        });
        module.expect(
            &edited,
            "%two = OpSpecConstantOp %ulong OpIAdd %one %one
             %f_entry = OpLabel
             %f_next = OpPtrAccessChain %pointer %variable %two
             %f_number = OpConvertPtrToU %ulong %f_next
             %f_low_bit = OpBitwiseAnd %ulong %f_number %one
             %f_later = OpLabel
             OpStore %f_next %f_low_bit
             %g_entry = OpLabel
             %g_next = OpPtrAccessChain %pointer %variable %two
             %loaded = OpLoad %ulong %g_next",
        );
        let left = edited
            .instructions()
            .filter(|found| found.op == Op::SpecConstantOp);
        assert_eq!(left.count(), 1);
    }

    #[test]
    fn a_literal_that_equals_an_id_is_not_replaced() {
        let module = assemble(
            "%uint = OpTypeInt 32 0
             %address = OpSpecConstantOp %uint OpConvertUToPtr %zero
             %f = OpFunction %uint 0 %signature
             %entry = OpLabel
             %vector = OpExtInst %uint %opencl vloadn %zero %address 2
             %scalar = OpLoad %uint %address 2 2
             OpFunctionEnd",
        );
        assert_eq!(module.id("address"), 2);
        module.expect(
            &module.edit(|editor| {
                lower(editor);
            }),
            "%computed = OpConvertUToPtr %uint %zero
             %vector = OpExtInst %uint %opencl vloadn %zero %computed 2
             %scalar = OpLoad %uint %computed 2 2",
        );
    }
}
