//! Host memory that the application, a queue and a device may all reach.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::Arc;
use std::{alloc, slice};

use super::bulk;

/// A span of host memory, either the application's or Trefoil's own.
///
/// # Invariants
///
/// The bytes stay readable and writable for as long as a command or an object may use them. As in
/// OpenCL itself, it is the order of commands and events that keeps accesses from racing.
#[derive(Clone)]
pub struct HostMemory {
    start: NonNull<u8>,
    len: usize,
    owner: Option<Arc<Allocation>>,
}

struct Allocation(NonNull<u8>, Layout);

// SAFETY: plain bytes belong to no thread, and the invariant covers concurrent access.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}
// SAFETY: an `Allocation` is only ever freed, which any thread may do.
unsafe impl Send for Allocation {}
// SAFETY: a shared `Allocation` allows nothing.
unsafe impl Sync for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: `HostMemory::zeroed` allocated this pointer with this layout.
        unsafe { alloc::dealloc(self.0.as_ptr(), self.1) }
    }
}

impl HostMemory {
    /// The alignment of `long16`, OpenCL's largest type.
    pub(crate) const ALIGN: usize = 128;

    /// Zeroed memory, whose pages cost nothing until they are touched. `align` is a power of two.
    pub(crate) fn zeroed(len: usize, align: usize) -> Option<Self> {
        // Aligning by hand lets the allocator use calloc. The tail is for llvmpipe, whose vector
        // loads may run past a buffer's end.
        let layout =
            Layout::from_size_align(len.checked_add(align)?.checked_add(Self::ALIGN)?, 1).ok()?;
        // SAFETY: the layout's size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        // SAFETY: the offset is less than `align`, which was allocated on top of `len`.
        let start = unsafe { base.add(base.align_offset(align)) };
        // INVARIANT: the owner keeps the bytes alive.
        Some(Self {
            start,
            len,
            owner: Some(Arc::new(Allocation(base, layout))),
        })
    }

    /// # Safety
    ///
    /// The application has promised, by OpenCL's rules, that `len` bytes at `start` stay valid
    /// while the command or object that is given them uses them.
    pub(crate) unsafe fn borrowed(start: NonNull<u8>, len: usize) -> Self {
        // INVARIANT: the caller's promise.
        Self {
            start,
            len,
            owner: None,
        }
    }

    /// The first byte.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start.as_ptr()
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.len
    }

    /// Whether Trefoil allocated it, so that the application cannot know it as a buffer's storage.
    pub(crate) fn is_own(&self) -> bool {
        self.owner.is_some()
    }

    pub(crate) fn address(&self) -> usize {
        self.as_ptr() as usize
    }

    /// Panics if the range leaves the span.
    pub(crate) fn slice(&self, offset: usize, len: usize) -> Self {
        Self {
            start: self.at(offset, len),
            len,
            owner: self.owner.clone(),
        }
    }

    fn at(&self, offset: usize, len: usize) -> NonNull<u8> {
        assert!(
            offset <= self.len && len <= self.len - offset,
            "{len} bytes at {offset} of {}",
            self.len
        );
        // SAFETY: the offset is within the span.
        unsafe { self.start.add(offset) }
    }

    pub(crate) fn with_bytes<R>(
        &self,
        offset: usize,
        len: usize,
        read: impl FnOnce(&[u8]) -> R,
    ) -> R {
        // SAFETY: the range is within the span, which the invariant keeps valid and unchanging.
        read(unsafe { slice::from_raw_parts(self.at(offset, len).as_ptr(), len) })
    }

    pub(crate) fn write(&self, offset: usize, bytes: &[u8]) {
        // SAFETY: the range is within the span, which the invariant keeps valid.
        unsafe {
            copy(
                self.at(offset, bytes.len()),
                NonNull::from(bytes).cast(),
                bytes.len(),
            )
        }
    }

    /// The two spans may overlap.
    pub(crate) fn copy_from(&self, offset: usize, source: &Self, source_offset: usize, len: usize) {
        // SAFETY: both ranges are within their spans, which the invariant keeps valid.
        unsafe { copy(self.at(offset, len), source.at(source_offset, len), len) }
    }

    pub(crate) fn fill(&self, offset: usize, len: usize, pattern: &[u8]) {
        // SAFETY: the range is within the span, which the invariant keeps valid and free of other users.
        bulk::fill(
            unsafe { slice::from_raw_parts_mut(self.at(offset, len).as_ptr(), len) },
            pattern,
        );
    }
}

/// # Safety
///
/// Both ranges are valid, and nothing else uses `to` or writes `from` meanwhile. They may overlap.
unsafe fn copy(to: NonNull<u8>, from: NonNull<u8>, len: usize) {
    // SAFETY: the caller's promise, and slices are made only of ranges that are apart.
    unsafe {
        match to.addr().get().abs_diff(from.addr().get()) {
            0 => {}
            distance if distance < len => to.copy_from(from, len),
            _ => bulk::copy(
                slice::from_raw_parts_mut(to.as_ptr(), len),
                slice::from_raw_parts(from.as_ptr(), len),
            ),
        }
    }
}
