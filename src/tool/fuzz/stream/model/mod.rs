//! What each byte of a stream's objects must be, if its commands run one by one.

mod launch;
mod pixel;

use std::collections::BTreeMap;

pub use pixel::Reading;

use super::commands::{Command, Extent, Layout, Place, Stream};

/// Bytes that depend only on the seed, whatever the host.
pub fn noise(seed: u64, size: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = Vec::with_capacity(size + 8);
    while bytes.len() < size {
        bytes.extend_from_slice(&random.u64(..).to_le_bytes());
    }
    bytes.truncate(size);
    bytes
}

/// The rows of a box, one after another.
pub fn gather(bytes: &[u8], layout: Layout, extent: Extent) -> Vec<u8> {
    let mut packed = Vec::with_capacity(extent.iter().product());
    for row in layout.rows(extent) {
        packed.extend_from_slice(&bytes[row]);
    }
    packed
}

/// The reverse of [`gather`].
pub fn scatter(bytes: &mut [u8], layout: Layout, extent: Extent, packed: &[u8]) {
    for (row, contents) in layout.rows(extent).zip(packed.chunks(extent[0])) {
        bytes[row].copy_from_slice(contents);
    }
}

pub struct Model<'a> {
    stream: &'a Stream,
    /// The storage of each object that has its own, and has been created.
    pub contents: Vec<Vec<u8>>,
    /// What launches have written to each pixel of the log since it was last read.
    pub log: BTreeMap<usize, Reading>,
}

impl<'a> Model<'a> {
    pub fn new(stream: &'a Stream) -> Self {
        Self {
            stream,
            contents: vec![Vec::new(); stream.objects.len()],
            log: BTreeMap::new(),
        }
    }

    pub fn read(&self, from: Place, extent: Extent) -> Vec<u8> {
        let (root, layout) = self.stream.locate(from);
        gather(&self.contents[root], layout, extent)
    }

    pub fn write(&mut self, to: Place, extent: Extent, packed: &[u8]) {
        let (root, layout) = self.stream.locate(to);
        scatter(&mut self.contents[root], layout, extent, packed);
    }

    /// Runs a command that involves only the device: a launch, a copy or a fill.
    pub fn execute(&mut self, command: &Command) {
        match *command {
            Command::Launch(ref launch) => self.launch(launch),
            Command::Copy { from, to, extent } => self.write(to, extent, &self.read(from, extent)),
            Command::Fill {
                to,
                extent,
                ref pattern,
            } => {
                let count = extent.iter().product::<usize>() / pattern.len();
                self.write(to, extent, &pattern.repeat(count));
            }
            _ => unreachable!("the host has a part in the other commands"),
        }
    }
}
