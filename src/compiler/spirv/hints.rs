//! Dropping the hints in SYCL's modules that `spirv_to_nir` (Mesa 26.1) does not know. It refuses
//! `SPV_INTEL_memory_access_aliasing`, which they use whatever the device, and warns of `MaxByteOffset`.

use crate::spirv::grammar::Section;
use crate::spirv::{
    decode_string, Capability, Decoration, Definitions, Editor, Instruction, MemoryAccess, Op,
    Spirv,
};

/// Each adds an operand, after those of the other bits.
const HINTS: MemoryAccess =
    MemoryAccess::ALIAS_SCOPE_INTEL_MASK.union(MemoryAccess::NO_ALIAS_INTEL_MASK);
const OTHERS_WITH_OPERAND: MemoryAccess = MemoryAccess::ALIGNED
    .union(MemoryAccess::MAKE_POINTER_AVAILABLE)
    .union(MemoryAccess::MAKE_POINTER_VISIBLE);

pub fn strip(spirv: &Spirv) -> Spirv {
    if !spirv.before(Section::Declarations).any(is_hint) {
        return spirv.clone();
    }
    let definitions = Definitions::new(spirv);
    let mut editor = Editor::new(&definitions);
    for instruction in spirv.instructions() {
        if is_hint(instruction) {
            editor.remove(instruction);
        } else if let Some(operands) = without_hints(instruction) {
            editor.replace_operands(instruction, &operands);
        }
    }
    editor.finish().with_version_of(spirv)
}

fn is_hint(instruction: Instruction<'_>) -> bool {
    match (instruction.op, instruction.operands) {
        (Op::Capability, &[capability]) => {
            capability == Capability::MemoryAccessAliasingINTEL as u32
        }
        (Op::Extension, name) => decode_string(name) == "SPV_INTEL_memory_access_aliasing",
        (Op::Decorate | Op::DecorateId, &[_, decoration, ..]) => matches!(
            Decoration::from_u32(decoration),
            Some(
                Decoration::AliasScopeINTEL | Decoration::MaxByteOffset | Decoration::NoAliasINTEL
            )
        ),
        (op, _) => matches!(
            op,
            Op::AliasDomainDeclINTEL | Op::AliasScopeDeclINTEL | Op::AliasScopeListDeclINTEL
        ),
    }
}

/// The operands of an instruction that accesses memory.
fn without_hints(instruction: Instruction<'_>) -> Option<Vec<u32>> {
    let num_fixed = match instruction.op {
        Op::Store | Op::CopyMemory => 2,
        Op::Load | Op::CopyMemorySized => 3,
        _ => return None,
    };
    let (fixed, mut accesses) = instruction.operands.split_at_checked(num_fixed)?;
    let mut operands = fixed.to_vec();
    while let [mask, rest @ ..] = accesses {
        let mask = MemoryAccess::from_bits_retain(*mask);
        let count = |bits: MemoryAccess| (mask & bits).bits().count_ones() as usize;
        let (kept, rest) = rest.split_at_checked(count(OTHERS_WITH_OPERAND))?;
        operands.push((mask - HINTS).bits());
        operands.extend(kept);
        accesses = rest.get(count(HINTS)..)?;
    }
    Some(operands)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn the_hints_go_and_alignments_stay() {
        let module = assemble(
            r#"OpCapability MemoryAccessAliasingINTEL
               OpExtension "SPV_INTEL_memory_access_aliasing"
               OpAliasDomainDeclINTEL %domain
               OpAliasScopeDeclINTEL %scope %domain
               OpAliasScopeListDeclINTEL %list %scope
               OpDecorateId %call NoAliasINTEL %list
               %value = OpLoad %uint %p 0x30002 4 %list %list
               OpStore %p %value 0x10000 %list
               OpCopyMemory %p %q 0x20002 8 %list 0x10002 16 %list"#,
        );
        let stripped = strip(&module.spirv);
        module.expect(
            &stripped,
            "%value = OpLoad %uint %p 2 4
             OpStore %p %value 0
             OpCopyMemory %p %q 2 8 2 16",
        );
        assert_eq!(stripped.instructions().count(), 3);
    }
}
