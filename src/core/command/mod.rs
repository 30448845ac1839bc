//! What an enqueue asks for, as plain data.
//!
//! A command names objects and holds values. It has no device address and no driver's layout, and
//! has been checked, so it can be run on any of its context's devices, stored, or written out.

pub(super) mod arguments;
mod buffer_views;
pub(super) mod ndrange;
pub(super) mod recording;

use std::sync::Arc;

use crate::base::{ensure, Result};
use crate::core::command::arguments::{Arguments, Stored};
use crate::core::command::ndrange::NdRange;
use crate::core::{DeviceKernel, Memory, Step};
use crate::pipe::HostMemory;

pub(crate) enum Command {
    /// Does nothing, but takes a place in the queue.
    Marker,
    Launch(Launch),
    /// Every read, write, copy, map and unmap. The extent is bytes, rows and layers; only the
    /// first may be zero.
    Copy {
        from: Location,
        to: Location,
        extent: [usize; 3],
    },
    /// The pattern is repeated along each row. For an image it is one pixel.
    Fill {
        to: Location,
        extent: [usize; 3],
        pattern: Vec<u8>,
    },
    /// Brings objects to the queue's device.
    Migrate(Vec<Arc<Memory>>),
    /// Several commands in order, with one event.
    Sequence(Vec<Command>),
    /// The same for a command buffer, which shares them with each enqueue of it.
    Recorded(Arc<Vec<Arc<Step>>>),
}

#[derive(Clone)]
pub(crate) struct Launch {
    pub code: Arc<DeviceKernel>,
    pub range: NdRange,
    /// Boxed, because a command is moved several times on its way through a queue.
    pub arguments: Box<Arguments<Arc<Memory>>>,
}

/// The first corner of a box of data.
#[derive(Clone)]
pub(crate) enum Location {
    Host(HostMemory, Strided),
    /// In a buffer, or in an image that was made from one.
    Bytes(Arc<Memory>, Strided),
    /// In a texture.
    Pixels(Arc<Memory>, [usize; 3]),
}

/// The layout of a box within linear memory.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Strided {
    pub offset: usize,
    /// The bytes from one row to the next, and from one layer to the next.
    pub strides: [usize; 2],
}

impl Strided {
    /// For a single row.
    pub fn at(offset: usize) -> Self {
        Self {
            offset,
            strides: [0; 2],
        }
    }

    /// A box with no gaps.
    pub fn tight([width, height, _]: [usize; 3]) -> Self {
        Self {
            offset: 0,
            strides: [width, width * height],
        }
    }

    /// Checks an application's pitches, of which zero means no gap. The layout does not overflow.
    pub fn new(origin: [usize; 3], [row, layer]: [usize; 2], extent: [usize; 3]) -> Result<Self> {
        ensure!(
            !extent.contains(&0),
            InvalidValue,
            "a region of {extent:?} is empty"
        );
        let row = if row == 0 { extent[0] } else { row };
        ensure!(
            row >= extent[0],
            InvalidValue,
            "a row pitch of {row} is less than a row of {} bytes",
            extent[0]
        );
        let rows = row.saturating_mul(extent[1]);
        let layer = if layer == 0 { rows } else { layer };
        ensure!(
            layer >= rows,
            InvalidValue,
            "a slice pitch of {layer} is less than {} rows of {row}",
            extent[1]
        );

        let position = |[x, y, z]: [usize; 3]| {
            x.saturating_add(y.saturating_mul(row))
                .saturating_add(z.saturating_mul(layer))
        };
        let offset = position(origin);
        let in_range = offset.saturating_add(position(extent)) <= isize::MAX as usize;
        ensure!(
            in_range,
            InvalidValue,
            "{extent:?} at {origin:?} with pitches {row} and {layer} overflows"
        );
        Ok(Self {
            offset,
            strides: [row, layer],
        })
    }

    /// The bytes from the first of a box to its last.
    pub fn span(&self, [width, height, depth]: [usize; 3]) -> usize {
        (depth - 1) * self.strides[1] + (height - 1) * self.strides[0] + width
    }

    pub fn is_contiguous(&self, extent: [usize; 3]) -> bool {
        self.span(extent) == extent.iter().product::<usize>()
    }

    /// Where each row starts, in ascending order.
    pub fn rows(self, [_, height, depth]: [usize; 3]) -> impl Iterator<Item = usize> {
        (0..depth).flat_map(move |z| {
            (0..height).map(move |y| self.offset + z * self.strides[1] + y * self.strides[0])
        })
    }

    /// The box's bytes, without the gaps.
    pub fn gather(self, extent: [usize; 3], memory: &HostMemory) -> Vec<u8> {
        let mut bytes = Vec::with_capacity(extent.iter().product());
        for row in self.rows(extent) {
            memory.with_bytes(row, extent[0], |row| bytes.extend_from_slice(row));
        }
        bytes
    }

    /// The reverse of `gather`.
    #[cfg(feature = "tool")]
    pub fn scatter(self, extent: [usize; 3], memory: &HostMemory, bytes: &[u8]) {
        for (row, bytes) in self.rows(extent).zip(bytes.chunks(extent[0])) {
            memory.write(row, bytes);
        }
    }
}

impl Location {
    /// A box that has been checked to lie within a buffer.
    pub fn bytes(buffer: &Arc<Memory>, layout: Strided, extent: [usize; 3]) -> Result<Self> {
        ensure!(
            buffer.image.is_none(),
            InvalidMemObject,
            "an image was given in place of a buffer"
        );
        buffer.check_range(layout.offset, layout.span(extent))?;
        Ok(Self::Bytes(buffer.clone(), layout))
    }

    /// The place some bytes further along a row of a buffer.
    pub(super) fn after(&self, bytes: usize) -> Self {
        match self {
            Self::Bytes(memory, layout) => {
                Self::Bytes(memory.clone(), Strided::at(layout.offset + bytes))
            }
            _ => unreachable!("only a buffer's transfers are done in two parts"),
        }
    }

    fn overlaps(&self, other: &Self, extent: [usize; 3]) -> bool {
        let shared = |a: &Memory, b: &Memory| Arc::ptr_eq(&a.storage, &b.storage);
        let moved = |layout: &Strided, by: usize| Strided {
            offset: layout.offset + by,
            ..*layout
        };
        let (a, b) = match (self, other) {
            (Self::Host(a, at_a), Self::Host(b, at_b)) => {
                (moved(at_a, a.address()), moved(at_b, b.address()))
            }
            (Self::Bytes(a, at_a), Self::Bytes(b, at_b)) if shared(a, b) => {
                (moved(at_a, a.offset), moved(at_b, b.offset))
            }
            (Self::Pixels(a, at_a), Self::Pixels(b, at_b)) if shared(a, b) => {
                let pixels = [
                    extent[0] / a.image.map_or(1, |image| image.format.pixel_size()),
                    extent[1],
                    extent[2],
                ];
                return (0..3).all(|axis| at_a[axis].abs_diff(at_b[axis]) < pixels[axis]);
            }
            _ => return false,
        };
        let mut a = a.rows(extent).peekable();
        let mut b = b.rows(extent).peekable();
        while let (Some(&row_a), Some(&row_b)) = (a.peek(), b.peek()) {
            if row_a.abs_diff(row_b) < extent[0] {
                return true;
            }
            if row_a < row_b {
                a.next();
            } else {
                b.next();
            }
        }
        false
    }
}

impl Command {
    pub fn copy(from: Location, to: Location, extent: [usize; 3]) -> Result<Self> {
        ensure!(
            !from.overlaps(&to, extent),
            MemCopyOverlap,
            "the source and the destination overlap"
        );
        Ok(Self::Copy { from, to, extent })
    }

    /// A copy between two regions of images. The layers of a 1D array may be another image's rows,
    /// in which case the two extents differ.
    pub fn copy_pixels(
        from: Location,
        extent: [usize; 3],
        to: Location,
        to_extent: [usize; 3],
    ) -> Result<Self> {
        if extent == to_extent {
            return Self::copy(from, to, extent);
        }
        let between = Memory::scratch(extent.iter().product())?;
        Ok(Self::Sequence(vec![
            Self::Copy {
                from,
                to: Location::Host(between.clone(), Strided::tight(extent)),
                extent,
            },
            Self::Copy {
                from: Location::Host(between, Strided::tight(to_extent)),
                to,
                extent: to_extent,
            },
        ]))
    }

    /// Fills `size` bytes, which start `offset` bytes into their buffer or at that address.
    pub fn fill(
        to: impl FnOnce() -> Result<Location>,
        offset: usize,
        size: usize,
        pattern: &[u8],
    ) -> Result<Self> {
        let len = pattern.len();
        ensure!(
            len.is_power_of_two() && len <= 128,
            InvalidValue,
            "a pattern is 1, 2, 4, ... or 128 bytes, not {len}"
        );
        ensure!(
            (offset | size) % len == 0,
            InvalidValue,
            "{size} bytes at {offset} are not whole patterns of {len}"
        );
        Ok(if size == 0 {
            Self::Marker
        } else {
            Self::Fill {
                to: to()?,
                extent: [size, 1, 1],
                pattern: pattern.into(),
            }
        })
    }

    /// A launch whose local size was left open, in two parts if that is much faster.
    pub fn with_full_groups(self) -> Self {
        let Self::Launch(launch) = &self else {
            return self;
        };
        let Some(parts) = launch.range.body_and_tail(&launch.code) else {
            return self;
        };
        let part = |range| {
            Self::Launch(Launch {
                range,
                ..launch.clone()
            })
        };
        Self::Sequence(parts.map(part).into())
    }

    /// Compiles now the variants that running it would need.
    #[cfg(feature = "tool")]
    pub fn prepare(&self) -> Result<()> {
        match self {
            Self::Launch(launch) => launch.code.variant_for(&launch.range).map(drop),
            _ => Ok(()),
        }
    }

    /// Gives each launch the allocations that it may use without naming them, as they are now.
    #[inline]
    pub(super) fn add_reachable(&mut self) {
        match self {
            Self::Launch(launch) if !launch.arguments.reach.is_empty() => {
                let Launch {
                    code, arguments, ..
                } = launch;
                code.context.add_reachable(code.device_index, arguments);
            }
            Self::Sequence(commands) => commands.iter_mut().for_each(Self::add_reachable),
            Self::Recorded(steps) => {
                for index in 0..steps.len() {
                    if let Some(step) = steps[index].with_reachable() {
                        Arc::make_mut(steps)[index] = Arc::new(step);
                    }
                }
            }
            _ => {}
        }
    }

    /// Notes, in each memory object that the command names, that it has been given to a queue.
    pub(super) fn add_user(&self, queue: usize) {
        let add = |memory: &Arc<Memory>| memory.storage.add_user(queue);
        let add_location = |location: &Location| match location {
            Location::Host(..) => {}
            Location::Bytes(memory, _) | Location::Pixels(memory, _) => add(memory),
        };
        match self {
            Self::Marker => {}
            Self::Launch(launch) => {
                for value in &launch.arguments.values {
                    if let Stored::Memory(memory, _) = value {
                        add(memory);
                    }
                }
                for memory in &launch.arguments.indirect {
                    add(memory);
                }
                if let Some(globals) = &launch.code.globals {
                    add(globals);
                }
            }
            Self::Copy { from, to, .. } => {
                add_location(from);
                add_location(to);
            }
            Self::Fill { to, .. } => add_location(to),
            Self::Migrate(objects) => {
                for memory in objects {
                    add(memory);
                }
            }
            Self::Sequence(commands) => {
                for command in commands {
                    command.add_user(queue);
                }
            }
            Self::Recorded(steps) => {
                for step in steps.iter() {
                    step.command.add_user(queue);
                }
            }
        }
    }

    /// Releases all that it holds, and returns a launch's storage for its arguments, empty.
    pub(super) fn into_spare_arguments(self) -> Option<Box<Arguments<Arc<Memory>>>> {
        let Self::Launch(Launch { mut arguments, .. }) = self else {
            return None;
        };
        arguments.clear();
        Some(arguments)
    }

    /// Whether a driver that only records can take it without waiting for earlier work.
    pub(super) fn never_waits(&self) -> bool {
        match self {
            Self::Marker => true,
            Self::Launch(launch) => !launch.code.prints() && launch.code.context.devices.len() == 1,
            Self::Recorded(steps) => steps.iter().all(|step| step.command.never_waits()),
            Self::Copy { .. } | Self::Fill { .. } | Self::Migrate(_) | Self::Sequence(_) => false,
        }
    }
}
