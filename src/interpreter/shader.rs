//! A shader with one function and structured control flow, as plain data. The names are NIR's.

use std::ops::Range;

pub const MAX_COMPONENTS: usize = 16;

/// The bits of each component, extended with zeros.
pub type Vector = [u64; MAX_COMPONENTS];

pub struct Shader {
    /// In the order of the text, so that an index here is an instruction's position.
    pub instrs: Vec<Instr>,
    pub body: Vec<Node>,
    /// The bytes of private memory that each invocation has.
    pub scratch_size: usize,
}

pub enum Node {
    /// The index by which phis know it, and the positions of its instructions.
    Block(usize, Range<usize>),
    If(Def, Vec<Node>, Vec<Node>),
    Loop(Vec<Node>),
}

/// An SSA value.
#[derive(Clone, Copy)]
pub struct Def {
    pub index: usize,
    pub num_components: usize,
    pub bit_size: u32,
}

pub struct Instr {
    /// Its opcode or intrinsic, or else its type.
    pub name: &'static str,
    pub def: Option<Def>,
    pub sources: Vec<Def>,
    pub kind: Kind,
    /// Whether it has to run even if nothing uses its result.
    pub has_effect: bool,
}

pub enum Kind {
    /// With a swizzle for each source.
    Alu(Operation, Vec<[u8; MAX_COMPONENTS]>),
    /// `mov` or `vec`, with the value and the component that each component comes from.
    Copy(Vec<(Def, usize)>),
    Constant(Vec<u64>),
    /// With the block that each source comes from.
    Phi(Vec<usize>),
    /// An offset in private memory: this, or for an array's element its two sources' `a + 4 * b`.
    Deref(u64),
    Memory(Address, MemoryOp),
    SystemValue(SystemValue),
    Subgroup(SubgroupOp),
    /// One that invocations wait at.
    Barrier,
    Break,
    Continue,
    Return,
    /// Anything else, such as a texture instruction. Its result is unspecified.
    Unknown,
}

/// An ALU opcode at one bit size.
pub struct Operation {
    pub name: &'static str,
    pub inputs: Vec<Type>,
    pub output: Type,
    pub preserves: Preserves,
    pub evaluate: Box<Evaluate>,
}

/// Fills in the results from the sources, which it may overwrite. It returns a mask of the results
/// that are undefined.
pub type Evaluate = dyn Fn(&mut [Vector], &mut [u64]) -> u16;

#[derive(Clone, Copy)]
pub struct Type {
    pub base: BaseType,
    pub bit_size: u32,
    /// Whether the opcode itself has that size, as opposed to the instruction.
    pub is_sized: bool,
    /// Zero if the opcode works on each component by itself.
    pub num_components: usize,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BaseType {
    Int,
    Float,
    Bool,
}

/// What a driver has to preserve in an operation on floats.
#[derive(Clone, Copy, Default)]
pub struct Preserves {
    pub nan: bool,
    pub infinity: bool,
    pub signed_zero: bool,
    /// It may not be contracted with another.
    pub rounding: bool,
    /// A mask of bit sizes.
    pub denormals: u32,
}

pub struct Address {
    pub space: Space,
    pub offset: Def,
    /// What is added to the offset. The sum is promised to be a multiple of `align`.
    pub base: i64,
    pub align: u64,
}

#[derive(Clone, Copy)]
pub enum Space {
    Global,
    /// Global memory, from the start of the buffer in this slot.
    ShaderBuffer(Def),
    Shared,
    Private,
    /// Constant buffer 0, with offsets in units of this many bytes.
    Blob(u64),
}

pub enum MemoryOp {
    Load,
    /// With a mask of the components to write.
    Store(Def, u16),
    /// With its operand.
    Atomic(AtomicOp, Def),
}

pub enum AtomicOp {
    Combine(Operation),
    Exchange,
    /// With what is stored if memory holds the operand.
    CompareExchange(Def),
    /// It leaves memory as it was.
    Unknown,
}

#[derive(Clone, Copy)]
pub enum SystemValue {
    LocalInvocationId,
    LocalInvocationIndex,
    WorkgroupId,
    WorkgroupSize,
    NumWorkgroups,
    SubgroupSize,
    SubgroupId,
    SubgroupInvocation,
    NumSubgroups,
}

pub enum SubgroupOp {
    /// A reduction, scan or vote, with the operation's identity.
    Combine(Operation, u64, Scan),
    Ballot,
    Elect,
    ReadFirst,
    Shuffle,
    ShuffleXor,
    ShuffleUp,
    ShuffleDown,
}

/// The lanes that are combined.
#[derive(Clone, Copy)]
pub enum Scan {
    /// A cluster of this size, or with zero the subgroup.
    Reduce(usize),
    Inclusive,
    Exclusive,
}

impl Instr {
    /// An instruction that has no effect.
    pub fn new(name: &'static str, def: Option<Def>, sources: Vec<Def>, kind: Kind) -> Self {
        Self {
            name,
            def,
            sources,
            kind,
            has_effect: false,
        }
    }

    /// Whether it has a result that a driver computes, as opposed to a deref.
    pub fn has_value(&self) -> bool {
        self.def.is_some() && !matches!(self.kind, Kind::Deref(_))
    }
}

impl Operation {
    pub fn is_per_component(&self) -> bool {
        self.output.num_components == 0 && self.inputs.iter().all(|it| it.num_components == 0)
    }

    /// Returns the result for these scalars, and whether it is defined.
    pub fn on_scalars<const N: usize>(&self, sources: [u64; N]) -> (u64, bool) {
        let mut result = [0];
        let undefined = (self.evaluate)(&mut sources.map(|it| [it; MAX_COMPONENTS]), &mut result);
        (result[0], undefined == 0)
    }
}

/// The low bits of a number.
pub fn truncate(bits: u64, bit_size: u32) -> u64 {
    bits & u64::MAX >> (64 - bit_size)
}
