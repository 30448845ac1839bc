//! What [`export_icd!`](crate::export_icd) expands to. It is not for direct use.

use std::ffi::{c_char, c_void};
use std::sync::Arc;

use super::ffi::DISPATCH;
use super::platform::Platform;
use crate::pipe::PipeScreen;
use crate::Settings;

/// Opens the drivers of an ICD.
pub type Discover = fn(&Settings) -> Vec<Arc<dyn PipeScreen>>;

/// Exports the three symbols that the ICD loader looks for, from a `cdylib` or a `staticlib`.
///
/// The argument is a `fn(&Settings) -> Vec<Arc<dyn PipeScreen>>`, which opens the platform's
/// devices when they are first asked for. Link the library with `-z nodelete`, since its threads
/// and its exit handler outlive a `dlclose`.
///
/// ```
/// trefoil::export_icd!(|_settings| Vec::new());
/// ```
#[macro_export]
macro_rules! export_icd {
    ($discover:expr) => {
        $crate::export_icd!($discover, clIcdGetPlatformIDsKHR(
            num_entries: u32,
            platforms: *mut *mut ::std::ffi::c_void,
            num_platforms: *mut u32
        ) -> i32);
        $crate::export_icd!($discover, clGetExtensionFunctionAddress(
            func_name: *const ::std::ffi::c_char
        ) -> *mut ::std::ffi::c_void);
        $crate::export_icd!($discover, clGetPlatformInfo(
            platform: *mut ::std::ffi::c_void,
            param_name: u32,
            param_value_size: usize,
            param_value: *mut ::std::ffi::c_void,
            param_value_size_ret: *mut usize
        ) -> i32);
    };
    ($discover:expr, $name:ident($($parameter:ident: $type:ty),*) -> $result:ty) => {
        #[no_mangle]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            $crate::export::install($discover);
            // SAFETY: the loader passes on the arguments of the OpenCL call of this name.
            unsafe { $crate::export::$name($($parameter),*) }
        }
    };
}

/// Says where the platform's devices come from. Only the first call counts.
pub fn install(discover: Discover) {
    Platform::install(discover);
}

macro_rules! exported {
    ($($name:ident = $slot:ident($($parameter:ident: $type:ty,)*) -> $result:ty;)*) => {$(
        /// # Safety
        ///
        /// The arguments are valid for the OpenCL call of this name.
        pub unsafe fn $name($($parameter: $type),*) -> $result {
            let function = DISPATCH.$slot.expect("the table has every core function");
            // SAFETY: the caller's promise.
            unsafe { function($($parameter),*) }
        }
    )*};
}

exported! {
    clIcdGetPlatformIDsKHR = clGetPlatformIDs(
        num_entries: u32,
        platforms: *mut *mut c_void,
        num_platforms: *mut u32,
    ) -> i32;

    clGetExtensionFunctionAddress = clGetExtensionFunctionAddress(
        func_name: *const c_char,
    ) -> *mut c_void;

    clGetPlatformInfo = clGetPlatformInfo(
        platform: *mut c_void,
        param_name: u32,
        param_value_size: usize,
        param_value: *mut c_void,
        param_value_size_ret: *mut usize,
    ) -> i32;
}
