//! Contexts.

use std::ffi::CString;

use super::device::Device;
use super::ffi::Notify;
use super::platform::Platform;
use super::prelude::*;
use super::properties::Properties;

type ErrorCallback = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);

pub(super) struct Context {
    pub core: Arc<core::Context>,
    properties: Properties<cl_context_properties>,
}

impl Object for Context {
    const NAME: &'static str = "cl_context";
    const INVALID: ErrorKind = ErrorKind::InvalidContext;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.core)
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.core.free_device_allocations();
    }
}

impl Context {
    pub fn check_has_devices(&self, devices: &[Arc<core::Device>]) -> Result<()> {
        for device in devices {
            self.core.index_of(device)?;
        }
        Ok(())
    }
}

/// Prints through C's `stdout`, so that the text keeps its place among the application's.
fn print(text: &[u8]) {
    extern "C" {
        static stdout: *mut libc::FILE;
    }
    // SAFETY: the C library owns the stream and locks it, and the text is as long as it says.
    unsafe {
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
        libc::fflush(stdout);
    }
}

fn check_property(key: cl_context_properties, value: cl_context_properties) -> Result<()> {
    if key == CL_CONTEXT_PLATFORM as cl_context_properties {
        ensure!(
            value as Raw == Platform::get().raw(),
            InvalidPlatform,
            "{value:#x} is not this platform"
        );
    } else if key == CL_CONTEXT_INTEROP_USER_SYNC as cl_context_properties {
        ensure!(
            matches!(value, 0 | 1),
            InvalidProperty,
            "{value} is not a cl_bool"
        );
    } else {
        bail!(InvalidProperty, "{key:#x} is not a property of a context");
    }
    Ok(())
}

fn create(
    properties: In<cl_context_properties>,
    pfn_notify: Callback<ErrorCallback>,
    user_data: UserData,
    find_devices: impl FnOnce() -> Result<Vec<Arc<core::Device>>>,
) -> Result<Raw> {
    let properties = Properties::read(properties, ErrorKind::InvalidProperty, check_property)?;
    let notify = pfn_notify.optional(user_data)?;
    let report = Arc::new(move |message: &str| {
        log::warn!("{message}");
        if let (Some(notify), Ok(message)) = (notify, CString::new(message)) {
            // SAFETY: the application gave the callback for this data. The text outlives the call.
            unsafe { notify(message.as_ptr(), std::ptr::null(), 0, user_data.get()) }
        }
    });
    let core = core::Context::new(find_devices()?, core::Hooks { report, print })?;
    Ok(Handle::create(Context { core, properties }))
}

pub(super) fn clCreateContext(
    properties: In<cl_context_properties>,
    num_devices: cl_uint,
    devices: In<cl_device_id>,
    pfn_notify: Callback<ErrorCallback>,
    user_data: UserData,
) -> Result<Raw> {
    create(properties, pfn_notify, user_data, || {
        Device::list(num_devices, devices)
    })
}

pub(super) fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    device_type: cl_device_type,
    pfn_notify: Callback<ErrorCallback>,
    user_data: UserData,
) -> Result<Raw> {
    create(properties, pfn_notify, user_data, || {
        let devices = Platform::get().devices_of_type(device_type)?;
        Ok(devices.iter().map(|device| device.core.clone()).collect())
    })
}

pub(super) fn clRetainContext(context: Ref<Context>) -> Result<()> {
    context.retain()
}

pub(super) fn clReleaseContext(context: Release<Context>) -> Result<()> {
    context.release()
}

pub(super) fn clGetContextInfo(
    context: Ref<Context>,
    param_name: cl_context_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let devices = &context.core.devices;
    let answer = match param_name {
        CL_CONTEXT_DEVICES => Platform::get().answer_devices(devices),
        CL_CONTEXT_NUM_DEVICES => Answer::uint(devices.len() as u32),
        CL_CONTEXT_PROPERTIES => context.properties.answer(),
        CL_CONTEXT_REFERENCE_COUNT => Answer::uint(context.references()),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

pub(super) fn clSetContextDestructorCallback(
    context: Ref<Context>,
    pfn_notify: Callback<Notify>,
    user_data: UserData,
) -> Result<()> {
    pfn_notify.required()?;
    let destructor = pfn_notify.bind(context.raw(), user_data);
    context.core.destructors.push(destructor);
    Ok(())
}
