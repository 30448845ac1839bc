//! `trefoil replay`: a capture on one driver, against the results that the application got.

pub mod arithmetic;
pub mod case;
pub mod job;
mod order;
pub mod peer;
mod play;
pub mod player;
pub mod protocol;
pub mod uses;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anstream::println;

use crate::capture::Ending;
use crate::tool::capture::info::{remark, Omitted};
use crate::tool::drivers::Choice;
use crate::tool::values::Tolerance;
use crate::tool::worker::Timeout;
use crate::tool::{Result, Verdict};
use job::Task;
use protocol::{follow, Failure, Message, Symptom};

/// Later differences are counted but not shown.
const SHOWN: usize = 10;

/// Run a capture, check what the application read, and time each kernel
#[derive(clap::Args)]
pub struct Options {
    /// The capture
    file: PathBuf,
    #[command(flatten)]
    choice: Choice,
    /// The driver that shows whether a result depends on the order of atomics
    #[arg(short, long, value_name = "NAME", default_value = "llvmpipe")]
    reference: String,
    #[command(flatten)]
    tolerance: Tolerance,
    #[command(flatten)]
    timeout: Timeout,
}

/// The times of one kernel's launches.
struct Times {
    count: u32,
    total: Duration,
    least: Duration,
}

impl Times {
    const NONE: Self = Self {
        count: 0,
        total: Duration::ZERO,
        least: Duration::MAX,
    };

    fn add(&mut self, time: Duration) {
        self.count = self.count.saturating_add(1);
        self.total += time;
        self.least = self.least.min(time);
    }
}

/// What one replay found.
#[derive(Default)]
pub struct Playback {
    times: BTreeMap<String, Times>,
    omitted: Omitted,
    ending: Option<Ending>,
    checked: u64,
    pub failures: Vec<Failure>,
}

impl Playback {
    pub fn of(
        file: &Path,
        driver: Option<String>,
        tolerance: Tolerance,
        timeout: Timeout,
        variables: &[(&str, &str)],
    ) -> Result<Self> {
        let mut found = Self::default();
        let task = Task::Replay { driver, tolerance };
        found.ending = follow(file, task, timeout, variables, |step, message| {
            match (message, &step.launch) {
                (Message::Ran(nanoseconds), Some(launch)) => {
                    let times = found.times.entry(launch.kernel.clone());
                    times
                        .or_insert(Times::NONE)
                        .add(Duration::from_nanos(nanoseconds));
                }
                (Message::Checked, _) => found.checked += 1,
                (Message::Omitted { kernel, reason }, _) => found.omitted.add(kernel, reason),
                (Message::Failure(symptom, text), _) => {
                    let step = step.clone();
                    found.failures.push(Failure {
                        step,
                        symptom,
                        text,
                    });
                }
                _ => {}
            }
            true
        })?;
        Ok(found)
    }

    /// Drops the failures of the reads that depend on the order of work-groups, and counts them.
    pub fn discount(&mut self, file: &Path, reference: &str, timeout: Timeout) -> usize {
        let is_read = |failure: &Failure| failure.symptom == Symptom::WrongBytes;
        let before = self.failures.len();
        if self.failures.iter().any(is_read) {
            match order::unordered_reads(file, reference, timeout) {
                Ok(reads) => self
                    .failures
                    .retain(|it| !(is_read(it) && reads.contains(&it.step.command))),
                Err(error) => eprintln!("trefoil: the order of atomics is not discounted: {error}"),
            }
        }
        before - self.failures.len()
    }

    fn print_times(&self) {
        println!(
            "{:>10}  {:>10}  {:>10}  {:>10}  Kernel",
            "Launches", "Total", "Mean", "Least"
        );
        for (kernel, times) in &self.times {
            let Times {
                count,
                total,
                least,
            } = *times;
            let mean = total / count;
            println!("{count:10}  {total:10.2?}  {mean:10.2?}  {least:10.2?}  {kernel}");
        }
    }
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        let Self {
            file,
            choice,
            reference,
            tolerance,
            timeout,
        } = self;
        let mut playback = Playback::of(&file, choice.driver, tolerance, timeout, &[])?;
        let unordered = playback.discount(&file, &reference, timeout);

        for (number, failure) in playback.failures.iter().enumerate() {
            if number < SHOWN || matches!(failure.symptom, Symptom::Crash | Symptom::Hang) {
                println!("{failure}");
            }
        }
        playback.print_times();
        playback.omitted.print();
        if let Some(remark) = playback.ending.and_then(remark) {
            println!("{remark}");
        }
        if unordered > 0 {
            println!(
                "{unordered} results depend on a race or the order of atomics, and are not \
                 compared"
            );
        }
        let (checked, failures) = (playback.checked, playback.failures.len());
        println!("{checked} results are as recorded, and there were {failures} failures");
        if checked == 0 && failures == 0 {
            fail!("nothing was compared; `trefoil diff` compares each launch with a reference");
        }
        Ok(Verdict::of(failures == 0))
    }
}
