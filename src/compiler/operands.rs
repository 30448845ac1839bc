//! Which words of a module are ids, by the grammar that SPIRV-Tools has.
//!
//! Parsing is also the check that protects `spirv_to_nir`, which reads past the end of a short
//! instruction, and the linker, which indexes tables by id. It is far less than validating, which
//! much of the SPIR-V translator's own output would fail.

use std::ffi::c_void;

use mesa_sys as sys;

use crate::pipe::mesa::{slice, string};
use crate::spirv::{Spirv, ID_BOUND, MAGIC_NUMBER};

/// SPIR-V's universal limit.
const MAX_ID_BOUND: u32 = 4_194_303;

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

/// # Safety
///
/// `module` is a `Vec<Operand>` that nothing else is using, and `parsed` is from SPIRV-Tools.
unsafe extern "C" fn append(
    module: *mut c_void,
    parsed: *const sys::spv_parsed_instruction_t,
) -> sys::spv_result_t {
    // SAFETY: the caller's promise, and each array has the length beside it.
    let (module, words, operands) = unsafe {
        let words = slice((*parsed).words, (*parsed).num_words.into());
        let operands = slice((*parsed).operands, (*parsed).num_operands.into());
        (&mut *module.cast::<Vec<Operand>>(), words, operands)
    };
    let start = module.len();
    module.extend(words.iter().copied().map(Operand::Literal));
    for operand in operands {
        let word = &mut module[start + usize::from(operand.offset)];
        match operand.type_ {
            sys::SPV_OPERAND_TYPE_RESULT_ID => *word = Operand::Result(word.word()),
            sys::SPV_OPERAND_TYPE_ID
            | sys::SPV_OPERAND_TYPE_TYPE_ID
            | sys::SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID
            | sys::SPV_OPERAND_TYPE_SCOPE_ID => *word = Operand::Id(word.word()),
            _ => {}
        }
    }
    sys::SPV_SUCCESS
}

/// Each word of the module. Fails if they break SPIR-V's grammar, or an id is out of bounds.
pub fn parse(spirv: &Spirv) -> Result<Vec<Operand>, String> {
    let words = spirv.words();
    // The parser would swap the bytes of such a module, and the words here would stay as they are.
    if words.first() == Some(&MAGIC_NUMBER.swap_bytes()) {
        return Err("the SPIR-V is malformed: it is not in the host's byte order\n".into());
    }
    let mut module = Vec::with_capacity(words.len());
    module.extend(spirv.header().iter().copied().map(Operand::Literal));
    let mut diagnostic = std::ptr::null_mut();
    // SAFETY: the parser takes any words, and calls `append` only before it returns. The diagnostic
    // is copied before it is freed.
    unsafe {
        let context = sys::spvContextCreate(sys::SPV_ENV_UNIVERSAL_1_6);
        let (data, start, len) = ((&raw mut module).cast(), words.as_ptr(), words.len());
        let result = sys::spvBinaryParse(
            context,
            data,
            start,
            len,
            None,
            Some(append),
            &mut diagnostic,
        );
        let reason = diagnostic.as_ref().map(|it| string(it.error));
        sys::spvDiagnosticDestroy(diagnostic);
        sys::spvContextDestroy(context);
        if result != sys::SPV_SUCCESS {
            return Err(format!(
                "the SPIR-V is malformed: {}\n",
                reason.unwrap_or_default()
            ));
        }
    }

    let bound = words[ID_BOUND];
    if bound > MAX_ID_BOUND {
        return Err(format!(
            "the SPIR-V has {bound} ids, where the limit is {MAX_ID_BOUND}\n"
        ));
    }
    for operand in &module {
        let (verb, id) = match *operand {
            Operand::Result(id) if id >= bound => ("defines", id),
            Operand::Id(id) if id >= bound => ("uses", id),
            _ => continue,
        };
        return Err(format!(
            "the SPIR-V {verb} id {id}, but its bound is {bound}\n"
        ));
    }
    Ok(module)
}
