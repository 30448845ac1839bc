//! Copies and fills of host memory, in parallel, since one core cannot saturate memory.

use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::LazyLock;
use std::thread;

/// The smallest part that is worth starting a thread for.
const BYTES_PER_THREAD: usize = 2 << 20;
/// More than this would only wait for the memory.
const MAX_THREADS: usize = 8;
/// A fill copies from a run of patterns this long, which stays in the L1 cache.
const RUN: usize = 16 << 10;
const PAGE: usize = 4096;

/// A pointer that the threads of one copy share.
#[derive(Clone, Copy)]
struct Shared(NonNull<u8>);

// SAFETY: plain bytes belong to no thread, and each thread of a copy is given a part of its own.
unsafe impl Sync for Shared {}

impl Shared {
    fn at(&self, offset: usize) -> *mut u8 {
        self.0.as_ptr().wrapping_add(offset)
    }
}

/// Splits `len` bytes at multiples of `align`, and calls `work` with each part's offset and length.
fn in_parallel(len: usize, align: usize, work: impl Fn(usize, usize) + Sync) {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    if len < 2 * BYTES_PER_THREAD {
        return work(0, len);
    }
    let threads = (len / BYTES_PER_THREAD).min(*CORES).min(MAX_THREADS);
    let part = len.div_ceil(threads).next_multiple_of(align);
    let next = AtomicUsize::new(0);
    let take_parts = || loop {
        let offset = next.fetch_add(part, Ordering::Relaxed);
        if offset >= len {
            break;
        }
        work(offset, part.min(len - offset));
    };
    thread::scope(|scope| {
        for _ in 1..threads {
            // A thread that fails to start leaves its part to the others.
            let builder = thread::Builder::new().name("trefoil:copy".into());
            _ = builder.spawn_scoped(scope, take_parts);
        }
        take_parts();
    });
}

/// # Safety
///
/// `len` bytes are valid at both pointers, no other thread's access conflicts with the copy, and no
/// reference covers the bytes at `to` unless `to` was derived from it. The ranges may overlap.
pub(super) unsafe fn copy_raw(to: NonNull<u8>, from: NonNull<u8>, len: usize) {
    let distance = to.addr().get().abs_diff(from.addr().get());
    if distance == 0 {
        return;
    }
    if distance < len {
        // SAFETY: the caller's promise, and this copy allows an overlap.
        return unsafe { to.copy_from(from, len) };
    }
    let to = Shared(to);
    let from = Shared(from);
    in_parallel(len, PAGE, |offset, len| {
        // SAFETY: each part lies within the two ranges, which are apart.
        unsafe { std::ptr::copy_nonoverlapping(from.at(offset), to.at(offset), len) }
    });
}

/// Repeats a pattern, which is not empty, from the first byte on.
///
/// # Safety
///
/// As for the destination of [`copy_raw`].
pub(super) unsafe fn fill_raw(to: NonNull<u8>, len: usize, pattern: &[u8]) {
    let run = pattern.repeat(len.min(RUN).div_ceil(pattern.len()).max(1));
    let to = Shared(to);
    in_parallel(len, run.len(), |offset, len| {
        for done in (0..len).step_by(run.len()) {
            let count = run.len().min(len - done);
            // SAFETY: these bytes lie within the part, and `run` is an allocation of its own.
            unsafe { std::ptr::copy_nonoverlapping(run.as_ptr(), to.at(offset + done), count) }
        }
    });
}

/// Panics unless the two are of one length.
pub(crate) fn copy(to: &mut [u8], from: &[u8]) {
    let len = to.len();
    assert_eq!(len, from.len());
    // SAFETY: both slices have `len` bytes.
    unsafe { copy_raw(NonNull::from(to).cast(), NonNull::from(from).cast(), len) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_of_a_fill_and_of_a_copy_meet() {
        for len in [0, 5, RUN + 1, 2 * BYTES_PER_THREAD + 7] {
            let mut filled = vec![0; len + 1];
            // SAFETY: the vector has more than `len` bytes.
            unsafe { fill_raw(NonNull::from(&mut filled[..]).cast(), len, &[1, 2, 3]) };
            let mut expected = [1, 2, 3].repeat(len / 3 + 1);
            expected.truncate(len);
            expected.push(0);
            assert!(filled == expected, "a fill of {len}");

            let mut copied = vec![0; len + 1];
            copy(&mut copied[..len], &filled[..len]);
            assert!(copied == expected, "a copy of {len}");
        }
    }
}
