//! `trefoil reduce`: the smallest case that can be found in which a launch still goes wrong.

#[cfg(feature = "mesa")]
pub mod attempts;
#[cfg(feature = "mesa")]
mod candidate;
pub mod extract;
#[cfg(feature = "mesa")]
mod judge;
#[cfg(feature = "mesa")]
mod launch_state;
#[cfg(feature = "mesa")]
mod shrink;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anstream::println;

use crate::capture::Object;
use crate::tool::capture::info::sizes;
use crate::tool::diff::sides::Sides;
use crate::tool::diff::Comparison;
use crate::tool::export;
use crate::tool::replay::case::Case;
use crate::tool::replay::job::Task;
use crate::tool::replay::protocol::{follow, Message};
use crate::tool::worker::Timeout;
use crate::tool::{about, Result, Verdict};

/// Inputs are not worth shortening below this many bytes.
const SHORT: usize = 256;

/// Cut out a launch that differs, shrink it to the instruction that goes wrong, and export it
#[derive(clap::Args)]
pub struct Options {
    /// The capture
    file: PathBuf,
    /// The launch's number. By default, the first that differs
    #[arg(long, value_name = "N")]
    launch: Option<u64>,
    #[command(flatten)]
    reduction: Reduction,
}

#[derive(clap::Args)]
pub struct Reduction {
    #[command(flatten)]
    pub sides: Sides,
    /// Stop shrinking after this long, and report the smallest case so far
    #[arg(long, value_name = "SECONDS", default_value_t = 240)]
    time: u32,
    /// Write the case as a capture
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write it as OpenCL C with its arguments and results in a header, for `trefoil run FILE`
    #[arg(long, value_name = "FILE")]
    test: Option<PathBuf>,
    /// Write it as a test for piglit's cl-program-tester, whose name should end in .cl
    #[arg(long, value_name = "FILE")]
    piglit: Option<PathBuf>,
    /// Write it as a C program that needs only OpenCL
    #[arg(long, value_name = "FILE")]
    c: Option<PathBuf>,
}

/// What `diff` says of a launch.
struct Failure {
    launch: u64,
    text: String,
}

impl Failure {
    /// Whether two failures are of one kind: a difference, a refusal, a crash or a hang.
    fn is_like(&self, other: &Self) -> bool {
        ["it differs", "it did not run", "the driver crashed"]
            .iter()
            .all(|start| self.text.starts_with(start) == other.text.starts_with(start))
    }
}

/// What the search of a kernel's NIR has found.
pub struct Culprit {
    /// The passes without which it is right, or else the instruction that goes wrong, if known.
    pub summary: Option<String>,
    pub report: String,
}

/// Shrinks the kernel of a capture's first launch to the instruction that the driver gets wrong.
/// An interpreter judges the results, so it needs no reference. Fails with the reason if no
/// instruction is at fault.
#[cfg(feature = "mesa")]
pub fn find_instruction(
    file: &Path,
    driver: &str,
    timeout: Timeout,
    deadline: Instant,
) -> Result<Culprit> {
    let search = shrink::Search::run(file, driver, timeout, deadline)?;
    Ok(Culprit {
        summary: search.summary(),
        report: search.to_string(),
    })
}

#[cfg(not(feature = "mesa"))]
pub fn find_instruction(_: &Path, _: &str, _: Timeout, _: Instant) -> Result<Culprit> {
    fail!("the driver's compiler is not Trefoil's")
}

/// Keeps a change to a case if the case still fails with it, and says whether it was kept.
fn attempt(case: &mut Case, fails: &dyn Fn(&Case) -> bool, change: impl FnOnce(&mut Case)) -> bool {
    let mut smaller = case.clone();
    change(&mut smaller);
    let still_fails = fails(&smaller);
    if still_fails {
        *case = smaller;
    }
    still_fails
}

/// Halves the number of work-groups along each axis, for as long as the case fails.
fn shrink_grid(case: &mut Case, fails: &dyn Fn(&Case) -> bool) {
    for axis in 0..usize::from(case.launch.dimensions) {
        loop {
            let local = case.launch.local[axis];
            let lower = case.launch.global[axis].div_ceil(local) / 2 * local;
            let keep_lower = |case: &mut Case| case.launch.global[axis] = lower;
            // An offset keeps the global ids of the upper half, though not its work-group ids.
            let keep_upper = |case: &mut Case| {
                case.launch.global[axis] -= lower;
                case.launch.offset[axis] += lower;
            };
            let has_shrunk = lower != 0
                && (attempt(case, fails, keep_lower) || attempt(case, fails, keep_upper));
            if !has_shrunk {
                break;
            }
        }
    }
}

/// Zeroes more and more of the end of each input, for as long as the case fails.
fn shrink_inputs(case: &mut Case, fails: &dyn Fn(&Case) -> bool) {
    for id in Vec::from_iter(case.objects.keys().copied()) {
        let contents = &case.objects[&id];
        if matches!(contents.object, Object::Globals { .. }) {
            continue;
        }
        let last_used = contents.before.iter().rposition(|&byte| byte != 0);
        let mut kept = last_used.unwrap_or(0);
        while kept > SHORT {
            kept /= 8;
            let zero_end = |case: &mut Case| {
                if let Some(contents) = case.objects.get_mut(&id) {
                    contents.before[kept / 16 * 16..].fill(0);
                }
            };
            if !attempt(case, fails, zero_end) {
                break;
            }
        }
    }
}

impl Reduction {
    /// The first launch that goes wrong.
    fn first_failure(&self, file: &Path) -> Result<Option<Failure>> {
        let task = Task::Diff(Comparison {
            sides: self.sides.clone(),
            pictures: None,
        });
        let mut found = None;
        follow(file, task, self.sides.timeout, |step, message| {
            if let (Message::Failure(text), Some(launch)) = (message, &step.launch) {
                found = Some(Failure {
                    launch: launch.number,
                    text,
                });
            }
            found.is_none()
        })?;
        Ok(found)
    }

    fn extract(&self, file: &Path, launch: u64) -> Result<Case> {
        let mut case = None;
        follow(
            file,
            Task::Extract {
                sides: self.sides.clone(),
                launch,
            },
            self.sides.timeout,
            |_, message| {
                if let Message::Case(found) = message {
                    case = Some(*found);
                }
                case.is_none()
            },
        )?;
        Ok(case.ok_or("the reference crashed before it had started")?)
    }

    pub fn first_wrong_launch(&self, file: &Path) -> Result<Option<u64>> {
        Ok(self.first_failure(file)?.map(|failure| failure.launch))
    }

    pub fn reduce(&self, file: &Path, number: u64) -> Result<()> {
        let start = Instant::now();
        let time = Duration::from_secs(self.time.into());
        let mut case = self.extract(file, number)?;
        let directory = tempfile::tempdir()?;
        let scratch = directory.path().join("case");
        let failure_of = |case: &Case| {
            case.save(&scratch)?;
            self.first_failure(&scratch)
        };
        let Some(failure) = failure_of(&case)? else {
            fail!(
                "launch {number} does not differ on its own; if it does in the capture, the \
                 driver keeps something from an earlier one"
            );
        };
        let before = sizes(case.launch.global, case.launch.dimensions);

        // A change that makes the reference fail is rejected, like one that hides the bug.
        let fails = |case: &Case| {
            start.elapsed() < time / 2
                && matches!(failure_of(case), Ok(Some(new)) if new.is_like(&failure))
        };
        shrink_grid(&mut case, &fails);
        shrink_inputs(&mut case, &fails);
        let failure = failure_of(&case)?.unwrap_or(failure);
        let case = self.extract(&scratch, number)?;
        let after = sizes(case.launch.global, case.launch.dimensions);
        println!(
            "launch {number} ({}), reduced from {before} work-items to {after}: {}",
            case.signature.name, failure.text
        );

        match find_instruction(
            &scratch,
            &self.sides.driver,
            self.sides.timeout,
            start + time,
        ) {
            Ok(culprit) => println!("{}", culprit.report),
            Err(reason) => println!("The kernel stays as it is, since {reason}"),
        }
        self.export(&case)
    }

    fn export(&self, case: &Case) -> Result<()> {
        if let Some(path) = &self.output {
            case.save(path)?;
        }
        let export = |path: &Path, text: Result<String>| {
            std::fs::write(path, text.map_err(about(path))?).map_err(about(path))
        };
        let ulp = self.sides.tolerance.ulp;
        if let Some(path) = &self.c {
            export(path, export::c::program(case, ulp))?;
        }
        if let Some(path) = &self.test {
            export(path, export::kernel_test::test(case, ulp))?;
        }
        if let Some(path) = &self.piglit {
            export(path, export::piglit::test(case, ulp))?;
        }
        Ok(())
    }
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        self.reduction.sides.check_distinct()?;
        let number = match self.launch {
            Some(number) => Some(number),
            None => self.reduction.first_wrong_launch(&self.file)?,
        };
        let number = number.ok_or("no launch differs, so there is nothing to reduce")?;
        self.reduction.reduce(&self.file, number)?;
        Ok(Verdict::Pass)
    }
}
