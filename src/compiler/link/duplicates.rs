//! Merging what several modules declare alike, so that equal types have one id.

use std::collections::{HashMap, HashSet};

use super::program::{string, Program, Replacements, Statement};
use crate::compiler::operands::Operand;
use crate::spirv::grammar::defines_type;
use crate::spirv::Op;

pub fn merge(program: &mut Program) -> Result<(), String> {
    let mut seen = HashSet::new();
    program.globals.retain(|statement| {
        !matches!(
            statement.op(),
            Op::Capability | Op::Extension | Op::MemoryModel
        ) || seen.insert(statement.clone())
    });
    if seen
        .iter()
        .filter(|found| found.op() == Op::MemoryModel)
        .count()
        != 1
    {
        return Err("the modules do not have one addressing model and memory model\n".into());
    }

    let mut kernels = HashSet::new();
    for statement in &program.globals {
        if let (Op::EntryPoint, [_, _, name @ ..]) = statement.parts() {
            if let Some(name) = kernels.replace(string(name)) {
                return Err(format!("kernel {name} is defined twice\n"));
            }
        }
    }

    let replacements = equal_declarations(program);
    program.replace(&replacements);
    Ok(())
}

/// A copy in which `id` is 0.
fn without(id: u32, statement: &Statement) -> Statement {
    let mut copy = statement.clone();
    for operand in &mut copy.operands {
        if [Operand::Id(id), Operand::Result(id)].contains(operand) {
            *operand = Operand::Literal(0);
        }
    }
    copy
}

/// Constants are merged because they are the lengths of arrays. Types that point to themselves stay
/// apart, and [`super::symbols`] casts between them.
fn equal_declarations(program: &Program) -> Replacements {
    let mut decorations = HashMap::<u32, Vec<Statement>>::new();
    let mut announced = HashSet::new();
    for statement in &program.globals {
        match (statement.op(), statement.described()) {
            (Op::TypeForwardPointer, id) => announced.extend(id),
            (op, Some(id)) if op.is_annotation() => {
                decorations
                    .entry(id)
                    .or_default()
                    .push(without(id, statement));
            }
            _ => {}
        }
    }

    let mut replacements = Replacements::default();
    let mut first = HashMap::new();
    for statement in &program.globals {
        let op = statement.op();
        let can_merge = defines_type(op) || matches!(op, Op::Constant | Op::ExtInstImport);
        let Some(id) = statement
            .result()
            .filter(|id| can_merge && !announced.contains(id))
        else {
            continue;
        };
        let mut key = without(id, statement);
        key.replace_uses(&replacements);
        let earlier = *first.entry((key, decorations.remove(&id))).or_insert(id);
        if earlier != id {
            replacements.insert(id, earlier);
        }
    }
    replacements
}
