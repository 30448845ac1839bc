//! `export_icd!` makes an OpenCL platform of a driver written in Rust.

use std::ffi::{c_void, CStr};
use std::ptr;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{CL_DEVICE_NAME, CL_DEVICE_TYPE_ALL, CL_SUCCESS};

trefoil::export_icd!(|_settings| vec![super::rust_driver::screen()]);

#[test]
fn the_loader_finds_the_device() {
    let mut platform: *mut c_void = ptr::null_mut();
    let mut device: *mut c_void = ptr::null_mut();
    let mut name = [0u8; 64];
    // SAFETY: these are the loader's calls, and a handle starts with its dispatch table.
    unsafe {
        assert_eq!(
            clIcdGetPlatformIDsKHR(1, &mut platform, ptr::null_mut()),
            CL_SUCCESS
        );
        let table = &**platform.cast::<*const cl_icd_dispatch>();
        let list = table.clGetDeviceIDs.unwrap();
        assert_eq!(
            list(
                platform,
                CL_DEVICE_TYPE_ALL,
                1,
                &mut device,
                ptr::null_mut()
            ),
            CL_SUCCESS
        );
        let query = table.clGetDeviceInfo.unwrap();
        let value = name.as_mut_ptr().cast();
        assert_eq!(
            query(device, CL_DEVICE_NAME, name.len(), value, ptr::null_mut()),
            CL_SUCCESS
        );
    }
    assert_eq!(CStr::from_bytes_until_nul(&name), Ok(c"A toy device"));
}
