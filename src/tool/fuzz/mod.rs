//! `trefoil fuzz`: random, well-defined kernels against a model of what they must give.

mod generate;
mod kernel;
mod model;
mod print;
mod shrink;

use std::time::{Duration, Instant};

use anstream::println;
use generate::generate;
use kernel::Kernel;
use serde::{Deserialize, Serialize};

use super::drivers::{Choice, Drivers};
use super::worker::{Timeout, Worker};
use super::{command_line, indented, Job, Result, Verdict};
use crate::base::child::Channel;
use crate::pipe::Features;
use crate::{Context, Queue};

/// Global and local sizes: one that gets a variant of its own, and one whose sub-groups are not full.
const RANGES: [[usize; 2]; 2] = [[4096, kernel::MAX_GROUP_SIZE], [60, 20]];
const MAX_OBJECTS: usize = 3;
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
    /// Print the first kernel, as a device with doubles would get it, instead of running any
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    timeout: Timeout,
}

#[derive(Serialize, Deserialize)]
struct Opened {
    name: String,
    has_doubles: bool,
}

/// Each work-item's result in each of [`RANGES`], or why there is none.
type Results = Result<Vec<Vec<u64>>, String>;

fn launch(context: &Context, queue: &Queue, source: &str) -> crate::Result<Vec<Vec<u64>>> {
    let program = context.build(source, "-w")?;
    let table = context.buffer(&kernel::table())?;
    let run = |[global, local]: [usize; 2]| {
        let out = context.buffer(&vec![0u64; global])?;
        let memory = context.buffer(&vec![0u8; global * MAX_OBJECTS * kernel::OBJECT_SIZE])?;
        let mut kernel = program.kernel("k")?.global([global]).local([local]);
        kernel.run(queue, (&out, &memory, &table, kernel::ROUNDS))?;
        queue.read(&out)
    };
    RANGES.into_iter().map(run).collect()
}

/// The worker's side: says which device it has, and then runs each source that the parent sends.
pub(super) fn serve(drivers: Drivers, driver: Option<&str>, parent: Channel) -> Result<()> {
    let device = Drivers::settings(driver).and_then(|settings| drivers.open(&settings));
    let opened = device.as_ref().map(|device| Opened {
        name: device.caps().name.clone(),
        has_doubles: device.caps().features.contains(Features::FP64),
    });
    parent.send(&opened.map_err(ToString::to_string))?;
    let device = device?;
    let context = Context::new(&[&device])?;
    let queue = context.queue(&device)?;
    loop {
        let source: String = parent.receive()?;
        let results: Results = launch(&context, &queue, &source).map_err(|error| error.to_string());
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
        worker.send(&kernel.to_string());
        let table = kernel::table();
        let ids = 0..RANGES[0][0] as u32;
        let expected = Vec::from_iter(ids.map(|id| model::result(kernel, &table, id)));

        let results = worker.receive::<Results>();
        let output = worker.take_output();
        let results = match results {
            Ok(results) => results,
            Err(loss) => return Ok(Some(Failure::Lost(format!("the driver {loss}\n{output}")))),
        };
        self.worker = Some(worker);
        Ok(results.map_or_else(
            |error| Some(Failure::Refused(error)),
            |it| compare(&it, &expected),
        ))
    }
}

fn compare(results: &[Vec<u64>], expected: &[u64]) -> Option<Failure> {
    results
        .iter()
        .zip(RANGES)
        .find_map(|(actual, [global, local])| {
            let id = (0..global).find(|&id| actual[id] != expected[id])?;
            Some(Failure::Wrong(format!(
                "work-item {id} of {global}, in work-groups of {local}, gave {:#x} and not {:#x}",
                actual[id], expected[id]
            )))
        })
}

impl Options {
    fn report(&self, runner: &mut Runner<'_>, seed: u64, kernel: Kernel, mut failure: Failure) {
        eprintln!("trefoil: kernel {seed} failed, and is being shrunk");
        let start = Instant::now();
        let kernel = shrink::shrink(kernel, |smaller| {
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
            println!("{}", generate(self.seed, true));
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
            let kernel = generate(seed, device.has_doubles);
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
