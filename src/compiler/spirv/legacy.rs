//! Modules from older versions of the SPIR-V translator, which an application may still ship.
//!
//! They declare built-in variables in `UniformConstant` or `CrossWorkgroup`, where `spirv_to_nir`
//! (Mesa 26.1) takes them only in `Input`. They also give their own helper functions a linkage that
//! SPIR-V does not have, which the parser of SPIRV-Tools (2023.1) refuses.

use std::collections::HashSet;

use crate::spirv::{
    encode, Decoration, Definitions, Instruction, Op, Spirv, StorageClass, Variable, ID_BOUND,
};

/// The translator's `LinkageTypeInternal`.
const LINKAGE_INTERNAL: u32 = 0x7fff_fffe;

fn is_internal_linkage(instruction: Instruction<'_>) -> bool {
    instruction.as_decorate().is_some_and(|decorate| {
        decorate.decoration == Decoration::LinkageAttributes
            && decorate.operands.last() == Some(&LINKAGE_INTERNAL)
    })
}

/// The same module with both corrected. Each built-in gets a pointer type of its own, since real
/// constants may share the one that it has.
pub fn upgrade(spirv: &Spirv) -> Spirv {
    let definitions = Definitions::new(spirv);
    let built_ins: HashSet<u32> = spirv
        .decorations()
        .iter()
        .filter(|decorate| decorate.decoration == Decoration::BuiltIn)
        .map(|decorate| decorate.target)
        .collect();
    let is_misplaced = |variable: &Variable| {
        use StorageClass::{CrossWorkgroup, UniformConstant};
        built_ins.contains(&variable.id)
            && matches!(variable.storage, UniformConstant | CrossWorkgroup)
    };

    // The editor would lower the module's version, and this result goes into binaries.
    let mut words = Vec::<u32>::new();
    let mut copied = 0;
    for instruction in spirv.instructions() {
        let misplaced = instruction.as_variable().filter(is_misplaced);
        let misplaced =
            misplaced.and_then(|found| Some((found.id, definitions.pointee(found.id)?)));
        if misplaced.is_none() && !is_internal_linkage(instruction) {
            continue;
        }
        words.extend(&spirv.words()[copied..instruction.at]);
        copied = instruction.end();
        if let Some((id, pointee)) = misplaced {
            let input = StorageClass::Input as u32;
            let pointer = words[ID_BOUND];
            words[ID_BOUND] = pointer.saturating_add(1);
            encode(&mut words, Op::TypePointer, &[pointer, input, pointee]);
            encode(&mut words, Op::Variable, &[pointer, id, input]);
        }
    }
    words.extend(&spirv.words()[copied..]);
    Spirv::new(&words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn built_ins_move_to_input_and_constants_stay() {
        let module = assemble(
            r#"OpDecorate %dimensions BuiltIn WorkDim
               OpDecorate %helper LinkageAttributes "helper" 0x7ffffffe
               OpDecorate %f LinkageAttributes "f" Export
               %uint = OpTypeInt 32 0
               %pointer = OpTypePointer UniformConstant %uint
               %dimensions = OpVariable %pointer UniformConstant
               %table = OpVariable %pointer UniformConstant"#,
        );
        let upgraded = upgrade(&module.spirv);
        module.expect(
            &upgraded,
            r#"OpDecorate %f LinkageAttributes "f" Export
               %input = OpTypePointer Input %uint
               %dimensions = OpVariable %input Input
               %table = OpVariable %pointer UniformConstant"#,
        );
        assert!(!upgraded.instructions().any(is_internal_linkage));
        assert_eq!(upgrade(&upgraded), upgraded);
    }
}
