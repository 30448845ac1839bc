//! Which OpenCL call each entry of a trace belongs under.

use std::cell::Cell;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};

use crate::base::call;

/// One OpenCL call, or one command of a queue, on the thread that serves it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cause {
    pub name: &'static str,
    pub thread: u32,
    id: u64,
    /// The serial number of the OpenCL call during which the cause began.
    call: u64,
}

static THREADS: AtomicU32 = AtomicU32::new(1);
static CAUSES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static THREAD: u32 = THREADS.fetch_add(1, Ordering::Relaxed);
    static CAUSE: Cell<Option<Cause>> = const { Cell::new(None) };
}

impl Cause {
    /// Makes this the cause of the thread's pipe calls, until another begins or the application
    /// calls again.
    pub fn begin(name: &'static str) -> Self {
        let cause = Self {
            name,
            thread: THREAD.with(|&thread| thread),
            id: CAUSES.fetch_add(1, Ordering::Relaxed),
            call: call::serial(),
        };
        CAUSE.set(Some(cause));
        cause
    }

    pub fn current() -> Self {
        match CAUSE.get() {
            Some(cause) if cause.call == call::serial() => cause,
            _ => Self::begin(call::current_call()),
        }
    }
}
