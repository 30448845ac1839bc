//! Calling drivers one thread at a time, from when one is opened that needs it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use crate::base::sync::Lock;

static ARE_TAKEN: AtomicBool = AtomicBool::new(false);
static TURN: Mutex<()> = Mutex::new(());

pub(super) fn require() {
    ARE_TAKEN.store(true, Ordering::Relaxed);
}

/// To be held round one call into a driver.
#[inline(always)]
pub(super) fn take() -> Option<MutexGuard<'static, ()>> {
    ARE_TAKEN.load(Ordering::Relaxed).then(wait)
}

#[cold]
fn wait() -> MutexGuard<'static, ()> {
    TURN.locked()
}
