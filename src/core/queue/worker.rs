//! The thread that does a queue's work when the application is not waiting for it.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::thread;
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use super::Scheduler;
use crate::base::sync::Lock;
use crate::base::{bail, exit, fenv, Result};

/// How long exit waits for work that has reached the driver. A kernel may never end.
const EXIT_TIMEOUT: Duration = Duration::from_secs(2);
/// Drivers are called on another stack, unless there is no memory for that.
const STACK_SIZE: usize = 8 << 20;

static HALTED: AtomicBool = AtomicBool::new(false);
static SCHEDULERS: Mutex<Vec<Weak<Scheduler>>> = Mutex::new(Vec::new());

thread_local! {
    static IS_EXITING: Cell<bool> = const { Cell::new(false) };
}

/// Dropping it lets the thread end once the queue is empty.
pub(super) struct Worker {
    scheduler: Arc<Scheduler>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn spawn(scheduler: &Arc<Scheduler>) -> Result<Self> {
        exit::register(crate::core::shut_down);
        let mut all = SCHEDULERS.locked();
        all.retain(|scheduler| scheduler.strong_count() > 0);
        all.push(Arc::downgrade(scheduler));

        let own = scheduler.clone();
        let builder = thread::Builder::new()
            .name("trefoil:queue".into())
            .stack_size(STACK_SIZE);
        let body = move || {
            fenv::with_default(|| own.run_worker());
            own.work.callbacks.close();
        };
        match builder.spawn(body) {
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
        // If the worker drops the queue, that is while it retires a job, so it never joins itself.
        let is_idle = self.scheduler.close();
        if let Some(thread) = self.thread.take().filter(|_| is_idle) {
            _ = thread.join();
        }
    }
}

fn schedulers() -> Vec<Arc<Scheduler>> {
    let all = SCHEDULERS.locked();
    all.iter().filter_map(Weak::upgrade).collect()
}

/// Whether the process is exiting, so that workers start nothing more.
pub(super) fn is_halted() -> bool {
    HALTED.load(Ordering::Relaxed)
}

/// If an `atexit` handler that runs after Trefoil's calls OpenCL, the workers are restarted for
/// that handler, and halted again when it returns.
pub(super) fn resume_for_exit_handler() {
    #[cold]
    fn resume() {
        HALTED.store(false, Ordering::Relaxed);
        exit::register(crate::core::shut_down);
        for scheduler in schedulers() {
            scheduler.wake_now();
        }
    }

    if is_halted() && IS_EXITING.get() {
        resume();
    }
}

/// Stops every worker from starting more, and waits a while for what drivers are doing already.
/// A thread that waits for a command afterwards still gets it done, by doing the work itself.
pub(crate) fn halt_workers() {
    IS_EXITING.set(true);
    HALTED.store(true, Ordering::Relaxed);
    let deadline = Instant::now() + EXIT_TIMEOUT;
    for scheduler in schedulers() {
        scheduler.wait_before_exit(deadline);
    }
}
