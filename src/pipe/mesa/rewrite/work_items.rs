//! The built-in variables that `spirv_to_nir` takes for others, which they equal in full groups.

use mesa_sys as sys;

use super::editor::Editor;
use crate::pipe::spirv_numbers::*;

/// Names them, for `trefoil_lower_work_items` to tell apart.
pub(super) fn mark(editor: &mut Editor<'_>) {
    for (_, opcode, operands) in editor.spirv.instructions() {
        match (opcode, operands) {
            (
                OP_DECORATE,
                &[id, DECORATION_BUILT_IN, BUILT_IN_ENQUEUED_WORKGROUP_SIZE | BUILT_IN_NUM_ENQUEUED_SUBGROUPS],
            ) => editor.rename(id, super::marker(sys::TREFOIL_NAME_ENQUEUED)),
            (OP_DECORATE, &[id, DECORATION_BUILT_IN, BUILT_IN_SUBGROUP_SIZE]) => {
                editor.rename(id, super::marker(sys::TREFOIL_NAME_OWN_SUBGROUP))
            }
            (OP_FUNCTION, _) => break,
            _ => {}
        }
    }
}
