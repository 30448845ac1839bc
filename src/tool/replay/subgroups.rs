//! Whether a program has sub-groups, which a device may lack, or have in another size.

use crate::spirv::{BuiltIn, Decoration, Definitions, Instruction, Spirv};

/// The value of a scope operand that stands for a sub-group.
const SUBGROUP: u64 = spirv::Scope::Subgroup as u64;

pub fn are_used_by(module: &Spirv) -> bool {
    let definitions = Definitions::new(module);
    let built_in = |instruction: Instruction<'_>| {
        let decorate = instruction.as_decorate()?;
        let is_built_in = decorate.decoration == Decoration::BuiltIn;
        BuiltIn::from_u32(*decorate.operands.first().filter(|_| is_built_in)?)
    };
    module.instructions().any(|instruction| {
        let name = match built_in(instruction) {
            Some(built_in) => format!("{built_in:?}"),
            None => format!("{:?}", instruction.op),
        };
        let scope = instruction.operands.get(2);
        name.contains("Subgroup")
            || name.starts_with("Group")
                && scope.and_then(|&id| definitions.literal(id)) == Some(SUBGROUP)
    })
}
