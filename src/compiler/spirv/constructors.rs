//! Refusing a module's initializers and finalizers, which nothing would run.

use crate::spirv::grammar::Section;
use crate::spirv::{ExecutionMode, Op, Spirv};

pub(super) fn refuse(spirv: &Spirv) -> Result<(), String> {
    for instruction in spirv.before(Section::Debug) {
        let (Op::ExecutionMode, &[function, mode]) = (instruction.op, instruction.operands) else {
            continue;
        };
        let (role, mode) = match ExecutionMode::from_u32(mode) {
            Some(mode @ ExecutionMode::Initializer) => ("constructor", mode),
            Some(mode @ ExecutionMode::Finalizer) => ("destructor", mode),
            _ => continue,
        };
        let entry_point = spirv.entry_points().find(|&(_, id)| id == function);
        let name = entry_point.map_or(format!("%{function}"), |(name, _)| name);
        return Err(format!(
            "{name} is a {role} of the program (the {mode:?} execution mode), which is not \
             supported\n"
        ));
    }
    Ok(())
}
