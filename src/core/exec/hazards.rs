//! What launches have touched since the last barrier.

/// Past this many resources, a barrier is cheaper than searching them.
const CAPACITY: usize = 64;

/// A resource's id, and whether it is written.
pub(super) type Use = (usize, bool);

#[derive(Default)]
pub(super) struct Hazards {
    uses: Vec<Use>,
    /// A launch used memory that cannot be named, and so may have written anything.
    untracked: bool,
}

impl Hazards {
    /// Whether work with these uses must wait for the launches so far.
    pub fn conflict(&self, uses: &[Use], untracked: bool) -> bool {
        let clashes = |&(id, written): &Use| {
            let mut earlier = self.uses.iter();
            earlier.any(|&(other, was_written)| other == id && (was_written || written))
        };
        self.untracked
            || untracked && !self.uses.is_empty()
            || self.uses.len() > CAPACITY
            || uses.iter().any(clashes)
    }

    pub fn add(&mut self, uses: &[Use], untracked: bool) {
        self.untracked |= untracked;
        for new in uses {
            if !self.uses.contains(new) {
                self.uses.push(*new);
            }
        }
    }

    pub fn clear(&mut self) {
        self.uses.clear();
        self.untracked = false;
    }
}
