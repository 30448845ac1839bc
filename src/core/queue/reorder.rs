//! Out-of-order queues: a job is held back until nothing that it waits for could block the others.
//! From there on the scheduler runs jobs in the order of their admission.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};

use super::job::Job;
use super::Scheduler;
use crate::base::sync::Lock;
use crate::core::{Command, Context, Event};

/// What orders a job, besides its wait list.
#[derive(Clone, Copy, Default)]
pub(super) struct Constraints {
    /// The job follows every earlier one.
    pub after_all: bool,
    /// Every later job follows it.
    pub before_all: bool,
}

pub(super) struct Reorder {
    scheduler: Arc<Scheduler>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    next_key: u64,
    held: BTreeMap<u64, Held>,
    /// The key of the latest job to follow all others, which so stands for those with lower keys.
    last_after_all: u64,
    /// The latest barrier's event.
    barrier: Option<Arc<Event>>,
}

struct Held {
    job: Job,
    /// What the job has yet to wait for. Only those in the job's own list pass their failure on.
    after: VecDeque<Arc<Event>>,
}

impl Reorder {
    pub fn new(scheduler: &Arc<Scheduler>) -> Arc<Self> {
        Arc::new(Self {
            scheduler: scheduler.clone(),
            state: Mutex::default(),
        })
    }

    /// Waits for those of the jobs that are held back whose commands are wanted.
    pub fn wait_for_held(&self, is_wanted: impl Fn(&Command) -> bool) {
        let state = self.state.locked();
        let jobs = state.held.values().map(|held| &held.job);
        let wanted = jobs.filter(|job| is_wanted(&job.command));
        let events: Vec<_> = wanted.filter_map(|job| job.event.clone()).collect();
        drop(state);
        for event in events {
            _ = event.wait();
        }
    }

    pub fn add(self: &Arc<Self>, mut job: Job, context: &Arc<Context>, constraints: Constraints) {
        let mut after: VecDeque<_> = job.waits.iter().cloned().collect();
        let mut state = self.state.locked();
        if constraints.after_all {
            let recent = state.held.range(state.last_after_all..);
            after.extend(recent.filter_map(|(_, held)| held.job.event.clone()));
            state.last_after_all = state.next_key;
        }
        state.barrier.take_if(|barrier| self.is_met(barrier));
        after.extend(state.barrier.clone());
        if after.iter().all(|event| self.is_met(event)) {
            drop(state);
            return self.scheduler.enqueue(job);
        }

        let event = job
            .event
            .get_or_insert_with(|| Event::queued(context, &self.scheduler, false));
        if constraints.before_all {
            state.barrier = Some(event.clone());
        }
        let key = state.next_key;
        state.next_key += 1;
        state.held.insert(key, Held { job, after });
        self.scheduler.hold_back();
        drop(state);
        self.release(key);
    }

    fn is_met(&self, event: &Event) -> bool {
        event.is_met_for(&self.scheduler)
    }

    /// Admits a held job if it can be, and otherwise tries again when its next event ends.
    fn release(self: &Arc<Self>, key: u64) {
        let mut state = self.state.locked();
        let held = state
            .held
            .get_mut(&key)
            .expect("a held job has one listener at a time");
        while let Some(event) = held.after.pop_front() {
            if self.is_met(&event) {
                continue;
            }
            let this = self.clone();
            if event.wake_at_end(move |_| this.release(key)) {
                return;
            }
        }

        // With the lock held, so that `finish` finds the job either here or in the scheduler.
        let job = state.held.remove(&key).expect("it was found above").job;
        self.scheduler.admit_held_back(job);
    }
}
