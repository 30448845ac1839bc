//! Finding pointers in data. A capture cannot hold them, since a replay has other addresses.

use std::ops::Range;

use crate::core::{Context, Memory};

/// The addresses that an application may have handed to a kernel, or been handed by one.
pub(super) struct Addresses(Vec<Range<u64>>);

impl Addresses {
    pub fn of(context: &Context) -> Self {
        let mut ranges = context.published_addresses();
        ranges.sort_unstable_by_key(|range| range.start);
        Self(ranges)
    }

    /// These and a program's variables, on one device.
    pub fn with(mut self, globals: &Memory, device: usize) -> Self {
        self.0.extend(globals.addresses_on(device));
        self.0.sort_unstable_by_key(|range| range.start);
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether an aligned word is one of them, or just past one.
    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        let is_address = |word: u64| {
            self.0[..self.0.partition_point(|range| range.start <= word)].last().is_some_and(|range| word <= range.end)
        };
        !self.is_empty() && bytes.chunks_exact(8).any(|word| is_address(bytemuck::pod_read_unaligned(word)))
    }
}
