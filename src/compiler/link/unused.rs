//! Removing what no kernel reaches from an executable.

use std::collections::{HashMap, HashSet};

use super::program::{Program, Statement};
use crate::compiler::operands::Operand::{Id, Literal};
use crate::spirv::{Decoration, LinkageType, Op, StorageClass};

fn is_variable_in(statement: &Statement, storage: StorageClass) -> bool {
    matches!(statement.parts(), (Op::Variable, &[_, _, Literal(own), ..]) if own == storage as u32)
}

fn is_import(statement: &Statement) -> bool {
    let linkage = statement.as_decoration(Decoration::LinkageAttributes);
    linkage.is_some_and(|(_, operands)| operands.ends_with(&[Literal(LinkageType::Import as u32)]))
}

/// The id that a statement is only there for.
fn subject(statement: &Statement) -> Option<u32> {
    match statement.op() {
        // Strings describe the kernels' arguments.
        Op::String | Op::ExtInstImport => None,
        _ => statement.result().or(statement.described()),
    }
}

/// By id, whether the kernels or `pending` lead to it.
fn reach(program: &Program, mut pending: Vec<u32>) -> Vec<bool> {
    let mut by_subject = HashMap::<u32, Vec<&Statement>>::new();
    for statement in &program.globals {
        match subject(statement) {
            Some(id) => by_subject.entry(id).or_default().push(statement),
            None => pending.extend(statement.uses()),
        }
    }
    for function in &program.functions {
        by_subject
            .entry(function.id)
            .or_default()
            .extend(&function.statements);
    }

    let mut reached = vec![false; program.last_id as usize + 1];
    while let Some(id) = pending.pop() {
        if !std::mem::replace(&mut reached[id as usize], true) {
            for statement in by_subject.remove(&id).into_iter().flatten() {
                pending.extend(statement.uses().chain(statement.result()));
            }
        }
    }
    reached
}

pub fn remove(program: &mut Program) {
    set_interfaces(program, &[]);
    let by_kernels = reach(program, Vec::new());

    // The other `global` variables still count in CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE.
    let imports = program.globals.iter().filter(|found| is_import(found));
    let imports: HashSet<u32> = imports.filter_map(Statement::described).collect();
    let mut idle_variables = Vec::new();
    for statement in &mut program.globals {
        let is_idle = |id: &u32| !by_kernels[*id as usize] && !imports.contains(id);
        if is_variable_in(statement, StorageClass::CrossWorkgroup) {
            if let Some(id) = statement.result().filter(is_idle) {
                statement.operands.truncate(3);
                idle_variables.push(id);
            }
        }
    }
    let reached = match idle_variables.is_empty() {
        true => by_kernels,
        false => reach(program, idle_variables),
    };

    program
        .globals
        .retain(|found| subject(found).is_none_or(|id| reached[id as usize]));
    program
        .functions
        .retain(|function| reached[function.id as usize]);

    // A kernel's slice has to list only the built-in variables, whatever the module's version.
    let globals = program.globals.iter();
    let inputs = globals.filter(|found| is_variable_in(found, StorageClass::Input));
    let inputs: Vec<u32> = inputs.filter_map(Statement::result).collect();
    set_interfaces(program, &inputs);
}

fn set_interfaces(program: &mut Program, variables: &[u32]) {
    for statement in &mut program.globals {
        if let (Op::EntryPoint, [_, _, rest @ ..]) = statement.parts() {
            let name_words = rest
                .iter()
                .take_while(|found| matches!(found, Literal(_)))
                .count();
            statement.operands.truncate(2 + name_words);
            statement.operands.extend(variables.iter().copied().map(Id));
        }
    }
}
