//! `set_global_binding`, for a driver that has only `set_shader_buffers`.
//!
//! A buffer's address is its serial number, above an offset of 32 bits. Which slot it is bound to
//! follows from where in the blob that address is put, so the driver is called only at the launch.
//! `src/compiler/nir/emulate/shader_buffers.c` is the kernel's side.

use std::ptr;
use std::sync::Arc;

use mesa_sys as sys;

use super::hook;
use super::resource::MesaResource;
use super::screen::RawScreen;
use crate::pipe::{Layout, PipeError, PipeResult, Resource};

#[derive(Default)]
pub(super) struct ShaderBuffers {
    /// What `set_global_binding` was last given.
    offered: Vec<Resource>,
    /// What the driver has bound, and keeps alive. Null for a null pointer.
    bound: Vec<*mut sys::pipe_resource>,
    writable: u32,
    /// A field only so that its allocation is reused.
    wanted: Vec<sys::pipe_shader_buffer>,
}

fn serial(buffer: &Resource, screen: &Arc<RawScreen>) -> u64 {
    MesaResource::buffer(buffer, screen).serial.into()
}

impl ShaderBuffers {
    pub fn offer(
        &mut self,
        screen: &Arc<RawScreen>,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        assert_eq!(resources.len(), handles.len());
        self.offered.clear();
        for (resource, handle) in resources.iter().zip(handles) {
            let own = serial(resource, screen);
            let clashes = |other: &Resource| other != resource && serial(other, screen) == own;
            if self.offered.iter().any(clashes) {
                return Err(PipeError::Failed(
                    "two buffers have the same address".into(),
                ));
            }
            *handle += own << 32;
            self.offered.push(resource.clone());
        }
        Ok(())
    }

    /// Binds the buffer of each pointer in a blob. A layout of `None` unbinds them all.
    ///
    /// # Safety
    ///
    /// `pipe` is always the same live context of `screen`.
    pub unsafe fn bind(
        &mut self,
        pipe: *mut sys::pipe_context,
        screen: &Arc<RawScreen>,
        layout: Option<&Layout>,
        blob: &[u8],
    ) {
        self.wanted.clear();
        let mut writable = 0;
        for (layout, global) in layout
            .iter()
            .flat_map(|it| it.globals.iter().map(move |g| (it, g)))
        {
            let slot = layout.slot(global.input).expect("a global is in the blob");
            let named = layout.decode(&blob[slot.offset..][..slot.size]) >> 32;
            let buffer = self
                .offered
                .iter()
                .find(|buffer| serial(buffer, screen) == named);
            writable |= u32::from(global.written && buffer.is_some()) << self.wanted.len();
            let binding = buffer.map(|buffer| MesaResource::buffer(buffer, screen).whole_buffer());
            self.wanted.push(binding.unwrap_or_default());
        }

        let used = self.wanted.len();
        assert!(used <= sys::PIPE_MAX_SHADER_BUFFERS as usize);
        let buffers = self.wanted.iter().map(|binding| binding.buffer);
        if buffers.clone().eq(self.bound.iter().copied()) && writable == self.writable {
            return;
        }
        let count = used.max(self.bound.len());
        self.bound.clear();
        self.bound.extend(buffers);
        self.writable = writable;
        self.wanted.resize(count, Default::default());
        let raw = if used == 0 {
            ptr::null()
        } else {
            self.wanted.as_ptr()
        };
        let stage = sys::MESA_SHADER_COMPUTE;
        // SAFETY: each binding is null or the whole of a live buffer, which the driver references.
        unsafe {
            hook!(
                pipe,
                set_shader_buffers,
                stage,
                0,
                count as u32,
                raw,
                writable
            )
        }
    }

    /// Makes the next launch bind its buffers again. A driver notes only as it binds a buffer that
    /// kernels may write it, and may forget that at a transfer or a flush.
    pub fn invalidate(&mut self) {
        self.bound.fill(ptr::dangling_mut());
    }
}
