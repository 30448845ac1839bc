//! Running a compiler so that no program can make it take the process down. See `guard.c`.

use std::ffi::c_void;

use mesa_sys as sys;

use crate::base::Error;
use crate::pipe::check_running;
use crate::pipe::mesa::string;
use crate::settings::Settings;

#[derive(Clone, Copy)]
pub(super) struct Guard {
    catch_crashes: bool,
}

impl Guard {
    pub fn new(settings: &Settings) -> Self {
        Self {
            catch_crashes: !settings.no_guard,
        }
    }

    /// Runs `compile` on a thread with a large stack. A crash or a panic there becomes the error.
    ///
    /// `compile` may be ended at any instruction, so it takes locks only within [`suspended`].
    pub fn run<T: Send>(
        self,
        compile: impl FnOnce() -> Result<T, String> + Send,
    ) -> Result<T, String> {
        unsafe extern "C" fn call(work: *mut c_void) {
            // SAFETY: `work` is the closure that is borrowed below.
            unsafe { (*work.cast::<&mut dyn FnMut()>())() }
        }

        check_running().map_err(|error| format!("{error}\n"))?;
        let mut compile = Some(compile);
        let mut result = None;
        let mut work: &mut dyn FnMut() = &mut || {
            if let Some(compile) = compile.take() {
                result = Some(Error::catching(|| Ok(compile())));
            }
        };
        let data = std::ptr::from_mut(&mut work).cast();
        // SAFETY: the closure may go to another thread, outlives that thread, and does not unwind.
        // After a crash its frames never run again, so what they own is only leaked. The reason is
        // null or a static string.
        let crash = unsafe { string(sys::trefoil_guard(Some(call), data, self.catch_crashes)) };
        match result {
            Some(Ok(result)) => result,
            Some(Err(panic)) => Err(format!("{panic}\n")),
            None => Err(crash + "\n"),
        }
    }
}

/// Runs a part of a compile that waits for other threads or holds a lock. Its thread is not ended
/// meanwhile, so whatever may crash there needs a [`Guard::run`] of its own.
pub(super) fn suspended<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: this only sets a flag of the current thread, if that has a guard.
    let was_active = unsafe { sys::trefoil_guard_suspend() };
    let result = work();
    // SAFETY: as above.
    unsafe { sys::trefoil_guard_resume(was_active) };
    result
}
