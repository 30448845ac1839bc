//! Every environment variable that Trefoil reads. `docs/reference/environment.md` describes them.

pub(crate) mod fault;
mod lowerings;
mod values;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use fault::Fault;
#[cfg(feature = "mesa")]
pub(crate) use lowerings::Abilities;
use lowerings::LoweringChoice;
pub(crate) use lowerings::Lowerings;
pub use values::DeviceType;
use values::{items, parse_drivers, positive, set_flags, switch};
pub(crate) use values::{
    CaptureSettings, CompileLimits, DriverChoice, DumpSettings, DumpStage, Launches,
};

use crate::base::{bail, Error, ErrorKind, Result};

type Parser = fn(&mut Settings, &str) -> Result<(), String>;

const VARIABLES: &[(&str, Parser)] = &[
    ("RUSTICL_CL_VERSION", |settings, value| {
        let version = value
            .split_once('.')
            .and_then(|(major, minor)| Some((major.parse().ok()?, minor.parse().ok()?)));
        let known = version.filter(|version| matches!(version, (1 | 2, 0..=2) | (3, 0..=1)));
        settings.cl_version = Some(known.ok_or("expected a version from 1.0 to 3.1")?);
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
    ("RUSTICL_FEATURES", |settings, value| {
        // The first two are on wherever they work.
        set_flags(
            value,
            &mut [
                ("fp16", &mut false),
                ("fp64", &mut false),
                ("intel", &mut settings.intel),
            ],
        )
    }),
    ("RUSTICL_MAX_WORK_GROUPS", |settings, value| {
        settings.max_work_groups = Some(positive(value)?);
        Ok(())
    }),
    ("TREFOIL_ABI", |settings, value| {
        set_flags(
            value,
            &mut [
                ("native", &mut false),
                ("swap", &mut settings.swap),
                ("widen32", &mut settings.widen32),
            ],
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
    ("TREFOIL_COMPILE_MIB", |settings, value| {
        settings.compile_limits.mebibytes = positive(value)?;
        Ok(())
    }),
    ("TREFOIL_COMPILE_SECONDS", |settings, value| {
        settings.compile_limits.seconds = positive(value)?;
        Ok(())
    }),
    ("TREFOIL_DEBUG", |settings, value| {
        set_flags(
            value,
            &mut [
                ("no_guard", &mut settings.no_guard),
                ("no_quirks", &mut settings.no_quirks),
                ("strict", &mut settings.strict),
            ],
        )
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
        set_flags(
            value,
            &mut [
                ("fault", &mut settings.fault),
                ("trace", &mut settings.trace),
                ("validate", &mut settings.validate),
            ],
        )
    }),
    ("TREFOIL_LOG", |settings, value| {
        settings.log = Some(value.into());
        Ok(())
    }),
    ("TREFOIL_LOWER", |settings, value| {
        settings.lower = value.parse()?;
        Ok(())
    }),
    ("TREFOIL_QUIRKS", |settings, value| {
        let switches = items(value).map(switch);
        settings.quirks = switches.map(|(name, is_on)| (name.into(), is_on)).collect();
        Ok(())
    }),
    ("TREFOIL_TRACE", |settings, value| {
        settings.trace_file = Some(value.into());
        Ok(())
    }),
];

/// The values of Trefoil's variables. The default is what an empty environment gives.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    pub(crate) allow_invalid_spirv: bool,
    /// Each launch runs in pieces, last first. No variable sets it: it is for finding races.
    pub(crate) backwards: bool,
    pub(crate) capture: CaptureSettings,
    pub(crate) cl_version: Option<(u32, u32)>,
    pub(crate) compile_limits: CompileLimits,
    pub(crate) device_type: Option<DeviceType>,
    pub(crate) dump: DumpSettings,
    pub(crate) dump_code: bool,
    pub(crate) dump_logs: bool,
    pub(crate) dump_source: bool,
    pub(crate) enable: Option<Vec<DriverChoice>>,
    pub(crate) fault: bool,
    pub(crate) faults: Vec<Fault>,
    pub(crate) intel: bool,
    pub(crate) log: Option<String>,
    pub(crate) log_memory: bool,
    pub(crate) lower: LoweringChoice,
    pub(crate) max_work_groups: Option<u32>,
    pub(crate) no_guard: bool,
    pub(crate) no_quirks: bool,
    pub(crate) no_variants: bool,
    pub(crate) perf: bool,
    pub(crate) perf_spam: bool,
    /// Whether each named quirk is switched on or off. `pipe::mesa::quirks` checks the names.
    pub(crate) quirks: BTreeMap<String, bool>,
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
                let Some(value) = std::env::var_os(name) else {
                    continue;
                };
                if let Err(error) = settings.set(name, &value.to_string_lossy()) {
                    eprintln!("trefoil: {error}");
                }
            }
            for warning in settings.idle_variables() {
                eprintln!("trefoil: {warning}");
            }
            settings
        })
    }

    /// Whether `RUSTICL_ENABLE`, or the command's `--driver`, allows a driver's device. `index`
    /// counts that driver's devices from 0. With no driver named, every device is allowed.
    pub fn enables(&self, driver: &str, index: usize) -> bool {
        let allows = |choice: &DriverChoice| {
            choice.driver == driver
                && (choice.devices.is_empty() || choice.devices.contains(&index))
        };
        self.enable
            .as_ref()
            .is_none_or(|choices| choices.iter().any(allows))
    }

    /// These settings, with one more variable set as the environment would set it.
    pub fn with(mut self, name: &str, value: &str) -> Result<Self> {
        self.set(name, value).map(|()| self)
    }

    /// A warning for each variable that is set for a layer which is not.
    fn idle_variables(&self) -> Vec<&'static str> {
        let mut warnings = Vec::new();
        if !self.faults.is_empty() && !self.fault {
            warnings.push("TREFOIL_FAULT does nothing without fault in TREFOIL_LAYERS");
        }
        if self.trace_file.is_some() && !self.trace {
            warnings.push("TREFOIL_TRACE does nothing without trace in TREFOIL_LAYERS");
        }
        warnings
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        let Some((_, parse)) = VARIABLES.iter().find(|(own, _)| *own == name) else {
            bail!(InvalidValue, "Trefoil has no variable {name}");
        };
        let value = value.trim();
        // As for Mesa's own frontend, an empty list of drivers enables none.
        if value.is_empty() && name != "RUSTICL_ENABLE" {
            return Ok(());
        }
        parse(self, value).map_err(|reason| {
            Error::new(ErrorKind::InvalidValue, format!("{name}={value}: {reason}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_bad_value_names_the_choices() {
        let error = Settings::default()
            .with("TREFOIL_ABI", "swap,wide")
            .unwrap_err();
        assert_eq!(
            error.to_string(),
            "TREFOIL_ABI=swap,wide: 'wide' is not one of native, swap, widen32"
        );
    }

    #[test]
    fn every_variable_is_documented() {
        let page = include_str!("../../docs/reference/environment.md");
        for (name, _) in VARIABLES {
            assert!(page.contains(&format!("`{name}`")), "{name}");
        }
    }

    proptest! {
        #![proptest_config(crate::base::seeded::seeded())]

        #[test]
        fn any_value_is_taken_or_named(
            variable in 0..VARIABLES.len(),
            value in concat!(
                r"(lp|swap|spirv|trace|any=|hide=|max_grid_size=",
                r"|[0-9]{1,21}|[-,:.+= ]|\PC){0,6}",
            ),
        ) {
            let (name, _) = VARIABLES[variable];
            let start = format!("{name}={}: ", value.trim());
            match Settings::default().with(name, &value) {
                Ok(settings) => {
                    let Launches(first, last) = settings.capture.launches;
                    prop_assert!((1..=last).contains(&first));
                    prop_assert_ne!(settings.max_work_groups, Some(0));
                }
                Err(error) => prop_assert!(error.to_string().starts_with(&start)),
            }
        }
    }
}
