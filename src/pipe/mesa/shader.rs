//! The code of a [`Shader`](crate::pipe::Shader) for one of Mesa's drivers. See `shader.c`.

use std::ptr::NonNull;

use mesa_sys as sys;

use super::screen::RawScreen;
use super::take_bytes;
use crate::pipe::{PipeError, PipeResult};

/// A new shader, which the caller owns. `shared_size` is its static shared memory, if that is more
/// than the shader's own.
pub(crate) fn deserialize(
    screen: &RawScreen,
    code: &[u8],
    shared_size: u32,
) -> PipeResult<NonNull<sys::nir_shader>> {
    let data = code.as_ptr().cast();
    // SAFETY: only bytes that this build serialised for the device have the right checksum.
    let nir =
        unsafe { sys::trefoil_nir_deserialize(screen.as_ptr(), data, code.len(), shared_size) };
    NonNull::new(nir).ok_or_else(|| {
        PipeError::Failed("the shader's code is not from this device's compiler".into())
    })
}

/// # Safety
///
/// `nir` is alive, and was made for `screen`.
pub(crate) unsafe fn serialize(
    screen: &RawScreen,
    nir: *const sys::nir_shader,
) -> PipeResult<Vec<u8>> {
    let mut size = 0;
    // SAFETY: the caller's promise. The result is null or `size` bytes from malloc.
    let code = unsafe {
        take_bytes(
            sys::trefoil_nir_serialize(screen.as_ptr(), nir, &mut size),
            size,
        )
    };
    code.ok_or(PipeError::OutOfMemory("compiler"))
}
