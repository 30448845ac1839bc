//! Locking that carries on after a panic.
//!
//! A panic is caught at the border and becomes an error for one call. Poisoning would make it an
//! error for every later call on the same object as well.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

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
