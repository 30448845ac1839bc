//! Host memory that the application, a queue and a device may all reach.

use std::alloc::Layout;
use std::ptr::NonNull;
use std::sync::{Arc, Weak};
use std::{alloc, slice};

use super::bulk;
use super::pages::Pages;

/// A range of host memory, either the application's or Trefoil's own.
///
/// As in OpenCL itself, only the order of commands and events keeps accesses from racing. If an
/// application lets two queues write the same bytes with no event between them, that is a data race
/// and undefined behaviour, which Trefoil neither detects nor prevents.
///
/// # Invariants
///
/// The bytes stay readable and writable for as long as a command or an object may use them. The
/// application orders conflicting accesses to them.
#[derive(Clone)]
pub struct HostMemory {
    start: NonNull<u8>,
    len: usize,
    owner: Option<Arc<Allocation>>,
}

enum Allocation {
    Heap {
        base: NonNull<u8>,
        layout: Layout,
    },
    Pages(Pages),
    /// A driver's buffer, which stays mapped for as long as this is kept.
    #[cfg(feature = "mesa")]
    Map {
        _owner: Box<dyn Send + Sync>,
    },
}

// SAFETY: plain bytes belong to no thread, and by the invariant accesses to them do not race.
unsafe impl Send for HostMemory {}
// SAFETY: as for `Send`.
unsafe impl Sync for HostMemory {}
// SAFETY: an `Allocation` is only ever freed, which any thread may do.
unsafe impl Send for Allocation {}
// SAFETY: a shared `Allocation` allows nothing.
unsafe impl Sync for Allocation {}

impl Drop for Allocation {
    fn drop(&mut self) {
        if let Self::Heap { base, layout } = *self {
            // SAFETY: `HostMemory::zeroed` allocated this pointer with this layout.
            unsafe { alloc::dealloc(base.as_ptr(), layout) }
        }
    }
}

pub(crate) struct AllocationWatch(Weak<Allocation>);

impl AllocationWatch {
    pub fn is_alive(&self) -> bool {
        self.0.strong_count() > 0
    }
}

impl HostMemory {
    /// The alignment of `long16`, OpenCL's largest type.
    pub(crate) const ALIGN: usize = 128;

    /// Zeroed memory, whose pages cost nothing until they are touched. `align` is a power of two.
    pub(crate) fn zeroed(len: usize, align: usize) -> Option<Self> {
        // Aligning by hand lets the allocator use calloc. The tail is for llvmpipe, whose vector
        // loads may run past a buffer's end.
        let size = len.checked_add(align)?.checked_add(Self::ALIGN)?;
        let layout = Layout::from_size_align(size, 1).ok()?;
        // SAFETY: the layout's size is not zero.
        let base = NonNull::new(unsafe { alloc::alloc_zeroed(layout) })?;
        // SAFETY: the offset is less than `align`, which was allocated on top of `len`.
        let start = unsafe { base.add(base.align_offset(align)) };
        // INVARIANT: the owner keeps the bytes alive.
        Some(Self {
            start,
            len,
            owner: Some(Arc::new(Allocation::Heap { base, layout })),
        })
    }

    pub(crate) fn from_pages(pages: Pages) -> Self {
        // INVARIANT: the owner keeps the bytes alive.
        Self {
            start: pages.start(),
            len: pages.len(),
            owner: Some(Arc::new(Allocation::Pages(pages))),
        }
    }

    /// # Safety
    ///
    /// `len` bytes at `start` are readable and writable until `owner` is dropped.
    #[cfg(feature = "mesa")]
    pub(crate) unsafe fn from_map(
        start: NonNull<u8>,
        len: usize,
        owner: Box<dyn Send + Sync>,
    ) -> Self {
        // INVARIANT: the caller's promise.
        Self {
            start,
            len,
            owner: Some(Arc::new(Allocation::Map { _owner: owner })),
        }
    }

    /// The pages that it was made from, if any.
    pub(crate) fn pages(&self) -> Option<&Pages> {
        match self.owner.as_deref()? {
            Allocation::Pages(pages) => Some(pages),
            _ => None,
        }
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

    /// Whether it is on Trefoil's heap, so that the application cannot know it as a buffer's storage.
    pub(crate) fn is_own(&self) -> bool {
        matches!(self.owner.as_deref(), Some(Allocation::Heap { .. }))
    }

    /// Tells later whether Trefoil's allocation still exists, without keeping it.
    pub(crate) fn watch(&self) -> AllocationWatch {
        AllocationWatch(self.owner.as_ref().map_or_else(Weak::new, Arc::downgrade))
    }

    pub(crate) fn address(&self) -> usize {
        self.as_ptr() as usize
    }

    /// Panics if the range is out of bounds.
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
        // SAFETY: the offset is in bounds.
        unsafe { self.start.add(offset) }
    }

    /// Only for bytes that nothing else writes meanwhile: a command's own, or those that a C
    /// application has promised to leave alone. The Rust API's buffers must not be read this way.
    pub(crate) fn with_bytes<R>(
        &self,
        offset: usize,
        len: usize,
        read: impl FnOnce(&[u8]) -> R,
    ) -> R {
        // SAFETY: the range is in bounds, and valid by the invariant.
        read(unsafe { slice::from_raw_parts(self.at(offset, len).as_ptr(), len) })
    }

    pub(crate) fn write(&self, offset: usize, bytes: &[u8]) {
        let to = self.at(offset, bytes.len());
        // SAFETY: the range is in bounds, and valid by the invariant.
        unsafe { bulk::copy_raw(to, NonNull::from(bytes).cast(), bytes.len()) }
    }

    /// The two ranges may overlap.
    pub(crate) fn copy_from(&self, offset: usize, source: &Self, source_offset: usize, len: usize) {
        // SAFETY: both ranges are in bounds, and valid by the invariant.
        unsafe { bulk::copy_raw(self.at(offset, len), source.at(source_offset, len), len) }
    }

    pub(crate) fn fill(&self, offset: usize, len: usize, pattern: &[u8]) {
        // SAFETY: the range is in bounds, and valid by the invariant.
        unsafe { bulk::fill_raw(self.at(offset, len), len, pattern) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_may_overlap_itself() {
        let memory = HostMemory::zeroed(4, 1).unwrap();
        memory.write(0, &[1, 2, 3, 4]);
        memory.copy_from(1, &memory, 0, 3);
        assert_eq!(memory.with_bytes(0, 4, <[u8]>::to_vec), [1, 1, 2, 3]);
    }
}
