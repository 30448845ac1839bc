//! The code of a [`Shader`](crate::pipe::Shader) for a Mesa driver: serialised NIR, and a checksum.
//!
//! `nir_deserialize` trusts its input, and safe Rust can put any bytes in a `Shader`. The checksum
//! also covers this build and the device, since NIR from another is no safer than noise.

use std::ptr::{self, NonNull};
use std::sync::LazyLock;

use mesa_sys as sys;
use xxhash_rust::xxh3::Xxh3;

use super::screen::RawScreen;
use super::take_bytes;
use crate::pipe::{PipeError, PipeResult};

/// A hash of the binary that holds Trefoil, NIR and the drivers, if it can be identified.
pub(crate) static BUILD_ID: LazyLock<Option<[u8; 32]>> = LazyLock::new(|| {
    let mut id = [0; 32];
    // SAFETY: the call writes 32 bytes.
    unsafe { sys::trefoil_build_id(id.as_mut_ptr()) }.then_some(id)
});

fn checksum(screen: &RawScreen, nir: &[u8]) -> [u8; 16] {
    let mut hasher = Xxh3::new();
    hasher.update(&BUILD_ID.unwrap_or_default());
    hasher.update(screen.name().unwrap_or_default().as_bytes());
    hasher.update(nir);
    hasher.digest128().to_le_bytes()
}

/// A new shader, which the caller owns. `shared_size` is its static shared memory, if that is more
/// than the shader's own.
pub(crate) fn deserialize(
    screen: &RawScreen,
    code: &[u8],
    shared_size: u32,
) -> PipeResult<NonNull<sys::nir_shader>> {
    let parts = code.split_last_chunk();
    let Some((bytes, _)) = parts.filter(|(bytes, sum)| checksum(screen, bytes) == **sum) else {
        let reason = "the shader's code is not from this device's compiler";
        return Err(PipeError::Failed(reason.into()));
    };
    let mut reader = sys::blob_reader::default();
    // SAFETY: by the checksum, this build serialised these bytes for this device.
    unsafe {
        let options = (*screen.as_ptr()).nir_options[sys::MESA_SHADER_COMPUTE as usize];
        sys::blob_reader_init(&mut reader, bytes.as_ptr().cast(), bytes.len());
        let nir = NonNull::new(sys::nir_deserialize(ptr::null_mut(), options, &mut reader));
        let nir = nir.ok_or(PipeError::OutOfMemory("compiler"))?;
        sys::trefoil_nir_grow_shared_size(nir.as_ptr(), shared_size);
        Ok(nir)
    }
}

/// # Safety
///
/// `nir` is alive, and was made for `screen`.
pub(crate) unsafe fn serialize(
    screen: &RawScreen,
    nir: *const sys::nir_shader,
) -> PipeResult<Vec<u8>> {
    let mut blob = sys::blob::default();
    // SAFETY: the caller's promise. A zeroed blob is empty, and grows with realloc.
    let code = unsafe {
        sys::nir_serialize(&mut blob, nir, false);
        take_bytes(blob.data.cast(), blob.size)
    };
    let code = code.filter(|_| !blob.out_of_memory);
    let mut code = code.ok_or(PipeError::OutOfMemory("compiler"))?;
    code.extend(checksum(screen, &code));
    Ok(code)
}
