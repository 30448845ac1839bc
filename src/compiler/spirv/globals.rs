//! Program-scope variables, laid out in one buffer that all of a program's kernels share.
//!
//! `spirv_to_nir` takes no initialiser for a `global` variable and no address in a constant, so
//! initialisers are worked out here. A `constant` variable joins the buffer if it holds an address or
//! an initialiser holds its own. Each variable there is left to NIR with its offset for a name.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::addresses::{is_variable, recipe};
use super::constants::{Constants, Scalar};
use crate::pipe::Module;
use crate::spirv::editor::Editor;
use crate::spirv::literal_string;
use crate::spirv::numbers::*;

/// No driver has a larger buffer.
const MAX_SIZE: u64 = i32::MAX as u64;

/// The variables for the buffer.
fn find(editor: &Editor<'_>, addressing: &HashSet<u32>) -> BTreeSet<u32> {
    let (mut variables, mut parts, mut seen) = (BTreeSet::new(), Vec::new(), HashSet::new());
    for (_, opcode, operands) in editor
        .spirv
        .instructions()
        .take_while(|instruction| instruction.1 != OP_FUNCTION)
    {
        let (OP_VARIABLE, &[_, id, storage, ref initializer @ ..]) = (opcode, operands) else {
            continue;
        };
        let address = initializer
            .first()
            .copied()
            .filter(|&value| has_address(editor, addressing, value));
        variables.extend((storage == STORAGE_CROSS_WORKGROUP || address.is_some()).then_some(id));
        parts.extend(address);
    }
    while let Some(id) = parts.pop() {
        if is_variable(editor, id) {
            variables.insert(id);
        } else if addressing.contains(&id) && seen.insert(id) {
            parts.extend(recipe(editor, id).into_iter().flat_map(|(_, parts)| parts));
        }
    }
    let storage = |&id: &u32| {
        editor
            .definition(id)
            .and_then(|(_, operands)| operands.get(2).copied())
    };
    variables.retain(|id| {
        matches!(
            storage(id),
            Some(STORAGE_CROSS_WORKGROUP | STORAGE_UNIFORM_CONSTANT)
        )
    });
    variables
}

fn has_address(editor: &Editor<'_>, addressing: &HashSet<u32>, value: u32) -> bool {
    addressing.contains(&value) || is_variable(editor, value)
}

fn name_of(editor: &Editor<'_>, id: u32) -> String {
    let name = editor
        .spirv
        .instructions()
        .find(|&(_, opcode, operands)| opcode == OP_NAME && operands.first() == Some(&id));
    name.map_or(format!("%{id}"), |(_, _, operands)| {
        literal_string(&operands[1..])
    })
}

/// Gives a module that has only the buffer's first contents. `addressing` has the constants that
/// have an address in them.
pub(super) fn lay_out(
    editor: &mut Editor<'_>,
    addressing: &HashSet<u32>,
    address_size: u64,
) -> Result<Module, String> {
    let variables = find(editor, addressing);
    if variables.is_empty() {
        return Ok(Module::default());
    }

    let (constants, mut offsets, mut end) =
        (Constants::new(editor, address_size), HashMap::new(), 0);
    let unsupported = |what: &str, id| {
        format!(
            "the {what} of variable {} is not supported\n",
            name_of(editor, id)
        )
    };
    for &id in &variables {
        let range = constants
            .place(id, end)
            .ok_or_else(|| unsupported("type", id))?;
        end = range.end;
        if end > MAX_SIZE {
            return Err(format!(
                "with {}, the program's variables take {end} bytes of {MAX_SIZE}\n",
                name_of(editor, id)
            ));
        }
        offsets.insert(id, range.start);
    }
    let offset_of =
        |Scalar { variable, number }| Some(offsets.get(&variable?)?.wrapping_add(number));

    let mut module = Module {
        globals: vec![0; end as usize],
        ..Module::default()
    };
    for &id in &variables {
        let Some((_, &[_, _, _, initializer])) = editor.definition(id) else {
            continue;
        };
        let mut write = |offset: u64, size: u64, scalar: Scalar| {
            let mut value = scalar.number;
            if scalar.variable.is_some() {
                value = offset_of(scalar).filter(|_| size == address_size)?;
                module.global_pointers.push(offset as usize);
            }
            let to = module
                .globals
                .get_mut(offset as usize..)?
                .get_mut(..size as usize)?;
            to.copy_from_slice(value.to_le_bytes().get(..to.len())?);
            if cfg!(target_endian = "big") {
                to.reverse();
            }
            Some(())
        };
        constants
            .walk(initializer, (offsets[&id], 0), &mut write)
            .ok_or_else(|| unsupported("initialiser", id))?;
    }

    declare(editor, &offsets, addressing);
    Ok(module)
}

fn declare(editor: &mut Editor<'_>, offsets: &HashMap<u32, u64>, addressing: &HashSet<u32>) {
    let spirv = editor.spirv;
    let only_initializes = |null: u32| {
        spirv
            .instructions()
            .all(|(_, opcode, operands)| match (opcode, operands) {
                (OP_VARIABLE, [_, _, STORAGE_CROSS_WORKGROUP, _])
                | (OP_CONSTANT | OP_CONSTANT_NULL, _) => true,
                _ => !operands.contains(&null),
            })
    };
    let is_array =
        |editor: &Editor<'_>, kind| matches!(editor.definition(kind), Some((OP_TYPE_ARRAY, _)));
    for (at, opcode, operands) in spirv
        .instructions()
        .take_while(|instruction| instruction.1 != OP_FUNCTION)
    {
        match (opcode, operands) {
            (OP_VARIABLE, &[_, id, storage, ref initializer @ ..]) if offsets.contains_key(&id) => {
                // printf reads its strings from their initialisers.
                let keeps = storage == STORAGE_UNIFORM_CONSTANT
                    && !initializer
                        .iter()
                        .any(|&value| has_address(editor, addressing, value));
                editor.emit_raw(opcode, if keeps { operands } else { &operands[..3] });
                editor.replace(at);
                editor.rename(id, &format!("{}{}", super::NAME_GLOBAL_AT, offsets[&id]));
            }
            // `spirv_to_nir` would take eight bytes for each element.
            (OP_CONSTANT_NULL, &[kind, id]) if is_array(editor, kind) && only_initializes(id) => {
                editor.replace(at)
            }
            _ => {}
        }
    }
}
