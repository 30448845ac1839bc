//! Calls of `printf`, which `spirv_to_nir` (Mesa 26.1) takes only with strings that are whole
//! variables: it drops an offset into one, and refuses one that is chosen at run time.
//!
//! Each becomes a call of a function with no body, which `nir/lower/printf.c` lowers.

use std::collections::HashMap;

use super::NAME_PRINTF;
use crate::spirv::grammar::Section;
use crate::spirv::{decode_string, Capability, Editor, Op, OpenclStd100Op};

pub(super) fn lower(editor: &mut Editor<'_>) {
    let original = editor.original;
    let mut opencl_std = None;
    let mut by_signature = HashMap::new();
    for instruction in original.spirv.instructions() {
        match (instruction.op, instruction.operands) {
            (Op::ExtInstImport, [id, name @ ..]) if decode_string(name) == "OpenCL.std" => {
                opencl_std = Some(*id);
            }
            (Op::ExtInst, &[result_type, result, set, function, ref arguments @ ..])
                if opencl_std == Some(set) && function == OpenclStd100Op::printf as u32 =>
            {
                let types = arguments.iter().map(|&value| original.type_of(value));
                let Some(types) = types.collect::<Option<Vec<u32>>>() else {
                    continue;
                };
                let callee = *by_signature.entry((result_type, types)).or_insert_with_key(
                    |(result_type, types)| {
                        let callee = editor.import_function(NAME_PRINTF, *result_type, types);
                        editor.rename(callee, NAME_PRINTF);
                        callee
                    },
                );
                let operands = [&[result_type, result, callee], arguments].concat();
                editor.emit_raw(Op::FunctionCall, &operands);
                editor.replace(instruction);
            }
            _ => {}
        }
    }
}

/// For a module that [`lower`] has edited. `spirv_to_nir` takes its imports, but warns about their
/// capability in anything but a library.
pub(super) fn remove_linkage_capability(editor: &mut Editor<'_>) {
    for instruction in editor.original.spirv.before(Section::Declarations) {
        if instruction.op == Op::Capability && instruction.operands == [Capability::Linkage as u32]
        {
            editor.remove(instruction);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn calls_with_the_same_types_share_a_function() {
        let module = assemble(
            r#"%opencl = OpExtInstImport "OpenCL.std"
               %uint = OpTypeInt 32 0
               %string = OpTypePointer UniformConstant %uint
               %f = OpFunction %uint 0 %signature
               %format = OpFunctionParameter %string
               %first = OpExtInst %uint %opencl printf %format %format
               %second = OpExtInst %uint %opencl printf %format %format"#,
        );
        module.expect(
            &module.edit(lower),
            r#"OpName %printf "trefoil: printf"
               %first = OpFunctionCall %uint %printf %format %format
               %second = OpFunctionCall %uint %printf %format %format"#,
        );
    }
}
