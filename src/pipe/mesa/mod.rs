//! The pipe traits over any of Mesa's C drivers. Only this and the compiler use `mesa-sys`.
//!
//! The wrappers check ranges, ownership and what is bound, and panic rather than pass on a call
//! that would have a driver touch memory that is not its own. Two things are beyond such checks:
//! what a launched kernel does, and the contents of bytes that two contexts use with no fence
//! between them.

mod caps;
mod context;
mod format;
mod global_lock;
mod globals;
mod host_address;
mod images;
mod live_blob;
mod loader;
mod lowerings;
pub(crate) mod quirks;
mod resource;
pub(crate) mod screen;
pub(crate) mod shader;
mod shader_buffers;
mod state;
mod survey;
mod transfer;
mod transfer_workarounds;

use std::ffi::{c_char, c_void, CStr};
use std::sync::Arc;

#[cfg(feature = "tool")]
pub use loader::candidates;
pub use loader::screens;

use crate::pipe::{Caps, Compiler};
use crate::settings::Settings;

/// Makes the compiler of a screen that nothing else uses yet.
pub(crate) type CreateCompiler =
    fn(Arc<screen::RawScreen>, &Caps, quirks::Quirks, &Settings) -> Box<dyn Compiler>;

/// Calls a hook of a `pipe_screen` or `pipe_context` that is known to be there, passing the object
/// as its first argument. The use site says why the call is sound.
macro_rules! hook {
    ($object:expr, $name:ident $(, $argument:expr)* $(,)?) => {{
        let object = $object;
        let hook = (*object).$name.expect(concat!("the driver has no ", stringify!($name)));
        $crate::base::crash::note_call(&stringify!($name));
        let _guard = $crate::pipe::mesa::global_lock::take();
        hook(object $(, $argument)*)
    }};
}
use hook;

/// The names of those of the listed hooks that are null.
macro_rules! missing_hooks {
    ($object:expr, $prefix:literal, [$($name:ident),* $(,)?]) => {
        [$(($object.$name.is_none(), concat!($prefix, "::", stringify!($name)))),*]
            .into_iter()
            .filter_map(|(missing, name)| missing.then_some(name))
    };
}
use missing_hooks;

/// # Safety
///
/// `text` is null or a C string.
pub(crate) unsafe fn string(text: *const c_char) -> String {
    if text.is_null() {
        return String::new();
    }
    // SAFETY: the caller's promise.
    unsafe { CStr::from_ptr(text) }
        .to_string_lossy()
        .into_owned()
}

/// # Safety
///
/// Unless `len` is zero, `start` points to that many values, which do not change during `'a`.
pub(crate) unsafe fn slice<'a, T>(start: *const T, len: usize) -> &'a [T] {
    if len == 0 {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(start, len) }
}

/// Copies bytes from malloc, and frees them. `None` for null.
///
/// # Safety
///
/// `data` is null, or the caller's own allocation of `size` bytes.
pub(crate) unsafe fn take_bytes(data: *mut c_void, size: usize) -> Option<Vec<u8>> {
    // SAFETY: the caller's promise.
    unsafe {
        let bytes = (!data.is_null()).then(|| slice(data.cast(), size).to_vec());
        libc::free(data);
        bytes
    }
}
