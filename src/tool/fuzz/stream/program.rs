//! The kernels that streams launch. `source.rs` writes them in OpenCL C, and `model` in Rust.
//!
//! Each work-item stirs all of its inputs into one hash, which then chooses the pixels that it
//! reads and the values that it writes. The arithmetic is plain, since the bindings are under test.

use serde::{Deserialize, Serialize};

use crate::pipe::{Access, Addressing, ChannelType, Format, Sampler, Target};

/// The first so many work-items log the pixel that they read from each image.
pub const LOGGING_ITEMS: usize = 64;
pub const TABLE_SIZE: usize = 16;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Program {
    pub parameters: Vec<Parameter>,
}

/// Something that a kernel reads or writes. Not each is a parameter in the source.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Parameter {
    Input,
    Constant,
    Output,
    /// A struct of so many dwords.
    Words(usize),
    /// A pointer to local memory.
    Local,
    /// The kernel's own local array, of so many dwords.
    Shared(usize),
    Private(usize),
    /// Constant data, with the seed of its values.
    Table(u32),
    /// The local and work-group ids, and the shape of the launch.
    Ids,
    ReadImage(ImageType, Sampling),
    WriteImage(ImageType),
    ReadWriteImage(ImageType),
}

/// What the source says of an image.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ImageType {
    pub target: Target,
    pub class: Class,
}

/// Which of `read_imagef`, `read_imagei` and `read_imageui` a format takes.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Class {
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Sampling {
    None,
    Argument,
    Inline(Sampler),
}

impl Class {
    pub fn of(format: Format) -> Self {
        use ChannelType::*;
        match format.channel_type {
            Sint8 | Sint16 | Sint32 => Self::Signed,
            Uint8 | Uint16 | Uint32 => Self::Unsigned,
            _ => Self::Float,
        }
    }
}

impl Parameter {
    pub fn image_type(self) -> Option<ImageType> {
        match self {
            Self::ReadImage(it, _) | Self::WriteImage(it) | Self::ReadWriteImage(it) => Some(it),
            _ => None,
        }
    }

    /// What the kernel does with the buffer or image, if it takes one.
    pub fn access(self) -> Access {
        match self {
            Self::WriteImage(_) => Access::Write,
            Self::Output | Self::ReadWriteImage(_) => Access::ReadWrite,
            _ => Access::Read,
        }
    }

    pub fn is_logged(self) -> bool {
        matches!(self, Self::ReadImage(..) | Self::ReadWriteImage(_))
    }

    pub fn is_written(self) -> bool {
        self.access().writes()
    }

    pub fn is_local(self) -> bool {
        matches!(self, Self::Local | Self::Shared(_))
    }
}

impl Program {
    pub fn logged_pixels(&self) -> usize {
        LOGGING_ITEMS * self.parameters.iter().filter(|it| it.is_logged()).count()
    }

    /// Whether its results depend on the size of its work-groups.
    pub fn sees_groups(&self) -> bool {
        let sees = |parameter: &Parameter| parameter.is_local() || *parameter == Parameter::Ids;
        self.parameters.iter().any(sees)
    }
}

pub fn stir(hash: u32, value: u32) -> u32 {
    let hash = (hash ^ value).wrapping_mul(0x9e37_79b1);
    hash ^ (hash >> 15)
}

/// The argument that tells a kernel which coordinates suit a sampler.
pub fn sampling_mode(sampler: Sampler) -> u32 {
    u32::from(sampler.normalized) | u32::from(sampler.addressing != Addressing::None) << 1
}
