//! Identifying clang, the SPIR-V translator and libclc by their files, without loading them.

use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use mesa_sys as sys;

fn path(name: &CStr) -> &Path {
    Path::new(OsStr::from_bytes(name.to_bytes()))
}

/// The size and time of each of those files, wherever the dynamic loader might find it.
pub(in crate::compiler) fn toolchain_versions() -> Option<Vec<(u64, i64, i64)>> {
    let configured = |name: &'static [u8]| CStr::from_bytes_with_nul(name).ok().map(path);
    let libclc = configured(sys::TREFOIL_LIBCLC_DIR)?;
    let mut files = vec![
        libclc.join("spirv-mesa3d-.spv"),
        libclc.join("spirv64-mesa3d-.spv"),
    ];
    let mut directories = library_search_path()?;
    directories.push(configured(sys::TREFOIL_LLVM_DIR)?.into());
    directories.push(configured(sys::TREFOIL_TRANSLATOR_DIR)?.into());
    for directory in directories {
        files.extend(super::module::libraries().map(|name| directory.join(path(name))));
    }
    let found = files.iter().filter_map(|file| file.metadata().ok());
    Some(
        found
            .map(|file| (file.len(), file.mtime(), file.mtime_nsec()))
            .collect(),
    )
}

#[cfg(not(target_env = "gnu"))]
fn library_search_path() -> Option<Vec<PathBuf>> {
    Some(Vec::new())
}

/// Where `dlopen` searches when it is called from this binary.
#[cfg(target_env = "gnu")]
fn library_search_path() -> Option<Vec<PathBuf>> {
    /// `Dl_serpath`. `Dl_serinfo` starts with the same layout: its size in bytes, then its count.
    #[derive(Clone, Copy, Default)]
    #[repr(C)]
    struct Entry(usize, libc::c_uint);
    const RTLD_DL_LINKMAP: i32 = 2;

    let (mut own, mut head) = (std::ptr::null_mut(), Entry::default());
    // SAFETY: the first `dlinfo` writes only the head. The second fills a buffer of the size that
    // the head gives, with that many entries and then the C strings that they point to.
    unsafe {
        let address = library_search_path as *const _;
        if libc::dladdr1(address, &mut std::mem::zeroed(), &mut own, RTLD_DL_LINKMAP) == 0
            || libc::dlinfo(own, libc::RTLD_DI_SERINFOSIZE, (&raw mut head).cast()) != 0
        {
            return None;
        }
        let mut info = vec![head; head.0.div_ceil(size_of::<Entry>())];
        (libc::dlinfo(own, libc::RTLD_DI_SERINFO, info.as_mut_ptr().cast()) == 0).then(|| {
            let name = |entry: &Entry| path(CStr::from_ptr(entry.0 as *const _)).into();
            info[1..=head.1 as usize].iter().map(name).collect()
        })
    }
}
