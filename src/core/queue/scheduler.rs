//! Moving a queue's jobs along, on whichever thread is there to do it.
//!
//! Jobs are numbered from 1 as they are admitted, and pass four steps in that order: they are
//! *executed* on the pipe context, *submitted* by a flush, *finished* when its fence signals, and
//! *retired* by releasing what they hold and ending their events. Each step takes the state's lock,
//! lets go of it for the slow part, and takes it again. The pipe context has one user at a time
//! because that user takes the executor out of the state.
//!
//! Nothing of the application's is dropped or called with the lock held.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::Ordering;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::job::Job;
use super::worker::{resume_for_exit_handler, Mood};
use crate::base::sync::{Lock, Padded};
use crate::base::{stack, sync, Error, ErrorKind, Result};
use crate::core::command::arguments::Arguments;
use crate::core::exec::Executor;
use crate::core::queue::event::Due;
use crate::core::{DeferredDestroy, Device, Hooks, Memory, Stage, Status};
use crate::pipe::Fence;

/// The most commands between two flushes.
const BATCH: u64 = 512;
/// The most finished jobs that wait to be retired with the next.
const RETIRE_TOGETHER: u64 = 16;
/// An application that is this many jobs ahead waits for the queue to halve that.
const BACKLOG: u64 = 8 * BATCH;
/// It goes on if no job ends in this time, since the running one may be waiting for it.
const BACKLOG_PATIENCE: Duration = Duration::from_millis(100);
/// The most argument snapshots that are kept for reuse.
const SPARE_ARGUMENTS: usize = 2 * BACKLOG as usize;

thread_local! {
    static IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

/// Empty storage for the arguments of launches.
type Snapshots = Vec<Arguments<Arc<Memory>>>;

#[derive(Default)]
pub(super) struct State {
    /// `None` while a thread is using it, and once the worker has gone.
    pub executor: Option<Box<Executor>>,
    pending: VecDeque<Job>,
    in_flight: VecDeque<Job>,
    /// For each flush, the last job in it. There is no fence if it had no work.
    pub fences: VecDeque<(u64, Option<Fence>)>,
    garbage: Vec<DeferredDestroy>,

    pub admitted: u64,
    executed: u64,
    submitted: u64,
    finished: u64,
    retired: u64,
    /// Jobs that an out-of-order queue has yet to admit.
    pub held: usize,

    /// Room for the jobs being retired and what they leave, or `None` while a thread is retiring some.
    retiring: Option<(Vec<Job>, Snapshots)>,
    /// What retired launches have left, until `Scheduler::spare` runs out.
    spent: Snapshots,
    /// The threads that are running event callbacks.
    notifying: usize,
    /// The application's threads that are waiting, and doing the work themselves where they can.
    pub helpers: usize,
    /// Whether one has just left, and so will probably be back.
    pub helped: bool,
    /// The lowest job that a sleeping helper waits for.
    awaited: Option<u64>,
    /// The last job to be retired before a wait for the backlog was given up.
    stalled_at: Option<u64>,
    pub worker: Mood,
    pub closed: bool,
    /// The driver's first failure that no event reports.
    unreported: Option<Error>,
}

impl State {
    pub fn is_idle(&self) -> bool {
        self.retired == self.admitted
            && self.held == 0
            && self.notifying == 0
            && self.executor.is_some()
    }

    fn is_blocked(&self) -> bool {
        self.pending.front().is_some_and(Job::is_blocked)
    }

    fn await_job(&mut self, job: u64) {
        self.awaited = Some(self.awaited.map_or(job, |other| other.min(job)));
    }

    fn has_work(&self) -> bool {
        self.retired < self.admitted || !self.garbage.is_empty() || self.closed
    }
}

pub(super) type Guard<'a> = MutexGuard<'a, State>;

pub(crate) struct Scheduler {
    pub device: Arc<Device>,
    pub device_index: usize,
    hooks: Hooks,
    pub(super) state: Padded<Mutex<State>>,
    /// Wakes the worker.
    pub(super) work: Condvar,
    /// Wakes helpers.
    progress: Condvar,
    spare: Padded<Mutex<Snapshots>>,
}

impl Scheduler {
    pub(super) fn new(executor: Executor, hooks: Hooks) -> Arc<Self> {
        let (device, device_index) = (executor.device.clone(), executor.device_index);
        let (executor, room) = (Some(Box::new(executor)), RETIRE_TOGETHER as usize);
        let (in_flight, retiring) = (
            VecDeque::with_capacity(room),
            Some((Vec::with_capacity(room), Vec::with_capacity(room))),
        );
        let state = Padded(Mutex::new(State {
            executor,
            in_flight,
            retiring,
            ..State::default()
        }));
        let (work, progress, spare) = Default::default();
        Arc::new(Self {
            device,
            device_index,
            hooks,
            state,
            work,
            progress,
            spare,
        })
    }

    pub(super) fn spare_arguments(&self) -> Arguments<Arc<Memory>> {
        let mut spare = self.spare.locked();
        if spare.is_empty() {
            spare.append(&mut self.state.locked().spent);
        }
        spare.pop().unwrap_or_default()
    }

    /// Gives a job its place. If the driver only records, the caller does that at once.
    pub(super) fn admit(self: &Arc<Self>, job: Job) {
        let mut state = self.state.locked();
        self.place(&mut state, job);
        if !self.device.caps.synchronous && !self.device.settings.sync {
            while state.executor.is_some()
                && state
                    .pending
                    .front_mut()
                    .is_some_and(|job| job.never_waits() && job.is_ready(self))
            {
                state = self.execute(state);
                // Collecting timestamps waits, which is for the worker to do.
                if state.executed - state.submitted >= BATCH
                    && state.executor.as_ref().is_some_and(|e| !e.has_queries())
                {
                    state = self.submit(state);
                }
            }
            self.wake_helpers(&mut state);
        }
        self.nudge(&mut state);
        if state.admitted % BATCH == 0
            && state.admitted - state.retired >= BACKLOG
            && !IN_CALLBACK.get()
        {
            self.let_catch_up(state);
        }
    }

    /// Bounds the memory of an application that never waits. The caller does none of the work, since
    /// it may hold a lock that a callback wants.
    fn let_catch_up(&self, mut state: Guard<'_>) {
        let goal = state.admitted - BACKLOG / 2;
        self.hurry_locked(&mut state);
        while state.retired < goal && state.stalled_at != Some(state.retired) && !state.is_blocked()
        {
            let (before, deadline) = (state.retired, Instant::now() + BACKLOG_PATIENCE);
            state.await_job(goal);
            state = self
                .progress
                .wait_timeout(state, BACKLOG_PATIENCE)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
            if state.retired == before && Instant::now() >= deadline {
                state.stalled_at = Some(before);
            }
        }
    }

    pub(super) fn place(&self, state: &mut State, job: Job) {
        state.admitted += 1;
        if let Some(event) = &job.event {
            event.place.store(state.admitted, Ordering::Release);
        }
        state.pending.push_back(job);
    }

    pub(crate) fn discard(&self, garbage: DeferredDestroy) {
        let mut state = self.state.locked();
        if state.worker != Mood::Gone {
            state.garbage.push(garbage);
            self.nudge(&mut state);
        }
    }

    /// Makes sure that the work is looked at soon. It costs nothing while the worker is about.
    fn nudge(&self, state: &mut State) {
        if state.worker == Mood::Asleep {
            state.worker = Mood::Busy;
            self.work.notify_one();
        }
    }

    /// Has the work looked at now.
    pub(super) fn hurry(&self) {
        self.hurry_locked(&mut self.state.locked());
    }

    fn hurry_locked(&self, state: &mut State) {
        if state.has_work() {
            state.helped = false;
            self.wake_helpers(state);
            if matches!(state.worker, Mood::Asleep | Mood::Dozing) {
                state.worker = Mood::Busy;
                self.work.notify_one();
            }
        }
    }

    pub(super) fn wake_helpers(&self, state: &mut State) {
        if state.awaited.take().is_some() {
            self.progress.notify_all();
        }
    }

    pub(super) fn finish(self: &Arc<Self>) -> Result<()> {
        resume_for_exit_handler();
        let state = self.state.locked();
        let last = state.admitted;
        self.help(state, last).unreported.take().map_or(Ok(()), Err)
    }

    pub(crate) fn wait_for(self: &Arc<Self>, job: u64) {
        resume_for_exit_handler();
        drop(self.help(self.state.locked(), job));
    }

    /// Returns once a job is retired and, unless this is one of them, its callbacks have run.
    fn help<'a>(self: &'a Arc<Self>, mut state: Guard<'a>, goal: u64) -> Guard<'a> {
        state.helpers += 1;
        while state.retired < goal || state.notifying > 0 && !IN_CALLBACK.get() {
            state = self.step(state, goal).unwrap_or_else(|mut state| {
                state.await_job(goal);
                sync::wait(&self.progress, state)
            });
        }
        state.helpers -= 1;
        state.helped = true;
        self.hand_on(&mut state);
        state
    }

    /// Takes one step towards retiring job `goal`, or gives `Err` if none can be taken now.
    pub(super) fn step<'a>(
        self: &'a Arc<Self>,
        mut state: Guard<'a>,
        goal: u64,
    ) -> Result<Guard<'a>, Guard<'a>> {
        if state.retired < state.finished
            && state.retiring.is_some()
            && !self.may_retire_later(&state)
        {
            return Ok(self.retire(state));
        }
        if state.executor.is_some() {
            if !state.garbage.is_empty() {
                let garbage = std::mem::take(&mut state.garbage);
                return Ok(self
                    .with_executor(state, |executor| {
                        Error::catching(|| executor.forget(garbage))
                    })
                    .0);
            }
            let room = state.executed < goal && state.executed - state.submitted < BATCH;
            if room
                && state
                    .pending
                    .front_mut()
                    .is_some_and(|job| job.is_ready(self))
            {
                return Ok(self.execute(state));
            }
            if state.submitted < state.executed.min(goal) {
                return Ok(self.submit(state));
            }
            if state.finished < state.submitted.min(goal) {
                return Ok(self.await_batch(state));
            }
        }
        Err(state)
    }

    /// Retiring costs locks, so jobs that nobody watches wait for a few more while those keep coming.
    fn may_retire_later(&self, state: &State) -> bool {
        let unwatched = state.helpers == 0
            && state
                .in_flight
                .back()
                .is_some_and(|job| job.event.is_none());
        let more_to_run = state.executor.is_some()
            && state
                .pending
                .front()
                .is_some_and(|job| job.waits.is_empty());
        self.device.caps.synchronous
            && unwatched
            && more_to_run
            && state.finished - state.retired < RETIRE_TOGETHER
    }

    /// Uses the executor between two steps, if it is free.
    pub(super) fn borrow_executor<T>(
        &self,
        work: impl FnOnce(&mut Executor) -> Result<T>,
    ) -> Option<Result<T>> {
        let state = Some(self.state.locked()).filter(|state| state.executor.is_some())?;
        let (mut state, result) =
            self.with_executor(state, |executor| Error::catching(|| work(executor)));
        self.hand_on(&mut state);
        Some(result)
    }

    /// Leaves whatever work there is to other threads.
    fn hand_on(&self, state: &mut State) {
        self.wake_helpers(state);
        if state.has_work() {
            self.nudge(state);
        }
    }

    fn with_executor<'a, T>(
        &'a self,
        mut state: Guard<'a>,
        work: impl FnOnce(&mut Executor) -> T,
    ) -> (Guard<'a>, T) {
        let mut executor = state
            .executor
            .take()
            .expect("the caller saw that the executor is free");
        drop(state);
        let result = stack::with_room(|| work(&mut executor));
        let mut state = self.state.locked();
        state.executor = Some(executor);
        (state, result)
    }

    fn execute<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let job = state
            .pending
            .pop_front()
            .expect("the caller saw a job that is ready");
        let (mut state, unreported) = self.with_executor(state, |executor| {
            if let Some(event) = &job.event {
                if event.is_timed() {
                    event.record(Stage::Submitted, self.device.now());
                }
                let mut due = Vec::new();
                // A driver that only records does not say when the command starts.
                event.advance(
                    if self.device.caps.synchronous {
                        Status::RUNNING
                    } else {
                        Status::SUBMITTED
                    },
                    &mut due,
                );
                run_callbacks(due);
            }
            job.run(executor)
                .err()
                .and_then(|error| self.fail(&job, error))
        });
        state.unreported = state.unreported.take().or(unreported);
        state.in_flight.push_back(job);
        state.executed += 1;
        if self.device.caps.synchronous {
            (state.submitted, state.finished) = (state.executed, state.executed);
        }
        state
    }

    /// Fails a job's event, or hands the error back for `finish` to return.
    fn fail(&self, job: &Job, error: Error) -> Option<Error> {
        let is_own = error.kind() != ErrorKind::ExecStatusErrorForEventsInWaitList;
        if is_own {
            (self.hooks.report)(&format!("{}: {error}", job.call));
        }
        match &job.event {
            Some(event) => event.fail(error),
            None if is_own => return Some(error),
            None => {}
        }
        None
    }

    fn submit<'a>(&'a self, state: Guard<'a>) -> Guard<'a> {
        let (mut state, fence) =
            self.with_executor(state, |executor| Error::catching(|| executor.flush()));
        let fence = fence
            .inspect_err(|error| fail_in_flight(&mut state, error))
            .unwrap_or(None);
        state.submitted = state.executed;
        let last = state.executed;
        state.fences.push_back((last, fence));
        state
    }

    /// It holds the executor although a fence needs no context: on zink, waiting for a fence or
    /// dropping one races with the context's next flush.
    fn await_batch<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let (last, fence) = state
            .fences
            .pop_front()
            .expect("the caller saw a job that is submitted");
        let (mut state, result) = self.with_executor(state, |executor| {
            Error::catching(|| fence.map_or(Ok(()), |fence| executor.wait(fence)))
        });
        if let Err(error) = result {
            fail_in_flight(&mut state, &error);
        }
        state.finished = last;
        state
    }

    fn retire<'a>(&'a self, mut state: Guard<'a>) -> Guard<'a> {
        let (mut jobs, mut spent) = state
            .retiring
            .take()
            .expect("the caller saw that nobody is retiring");
        let count = state.finished - state.retired;
        jobs.extend(state.in_flight.drain(..count as usize));
        drop(state);

        let mut due = Vec::new();
        for Job { command, event, .. } in jobs.drain(..) {
            // What the command held goes first, so that it is free by the time its event ends.
            spent.extend(command.into_spare_arguments());
            if let Some(event) = event {
                event.settle(&mut due);
            }
        }

        let mut state = self.state.locked();
        state.spent.append(&mut spent);
        state.spent.truncate(SPARE_ARGUMENTS);
        state.retiring = Some((jobs, spent));
        state.retired += count;
        if !due.is_empty() {
            state.notifying += 1;
            self.wake_helpers(&mut state);
            drop(state);
            run_callbacks(due);
            state = self.state.locked();
            state.notifying -= 1;
        }
        if state.awaited.is_some_and(|goal| goal <= state.retired) {
            self.wake_helpers(&mut state);
        }
        state
    }
}

fn fail_in_flight(state: &mut State, error: &Error) {
    state
        .in_flight
        .iter()
        .filter_map(|job| job.event.as_ref())
        .for_each(|event| event.fail(error.clone()));
    state.unreported.get_or_insert_with(|| error.clone());
}

fn run_callbacks(due: Vec<Due>) {
    if !due.is_empty() {
        let outer = IN_CALLBACK.replace(true);
        due.into_iter().for_each(Due::run);
        IN_CALLBACK.set(outer);
    }
}
