//! The built-in variables that `spirv_to_nir` mistakes.

use crate::spirv::editor::Editor;
use crate::spirv::numbers::*;

pub(super) fn fixup(editor: &mut Editor<'_>) {
    let mut is_cast = false;
    for (_, opcode, operands) in editor.spirv.instructions() {
        match (opcode, operands) {
            // It takes these for others, which they equal in full groups. Their names tell them apart.
            (OP_DECORATE, &[id, DECORATION_BUILT_IN, built_in]) => match built_in {
                BUILT_IN_ENQUEUED_WORKGROUP_SIZE | BUILT_IN_NUM_ENQUEUED_SUBGROUPS => {
                    editor.rename(id, super::NAME_ENQUEUED)
                }
                BUILT_IN_SUBGROUP_SIZE => editor.rename(id, super::NAME_OWN_SUBGROUP),
                _ => {}
            },
            (OP_CONVERT_U_TO_PTR..=OP_BITCAST, &[_, _, source]) => {
                is_cast |= matches!(
                    editor.definition(source),
                    Some((OP_VARIABLE, [_, _, STORAGE_INPUT]))
                );
            }
            _ => {}
        }
    }

    // It casts only pointers that have an address's width. `trefoil_copy_cast_built_ins` does the rest.
    for (at, opcode, operands) in editor.spirv.instructions().take_while(|_| is_cast) {
        if let (OP_TYPE_POINTER, &[id, STORAGE_INPUT, pointee]) = (opcode, operands) {
            editor.emit_raw(opcode, &[id, STORAGE_CROSS_WORKGROUP, pointee]);
            editor.replace(at);
        }
    }
}
