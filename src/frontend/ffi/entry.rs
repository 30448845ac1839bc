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
use super::pointer::Out;
use crate::base::{call, Error, Result};
use crate::core::Context;

/// What an entry point gives back when C has no `errcode_ret`.
pub(crate) trait Reply: Sized {
    type C;

    fn encode(result: Result<Self, cl_int>) -> Self::C;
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
pub(crate) struct Void;

impl Reply for Void {
    type C = ();

    fn encode(_: Result<Self, cl_int>) {}
}

/// What an entry point gives back when C has `errcode_ret`.
pub(crate) struct Created {
    pub object: Raw,
    /// An error that did not prevent the object's creation, and the context to tell.
    pub failure: Option<(Error, Arc<Context>)>,
}

impl From<Raw> for Created {
    fn from(object: Raw) -> Self {
        Self {
            object,
            failure: None,
        }
    }
}

/// The C name of the entry point `F`, which the optimiser makes a constant.
#[inline(always)]
fn name_of<F>() -> &'static str {
    call::name_of(std::any::type_name::<F>())
}

#[cold]
fn report(name: &str, error: &Error, context: Option<Arc<Context>>) -> cl_int {
    _ = catch_unwind(AssertUnwindSafe(move || {
        let message = format!("{name}: {error}");
        match context {
            Some(context) => (context.hooks.report)(&message),
            None => log::warn!("{message}"),
        }
    }));
    error.kind() as cl_int
}

/// Runs `body` with the entry point `F` and its first argument, whose context is told of a failure.
///
/// # Safety
///
/// As for [`Param::decode`].
unsafe fn enter<F: Copy, First: Param, R>(
    first: First::C,
    body: impl FnOnce(F, &First::Decoded) -> Result<R>,
) -> Result<R, cl_int> {
    const { assert!(size_of::<F>() == 0, "an entry point is a plain function") };
    // SAFETY: `F` has no bytes, and the C function was made from a value of it.
    let entry: F = unsafe { std::mem::zeroed() };
    call::enter(name_of::<F>());

    // SAFETY: the caller's promise.
    let first = unsafe { First::decode(first) };
    let first = first.map_err(|error| report(name_of::<F>(), &error, None))?;
    let result = Error::catching(|| body(entry, &first))
        .map_err(|error| report(name_of::<F>(), &error, First::context(&first)));
    // By now this may be an object's last reference, and destroying that calls the driver.
    _ = catch_unwind(AssertUnwindSafe(|| drop(first)));
    result
}

/// Returns the pointer that the C function of `F` returns.
fn finish_creating<F>(result: Result<Created, cl_int>, errcode_ret: Out<cl_int>) -> Raw {
    match result {
        Ok(Created { object, failure }) => {
            errcode_ret.write(match failure {
                Some((error, context)) => report(name_of::<F>(), &error, Some(context)),
                None => CL_SUCCESS,
            });
            object
        }
        Err(code) => {
            errcode_ret.write(code);
            ptr::null_mut()
        }
    }
}

/// An entry point whose C function returns its [`Reply`].
pub(crate) trait Returning<Params, R> {
    type Thunk;
    const THUNK: Self::Thunk;
}

/// An entry point whose C function returns a pointer, and has `errcode_ret` as a last parameter.
pub(crate) trait Creating<Params, R> {
    type Thunk;
    const THUNK: Self::Thunk;
}

/// The type of a C function for a feature that no device has.
pub(super) trait Absent {
    const THUNK: Self;
}

pub(crate) const fn returning<F: Returning<P, R> + Copy, P, R>(_: F) -> Option<F::Thunk> {
    Some(F::THUNK)
}

pub(crate) const fn creating<F: Creating<P, R> + Copy, P, R>(_: F) -> Option<F::Thunk> {
    Some(F::THUNK)
}

/// A function that fails with `CL_INVALID_OPERATION`.
pub(super) const fn absent<F: Absent>() -> Option<F> {
    Some(F::THUNK)
}

/// Implements those three traits for each number of parameters.
macro_rules! thunks {
    () => {};
    ($first:ident $First:ident $($rest:ident $Rest:ident)*) => {
        const _: () = {
            /// A function of these parameters, which works for any `'call` and so cannot keep them.
            trait Entry<R, $First: Param, $($Rest: Param),*>: Copy {
                fn call(self, _: &$First::Decoded, $(_: &$Rest::Decoded),*) -> Result<R>;
            }

            impl<F, R, $First: Param, $($Rest: Param),*> Entry<R, $First, $($Rest),*> for F
            where
                F: Copy + for<'call> Fn($First::Lent<'call>, $($Rest::Lent<'call>),*) -> Result<R>,
            {
                fn call(self, $first: &$First::Decoded, $($rest: &$Rest::Decoded),*) -> Result<R> {
                    self($First::lend($first), $($Rest::lend($rest)),*)
                }
            }

            /// # Safety
            ///
            /// These are the arguments of the OpenCL call in progress.
            unsafe fn run<F: Entry<R, $First, $($Rest),*>, R, $First: Param, $($Rest: Param),*>(
                $first: $First::C,
                $($rest: $Rest::C,)*
            ) -> Result<R, cl_int> {
                // SAFETY: the caller's promise.
                unsafe {
                    enter::<F, $First, R>($first, |entry, $first| {
                        entry.call($first, $(&$Rest::decode($rest)?),*)
                    })
                }
            }

            unsafe extern "C" fn returns<F, R: Reply, $First: Param, $($Rest: Param),*>(
                $first: $First::C,
                $($rest: $Rest::C,)*
            ) -> R::C
            where
                F: Entry<R, $First, $($Rest),*>,
            {
                // SAFETY: only the application calls this.
                R::encode(unsafe { run::<F, R, $First, $($Rest),*>($first, $($rest),*) })
            }

            unsafe extern "C" fn creates<F, R: Into<Created>, $First: Param, $($Rest: Param),*>(
                $first: $First::C,
                $($rest: $Rest::C,)*
                errcode_ret: *mut cl_int,
            ) -> Raw
            where
                F: Entry<R, $First, $($Rest),*>,
            {
                // SAFETY: only the application calls this.
                unsafe {
                    let result = run::<F, R, $First, $($Rest),*>($first, $($rest),*);
                    finish_creating::<F>(result.map(R::into), Out::new(errcode_ret))
                }
            }

            extern "C" fn fails<$First, $($Rest),*>(_: $First, $(_: $Rest),*) -> cl_int {
                CL_INVALID_OPERATION
            }

            unsafe extern "C" fn creates_nothing<$First, $($Rest),*>(
                _: $First,
                $(_: $Rest,)*
                errcode_ret: *mut cl_int,
            ) -> Raw {
                // SAFETY: only the application calls this.
                unsafe { Out::new(errcode_ret) }.write(CL_INVALID_OPERATION);
                ptr::null_mut()
            }

            // The `Fn` bound is what lets the parameter types be inferred.
            impl<F, R: Reply, $First: Param, $($Rest: Param),*>
                Returning<($First, $($Rest),*), R> for F
            where
                F: Fn($First, $($Rest),*) -> Result<R> + Entry<R, $First, $($Rest),*>,
            {
                type Thunk = unsafe extern "C" fn($First::C, $($Rest::C),*) -> R::C;
                const THUNK: Self::Thunk = returns::<F, R, $First, $($Rest),*>;
            }

            impl<F, R: Into<Created>, $First: Param, $($Rest: Param),*>
                Creating<($First, $($Rest),*), R> for F
            where
                F: Fn($First, $($Rest),*) -> Result<R> + Entry<R, $First, $($Rest),*>,
            {
                type Thunk = unsafe extern "C" fn($First::C, $($Rest::C,)* *mut cl_int) -> Raw;
                const THUNK: Self::Thunk = creates::<F, R, $First, $($Rest),*>;
            }

            impl<$First, $($Rest),*> Absent for unsafe extern "C" fn($First, $($Rest),*) -> cl_int {
                const THUNK: Self = fails::<$First, $($Rest),*>;
            }

            impl<$First, $($Rest),*> Absent
                for unsafe extern "C" fn($First, $($Rest,)* *mut cl_int) -> Raw
            {
                const THUNK: Self = creates_nothing::<$First, $($Rest),*>;
            }
        };
        thunks!($($rest $Rest)*);
    };
}

thunks!(a P1 b P2 c P3 d P4 e P5 f P6 g P7 h P8 i P9 j P10 k P11 l P12 m P13 n P14 o P15 p P16);
