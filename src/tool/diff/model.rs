//! What each buffer and image must hold. No driver is needed to know what a transfer does.

use std::collections::hash_map::{Entry, HashMap};
use std::sync::Arc;

use crate::core::{Command, Location, Memory, Strided};
use crate::pipe::HostMemory;
use crate::tool::Result;

#[derive(Default)]
pub struct Model {
    /// By the address of the object, which is held so that no other can get that address.
    objects: HashMap<*const Memory, (Arc<Memory>, HostMemory)>,
}

impl Model {
    fn find(&mut self, location: &Location) -> Result<(HostMemory, Strided)> {
        let (memory, layout) = match location {
            Location::Host(host, layout) => return Ok((host.clone(), *layout)),
            Location::Bytes(memory, layout) => {
                let offset = memory.offset + layout.offset;
                (memory, Strided { offset, ..*layout })
            }
            Location::Pixels(memory, origin) => (memory, memory.as_image()?.layout(*origin)),
        };
        let root = memory.root();
        let (_, bytes) = match self.objects.entry(Arc::as_ptr(root)) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert((root.clone(), Memory::scratch(root.size)?)),
        };
        Ok((bytes.clone(), layout))
    }

    pub fn read(&mut self, from: &Location, extent: [usize; 3]) -> Result<Vec<u8>> {
        let (memory, layout) = self.find(from)?;
        Ok(layout.gather(extent, &memory))
    }

    pub fn write(&mut self, to: &Location, extent: [usize; 3], bytes: &[u8]) -> Result<()> {
        let (memory, layout) = self.find(to)?;
        layout.scatter(extent, &memory, bytes);
        Ok(())
    }

    pub fn transfer(&mut self, command: &Command) -> Result<()> {
        match *command {
            Command::Copy {
                ref from,
                ref to,
                extent,
            } => {
                let bytes = self.read(from, extent)?;
                self.write(to, extent, &bytes)
            }
            Command::Fill {
                ref to,
                extent,
                ref pattern,
            } => {
                let count = extent.iter().product::<usize>() / pattern.len();
                self.write(to, extent, &pattern.repeat(count))
            }
            _ => unreachable!("a capture has no other transfers"),
        }
    }

    pub fn release(&mut self, root: &Arc<Memory>) {
        self.objects.remove(&Arc::as_ptr(root));
    }
}
