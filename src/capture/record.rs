//! The records of a capture, which are stored in postcard's encoding.
//!
//! These types are the format. They share nothing with Trefoil's others, so that those can change.
//! A later version may add variants at the end of an enum, and may change nothing else.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use crate::pipe;
use crate::pipe::{Access, Addressing, Target};

/// Names a program, kernel, buffer or texture. No id is used twice.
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
    /// Version 1 has these two in place of `Write` and `Expect`, which a reader turns them into.
    WriteChunk {
        to: Corner,
        extent: [u64; 3],
        data: Data,
    },
    ExpectChunk {
        at: Corner,
        extent: [u64; 3],
        data: Data,
    },
    /// An extent is bytes, rows and layers.
    Copy {
        from: Corner,
        to: Corner,
        extent: [u64; 3],
    },
    Fill {
        to: Corner,
        extent: [u64; 3],
        pattern: Vec<u8>,
    },
    Launch(LaunchRecord),
    /// A launch that cannot be replayed. What it wrote is in later `Write` records.
    Omitted {
        number: u64,
        kernel: String,
        reason: String,
    },
    /// The application exited.
    End,
    Write(HostTransfer),
    /// What the application read.
    Expect(HostTransfer),
}

/// A box of an object that went to or from the host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostTransfer {
    pub at: Corner,
    pub extent: [u64; 3],
    /// The application's row and slice pitches, of which zero means no gap.
    pub host_strides: [u64; 2],
    /// The bytes, without those gaps.
    pub data: Vec<Data>,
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
        shape: ImageDesc,
        access: u8,
    },
    /// A program's variables, which start as the program has them.
    Globals {
        program: Id,
        size: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ImageDesc {
    pub target: u8,
    /// OpenCL's numbers for the channel order and type.
    pub format: [u32; 2],
    pub size: [u64; 3],
}

/// The first corner of a box.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Corner {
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
pub(crate) struct LaunchRecord {
    /// The launch's position among all of the application's launches, from 1.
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
        shape: ImageDesc,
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

/// An enum that a record holds as its index in a list.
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

impl ImageDesc {
    pub fn new(target: Target, format: pipe::Format, size: [usize; 3]) -> Self {
        Self {
            target: target.number(),
            format: [format.order as u32, format.channel_type as u32],
            size: size.map(|n| n as u64),
        }
    }

    #[cfg(feature = "tool")]
    pub fn format(&self) -> Result<pipe::Format, String> {
        let [order, channel_type] = self.format;
        let format = pipe::ChannelOrder::from_code(order)
            .zip(pipe::ChannelType::from_code(channel_type))
            .map(|(order, channel_type)| pipe::Format::new(order, channel_type))
            .filter(|format| format.is_valid());
        format.ok_or_else(|| format!("there is no format {:#x?}", self.format))
    }
}

impl Corner {
    pub fn start_of(buffer: Id, offset: u64) -> Self {
        Self::Bytes {
            buffer,
            offset,
            strides: [0; 2],
        }
    }

    /// The buffer or texture.
    #[cfg(feature = "tool")]
    pub fn object(self) -> Id {
        let (Self::Bytes { buffer: id, .. } | Self::Pixels { texture: id, .. }) = self;
        id
    }
}

#[cfg(feature = "tool")]
impl Object {
    /// The corner and the extent of the whole object.
    pub fn whole(self, id: Id) -> Result<(Corner, [u64; 3]), String> {
        Ok(match self {
            Self::Buffer { size } | Self::Globals { size, .. } => {
                (Corner::start_of(id, 0), [size, 1, 1])
            }
            Self::Texture { shape, .. } => {
                let [width, height, depth] = shape.size;
                let row = width.saturating_mul(shape.format()?.pixel_size() as u64);
                let corner = Corner::Pixels {
                    texture: id,
                    origin: [0; 3],
                };
                (corner, [row, height, depth])
            }
        })
    }
}

#[cfg(feature = "tool")]
impl Record {
    /// Whether it is a transfer or a launch.
    pub fn is_command(&self) -> bool {
        matches!(self, Self::Launch(_) | Self::Expect(_)) || self.destination().is_some()
    }

    /// The object that a transfer writes, and the extent of what it writes.
    pub fn destination(&self) -> Option<(Id, [u64; 3])> {
        match *self {
            Self::Write(HostTransfer { at: to, extent, .. })
            | Self::Copy { to, extent, .. }
            | Self::Fill { to, extent, .. } => Some((to.object(), extent)),
            _ => None,
        }
    }

    /// The objects that a command uses.
    pub fn objects(&self) -> Vec<Id> {
        match self {
            Self::Write(transfer) | Self::Expect(transfer) => vec![transfer.at.object()],
            Self::Copy { from, to, .. } => vec![from.object(), to.object()],
            Self::Fill { to, .. } => vec![to.object()],
            Self::Launch(launch) => {
                let arguments = launch.args.iter().filter_map(|arg| match *arg {
                    Arg::Buffer { buffer: id, .. } | Arg::Image { object: id, .. } => Some(id),
                    _ => None,
                });
                arguments.chain(launch.globals).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// The number of bytes in a box.
#[cfg(feature = "tool")]
pub(crate) fn volume(extent: [u64; 3]) -> u64 {
    extent.into_iter().fold(1, u64::saturating_mul)
}
