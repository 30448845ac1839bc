//! Finding a function that two modules define differently.
//!
//! Being defined twice is not enough to go by: clc exports an `inline` function from each module
//! that includes it. Ids differ between modules, so bodies are compared by their opcodes and by the
//! constants that they compute with.

use std::collections::HashMap;

use crate::spirv::grammar::is_alu;
use crate::spirv::{decode_string, Decoration, Instruction, LinkageType, Op, Spirv};

struct Export {
    name: String,
    /// Each instruction's opcode, and then the values of its constant operands.
    outline: Vec<u32>,
}

fn exported_names(spirv: &Spirv) -> HashMap<u32, String> {
    let mut names = HashMap::new();
    for decorate in spirv.decorations() {
        if decorate.decoration == Decoration::LinkageAttributes
            && decorate.operands.last() == Some(&(LinkageType::Export as u32))
        {
            names.insert(decorate.target, decode_string(decorate.operands));
        }
    }
    names
}

/// The operands of an instruction that it computes with.
fn inputs(instruction: Instruction<'_>) -> &[u32] {
    match (instruction.op, instruction.operands) {
        (Op::Store, [_, value, ..]) => std::slice::from_ref(value),
        (Op::FunctionCall | Op::ReturnValue, operands) => operands,
        (op, operands) if is_alu(op) => operands,
        _ => &[],
    }
}

fn exported_functions(spirv: &Spirv) -> Vec<Export> {
    let mut names = exported_names(spirv);
    let mut constants = HashMap::<u32, &[u32]>::new();
    let mut exports = Vec::new();
    let mut current = None;
    for instruction in spirv.instructions() {
        match (instruction.op, instruction.operands) {
            (Op::Constant, [_, id, value @ ..]) => {
                constants.insert(*id, value);
            }
            (Op::Function, [_, id, ..]) => {
                current = names.remove(id).map(|name| Export {
                    name,
                    outline: Vec::new(),
                });
            }
            (Op::FunctionEnd, _) => exports.extend(current.take()),
            (op, _) => {
                if let Some(Export { outline, .. }) = &mut current {
                    let values = inputs(instruction)
                        .iter()
                        .filter_map(|id| constants.get(id));
                    outline.push(op as u32);
                    outline.extend(values.copied().flatten());
                }
            }
        }
    }
    exports
}

pub fn check_consistent(objects: &[Spirv]) -> Result<(), String> {
    let mut seen = HashMap::new();
    for Export { name, outline } in objects.iter().flat_map(exported_functions) {
        if seen.get(&name).is_some_and(|earlier| *earlier != outline) {
            return Err(format!("function {name} has two different definitions\n"));
        }
        seen.insert(name, outline);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    /// `first` comes ahead of the rest, and so changes every id.
    fn object(first: &str, name: &str, op: &str, value: u32) -> Spirv {
        let text = format!(
            r#"{first}
               OpDecorate %f LinkageAttributes "{name}" Export
               %uint = OpTypeInt 32 0
               %value = OpConstant %uint {value}
               %f = OpFunction %uint 0 %signature
               %x = OpFunctionParameter %uint
               %result = {op} %uint %x %value
               OpReturnValue %result
               OpFunctionEnd"#
        );
        assemble(&text).spirv
    }

    #[test]
    fn a_function_may_be_defined_twice_only_in_the_same_way() {
        let with = |other| check_consistent(&[object("", "f", "OpIAdd", 1), other]);
        let refused = Err("function f has two different definitions\n".into());
        assert_eq!(with(object("OpName %a \"a\"", "f", "OpIAdd", 1)), Ok(()));
        assert_eq!(with(object("", "g", "OpIAdd", 2)), Ok(()));
        assert_eq!(with(object("", "f", "OpIAdd", 2)), refused);
        assert_eq!(with(object("", "f", "OpBitwiseXor", 1)), refused);
    }
}
