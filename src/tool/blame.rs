//! `trefoil blame`: `capture`, `diff` and `reduce` in one.

use anstream::println;

use super::capture::Recording;
use super::reduce::Reduction;
use super::{Result, Verdict};

/// Run an application, and find the instruction that causes its first wrong result
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    reduction: Reduction,
    #[command(flatten)]
    recording: Recording,
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        let sides = &self.reduction.sides;
        sides.check_distinct()?;
        // A capture can be too large for a /tmp that is in memory.
        let directory = tempfile::Builder::new()
            .prefix("trefoil-")
            .tempdir_in(".")?;
        let file = directory.path().join("application.cap");
        self.recording.make(&file, Some(&sides.driver))?;

        let Some(launch) = self.reduction.first_wrong_launch(&file)? else {
            println!(
                "No launch differs between {} and {}.",
                sides.driver, sides.reference
            );
            return Ok(Verdict::Pass);
        };
        self.reduction.reduce(&file, launch)?;
        Ok(Verdict::Fail)
    }
}
