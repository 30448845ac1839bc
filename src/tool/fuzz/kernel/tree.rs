//! What a generated kernel is made of.
//!
//! Every tree of these types is a well-defined program, in OpenCL C and in C alike: arithmetic
//! wraps, indices and divisors are brought into range, and work-items share no memory. So any part
//! can be taken out or replaced.

use crate::tool::values::element::{Class, Scalar};

/// The bytes of each object, and of the table that kernels read.
pub(super) const OBJECT_SIZE: usize = 64;
pub(super) const TABLE_LEN: usize = 256;
/// How often the body runs. Kernels get it as an argument.
pub(super) const ROUNDS: u32 = 2;
pub(super) const MAX_GROUP_SIZE: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Less,
    Equal,
}

#[derive(Clone, PartialEq)]
pub(super) enum Value {
    Constant(u64),
    Variable(usize),
    /// That of the innermost loop.
    Counter,
    /// The kernel's table, at any index.
    Table(Box<Value>),
    Load(Box<Place>),
    /// What an object's pointer points to, or 7 if it is null.
    Pointee(usize),
    Convert(Scalar, Box<Value>),
    /// Both operands are converted to the type, and so is the result.
    Binary(Operator, Scalar, Box<[Value; 2]>),
    Select(Scalar, Box<[Value; 3]>),
    /// Towards zero, or 0 if an `int` cannot hold it.
    Truncate(Box<Real>),
    /// The bits of a `float`, but for its sign, which a zero may lose.
    Bits(Box<Real>),
}

/// A floating-point value. These stay far from both ends of a `float`'s range.
#[derive(Clone, PartialEq)]
pub(super) struct Real {
    pub is_double: bool,
    pub kind: RealKind,
}

#[derive(Clone, PartialEq)]
pub(super) enum RealKind {
    FromInteger(Scalar, Value),
    Sum(Box<[Real; 2]>),
    Difference(Box<[Real; 2]>),
    Scaled(Box<Real>, f32),
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Space {
    Private,
    Local,
    Global,
}

/// A way to see an object's bytes as an array.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Flat(Scalar),
    /// `uint [4][4]`.
    Rows,
    /// `uint4 [4]`.
    Quads,
    Records,
    Packed,
}

/// The members of `Record` and of `Packed`: each one's type and offset.
pub(super) const RECORD: [(u32, usize); 5] = [(8, 0), (8, 1), (16, 2), (32, 4), (64, 8)];
pub(super) const PACKED: [(u32, usize); 4] = [(8, 0), (32, 1), (16, 5), (8, 7)];

impl Layout {
    pub fn stride(self) -> usize {
        match self {
            Self::Flat(integer) => integer.size,
            Self::Packed => 8,
            Self::Rows | Self::Quads | Self::Records => 16,
        }
    }

    pub fn len(self) -> usize {
        OBJECT_SIZE / self.stride()
    }

    /// The type and offset of one of an element's scalars.
    pub fn member(self, number: usize) -> (Scalar, usize) {
        let (bits, offset) = match self {
            Self::Flat(integer) => return (integer, 0),
            Self::Rows | Self::Quads => (32, number % 4 * 4),
            Self::Records => RECORD[number % RECORD.len()],
            Self::Packed => PACKED[number % PACKED.len()],
        };
        (Scalar::new(Class::Unsigned, bits), offset)
    }
}

/// Memory that a work-item has to itself.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Object {
    pub space: Space,
    /// How it is declared. With none it is a union of all layouts.
    pub layout: Option<Layout>,
    /// Whether it starts as `= {0}`, and not as a copy of the table.
    pub is_zeroed: bool,
}

#[derive(Clone, PartialEq)]
pub(super) struct Place {
    pub object: usize,
    pub layout: Layout,
    /// The element that the pointer is moved to first. `index` counts from there.
    pub first: usize,
    pub index: Value,
    pub member: usize,
}

#[derive(Clone, PartialEq)]
pub(super) enum Statement {
    Assign(usize, Value),
    Store(Place, Value),
    /// Assigns one whole element to another of the same layout.
    Copy(Box<[Place; 2]>),
    /// Aims an object's pointer at one of its dwords, or makes it null.
    Point(usize, Option<Value>),
    /// Stores through that pointer, unless it is null.
    StoreThrough(usize, Value),
    /// Mixes a value into the work-item's result.
    Emit(Value),
    If(Value, [Block; 2]),
    /// Each case falls through to the next, unless it jumps.
    Switch(Value, Vec<Block>),
    Loop(Loop),
    BreakIf(Value),
    ContinueIf(Value),
    ReturnIf(Value),
}

pub(super) type Block = Vec<Statement>;

#[derive(Clone, PartialEq)]
pub(super) struct Loop {
    /// The counter runs up to `limit % bound`.
    pub limit: Value,
    pub bound: u32,
    pub step: u32,
    /// A `do` loop, which has at least one iteration.
    pub tests_last: bool,
    /// The count of its `#pragma unroll`.
    pub unroll: Option<u32>,
    pub body: Block,
}

#[derive(Clone, PartialEq)]
pub(in crate::tool) struct Kernel {
    /// They start as the table's first values, but for the last, which is the work-item's id.
    pub(super) variables: Vec<Scalar>,
    pub(super) objects: Vec<Object>,
    /// It runs [`ROUNDS`] times, and `break` or `continue` ends a round.
    pub(super) body: Block,
    /// Whether a barrier ends each round. Then the body has no `return`.
    pub(super) has_barrier: bool,
    /// What runs after the last round.
    pub(super) ending: Block,
}

pub(super) fn table() -> Vec<u32> {
    // Edge values, and otherwise noise of every width.
    let edges = [
        3,
        u32::MAX,
        1 << 31,
        0,
        255,
        (1 << 24) + 1,
        0x7fff_ffff,
        0x8000,
    ];
    let noise = |i: u32| i.wrapping_mul(2_654_435_761) >> (i % 4 * 7);
    edges
        .into_iter()
        .chain((1..).map(noise))
        .take(TABLE_LEN)
        .collect()
}
