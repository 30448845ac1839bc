//! Stopping the queues' threads before the C runtime destroys what the drivers depend on.

use std::ffi::{c_int, c_void};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::OnceLock;

static HAS_BEGUN: AtomicBool = AtomicBool::new(false);

/// Whether Trefoil's exit handler has run. An application's handler that runs later finds LLVM's
/// statics destroyed and the drivers' threads gone.
pub(crate) fn has_begun() -> bool {
    HAS_BEGUN.load(Ordering::Relaxed)
}

/// Registers `shut_down` with `atexit`. It is the same function each time. Handlers run in reverse,
/// so this is called once a driver has a context, and with it has registered its own.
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
        // SAFETY: the handler does not unwind, and is not unloaded: `export_icd!` tells whoever
        // makes a library of this crate to link it with `-z nodelete`, as meson does.
        unsafe { atexit_in_this_process(handler) };
    }
}

struct Registration {
    handler: unsafe extern "C" fn(),
    process: u32,
}

/// `atexit` for a handler that a forked child must skip, since the threads that it stops and the
/// locks that it takes are the parent's. The ICD is linked with `--wrap=atexit`, so Mesa's handlers
/// come here too: `util_queue`'s would join threads that the child does not have.
///
/// # Safety
///
/// The handler can be called at exit, so the library that holds it is never unloaded.
#[export_name = "__wrap_atexit"]
unsafe extern "C" fn atexit_in_this_process(handler: unsafe extern "C" fn()) -> c_int {
    type Trampoline = unsafe extern "C" fn(*mut c_void);
    extern "C" {
        fn __cxa_atexit(function: Trampoline, argument: *mut c_void, dso: *mut c_void) -> c_int;
    }

    unsafe extern "C" fn call(registration: *mut c_void) {
        // SAFETY: this is the box that was made below, and exit calls each function once.
        let registration = unsafe { Box::from_raw(registration.cast::<Registration>()) };
        if registration.process == std::process::id() {
            // SAFETY: the caller of `atexit_in_this_process` promised so.
            unsafe { (registration.handler)() }
        }
    }

    let process = std::process::id();
    let registration = Box::into_raw(Box::new(Registration { handler, process }));
    // SAFETY: `call` takes this argument, and by the caller's promise is not unloaded.
    unsafe { __cxa_atexit(call, registration.cast(), std::ptr::null_mut()) }
}
