//! `trefoil doctor`: each device, what it lacks, and whether it can run a kernel at all.

mod output;
mod report;

use std::mem::replace;
use std::path::PathBuf;

use anstream::println;
use report::Report;

use super::check::{Runner, Status};
use super::drivers::Drivers;
use super::worker::{Timeout, Worker};
use super::{about, ladder, Job, Result, Verdict};
use crate::base::child::Channel;
use crate::pipe::layers;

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
    /// Write the findings as JSON, with the description and the check of every quirk
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

/// All that was found out about one device.
struct Diagnosis {
    /// As `--driver` would name it.
    driver: String,
    /// `None` if there is no such device. An error says how the driver crashed or hung.
    report: Result<Option<Report>, String>,
    /// What the driver printed.
    output: String,
    /// The name and the details of the check in [`SMOKE_TEST`] that failed.
    failure: Option<(String, String)>,
}

impl Diagnosis {
    fn is_absent(&self) -> bool {
        matches!(self.report, Ok(None))
    }

    fn works(&self) -> bool {
        let is_sound = |it: &Report| it.missing.is_empty() && it.inconsistent.is_empty();
        matches!(&self.report, Ok(Some(report)) if is_sound(report)) && self.failure.is_none()
    }
}

/// The worker's side of [`Job::Examine`].
pub(super) fn serve(drivers: Drivers, driver: &str, parent: &Channel) -> Result<()> {
    let settings = Drivers::settings(Some(driver))?;
    let mut screens = drivers.screens(&settings);
    // A driver in Rust may open whatever is asked for, and must not pass for one of Mesa's.
    let linked = crate::linked_drivers();
    if linked
        .iter()
        .any(|name| driver.split(':').next() == Some(name))
    {
        screens.retain(|screen| linked.contains(&screen.caps().driver));
    }
    let examine = |screen| Report::of(&*layers::stack(screen, &settings), &settings);
    Ok(parent.send(&screens.into_iter().next().map(examine))?)
}

/// The worker's side of [`Job::List`].
pub(super) fn list(drivers: Drivers, parent: &Channel) -> Result<()> {
    let screens = drivers.screens(&Drivers::settings(None)?);
    let names: Vec<&str> = screens
        .iter()
        .map(|screen| &*screen.caps().driver)
        .collect();
    Ok(parent.send(&names)?)
}

impl Options {
    /// Every device that might be there, as `--driver` would name it.
    fn candidates(&self) -> Result<Vec<String>> {
        // Mesa's are known without opening them. One that crashes is named when it is examined.
        let opened: Vec<String> = Worker::start(&Job::List, self.timeout)?
            .receive()
            .unwrap_or_default();
        let linked = crate::linked_drivers();
        let others = opened.iter().filter(|name| !linked.contains(name));
        let names: Vec<&String> = others.chain(&linked).collect();

        let count =
            |names: &[&String], name: &String| names.iter().filter(|&&other| other == name).count();
        let numbered = names
            .iter()
            .enumerate()
            .map(|(index, &name)| match count(&names, name) {
                1 => name.clone(),
                _ => format!("{name}:{}", count(&names[..index], name)),
            });
        Ok(numbered.collect())
    }

    fn examine(&self, driver: &str) -> Result<Diagnosis> {
        let job = Job::Examine {
            driver: driver.into(),
        };
        let mut worker = Worker::start(&job, self.timeout)?;
        let report = worker.receive::<Option<Report>>();
        let failure = match &report {
            Ok(Some(report)) if report.missing.is_empty() => self.smoke_test(driver)?,
            _ => None,
        };
        Ok(Diagnosis {
            driver: driver.into(),
            report: report.map_err(|loss| loss.to_string()),
            output: worker.take_output(),
            failure,
        })
    }

    fn smoke_test(&self, driver: &str) -> Result<Option<(String, String)>> {
        let mut runner = Runner::new(Some(driver), self.timeout)?;
        let mut checks = ladder::checks();
        checks.retain(|check| SMOKE_TEST.contains(&check.name.as_str()));
        for check in &checks {
            let finding = runner.run(check)?;
            if finding.status != Status::Pass {
                return Ok(Some((check.name.clone(), finding.details(Some(driver)))));
            }
        }
        Ok(None)
    }

    pub fn run(self) -> Result<Verdict> {
        Drivers::settings(self.driver.as_deref())?;
        let drivers = match &self.driver {
            Some(driver) => vec![driver.clone()],
            None => self.candidates()?,
        };
        let mut gap = "";
        let mut print = |it: &Diagnosis| println!("{}{}", replace(&mut gap, "\n"), it.text());
        let mut diagnoses = Vec::new();
        for driver in drivers {
            let diagnosis = self.examine(&driver)?;
            if !diagnosis.is_absent() {
                print(&diagnosis);
            }
            diagnoses.push(diagnosis);
        }
        // A driver without a device asks nothing of the reader, so it comes last.
        diagnoses.iter().filter(|it| it.is_absent()).for_each(print);
        if let Some(path) = &self.json {
            std::fs::write(path, output::json(&diagnoses)).map_err(about(path))?;
        }
        if self.driver.is_some() && diagnoses[0].is_absent() {
            let candidates = self.candidates()?.join(", ");
            fail!("no device to examine; this build may have {candidates}");
        }
        Ok(Verdict::of(diagnoses.iter().any(Diagnosis::works)))
    }
}
