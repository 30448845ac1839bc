//! From an entry point to the `extern "C"` function for it.
//!
//! This is the one place where a panic is stopped, and where an error gives its reason to the log
//! and the context's callback and becomes a code.

use std::panic::{catch_unwind, AssertUnwindSafe};
use std::ptr;
use std::sync::Arc;

use opencl_sys::{cl_int, CL_INVALID_OPERATION, CL_SUCCESS};

use super::handle::Raw;
use super::param::Param;
pub(super) use crate::base::call::current_call;
use crate::base::{call, Error, Result};
use crate::core::Context;

/// What an entry point gives back when C has a result but no `errcode_ret`.
pub(super) trait Reply {
    type C;

    fn encode(result: Result<Self, cl_int>) -> Self::C
    where
        Self: Sized;
}

impl Reply for () {
    type C = cl_int;

    fn encode(result: Result<(), cl_int>) -> cl_int {
        result.err().unwrap_or(CL_SUCCESS)
    }
}

/// A pointer that is null for any failure.
impl Reply for Raw {
    type C = Raw;

    fn encode(result: Result<Raw, cl_int>) -> Raw {
        result.unwrap_or(ptr::null_mut())
    }
}

/// The result of a function that returns nothing in C.
pub(super) struct Void;

impl Reply for Void {
    type C = ();

    fn encode(_: Result<Self, cl_int>) {}
}

/// An object, and an error that did not prevent its creation.
pub(super) struct Created(pub Raw, pub Result<()>);

impl From<Raw> for Created {
    fn from(raw: Raw) -> Self {
        Self(raw, Ok(()))
    }
}

#[cold]
fn report(
    path: &'static str,
    error: &Error,
    context: impl FnOnce() -> Option<Arc<Context>>,
) -> cl_int {
    _ = catch_unwind(AssertUnwindSafe(|| {
        let message = format!("{}: {error}", call::name_of(path));
        match context() {
            Some(context) => (context.hooks.report)(&message),
            None => log::warn!("{message}"),
        }
    }));
    error.kind() as cl_int
}

/// Runs `body` with the entry point `F`.
fn enter<F: Copy, R>(
    body: impl FnOnce(F) -> Result<R>,
    context: impl FnOnce() -> Option<Arc<Context>>,
) -> Result<R, cl_int> {
    const { assert!(size_of::<F>() == 0, "an entry point is a plain function") };
    // SAFETY: `F` has no bytes, and the dispatch table was built from a value of it.
    let entry: F = unsafe { std::mem::zeroed() };
    let path = std::any::type_name::<F>();
    call::enter(path);
    Error::catching(|| body(entry)).map_err(|error| report(path, &error, context))
}

/// An entry point whose C function returns its [`Reply`].
pub(super) trait Returning<Params, R> {
    type Thunk;
    const THUNK: Self::Thunk;
}

/// An entry point whose C function returns a pointer, and has `errcode_ret` as a last parameter.
pub(super) trait Creating<Params, R> {
    type Thunk;
    const THUNK: Self::Thunk;
}

/// The C function for a feature that no device has.
pub(super) trait Absent {
    const THUNK: Self;
}

pub(super) const fn returning<F: Returning<P, R> + Copy, P, R>(_: F) -> Option<F::Thunk> {
    Some(F::THUNK)
}

pub(super) const fn creating<F: Creating<P, R> + Copy, P, R>(_: F) -> Option<F::Thunk> {
    Some(F::THUNK)
}

/// A function that fails with `CL_INVALID_OPERATION`.
pub(super) const fn absent<F: Absent>() -> Option<F> {
    Some(F::THUNK)
}

macro_rules! thunks {
    () => {};
    ($first:ident $First:ident $($rest:ident $Rest:ident)*) => {
        const _: () = {
            unsafe fn run<F, R, $First: Param, $($Rest: Param),*>($first: $First::C, $($rest: $Rest::C),*) -> Result<R, cl_int>
            where
                F: Copy + Fn($First, $($Rest),*) -> Result<R>,
            {
                // SAFETY: these are the arguments of the call in progress.
                unsafe { enter(|entry: F| entry($First::decode($first)?, $($Rest::decode($rest)?),*), || $First::context($first)) }
            }

            unsafe extern "C" fn returns<F, R: Reply, $First: Param, $($Rest: Param),*>($first: $First::C, $($rest: $Rest::C),*) -> R::C
            where
                F: Copy + Fn($First, $($Rest),*) -> Result<R>,
            {
                // SAFETY: only the application calls it.
                R::encode(unsafe { run::<F, R, $First, $($Rest),*>($first, $($rest),*) })
            }

            unsafe extern "C" fn creates<F, R: Into<Created>, $First: Param, $($Rest: Param),*>(
                $first: $First::C, $($rest: $Rest::C,)* errcode_ret: *mut cl_int,
            ) -> Raw
            where
                F: Copy + Fn($First, $($Rest),*) -> Result<R>,
            {
                // SAFETY: only the application calls it.
                unsafe {
                    let (raw, code) = match run::<F, R, $First, $($Rest),*>($first, $($rest),*).map(R::into) {
                        Ok(Created(raw, Ok(()))) => (raw, CL_SUCCESS),
                        Ok(Created(raw, Err(error))) => (raw, report(std::any::type_name::<F>(), &error, || $First::context($first))),
                        Err(code) => (ptr::null_mut(), code),
                    };
                    errcode_ret.as_mut().map(|out| *out = code);
                    raw
                }
            }

            extern "C" fn fails<$First, $($Rest),*>(_: $First, $(_: $Rest),*) -> cl_int {
                CL_INVALID_OPERATION
            }

            unsafe extern "C" fn creates_nothing<$First, $($Rest),*>(_: $First, $(_: $Rest,)* errcode_ret: *mut cl_int) -> Raw {
                // SAFETY: the application passes null or room for a code.
                unsafe { errcode_ret.as_mut() }.map(|out| *out = CL_INVALID_OPERATION);
                ptr::null_mut()
            }

            impl<F, R: Reply, $First: Param, $($Rest: Param),*> Returning<($First, $($Rest),*), R> for F
            where
                F: Copy + Fn($First, $($Rest),*) -> Result<R>,
            {
                type Thunk = unsafe extern "C" fn($First::C, $($Rest::C),*) -> R::C;
                const THUNK: Self::Thunk = returns::<F, R, $First, $($Rest),*>;
            }

            impl<F, R: Into<Created>, $First: Param, $($Rest: Param),*> Creating<($First, $($Rest),*), R> for F
            where
                F: Copy + Fn($First, $($Rest),*) -> Result<R>,
            {
                type Thunk = unsafe extern "C" fn($First::C, $($Rest::C,)* *mut cl_int) -> Raw;
                const THUNK: Self::Thunk = creates::<F, R, $First, $($Rest),*>;
            }

            impl<$First, $($Rest),*> Absent for unsafe extern "C" fn($First, $($Rest),*) -> cl_int {
                const THUNK: Self = fails::<$First, $($Rest),*>;
            }

            impl<$First, $($Rest),*> Absent for unsafe extern "C" fn($First, $($Rest,)* *mut cl_int) -> Raw {
                const THUNK: Self = creates_nothing::<$First, $($Rest),*>;
            }
        };
        thunks!($($rest $Rest)*);
    };
}

thunks!(a P1 b P2 c P3 d P4 e P5 f P6 g P7 h P8 i P9 j P10 k P11 l P12 m P13 n P14 o P15 p P16);
