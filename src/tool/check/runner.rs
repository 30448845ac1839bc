//! Running checks in a worker, which is replaced after each one that fails.

use std::cell::RefCell;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{Finding, Status};
use crate::base::child::Channel;
use crate::base::crash::flush_c_streams;
use crate::tool::drivers::Drivers;
use crate::tool::ladder::{Check, Fixture, Outcome, Problem};
use crate::tool::worker::{split_output, validation_failed, Loss, Timeout, Worker};
use crate::tool::{ladder, Job, Result};
use crate::{Device, Settings};

#[derive(Serialize, Deserialize)]
enum Progress {
    /// A kernel's source, which is sent ahead so that it is known even if the driver crashes.
    Building(String),
    Done(Outcome),
}

/// One screen as a device that unbinds after each launch, and as one that keeps its bindings.
struct Devices {
    strict: Device,
    usual: Device,
}

impl Devices {
    fn open(drivers: Drivers, driver: Option<&str>) -> Result<Self> {
        let settings = Drivers::settings(driver)?;
        let screen = drivers.screen(&settings)?;
        let strict = Settings {
            strict: true,
            ..settings.clone()
        };
        Ok(Self {
            strict: Device::new(screen.clone(), &strict)?,
            usual: Device::new(screen, &settings)?,
        })
    }

    fn run(&self, check: &Check, announce: &dyn Fn(&str)) -> Outcome {
        let device = if check.rung.keeps_bindings {
            &self.usual
        } else {
            &self.strict
        };
        let outcome = check.run(&Fixture::new(device, announce));
        flush_c_streams();
        outcome
    }
}

/// The worker's side: says which device it has, and then runs each check that the parent names.
pub(in crate::tool) fn serve(
    drivers: Drivers,
    driver: Option<&str>,
    parent: Channel,
) -> Result<()> {
    let devices = Devices::open(drivers, driver);
    let device_name = devices.as_ref().map(|devices| &devices.usual.caps().name);
    parent.send(&device_name.map_err(ToString::to_string))?;
    let devices = devices?;
    let checks = ladder::checks();
    let parent = RefCell::new(parent);
    let announce = |source: &str| _ = parent.borrow_mut().send(&Progress::Building(source.into()));
    loop {
        let name: String = parent.borrow_mut().receive()?;
        let check = checks
            .iter()
            .find(|check| check.name == name)
            .ok_or("no such check")?;
        let outcome = devices.run(check, &announce);
        parent.borrow_mut().send(&Progress::Done(outcome))?;
    }
}

pub(in crate::tool) struct Runner {
    pub device: String,
    job: Job,
    timeout: Timeout,
    worker: Option<Worker>,
}

impl Runner {
    pub fn new(driver: Option<&str>, timeout: Timeout) -> Result<Self> {
        let job = Job::Check {
            driver: driver.map(String::from),
        };
        let mut runner = Self {
            device: String::new(),
            job,
            timeout,
            worker: None,
        };
        runner.worker = Some(runner.start()?);
        Ok(runner)
    }

    fn start(&mut self) -> Result<Worker> {
        let worker;
        (worker, self.device) = Worker::open_device(&self.job, self.timeout, &[])?;
        Ok(worker)
    }

    pub fn run<'a>(&mut self, check: &'a Check) -> Result<Finding<'a>> {
        let mut worker = self.worker.take().map_or_else(|| self.start(), Ok)?;
        let start = Instant::now();
        worker.send(&check.name);
        let mut kernel = None;
        let ending = loop {
            match worker.receive() {
                Ok(Progress::Building(source)) => kernel = Some(source),
                Ok(Progress::Done(outcome)) => break Ok(outcome),
                Err(loss) => break Err(loss),
            }
        };
        let printed = worker.take_all_output();
        let (earlier, output) = split_output(&printed);
        let finding = Finding::new(check, ending, kernel, output.into(), start);
        // A failure's report has the rest.
        let unshown = if finding.status.is_failure() {
            earlier
        } else {
            &printed
        };
        if !unshown.is_empty() {
            eprintln!("{unshown}");
        }
        // A failure may have left the driver, or the heap, in any state.
        self.worker = (!finding.status.is_failure()).then_some(worker);
        Ok(finding)
    }
}

/// Runs checks in this very process, for a debugger.
pub(super) struct Unforked(Devices);

impl Unforked {
    pub fn new(drivers: Drivers, driver: Option<&str>) -> Result<Self> {
        Devices::open(drivers, driver).map(Self)
    }

    pub fn device(&self) -> &str {
        &self.0.usual.caps().name
    }

    pub fn run<'a>(&self, check: &'a Check) -> Finding<'a> {
        let start = Instant::now();
        let kernel = RefCell::new(None);
        let outcome = self
            .0
            .run(check, &|source| *kernel.borrow_mut() = Some(source.into()));
        Finding::new(
            check,
            Ok(outcome),
            kernel.into_inner(),
            String::new(),
            start,
        )
    }
}

impl<'a> Finding<'a> {
    fn new(
        check: &'a Check,
        ending: Result<Outcome, Loss>,
        kernel: Option<String>,
        output: String,
        start: Instant,
    ) -> Self {
        let mut expected = None;
        let mut actual = None;
        let (status, message) = match ending {
            Ok(Ok(())) if validation_failed(&output) => {
                (Status::Fail, "the validate layer objected".into())
            }
            Ok(Ok(())) => (Status::Pass, String::new()),
            Ok(Err(Problem::Skip(reason))) => (Status::Skip, reason),
            Ok(Err(Problem::Error(reason))) => (Status::Fail, reason),
            Ok(Err(Problem::Wrong {
                what,
                expected: right,
                actual: wrong,
            })) => {
                expected = Some(right);
                actual = Some(wrong);
                (Status::Fail, what)
            }
            Err(loss @ Loss::Crash(_)) => (Status::Crash, format!("the driver {loss}")),
            Err(loss @ Loss::Hang(_)) => (Status::Timeout, format!("the driver {loss}")),
        };
        Self {
            check,
            status,
            message,
            expected,
            actual,
            kernel,
            output,
            time: start.elapsed(),
        }
    }

    pub(super) fn skipped(check: &'a Check, reason: &str) -> Self {
        let skip = Err(Problem::Skip(reason.into()));
        Self::new(check, Ok(skip), None, String::new(), Instant::now())
    }
}
