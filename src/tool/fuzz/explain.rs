//! From a test that fails to the least that makes it fail: an instruction, or a few pipe calls.

use std::path::Path;
use std::time::{Duration, Instant};

use super::findings::Cause;
use super::runner::{Failure, Opened, Runner, Symptom, Test};
use crate::tool::reduce::{find_instruction, Culprit};
use crate::tool::{indented, Result};

/// How long each of the two stages may take. Each attempt is a compile, and perhaps a hang.
const SHRINKING_TIME: Duration = Duration::from_secs(120);
/// At most so many lines from the end of a trace are shown.
const TRACE_LINES: usize = 200;

pub struct Explanation {
    pub cause: Cause,
    pub text: String,
}

/// The value of a variable that holds a list, with one more item.
fn with_item(variable: &str, item: &str) -> String {
    format!("{item},{}", std::env::var(variable).unwrap_or_default())
}

fn utf8(path: &Path) -> Result<&str> {
    Ok(path
        .to_str()
        .ok_or("the temporary directory's name is not UTF-8")?)
}

/// The pipe calls that a stream makes.
fn trace(runner: &mut Runner, test: &Test) -> Result<String> {
    let file = tempfile::NamedTempFile::new()?;
    let layers = with_item("TREFOIL_LAYERS", "trace");
    let variables = [
        ("TREFOIL_LAYERS", &*layers),
        ("TREFOIL_TRACE", utf8(file.path())?),
    ];
    runner.run_with(test, &variables)?;
    let text = std::fs::read_to_string(&file)?;
    let lines = Vec::from_iter(text.lines());
    let (skipped, shown) = lines.split_at(lines.len().saturating_sub(TRACE_LINES));
    let heading = match skipped.len() {
        0 => "It makes these pipe calls:".into(),
        count => format!("After {count} more lines, it makes these pipe calls:"),
    };
    Ok(format!("{heading}\n\n{}", indented(&shown.join("\n"), 4)))
}

/// Captures a kernel's launch, and has `reduce` find what goes wrong in it.
fn blame(runner: &mut Runner, driver: &str, test: &Test) -> Result<Culprit> {
    let directory = tempfile::tempdir()?;
    let file = directory.path().join("kernel.cap");
    runner.run_with(test, &[("TREFOIL_CAPTURE", utf8(&file)?)])?;
    find_instruction(
        &file,
        driver,
        runner.timeout,
        Instant::now() + SHRINKING_TIME,
    )
}

pub fn explain(
    runner: &mut Runner,
    device: &Opened,
    test: Test,
    mut failure: Failure,
) -> Result<Explanation> {
    let symptom = failure.symptom;
    let is_alike = |again: &Failure| again.symptom == symptom;
    if !runner.run(&test)?.is_some_and(|again| is_alike(&again)) {
        let summary = "no failure in a new process, so suspect a race or an earlier test";
        return Ok(Explanation {
            cause: Cause::new(summary),
            text: format!("{failure}\n\nIt is not reduced, since there is {summary}."),
        });
    }

    let start = Instant::now();
    let test = test.shrink(|smaller| {
        let outcome = (start.elapsed() < SHRINKING_TIME).then(|| runner.run(smaller));
        let again = outcome.and_then(Result::ok).flatten().filter(is_alike);
        again.map(|again| failure = again).is_some()
    });

    let source = test.to_string();
    let mut paragraphs = vec![failure.to_string(), indented(&source, 4)];
    let verb = if symptom == Symptom::Hang {
        "a hang"
    } else {
        "a wrong result"
    };
    let cause = match &test {
        Test::Stream(stream) => {
            paragraphs.push(trace(runner, &test)?);
            let strict = with_item("TREFOIL_DEBUG", "strict");
            if symptom != Symptom::Hang
                && runner
                    .run_with(&test, &[("TREFOIL_DEBUG", &strict)])?
                    .is_none()
            {
                let hint = "It passes with TREFOIL_DEBUG=strict, which unbinds everything after each launch.";
                paragraphs.push(hint.into());
            }
            Cause::new(format!("{verb} from {}", stream.outline()))
        }
        Test::Kernel(_) => {
            let culprit = match symptom {
                Symptom::Wrong | Symptom::Crash => Some(blame(runner, &device.driver, &test)),
                _ => None,
            };
            let mut summary = None;
            match culprit {
                Some(Ok(culprit)) => {
                    paragraphs.push(culprit.report);
                    summary = culprit.summary;
                }
                Some(Err(reason)) => {
                    paragraphs.push(format!("No instruction is named, since {reason}"))
                }
                None => {}
            }
            match summary {
                Some(summary) => Cause::new(format!("{verb} from {summary}")),
                // Only the same kernel is then known to have the same cause.
                None => Cause {
                    summary: format!("{verb} from no one instruction"),
                    details: vec![source],
                },
            }
        }
    };
    Ok(Explanation {
        cause,
        text: paragraphs.join("\n\n"),
    })
}
