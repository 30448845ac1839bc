//! The messages between the `trefoil` command and the program that loads a reference library.
//!
//! The command sends a [`Launch`], and gets an [`Answer`]. Numbers are OpenCL's own constants.

use serde::{Deserialize, Serialize};
pub use serde_bytes::ByteBuf;

#[derive(Serialize, Deserialize)]
pub struct Launch {
    pub program_id: u64,
    /// Only the first launch with this id has it.
    pub program: Option<Program>,
    pub kernel: String,
    pub objects: Vec<Object>,
    pub args: Vec<Arg>,
    pub dimensions: u32,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: [usize; 3],
}

/// The contents of each object that is an output, or why the launch failed.
pub type Answer = Result<Vec<ByteBuf>, String>;

#[derive(Serialize, Deserialize)]
pub enum Program {
    Source { text: ByteBuf, options: String },
    Spirv(ByteBuf),
}

#[derive(Serialize, Deserialize)]
pub struct Object {
    pub bytes: ByteBuf,
    /// `None` for a buffer. An image's `bytes` are all its pixels, with no gaps.
    pub image: Option<Image>,
    pub is_output: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Image {
    pub flags: u64,
    pub channel_order: u32,
    pub channel_type: u32,
    pub image_type: u32,
    pub row_pitch: usize,
    /// The last is the depth, or the number of layers.
    pub size: [usize; 3],
}

#[derive(Serialize, Deserialize)]
pub enum Arg {
    Value(Vec<u8>),
    Null,
    Local(usize),
    Sampler {
        normalized: bool,
        addressing: u32,
        filter: u32,
    },
    /// One of the launch's objects from an offset on, or an image over that part of it.
    Memory {
        object: usize,
        offset: usize,
        view: Option<Image>,
    },
}
