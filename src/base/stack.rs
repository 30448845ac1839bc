//! A large stack for calls into a driver.
//!
//! The application's threads do their queues' work, and may have very little stack. A driver may
//! run a whole compiler on it, and llvmpipe keeps a kernel's private memory there.
//!
//! The application is never called back on this stack: runtimes such as Go's and Java's check that
//! they are within their thread's own.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

use memmap2::{MmapMut, MmapOptions};

use super::{bail, fenv, Result};

/// Only the pages that are touched cost anything.
const SIZE: usize = 64 << 20;

/// The inaccessible end of the stack. It is a whole number of pages everywhere.
const GUARD_SIZE: usize = 64 << 10;

thread_local! {
    static SPARE: Cell<Option<MmapMut>> = const { Cell::new(None) };
}

fn new_stack() -> Option<MmapMut> {
    let mut stack = MmapOptions::new().len(SIZE).stack().map_anon().ok()?;
    // SAFETY: the pages are the mapping's own, and it is never read as a slice.
    let status = unsafe { libc::mprotect(stack.as_mut_ptr().cast(), GUARD_SIZE, libc::PROT_NONE) };
    (status == 0).then_some(stack)
}

/// Runs `work` in the default floating-point environment and on this thread's spare stack. Fails if
/// there is no memory for one, since the driver might overflow the thread's own.
pub(crate) fn with_room<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    let _saved = fenv::enter_default();
    // An exit handler runs after the thread's own values have been destroyed.
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let Some(mut stack) = spare.or_else(new_stack) else {
        bail!(
            OutOfHostMemory,
            "the host could not map a stack of {SIZE} bytes for the driver"
        );
    };
    let caught = || panic::catch_unwind(AssertUnwindSafe(work));
    // SAFETY: the mapping is aligned to a page and has no other user, and `caught` does not unwind.
    let result = unsafe { psm::on_stack(stack.as_mut_ptr(), SIZE, caught) };
    _ = SPARE.try_with(|spare| spare.set(Some(stack)));
    result.unwrap_or_else(|panic| panic::resume_unwind(panic))
}
