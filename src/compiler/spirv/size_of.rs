//! `OpSizeOf`, which `spirv_to_nir` lacks (Mesa 26.1).

use crate::spirv::types::Types;
use crate::spirv::{Editor, Op};

pub(super) fn lower(editor: &mut Editor<'_>, address_size: u64) {
    let original = editor.original;
    let mut types = None;
    for instruction in original.spirv.instructions() {
        let (Op::SizeOf, &[result_type, _, pointer]) = (instruction.op, instruction.operands)
        else {
            continue;
        };
        let types = types.get_or_insert_with(|| Types::new(original, address_size));
        let size = original
            .pointee(pointer)
            .and_then(|pointee| types.size(pointee));
        if let Some(size) = size.and_then(|size| u32::try_from(size).ok()) {
            let value = editor.constant(result_type, size);
            editor.replace_result(instruction, value);
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::spirv::assembler::assemble;

    #[test]
    fn the_size_becomes_a_constant() {
        let module = assemble(
            "%uint = OpTypeInt 32 0
             %uint3 = OpTypeVector %uint 3
             %pointer = OpTypePointer CrossWorkgroup %uint3
             %f = OpFunction %uint 0 %signature
             %p = OpFunctionParameter %pointer
             %size = OpSizeOf %uint %p",
        );
        module.expect(
            &module.edit(|editor| super::lower(editor, 8)),
            "%sixteen = OpConstant %uint 16
             %size = OpCopyObject %uint %sixteen",
        );
    }
}
