//! Taking a queue's steps, on whichever thread is there to do it.
//!
//! `state.rs` chooses each step, `wake.rs` has the threads sleep and wake, and [`Work`] does the
//! slow part of a step, without the lock. Nothing of the application's is called or dropped with
//! the lock held or with the executor taken.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::state::{Mode, Parts, State, Step};
use super::wake::{Locked, Monitor, WorkerState, POLL_INTERVAL};
use crate::base::{Error, Result};

/// An application that is this many batches ahead waits for the queue to halve that.
pub(super) const BACKLOG_BATCHES: u64 = 8;
/// That wait ends if no job does in this time, since the running one may wait for the application.
const BACKLOG_TIMEOUT: Duration = Duration::from_millis(100);

/// What the steps consist of. `work.rs` does them on a driver, and `model.rs` on a model of one.
pub(crate) trait Work: Parts + Sized {
    /// Tells a job its number. This and the next three are called with the lock held.
    fn set_number(job: &Self::Job, number: u64);
    /// Whether the first pending job can run. If not, [`Scheduler::wake_now`] will be called.
    fn is_ready(scheduler: &Arc<Scheduler<Self>>, job: &mut Self::Job) -> bool;
    /// Whether it has been found to wait for something that is not its own queue's doing.
    fn is_blocked(job: &Self::Job) -> bool;
    fn fail(job: &Self::Job, error: &Error);

    /// Gives the failure that no event reports.
    fn execute(&self, executor: &mut Self::Executor, job: &Self::Job) -> Result<()>;
    fn flush_waits(executor: &Self::Executor) -> bool;
    /// Gives no fence if the driver has had no work since the last time.
    fn submit(&self, executor: &mut Self::Executor) -> Result<Option<Self::Fence>>;
    /// Says whether the fence has signalled.
    fn wait(&self, fence: &Self::Fence, timeout: Duration) -> Result<bool>;
    fn finish(&self, executor: &mut Self::Executor, fence: Self::Fence) -> Result<()>;
    /// Empties the list, even if it fails.
    fn retire(&self, jobs: &mut Vec<Self::Job>) -> Result<()>;
    fn destroy(&self, executor: &mut Self::Executor, objects: Vec<Self::Object>);

    /// Whether the process is exiting, so that the worker starts nothing more.
    fn is_halted(&self) -> bool;
}

pub(crate) struct Scheduler<W: Work> {
    pub work: W,
    monitor: Monitor<W>,
    /// The last job to be retired before a wait for the backlog was given up.
    stalled_at: AtomicU64,
}

/// Giving the queue work.
impl<W: Work> Scheduler<W> {
    pub(super) fn new(work: W, mode: Mode, executor: W::Executor) -> Arc<Self> {
        Arc::new(Self {
            work,
            monitor: Monitor::new(State::new(mode, executor)),
            stalled_at: AtomicU64::new(u64::MAX),
        })
    }

    /// Gives a job its number. If the driver only records, and the caller `may_record`, the caller
    /// has it do that at once.
    #[inline]
    pub(super) fn admit(self: &Arc<Self>, job: W::Job, may_record: bool) -> u64 {
        let mut state = self.monitor.lock();
        let number = state.progress().admitted + 1;
        W::set_number(&job, number);
        state.admit(job);
        if may_record {
            state = self.record_pending(state);
        }
        state.wake_soon();
        number
    }

    /// Counts a job that an out-of-order queue holds back, for which the worker has to stay.
    pub(super) fn hold_back(&self) {
        self.monitor.lock().hold_back();
    }

    /// Gives such a job its number, and leaves it to the worker.
    pub(super) fn admit_held_back(&self, job: W::Job) {
        let mut state = self.monitor.lock();
        W::set_number(&job, state.progress().admitted + 1);
        state.stop_holding_back();
        state.admit(job);
        state.wake_now();
    }

    pub(crate) fn defer_destroy(&self, object: W::Object) {
        let mut state = self.monitor.lock();
        if state.worker() != WorkerState::Exited {
            state.destroy_later(object);
            state.wake_soon();
        }
    }

    /// Uses the executor between two steps, if it is free.
    pub(super) fn borrow_executor<T>(&self, work: impl FnOnce(&mut W::Executor) -> T) -> Option<T> {
        let state = Some(self.monitor.lock()).filter(|state| state.is_executor_free())?;
        let (mut state, result) = Self::with_executor(state, work);
        state.leave_to_others();
        Some(result)
    }

    /// Has the work looked at now.
    pub(super) fn wake_now(&self) {
        self.monitor.lock().wake_now();
    }

    /// Lets the worker exit once the queue is idle, and says whether it is already.
    pub(super) fn close(&self) -> bool {
        let mut state = self.monitor.lock();
        state.close();
        state.wake_now();
        state.is_over()
    }

    pub(super) fn inspect<T>(&self, look: impl FnOnce(&State<W>) -> T) -> T {
        look(&self.monitor.lock())
    }
}

/// Serving it.
impl<W: Work> Scheduler<W> {
    /// Returns once job `goal` is retired.
    pub(super) fn run_until(self: &Arc<Self>, goal: u64) {
        drop(self.serve_until(self.monitor.lock(), goal));
    }

    /// Returns once every job so far is retired, with the first failure that no event has reported.
    pub(super) fn run_all(self: &Arc<Self>) -> Option<Error> {
        let state = self.monitor.lock();
        let last = state.progress().admitted;
        self.serve_until(state, last).take_unreported()
    }

    fn serve_until<'a>(self: &Arc<Self>, state: Locked<'a, W>, goal: u64) -> Locked<'a, W> {
        state.serve_as_waiter(|mut state| {
            while state.progress().retired < goal {
                state = match self.next_step(&mut state, goal) {
                    Some(step) => self.take(state, step),
                    None => state.await_job(goal, None),
                };
            }
            state
        })
    }

    /// The body of the worker's thread, which returns once the queue is closed and idle.
    pub(super) fn run_worker(self: &Arc<Self>) {
        let mut state = self.monitor.lock().serve_as_worker(|mut state| {
            while !self.work.is_halted() {
                let Some(step) = self.next_step(&mut state, u64::MAX) else {
                    break;
                };
                state = self.take(state, step);
            }
            state
        });
        let executor = state.take_executor();
        drop(state);
        drop(executor);
    }

    /// Bounds the memory of an application that never waits. The caller does none of the work,
    /// since a kernel may be waiting for it.
    pub(super) fn wait_for_backlog(&self) {
        let backlog = BACKLOG_BATCHES * W::BATCH;
        let mut state = self.monitor.lock();
        if state.progress().admitted - state.progress().retired < backlog {
            return;
        }
        let goal = state.progress().admitted - backlog / 2;
        state.wake_now();
        loop {
            let retired = state.progress().retired;
            let is_blocked = state.pending().front().is_some_and(W::is_blocked);
            if retired >= goal || is_blocked || self.stalled_at.load(Ordering::Relaxed) == retired {
                return;
            }
            let start = Instant::now();
            state = state.await_job(goal, Some(BACKLOG_TIMEOUT));
            if state.progress().retired == retired && start.elapsed() >= BACKLOG_TIMEOUT {
                self.stalled_at.store(retired, Ordering::Relaxed);
            }
        }
    }

    /// For a halted queue: waits for what the driver has been given, and for as long as `is_busy`,
    /// until the deadline at most.
    pub(super) fn drain(self: &Arc<Self>, deadline: Instant, is_busy: impl Fn() -> bool) {
        while Instant::now() < deadline {
            let state = self.monitor.lock();
            let is_served = match state.worker() {
                WorkerState::Running => true,
                WorkerState::Polling | WorkerState::Sleeping => !state.is_executor_free(),
                WorkerState::Exited => false,
            };
            if let Some(step) = state.next_fence_step() {
                self.take(state, step).leave_to_others();
            } else if is_served || is_busy() {
                state.unlocked(|| std::thread::sleep(POLL_INTERVAL));
            } else {
                return;
            }
        }
    }
}

/// The steps.
impl<W: Work> Scheduler<W> {
    fn next_step(self: &Arc<Self>, state: &mut Locked<'_, W>, goal: u64) -> Option<Step> {
        let demand = state.demand(goal);
        state.next_step(demand, |job| W::is_ready(self, job))
    }

    fn take<'a>(self: &Arc<Self>, state: Locked<'a, W>, step: Step) -> Locked<'a, W> {
        match step {
            Step::Retire => self.retire(state),
            Step::Destroy => self.destroy(state),
            Step::Execute => self.execute(state),
            Step::Submit => self.submit(state),
            Step::WaitForFence => self.wait_for_fence(state),
            Step::Finish => self.finish_batch(state),
        }
    }

    /// Executes pending jobs for as long as that takes no waiting.
    fn record_pending<'a>(self: &Arc<Self>, mut state: Locked<'a, W>) -> Locked<'a, W> {
        while let Some(step) = state.next_recording_step(|job| W::is_ready(self, job)) {
            state = self.take(state, step);
        }
        state.wake_waiters();
        state
    }

    #[inline]
    fn with_executor<T>(
        mut state: Locked<'_, W>,
        work: impl FnOnce(&mut W::Executor) -> T,
    ) -> (Locked<'_, W>, T) {
        let mut executor = state.take_executor();
        let (mut state, result) = state.unlocked(|| work(&mut executor));
        state.return_executor(executor);
        (state, result)
    }

    fn destroy<'a>(&self, mut state: Locked<'a, W>) -> Locked<'a, W> {
        let objects = state.begin_destroy();
        Self::with_executor(state, |executor| self.work.destroy(executor, objects)).0
    }

    fn execute<'a>(&self, mut state: Locked<'a, W>) -> Locked<'a, W> {
        let job = state.begin_execute();
        let (mut state, (result, flush_waits)) = Self::with_executor(state, |executor| {
            (self.work.execute(executor, &job), W::flush_waits(executor))
        });
        state.end_execute(job, flush_waits);
        result.unwrap_or_else(|error| state.keep_unreported(error));
        state
    }

    fn submit<'a>(&self, state: Locked<'a, W>) -> Locked<'a, W> {
        let (mut state, result) = Self::with_executor(state, |executor| self.work.submit(executor));
        let fence = Self::or_fail_in_flight(&mut state, result).flatten();
        state.end_submit(fence);
        state
    }

    /// If the batch is still running afterwards, this gives the driver the next one.
    fn wait_for_fence<'a>(self: &Arc<Self>, mut state: Locked<'a, W>) -> Locked<'a, W> {
        let wait = state.begin_fence_wait();
        if state.is_executor_free() {
            state.wake_waiters();
        }
        let (mut state, result) = state.unlocked(|| self.work.wait(&wait.fence, wait.timeout));
        let is_over = Self::or_fail_in_flight(&mut state, result).unwrap_or(true);
        state.end_fence_wait(wait, is_over);
        if !is_over && !self.work.is_halted() {
            state = self.record_pending(state);
            if state.can_submit_at_once() {
                state = self.submit(state);
            }
        }
        state
    }

    fn finish_batch<'a>(&self, mut state: Locked<'a, W>) -> Locked<'a, W> {
        if let Some(fence) = state.begin_finish() {
            let result;
            (state, result) =
                Self::with_executor(state, |executor| self.work.finish(executor, fence));
            Self::or_fail_in_flight(&mut state, result);
        }
        state.end_finish();
        state
    }

    fn retire<'a>(&self, mut state: Locked<'a, W>) -> Locked<'a, W> {
        let mut jobs = state.begin_retire();
        let count = jobs.len();
        let (mut state, result) = state.unlocked(|| self.work.retire(&mut jobs));
        state.end_retire(jobs, count);
        result.unwrap_or_else(|error| state.keep_unreported(error));
        state.wake_satisfied_waiters();
        state
    }

    /// When a flush or a fence fails, nothing that the driver has been given is known to have run.
    fn or_fail_in_flight<T>(state: &mut State<W>, result: Result<T>) -> Option<T> {
        let fail = |error| {
            for job in state.in_flight() {
                W::fail(job, &error);
            }
            state.keep_unreported(error);
        };
        result.map_err(fail).ok()
    }
}
