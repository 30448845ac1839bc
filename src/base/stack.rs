//! A roomy stack for calls into a driver.
//!
//! The application's threads do their queues' work, and may have very little stack. A driver may
//! run a whole compiler on it, and llvmpipe keeps a kernel's private memory there.
//!
//! The application is never called back on this stack: runtimes such as Go's and Java's check that
//! they are within their thread's own.

use std::cell::Cell;

use corosensei::stack::DefaultStack;

use super::fenv;

/// Only the pages that are touched cost anything.
const SIZE: usize = 64 << 20;

thread_local! {
    static SPARE: Cell<Option<DefaultStack>> = const { Cell::new(None) };
}

/// Runs `work` in the default floating-point environment and on this thread's spare stack, or where
/// it is if there is no memory for one.
pub(crate) fn with_room<T>(work: impl FnOnce() -> T) -> T {
    let _saved = fenv::enter_default();
    // An exit handler runs after the thread's own values have been destroyed.
    let spare = SPARE.try_with(Cell::take).ok().flatten();
    let Some(mut stack) = spare.or_else(|| DefaultStack::new(SIZE).ok()) else {
        return work();
    };
    let result = corosensei::on_stack(&mut stack, work);
    _ = SPARE.try_with(|spare| spare.set(Some(stack)));
    result
}
