//! The code of a [`Shader`](crate::pipe::Shader) for one of Mesa's drivers. See `shader.c`.

use std::ptr::NonNull;

use mesa_sys as sys;

use super::screen::RawScreen;
use super::{slice, string};
use crate::pipe::{PipeError, PipeResult};

/// A new shader, which the caller owns. `shared_size` is its static shared memory, if that is more
/// than the shader's own.
pub(crate) fn deserialize(
    screen: &RawScreen,
    code: &[u8],
    shared_size: u32,
) -> PipeResult<NonNull<sys::nir_shader>> {
    // SAFETY: the reason is null or a static string.
    let damage = unsafe { string(sys::trefoil_guard_lasting_damage()) };
    if !damage.is_empty() {
        return Err(PipeError::Failed(damage));
    }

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
    // SAFETY: the result is null or `size` bytes from malloc, which are copied and then freed.
    unsafe {
        let data = sys::trefoil_nir_serialize(screen.as_ptr(), nir, &mut size);
        let data = NonNull::new(data).ok_or(PipeError::OutOfMemory("compiler"))?;
        let code = slice(data.as_ptr().cast(), size).to_vec();
        libc::free(data.as_ptr());
        Ok(code)
    }
}
