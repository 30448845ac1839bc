//! `trefoil reduce`: the smallest case that can be found in which a launch still goes wrong.

use std::path::{Path, PathBuf};

use anstream::println;

use super::case::Case;
use super::diff::{Comparison, Sides};
use super::protocol::{follow, Message};
use super::{export_c, export_piglit, sizes, Task};
use crate::capture::Object;
use crate::tool::worker::Timeout;
use crate::tool::{about, Result, Verdict};

/// Inputs are not worth shortening below this many bytes.
const SHORT: usize = 256;

/// Cut out a launch that differs, shrink it, and export it for a bug report
#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("results").required(true).multiple(true))]
pub(in crate::tool) struct Options {
    /// The capture
    file: PathBuf,
    #[command(flatten)]
    sides: Sides,
    /// The launch's number. By default, the first that differs
    #[arg(long, value_name = "N")]
    launch: Option<u64>,
    /// Write the case as a capture
    #[arg(short, long, value_name = "FILE", group = "results")]
    output: Option<PathBuf>,
    /// Write it as a test for piglit's cl-program-tester, whose name should end in .cl
    #[arg(long, value_name = "FILE", group = "results")]
    piglit: Option<PathBuf>,
    /// Write it as a C program that needs only OpenCL
    #[arg(long, value_name = "FILE", group = "results")]
    c: Option<PathBuf>,
    #[command(flatten)]
    timeout: Timeout,
}

/// Whether two faults are of one kind: a difference, a refusal, a crash or a hang.
fn are_alike(a: &str, b: &str) -> bool {
    let kind = |fault: &str| {
        ["it differs", "it did not run", "the driver crashed"]
            .iter()
            .position(|start| fault.starts_with(start))
    };
    kind(a) == kind(b)
}

impl Options {
    /// The number of the first launch that goes wrong, and how it does.
    fn first_fault(&self, file: &Path) -> Result<Option<(u64, String)>> {
        let mut found = None;
        follow(
            file,
            Task::Diff(Comparison {
                sides: self.sides.clone(),
                pictures: None,
            }),
            self.timeout,
            |step, message| {
                if let (Message::Fault(text), Some((number, _))) = (message, &step.launch) {
                    found = Some((*number, text));
                }
                found.is_none()
            },
        )?;
        Ok(found)
    }

    fn extract(&self, file: &Path, launch: u64) -> Result<Case> {
        let mut case = None;
        follow(
            file,
            Task::Extract {
                reference: self.sides.reference.clone(),
                launch,
            },
            self.timeout,
            |_, message| {
                if let Message::Case(found) = message {
                    case = Some(*found);
                }
                case.is_none()
            },
        )?;
        Ok(case.ok_or("the reference crashed before it had started")?)
    }

    /// Halves the groups along each axis, and then zeroes the ends of inputs, for as long as `fails` holds.
    fn shrink(mut case: Case, fails: impl Fn(&Case) -> bool) -> Case {
        let attempt = |case: &mut Case, change: &dyn Fn(&mut Case)| {
            let mut smaller = case.clone();
            change(&mut smaller);
            fails(&smaller).then(|| *case = smaller).is_some()
        };
        for axis in 0..case.launch.dimensions.into() {
            loop {
                let (global, local): (u64, u64) =
                    (case.launch.global[axis], case.launch.local[axis]);
                let lower = global.div_ceil(local) / 2 * local;
                let keep_lower = |case: &mut Case| case.launch.global[axis] = lower;
                // An offset keeps the global ids of the upper half, though not its group ids.
                let keep_upper = |case: &mut Case| {
                    (case.launch.global[axis], case.launch.offset[axis]) =
                        (global - lower, case.launch.offset[axis] + lower)
                };
                if lower == 0
                    || !attempt(&mut case, &keep_lower) && !attempt(&mut case, &keep_upper)
                {
                    break;
                }
            }
        }
        for id in Vec::from_iter(
            case.objects
                .iter()
                .filter(|entry| !matches!(entry.1.object, Object::Globals { .. }))
                .map(|entry| *entry.0),
        ) {
            let mut kept = case.objects[&id]
                .before
                .iter()
                .rposition(|&byte| byte != 0)
                .unwrap_or(0);
            while kept > SHORT
                && attempt(&mut case, &|case| {
                    _ = case
                        .objects
                        .entry(id)
                        .and_modify(|contents| contents.before[kept / 8 / 16 * 16..].fill(0))
                })
            {
                kept /= 8;
            }
        }
        case
    }

    pub fn run(self) -> Result<Verdict> {
        let Some(number) = self.launch.map_or_else(
            || {
                self.first_fault(&self.file)
                    .map(|found| found.map(|fault| fault.0))
            },
            |number| Ok(Some(number)),
        )?
        else {
            fail!("no launch differs, so there is nothing to reduce");
        };
        let (case, folder) = (self.extract(&self.file, number)?, tempfile::tempdir()?);
        let scratch = folder.path().join("case");
        let fault_of = |case: &Case| {
            case.save(&scratch)
                .and_then(|()| self.first_fault(&scratch))
        };
        let Some((_, fault)) = fault_of(&case)? else {
            fail!("launch {number} does not differ on its own; if it does in the capture, the driver keeps something from an earlier one");
        };
        let before = sizes(case.launch.global, case.launch.dimensions);

        // A change that the reference cannot stand is no better than one that hides the fault.
        let case = Self::shrink(case, |case| {
            fault_of(case).is_ok_and(|found| found.is_some_and(|found| are_alike(&found.1, &fault)))
        });
        let fault = fault_of(&case)?.map_or(fault, |found| found.1);
        let case = self.extract(&scratch, number)?;
        println!(
            "launch {number} ({}), reduced from {before} items to {}: {fault}",
            case.signature.name,
            sizes(case.launch.global, case.launch.dimensions)
        );

        if let Some(path) = &self.output {
            case.save(path)?;
        }
        for (path, export) in [
            (
                &self.c,
                export_c::program as fn(&Case, u64) -> Result<String>,
            ),
            (&self.piglit, export_piglit::test),
        ] {
            if let Some(path) = path {
                std::fs::write(
                    path,
                    export(&case, self.sides.tolerance.ulp).map_err(about(path))?,
                )
                .map_err(about(path))?;
            }
        }
        Ok(Verdict::Good)
    }
}
