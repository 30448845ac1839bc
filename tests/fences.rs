//! Who waits for a queue's fences, seen through a layer over llvmpipe that holds them back.

#![cfg(feature = "mesa")]

use std::process::Command;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use trefoil::pipe::*;
use trefoil::{forward, Context, Device, Settings};

#[path = "support/mesa.rs"]
#[expect(dead_code, reason = "the screen is all that is needed")]
mod mesa;

/// A driver that only records, and whose fences never signal.
struct Stuck {
    inner: Arc<dyn PipeScreen>,
    caps: Caps,
    in_fence_finish: AtomicUsize,
}

impl PipeScreen for Stuck {
    forward!(compiler, is_format_supported, get_timestamp);
    forward!(
        resource_create,
        resource_from_user_memory,
        resource_get_address
    );

    fn caps(&self) -> &Caps {
        &self.caps
    }

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        self.inner.context_create(priority)
    }

    fn fence_finish(&self, _: &Fence, _: Option<Duration>) -> bool {
        if self.in_fence_finish.fetch_add(1, Ordering::Relaxed) > 0 {
            eprintln!("a fence was waited for while another thread had the context");
            std::process::abort();
        }
        loop {
            thread::park();
        }
    }
}

/// Exits while the worker waits for one fence, with a later one outstanding.
fn exit_during_a_wait() {
    let inner = mesa::screen("llvmpipe");
    let mut caps = inner.caps().clone();
    caps.synchronous = false;
    let screen = Arc::new(Stuck {
        inner,
        caps,
        in_fence_finish: AtomicUsize::new(0),
    });
    let device = Device::new(screen.clone(), &Settings::default()).unwrap();
    let context = Context::new(&[&device]).unwrap();
    let queue = context.queue(&device).unwrap();
    let program = context.build("kernel void k(int unused) {}", "").unwrap();
    let mut kernel = program.kernel("k").unwrap().global([1]);

    // The gate keeps the worker from waiting until there are enough launches for two batches.
    let gate = [context.user_event()];
    kernel.clone().after(&gate).enqueue(&queue, (0,)).unwrap();
    for _ in 0..1000 {
        kernel.enqueue(&queue, (0,)).unwrap();
    }
    gate[0].signal().unwrap();
    while screen.in_fence_finish.load(Ordering::Relaxed) == 0 {
        thread::sleep(Duration::from_millis(1));
    }
    std::process::exit(0);
}

#[test]
fn exit_leaves_fences_to_the_thread_that_has_the_context() {
    if std::env::var_os("IS_EXITING_CHILD").is_some() {
        return exit_during_a_wait();
    }
    let child = Command::new(std::env::current_exe().unwrap())
        .args(["exit_leaves_fences", "--nocapture"])
        .env("IS_EXITING_CHILD", "1")
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&child.stderr);
    assert!(child.status.success(), "{errors}");
}
