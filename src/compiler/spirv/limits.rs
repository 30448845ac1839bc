//! Refusing a module that NIR would take hours over, or whose sizes would wrap round in its 32 bits.
//! `docs/limits.md` has the same numbers.

use std::collections::HashMap;

use super::constants::Constants;
use crate::spirv::editor::Editor;
use crate::spirv::numbers::*;
use crate::spirv::Spirv;

const MAX_TYPE_DEPTH: u64 = 256;
/// Each use of a struct counts all its members again, as NIR does when it lays a type out.
const MAX_MEMBERS: u64 = 1 << 16;
const MAX_PRIVATE_VARIABLE: u64 = 1 << 20;
const MAX_LOCAL_VARIABLE: u64 = 16 << 20;
/// `spirv_to_nir` holds each element of one apart.
const MAX_CONSTANT: u64 = 64 << 20;
/// For any type, and for all the variables of an address space together.
const MAX_BYTES: u64 = i32::MAX as u64;
const MAX_CALL_DEPTH: u64 = 256;
const MAX_INLINED_INSTRUCTIONS: u64 = 10_000_000;

fn at_most(amount: u64, limit: u64, what: &str) -> Result<(), String> {
    match amount <= limit {
        true => Ok(()),
        false => Err(format!("{what}: {amount}, where the limit is {limit}\n")),
    }
}

/// This comes before anything else walks a type, the validator and the linker too.
pub fn check_nesting(spirv: &Spirv) -> Result<(), String> {
    let mut types = HashMap::<u32, (u64, u64)>::new();
    for (_, opcode, operands) in spirv
        .instructions()
        .take_while(|instruction| instruction.1 != OP_FUNCTION)
    {
        let (id, parts) = match (opcode, operands) {
            (OP_TYPE_STRUCT, [id, members @ ..]) => (id, members),
            (OP_TYPE_ARRAY, [id, element, _]) => (id, std::slice::from_ref(element)),
            _ => continue,
        };
        let parts = parts
            .iter()
            .map(|part| types.get(part).copied().unwrap_or((0, 1)));
        let (depth, members) =
            parts.fold((1, 1), |all, part| (all.0.max(part.0 + 1), all.1 + part.1));
        at_most(
            depth,
            MAX_TYPE_DEPTH,
            "levels of structs and arrays in a type",
        )?;
        at_most(
            members - 1,
            MAX_MEMBERS,
            "members of a struct, with those of its members",
        )?;
        types.insert(*id, (depth, members));
    }
    Ok(())
}

/// What a function amounts to.
#[derive(Clone, Copy, Default)]
struct Cost {
    instructions: u64,
    private_bytes: u64,
    depth: u64,
}

#[derive(Default)]
struct Function {
    cost: Cost,
    /// The calls that are not yet in `cost`.
    calls: Vec<u32>,
}

/// Adds in what a function calls. A recursive call adds little here, and is refused by name later.
fn inline(functions: &mut HashMap<u32, Function>, id: u32, level: u64) -> Result<Cost, String> {
    let function = functions.entry(id).or_default();
    let (mut cost, calls) = (function.cost, std::mem::take(&mut function.calls));
    at_most(level + cost.depth, MAX_CALL_DEPTH, "levels of calls")?;
    for callee in calls {
        let callee = inline(functions, callee, level + 1)?;
        cost.instructions += callee.instructions;
        cost.private_bytes += callee.private_bytes;
        cost.depth = cost.depth.max(callee.depth + 1);
        at_most(
            cost.instructions,
            MAX_INLINED_INSTRUCTIONS,
            "SPIR-V instructions once every call is inlined",
        )?;
    }
    functions.entry(id).or_default().cost = cost;
    Ok(cost)
}

/// This is for a module whose `global` variables have been laid out, and have lost their initialisers.
pub(super) fn check_sizes(editor: &Editor<'_>, address_size: u64) -> Result<(), String> {
    let constants = Constants::new(editor, address_size);
    let size = |kind| constants.size_of(kind).unwrap_or(0);
    let variable = |id| constants.place(id, 0).map_or(0, |range| range.end);
    let (mut functions, mut current, mut kernels) =
        (HashMap::<u32, Function>::new(), 0, Vec::new());
    let (mut local, mut constant) = (0, 0);
    for (_, opcode, operands) in editor.spirv.instructions() {
        let mut private_bytes = 0;
        match (opcode, operands) {
            (OP_ENTRY_POINT, &[_, id, ..]) => kernels.push(id),
            (OP_TYPE_ARRAY | OP_TYPE_STRUCT, &[id, ..]) => {
                at_most(size(id), MAX_BYTES, "bytes in a type")?
            }
            (OP_TYPE_POINTER, &[_, STORAGE_FUNCTION, kind])
            | (OP_LOAD | OP_FUNCTION_PARAMETER, &[kind, ..]) => at_most(
                size(kind),
                MAX_PRIVATE_VARIABLE,
                "bytes in a private variable",
            )?,
            (
                OP_CONSTANT_NULL | OP_CONSTANT_COMPOSITE | OP_SPEC_CONSTANT_COMPOSITE | OP_UNDEF,
                &[kind, ..],
            ) => at_most(size(kind), MAX_CONSTANT, "bytes in an initialiser")?,
            (OP_VARIABLE, &[_, id, STORAGE_FUNCTION, ..]) => private_bytes = variable(id),
            (OP_VARIABLE, &[_, id, STORAGE_WORKGROUP, ..]) => {
                at_most(
                    variable(id),
                    MAX_LOCAL_VARIABLE,
                    "bytes in a local variable",
                )?;
                local += variable(id);
            }
            (OP_VARIABLE, &[_, id, STORAGE_UNIFORM_CONSTANT, ..]) => constant += variable(id),
            (OP_FUNCTION, &[_, id, ..]) => current = id,
            (OP_FUNCTION_CALL, &[_, _, callee, ..]) => {
                functions.entry(current).or_default().calls.push(callee)
            }
            _ => {}
        }
        let cost = &mut functions.entry(current).or_default().cost;
        cost.instructions += 1;
        cost.private_bytes += private_bytes;
    }
    at_most(local, MAX_BYTES, "bytes of local variables")?;
    at_most(constant, MAX_BYTES, "bytes of constant variables")?;
    kernels.into_iter().try_for_each(|kernel| {
        at_most(
            inline(&mut functions, kernel, 0)?.private_bytes,
            MAX_BYTES,
            "bytes of private variables",
        )
    })
}
