//! Where each of a queue's jobs is, and which step comes next.
//!
//! This is a pure state machine: it has no lock, thread or clock, and calls no driver. Jobs are
//! numbered from 1 as they are admitted, and pass four stages in that order. They are *executed* on
//! the pipe context, *submitted* by a flush, *finished* when its fence signals, and *retired* by
//! releasing what they hold and ending their events.
//!
//! Each step has a method that begins it and one that ends it, and other threads take other steps
//! in between. What a step needs for itself it moves out of the state, so the pipe context has one
//! user at a time because there is one executor to take.

use std::collections::VecDeque;
use std::time::Duration;

use crate::base::Error;

/// The most finished jobs that wait to be retired with the next.
pub(super) const RETIRE_TOGETHER: usize = 16;
/// A fence is waited for this long at first, and then twice as long each time, up to the second.
/// In between, the commands that have come meanwhile are recorded.
const FIRST_FENCE_WAIT: Duration = Duration::from_micros(200);
const LONGEST_FENCE_WAIT: Duration = Duration::from_millis(4);

/// What the state holds for a queue. It looks into none of them but the jobs.
pub(crate) trait Parts {
    type Job: JobFacts;
    /// The pipe context.
    type Executor;
    type Fence;
    /// An object that the pipe context has to forget before it is destroyed.
    type Object;
    /// The most jobs between two flushes.
    const BATCH: u64;
}

pub(crate) trait JobFacts {
    fn has_event(&self) -> bool;
    fn has_wait_list(&self) -> bool;
    /// Whether a driver that only records can take it without waiting for earlier work.
    fn never_waits(&self) -> bool;
}

/// How the driver takes commands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mode {
    /// A command is over when its call returns, so there are no flushes or fences.
    Immediate,
    /// Commands are recorded, and a flush submits them. One thread can wait for its fence while
    /// another records more.
    Deferred,
    /// The same, but the pipe context must not be used during a wait for one of its fences.
    DeferredExclusive,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Step {
    Retire,
    Destroy,
    Execute,
    Submit,
    /// Wait a while for the oldest batch.
    WaitForFence,
    /// Tell the executor that the oldest batch is over.
    Finish,
}

/// Who is asking for a step.
#[derive(Clone, Copy)]
pub(super) struct Demand {
    /// The last job that the thread cares about.
    pub goal: u64,
    /// Whether any of the application's threads is waiting for a job.
    pub has_waiters: bool,
}

/// The last job to have passed each stage. None is greater than the one before it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Progress {
    pub admitted: u64,
    pub executed: u64,
    pub submitted: u64,
    pub finished: u64,
    pub retired: u64,
}

/// The jobs between two flushes.
struct Batch<F> {
    last_job: u64,
    fence: BatchFence<F>,
}

enum BatchFence<F> {
    /// With how long the next wait for it may take.
    Unsignalled(F, Duration),
    /// A thread has taken it, to wait for it.
    Taken,
    /// `None` if the driver was given no work.
    Signalled(Option<F>),
}

/// What a thread holds while it waits for the oldest batch.
pub(super) struct FenceWait<P: Parts> {
    pub fence: P::Fence,
    pub timeout: Duration,
    /// Only in [`Mode::DeferredExclusive`].
    executor: Option<P::Executor>,
}

pub(super) struct State<P: Parts> {
    mode: Mode,
    progress: Progress,
    /// `None` while a thread is using it, and once the worker has exited.
    executor: Option<P::Executor>,
    /// Whether the next flush would wait for the device, as one that collects timestamps does.
    flush_waits: bool,
    /// How many jobs an out-of-order queue has yet to admit.
    held_back: usize,
    /// Admitted, and not executed.
    pending: VecDeque<P::Job>,
    /// Executed, and not retired.
    in_flight: VecDeque<P::Job>,
    /// Submitted, and not finished.
    batches: VecDeque<Batch<P::Fence>>,
    /// An empty list for the jobs to be retired, or `None` while a thread is retiring some.
    retiring: Option<Vec<P::Job>>,
    doomed: Vec<P::Object>,
    /// The first failure that no event reports.
    unreported: Option<Error>,
    /// The queue has been released.
    closed: bool,
}

const WAS_OFFERED: &str = "the state has offered this step, and has not changed since";

/// What comes from outside.
impl<P: Parts> State<P> {
    pub fn new(mode: Mode, executor: P::Executor) -> Self {
        Self {
            mode,
            progress: Progress::default(),
            executor: Some(executor),
            flush_waits: false,
            held_back: 0,
            pending: VecDeque::new(),
            in_flight: VecDeque::with_capacity(RETIRE_TOGETHER),
            batches: VecDeque::new(),
            retiring: Some(Vec::with_capacity(RETIRE_TOGETHER)),
            doomed: Vec::new(),
            unreported: None,
            closed: false,
        }
    }

    /// Gives the job the next number.
    pub fn admit(&mut self, job: P::Job) {
        self.progress.admitted += 1;
        self.pending.push_back(job);
    }

    pub fn hold_back(&mut self) {
        self.held_back += 1;
    }

    pub fn stop_holding_back(&mut self) {
        self.held_back -= 1;
    }

    pub fn destroy_later(&mut self, object: P::Object) {
        self.doomed.push(object);
    }

    pub fn close(&mut self) {
        self.closed = true;
    }

    pub fn keep_unreported(&mut self, error: Error) {
        self.unreported.get_or_insert(error);
    }

    pub fn take_unreported(&mut self) -> Option<Error> {
        self.unreported.take()
    }
}

/// Questions.
impl<P: Parts> State<P> {
    pub fn progress(&self) -> &Progress {
        &self.progress
    }

    pub fn pending(&self) -> &VecDeque<P::Job> {
        &self.pending
    }

    pub fn in_flight(&self) -> &VecDeque<P::Job> {
        &self.in_flight
    }

    pub fn is_executor_free(&self) -> bool {
        self.executor.is_some()
    }

    /// Whether the queue has been released, and has nothing left to do.
    pub fn is_over(&self) -> bool {
        self.closed
            && self.progress.retired == self.progress.admitted
            && self.held_back == 0
            && self.is_executor_free()
    }

    pub fn has_work(&self) -> bool {
        self.progress.retired < self.progress.admitted || !self.doomed.is_empty() || self.closed
    }

    /// The step towards the demand's goal that can be taken now. `is_ready` says whether a job's
    /// wait list is met, and is asked only about the first pending job.
    pub fn next_step(
        &mut self,
        demand: Demand,
        is_ready: impl FnOnce(&mut P::Job) -> bool,
    ) -> Option<Step> {
        let progress = &self.progress;
        let can_retire = progress.retired < progress.finished && self.retiring.is_some();
        if can_retire && (demand.has_waiters || !self.may_retire_later()) {
            Some(Step::Retire)
        } else if !self.is_executor_free() {
            None
        } else if !self.doomed.is_empty() {
            Some(Step::Destroy)
        } else if progress.executed < demand.goal
            && !self.is_batch_full()
            && self.pending.front_mut().is_some_and(is_ready)
        {
            Some(Step::Execute)
        } else if progress.submitted < progress.executed.min(demand.goal) {
            Some(Step::Submit)
        } else if progress.finished < demand.goal {
            self.next_fence_step()
        } else {
            None
        }
    }

    /// The step that gives a driver that only records more to do, and takes no waiting.
    pub fn next_recording_step(
        &mut self,
        is_ready: impl FnOnce(&mut P::Job) -> bool,
    ) -> Option<Step> {
        if self.mode == Mode::Immediate || !self.is_executor_free() {
            return None;
        }
        if self.is_batch_full() && self.can_submit_at_once() {
            return Some(Step::Submit);
        }
        let job = self.pending.front_mut()?;
        (job.never_waits() && is_ready(job)).then_some(Step::Execute)
    }

    /// The step towards finishing what has been submitted.
    pub fn next_fence_step(&self) -> Option<Step> {
        let oldest = self.batches.front().filter(|_| self.is_executor_free())?;
        match oldest.fence {
            BatchFence::Unsignalled(..) => Some(Step::WaitForFence),
            BatchFence::Taken => None,
            BatchFence::Signalled(_) => Some(Step::Finish),
        }
    }

    /// Whether there is something to submit, and that would take no waiting.
    pub fn can_submit_at_once(&self) -> bool {
        self.progress.submitted < self.progress.executed
            && self.is_executor_free()
            && !self.flush_waits
    }

    fn is_batch_full(&self) -> bool {
        self.progress.executed - self.progress.submitted >= P::BATCH
    }

    /// Retiring costs locks, so jobs that nobody watches wait for a few more while those come.
    fn may_retire_later(&self) -> bool {
        self.mode == Mode::Immediate
            && self.progress.finished - self.progress.retired < RETIRE_TOGETHER as u64
            && self.is_executor_free()
            && self.in_flight.back().is_some_and(|job| !job.has_event())
            && self.pending.front().is_some_and(|job| !job.has_wait_list())
    }
}

/// The two ends of each step.
impl<P: Parts> State<P> {
    /// Every step but retiring and waiting for a fence also has the executor between its ends.
    pub fn take_executor(&mut self) -> P::Executor {
        self.executor.take().expect(WAS_OFFERED)
    }

    pub fn return_executor(&mut self, executor: P::Executor) {
        self.executor = Some(executor);
    }

    pub fn begin_destroy(&mut self) -> Vec<P::Object> {
        std::mem::take(&mut self.doomed)
    }

    pub fn begin_execute(&mut self) -> P::Job {
        self.pending.pop_front().expect(WAS_OFFERED)
    }

    pub fn end_execute(&mut self, job: P::Job, flush_waits: bool) {
        self.in_flight.push_back(job);
        self.flush_waits = flush_waits;
        self.progress.executed += 1;
        if self.mode == Mode::Immediate {
            self.progress.submitted = self.progress.executed;
            self.progress.finished = self.progress.executed;
        }
    }

    pub fn end_submit(&mut self, fence: Option<P::Fence>) {
        self.flush_waits = false;
        self.progress.submitted = self.progress.executed;
        self.batches.push_back(Batch {
            last_job: self.progress.submitted,
            fence: match fence {
                Some(fence) => BatchFence::Unsignalled(fence, FIRST_FENCE_WAIT),
                None => BatchFence::Signalled(None),
            },
        });
    }

    pub fn begin_fence_wait(&mut self) -> FenceWait<P> {
        let BatchFence::Unsignalled(fence, timeout) = self.replace_oldest(BatchFence::Taken) else {
            unreachable!("{WAS_OFFERED}");
        };
        FenceWait {
            fence,
            timeout,
            executor: (self.mode == Mode::DeferredExclusive).then(|| self.take_executor()),
        }
    }

    pub fn end_fence_wait(&mut self, wait: FenceWait<P>, has_signalled: bool) {
        self.replace_oldest(if has_signalled {
            BatchFence::Signalled(Some(wait.fence))
        } else {
            BatchFence::Unsignalled(wait.fence, LONGEST_FENCE_WAIT.min(2 * wait.timeout))
        });
        if let Some(executor) = wait.executor {
            self.return_executor(executor);
        }
    }

    pub fn begin_finish(&mut self) -> Option<P::Fence> {
        let BatchFence::Signalled(fence) = self.replace_oldest(BatchFence::Taken) else {
            unreachable!("{WAS_OFFERED}");
        };
        fence
    }

    pub fn end_finish(&mut self) {
        self.progress.finished = self.batches.pop_front().expect(WAS_OFFERED).last_job;
    }

    fn replace_oldest(&mut self, fence: BatchFence<P::Fence>) -> BatchFence<P::Fence> {
        std::mem::replace(&mut self.batches[0].fence, fence)
    }

    pub fn begin_retire(&mut self) -> Vec<P::Job> {
        let mut jobs = self.retiring.take().expect(WAS_OFFERED);
        let count = self.progress.finished - self.progress.retired;
        jobs.extend(self.in_flight.drain(..count as usize));
        jobs
    }

    /// Takes back the list, which has been emptied of `count` jobs.
    pub fn end_retire(&mut self, list: Vec<P::Job>, count: usize) {
        self.retiring = Some(list);
        self.progress.retired += count as u64;
    }
}

#[cfg(test)]
mod tests;
