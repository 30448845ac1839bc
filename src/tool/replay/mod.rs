//! The commands that make and use captures.

mod arithmetic;
mod blame;
mod case;
mod contents;
mod diff;
mod export_c;
mod export_piglit;
mod extract;
mod info;
mod peer;
mod pictures;
mod player;
mod protocol;
mod record;
mod reduce;
mod rig;
mod shrink;
mod sides;
mod trials;
mod types;
mod verify;

use std::fs::File;
use std::path::{Path, PathBuf};

use protocol::Reporter;
use serde::{Deserialize, Serialize};

use super::drivers::Drivers;
use super::{about, Result, Verdict};
use crate::base::child::Channel;
use crate::capture::{Ending, Reader};

#[derive(clap::Subcommand)]
pub(super) enum Command {
    Capture(record::Options),
    Info(info::Options),
    Replay(verify::Options),
    Diff(diff::Options),
    Reduce(reduce::Options),
    Blame(blame::Options),
}

impl Command {
    pub fn run(self) -> Result<Verdict> {
        match self {
            Self::Capture(options) => options.run(),
            Self::Info(options) => options.run(),
            Self::Replay(options) => options.run(),
            Self::Diff(options) => options.run(),
            Self::Reduce(options) => options.run(),
            Self::Blame(options) => options.run(),
        }
    }
}

#[derive(Clone, Copy, clap::Args, Serialize, Deserialize)]
pub(super) struct Tolerance {
    /// How many units in the last place floats may differ by. Integers must be equal
    #[arg(long, value_name = "N", default_value_t = 16)]
    ulp: u64,
}

/// What a worker does with a capture.
#[derive(Serialize, Deserialize)]
pub(super) struct Job {
    file: PathBuf,
    task: Task,
}

#[derive(Serialize, Deserialize)]
enum Task {
    Replay {
        driver: Option<String>,
        tolerance: Tolerance,
    },
    Diff(diff::Comparison),
    /// Cuts one launch out, with the results that the reference gives it.
    Extract {
        sides: sides::Sides,
        launch: u64,
    },
    /// Tries edits of a case's kernel, in one of its calls of `launch_grid`.
    Trials {
        driver: String,
        piece: usize,
    },
}

impl Job {
    pub fn serve(self, drivers: Drivers, parent: Channel) -> Result<()> {
        let mut reporter = Reporter { parent };
        let mut work = || {
            let mut reader = Reader::new(File::open(&self.file)?)?;
            match &self.task {
                Task::Replay { driver, tolerance } => verify::serve(
                    drivers,
                    driver.as_deref(),
                    *tolerance,
                    &mut reader,
                    &mut reporter,
                ),
                Task::Diff(comparison) => comparison.serve(drivers, &mut reader, &mut reporter),
                Task::Extract { sides, launch } => {
                    extract::serve(drivers, sides, *launch, &mut reader, &mut reporter)
                }
                Task::Trials { driver, piece } => {
                    let parent = &mut reporter.parent;
                    trials::serve(drivers, driver, *piece, &mut reader, parent)
                        .or_else(|error| Ok(parent.send(&Err::<usize, _>(error.to_string()))?))
                }
            }
            .map(|()| reader.ending())
        };
        let result: Result<Ending> = work();
        reporter.finish(result)
    }
}

fn open(path: &Path) -> Result<Reader> {
    Ok(File::open(path)
        .and_then(Reader::new)
        .map_err(about(path))?)
}

/// Tells the user of a capture that is not complete.
fn remark(ending: Ending) -> Option<&'static str> {
    match ending {
        Ending::Complete => None,
        Ending::Interrupted => {
            Some("The application did not exit: it crashed, was killed, or is still running.")
        }
        Ending::Truncated => Some("The file has lost its end."),
    }
}

/// `64x8`, with as many axes as the launch has.
fn sizes(sizes: [u64; 3], dimensions: u8) -> String {
    sizes
        .iter()
        .take(dimensions.into())
        .map(u64::to_string)
        .collect::<Vec<_>>()
        .join("x")
}
