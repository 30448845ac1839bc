//! A stand-in for an accelerator's driver, on a shimmed accel node, with `PLANTED_BUG=accelerator`.
//!
//! It has few hooks, and no images, shader buffers or shared memory. Each binding of a buffer is a
//! copy at a new address, which the compute state holds with the blob. llvmpipe runs the kernels.
//!
//! The linker sends the loader's calls here. Every hook relies on Gallium's contract for its
//! arguments, and on `Screen` and `Context` starting with Gallium's structs.

#![allow(unsafe_op_in_unsafe_fn)]

use std::ffi::{c_char, c_int, c_uint, c_void, CStr};
use std::ptr::null_mut;

use mesa_sys::*;

use crate::bug;

/// The loader has an entry for this driver in every build.
const DRIVER: &CStr = c"rocket";

extern "C" {
    fn __real_loader_open_device(path: *const c_char) -> c_int;
    fn __real_loader_get_kernel_driver_name(fd: c_int) -> *mut c_char;
    fn __real_pipe_loader_create_screen(
        device: *mut pipe_loader_device,
        is_inferred: bool,
    ) -> *mut pipe_screen;
}

fn is_present() -> bool {
    bug("accelerator") || bug("accelerator-unfinished") || bug("accelerator-vm")
}

#[no_mangle]
unsafe extern "C" fn __wrap_loader_open_device(path: *const c_char) -> c_int {
    let is_ours = is_present() && CStr::from_ptr(path) == c"/dev/accel/accel0";
    __real_loader_open_device(if is_ours { c"/dev/null".as_ptr() } else { path })
}

#[no_mangle]
unsafe extern "C" fn __wrap_loader_get_kernel_driver_name(fd: c_int) -> *mut c_char {
    let node = std::fs::read_link(format!("/proc/self/fd/{fd}"));
    if node.is_ok_and(|node| node.as_os_str() == "/dev/null") {
        return libc::strdup(DRIVER.as_ptr());
    }
    __real_loader_get_kernel_driver_name(fd)
}

#[no_mangle]
unsafe extern "C" fn __wrap_pipe_loader_create_screen(
    device: *mut pipe_loader_device,
    is_inferred: bool,
) -> *mut pipe_screen {
    if is_present() && CStr::from_ptr((*device).driver_name) == DRIVER {
        if bug("accelerator-vm") {
            return crate::vm::create_screen();
        }
        return create_screen();
    }
    __real_pipe_loader_create_screen(device, is_inferred)
}

#[repr(C)]
struct Screen {
    base: pipe_screen,
    inner: *mut pipe_screen,
}

#[repr(C)]
struct Context {
    base: pipe_context,
    inner: *mut pipe_context,
    state: *mut State,
}

struct State {
    inner: *mut c_void,
    blob: Vec<u8>,
    bindings: Vec<Binding>,
}

struct Binding {
    buffer: *mut pipe_resource,
    copy: *mut pipe_resource,
}

/// Calls a hook of llvmpipe's, given the stand-in's `Screen` or `Context`.
macro_rules! inner {
    ($outer:ident: $kind:ty, $hook:ident($($argument:expr),*)) => {{
        let inner = (*$outer.cast::<$kind>()).inner;
        (*inner).$hook.unwrap()(inner, $($argument),*)
    }};
}

/// A hook that only calls llvmpipe's.
macro_rules! pass_on {
    ($kind:ty: $base:ty, $hook:ident($($name:ident: $type:ty),*) $(-> $result:ty)?) => {{
        unsafe extern "C" fn hook(outer: *mut $base, $($name: $type),*) $(-> $result)? {
            inner!(outer: $kind, $hook($($name),*))
        }
        Some(hook)
    }};
}

#[rustfmt::skip]
unsafe fn create_screen() -> *mut pipe_screen {
    let inner = trefoil_create_nodeless_screen(c"llvmpipe".as_ptr(), false);
    let mut base = pipe_screen {
        nir_options: (*inner).nir_options,
        compute_caps: pipe_compute_caps {
            address_bits: usize::BITS,
            max_global_size: 1 << 30,
            max_mem_alloc_size: 1 << 28,
            max_block_size: [256; 3],
            max_grid_size: [1 << 10; 3],
            ..Default::default()
        },
        context_create: Some(create_context),
        fence_finish: Some(fence_finish),
        destroy: pass_on!(Screen: pipe_screen, destroy()),
        fence_reference: pass_on!(Screen: pipe_screen,
            fence_reference(to: *mut *mut pipe_fence_handle, from: *mut pipe_fence_handle)),
        finalize_nir: pass_on!(Screen: pipe_screen, finalize_nir(nir: *mut nir_shader, optimize: bool)),
        resource_create: pass_on!(Screen: pipe_screen,
            resource_create(template: *const pipe_resource) -> *mut pipe_resource),
        resource_destroy: pass_on!(Screen: pipe_screen, resource_destroy(resource: *mut pipe_resource)),
        ..Default::default()
    };
    base.caps.compute = true;
    base.caps.int64 = true;
    base.caps.endianness = (*inner).caps.endianness;
    let shader = &mut base.shader_caps[MESA_SHADER_COMPUTE as usize];
    shader.supported_irs = 1 << PIPE_SHADER_IR_NIR;
    shader.max_const_buffer0_size = 4096;
    if bug("accelerator-unfinished") {
        base.compute_caps.max_grid_size = [0; 3];
        base.fence_finish = None;
    }
    Box::into_raw(Box::new(Screen { base, inner })).cast()
}

unsafe extern "C" fn fence_finish(
    screen: *mut pipe_screen,
    _: *mut pipe_context,
    fence: *mut pipe_fence_handle,
    timeout: u64,
) -> bool {
    inner!(screen: Screen, fence_finish(null_mut(), fence, timeout))
}

#[rustfmt::skip]
unsafe extern "C" fn create_context(
    screen: *mut pipe_screen,
    private: *mut c_void,
    flags: c_uint,
) -> *mut pipe_context {
    let mut base = pipe_context {
        screen,
        create_compute_state: Some(create_state),
        bind_compute_state: Some(bind_state),
        delete_compute_state: Some(delete_state),
        get_compute_state_info: Some(describe_state),
        set_constant_buffer: Some(set_blob),
        set_global_binding: Some(bind_globals),
        launch_grid: Some(launch),
        destroy: pass_on!(Context: pipe_context, destroy()),
        flush: pass_on!(Context: pipe_context, flush(fence: *mut *mut pipe_fence_handle, flags: c_uint)),
        memory_barrier: pass_on!(Context: pipe_context, memory_barrier(flags: c_uint)),
        buffer_map: pass_on!(Context: pipe_context,
            buffer_map(buffer: *mut pipe_resource, level: c_uint, usage: c_uint, area: *const pipe_box,
                       transfer: *mut *mut pipe_transfer) -> *mut c_void),
        buffer_unmap: pass_on!(Context: pipe_context, buffer_unmap(transfer: *mut pipe_transfer)),
        buffer_subdata: pass_on!(Context: pipe_context,
            buffer_subdata(buffer: *mut pipe_resource, usage: c_uint, offset: c_uint, size: c_uint,
                           data: *const c_void)),
        resource_copy_region: pass_on!(Context: pipe_context,
            resource_copy_region(to: *mut pipe_resource, level: c_uint, x: c_uint, y: c_uint, z: c_uint,
                                 from: *mut pipe_resource, from_level: c_uint, area: *const pipe_box)),
        ..Default::default()
    };
    if bug("accelerator-unfinished") {
        base.set_global_binding = None;
    }
    let inner = inner!(screen: Screen, context_create(private, flags));
    Box::into_raw(Box::new(Context { base, inner, state: null_mut() })).cast()
}

unsafe extern "C" fn create_state(
    pipe: *mut pipe_context,
    template: *const pipe_compute_state,
) -> *mut c_void {
    let state = State {
        inner: inner!(pipe: Context, create_compute_state(template)),
        blob: Vec::new(),
        bindings: Vec::new(),
    };
    Box::into_raw(Box::new(state)).cast()
}

unsafe extern "C" fn bind_state(pipe: *mut pipe_context, state: *mut c_void) {
    (*pipe.cast::<Context>()).state = state.cast();
}

unsafe extern "C" fn delete_state(pipe: *mut pipe_context, state: *mut c_void) {
    inner!(pipe: Context, delete_compute_state(Box::from_raw(state.cast::<State>()).inner));
}

unsafe extern "C" fn describe_state(
    _: *mut pipe_context,
    _: *mut c_void,
    info: *mut pipe_compute_state_object_info,
) {
    (*info).max_threads = 256;
}

unsafe fn bound_state<'a>(pipe: *mut pipe_context) -> &'a mut State {
    (*pipe.cast::<Context>()).state.as_mut().unwrap()
}

unsafe extern "C" fn set_blob(
    pipe: *mut pipe_context,
    _: mesa_shader_stage,
    _: c_uint,
    buffer: *const pipe_constant_buffer,
) {
    let bytes = |it: &pipe_constant_buffer| {
        std::slice::from_raw_parts(it.user_buffer.cast(), it.buffer_size as usize).to_vec()
    };
    bound_state(pipe).blob = buffer.as_ref().map(bytes).unwrap_or_default();
}

unsafe extern "C" fn bind_globals(
    pipe: *mut pipe_context,
    first: c_uint,
    count: c_uint,
    buffers: *mut *mut pipe_resource,
    handles: *mut *mut u32,
) {
    let screen = (*pipe).screen;
    let bindings = &mut bound_state(pipe).bindings;
    if buffers.is_null() {
        for binding in bindings.drain(first as usize..(first + count) as usize) {
            inner!(screen: Screen, resource_destroy(binding.copy));
        }
        return;
    }
    for index in 0..count as usize {
        let buffer = *buffers.add(index);
        let copy = inner!(screen: Screen, resource_create(buffer));
        let address = inner!(screen: Screen, resource_get_address(copy));
        let handle = (*handles.add(index)).cast::<usize>();
        handle.write_unaligned(address as usize);
        bindings.push(Binding { buffer, copy });
    }
}

unsafe fn copy_buffer(pipe: *mut pipe_context, to: *mut pipe_resource, from: *mut pipe_resource) {
    let whole = pipe_box {
        width: (*from).width0 as i32,
        height: 1,
        depth: 1,
        ..Default::default()
    };
    inner!(pipe: Context, resource_copy_region(to, 0, 0, 0, 0, from, 0, &whole));
}

unsafe extern "C" fn launch(pipe: *mut pipe_context, grid: *const pipe_grid_info) {
    let state = bound_state(pipe);
    let blob = &state.blob;
    for binding in &state.bindings {
        copy_buffer(pipe, binding.copy, binding.buffer);
    }
    inner!(pipe: Context, bind_compute_state(state.inner));
    if !blob.is_empty() {
        let inner = (*pipe.cast::<Context>()).inner;
        trefoil_set_user_constants(inner, 0, blob.as_ptr().cast(), blob.len() as c_uint);
    }
    inner!(pipe: Context, launch_grid(grid));
    inner!(pipe: Context, bind_compute_state(null_mut()));
    for binding in &state.bindings {
        copy_buffer(pipe, binding.buffer, binding.copy);
    }
}
