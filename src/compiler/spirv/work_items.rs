//! The built-in variables that `spirv_to_nir` (Mesa 26.1) translates wrongly.

use super::{NAME_ENQUEUED, NAME_OWN_SUBGROUP};
use crate::spirv::grammar::{is_pointer_cast, Section};
use crate::spirv::{BuiltIn, Decoration, Editor, Instruction, PointerType, StorageClass};

pub(super) fn fixup(editor: &mut Editor<'_>) {
    name_lookalikes(editor);
    widen_cast_pointers(editor);
}

/// `spirv_to_nir` replaces some built-ins with others, which are equal only in uniform work-groups.
/// Their names tell them apart in NIR.
fn name_lookalikes(editor: &mut Editor<'_>) {
    for decorate in editor.original.spirv.decorations() {
        let (Decoration::BuiltIn, &[built_in]) = (decorate.decoration, decorate.operands) else {
            continue;
        };
        let name = match BuiltIn::from_u32(built_in) {
            Some(BuiltIn::EnqueuedWorkgroupSize | BuiltIn::NumEnqueuedSubgroups) => NAME_ENQUEUED,
            Some(BuiltIn::SubgroupSize) => NAME_OWN_SUBGROUP,
            _ => continue,
        };
        editor.rename(decorate.target, name);
    }
}

/// `spirv_to_nir` casts only pointers that have an address's width, which those to `Input` do not.
/// `trefoil_copy_cast_built_ins` does the rest.
fn widen_cast_pointers(editor: &mut Editor<'_>) {
    let original = editor.original;
    let casts_built_in = |instruction: Instruction<'_>| match *instruction.operands {
        [_, _, source] if is_pointer_cast(instruction.op) => original
            .variable(source)
            .is_some_and(|variable| variable.storage == StorageClass::Input),
        _ => false,
    };
    if !original.spirv.instructions().any(casts_built_in) {
        return;
    }
    for instruction in original.spirv.before(Section::Functions) {
        if let Some(PointerType {
            id,
            storage: StorageClass::Input,
            pointee,
        }) = instruction.as_pointer_type()
        {
            let global = StorageClass::CrossWorkgroup as u32;
            editor.replace_operands(instruction, &[id, global, pointee]);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn built_ins_are_named_even_through_a_group() {
        let module = assemble(
            "OpDecorate %own BuiltIn SubgroupSize
             OpDecorate %group BuiltIn EnqueuedWorkgroupSize
             %group = OpDecorationGroup
             OpGroupDecorate %group %enqueued",
        );
        module.expect(
            &module.edit(fixup),
            r#"OpName %own "trefoil: own sub-group"
               OpName %enqueued "trefoil: enqueued""#,
        );
    }

    #[test]
    fn pointers_to_built_ins_change_only_if_one_is_cast() {
        let start = "%uint = OpTypeInt 32 0
                     %pointer = OpTypePointer Input %uint
                     %built_in = OpVariable %pointer Input";
        let loaded = assemble(&format!("{start}\n%value = OpLoad %uint %built_in"));
        assert_eq!(loaded.edit(fixup), loaded.spirv);
        let cast = assemble(&format!("{start}\n%cast = OpBitcast %pointer %built_in"));
        cast.expect(
            &cast.edit(fixup),
            "%pointer = OpTypePointer CrossWorkgroup %uint",
        );
    }
}
