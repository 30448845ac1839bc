//! A kernel's arguments as the application sees them, whatever the device's ABI.

use serde::{Deserialize, Serialize};

use super::Target;

/// A kernel's name, arguments and attributes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Signature {
    /// The kernel's name.
    pub name: String,
    /// Every argument, also those that the kernel never reads.
    pub args: Vec<Arg>,
    /// Its `reqd_work_group_size`.
    pub required_block: Option<[u32; 3]>,
    /// Its attributes as OpenCL C spells them, separated by spaces.
    pub attributes: String,
    /// SPIR-V's `SubgroupSize`.
    pub(crate) required_subgroup_size: Option<u32>,
    /// SPIR-V's `SubgroupsPerWorkgroup`.
    pub(crate) required_subgroups: Option<u32>,
}

impl Signature {
    /// A kernel with no attributes.
    pub fn new(name: &str, args: Vec<Arg>) -> Self {
        Self {
            name: name.into(),
            args,
            ..Self::default()
        }
    }
}

/// One argument of a kernel.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Arg {
    /// Its name, or empty if the module does not say.
    pub name: String,
    /// Its type as the source spelled it, or empty if the module does not say.
    pub type_name: String,
    /// The qualifiers of a pointer.
    pub qualifiers: Qualifiers,
    /// What it takes.
    pub kind: ArgKind,
    /// Whether it is an image that must have the order `CL_DEPTH`.
    pub(crate) is_depth_image: bool,
}

impl Arg {
    /// An argument with no qualifiers.
    pub fn new(type_name: &str, name: &str, kind: ArgKind) -> Self {
        Self {
            name: name.into(),
            type_name: type_name.into(),
            qualifiers: Qualifiers::default(),
            kind,
            is_depth_image: false,
        }
    }
}

impl std::fmt::Display for Arg {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let space = match self.kind {
            ArgKind::Global => "global",
            ArgKind::Constant => "constant",
            ArgKind::Local { .. } => "local",
            ArgKind::Image {
                access: Access::Read,
                ..
            } => "read_only",
            ArgKind::Image {
                access: Access::Write,
                ..
            } => "write_only",
            ArgKind::Image {
                access: Access::ReadWrite,
                ..
            } => "read_write",
            ArgKind::Value(_) | ArgKind::Sampler => "",
        };
        let words: Vec<&str> = [space, &self.type_name, &self.name]
            .into_iter()
            .filter(|w| !w.is_empty())
            .collect();
        f.write_str(&if words.is_empty() {
            "unnamed".into()
        } else {
            words.join(" ")
        })
    }
}

/// The qualifiers of a pointer argument.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "C's own names")]
pub struct Qualifiers {
    pub is_const: bool,
    pub is_restrict: bool,
    pub is_volatile: bool,
}

/// What an argument takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ArgKind {
    /// A scalar, vector or struct.
    Value(ValueType),
    /// A `global` pointer.
    Global,
    /// A `constant` pointer.
    Constant,
    /// A `local` pointer.
    Local {
        /// The alignment of what it points to, if the module says.
        align: Option<u32>,
    },
    /// An image.
    Image {
        /// Its shape.
        target: Target,
        /// Its access qualifier.
        access: Access,
    },
    /// A sampler.
    Sampler,
}

/// What a kernel may do with an image or a buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[expect(missing_docs, reason = "the names say it")]
pub enum Access {
    Read,
    Write,
    ReadWrite,
}

impl Access {
    pub(crate) fn writes(self) -> bool {
        self != Self::Read
    }

    /// Whether this permits all that `wanted` does.
    pub(crate) fn allows(self, wanted: Self) -> bool {
        self == Self::ReadWrite || self == wanted
    }
}

/// What fills the upper bits when a narrow scalar is widened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extension {
    /// Zeros.
    Zero,
    /// Copies of the sign bit.
    Sign,
}

/// What a value's components are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ValueClass {
    /// Integers. Only a scalar narrower than 32 bits has a known sign.
    Integer(Extension),
    /// Floating-point numbers.
    Float,
    /// The members of a struct.
    Struct,
}

/// One scalar within a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Component {
    /// Bytes from the start of the value.
    pub offset: usize,
    /// 1, 2, 4 or 8 bytes.
    pub size: usize,
}

/// The layout of a scalar, vector or struct in OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ValueType {
    /// What its components are.
    pub class: ValueClass,
    /// Its size, padding included.
    pub size: usize,
    /// Its alignment.
    pub align: usize,
    /// Its scalars; what lies between them is padding.
    pub components: Vec<Component>,
}

impl ValueType {
    /// A vector of `width` components of `size` bytes, or a scalar if the width is 1.
    pub fn vector(class: ValueClass, size: usize, width: usize) -> Self {
        let total = size * width.next_power_of_two();
        let components = (0..width)
            .map(|i| Component {
                offset: i * size,
                size,
            })
            .collect();
        Self {
            class,
            size: total,
            align: total,
            components,
        }
    }
}
