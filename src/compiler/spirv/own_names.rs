//! The names under which a program's own overloads are linked.
//!
//! They go through the SPIR-V translator with a prefix, which `clang/passes.h` explains. Linkage
//! has to lose that prefix, to match other compilers and earlier binaries. `OpName` keeps it, since
//! `spirv_to_nir` (Mesa 26.1) would prefer a function of the plain name to libclc's.

use crate::spirv::grammar::Section;
use crate::spirv::{decode_string, encode, Decoration, Op, Spirv};

/// A whole number of words long.
const PREFIX: &str = "trefoil.own.";

pub fn restore(spirv: &Spirv) -> Spirv {
    // The editor would lower the module's version, and this result goes into binaries.
    let mut words = Vec::new();
    let mut copied = 0;
    for instruction in spirv.before(Section::Declarations) {
        let Some(decorate) = instruction.as_decorate() else {
            continue;
        };
        if decorate.decoration == Decoration::LinkageAttributes
            && decode_string(decorate.operands).starts_with(PREFIX)
        {
            words.extend(&spirv.words()[copied..instruction.at]);
            copied = instruction.end();
            let operands = [
                &instruction.operands[..2],
                &decorate.operands[PREFIX.len() / 4..],
            ];
            encode(&mut words, Op::Decorate, &operands.concat());
        }
    }
    words.extend(&spirv.words()[copied..]);
    Spirv::new(&words)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn only_linkage_loses_the_prefix_that_clang_adds() {
        assert!(include_str!("../clang/passes.h").contains(&format!("[] = {PREFIX:?};")));
        let module = assemble(
            r#"OpName %f "trefoil.own._Z3madf"
               OpDecorate %f LinkageAttributes "trefoil.own._Z3madf" Export
               OpDecorate %g LinkageAttributes "g" Import"#,
        );
        module.expect(
            &restore(&module.spirv),
            r#"OpName %f "trefoil.own._Z3madf"
               OpDecorate %f LinkageAttributes "_Z3madf" Export
               OpDecorate %g LinkageAttributes "g" Import"#,
        );
    }
}
