//! Ordering a transfer with the rest of its queue's work.
//!
//! A barrier orders what the device does. What the host does, in a map or an upload, is ordered by
//! waiting for a fence first, because a driver's own tracking cannot be relied on:
//!
//! - freedreno, panfrost and nouveau take the part of a buffer that no transfer has written for
//!   idle, whatever kernels do to it. Some of them clear and copy through maps, too.
//! - zink remembers only the last batch that used a resource, whichever context's that is. Another
//!   context's use so hides this one's, and a map may wait for that context to flush,
//!   even after it has. So a shared resource is read through a copy.

use std::ops::Range;

use super::Executor;
use crate::base::Result;
use crate::core::memory::storage::DeviceCopy;
use crate::pipe::*;

/// The part of a resource that a transfer touches.
#[derive(Clone)]
pub(super) struct Span<'a> {
    pub copy: &'a DeviceCopy,
    pub bytes: Range<usize>,
    pub is_texture: bool,
    /// Other pipe contexts use the resource too, and may not have finished with it.
    pub is_shared: bool,
}

impl Span<'_> {
    pub fn resource(&self) -> &Resource {
        &self.copy.resource
    }
}

impl Executor {
    /// Orders a transfer after the launches that it depends on, and later launches after it, as far
    /// as the device is concerned.
    pub(super) fn barrier_for_transfer(
        &mut self,
        resource: &Resource,
        is_texture: bool,
        access: Access,
    ) {
        if self.device.caps.synchronous {
            return;
        }
        if self
            .hazards
            .conflict(&[(resource.id(), access.writes())], false)
        {
            self.barrier();
        }
        // zink orders a global buffer against transfers only as it is bound. It may also draw to
        // clear a texture, after which its next barrier would wait for the wrong stage.
        if self.device.caps.workarounds.rebind_globals
            && (is_texture || self.bindings.has_global(resource))
        {
            self.bindings.dirty_globals();
        }
    }

    /// Whether the driver's maps and uploads are left to wait by themselves.
    pub(super) fn trusts_driver(&self, is_shared: bool) -> bool {
        !self.device.caps.workarounds.fence_host_access && !is_shared
    }

    /// Whether an access has to be ordered with work that has not been seen to finish.
    pub(super) fn is_busy(&self, span: &Span<'_>, access: Access) -> bool {
        let key = (span.resource().id(), access.writes());
        !self.trusts_driver(span.is_shared) && self.unfinished.conflict(key, &span.bytes)
    }

    /// Whether every driver orders a clear or copy of these bytes with the context's earlier work.
    pub(super) fn device_orders(&self, span: &Span<'_>, access: Access) -> bool {
        // On NVIDIA, zink's copy to a buffer can overtake a launch that reads it as an image.
        let is_tracked = span.is_texture
            || !access.writes()
            || span.copy.is_valid(&span.bytes) && !self.bindings.has_view(span.resource());
        is_tracked && !span.is_shared
    }

    /// To be called before a clear or copy, for each end of it.
    pub(super) fn before_device_access(&mut self, span: &Span<'_>, access: Access) -> Result<()> {
        if self.is_busy(span, access) && !self.device_orders(span, access) {
            self.finish()?;
        }
        Ok(())
    }

    /// To be called after it, however it went.
    pub(super) fn after_device_access(&mut self, span: &Span<'_>, access: Access) {
        if !self.device.caps.synchronous {
            let key = (span.resource().id(), access.writes());
            self.unfinished.add(key, span.bytes.clone());
            self.unflushed = true;
        }
    }

    /// To be called before an unshared resource is mapped for reading. The command ends no sooner
    /// than those before it in any case, so it waits for them all.
    pub(super) fn before_host_read(&mut self) -> Result<()> {
        if !self.unfinished.is_empty() && self.device.caps.workarounds.fence_host_access {
            self.finish()?;
        }
        Ok(())
    }

    /// To be called before an upload, or a map for writing.
    pub(super) fn before_host_write(&mut self, span: &Span<'_>) -> Result<()> {
        if self.is_busy(span, Access::Write) {
            self.finish()?;
        }
        Ok(())
    }

    /// To be called after it. The driver may have made the upload a copy in the current batch.
    pub(super) fn after_host_write(&mut self, span: &Span<'_>) {
        self.unflushed = true;
        if span.is_shared {
            self.after_device_access(span, Access::Write);
        }
    }

    /// Waits for all earlier work, which the driver does not order with accesses to host memory.
    pub fn settle_host_memory(&mut self) -> Result<()> {
        if self.device.caps.synchronous {
            Ok(())
        } else {
            self.finish()
        }
    }
}
