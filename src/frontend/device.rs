//! Devices.

use super::prelude::*;
use crate::pipe::DeviceType;

pub(super) struct Device {
    pub core: Arc<core::Device>,
}

impl Object for Device {
    const NAME: &'static str = "cl_device_id";
    const INVALID: ErrorKind = ErrorKind::InvalidDevice;

    fn context(&self) -> Option<&Arc<core::Context>> {
        None
    }
}

impl Device {
    /// Checks a list of handles, and drops repeats.
    pub fn list(num_devices: cl_uint, handles: In<cl_device_id>) -> Result<Vec<Arc<core::Device>>> {
        let mut devices: Vec<Arc<core::Device>> = Vec::new();
        for handle in handles.list(num_devices, "devices")? {
            let device = handle.check::<Self>()?.core.clone();
            if !devices.iter().any(|earlier| Arc::ptr_eq(earlier, &device)) {
                devices.push(device);
            }
        }
        Ok(devices)
    }

    pub fn device_type(&self) -> cl_device_type {
        match self.core.caps.device_type {
            DeviceType::Accelerator => CL_DEVICE_TYPE_ACCELERATOR,
            DeviceType::Cpu => CL_DEVICE_TYPE_CPU,
            DeviceType::Custom => CL_DEVICE_TYPE_CUSTOM,
            DeviceType::Gpu => CL_DEVICE_TYPE_GPU,
        }
    }
}

/// There are only root devices, which are not counted.
pub(super) fn clRetainDevice(_device: Ref<Device>) -> Result<()> {
    Ok(())
}

pub(super) fn clReleaseDevice(_device: Ref<Device>) -> Result<()> {
    Ok(())
}

/// The host's clock is defined to be the device's, which makes the two agree exactly.
pub(super) fn clGetDeviceAndHostTimer(
    device: Ref<Device>,
    device_timestamp: Out<cl_ulong>,
    host_timestamp: Out<cl_ulong>,
) -> Result<()> {
    ensure!(
        !device_timestamp.is_null() && !host_timestamp.is_null(),
        InvalidValue,
        "a timestamp's pointer is null"
    );
    let now = device.core.now();
    device_timestamp.write(now);
    host_timestamp.write(now);
    Ok(())
}

pub(super) fn clGetHostTimer(device: Ref<Device>, host_timestamp: Out<cl_ulong>) -> Result<()> {
    ensure!(
        !host_timestamp.is_null(),
        InvalidValue,
        "the timestamp's pointer is null"
    );
    host_timestamp.write(device.core.now());
    Ok(())
}
