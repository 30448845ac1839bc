//! The scopes and orders of atomics and fences, in the form that `spirv_to_nir` acts on.
//!
//! It takes only constants, which an unoptimised wrapper function does not have. The widest scope
//! and the strongest order are right for any value.

use crate::spirv::editor::Editor;
use crate::spirv::numbers::*;

const SEQUENTIALLY_CONSISTENT: u32 = 0x10;
const ANY_ORDER: u32 = 0x1e;
const LOCAL: u32 = 0x100;
const GLOBAL: u32 = 0x200;
const IMAGES: u32 = 0x800;
const VOLATILE: u32 = 0x8000;

pub(super) fn fixup_ordering(editor: &mut Editor<'_>) {
    for (at, opcode, operands) in editor.spirv.instructions() {
        let index = match opcode {
            OP_MEMORY_BARRIER => 0,
            OP_CONTROL_BARRIER | OP_ATOMIC_STORE | OP_ATOMIC_FLAG_CLEAR => 1,
            OP_ATOMIC_LOAD..=OP_ATOMIC_XOR | OP_ATOMIC_FLAG_TEST_AND_SET => 3,
            OP_GENERIC_PTR_MEM_SEMANTICS => {
                if let Some(value) = fence_for(editor, operands) {
                    editor.replace_with(at, value);
                }
                continue;
            }
            _ => continue,
        };
        let Some(&[scope, semantics]) = operands.get(index..index + 2) else {
            continue;
        };
        let given = [scope, semantics].map(|id| editor.literal(id).map(|value| value as u32));
        let scope = given[0]
            .filter(|&scope| scope != SCOPE_CROSS_DEVICE)
            .unwrap_or(SCOPE_DEVICE);
        let wanted = [scope, semantics_for(opcode, given[1])];
        if given != wanted.map(Some) {
            let (word, mut operands) = (
                editor.declare_type(OP_TYPE_INT, &[32, 0]),
                operands.to_vec(),
            );
            operands[index..index + 2]
                .copy_from_slice(&wanted.map(|value| editor.splat(word, 1, value)));
            editor.emit_raw(opcode, &operands);
            editor.replace(at);
        }
    }
}

/// `get_fence`, for which `spirv_to_nir` always gives zero.
fn fence_for(editor: &mut Editor<'_>, operands: &[u32]) -> Option<u32> {
    let &[word, _, pointer] = operands else {
        return None;
    };
    let (OP_TYPE_POINTER, &[_, _, pointee]) = editor.definition(editor.type_of(pointer)?)? else {
        return None;
    };
    let local_pointer = editor.declare_type(OP_TYPE_POINTER, &[STORAGE_WORKGROUP, pointee]);
    let (null, flag) = (
        editor.null(local_pointer),
        editor.declare_type(OP_TYPE_BOOL, &[]),
    );
    let as_local = editor.emit(
        OP_GENERIC_CAST_TO_PTR_EXPLICIT,
        local_pointer,
        &[pointer, STORAGE_WORKGROUP],
    );
    let is_local = editor.emit(OP_PTR_NOT_EQUAL, flag, &[as_local, null]);
    let [local, global] = [LOCAL, GLOBAL].map(|bits| editor.splat(word, 1, bits));
    Some(editor.emit(OP_SELECT, word, &[is_local, local, global]))
}

fn semantics_for(opcode: u32, given: Option<u32>) -> u32 {
    if matches!(opcode, OP_MEMORY_BARRIER | OP_CONTROL_BARRIER) {
        return given.unwrap_or(SEQUENTIALLY_CONSISTENT | LOCAL | GLOBAL | IMAGES);
    }
    // An atomic orders its pointer's kind of memory, which for a generic one is not known here.
    let given = given.unwrap_or(SEQUENTIALLY_CONSISTENT);
    let memory = if given & ANY_ORDER != 0 {
        LOCAL | GLOBAL
    } else {
        0
    };
    // NIR would forward a store to a load that polls.
    let is_plain_access = matches!(
        opcode,
        OP_ATOMIC_LOAD | OP_ATOMIC_STORE | OP_ATOMIC_FLAG_CLEAR
    );
    given | memory | if is_plain_access { VOLATILE } else { 0 }
}
