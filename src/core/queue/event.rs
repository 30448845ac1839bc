//! Events: the progress of a command, or a signal that the application gives.

use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock};

use super::callback::{self, Callback, Due, Wakeup};
use super::Scheduler;
use crate::base::sync::Lock;
use crate::base::{ensure, sync, Error, ErrorKind, Result};
use crate::core::Context;

/// OpenCL's execution status, which only ever falls: 3 to 0, or to a negative error code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Status(pub i32);

impl Status {
    pub const QUEUED: Self = Self(3);
    pub const SUBMITTED: Self = Self(2);
    pub const RUNNING: Self = Self(1);
    pub const COMPLETE: Self = Self(0);
}

/// The moments that profiling records.
#[derive(Clone, Copy)]
pub(crate) enum Stage {
    Queued,
    Submitted,
    Started,
    Ended,
}

/// A callback that waits for its event to reach a status.
struct Listener {
    trigger: Status,
    call: Box<dyn FnOnce(Status) + Send>,
}

impl Listener {
    /// A callback is told the status that it asked for, unless the command failed.
    fn into_callback(self, status: Status) -> Callback {
        let reported = if status < Status::COMPLETE {
            status
        } else {
            self.trigger
        };
        Box::new(move || (self.call)(reported))
    }
}

#[derive(Default)]
struct Listeners {
    callbacks: Vec<Listener>,
    /// For the commands that wait for the event to end.
    wakeups: Vec<Wakeup>,
    sleepers: usize,
}

pub(crate) struct Event {
    pub context: Arc<Context>,
    /// `None` for a user event.
    pub(super) scheduler: Option<Arc<Scheduler>>,
    /// The command's number in the queue, or 0 until it has one.
    job_number: AtomicU64,
    /// Written with `listeners` locked.
    status: AtomicI32,
    /// Set as soon as the failure is known, which may be before the status says so.
    error: OnceLock<Error>,
    times: [AtomicU64; 4],
    listeners: Mutex<Listeners>,
    done: Condvar,
}

impl Event {
    fn new(
        context: &Arc<Context>,
        scheduler: Option<&Arc<Scheduler>>,
        status: Status,
    ) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            scheduler: scheduler.cloned(),
            job_number: AtomicU64::new(0),
            status: AtomicI32::new(status.0),
            error: OnceLock::new(),
            times: Default::default(),
            listeners: Mutex::default(),
            done: Condvar::new(),
        })
    }

    pub(super) fn queued(
        context: &Arc<Context>,
        scheduler: &Arc<Scheduler>,
        timed: bool,
    ) -> Arc<Self> {
        let event = Self::new(context, Some(scheduler), Status::QUEUED);
        if timed {
            event.record(Stage::Queued, scheduler.work.device.now().max(1));
        }
        event
    }

    pub fn is_timed(&self) -> bool {
        self.times[Stage::Queued as usize].load(Ordering::Relaxed) != 0
    }

    pub fn user(context: &Arc<Context>) -> Arc<Self> {
        Self::new(context, None, Status::SUBMITTED)
    }

    pub fn status(&self) -> Status {
        Status(self.status.load(Ordering::Acquire))
    }

    pub fn is_done(&self) -> bool {
        self.status() <= Status::COMPLETE
    }

    pub fn error(&self) -> Option<&Error> {
        self.error.get()
    }

    pub fn fail(&self, error: Error) {
        _ = self.error.set(error);
    }

    pub(super) fn set_job_number(&self, number: u64) {
        self.job_number.store(number, Ordering::Release);
    }

    fn job_number(&self) -> u64 {
        self.job_number.load(Ordering::Acquire)
    }

    /// Whether a command that this queue admits now need not wait for it: it has ended, or its own
    /// command is ahead in the same queue.
    pub(super) fn is_met_for(&self, scheduler: &Arc<Scheduler>) -> bool {
        let is_own = |own: &Arc<Scheduler>| Arc::ptr_eq(own, scheduler);
        self.is_done() || (self.scheduler.as_ref().is_some_and(is_own) && self.job_number() != 0)
    }

    pub fn set_user_status(&self, status: Status) -> Result<()> {
        ensure!(
            self.scheduler.is_none(),
            InvalidEvent,
            "the event is a command's, not a user event"
        );
        ensure!(
            status <= Status::COMPLETE,
            InvalidValue,
            "status {} is neither complete nor an error",
            status.0
        );
        let mut due = Due::default();
        ensure!(
            self.advance(status, &mut due),
            InvalidOperation,
            "the event's status has been set already"
        );
        due.wake_dependents();
        callback::run_nested(due.callbacks);
        Ok(())
    }

    /// Moves on to a status, unless the event has ended, and collects the callbacks that are due.
    pub(super) fn advance(&self, status: Status, due: &mut Due) -> bool {
        let mut listeners = self.listeners.locked();
        if self.is_done() {
            return false;
        }
        if status < Status::COMPLETE && self.error().is_none() {
            self.fail(Error::new(
                ErrorKind::ExecStatusErrorForEventsInWaitList,
                format!("a user event was set to {}", status.0),
            ));
        }
        self.status.store(status.0, Ordering::Release);
        if !listeners.callbacks.is_empty() {
            let (mut triggered, waiting): (Vec<_>, _) = std::mem::take(&mut listeners.callbacks)
                .into_iter()
                .partition(|listener| status <= listener.trigger);
            listeners.callbacks = waiting;
            triggered.sort_by_key(|listener| std::cmp::Reverse(listener.trigger));
            for listener in triggered {
                due.callbacks.push(listener.into_callback(status));
            }
        }
        if status <= Status::COMPLETE && !listeners.wakeups.is_empty() {
            let wakeups = listeners.wakeups.drain(..);
            due.wakeups.extend(wakeups.map(|wakeup| (wakeup, status)));
        }
        if listeners.sleepers > 0 {
            self.done.notify_all();
        }
        true
    }

    /// Ends a command's event: complete, or with the code of its error.
    pub(super) fn settle(&self, due: &mut Due) {
        let status = match self.error() {
            Some(error) => Status(error.kind() as i32),
            None => Status::COMPLETE,
        };
        self.advance(status, due);
    }

    /// Has `wakeup`, which must not block, run when the event ends. Gives `false` if it has.
    pub(super) fn wake_at_end(&self, wakeup: impl FnOnce(Status) + Send + 'static) -> bool {
        let mut listeners = self.listeners.locked();
        let is_pending = !self.is_done();
        if is_pending {
            listeners.wakeups.push(Box::new(wakeup));
        }
        is_pending
    }

    /// Runs `action` when the event ends, which may be now. It must neither block nor call the
    /// application, and so it does not wait behind the application's callbacks.
    pub fn at_end(&self, action: impl FnOnce(Status) + Send + 'static) {
        let mut listeners = self.listeners.locked();
        if self.is_done() {
            drop(listeners);
            action(self.status());
        } else {
            listeners.wakeups.push(Box::new(action));
        }
    }

    /// Calls back when the event reaches `trigger` or fails, which may be now.
    pub fn on(&self, trigger: Status, call: impl FnOnce(Status) + Send + 'static) -> Result<()> {
        if let Some(scheduler) = self.scheduler.as_ref().filter(|_| self.status() > trigger) {
            scheduler.work.callbacks.start()?;
        }
        let listener = Listener {
            trigger,
            call: Box::new(call),
        };
        let mut listeners = self.listeners.locked();
        let status = self.status();
        if status <= trigger {
            drop(listeners);
            listener.into_callback(status)();
        } else {
            listeners.callbacks.push(listener);
        }
        Ok(())
    }

    /// Waits for the event to end, doing its queue's work meanwhile.
    pub fn wait(&self) -> Result<()> {
        if self.job_number() == 0 {
            let mut listeners = self.listeners.locked();
            listeners.sleepers += 1;
            while !self.is_done() {
                listeners = sync::wait(&self.done, listeners);
            }
            listeners.sleepers -= 1;
        }
        if let Some(scheduler) = &self.scheduler {
            scheduler.wait_for(self.job_number());
        }
        self.error().cloned().map_or(Ok(()), Err)
    }

    pub fn record(&self, stage: Stage, time: u64) {
        self.times[stage as usize].store(time, Ordering::Relaxed);
    }

    /// When its command reached a stage, by the device's clock.
    pub fn time(&self, stage: Stage) -> Result<u64> {
        ensure!(
            self.is_timed(),
            ProfilingInfoNotAvailable,
            "the event is not from a queue with profiling"
        );
        ensure!(
            self.status() == Status::COMPLETE,
            ProfilingInfoNotAvailable,
            "the command has not completed"
        );
        // The last two come from the device's own stream, whose clock may be read a little apart.
        let times = self.times[..=stage as usize].iter();
        let latest = times.map(|time| time.load(Ordering::Relaxed)).max();
        Ok(latest.unwrap_or(0))
    }
}
