//! Linking modules.
//!
//! The linker of SPIRV-Tools (2023.1) takes time in the square of a module's size, wants a symbol
//! to have exactly one type on both sides, and refuses an undefined name that no kernel reaches.
//! This one only takes its parser, to know which words are ids.

mod duplicates;
mod exports;
mod program;
mod symbols;
mod unused;

use crate::compiler::spirv::{check_nesting, hints, legacy};
use crate::spirv::Spirv;
use program::Program;

/// A library keeps all its symbols, and may leave imports unresolved. An executable has only what
/// its kernels reach.
pub fn link(objects: &[Spirv], library: bool) -> Result<Spirv, String> {
    let upgrade = |object| legacy::upgrade(&hints::strip(object));
    let objects: Vec<Spirv> = objects.iter().map(upgrade).collect();

    let mut program = Program::default();
    for object in &objects {
        check_nesting(object)?;
        let mut object = Program::read(object, program.last_id)?;
        symbols::resolve_own_variables(&mut object)?;
        program.append(object);
    }
    exports::check_consistent(&objects)?;
    duplicates::merge(&mut program)?;
    symbols::resolve(&mut program)?;
    if !library {
        unused::remove(&mut program);
        symbols::close(&mut program)?;
    }
    program.write()
}

#[cfg(test)]
mod tests;
