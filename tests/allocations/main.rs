//! A steady-state launch allocates nothing in Trefoil. Mesa's C calls malloc itself, and is not
//! counted.
//!
//! The count covers every thread, so this program has one test.

#![cfg(feature = "mesa")]

mod c_api;
#[path = "../support/mesa.rs"]
mod mesa;
mod rust_api;

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering};

static ALLOCATIONS: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: everything is passed on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        ALLOCATIONS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the caller's promises are the same.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: the caller's promises are the same.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

/// How many times a burst enqueues before it waits.
const ROUNDS: i32 = 200;
/// How many times [`count_allocations`] runs a burst.
const BURSTS: i32 = 6;

/// The fewest allocations of any run of `burst`. Pools grow at moments that depend on timing, but
/// an allocation for each launch or each wait is in every run.
fn count_allocations(mut burst: impl FnMut()) -> usize {
    let mut fewest = usize::MAX;
    for _ in 0..BURSTS {
        let before = ALLOCATIONS.load(Ordering::Relaxed);
        burst();
        fewest = fewest.min(ALLOCATIONS.load(Ordering::Relaxed) - before);
    }
    fewest
}

#[test]
fn a_steady_state_launch_allocates_nothing() {
    // zink only records a launch, and each batch of them has a fence, which is allocated.
    for (driver, allowed) in [("llvmpipe", 0), ("zink", ROUNDS as usize / 2)] {
        let session = c_api::Session::new(driver);
        for (path, count) in [
            ("the Rust API", rust_api::launches(driver)),
            ("the C API", session.launches()),
            ("a command buffer", session.command_buffers()),
        ] {
            assert!(count <= allowed, "{path} on {driver}: {count} allocations");
        }
    }
}
