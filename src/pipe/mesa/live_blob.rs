//! Constant buffer 0 on a driver that has done each launch by the time the call returns.
//!
//! Nothing is reading the last blob then, so the next can simply overwrite it, through a coherent
//! map. That spares the driver a binding, which is half of what a small launch costs llvmpipe.

use std::ptr;
use std::ptr::NonNull;

use mesa_sys as sys;

use super::hook;

/// # Invariants
///
/// `bytes` is `SIZE` bytes, which `transfer` has mapped on `pipe`. The context outlives it, and is
/// used by one thread at a time, like it.
pub(super) struct LiveBlob {
    pipe: *mut sys::pipe_context,
    transfer: *mut sys::pipe_transfer,
    bytes: NonNull<u8>,
    pub is_bound: bool,
}

impl LiveBlob {
    const SIZE: usize = 4096;

    /// # Safety
    ///
    /// The context is alive, and stays so for longer than the result.
    pub unsafe fn new(pipe: *mut sys::pipe_context) -> Option<Self> {
        let mut transfer = ptr::null_mut();
        // SAFETY: the caller's promise.
        let bytes =
            unsafe { sys::trefoil_map_new_constants(pipe, Self::SIZE as u32, &mut transfer) };
        // INVARIANT: the same.
        Some(Self {
            pipe,
            transfer,
            bytes: NonNull::new(bytes.cast())?,
            is_bound: false,
        })
    }

    /// Makes `blob` the contents of constant buffer 0, unless it is too large.
    pub fn set(&mut self, blob: &[u8]) -> bool {
        if blob.len() > Self::SIZE {
            return false;
        }
        // SAFETY: by the invariant there is room, and the transfer's resource is alive.
        unsafe {
            self.bytes
                .as_ptr()
                .copy_from_nonoverlapping(blob.as_ptr(), blob.len());
            if !std::mem::replace(&mut self.is_bound, true) {
                let buffer = (*self.transfer).resource;
                let binding = sys::pipe_constant_buffer {
                    buffer,
                    buffer_size: Self::SIZE as u32,
                    ..Default::default()
                };
                hook!(
                    self.pipe,
                    set_constant_buffer,
                    sys::MESA_SHADER_COMPUTE,
                    0,
                    &binding
                );
            }
        }
        true
    }
}

impl Drop for LiveBlob {
    fn drop(&mut self) {
        // SAFETY: by the invariant the context is alive. The buffer's one reference was left to us.
        unsafe {
            let buffer = (*self.transfer).resource;
            hook!(self.pipe, buffer_unmap, self.transfer);
            sys::trefoil_resource_unref(buffer);
        }
    }
}
