//! The kinds of value that variables take, and how each is parsed.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

/// The kind of device, as OpenCL reports it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "OpenCL's own names")]
pub enum DeviceType {
    #[default]
    Gpu,
    Accelerator,
    Custom,
    Cpu,
}

/// One entry of `RUSTICL_ENABLE`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct DriverChoice {
    pub driver: String,
    /// Which of the driver's devices; all of them if empty.
    pub devices: Vec<usize>,
}

/// A point on a kernel's way to the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct DumpSettings {
    pub stages: Vec<DumpStage>,
    /// All of them if empty.
    pub kernels: Vec<String>,
    pub folder: Option<PathBuf>,
    /// With no directory, whether they go to standard output rather than standard error.
    pub to_stdout: bool,
}

/// What one stage of compiling may take.
#[derive(Clone, Copy, Debug)]
pub(crate) struct CompileLimits {
    pub seconds: u32,
    pub mebibytes: u32,
}

impl Default for CompileLimits {
    fn default() -> Self {
        Self {
            seconds: 300,
            mebibytes: 4096,
        }
    }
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
        let range = first.parse().ok().zip(if last.is_empty() {
            Some(u64::MAX)
        } else {
            last.parse().ok()
        });
        let range = range.filter(|(first, last)| (1..=*last).contains(first));
        range
            .map(|(first, last)| Self(first, last))
            .ok_or("expected N, N-M or N-, counting from 1".into())
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) struct CaptureSettings {
    pub file: Option<PathBuf>,
    /// All of them if empty.
    pub kernels: Vec<String>,
    pub launches: Launches,
}

pub(super) fn items(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(',')
        .map(str::trim)
        .filter(|item| !item.is_empty())
}

/// Splits `NAME` or `no_NAME` into the name, and whether it is switched on.
pub(super) fn switch(item: &str) -> (&str, bool) {
    item.strip_prefix("no_")
        .map_or((item, true), |name| (name, false))
}

pub(super) fn positive(value: &str) -> Result<u32, String> {
    let number = value.parse().ok().filter(|&number| number > 0);
    number.ok_or("expected a positive number".into())
}

/// Sets each flag that the list names, even if it also names an unknown one.
pub(super) fn set_flags(value: &str, flags: &mut [(&str, &mut bool)]) -> Result<(), String> {
    let mut unknown = None;
    for item in items(value) {
        match flags.iter_mut().find(|(name, _)| *name == item) {
            Some((_, flag)) => **flag = true,
            None => unknown = Some(item),
        }
    }
    let names: Vec<&str> = flags.iter().map(|&(name, _)| name).collect();
    unknown.map_or(Ok(()), |item| {
        Err(format!("'{item}' is not one of {}", names.join(", ")))
    })
}

/// Parses `iris:1,radeonsi:0,2`, where a bare number continues the previous driver's list.
pub(super) fn parse_drivers(value: &str) -> Result<Vec<DriverChoice>, String> {
    let mut choices: Vec<DriverChoice> = Vec::new();
    for item in items(value) {
        if let (Ok(device), Some(last)) = (item.parse(), choices.last_mut()) {
            last.devices.push(device);
            continue;
        }
        let (driver, devices) = match item.split_once(':') {
            Some((driver, device)) => (
                driver,
                vec![device
                    .parse()
                    .map_err(|_| format!("'{device}' is not a number"))?],
            ),
            None => (item, Vec::new()),
        };
        let driver = match driver {
            "lp" | "swrast" => "llvmpipe",
            "virpipe" => "virgl",
            _ => driver,
        };
        choices.push(DriverChoice {
            driver: driver.into(),
            devices,
        });
    }
    Ok(choices)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_continue_the_previous_driver() {
        let choice = |driver: &str, devices: &[usize]| DriverChoice {
            driver: driver.into(),
            devices: devices.into(),
        };
        assert_eq!(
            parse_drivers("iris:1, radeonsi:0,2,lp").unwrap(),
            [
                choice("iris", &[1]),
                choice("radeonsi", &[0, 2]),
                choice("llvmpipe", &[])
            ]
        );
    }
}
