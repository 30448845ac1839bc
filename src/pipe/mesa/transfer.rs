//! A `pipe_context`'s maps, uploads, clears and copies, with their ranges checked.

use std::ptr::{self, NonNull};
use std::slice;
use std::sync::{Arc, MutexGuard, PoisonError};

use mesa_sys as sys;

use super::quirks::Quirks;
use super::resource::MesaResource;
use super::screen::RawScreen;
use super::{global_lock, hook};
use crate::pipe::{Mapping, PipeError, PipeResult, Region, Resource};

/// # Invariants
///
/// `pipe` is a live context of `screen`, which nothing else uses meanwhile.
pub(super) struct Transfers<'a> {
    pipe: *mut sys::pipe_context,
    screen: &'a Arc<RawScreen>,
    pub quirks: &'a Quirks,
    /// The screen's lock on images, if these transfers need it.
    _guard: Option<MutexGuard<'a, ()>>,
}

/// A region that the driver has mapped, and unmaps when this is dropped.
///
/// # Invariants
///
/// `transfer` is a live transfer of `pipe`, which gave `len` bytes at `start`.
struct Mapped {
    pipe: *mut sys::pipe_context,
    transfer: *mut sys::pipe_transfer,
    is_buffer: bool,
    start: *mut u8,
    len: usize,
    strides: [usize; 2],
}

impl Drop for Mapped {
    fn drop(&mut self) {
        // SAFETY: by the invariant, and the transfer is not used again.
        unsafe {
            if self.is_buffer {
                hook!(self.pipe, buffer_unmap, self.transfer);
            } else {
                hook!(self.pipe, texture_unmap, self.transfer);
            }
        }
    }
}

impl<'a> Transfers<'a> {
    /// # Safety
    ///
    /// The type's invariant holds for as long as `screen` is borrowed.
    pub unsafe fn new(
        pipe: NonNull<sys::pipe_context>,
        screen: &'a Arc<RawScreen>,
        quirks: &'a Quirks,
        guard: Option<MutexGuard<'a, ()>>,
    ) -> Self {
        Self {
            pipe: pipe.as_ptr(),
            screen,
            quirks,
            _guard: guard,
        }
    }

    pub fn resource<'r>(&self, resource: &'r Resource) -> &'r MesaResource {
        MesaResource::of(resource, self.screen)
    }

    fn map(&self, resource: &MesaResource, region: Region, usage: u32) -> PipeResult<Mapped> {
        let area = resource.pipe_box(region);
        let is_buffer = resource.is_buffer();
        let raw = resource.as_ptr();
        let mut transfer = ptr::null_mut();
        // SAFETY: the box lies within the resource.
        let start = unsafe {
            if is_buffer {
                hook!(self.pipe, buffer_map, raw, 0, usage, &area, &mut transfer)
            } else {
                hook!(self.pipe, texture_map, raw, 0, usage, &area, &mut transfer)
            }
        };
        if start.is_null() {
            let hook = if is_buffer {
                "buffer_map"
            } else {
                "texture_map"
            };
            return Err(PipeError::OutOfMemory(hook));
        }
        // SAFETY: a map that succeeds gives a transfer.
        let strides = unsafe { [(*transfer).stride as usize, (*transfer).layer_stride] };
        // INVARIANT: the driver mapped the whole box.
        Ok(Mapped {
            pipe: self.pipe,
            transfer,
            is_buffer,
            start: start.cast(),
            len: resource.span(region.extent, strides),
            strides,
        })
    }

    pub fn map_read(
        &self,
        resource: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        let resource = self.resource(resource);
        let mapped = self.map(resource, region, sys::PIPE_MAP_READ)?;
        let _shared = resource
            .slices
            .read()
            .unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the bytes are mapped, and the lock keeps any mutable slice of them away.
        let bytes = unsafe { slice::from_raw_parts(mapped.start, mapped.len) };
        read(Mapping {
            bytes,
            strides: mapped.strides,
        });
        Ok(())
    }

    pub fn map_write(
        &self,
        resource: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        let resource = self.resource(resource);
        let mapped = self.map(resource, region, sys::PIPE_MAP_READ | sys::PIPE_MAP_WRITE)?;
        let _unique = resource
            .slices
            .write()
            .unwrap_or_else(PoisonError::into_inner);
        // SAFETY: the bytes are mapped for writing, and the lock keeps any other slice away.
        let bytes = unsafe { slice::from_raw_parts_mut(mapped.start, mapped.len) };
        write(Mapping {
            bytes,
            strides: mapped.strides,
        });
        Ok(())
    }

    pub fn buffer_subdata(&self, buffer: &Resource, usage: u32, offset: u32, data: &[u8]) {
        let size = u32::try_from(data.len()).expect("no buffer is so large");
        let raw = self.buffer_range(buffer, offset, size);
        let data = data.as_ptr().cast();
        // SAFETY: the range lies within the buffer, and the bytes are copied before it returns.
        unsafe { hook!(self.pipe, buffer_subdata, raw, usage, offset, size, data) };
    }

    pub fn texture_subdata(&self, texture: &Resource, region: Region, data: Mapping<&[u8]>) {
        let texture = self.resource(texture);
        let area = texture.pipe_box(region);
        assert!(!texture.is_buffer());
        assert!(data.bytes.len() >= texture.span(region.extent, data.strides));

        let [row, layer] = data.strides;
        let row = i32::try_from(row).expect("`upload` packs such rows") as u32;
        let (raw, usage) = (texture.as_ptr(), sys::PIPE_MAP_WRITE);
        let bytes = data.bytes.as_ptr().cast();
        // SAFETY: the box lies within both the texture and the data, which is copied at once.
        unsafe {
            hook!(
                self.pipe,
                texture_subdata,
                raw,
                0,
                usage,
                &area,
                bytes,
                row,
                layer
            )
        };
    }

    pub fn clear_buffer(&self, buffer: &Resource, offset: u32, size: u32, pattern: &[u8]) {
        let raw = self.buffer_range(buffer, offset, size);
        assert!(size as usize % pattern.len() == 0);
        let value = aligned(pattern);
        let _guard = global_lock::take();
        // SAFETY: the range lies within the buffer, and is a whole number of patterns.
        unsafe {
            let clear = (*self.pipe)
                .clear_buffer
                .unwrap_or(sys::u_default_clear_buffer);
            clear(
                self.pipe,
                raw,
                offset,
                size,
                value.as_ptr().cast(),
                pattern.len() as i32,
            );
        }
    }

    pub fn clear_texture(&self, texture: &Resource, region: Region, pixel: &[u8], by_map: bool) {
        let texture = self.resource(texture);
        assert!(!texture.is_buffer() && pixel.len() == texture.pixel_size());
        let area = texture.pipe_box(region);
        let value = aligned(pixel);
        let _guard = global_lock::take();
        // SAFETY: the box lies within the texture, and the value holds one of its pixels.
        unsafe {
            let clear = match (*self.pipe).clear_texture {
                _ if by_map => sys::util_clear_texture_sw,
                Some(hook) => hook,
                None => sys::u_default_clear_texture,
            };
            clear(self.pipe, texture.as_ptr(), 0, &area, value.as_ptr().cast());
        }
    }

    pub fn copy_region(&self, to: &Resource, origin: [u32; 3], from: &Resource, region: Region) {
        let to = self.resource(to);
        let from = self.resource(from);
        assert_eq!(to.template.format, from.template.format);
        assert_eq!(to.is_buffer(), from.is_buffer());
        to.pipe_box(Region { origin, ..region });
        let area = from.pipe_box(region);
        let [x, y, z] = origin;
        let to = to.as_ptr();
        let from = from.as_ptr();
        // SAFETY: the box lies within both resources, which have one format.
        unsafe {
            hook!(
                self.pipe,
                resource_copy_region,
                to,
                0,
                x,
                y,
                z,
                from,
                0,
                &area
            )
        };
    }

    /// Panics unless the resource is a buffer of this screen that holds the range.
    fn buffer_range(&self, buffer: &Resource, offset: u32, size: u32) -> *mut sys::pipe_resource {
        let buffer = MesaResource::buffer(buffer, self.screen);
        buffer.pipe_box(Region::bytes(offset, size));
        buffer.as_ptr()
    }
}

/// Drivers read a clear value as dwords.
fn aligned(bytes: &[u8]) -> [u64; 2] {
    let mut value = [0; 2];
    bytemuck::bytes_of_mut(&mut value)[..bytes.len()].copy_from_slice(bytes);
    value
}
