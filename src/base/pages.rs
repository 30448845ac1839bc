//! Pages of host memory that can be mapped at a second address.

use std::ptr::{null_mut, NonNull};

/// # Invariants
///
/// It owns a readable and writable mapping of `len` bytes of shared anonymous memory.
pub(crate) struct Pages {
    start: NonNull<u8>,
    len: usize,
}

// SAFETY: the mapping is only ever removed, which any thread may do.
unsafe impl Send for Pages {}
// SAFETY: shared `Pages` give out only their address.
unsafe impl Sync for Pages {}

impl Pages {
    /// At least `len` bytes of zeros.
    pub fn new(len: usize) -> Option<Self> {
        Self::map(null_mut(), Self::round_up(len)?, 0)
    }

    pub fn round_up(len: usize) -> Option<usize> {
        // SAFETY: it has no preconditions.
        let page_size = unsafe { libc::sysconf(libc::_SC_PAGESIZE) };
        len.checked_next_multiple_of(page_size.try_into().ok()?)
    }

    fn map(address: *mut u8, len: usize, flags: i32) -> Option<Self> {
        let access = libc::PROT_READ | libc::PROT_WRITE;
        let flags = flags | libc::MAP_SHARED | libc::MAP_ANONYMOUS;
        // SAFETY: no caller's flags replace an existing mapping.
        let start = unsafe { libc::mmap(address.cast(), len, access, flags, -1, 0) };
        let start = NonNull::new(start.cast()).filter(|_| start != libc::MAP_FAILED)?;
        // INVARIANT: the mapping is new.
        Some(Self { start, len })
    }

    /// The same pages at another address too, unless anything is there.
    pub fn alias_at(&self, address: usize) -> Option<Self> {
        let wanted = address as *mut u8;
        let alias = Self::map(wanted, self.len, libc::MAP_FIXED_NOREPLACE)
            .filter(|alias| alias.start.as_ptr() == wanted)?;
        let flags = libc::MREMAP_MAYMOVE | libc::MREMAP_FIXED;
        // SAFETY: an old size of zero duplicates a shared mapping, and it replaces only `alias`.
        let moved = unsafe { libc::mremap(self.start.as_ptr().cast(), 0, self.len, flags, wanted) };
        (moved != libc::MAP_FAILED).then_some(alias)
    }

    pub fn start(&self) -> NonNull<u8> {
        self.start
    }

    pub fn len(&self) -> usize {
        self.len
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: by the invariant the mapping is ours.
        unsafe { libc::munmap(self.start.as_ptr().cast(), self.len) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_alias_shares_its_pages_and_replaces_nothing() {
        let pages = Pages::new(5).unwrap();
        let other = Pages::new(5).unwrap();
        assert!(pages.alias_at(other.start().as_ptr() as usize).is_none());

        // No allocator hands out an address this low.
        let alias = pages.alias_at(0x20_0000).unwrap();
        // SAFETY: both mappings have a first byte.
        let read = unsafe {
            pages.start().write_volatile(7);
            drop(pages);
            alias.start().read_volatile()
        };
        assert_eq!(read, 7);
    }
}
