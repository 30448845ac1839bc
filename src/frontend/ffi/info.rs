//! The answers of the `clGet…Info` calls.

use std::ffi::c_void;

use bytemuck::NoUninit;
use opencl_sys::{cl_bool, cl_version, CL_NAME_VERSION_MAX_NAME_SIZE};

use super::handle::{Held, Object, Raw};
use super::pointer::Out;
use crate::base::{ensure, Error, ErrorKind, Result};
use crate::core::Named;

/// The bytes of a `param_value`.
pub(crate) struct Answer {
    bytes: Vec<u8>,
}

/// `CL_MAKE_VERSION`.
pub(crate) fn make_version([major, minor, patch]: [u32; 3]) -> cl_version {
    major << 22 | minor << 12 | patch
}

pub(crate) fn unknown_query(param_name: u32) -> Error {
    let reason = format!("{param_name:#x} is not a valid param_name");
    Error::new(ErrorKind::InvalidValue, reason)
}

impl Answer {
    pub fn list<T: NoUninit>(values: &[T]) -> Self {
        Self {
            bytes: bytemuck::cast_slice(values).to_vec(),
        }
    }

    pub fn uint(value: u32) -> Self {
        Self::list(&[value])
    }

    pub fn int(value: i32) -> Self {
        Self::list(&[value])
    }

    /// A `cl_ulong` or a bit field.
    pub fn ulong(value: u64) -> Self {
        Self::list(&[value])
    }

    pub fn size(value: usize) -> Self {
        Self::list(&[value])
    }

    pub fn sizes(values: [u32; 3]) -> Self {
        Self::list(&values.map(|value| value as usize))
    }

    pub fn flag(value: bool) -> Self {
        Self::uint(cl_bool::from(value))
    }

    pub fn handle(raw: Raw) -> Self {
        Self::size(raw as usize)
    }

    pub fn optional_handle<T: Object>(handle: Option<&Held<T>>) -> Self {
        Self::handle(handle.map_or(std::ptr::null_mut(), |handle| handle.raw()))
    }

    pub fn pointers<T>(pointers: impl Iterator<Item = *const T>) -> Self {
        let addresses: Vec<usize> = pointers.map(|pointer| pointer as usize).collect();
        Self::list(&addresses)
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self {
            bytes: [text.as_ref(), &[0]].concat(),
        }
    }

    /// Names, separated by spaces.
    pub fn names(list: &[Named]) -> Self {
        let names: Vec<&str> = list.iter().map(|named| named.name).collect();
        Self::text(names.join(" "))
    }

    /// An array of `cl_name_version`.
    pub fn versioned(list: &[Named]) -> Self {
        let mut bytes = Vec::new();
        for named in list {
            bytes.extend(make_version(named.version).to_ne_bytes());
            let padded_name = named.name.bytes().chain(std::iter::repeat(0));
            bytes.extend(padded_name.take(CL_NAME_VERSION_MAX_NAME_SIZE));
        }
        Self { bytes }
    }

    pub fn reply(
        self,
        param_value_size: usize,
        param_value: Out<c_void>,
        param_value_size_ret: Out<usize>,
    ) -> Result<()> {
        let size = self.bytes.len();
        ensure!(
            param_value.is_null() || param_value_size >= size,
            InvalidValue,
            "the answer takes {size} bytes, and there is room for {param_value_size}"
        );
        param_value
            .cast::<u8>()
            .write_list(param_value_size, self.bytes);
        param_value_size_ret.write(size);
        Ok(())
    }
}
