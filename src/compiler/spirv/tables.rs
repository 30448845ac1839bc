//! `constant` variables that `spirv_to_nir` (Mesa 26.1) cannot take. For a large one it would need
//! 200 bytes an element, and for a null aggregate that holds a pointer it makes invalid NIR.
//!
//! Such a variable loses its initialiser, and its bytes go past `spirv_to_nir` in `UserSemantic`
//! decorations, which that ignores. Each has an offset and then the bytes there, and zeros are left
//! out. `nir/lower/tables.c` finds them by the id in the variable's name.

use std::collections::HashSet;

use super::NAME_TABLE;
use crate::spirv::constants::{for_each_field, Field};
use crate::spirv::grammar::Section;
use crate::spirv::types::Types;
use crate::spirv::{Decoration, Editor, Op, StorageClass};

const MAX_SMALL_SIZE: u64 = 8 << 10;

/// The bytes in one decoration. `tables.c` needs a multiple of 128.
const PIECE_SIZE: usize = 4 << 10;

/// This is for a module that `limits::check_sizes` has passed.
pub(super) fn pack(editor: &mut Editor<'_>, address_size: u64) {
    let spirv = editor.original.spirv;
    let types = Types::new(editor.original, address_size);
    let mut tables = HashSet::new();
    for instruction in spirv.before(Section::Functions) {
        let Some(variable) = instruction.as_variable() else {
            continue;
        };
        let (StorageClass::UniformConstant, Some(initializer)) =
            (variable.storage, variable.initializer)
        else {
            continue;
        };
        let Some(bytes) = contents(&types, variable.id, initializer) else {
            continue;
        };

        for (index, piece) in bytes.chunks(PIECE_SIZE).enumerate() {
            if piece != [0; PIECE_SIZE] {
                let mut operands = vec![(index * PIECE_SIZE) as u32];
                operands.extend(bytemuck::pod_collect_to_vec::<u8, u32>(piece));
                editor.decorate(variable.id, Decoration::UserSemantic, &operands);
            }
        }
        editor.rename(variable.id, &format!("{NAME_TABLE}{}", variable.id));
        editor.replace_operands(instruction, &instruction.operands[..3]);
        tables.insert(variable.id);
    }

    // The module's own decorations of that kind would be mistaken for bytes.
    for instruction in spirv.before(Section::Functions) {
        if let (Op::Decorate, &[target, decoration, ..]) = (instruction.op, instruction.operands) {
            if decoration == Decoration::UserSemantic as u32 && tables.contains(&target) {
                editor.remove(instruction);
            }
        }
    }
}

/// Whether a variable is left with its initialiser, from which NIR can fold loads.
pub(super) fn keeps_initializer(types: &Types<'_>, variable: u32) -> bool {
    let type_id = types.definitions.pointee(variable);
    let layout = type_id.and_then(|type_id| types.layout(type_id));
    layout.is_some_and(|layout| layout.size <= MAX_SMALL_SIZE && !layout.has_pointer)
}

/// The bytes of a variable, in whole pieces. `None` leaves the variable as it is.
fn contents(types: &Types<'_>, variable: u32, initializer: u32) -> Option<Vec<u8>> {
    if keeps_initializer(types, variable) {
        return None;
    }
    let size = types.place(variable, 0)?.end;
    let mut bytes = vec![0; (size as usize).next_multiple_of(PIECE_SIZE)];
    for_each_field(types, initializer, &mut |field: Field| {
        let is_number = field.value.variable.is_none();
        is_number.then(|| field.store(&mut bytes, field.value.number))?
    })?;
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn only_the_pieces_of_a_large_variable_that_are_not_zero_are_kept() {
        let module = assemble(
            "%uint = OpTypeInt 32 0
             %seven = OpConstant %uint 7
             %length = OpConstant %uint 3000
             %array = OpTypeArray %uint %length
             %zeros = OpConstantNull %array
             %struct = OpTypeStruct %array %uint
             %value = OpConstantComposite %struct %zeros %seven
             %to_struct = OpTypePointer UniformConstant %struct
             %to_uint = OpTypePointer UniformConstant %uint
             %large = OpVariable %to_struct UniformConstant %value
             %small = OpVariable %to_uint UniformConstant %seven",
        );
        let edited = module.edit(|editor| pack(editor, 8));
        module.expect(
            &edited,
            "%large = OpVariable %to_struct UniformConstant
             %small = OpVariable %to_uint UniformConstant %seven",
        );

        let mut expected = [0; 1 + 1024];
        expected[0] = 2 * 4096;
        expected[1 + 3000 - 2 * 1024] = 7;
        let pieces: Vec<_> = edited.decorations().iter().map(|it| it.operands).collect();
        assert_eq!(pieces, [expected]);
    }
}
