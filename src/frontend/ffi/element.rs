//! The C types that can be read from the application's memory, and what reading each one gives.

use std::ffi::c_void;

use opencl_sys::*;

use super::handle::{Raw, Unchecked};
use super::pointer::{In, Out};

/// A C type that has no invalid values. Reading one wraps each pointer in it as a parameter is.
pub(crate) trait Element: Copy + 'static {
    type Item<'call>;

    /// # Safety
    ///
    /// The application passed `self` to the call in progress, which lasts for `'call`.
    unsafe fn decode<'call>(self) -> Self::Item<'call>;
}

macro_rules! plain_elements {
    ($($plain:ty),*) => {$(
        impl Element for $plain {
            type Item<'call> = Self;

            unsafe fn decode<'call>(self) -> Self::Item<'call> {
                self
            }
        }
    )*};
}

plain_elements!(u8, u32, u64, isize, usize, [u32; 4]);
plain_elements!(cl_buffer_region, cl_image_format);

impl Element for Raw {
    type Item<'call> = Unchecked<'call>;

    unsafe fn decode<'call>(self) -> Self::Item<'call> {
        // SAFETY: the caller's promise.
        unsafe { Unchecked::new(self) }
    }
}

impl<T: 'static> Element for *const T {
    type Item<'call> = In<'call, T>;

    unsafe fn decode<'call>(self) -> Self::Item<'call> {
        // SAFETY: the caller's promise.
        unsafe { In::new(self) }
    }
}

impl Element for *mut u8 {
    type Item<'call> = Out<'call, u8>;

    unsafe fn decode<'call>(self) -> Self::Item<'call> {
        // SAFETY: the caller's promise.
        unsafe { Out::new(self) }
    }
}

/// An image's description, and the memory object that it names.
impl Element for cl_image_desc {
    type Item<'call> = (Self, Unchecked<'call>);

    unsafe fn decode<'call>(self) -> Self::Item<'call> {
        // SAFETY: the caller's promise.
        (self, unsafe { self.buffer.decode() })
    }
}

/// The arguments of one `clSetKernelArg` or `clSetKernelExecInfo`.
pub(crate) struct KernelSetting<'call> {
    /// `arg_index` or `param_name`.
    pub key: cl_uint,
    pub size: usize,
    pub value: In<'call, c_void>,
}

impl Element for cl_mutable_dispatch_arg_khr {
    type Item<'call> = KernelSetting<'call>;

    unsafe fn decode<'call>(self) -> Self::Item<'call> {
        KernelSetting {
            key: self.arg_index,
            size: self.arg_size,
            // SAFETY: the caller's promise.
            value: unsafe { self.arg_value.decode() },
        }
    }
}

impl Element for cl_mutable_dispatch_exec_info_khr {
    type Item<'call> = KernelSetting<'call>;

    unsafe fn decode<'call>(self) -> Self::Item<'call> {
        KernelSetting {
            key: self.param_name,
            size: self.param_value_size,
            // SAFETY: the caller's promise.
            value: unsafe { self.param_value.decode() },
        }
    }
}

pub(crate) struct MutableDispatchConfig<'call> {
    pub command: Unchecked<'call>,
    pub num_args: cl_uint,
    pub num_svm_args: cl_uint,
    pub num_exec_infos: cl_uint,
    pub work_dim: cl_uint,
    pub arg_list: In<'call, cl_mutable_dispatch_arg_khr>,
    pub arg_svm_list: In<'call, cl_mutable_dispatch_arg_khr>,
    pub exec_info_list: In<'call, cl_mutable_dispatch_exec_info_khr>,
    pub global_work_offset: In<'call, usize>,
    pub global_work_size: In<'call, usize>,
    pub local_work_size: In<'call, usize>,
}

impl Element for cl_mutable_dispatch_config_khr {
    type Item<'call> = MutableDispatchConfig<'call>;

    unsafe fn decode<'call>(self) -> Self::Item<'call> {
        // SAFETY: the caller's promise.
        unsafe {
            MutableDispatchConfig {
                command: self.command.decode(),
                num_args: self.num_args,
                num_svm_args: self.num_svm_args,
                num_exec_infos: self.num_exec_infos,
                work_dim: self.work_dim,
                arg_list: self.arg_list.decode(),
                arg_svm_list: self.arg_svm_list.decode(),
                exec_info_list: self.exec_info_list.decode(),
                global_work_offset: self.global_work_offset.decode(),
                global_work_size: self.global_work_size.decode(),
                local_work_size: self.local_work_size.decode(),
            }
        }
    }
}
