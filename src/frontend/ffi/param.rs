//! How an argument from C becomes an entry point's parameter.

use std::sync::Arc;

use crate::base::Result;
use crate::core;

/// The type of an entry point's parameter.
///
/// The C function decodes each argument, keeps the result until it returns, and lends it to the
/// entry point. That borrow is the `'call` lifetime.
pub(crate) trait Param {
    /// The parameter's type in C.
    type C: Copy;
    /// What the C function keeps.
    type Decoded;
    /// `Self`, with its lifetime replaced.
    type Lent<'call>;

    /// # Safety
    ///
    /// `raw` is an argument of the OpenCL call in progress, and is valid as the specification
    /// requires. The result is lent at most once, and dropped before that call returns.
    unsafe fn decode(raw: Self::C) -> Result<Self::Decoded>;

    fn lend(decoded: &Self::Decoded) -> Self::Lent<'_>;

    /// The context to notify of the call's failure, if this is its first parameter.
    fn context(_decoded: &Self::Decoded) -> Option<Arc<core::Context>> {
        None
    }
}

macro_rules! integer_params {
    ($($integer:ty),*) => {$(
        impl Param for $integer {
            type C = Self;
            type Decoded = Self;
            type Lent<'call> = Self;

            unsafe fn decode(raw: Self) -> Result<Self> {
                Ok(raw)
            }

            fn lend(decoded: &Self) -> Self {
                *decoded
            }
        }
    )*};
}

integer_params!(i32, u32, u64, usize);
