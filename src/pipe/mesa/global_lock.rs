//! A lock around every call into a driver, which is enabled once a driver that needs it is opened.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard};

use crate::base::sync::Lock;

static IS_ENABLED: AtomicBool = AtomicBool::new(false);
static LOCK: Mutex<()> = Mutex::new(());

pub(super) fn enable() {
    IS_ENABLED.store(true, Ordering::Relaxed);
}

/// Hold the result for one call into a driver.
#[inline(always)]
pub(super) fn take() -> Option<MutexGuard<'static, ()>> {
    IS_ENABLED.load(Ordering::Relaxed).then(wait)
}

#[cold]
fn wait() -> MutexGuard<'static, ()> {
    LOCK.locked()
}
