//! Program-scope variables, laid out in one buffer that all of a program's kernels share.
//!
//! `spirv_to_nir` (Mesa 26.1) takes no initialiser for a `global` variable and no address in a
//! constant, so initialisers are evaluated here. A `constant` variable joins the buffer if it holds
//! an address, or if an initialiser holds its address. Each variable in the buffer is left to NIR
//! with its offset for a name.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::addresses::{Addressing, Computation};
use super::tables::keeps_initializer;
use super::NAME_GLOBAL_AT;
use crate::pipe::Module;
use crate::spirv::constants::{for_each_field, Field};
use crate::spirv::grammar::Section;
use crate::spirv::types::Types;
use crate::spirv::{decode_string, Definitions, Editor, Op, Spirv, StorageClass, Variable};

/// No driver has a larger buffer.
const MAX_SIZE: u64 = i32::MAX as u64;

/// Returns a module that has only the buffer's first contents.
pub(super) fn lay_out(
    editor: &mut Editor<'_>,
    addressing: &Addressing<'_>,
    address_size: u64,
) -> Result<Module, String> {
    let spirv = editor.original.spirv;
    let variables = find(editor.original, addressing);
    if variables.is_empty() {
        return Ok(Module::default());
    }
    let unsupported = |what: &str, id| {
        let name = name_of(spirv, id);
        format!("the {what} of variable {name} is not supported\n")
    };

    let types = Types::new(editor.original, address_size);
    let mut offsets = HashMap::new();
    let mut size = 0;
    for &id in variables.keys() {
        let bytes = types
            .place(id, size)
            .ok_or_else(|| unsupported("type", id))?;
        offsets.insert(id, bytes.start);
        size = bytes.end;
        if size > MAX_SIZE {
            let name = name_of(spirv, id);
            return Err(format!(
                "with {name}, the program's variables take {size} bytes of {MAX_SIZE}\n"
            ));
        }
    }

    let mut module = Module {
        globals: vec![0; size as usize],
        ..Module::default()
    };
    for (&id, variable) in &variables {
        let Some(initializer) = variable.initializer else {
            continue;
        };
        let mut write = |mut field: Field| {
            field.offset = field.offset.checked_add(offsets[&id])?;
            let mut number = field.value.number;
            if let Some(target) = field.value.variable {
                let start = offsets
                    .get(&target)
                    .filter(|_| field.size == address_size)?;
                number = number.wrapping_add(*start);
                module.global_pointers.push(field.offset.try_into().ok()?);
            }
            field.store(&mut module.globals, number)
        };
        for_each_field(&types, initializer, &mut write)
            .ok_or_else(|| unsupported("initialiser", id))?;
    }

    redeclare(editor, &types, &offsets, addressing);
    Ok(module)
}

/// The variables for the buffer, by id.
fn find(definitions: &Definitions<'_>, addressing: &Addressing<'_>) -> BTreeMap<u32, Variable> {
    let mut pending = Vec::new();
    for instruction in definitions.spirv.before(Section::Functions) {
        let Some(variable) = instruction.as_variable() else {
            continue;
        };
        let address = variable
            .initializer
            .filter(|&value| addressing.has_address(value));
        if variable.storage == StorageClass::CrossWorkgroup || address.is_some() {
            pending.push(variable.id);
        }
        pending.extend(address);
    }

    let mut variables = BTreeMap::new();
    let mut seen = HashSet::new();
    while let Some(id) = pending.pop() {
        if !addressing.has_address(id) || !seen.insert(id) {
            continue;
        }
        if let Some(variable) = definitions.variable(id) {
            if let StorageClass::CrossWorkgroup | StorageClass::UniformConstant = variable.storage {
                variables.insert(id, variable);
            }
        } else if let Some(computation) = definitions.get(id).and_then(Computation::of) {
            pending.extend(computation.inputs);
        }
    }
    variables
}

fn name_of(spirv: &Spirv, id: u32) -> String {
    spirv
        .instructions()
        .filter(|instruction| instruction.op == Op::Name)
        .find_map(|instruction| instruction.operands.strip_prefix(&[id]))
        .map_or(format!("%{id}"), decode_string)
}

/// Names the buffer's variables after their offsets, and takes their initialisers away.
fn redeclare(
    editor: &mut Editor<'_>,
    types: &Types<'_>,
    offsets: &HashMap<u32, u64>,
    addressing: &Addressing<'_>,
) {
    for instruction in editor.original.spirv.before(Section::Functions) {
        let Some(variable) = instruction.as_variable() else {
            continue;
        };
        let Some(offset) = offsets.get(&variable.id) else {
            continue;
        };
        editor.rename(variable.id, &format!("{NAME_GLOBAL_AT}{offset}"));
        // printf reads its strings from their initialisers.
        let may_be_string = variable.storage == StorageClass::UniformConstant
            && keeps_initializer(types, variable.id)
            && !variable
                .initializer
                .is_some_and(|value| addressing.has_address(value));
        if !may_be_string {
            editor.replace_operands(instruction, &instruction.operands[..3]);
        }
    }
    remove_null_arrays(editor);
}

/// Removes the null arrays that only initialised `global` variables. `spirv_to_nir` would take
/// eight bytes for each element.
fn remove_null_arrays(editor: &mut Editor<'_>) {
    let original = editor.original;
    let is_array = |type_id| {
        original
            .get(type_id)
            .is_some_and(|found| found.op == Op::TypeArray)
    };
    let mut unused = HashMap::new();
    for instruction in original.spirv.instructions() {
        let storage = instruction.as_variable().map(|variable| variable.storage);
        match (instruction.op, instruction.operands) {
            (Op::ConstantNull, &[type_id, id]) if is_array(type_id) => {
                unused.insert(id, instruction);
            }
            (op, _) if op == Op::Constant || op.is_type() => {}
            _ if storage == Some(StorageClass::CrossWorkgroup) || unused.is_empty() => {}
            (_, operands) => {
                for operand in operands {
                    unused.remove(operand);
                }
            }
        }
    }
    for instruction in unused.into_values() {
        editor.remove(instruction);
    }
}

#[cfg(test)]
mod tests {
    use super::super::addresses;
    use super::*;
    use crate::spirv::assembler::{assemble, Assembly};

    fn run(assembly: &Assembly) -> (Spirv, Result<Module, String>) {
        let mut result = None;
        let edited = assembly.edit(|editor| {
            let addressing = addresses::lower(editor);
            result = Some(lay_out(editor, &addressing, 8));
        });
        (edited, result.unwrap())
    }

    #[test]
    fn initialisers_go_into_the_buffer_with_the_constants_that_they_point_to() {
        let assembly = assemble(
            "%uchar = OpTypeInt 8 0
             %seven = OpConstant %uchar 7
             %to_constant = OpTypePointer UniformConstant %uchar
             %apart = OpVariable %to_constant UniformConstant %seven
             %text = OpVariable %to_constant UniformConstant %seven
             %address = OpSpecConstantOp %to_constant OpPtrAccessChain %text %seven
             %struct = OpTypeStruct %uchar %to_constant
             %value = OpSpecConstantComposite %struct %seven %address
             %to_struct = OpTypePointer CrossWorkgroup %struct
             %holder = OpVariable %to_struct CrossWorkgroup %value",
        );
        let (edited, module) = run(&assembly);
        let module = module.unwrap();
        let byte = [7, 0, 0, 0, 0, 0, 0, 0];
        assert_eq!(module.globals, [byte, byte, 7u64.to_ne_bytes()].concat());
        assert_eq!(module.global_pointers, [16]);
        assembly.expect(
            &edited,
            r#"OpName %text "trefoil: global at 0"
               OpName %holder "trefoil: global at 8"
               %apart = OpVariable %to_constant UniformConstant %seven
               %text = OpVariable %to_constant UniformConstant %seven
               %holder = OpVariable %to_struct CrossWorkgroup"#,
        );
    }

    fn null_array(length: u32, rest: &str) -> Assembly {
        assemble(&format!(
            r#"OpName %table "table"
               %uint = OpTypeInt 32 0
               %length = OpConstant %uint {length}
               %array = OpTypeArray %uint %length
               %null = OpConstantNull %array
               %pointer = OpTypePointer CrossWorkgroup %array
               %table = OpVariable %pointer CrossWorkgroup %null
               {rest}"#
        ))
    }

    #[test]
    fn a_null_array_stays_only_if_code_uses_it() {
        for (rest, stays) in [("", false), ("OpStore %table %null", true)] {
            let assembly = null_array(100, rest);
            let (edited, module) = run(&assembly);
            assert_eq!(module.unwrap().globals, [0; 400]);
            assert_eq!(
                assembly.finds(&edited, "%null = OpConstantNull %array"),
                stays
            );
        }
    }

    #[test]
    fn a_variable_that_is_too_large_is_named() {
        let (_, module) = run(&null_array(1 << 29, ""));
        assert!(module.unwrap_err().starts_with("with table, "));
    }
}
