//! OpenCL's handles: an object behind the dispatch table's pointer, a tag and a reference count.

use std::ffi::c_void;
use std::ops::Deref;
use std::ptr;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::Arc;

use super::dispatch::{Dispatch, DISPATCH};
use super::param::Param;
use crate::base::{Error, ErrorKind, Result};
use crate::core;

/// Any handle, as C sees it.
pub(super) type Raw = *mut c_void;

/// A reference of our own to a handle, which the application's count does not show.
pub(super) type Held<T> = Arc<Handle<T>>;

/// A kind of object that the application has handles to.
pub(super) trait Object: Send + Sync + Sized + 'static {
    /// Its type's name in C.
    const NAME: &'static str;
    /// The error for a handle that is not one. It doubles as the tag.
    const INVALID: ErrorKind;

    fn context(&self) -> Option<&Arc<core::Context>>;
}

#[repr(C)]
struct Header {
    dispatch: &'static Dispatch,
    tag: i32,
}

/// # Invariants
///
/// It lives in an `Arc`, of which the application owns one count while `references` is not zero.
#[repr(C)]
pub(super) struct Handle<T> {
    header: Header,
    references: AtomicU32,
    object: T,
}

impl<T> Deref for Handle<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.object
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        // SAFETY: it is our own field. Volatile, so that a stale handle usually fails the check.
        unsafe { ptr::write_volatile(&mut self.header.tag, 0) }
    }
}

impl<T: Object> Handle<T> {
    /// A handle that the application has no reference to.
    pub fn hold(object: T) -> Held<T> {
        Arc::new(Self {
            header: Header {
                dispatch: &DISPATCH,
                tag: T::INVALID as i32,
            },
            references: 0.into(),
            object,
        })
    }

    /// A handle with one reference, for the application.
    pub fn create(object: T) -> Raw {
        let mut held = Self::hold(object);
        // INVARIANT: the count that `into_raw` leaves is the application's.
        *Arc::get_mut(&mut held)
            .expect("it is new")
            .references
            .get_mut() = 1;
        Arc::into_raw(held).cast_mut().cast()
    }

    pub fn raw(&self) -> Raw {
        ptr::from_ref(self).cast_mut().cast()
    }

    pub fn references(&self) -> u32 {
        self.references.load(Ordering::Relaxed)
    }
}

/// A handle that the application passed to the call in progress.
///
/// # Invariants
///
/// It points to a `Handle<T>` that stays alive during the call.
pub(super) struct Ref<T>(NonNull<Handle<T>>);

impl<T> Clone for Ref<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<T> {}

impl<T> Deref for Ref<T> {
    type Target = Handle<T>;

    fn deref(&self) -> &Handle<T> {
        // SAFETY: by the invariant.
        unsafe { self.0.as_ref() }
    }
}

impl<T: Object> Ref<T> {
    /// Checks a handle that the application passed to this call, in a list or a struct.
    ///
    /// The tag catches one of another kind or platform. Nothing can make a freed one safe to read.
    pub fn new(raw: Raw) -> Result<Self> {
        let Some(handle) = NonNull::new(raw) else {
            return Err(Error::new(T::INVALID, format!("the {} is null", T::NAME)));
        };
        let header = handle.cast::<Header>().as_ptr();
        // SAFETY: any ICD's handle starts with a dispatch pointer, and ours go on with a tag.
        let is_ours = header.is_aligned()
            && unsafe {
                ptr::eq(header.cast::<*const Dispatch>().read(), &DISPATCH)
                    && (*header).tag == T::INVALID as i32
            };
        // INVARIANT: the application keeps what it passes alive.
        is_ours
            .then_some(Self(handle.cast()))
            .ok_or_else(|| Error::new(T::INVALID, format!("{raw:?} is not a {}", T::NAME)))
    }

    pub fn hold(self) -> Held<T> {
        // SAFETY: a handle lives in an `Arc`, which is alive.
        unsafe {
            Arc::increment_strong_count(self.0.as_ptr());
            Arc::from_raw(self.0.as_ptr())
        }
    }

    pub fn retain(self) -> Result<()> {
        // A query can give the application a handle that only we were keeping alive.
        if self.references.fetch_add(1, Ordering::Relaxed) == 0 {
            std::mem::forget(self.hold());
        }
        Ok(())
    }

    pub fn release(self) -> Result<()> {
        match self
            .references
            .fetch_update(Ordering::AcqRel, Ordering::Relaxed, |count| {
                count.checked_sub(1)
            }) {
            // SAFETY: this is the count that the application owned, and `self` is not used again.
            Ok(1) => unsafe { Arc::decrement_strong_count(self.0.as_ptr()) },
            Ok(_) => {}
            Err(_) => {
                return Err(Error::new(
                    T::INVALID,
                    format!("the {} has been released already", T::NAME),
                ))
            }
        }
        Ok(())
    }
}

impl<T: Object> Param for Ref<T> {
    type C = Raw;

    unsafe fn decode(raw: Raw) -> Result<Self> {
        Self::new(raw)
    }

    unsafe fn context(raw: Raw) -> Option<Arc<core::Context>> {
        Self::new(raw).ok()?.context().cloned()
    }
}

/// A handle that may be null.
impl<T: Object> Param for Option<Ref<T>> {
    type C = Raw;

    unsafe fn decode(raw: Raw) -> Result<Self> {
        (!raw.is_null()).then(|| Ref::new(raw)).transpose()
    }
}

/// Defines a kind's `clRetain…` and `clRelease…`.
macro_rules! counted {
    ($object:ty, $retain:ident, $release:ident) => {
        pub(super) fn $retain(object: Ref<$object>) -> Result<()> {
            object.retain()
        }

        pub(super) fn $release(object: Ref<$object>) -> Result<()> {
            object.release()
        }
    };
}
pub(super) use counted;
