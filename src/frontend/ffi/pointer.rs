//! Pointers into the application's memory.
//!
//! Applications pass values from packed storage too, so no access here needs alignment.

use std::ffi::{c_char, c_void, CStr};
use std::marker::PhantomData;
use std::ptr::NonNull;

use super::element::Element;
use super::param::Param;
use crate::base::{bail, ensure, Result};
use crate::core::{Command, Location, Strided};
use crate::pipe::HostMemory;

/// A pointer that the call reads through.
///
/// # Invariants
///
/// The pointer is null, or for `'call` valid for the reads that the specification lets the call do.
pub(crate) struct In<'call, T> {
    pointer: *const T,
    call: PhantomData<&'call ()>,
}

impl<T> Clone for In<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<'_, T> {}

impl<T: 'static> Param for In<'_, T> {
    type C = *const T;
    type Decoded = In<'static, T>;
    type Lent<'call> = In<'call, T>;

    unsafe fn decode(raw: *const T) -> Result<Self::Decoded> {
        // SAFETY: the caller's promise. Only `lend` uses the result, and shortens its lifetime.
        Ok(unsafe { In::new(raw) })
    }

    fn lend<'call>(decoded: &'call In<'static, T>) -> In<'call, T> {
        *decoded
    }
}

impl<T> In<'_, T> {
    pub const NULL: Self = Self {
        pointer: std::ptr::null(),
        call: PhantomData,
    };

    /// # Safety
    ///
    /// The application passed `pointer` to the call in progress, which outlasts the result's uses.
    pub(super) unsafe fn new(pointer: *const T) -> Self {
        // INVARIANT: the caller's promise.
        Self {
            pointer,
            call: PhantomData,
        }
    }

    pub fn is_null(self) -> bool {
        self.pointer.is_null()
    }

    pub fn address(self) -> usize {
        self.pointer as usize
    }
}

impl<'call, T: Element> In<'call, T> {
    /// The pointer must not be null.
    fn element(self, index: usize) -> T::Item<'call> {
        // SAFETY: by the invariant, and what the application passes in memory is covered by the
        // same promise as its arguments.
        unsafe { self.pointer.add(index).read_unaligned().decode() }
    }

    pub fn read(self) -> Option<T::Item<'call>> {
        (!self.is_null()).then(|| self.element(0))
    }

    /// The first `len` elements, or none if the pointer is null.
    pub fn iter(self, len: usize) -> impl ExactSizeIterator<Item = T::Item<'call>> + use<'call, T> {
        let len = if self.is_null() { 0 } else { len };
        (0..len).map(move |index| self.element(index))
    }

    /// A list that must not be empty.
    pub fn list(
        self,
        len: u32,
        what: &str,
    ) -> Result<impl ExactSizeIterator<Item = T::Item<'call>> + use<'call, T>> {
        ensure!(
            !self.is_null() && len != 0,
            InvalidValue,
            "the list of {what} is null or empty"
        );
        Ok(self.iter(len as usize))
    }

    /// A list that is null exactly if it is empty.
    pub fn optional_list(
        self,
        len: u32,
        what: &str,
    ) -> Result<impl ExactSizeIterator<Item = T::Item<'call>> + use<'call, T>> {
        ensure!(
            self.is_null() == (len == 0),
            InvalidValue,
            "the list of {what} and its length of {len} disagree"
        );
        Ok(self.iter(len as usize))
    }

    /// The keys and values of a property list, up to the zero key that ends it.
    ///
    /// Each pair is read only when asked for, since a list with a mistake may have no proper end.
    pub fn properties(self) -> impl Iterator<Item = (T, T)> + use<'call, T>
    where
        T: Element<Item<'call> = T> + Default + PartialEq,
    {
        let mut elements = self.iter(usize::MAX);
        std::iter::from_fn(move || {
            let key = elements.next().filter(|key| *key != T::default())?;
            Some((key, elements.next()?))
        })
        .fuse()
    }
}

impl In<'_, usize> {
    /// An origin or a region, which the call needs.
    pub fn triple(self, what: &str) -> Result<[usize; 3]> {
        match self.sizes(3, 0) {
            Some(values) => Ok(values),
            None => bail!(InvalidValue, "the {what} is null"),
        }
    }

    /// A size for each of `work_dim` dimensions, and `padding` for the rest.
    pub fn sizes(self, work_dim: usize, padding: usize) -> Option<[usize; 3]> {
        let size = |axis| {
            if axis < work_dim {
                self.element(axis)
            } else {
                padding
            }
        };
        (!self.is_null()).then(|| [size(0), size(1), size(2)])
    }
}

impl<'call, T> In<'call, T> {
    /// The `len` bytes of an argument that is called `what`.
    pub fn bytes(self, len: usize, what: &str) -> Result<&'call [u8]> {
        ensure!(!self.is_null(), InvalidValue, "the {what} is null");
        ensure!(
            isize::try_from(len).is_ok() && self.address().checked_add(len).is_some(),
            InvalidValue,
            "the {what} cannot have {len} bytes"
        );
        // SAFETY: by the invariant. Bytes need no alignment, and the length fits a slice.
        Ok(unsafe { std::slice::from_raw_parts(self.pointer.cast(), len) })
    }
}

impl<'call> In<'call, c_void> {
    /// Gives a `void *` the type that the call's other arguments say it has.
    pub fn cast<U: Element>(self) -> In<'call, U> {
        In {
            pointer: self.pointer.cast(),
            call: PhantomData,
        }
    }

    /// A command that copies a box from here. The memory is never handed out, since it is `const`.
    pub fn copy_to(self, layout: Strided, to: Location, extent: [usize; 3]) -> Result<Command> {
        // SAFETY: the application keeps a copy's source valid until it ends, and nothing writes it.
        let from = unsafe { borrow(self.pointer.cast_mut(), layout.offset + layout.span(extent)) }?;
        Command::copy(Location::Host(from, layout), to, extent)
    }
}

impl<'call> In<'call, c_char> {
    pub fn c_str(self) -> Option<&'call CStr> {
        // SAFETY: by the invariant.
        (!self.is_null()).then(|| unsafe { CStr::from_ptr(self.pointer) })
    }

    /// A string for which null means empty.
    pub fn text(self) -> String {
        self.c_str()
            .map(|text| text.to_string_lossy().into_owned())
            .unwrap_or_default()
    }
}

/// # Safety
///
/// As for [`HostMemory::borrowed`], unless the pointer is null.
unsafe fn borrow(pointer: *mut c_void, len: usize) -> Result<HostMemory> {
    match NonNull::new(pointer.cast()) {
        // SAFETY: the caller's promise.
        Some(start) => Ok(unsafe { HostMemory::borrowed(start, len) }),
        None => bail!(InvalidValue, "the host pointer is null"),
    }
}

/// A pointer that C does not declare `const`. Writes through a null one do nothing.
///
/// # Invariants
///
/// The pointer is null, or for `'call` valid for what the specification lets the call do with it.
pub(crate) struct Out<'call, T> {
    pointer: *mut T,
    call: PhantomData<&'call ()>,
}

impl<T> Clone for Out<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<'_, T> {}

impl<T: 'static> Param for Out<'_, T> {
    type C = *mut T;
    type Decoded = Out<'static, T>;
    type Lent<'call> = Out<'call, T>;

    unsafe fn decode(raw: *mut T) -> Result<Self::Decoded> {
        // SAFETY: the caller's promise. Only `lend` uses the result, and shortens its lifetime.
        Ok(unsafe { Out::new(raw) })
    }

    fn lend<'call>(decoded: &'call Out<'static, T>) -> Out<'call, T> {
        *decoded
    }
}

impl<'call, T> Out<'call, T> {
    pub const NULL: Self = Self {
        pointer: std::ptr::null_mut(),
        call: PhantomData,
    };

    /// # Safety
    ///
    /// As for [`In::new`].
    pub(super) unsafe fn new(pointer: *mut T) -> Self {
        // INVARIANT: the caller's promise.
        Self {
            pointer,
            call: PhantomData,
        }
    }

    pub fn is_null(self) -> bool {
        self.pointer.is_null()
    }

    pub fn address(self) -> usize {
        self.pointer as usize
    }

    /// For the lists that C does not declare `const`, though the call only reads them.
    pub fn as_input(self) -> In<'call, T> {
        In {
            pointer: self.pointer,
            call: PhantomData,
        }
    }

    pub fn write(self, value: T) {
        self.write_list(1, [value]);
    }

    /// Fills an array of `capacity` elements. Items that do not fit are never produced.
    pub fn write_list(self, capacity: usize, items: impl IntoIterator<Item = T>) {
        if self.is_null() {
            return;
        }
        for (index, item) in (0..capacity).zip(items) {
            // SAFETY: by the invariant, and the index is within the array.
            unsafe { self.pointer.add(index).write_unaligned(item) }
        }
    }

    /// Answers a call that lists things: the first `num_entries`, and how many there are.
    pub fn write_entries(
        self,
        num_entries: u32,
        count_ret: Out<u32>,
        items: impl ExactSizeIterator<Item = T>,
    ) -> Result<()> {
        ensure!(
            self.is_null() || num_entries != 0,
            InvalidValue,
            "a list was given, but its capacity is zero"
        );
        count_ret.write(items.len() as u32);
        self.write_list(num_entries as usize, items);
        Ok(())
    }
}

impl<'call> Out<'call, c_void> {
    /// Gives a `void *` the type that the call's other arguments say it has.
    pub fn cast<U: Element>(self) -> Out<'call, U> {
        Out {
            pointer: self.pointer.cast(),
            call: PhantomData,
        }
    }

    /// `len` bytes that a command or an object will use after the call.
    pub fn host_memory(self, len: usize) -> Result<HostMemory> {
        // SAFETY: the specification has the application keep them valid for as long as that.
        unsafe { borrow(self.pointer, len) }
    }

    /// A box that a command will write.
    pub fn location(self, layout: Strided, extent: [usize; 3]) -> Result<Location> {
        let memory = self.host_memory(layout.offset + layout.span(extent))?;
        Ok(Location::Host(memory, layout))
    }
}
