//! Running checks in a worker, which is replaced after each one that fails.

use std::cell::RefCell;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::{Finding, Status};
use crate::tool::drivers::Drivers;
use crate::tool::ladder::{Check, Fixture, Outcome, Problem};
use crate::tool::worker::{Channel, Loss, Timeout, Worker};
use crate::tool::{ladder, Job, Result};
use crate::{Device, Settings};

#[derive(Serialize, Deserialize)]
enum Progress {
    /// Sent ahead, so that it is known even if the driver crashes on it.
    Building(String),
    Done(Outcome),
}

/// The worker's side: says which device it has, and then runs each check that it is told the name of.
pub(in crate::tool) fn serve(
    drivers: Drivers,
    driver: Option<&str>,
    mut parent: Channel,
) -> Result<()> {
    let devices = Drivers::settings(driver).and_then(|settings| {
        let screen = drivers.screen(&settings)?;
        let strict = Device::new(
            screen.clone(),
            &Settings {
                strict: true,
                ..settings.clone()
            },
        )?;
        Ok([strict, Device::new(screen, &settings)?])
    });
    parent.send(
        &devices
            .as_ref()
            .map(|devices| &devices[0].caps().name)
            .map_err(ToString::to_string),
    )?;
    let ([strict, usual], checks, parent) = (devices?, ladder::checks(), RefCell::new(parent));
    loop {
        let name: String = parent.borrow_mut().receive()?;
        let check = checks
            .iter()
            .find(|check| check.name == name)
            .ok_or("no such check")?;
        let announce =
            |source: &str| _ = parent.borrow_mut().send(&Progress::Building(source.into()));
        let outcome = check.run(&Fixture::new(
            if check.rung.keeps_bindings {
                &usual
            } else {
                &strict
            },
            &announce,
        ));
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
        let mut worker = Worker::start(&self.job, self.timeout)?;
        match worker.receive::<Result<String, String>>() {
            Ok(device) => self.device = device?,
            Err(loss) => fail!(
                "the driver {loss} while its screen was being created\n{}",
                worker.take_output()
            ),
        }
        Ok(worker)
    }

    pub fn run<'a>(&mut self, check: &'a Check) -> Result<Finding<'a>> {
        let mut worker = self.worker.take().map_or_else(|| self.start(), Ok)?;
        let (start, mut kernel, mut values) = (Instant::now(), None, None);
        worker.send(&check.name);
        let (mut status, mut message) = loop {
            break match worker.receive() {
                Ok(Progress::Building(source)) => {
                    kernel = Some(source);
                    continue;
                }
                Ok(Progress::Done(Ok(()))) => (Status::Pass, String::new()),
                Ok(Progress::Done(Err(Problem::Skip(reason)))) => (Status::Skip, reason),
                Ok(Progress::Done(Err(Problem::Error(reason)))) => (Status::Fail, reason),
                Ok(Progress::Done(Err(Problem::Wrong {
                    what,
                    expected,
                    actual,
                }))) => {
                    values = Some([expected, actual]);
                    (Status::Fail, what)
                }
                Err(loss @ Loss::Crash(_)) => (Status::Crash, format!("the driver {loss}")),
                Err(loss @ Loss::Hang(_)) => (Status::Timeout, format!("the driver {loss}")),
            };
        };
        let output = worker.take_output();
        if status == Status::Pass && output.contains("trefoil: [") {
            (status, message) = (Status::Fail, "the validate layer objected".into());
        }
        // A failure may have left the driver, or the heap, in any state.
        self.worker = (!status.is_failure()).then_some(worker);
        Ok(Finding {
            check,
            status,
            message,
            values,
            kernel,
            output,
            time: start.elapsed(),
        })
    }
}
