//! Finding a function that two modules define differently, which SPIRV-Tools' linker lets through
//! unless a third imports it.
//!
//! Being defined twice is not enough to go by: clc exports an `inline` function from each module
//! that includes it. Ids differ between modules, so bodies are compared by their opcodes and by the
//! constants that they compute with.

use std::collections::hash_map::{Entry, HashMap};

use crate::spirv::numbers::*;
use crate::spirv::{literal_string, Spirv};

/// The name and the outline of each function that a module exports.
fn outlines(spirv: &Spirv) -> Vec<(String, Vec<u32>)> {
    let (mut names, mut constants, mut outlines) = (HashMap::new(), HashMap::new(), Vec::new());
    let mut current = None;
    for (_, opcode, operands) in spirv.instructions() {
        let values = match (opcode, operands) {
            (OP_DECORATE, &[id, DECORATION_LINKAGE_ATTRIBUTES, ref name @ .., LINKAGE_EXPORT]) => {
                names.insert(id, literal_string(name));
                continue;
            }
            (OP_CONSTANT, &[_, id, ref value @ ..]) => {
                constants.insert(id, value);
                continue;
            }
            (OP_FUNCTION, &[_, id, ..]) => {
                current = names.remove(&id).map(|name| (name, Vec::new()));
                continue;
            }
            (OP_FUNCTION_END, _) => {
                outlines.extend(current.take());
                continue;
            }
            (OP_STORE, [_, value, ..]) => std::slice::from_ref(value),
            // These have only ids for operands.
            (OP_FUNCTION_CALL | OP_S_NEGATE..=OP_BIT_COUNT | OP_RETURN_VALUE, _) => operands,
            _ => &[],
        };
        if let Some((_, outline)) = &mut current {
            outline.push(opcode);
            outline.extend(
                values
                    .iter()
                    .filter_map(|id| constants.get(id).copied())
                    .flatten(),
            );
        }
    }
    outlines
}

pub fn check_consistent(objects: &[Spirv]) -> Result<(), String> {
    let mut seen = HashMap::new();
    for (name, outline) in objects.iter().flat_map(outlines) {
        match seen.entry(name) {
            Entry::Vacant(entry) => _ = entry.insert(outline),
            Entry::Occupied(entry) if *entry.get() == outline => {}
            Entry::Occupied(entry) => {
                return Err(format!(
                    "function {} has two different definitions\n",
                    entry.key()
                ))
            }
        }
    }
    Ok(())
}
