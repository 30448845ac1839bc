//! With `PLANTED_BUG=accelerator-vm`, the accel node's driver is llvmpipe with `alloc_vm` in place of
//! `system_svm`. It aborts if those hooks are called out of order, and prints each range it frees.
//!
//! Every hook relies on Gallium's contract for its arguments.

#![allow(unsafe_op_in_unsafe_fn)]

use std::collections::BTreeMap;
use std::ptr::null_mut;
use std::sync::{Mutex, OnceLock};

use mesa_sys::*;

struct Original {
    create: unsafe extern "C" fn(*mut pipe_screen, *const pipe_resource) -> *mut pipe_resource,
    over: unsafe extern "C" fn(
        *mut pipe_screen,
        *const pipe_resource,
        *mut std::ffi::c_void,
    ) -> *mut pipe_resource,
}

static ORIGINAL: OnceLock<Original> = OnceLock::new();
/// The start of each range that is cut out, and whether a buffer has that address.
static RANGES: Mutex<BTreeMap<u64, bool>> = Mutex::new(BTreeMap::new());

pub unsafe fn create_screen() -> *mut pipe_screen {
    let screen = &mut *trefoil_create_nodeless_screen(c"llvmpipe".as_ptr(), false);
    ORIGINAL.get_or_init(|| Original {
        create: screen.resource_create.replace(create).unwrap(),
        over: screen.resource_from_user_memory.take().unwrap(),
    });
    screen.alloc_vm = Some(alloc_vm);
    screen.free_vm = Some(free_vm);
    screen.resource_assign_vma = Some(assign_vma);
    screen.caps.system_svm = false;
    screen.caps.max_vma = u64::MAX;
    screen
}

/// A buffer that is to be given an address has pages of its own, which are not clean.
unsafe extern "C" fn create(
    screen: *mut pipe_screen,
    template: *const pipe_resource,
) -> *mut pipe_resource {
    let original = ORIGINAL.get().unwrap();
    if (*template).flags & PIPE_RESOURCE_FLAG_FRONTEND_VM == 0 {
        return (original.create)(screen, template);
    }
    let size = (*template).width0 as usize;
    let (access, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
    );
    let pages = libc::mmap(null_mut(), size, access, flags, -1, 0);
    pages.write_bytes(0xcd, size);
    (original.over)(screen, template, pages)
}

unsafe extern "C" fn alloc_vm(
    _: *mut pipe_screen,
    start: u64,
    size: u64,
) -> *mut pipe_vm_allocation {
    assert_eq!((start % 4096, size % 4096), (0, 0));
    assert_eq!(RANGES.lock().unwrap().insert(start, false), None);
    Box::into_raw(Box::new(pipe_vm_allocation { start, size }))
}

unsafe extern "C" fn free_vm(_: *mut pipe_screen, range: *mut pipe_vm_allocation) {
    let range = Box::from_raw(range);
    assert_eq!(RANGES.lock().unwrap().remove(&range.start), Some(false));
    eprintln!("free_vm of {} bytes", range.size);
}

unsafe extern "C" fn assign_vma(
    screen: *mut pipe_screen,
    buffer: *mut pipe_resource,
    address: u64,
) -> bool {
    let own = (*screen).resource_get_address.unwrap()(screen, buffer);
    assert!(address == 0 || address == own);
    let was_assigned = RANGES.lock().unwrap().insert(own, address != 0);
    assert_eq!(was_assigned, Some(address == 0));
    true
}
