//! Command queues. `docs/architecture.md` explains which thread does what.

mod job;
mod reorder;
mod scheduler;
mod worker;

use std::sync::Arc;

use job::Job;
use reorder::Reorder;
pub(super) use scheduler::Scheduler;
pub(crate) use worker::halt_workers;
use worker::Worker;

use super::arguments::Arguments;
use super::exec::Executor;
use super::{Command, Context, Device, Event, Memory, Result, Stage, Status};
use crate::pipe::Priority;

#[derive(Clone, Copy, Default)]
pub(crate) struct QueueOptions {
    pub out_of_order: bool,
    pub profiling: bool,
    pub priority: Priority,
}

/// Dropping it does not wait: its commands still run.
pub(crate) struct Queue {
    scheduler: Arc<Scheduler>,
    reorder: Option<Arc<Reorder>>,
    _worker: Worker,
    pub context: Arc<Context>,
}

impl Queue {
    pub fn new(context: &Arc<Context>, device: &Arc<Device>, options: QueueOptions) -> Result<Self> {
        let executor = Executor::new(device, context.index_of(device)?, options.priority)?;
        let scheduler = Scheduler::new(executor, context.hooks.clone(), options.profiling);
        context.add_queue(&scheduler);
        let reorder = options.out_of_order.then(|| Reorder::new(&scheduler));
        Ok(Self { _worker: Worker::spawn(&scheduler)?, scheduler, reorder, context: context.clone() })
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.scheduler.device
    }

    /// Empty storage for a launch's arguments, from an earlier launch if one has finished.
    pub(super) fn spare_arguments(&self) -> Arguments<Arc<Memory>> {
        self.scheduler.spare_arguments()
    }

    /// An event for a command that is about to be enqueued.
    pub fn new_event(&self) -> Arc<Event> {
        let event = Event::new(&self.context, Some(&self.scheduler), Status::QUEUED);
        if self.scheduler.profiling {
            event.record(Stage::Queued, self.device().now());
        }
        event
    }

    /// Adds a command that runs after `waits`. `call` names the OpenCL call that asked for it.
    pub fn enqueue(&self, call: &'static str, command: Command, waits: &[Arc<Event>], event: Option<&Arc<Event>>) {
        let job = self.job(call, command, waits, event);
        match &self.reorder {
            Some(reorder) => reorder.add(job, &self.context, false, false),
            None => self.scheduler.admit(job),
        }
    }

    /// Adds a marker, which with no `waits` follows all earlier commands. A barrier also holds back
    /// all later ones.
    pub fn enqueue_marker(&self, call: &'static str, barrier: bool, waits: &[Arc<Event>], event: Option<&Arc<Event>>) {
        let job = self.job(call, Command::Marker, waits, event);
        match &self.reorder {
            Some(reorder) => reorder.add(job, &self.context, waits.is_empty(), barrier),
            None => self.scheduler.admit(job),
        }
    }

    fn job(&self, call: &'static str, command: Command, waits: &[Arc<Event>], event: Option<&Arc<Event>>) -> Job {
        let elsewhere = waits.iter().filter(|wait| !wait.is_done()).filter_map(|wait| wait.scheduler.as_ref());
        elsewhere.filter(|other| !Arc::ptr_eq(other, &self.scheduler)).for_each(|other| other.hurry());
        Job::new(call, command, waits, event)
    }

    /// Starts the work now, rather than within a millisecond.
    pub fn flush(&self) {
        self.scheduler.hurry();
    }

    /// Waits for every command so far. Fails if the driver failed one that had no event to say so.
    pub fn finish(&self) -> Result<()> {
        if let Some(reorder) = &self.reorder {
            reorder.held().iter().for_each(|event| _ = event.wait());
        }
        self.scheduler.finish()
    }
}
