//! Running a compiler so that no program can make it take the process down.

use std::ffi::c_void;

use mesa_sys as sys;

use crate::base::Error;
use crate::pipe::mesa::string;

/// Runs `compile` on a thread with a large stack, and makes a line of the log of a crash or a panic there.
pub(super) fn guarded<T: Send>(
    compile: impl FnOnce() -> Result<T, String> + Send,
) -> Result<T, String> {
    unsafe extern "C" fn call(work: *mut c_void) {
        // SAFETY: it is the closure that is borrowed below.
        unsafe { (*work.cast::<&mut dyn FnMut()>())() }
    }

    crate::pipe::check_running().map_err(|error| format!("{error}\n"))?;
    let (mut compile, mut result) = (Some(compile), None);
    let mut work: &mut dyn FnMut() = &mut || {
        result = compile
            .take()
            .map(|compile| Error::catching(|| Ok(compile())))
    };
    // SAFETY: the closure may go to another thread, outlives that thread, and does not unwind. After a crash
    // its frames stay where they are, and never run again. The reason is null or a static string.
    let crash = unsafe {
        string(sys::trefoil_guard(
            Some(call),
            std::ptr::from_mut(&mut work).cast(),
        ))
    };
    match result {
        Some(Ok(result)) => result,
        Some(Err(panic)) => Err(format!("{panic}\n")),
        None => Err(crash + "\n"),
    }
}
