//! A command in a queue, with what it waits for and what it signals.

use std::sync::Arc;

use smallvec::SmallVec;

use super::state::JobFacts;
use super::Scheduler;
use crate::base::{bail, Result};
use crate::core::exec::Executor;
use crate::core::{Command, Event, Stage};

pub(crate) struct Job {
    pub call: &'static str,
    pub command: Command,
    pub waits: SmallVec<[Arc<Event>; 4]>,
    pub event: Option<Arc<Event>>,
    /// Whether what it waits for is its own queue's doing, although that is a user event.
    pub awaits_own_action: bool,
    /// How many of `waits` are known to be met.
    met: usize,
    /// Whether the first unmet one will wake the queue.
    watching: bool,
}

impl Job {
    #[inline]
    pub fn new(
        call: &'static str,
        command: Command,
        waits: &[Arc<Event>],
        event: Option<&Arc<Event>>,
    ) -> Self {
        Self {
            call,
            command,
            waits: waits.iter().cloned().collect(),
            event: event.cloned(),
            awaits_own_action: false,
            met: 0,
            watching: false,
        }
    }

    /// Whether it can run now that it is first in its queue. If not, the queue will be woken.
    pub fn is_ready(&mut self, scheduler: &Arc<Scheduler>) -> bool {
        while let Some(wait) = self.waits.get(self.met) {
            if !wait.is_met_for(scheduler) {
                if self.watching {
                    return false;
                }
                let scheduler = scheduler.clone();
                if wait.wake_at_end(move |_| scheduler.wake_now()) {
                    self.watching = true;
                    return false;
                }
            }
            self.met += 1;
            self.watching = false;
        }
        true
    }

    /// Whether it has been found to wait for an event that is not its own queue's to end.
    pub fn is_blocked(&self) -> bool {
        self.watching && !self.awaits_own_action
    }

    /// Whether it has yet to wait for such an event, whether or not that has been found.
    pub fn is_gated(&self, scheduler: &Arc<Scheduler>) -> bool {
        !self.waits.iter().all(|wait| wait.is_met_for(scheduler))
    }

    fn timed(&self) -> Option<&Arc<Event>> {
        self.event.as_ref().filter(|event| event.is_timed())
    }

    /// Hands the command to the driver, unless something that it waited for has failed.
    pub fn run(&self, executor: &mut Executor) -> Result<()> {
        let timed = self.timed();
        if let Some(event) = timed {
            event.record(Stage::Submitted, executor.device.now());
        }
        if self.waits.iter().any(|wait| wait.error().is_some()) {
            bail!(
                ExecStatusErrorForEventsInWaitList,
                "an event in its wait list has failed"
            );
        }
        executor.run(self.call, &self.command, timed)
    }
}

impl JobFacts for Job {
    fn has_event(&self) -> bool {
        self.event.is_some()
    }

    fn has_wait_list(&self) -> bool {
        !self.waits.is_empty()
    }

    fn never_waits(&self) -> bool {
        self.command.never_waits() && self.timed().is_none()
    }
}
