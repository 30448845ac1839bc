//! What a worker of the `trefoil` command prints when a driver crashes.

#![cfg_attr(
    not(all(feature = "mesa", feature = "tool")),
    allow(dead_code, reason = "it joins Mesa's drivers to the command")
)]

use std::backtrace::Backtrace;
use std::ffi::c_int;
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

/// How many lines of a backtrace are shown. The innermost frames come first.
const LINES: usize = 32;

/// Null until a report is wanted, so that other processes' threads do not all write it.
static LAST_CALL: AtomicPtr<&'static str> = AtomicPtr::new(ptr::null_mut());

#[inline(always)]
pub(crate) fn note_call(hook: &'static &'static str) {
    if !LAST_CALL.load(Ordering::Relaxed).is_null() {
        LAST_CALL.store(ptr::from_ref(hook).cast_mut(), Ordering::Relaxed);
    }
}

extern "C" fn report(signal: c_int) {
    // SAFETY: these calls take plain values. The report is not async-signal-safe, but the process
    // is lost anyway, and the alarm ends it if the crash holds a lock that the report needs.
    unsafe { libc::alarm(20) };
    // SAFETY: once the handler is installed, this points to a static string.
    let hook = unsafe { *LAST_CALL.load(Ordering::Relaxed) };
    let backtrace = Backtrace::force_capture().to_string();
    let frames: String = backtrace.split_inclusive('\n').take(LINES).collect();
    eprint!("last pipe call: {hook}\nbacktrace:\n{frames}");
    super::coverage::write_counts();
    // SAFETY: as for the alarm. The signal's action is the default again.
    unsafe { libc::raise(signal) };
}

/// Makes a crash print the last call into a driver, and a backtrace.
pub(crate) fn report_crashes() {
    LAST_CALL.store(ptr::from_ref(&"none").cast_mut(), Ordering::Relaxed);
    for signal in [
        libc::SIGABRT,
        libc::SIGBUS,
        libc::SIGFPE,
        libc::SIGILL,
        libc::SIGSEGV,
        libc::SIGTRAP,
    ] {
        // SAFETY: all zeros is a valid action, and the handler has the type that it then takes.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            action.sa_sigaction = report as extern "C" fn(c_int) as usize;
            action.sa_flags = libc::SA_RESETHAND | libc::SA_NODEFER;
            libc::sigaction(signal, &action, ptr::null_mut());
        }
    }
}

/// Writes out what drivers have printed, which a worker that is killed would lose.
pub(crate) fn flush_c_streams() {
    // SAFETY: null means every stream.
    unsafe { libc::fflush(ptr::null_mut()) };
}
