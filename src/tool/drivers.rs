//! Opening the driver that the user named.

use std::sync::Arc;

use super::Result;
use crate::pipe::PipeScreen;
use crate::{Device, Settings};

#[derive(Clone, clap::Args)]
pub(super) struct Choice {
    /// The driver, with a device's number if it has several: llvmpipe, zink, iris:1. By default, the first usable one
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
        match driver {
            Some(driver) => Ok(settings
                .with("RUSTICL_ENABLE", driver)
                .map_err(|_| format!("'{driver}' is not NAME or NAME:NUMBER"))?),
            None => Ok(settings),
        }
    }

    /// The first usable screen that the settings enable.
    pub fn screen(self, settings: &Settings) -> Result<Arc<dyn PipeScreen>> {
        let screens = self.0(settings);
        if let Some(usable) = screens
            .iter()
            .find(|screen| screen.caps().missing.is_empty())
        {
            return Ok(usable.clone());
        }
        match (
            screens.first().map(|screen| screen.caps()),
            settings.enable.as_deref(),
        ) {
            (Some(caps), _) => fail!(
                "{} lacks {}; `trefoil doctor` says more",
                caps.driver,
                caps.missing.join(", ")
            ),
            (None, Some([choice, ..])) => {
                fail!(
                    "driver {} is not in this build, or found no such device; `trefoil doctor` lists them",
                    choice.driver
                )
            }
            (None, _) => fail!("no driver of this build found a device"),
        }
    }

    pub fn open(self, settings: &Settings) -> Result<Device> {
        Ok(Device::new(self.screen(settings)?, settings)?)
    }
}
