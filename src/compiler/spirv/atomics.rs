//! The scopes and orders of atomics and fences, in the form that `spirv_to_nir` (Mesa 26.1) acts
//! on.
//!
//! `spirv_to_nir` takes only constants, which an unoptimised wrapper function does not have. The
//! widest scope and the strongest order are right for any value.

use crate::spirv::grammar::is_atomic;
use crate::spirv::{Editor, Instruction, MemorySemantics, Op, Scope, StorageClass};

const LOCAL: MemorySemantics = MemorySemantics::WORKGROUP_MEMORY;
const GLOBAL: MemorySemantics = MemorySemantics::CROSS_WORKGROUP_MEMORY;
const ANY_ORDER: MemorySemantics = MemorySemantics::ACQUIRE
    .union(MemorySemantics::RELEASE)
    .union(MemorySemantics::ACQUIRE_RELEASE)
    .union(MemorySemantics::SEQUENTIALLY_CONSISTENT);

pub(super) fn fixup_ordering(editor: &mut Editor<'_>) {
    for instruction in editor.original.spirv.instructions() {
        match instruction.op {
            Op::MemoryBarrier => fixup_operands(editor, instruction, 0),
            Op::ControlBarrier | Op::AtomicStore | Op::AtomicFlagClear => {
                fixup_operands(editor, instruction, 1)
            }
            op if is_atomic(op) => fixup_operands(editor, instruction, 3),
            Op::GenericPtrMemSemantics => {
                if let Some(value) = lower_get_fence(editor, instruction.operands) {
                    editor.replace_result(instruction, value);
                }
            }
            _ => {}
        }
    }
}

/// The operand at `index` is the memory scope, and the next is the semantics.
fn fixup_operands(editor: &mut Editor<'_>, instruction: Instruction<'_>, index: usize) {
    let Some(&[scope, semantics]) = instruction.operands.get(index..index + 2) else {
        return;
    };
    let constant = |id| editor.original.literal(id).map(|value| value as u32);
    let old_scope = constant(scope);
    let old_semantics = constant(semantics).map(MemorySemantics::from_bits_retain);

    let scope = old_scope
        .filter(|&scope| scope != Scope::CrossDevice as u32)
        .unwrap_or(Scope::Device as u32);
    let semantics = semantics_for(instruction.op, old_semantics);
    if old_scope == Some(scope) && old_semantics == Some(semantics) {
        return;
    }
    let uint = editor.int_type(32);
    let mut operands = instruction.operands.to_vec();
    operands[index] = editor.constant(uint, scope);
    operands[index + 1] = editor.constant(uint, semantics.bits());
    editor.replace_operands(instruction, &operands);
}

fn semantics_for(op: Op, given: Option<MemorySemantics>) -> MemorySemantics {
    let strongest = MemorySemantics::SEQUENTIALLY_CONSISTENT;
    if !is_atomic(op) {
        return given.unwrap_or(strongest | LOCAL | GLOBAL | MemorySemantics::IMAGE_MEMORY);
    }
    let mut semantics = given.unwrap_or(strongest);
    // An atomic orders its pointer's address space, which for a generic one is not known here.
    if semantics.intersects(ANY_ORDER) {
        semantics |= LOCAL | GLOBAL;
    }
    // NIR would forward a store to a load that polls.
    if matches!(op, Op::AtomicLoad | Op::AtomicStore | Op::AtomicFlagClear) {
        semantics |= MemorySemantics::VOLATILE;
    }
    semantics
}

/// `spirv_to_nir` always gives zero for `get_fence`.
fn lower_get_fence(editor: &mut Editor<'_>, operands: &[u32]) -> Option<u32> {
    let &[uint, _, pointer] = operands else {
        return None;
    };
    let pointee = editor.original.pointee(pointer)?;
    let local_pointer = editor.pointer_type(StorageClass::Workgroup, pointee);
    let null = editor.null(local_pointer);
    let bool_type = editor.bool_type(1);
    let as_local = editor.emit(
        Op::GenericCastToPtrExplicit,
        local_pointer,
        &[pointer, StorageClass::Workgroup as u32],
    );
    let is_local = editor.emit(Op::PtrNotEqual, bool_type, &[as_local, null]);
    let [local, global] = [LOCAL, GLOBAL].map(|flag| editor.constant(uint, flag.bits()));
    Some(editor.emit(Op::Select, uint, &[is_local, local, global]))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::{assemble, Assembly};

    fn function(body: &str) -> Assembly {
        assemble(&format!(
            "%uint = OpTypeInt 32 0
             %generic = OpTypePointer Generic %uint
             %zero = OpConstant %uint 0
             %work_group = OpConstant %uint 2
             %f = OpFunction %uint 0 %signature
             %p = OpFunctionParameter %generic
             %unknown = OpFunctionParameter %uint
             {body}"
        ))
    }

    #[test]
    fn what_is_not_constant_becomes_the_strongest() {
        let module = function(
            "OpControlBarrier %work_group %unknown %unknown
             %old = OpAtomicIAdd %uint %p %unknown %unknown %zero",
        );
        module.expect(
            &module.edit(fixup_ordering),
            "%device = OpConstant %uint 1
             %everything = OpConstant %uint 0xb10
             %buffers = OpConstant %uint 0x310
             OpControlBarrier %work_group %device %everything
             %old = OpAtomicIAdd %uint %p %device %buffers %zero",
        );
    }

    #[test]
    fn a_relaxed_load_is_volatile_and_no_scope_crosses_devices() {
        let module = function("%value = OpAtomicLoad %uint %p %zero %zero");
        module.expect(
            &module.edit(fixup_ordering),
            "%device = OpConstant %uint 1
             %volatile = OpConstant %uint 0x8000
             %value = OpAtomicLoad %uint %p %device %volatile",
        );
    }

    #[test]
    fn a_relaxed_read_modify_write_stays() {
        let module = function("%old = OpAtomicIIncrement %uint %p %work_group %zero");
        assert_eq!(module.edit(fixup_ordering), module.spirv);
    }

    #[test]
    fn get_fence_tests_the_pointer() {
        let module = function("%fence = OpGenericPtrMemSemantics %uint %p");
        module.expect(
            &module.edit(fixup_ordering),
            "%local = OpConstant %uint 0x100
             %global = OpConstant %uint 0x200
             %cast = OpGenericCastToPtrExplicit %to_local %p Workgroup
             %is_local = OpPtrNotEqual %bool %cast %null
             %flags = OpSelect %uint %is_local %local %global
             %fence = OpCopyObject %uint %flags",
        );
    }
}
