//! The functions of `cl_khr_kernel_clock`.

use std::collections::HashMap;

use crate::spirv::{
    decode_string, Capability, Decoration, Definitions, Editor, LinkageType, Op, Scope, Spirv,
};

/// The scope that a function of this mangled name reads.
fn scope_of(name: &str) -> Option<Scope> {
    let (_, rest) = name.strip_prefix("_Z")?.split_once("clock_read_")?;
    match rest.strip_prefix("hilo_").unwrap_or(rest) {
        "devicev" => Some(Scope::Device),
        "work_groupv" => Some(Scope::Workgroup),
        "sub_groupv" => Some(Scope::Subgroup),
        _ => None,
    }
}

/// Turns the calls that a translator before version 19 leaves as imports into instructions.
pub fn from_translator(spirv: &Spirv) -> Spirv {
    let scopes: HashMap<u32, Scope> = spirv
        .decorations()
        .iter()
        .filter(|decorate| decorate.decoration == Decoration::LinkageAttributes)
        .filter(|decorate| decorate.operands.last() == Some(&(LinkageType::Import as u32)))
        .filter_map(|decorate| {
            Some((
                decorate.target,
                scope_of(&decode_string(decorate.operands))?,
            ))
        })
        .collect();
    if scopes.is_empty() {
        return spirv.clone();
    }

    let definitions = Definitions::new(spirv);
    let mut editor = Editor::new(&definitions);
    editor.enable("SPV_KHR_shader_clock", Capability::ShaderClockKHR);
    let mut in_import = false;
    for instruction in spirv.instructions() {
        match (instruction.op, instruction.operands) {
            (Op::Name | Op::Decorate, [id, ..]) | (Op::Function, [_, id, ..])
                if scopes.contains_key(id) =>
            {
                in_import = instruction.op == Op::Function;
                editor.remove(instruction);
            }
            (Op::FunctionEnd, _) if std::mem::take(&mut in_import) => editor.remove(instruction),
            (Op::FunctionCall, &[result_type, _, callee]) if scopes.contains_key(&callee) => {
                let uint = editor.int_type(32);
                let scope = editor.constant(uint, scopes[&callee] as u32);
                let time = editor.emit(Op::ReadClockKHR, result_type, &[scope]);
                editor.replace_result(instruction, time);
            }
            _ => {}
        }
    }
    editor.finish().with_version_of(spirv)
}

/// `spirv_to_nir` has no clock for a workgroup. The device's will do.
pub(super) fn widen_scopes(editor: &mut Editor<'_>) {
    for instruction in editor.original.spirv.instructions() {
        let (Op::ReadClockKHR, &[result_type, id, scope]) = (instruction.op, instruction.operands)
        else {
            continue;
        };
        if editor.original.literal(scope) == Some(Scope::Workgroup as u64) {
            let uint = editor.int_type(32);
            let device = editor.constant(uint, Scope::Device as u32);
            editor.replace_operands(instruction, &[result_type, id, device]);
        }
    }
}
