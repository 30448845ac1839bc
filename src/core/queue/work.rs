//! What a queue's steps do on a driver, and to the application's events.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use smallvec::SmallVec;

use super::callback::{self, CallbackThread, Due};
use super::job::Job;
use super::scheduler::{self, Work, BACKLOG_BATCHES};
use super::state::{Mode, Parts, RETIRE_TOGETHER};
use super::worker;
use crate::base::sync::{Lock, Padded};
use crate::base::{stack, Error, ErrorKind, Result};
use crate::core::command::arguments::Arguments;
use crate::core::exec::{Executor, Submission};
use crate::core::{Command, DeferredDestroy, Device, Hooks, Memory, Status};

const BACKLOG: usize = (BACKLOG_BATCHES * PipeWork::BATCH) as usize;

pub(crate) type Scheduler = scheduler::Scheduler<PipeWork>;

/// Empty storage for the arguments of a launch.
type Snapshot = Box<Arguments<Arc<Memory>>>;

pub(crate) struct PipeWork {
    pub device: Arc<Device>,
    pub device_index: usize,
    hooks: Hooks,
    pub(super) callbacks: Arc<CallbackThread>,
    /// What retired launches have left for later ones.
    returned: Padded<Mutex<Vec<Snapshot>>>,
    /// What launches take from. It is refilled only when empty, so that the thread that enqueues
    /// and the one that retires seldom share a cache line.
    spare: Padded<Mutex<Vec<Snapshot>>>,
}

impl Parts for PipeWork {
    type Job = Job;
    type Executor = Box<Executor>;
    type Fence = Submission;
    type Object = DeferredDestroy;
    const BATCH: u64 = 512;
}

/// Calls the driver, on a stack that is large enough for it.
fn in_driver<T>(call: impl FnOnce() -> Result<T>) -> Result<T> {
    stack::with_room(|| Error::catching(call))
}

impl Work for PipeWork {
    fn set_number(job: &Job, number: u64) {
        if let Some(event) = &job.event {
            event.set_job_number(number);
        }
    }

    fn is_ready(scheduler: &Arc<Scheduler>, job: &mut Job) -> bool {
        job.is_ready(scheduler)
    }

    fn is_blocked(job: &Job) -> bool {
        job.is_blocked()
    }

    fn fail(job: &Job, error: &Error) {
        if let Some(event) = &job.event {
            event.fail(error.clone());
        }
    }

    fn execute(&self, executor: &mut Box<Executor>, job: &Job) -> Result<()> {
        let mut due = Due::default();
        if let Some(event) = &job.event {
            // A driver that only records does not say when the command starts.
            let status = if self.device.caps.synchronous {
                Status::RUNNING
            } else {
                Status::SUBMITTED
            };
            event.advance(status, &mut due);
        }
        let posted = self.callbacks.post(due.callbacks);
        let result = in_driver(|| job.run(executor));
        // The next kernel may hang or crash, so the text does not wait until this job is retired.
        for launch in executor.take_printed() {
            launch.write(self.hooks.print);
        }
        result.or_else(|error| self.report(job, error)).and(posted)
    }

    fn flush_waits(executor: &Box<Executor>) -> bool {
        executor.has_queries()
    }

    fn submit(&self, executor: &mut Box<Executor>) -> Result<Option<Submission>> {
        in_driver(|| executor.flush())
    }

    fn wait(&self, submission: &Submission, timeout: Duration) -> Result<bool> {
        in_driver(|| Ok(submission.wait_for(&self.device, timeout)?))
    }

    fn finish(&self, executor: &mut Box<Executor>, submission: Submission) -> Result<()> {
        in_driver(|| self.device.watch(executor.note_finished(submission)))
    }

    fn retire(&self, jobs: &mut Vec<Job>) -> Result<()> {
        let mut due = Due::default();
        let mut snapshots = SmallVec::<[Snapshot; RETIRE_TOGETHER]>::new();
        callback::collect_destructors(&mut due, |due| {
            for Job { command, event, .. } in jobs.drain(..) {
                // What the command held goes first, so that it is free by the time its event ends.
                snapshots.extend(command.into_spare_arguments());
                if snapshots.len() == RETIRE_TOGETHER {
                    self.keep_spare(snapshots.drain(..));
                }
                if let Some(event) = event {
                    event.settle(due);
                }
            }
        });
        if !snapshots.is_empty() {
            self.keep_spare(snapshots.drain(..));
        }
        due.wake_dependents();
        // These are posted before the jobs count as retired, so that a waiter finds them.
        self.callbacks.post(due.callbacks)
    }

    fn destroy(&self, executor: &mut Box<Executor>, objects: Vec<DeferredDestroy>) {
        _ = in_driver(|| executor.forget(objects));
    }

    fn is_halted(&self) -> bool {
        worker::is_halted()
    }
}

impl PipeWork {
    /// Fails the job's event and tells the context's callback. Gives the error back if there is no
    /// event to report it.
    #[cold]
    fn report(&self, job: &Job, error: Error) -> Result<()> {
        Self::fail(job, &error);
        if error.kind() == ErrorKind::ExecStatusErrorForEventsInWaitList {
            return Ok(());
        }
        let message = format!("{}: {error}", job.call);
        let report = self.hooks.report.clone();
        let posted = self
            .callbacks
            .post(vec![Box::new(move || report(&message))]);
        job.event.as_ref().map_or(Err(error), |_| posted)
    }

    fn keep_spare(&self, snapshots: impl Iterator<Item = Snapshot>) {
        let mut returned = self.returned.locked();
        returned.extend(snapshots);
        returned.truncate(2 * BACKLOG);
    }

    pub(super) fn spare_arguments(&self) -> Snapshot {
        let mut spare = self.spare.locked();
        if spare.is_empty() {
            spare.append(&mut self.returned.locked());
        }
        spare.pop().unwrap_or_default()
    }
}

impl Scheduler {
    pub(super) fn for_executor(executor: Executor, hooks: Hooks) -> Arc<Self> {
        let device = executor.device.clone();
        let mode = if device.caps.synchronous {
            Mode::Immediate
        } else if device.caps.workarounds.fences_need_context {
            Mode::DeferredExclusive
        } else {
            Mode::Deferred
        };
        let work = PipeWork {
            device,
            device_index: executor.device_index,
            hooks,
            callbacks: Arc::default(),
            returned: Padded::default(),
            spare: Padded::default(),
        };
        Self::new(work, mode, Box::new(executor))
    }

    /// Admits a job, and now and then waits for the queue and its callbacks if they are far behind.
    pub(super) fn enqueue(self: &Arc<Self>, job: Job) {
        let device = &self.work.device;
        let number = self.admit(job, !device.caps.synchronous && !device.settings.sync);
        if number % PipeWork::BATCH == 0 && !callback::is_callback_thread() {
            self.wait_for_backlog();
            if self.work.callbacks.outstanding() >= BACKLOG {
                self.work.callbacks.catch_up();
            }
        }
    }

    pub(super) fn finish(self: &Arc<Self>) -> Result<()> {
        worker::resume_for_exit_handler();
        let unreported = self.run_all();
        self.work.callbacks.catch_up();
        unreported.map_or(Ok(()), Err)
    }

    pub(super) fn wait_for(self: &Arc<Self>, job: u64) {
        worker::resume_for_exit_handler();
        self.run_until(job);
        self.work.callbacks.catch_up();
    }

    /// The last job that is wanted, or that can end with no event from outside the queue.
    pub(super) fn last_ungated_or(self: &Arc<Self>, is_wanted: impl Fn(&Command) -> bool) -> u64 {
        self.inspect(|state| {
            let pending = state.pending();
            let ungated = pending.iter().take_while(|job| !job.is_gated(self)).count();
            let last_wanted = pending.iter().rposition(|job| is_wanted(&job.command));
            let needed = last_wanted.map_or(ungated, |index| ungated.max(index + 1));
            state.progress().admitted - (pending.len() - needed) as u64
        })
    }

    /// Uses the executor between two steps, if it is free.
    pub(super) fn ask_driver<T>(
        &self,
        ask: impl FnOnce(&mut Executor) -> Result<T>,
    ) -> Option<Result<T>> {
        self.borrow_executor(|executor| in_driver(|| ask(executor)))
    }

    /// For a halted queue: waits for the driver and the callbacks, until the deadline at most.
    pub(super) fn wait_before_exit(self: &Arc<Self>, deadline: Instant) {
        let callbacks = &self.work.callbacks;
        self.drain(deadline, || {
            callbacks.outstanding() > 0 && !callback::is_callback_thread()
        });
    }
}
