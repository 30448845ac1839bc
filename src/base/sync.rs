//! Locks, and the order in which they are taken.
//!
//! # Order
//!
//! A thread that holds one of these may take only those below it.
//!
//! | Lock | Held while |
//! |---|---|
//! | A queue's executor, taken out of its state | The queue's pipe context is in use |
//! | `RECORDER` | A command is written to a capture, which may read memory back |
//! | `DeviceKernel::compiling` | A variant is compiled, or the kernel's limits are asked for |
//! | `Storage::current` | A range moves between devices |
//! | `Device::helper` | The device's own pipe context is in use; never two devices' at once |
//! | `Reorder::state` | A job moves to the queue's state |
//! | `RawScreen::images`, then `batches`, then `global_lock::LOCK` | A call into a driver whose quirk needs it |
//! | `Monitor::shared` | A queue's lists and counters change; never two queues' at once |
//! | `Event::listeners`, and every other lock | Its own data changes, and no lock is taken |
//!
//! A thread that holds `current` or `helper` never maps a resource that a queue may have bound.
//! zink would have it wait for that queue to flush, which is as if it took the queue's executor.
//!
//! The one exception to the order is `Scheduler::borrow_executor`, which is called with `compiling`
//! held. That is safe because it gives up if the executor is taken, and never waits for it.
//!
//! None of them is held, and the stack is the thread's own, when the application is called back or
//! an object with destructor callbacks is dropped.
//!
//! # Panics
//!
//! A panic is caught before it reaches C, and becomes an error for one call. Poisoning would make
//! it an error for every later call on the same object as well, so these locks ignore it.

use std::sync::PoisonError;
pub(crate) use std::sync::{Condvar, Mutex, MutexGuard};
use std::time::Duration;

pub(crate) trait Lock<T> {
    fn locked(&self) -> MutexGuard<'_, T>;
}

impl<T> Lock<T> for Mutex<T> {
    fn locked(&self) -> MutexGuard<'_, T> {
        self.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub(crate) fn wait<'a, T>(condvar: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
    condvar.wait(guard).unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn wait_timeout<'a, T>(
    condvar: &Condvar,
    guard: MutexGuard<'a, T>,
    timeout: Duration,
) -> MutexGuard<'a, T> {
    let result = condvar.wait_timeout(guard, timeout);
    let (guard, _) = result.unwrap_or_else(PoisonError::into_inner);
    guard
}

/// A value on cache lines of its own.
///
/// An application's thread and a queue's worker run at once, and a line that one writes costs the
/// other a miss. The objects that launches name are aligned alike, apart from their `Arc`'s counts.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Padded<T>(pub T);

impl<T> std::ops::Deref for Padded<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}
