//! The records of a capture, which are stored in postcard's encoding.
//!
//! These types are the format. They share nothing with Trefoil's others, so that those can change.
//! A later version may add variants at the end of an enum, and may change nothing else.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::pipe;
use crate::pipe::{Access, Addressing, Target};

/// Names a program, kernel, buffer or texture. No two have the same, and it is not used again.
pub(crate) type Id = u64;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[expect(
    clippy::large_enum_variant,
    reason = "recording a launch should not allocate"
)]
pub(crate) enum Record {
    /// A device that later commands ran on.
    Device {
        driver: String,
        name: String,
        address_bits: u32,
    },
    /// A linked module, with the source and options that it was built from if it had any.
    Program {
        id: Id,
        spirv: Vec<Data>,
        source: Vec<Data>,
        options: String,
    },
    Kernel {
        id: Id,
        program: Id,
        name: String,
    },
    Object {
        id: Id,
        kind: Object,
    },
    /// Releasing a program releases its kernels.
    Release(Id),
    /// `data` has no gaps between rows. An extent is bytes, rows and layers.
    Write {
        to: Place,
        extent: [u64; 3],
        data: Data,
    },
    /// What the application read.
    Expect {
        at: Place,
        extent: [u64; 3],
        data: Data,
    },
    Copy {
        from: Place,
        to: Place,
        extent: [u64; 3],
    },
    Fill {
        to: Place,
        extent: [u64; 3],
        pattern: Vec<u8>,
    },
    Launch(Launch),
    /// A launch that cannot be replayed. What it wrote is in later `Write` records.
    Omitted {
        number: u64,
        kernel: String,
        reason: String,
    },
    /// The application exited.
    End,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Data {
    Inline(Vec<u8>),
    /// In the block that starts this far into the file.
    Stored(u64),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Object {
    Buffer {
        size: u64,
    },
    Texture {
        shape: Shape,
        access: u8,
    },
    /// A program's variables, which start as the program has them.
    Globals {
        program: Id,
        size: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Shape {
    pub target: u8,
    /// OpenCL's numbers for the channel order and type.
    pub format: [u32; 2],
    pub size: [u64; 3],
}

/// The first corner of a box.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Place {
    /// A stride of zero means that there is no gap.
    Bytes {
        buffer: Id,
        offset: u64,
        strides: [u64; 2],
    },
    Pixels {
        texture: Id,
        origin: [u64; 3],
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Launch {
    /// Its place among all of the application's launches, from 1.
    pub number: u64,
    pub kernel: Id,
    pub dimensions: u8,
    pub global: [u64; 3],
    pub local: [u64; 3],
    pub offset: [u64; 3],
    pub args: SmallVec<[Arg; 8]>,
    /// The object that holds the program's variables.
    pub globals: Option<Id>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Arg {
    Value(SmallVec<[u8; 16]>),
    Null,
    /// A pointer `offset` bytes into a buffer, through which the kernel may use `range` of it.
    Buffer {
        buffer: Id,
        offset: u64,
        range: [u64; 2],
    },
    /// A texture, or with a row stride the pixels `offset` bytes into a buffer.
    Image {
        object: Id,
        shape: Shape,
        offset: u64,
        row_stride: u64,
    },
    Local(u64),
    Sampler {
        normalized: bool,
        addressing: u8,
        linear: bool,
    },
}

/// An enum that a record holds as its place in a list.
pub(crate) trait Numbered: Copy + PartialEq + 'static {
    const ALL: &[Self];

    fn number(self) -> u8 {
        Self::ALL
            .iter()
            .position(|&value| value == self)
            .expect("every value is listed") as u8
    }

    #[cfg(feature = "tool")]
    fn numbered(number: u8) -> Result<Self, String> {
        let name = crate::base::call::name_of(std::any::type_name::<Self>());
        Self::ALL
            .get(usize::from(number))
            .copied()
            .ok_or_else(|| format!("there is no {name} {number}"))
    }
}

impl Numbered for Target {
    const ALL: &[Self] = &[
        Self::Buffer,
        Self::Texture1d,
        Self::Texture1dArray,
        Self::Texture2d,
        Self::Texture2dArray,
        Self::Texture3d,
    ];
}

impl Numbered for Access {
    const ALL: &[Self] = &[Self::Read, Self::Write, Self::ReadWrite];
}

impl Numbered for Addressing {
    const ALL: &[Self] = &[
        Self::None,
        Self::ClampToEdge,
        Self::Clamp,
        Self::Repeat,
        Self::MirroredRepeat,
    ];
}

impl Shape {
    pub fn new(target: Target, format: pipe::Format, size: [usize; 3]) -> Self {
        Self {
            target: target.number(),
            format: [format.order as u32, format.channel_type as u32],
            size: size.map(|n| n as u64),
        }
    }

    #[cfg(feature = "tool")]
    pub fn format(&self) -> Result<pipe::Format, String> {
        let known = pipe::ChannelOrder::from_code(self.format[0])
            .zip(pipe::ChannelType::from_code(self.format[1]));
        let format = known
            .map(|(order, kind)| pipe::Format::new(order, kind))
            .filter(|format| format.is_valid());
        format.ok_or_else(|| format!("there is no format {:#x?}", self.format))
    }
}

impl Place {
    pub fn start_of(buffer: Id, offset: u64) -> Self {
        Self::Bytes {
            buffer,
            offset,
            strides: [0; 2],
        }
    }

    /// Cuts a box into pieces of at most [`CHUNK`](super::CHUNK) bytes, in the order of memory. Each
    /// is its place, its first byte, row and layer within the box, and its extent.
    pub fn pieces(
        self,
        extent: [usize; 3],
        pixel_size: usize,
    ) -> impl Iterator<Item = (Self, [usize; 3], [usize; 3])> {
        let [width, height, depth] = extent;
        let run = width.clamp(1, super::CHUNK / pixel_size * pixel_size);
        let rows = if run < width { 1 } else { super::CHUNK / run };
        let bands = (0..depth).flat_map(move |z| (0..height).step_by(rows).map(move |y| (y, z)));
        bands
            .flat_map(move |(y, z)| (0..width).step_by(run).map(move |x| [x, y, z]))
            .map(move |at| {
                let [x, y, z] = at.map(|n| n as u64);
                let place = match self {
                    Self::Bytes {
                        buffer,
                        offset,
                        strides,
                    } => Self::Bytes {
                        buffer,
                        offset: offset + x + y * strides[0] + z * strides[1],
                        strides,
                    },
                    Self::Pixels { texture, origin } => Self::Pixels {
                        texture,
                        origin: [
                            origin[0] + x / pixel_size as u64,
                            origin[1] + y,
                            origin[2] + z,
                        ],
                    },
                };
                (
                    place,
                    at,
                    [run.min(width - at[0]), rows.min(height - at[1]), 1],
                )
            })
    }
}
