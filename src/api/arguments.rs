//! What can be passed to a kernel.

use std::marker::PhantomData;

use bytemuck::Pod;

use super::{Buffer, Image};
use crate::base::{ErrorKind, Result};
use crate::core;
use crate::core::Value;
use crate::pipe::{ArgKind, Sampler, ValueClass};

/// One argument of one kernel. No other crate can name it, which seals the traits that take it.
#[derive(Clone, Copy)]
pub struct Target<'a> {
    pub(super) kernel: &'a core::Kernel,
    pub(super) index: usize,
}

impl Target<'_> {
    fn set(self, value: Value<'_>) -> Result<()> {
        self.kernel.set_arg(self.index, value)
    }

    fn set_vector<T: Scalar>(self, components: &[T]) -> Result<()> {
        if let ArgKind::Value(expected) = &self.kernel.arg(self.index)?.kind {
            let is_float = expected.class == ValueClass::Float;
            let matches = expected.class != ValueClass::Struct
                && is_float == T::IS_FLOAT
                && expected.components.len() == components.len()
                && expected.components[0].size == size_of::<T>();
            if !matches {
                let name = std::any::type_name::<T>();
                let problem = match components.len() {
                    1 => format!("cannot take {name}"),
                    width => format!("cannot take [{name}; {width}]"),
                };
                let kind = ErrorKind::InvalidArgValue;
                return Err(self.kernel.arg_error(kind, self.index, problem));
            }
        }
        // A vector of three takes the space of four.
        let mut padded = [T::zeroed(); 16];
        padded[..components.len()].copy_from_slice(components);
        self.set(Value::Bytes(bytemuck::cast_slice(
            &padded[..components.len().next_power_of_two()],
        )))
    }
}

/// One argument: a [`Scalar`], an array of 2, 3, 4, 8 or 16 of them for a vector, a [`Buffer`], an
/// [`Image`], a [`Sampler`], [`Local`](struct@Local), [`Null`], [`Bytes`], or a reference to any of
/// these.
pub trait Argument {
    #[doc(hidden)]
    fn set(&self, target: Target<'_>) -> Result<()>;
}

/// All of a kernel's arguments: a tuple of up to 16, or a slice of `&dyn Argument`.
pub trait Arguments {
    #[doc(hidden)]
    fn count(&self) -> usize;
    #[doc(hidden)]
    fn set(&self, first: Target<'_>) -> Result<()>;
}

/// The Rust counterpart of one of OpenCL C's scalar types.
pub trait Scalar: Pod + Argument {
    #[doc(hidden)]
    const IS_FLOAT: bool;
}

macro_rules! scalars {
    ($is_float:literal: $($scalar:ty)*) => {$(
        impl Scalar for $scalar {
            const IS_FLOAT: bool = $is_float;
        }

        impl Argument for $scalar {
            fn set(&self, target: Target<'_>) -> Result<()> {
                target.set_vector(&[*self])
            }
        }
    )*};
}

scalars!(false: i8 u8 i16 u16 i32 u32 i64 u64);
scalars!(true: half::f16 f32 f64);

impl<T: Scalar, const N: usize> Argument for [T; N] {
    fn set(&self, target: Target<'_>) -> Result<()> {
        const {
            assert!(
                matches!(N, 2 | 3 | 4 | 8 | 16),
                "OpenCL has no vector of this width"
            )
        };
        target.set_vector(self)
    }
}

/// Space for this many `T` in local memory: `Local::<f32>(64)`.
#[derive(Clone, Copy, Debug)]
pub struct Local<T> {
    count: usize,
    element: PhantomData<T>,
}

/// Makes a [`Local`](struct@Local).
#[expect(
    non_snake_case,
    reason = "it stands in for a tuple struct's constructor"
)]
pub fn Local<T>(count: usize) -> Local<T> {
    Local {
        count,
        element: PhantomData,
    }
}

impl<T> Argument for Local<T> {
    fn set(&self, target: Target<'_>) -> Result<()> {
        target.set(Value::Local(self.count.saturating_mul(size_of::<T>())))
    }
}

/// A null `global` or `constant` pointer.
#[derive(Clone, Copy, Debug)]
pub struct Null;

impl Argument for Null {
    fn set(&self, target: Target<'_>) -> Result<()> {
        target.set(Value::Null)
    }
}

/// A struct, or any value, as its bytes in OpenCL C's layout. Only the size is checked.
#[derive(Clone, Copy, Debug)]
pub struct Bytes<'a>(pub &'a [u8]);

impl Argument for Bytes<'_> {
    fn set(&self, target: Target<'_>) -> Result<()> {
        target.set(Value::Bytes(self.0))
    }
}

impl<T> Argument for Buffer<T> {
    fn set(&self, target: Target<'_>) -> Result<()> {
        target.set(Value::Memory(&self.0, 0))
    }
}

impl Argument for Image {
    fn set(&self, target: Target<'_>) -> Result<()> {
        target.set(Value::Memory(&self.0, 0))
    }
}

impl Argument for Sampler {
    fn set(&self, target: Target<'_>) -> Result<()> {
        target.set(Value::Sampler(*self))
    }
}

impl<T: Argument + ?Sized> Argument for &T {
    fn set(&self, target: Target<'_>) -> Result<()> {
        (**self).set(target)
    }
}

impl Arguments for &[&dyn Argument] {
    fn count(&self) -> usize {
        self.len()
    }

    fn set(&self, first: Target<'_>) -> Result<()> {
        for (index, argument) in self.iter().enumerate() {
            argument.set(Target { index, ..first })?;
        }
        Ok(())
    }
}

macro_rules! tuples {
    (@one $($value:ident $Type:ident)*) => {
        impl<$($Type: Argument),*> Arguments for ($($Type,)*) {
            fn count(&self) -> usize {
                <[&str]>::len(&[$(stringify!($value)),*])
            }

            fn set(&self, first: Target<'_>) -> Result<()> {
                let ($($value,)*) = self;
                Arguments::set(&(&[$($value as &dyn Argument),*] as &[&dyn Argument]), first)
            }
        }
    };
    () => {
        tuples!(@one);
    };
    ($value:ident $Type:ident $($rest:ident)*) => {
        tuples!(@one $value $Type $($rest)*);
        tuples!($($rest)*);
    };
}

tuples!(a A b B c C d D e E f F g G h H i I j J k K l L m M n N o O p P);
