//! What the work that a context has been given uses, until a fence shows that work to be over.

use std::ops::Range;

use super::hazards::Use;

/// All of a resource. A launch may touch any byte, and textures are not told apart any finer.
pub(super) const WHOLE: Range<usize> = 0..usize::MAX;

struct Entry {
    key: Use,
    /// From the first byte that is used to the last.
    bytes: Range<usize>,
    /// The last batch with such a use.
    batch: u64,
}

#[derive(Default)]
pub(super) struct Unfinished {
    /// Sorted by key.
    entries: Vec<Entry>,
    /// The last batch with a launch that was given a host address, which could be anyone's.
    untracked: Option<u64>,
    /// The batch that is being recorded.
    batch: u64,
}

impl Unfinished {
    pub fn add(&mut self, key: Use, bytes: Range<usize>) {
        let batch = self.batch;
        match self.find(key) {
            Ok(index) => {
                let entry = &mut self.entries[index];
                entry.bytes = entry.bytes.start.min(bytes.start)..entry.bytes.end.max(bytes.end);
                entry.batch = batch;
            }
            Err(index) => self.entries.insert(index, Entry { key, bytes, batch }),
        }
    }

    pub fn add_launch(&mut self, uses: &[Use], untracked: bool) {
        if untracked {
            self.untracked = Some(self.batch);
        }
        for &key in uses {
            self.add(key, WHOLE);
        }
    }

    fn find(&self, key: Use) -> Result<usize, usize> {
        self.entries.binary_search_by_key(&key, |entry| entry.key)
    }

    pub fn is_empty(&self) -> bool {
        self.entries.is_empty() && self.untracked.is_none()
    }

    pub fn may_use_host_memory(&self) -> bool {
        self.untracked.is_some()
    }

    /// Whether a use of these bytes depends on any of the work, or the other way round.
    pub fn conflict(&self, (resource, writes): Use, bytes: &Range<usize>) -> bool {
        let overlaps = |key: Use| {
            self.find(key).is_ok_and(|index| {
                let used = &self.entries[index].bytes;
                used.start < bytes.end && bytes.start < used.end
            })
        };
        self.untracked.is_some()
            || overlaps((resource, true))
            || writes && overlaps((resource, false))
    }

    /// Starts the next batch, and gives the number of the one that ends.
    pub fn end_batch(&mut self) -> u64 {
        self.batch += 1;
        self.batch - 1
    }

    /// Forgets a batch whose fence has signalled, and those before it.
    pub fn finish(&mut self, batch: u64) {
        self.entries.retain(|entry| entry.batch > batch);
        self.untracked.take_if(|last| *last <= batch);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_write_conflicts_and_only_until_its_last_batch_is_over() {
        let mut unfinished = Unfinished::default();
        unfinished.add((7, false), 0..4);
        unfinished.add((3, true), 8..12);
        let first = unfinished.end_batch();
        unfinished.add((3, true), 12..16);

        assert!(unfinished.conflict((7, true), &(3..5)));
        assert!(!unfinished.conflict((7, false), &(3..5)));
        assert!(!unfinished.conflict((7, true), &(4..5)));

        unfinished.finish(first);
        assert!(!unfinished.conflict((7, true), &WHOLE));
        assert!(unfinished.conflict((3, false), &(15..20)));

        let second = unfinished.end_batch();
        unfinished.finish(second);
        assert!(unfinished.is_empty());
    }
}
