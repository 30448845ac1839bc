//! Loading the shared module that holds clc and the C++ of this directory.
//!
//! Only that module is linked to clang and the SPIR-V translator, and only a process that compiles
//! loads it. Those libraries have no symbol versions, so merely loading them beside another
//! version, such as PoCL's, corrupts the heap. The module's bytes are within Trefoil's own binary,
//! so there is no second file to install or to find.

use std::ffi::{CStr, CString};
use std::io::Write;
use std::os::fd::IntoRawFd;
use std::os::unix::ffi::OsStringExt;
use std::sync::OnceLock;

use mesa_sys as sys;

use crate::base::child::memory_file;
use crate::pipe::mesa::{slice, string};

/// The module's functions, or text for the build log.
pub(in crate::compiler) fn load() -> Result<&'static sys::trefoil_clc_functions, String> {
    static LOADED: OnceLock<Result<sys::trefoil_clc_functions, String>> = OnceLock::new();
    let loaded = LOADED.get_or_init(open).as_ref();
    loaded.map_err(|reason| format!("clang could not be loaded: {reason}\n"))
}

/// The sonames of the parts of the toolchain that the module needs.
pub(super) fn libraries() -> impl Iterator<Item = &'static CStr> {
    // SAFETY: the list is constant, holds C strings, and is read only up to its null.
    (0..).map_while(|index| unsafe {
        let name = *sys::trefoil_clc_libraries.as_ptr().add(index);
        (!name.is_null()).then(|| CStr::from_ptr(name))
    })
}

fn open() -> Result<sys::trefoil_clc_functions, String> {
    let path = write_module().map_err(|error| error.to_string())?;
    // SAFETY: the names are C strings, and the module is from this build, so its symbol has this
    // type. Nothing is ever unloaded.
    unsafe {
        // Loaded from here, they are also looked for beside an installed Trefoil.
        for name in libraries() {
            libc::dlopen(name.as_ptr(), libc::RTLD_LAZY);
        }

        let module = libc::dlopen(path.as_ptr(), libc::RTLD_LAZY);
        if module.is_null() {
            return Err(string(libc::dlerror()));
        }
        Ok(*libc::dlsym(module, c"trefoil_clc".as_ptr()).cast())
    }
}

/// Gives a path that stays valid, and by which a debugger can read the module too.
fn write_module() -> std::io::Result<CString> {
    // SAFETY: the module has that size, and is constant.
    let bytes = unsafe {
        slice(
            sys::trefoil_clc_module.as_ptr(),
            sys::trefoil_clc_module_size,
        )
    };
    let mut file = memory_file()?;
    file.write_all(bytes)?;
    let path = std::fs::canonicalize("/proc/self/fd")?.join(file.into_raw_fd().to_string());
    Ok(CString::new(path.into_os_string().into_vec())?)
}
