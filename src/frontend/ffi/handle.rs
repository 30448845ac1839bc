//! OpenCL's handles: an object behind the dispatch table's pointer, a tag and a reference count.
//!
//! A callback may release any object, even an argument of the call that runs the callback. So an
//! entry point takes a handle in one of three ways:
//!
//! - [`Ref`] costs nothing, and is for a handle that is not used once a callback may have run.
//! - `&`[`Held`] keeps the object until the C function returns, whatever callbacks do. The first
//!   parameter of a call that may run a callback has this type, since errors go to its context.
//! - [`Release`] gives up one of the application's references.

use std::ffi::c_void;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::{self, NonNull};
use std::sync::atomic::{AtomicPtr, AtomicU32, Ordering};
use std::sync::Arc;

use super::dispatch::{TaggedDispatch, TAGGED_DISPATCH};
use super::param::Param;
use crate::base::{Error, ErrorKind, Result};
use crate::core;

/// Any handle, as C sees it.
pub(crate) type Raw = *mut c_void;

/// A reference of our own to a handle, which the application's count does not show.
pub(crate) type Held<T> = Arc<Handle<T>>;

/// A type of object that the application has handles to.
pub(crate) trait Object: Send + Sync + Sized + 'static {
    /// The handle's type in C.
    const NAME: &'static str;
    /// The error for a handle that is not of this type. It doubles as the tag.
    const INVALID: ErrorKind;

    fn context(&self) -> Option<&Arc<core::Context>>;
}

static LOADER_DATA: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

/// Sets what a loader finds in the second word of each handle that is made from now on.
pub(crate) fn set_loader_data(data: *mut c_void) {
    LOADER_DATA.store(data, Ordering::Relaxed);
}

#[repr(C)]
struct Header {
    dispatch: &'static TaggedDispatch,
    loader_data: AtomicPtr<c_void>,
    tag: i32,
}

/// # Invariants
///
/// A handle lives in an `Arc`. The application owns one count of that while `references` is not 0.
#[repr(C)]
pub(crate) struct Handle<T> {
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
        // SAFETY: the tag is our own field. Volatile, so that a stale handle is usually refused.
        unsafe { ptr::write_volatile(&mut self.header.tag, 0) }
    }
}

impl<T: Object> Handle<T> {
    fn new(object: T, references: u32) -> Held<T> {
        Arc::new(Self {
            header: Header {
                dispatch: &TAGGED_DISPATCH,
                loader_data: LOADER_DATA.load(Ordering::Relaxed).into(),
                tag: T::INVALID as i32,
            },
            references: references.into(),
            object,
        })
    }

    /// A handle that the application has no reference to.
    pub fn hold(object: T) -> Held<T> {
        Self::new(object, 0)
    }

    /// A handle with one reference, for the application.
    pub fn create(object: T) -> Raw {
        // INVARIANT: the count that `into_raw` leaves is the application's.
        Arc::into_raw(Self::new(object, 1)).cast_mut().cast()
    }

    pub fn raw(&self) -> Raw {
        ptr::from_ref(self).cast_mut().cast()
    }

    /// For a handle that was made before [`set_loader_data`].
    pub fn renew_loader_data(&self) {
        let data = LOADER_DATA.load(Ordering::Relaxed);
        self.header.loader_data.store(data, Ordering::Relaxed);
    }

    pub fn references(&self) -> u32 {
        self.references.load(Ordering::Relaxed)
    }
}

/// A handle that the application passed to the call in progress, before its type is checked.
///
/// # Invariants
///
/// If the specification calls the pointer a handle, it is null or a live handle of some platform.
#[derive(Clone, Copy)]
pub(crate) struct Unchecked<'call> {
    raw: Raw,
    call: PhantomData<&'call ()>,
}

impl<'call> Unchecked<'call> {
    /// # Safety
    ///
    /// The application passed `raw` to the call in progress, which outlasts the result's uses.
    pub(super) unsafe fn new(raw: Raw) -> Self {
        // INVARIANT: the caller's promise.
        Self {
            raw,
            call: PhantomData,
        }
    }

    pub fn raw(self) -> Raw {
        self.raw
    }

    pub fn is_null(self) -> bool {
        self.raw.is_null()
    }

    /// Catches a handle of another type or platform. Nothing can make a freed one safe to read.
    pub fn check<T: Object>(self) -> Result<Ref<'call, T>> {
        let Some(handle) = NonNull::new(self.raw) else {
            return Err(Error::new(T::INVALID, format!("the {} is null", T::NAME)));
        };
        let header = handle.cast::<Header>().as_ptr();
        // SAFETY: any ICD's handle starts with a dispatch pointer, and ours go on with a tag.
        let is_ours = header.is_aligned()
            && unsafe {
                ptr::eq(
                    header.cast::<*const TaggedDispatch>().read(),
                    &TAGGED_DISPATCH,
                ) && (*header).tag == T::INVALID as i32
            };
        if !is_ours {
            let reason = format!("{handle:?} is not a {}", T::NAME);
            return Err(Error::new(T::INVALID, reason));
        }
        // INVARIANT: the tag gives the type, and the application keeps what it passes alive.
        Ok(Ref {
            handle: handle.cast(),
            call: PhantomData,
        })
    }

    /// As [`Self::check`], where null is allowed.
    pub fn check_optional<T: Object>(self) -> Result<Option<Ref<'call, T>>> {
        (!self.is_null()).then(|| self.check()).transpose()
    }
}

impl Param for Unchecked<'_> {
    type C = Raw;
    type Decoded = Unchecked<'static>;
    type Lent<'call> = Unchecked<'call>;

    unsafe fn decode(raw: Raw) -> Result<Unchecked<'static>> {
        // SAFETY: the caller's promise. Only `lend` uses the result, and shortens its lifetime.
        Ok(unsafe { Unchecked::new(raw) })
    }

    fn lend<'call>(decoded: &'call Unchecked<'static>) -> Unchecked<'call> {
        *decoded
    }
}

/// A checked handle that the application passed to the call in progress.
///
/// # Invariants
///
/// The application's reference keeps the handle alive until the call returns or runs a callback.
pub(crate) struct Ref<'call, T> {
    /// Not a reference, since it must reach the `Arc`'s counts too.
    handle: NonNull<Handle<T>>,
    call: PhantomData<&'call Handle<T>>,
}

impl<T> Clone for Ref<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Ref<'_, T> {}

impl<T> Deref for Ref<'_, T> {
    type Target = Handle<T>;

    fn deref(&self) -> &Handle<T> {
        // SAFETY: by the invariant.
        unsafe { self.handle.as_ref() }
    }
}

impl<T: Object> Ref<'_, T> {
    pub fn hold(self) -> Held<T> {
        // SAFETY: a handle lives in an `Arc`, which is alive.
        unsafe {
            Arc::increment_strong_count(self.handle.as_ptr());
            Arc::from_raw(self.handle.as_ptr())
        }
    }

    /// Adds to the application's references.
    pub fn retain(self) -> Result<()> {
        // A query can give the application a handle that only we were keeping alive.
        if self.references.fetch_add(1, Ordering::Relaxed) == 0 {
            std::mem::forget(self.hold());
        }
        Ok(())
    }
}

impl<T: Object> Param for Ref<'_, T> {
    type C = Raw;
    type Decoded = Ref<'static, T>;
    type Lent<'call> = Ref<'call, T>;

    unsafe fn decode(raw: Raw) -> Result<Ref<'static, T>> {
        // SAFETY: the caller's promise.
        unsafe { Unchecked::decode(raw) }?.check()
    }

    fn lend<'call>(decoded: &'call Ref<'static, T>) -> Ref<'call, T> {
        *decoded
    }

    fn context(decoded: &Ref<'static, T>) -> Option<Arc<core::Context>> {
        decoded.context().cloned()
    }
}

/// A handle that may be null.
impl<T: Object> Param for Option<Ref<'_, T>> {
    type C = Raw;
    type Decoded = Option<Ref<'static, T>>;
    type Lent<'call> = Option<Ref<'call, T>>;

    unsafe fn decode(raw: Raw) -> Result<Self::Decoded> {
        // SAFETY: the caller's promise.
        unsafe { Unchecked::decode(raw) }?.check_optional()
    }

    fn lend(decoded: &Self::Decoded) -> Self::Lent<'_> {
        *decoded
    }
}

impl<T: Object> Param for &Held<T> {
    type C = Raw;
    type Decoded = Held<T>;
    type Lent<'call> = &'call Held<T>;

    unsafe fn decode(raw: Raw) -> Result<Held<T>> {
        // SAFETY: the caller's promise.
        unsafe { Ref::<T>::decode(raw) }.map(Ref::hold)
    }

    fn lend(decoded: &Held<T>) -> &Held<T> {
        decoded
    }

    fn context(decoded: &Held<T>) -> Option<Arc<core::Context>> {
        decoded.context().cloned()
    }
}

/// The argument of a `clRelease…`, which can be used only once, and only to release it.
pub(crate) struct Release<'call, T>(Ref<'call, T>);

impl<T: Object> Release<'_, T> {
    /// Fails only if the object is left alive.
    pub fn release(self) -> Result<()> {
        let Self(object) = self;
        let previous =
            object
                .references
                .fetch_update(Ordering::AcqRel, Ordering::Relaxed, |count| {
                    count.checked_sub(1)
                });
        match previous {
            // SAFETY: this is the count that the application owned, and `self` is consumed.
            Ok(1) => unsafe { Arc::decrement_strong_count(object.handle.as_ptr()) },
            Ok(_) => {}
            Err(_) => {
                let reason = format!("the {} has been released already", T::NAME);
                return Err(Error::new(T::INVALID, reason));
            }
        }
        Ok(())
    }
}

/// A handle that is being released, with the context to tell if it has no reference to give up.
impl<T: Object> Param for Release<'_, T> {
    type C = Raw;
    type Decoded = (Ref<'static, T>, Option<Arc<core::Context>>);
    type Lent<'call> = Release<'call, T>;

    unsafe fn decode(raw: Raw) -> Result<Self::Decoded> {
        // SAFETY: the caller's promise.
        let object = unsafe { Ref::<T>::decode(raw) }?;
        // Looked up now, because a panic in the object's destructor leaves no object to ask.
        let context = object.context().filter(|_| object.references() == 0);
        Ok((object, context.cloned()))
    }

    fn lend((object, _): &Self::Decoded) -> Self::Lent<'_> {
        Release(*object)
    }

    fn context((_, context): &Self::Decoded) -> Option<Arc<core::Context>> {
        context.clone()
    }
}
