//! Stopping the queues' threads before the C runtime destroys what the drivers stand on.

use std::sync::atomic::{AtomicBool, Ordering};

/// Has `exit` halt the workers. Handlers run in reverse, so this is called once a driver has a
/// context, and with it has registered its own.
pub(crate) fn halt_workers_at_exit() {
    static REGISTERED: AtomicBool = AtomicBool::new(false);
    extern "C" fn halt() {
        REGISTERED.store(false, Ordering::Relaxed);
        _ = std::panic::catch_unwind(|| {
            crate::core::halt_workers();
            crate::core::end_capture();
        });
    }
    if !REGISTERED.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler does not unwind, and the library is linked never to be unloaded.
        unsafe { libc::atexit(halt) };
    }
}
