//! Buffers whose address on the device is that of their map on the host, through `alloc_vm`.

use std::ptr::{self, NonNull};
use std::sync::{Arc, Mutex};

use mesa_sys as sys;

use super::hook;
use super::quirks::Quirks;
use super::resource::{MesaResource, Origin};
use super::screen::RawScreen;
use crate::base::sync::Lock;
use crate::pipe::{HostMemory, Region, ResourceTemplate};

/// A context that only holds such maps, since they outlive any queue.
///
/// # Invariants
///
/// It owns `pipe`, a context of `screen`.
pub(super) struct Mapper {
    pipe: Mutex<NonNull<sys::pipe_context>>,
    screen: Arc<RawScreen>,
}

// SAFETY: a context may move between threads, and the lock lets one use it at a time.
unsafe impl Send for Mapper {}
// SAFETY: as for `Send`.
unsafe impl Sync for Mapper {}

impl Mapper {
    /// `None` unless the driver has all that it takes.
    pub fn new(screen: &Arc<RawScreen>) -> Option<Arc<Self>> {
        let hooks = screen.snapshot();
        hooks.alloc_vm?;
        hooks.free_vm?;
        hooks.resource_assign_vma?;
        hooks.resource_get_address?;
        if !hooks.caps.buffer_map_persistent_coherent {
            return None;
        }
        let flags = sys::PIPE_CONTEXT_COMPUTE_ONLY;
        // SAFETY: the screen is alive.
        let pipe = unsafe { hook!(screen.as_ptr(), context_create, ptr::null_mut(), flags) };
        // INVARIANT: the context is new.
        Some(Arc::new(Self {
            pipe: Mutex::new(NonNull::new(pipe)?),
            screen: screen.clone(),
        }))
    }

    /// A new buffer and its map. The size is a whole number of pages.
    pub fn create(
        self: &Arc<Self>,
        template: &ResourceTemplate,
        quirks: Quirks,
    ) -> Option<(MesaResource, HostMemory)> {
        let buffer = MesaResource::create(&self.screen, template, Origin::Unplaced, quirks)?;
        let size = template.size[0];
        let (mut map, start) = Map::new(self, &buffer, size)?;
        map.place(start.as_ptr() as u64, size.into())?;
        // SAFETY: the bytes are mapped until `map` is dropped.
        let memory = unsafe { HostMemory::from_map(start, size as usize, Box::new(map)) };
        Some((buffer.over(memory.clone()), memory))
    }
}

impl Drop for Mapper {
    fn drop(&mut self) {
        // SAFETY: the context is ours, and each of its maps held this owner, so they are gone.
        unsafe { hook!(self.pipe.locked().as_ptr(), destroy) }
    }
}

/// # Invariants
///
/// It owns a reference to `buffer`, the `transfer` that maps it on the mapper's context, and any
/// `range`. If `is_assigned`, the buffer has that range's address.
struct Map {
    mapper: Arc<Mapper>,
    buffer: *mut sys::pipe_resource,
    transfer: *mut sys::pipe_transfer,
    range: Option<NonNull<sys::pipe_vm_allocation>>,
    is_assigned: bool,
}

// SAFETY: it uses only the screen, which is thread safe, and the context under its lock.
unsafe impl Send for Map {}
// SAFETY: a shared `Map` allows nothing.
unsafe impl Sync for Map {}

impl Map {
    fn new(mapper: &Arc<Mapper>, buffer: &MesaResource, size: u32) -> Option<(Self, NonNull<u8>)> {
        let usage = sys::PIPE_MAP_READ
            | sys::PIPE_MAP_WRITE
            | sys::PIPE_MAP_DIRECTLY
            | sys::PIPE_MAP_UNSYNCHRONIZED
            | sys::PIPE_MAP_PERSISTENT
            | sys::PIPE_MAP_COHERENT;
        let whole = buffer.pipe_box(Region::bytes(0, size));
        let buffer = buffer.as_ptr();
        let mut transfer = ptr::null_mut();
        let pipe = mapper.pipe.locked();
        // SAFETY: the context is locked, and the box is the buffer's.
        let start = unsafe {
            hook!(
                pipe.as_ptr(),
                buffer_map,
                buffer,
                0,
                usage,
                &whole,
                &mut transfer
            )
        };
        let start = NonNull::new(start.cast())?;
        // SAFETY: the buffer is alive.
        unsafe { sys::trefoil_resource_ref(buffer) };
        // INVARIANT: the two calls above.
        let map = Self {
            mapper: mapper.clone(),
            buffer,
            transfer,
            range: None,
            is_assigned: false,
        };
        Some((map, start))
    }

    fn place(&mut self, start: u64, size: u64) -> Option<()> {
        let screen = self.mapper.screen.as_ptr();
        // SAFETY: the screen is alive. The buffer has no address yet, and the range is ours.
        unsafe {
            let caps = &(*screen).caps;
            if start < caps.min_vma || start + size - 1 > caps.max_vma {
                return None;
            }
            self.range = Some(NonNull::new(hook!(screen, alloc_vm, start, size))?);
            self.is_assigned = hook!(screen, resource_assign_vma, self.buffer, start);
        }
        self.is_assigned.then_some(())
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        let screen = self.mapper.screen.as_ptr();
        // SAFETY: by the invariant. The device gives the address up first, since the host may use
        // it again as soon as the buffer has gone.
        unsafe {
            if self.is_assigned {
                hook!(screen, resource_assign_vma, self.buffer, 0);
            }
            if let Some(range) = self.range {
                hook!(screen, free_vm, range.as_ptr());
            }
            let pipe = self.mapper.pipe.locked();
            hook!(pipe.as_ptr(), buffer_unmap, self.transfer);
            sys::trefoil_resource_unref(self.buffer);
        }
    }
}
