//! The buffers that a `pipe_context` has bound as global memory.

use std::collections::HashMap;
use std::ptr;
use std::sync::Arc;

use mesa_sys as sys;

use super::hook;
use super::quirks::Quirks;
use super::resource::MesaResource;
use super::screen::RawScreen;
use crate::pipe::{PipeError, PipeResult, Resource};

/// iris's `IRIS_MAX_GLOBAL_BINDINGS`, which no cap reports.
pub(super) const FEW_SLOTS: usize = 128;

/// # Invariants
///
/// The first `slots` of `raw` are bound. The rest, which found no slot, are those of `kept`.
#[derive(Default)]
pub(super) struct Globals {
    raw: Vec<*mut sys::pipe_resource>,
    slots: usize,
    kept: Vec<Resource>,
    /// These two are fields only so that their allocations are reused.
    handles: Vec<*mut u32>,
    offsets: Vec<u64>,
}

impl Globals {
    pub fn is_empty(&self) -> bool {
        self.slots == 0
    }

    /// What each launch must name in `pipe_grid_info::globals`.
    pub fn unslotted(&mut self) -> &mut [*mut sys::pipe_resource] {
        self.raw.get_mut(self.slots..).unwrap_or_default()
    }

    /// Implements [`PipeContext::set_global_binding`](crate::pipe::PipeContext).
    ///
    /// # Safety
    ///
    /// `pipe` is always the same live context of `screen`, and has a compute state bound.
    pub unsafe fn bind(
        &mut self,
        pipe: *mut sys::pipe_context,
        screen: &Arc<RawScreen>,
        quirks: &Quirks,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        assert_eq!(resources.len(), handles.len());
        let mut slots = resources.len();
        if quirks.few_global_slots {
            slots = slots.min(FEW_SLOTS);
        }

        let staying = if quirks.rebind_globals { 0 } else { slots };
        if self.slots > staying {
            let stale = (self.slots - staying) as u32;
            let first = staying as u32;
            // SAFETY: null arrays unbind, and these slots were bound.
            unsafe {
                hook!(
                    pipe,
                    set_global_binding,
                    first,
                    stale,
                    ptr::null_mut(),
                    ptr::null_mut()
                )
            };
            self.slots = staying;
        }
        self.raw.clear();
        self.kept.clear();
        if slots == 0 {
            return Ok(());
        }

        let (handles, unslotted) = handles.split_at_mut(slots);
        if !unslotted.is_empty() {
            self.kept.extend_from_slice(&resources[slots..]);
            add_addresses(screen, &self.kept, unslotted)?;
        }
        self.raw.extend(
            resources
                .iter()
                .map(|resource| MesaResource::buffer(resource, screen).as_ptr()),
        );
        if quirks.drops_handle_offsets || quirks.misreads_handle_offsets {
            self.offsets.clear();
            self.offsets.extend(handles.iter_mut().map(std::mem::take));
        }
        self.handles.clear();
        self.handles.extend(
            handles
                .iter_mut()
                .map(|handle| ptr::from_mut(handle).cast::<u32>()),
        );

        let raw = self.raw.as_mut_ptr();
        let pointers = self.handles.as_mut_ptr();
        // SAFETY: there is a handle for each buffer, wide enough for any address.
        unsafe { hook!(pipe, set_global_binding, 0, slots as u32, raw, pointers) };
        self.slots = slots;

        for (handle, offset) in handles.iter_mut().zip(&self.offsets) {
            *handle += offset;
        }
        Ok(())
    }
}

/// Has `bind` bind each buffer once and with no offset, so that all pointers into it agree.
pub(super) fn bind_each_once(
    resources: &[Resource],
    handles: &mut [u64],
    bind: impl FnOnce(&[Resource], &mut [u64]) -> PipeResult<()>,
) -> PipeResult<()> {
    let mut distinct = Vec::new();
    let mut slots = HashMap::new();
    for resource in resources {
        slots.entry(resource.id()).or_insert_with(|| {
            distinct.push(resource.clone());
            distinct.len() - 1
        });
    }
    let mut addresses = vec![0; distinct.len()];
    bind(&distinct, &mut addresses)?;
    for (resource, handle) in resources.iter().zip(handles) {
        *handle += addresses[slots[&resource.id()]];
    }
    Ok(())
}

#[cold]
fn add_addresses(
    screen: &Arc<RawScreen>,
    buffers: &[Resource],
    handles: &mut [u64],
) -> PipeResult<()> {
    for (buffer, handle) in buffers.iter().zip(handles) {
        let Some(address) = MesaResource::buffer(buffer, screen).address() else {
            return Err(PipeError::Failed(format!(
                "the driver binds at most {FEW_SLOTS} global buffers"
            )));
        };
        *handle += address;
    }
    Ok(())
}
