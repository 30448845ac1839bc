//! What a context's work uses, from its recording until a wait for a later fence has succeeded.
//!
//! Until then the work may be running, and a map or an upload that conflicts with it is right only
//! if the driver waits by itself. The validate layer reports such a call, and the fault layer can
//! make it go wrong.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};

use crate::base::sync::Lock;
use crate::pipe::*;

/// The range along the first axis. A texture's other axes are not tracked.
fn columns(region: Region) -> Range<u32> {
    region.origin[0]..region.origin[0].saturating_add(region.extent[0])
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    resource: usize,
    start: u32,
    end: u32,
    writes: bool,
}

struct Use {
    /// Keeps the id from being used again.
    _resource: Resource,
    batch: u64,
}

#[derive(Default)]
struct Uses {
    uses: BTreeMap<Key, Use>,
    /// The batch that is being recorded.
    batch: u64,
}

#[derive(Clone, Default)]
pub(super) struct Unfenced(Arc<Mutex<Uses>>);

impl Unfenced {
    fn add(&self, resource: &Resource, Range { start, end }: Range<u32>, writes: bool) {
        let mut own = self.0.locked();
        let key = Key {
            resource: resource.id(),
            start,
            end,
            writes,
        };
        let batch = own.batch;
        let _resource = resource.clone();
        own.uses.insert(key, Use { _resource, batch });
    }

    /// A launch counts as writing all that is bound to it, as it does for a driver.
    pub fn add_launch<'a>(&self, bound: impl Iterator<Item = &'a Resource>) {
        for resource in bound {
            self.add(resource, 0..u32::MAX, true);
        }
    }

    /// For one end of a clear or copy.
    pub fn add_transfer(&self, resource: &Resource, region: Region, access: Access) {
        self.add(resource, columns(region), access.writes());
    }

    pub fn conflicts(&self, resource: &Resource, region: Region, access: Access) -> bool {
        let Range { start, end } = columns(region);
        let key = |start| Key {
            resource: resource.id(),
            start,
            end: 0,
            writes: false,
        };
        let own = self.0.locked();
        let mut earlier = own.uses.range(key(0)..key(end));
        earlier.any(|(key, _)| key.end > start && (key.writes || access.writes()))
    }

    /// Whether a launch is among the work that uses a resource.
    pub fn is_launched_on(&self, resource: &Resource) -> bool {
        self.0.locked().uses.contains_key(&Key {
            resource: resource.id(),
            start: 0,
            end: u32::MAX,
            writes: true,
        })
    }

    /// Ends the batch, and wraps the driver's fence for it in a [`BatchFence`].
    pub fn flush(&self, inner: Fence) -> Fence {
        let mut own = self.0.locked();
        own.batch += 1;
        Fence::new(BatchFence {
            inner,
            batch: own.batch - 1,
            work: self.clone(),
        })
    }
}

pub(super) struct BatchFence {
    inner: Fence,
    batch: u64,
    work: Unfenced,
}

impl BatchFence {
    /// `fence_finish`, for a fence from [`Unfenced::flush`].
    pub fn finish(
        screen: &dyn PipeScreen,
        fence: &Fence,
        timeout: Option<std::time::Duration>,
    ) -> bool {
        let Self { inner, batch, work } = fence.get();
        let signalled = screen.fence_finish(inner, timeout);
        // Nothing more can be done if a wait with no timeout fails.
        if signalled || timeout.is_none() {
            work.0.locked().uses.retain(|_, work| work.batch > *batch);
        }
        signalled
    }
}
