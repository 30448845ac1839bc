//! What a stream consists of. Objects, programs and queues are named by their indices.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::program::Program;
use crate::pipe::{Access, Format, Sampler, Target};

/// The object to which kernels write what they read from images. Nothing else uses it.
pub const LOG: usize = 0;
/// How many pixels the log holds, each as four dwords.
pub const LOG_PIXELS: usize = 4096;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Stream {
    /// Whether buffers may be host memory. Their transfers then do not reach the driver.
    pub(super) allows_user_memory: bool,
    pub(super) queues: Vec<Queue>,
    pub(super) objects: Vec<Object>,
    pub(super) programs: Vec<Program>,
    pub(super) entries: Vec<Entry>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub struct Queue {
    pub device: usize,
    pub is_out_of_order: bool,
}

/// A buffer or an image.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Object {
    pub storage: Storage,
    /// In bytes.
    pub size: usize,
    pub image: Option<Image>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Storage {
    Own(Start),
    /// It is a sub-buffer, an image over a buffer, or an image over another image.
    Within {
        parent: usize,
        offset: usize,
    },
}

/// How an object gets its first contents.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Start {
    CopyHostPtr,
    UseHostPtr,
    /// A buffer that the driver is told the host will use, and that starts as a copy.
    AllocHostPtr,
    /// It has no contents until it is filled.
    Fill,
    /// A kernel is the first to write the buffer, which some drivers do not notice.
    Launch,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub target: Target,
    pub format: Format,
    /// Layers lie along z.
    pub size: [usize; 3],
    /// Of its rows and layers, in its buffer or in the host memory that it starts from.
    pub strides: [usize; 2],
    pub access: Access,
}

/// Where a box lies in linear memory.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub offset: usize,
    pub strides: [usize; 2],
}

/// The bytes of a row, the rows and the layers of a box.
pub type Extent = [usize; 3];

/// The first corner of a box in an object.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Place {
    Bytes(usize, Layout),
    Pixels(usize, [usize; 3]),
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub queue: usize,
    /// Whether a user event holds it back until the host next waits, so that it reaches the driver
    /// together with those after it.
    pub is_held: bool,
    /// It also waits, needlessly, for the command that is so many before it.
    pub also_after: Option<usize>,
    pub command: Command,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum Command {
    Launch(Launch),
    Write {
        to: Place,
        extent: Extent,
        host: Layout,
        seed: u32,
    },
    Read {
        from: Place,
        extent: Extent,
        host: Layout,
    },
    Copy {
        from: Place,
        to: Place,
        extent: Extent,
    },
    Fill {
        to: Place,
        extent: Extent,
        pattern: Vec<u8>,
    },
    /// A map, the host's use of it, and the unmap.
    Map {
        at: Place,
        extent: Extent,
        access: Access,
        seed: u32,
        unmapping_queue: usize,
    },
    Migrate(usize),
    /// A command buffer of launches, copies and fills, which is enqueued several times.
    Recorded {
        commands: Vec<Command>,
        times: usize,
    },
    Marker,
    Barrier,
    Flush,
    Finish,
    /// If a later command names the object, it gets a new one with other contents.
    ReleaseObject(usize),
    ReleaseProgram(usize),
    ReleaseQueue,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Launch {
    pub program: usize,
    pub grid: Grid,
    /// One for each of the program's parameters.
    pub arguments: Vec<Argument>,
    pub seed: u32,
    /// The first pixel of the log that it writes, if it reads images.
    pub first_logged: usize,
}

/// Unused axes have one work-item and no offset.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    pub dimensions: usize,
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
    pub offset: [usize; 3],
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Argument {
    /// The parameter takes none, or is a null pointer.
    None,
    /// A buffer that is read, or an image that is read with no sampler.
    Read(usize),
    Sampled(usize, Sampler),
    /// Work-items write consecutive dwords or pixels from `first` on, as far as there are any.
    Written {
        object: usize,
        first: usize,
    },
    /// The first, middle and last dwords of a struct.
    Words([u32; 3]),
    /// So many dwords of local memory.
    Local(usize),
}

/// Some bytes of an object that has its own storage.
#[derive(Clone, PartialEq)]
pub struct Span {
    pub root: usize,
    pub bytes: Range<usize>,
}

impl Span {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.root == other.root
            && self.bytes.start < other.bytes.end
            && other.bytes.start < self.bytes.end
    }
}

impl Layout {
    /// From the first byte on, with no gaps.
    pub fn tight([width, height, _]: Extent) -> Self {
        Self {
            offset: 0,
            strides: [width, width * height],
        }
    }

    /// The bytes of each row, in ascending order.
    pub fn rows(self, [width, height, depth]: Extent) -> impl Iterator<Item = Range<usize>> {
        (0..height * depth).map(move |row| {
            let start =
                self.offset + row % height * self.strides[0] + row / height * self.strides[1];
            start..start + width
        })
    }

    /// The byte after the last row.
    pub fn end(self, [width, height, depth]: Extent) -> usize {
        self.offset + (depth - 1) * self.strides[1] + (height - 1) * self.strides[0] + width
    }
}

impl Image {
    /// A box of pixels as bytes, rows and layers.
    pub fn extent(&self, [width, height, depth]: [usize; 3]) -> Extent {
        [width * self.format.pixel_size(), height, depth]
    }

    /// Where a pixel starts.
    pub fn offset_of(&self, [x, y, z]: [usize; 3]) -> usize {
        x * self.format.pixel_size() + y * self.strides[0] + z * self.strides[1]
    }
}

impl Object {
    /// How many dwords or pixels a kernel sees in it.
    pub fn elements(&self) -> usize {
        self.image
            .map_or(self.size / 4, |image| image.size.iter().product())
    }

    pub fn parent(&self) -> Option<usize> {
        match self.storage {
            Storage::Own(_) => None,
            Storage::Within { parent, .. } => Some(parent),
        }
    }
}

impl Place {
    pub fn object(self) -> usize {
        let (Self::Bytes(object, _) | Self::Pixels(object, _)) = self;
        object
    }
}

impl Grid {
    pub fn items(&self) -> usize {
        self.global.iter().product()
    }
}

impl Argument {
    pub fn object(self) -> Option<usize> {
        match self {
            Self::Read(object) | Self::Sampled(object, _) | Self::Written { object, .. } => {
                Some(object)
            }
            Self::None | Self::Words(_) | Self::Local(_) => None,
        }
    }
}

impl Command {
    /// The command itself, or those that it has recorded.
    pub fn steps(&self) -> &[Self] {
        match self {
            Self::Recorded { commands, .. } => commands,
            _ => std::slice::from_ref(self),
        }
    }

    pub fn launches(&self) -> impl Iterator<Item = &Launch> {
        self.steps().iter().filter_map(|step| match step {
            Self::Launch(launch) => Some(launch),
            _ => None,
        })
    }
}

impl Stream {
    /// Where an object lies in the one that has the storage.
    pub(super) fn span(&self, object: usize) -> Span {
        let Object { storage, size, .. } = self.objects[object];
        let (root, start) = match storage {
            Storage::Own(_) => (object, 0),
            Storage::Within { parent, offset } => {
                let parent = self.span(parent);
                (parent.root, parent.bytes.start + offset)
            }
        };
        Span {
            root,
            bytes: start..start + size,
        }
    }

    /// The same for a box.
    pub(super) fn locate(&self, place: Place) -> (usize, Layout) {
        let span = self.span(place.object());
        let mut layout = match place {
            Place::Bytes(_, layout) => layout,
            Place::Pixels(object, origin) => Layout {
                offset: self.image(object).offset_of(origin),
                strides: self.image(object).strides,
            },
        };
        layout.offset += span.bytes.start;
        (span.root, layout)
    }

    pub(super) fn image(&self, object: usize) -> Image {
        self.objects[object].image.expect("it is used as an image")
    }

    /// All of an object, as a box.
    pub(super) fn whole(&self, object: usize) -> (Place, Extent) {
        match self.objects[object].image {
            Some(image) => (Place::Pixels(object, [0; 3]), image.extent(image.size)),
            None => {
                let extent = [self.objects[object].size, 1, 1];
                (Place::Bytes(object, Layout::tight(extent)), extent)
            }
        }
    }

    /// The pixels of the log that a launch may write.
    pub(super) fn logged_by(&self, launch: &Launch) -> Range<usize> {
        launch.first_logged..launch.first_logged + self.programs[launch.program].logged_pixels()
    }

    /// The objects that a command works on, and whether it writes each.
    pub(super) fn uses(&self, command: &Command) -> Vec<(usize, bool)> {
        match command {
            Command::Launch(launch) => {
                let named = launch.arguments.iter().filter_map(|argument| {
                    let is_written = matches!(argument, Argument::Written { .. });
                    Some((argument.object()?, is_written))
                });
                let log = (!self.logged_by(launch).is_empty()).then_some((LOG, true));
                named.chain(log).collect()
            }
            Command::Write { to, .. } | Command::Fill { to, .. } => vec![(to.object(), true)],
            Command::Read { from, .. } => vec![(from.object(), false)],
            Command::Copy { from, to, .. } => vec![(from.object(), false), (to.object(), true)],
            // Even a map for reading writes the object's host memory.
            Command::Map { at, .. } => vec![(at.object(), true)],
            &Command::Migrate(object) => vec![(object, false)],
            Command::Recorded { commands, .. } => {
                commands.iter().flat_map(|step| self.uses(step)).collect()
            }
            Command::Marker
            | Command::Barrier
            | Command::Flush
            | Command::Finish
            | Command::ReleaseObject(_)
            | Command::ReleaseProgram(_)
            | Command::ReleaseQueue => Vec::new(),
        }
    }
}
