//! Entry points that leave variables out of their interfaces, as SYCL's do with constants.
//!
//! From SPIR-V 1.4 on the validator refuses that. It is harmless, since only the built-in variables
//! have to be listed for `spirv_to_nir`, and linking lists those again.

use crate::spirv::grammar::Section;
use crate::spirv::{decode_string, encode_string, Definitions, Editor, Op, Spirv};

const VERSION_1_4: u32 = 0x1_0400;

/// A copy for the validator, in which each entry point lists every variable.
pub fn completed(spirv: &Spirv) -> Spirv {
    if spirv.version() < VERSION_1_4 {
        return spirv.clone();
    }
    let variables: Vec<u32> = spirv
        .before(Section::Functions)
        .filter_map(|instruction| Some(instruction.as_variable()?.id))
        .collect();
    let definitions = Definitions::new(spirv);
    let mut editor = Editor::new(&definitions);
    for instruction in spirv.before(Section::Debug) {
        let (Op::EntryPoint, [_, _, name @ ..]) = (instruction.op, instruction.operands) else {
            continue;
        };
        let start = 2 + encode_string(&decode_string(name)).len();
        let listed = instruction.operands.get(start..).unwrap_or_default();
        let mut operands = instruction.operands.to_vec();
        operands.extend(variables.iter().filter(|id| !listed.contains(id)));
        if operands.len() < u16::MAX.into() {
            editor.replace_operands(instruction, &operands);
        }
    }
    editor.finish().with_version_of(spirv)
}
