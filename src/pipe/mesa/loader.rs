//! Finding and opening the drivers that were linked in.

use std::collections::HashMap;
use std::ffi::{CStr, CString};
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::ptr;
use std::ptr::NonNull;
use std::sync::Arc;

use mesa_sys as sys;

use super::screen::MesaScreen;
use super::{quirks, string, CreateCompiler};
use crate::base::fenv;
use crate::pipe::PipeScreen;
use crate::settings::Settings;

/// One entry of the pipe loader's list.
///
/// # Invariants
///
/// The pointer came from one of the loader's probes, and this is its only owner.
pub(super) struct LoaderDevice {
    raw: NonNull<sys::pipe_loader_device>,
}

impl LoaderDevice {
    /// The DRM render and accel nodes under the drivers that Mesa chooses for them, and the render
    /// nodes again under zink. Mesa chooses zink too, for a GPU that has no Gallium driver.
    fn probe() -> [Vec<Self>; 2] {
        let [mut render, mut accel] = [[ptr::null_mut(); 128]; 2];
        // SAFETY: the loader fills at most as many entries as it is told there are.
        unsafe {
            sys::pipe_loader_probe(render.as_mut_ptr(), render.len() as i32, true);
            sys::trefoil_probe_accelerators(accel.as_mut_ptr(), accel.len() as i32);
        }
        let adopt = |raw| NonNull::new(raw).map(|raw| Self { raw });
        let mut native = Vec::from_iter(render.into_iter().filter_map(adopt));

        // The software devices lie between the two.
        let is_software = |device: &Self| device.driver() == "swrast";
        let mut zink = native.split_off(native.iter().take_while(|it| !is_software(it)).count());
        zink.retain(|device| !is_software(device));
        native.extend(accel.into_iter().filter_map(adopt));
        [native, zink]
    }

    fn driver(&self) -> String {
        // SAFETY: by the invariant the device is alive, and it owns its name.
        let name = unsafe { string(self.raw.as_ref().driver_name) };
        // The loader knows some drivers by their kernel module's name.
        match name.as_str() {
            "msm" | "kgsl" => "freedreno".into(),
            "panthor" => "panfrost".into(),
            "virtio_gpu" => "virgl".into(),
            "vmwgfx" => "svga".into(),
            _ => name,
        }
    }

    fn open(
        self,
        inferred: bool,
        settings: &Settings,
        compiler: CreateCompiler,
    ) -> Option<MesaScreen> {
        // SAFETY: by the invariant the device is alive.
        let screen =
            NonNull::new(unsafe { sys::pipe_loader_create_screen(self.raw.as_ptr(), inferred) })?;
        // SAFETY: the screen is new, and is given the device that must outlive it.
        Some(unsafe { MesaScreen::adopt(screen, &self.driver(), Some(self), settings, compiler) })
    }
}

impl Drop for LoaderDevice {
    fn drop(&mut self) {
        // SAFETY: by the invariant nothing else releases it.
        unsafe { sys::pipe_loader_release(&mut self.raw.as_ptr(), 1) }
    }
}

/// With no DRM node virgl talks to `virgl_test_server`, and aborts the process if there is none.
fn has_vtest_server() -> bool {
    let socket = std::env::var_os("VTEST_SOCKET_NAME").unwrap_or("/tmp/.virgl_test".into());
    let connection = UnixStream::connect(&socket);
    if let Err(error) = &connection {
        eprintln!(
            "trefoil: virgl has no virgl_test_server at {}: {error}",
            Path::new(&socket).display()
        );
    }
    connection.is_ok()
}

fn open_nodeless(
    driver: &str,
    inferred: bool,
    settings: &Settings,
    compiler: CreateCompiler,
) -> Option<MesaScreen> {
    let (driver, name) = match driver {
        "virgl" | "virpipe" if !has_vtest_server() => return None,
        "virgl" | "virpipe" => ("virgl", "virpipe"),
        _ => (driver, driver),
    };
    let name = CString::new(name).ok()?;
    // SAFETY: the name is a C string.
    let screen =
        NonNull::new(unsafe { sys::trefoil_create_nodeless_screen(name.as_ptr(), inferred) })?;
    // SAFETY: the screen is new, and depends on no loader device.
    Some(unsafe { MesaScreen::adopt(screen, driver, None, settings, compiler) })
}

/// Whether Vulkan might have a device that DRM does not show. Asking it loads every installed
/// driver, which takes longer than all the rest of start-up.
fn may_have_nodeless_gpu() -> bool {
    let nodes = ["/dev/nvidiactl", "/dev/dxg", "/dev/kgsl-3d0", "/dev/mali0"];
    let variables = ["VK_DRIVER_FILES", "VK_ADD_DRIVER_FILES", "VK_ICD_FILENAMES"];
    nodes.iter().any(|node| Path::new(node).exists())
        || variables
            .iter()
            .any(|name| std::env::var_os(name).is_some())
}

/// The drivers of this build that need no DRM node, but for zink and llvmpipe. Those two may be
/// opened by default, and these only by name.
fn other_nodeless_drivers() -> impl Iterator<Item = &'static str> {
    let names = CStr::from_bytes_with_nul(sys::TREFOIL_NODELESS_DRIVERS).unwrap_or_default();
    let names = names.to_str().unwrap_or_default().split_whitespace();
    names.filter(|name| !matches!(*name, "zink" | "llvmpipe"))
}

/// The driver of each device that may be there, whether or not its screen can be created.
#[cfg(feature = "tool")]
pub fn candidates() -> Vec<String> {
    let [mut native, zink] = LoaderDevice::probe();
    native.retain(|device| device.driver() != "zink");
    let mut names = Vec::from_iter(native.iter().chain(&zink).map(LoaderDevice::driver));
    let nodeless = ["zink", "llvmpipe"].into_iter();
    for driver in nodeless.chain(other_nodeless_drivers()) {
        if !names.iter().any(|name| name == driver) {
            names.push(driver.into());
        }
    }
    names
}

/// Opens the drivers of this build that `RUSTICL_ENABLE` names, or every one that finds a device:
/// GPUs first, and the software driver last. Some may be unusable, which their caps then say.
pub fn screens(settings: &Settings, compiler: CreateCompiler) -> Vec<Arc<dyn PipeScreen>> {
    // The threads that a driver starts inherit the floating-point environment.
    fenv::with_default(|| open(settings, compiler))
        .into_iter()
        .map(|screen| Arc::new(screen) as _)
        .collect()
}

pub(super) fn open(settings: &Settings, compiler: CreateCompiler) -> Vec<MesaScreen> {
    if let Err(error) = quirks::check_switches(settings) {
        eprintln!("trefoil: {error}");
    }
    let by_name = settings.enable.is_some();
    let has = |screens: &[MesaScreen], driver: &str| {
        screens.iter().any(|screen| screen.caps().driver == driver)
    };

    let [mut native, zink] = LoaderDevice::probe();
    // By name, zink has every node.
    native.retain(|device| !by_name || device.driver() != "zink");
    let open_nodes = |devices: Vec<LoaderDevice>| {
        let mut counts = HashMap::<String, usize>::new();
        let wanted = devices.into_iter().filter(|device| {
            let index = *counts
                .entry(device.driver())
                .and_modify(|index| *index += 1)
                .or_default();
            settings.enables(&device.driver(), index)
        });
        wanted
            .filter_map(|device| device.open(!by_name, settings, compiler))
            .collect::<Vec<_>>()
    };
    let mut screens = open_nodes(native);
    // Programs that have always had another first device must not get one of these instead.
    let is_listed = |screen: &MesaScreen| by_name || !screen.has_only_gl_compute;
    screens.retain(is_listed);

    // Unless it is named, zink is used only where no native driver works.
    let software = std::env::var("GALLIUM_DRIVER")
        .ok()
        .filter(|driver| !driver.is_empty());
    if by_name
        || software.is_none()
            && screens
                .iter()
                .all(|screen| !screen.caps().missing.is_empty())
    {
        screens.extend(open_nodes(zink));
        if settings.enables("zink", 0)
            && !has(&screens, "zink")
            && (by_name || may_have_nodeless_gpu())
        {
            // zink never takes lavapipe when it is only inferred, not even with this variable.
            screens.extend(open_nodeless(
                "zink",
                !by_name && std::env::var_os("LIBGL_ALWAYS_SOFTWARE").is_none(),
                settings,
                compiler,
            ));
        }
        screens.retain(is_listed);
    }

    for driver in other_nodeless_drivers() {
        if by_name && settings.enables(driver, 0) && !has(&screens, driver) {
            screens.extend(open_nodeless(driver, false, settings, compiler));
        }
    }
    // As elsewhere in Mesa, GALLIUM_DRIVER chooses what the software device is.
    let software = software
        .as_deref()
        .unwrap_or("llvmpipe")
        .replace("virpipe", "virgl");
    let software = software.as_str();
    if settings.enables("llvmpipe", 0) && !has(&screens, software) {
        screens.extend(open_nodeless(software, false, settings, compiler));
    }
    screens
}
