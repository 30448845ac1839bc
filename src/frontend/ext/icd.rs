//! `cl_khr_icd`. A loader of version 2 makes a table of its own, which each handle then points to.

use super::Function;
use crate::frontend::ffi::{dispatched, returning, set_loader_data, DISPATCH};
use crate::frontend::platform::Platform;
use crate::frontend::prelude::*;

pub(super) static FUNCTIONS: &[Function] = functions! {
    clGetPlatformInfo_fn = DISPATCH.clGetPlatformInfo,
    clIcdGetFunctionAddressForPlatformKHR_fn = returning(clIcdGetFunctionAddressForPlatformKHR),
    clIcdGetPlatformIDsKHR_fn = DISPATCH.clGetPlatformIDs,
    clIcdSetPlatformDispatchDataKHR_fn = returning(clIcdSetPlatformDispatchDataKHR),
};

fn clIcdGetFunctionAddressForPlatformKHR(
    _platform: Ref<Platform>,
    func_name: In<c_char>,
) -> Result<Raw> {
    match dispatched(&func_name.text()) {
        Some(function) => Ok(function),
        None => super::clGetExtensionFunctionAddress(func_name),
    }
}

fn clIcdSetPlatformDispatchDataKHR(platform: Ref<Platform>, dispatch_data: UserData) -> Result<()> {
    set_loader_data(dispatch_data.get());
    platform.renew_loader_data();
    for device in platform.opened_devices() {
        device.renew_loader_data();
    }
    Ok(())
}
