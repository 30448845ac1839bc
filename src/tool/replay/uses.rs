//! What a kernel uses of the things in which correct devices may differ.

use std::collections::{HashMap, HashSet};

use spirv::{SamplerFilterMode, Scope};

use crate::spirv::{BuiltIn, Decoration, Definitions, Instruction, Op, Spirv};

#[derive(Default)]
pub struct Uses {
    pub subgroups: bool,
    pub atomics: bool,
    /// In a sampler that is not an argument.
    pub linear_filter: bool,
}

/// The instructions of a kernel, and of the functions that it calls.
fn reachable<'a>(module: &'a Spirv, kernel: &str) -> Vec<Instruction<'a>> {
    let mut bodies = HashMap::<u32, Vec<Instruction<'a>>>::new();
    let mut function = None;
    for instruction in module.instructions() {
        if let (Op::Function, &[_, id, ..]) = (instruction.op, instruction.operands) {
            function = Some(id);
        }
        if let Some(function) = function {
            bodies.entry(function).or_default().push(instruction);
        }
    }

    let mut found = Vec::new();
    let mut pending = Vec::from_iter(module.entry_point(kernel));
    while let Some(function) = pending.pop() {
        let body = bodies.remove(&function).unwrap_or_default();
        let calls = body.iter().filter(|it| it.op == Op::FunctionCall);
        pending.extend(calls.filter_map(|it| it.operands.get(2)));
        found.extend(body);
    }
    found
}

impl Uses {
    /// A literal that equals an id counts as a use of it, so this can only find too much.
    pub fn of(module: &Spirv, kernel: &str) -> Self {
        let definitions = Definitions::new(module);
        let mut uses = Self::default();
        let mut ids = HashSet::<u32>::new();
        for Instruction { op, operands, .. } in reachable(module, kernel) {
            let name = format!("{op:?}");
            let scope = operands.get(2).and_then(|&id| definitions.literal(id));
            uses.subgroups |= name.contains("Subgroup")
                || name.starts_with("Group") && scope == Some(Scope::Subgroup as u64);
            uses.atomics |= name.starts_with("Atomic");
            ids.extend(operands);
        }

        uses.subgroups |= module.decorations().iter().any(|it| {
            let built_in = it.operands.first().and_then(|&it| BuiltIn::from_u32(it));
            it.decoration == Decoration::BuiltIn
                && ids.contains(&it.target)
                && built_in.is_some_and(|it| format!("{it:?}").contains("Subgroup"))
        });
        uses.linear_filter = ids.iter().filter_map(|&id| definitions.get(id)).any(|it| {
            it.op == Op::ConstantSampler
                && it.operands.get(4) == Some(&(SamplerFilterMode::Linear as u32))
        });
        uses
    }
}
