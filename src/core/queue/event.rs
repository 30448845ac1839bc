//! Events: the progress of a command, or a signal that the application gives.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicI32, AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, OnceLock};

use crate::base::sync::Lock;
use crate::base::{ensure, sync, Error, ErrorKind, Result};
use crate::core::queue::Scheduler;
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

type Callback = Box<dyn FnOnce(Status) + Send>;

/// A callback whose time has come, to be run once no lock is held.
pub(crate) struct Due(Callback, Status);

impl Due {
    pub fn run(self) {
        (self.0)(self.1)
    }
}

/// Runs a user event's callbacks. Each may end another user event, and so on for ever, so from some depth
/// on they wait until the one before has returned.
fn run_without_deep_recursion(due: Vec<Due>) {
    const MAX_DEPTH: u32 = 16;
    thread_local! {
        static DEPTH: Cell<u32> = const { Cell::new(0) };
        /// It is emptied after use and never destroyed, since an exit handler may need it.
        static LATER: RefCell<ManuallyDrop<VecDeque<Due>>> = const { RefCell::new(ManuallyDrop::new(VecDeque::new())) };
    }
    let depth = DEPTH.get();
    if depth == MAX_DEPTH {
        return LATER.with_borrow_mut(|later| later.extend(due));
    }
    DEPTH.set(depth + 1);
    due.into_iter().for_each(Due::run);
    while let Some(due) = LATER.with_borrow_mut(|later| later.pop_front()) {
        due.run();
    }
    LATER.with_borrow_mut(|later| later.shrink_to_fit());
    DEPTH.set(depth);
}

#[derive(Default)]
struct Listeners {
    callbacks: Vec<(Status, Callback)>,
    sleepers: usize,
}

pub(crate) struct Event {
    pub context: Arc<Context>,
    /// `None` for a user event.
    pub scheduler: Option<Arc<Scheduler>>,
    /// Its command's number in the queue, or 0 until it has one.
    pub place: AtomicU64,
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
        let (place, error, times, listeners, done) = Default::default();
        let (context, scheduler, status) = (context.clone(), scheduler.cloned(), status.0.into());
        Arc::new(Self {
            context,
            scheduler,
            place,
            status,
            error,
            times,
            listeners,
            done,
        })
    }

    pub fn queued(context: &Arc<Context>, scheduler: &Arc<Scheduler>, timed: bool) -> Arc<Self> {
        let event = Self::new(context, Some(scheduler), Status::QUEUED);
        if timed {
            event.record(Stage::Queued, scheduler.device.now().max(1));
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

    /// Whether its command has a place in this queue, and so comes before any that is added now.
    pub fn is_placed_in(&self, scheduler: &Arc<Scheduler>) -> bool {
        self.scheduler
            .as_ref()
            .is_some_and(|own| Arc::ptr_eq(own, scheduler))
            && self.place.load(Ordering::Acquire) != 0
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
        let mut due = Vec::new();
        ensure!(
            self.advance(status, &mut due),
            InvalidOperation,
            "the event's status has been set already"
        );
        run_without_deep_recursion(due);
        Ok(())
    }

    /// Moves on to a status, unless it has ended already, and collects the callbacks that this triggers.
    pub fn advance(&self, status: Status, due: &mut Vec<Due>) -> bool {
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
            let (triggered, waiting) = std::mem::take(&mut listeners.callbacks)
                .into_iter()
                .partition(|entry| status <= entry.0);
            listeners.callbacks = waiting;
            let mut triggered: Vec<_> = triggered;
            triggered.sort_by_key(|entry| std::cmp::Reverse(entry.0));
            due.extend(
                triggered
                    .into_iter()
                    .map(|(trigger, callback)| Due(callback, reported(trigger, status))),
            );
        }
        if listeners.sleepers > 0 {
            self.done.notify_all();
        }
        true
    }

    /// Ends a command's event: complete, or with the code of its error.
    pub fn settle(&self, due: &mut Vec<Due>) {
        self.advance(
            self.error()
                .map_or(Status::COMPLETE, |error| Status(error.kind() as i32)),
            due,
        );
    }

    /// Registers a callback, or hands it back if the event has reached `trigger` already.
    pub fn listen(&self, trigger: Status, callback: Callback) -> Option<Due> {
        let mut listeners = self.listeners.locked();
        if self.status() <= trigger {
            return Some(Due(callback, reported(trigger, self.status())));
        }
        listeners.callbacks.push((trigger, callback));
        None
    }

    /// Calls back when the event reaches `trigger` or fails, which may be now.
    pub fn on(&self, trigger: Status, callback: impl FnOnce(Status) + Send + 'static) {
        if let Some(due) = self.listen(trigger, Box::new(callback)) {
            due.run();
        }
    }

    /// Waits for the event to end, doing its queue's work meanwhile.
    pub fn wait(&self) -> Result<()> {
        if self.place.load(Ordering::Acquire) == 0 {
            let mut listeners = self.listeners.locked();
            listeners.sleepers += 1;
            while !self.is_done() {
                listeners = sync::wait(&self.done, listeners);
            }
            listeners.sleepers -= 1;
        }
        if let Some(scheduler) = &self.scheduler {
            scheduler.wait_for(self.place.load(Ordering::Acquire));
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
        Ok(self.times[..=stage as usize]
            .iter()
            .map(|time| time.load(Ordering::Relaxed))
            .max()
            .unwrap_or(0))
    }
}

/// A callback is told the status that it asked for, unless the command failed.
fn reported(trigger: Status, status: Status) -> Status {
    if status < Status::COMPLETE {
        status
    } else {
        trigger
    }
}
