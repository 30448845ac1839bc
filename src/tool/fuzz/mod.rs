//! `trefoil fuzz`: random kernels and streams of commands, against models of what they must give.

mod explain;
mod findings;
pub(super) mod kernel;
mod runner;
pub(super) mod stream;

use std::collections::BTreeSet;
use std::num::NonZeroUsize;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use anstream::println;
use clap::builder::PossibleValuesParser;
use findings::Findings;
pub(super) use runner::serve;
use runner::{Runner, Test};

use super::drivers::Choice;
use super::worker::{in_threads, Timeout};
use super::{command_line, Result, Verdict};
use crate::base::sync::Lock;

/// Run random kernels and streams of commands whose results are known, and reduce those that fail
#[derive(clap::Args)]
pub(super) struct Options {
    #[command(flatten)]
    choice: Choice,
    /// Run only one kind of test
    #[arg(long, value_name = "KIND")]
    only: Option<Kind>,
    /// Run only the kernels or streams of this theme
    #[arg(long, value_name = "NAME", conflicts_with = "only")]
    #[arg(value_parser = PossibleValuesParser::new(all_themes()))]
    theme: Option<String>,
    /// The first kernel and the first stream. Each later one has the next number
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    /// Start no test after this long. By default 60, or with --count no limit
    #[arg(long, value_name = "SECONDS")]
    time: Option<u64>,
    /// Run at most this many tests of each kind
    #[arg(long, value_name = "N")]
    count: Option<u64>,
    /// Run this many tests at once
    #[arg(short, long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// Reduce at most this many failures of each kind of test, and only list the rest
    #[arg(long, value_name = "N", default_value_t = 5)]
    reduce: usize,
    /// Start no test after one has failed
    #[arg(long)]
    fail_fast: bool,
    /// Print the first kernel, or with --only the first test of that kind, as a device with every
    /// feature would get it, instead of running any
    #[arg(long)]
    print: bool,
    #[command(flatten)]
    timeout: Timeout,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
enum Kind {
    Kernels,
    Streams,
}

impl Kind {
    const ALL: [Self; 2] = [Self::Kernels, Self::Streams];

    fn themes(self) -> Vec<&'static str> {
        match self {
            Self::Kernels => Vec::from_iter(kernel::THEMES.iter().map(|theme| theme.name)),
            Self::Streams => Vec::from_iter(stream::THEMES.iter().map(|theme| theme.name)),
        }
    }

    fn theme_of(self, seed: u64) -> &'static str {
        match self {
            Self::Kernels => kernel::Theme::of(seed).0.name,
            Self::Streams => stream::Theme::of(seed).name,
        }
    }

    fn noun(self) -> &'static str {
        match self {
            Self::Kernels => "kernel",
            Self::Streams => "stream",
        }
    }
}

fn all_themes() -> BTreeSet<&'static str> {
    Kind::ALL.into_iter().flat_map(Kind::themes).collect()
}

/// How far the tests of one kind have come.
struct Progress {
    kind: Kind,
    started: u64,
    next_seed: u64,
    time: Duration,
}

/// What the jobs share.
struct Campaign<'a> {
    options: &'a Options,
    start: Instant,
    progress: Mutex<Vec<Progress>>,
    findings: Findings,
}

impl Campaign<'_> {
    /// The next test, of the kind that has had the least time.
    fn next(&self) -> Option<(Kind, u64)> {
        let Options { time, count, .. } = *self.options;
        let seconds = time.unwrap_or(if count.is_some() { u64::MAX } else { 60 });
        let has_failed = self.options.fail_fast && self.findings.count() != 0;
        if has_failed || self.start.elapsed().as_secs() >= seconds {
            return None;
        }
        let mut progress = self.progress.locked();
        let unfinished = progress
            .iter_mut()
            .filter(|it| count.is_none_or(|most| it.started < most));
        let next = unfinished.min_by_key(|it| it.time)?;
        next.started += 1;
        let seed = self.options.first_from(next.kind, next.next_seed);
        next.next_seed = seed.wrapping_add(1);
        Some((next.kind, seed))
    }

    /// One job. Returns the device's name.
    fn work(&self) -> Result<String> {
        let options = self.options;
        let mut runner = Runner::new(options.choice.driver.as_deref(), options.timeout);
        let device = runner.start()?;
        while let Some((kind, seed)) = self.next() {
            let start = Instant::now();
            let test = Test::generate(kind, seed, &device.kernels, &device.streams);
            let failure = runner.run(&test)?;
            for progress in self.progress.locked().iter_mut() {
                if progress.kind == kind {
                    progress.time += start.elapsed();
                }
            }
            let Some(failure) = failure else {
                continue;
            };
            // The failure may have left the driver, or the heap, in any state.
            runner.stop();
            if self.findings.add(kind, seed, &failure) {
                let (noun, problem) = (kind.noun(), failure.message.lines().next());
                let problem = problem.unwrap_or_default();
                eprintln!("trefoil: {noun} {seed} failed, and is being reduced: {problem}");
                let explanation = explain::explain(&mut runner, &device, test, failure)?;
                runner.stop();
                if self.findings.set_cause(kind, seed, explanation.cause) {
                    let repeat = options.repeat(kind, seed);
                    let heading = noun[..1].to_uppercase() + &noun[1..];
                    println!(
                        "{heading} {seed}: {}\n\nTo repeat it: {repeat}\n",
                        explanation.text
                    );
                }
            }
        }
        Ok(device.name)
    }
}

impl Options {
    /// The first seed from `seed` on that has the wanted theme.
    fn first_from(&self, kind: Kind, mut seed: u64) -> u64 {
        while self
            .theme
            .as_ref()
            .is_some_and(|name| name != kind.theme_of(seed))
        {
            seed = seed.wrapping_add(1);
        }
        seed
    }

    /// The command that runs one test again.
    fn repeat(&self, kind: Kind, seed: u64) -> String {
        let (only, seed) = (format!("{}s", kind.noun()), seed.to_string());
        let driver = self.choice.driver.iter().flat_map(|it| ["--driver", it]);
        let words = ["fuzz", "--only", &only, "--seed", &seed, "--count", "1"];
        command_line(words.into_iter().chain(driver))
    }

    pub fn run(self) -> Result<Verdict> {
        let mut kinds = Kind::ALL.into_iter().filter(|&kind| {
            let theme = self.theme.as_deref();
            self.only.is_none_or(|only| only == kind)
                && theme.is_none_or(|theme| kind.themes().contains(&theme))
        });
        if self.print {
            let kind = kinds.next().expect("each theme has a kind");
            let seed = self.first_from(kind, self.seed);
            let (kernels, streams) = (kernel::Target::full(), stream::Limits::full());
            println!("{}", Test::generate(kind, seed, &kernels, &streams));
            return Ok(Verdict::Pass);
        }
        let begin = |kind| Progress {
            kind,
            started: 0,
            next_seed: self.seed,
            time: Duration::ZERO,
        };
        let campaign = Campaign {
            options: &self,
            start: Instant::now(),
            progress: Mutex::new(kinds.map(begin).collect()),
            findings: Findings::new(self.reduce),
        };
        let device = in_threads(self.jobs.get(), || campaign.work())?;

        let progress = campaign.progress.locked();
        let counts = progress
            .iter()
            .map(|it| format!("{} {}s", it.started, it.kind.noun()));
        let tests = format!(
            "{} from seed {}",
            Vec::from_iter(counts).join(" and "),
            self.seed
        );
        match campaign.findings.count() {
            0 => println!("{device}: {tests} gave their results"),
            count => println!("{}{device}: {count} failed, of {tests}", campaign.findings),
        }
        Ok(Verdict::of(campaign.findings.count() == 0))
    }
}
