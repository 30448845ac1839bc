//! Recording copies and fills, and the contents of objects that are not known.

use std::sync::Arc;

use super::addresses::Addresses;
use super::{Executor, Failure, Recorder};
use crate::capture::{Corner, HostTransfer, Id, Record};
use crate::core::{Location, Memory, Strided};
use crate::pipe::HostMemory;

/// What a transfer writes.
#[derive(Clone, Copy)]
pub(super) enum Source<'a> {
    Copy(&'a Location),
    Fill(&'a [u8]),
}

/// What a replay does with recorded bytes.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Write,
    Expect,
}

/// A box of host memory.
#[derive(Clone, Copy)]
pub(super) struct HostBox<'a> {
    memory: &'a HostMemory,
    layout: Strided,
    extent: [usize; 3],
}

impl<'a> HostBox<'a> {
    pub fn whole(memory: &'a HostMemory) -> Self {
        Self {
            memory,
            layout: Strided::at(0),
            extent: [memory.size(), 1, 1],
        }
    }

    pub fn holds_any(&self, addresses: &Addresses) -> bool {
        !addresses.is_empty()
            && self
                .memory
                .with_bytes(self.layout.offset, self.layout.span(self.extent), |bytes| {
                    addresses.occur_in(bytes)
                })
    }
}

fn wide<const N: usize>(values: [usize; N]) -> [u64; N] {
    values.map(|value| value as u64)
}

/// The object that a location lies in, unless that is host memory.
fn object(location: &Location) -> Option<&Arc<Memory>> {
    match location {
        Location::Host(..) => None,
        Location::Bytes(memory, _) | Location::Pixels(memory, _) => Some(memory),
    }
}

impl Recorder {
    /// Records a box as what is written to a place, or as what is expected there.
    pub(super) fn store(
        &mut self,
        place: Corner,
        from: HostBox<'_>,
        purpose: Purpose,
    ) -> Result<(), Failure> {
        let HostBox {
            memory,
            layout,
            extent,
        } = from;
        if extent[0] == 0 {
            return Ok(());
        }
        let (host_strides, data) = if layout.is_contiguous(extent) {
            let store = |bytes: &[u8]| self.writer.chunked(bytes);
            let data = memory.with_bytes(layout.offset, layout.span(extent), store)?;
            ([0; 2], data)
        } else {
            let [row, layer] = layout.strides;
            let data = self.writer.chunked(&layout.gather(extent, memory))?;
            ([row, if extent[2] == 1 { 0 } else { layer }], data)
        };
        let transfer = HostTransfer {
            at: place,
            extent: wide(extent),
            host_strides: wide(host_strides),
            data,
        };
        Ok(self.writer.record(&match purpose {
            Purpose::Write => Record::Write(transfer),
            Purpose::Expect => Record::Expect(transfer),
        })?)
    }

    /// A location in an object, and whether that is known.
    fn place(&mut self, location: &Location) -> Result<(Corner, &mut bool), Failure> {
        let memory = object(location).ok_or("host memory has no place")?;
        let (id, known) = self.names.root(&mut self.writer, memory.root())?;
        let place = match location {
            Location::Pixels(_, origin) => Corner::Pixels {
                texture: id,
                origin: wide(*origin),
            },
            Location::Bytes(_, layout) | Location::Host(_, layout) => Corner::Bytes {
                buffer: id,
                offset: (memory.offset + layout.offset) as u64,
                strides: wide(layout.strides),
            },
        };
        Ok((place, known))
    }

    /// Makes a whole object known and gives its id, unless it holds one of the addresses.
    pub(super) fn snapshot(
        &mut self,
        executor: &mut Executor,
        root: &Arc<Memory>,
        addresses: &Addresses,
    ) -> Result<Option<Id>, Failure> {
        let (id, known) = self.names.root(&mut self.writer, root)?;
        if *known {
            return Ok(Some(id));
        }
        let (from, extent) = root.everything()?;
        let memory = Memory::scratch(extent.iter().product())?;
        let layout = Strided::tight(extent);
        executor.copy(&from, &Location::Host(memory.clone(), layout), extent)?;
        let contents = HostBox {
            memory: &memory,
            layout,
            extent,
        };
        if contents.holds_any(addresses) {
            return Ok(None);
        }
        let (place, known) = self.place(&from)?;
        *known = !root.lies_in_svm();
        self.store(place, contents, Purpose::Write)
            .map(|()| Some(id))
    }

    /// Records the contents that an object was created with. A snapshot would have only what the
    /// driver made of them.
    pub(super) fn create(
        &mut self,
        root: &Arc<Memory>,
        memory: &HostMemory,
        strides: [usize; 2],
    ) -> Result<(), Failure> {
        let (to, extent) = root.everything()?;
        let contents = HostBox {
            memory,
            layout: Strided { offset: 0, strides },
            extent,
        };
        if !self.wants_transfers() || contents.holds_any(&Addresses::of(root.context())) {
            return Ok(());
        }
        let (place, known) = self.place(&to)?;
        *known = true;
        self.store(place, contents, Purpose::Write)
    }

    /// Records a transfer into an object, or else forgets what the object holds.
    pub(super) fn write(
        &mut self,
        executor: &mut Executor,
        source: Source<'_>,
        to: &Location,
        extent: [usize; 3],
    ) -> Result<(), Failure> {
        let Some(root) = object(to).map(|memory| memory.root()) else {
            return Ok(());
        };
        if !self.wants_transfers() || root.lies_in_svm() {
            self.names.forget_contents(root);
            return Ok(());
        }

        let addresses = Addresses::of(root.context());
        let on_host = |memory, layout: &Strided| HostBox {
            memory,
            layout: *layout,
            extent,
        };
        let is_portable = match source {
            Source::Fill(pattern) => !addresses.occur_in(pattern),
            Source::Copy(Location::Host(memory, layout)) => {
                !on_host(memory, layout).holds_any(&addresses)
            }
            Source::Copy(Location::Bytes(memory, _) | Location::Pixels(memory, _)) => self
                .snapshot(executor, memory.root(), &addresses)?
                .is_some(),
        };
        // What is about to be replaced need not be read.
        let (_, whole) = root.everything()?;
        let replaces_all = whole.iter().product::<usize>() == extent.iter().product::<usize>();
        let is_known =
            is_portable && (replaces_all || self.snapshot(executor, root, &addresses)?.is_some());
        let (to, known) = self.place(to)?;
        *known = is_known;
        let record = match source {
            _ if !is_known => return Ok(()),
            Source::Copy(Location::Host(memory, layout)) => {
                return self.store(to, on_host(memory, layout), Purpose::Write)
            }
            Source::Copy(from) => {
                let (from, _) = self.place(from)?;
                Record::Copy {
                    from,
                    to,
                    extent: wide(extent),
                }
            }
            Source::Fill(pattern) => Record::Fill {
                to,
                extent: wide(extent),
                pattern: pattern.into(),
            },
        };
        Ok(self.writer.record(&record)?)
    }

    /// Records what the application has read from a known object.
    pub(super) fn read(
        &mut self,
        from: &Location,
        memory: &HostMemory,
        layout: Strided,
        extent: [usize; 3],
    ) -> Result<(), Failure> {
        let Some(source) = object(from).filter(|source| self.names.is_known(source.root())) else {
            return Ok(());
        };
        let contents = HostBox {
            memory,
            layout,
            extent,
        };
        if contents.holds_any(&Addresses::of(source.context())) {
            return Ok(());
        }
        let (place, _) = self.place(from)?;
        self.store(place, contents, Purpose::Expect)
    }
}
