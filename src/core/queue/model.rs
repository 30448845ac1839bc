//! The scheduler and its waking, under `shuttle`.
//!
//! `scheduler.rs` and `wake.rs` are compiled again here, over shuttle's locks and a model of a
//! driver. shuttle tries many orders of the threads, and fails if all of them sleep, as they do
//! after a lost wake-up.

#![expect(
    dead_code,
    reason = "the waits for a backlog and at exit go by the real clock"
)]
#![expect(clippy::duplicate_mod, reason = "the same code runs on other locks")]

#[path = "scheduler.rs"]
mod scheduler;
#[path = "wake.rs"]
mod wake;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use shuttle::scheduler::{PctScheduler, RandomScheduler};
use shuttle::{thread, Config, Runner};

use super::state::{self, JobFacts, Mode, Parts};
use crate::base::{ensure, Error, ErrorKind, Result};
use scheduler::Work;

/// What `wake.rs` takes from `base::sync`.
mod sync {
    use std::ops::{Deref, DerefMut};

    pub use shuttle::sync::{Condvar, Mutex};

    pub(crate) use crate::base::sync::Padded;

    pub struct MutexGuard<'a, T>(&'a Mutex<T>, shuttle::sync::MutexGuard<'a, T>);

    impl<T> Deref for MutexGuard<'_, T> {
        type Target = T;

        fn deref(&self) -> &T {
            &self.1
        }
    }

    impl<T> DerefMut for MutexGuard<'_, T> {
        fn deref_mut(&mut self) -> &mut T {
            &mut self.1
        }
    }

    pub trait Lock<T> {
        fn locked(&self) -> MutexGuard<'_, T>;
    }

    impl<T> Lock<T> for Mutex<T> {
        fn locked(&self) -> MutexGuard<'_, T> {
            MutexGuard(self, self.lock().unwrap())
        }
    }

    pub fn wait<'a, T>(condvar: &Condvar, guard: MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        MutexGuard(guard.0, condvar.wait(guard.1).unwrap())
    }

    /// shuttle has no clock, so the time may be up at any moment.
    pub fn wait_timeout<'a, T>(
        _: &Condvar,
        guard: MutexGuard<'a, T>,
        _: std::time::Duration,
    ) -> MutexGuard<'a, T> {
        let mutex = guard.0;
        drop(guard);
        shuttle::thread::yield_now();
        mutex.locked()
    }
}

type Queue = Arc<scheduler::Scheduler<Model>>;

/// An event, which a thread can wait for without serving any queue.
#[derive(Default)]
struct Event {
    number: AtomicU64,
    has_failed: AtomicBool,
    /// Whether it has ended, and the queues to wake when it does.
    state: Mutex<(bool, Vec<Queue>)>,
    sleepers: Mutex<Vec<thread::Thread>>,
}

impl Event {
    fn has_ended(&self) -> bool {
        self.state.lock().unwrap().0
    }

    fn end(&self) {
        let (had_ended, queues) =
            std::mem::replace(&mut *self.state.lock().unwrap(), (true, vec![]));
        assert!(!had_ended);
        queues.iter().for_each(|queue| queue.wake_now());
        let sleepers = std::mem::take(&mut *self.sleepers.lock().unwrap());
        sleepers.iter().for_each(thread::Thread::unpark);
    }

    fn watch(&self) {
        self.sleepers.lock().unwrap().push(thread::current());
        while !self.has_ended() {
            thread::park();
        }
    }
}

#[derive(Clone, Default)]
struct Job {
    event: Arc<Event>,
    /// The scheduler is told that it has no event, and so may put off retiring it.
    is_unwatched: bool,
    gate: Option<Arc<Event>>,
    waits_for_device: bool,
}

impl Job {
    fn behind(gate: &Arc<Event>) -> Self {
        Self {
            gate: Some(gate.clone()),
            ..Self::default()
        }
    }

    fn number(&self) -> u64 {
        self.event.number.load(Relaxed)
    }
}

impl JobFacts for Job {
    fn has_event(&self) -> bool {
        !self.is_unwatched
    }

    fn has_wait_list(&self) -> bool {
        self.gate.is_some()
    }

    fn never_waits(&self) -> bool {
        !self.waits_for_device
    }
}

/// A driver that checks the order of what is done to it.
struct Model {
    mode: Mode,
    /// The last job that the device has run, and the last that was retired.
    completed: AtomicU64,
    retired: AtomicU64,
    /// Whether a thread is in a call that needs the pipe context to itself.
    is_in_use: AtomicBool,
    fences_fail: AtomicBool,
}

struct Fence {
    last_job: u64,
    /// It signals at the second wait.
    was_waited_for: AtomicBool,
}

impl Model {
    fn use_context(&self) {
        assert!(!self.is_in_use.swap(true, Relaxed));
        thread::sleep(Duration::ZERO);
        self.is_in_use.store(false, Relaxed);
    }
}

impl Parts for Model {
    type Job = Job;
    /// The last job to have been executed.
    type Executor = u64;
    type Fence = Fence;
    type Object = Arc<Event>;
    const BATCH: u64 = 2;
}

impl Work for Model {
    fn set_number(job: &Job, number: u64) {
        job.event.number.store(number, Relaxed);
    }

    fn is_ready(queue: &Queue, job: &mut Job) -> bool {
        job.gate.as_ref().is_none_or(|gate| {
            let (has_ended, queues) = &mut *gate.state.lock().unwrap();
            if !*has_ended && queues.is_empty() {
                queues.push(queue.clone());
            }
            *has_ended
        })
    }

    fn is_blocked(job: &Job) -> bool {
        job.gate.as_ref().is_some_and(|gate| !gate.has_ended())
    }

    fn fail(job: &Job, _: &Error) {
        job.event.has_failed.store(true, Relaxed);
    }

    fn execute(&self, executed: &mut u64, job: &Job) -> Result<()> {
        *executed += 1;
        assert!(job.number() == *executed && !Self::is_blocked(job));
        self.use_context();
        if self.mode == Mode::Immediate {
            self.completed.store(*executed, Relaxed);
        }
        Ok(())
    }

    fn flush_waits(executed: &u64) -> bool {
        executed % 3 == 0
    }

    fn submit(&self, executed: &mut u64) -> Result<Option<Fence>> {
        self.use_context();
        Ok(Some(Fence {
            last_job: *executed,
            was_waited_for: false.into(),
        }))
    }

    fn wait(&self, fence: &Fence, _: Duration) -> Result<bool> {
        if self.mode == Mode::DeferredExclusive {
            self.use_context();
        }
        let has_signalled = fence.was_waited_for.swap(true, Relaxed);
        if has_signalled {
            self.completed.store(fence.last_job, Relaxed);
            ensure!(!self.fences_fail.load(Relaxed), OutOfResources, "lost");
        }
        Ok(has_signalled)
    }

    fn finish(&self, _: &mut u64, _: Fence) -> Result<()> {
        self.use_context();
        Ok(())
    }

    fn retire(&self, jobs: &mut Vec<Job>) -> Result<()> {
        for job in jobs.drain(..) {
            assert!(job.number() <= self.completed.load(Relaxed));
            assert_eq!(job.number(), self.retired.fetch_add(1, Relaxed) + 1);
            job.event.end();
        }
        Ok(())
    }

    fn destroy(&self, _: &mut u64, objects: Vec<Arc<Event>>) {
        self.use_context();
        objects.iter().for_each(|object| object.end());
    }

    fn is_halted(&self) -> bool {
        false
    }
}

/// Runs `use_queue` beside a worker, which has to retire every job and exit afterwards.
fn with_queue(mode: Mode, use_queue: impl FnOnce(&Queue)) {
    let model = Model {
        mode,
        completed: 0.into(),
        retired: 0.into(),
        is_in_use: false.into(),
        fences_fail: false.into(),
    };
    let queue = scheduler::Scheduler::new(model, mode, 0);
    let worker = spawn(&queue, |queue| queue.run_worker());
    use_queue(&queue);
    queue.close();
    worker.join().unwrap();
    let admitted = queue.inspect(|state| state.progress().admitted);
    assert_eq!(queue.work.retired.load(Relaxed), admitted);
}

fn spawn(queue: &Queue, body: impl FnOnce(&Queue) + Send + 'static) -> thread::JoinHandle<()> {
    let queue = queue.clone();
    thread::spawn(move || body(&queue))
}

fn enqueue(queue: &Queue, job: Job) -> Arc<Event> {
    let event = job.event.clone();
    queue.admit(job, queue.work.mode != Mode::Immediate);
    event
}

fn wait_for(queue: &Queue, event: &Event) {
    queue.run_until(event.number.load(Relaxed));
    assert!(event.has_ended());
}

/// Runs a scenario on a queue in each mode, in many seeded orders.
fn check(scenario: fn(&Queue)) {
    const ORDERS: usize = 300;
    for mode in [Mode::Immediate, Mode::Deferred, Mode::DeferredExclusive] {
        let test = move || with_queue(mode, scenario);
        Runner::new(RandomScheduler::new_from_seed(1, ORDERS), Config::new()).run(test);
        Runner::new(PctScheduler::new_from_seed(1, 4, ORDERS), Config::new()).run(test);
    }
}

#[test]
fn the_worker_ends_jobs_that_nobody_waits_for() {
    check(|queue| {
        enqueue(queue, Job::default()).watch();
        let unwatched = Job {
            is_unwatched: true,
            ..Job::default()
        };
        enqueue(queue, unwatched).watch();
    });
}

#[test]
fn the_worker_takes_over_what_a_waiter_leaves() {
    check(|queue| {
        let first = enqueue(queue, Job::default());
        let read = Job {
            waits_for_device: true,
            ..Job::default()
        };
        let second = enqueue(queue, read);
        wait_for(queue, &first);
        second.watch();
    });
}

#[test]
fn several_threads_enqueue_and_wait() {
    check(|queue| {
        let threads = [(); 3].map(|()| {
            spawn(queue, |queue| {
                enqueue(queue, Job::default());
                wait_for(queue, &enqueue(queue, Job::default()));
            })
        });
        threads.into_iter().for_each(|t| t.join().unwrap());
    });
}

#[test]
fn a_waiter_behind_a_gate_does_not_hold_up_the_jobs_before_it() {
    check(|queue| {
        let gate = Arc::default();
        let before = enqueue(queue, Job::default());
        let behind = enqueue(queue, Job::behind(&gate));
        let waiter = spawn(queue, move |queue| wait_for(queue, &behind));
        before.watch();
        gate.end();
        waiter.join().unwrap();
    });
}

#[test]
fn two_queues_wait_for_each_other() {
    check(|one| {
        with_queue(one.work.mode, |other| {
            let first = enqueue(one, Job::default());
            let second = enqueue(other, Job::behind(&first));
            wait_for(one, &enqueue(one, Job::behind(&second)));
        });
    });
}

#[test]
fn whoever_borrows_the_executor_passes_the_work_on() {
    check(|queue| {
        let borrower = spawn(queue, |queue| {
            queue.borrow_executor(|_| queue.work.use_context());
        });
        wait_for(queue, &enqueue(queue, Job::default()));
        enqueue(queue, Job::default()).watch();
        borrower.join().unwrap();
    });
}

#[test]
fn objects_are_destroyed_even_while_a_waiter_sleeps() {
    check(|queue| {
        let (gate, object) = (Arc::default(), Arc::<Event>::default());
        let behind = enqueue(queue, Job::behind(&gate));
        let waiter = spawn(queue, move |queue| wait_for(queue, &behind));
        queue.defer_destroy(object.clone());
        object.watch();
        gate.end();
        waiter.join().unwrap();
    });
}

#[test]
fn a_closed_queue_runs_a_job_that_was_held_back() {
    check(|queue| {
        queue.hold_back();
        spawn(queue, |queue| queue.admit_held_back(Job::default()));
    });
}

#[test]
fn a_failed_fence_fails_its_jobs_and_the_next_finish() {
    check(|queue| {
        let has_fences = queue.work.mode != Mode::Immediate;
        queue.work.fences_fail.store(true, Relaxed);
        let event = enqueue(queue, Job::default());
        let failure = queue.run_all().map(|error| error.kind());
        assert_eq!(failure, has_fences.then_some(ErrorKind::OutOfResources));
        assert_eq!(event.has_failed.load(Relaxed), has_fences);
    });
}
