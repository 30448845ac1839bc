//! The work that the commands have a worker do with a capture.

use std::collections::BTreeSet;
use std::fs::File;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::protocol::Reporter;
use crate::base::child::Channel;
use crate::capture::{Ending, Reader};
use crate::tool::diff::{self, sides::Sides};
use crate::tool::drivers::Drivers;
#[cfg(feature = "mesa")]
use crate::tool::reduce::{attempts, inspect};
use crate::tool::reduce::{cut, extract};
use crate::tool::values::Tolerance;
use crate::tool::Result;

/// What a worker does with a capture.
#[derive(Serialize, Deserialize)]
pub struct Job {
    pub file: PathBuf,
    pub task: Task,
}

#[derive(Serialize, Deserialize)]
pub enum Task {
    Replay {
        driver: Option<String>,
        tolerance: Tolerance,
    },
    /// Finds the reads that depend on the order of work-groups.
    Order {
        driver: String,
    },
    Diff(diff::Comparison),
    /// Cuts one launch out, with the results that the reference gives it.
    Extract {
        sides: Sides,
        launch: u64,
        moment: extract::Moment,
    },
    /// Writes a capture that has only these commands, with the reference's results.
    Cut {
        sides: Sides,
        commands: BTreeSet<usize>,
        output: PathBuf,
    },
    /// Looks for a fault in a case's kernel.
    #[cfg(feature = "mesa")]
    Inspect {
        driver: String,
    },
    /// Tries edits of a case's kernel, in one of its calls of `launch_grid`.
    #[cfg(feature = "mesa")]
    Attempts {
        driver: String,
        piece: usize,
    },
}

impl Task {
    /// Whether the worker runs the reference in a child of its own.
    pub fn has_peer(&self) -> bool {
        match self {
            Self::Diff(diff::Comparison { sides, .. })
            | Self::Extract { sides, .. }
            | Self::Cut { sides, .. } => sides.has_library(),
            _ => false,
        }
    }
}

impl Job {
    pub fn serve(self, drivers: Drivers, parent: Channel) -> Result<()> {
        let mut reporter = Reporter { parent };
        let mut work = || {
            let mut reader = Reader::new(File::open(&self.file)?)?;
            match &self.task {
                Task::Replay { driver, tolerance } => super::play::serve(
                    drivers,
                    driver.as_deref(),
                    *tolerance,
                    &mut reader,
                    &mut reporter,
                ),
                Task::Order { driver } => {
                    super::order::serve(drivers, driver, &mut reader, &mut reporter)
                }
                Task::Cut {
                    sides,
                    commands,
                    output,
                } => cut::serve(drivers, sides, commands, output, &mut reader, &mut reporter),
                Task::Diff(comparison) => comparison.serve(drivers, &mut reader, &mut reporter),
                Task::Extract {
                    sides,
                    launch,
                    moment,
                } => extract::serve(drivers, sides, *launch, *moment, &mut reader, &mut reporter),
                #[cfg(feature = "mesa")]
                Task::Inspect { driver } => {
                    inspect::serve(drivers, driver, &mut reader, &mut reporter)
                }
                #[cfg(feature = "mesa")]
                Task::Attempts { driver, piece } => {
                    let parent = &mut reporter.parent;
                    attempts::serve(drivers, driver, *piece, &mut reader, parent)
                        .or_else(|error| Ok(parent.send(&Err::<usize, _>(error.to_string()))?))
                }
            }
            .map(|()| reader.ending())
        };
        let result: Result<Ending> = work();
        reporter.finish(result)
    }
}
