//! Removing what no kernel calls, before an executable is linked.
//!
//! Programs such as hashcat's include hundreds of functions and call a few, and SPIRV-Tools' linker
//! takes longer over each than clang did.

use std::collections::{HashMap, HashSet};

use super::link_once::symbols;
use crate::spirv::grammar::{section, Section};
use crate::spirv::{Definitions, Editor, Instruction, LinkageType, Op, Spirv};

/// The instructions of each function that has a body, by its id.
type Functions<'a> = HashMap<u32, Vec<Instruction<'a>>>;

/// Every import stays, with its export, so that the linker still reports one that has none.
pub fn remove(objects: &[Spirv]) -> Vec<Spirv> {
    let imported: HashSet<String> = objects
        .iter()
        .flat_map(|object| symbols(object, LinkageType::Import))
        .map(|(_, name)| name)
        .collect();
    let remove_from_one = |object| remove_from(object, &imported);
    objects.iter().map(remove_from_one).collect()
}

fn remove_from(object: &Spirv, imported: &HashSet<String>) -> Spirv {
    let mut dead = functions(object);
    let exports = symbols(object, LinkageType::Export).into_iter();
    let mut used: Vec<u32> = exports
        .filter_map(|(id, name)| imported.contains(&name).then_some(id))
        .chain(object.before(Section::Functions).flat_map(uses))
        .collect();
    while let Some(id) = used.pop() {
        used.extend(dead.remove(&id).into_iter().flatten().flat_map(uses));
    }

    let definitions = Definitions::new(object);
    let mut editor = Editor::new(&definitions);
    let mut removed = HashSet::new();
    for instruction in dead.into_values().flatten() {
        removed.extend(result(&definitions, instruction));
        editor.remove(instruction);
    }
    remove_descriptions(&mut editor, &removed);
    editor.finish().with_version_of(object)
}

fn functions(object: &Spirv) -> Functions<'_> {
    let mut functions = Functions::new();
    let mut body = Vec::new();
    let instructions = object.instructions();
    for instruction in instructions.skip_while(|found| found.op != Op::Function) {
        body.push(instruction);
        if instruction.op != Op::FunctionEnd {
            continue;
        }
        let body = std::mem::take(&mut body);
        let start = body.iter().find(|found| found.op == Op::Function);
        if let Some(&id) = start.and_then(|start| start.operands.get(1)) {
            if body.iter().any(|found| found.op == Op::Label) {
                functions.insert(id, body);
            }
        }
    }
    functions
}

/// The operands that may be functions which the instruction needs. A literal can only keep too much.
fn uses(instruction: Instruction<'_>) -> Vec<u32> {
    let describes = matches!(
        section(instruction.op),
        Some(Section::Debug | Section::Annotations)
    );
    if describes || instruction.op == Op::Constant {
        return Vec::new();
    }
    instruction.operands.to_vec()
}

fn result(definitions: &Definitions<'_>, instruction: Instruction<'_>) -> Option<u32> {
    match (instruction.op, instruction.operands) {
        (Op::Label, &[id]) => Some(id),
        (_, &[_, id, ..]) => (definitions.get(id)?.at == instruction.at).then_some(id),
        _ => None,
    }
}

/// Removes the names and decorations of these ids.
fn remove_descriptions(editor: &mut Editor<'_>, removed: &HashSet<u32>) {
    for instruction in editor.original.spirv.before(Section::Declarations) {
        match (instruction.op, instruction.operands) {
            (Op::GroupDecorate, operands) => {
                let kept = operands.iter().filter(|id| !removed.contains(id));
                editor.replace_operands(instruction, &kept.copied().collect::<Vec<_>>());
            }
            (op, [id, ..]) if (op == Op::Name || op.is_annotation()) && removed.contains(id) => {
                editor.remove(instruction);
            }
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn what_a_kernel_or_another_object_calls_stays() {
        let function = |name: &str, body: &str| {
            format!(
                "%{name} = OpFunction %void 0 %signature\n%{name}_start = OpLabel\n{body}\n\
                 OpReturn\nOpFunctionEnd\n"
            )
        };
        let text = [
            r#"OpEntryPoint Kernel %k "k"
               OpName %dead_start "entry"
               OpDecorate %dead LinkageAttributes "dead" Export
               OpDecorate %wanted LinkageAttributes "wanted" Export
               OpGroupDecorate %group %in_dead %in_k
               %void = OpTypeVoid
            "#
            .into(),
            function("k", "%in_k = OpFunctionCall %void %called"),
            function("called", ""),
            function("dead", "%in_dead = OpFunctionCall %void %also_dead"),
            function("also_dead", ""),
            function("wanted", ""),
        ];
        let module = assemble(&text.concat());
        let importer = assemble(r#"OpDecorate %f LinkageAttributes "wanted" Import"#);

        let pruned = &remove(&[module.spirv.clone(), importer.spirv])[0];
        let mut left: Vec<u32> = functions(pruned).into_keys().collect();
        left.sort_unstable();
        assert_eq!(left, ["k", "wanted", "called"].map(|name| module.id(name)));
        assert_eq!(symbols(pruned, LinkageType::Export).len(), 1);
        assert!(!module.finds(pruned, r#"OpName %dead_start "entry""#));
        module.expect(pruned, "OpGroupDecorate %group %in_k");
    }
}
