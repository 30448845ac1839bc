//! Mapping: copies between a memory object and its home on the host.
//!
//! Where the device works in that very memory, a copy finds its two ends equal and does nothing.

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

/// One outstanding map. It does not hold its object, which would then never be destroyed.
pub(crate) struct Map {
    address: usize,
    origin: [usize; 3],
    region: [usize; 3],
    written: bool,
}

impl Memory {
    /// Both ends of the copy for a region, and its extent.
    fn ends(
        self: &Arc<Self>,
        origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<(Location, Location, [usize; 3])> {
        let (device, extent, layout) = match &self.image {
            Some(image) => self
                .pixels(origin, region)
                .map(|(device, extent)| (device, extent, image.layout(origin)))?,
            None => {
                let layout = Strided::at(origin[0]);
                (Location::bytes(self, layout, region)?, region, layout)
            }
        };
        let host = self
            .storage
            .host()?
            .slice(self.offset + layout.offset, layout.span(extent));
        Ok((
            device,
            Location::Host(
                host,
                Strided {
                    offset: 0,
                    ..layout
                },
            ),
            extent,
        ))
    }

    /// Gives the command that fetches a region, and the address where it will be. A buffer's region
    /// is bytes along the first axis.
    pub fn map(
        self: &Arc<Self>,
        origin: [usize; 3],
        region: [usize; 3],
        access: MapAccess,
    ) -> Result<(Command, *mut u8)> {
        let (from, to, extent) = self.ends(origin, region)?;
        let Location::Host(host, _) = &to else {
            unreachable!("the second end is the host's")
        };
        let pointer = host.as_ptr();
        self.maps.locked().push(Map {
            address: host.address(),
            origin,
            region,
            written: access != MapAccess::Read,
        });
        Ok((
            if access == MapAccess::Overwrite {
                Command::Marker
            } else {
                Command::Copy { from, to, extent }
            },
            pointer,
        ))
    }

    /// Ends a map, and gives the command that stores what the host may have written.
    pub fn unmap(self: &Arc<Self>, address: usize) -> Result<Command> {
        let mut maps = self.maps.locked();
        let Some(index) = maps.iter().rposition(|map| map.address == address) else {
            bail!(
                InvalidValue,
                "{address:#x} did not come from a map of this object"
            );
        };
        let Map {
            origin,
            region,
            written,
            ..
        } = maps.remove(index);
        let (to, from, extent) = self.ends(origin, region)?;
        Ok(if written {
            Command::Copy { from, to, extent }
        } else {
            Command::Marker
        })
    }

    pub fn map_count(&self) -> usize {
        self.maps.locked().len()
    }
}
