//! Which built-in variables a kernel reads.

use std::collections::{HashMap, HashSet};

use super::{BuiltIn, Capability, Decoration, Op, Spirv};

impl Spirv {
    /// Whether the module has a built-in variable or an instruction that may depend on sub-groups.
    pub(crate) fn may_use_subgroups(&self) -> bool {
        let is_of_subgroups = |name: String| name.contains("Subgroup") || name.starts_with("Group");
        let built_ins = self.decorations().into_iter().filter_map(|decorate| {
            let is_built_in = decorate.decoration == Decoration::BuiltIn;
            BuiltIn::from_u32(*decorate.operands.first().filter(|_| is_built_in)?)
        });
        let body = self.instructions().skip_while(|it| it.op != Op::Function);
        let opcodes: HashSet<Op> = body.map(|instruction| instruction.op).collect();
        let names = built_ins.map(|built_in| format!("{built_in:?}"));
        names
            .chain(opcodes.iter().map(|op| format!("{op:?}")))
            .any(is_of_subgroups)
    }

    /// Whether a kernel reads no built-in variable other than its global id.
    ///
    /// Any operand that equals an id counts as a use of it, so a literal can only make this false.
    pub(crate) fn sees_only_global_ids(&self, kernel: &str) -> bool {
        let telling: HashSet<u32> = self
            .decorations()
            .iter()
            .filter(|decorate| decorate.decoration == Decoration::BuiltIn)
            .filter(|decorate| decorate.operands != [BuiltIn::GlobalInvocationId as u32])
            .map(|decorate| decorate.target)
            .collect();
        let mut used_by = HashMap::<u32, Vec<u32>>::new();
        let mut function = None;
        for instruction in self.instructions() {
            if let (Op::Function, &[_, id, ..]) = (instruction.op, instruction.operands) {
                function = Some(id);
            }
            if let Some(function) = function {
                used_by
                    .entry(function)
                    .or_default()
                    .extend(instruction.operands);
            }
        }

        let mut pending = Vec::from_iter(self.entry_point(kernel));
        while let Some(id) = pending.pop() {
            if telling.contains(&id) {
                return false;
            }
            pending.extend(used_by.remove(&id).into_iter().flatten());
        }
        !self.has_capability(Capability::Groups)
            && !self.has_capability(Capability::GroupNonUniform)
    }
}
