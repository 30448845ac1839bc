//! Who waits for a queue's fences, seen through a layer over llvmpipe that holds them back.

#![cfg(feature = "mesa")]

use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use trefoil::pipe::*;
use trefoil::{forward, Context, Device, Kernel, Queue, Settings};

#[path = "support/mesa.rs"]
#[expect(dead_code, reason = "the screen is all that is needed")]
mod mesa;

#[derive(Default)]
struct Seen {
    /// While it is clear, no fence signals.
    may_signal: AtomicBool,
    /// A wait outlasts its timeout, so that the waiting thread keeps the context.
    waits_never_end: AtomicBool,
    /// Every wait fails at once.
    waits_fail: AtomicBool,
    waits: AtomicUsize,
    is_waiting: AtomicBool,
    flushes: AtomicUsize,
}

/// A driver that only records, and whose fences signal when the test says so.
struct Screen {
    inner: Arc<dyn PipeScreen>,
    caps: Caps,
    seen: Arc<Seen>,
}

impl PipeScreen for Screen {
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
        Ok(Box::new(Pipe {
            inner: self.inner.context_create(priority)?,
            seen: self.seen.clone(),
        }))
    }

    fn fence_finish(&self, _: &Fence, timeout: Option<Duration>) -> bool {
        let seen = &self.seen;
        if seen.waits_fail.load(Ordering::SeqCst) {
            return false;
        }
        if seen.is_waiting.swap(true, Ordering::SeqCst) {
            eprintln!("a fence was waited for while another thread had the context");
            std::process::abort();
        }
        seen.waits.fetch_add(1, Ordering::SeqCst);
        match timeout {
            Some(timeout) if !seen.waits_never_end.load(Ordering::SeqCst) => thread::sleep(timeout),
            _ => sleep_until(|| seen.may_signal.load(Ordering::SeqCst)),
        }
        seen.is_waiting.store(false, Ordering::SeqCst);
        seen.may_signal.load(Ordering::SeqCst)
    }
}

struct Pipe {
    inner: Box<dyn PipeContext>,
    seen: Arc<Seen>,
}

impl PipeContext for Pipe {
    forward!(label, launch_grid, memory_barrier, get_device_reset_status);
    forward!(
        create_compute_state,
        bind_compute_state,
        delete_compute_state
    );
    forward!(get_compute_state_info, get_compute_state_subgroup_size);
    forward!(
        create_sampler_state,
        bind_sampler_states,
        delete_sampler_state
    );
    forward!(create_sampler_view, set_sampler_views, sampler_view_release);
    forward!(set_shader_images, set_global_binding, set_constant_buffer);
    forward!(buffer_subdata, texture_subdata, map_read, map_write);
    forward!(clear_buffer, clear_texture, resource_copy_region);
    forward!(query_timestamp, get_query_result);

    fn flush(&mut self) -> PipeResult<Fence> {
        if self.seen.is_waiting.load(Ordering::SeqCst) {
            eprintln!("a flush raced with a wait for a fence");
            std::process::abort();
        }
        self.seen.flushes.fetch_add(1, Ordering::SeqCst);
        self.inner.flush()
    }
}

/// Panics after a minute, so that a test fails rather than hangs.
fn sleep_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "no progress");
        thread::sleep(Duration::from_millis(1));
    }
}

fn open(seen: &Arc<Seen>) -> (Context, Queue) {
    let inner = mesa::screen("llvmpipe");
    let mut caps = inner.caps().clone();
    caps.synchronous = false;
    let seen = seen.clone();
    let screen = Arc::new(Screen { inner, caps, seen });
    let device = Device::new(screen, &Settings::default()).unwrap();
    let context = Context::new(&[&device]).unwrap();
    let queue = context.queue(&device).unwrap();
    (context, queue)
}

fn empty_kernel(context: &Context) -> Kernel {
    let program = context.build("kernel void k(int unused) {}", "").unwrap();
    program.kernel("k").unwrap().global([1])
}

#[test]
fn launches_reach_the_driver_while_a_fence_is_waited_for() {
    for has_waiter in [false, true] {
        let seen = Arc::new(Seen::default());
        let (context, queue) = open(&seen);
        let mut kernel = empty_kernel(&context);
        let first = kernel.run(&queue, (0,)).unwrap();
        thread::scope(|scope| {
            if has_waiter {
                scope.spawn(|| first.wait().unwrap());
            }
            sleep_until(|| seen.waits.load(Ordering::SeqCst) > 0);
            for batches in 2..5 {
                kernel.enqueue(&queue, (0,)).unwrap();
                sleep_until(|| seen.flushes.load(Ordering::SeqCst) == batches);
            }
            seen.may_signal.store(true, Ordering::SeqCst);
        });
        queue.finish().unwrap();
    }
}

#[test]
fn a_wait_that_fails_fails_the_command() {
    let seen = Arc::new(Seen::default());
    let (context, queue) = open(&seen);
    let mut kernel = empty_kernel(&context);
    seen.waits_fail.store(true, Ordering::SeqCst);
    let error = kernel.run(&queue, (0,)).unwrap().wait().unwrap_err();
    assert!(error.to_string().contains("fence_finish"), "{error}");
}

/// Exits while the worker waits for one fence, with a later one outstanding.
fn exit_during_a_wait() {
    let seen = Arc::new(Seen::default());
    seen.waits_never_end.store(true, Ordering::SeqCst);
    let (context, queue) = open(&seen);
    let mut kernel = empty_kernel(&context);

    // The gate keeps the worker from waiting until there are enough launches for two batches.
    let gate = [context.user_event()];
    kernel.clone().after(&gate).enqueue(&queue, (0,)).unwrap();
    for _ in 0..1000 {
        kernel.enqueue(&queue, (0,)).unwrap();
    }
    gate[0].signal().unwrap();
    sleep_until(|| seen.waits.load(Ordering::SeqCst) > 0);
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
