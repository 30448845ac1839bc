//! The platform, and its list of devices.

use std::sync::OnceLock;

use super::device::Device;
use super::export::Discover;
use super::ffi::make_version;
use super::prelude::*;
use crate::pipe::features::ICD;
use crate::Settings;

/// The version of OpenCL whose entry points all exist. Each device reports its own.
const API_VERSION: [u32; 3] = [3, 1, 0];

pub(super) const TREFOIL_VERSION: &str = env!("CARGO_PKG_VERSION");

static PLATFORM: OnceLock<Held<Platform>> = OnceLock::new();

pub(super) struct Platform {
    discover: Discover,
    devices: OnceLock<Vec<Held<Device>>>,
}

impl Object for Platform {
    const NAME: &'static str = "cl_platform_id";
    const INVALID: ErrorKind = ErrorKind::InvalidPlatform;

    fn context(&self) -> Option<&Arc<core::Context>> {
        None
    }
}

impl Platform {
    pub fn install(discover: Discover) {
        PLATFORM.get_or_init(|| {
            // The logger is this library's own, so the application's RUST_LOG is not for it.
            let filter = Settings::from_env().log.as_deref().unwrap_or("error");
            _ = env_logger::Builder::new()
                .parse_filters(filter)
                .format_timestamp(None)
                .format_target(false)
                .try_init();
            Handle::hold(Self {
                discover,
                devices: OnceLock::new(),
            })
        });
    }

    pub fn get() -> &'static Handle<Self> {
        PLATFORM
            .get()
            .expect("each exported symbol installs the platform")
    }

    pub fn devices(&self) -> &[Held<Device>] {
        self.devices.get_or_init(|| self.open_devices())
    }

    /// `None` if nothing has asked for them yet.
    pub fn opened_devices(&self) -> &[Held<Device>] {
        self.devices.get().map_or(&[], Vec::as_slice)
    }

    /// `RUSTICL_CL_VERSION` can lower it to 3.0, along with the devices.
    pub fn version() -> [u32; 3] {
        match Settings::from_env().cl_version {
            Some(version) if version < (3, 1) => [3, 0, 0],
            _ => API_VERSION,
        }
    }

    fn open_devices(&self) -> Vec<Held<Device>> {
        let settings = Settings::from_env();
        // Someone who named a driver wants to know why it is not there.
        let level = if settings.enable.is_some() {
            log::Level::Error
        } else {
            log::Level::Warn
        };
        let screens = (self.discover)(settings);
        if screens.is_empty() {
            log::log!(
                level,
                "Trefoil: no driver of this build that is enabled found a device"
            );
        }
        let mut devices = Vec::new();
        for screen in screens {
            match core::Device::new(screen, settings) {
                Ok(core) => devices.push(Handle::hold(Device { core })),
                Err(error) => log::log!(level, "Trefoil: {error}"),
            }
        }
        devices
    }

    /// The handle of one of the platform's devices.
    pub fn handle_of(&self, device: &Arc<core::Device>) -> Raw {
        self.devices()
            .iter()
            .find(|own| Arc::ptr_eq(&own.core, device))
            .map_or(std::ptr::null_mut(), |own| own.raw())
    }

    /// An array of `cl_device_id`.
    pub fn answer_devices(&self, devices: &[Arc<core::Device>]) -> Answer {
        let handles = devices.iter().map(|device| self.handle_of(device));
        Answer::pointers(handles.map(Raw::cast_const))
    }

    pub fn devices_of_type(&self, wanted: cl_device_type) -> Result<Vec<&Held<Device>>> {
        let known = CL_DEVICE_TYPE_DEFAULT
            | CL_DEVICE_TYPE_CPU
            | CL_DEVICE_TYPE_GPU
            | CL_DEVICE_TYPE_ACCELERATOR
            | CL_DEVICE_TYPE_CUSTOM;
        let is_valid = wanted == CL_DEVICE_TYPE_ALL || wanted != 0 && wanted & !known == 0;
        ensure!(
            is_valid,
            InvalidDeviceType,
            "{wanted:#x} is not a set of device types"
        );
        let mut found = Vec::new();
        for (index, device) in self.devices().iter().enumerate() {
            let wanted_as_default = index == 0 && wanted & CL_DEVICE_TYPE_DEFAULT != 0;
            if wanted_as_default || wanted & device.device_type() != 0 {
                found.push(device);
            }
        }
        ensure!(
            !found.is_empty(),
            DeviceNotFound,
            "no device has a type in {wanted:#x}"
        );
        Ok(found)
    }

    /// The extensions that every device has.
    fn extensions(&self) -> Vec<core::Named> {
        let Some((first, others)) = self.devices().split_first() else {
            return vec![ICD];
        };
        let mut common = first.core.extensions();
        for device in others {
            let own = device.core.extensions();
            common.retain(|extension| own.contains(extension));
        }
        common
    }
}

pub(super) fn clGetPlatformIDs(
    num_entries: cl_uint,
    platforms: Out<cl_platform_id>,
    num_platforms: Out<cl_uint>,
) -> Result<()> {
    ensure!(
        !platforms.is_null() || !num_platforms.is_null(),
        InvalidValue,
        "both the list and the count are null"
    );
    let only_platform = std::iter::once(Platform::get().raw());
    platforms.write_entries(num_entries, num_platforms, only_platform)
}

pub(super) fn clGetPlatformInfo(
    _platform: Option<Ref<Platform>>,
    param_name: cl_platform_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let platform = Platform::get();
    let answer = match param_name {
        CL_PLATFORM_EXTENSIONS => Answer::names(&platform.extensions()),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Answer::versioned(&platform.extensions()),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Answer::ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => Answer::text("MESA"),
        CL_PLATFORM_NAME => Answer::text("Trefoil"),
        CL_PLATFORM_NUMERIC_VERSION => Answer::uint(make_version(Platform::version())),
        CL_PLATFORM_PROFILE => Answer::text("FULL_PROFILE"),
        CL_PLATFORM_SEMAPHORE_TYPES_KHR => Answer::uint(CL_SEMAPHORE_TYPE_BINARY_KHR),
        CL_PLATFORM_VENDOR => Answer::text("Trefoil"),
        CL_PLATFORM_VERSION => {
            let [major, minor, _] = Platform::version();
            Answer::text(format!("OpenCL {major}.{minor} Trefoil {TREFOIL_VERSION}"))
        }
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

pub(super) fn clGetDeviceIDs(
    _platform: Option<Ref<Platform>>,
    device_type: cl_device_type,
    num_entries: cl_uint,
    devices: Out<cl_device_id>,
    num_devices: Out<cl_uint>,
) -> Result<()> {
    ensure!(
        !devices.is_null() || !num_devices.is_null(),
        InvalidValue,
        "both the list and the count are null"
    );
    // The count is zero if no device is found.
    devices.write_entries(num_entries, num_devices, std::iter::empty())?;
    let found = Platform::get().devices_of_type(device_type)?;
    let handles = found.iter().map(|device| device.raw());
    devices.write_entries(num_entries, num_devices, handles)
}

pub(super) fn clUnloadPlatformCompiler(_platform: Ref<Platform>) -> Result<()> {
    Ok(())
}

pub(super) extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}
