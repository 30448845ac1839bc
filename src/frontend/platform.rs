//! The platform, and its list of devices.

use std::sync::OnceLock;

use super::device::{Device, VERSION};
use super::export::Discover;
use super::info::version;
use super::prelude::*;
use crate::Settings;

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
        self.devices.get_or_init(|| {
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
            let open = |screen| {
                core::Device::new(screen, settings)
                    .inspect_err(|error| log::log!(level, "Trefoil: {error}"))
                    .ok()
            };
            screens
                .into_iter()
                .filter_map(open)
                .map(|device| Handle::hold(Device(device)))
                .collect()
        })
    }

    /// The handle of one of its devices.
    pub fn handle_of(&self, device: &Arc<core::Device>) -> Raw {
        self.devices()
            .iter()
            .find(|own| Arc::ptr_eq(&own.0, device))
            .map_or(std::ptr::null_mut(), |own| own.raw())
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
        let matches = |(index, device): &(usize, &Held<Device>)| {
            wanted & device.device_type() != 0
                || *index == 0 && wanted & CL_DEVICE_TYPE_DEFAULT != 0
        };
        let found: Vec<_> = self
            .devices()
            .iter()
            .enumerate()
            .filter(matches)
            .map(|(_, device)| device)
            .collect();
        ensure!(
            !found.is_empty(),
            DeviceNotFound,
            "no device has a type in {wanted:#x}"
        );
        Ok(found)
    }

    /// Those that every device has.
    fn extensions(&self) -> Vec<core::Named> {
        let mut each = self.devices().iter().map(|device| device.0.extensions());
        let first = each
            .next()
            .unwrap_or_else(|| vec![core::Named::new("cl_khr_icd", [1, 0, 0])]);
        each.fold(first, |common, own| {
            common
                .into_iter()
                .filter(|extension| own.contains(extension))
                .collect()
        })
    }
}

pub(super) fn clGetPlatformIDs(
    room: cl_uint,
    platforms: Out<cl_platform_id>,
    count: Out<cl_uint>,
) -> Result<()> {
    ensure!(
        !platforms.is_null() || !count.is_null(),
        InvalidValue,
        "both the list and the count are null"
    );
    platforms.write_list(room, &count, [Platform::get().raw()].into_iter())
}

pub(super) fn clGetPlatformInfo(
    _platform: Option<Ref<Platform>>,
    name: cl_platform_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let platform = Platform::get();
    let answer = match name {
        CL_PLATFORM_EXTENSIONS => Answer::names(&platform.extensions()),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => Answer::versioned(&platform.extensions()),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => Answer::ulong(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => Answer::text("MESA"),
        CL_PLATFORM_NAME => Answer::text("Trefoil"),
        CL_PLATFORM_NUMERIC_VERSION => Answer::uint(version([3, 0, 0])),
        CL_PLATFORM_PROFILE => Answer::text("FULL_PROFILE"),
        CL_PLATFORM_VENDOR => Answer::text("Trefoil"),
        CL_PLATFORM_VERSION => Answer::text(format!("OpenCL 3.0 Trefoil {VERSION}")),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

pub(super) fn clGetDeviceIDs(
    _platform: Option<Ref<Platform>>,
    device_type: cl_device_type,
    room: cl_uint,
    devices: Out<cl_device_id>,
    count: Out<cl_uint>,
) -> Result<()> {
    ensure!(
        !devices.is_null() || !count.is_null(),
        InvalidValue,
        "both the list and the count are null"
    );
    devices.write_list(room, &count, std::iter::empty())?;
    devices.write_list(
        room,
        &count,
        Platform::get()
            .devices_of_type(device_type)?
            .iter()
            .map(|device| device.raw()),
    )
}

pub(super) fn clUnloadPlatformCompiler(_platform: Ref<Platform>) -> Result<()> {
    Ok(())
}

pub(super) extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}
