//! Which devices hold the current contents of each byte of some storage.

use std::collections::BTreeMap;
use std::ops::Range;

/// A set of devices, with a bit for each. It is empty for bytes that nothing has used.
pub(super) type Devices = u64;

/// Sub-buffers may be written on different devices at once, so each range needs its own set.
#[derive(Default)]
pub(super) struct Owners {
    /// The owners of the bytes from each key to the next. Neighbours differ.
    from: BTreeMap<usize, Devices>,
}

impl Owners {
    fn before(&self, offset: usize) -> Devices {
        let last = self.from.range(..offset).next_back();
        last.map_or(0, |(_, &devices)| devices)
    }

    /// Cuts a range wherever its owners change.
    pub fn pieces(&self, range: Range<usize>) -> Vec<(Range<usize>, Devices)> {
        let mut pieces = Vec::new();
        let mut start = range.start;
        let mut devices = self.before(start);
        for (&edge, &next) in self.from.range(range.clone()) {
            if start < edge {
                pieces.push((start..edge, devices));
            }
            start = edge;
            devices = next;
        }
        pieces.push((start..range.end, devices));
        pieces
    }

    pub fn update(&mut self, range: Range<usize>, change: impl Fn(Devices) -> Devices) {
        let after = self.before(range.end + 1);
        for (piece, devices) in self.pieces(range.clone()) {
            self.set_from(piece.start, change(devices));
        }
        self.set_from(range.end, after);
    }

    fn set_from(&mut self, offset: usize, devices: Devices) {
        if self.before(offset) == devices {
            self.from.remove(&offset);
        } else {
            self.from.insert(offset, devices);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;

    use super::*;
    use crate::base::seeded::seeded;

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn it_agrees_with_a_set_for_each_byte(
            updates in vec((0..24usize, 1..9usize, 0..3u32, any::<bool>()), 0..20),
        ) {
            let mut owners = Owners::default();
            let mut model = [0; 32];
            for (start, len, device, is_write) in updates {
                let change = |old: Devices| if is_write { 1 << device } else { old | 1 << device };
                owners.update(start..start + len, change);
                for devices in &mut model[start..start + len] {
                    *devices = change(*devices);
                }
            }
            let pieces = owners.pieces(3..32);
            let bytes = pieces.iter().flat_map(|(range, devices)| range.clone().map(|_| *devices));
            prop_assert_eq!(Vec::from_iter(bytes), &model[3..]);
            prop_assert_eq!(pieces.len(), model[3..].chunk_by(|a, b| a == b).count());
        }
    }
}
