//! The memory of a generated kernel: small objects, each of which is accessed as several types.

use super::types::Type;

pub const OBJECT_SIZE: usize = 64;
pub const OBJECT_DWORDS: usize = OBJECT_SIZE / 4;

#[derive(Clone, Copy, PartialEq)]
pub enum Space {
    Private,
    Local,
    Global,
    Constant,
    /// Only pointers have it.
    Generic,
}

/// A way to see an object's bytes as an array.
#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    /// Of scalars, or of aligned vectors that are accessed whole.
    Array(Type),
    /// Of vectors that are accessed one component at a time.
    Components(Type),
    /// Of scalars, several of which `vloadn` and `vstoren` access at once.
    Unaligned(Type),
    /// Of structs that hold an array of this many dwords.
    Rows(usize),
    Records,
    Packed,
}

/// The members of the structs of [`Layout::Records`] and [`Layout::Packed`], with their offsets.
pub const RECORD: [(Type, usize); 5] = [
    (Type::int(8), 0),
    (Type::int(8), 1),
    (Type::int(16), 2),
    (Type::UINT, 4),
    (Type::UINT.with_width(2), 8),
];
pub const PACKED: [(Type, usize); 4] = [
    (Type::int(8), 0),
    (Type::UINT, 1),
    (Type::int(16), 5),
    (Type::int(8), 7),
];

impl Layout {
    pub const DWORDS: Self = Self::Array(Type::UINT);

    pub fn stride(self) -> usize {
        match self {
            Self::Array(ty) | Self::Components(ty) => ty.size() * ty.width,
            Self::Unaligned(ty) => ty.size(),
            Self::Rows(dwords) => 4 * dwords,
            Self::Records => 16,
            Self::Packed => 8,
        }
    }

    /// The number of elements at which an access can start.
    pub fn len(self) -> usize {
        match self {
            Self::Unaligned(ty) => OBJECT_SIZE / ty.size() + 1 - ty.width,
            _ => OBJECT_SIZE / self.stride(),
        }
    }

    pub fn member_count(self) -> usize {
        match self {
            Self::Array(_) | Self::Unaligned(_) => 1,
            Self::Components(ty) => ty.width,
            Self::Rows(dwords) => dwords,
            Self::Records => RECORD.len(),
            Self::Packed => PACKED.len(),
        }
    }

    /// The type and offset of a part of an element.
    pub fn member(self, number: usize) -> (Type, usize) {
        match self {
            Self::Array(ty) | Self::Unaligned(ty) => (ty, 0),
            Self::Components(ty) => (ty.component(), number * ty.size()),
            Self::Rows(_) => (Type::UINT, 4 * number),
            Self::Records => RECORD[number],
            Self::Packed => PACKED[number],
        }
    }
}

/// The members of the union that some objects are declared as.
pub const UNION: [Layout; 7] = [
    Layout::Array(Type::int(8)),
    Layout::Array(Type::int(16)),
    Layout::DWORDS,
    Layout::Array(Type::UINT.with_width(4)),
    Layout::Rows(4),
    Layout::Records,
    Layout::Packed,
];

/// [`OBJECT_SIZE`] bytes for each work-item, or for each work-group.
#[derive(Clone, Copy, PartialEq)]
pub struct Object {
    pub space: Space,
    /// How it is declared. With none it is the [`UNION`].
    pub layout: Option<Layout>,
    /// Whether it starts as `= {0}`, and not as [`noise`].
    pub is_zeroed: bool,
    /// Whether a work-group's work-items share one, which they then change only with atomics.
    pub is_shared: bool,
}

pub const NOISE_FACTOR: u32 = 0x9e37_79b1;

/// What a dword of an object starts as. `owner` is a work-item's slot, or 0 in private and
/// constant memory.
pub fn noise(object: usize, owner: usize, dword: usize) -> u32 {
    ((object + 1 + OBJECT_DWORDS * owner + dword) as u32).wrapping_mul(NOISE_FACTOR)
}

/// A pointer to the start of an object.
#[derive(Clone, Copy, PartialEq)]
pub struct Pointer {
    pub space: Space,
    /// The object that is used in its place while it is null. A function's parameter has none.
    pub fallback: Option<usize>,
}

/// A way to reach an object.
#[derive(Clone, Copy, PartialEq)]
pub enum Address {
    Object(usize),
    /// A global object, through a second argument that has the same buffer.
    Alias(usize),
    Pointer(usize),
}
