//! The parameters of entry points, as types that say what the application has promised.
//!
//! # Invariants
//!
//! A pointer type here is made only from an argument of the OpenCL call in progress, or from a
//! struct that one points to. It is null, or valid for what the specification says that call does with
//! it. Entry points give its methods the lengths that the specification gives, and use the results
//! only during the call, or, through [`HostMemory`], for as long as the specification says.

use std::ffi::{c_char, c_void, CStr};
use std::ptr::NonNull;
use std::sync::Arc;

use crate::base::{bail, ensure, Result};
use crate::core;
use crate::pipe::HostMemory;

/// A parameter of an entry point.
pub(super) trait Param: Sized {
    /// Its type in C.
    type C: Copy;

    /// # Safety
    ///
    /// `raw` is an argument of the OpenCL call in progress.
    unsafe fn decode(raw: Self::C) -> Result<Self>;

    /// The context that should hear of the call's failure, if this is its first parameter.
    ///
    /// # Safety
    ///
    /// As for [`Self::decode`].
    unsafe fn context(_raw: Self::C) -> Option<Arc<core::Context>> {
        None
    }
}

macro_rules! params {
    ($([$($generics:tt)*] $param:ty: $c:ty = $make:expr;)*) => {$(
        impl<$($generics)*> Param for $param {
            type C = $c;

            unsafe fn decode(raw: $c) -> Result<Self> {
                Ok($make(raw))
            }
        }
    )*};
}

params! {
    [] i32: i32 = std::convert::identity;
    [] u32: u32 = std::convert::identity;
    [] u64: u64 = std::convert::identity;
    [] usize: usize = std::convert::identity;
    [] UserData: *mut c_void = UserData;
    [T] In<T>: *const T = In;
    [T] Out<T>: *mut T = Out;
    [F: Copy] Callback<F>: Option<F> = Callback;
}

/// A pointer that the call reads through.
#[repr(transparent)]
pub(super) struct In<T>(*const T);

/// A pointer that the call writes through. C's signatures use it for some that are only read.
pub(super) struct Out<T>(*mut T);

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

impl<T> In<T> {
    pub const NULL: Self = Self(std::ptr::null());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn address(&self) -> usize {
        self.0 as usize
    }

    pub fn cast<U>(self) -> In<U> {
        In(self.0.cast())
    }

    pub fn read(&self) -> Option<T> {
        // SAFETY: by the invariant. Applications pass values from packed storage too.
        (!self.is_null()).then(|| unsafe { self.0.read_unaligned() })
    }

    pub fn slice<'a>(&self, len: usize) -> Option<&'a [T]> {
        // SAFETY: by the invariant.
        (!self.is_null()).then(|| unsafe { std::slice::from_raw_parts(self.0, len) })
    }

    /// A list that must have something in it.
    pub fn list<'a>(&self, len: u32, what: &str) -> Result<&'a [T]> {
        match self.slice(len as usize) {
            Some(list) if len > 0 => Ok(list),
            _ => bail!(InvalidValue, "the list of {what} is null or empty"),
        }
    }

    /// A list that is null exactly if it is empty.
    pub fn optional_list<'a>(&self, len: u32, what: &str) -> Result<&'a [T]> {
        ensure!(
            self.is_null() == (len == 0),
            InvalidValue,
            "the list of {what} and its length of {len} disagree"
        );
        Ok(self.slice(len as usize).unwrap_or_default())
    }

    /// Three values that the call needs.
    pub fn triple(&self, what: &str) -> Result<[T; 3]> {
        match self.cast::<[T; 3]>().read() {
            Some(values) => Ok(values),
            None => bail!(InvalidValue, "the {what} is null"),
        }
    }

    /// `len` bytes that a command or an object will use after the call.
    pub fn memory(&self, len: usize) -> Result<HostMemory> {
        match NonNull::new(self.0.cast_mut().cast()) {
            // SAFETY: by the invariant.
            Some(start) => Ok(unsafe { HostMemory::borrowed(start, len) }),
            None => bail!(InvalidValue, "the host pointer is null"),
        }
    }
}

impl<T: Copy + Default + PartialEq> In<T> {
    /// A list of keys and values, with the zero that ends it. It is empty if the pointer is null.
    pub fn properties(&self) -> Vec<T> {
        if self.is_null() {
            return Vec::new();
        }
        // SAFETY: by the invariant, there is a key at each even index up to the zero.
        let pairs = (0..)
            .take_while(|pair| unsafe { self.0.add(2 * pair).read() } != T::default())
            .count();
        self.slice(2 * pairs + 1).unwrap_or_default().to_vec()
    }
}

impl In<u64> {
    /// A list of properties that are bit fields, each `known` by its key and its valid bits. Gives their
    /// values, and the list with its zero. It reads no further than a mistake, which may be all there is.
    pub fn bit_fields<const N: usize>(
        &self,
        known: [(u64, u64); N],
    ) -> Result<([Option<u64>; N], Vec<u64>)> {
        let (mut values, mut list) = ([None; N], Vec::new());
        let word = |index: usize| self.slice(index + 1).map(|words| words[index]);
        while let Some(key) = word(list.len()).filter(|&key| key != 0) {
            let Some(index) = known.iter().position(|known| known.0 == key) else {
                bail!(
                    InvalidValue,
                    "{key:#x} is not a property that the call takes"
                );
            };
            let value = word(list.len() + 1).unwrap_or(0);
            ensure!(
                value & !known[index].1 == 0,
                InvalidValue,
                "{value:#x} is not a value of property {key:#x}"
            );
            ensure!(
                values[index].replace(value).is_none(),
                InvalidValue,
                "property {key:#x} is given twice"
            );
            list.extend([key, value]);
        }
        list.extend(word(list.len()));
        Ok((values, list))
    }
}

/// The pairs of a list of properties, or an error of the given kind if a key comes twice.
pub(super) fn pairs<T: Copy + PartialEq + std::fmt::LowerHex>(
    properties: &[T],
    kind: crate::ErrorKind,
) -> Result<Vec<(T, T)>> {
    let pairs: Vec<(T, T)> = properties
        .chunks_exact(2)
        .map(|pair| (pair[0], pair[1]))
        .collect();
    match pairs
        .iter()
        .enumerate()
        .find(|(index, pair)| pairs[..*index].iter().any(|earlier| earlier.0 == pair.0))
    {
        Some((_, (key, _))) => Err(crate::Error::new(
            kind,
            format!("property {key:#x} is given twice"),
        )),
        None => Ok(pairs),
    }
}

impl In<c_char> {
    pub fn c_str<'a>(&self) -> Option<&'a CStr> {
        // SAFETY: by the invariant.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.0) })
    }

    /// A string for which null means empty.
    pub fn text(&self) -> String {
        self.c_str()
            .map(|text| text.to_string_lossy().into_owned())
            .unwrap_or_default()
    }
}

impl<T> In<*const T> {
    /// The pointers of a list, of which the application has promised the same.
    pub fn pointers(&self, len: u32, what: &str) -> Result<impl Iterator<Item = In<T>> + '_> {
        Ok(self.list(len, what)?.iter().map(|&pointer| In(pointer)))
    }
}

impl<T> Out<T> {
    pub const NULL: Self = Self(std::ptr::null_mut());

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    pub fn input(&self) -> In<T> {
        In(self.0)
    }

    /// Does nothing if the pointer is null.
    pub fn write(&self, value: T) {
        self.write_at(0, value);
    }

    /// Does nothing if the pointer is null.
    pub fn write_at(&self, index: usize, value: T) {
        if !self.is_null() {
            // SAFETY: by the invariant.
            unsafe { self.0.add(index).write_unaligned(value) }
        }
    }

    /// Answers a call that lists things: as many as there is room for, and how many there are.
    pub fn write_list(
        &self,
        room: u32,
        count: &Out<u32>,
        items: impl ExactSizeIterator<Item = T>,
    ) -> Result<()> {
        ensure!(
            self.is_null() || room > 0,
            InvalidValue,
            "a list was given with room for nothing"
        );
        count.write(items.len() as u32);
        items
            .take(room as usize)
            .enumerate()
            .for_each(|(index, item)| self.write_at(index, item));
        Ok(())
    }
}

/// A pointer that is only handed back to the application.
#[derive(Clone, Copy)]
pub(super) struct UserData(*mut c_void);

// SAFETY: it is never dereferenced, and OpenCL lets callbacks run on any thread.
unsafe impl Send for UserData {}
// SAFETY: as for `Send`.
unsafe impl Sync for UserData {}

impl UserData {
    pub fn get(self) -> *mut c_void {
        self.0
    }
}

/// A function of the application's, which may be called as the specification says.
pub(super) struct Callback<F>(Option<F>);

/// The commonest kind: it takes the object that it was registered on, and the user's data.
pub(super) type Notify = unsafe extern "C" fn(*mut c_void, *mut c_void);

impl<F: Copy> Callback<F> {
    pub fn optional(&self, data: UserData) -> Result<Option<F>> {
        ensure!(
            self.0.is_some() || data.0.is_null(),
            InvalidValue,
            "user data was given with no callback"
        );
        Ok(self.0)
    }

    pub fn get(&self) -> Option<F> {
        self.0
    }

    pub fn required(&self) -> Result<F> {
        match self.0 {
            Some(callback) => Ok(callback),
            None => bail!(InvalidValue, "the callback is null"),
        }
    }
}

impl Callback<Notify> {
    /// A closure that makes the call, if there is a callback.
    pub fn bind(&self, object: *mut c_void, data: UserData) -> impl FnOnce() + Send + 'static {
        let (callback, object) = (self.0, UserData(object));
        // SAFETY: the application gave the callback for this object and this data.
        move || _ = callback.map(|callback| unsafe { callback(object.get(), data.get()) })
    }
}
