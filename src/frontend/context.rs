//! Contexts.

use std::ffi::CString;

use super::device::Device;
use super::handle::counted;
use super::param::{pairs, Notify};
use super::platform::Platform;
use super::prelude::*;

type ErrorCallback = unsafe extern "C" fn(*const c_char, *const c_void, usize, *mut c_void);

pub(super) struct Context {
    pub core: Arc<core::Context>,
    properties: Vec<cl_context_properties>,
}

impl Object for Context {
    const NAME: &'static str = "cl_context";
    const INVALID: ErrorKind = ErrorKind::InvalidContext;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.core)
    }
}

counted!(Context, clRetainContext, clReleaseContext);

impl Context {
    /// Checks that the handles are devices of this context.
    pub fn own_devices(&self, handles: &[Raw]) -> Result<Vec<Arc<core::Device>>> {
        let devices = Device::list(handles)?;
        devices
            .iter()
            .try_for_each(|device| self.core.index_of(device).map(drop))?;
        Ok(devices)
    }
}

/// Through C's `stdout`, so that it keeps its place among what the application prints.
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

fn create(
    properties: In<cl_context_properties>,
    callback: Callback<ErrorCallback>,
    data: UserData,
    devices: impl FnOnce() -> Result<Vec<Arc<core::Device>>>,
) -> Result<Raw> {
    let properties = properties.properties();
    for (key, value) in pairs(&properties, ErrorKind::InvalidProperty)? {
        match key {
            _ if key == CL_CONTEXT_PLATFORM as cl_context_properties => {
                ensure!(
                    value as Raw == Platform::get().raw(),
                    InvalidPlatform,
                    "{value:#x} is not this platform"
                );
            }
            _ if key == CL_CONTEXT_INTEROP_USER_SYNC as cl_context_properties => {
                ensure!(
                    matches!(value, 0 | 1),
                    InvalidProperty,
                    "{value} is not a cl_bool"
                );
            }
            _ => bail!(InvalidProperty, "{key:#x} is not a property of a context"),
        }
    }
    let callback = callback.optional(data)?;
    let report = Arc::new(move |message: &str| {
        log::warn!("{message}");
        if let (Some(callback), Ok(message)) = (callback, CString::new(message)) {
            // SAFETY: the application gave the callback for this data, and the text outlives the call.
            unsafe { callback(message.as_ptr(), std::ptr::null(), 0, data.get()) }
        }
    });
    Ok(Handle::create(Context {
        core: core::Context::new(devices()?, core::Hooks { report, print })?,
        properties,
    }))
}

pub(super) fn clCreateContext(
    properties: In<cl_context_properties>,
    count: cl_uint,
    devices: In<cl_device_id>,
    callback: Callback<ErrorCallback>,
    data: UserData,
) -> Result<Raw> {
    create(properties, callback, data, || {
        Device::list(devices.list(count, "devices")?)
    })
}

pub(super) fn clCreateContextFromType(
    properties: In<cl_context_properties>,
    device_type: cl_device_type,
    callback: Callback<ErrorCallback>,
    data: UserData,
) -> Result<Raw> {
    create(properties, callback, data, || {
        Ok(Platform::get()
            .devices_of_type(device_type)?
            .iter()
            .map(|device| device.0.clone())
            .collect())
    })
}

pub(super) fn clGetContextInfo(
    context: Ref<Context>,
    name: cl_context_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let devices = &context.core.devices;
    let answer = match name {
        CL_CONTEXT_DEVICES => Answer::handles(
            devices
                .iter()
                .map(|device| Platform::get().handle_of(device)),
        ),
        CL_CONTEXT_NUM_DEVICES => Answer::uint(devices.len() as u32),
        CL_CONTEXT_PROPERTIES => Answer::list(&context.properties),
        CL_CONTEXT_REFERENCE_COUNT => Answer::uint(context.references()),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

pub(super) fn clSetContextDestructorCallback(
    context: Ref<Context>,
    callback: Callback<Notify>,
    data: UserData,
) -> Result<()> {
    callback.required()?;
    context
        .core
        .destructors
        .push(callback.bind(context.raw(), data));
    Ok(())
}
