//! A SPIR-V module, and the few facts that are read from it directly.

#![cfg_attr(
    not(feature = "mesa"),
    allow(dead_code, reason = "much is for Mesa's compiler")
)]

pub(crate) mod editor;
pub(crate) mod numbers;

use std::collections::HashMap;
use std::sync::Arc;

use numbers::*;

const MAGIC: u32 = 0x0723_0203;
/// The source extension by which a module remembers the build option of this name.
const UNIFORM_GROUPS: &str = "cl-uniform-work-group-size";

/// A SPIR-V module in the host's byte order. Clones share their words.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spirv(Arc<[u32]>);

/// A specialisation constant, and where its instruction starts.
struct SpecConstant {
    at: usize,
    size: usize,
}

pub(crate) fn literal_string(words: &[u32]) -> String {
    let bytes: Vec<u8> = words
        .iter()
        .flat_map(|word| word.to_le_bytes())
        .take_while(|&byte| byte != 0)
        .collect();
    String::from_utf8_lossy(&bytes).into_owned()
}

impl Spirv {
    /// Takes words as they are.
    pub fn new(words: &[u32]) -> Self {
        Self(words.into())
    }

    /// The module's words, header first.
    pub fn words(&self) -> &[u32] {
        &self.0
    }

    /// The same as bytes.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(&self.0)
    }

    /// Reads a module of either byte order, checking only its header.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() % 4 != 0 || bytes.len() < HEADER_WORDS * 4 {
            return Err(format!("{} bytes cannot be a SPIR-V module", bytes.len()));
        }
        let words = bytes
            .chunks_exact(4)
            .map(bytemuck::pod_read_unaligned::<u32>);
        match bytemuck::pod_read_unaligned(&bytes[..4]) {
            MAGIC => Ok(Self(words.collect())),
            magic if magic == MAGIC.swap_bytes() => Ok(Self(words.map(u32::swap_bytes).collect())),
            magic => Err(format!(
                "a SPIR-V module starts with {MAGIC:#010x}, not {magic:#010x}"
            )),
        }
    }

    /// Each instruction's first word index, opcode and operands. It stops at a malformed one.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = (usize, u32, &[u32])> {
        let mut next = HEADER_WORDS;
        std::iter::from_fn(move || {
            let (at, first) = (next, *self.0.get(next)?);
            next += (first >> 16) as usize;
            Some((at, first & 0xffff, self.0.get(at + 1..next)?))
        })
    }

    /// The words of a literal string.
    pub(crate) fn string(text: &str) -> Vec<u32> {
        let bytes = [text.as_bytes(), &[0; 4]].concat();
        bytes
            .chunks_exact(4)
            .map(|word| u32::from_le_bytes(bytemuck::pod_read_unaligned(word)))
            .collect()
    }

    /// The instructions that come before any type.
    fn preamble(&self) -> impl Iterator<Item = (usize, u32, &[u32])> {
        self.instructions()
            .take_while(|(_, opcode, _)| !(OP_TYPE_VOID..=OP_TYPE_FORWARD_POINTER).contains(opcode))
    }

    /// Whether a global size need not be a multiple of the local size. A linked module has the
    /// sources and source extensions of all its parts, and any one of them can forbid it.
    pub(crate) fn allows_non_uniform_groups(&self) -> bool {
        let mark = Self::string(UNIFORM_GROUPS);
        !self
            .preamble()
            .any(|(_, opcode, operands)| match (opcode, operands) {
                (OP_SOURCE, &[LANGUAGE_OPENCL_C, version, ..]) => version < 200_000,
                _ => opcode == OP_SOURCE_EXTENSION && operands == mark,
            })
    }

    pub(crate) fn required_subgroup_size(&self, kernel: &str) -> Option<u32> {
        let name = Self::string(kernel);
        let function =
            self.preamble()
                .find_map(|(_, opcode, operands)| match (opcode, operands) {
                    (OP_ENTRY_POINT, [_, function, rest @ ..]) if rest.starts_with(&name) => {
                        Some(*function)
                    }
                    _ => None,
                })?;
        self.preamble()
            .find_map(|(_, opcode, operands)| match (opcode, operands) {
                (OP_EXECUTION_MODE, &[target, MODE_SUBGROUP_SIZE, size]) if target == function => {
                    Some(size)
                }
                _ => None,
            })
    }

    /// A copy that does not allow non-uniform groups.
    pub(crate) fn with_uniform_groups(&self) -> Self {
        let is_earlier =
            |opcode| matches!(opcode, OP_EXTENSION..=OP_CAPABILITY | OP_EXECUTION_MODE_ID);
        let at = self
            .instructions()
            .find(|(_, opcode, _)| !is_earlier(*opcode))
            .map_or(self.0.len(), |(at, ..)| at);
        let mark = Self::string(UNIFORM_GROUPS);
        let first = (mark.len() as u32 + 1) << 16 | OP_SOURCE_EXTENSION;
        Self(
            [&self.0[..at], &[first], &mark, &self.0[at..]]
                .concat()
                .into(),
        )
    }

    pub(crate) fn has_capability(&self, capability: u32) -> bool {
        self.preamble()
            .any(|(_, opcode, operands)| opcode == OP_CAPABILITY && operands == [capability])
    }

    fn spec_constants(&self) -> HashMap<u32, SpecConstant> {
        let (mut spec_ids, mut type_sizes, mut constants) =
            (HashMap::new(), HashMap::new(), HashMap::new());
        for (at, opcode, operands) in self.instructions() {
            match (opcode, operands) {
                (OP_DECORATE, &[target, DECORATION_SPEC_ID, spec_id]) => {
                    _ = spec_ids.insert(target, spec_id)
                }
                (OP_TYPE_BOOL, &[id]) => _ = type_sizes.insert(id, 1),
                (OP_TYPE_INT | OP_TYPE_FLOAT, &[id, bits, ..]) => {
                    _ = type_sizes.insert(id, bits as usize / 8)
                }
                (
                    OP_SPEC_CONSTANT_TRUE | OP_SPEC_CONSTANT_FALSE | OP_SPEC_CONSTANT,
                    &[kind, id, ..],
                ) => {
                    if let (Some(&spec_id), Some(&size)) =
                        (spec_ids.get(&id), type_sizes.get(&kind))
                    {
                        constants.insert(spec_id, SpecConstant { at, size });
                    }
                }
                _ => {}
            }
        }
        constants
    }

    /// The size of the value that a specialisation constant takes.
    pub(crate) fn spec_constant_size(&self, spec_id: u32) -> Option<usize> {
        self.spec_constants()
            .get(&spec_id)
            .map(|constant| constant.size)
    }

    /// A copy in which these specialisation constants have new defaults.
    pub(crate) fn specialized(&self, values: &HashMap<u32, u64>) -> Self {
        let mut words = self.0.to_vec();
        for (spec_id, SpecConstant { at, .. }) in self.spec_constants() {
            let Some(&value) = values.get(&spec_id) else {
                continue;
            };
            let (count, opcode) = (words[at] >> 16, words[at] & 0xffff);
            if opcode == OP_SPEC_CONSTANT {
                let literal = &mut words[at + 3..at + count as usize];
                literal
                    .iter_mut()
                    .zip([value as u32, (value >> 32) as u32])
                    .for_each(|(word, half)| *word = half);
            } else {
                words[at] = count << 16
                    | if value == 0 {
                        OP_SPEC_CONSTANT_FALSE
                    } else {
                        OP_SPEC_CONSTANT_TRUE
                    };
            }
        }
        Self(words.into())
    }
}
