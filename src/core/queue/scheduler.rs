//! Moving a queue's jobs along, on whichever thread is there to do it.
//!
//! Jobs are numbered from 1 as they are admitted, and pass four steps in that order: they are
//! *executed* on the pipe context, *submitted* by a flush, *finished* when its fence signals, and
//! *retired* by releasing what they hold and ending their events. Each step takes the state's lock,
//! lets go of it for the slow part, and takes it again. The pipe context has one user at a time
//! because that user takes the executor out of the state.
//!
//! Steps are taken by the queue's worker, and by *waiters*: the application's threads that would
//! otherwise block. Neither kind runs the application's callbacks, and nothing of the application's
//! is dropped with the lock held or with the executor taken.

use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use super::callback::{self, Callback, CallbackThread, Due};
use super::job::Job;
use super::worker::{self, WorkerState};
use crate::base::sync::{Lock, Padded};
use crate::base::{stack, sync, Error, ErrorKind, Result};
use crate::core::command::arguments::Arguments;
use crate::core::exec::{Executor, Printed, Submission};
use crate::core::{Command, DeferredDestroy, Device, Hooks, Memory, Status};

/// The most commands between two flushes.
const BATCH: u64 = 512;
/// The most finished jobs that wait to be retired with the next.
const RETIRE_TOGETHER: u64 = 16;
/// An application that is this many jobs ahead waits for the queue to halve that.
const BACKLOG: u64 = 8 * BATCH;
/// That wait ends if no job does in this time, since the running one may wait for the application.
const BACKLOG_TIMEOUT: Duration = Duration::from_millis(100);
/// A fence is waited for this long at first, and then twice as long each time, up to the second.
/// In between, the commands that have come meanwhile are recorded.
const FIRST_FENCE_WAIT: Duration = Duration::from_micros(200);
const LONGEST_FENCE_WAIT: Duration = Duration::from_millis(4);
/// The most argument snapshots that are kept for reuse.
const SPARE_ARGUMENTS: usize = 2 * BACKLOG as usize;

/// Empty storage for the arguments of launches.
type Snapshots = Vec<Arguments<Arc<Memory>>>;

/// The last job to have passed each step. None is greater than the one before it.
#[derive(Default)]
struct Progress {
    admitted: u64,
    executed: u64,
    submitted: u64,
    finished: u64,
    retired: u64,
}

/// The jobs between two flushes.
struct Batch {
    last_job: u64,
    /// `None` if the driver was given no work.
    submission: Option<Submission>,
    /// How long the next wait for it may take, or `None` once its fence has signalled.
    next_wait: Option<Duration>,
}

impl Batch {
    /// Waits a while for the fence, unless it has signalled.
    fn wait(&mut self, device: &Device) -> Result<()> {
        if let (Some(submission), Some(timeout)) = (&self.submission, self.next_wait.take()) {
            if !Error::catching(|| Ok(submission.wait_for(device, timeout)?))? {
                self.next_wait = Some(LONGEST_FENCE_WAIT.min(2 * timeout));
            }
        }
        Ok(())
    }
}

#[derive(Default)]
struct Jobs {
    /// How many an out-of-order queue has yet to admit.
    held_back: usize,
    /// Admitted, and not executed.
    pending: VecDeque<Job>,
    /// Executed, and not retired.
    in_flight: VecDeque<Job>,
    /// Submitted, and not finished.
    batches: VecDeque<Batch>,
}

/// The lists that retiring fills and empties, kept for their allocations.
struct RetireLists {
    jobs: Vec<Job>,
    snapshots: Snapshots,
}

#[derive(Default)]
struct Retirement {
    /// `None` while a thread is retiring jobs.
    lists: Option<RetireLists>,
    /// What kernels have printed, which goes out before their events end.
    printed: Vec<Printed>,
    /// What retired launches have left, until `Scheduler::spare` runs out.
    snapshots: Snapshots,
}

/// What the threads that serve the queue are doing.
#[derive(Default)]
struct Threads {
    worker: WorkerState,
    waiters: usize,
    /// A waiter has just returned, and so will probably be back.
    had_waiter: bool,
    /// The lowest job that a sleeping waiter waits for.
    awaited: Option<u64>,
    /// The last job to be retired before a wait for the backlog was given up.
    stalled_at: Option<u64>,
    /// How many are running callbacks themselves, for want of a thread.
    in_callbacks: usize,
    /// One is waiting for the oldest batch's fence, without the executor.
    in_fence_wait: bool,
}

#[derive(Default)]
struct State {
    /// `None` while a thread is using it, and once the worker has exited.
    executor: Option<Box<Executor>>,
    progress: Progress,
    jobs: Jobs,
    retirement: Retirement,
    threads: Threads,
    deferred_destroys: Vec<DeferredDestroy>,
    /// The driver's first failure that no event reports.
    unreported: Option<Error>,
    /// The queue has been released, so the worker exits once it is idle.
    closed: bool,
}

impl State {
    fn is_idle(&self) -> bool {
        self.progress.retired == self.progress.admitted
            && self.jobs.held_back == 0
            && self.threads.in_callbacks == 0
            && self.executor.is_some()
    }

    fn is_blocked(&self) -> bool {
        self.jobs.pending.front().is_some_and(Job::is_blocked)
    }

    fn has_work(&self) -> bool {
        self.progress.retired < self.progress.admitted
            || !self.deferred_destroys.is_empty()
            || self.closed
    }

    fn is_batch_full(&self) -> bool {
        self.progress.executed - self.progress.submitted >= BATCH
    }

    /// A flush that collects timestamps waits for them.
    fn can_submit_at_once(&self) -> bool {
        self.executor
            .as_ref()
            .is_some_and(|executor| !executor.has_queries())
    }

    fn push(&mut self, job: Job) {
        self.progress.admitted += 1;
        if let Some(event) = &job.event {
            event.set_job_number(self.progress.admitted);
        }
        self.jobs.pending.push_back(job);
    }

    fn await_job(&mut self, job: u64) {
        let awaited = &mut self.threads.awaited;
        *awaited = Some(awaited.map_or(job, |other| other.min(job)));
    }

    fn fail_in_flight(&mut self, error: Error) {
        for job in &self.jobs.in_flight {
            if let Some(event) = &job.event {
                event.fail(error.clone());
            }
        }
        self.unreported.get_or_insert(error);
    }
}

type Guard<'a> = MutexGuard<'a, State>;

pub(crate) struct Scheduler {
    pub device: Arc<Device>,
    pub device_index: usize,
    hooks: Hooks,
    callbacks: Arc<CallbackThread>,
    state: Padded<Mutex<State>>,
    worker_wakeup: Condvar,
    waiter_wakeup: Condvar,
    spare: Padded<Mutex<Snapshots>>,
}

/// Giving the queue work.
impl Scheduler {
    pub(super) fn new(executor: Executor, hooks: Hooks) -> Arc<Self> {
        let device = executor.device.clone();
        let device_index = executor.device_index;
        let mut state = State {
            executor: Some(Box::new(executor)),
            ..State::default()
        };
        state.jobs.in_flight.reserve(RETIRE_TOGETHER as usize);
        state.retirement.lists = Some(RetireLists {
            jobs: Vec::with_capacity(RETIRE_TOGETHER as usize),
            snapshots: Vec::with_capacity(RETIRE_TOGETHER as usize),
        });
        Arc::new(Self {
            device,
            device_index,
            hooks,
            callbacks: Arc::default(),
            state: Padded(Mutex::new(state)),
            worker_wakeup: Condvar::new(),
            waiter_wakeup: Condvar::new(),
            spare: Padded::default(),
        })
    }

    pub(super) fn spare_arguments(&self) -> Arguments<Arc<Memory>> {
        let mut spare = self.spare.locked();
        if spare.is_empty() {
            spare.append(&mut self.state.locked().retirement.snapshots);
        }
        spare.pop().unwrap_or_default()
    }

    /// Gives a job its number. If the driver only records, the caller has it do that at once.
    pub(super) fn admit(self: &Arc<Self>, job: Job) {
        let mut state = self.state.locked();
        state.push(job);
        if !self.device.caps.synchronous && !self.device.settings.sync {
            state = self.record_pending(state);
        }
        self.wake_if_sleeping(&mut state);
        if state.progress.admitted % BATCH == 0 && !callback::is_callback_thread() {
            self.limit_backlog(state);
        }
    }

    #[cold]
    fn limit_backlog(&self, state: Guard<'_>) {
        if state.progress.admitted - state.progress.retired >= BACKLOG {
            self.wait_for_backlog(state);
        } else {
            drop(state);
        }
        if self.callbacks.outstanding() as u64 >= BACKLOG {
            self.callbacks.catch_up();
        }
    }

    /// Executes pending jobs for as long as that takes no waiting.
    fn record_pending<'a>(self: &'a Arc<Self>, mut state: Guard<'a>) -> Guard<'a> {
        let can_record = |job: &mut Job| job.never_waits() && job.is_ready(self);
        while state.executor.is_some() && state.jobs.pending.front_mut().is_some_and(can_record) {
            state = self.execute(state);
            if state.is_batch_full() && state.can_submit_at_once() {
                state = self.submit(state);
            }
        }
        self.wake_waiters(&mut state);
        state
    }

    /// Bounds the memory of an application that never waits. The caller does none of the work,
    /// since a kernel may be waiting for it.
    fn wait_for_backlog(&self, mut state: Guard<'_>) {
        let goal = state.progress.admitted - BACKLOG / 2;
        self.wake_now_locked(&mut state);
        loop {
            let retired = state.progress.retired;
            if retired >= goal || state.threads.stalled_at == Some(retired) || state.is_blocked() {
                return;
            }
            let deadline = Instant::now() + BACKLOG_TIMEOUT;
            state.await_job(goal);
            state = sync::wait_timeout(&self.waiter_wakeup, state, BACKLOG_TIMEOUT);
            if state.progress.retired == retired && Instant::now() >= deadline {
                state.threads.stalled_at = Some(retired);
            }
        }
    }

    /// Counts a job that an out-of-order queue holds back, for which the worker has to stay.
    pub(super) fn hold_back(&self) {
        self.state.locked().jobs.held_back += 1;
    }

    /// Gives such a job its number, and leaves it to the worker.
    pub(super) fn admit_held_back(&self, job: Job) {
        let mut state = self.state.locked();
        state.jobs.held_back -= 1;
        state.push(job);
        self.wake_now_locked(&mut state);
    }

    pub(crate) fn defer_destroy(&self, object: DeferredDestroy) {
        let mut state = self.state.locked();
        if state.threads.worker != WorkerState::Exited {
            state.deferred_destroys.push(object);
            self.wake_if_sleeping(&mut state);
        }
    }

    /// Uses the executor between two steps, if it is free.
    pub(super) fn borrow_executor<T>(
        &self,
        work: impl FnOnce(&mut Executor) -> Result<T>,
    ) -> Option<Result<T>> {
        let state = self.state.locked();
        state.executor.as_ref()?;
        let (mut state, result) =
            self.with_executor(state, |executor| Error::catching(|| work(executor)));
        self.leave_to_others(&mut state);
        Some(result)
    }
}

/// Waiting and waking.
impl Scheduler {
    /// Makes sure that the work is looked at soon, which costs nothing while the worker is polling.
    fn wake_if_sleeping(&self, state: &mut State) {
        if state.threads.worker == WorkerState::Sleeping {
            state.threads.worker = WorkerState::Running;
            self.worker_wakeup.notify_one();
        }
    }

    /// Has the work looked at now.
    pub(super) fn wake_now(&self) {
        self.wake_now_locked(&mut self.state.locked());
    }

    fn wake_now_locked(&self, state: &mut State) {
        if state.has_work() {
            state.threads.had_waiter = false;
            self.wake_waiters(state);
            if let WorkerState::Sleeping | WorkerState::Polling = state.threads.worker {
                state.threads.worker = WorkerState::Running;
                self.worker_wakeup.notify_one();
            }
        }
    }

    fn wake_waiters(&self, state: &mut State) {
        if state.threads.awaited.take().is_some() {
            self.waiter_wakeup.notify_all();
        }
    }

    /// For a thread that stops taking steps.
    fn leave_to_others(&self, state: &mut State) {
        self.wake_waiters(state);
        if state.has_work() {
            self.wake_if_sleeping(state);
        }
    }

    pub(super) fn finish(self: &Arc<Self>) -> Result<()> {
        worker::resume_for_exit_handler();
        let state = self.state.locked();
        let last = state.progress.admitted;
        let unreported = self.run_until(state, last).unreported.take();
        self.callbacks.catch_up();
        unreported.map_or(Ok(()), Err)
    }

    /// The last job that is wanted, or that can end with no event from outside the queue.
    pub(super) fn last_ungated_or(self: &Arc<Self>, is_wanted: impl Fn(&Command) -> bool) -> u64 {
        let state = self.state.locked();
        let pending = &state.jobs.pending;
        let ungated = pending.iter().take_while(|job| !job.is_gated(self)).count();
        let last_wanted = pending.iter().rposition(|job| is_wanted(&job.command));
        let needed = last_wanted.map_or(ungated, |index| ungated.max(index + 1));
        state.progress.admitted - (pending.len() - needed) as u64
    }

    pub(super) fn wait_for(self: &Arc<Self>, job: u64) {
        worker::resume_for_exit_handler();
        drop(self.run_until(self.state.locked(), job));
        self.callbacks.catch_up();
    }

    /// Returns once job `goal` is retired.
    fn run_until<'a>(self: &'a Arc<Self>, mut state: Guard<'a>, goal: u64) -> Guard<'a> {
        state.threads.waiters += 1;
        while state.progress.retired < goal {
            state = match self.step(state, goal) {
                ControlFlow::Continue(state) => state,
                ControlFlow::Break(mut state) => {
                    state.await_job(goal);
                    sync::wait(&self.waiter_wakeup, state)
                }
            };
        }
        state.threads.waiters -= 1;
        state.threads.had_waiter = true;
        self.leave_to_others(&mut state);
        state
    }

    /// The body of the worker's thread, which returns once the queue is closed and idle.
    pub(super) fn run_worker(self: &Arc<Self>) {
        let mut state = self.state.locked();
        let mut last_seen = 0;
        loop {
            let had_waiter = std::mem::take(&mut state.threads.had_waiter);
            if state.threads.waiters == 0 && !had_waiter {
                state = self.run_until_blocked(state);
            }
            self.wake_waiters(&mut state);
            if state.closed && state.is_idle() {
                break;
            }

            if had_waiter || state.progress.admitted != last_seen {
                last_seen = state.progress.admitted;
                state.threads.worker = WorkerState::Polling;
                state = sync::wait_timeout(&self.worker_wakeup, state, worker::POLL_INTERVAL);
            } else {
                state.threads.worker = WorkerState::Sleeping;
                state = sync::wait(&self.worker_wakeup, state);
            }
            state.threads.worker = WorkerState::Running;
        }

        state.threads.worker = WorkerState::Exited;
        let executor = state.executor.take();
        drop(state);
        drop(executor);
        self.callbacks.close();
    }

    fn run_until_blocked<'a>(self: &'a Arc<Self>, mut state: Guard<'a>) -> Guard<'a> {
        while !worker::is_halted() {
            state = match self.step(state, u64::MAX) {
                ControlFlow::Continue(state) => state,
                ControlFlow::Break(state) => return state,
            };
        }
        state
    }

    /// Lets the worker exit once the queue is idle, and says whether it is already.
    pub(super) fn close(&self) -> bool {
        let mut state = self.state.locked();
        state.closed = true;
        self.wake_now_locked(&mut state);
        state.is_idle()
    }

    /// For a halted queue: waits for what the driver has been given, until the deadline at most.
    pub(super) fn drain(&self, deadline: Instant) {
        let is_busy = |state: &State| {
            let is_taken = state.executor.is_none() && state.threads.worker != WorkerState::Exited;
            let has_callbacks = self.callbacks.outstanding() > 0 && !callback::is_callback_thread();
            state.threads.worker == WorkerState::Running || is_taken || has_callbacks
        };
        while Instant::now() < deadline {
            let state = self.state.locked();
            let is_free = state.executor.is_some() && !state.threads.in_fence_wait;
            if is_free && !state.jobs.batches.is_empty() {
                let mut state = self.wait_for_oldest_batch(state);
                self.wake_waiters(&mut state);
            } else if is_busy(&state) {
                drop(state);
                std::thread::sleep(worker::POLL_INTERVAL);
            } else {
                return;
            }
        }
    }
}

/// The steps.
impl Scheduler {
    /// Takes one step towards retiring job `goal`, or breaks if none can be taken now.
    fn step<'a>(
        self: &'a Arc<Self>,
        mut state: Guard<'a>,
        goal: u64,
    ) -> ControlFlow<Guard<'a>, Guard<'a>> {
        if state.progress.retired < state.progress.finished
            && state.retirement.lists.is_some()
            && !self.may_retire_later(&state)
        {
            return ControlFlow::Continue(self.retire(state));
        }
        if state.executor.is_none() {
            return ControlFlow::Break(state);
        }
        if !state.deferred_destroys.is_empty() {
            return ControlFlow::Continue(self.destroy_deferred(state));
        }
        if state.progress.executed < goal && !state.is_batch_full() {
            let next = state.jobs.pending.front_mut();
            if next.is_some_and(|job| job.is_ready(self)) {
                return ControlFlow::Continue(self.execute(state));
            }
        }
        let progress = &state.progress;
        if progress.submitted < progress.executed.min(goal) {
            return ControlFlow::Continue(self.submit(state));
        }
        if progress.finished < progress.submitted.min(goal) && !state.threads.in_fence_wait {
            return ControlFlow::Continue(self.await_batch(state));
        }
        ControlFlow::Break(state)
    }

    /// Retiring costs locks, so jobs that nobody watches wait for a few more while those come.
    fn may_retire_later(&self, state: &State) -> bool {
        let Jobs {
            pending, in_flight, ..
        } = &state.jobs;
        state.threads.waiters == 0
            && self.device.caps.synchronous
            && state.progress.finished - state.progress.retired < RETIRE_TOGETHER
            && state.executor.is_some()
            && in_flight.back().is_some_and(|job| job.event.is_none())
            && pending.front().is_some_and(|job| job.waits.is_empty())
    }

    fn with_executor<'a, T>(
        &'a self,
        mut state: Guard<'a>,
        work: impl FnOnce(&mut Executor) -> T,
    ) -> (Guard<'a>, T) {
        let executor = state.executor.take();
        let mut executor = executor.expect("the caller saw that the executor is free");
        drop(state);
        let result = stack::with_room(|| work(&mut executor));
        let mut state = self.state.locked();
        state.executor = Some(executor);
        (state, result)
    }

    fn destroy_deferred<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let objects = std::mem::take(&mut state.deferred_destroys);
        let (state, _) = self.with_executor(state, |executor| {
            Error::catching(|| executor.forget(objects))
        });
        state
    }

    /// Executes the first pending job, or only posts the callbacks that are due before it.
    fn execute<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let synchronous = self.device.caps.synchronous;
        let job = state.jobs.pending.pop_front();
        let job = job.expect("the caller saw a job that is ready");
        if let Some(event) = &job.event {
            // A driver that only records does not say when the command starts.
            let status = if synchronous {
                Status::RUNNING
            } else {
                Status::SUBMITTED
            };
            let mut due = Due::default();
            event.advance(status, &mut due);
            if !due.callbacks.is_empty() {
                state.jobs.pending.push_front(job);
                return self.call_back(state, due.callbacks);
            }
        }

        let (mut state, outcome) = self.with_executor(state, |executor| {
            let error = job.run(executor).err();
            let printed = executor.has_printed();
            (error.is_some() || printed).then(|| (error, executor.take_printed()))
        });
        state.jobs.in_flight.push_back(job);
        let progress = &mut state.progress;
        progress.executed += 1;
        if synchronous {
            progress.submitted = progress.executed;
            progress.finished = progress.executed;
        }
        match outcome {
            None => state,
            Some((error, printed)) => self.report(state, error, printed),
        }
    }

    /// Passes on what the job that has just been executed printed, and why it failed.
    #[cold]
    fn report<'a>(
        &'a self,
        mut state: Guard<'a>,
        error: Option<Error>,
        printed: Vec<Printed>,
    ) -> Guard<'a> {
        state.retirement.printed.extend(printed);
        if let Some(error) = error {
            state = self.fail_last_executed(state, error);
        }
        // The next kernel may hang or crash, so the text does not wait for it.
        if !state.retirement.printed.is_empty() && state.retirement.lists.is_some() {
            state = self.retire(state);
        }
        state
    }

    /// Fails the job's event, or keeps the error for `finish` to return.
    fn fail_last_executed<'a>(&'a self, mut state: Guard<'a>, error: Error) -> Guard<'a> {
        let job = state.jobs.in_flight.back();
        let job = job.expect("the caller has just executed a job");
        if let Some(event) = &job.event {
            event.fail(error.clone());
        }
        if error.kind() == ErrorKind::ExecStatusErrorForEventsInWaitList {
            return state;
        }
        let message = format!("{}: {error}", job.call);
        if job.event.is_none() {
            state.unreported.get_or_insert(error);
        }
        let report = self.hooks.report.clone();
        self.call_back(state, vec![Box::new(move || report(&message))])
    }

    fn submit<'a>(&'a self, state: Guard<'a>) -> Guard<'a> {
        let (mut state, result) =
            self.with_executor(state, |executor| Error::catching(|| executor.flush()));
        let submission = result.unwrap_or_else(|error| {
            state.fail_in_flight(error);
            None
        });
        let last_job = state.progress.executed;
        state.progress.submitted = last_job;
        state.jobs.batches.push_back(Batch {
            last_job,
            submission,
            next_wait: Some(FIRST_FENCE_WAIT),
        });
        state
    }

    /// Waits a while for the oldest batch. If it is still running, gives the driver the next one.
    fn await_batch<'a>(self: &'a Arc<Self>, state: Guard<'a>) -> Guard<'a> {
        let finished = state.progress.finished;
        let mut state = self.wait_for_oldest_batch(state);
        if state.progress.finished == finished && !worker::is_halted() {
            state = self.record_pending(state);
            if state.progress.submitted < state.progress.executed && state.can_submit_at_once() {
                state = self.submit(state);
            }
        }
        state
    }

    fn wait_for_oldest_batch<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let batch = state.jobs.batches.pop_front();
        let mut batch = batch.expect("the caller saw a job that is submitted");
        let device = &*self.device;
        if batch.submission.is_none() {
            state.progress.finished = batch.last_job;
            return state;
        }

        if batch.next_wait.is_some() && !device.caps.workarounds.fences_need_context {
            state.threads.in_fence_wait = true;
            self.wake_waiters(&mut state);
            drop(state);
            let result = stack::with_room(|| batch.wait(device));
            let mut state = self.state.locked();
            if let Err(error) = result {
                state.fail_in_flight(error);
            }
            state.threads.in_fence_wait = false;
            state.jobs.batches.push_front(batch);
            return state;
        }

        let (mut state, result) = self.with_executor(state, |executor| {
            batch.wait(device)?;
            match batch.submission.take_if(|_| batch.next_wait.is_none()) {
                Some(done) => Error::catching(|| device.watch(executor.note_finished(done))),
                None => Ok(()),
            }
        });
        if let Err(error) = result {
            state.fail_in_flight(error);
        }
        if batch.submission.is_none() {
            state.progress.finished = batch.last_job;
        } else {
            state.jobs.batches.push_front(batch);
        }
        state
    }

    fn retire<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let lists = state.retirement.lists.take();
        let mut lists = lists.expect("the caller saw that nobody is retiring");
        let count = state.progress.finished - state.progress.retired;
        let finished = state.jobs.in_flight.drain(..count as usize);
        lists.jobs.extend(finished);
        if state.retirement.printed.is_empty() {
            drop(state);
        } else {
            self.print(state);
        }

        let mut due = Due::default();
        callback::collect_destructors(&mut due, |due| {
            for Job { command, event, .. } in lists.jobs.drain(..) {
                // What the command held goes first, so that it is free by the time its event ends.
                lists.snapshots.extend(command.into_spare_arguments());
                if let Some(event) = event {
                    event.settle(due);
                }
            }
        });
        due.wake_dependents();

        let mut state = self.state.locked();
        let retirement = &mut state.retirement;
        retirement.snapshots.append(&mut lists.snapshots);
        retirement.snapshots.truncate(SPARE_ARGUMENTS);
        retirement.lists = Some(lists);
        state.progress.retired += count;
        if !due.callbacks.is_empty() {
            state = self.call_back(state, due.callbacks);
        }
        let retired = state.progress.retired;
        if state.threads.awaited.is_some_and(|goal| goal <= retired) {
            self.wake_waiters(&mut state);
        }
        state
    }

    #[cold]
    fn print(&self, mut state: Guard<'_>) {
        let printed = std::mem::take(&mut state.retirement.printed);
        drop(state);
        for launch in printed {
            launch.write(self.hooks.print);
        }
    }

    /// Posts callbacks with the lock held, so that a waiter who sees their cause finds them too.
    fn call_back<'a>(&'a self, mut state: Guard<'a>, callbacks: Vec<Callback>) -> Guard<'a> {
        let Err(callbacks) = self.callbacks.post(callbacks) else {
            return state;
        };
        // With no thread to be had, running them here is better than losing them.
        state.threads.in_callbacks += 1;
        self.wake_waiters(&mut state);
        drop(state);
        callback::run_nested(callbacks);
        let mut state = self.state.locked();
        state.threads.in_callbacks -= 1;
        self.leave_to_others(&mut state);
        state
    }
}
