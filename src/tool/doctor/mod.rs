//! `trefoil doctor`: each device, what it lacks, and whether it can run a kernel at all.

mod report;

use anstream::println;
use report::Report;

use super::check::{Runner, Status};
use super::drivers::Drivers;
use super::worker::{Timeout, Worker};
use super::{indented, ladder, Job, Result, Verdict};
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

fn section(heading: &str, lines: &[String]) {
    if !lines.is_empty() {
        println!("  {heading}\n{}", indented(&lines.join("\n"), 4));
    }
}

fn print(driver: &str, report: &Report) {
    let verdict = if report.missing.is_empty() {
        "usable"
    } else {
        "not usable"
    };
    println!("{driver}: {}, {verdict}", report.device);
    section("OpenCL itself needs", &report.missing);
    section("Inconsistent", &report.inconsistent);
    section("Supplied, until TREFOIL_LOWER=no_NAME", &report.supplied);
    section("Would be offered with", &report.locked);
    section("Quirks", &report.quirks);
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

    /// Whether the device works, or `None` if there is none.
    fn examine(&self, driver: &str) -> Result<Option<bool>> {
        let job = Job::Examine {
            driver: driver.into(),
        };
        let mut worker = Worker::start(&job, self.timeout)?;
        let report = worker.receive::<Option<Report>>();
        match &report {
            Ok(Some(report)) => print(driver, report),
            Ok(None) => println!(
                "{driver}: no screen; it is not in this build, or found no device that suits it"
            ),
            Err(loss) => println!("{driver}: {loss} while its screen or context was being created"),
        }
        let output = worker.take_output();
        section(
            "It printed",
            &Vec::from_iter(output.lines().map(String::from)),
        );

        Ok(match report {
            Ok(Some(report)) if report.missing.is_empty() => {
                Some(self.runs_kernels(driver)? && report.inconsistent.is_empty())
            }
            Ok(None) => None,
            _ => Some(false),
        })
    }

    fn runs_kernels(&self, driver: &str) -> Result<bool> {
        let mut runner = Runner::new(Some(driver), self.timeout)?;
        let mut checks = ladder::checks();
        checks.retain(|check| SMOKE_TEST.contains(&check.name.as_str()));
        for check in &checks {
            let finding = runner.run(check)?;
            if finding.status != Status::Pass {
                let heading = format!("Running a kernel failed at {}", check.name);
                section(&heading, &[finding.details(Some(driver))]);
                return Ok(false);
            }
        }
        println!("  Kernels build and run, libclc's functions too");
        Ok(true)
    }

    pub fn run(self) -> Result<Verdict> {
        if let Some(driver) = &self.driver {
            Drivers::settings(Some(driver))?;
            let Some(works) = self.examine(driver)? else {
                let candidates = self.candidates()?.join(", ");
                fail!("no device to examine; this build may have {candidates}");
            };
            return Ok(Verdict::of(works));
        }
        let mut any_works = false;
        for driver in self.candidates()? {
            any_works |= self.examine(&driver)? == Some(true);
        }
        Ok(Verdict::of(any_works))
    }
}
