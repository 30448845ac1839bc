//! Command queues. `docs/internals/architecture.md` explains which thread does what.

pub(super) mod callback;
pub(super) mod event;
mod job;
#[cfg(test)]
mod model;
mod reorder;
mod scheduler;
pub(super) mod semaphore;
mod state;
mod wake;
mod work;
mod worker;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use callback::CallbackThread;
use job::Job;
use reorder::{Constraints, Reorder};
pub(super) use work::Scheduler;
pub(crate) use worker::halt_workers;
use worker::Worker;

use crate::base::{sync, Result};
use crate::core::address_space::Allocation;
use crate::core::command::arguments::Arguments;
use crate::core::exec::Executor;
use crate::core::program::device_kernel::Compiled;
use crate::core::{Command, Context, Device, Event, Memory, Status};
use crate::pipe::{ComputeStateInfo, Priority};

#[derive(Clone, Copy, Default)]
pub(crate) struct QueueOptions {
    pub out_of_order: bool,
    pub profiling: bool,
    pub priority: Priority,
}

/// Dropping it does not wait: its commands still run.
pub(crate) struct Queue {
    scheduler: Arc<Scheduler>,
    reorder: Arc<Reorder>,
    /// Apart from the thread for callbacks, where an action could wait behind one that is blocked.
    actions: Arc<CallbackThread>,
    out_of_order: AtomicBool,
    profiling: AtomicBool,
    /// Whether a driver that only records may be given the memory that its commands name.
    tracks_sharing: bool,
    _worker: Worker,
    pub context: Arc<Context>,
}

/// Reaches a queue for as long as it has commands, without keeping it.
#[derive(Clone)]
pub(super) struct QueueWatch {
    scheduler: Weak<Scheduler>,
    reorder: Weak<Reorder>,
}

impl QueueWatch {
    pub fn is_alive(&self) -> bool {
        self.scheduler.strong_count() > 0
    }

    pub fn scheduler(&self) -> Option<Arc<Scheduler>> {
        self.scheduler.upgrade()
    }

    /// Waits for the commands that may use an allocation, and leaves any failure for the queue's
    /// `finish` to report.
    pub fn wait_for_users_of(&self, allocation: &Allocation) {
        let is_user = |command: &Command| allocation.is_named_by(command);
        if let Some(reorder) = self.reorder.upgrade() {
            reorder.wait_for_held(is_user);
        }
        if let Some(scheduler) = self.scheduler() {
            scheduler.wait_for(scheduler.last_ungated_or(is_user));
        }
    }
}

impl Drop for Queue {
    fn drop(&mut self) {
        self.actions.close();
    }
}

impl Queue {
    pub fn new(
        context: &Arc<Context>,
        device: &Arc<Device>,
        options: QueueOptions,
    ) -> Result<Self> {
        let executor = Executor::new(device, context.index_of(device)?, options.priority)?;
        let scheduler = Scheduler::for_executor(executor, context.hooks.clone());
        let reorder = Reorder::new(&scheduler);
        context.add_queue(QueueWatch {
            scheduler: Arc::downgrade(&scheduler),
            reorder: Arc::downgrade(&reorder),
        });
        Ok(Self {
            reorder,
            actions: Arc::default(),
            out_of_order: options.out_of_order.into(),
            profiling: options.profiling.into(),
            tracks_sharing: context
                .devices
                .iter()
                .any(|device| !device.caps.synchronous),
            _worker: Worker::spawn(&scheduler)?,
            scheduler,
            context: context.clone(),
        })
    }

    pub fn is_out_of_order(&self) -> bool {
        self.out_of_order.load(Ordering::Relaxed)
    }

    pub fn is_profiling(&self) -> bool {
        self.profiling.load(Ordering::Relaxed)
    }

    /// A change of order waits for the commands so far.
    pub fn set_modes(&self, out_of_order: bool, profiling: bool) -> Result<()> {
        if out_of_order != self.is_out_of_order() {
            self.finish()?;
        }
        self.out_of_order.store(out_of_order, Ordering::Relaxed);
        self.profiling.store(profiling, Ordering::Relaxed);
        Ok(())
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.scheduler.work.device
    }

    /// Empty storage for a launch's arguments, from an earlier launch if one has finished.
    pub(super) fn spare_arguments(&self) -> Box<Arguments<Arc<Memory>>> {
        self.scheduler.work.spare_arguments()
    }

    /// A variant's limits, unless the queue's context is in use.
    pub(super) fn state_info(&self, compiled: &Compiled) -> Option<Result<ComputeStateInfo>> {
        self.scheduler
            .ask_driver(|executor| executor.state_info(compiled))
    }

    /// An event for a command that is about to be enqueued.
    pub fn new_event(&self) -> Arc<Event> {
        Event::queued(&self.context, &self.scheduler, self.is_profiling())
    }

    /// Adds a command that runs after `waits`. `call` names the OpenCL call that asked for it.
    pub fn enqueue(
        &self,
        call: &'static str,
        mut command: Command,
        waits: &[Arc<Event>],
        event: Option<&Arc<Event>>,
    ) {
        command.add_reachable();
        if self.tracks_sharing {
            command.add_user(Arc::as_ptr(&self.scheduler).addr());
        }
        self.add(
            Job::new(call, command, waits, event),
            Constraints::default(),
        );
    }

    /// Adds a marker, which with no `waits` follows all earlier commands. A barrier also holds back
    /// all later ones.
    pub fn enqueue_marker(
        &self,
        call: &'static str,
        barrier: bool,
        waits: &[Arc<Event>],
        event: Option<&Arc<Event>>,
    ) {
        let constraints = Constraints {
            after_all: waits.is_empty(),
            before_all: barrier,
        };
        self.add(Job::new(call, Command::Marker, waits, event), constraints);
    }

    /// Starts the thread that `enqueue_action` needs.
    pub fn prepare_for_actions(&self) -> Result<()> {
        self.actions.start()
    }

    /// Adds a command that consists of calling the application. `action` keeps the queue alive.
    pub fn enqueue_action(
        &self,
        call: &'static str,
        action: impl FnOnce() + Send + 'static,
        waits: &[Arc<Event>],
        event: Option<&Arc<Event>>,
    ) {
        // One marker comes before the action, and another after it.
        let ready = Event::queued(&self.context, &self.scheduler, false);
        let done = Event::user(&self.context);
        let mut after = Job::new(call, Command::Marker, std::slice::from_ref(&done), event);
        after.awaits_own_action = true;

        let actions = self.actions.clone();
        ready.at_end(move |status| {
            let run = move || {
                if status == Status::COMPLETE {
                    action();
                }
                _ = done.set_user_status(status);
            };
            _ = actions.post(vec![Box::new(run)]);
        });
        self.enqueue(call, Command::Marker, waits, Some(&ready));
        self.add(after, Constraints::default());
    }

    #[inline]
    fn add(&self, job: Job, constraints: Constraints) {
        worker::resume_for_exit_handler();
        for wait in &job.waits {
            if let Some(other) = &wait.scheduler {
                if !Arc::ptr_eq(other, &self.scheduler) && !wait.is_done() {
                    other.wake_now();
                }
            }
        }
        if self.is_out_of_order() {
            self.reorder.add(job, &self.context, constraints);
        } else {
            self.scheduler.enqueue(job);
        }
    }

    /// Starts the work now, rather than within a millisecond.
    pub fn flush(&self) {
        worker::resume_for_exit_handler();
        self.scheduler.wake_now();
    }

    /// Waits for every command so far. Fails if the driver failed one that had no event to say so.
    pub fn finish(&self) -> Result<()> {
        if self.is_out_of_order() {
            self.reorder.wait_for_held(|_| true);
        }
        self.scheduler.finish()
    }
}
