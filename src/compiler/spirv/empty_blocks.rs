//! Jumping over chains of empty blocks.
//!
//! At `-O0`, n arms of `else if` end in a chain of n blocks that only jump to the next. With a
//! `break` or `continue` among the arms, `nir_lower_goto_ifs` (Mesa 26.1) gives each block a flag,
//! and sets every flag in every arm.

use std::collections::{HashMap, HashSet};

use crate::spirv::{Editor, Instruction, Op, Spirv};

/// The label and the branch of each, but for loop headers: two loops with one header would not
/// reconverge between them.
fn empty_blocks(spirv: &Spirv) -> Vec<(u32, Instruction<'_>)> {
    let mut blocks = Vec::new();
    let mut jumped_back_to = HashSet::new();
    let mut passed = HashSet::new();
    let mut label = None;
    for instruction in spirv.instructions() {
        let operands = instruction.operands;
        match instruction.op {
            Op::Label => {
                label = operands.first().copied();
                passed.extend(label);
            }
            Op::Line | Op::NoLine => {}
            Op::Branch | Op::BranchConditional | Op::Switch => {
                jumped_back_to.extend(operands.iter().filter(|id| passed.contains(*id)).copied());
                let empty = label.take().filter(|_| instruction.op == Op::Branch);
                blocks.extend(empty.map(|id| (id, instruction)));
            }
            _ => label = None,
        }
    }
    blocks.retain(|(id, _)| !jumped_back_to.contains(id));
    blocks
}

/// A chain's last block stays in the way, so phis and back edges are as they were.
pub(super) fn skip(editor: &mut Editor<'_>) {
    let mut last_of_chain = HashMap::new();
    for (block, branch) in empty_blocks(editor.original.spirv).into_iter().rev() {
        let target = branch.operands.first();
        let last = target.and_then(|target| last_of_chain.get(target).copied());
        if let Some(last) = last.filter(|last| target != Some(last)) {
            editor.replace_operands(branch, &[last]);
        }
        last_of_chain.insert(block, last.unwrap_or(block));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn each_block_of_a_chain_jumps_to_the_last() {
        let module = assemble(
            "%head = OpLabel
             OpBranchConditional %p %a %b
             %a = OpLabel
             OpBranch %b
             %b = OpLabel
             OpBranch %c
             %c = OpLabel
             OpBranch %last
             %last = OpLabel
             OpBranch %head",
        );
        module.expect(
            &module.edit(skip),
            "%a = OpLabel
             OpBranch %last
             %b = OpLabel
             OpBranch %last
             %c = OpLabel
             OpBranch %last
             %last = OpLabel
             OpBranch %head",
        );
    }

    #[test]
    fn a_loop_keeps_its_header() {
        let module = assemble(
            "%before = OpLabel
             OpBranch %outer
             %outer = OpLabel
             OpBranch %inner
             %inner = OpLabel
             OpBranch %body
             %body = OpLabel
             OpBranchConditional %p %inner %outer",
        );
        assert!(module.edit(skip) == module.spirv);
    }
}
