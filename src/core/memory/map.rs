//! Mapping: copies between a memory object and its backing memory on the host.
//!
//! Where the device works in that same memory, a copy finds its two ends equal and does nothing.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::base::sync::Lock;
use crate::base::{bail, Result};
use crate::core::{Command, Location, Memory, Strided};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MapAccess {
    Read,
    Write,
    /// The host will replace the whole region, so it need not be fetched.
    Overwrite,
}

/// One outstanding map, which holds no reference to its object, since that would be a cycle.
struct Map {
    origin: [usize; 3],
    region: [usize; 3],
    written: bool,
}

/// An object's outstanding maps.
#[derive(Default)]
pub(crate) struct Maps {
    /// By their addresses, and then in the order in which they were made.
    all: BTreeMap<(usize, u64), Map>,
    num_made: u64,
}

impl Maps {
    fn add(&mut self, address: usize, map: Map) {
        self.all.insert((address, self.num_made), map);
        self.num_made += 1;
    }

    fn take_latest_at(&mut self, address: usize) -> Option<Map> {
        let mut at_address = self.all.range((address, 0)..=(address, u64::MAX));
        let (&key, _) = at_address.next_back()?;
        self.all.remove(&key)
    }
}

/// Where a mapped region is on the device and on the host.
struct Ends {
    device: Location,
    host: Location,
    extent: [usize; 3],
    pointer: *mut u8,
}

impl Memory {
    fn ends(self: &Arc<Self>, origin: [usize; 3], region: [usize; 3]) -> Result<Ends> {
        let (device, extent) = match &self.image {
            Some(_) => self.pixels(origin, region)?,
            None => (
                Location::bytes(self, Strided::at(origin[0]), region)?,
                region,
            ),
        };
        let Strided { offset, strides } = match &self.image {
            Some(image) => image.layout(origin),
            None => Strided::at(origin[0]),
        };
        let layout = Strided { offset: 0, strides };
        let host = self.storage.host()?;
        let host = host.slice(self.offset + offset, layout.span(extent));
        Ok(Ends {
            device,
            pointer: host.as_ptr(),
            host: Location::Host(host, layout),
            extent,
        })
    }

    /// Returns the command that fetches a region, and the address where it will be. A buffer's
    /// region is bytes along the first axis.
    pub fn map(
        self: &Arc<Self>,
        origin: [usize; 3],
        region: [usize; 3],
        access: MapAccess,
    ) -> Result<(Command, *mut u8)> {
        let ends = self.ends(origin, region)?;
        let map = Map {
            origin,
            region,
            written: access != MapAccess::Read,
        };
        self.maps.locked().add(ends.pointer as usize, map);
        let command = match access {
            MapAccess::Overwrite => Command::Marker,
            MapAccess::Read | MapAccess::Write => Command::Copy {
                from: ends.device,
                to: ends.host,
                extent: ends.extent,
            },
        };
        Ok((command, ends.pointer))
    }

    /// Ends a map, and returns the command that stores what the host may have written.
    pub fn unmap(self: &Arc<Self>, address: usize) -> Result<Command> {
        let Some(map) = self.maps.locked().take_latest_at(address) else {
            bail!(
                InvalidValue,
                "{address:#x} did not come from a map of this object"
            );
        };
        if !map.written {
            return Ok(Command::Marker);
        }
        let ends = self.ends(map.origin, map.region)?;
        Ok(Command::Copy {
            from: ends.host,
            to: ends.device,
            extent: ends.extent,
        })
    }

    pub fn map_count(&self) -> usize {
        self.maps.locked().all.len()
    }
}
