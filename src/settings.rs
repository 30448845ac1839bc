//! Every environment variable that Trefoil reads. `docs/environment.md` describes them.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::{Mutex, OnceLock};

use crate::core::{ensure, Error, ErrorKind, Result};
use crate::pipe::layers::Fault;
use crate::pipe::DeviceType;
use crate::sync::Lock;

type Parser = fn(&mut Settings, &str) -> Result<(), String>;

const VARIABLES: &[(&str, Parser)] = &[
    ("RUSTICL_CL_VERSION", |settings, value| {
        let version = value.split_once('.').and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)));
        let known = version.filter(|version| matches!(version, (1 | 2, 0..=2) | (3, 0)));
        settings.cl_version = Some(known.ok_or("expected a version from 1.0 to 3.0")?);
        Ok(())
    }),
    ("RUSTICL_DEBUG", |settings, value| {
        set_flags(
            value,
            &mut [
                ("allow_invalid_spirv", &mut settings.allow_invalid_spirv),
                ("clc", &mut settings.dump_source),
                ("memory", &mut settings.log_memory),
                ("nir", &mut settings.dump_code),
                // Contexts are never recycled.
                ("no_reuse_context", &mut false),
                ("no_variants", &mut settings.no_variants),
                ("perf", &mut settings.perf),
                ("perfspam", &mut settings.perf_spam),
                ("program", &mut settings.dump_logs),
                ("sync", &mut settings.sync),
            ],
        )
    }),
    ("RUSTICL_DEVICE_TYPE", |settings, value| {
        settings.device_type = Some(match value.to_ascii_lowercase().as_str() {
            "accelerator" => DeviceType::Accelerator,
            "cpu" => DeviceType::Cpu,
            "custom" => DeviceType::Custom,
            "gpu" => DeviceType::Gpu,
            _ => return Err("expected accelerator, cpu, custom or gpu".into()),
        });
        Ok(())
    }),
    ("RUSTICL_ENABLE", |settings, value| {
        settings.enable = Some(parse_drivers(value)?);
        Ok(())
    }),
    ("RUSTICL_FEATURES", |_, value| {
        // Each is either on wherever it works, or not offered.
        set_flags(value, &mut [("fp16", &mut false), ("fp64", &mut false), ("intel", &mut false)])
    }),
    ("RUSTICL_MAX_WORK_GROUPS", |settings, value| {
        settings.max_work_groups = Some(value.parse().ok().filter(|&n| n > 0).ok_or("expected a positive number")?);
        Ok(())
    }),
    ("TREFOIL_ABI", |settings, value| {
        set_flags(
            value,
            &mut [("native", &mut false), ("swap", &mut settings.swap), ("widen32", &mut settings.widen32)],
        )
    }),
    ("TREFOIL_CAPTURE", |settings, value| {
        settings.capture.file = Some(value.into());
        Ok(())
    }),
    ("TREFOIL_CAPTURE_KERNEL", |settings, value| {
        settings.capture.kernels = items(value).map(String::from).collect();
        Ok(())
    }),
    ("TREFOIL_CAPTURE_LAUNCHES", |settings, value| {
        settings.capture.launches = value.parse()?;
        Ok(())
    }),
    ("TREFOIL_DEBUG", |settings, value| {
        set_flags(value, &mut [("no_quirks", &mut settings.no_quirks), ("strict", &mut settings.strict)])
    }),
    ("TREFOIL_DUMP", |settings, value| {
        settings.dump.stages = items(value).map(str::parse).collect::<Result<_, _>>()?;
        Ok(())
    }),
    ("TREFOIL_DUMP_DIR", |settings, value| {
        settings.dump.folder = Some(value.into());
        Ok(())
    }),
    ("TREFOIL_DUMP_KERNEL", |settings, value| {
        settings.dump.kernels = items(value).map(String::from).collect();
        Ok(())
    }),
    ("TREFOIL_FAULT", |settings, value| {
        settings.faults = items(value).map(str::parse).collect::<Result<_, _>>()?;
        Ok(())
    }),
    ("TREFOIL_LAYERS", |settings, value| {
        let Settings { fault, trace, validate, .. } = settings;
        set_flags(value, &mut [("fault", fault), ("trace", trace), ("validate", validate)])
    }),
    ("TREFOIL_LOG", |settings, value| {
        settings.log = Some(value.into());
        Ok(())
    }),
    ("TREFOIL_TRACE", |settings, value| {
        settings.trace_file = Some(value.into());
        Ok(())
    }),
];

/// One entry of `RUSTICL_ENABLE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DriverChoice {
    pub driver: String,
    /// Which of the driver's devices; all of them if empty.
    pub devices: Vec<usize>,
}

/// A point on a kernel's way to the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DumpStage {
    /// The linked module.
    Spirv,
    /// Straight from `spirv_to_nir`.
    Translated,
    /// Inlined and optimised, with its inputs yet to be placed.
    Lowered,
    /// What `create_compute_state` is given.
    Final,
}

impl DumpStage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Spirv => "spirv",
            Self::Translated => "translated",
            Self::Lowered => "lowered",
            Self::Final => "final",
        }
    }
}

impl std::str::FromStr for DumpStage {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let all = [Self::Spirv, Self::Translated, Self::Lowered, Self::Final];
        let found = all.into_iter().find(|stage| stage.name() == name);
        found.ok_or_else(|| format!("'{name}' is not one of {}", all.map(Self::name).join(", ")))
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct DumpSettings {
    pub stages: Vec<DumpStage>,
    /// All of them if empty.
    pub kernels: Vec<String>,
    pub folder: Option<PathBuf>,
    /// With no folder, whether they go to standard output rather than standard error.
    pub to_stdout: bool,
}

/// Launches by their numbers, which count from 1: `7`, `100-200` or `100-`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Launches(pub u64, pub u64);

impl Launches {
    pub fn contains(self, number: u64) -> bool {
        (self.0..=self.1).contains(&number)
    }
}

impl Default for Launches {
    fn default() -> Self {
        Self(1, u64::MAX)
    }
}

impl std::str::FromStr for Launches {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let range = first.parse().ok().zip(if last.is_empty() { Some(u64::MAX) } else { last.parse().ok() });
        let range = range.filter(|(first, last)| (1..=*last).contains(first));
        range.map(|(first, last)| Self(first, last)).ok_or("expected N, N-M or N-, counting from 1".into())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CaptureSettings {
    pub file: Option<PathBuf>,
    /// All of them if empty.
    pub kernels: Vec<String>,
    pub launches: Launches,
}

/// The values of Trefoil's variables. The default is what an empty environment gives.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) allow_invalid_spirv: bool,
    /// Each launch runs in pieces, last first. No variable sets it: it is for finding races.
    pub(crate) backwards: bool,
    pub(crate) capture: CaptureSettings,
    pub(crate) cl_version: Option<(u32, u32)>,
    pub(crate) device_type: Option<DeviceType>,
    pub(crate) dump: DumpSettings,
    pub(crate) dump_code: bool,
    pub(crate) dump_logs: bool,
    pub(crate) dump_source: bool,
    pub(crate) enable: Option<Vec<DriverChoice>>,
    pub(crate) fault: bool,
    pub(crate) faults: Vec<Fault>,
    pub(crate) log: Option<String>,
    pub(crate) log_memory: bool,
    pub(crate) max_work_groups: Option<u32>,
    pub(crate) no_quirks: bool,
    pub(crate) no_variants: bool,
    pub(crate) perf: bool,
    pub(crate) perf_spam: bool,
    pub(crate) strict: bool,
    pub(crate) swap: bool,
    pub(crate) sync: bool,
    pub(crate) trace: bool,
    pub(crate) trace_file: Option<PathBuf>,
    pub(crate) validate: bool,
    pub(crate) widen32: bool,
}

impl Settings {
    /// The process's environment, read once. A bad value is reported on standard error and ignored.
    pub fn from_env() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| {
            let mut settings = Self::default();
            for (name, _) in VARIABLES {
                let Some(value) = std::env::var_os(name) else { continue };
                if let Err(error) = settings.set(name, &value.to_string_lossy()) {
                    eprintln!("trefoil: {error}");
                }
            }
            settings
        })
    }

    /// These settings, with one more variable set as the environment would set it.
    pub fn with(mut self, name: &str, value: &str) -> Result<Self> {
        self.set(name, value).map(|()| self)
    }

    /// Says that a slow path was taken: once for `RUSTICL_DEBUG=perf`, and each time for `perfspam`.
    pub(crate) fn slow_path(&self, what: &'static str) {
        static SAID: Mutex<BTreeSet<&str>> = Mutex::new(BTreeSet::new());
        if self.perf_spam || self.perf && SAID.locked().insert(what) {
            eprintln!("trefoil: slow path: {what}");
        }
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let variable = VARIABLES.iter().find(|variable| variable.0 == name);
        ensure!(variable.is_some(), InvalidValue, "Trefoil has no variable {name}");
        match (variable, value.trim()) {
            (Some((_, parse)), value) if !value.is_empty() => parse(self, value)
                .map_err(|reason| Error::new(ErrorKind::InvalidValue, format!("{name}={value}: {reason}"))),
            _ => Ok(()),
        }
    }
}

fn items(value: &str) -> impl Iterator<Item = &str> {
    value.split(',').map(str::trim).filter(|item| !item.is_empty())
}

/// Sets each flag that the list names, even if it also names an unknown one.
fn set_flags(value: &str, flags: &mut [(&str, &mut bool)]) -> Result<(), String> {
    let mut unknown = None;
    for item in items(value) {
        match flags.iter_mut().find(|flag| flag.0 == item) {
            Some(flag) => *flag.1 = true,
            None => unknown = Some(item),
        }
    }
    let names: Vec<&str> = flags.iter().map(|flag| flag.0).collect();
    unknown.map_or(Ok(()), |item| Err(format!("'{item}' is not one of {}", names.join(", "))))
}

/// Parses `iris:1,radeonsi:0,2`, where a bare number continues the previous driver's list.
fn parse_drivers(value: &str) -> Result<Vec<DriverChoice>, String> {
    let mut choices: Vec<DriverChoice> = Vec::new();
    for item in items(value) {
        if let (Ok(device), Some(last)) = (item.parse(), choices.last_mut()) {
            last.devices.push(device);
            continue;
        }
        let (driver, devices) = match item.split_once(':') {
            Some((driver, device)) => {
                (driver, vec![device.parse().map_err(|_| format!("'{device}' is not a number"))?])
            }
            None => (item, Vec::new()),
        };
        let driver = if matches!(driver, "lp" | "swrast") { "llvmpipe" } else { driver };
        choices.push(DriverChoice { driver: driver.into(), devices });
    }
    Ok(choices)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_continue_the_previous_driver() {
        let choice = |driver: &str, devices: &[usize]| DriverChoice { driver: driver.into(), devices: devices.into() };
        assert_eq!(
            parse_drivers("iris:1, radeonsi:0,2,lp").unwrap(),
            [choice("iris", &[1]), choice("radeonsi", &[0, 2]), choice("llvmpipe", &[])]
        );
    }

    #[test]
    fn a_bad_value_names_the_choices() {
        let error = Settings::default().with("TREFOIL_ABI", "swap,wide").unwrap_err();
        assert_eq!(error.to_string(), "TREFOIL_ABI=swap,wide: 'wide' is not one of native, swap, widen32");
    }

    #[test]
    fn every_variable_is_documented() {
        let page = include_str!("../docs/environment.md");
        for (name, _) in VARIABLES {
            assert!(page.contains(&format!("`{name}`")), "{name}");
        }
    }
}
