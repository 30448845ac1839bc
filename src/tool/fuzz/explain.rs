//! From a test that fails to the least that makes it fail: an instruction, or a few pipe calls.

use std::time::{Duration, Instant};

use super::findings::Cause;
use super::runner::{Failure, Opened, Runner, Symptom, Test};
use crate::tool::reduce::{find_instruction, Culprit};
use crate::tool::rerun::{pipe_calls, utf8, with_item};
use crate::tool::{indented, Result};

/// How long each of the two stages may take. Each attempt is a compile, and perhaps a hang.
const SHRINKING_TIME: Duration = Duration::from_secs(120);

pub struct Explanation {
    pub cause: Cause,
    pub text: String,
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
            paragraphs.push(pipe_calls(|it| runner.run_with(&test, it).map(drop))?);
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
