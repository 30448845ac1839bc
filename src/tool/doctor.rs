//! `trefoil doctor`: each device, what it lacks, and whether it can run a kernel at all.

use anstream::println;

use super::check::{Runner, Status};
use super::drivers::Drivers;
use super::worker::{Channel, Timeout, Worker};
use super::{indented, ladder, Job, Result, Verdict};
#[cfg(feature = "mesa")]
use crate::pipe::mesa;
use crate::pipe::{Caps, Survey};

/// The fewest checks that take a kernel through clang, the driver and libclc.
const SMOKE_TEST: [&str; 5] = [
    "context.create",
    "launch.compile",
    "launch.empty",
    "global.store",
    "library.exp",
];

/// List every device, with the hooks and caps that it lacks, and run a kernel on it
#[derive(clap::Args)]
pub(super) struct Options {
    /// Only this driver, with a device's number if it has several: softpipe, zink, iris:1
    #[arg(short, long, value_name = "NAME")]
    driver: Option<String>,
    #[command(flatten)]
    timeout: Timeout,
}

/// A device's name, and what was found.
type Examined = Option<(String, Survey)>;

/// Without Mesa's structs to look at, a driver has only its [`Caps`].
#[cfg(not(feature = "mesa"))]
mod mesa {
    pub fn survey(_: &crate::Settings) -> Option<crate::pipe::Survey> {
        None
    }

    pub fn candidates() -> Vec<String> {
        Vec::new()
    }
}

fn survey(caps: &Caps, settings: &crate::Settings) -> Survey {
    #[cfg(feature = "mesa")]
    let mut survey = mesa::survey(settings, crate::compiler::create).unwrap_or_default();
    #[cfg(not(feature = "mesa"))]
    let mut survey = mesa::survey(settings).unwrap_or_default();
    survey.required.splice(..0, caps.missing.iter().cloned());
    survey.inconsistent.extend(caps.inconsistencies());
    survey
}

/// The worker's side.
pub(super) fn serve(drivers: Drivers, driver: &str, parent: &mut Channel) -> Result<()> {
    let settings = Drivers::settings(Some(driver))?;
    let caps = drivers.0(&settings)
        .first()
        .map(|screen| screen.caps().clone());
    let examined: Examined = caps.map(|caps| (caps.name.clone(), survey(&caps, &settings)));
    Ok(parent.send(&examined)?)
}

/// Every device that might be there, as `--driver` would name it.
fn candidates(drivers: Drivers) -> Result<Vec<String>> {
    let mut names = mesa::candidates();
    if names.is_empty() {
        names.extend(
            drivers.0(&Drivers::settings(None)?)
                .iter()
                .map(|screen| screen.caps().driver.clone()),
        );
    }
    let numbered =
        |(index, name): (usize, &String)| match names.iter().filter(|other| *other == name).count()
        {
            1 => name.clone(),
            _ => format!(
                "{name}:{}",
                names[..index].iter().filter(|other| *other == name).count()
            ),
        };
    Ok(names.iter().enumerate().map(numbered).collect())
}

fn section(heading: &str, lines: impl IntoIterator<Item = String>) {
    let lines: Vec<String> = lines.into_iter().collect();
    if !lines.is_empty() {
        println!("  {heading}\n{}", indented(&lines.join("\n"), 4));
    }
}

impl Options {
    /// Whether the device works, or `None` if there is none.
    fn examine(&self, driver: &str) -> Result<Option<bool>> {
        let mut worker = Worker::start(
            &Job::Examine {
                driver: driver.into(),
            },
            self.timeout,
        )?;
        let examined = worker.receive::<Examined>();
        let output = worker.take_output();
        let is_usable = match &examined {
            Ok(Some((name, survey))) => {
                let is_usable = survey.required.is_empty();
                println!(
                    "{driver}: {name}, {}",
                    if is_usable { "usable" } else { "not usable" }
                );
                section("OpenCL itself needs", survey.required.iter().cloned());
                section("Inconsistent", survey.inconsistent.iter().cloned());
                section(
                    "Would be offered with",
                    survey
                        .locked
                        .iter()
                        .map(|(what, needs)| format!("{what}: {}", needs.join(", "))),
                );
                section("Worked round", survey.quirks.iter().cloned());
                Some(is_usable)
            }
            Ok(None) => {
                println!("{driver}: no screen; the driver is not in this build, or found no device that suits it");
                None
            }
            Err(loss) => {
                println!("{driver}: {loss} while its screen or context was being created");
                Some(false)
            }
        };
        section("It printed", output.lines().map(String::from));
        if is_usable != Some(true) {
            return Ok(is_usable);
        }

        let (mut runner, checks) = (Runner::new(Some(driver), self.timeout)?, ladder::checks());
        for check in checks
            .iter()
            .filter(|check| SMOKE_TEST.contains(&check.name.as_str()))
        {
            let finding = runner.run(check)?;
            if finding.status != Status::Pass {
                section(
                    &format!("Running a kernel failed at {}", check.name),
                    [finding.details(Some(driver))],
                );
                return Ok(Some(false));
            }
        }
        println!("  Kernels build and run, libclc's functions too");
        Ok(Some(examined.is_ok_and(|found| {
            found.is_some_and(|(_, survey)| survey.inconsistent.is_empty())
        })))
    }

    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        if let Some(driver) = &self.driver {
            Drivers::settings(Some(driver))?;
            match self.examine(driver)? {
                Some(works) => return Ok(Verdict::of(works)),
                None => fail!(
                    "no device to examine; this build may have {}",
                    candidates(drivers)?.join(", ")
                ),
            }
        }
        let works = candidates(drivers)?
            .iter()
            .map(|driver| self.examine(driver))
            .collect::<Result<Vec<_>>>()?;
        Ok(Verdict::of(works.contains(&Some(true))))
    }
}
