//! `trefoil check`: choosing checks from the ladder, and judging them against a baseline.

mod baseline;
mod climb;
pub(super) mod gtest;
mod lists;
mod report;
mod runner;

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anstream::println;
use baseline::Baseline;
use climb::Climb;
use glob::Pattern;
use lists::List;
pub(super) use runner::{serve, Runner};

use super::drivers::{Choice, Drivers};
use super::ladder::Check;
use super::worker::Timeout;
use super::{about, ladder, Result, Verdict};

/// Climb a ladder of small checks, and name the lowest rung that is broken
#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    choice: Choice,
    /// Run only these rungs or checks: shared, grid.id-x, 'image.*float*'
    #[arg(value_name = "PATTERN")]
    patterns: Vec<Pattern>,
    /// Leave these out
    #[arg(short = 'x', long, value_name = "PATTERN")]
    exclude: Vec<Pattern>,
    /// Run the Ith of N equal shares, counting from 1
    #[arg(
        long,
        value_name = "I/N",
        default_value = "1/1",
        hide_default_value = true
    )]
    shard: Shard,
    /// List the checks instead of running them
    #[arg(long)]
    list: bool,
    /// Stop at the end of the first broken rung
    #[arg(long)]
    fail_fast: bool,
    #[command(flatten)]
    timeout: Timeout,
    /// Run this many checks at once
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Run them in this process with no time limit, for use under a debugger
    #[arg(long, conflicts_with = "jobs")]
    no_fork: bool,
    /// Retry a failing check up to this many times. If its result changes, it is a Flake
    #[arg(long, value_name = "N", default_value_t = 0)]
    retries: u32,
    /// Checks not to run, a regular expression to a line, as in Mesa's CI
    #[arg(long, value_name = "FILE")]
    skips: Vec<PathBuf>,
    /// Checks that may end in any way, in the same form
    #[arg(long, value_name = "FILE")]
    flakes: Vec<PathBuf>,
    /// Known failures, one `NAME,Fail`, `NAME,Crash` or `NAME,Timeout` to a line, as in Mesa's CI
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    /// Write this run's failures in that form
    #[arg(long, value_name = "FILE")]
    save_baseline: Option<PathBuf>,
    /// Write the results as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
}

#[derive(Clone, Copy)]
struct Shard {
    /// From 1.
    index: usize,
    count: usize,
}

impl std::str::FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parse = || {
            let (index, count) = text.split_once('/')?;
            Some(Self {
                index: index.parse().ok()?,
                count: count.parse().ok()?,
            })
        };
        parse()
            .filter(|shard| (1..=shard.count).contains(&shard.index))
            .ok_or("expected I/N, with I from 1 to N")
    }
}

/// The names are those of deqp-runner, which Mesa's CI uses. It has the two unexpected ones as
/// `UnexpectedImprovement`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Status {
    Pass,
    Fail,
    Crash,
    Timeout,
    Skip,
    ExpectedFail,
    UnexpectedPass,
    UnexpectedSkip,
    Flake,
    KnownFlake,
}

impl Status {
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Crash | Self::Timeout)
    }

    fn is_surprise(self) -> bool {
        self.is_failure() || matches!(self, Self::UnexpectedPass | Self::UnexpectedSkip)
    }
}

/// How one check went.
pub(super) struct Finding<'a> {
    pub check: &'a Check,
    pub status: Status,
    /// Why the check failed or was skipped.
    pub message: String,
    pub expected: Option<String>,
    pub actual: Option<String>,
    /// The source that the check built last.
    pub kernel: Option<String>,
    /// What the driver printed.
    pub output: String,
    pub time: Duration,
}

impl Options {
    fn select<'a>(&self, all: &'a [Check]) -> Result<Vec<&'a Check>> {
        let matches = |pattern: &Pattern, check: &Check| {
            pattern.matches(&check.name) || pattern.matches(check.rung.name)
        };
        if let Some(pattern) = self
            .patterns
            .iter()
            .find(|pattern| !all.iter().any(|check| matches(pattern, check)))
        {
            let rungs: Vec<&str> = ladder::RUNGS.iter().map(|rung| rung.name).collect();
            fail!(
                "no check matches '{pattern}'; --list shows them all, and the rungs are {}",
                rungs.join(", ")
            );
        }
        let is_wanted = |check: &&Check| {
            let any = |patterns: &[Pattern]| patterns.iter().any(|pattern| matches(pattern, check));
            (self.patterns.is_empty() || any(&self.patterns)) && !any(&self.exclude)
        };
        Ok(all
            .iter()
            .filter(is_wanted)
            .skip(self.shard.index - 1)
            .step_by(self.shard.count)
            .collect())
    }

    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        let all = ladder::checks();
        let checks = self.select(&all)?;
        if self.list {
            for check in checks {
                println!("{}", check.name);
            }
            return Ok(Verdict::Pass);
        }
        let baseline = match &self.baseline {
            Some(path) => Baseline::read(path)?,
            None => Baseline::default(),
        };
        for name in baseline
            .names()
            .filter(|name| !all.iter().any(|check| check.name == *name))
        {
            eprintln!("trefoil: the baseline lists {name}, which is no check");
        }
        // Report a path that cannot be written now, and not after the run.
        for path in [&self.save_baseline, &self.json, &self.junit]
            .into_iter()
            .flatten()
        {
            std::fs::File::options()
                .create(true)
                .append(true)
                .open(path)
                .map_err(about(path))?;
        }

        let climb = Climb {
            checks,
            baseline,
            skips: List::read(&self.skips)?,
            flakes: List::read(&self.flakes)?,
            retries: self.retries,
            fail_fast: self.fail_fast,
        };
        let driver = self.choice.driver.as_deref();
        let summit = if self.no_fork {
            climb.in_this_process(drivers, driver)?
        } else {
            climb.in_workers(driver, self.timeout, self.jobs.get())?
        };
        let findings = &summit.findings;

        let report = report::Report {
            driver,
            device: &summit.device,
            findings,
        };
        println!("{}", report.text());
        let save =
            |path: &Path, contents: String| std::fs::write(path, contents).map_err(about(path));
        if let Some(path) = &self.save_baseline {
            save(path, summit.failures.to_string())?;
        }
        if let Some(path) = &self.json {
            save(path, report.json())?;
        }
        if let Some(path) = &self.junit {
            save(path, report.junit()?)?;
        }
        Ok(Verdict::of(
            !findings.iter().any(|finding| finding.status.is_surprise()),
        ))
    }
}
