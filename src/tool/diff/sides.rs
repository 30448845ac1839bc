//! The two sides of a comparison.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::pipe::PipeScreen;
use crate::tool::capture::own_library;
use crate::tool::drivers::Drivers;
use crate::tool::replay::arithmetic::Arithmetic;
use crate::tool::replay::player::Player;
use crate::tool::values::Tolerance;
use crate::tool::worker::Timeout;
use crate::tool::Result;
use crate::{Device, Settings};

#[derive(Clone, clap::Args, Serialize, Deserialize)]
pub struct Sides {
    /// The driver to test, with a device's number if it has several: zink, iris:1
    #[arg(short, long, value_name = "NAME")]
    pub driver: String,
    /// The reference: another driver, or the path of any OpenCL library
    #[arg(short, long, value_name = "NAME", default_value = "llvmpipe")]
    pub reference: String,
    #[command(flatten)]
    pub tolerance: Tolerance,
    /// Let fmul and fadd be fused as the programs allow, so that correct drivers may differ
    #[arg(long)]
    pub contract: bool,
    #[command(flatten)]
    pub timeout: Timeout,
}

/// A screen, and the settings that it was opened with.
pub struct Opened {
    pub screen: Arc<dyn PipeScreen>,
    pub settings: Settings,
}

impl Opened {
    pub fn new(drivers: Drivers, driver: &str) -> Result<Self> {
        let settings = Drivers::settings(Some(driver))?;
        let screen = drivers.screen(&settings)?;
        Ok(Self { screen, settings })
    }

    pub fn player(&self, arithmetic: Arithmetic) -> Result<Player> {
        Player::new(
            Device::new(self.screen.clone(), &self.settings)?,
            arithmetic,
        )
    }

    /// A player that carries nothing over from one launch to the next, and may run work-groups in
    /// reverse.
    pub fn strict_player(&self, arithmetic: Arithmetic, backwards: bool) -> Result<Player> {
        let settings = Settings {
            backwards,
            no_variants: true,
            strict: true,
            ..self.settings.clone()
        };
        Player::new(Device::new(self.screen.clone(), &settings)?, arithmetic)
    }
}

/// Whether two of `RUSTICL_ENABLE`'s values name one device.
fn is_same_device(a: &str, b: &str) -> Result<bool> {
    let first = |name| -> Result<_> {
        let choices = Drivers::settings(Some(name))?.enable.unwrap_or_default();
        let number = name.split_once(':').map_or("0", |(_, number)| number);
        Ok((choices.first().map(|choice| choice.driver.clone()), number))
    };
    Ok(first(a)? == first(b)?)
}

impl Sides {
    pub fn has_library(&self) -> bool {
        self.reference.contains('/') || self.reference.contains(".so")
    }

    pub fn arithmetic(&self) -> Arithmetic {
        if self.contract {
            Arithmetic::AsBuilt
        } else {
            Arithmetic::Separate
        }
    }

    /// The reference, or the driver under test if the reference is a library.
    pub fn linked_driver(&self) -> &str {
        if self.has_library() {
            &self.driver
        } else {
            &self.reference
        }
    }

    pub fn check_distinct(&self) -> Result<()> {
        let is_itself = if self.has_library() {
            let own = own_library()?.and_then(|path| std::fs::read(path).ok());
            let given = std::fs::read(&self.reference).ok();
            let enabled = std::env::var("RUSTICL_ENABLE").unwrap_or(self.driver.clone());
            own.is_some() && own == given && is_same_device(&self.driver, &enabled)?
        } else {
            is_same_device(&self.driver, &self.reference)?
        };
        if is_itself {
            fail!(
                "{} is its own reference, so a result that is always wrong would agree; name \
                 another driver or an OpenCL library with --reference",
                self.driver
            );
        }
        Ok(())
    }

    /// The command-line options that choose these sides.
    pub fn arguments(&self) -> Vec<String> {
        let ulp = self.tolerance.ulp.to_string();
        let arguments = ["-d", &self.driver, "-r", &self.reference, "--ulp", &ulp];
        let contract = self.contract.then_some("--contract");
        arguments
            .into_iter()
            .chain(contract)
            .map(String::from)
            .collect()
    }
}
