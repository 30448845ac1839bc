//! The code of a [`Shader`](crate::pipe::Shader) for one of Mesa's drivers, which is serialised NIR.

use std::ptr::NonNull;

use mesa_sys as sys;

use super::screen::RawScreen;

/// A new shader, which the caller owns. `shared_size` is its static shared memory, if that is more
/// than the shader's own.
pub(crate) fn deserialize(
    screen: &RawScreen,
    code: &[u8],
    shared_size: u32,
) -> Option<NonNull<sys::nir_shader>> {
    // SAFETY: a shader's code is what the compiler serialised in this build.
    NonNull::new(unsafe {
        sys::trefoil_nir_deserialize(
            screen.as_ptr(),
            code.as_ptr().cast(),
            code.len(),
            shared_size,
        )
    })
}
