//! The thread that does a queue's work when the application is not waiting for it.
//!
//! Waking a thread costs more than a launch. So while commands keep coming the worker dozes, and
//! looks at the queue on a timer rather than being woken. It leaves the work alone while the
//! application keeps doing it by waiting. Once the queue is quiet it sleeps, and uses no CPU.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, PoisonError, Weak};
use std::thread;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::Scheduler;
use crate::base::sync::Lock;
use crate::base::{bail, sync, Result};

const DOZE: Duration = Duration::from_micros(500);
/// How long exit waits for work that has reached the driver. A kernel may never end.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);
/// The application's callbacks run on this stack.
const STACK_SIZE: usize = 8 << 20;

static HALTED: AtomicBool = AtomicBool::new(false);
static SCHEDULERS: Mutex<Vec<Weak<Scheduler>>> = Mutex::new(Vec::new());

thread_local! {
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Mood {
    #[default]
    Busy,
    Dozing,
    Asleep,
    Gone,
}

/// Dropping it lets the thread end once the queue is empty.
pub(super) struct Worker {
    scheduler: Arc<Scheduler>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn spawn(scheduler: &Arc<Scheduler>) -> Result<Self> {
        crate::base::exit::register(crate::core::shut_down);
        let mut all = SCHEDULERS.locked();
        all.retain(|scheduler| scheduler.strong_count() > 0);
        all.push(Arc::downgrade(scheduler));

        let own = scheduler.clone();
        match thread::Builder::new()
            .name("trefoil:queue".into())
            .stack_size(STACK_SIZE)
            .spawn(move || work(&own))
        {
            Ok(thread) => Ok(Self {
                scheduler: scheduler.clone(),
                thread: Some(thread),
            }),
            Err(error) => bail!(OutOfHostMemory, "the queue's thread did not start: {error}"),
        }
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let mut state = self.scheduler.state.locked();
        state.closed = true;
        // A callback may drop the queue, but then the queue is not idle, so no thread joins itself.
        let idle = state.is_idle();
        drop(state);
        self.scheduler.hurry();
        if let Some(thread) = self.thread.take().filter(|_| idle) {
            _ = thread.join();
        }
    }
}

fn work(scheduler: &Arc<Scheduler>) {
    let mut state = scheduler.state.locked();
    let mut seen = 0;
    loop {
        let helped = std::mem::take(&mut state.helped);
        let mut progressing = state.helpers == 0 && !helped;
        while progressing && !HALTED.load(Ordering::Relaxed) {
            state = scheduler
                .step(state, u64::MAX)
                .unwrap_or_else(|state| (progressing = false, state).1);
        }
        scheduler.wake_helpers(&mut state);
        if state.closed && state.is_idle() {
            break;
        }

        let admitted = state.admitted;
        if std::mem::replace(&mut seen, admitted) != admitted || helped {
            state.worker = Mood::Dozing;
            state = scheduler
                .work
                .wait_timeout(state, DOZE)
                .unwrap_or_else(PoisonError::into_inner)
                .0;
        } else {
            state.worker = Mood::Asleep;
            state = sync::wait(&scheduler.work, state);
        }
        state.worker = Mood::Busy;
    }

    state.worker = Mood::Gone;
    let executor = state.executor.take();
    drop(state);
    drop(executor);
}

fn schedulers() -> Vec<Arc<Scheduler>> {
    SCHEDULERS
        .locked()
        .iter()
        .filter_map(Weak::upgrade)
        .collect()
}

/// An exit handler that runs after Trefoil's gets the workers back, until it returns.
pub(super) fn resume_for_exit_handler() {
    if HALTED.load(Ordering::Relaxed) && IS_EXITING.get() {
        HALTED.store(false, Ordering::Relaxed);
        crate::base::exit::register(crate::core::shut_down);
        schedulers().iter().for_each(|scheduler| scheduler.hurry());
    }
}

/// Stops every worker from starting more, and waits a while for what drivers are doing already.
/// A thread that waits for a command afterwards still gets it done, by doing the work itself.
pub(crate) fn halt_workers() {
    IS_EXITING.set(true);
    HALTED.store(true, Ordering::Relaxed);
    let deadline = Instant::now() + EXIT_PATIENCE;
    for scheduler in schedulers() {
        while scheduler.state.locked().worker == Mood::Busy && Instant::now() < deadline {
            thread::sleep(DOZE);
        }
        let last = scheduler
            .state
            .locked()
            .fences
            .iter()
            .rev()
            .find_map(|batch| batch.1.clone());
        if let Some(fence) = last {
            scheduler.device.screen.fence_finish(
                &fence,
                Some(deadline.saturating_duration_since(Instant::now())),
            );
        }
    }
}
