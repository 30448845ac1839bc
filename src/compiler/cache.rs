//! Compiler results in Mesa's disk cache, which checksums its entries.

use std::mem::ManuallyDrop;
use std::ptr;
use std::ptr::NonNull;

use mesa_sys as sys;
use serde::de::DeserializeOwned;
use serde::Serialize;
use xxhash_rust::xxh3::xxh3_128;

use crate::compiler::clang;
use crate::compiler::target::Target;
use crate::pipe::mesa::screen::RawScreen;
use crate::pipe::mesa::shader::BUILD_ID;
use crate::pipe::mesa::take_bytes;

/// # Invariants
///
/// `raw` is owned. It is `None` if the cache is disabled.
pub(super) struct DiskCache {
    raw: Option<NonNull<sys::disk_cache>>,
}

// SAFETY: Mesa's drivers share one disk cache between their compiler threads.
unsafe impl Send for DiskCache {}
// SAFETY: as for `Send`.
unsafe impl Sync for DiskCache {}

pub(super) struct Entry<'a> {
    cache: &'a DiskCache,
    key: sys::cache_key,
}

impl DiskCache {
    pub const DISABLED: Self = Self { raw: None };

    /// Its name changes with the target, and with any code that has a part in its entries.
    pub fn open(target: &Target) -> Self {
        // With NIR_DEBUG the user wants to see passes run. With NIR_SKIP the results are not normal.
        let is_set = |name| std::env::var_os(name).is_some();
        if is_set("NIR_DEBUG") || is_set("NIR_SKIP") {
            return Self::DISABLED;
        }
        let (Some(build), Some(toolchain)) = (*BUILD_ID, clang::toolchain_versions()) else {
            return Self::DISABLED;
        };
        let identity = postcard::to_allocvec(&(build, toolchain, &target.facts));
        let name = format!("{:032x}\0", xxh3_128(&identity.expect("it is plain data")));
        // SAFETY: both are C strings.
        let raw = unsafe { sys::disk_cache_create(c"trefoil".as_ptr(), name.as_ptr().cast(), 0) };
        Self {
            raw: NonNull::new(raw),
        }
    }

    /// A driver names its own cache after the flags that change its NIR options and `finalize_nir`.
    pub fn driver_key(screen: &RawScreen) -> sys::cache_key {
        let screen = screen.as_ptr();
        // SAFETY: the screen is alive, and the hook gives null or a cache that lives as long.
        let raw = unsafe { (*screen).get_disk_shader_cache.map(|get| get(screen)) };
        let raw = raw.and_then(NonNull::new);
        // The cache is only borrowed.
        ManuallyDrop::new(Self { raw }).entry(&0u8, &[]).key
    }

    pub fn as_ptr(&self) -> *mut sys::disk_cache {
        self.raw.map_or(ptr::null_mut(), NonNull::as_ptr)
    }

    /// The entry for whatever is computed from `description` and `bytes`.
    pub fn entry(&self, description: &impl Serialize, bytes: &[u8]) -> Entry<'_> {
        let mut key = sys::cache_key::default();
        if let Some(cache) = self.raw {
            let mut inputs = postcard::to_allocvec(description).expect("keys are plain data");
            inputs.extend_from_slice(bytes);
            // SAFETY: the call reads the inputs and writes one key.
            unsafe {
                sys::disk_cache_compute_key(
                    cache.as_ptr(),
                    inputs.as_ptr().cast(),
                    inputs.len(),
                    key.as_mut_ptr(),
                )
            };
        }
        Entry { cache: self, key }
    }

    /// Entries are written by a thread that exit would cut short.
    pub fn wait_for_writes(&self) {
        if let Some(cache) = self.raw {
            // SAFETY: the cache is alive.
            unsafe { sys::disk_cache_wait_for_idle(cache.as_ptr()) }
        }
    }
}

impl Drop for DiskCache {
    fn drop(&mut self) {
        if let Some(cache) = self.raw {
            // SAFETY: by the invariant nothing else destroys the cache.
            unsafe { sys::disk_cache_destroy(cache.as_ptr()) }
        }
    }
}

impl Entry<'_> {
    pub fn get<T: DeserializeOwned>(&self) -> Option<T> {
        let (cache, mut size) = (self.cache.raw?.as_ptr(), 0);
        // SAFETY: the call returns null, or `size` bytes from malloc that are now ours.
        let bytes = unsafe {
            take_bytes(
                sys::disk_cache_get(cache, self.key.as_ptr(), &mut size),
                size,
            )
        };
        postcard::from_bytes(&bytes?).ok()
    }

    /// [`Self::put`] leaves an entry that is already there.
    pub fn remove(&self) {
        if let Some(cache) = self.cache.raw {
            // SAFETY: the call only reads the key.
            unsafe { sys::disk_cache_remove(cache.as_ptr(), self.key.as_ptr()) };
        }
    }

    pub fn put(&self, value: &impl Serialize) {
        let Some(cache) = self.cache.raw else { return };
        let data = postcard::to_allocvec(value).expect("results are plain data");
        // SAFETY: the call copies the data before it returns.
        unsafe {
            sys::disk_cache_put(
                cache.as_ptr(),
                self.key.as_ptr(),
                data.as_ptr().cast(),
                data.len(),
                ptr::null_mut(),
            )
        };
        self.cache.wait_for_writes();
    }

    pub fn get_or_compute<T: Serialize + DeserializeOwned, E>(
        &self,
        compute: impl FnOnce() -> Result<T, E>,
    ) -> Result<T, E> {
        if let Some(value) = self.get() {
            return Ok(value);
        }
        let value = compute()?;
        self.put(&value);
        Ok(value)
    }
}
