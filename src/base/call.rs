//! The OpenCL call that each thread is in.

use std::cell::Cell;

#[derive(Clone, Copy)]
struct Call {
    /// How many entry points this thread has entered.
    serial: u64,
    name: &'static str,
}

thread_local! {
    static CALL: Cell<Call> = const { Cell::new(Call { serial: 0, name: "" }) };
}

pub(crate) fn enter(name: &'static str) {
    CALL.with(|call| {
        let serial = call.get().serial + 1;
        call.set(Call { serial, name });
    });
}

/// The last part of a Rust path.
#[inline(always)]
pub(crate) fn name_of(path: &'static str) -> &'static str {
    let last_colon = path.bytes().rposition(|byte| byte == b':');
    &path[last_colon.map_or(0, |colon| colon + 1)..]
}

/// The name of the OpenCL call in progress.
pub(crate) fn current_call() -> &'static str {
    CALL.get().name
}

/// A number that changes with each call that this thread makes.
pub(crate) fn serial() -> u64 {
    CALL.get().serial
}
