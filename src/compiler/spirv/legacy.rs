//! Older producers of SPIR-V declare built-in variables in `UniformConstant` or `CrossWorkgroup`, where
//! `spirv_to_nir` takes them only in `Input`. Older translators also give their own helper functions a
//! linkage that SPIR-V does not have, which the linker refuses.

use std::collections::{HashMap, HashSet};

use crate::spirv::numbers::*;
use crate::spirv::Spirv;

/// The same module without those faults. Each built-in gets a pointer type of its own, since real
/// constants may share the one that it has.
pub fn upgrade(spirv: &Spirv) -> Spirv {
    let (mut built_ins, mut pointees) = (HashSet::<u32>::new(), HashMap::new());
    let (mut words, mut copied) = (Vec::<u32>::new(), 0);
    for (at, opcode, operands) in spirv.instructions() {
        match (opcode, operands) {
            (OP_DECORATE, &[id, DECORATION_BUILT_IN, _]) => _ = built_ins.insert(id),
            (OP_GROUP_DECORATE, [group, ids @ ..]) if built_ins.contains(group) => {
                built_ins.extend(ids)
            }
            (OP_DECORATE, [_, DECORATION_LINKAGE_ATTRIBUTES, .., LINKAGE_INTERNAL]) => {
                words.extend(&spirv.words()[copied..at]);
                copied = at + 1 + operands.len();
            }
            (OP_TYPE_POINTER, &[id, _, pointee]) => _ = pointees.insert(id, pointee),
            (OP_VARIABLE, &[pointer, id, STORAGE_UNIFORM_CONSTANT | STORAGE_CROSS_WORKGROUP])
                if built_ins.contains(&id) =>
            {
                let Some(&pointee) = pointees.get(&pointer) else {
                    continue;
                };
                words.extend(&spirv.words()[copied..at]);
                copied = at + 1 + operands.len();
                let pointer = words[ID_BOUND];
                words[ID_BOUND] = pointer.saturating_add(1);
                words.extend([4 << 16 | OP_TYPE_POINTER, pointer, STORAGE_INPUT, pointee]);
                words.extend([4 << 16 | OP_VARIABLE, pointer, id, STORAGE_INPUT]);
            }
            _ => {}
        }
    }
    words.extend(&spirv.words()[copied..]);
    Spirv::new(&words)
}
