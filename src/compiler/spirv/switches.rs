//! Turning a long `OpSwitch` into a balanced tree of comparisons. `spirv_to_nir` (Mesa 26.1) would
//! try its cases one after the other.
//!
//! Phis go on naming the switch's own block, which is where `spirv_to_nir` stores their values.

use std::collections::{BTreeMap, HashSet};

use crate::spirv::{Editor, Instruction, Op};

/// A switch with no more targets than this stays as it is.
const MAX_TARGETS: usize = 8;

/// The values from `start` up to the next range's, which all have one target.
#[derive(Clone, Copy)]
struct Range {
    start: u64,
    target: u32,
}

struct Selector {
    id: u32,
    type_id: u32,
    /// Of each literal.
    words: usize,
}

pub(super) fn balance(editor: &mut Editor<'_>) {
    for instruction in editor.original.spirv.instructions() {
        if instruction.op == Op::Switch {
            balance_one(editor, instruction);
        }
    }
}

fn balance_one(editor: &mut Editor<'_>, instruction: Instruction<'_>) -> Option<()> {
    let &[id, default, ref cases @ ..] = instruction.operands else {
        return None;
    };
    let type_id = editor.original.type_of(id)?;
    let bits = editor.original.number(type_id)?.bits().clamp(1, 64);
    let words = bits.div_ceil(32) as usize;
    let largest = u64::MAX >> (64 - bits);
    let read_case = |case: &[u32]| {
        let literal = case[..words].iter().rev();
        let value = literal.fold(0, |high, &low| high << 32 | u64::from(low));
        (value & largest, case[words])
    };
    let cases: BTreeMap<u64, u32> = cases.chunks_exact(words + 1).map(read_case).collect();
    if cases.values().collect::<HashSet<_>>().len() <= MAX_TARGETS {
        return None;
    }

    let after_cases = cases
        .keys()
        .filter(|&&value| value < largest)
        .map(|value| value + 1);
    let mut starts: BTreeMap<u64, u32> = after_cases
        .chain([0])
        .map(|start| (start, default))
        .collect();
    starts.extend(cases);
    let mut ranges: Vec<Range> = starts
        .into_iter()
        .map(|(start, target)| Range { start, target })
        .collect();
    ranges.dedup_by_key(|range| range.target);

    emit_search(editor, &Selector { id, type_id, words }, &ranges);
    editor.replace(instruction);
    Some(())
}

/// Ends the current block. It never tests for equality, for each of which `nir_opt_if` would look
/// through all the selector's uses.
fn emit_search(editor: &mut Editor<'_>, selector: &Selector, ranges: &[Range]) {
    let (low, high) = ranges.split_at(ranges.len() / 2);
    let pivot = [high[0].start as u32, (high[0].start >> 32) as u32];
    let pivot = editor.wide_constant(selector.type_id, &pivot[..selector.words]);
    let bool_type = editor.bool_type(1);
    let is_low = editor.emit(Op::ULessThan, bool_type, &[selector.id, pivot]);

    let labels = [low, high].map(|half| match half {
        [only] => only.target,
        _ => editor.new_id(),
    });
    editor.emit_raw(Op::BranchConditional, &[is_low, labels[0], labels[1]]);
    for (label, half) in labels.into_iter().zip([low, high]) {
        if half.len() > 1 {
            editor.emit_raw(Op::Label, &[label]);
            emit_search(editor, selector, half);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::{assemble, Assembly};

    fn switch(bits: u32, literals: &[&str]) -> Assembly {
        let case = |(index, literal)| format!(" {literal} %case{index}");
        let cases: String = literals.iter().enumerate().map(case).collect();
        assemble(&format!(
            "%int = OpTypeInt {bits} 0
             %f = OpFunction %int 0 %signature
             %x = OpFunctionParameter %int
             OpSwitch %x %default{cases}"
        ))
    }

    #[test]
    fn a_short_switch_stays() {
        let module = switch(32, &["1", "2", "3", "4", "5", "6", "7", "8"]);
        assert_eq!(module.edit(balance), module.spirv);
    }

    #[test]
    fn cases_are_split_by_their_unsigned_values() {
        let literals = [
            "0 1", "9 0", "8 0", "7 0", "6 0", "5 0", "4 0", "3 0", "2 0",
        ];
        let module = switch(64, &literals);
        module.expect(
            &module.edit(balance),
            "%seven = OpConstant %int 7 0
             %huge = OpConstant %int 1 1
             %is_low = OpULessThan %bool %x %seven
             OpBranchConditional %is_low %low %high
             %low = OpLabel
             OpBranchConditional %is_below_two %default %two_or_three
             OpBranchConditional %is_below_three %case8 %case7
             %high = OpLabel
             %is_below_huge = OpULessThan %bool %x %huge
             OpBranchConditional %is_below_huge %case0 %default",
        );
    }
}
