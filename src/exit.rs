//! Stopping the queues' threads before the C runtime destroys what the drivers stand on.

/// Has `exit` halt the workers. Handlers run in reverse, so this is called once a driver has a
/// context, and with it has registered its own.
pub(crate) fn halt_workers_at_exit() {
    extern "C" fn halt() {
        _ = std::panic::catch_unwind(|| {
            crate::core::halt_workers();
            crate::core::end_capture();
        });
    }
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the handler does not unwind, and the library is linked never to be unloaded.
    ONCE.call_once(|| _ = unsafe { libc::atexit(halt) });
}
