//! The lock round a queue's state, and who sleeps on it and who wakes them.
//!
//! Steps are taken by the queue's *worker*, and by *waiters*: the application's threads that would
//! otherwise block. Waking a thread costs more than a launch. So while commands keep coming, the
//! worker polls on a timer rather than being woken, and it leaves the work alone while the
//! application keeps doing it by waiting. Once the queue is quiet the worker sleeps.
//!
//! One rule keeps wake-ups from being lost: a thread that has had the executor or taken a step
//! either asks for another step or calls [`Locked::leave_to_others`]. `model.rs` checks that.

use std::ops::{Deref, DerefMut};
use std::time::Duration;

use super::state::{Demand, Parts, State};
use super::sync::{self, Condvar, Lock, Mutex, MutexGuard, Padded};

pub(super) const POLL_INTERVAL: Duration = Duration::from_micros(500);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum WorkerState {
    #[default]
    Running,
    /// Waiting for [`POLL_INTERVAL`] at most.
    Polling,
    /// Waiting to be woken.
    Sleeping,
    Exited,
}

#[derive(Default)]
struct Threads {
    worker: WorkerState,
    /// The last job to have been admitted when the worker last began to poll.
    last_polled: u64,
    waiters: usize,
    /// A waiter has just returned, and so will probably be back.
    had_waiter: bool,
    /// The lowest job that a sleeping thread waits for.
    awaited: Option<u64>,
}

pub(super) struct Monitor<P: Parts> {
    shared: Padded<Mutex<(State<P>, Threads)>>,
    worker_wakeup: Condvar,
    waiter_wakeup: Condvar,
}

impl<P: Parts> Monitor<P> {
    pub fn new(state: State<P>) -> Self {
        Self {
            shared: Padded(Mutex::new((state, Threads::default()))),
            worker_wakeup: Condvar::new(),
            waiter_wakeup: Condvar::new(),
        }
    }

    pub fn lock(&self) -> Locked<'_, P> {
        Locked {
            monitor: self,
            guard: self.shared.locked(),
        }
    }
}

/// The state, with its lock held.
pub(super) struct Locked<'a, P: Parts> {
    monitor: &'a Monitor<P>,
    guard: MutexGuard<'a, (State<P>, Threads)>,
}

impl<P: Parts> Deref for Locked<'_, P> {
    type Target = State<P>;

    fn deref(&self) -> &State<P> {
        &self.guard.0
    }
}

impl<P: Parts> DerefMut for Locked<'_, P> {
    fn deref_mut(&mut self) -> &mut State<P> {
        &mut self.guard.0
    }
}

/// Waking.
impl<P: Parts> Locked<'_, P> {
    fn threads(&mut self) -> &mut Threads {
        &mut self.guard.1
    }

    pub fn worker(&self) -> WorkerState {
        self.guard.1.worker
    }

    fn wake_worker(&mut self) {
        self.threads().worker = WorkerState::Running;
        self.monitor.worker_wakeup.notify_one();
    }

    /// Makes sure that the work is looked at soon, which costs nothing while the worker is polling.
    pub fn wake_soon(&mut self) {
        if self.worker() == WorkerState::Sleeping && self.has_work() {
            self.wake_worker();
        }
    }

    /// Has the work looked at now.
    pub fn wake_now(&mut self) {
        if self.has_work() {
            self.threads().had_waiter = false;
            self.wake_waiters();
            if let WorkerState::Sleeping | WorkerState::Polling = self.worker() {
                self.wake_worker();
            }
        }
    }

    pub fn wake_waiters(&mut self) {
        if self.threads().awaited.take().is_some() {
            self.monitor.waiter_wakeup.notify_all();
        }
    }

    /// Wakes the waiters if the job of one of them has been retired.
    pub fn wake_satisfied_waiters(&mut self) {
        let retired = self.progress().retired;
        if self.threads().awaited.is_some_and(|goal| goal <= retired) {
            self.wake_waiters();
        }
    }

    /// For a thread that stops taking steps.
    pub fn leave_to_others(&mut self) {
        self.wake_waiters();
        self.wake_soon();
    }
}

/// Letting go of the lock.
impl<P: Parts> Locked<'_, P> {
    pub fn demand(&self, goal: u64) -> Demand {
        Demand {
            goal,
            has_waiters: self.guard.1.waiters > 0,
        }
    }

    #[inline]
    pub fn unlocked<T>(self, work: impl FnOnce() -> T) -> (Self, T) {
        let monitor = self.monitor;
        drop(self);
        let result = work();
        (monitor.lock(), result)
    }

    /// Runs `serve` as one of the waiters, to whom the worker leaves the work.
    #[inline]
    pub fn serve_as_waiter(mut self, serve: impl FnOnce(Self) -> Self) -> Self {
        self.threads().waiters += 1;
        self = serve(self);
        self.threads().waiters -= 1;
        self.threads().had_waiter = true;
        self.leave_to_others();
        self
    }

    /// Sleeps until job `goal` is retired, there may be a step to take, or the time is up.
    pub fn await_job(mut self, goal: u64, timeout: Option<Duration>) -> Self {
        let awaited = &mut self.threads().awaited;
        *awaited = Some(awaited.map_or(goal, |other| other.min(goal)));
        let wakeup = &self.monitor.waiter_wakeup;
        self.sleep(wakeup, timeout)
    }

    fn sleep(mut self, wakeup: &Condvar, timeout: Option<Duration>) -> Self {
        self.guard = match timeout {
            Some(timeout) => sync::wait_timeout(wakeup, self.guard, timeout),
            None => sync::wait(wakeup, self.guard),
        };
        self
    }

    /// Runs `serve` whenever there may be work that no waiter is doing, until the queue is over.
    pub fn serve_as_worker(mut self, mut serve: impl FnMut(Self) -> Self) -> Self {
        loop {
            let had_waiter = std::mem::take(&mut self.threads().had_waiter);
            if self.threads().waiters == 0 && !had_waiter {
                self = serve(self);
            }
            self.wake_waiters();
            if self.is_over() {
                self.threads().worker = WorkerState::Exited;
                return self;
            }

            let admitted = self.progress().admitted;
            let threads = self.threads();
            let polls = std::mem::replace(&mut threads.last_polled, admitted) != admitted;
            let timeout = (polls || had_waiter).then_some(POLL_INTERVAL);
            threads.worker = timeout.map_or(WorkerState::Sleeping, |_| WorkerState::Polling);
            let wakeup = &self.monitor.worker_wakeup;
            self = self.sleep(wakeup, timeout);
            self.threads().worker = WorkerState::Running;
        }
    }
}
