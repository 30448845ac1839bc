//! Calling the application back.
//!
//! A thread that waits for a command does its queue's work, and may hold a lock that a callback
//! takes. A worker that stopped in such a callback could also be the one that the waiter depends
//! on. So a queue's callbacks run on a thread of their own, which it starts for the first one.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Condvar, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crate::base::sync::{self, Lock};
use crate::base::{bail, Error, Result};
use crate::core::Status;

/// How deep the callbacks of user events may nest.
const MAX_DEPTH: u32 = 16;
const STACK_SIZE: usize = 8 << 20;

/// A thread's lists are emptied after use and never destroyed, since an exit handler may need them.
type List = RefCell<ManuallyDrop<VecDeque<Callback>>>;

struct Collector {
    is_on: Cell<bool>,
    callbacks: List,
}

thread_local! {
    static IS_CALLBACK_THREAD: Cell<bool> = const { Cell::new(false) };
    static DEPTH: Cell<u32> = const { Cell::new(0) };
    static TOO_DEEP: List = const { RefCell::new(ManuallyDrop::new(VecDeque::new())) };
    static DESTRUCTORS: Collector = const {
        Collector {
            is_on: Cell::new(false),
            callbacks: RefCell::new(ManuallyDrop::new(VecDeque::new())),
        }
    };
}

pub(in crate::core) type Callback = Box<dyn FnOnce() + Send>;
/// Is told how an event has ended.
pub(super) type Wakeup = Box<dyn FnOnce(Status) + Send>;

/// What the progress of some events has triggered, to be run once no lock is held.
#[derive(Default)]
pub(super) struct Due {
    /// Trefoil's own, which let other commands go on and never block.
    pub wakeups: Vec<(Wakeup, Status)>,
    /// The application's.
    pub callbacks: Vec<Callback>,
}

impl Due {
    pub fn wake_dependents(&mut self) {
        for (wakeup, status) in self.wakeups.drain(..) {
            wakeup(status);
        }
    }
}

pub(super) fn is_callback_thread() -> bool {
    IS_CALLBACK_THREAD.get()
}

/// Runs a destructor callback now, unless its object is dying within [`collect_destructors`].
pub(in crate::core) fn run_destructor(callback: Callback) {
    DESTRUCTORS.with(|collector| {
        if collector.is_on.get() {
            collector.callbacks.borrow_mut().push_back(callback);
        } else {
            callback();
        }
    });
}

/// Runs `release`, and puts the destructor callbacks that it triggers at the front of `due`.
pub(super) fn collect_destructors(due: &mut Due, release: impl FnOnce(&mut Due)) {
    DESTRUCTORS.with(|collector| {
        collector.is_on.set(true);
        release(due);
        collector.is_on.set(false);
        let mut collected = collector.callbacks.borrow_mut();
        if !collected.is_empty() {
            due.callbacks.splice(..0, std::mem::take(&mut **collected));
        }
    });
}

/// Runs a user event's callbacks on this thread. Each may end another user event, and so on for
/// ever, so from some depth on they wait until the one before has returned.
pub(super) fn run_nested(callbacks: Vec<Callback>) {
    let depth = DEPTH.get();
    if depth == MAX_DEPTH {
        return TOO_DEEP.with_borrow_mut(|later| later.extend(callbacks));
    }
    DEPTH.set(depth + 1);
    for callback in callbacks {
        callback();
    }
    while let Some(callback) = TOO_DEEP.with_borrow_mut(|later| later.pop_front()) {
        callback();
    }
    TOO_DEEP.with_borrow_mut(|later| later.shrink_to_fit());
    DEPTH.set(depth);
}

/// How long a waiter gives one of a queue's callbacks to return.
///
/// An application whose callbacks block until the wait is over will do that again, so each wait in
/// vain shortens the next. But the callback may only have been slow, so that wears off.
#[derive(Default)]
struct Grace {
    /// When the first of the recent waits was given up, and how many have been.
    given_up: Option<(Instant, u32)>,
}

impl Grace {
    const FULL: Duration = Duration::from_millis(500);
    const LEAST: Duration = Duration::from_micros(200);
    const RESTORED_AFTER: Duration = Duration::from_secs(10);

    fn at(&mut self, now: Instant) -> Duration {
        self.given_up
            .take_if(|(first, _)| now - *first >= Self::RESTORED_AFTER);
        let count = self.given_up.map_or(0, |(_, count)| count);
        Self::LEAST.max(Self::FULL / 8u32.saturating_pow(count))
    }

    fn give_up(&mut self, now: Instant) {
        self.given_up.get_or_insert((now, 0)).1 += 1;
    }
}

#[derive(Default)]
struct State {
    waiting: VecDeque<Callback>,
    /// How many have returned.
    returned: u64,
    /// What `returned` was when a wait was last given up.
    stalled_at: Option<u64>,
    grace: Grace,
    thread: Option<JoinHandle<()>>,
    closed: bool,
}

/// Runs one queue's callbacks, in order.
#[derive(Default)]
pub(super) struct CallbackThread {
    /// How many have been posted and have not returned. It changes with `state` locked.
    outstanding: AtomicUsize,
    state: Mutex<State>,
    posted: Condvar,
    returned: Condvar,
}

impl CallbackThread {
    pub fn outstanding(&self) -> usize {
        self.outstanding.load(Ordering::Acquire)
    }

    /// Starts the thread, unless it has been.
    pub fn start(self: &Arc<Self>) -> Result<()> {
        self.start_locked(&mut self.state.locked())
    }

    fn start_locked(self: &Arc<Self>, state: &mut State) -> Result<()> {
        if state.thread.is_none() && !state.closed {
            let this = self.clone();
            let builder = thread::Builder::new()
                .name("trefoil:notify".into())
                .stack_size(STACK_SIZE);
            match builder.spawn(move || this.run()) {
                Ok(thread) => state.thread = Some(thread),
                Err(error) => bail!(OutOfHostMemory, "no thread for callbacks started: {error}"),
            }
        }
        Ok(())
    }

    /// If the thread cannot be started, the callbacks wait until it can be, or until `close`.
    #[inline]
    pub fn post(self: &Arc<Self>, callbacks: Vec<Callback>) -> Result<()> {
        if callbacks.is_empty() {
            return Ok(());
        }
        let mut state = self.state.locked();
        self.outstanding
            .fetch_add(callbacks.len(), Ordering::Release);
        state.waiting.extend(callbacks);
        self.posted.notify_one();
        self.start_locked(&mut state)
    }

    fn run(&self) {
        IS_CALLBACK_THREAD.set(true);
        let mut state = self.state.locked();
        loop {
            if let Some(callback) = state.waiting.pop_front() {
                drop(state);
                _ = Error::catching(|| {
                    callback();
                    Ok(())
                });
                state = self.state.locked();
                state.returned += 1;
                self.outstanding.fetch_sub(1, Ordering::Release);
                self.returned.notify_all();
            } else if state.closed {
                return;
            } else {
                state = sync::wait(&self.posted, state);
            }
        }
    }

    /// Waits for the callbacks so far, as programs expect though OpenCL does not promise it. It
    /// gives up on one that does not return, which may be waiting for the caller.
    #[inline]
    pub fn catch_up(self: &Arc<Self>) {
        if self.outstanding() != 0 && !is_callback_thread() {
            self.wait_while_they_return();
        }
    }

    fn wait_while_they_return(self: &Arc<Self>) {
        let mut state = self.state.locked();
        if self.start_locked(&mut state).is_err() {
            return;
        }
        let goal = state.returned + self.outstanding() as u64;
        while state.returned < goal && state.stalled_at != Some(state.returned) {
            let before = state.returned;
            let start = Instant::now();
            let timeout = state.grace.at(start);
            state = sync::wait_timeout(&self.returned, state, timeout);
            if state.returned == before && start.elapsed() >= timeout {
                state.stalled_at = Some(before);
                state.grace.give_up(start);
            }
        }
    }

    /// Lets the thread end once it has run them all, and waits for that if it has already.
    pub fn close(&self) {
        let mut state = self.state.locked();
        state.closed = true;
        self.posted.notify_one();
        let thread = state.thread.take();
        drop(state);
        match (thread, self.outstanding()) {
            (Some(thread), 0) => _ = thread.join(),
            // No thread could be started for them, and no command depends on the caller any more.
            (None, 1..) => self.run(),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grace_shrinks_with_each_wait_in_vain_and_comes_back() {
        let start = Instant::now();
        let mut grace = Grace::default();
        assert_eq!(grace.at(start), Grace::FULL);
        grace.give_up(start);
        assert_eq!(grace.at(start), Grace::FULL / 8);

        let later = start + Grace::RESTORED_AFTER / 2;
        (0..100).for_each(|_| grace.give_up(later));
        assert_eq!(grace.at(later), Grace::LEAST);
        assert_eq!(grace.at(start + Grace::RESTORED_AFTER), Grace::FULL);
    }
}
