//! `trefoil diff`: each command of a capture on a driver and on a reference.

mod compare;
pub mod findings;
mod model;
mod outputs;
mod pictures;
pub mod reference;
pub mod sides;

use std::path::PathBuf;

use anstream::println;

use crate::tool::{command_line, Result, Verdict};
pub use compare::Comparison;
use findings::{Conclusion, Findings};
use sides::Sides;

/// Name the first launch or transfer that differs between a driver and a reference
#[derive(clap::Args)]
pub struct Options {
    /// The capture
    file: PathBuf,
    #[command(flatten)]
    sides: Sides,
    /// Go on after the first difference
    #[arg(long)]
    all: bool,
    /// Where to write the expected, actual and difference pictures of an image
    #[arg(long, value_name = "DIR", default_value = ".")]
    pictures: PathBuf,
    #[command(flatten)]
    conclusion: Conclusion,
}

impl Options {
    fn compare(&self, findings: &mut Findings) -> Result<()> {
        self.sides.check_distinct()?;
        let comparison = Comparison {
            sides: self.sides.clone(),
            pictures: Some(self.pictures.clone()),
            commands: None,
        };
        findings.compare(&self.file, comparison, |failure| {
            println!("{failure}");
            self.all
        })?;

        let Sides {
            driver,
            reference,
            tolerance,
            ..
        } = &self.sides;
        let failures = findings.failures.iter();
        let wrong = failures.filter_map(|it| it.step.current_launch()).count();
        println!(
            "{driver} against {reference}, within {} ULP: {} launches agree, {wrong} do not, {} \
             cannot be compared",
            tolerance.ulp, findings.launches, findings.undecided_launches
        );
        if let Some(failure) = findings
            .failures
            .first()
            .filter(|_| !findings.blames_application())
        {
            let mut arguments = vec!["reduce".into(), self.file.to_string_lossy().into()];
            arguments.extend(self.sides.arguments());
            if let Some(launch) = failure.step.current_launch() {
                arguments.extend(["--launch".into(), launch.number.to_string()]);
            }
            let arguments = arguments.iter().map(String::as_str);
            println!(
                "To cut it out: {}",
                command_line(arguments.chain(["-o", "reduced.cap"]))
            );
        }
        Ok(())
    }

    pub fn run(self) -> Result<Verdict> {
        self.conclusion.of(|findings| self.compare(findings))
    }
}
