//! `trefoil fuzz`: random, well-defined kernels against a model of what they must give.

pub(super) mod kernel;

use std::time::{Duration, Instant};

use anstream::println;
use kernel::{Case, Kernel, Target};
use serde::{Deserialize, Serialize};

use super::drivers::{Choice, Drivers};
use super::worker::{Timeout, Worker};
use super::{command_line, indented, Job, Result, Verdict};
use crate::base::child::Channel;
use crate::Context;

/// Each attempt at a smaller kernel is a compile, and perhaps a hang.
const SHRINKING_TIME: Duration = Duration::from_secs(120);

/// Run random kernels whose results are known, and shrink the first that fails
#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    choice: Choice,
    /// The first kernel. Each later one has the next number
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Start no kernel after this long. By default 60, or with --count no limit
    #[arg(long, value_name = "SECONDS")]
    time: Option<u64>,
    /// Run at most this many kernels
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Print the first kernel, as a device with every feature would get it, instead of running any
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    timeout: Timeout,
}

#[derive(Serialize, Deserialize)]
struct Opened {
    name: String,
    target: Target,
}

/// What a kernel gave, or why it gave nothing.
type Results = Result<kernel::Results, String>;

/// The worker's side: says which device it has, and then runs each case that the parent sends.
pub(super) fn serve(drivers: Drivers, driver: Option<&str>, parent: Channel) -> Result<()> {
    let device = Drivers::settings(driver).and_then(|settings| drivers.open(&settings));
    let opened = device.as_ref().map(|device| Opened {
        name: device.caps().name.clone(),
        target: Target::of(device),
    });
    parent.send(&opened.map_err(ToString::to_string))?;
    let device = device?;
    let context = Context::new(&[&device])?;
    let queue = context.queue(&device)?;
    loop {
        let case: Case = parent.receive()?;
        let results: Results = case
            .run(&context, &queue)
            .map_err(|error| error.to_string());
        parent.send(&results)?;
    }
}

/// How a kernel failed.
enum Failure {
    Wrong(String),
    Refused(String),
    Lost(String),
}

struct Runner<'a> {
    options: &'a Options,
    worker: Option<Worker>,
}

impl Runner<'_> {
    fn start(&mut self) -> Result<Opened> {
        let job = Job::Fuzz {
            driver: self.options.choice.driver.clone(),
        };
        let worker = self
            .worker
            .insert(Worker::start(&job, self.options.timeout)?);
        match worker.receive::<Result<Opened, String>>() {
            Ok(opened) => Ok(opened?),
            Err(loss) => fail!("the driver {loss} while its screen was being created"),
        }
    }

    fn run(&mut self, kernel: &Kernel) -> Result<Option<Failure>> {
        if self.worker.is_none() {
            self.start()?;
        }
        let mut worker = self.worker.take().expect("it has just been started");
        worker.send(&kernel.case());
        let results = worker.receive::<Results>();
        let output = worker.take_output();
        let results = match results {
            Ok(results) => results,
            Err(loss) => return Ok(Some(Failure::Lost(format!("the driver {loss}\n{output}")))),
        };
        self.worker = Some(worker);
        Ok(results.map_or_else(
            |error| Some(Failure::Refused(error)),
            |it| kernel.compare(&it).map(Failure::Wrong),
        ))
    }
}

impl Options {
    fn report(&self, runner: &mut Runner<'_>, seed: u64, kernel: Kernel, mut failure: Failure) {
        eprintln!("trefoil: kernel {seed} failed, and is being shrunk");
        let start = Instant::now();
        let kernel = kernel.shrink(|smaller| {
            let outcome = (start.elapsed() < SHRINKING_TIME).then(|| runner.run(smaller));
            let kind = std::mem::discriminant(&failure);
            match outcome {
                Some(Ok(Some(again))) if std::mem::discriminant(&again) == kind => failure = again,
                _ => return false,
            }
            true
        });

        let (Failure::Wrong(problem) | Failure::Refused(problem) | Failure::Lost(problem)) =
            failure;
        let seed = seed.to_string();
        let mut words = vec!["fuzz", "--seed", &seed, "--count", "1"];
        words.extend(
            self.choice
                .driver
                .iter()
                .flat_map(|driver| ["--driver", driver]),
        );
        println!("Kernel {seed}: {}\n", problem.trim_end());
        println!("{}\n", indented(&kernel.to_string(), 4));
        println!("To repeat it: {}", command_line(words));
    }

    pub fn run(self) -> Result<Verdict> {
        if self.print {
            println!("{}", Kernel::generate(self.seed, &Target::full()));
            return Ok(Verdict::Pass);
        }
        let mut runner = Runner {
            options: &self,
            worker: None,
        };
        let device = runner.start()?;
        let seconds = self
            .time
            .unwrap_or(if self.count.is_some() { u64::MAX } else { 60 });
        let start = Instant::now();
        let mut count = 0;
        while self.count.is_none_or(|most| count < most) && start.elapsed().as_secs() < seconds {
            let seed = self.seed.wrapping_add(count);
            let kernel = Kernel::generate(seed, &device.target);
            if let Some(failure) = runner.run(&kernel)? {
                self.report(&mut runner, seed, kernel, failure);
                return Ok(Verdict::Fail);
            }
            count += 1;
        }
        println!(
            "{}: {count} kernels from seed {} gave their results",
            device.name, self.seed
        );
        Ok(Verdict::Pass)
    }
}
