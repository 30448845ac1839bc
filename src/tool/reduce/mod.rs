//! `trefoil reduce`: the smallest case that can be found in which the driver still goes wrong.

#[cfg(feature = "mesa")]
pub mod attempts;
#[cfg(feature = "mesa")]
mod candidate;
mod commands;
mod cures;
pub mod cut;
#[cfg(feature = "mesa")]
mod excuse;
pub mod extract;
#[cfg(feature = "mesa")]
pub mod inspect;
#[cfg(feature = "mesa")]
mod intercepted;
#[cfg(feature = "mesa")]
mod judge;
#[cfg(feature = "mesa")]
mod launch_state;
mod listing;
#[cfg(feature = "mesa")]
mod shrink;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anstream::println;

use crate::capture::Object;
use crate::tool::capture::info::sizes;
use crate::tool::diff::findings::first_failure;
use crate::tool::diff::sides::Sides;
use crate::tool::export;
use crate::tool::replay::case::Case;
use crate::tool::replay::protocol::Failure;
use crate::tool::worker::Timeout;
use crate::tool::{about, Result, Verdict};
#[cfg(feature = "mesa")]
pub use excuse::excuse;
use extract::Moment;

/// Inputs are not worth shortening below this many bytes.
const SHORT: usize = 256;

/// Shrink a capture to the instruction or the few commands that go wrong, and export them
#[derive(clap::Args)]
pub struct Options {
    /// The capture
    file: PathBuf,
    /// The launch's number. By default, the first command that goes wrong is taken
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
    pub output: Option<PathBuf>,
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

/// Why a launch that goes wrong does not show that the driver is at fault.
#[cfg_attr(
    not(feature = "mesa"),
    expect(dead_code, reason = "it takes the interpreter")
)]
pub enum Excuse {
    /// A fault in the kernel, which explains it.
    Fault(String),
    /// Something in the kernel that may explain it.
    Doubt(String),
}

/// How far a launch has been reduced.
#[derive(PartialEq, Eq)]
pub enum Reduced {
    NotAlone,
    ToLaunch,
    ToInstruction,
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

/// Only Mesa's compiler gives shaders that can be interpreted.
#[cfg(not(feature = "mesa"))]
pub fn excuse(_: &Path, _: &Sides, _: u64, _: Option<&Failure>) -> Result<Option<Excuse>> {
    Ok(None)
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
    /// Reduces the launch that has failed, or if it takes more than that, the commands up to it.
    pub fn reduce(&self, file: &Path, failure: &Failure) -> Result<Reduced> {
        if let Some(launch) = failure.step.current_launch() {
            let reduced = self.reduce_launch(file, launch.number)?;
            if reduced != Reduced::NotAlone {
                return Ok(reduced);
            }
            println!("Launch {} does not differ on its own.", launch.number);
        }
        let directory = tempfile::tempdir()?;
        let scratch = directory.path().join("commands");
        let output = self.output.as_ref().unwrap_or(&scratch);
        let time = Duration::from_secs(self.time.into());
        commands::reduce(file, &self.sides, failure, output, time)?;
        if self.c.is_some() || self.test.is_some() || self.piglit.is_some() {
            fail!("--c, --test and --piglit can hold only one launch; -o can hold this case");
        }
        Ok(Reduced::NotAlone)
    }

    fn reduce_launch(&self, file: &Path, number: u64) -> Result<Reduced> {
        let start = Instant::now();
        let time = Duration::from_secs(self.time.into());
        let mut case = extract::case(file, &self.sides, number, Moment::After)?;
        let directory = tempfile::tempdir()?;
        let scratch = directory.path().join("case");
        let failure_of = |case: &Case| -> Result<_> {
            case.save(&scratch)?;
            let failure = first_failure(&scratch, &self.sides, None)?;
            Ok(failure.filter(|it| it.step.current_launch().is_some()))
        };
        let Some(failure) = failure_of(&case)? else {
            return Ok(Reduced::NotAlone);
        };
        let before = sizes(case.launch.global, case.launch.dimensions);

        // A change that makes the reference fail is rejected, like one that hides the bug.
        let fails = |case: &Case| {
            start.elapsed() < time / 2
                && matches!(failure_of(case), Ok(Some(new)) if new.symptom == failure.symptom)
        };
        shrink_grid(&mut case, &fails);
        shrink_inputs(&mut case, &fails);
        let failure = failure_of(&case)?.unwrap_or(failure);
        let case = extract::case(&scratch, &self.sides, number, Moment::After)?;
        let after = sizes(case.launch.global, case.launch.dimensions);
        println!(
            "launch {number} ({}), reduced from {before} work-items to {after}: {}",
            case.signature.name, failure.text
        );

        let Sides {
            driver, timeout, ..
        } = &self.sides;
        let culprit = find_instruction(&scratch, driver, *timeout, start + time);
        match &culprit {
            Ok(culprit) => println!("{}", culprit.report),
            Err(reason) => println!("The kernel stays as it is, since {reason}"),
        }
        self.export(&case)?;
        Ok(culprit.map_or(Reduced::ToLaunch, |_| Reduced::ToInstruction))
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
        let Self {
            file,
            launch,
            reduction,
        } = self;
        reduction.sides.check_distinct()?;
        if let Some(number) = launch {
            if reduction.reduce_launch(&file, number)? != Reduced::NotAlone {
                return Ok(Verdict::Pass);
            }
        }
        let failure = first_failure(&file, &reduction.sides, None)?;
        let failed_launch = failure.as_ref().and_then(|it| it.step.current_launch());
        if let Some(number) = launch.filter(|&it| Some(it) != failed_launch.map(|it| it.number)) {
            fail!("launch {number} does not differ on its own, and is not the first that differs");
        }
        let failure = failure.ok_or("no command differs, so there is nothing to reduce")?;
        reduction.reduce(&file, &failure)?;
        Ok(Verdict::Pass)
    }
}
