//! Opening the driver that the user named.

use std::sync::Arc;

use super::Result;
use crate::pipe::PipeScreen;
use crate::{Device, Settings};

#[derive(Clone, clap::Args)]
pub(super) struct Choice {
    /// The driver, with a device's number if it has several: llvmpipe, zink, iris:1. By default,
    /// the first usable one
    #[arg(short, long, value_name = "NAME")]
    pub driver: Option<String>,
}

/// The drivers that the executable was built with.
#[derive(Clone, Copy)]
pub(super) struct Drivers(pub fn(&Settings) -> Vec<Arc<dyn PipeScreen>>);

impl Drivers {
    /// The environment's settings, with one driver enabled if it is named.
    pub fn settings(driver: Option<&str>) -> Result<Settings> {
        let settings = Settings::from_env().clone();
        let Some(driver) = driver else {
            return Ok(settings);
        };
        match settings.with("RUSTICL_ENABLE", driver) {
            Ok(settings) => Ok(settings),
            Err(_) => fail!("'{driver}' is not NAME or NAME:NUMBER"),
        }
    }

    /// The screens that open. A driver need not ask [`Settings::enables`], so those that the
    /// settings name are put first.
    pub fn screens(self, settings: &Settings) -> Vec<Arc<dyn PipeScreen>> {
        let Self(discover) = self;
        let choices = settings.enable.as_deref().unwrap_or_default();
        let is_named = |driver: &str| choices.iter().any(|choice| choice.driver == driver);
        let mut screens = discover(settings);
        screens.sort_by_key(|screen| !is_named(&screen.caps().driver));
        screens
    }

    /// The first usable screen that the settings enable.
    pub fn screen(self, settings: &Settings) -> Result<Arc<dyn PipeScreen>> {
        let screens = self.screens(settings);
        if let Some(usable) = screens
            .iter()
            .find(|screen| screen.caps().missing.is_empty())
        {
            return Ok(usable.clone());
        }
        if let Some(caps) = screens.first().map(|screen| screen.caps()) {
            let missing = caps.missing.join(", ");
            fail!(
                "{} lacks {missing}; `trefoil doctor` says more",
                caps.driver
            );
        }
        match settings.enable.as_deref() {
            Some([choice, ..]) => fail!(
                "driver {} is not in this build, or found no such device; \
                 `trefoil doctor` lists them",
                choice.driver
            ),
            _ => fail!("no driver of this build found a device"),
        }
    }

    /// A device for each driver in a list such as `zink,llvmpipe`, or else the first usable one.
    pub fn open_each(self, drivers: Option<&str>) -> Result<Vec<Device>> {
        let open = |driver| self.open(&Self::settings(driver)?);
        match drivers {
            Some(list) => list.split(',').map(Some).map(open).collect(),
            None => Ok(vec![open(None)?]),
        }
    }

    pub fn open(self, settings: &Settings) -> Result<Device> {
        Ok(Device::new(self.screen(settings)?, settings)?)
    }
}
