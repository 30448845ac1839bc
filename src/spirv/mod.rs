//! A SPIR-V module, and the few facts that are read from it directly.
//!
//! A module may come from an application, and be read before any validator has seen it. So nothing
//! here panics on an invalid module, and instructions that are not understood are kept as they are.

#![cfg_attr(
    not(feature = "mesa"),
    allow(dead_code, unused_imports, reason = "much is for Mesa's compiler")
)]

#[cfg(test)]
pub(crate) mod assembler;
mod built_ins;
pub(crate) mod constants;
mod definitions;
mod editor;
pub(crate) mod grammar;
mod instruction;
mod specialization;
pub(crate) mod types;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub(crate) use ::spirv::{
    BuiltIn, Capability, Decoration, ExecutionMode, FunctionControl, FunctionParameterAttribute,
    GroupOperation, LinkageType, MemoryAccess, MemorySemantics, Op, OpenclStd100Op, Scope,
    SourceLanguage, StorageClass, MAGIC_NUMBER,
};
pub(crate) use definitions::{Components, Definitions, Number};
pub(crate) use editor::Editor;
use grammar::Section;
pub(crate) use instruction::{
    decode_string, encode, encode_string, Decorate, Instruction, PointerType, Variable,
};

const HEADER_WORDS: usize = 5;
/// Which word of the header has the version.
pub(crate) const VERSION: usize = 1;
/// The last version in which an entry point lists only its built-in variables.
pub(crate) const VERSION_1_3: u32 = 0x1_0300;
/// Which word of the header is above every id.
pub(crate) const ID_BOUND: usize = 3;

/// OpenCL C 2.0, as `OpSource` numbers it.
const OPENCL_C_2_0: u32 = 200_000;
/// The source extension by which a module remembers the build option of this name.
const UNIFORM_GROUPS: &str = "cl-uniform-work-group-size";

/// A SPIR-V module in the host's byte order. Clones share their words.
#[derive(Clone)]
pub struct Spirv {
    words: Arc<[u32]>,
    /// This is asked for each kernel, and read only once.
    allows_non_uniform_groups: Arc<OnceLock<bool>>,
}

impl PartialEq for Spirv {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.words, &other.words) || self.words == other.words
    }
}

impl Eq for Spirv {}

impl Serialize for Spirv {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(self.bytes())
    }
}

impl<'de> Deserialize<'de> for Spirv {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        Ok(Self::new(&bytemuck::pod_collect_to_vec(bytes)))
    }
}

impl fmt::Debug for Spirv {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Spirv").field(&self.words).finish()
    }
}

impl Spirv {
    /// Takes words as they are.
    pub fn new(words: &[u32]) -> Self {
        Self::adopt(words.into())
    }

    fn adopt(words: Arc<[u32]>) -> Self {
        Self {
            words,
            allows_non_uniform_groups: Arc::default(),
        }
    }

    /// The module's words, header first.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    /// The same as bytes.
    pub fn bytes(&self) -> &[u8] {
        bytemuck::cast_slice(self.words())
    }

    /// Reads a module of either byte order, checking only its header.
    pub(crate) fn from_bytes(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() % 4 != 0 || bytes.len() < HEADER_WORDS * 4 {
            return Err(format!("{} bytes cannot be a SPIR-V module", bytes.len()));
        }
        let words = bytes
            .chunks_exact(4)
            .map(bytemuck::pod_read_unaligned::<u32>);
        match bytemuck::pod_read_unaligned::<u32>(&bytes[..4]) {
            MAGIC_NUMBER => Ok(Self::adopt(words.collect())),
            magic if magic.swap_bytes() == MAGIC_NUMBER => {
                Ok(Self::adopt(words.map(u32::swap_bytes).collect()))
            }
            magic => Err(format!(
                "a SPIR-V module starts with {MAGIC_NUMBER:#010x}, not {magic:#010x}"
            )),
        }
    }

    pub(crate) fn header(&self) -> &[u32] {
        &self.words()[..HEADER_WORDS.min(self.words().len())]
    }

    /// The instructions up to the end, or up to one whose length is impossible.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> {
        let first = Instruction::decode(self.words(), HEADER_WORDS);
        std::iter::successors(first, |last| Instruction::decode(self.words(), last.end()))
    }

    /// The instructions that come before a section.
    pub(crate) fn before(&self, section: Section) -> impl Iterator<Item = Instruction<'_>> {
        self.instructions()
            .take_while(move |instruction| grammar::section(instruction.op) < Some(section))
    }

    /// The index of the word where a section starts, or would if it were not empty.
    fn start_of(&self, section: Section) -> usize {
        let last = self.before(section).last();
        last.map_or(self.header().len(), |last| last.end())
    }

    /// Every `OpDecorate`, and a copy of a group's for each id that the group is applied to.
    pub(crate) fn decorations(&self) -> Vec<Decorate<'_>> {
        let mut all = Vec::new();
        let mut by_target = HashMap::<u32, Vec<Decorate<'_>>>::new();
        for instruction in self.before(Section::Declarations) {
            if let Some(decorate) = instruction.as_decorate() {
                all.push(decorate);
                by_target.entry(decorate.target).or_default().push(decorate);
            } else if let (Op::GroupDecorate, [group, targets @ ..]) =
                (instruction.op, instruction.operands)
            {
                for &decorate in by_target.get(group).into_iter().flatten() {
                    all.extend(
                        targets
                            .iter()
                            .map(|&target| Decorate { target, ..decorate }),
                    );
                }
            }
        }
        all
    }

    /// The name and the function of each kernel.
    pub(crate) fn entry_points(&self) -> impl Iterator<Item = (String, u32)> + '_ {
        self.before(Section::Declarations)
            .filter_map(|instruction| match (instruction.op, instruction.operands) {
                (Op::EntryPoint, [_, function, name @ ..]) => {
                    Some((decode_string(name), *function))
                }
                _ => None,
            })
    }

    /// The function of the kernel of this name.
    pub(crate) fn entry_point(&self, kernel: &str) -> Option<u32> {
        self.entry_points()
            .find_map(|(name, function)| (name == kernel).then_some(function))
    }

    pub(crate) fn has_capability(&self, capability: Capability) -> bool {
        self.before(Section::Declarations).any(|instruction| {
            instruction.op == Op::Capability && instruction.operands == [capability as u32]
        })
    }

    /// Whether a global size need not be a multiple of the local size. A linked module has the
    /// sources and source extensions of all its parts, and any one of them can forbid it.
    pub(crate) fn allows_non_uniform_groups(&self) -> bool {
        *self.allows_non_uniform_groups.get_or_init(|| {
            let mark = encode_string(UNIFORM_GROUPS);
            let forbids = |found: Instruction<'_>| match (found.op, found.operands) {
                (Op::Source, &[language, version, ..]) => {
                    language == SourceLanguage::OpenCL_C as u32 && version < OPENCL_C_2_0
                }
                (Op::SourceExtension, name) => name == mark,
                _ => false,
            };
            !self.before(Section::Declarations).any(forbids)
        })
    }

    /// As the header has it: 0x1_0400 is SPIR-V 1.4.
    pub(crate) fn version(&self) -> u32 {
        self.words().get(VERSION).copied().unwrap_or(0)
    }

    /// A copy that says it is of another module's version.
    pub(crate) fn with_version_of(&self, other: &Self) -> Self {
        let mut words = self.words().to_vec();
        words[VERSION] = other.words()[VERSION];
        Self::new(&words)
    }

    /// A copy that does not allow non-uniform work-groups.
    pub(crate) fn with_uniform_groups(&self) -> Self {
        let (before, after) = self.words().split_at(self.start_of(Section::Debug));
        let mut words = before.to_vec();
        encode(
            &mut words,
            Op::SourceExtension,
            &encode_string(UNIFORM_GROUPS),
        );
        words.extend(after);
        Self::new(&words)
    }
}

#[cfg(test)]
mod tests {
    use super::assembler::assemble;
    use super::*;

    #[test]
    fn either_byte_order_is_read() {
        let spirv = assemble("OpCapability Kernel").spirv;
        let swapped: Vec<u32> = spirv.words().iter().map(|word| word.swap_bytes()).collect();
        assert_eq!(Spirv::from_bytes(bytemuck::cast_slice(&swapped)), Ok(spirv));
        assert!(Spirv::from_bytes(&[0; 20]).unwrap_err().contains("starts"));
        assert!(Spirv::from_bytes(&[0; 21])
            .unwrap_err()
            .contains("21 bytes"));
    }

    #[test]
    fn reading_stops_at_an_impossible_length() {
        let valid = assemble("OpCapability Kernel").spirv;
        for word_count in [0, 2] {
            let spirv = Spirv::new(&[valid.words(), &[word_count << 16]].concat());
            assert_eq!(spirv.instructions().count(), 1);
        }
    }

    #[test]
    fn a_group_passes_its_decorations_on() {
        let module = assemble(
            "OpDecorate %group Alignment 8
             %group = OpDecorationGroup
             OpGroupDecorate %group %a %b",
        );
        let decorations = module.spirv.decorations();
        let targets: Vec<u32> = decorations.iter().map(|found| found.target).collect();
        assert_eq!(targets, ["group", "a", "b"].map(|name| module.id(name)));
        assert!(decorations.iter().all(|found| found.operands == [8]));
    }

    #[test]
    fn an_old_language_or_the_option_forbids_non_uniform_groups() {
        let old = assemble("OpSource OpenCL_C 102000");
        assert!(!old.spirv.allows_non_uniform_groups());

        let new = assemble("OpCapability Kernel\n OpSource OpenCL_C 300000");
        assert!(new.spirv.allows_non_uniform_groups());
        let marked = new.spirv.with_uniform_groups();
        assert!(!marked.allows_non_uniform_groups());
        new.expect(
            &marked,
            r#"OpCapability Kernel
               OpSourceExtension "cl-uniform-work-group-size"
               OpSource OpenCL_C 300000"#,
        );
    }
}
