//! Observers that find what makes a launch undefined.
//!
//! Each keeps the first thing that it finds. Whoever takes that away gets the next one too.

use std::collections::BTreeSet;

use super::memory::Shadow;
use super::*;

/// Finds an access that is out of bounds, or less aligned than its instruction says.
#[derive(Default)]
pub struct Bounds {
    pub found: Option<Access>,
}

impl Observer for Bounds {
    fn accessed(&mut self, _: &Machine, access: &Access) {
        if access.place.is_none() || !access.is_aligned {
            self.found.get_or_insert(*access);
        }
    }
}

/// Finds a read of shared or private memory that nothing has written.
#[derive(Default)]
pub struct Unset {
    pub found: Option<Access>,
    is_set: Shadow<bool>,
}

impl Observer for Unset {
    fn workgroup_started(&mut self, _: &Machine) {
        self.is_set.start_workgroup(true);
    }

    fn accessed(&mut self, _: &Machine, access: &Access) {
        let starts_unset = |it: &Place| matches!(it.region, Region::Shared | Region::Private);
        let Some(place) = access.place.filter(starts_unset) else {
            return;
        };
        self.is_set.update(place, |_, is_set| {
            if access.reads && !*is_set {
                self.found.get_or_insert(*access);
            }
            *is_set |= access.new.is_some();
        });
    }
}

/// The latest read or write of a byte.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Touch {
    pub position: u32,
    /// Its number in the whole grid, or [`SEVERAL`].
    pub invocation: u32,
    /// Zero if there has been none.
    epoch: u32,
}

/// For a byte that more than one invocation has read, with nothing to order those reads.
const SEVERAL: u32 = u32::MAX;

/// Finds data races, and what else depends on the order in which invocations run.
///
/// A store that leaves a byte as it was races with no earlier access. What is learnt about a region
/// is kept for later runs, which thus know it from their start.
#[derive(Default)]
pub struct Races {
    /// An access, and the earlier one that it races with.
    pub found: Option<(Access, Touch)>,
    /// The regions whose contents depend on the order.
    pub unsettled: BTreeSet<Region>,
    /// The regions in which it decides only what atomics return.
    pub contended: BTreeSet<Region>,
    /// The latest read and the latest write.
    touches: Shadow<[Touch; 2]>,
    /// A count of workgroups and barriers, and what it was when this workgroup started.
    epoch: u32,
    first_epoch: u32,
}

fn atomic_at(shader: &Shader, position: u32) -> Option<&AtomicOp> {
    match &shader.instrs[position as usize].kind {
        Kind::Memory(_, MemoryOp::Atomic(op, _)) => Some(op),
        _ => None,
    }
}

/// Whether two atomics leave the same in memory in either order.
fn commute(a: &AtomicOp, b: &AtomicOp) -> bool {
    matches!((a, b), (AtomicOp::Combine(a), AtomicOp::Combine(b))
        if a.name == b.name && a.output.base != BaseType::Float)
}

impl Races {
    pub fn last_write(&self, region: Region, offset: usize) -> Option<Touch> {
        Some(self.touches.get(region, offset)[1]).filter(|touch| touch.epoch != 0)
    }
}

impl Observer for Races {
    fn workgroup_started(&mut self, machine: &Machine) {
        self.touches.start_workgroup(machine.first_invocation == 0);
        self.epoch += 1;
        self.first_epoch = self.epoch;
    }

    fn executed(&mut self, machine: &mut Machine, position: usize) {
        self.epoch += u32::from(matches!(
            machine.shader.instrs[position].kind,
            Kind::Barrier
        ));
    }

    fn accessed(&mut self, machine: &Machine, access: &Access) {
        let Some(place) = access.place.filter(|it| it.region != Region::Blob) else {
            return;
        };
        let now = Touch {
            position: access.position as u32,
            invocation: (machine.first_invocation + access.lane) as u32,
            epoch: self.epoch,
        };
        // Another invocation made it, in another workgroup or with no barrier since.
        let is_unordered = |touch: Touch| {
            (touch.epoch == now.epoch || touch.epoch != 0 && touch.epoch < self.first_epoch)
                && touch.invocation != now.invocation
        };
        let atomic = atomic_at(&machine.shader, now.position);
        let changes = access.new.map_or(0, |new| new ^ access.old);
        let mut rival = None;
        let mut is_contended = false;
        // Devices round and flush floats in atomics as they like.
        let mut is_unsettled = match atomic {
            Some(op @ (AtomicOp::Combine(_) | AtomicOp::Unknown)) => !commute(op, op),
            _ => false,
        };
        self.touches.update(place, |byte, [read, write]| {
            let changes = (changes >> place.shift(byte)) as u8 != 0;
            if (access.reads || changes) && is_unordered(*write) {
                match (atomic, atomic_at(&machine.shader, write.position)) {
                    (Some(a), Some(b)) if commute(a, b) => is_contended = true,
                    (Some(_), Some(_)) => is_unsettled = true,
                    _ => rival = Some(*write),
                }
            }
            if changes && is_unordered(*read) {
                rival = Some(*read);
            }
            match access.new {
                Some(_) => *write = now,
                None if is_unordered(*read) => read.invocation = SEVERAL,
                None => *read = now,
            }
        });
        if let Some(rival) = rival {
            self.found.get_or_insert((*access, rival));
        }
        if is_unsettled || rival.is_some() {
            self.unsettled.insert(place.region);
        }
        if is_contended {
            self.contended.insert(place.region);
        }
    }
}
