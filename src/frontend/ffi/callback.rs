//! The application's callbacks, and the data that it wants them to be given.

use std::ffi::c_void;

use super::handle::Raw;
use super::param::Param;
use crate::base::{bail, ensure, Result};

/// A pointer that is only handed back to the application.
#[derive(Clone, Copy)]
pub(crate) struct UserData(*mut c_void);

// SAFETY: the pointer is never dereferenced, and OpenCL lets callbacks run on any thread.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

impl UserData {
    pub fn get(self) -> *mut c_void {
        self.0
    }
}

impl Param for UserData {
    type C = *mut c_void;
    type Decoded = Self;
    type Lent<'call> = Self;

    unsafe fn decode(raw: *mut c_void) -> Result<Self> {
        Ok(Self(raw))
    }

    fn lend(decoded: &Self) -> Self {
        *decoded
    }
}

/// A function of the application's, which may be called as the specification says.
#[derive(Clone, Copy)]
pub(crate) struct Callback<F>(Option<F>);

impl<F: Copy> Param for Callback<F> {
    type C = Option<F>;
    type Decoded = Self;
    type Lent<'call> = Self;

    unsafe fn decode(raw: Option<F>) -> Result<Self> {
        Ok(Self(raw))
    }

    fn lend(decoded: &Self) -> Self {
        *decoded
    }
}

impl<F: Copy> Callback<F> {
    pub fn get(self) -> Option<F> {
        self.0
    }

    /// For a call that allows a null callback, but then no `user_data`.
    pub fn optional(self, user_data: UserData) -> Result<Option<F>> {
        ensure!(
            self.0.is_some() || user_data.get().is_null(),
            InvalidValue,
            "user data was given with no callback"
        );
        Ok(self.0)
    }

    pub fn required(self) -> Result<F> {
        match self.0 {
            Some(function) => Ok(function),
            None => bail!(InvalidValue, "the callback is null"),
        }
    }
}

/// The most common callback, which takes the object that it was registered on and `user_data`.
pub(crate) type Notify = unsafe extern "C" fn(Raw, *mut c_void);

impl Callback<Notify> {
    /// A closure that makes the call, if there is a callback.
    pub fn bind(self, object: Raw, user_data: UserData) -> impl FnOnce() + Send + 'static {
        let object = UserData(object);
        move || {
            if let Some(function) = self.get() {
                // SAFETY: the application gave the callback for this object and this data.
                unsafe { function(object.get(), user_data.get()) }
            }
        }
    }
}
