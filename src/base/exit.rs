//! Stopping the queues' threads before the C runtime destroys what the drivers stand on.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::OnceLock;

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// Whether Trefoil's exit handler has run. An application's handler that runs later finds LLVM's
/// statics destroyed and the drivers' threads gone.
pub(crate) fn has_begun() -> bool {
    HAS_BEGUN.load(Ordering::Relaxed)
}

/// Has `exit` call `shut_down`, which is the same function each time. Handlers run in reverse, so
/// this is called once a driver has a context, and with it has registered its own.
pub(crate) fn register(shut_down: fn()) {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    static HOOK: OnceLock<fn()> = OnceLock::new();

    extern "C" fn handler() {
        REGISTERED.store(false, Ordering::Relaxed);
        if let Some(&hook) = HOOK.get() {
            _ = std::panic::catch_unwind(hook);
        }
        HAS_BEGUN.store(true, Ordering::Relaxed);
    }

    HOOK.get_or_init(|| shut_down);
    if !REGISTERED.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler does not unwind, and the library is linked never to be unloaded.
        unsafe { libc::atexit(handler) };
    }
}
