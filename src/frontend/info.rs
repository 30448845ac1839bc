//! The answers of the `clGet…Info` calls.

use bytemuck::NoUninit;
use opencl_sys::{cl_bool, CL_NAME_VERSION_MAX_NAME_SIZE};

use super::handle::Raw;
use super::param::Out;
use crate::base::{ensure, Error, ErrorKind, Result};
use crate::core::Named;

pub(super) struct Answer(Vec<u8>);

pub(super) fn version([major, minor, patch]: [u32; 3]) -> u32 {
    major << 22 | minor << 12 | patch
}

pub(super) fn unknown_query(name: u32) -> Error {
    Error::new(
        ErrorKind::InvalidValue,
        format!("{name:#x} is not something that it can be asked"),
    )
}

impl Answer {
    pub fn list<T: NoUninit>(values: &[T]) -> Self {
        Self(bytemuck::cast_slice(values).to_vec())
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

    pub fn handles(handles: impl Iterator<Item = Raw>) -> Self {
        Self::list(&handles.map(|raw| raw as usize).collect::<Vec<_>>())
    }

    pub fn text(text: impl AsRef<[u8]>) -> Self {
        Self([text.as_ref(), &[0]].concat())
    }

    /// Names, separated by spaces.
    pub fn names(names: &[Named]) -> Self {
        Self::text(
            names
                .iter()
                .map(|named| named.name)
                .collect::<Vec<_>>()
                .join(" "),
        )
    }

    /// An array of `cl_name_version`.
    pub fn versioned(names: &[Named]) -> Self {
        let entry = |&Named {
                         name,
                         version: number,
                     }: &Named| {
            let padded = name
                .bytes()
                .chain(std::iter::repeat(0))
                .take(CL_NAME_VERSION_MAX_NAME_SIZE);
            version(number).to_ne_bytes().into_iter().chain(padded)
        };
        Self(names.iter().flat_map(entry).collect())
    }

    /// Writes it to the application's `param_value` and `param_value_size_ret`.
    pub fn reply(self, room: usize, value: Out<std::ffi::c_void>, size: Out<usize>) -> Result<()> {
        let len = self.0.len();
        if !value.is_null() {
            ensure!(
                room >= len,
                InvalidValue,
                "the answer takes {len} bytes, and there is room for {room}"
            );
            value.input().memory(len)?.write(0, &self.0);
        }
        size.write(len);
        Ok(())
    }
}
