//! `SPV_KHR_linkonce_odr`, in terms of the exports and imports that every linker knows.

use std::collections::HashSet;

use crate::spirv::grammar::Section;
use crate::spirv::{decode_string, Decoration, Definitions, Editor, LinkageType, Op, Spirv};

/// The id and the name of each symbol that has this linkage.
pub(super) fn symbols(spirv: &Spirv, linkage: LinkageType) -> Vec<(u32, String)> {
    let decorations = spirv.decorations().into_iter();
    decorations
        .filter(|decorate| decorate.decoration == Decoration::LinkageAttributes)
        .filter(|decorate| decorate.operands.last() == Some(&(linkage as u32)))
        .map(|decorate| (decorate.target, decode_string(decorate.operands)))
        .collect()
}

/// Exports one definition of each such symbol. This is for an executable, as nothing can be added.
pub fn resolve(objects: &[Spirv]) -> Vec<Spirv> {
    let mut exported: HashSet<String> = objects
        .iter()
        .flat_map(|object| symbols(object, LinkageType::Export))
        .map(|(_, name)| name)
        .collect();
    let resolve_one = |object: &Spirv| {
        if symbols(object, LinkageType::LinkOnceODR).is_empty() {
            return object.clone();
        }
        let definitions = Definitions::new(object);
        let mut editor = Editor::new(&definitions);
        relink(&mut editor, &mut exported);
        editor.finish().with_version_of(object)
    };
    objects.iter().map(resolve_one).collect()
}

/// A later copy of a variable is imported. One of a function stays, as the module's own.
fn relink(editor: &mut Editor<'_>, exported: &mut HashSet<String>) {
    let original = editor.original;
    for instruction in original.spirv.before(Section::Declarations) {
        let (Op::Decorate, &[id, decoration, ref name @ .., linkage]) =
            (instruction.op, instruction.operands)
        else {
            continue;
        };
        if decoration != Decoration::LinkageAttributes as u32
            || linkage != LinkageType::LinkOnceODR as u32
        {
            continue;
        }
        let linkage = if exported.insert(decode_string(name)) {
            LinkageType::Export
        } else if let Some(variable) = original
            .get(id)
            .filter(|found| found.as_variable().is_some())
        {
            editor.replace_operands(variable, &variable.operands[..3]);
            LinkageType::Import
        } else {
            editor.remove(instruction);
            continue;
        };
        editor.replace_operands(
            instruction,
            &[&[id, decoration], name, &[linkage as u32]].concat(),
        );
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn the_first_definition_serves_all() {
        let module = assemble(
            r#"OpDecorate %f LinkageAttributes "f" LinkOnceODR
               OpDecorate %v LinkageAttributes "v" LinkOnceODR
               %uint = OpTypeInt 32 0
               %one = OpConstant %uint 1
               %pointer = OpTypePointer CrossWorkgroup %uint
               %v = OpVariable %pointer CrossWorkgroup %one
               %f = OpFunction %uint 0 %signature"#,
        );
        let resolved = resolve(&[module.spirv.clone(), module.spirv.clone()]);
        assert_eq!(symbols(&resolved[0], LinkageType::Export).len(), 2);
        module.expect(
            &resolved[1],
            r#"OpDecorate %v LinkageAttributes "v" Import
               %v = OpVariable %pointer CrossWorkgroup"#,
        );
        assert_eq!(resolved[1].decorations().len(), 1);
    }
}
