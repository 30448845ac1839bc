//! Literal strings on a big-endian host.
//!
//! SPIR-V puts a string's first byte in the lowest bits of a word. The translator (LLVM 15) writes
//! most strings, and `clc_parse_spirv` (Mesa 26.1) reads all, as the host's bytes instead.

use crate::spirv::grammar::Section;
use crate::spirv::{Op, Spirv};

/// Puts the strings of the translator's module in SPIR-V's order.
pub fn from_translator(spirv: &Spirv) -> Spirv {
    swap_if_big_endian(spirv, |_| true)
}

/// Puts the names that clc reads in the host's order. Its parser reads the others as it should.
pub fn for_clc(spirv: &Spirv) -> Spirv {
    swap_if_big_endian(spirv, |op| {
        matches!(op, Op::EntryPoint | Op::Name | Op::String)
    })
}

fn swap_if_big_endian(spirv: &Spirv, is_wanted: fn(Op) -> bool) -> Spirv {
    if cfg!(target_endian = "big") {
        swap(spirv, is_wanted)
    } else {
        spirv.clone()
    }
}

/// The translator has `LinkageAttributes` right.
fn string_operand(op: Op) -> Option<usize> {
    match op {
        Op::Extension | Op::ModuleProcessed | Op::SourceExtension => Some(0),
        Op::ExtInstImport | Op::Name | Op::String => Some(1),
        Op::EntryPoint | Op::MemberName => Some(2),
        _ => None,
    }
}

fn swap(spirv: &Spirv, is_wanted: fn(Op) -> bool) -> Spirv {
    let mut words = spirv.words().to_vec();
    for instruction in spirv.before(Section::Declarations) {
        let Some(first) = string_operand(instruction.op).filter(|_| is_wanted(instruction.op))
        else {
            continue;
        };
        let operands = &mut words[instruction.at + 1..instruction.end()];
        for word in operands.iter_mut().skip(first) {
            *word = word.swap_bytes();
            if word.to_ne_bytes().contains(&0) {
                break;
            }
        }
    }
    Spirv::new(&words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn what_follows_a_string_is_left() {
        let module = assemble(r#"OpEntryPoint Kernel %f "abcdefgh" %variable"#);
        let swapped = swap(&module.spirv, |_| true);
        module.expect(&swapped, r#"OpEntryPoint Kernel %f "dcbahgfe" %variable"#);
        assert_eq!(swap(&swapped, |_| true), module.spirv);
    }
}
