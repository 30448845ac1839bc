//! Program-scope variables, laid out in one buffer that all of a program's kernels share.
//!
//! `spirv_to_nir` takes no initialiser for a `global` variable and no address in a constant, so
//! initialisers are worked out here. A `constant` variable joins the buffer if it holds an address or
//! a constant holds its own. Each variable there is left to NIR with its offset for a name.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::constants::{computes_addresses, Constants, Scalar};
use super::editor::Editor;
use crate::pipe::literal_string;
use crate::pipe::spirv_numbers::*;
use crate::pipe::Module;

/// No driver has a larger buffer.
const MAX_SIZE: u64 = i32::MAX as u64;

fn is_placeable(editor: &Editor<'_>, id: u32) -> bool {
    matches!(editor.definition(id), Some((OP_VARIABLE, [_, _, STORAGE_CROSS_WORKGROUP | STORAGE_UNIFORM_CONSTANT, ..])))
}

/// The variables for the buffer, and the constants that have an address in them.
fn find(editor: &Editor<'_>) -> (BTreeSet<u32>, HashSet<u32>) {
    let (mut variables, mut addressing, mut initialized) = (BTreeSet::new(), HashSet::new(), Vec::new());
    for (_, opcode, operands) in editor.spirv.instructions() {
        let (id, parts) = match (opcode, operands) {
            (OP_CONSTANT_COMPOSITE | OP_SPEC_CONSTANT_COMPOSITE, &[_, id, ref parts @ ..]) => (id, parts),
            (OP_SPEC_CONSTANT_OP, &[_, id, operation, ref parts @ ..]) if computes_addresses(operation) => (id, parts),
            (OP_VARIABLE, &[_, id, storage, ref initializer @ ..]) if is_placeable(editor, id) => {
                variables.extend((storage == STORAGE_CROSS_WORKGROUP).then_some(id));
                initialized.extend(initializer.first().map(|&initializer| (id, initializer)));
                continue;
            }
            (OP_FUNCTION, _) => break,
            _ => continue,
        };
        for &part in parts {
            let is_variable = is_placeable(editor, part);
            variables.extend(is_variable.then_some(part));
            addressing.extend((is_variable || addressing.contains(&part)).then_some(id));
        }
    }
    for (id, initializer) in initialized {
        if is_placeable(editor, initializer) {
            variables.extend([id, initializer]);
        } else if addressing.contains(&initializer) {
            variables.insert(id);
        }
    }
    (variables, addressing)
}

fn name_of(editor: &Editor<'_>, id: u32) -> String {
    let name =
        editor.spirv.instructions().find(|&(_, opcode, operands)| opcode == OP_NAME && operands.first() == Some(&id));
    name.map_or(format!("%{id}"), |(_, _, operands)| literal_string(&operands[1..]))
}

/// Gives a module that has only the buffer's first contents.
pub(super) fn lay_out(editor: &mut Editor<'_>, address_size: u64) -> Result<Module, String> {
    let (variables, addressing) = find(editor);
    if variables.is_empty() {
        return Ok(Module::default());
    }

    let (constants, mut offsets, mut end) = (Constants::new(editor, address_size), HashMap::new(), 0);
    let unsupported = |what: &str, id| format!("the {what} of variable {} is not supported\n", name_of(editor, id));
    for &id in &variables {
        let range = constants.place(id, end).ok_or_else(|| unsupported("type", id))?;
        end = range.end;
        if end > MAX_SIZE {
            return Err(format!(
                "with {}, the program's variables take {end} bytes of {MAX_SIZE}\n",
                name_of(editor, id)
            ));
        }
        offsets.insert(id, range.start);
    }
    let offset_of = |Scalar { variable, number }| Some(offsets.get(&variable?)?.wrapping_add(number));

    let mut module = Module { globals: vec![0; end as usize], ..Module::default() };
    for &id in &variables {
        let Some((_, &[_, _, _, initializer])) = editor.definition(id) else { continue };
        let mut write = |offset: u64, size: u64, scalar: Scalar| {
            let mut value = scalar.number;
            if scalar.variable.is_some() {
                value = offset_of(scalar).filter(|_| size == address_size)?;
                module.global_pointers.push(offset as usize);
            }
            let to = module.globals.get_mut(offset as usize..)?.get_mut(..size as usize)?;
            to.copy_from_slice(value.to_le_bytes().get(..to.len())?);
            if cfg!(target_endian = "big") {
                to.reverse();
            }
            Some(())
        };
        constants.walk(initializer, (offsets[&id], 0), &mut write).ok_or_else(|| unsupported("initialiser", id))?;
    }

    // A constant address becomes one more variable, which shares the memory that it points to.
    let is_pointer =
        |id| matches!(editor.type_of(id).and_then(|kind| editor.definition(kind)), Some((OP_TYPE_POINTER, _)));
    let addresses = variables.iter().chain(&addressing).filter(|&&id| is_pointer(id)).filter_map(|&id| {
        let scalar = constants.scalar(id, 0)?;
        Some((id, (editor.definition(scalar.variable?)?.1[2], offset_of(scalar)?)))
    });
    let addresses: HashMap<u32, (u32, u64)> = addresses.collect();
    declare(editor, &addresses, &addressing);
    Ok(module)
}

/// `addresses` has the storage class and the offset for each id that is to be a variable.
fn declare(editor: &mut Editor<'_>, addresses: &HashMap<u32, (u32, u64)>, addressing: &HashSet<u32>) {
    let spirv = editor.spirv;
    // `spirv_to_nir` takes eight bytes for each element of a null array.
    let only_initializes = |null: u32| {
        spirv.instructions().all(|(_, opcode, operands)| match (opcode, operands) {
            (OP_VARIABLE, [_, _, STORAGE_CROSS_WORKGROUP, _]) | (OP_CONSTANT | OP_CONSTANT_NULL, _) => true,
            _ => !operands.contains(&null),
        })
    };
    for (at, opcode, operands) in spirv.instructions().take_while(|instruction| instruction.1 != OP_FUNCTION) {
        let (OP_CONSTANT_COMPOSITE..=OP_VARIABLE, &[kind, id, ref rest @ ..]) = (opcode, operands) else { continue };
        if let Some(&(storage, offset)) = addresses.get(&id) {
            // printf reads its strings from their initialisers.
            let keeps = matches!((opcode, rest), (OP_VARIABLE, [STORAGE_UNIFORM_CONSTANT, initializer])
                if !addressing.contains(initializer) && !addresses.contains_key(initializer));
            let bare = [kind, id, storage];
            editor.emit_raw(OP_VARIABLE, if keeps { operands } else { &bare });
            editor.rename(id, &format!("{}{offset}", super::marker(mesa_sys::TREFOIL_NAME_GLOBAL_AT)));
        } else {
            let is_null_array =
                opcode == OP_CONSTANT_NULL && matches!(editor.definition(kind), Some((OP_TYPE_ARRAY, _)));
            if !(addressing.contains(&id) || is_null_array && only_initializes(id)) {
                continue;
            }
        }
        editor.replace(at);
    }
    editor.has_unlisted_variables = true;
}
