//! `trefoil blame`: `capture`, `diff` and `reduce` in one.

use std::path::Path;

use anstream::println;

use super::capture::Recording;
use super::diff::findings::{Conclusion, Findings, Gap};
use super::diff::sides::Sides;
use super::diff::Comparison;
use super::reduce::{Reduced, Reduction};
use super::replay::Playback;
use super::{Result, Verdict};

/// Run an application, and find the instruction or the commands that cause its first wrong result
#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    reduction: Reduction,
    #[command(flatten)]
    conclusion: Conclusion,
    #[command(flatten)]
    recording: Recording,
}

/// A comparison waits for each command, so it misses a fault that needs several to be under way.
/// The application has then read something else than a replay on the same driver does.
fn unrepeated_read(file: &Path, sides: &Sides) -> Result<Option<Gap>> {
    let driver = Some(sides.driver.clone());
    let mut playback = Playback::of(file, driver, sides.tolerance, sides.timeout, &[])?;
    playback.discount(file, sides.linked_driver(), sides.timeout);
    Ok(playback.failures.first().map(|failure| Gap {
        what: format!("A replay on the same driver is not what the application got: {failure}"),
        advice: "Run the application with RUSTICL_DEBUG=sync, and with TREFOIL_DEBUG=strict. If \
                 that cures it, suspect the driver's barriers and flushes, or a race between the \
                 application's queues.",
    }))
}

fn blame(reduction: &mut Reduction, recording: &Recording, findings: &mut Findings) -> Result<()> {
    let sides = reduction.sides.clone();
    sides.check_distinct()?;
    let directory = tempfile::Builder::new()
        .prefix("trefoil-blame-")
        .tempdir_in(std::env::current_dir()?)?;
    let first = directory.path().join("application.cap");
    let problem = recording.make(&first, Some(&sides.driver), Some(sides.timeout))?;
    let directory = directory.keep();
    println!("The capture is kept in {}.", directory.display());
    findings.files.insert("capture", first);

    // Each process of the application has a file of its own.
    let entries = std::fs::read_dir(&directory)?.map(|entry| Ok(entry?.path()));
    let mut files = entries.collect::<Result<Vec<_>>>()?;
    files.sort();
    for file in &files {
        let comparison = Comparison {
            sides: sides.clone(),
            pictures: None,
            commands: None,
        };
        findings.compare(file, comparison, |_| false)?;
        if findings.blames_application() || !findings.failures.is_empty() {
            findings.files.insert("capture", file.clone());
        }
        if findings.blames_application() {
            return Ok(());
        }
        if let Some(failure) = findings.failures.first() {
            let output = reduction
                .output
                .get_or_insert(directory.join("reduced.cap"))
                .clone();
            // The interpreter may be able to judge the smaller case.
            if reduction.reduce(file, failure)? == Reduced::ToInstruction {
                findings.excuse = None;
            }
            println!("The reduced case is {}.", output.display());
            findings.files.insert("reduced", output);
            return Ok(());
        }
    }

    findings.gaps.extend(problem.map(|problem| Gap {
        what: format!("No command that was compared explains this: {problem}."),
        advice: "The two sides share Trefoil's compiler unless --reference is another OpenCL \
                 library, so try one. For a bug in a fused operation, add --contract.",
    }));
    for file in &files {
        findings.gaps.extend(unrepeated_read(file, &sides)?);
    }
    Ok(())
}

impl Options {
    pub fn run(mut self) -> Result<Verdict> {
        self.conclusion
            .of(|findings| blame(&mut self.reduction, &self.recording, findings))
    }
}
