//! The OpenCL call that each thread is in.

use std::cell::Cell;

thread_local! {
    /// How many entry points this thread has entered, and the path of the last.
    static CALL: Cell<(u64, &'static str)> = const { Cell::new((0, "")) };
}

pub(crate) fn enter(path: &'static str) {
    CALL.with(|call| call.set((call.get().0 + 1, path)));
}

/// The C name of the entry point with this Rust path.
pub(crate) fn name_of(path: &'static str) -> &'static str {
    &path[path
        .bytes()
        .rposition(|byte| byte == b':')
        .map_or(0, |colon| colon + 1)..]
}

/// The name of the OpenCL call in progress.
pub(crate) fn current_call() -> &'static str {
    name_of(CALL.get().1)
}

/// A number that changes with each call that this thread makes.
pub(crate) fn serial() -> u64 {
    CALL.get().0
}
