//! The zero-terminated property lists that objects are created with.

use std::fmt::LowerHex;

use super::ffi::Element;
use super::prelude::*;

/// A copy of a property list, in which no key comes twice.
pub(super) struct Properties<T> {
    /// Keys and values, then the zero. Empty if the application passed null.
    list: Vec<T>,
}

impl<T> Default for Properties<T> {
    fn default() -> Self {
        Self { list: Vec::new() }
    }
}

/// A property whose value is a bit field.
pub(super) struct BitField {
    pub key: u64,
    pub valid_bits: u64,
}

impl<T: bytemuck::Pod + PartialEq + LowerHex> Properties<T> {
    /// Reads a list as far as its end or its first mistake. `check` is given each key and value.
    pub fn read(
        properties: In<T>,
        if_repeated: ErrorKind,
        mut check: impl FnMut(T, T) -> Result<()>,
    ) -> Result<Self>
    where
        T: for<'call> Element<Item<'call> = T> + Default,
    {
        let mut copy = Self::default();
        for (key, value) in properties.properties() {
            if copy.get(key).is_some() {
                let reason = format!("property {key:#x} is given twice");
                return Err(Error::new(if_repeated, reason));
            }
            check(key, value)?;
            copy.list.extend([key, value]);
        }
        if !properties.is_null() {
            copy.list.push(T::default());
        }
        Ok(copy)
    }

    pub fn get(&self, key: T) -> Option<T> {
        self.list
            .chunks_exact(2)
            .find(|pair| pair[0] == key)
            .map(|pair| pair[1])
    }

    /// The list as the application gave it.
    pub fn answer(&self) -> Answer {
        Answer::list(&self.list)
    }
}

impl Properties<u64> {
    /// Reads a list that may hold only the `known` bit fields.
    pub fn read_bit_fields(properties: In<u64>, known: &[BitField]) -> Result<Self> {
        Self::read(properties, ErrorKind::InvalidValue, |key, value| {
            let Some(field) = known.iter().find(|field| field.key == key) else {
                bail!(
                    InvalidValue,
                    "{key:#x} is not a property that the call takes"
                );
            };
            ensure!(
                value & !field.valid_bits == 0,
                InvalidValue,
                "{value:#x} is not a value of property {key:#x}"
            );
            Ok(())
        })
    }
}
