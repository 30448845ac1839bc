//! Stopping the queues' threads before the C runtime destroys what the drivers stand on.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::pipe::{PipeError, PipeResult};

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// Fails once Trefoil's exit handler has run. An application's that runs later finds LLVM's statics
/// destroyed and the drivers' threads gone, so it gets an error for whatever needs those.
pub(crate) fn check_running() -> PipeResult<()> {
    match HAS_BEGUN.load(Ordering::Relaxed) {
        true => Err(PipeError::Failed(
            "the process is exiting, and the driver has been shut down".into(),
        )),
        false => Ok(()),
    }
}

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
        HAS_BEGUN.store(true, Ordering::Relaxed);
    }
    if !REGISTERED.swap(true, Ordering::Relaxed) {
        // SAFETY: the handler does not unwind, and the library is linked never to be unloaded.
        unsafe { libc::atexit(halt) };
    }
}
