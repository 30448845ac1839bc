//! The sampler views and shader images that a `pipe_context` has been asked to bind.

use std::ffi::c_void;
use std::ptr;

use mesa_sys as sys;

use super::hook;
use super::quirks::Quirks;
use crate::pipe::Resource;

const COMPUTE: sys::mesa_shader_stage = sys::MESA_SHADER_COMPUTE;

/// # Invariants
///
/// Each of `views` is a live view of the context that the methods are given. Each of `images` lies
/// within its resource, which `kept` has. The counts are those of the driver's slots in use.
#[derive(Default)]
pub(super) struct Images {
    pub views: Vec<*mut c_void>,
    pub images: Vec<sys::pipe_image_view>,
    pub kept: Vec<Resource>,
    bound_views: usize,
    bound_images: usize,
}

impl Images {
    pub fn is_empty(&self) -> bool {
        self.views.is_empty() && self.images.is_empty()
    }

    /// Gives the driver the first `count` views, and no others.
    ///
    /// # Safety
    ///
    /// `pipe` is always the same live context.
    pub unsafe fn bind_views(&mut self, pipe: *mut sys::pipe_context, count: usize) {
        let views = &mut self.views[..count];
        let stale = std::mem::replace(&mut self.bound_views, count).saturating_sub(count);
        let raw = if count == 0 {
            ptr::null_mut()
        } else {
            views.as_mut_ptr().cast()
        };
        // SAFETY: by the invariant.
        unsafe {
            hook!(
                pipe,
                set_sampler_views,
                COMPUTE,
                0,
                count as u32,
                stale as u32,
                raw
            )
        }
    }

    /// The same for images.
    ///
    /// # Safety
    ///
    /// As for [`Self::bind_views`].
    pub unsafe fn bind_images(
        &mut self,
        pipe: *mut sys::pipe_context,
        mut count: usize,
        quirks: &Quirks,
    ) {
        let images = &self.images[..count];
        let mut stale = std::mem::replace(&mut self.bound_images, count).saturating_sub(count);
        let raw = if count == 0 {
            ptr::null()
        } else {
            images.as_ptr()
        };
        if count == 0 && quirks.keeps_trailing_images {
            count = std::mem::take(&mut stale);
        }
        // SAFETY: by the invariant, and the driver takes its own references.
        unsafe {
            hook!(
                pipe,
                set_shader_images,
                COMPUTE,
                0,
                count as u32,
                stale as u32,
                raw
            )
        }
    }

    /// Binds everything for the duration of `launch`.
    ///
    /// # Safety
    ///
    /// As for [`Self::bind_views`].
    pub unsafe fn lend(
        &mut self,
        pipe: *mut sys::pipe_context,
        quirks: &Quirks,
        launch: impl FnOnce(),
    ) {
        // SAFETY: the caller's promise.
        unsafe {
            self.bind_views(pipe, self.views.len());
            self.bind_images(pipe, self.images.len(), quirks);
            launch();
            self.bind_images(pipe, 0, quirks);
            self.bind_views(pipe, 0);
        }
    }
}
