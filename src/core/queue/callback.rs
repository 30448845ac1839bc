//! Callbacks whose time has come, and running them once no lock is held.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;

/// How deep the callbacks of user events may nest.
const MAX_DEPTH: u32 = 16;

thread_local! {
    static IS_RUNNING: Cell<bool> = const { Cell::new(false) };
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    /// The list is emptied after use and never destroyed, since an exit handler may need it.
    static TOO_DEEP: RefCell<ManuallyDrop<VecDeque<Callback>>> =
        const { RefCell::new(ManuallyDrop::new(VecDeque::new())) };
}

pub(super) struct Callback(Box<dyn FnOnce() + Send>);

impl Callback {
    pub fn new(call: impl FnOnce() + Send + 'static) -> Self {
        Self(Box::new(call))
    }

    pub fn run(self) {
        (self.0)()
    }
}

/// Whether this thread is within a callback that a queue called.
pub(super) fn is_running() -> bool {
    IS_RUNNING.get()
}

/// Runs a queue's callbacks.
pub(super) fn run_all(due: Vec<Callback>) {
    let outer = IS_RUNNING.replace(true);
    for callback in due {
        callback.run();
    }
    IS_RUNNING.set(outer);
}

/// Runs a user event's callbacks. Each may end another user event, and so on for ever, so from some
/// depth on they wait until the one before has returned.
pub(super) fn run_nested(due: Vec<Callback>) {
    let depth = DEPTH.get();
    if depth == MAX_DEPTH {
        return TOO_DEEP.with_borrow_mut(|later| later.extend(due));
    }
    DEPTH.set(depth + 1);
    for callback in due {
        callback.run();
    }
    while let Some(callback) = TOO_DEEP.with_borrow_mut(|later| later.pop_front()) {
        callback.run();
    }
    TOO_DEEP.with_borrow_mut(|later| later.shrink_to_fit());
    DEPTH.set(depth);
}
