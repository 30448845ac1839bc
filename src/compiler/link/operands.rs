//! Which words of a module are ids, by the grammar that SPIRV-Tools has.

use mesa_sys as sys;

use crate::compiler::clang;
use crate::spirv::{Spirv, MAGIC_NUMBER};

/// One word of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operand {
    Literal(u32),
    /// An id that the instruction uses.
    Id(u32),
    /// The id that it defines.
    Result(u32),
}

impl Operand {
    pub fn word(self) -> u32 {
        let (Self::Literal(word) | Self::Id(word) | Self::Result(word)) = self;
        word
    }
}

/// Each word of the module. Fails if they break SPIR-V's grammar, or an id is out of bounds.
pub fn parse(spirv: &Spirv) -> Result<Vec<Operand>, String> {
    // The parser would swap the bytes of such a module, and the words here would stay as they are.
    if spirv.words().first() == Some(&MAGIC_NUMBER.swap_bytes()) {
        return Err("the SPIR-V is malformed: it is not in the host's byte order\n".into());
    }
    let mut kinds = vec![sys::TREFOIL_WORD_LITERAL; spirv.words().len()];
    clang::logged(|logger| {
        // SAFETY: the module outlives the call, the parser takes any words, and each has a kind.
        unsafe { sys::trefoil_spirv_parse(&clang::binary(spirv), logger, kinds.as_mut_ptr()) }
            .then_some(())
    })?;
    let operand = |(&word, kind)| match kind {
        sys::TREFOIL_WORD_ID => Operand::Id(word),
        sys::TREFOIL_WORD_RESULT => Operand::Result(word),
        _ => Operand::Literal(word),
    };
    Ok(spirv.words().iter().zip(kinds).map(operand).collect())
}
