//! Keeping the application's floating-point environment away from drivers and from Trefoil's
//! arithmetic.
//!
//! A rounding mode, flush-to-zero or an unmasked trap would reach a kernel that runs on the calling
//! thread, a compiler's constant folding, and every thread that a driver starts meanwhile.

use std::ffi::c_int;
use std::hint::black_box;

/// Room for the `fenv_t` of any C library.
type Fenv = [u64; 16];

/// The same in glibc and in musl.
const FE_DFL_ENV: *const Fenv = usize::MAX as _;

extern "C" {
    fn fegetenv(env: *mut Fenv) -> c_int;
    fn fesetenv(env: *const Fenv) -> c_int;
}

/// Whether the environment is known to be the default one. `fegetenv` is too slow for each launch.
#[cfg(target_arch = "x86_64")]
#[inline]
fn is_default() -> bool {
    const MXCSR_FLAGS: u32 = 0x3f;
    let mut mxcsr = 0u32;
    let mut x87_control = 0u16;
    // SAFETY: each instruction stores a control register in the variable that it is given.
    unsafe {
        std::arch::asm!(
            "stmxcsr [{}]",
            "fnstcw [{}]",
            in(reg) &raw mut mxcsr,
            in(reg) &raw mut x87_control,
            options(nostack, preserves_flags),
        );
    }
    mxcsr & !MXCSR_FLAGS == 0x1f80 && x87_control == 0x37f
}

#[cfg(target_arch = "aarch64")]
#[inline]
fn is_default() -> bool {
    let fpcr: u64;
    // SAFETY: the instruction only reads a control register.
    unsafe { std::arch::asm!("mrs {}, fpcr", out(reg) fpcr, options(nostack, preserves_flags)) };
    fpcr == 0
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn is_default() -> bool {
    false
}

/// The application's environment, which dropping puts back.
pub(crate) struct Saved(Box<Fenv>);

impl Saved {
    #[cold]
    fn replace_with_default() -> Self {
        let mut saved = Box::new(Fenv::default());
        // SAFETY: the box is larger than a `fenv_t`, and the default environment is always valid.
        unsafe {
            fegetenv(&mut *saved);
            fesetenv(FE_DFL_ENV);
        }
        Self(saved)
    }
}

impl Drop for Saved {
    #[cold]
    fn drop(&mut self) {
        // SAFETY: `fegetenv` filled the box.
        unsafe { fesetenv(&*self.0) };
    }
}

/// Gives this thread the default environment, until the result is dropped.
#[inline]
pub(crate) fn enter_default() -> Option<Saved> {
    (!is_default()).then(Saved::replace_with_default)
}

/// Runs `work` in the default environment.
pub(crate) fn with_default<T>(work: impl FnOnce() -> T) -> T {
    let _saved = enter_default();
    // The optimiser knows of no environment, and would be free to move arithmetic out of it.
    black_box(black_box(work)())
}
