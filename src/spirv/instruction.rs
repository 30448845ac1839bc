//! One instruction of a module, and typed views of those whose operands are enumerants.

use super::{Decoration, Op, StorageClass};

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction<'a> {
    /// The index in the module of the instruction's first word.
    pub at: usize,
    /// An opcode that is newer than the `spirv` crate reads as `Op::Nop`.
    pub op: Op,
    /// The words after the first, result type and result included.
    pub operands: &'a [u32],
}

/// An `OpVariable`.
#[derive(Clone, Copy)]
pub(crate) struct Variable {
    pub id: u32,
    pub storage: StorageClass,
    pub initializer: Option<u32>,
}

/// An `OpTypePointer`.
#[derive(Clone, Copy)]
pub(crate) struct PointerType {
    pub id: u32,
    pub storage: StorageClass,
    pub pointee: u32,
}

/// An `OpDecorate`.
#[derive(Clone, Copy)]
pub(crate) struct Decorate<'a> {
    pub target: u32,
    pub decoration: Decoration,
    pub operands: &'a [u32],
}

impl<'a> Instruction<'a> {
    /// None past the end of `words`, and for an instruction whose length is impossible.
    pub(super) fn decode(words: &'a [u32], at: usize) -> Option<Self> {
        let first = *words.get(at)?;
        Some(Self {
            at,
            op: Op::from_u32(first & 0xffff).unwrap_or(Op::Nop),
            operands: words.get(at + 1..at + (first >> 16) as usize)?,
        })
    }

    /// The index of the next instruction's first word.
    pub fn end(&self) -> usize {
        self.at + 1 + self.operands.len()
    }

    pub fn as_variable(&self) -> Option<Variable> {
        let (Op::Variable, &[_, id, storage, ref rest @ ..]) = (self.op, self.operands) else {
            return None;
        };
        Some(Variable {
            id,
            storage: StorageClass::from_u32(storage)?,
            initializer: rest.first().copied(),
        })
    }

    pub fn as_pointer_type(&self) -> Option<PointerType> {
        let (Op::TypePointer, &[id, storage, pointee]) = (self.op, self.operands) else {
            return None;
        };
        Some(PointerType {
            id,
            storage: StorageClass::from_u32(storage)?,
            pointee,
        })
    }

    pub fn as_decorate(&self) -> Option<Decorate<'a>> {
        let (Op::Decorate, &[target, decoration, ref operands @ ..]) = (self.op, self.operands)
        else {
            return None;
        };
        Some(Decorate {
            target,
            decoration: Decoration::from_u32(decoration)?,
            operands,
        })
    }
}

/// Appends an instruction to `words`.
pub(crate) fn encode(words: &mut Vec<u32>, op: Op, operands: &[u32]) {
    let word_count = 1 + operands.len() as u32;
    words.push(word_count << 16 | op as u32);
    words.extend(operands);
}

/// The words of a literal string.
pub(crate) fn encode_string(text: &str) -> Vec<u32> {
    let bytes = [text.as_bytes(), &[0; 4]].concat();
    bytes
        .chunks_exact(4)
        .map(|word| u32::from_le_bytes(bytemuck::pod_read_unaligned(word)))
        .collect()
}

/// The literal string that `words` start with.
pub(crate) fn decode_string(words: &[u32]) -> String {
    let bytes: Vec<u8> = words
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .take_while(|&byte| byte != 0)
        .collect();
    String::from_utf8_lossy(&bytes).into_owned()
}
