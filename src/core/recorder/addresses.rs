//! Finding pointers in data. A capture cannot hold them, since a replay has other addresses.

use std::ops::Range;

use crate::core::Context;

/// The addresses that an application may have handed to a kernel, or been handed by one.
pub(super) struct Addresses {
    /// Sorted and disjoint.
    ranges: Vec<Range<u64>>,
}

/// What the process has mapped, any of which a kernel may reach under system SVM. Addresses below
/// 4 GiB are left out, since they look like ordinary numbers.
pub(super) fn host_mappings() -> Vec<Range<u64>> {
    let range = |line: &str| {
        let (range, _) = line.split_once(' ')?;
        let (start, end) = range.split_once('-')?;
        Some(u64::from_str_radix(start, 16).ok()?..u64::from_str_radix(end, 16).ok()?)
    };
    let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
    String::from_utf8_lossy(&maps)
        .lines()
        .filter_map(range)
        .filter(|range| (1 << 32..1 << 63).contains(&range.start))
        .collect()
}

impl Addresses {
    pub fn of(context: &Context) -> Self {
        Self { ranges: Vec::new() }.with(context.published_addresses())
    }

    /// These and some more, which may overlap them.
    pub fn with(mut self, more: impl IntoIterator<Item = Range<u64>>) -> Self {
        self.ranges.extend(more);
        self.ranges.sort_unstable_by_key(|range| range.start);
        self.ranges.dedup_by(|later, earlier| {
            let overlaps = later.start <= earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        self
    }

    pub fn is_empty(&self) -> bool {
        self.ranges.is_empty()
    }

    /// Whether an aligned 64-bit value is one of them, or just past one.
    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        let is_address = |value: u64| {
            self.ranges[..self.ranges.partition_point(|range| range.start <= value)]
                .last()
                .is_some_and(|range| value <= range.end)
        };
        !self.is_empty()
            && bytes
                .chunks_exact(8)
                .any(|value| is_address(bytemuck::pod_read_unaligned(value)))
    }
}
