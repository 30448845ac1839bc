//! Running tests in a worker, which the driver may crash or hang.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::kernel::{self, Kernel};
use super::stream::{self, Stream};
use super::Kind;
use crate::base::child::Channel;
use crate::base::crash::flush_c_streams;
use crate::tool::drivers::Drivers;
use crate::tool::worker::{split_output, validation_failed, Loss, Timeout, Worker};
use crate::tool::{Job, Result};
use crate::Context;

#[derive(Clone)]
pub enum Test {
    Kernel(Kernel),
    Stream(Stream),
}

impl Test {
    pub fn generate(
        kind: Kind,
        seed: u64,
        kernels: &kernel::Target,
        streams: &stream::Limits,
    ) -> Self {
        match kind {
            Kind::Kernels => Self::Kernel(Kernel::generate(seed, kernels)),
            Kind::Streams => Self::Stream(Stream::generate(seed, streams)),
        }
    }

    pub fn shrink(self, mut fails: impl FnMut(&Self) -> bool) -> Self {
        match self {
            Self::Kernel(it) => Self::Kernel(it.shrink(|it| fails(&Self::Kernel(it.clone())))),
            Self::Stream(it) => Self::Stream(it.shrink(|it| fails(&Self::Stream(it.clone())))),
        }
    }
}

impl fmt::Display for Test {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Kernel(kernel) => kernel.fmt(f),
            Self::Stream(stream) => stream.fmt(f),
        }
    }
}

/// What a worker says of its device.
#[derive(Serialize, Deserialize)]
pub struct Opened {
    pub name: String,
    /// What `--driver` takes to choose it, and no other device.
    pub driver: String,
    pub kernels: kernel::Target,
    pub streams: stream::Limits,
}

#[derive(Serialize, Deserialize)]
enum Request {
    Kernel(kernel::Case),
    Stream(Stream),
}

#[derive(Serialize, Deserialize)]
enum Reply {
    /// A command of a stream has been enqueued, so the driver has not hung.
    Progress,
    Kernel(Result<kernel::Results, String>),
    Stream(Result<(), stream::Error>),
}

/// The worker's side: says which device it has, and then runs each test that the parent sends.
/// Streams use all the devices that `driver` names, and kernels the first.
pub(in crate::tool) fn serve(
    drivers: Drivers,
    driver: Option<&str>,
    parent: Channel,
) -> Result<()> {
    let open = || -> Result<_> {
        let devices = drivers.open_each(driver)?;
        let first = devices[0].clone();
        Ok((first, stream::Devices::new(devices)?))
    };
    let devices = open();
    let opened = devices.as_ref().map(|(first, all)| Opened {
        name: all.name(),
        driver: match driver {
            Some(driver) if !driver.contains(',') => driver.into(),
            _ => first.caps().driver.clone(),
        },
        kernels: kernel::Target::of(first),
        streams: all.limits(),
    });
    parent.send(&opened.map_err(ToString::to_string))?;
    let (device, devices) = devices?;

    loop {
        let reply = match parent.receive()? {
            Request::Kernel(case) => {
                let run = |context: Context| case.run(&context, &context.queue(&device)?);
                let results = Context::new(&[&device]).and_then(run);
                Reply::Kernel(results.map_err(|error| error.to_string()))
            }
            Request::Stream(stream) => {
                Reply::Stream(stream.run(&devices, &|| _ = parent.send(&Reply::Progress)))
            }
        };
        flush_c_streams();
        parent.send(&reply)?;
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Symptom {
    Wrong,
    Refusal,
    /// The validate layer has printed something.
    Objection,
    Crash,
    Hang,
}

pub struct Failure {
    pub symptom: Symptom,
    pub message: String,
    /// The end of what the worker printed.
    pub output: String,
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(format!("{}\n{}", self.message, self.output).trim_end())
    }
}

pub struct Runner {
    job: Job,
    pub timeout: Timeout,
    worker: Option<Worker>,
}

impl Runner {
    pub fn new(driver: Option<&str>, timeout: Timeout) -> Self {
        let driver = driver.map(String::from);
        Self {
            job: Job::Fuzz { driver },
            timeout,
            worker: None,
        }
    }

    fn start_with(&mut self, variables: &[(&str, &str)]) -> Result<Opened> {
        let (worker, opened) = Worker::open_device(&self.job, self.timeout, variables)?;
        self.worker = Some(worker);
        Ok(opened)
    }

    pub fn start(&mut self) -> Result<Opened> {
        self.start_with(&[])
    }

    /// The next test gets a new process.
    pub fn stop(&mut self) {
        self.worker = None;
    }

    /// Runs one test in a process of its own, with these variables.
    pub fn run_with(&mut self, test: &Test, variables: &[(&str, &str)]) -> Result<Option<Failure>> {
        self.start_with(variables)?;
        let failure = self.run(test);
        self.stop();
        failure
    }

    pub fn run(&mut self, test: &Test) -> Result<Option<Failure>> {
        if self.worker.is_none() {
            self.start()?;
        }
        let worker = self.worker.as_mut().expect("it has just been started");
        worker.send(&match test {
            Test::Kernel(kernel) => Request::Kernel(kernel.case()),
            Test::Stream(stream) => Request::Stream(stream.clone()),
        });
        let reply = loop {
            match worker.receive() {
                Ok(Reply::Progress) => {}
                reply => break reply,
            }
        };
        let output = worker.take_all_output();

        let problem = match (reply, test) {
            (Err(loss @ Loss::Crash(_)), _) => Some((Symptom::Crash, format!("the driver {loss}"))),
            (Err(loss @ Loss::Hang(_)), _) => Some((Symptom::Hang, format!("the driver {loss}"))),
            _ if validation_failed(&output) => {
                Some((Symptom::Objection, "the validate layer objected".into()))
            }
            (
                Ok(Reply::Kernel(Err(reason)) | Reply::Stream(Err(stream::Error::Refused(reason)))),
                _,
            ) => Some((Symptom::Refusal, reason)),
            (Ok(Reply::Kernel(Ok(results))), Test::Kernel(kernel)) => {
                kernel.compare(&results).map(|it| (Symptom::Wrong, it))
            }
            (
                Ok(Reply::Stream(Err(stream::Error::Wrong {
                    what,
                    expected,
                    actual,
                }))),
                _,
            ) => {
                let message = format!("{what}\n  expected  {expected}\n  actual    {actual}");
                Some((Symptom::Wrong, message))
            }
            (Ok(_), _) => None,
        };
        // A driver that has refused something may have lost its device, and would refuse the rest.
        if problem.as_ref().is_some_and(|it| it.0 != Symptom::Wrong) {
            self.stop();
        }
        Ok(problem.map(|(symptom, message)| Failure {
            symptom,
            message,
            output: split_output(&output).1.into(),
        }))
    }
}
