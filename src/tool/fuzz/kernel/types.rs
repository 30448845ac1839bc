//! The types of a generated kernel's values. As in NIR, integers have no sign, but opcodes do.

use std::fmt::{self, Display, Formatter};

pub use crate::interpreter::BaseType as Base;
use crate::tool::values::element::{Class, Element, Scalar};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Type {
    pub base: Base,
    pub bits: u32,
    /// The number of components.
    pub width: usize,
}

impl Type {
    pub const BOOL: Self = Self::new(Base::Bool, 1);
    pub const UINT: Self = Self::int(32);

    pub const fn new(base: Base, bits: u32) -> Self {
        let width = 1;
        Self { base, bits, width }
    }

    pub const fn int(bits: u32) -> Self {
        Self::new(Base::Int, bits)
    }

    pub const fn float(bits: u32) -> Self {
        Self::new(Base::Float, bits)
    }

    pub const fn with_width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    pub const fn component(self) -> Self {
        self.with_width(1)
    }

    /// The bytes of one component.
    pub fn size(self) -> usize {
        self.bits as usize / 8
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits)
    }

    /// A component as OpenCL C has it, where comparisons give an `int`.
    pub fn scalar(self, is_signed: bool) -> Scalar {
        match self.base {
            Base::Bool => Scalar::new(Class::Signed, 32),
            Base::Float => Scalar::new(Class::Float, self.bits),
            Base::Int if is_signed => Scalar::new(Class::Signed, self.bits),
            Base::Int => Scalar::new(Class::Unsigned, self.bits),
        }
    }

    pub fn element(self, is_signed: bool) -> Element {
        Element {
            scalar: self.scalar(is_signed),
            width: self.width,
        }
    }
}

/// The type that a variable is declared with.
impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match *self {
            Self::BOOL => f.write_str("bool"),
            _ => self.element(false).fmt(f),
        }
    }
}
