//! Constants that have an address in them, which `spirv_to_nir` cannot work out.
//!
//! A function that uses one computes it on entry instead. An initialiser's are for [`super::globals`].

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use crate::spirv::editor::Editor;
use crate::spirv::numbers::*;

/// The operations that an `OpSpecConstantOp` may use for an address. They have only ids for operands.
fn computes_addresses(operation: u32) -> bool {
    matches!(operation, OP_ACCESS_CHAIN..=OP_PTR_ACCESS_CHAIN | OP_IN_BOUNDS_PTR_ACCESS_CHAIN | OP_U_CONVERT..=OP_I_MUL)
}

/// The instruction that would compute a constant from others, and those others.
pub(super) fn recipe<'a>(editor: &Editor<'a>, id: u32) -> Option<(u32, &'a [u32])> {
    match editor.definition(id)? {
        (OP_CONSTANT_COMPOSITE | OP_SPEC_CONSTANT_COMPOSITE, [_, _, parts @ ..]) => {
            Some((OP_COMPOSITE_CONSTRUCT, parts))
        }
        (OP_SPEC_CONSTANT_OP, &[_, _, operation, ref parts @ ..])
            if computes_addresses(operation) =>
        {
            Some((operation, parts))
        }
        _ => None,
    }
}

pub(super) fn is_variable(editor: &Editor<'_>, id: u32) -> bool {
    matches!(editor.definition(id), Some((OP_VARIABLE, _)))
}

/// Finds the constants, and takes them out of the module.
pub(super) fn remove(editor: &mut Editor<'_>) -> HashSet<u32> {
    let mut addressing = HashSet::new();
    for (at, opcode, operands) in editor
        .spirv
        .instructions()
        .take_while(|instruction| instruction.1 != OP_FUNCTION)
    {
        let (OP_CONSTANT_COMPOSITE..=OP_SPEC_CONSTANT_OP, &[_, id, ..]) = (opcode, operands) else {
            continue;
        };
        let Some((operation, parts)) = recipe(editor, id) else {
            continue;
        };
        let has_address = |&part: &u32| is_variable(editor, part) || addressing.contains(&part);
        if operation == OP_CONVERT_U_TO_PTR || parts.iter().any(has_address) {
            addressing.insert(id);
            editor.replace(at);
        }
    }
    if !addressing.is_empty() {
        compute_in_functions(editor, &addressing);
    }
    addressing
}

/// Which operands of an instruction are values. A use that this misses fails to translate.
fn values(opcode: u32, operands: &[u32]) -> Range<usize> {
    let all = operands.len();
    let range = match (opcode, operands) {
        (OP_LOAD | OP_COMPOSITE_EXTRACT | OP_GENERIC_CAST_TO_PTR_EXPLICIT, _) => 2..3,
        (OP_COMPOSITE_INSERT, _) => 2..4,
        (OP_STORE | OP_COPY_MEMORY, _) => 0..2,
        (OP_COPY_MEMORY_SIZED, _) => 0..3,
        // The vector loads and stores of OpenCL.std that end with a literal.
        (OP_EXT_INST, [_, _, _, 171 | 174 | 176 | 178 | 179 | 181, ..]) => 4..all - 1,
        (OP_EXT_INST, _) => 4..all,
        (
            OP_FUNCTION_CALL
            | OP_ACCESS_CHAIN..=OP_PTR_ACCESS_CHAIN
            | OP_IN_BOUNDS_PTR_ACCESS_CHAIN,
            _,
        )
        | (
            OP_COMPOSITE_CONSTRUCT
            | OP_COPY_OBJECT
            | OP_U_CONVERT..=OP_BIT_COUNT
            | OP_ATOMIC_LOAD..=OP_PHI,
            _,
        )
        | (
            OP_RETURN_VALUE
            | OP_GROUP_ASYNC_COPY
            | OP_ATOMIC_FLAG_TEST_AND_SET
            | OP_ATOMIC_FLAG_CLEAR,
            _,
        )
        | (OP_PTR_EQUAL..=OP_PTR_DIFF, _) => 0..all,
        _ => 0..0,
    };
    range.start..range.end.min(all)
}

fn compute_in_functions(editor: &mut Editor<'_>, addressing: &HashSet<u32>) {
    let (mut entry, mut computed, mut changed) = (None, HashMap::new(), Vec::new());
    for (at, opcode, operands) in editor
        .spirv
        .instructions()
        .skip_while(|instruction| instruction.1 != OP_FUNCTION)
    {
        if opcode == OP_LABEL && entry.is_none() {
            entry = Some(at);
            editor.emit_raw(opcode, operands);
        } else if opcode == OP_FUNCTION_END {
            entry.take().into_iter().for_each(|at| editor.replace(at));
            computed.clear();
        } else if values(opcode, operands).any(|index| addressing.contains(&operands[index])) {
            let mut new = operands.to_vec();
            values(opcode, operands).for_each(|index| {
                new[index] = compute(editor, new[index], addressing, &mut computed)
            });
            changed.push((at, opcode, new));
        }
    }
    for (at, opcode, operands) in changed {
        editor.emit_raw(opcode, &operands);
        editor.replace(at);
    }
}

fn compute(
    editor: &mut Editor<'_>,
    id: u32,
    addressing: &HashSet<u32>,
    computed: &mut HashMap<u32, u32>,
) -> u32 {
    if let Some(&value) = computed.get(&id) {
        return value;
    }
    let (true, Some((operation, parts)), Some(kind)) = (
        addressing.contains(&id),
        recipe(editor, id),
        editor.type_of(id),
    ) else {
        return id;
    };
    // This stops at a constant that contains itself.
    computed.insert(id, id);
    let parts: Vec<u32> = parts
        .iter()
        .map(|&part| compute(editor, part, addressing, computed))
        .collect();
    let value = editor.emit(operation, kind, &parts);
    computed.insert(id, value);
    value
}
