//! Copies and fills of host memory, which one core cannot do at the memory's speed.

use std::sync::{LazyLock, Mutex};
use std::thread;

use crate::base::sync::Lock;

/// The least that repays starting a thread.
const SHARE: usize = 2 << 20;
/// More than this would only wait for the memory.
const MAX_THREADS: usize = 8;
/// A fill copies from a run of patterns this long, which stays in the first cache.
const RUN: usize = 16 << 10;

/// Calls `work` with each part of `bytes` and its offset, which is a multiple of `step`.
fn share_out(bytes: &mut [u8], step: usize, work: impl Fn(usize, &mut [u8]) + Sync) {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| thread::available_parallelism().map_or(1, usize::from));
    let threads = match bytes.len() / SHARE {
        0 | 1 => return work(0, bytes),
        shares => shares.min(*CORES).min(MAX_THREADS),
    };
    let size = bytes.len().div_ceil(threads).next_multiple_of(step);
    let parts = Mutex::new(bytes.chunks_mut(size).enumerate());
    let take_parts = || {
        std::iter::from_fn(|| parts.locked().next())
            .for_each(|(index, part)| work(index * size, part))
    };
    thread::scope(|scope| {
        // A thread that fails to start leaves its part to the others.
        (1..threads).for_each(|_| {
            _ = thread::Builder::new()
                .name("trefoil:copy".into())
                .spawn_scoped(scope, take_parts)
        });
        take_parts();
    });
}

/// Panics unless the two are of one length.
pub(crate) fn copy(to: &mut [u8], from: &[u8]) {
    assert_eq!(to.len(), from.len());
    share_out(to, 4096, |offset, part| {
        part.copy_from_slice(&from[offset..][..part.len()])
    });
}

/// Repeats a pattern, which is not empty, from the first byte on.
pub(crate) fn fill(to: &mut [u8], pattern: &[u8]) {
    let run = pattern.repeat(to.len().min(RUN).div_ceil(pattern.len()).max(1));
    share_out(to, run.len(), |_, part| {
        part.chunks_mut(run.len())
            .for_each(|to| to.copy_from_slice(&run[..to.len()]))
    });
}
