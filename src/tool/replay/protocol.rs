//! What a worker says as it goes through a capture, so that a crash or a hang has a known place.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::case::Case;
use super::job::{Job, Task};
use crate::base::child::Channel;
use crate::capture::Ending;
use crate::tool;
use crate::tool::worker::{Loss, Timeout, Worker};
use crate::tool::{about, indented, Result};

/// A launch, as the user knows it.
#[derive(Clone, Serialize, Deserialize)]
pub struct LaunchName {
    pub number: u64,
    pub kernel: String,
}

/// How far a worker has got.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Step {
    /// The latest launch.
    pub launch: Option<LaunchName>,
    /// Whether that launch is over, and this is a transfer or a build after it.
    pub is_past: bool,
    pub is_on_reference: bool,
}

impl Step {
    pub fn at(launch: LaunchName) -> Self {
        Self {
            launch: Some(launch),
            ..Self::default()
        }
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(LaunchName { number, kernel }) = &self.launch else {
            return f.write_str("before the first launch");
        };
        let after = if self.is_past { "after " } else { "" };
        write!(f, "{after}launch {number} ({kernel})")
    }
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// What the worker is about to do.
    Step(Step),
    /// The driver got the last step wrong.
    Failure(String),
    /// A note about the last step that does not count against the driver.
    Remark(String),
    /// The last launch ran, in this many nanoseconds.
    Ran(u64),
    /// A result was compared, and was right.
    Checked,
    /// The capture leaves out a launch of this kernel, for this reason.
    Omitted {
        kernel: String,
        reason: String,
    },
    Case(Box<Case>),
    Finished(Result<Ending, String>),
}

/// The worker's end.
pub struct Reporter {
    pub parent: Channel,
}

impl Reporter {
    pub fn send(&mut self, message: Message) -> Result<()> {
        Ok(self.parent.send(&message)?)
    }

    pub fn finish(mut self, result: Result<Ending>) -> Result<()> {
        self.send(Message::Finished(result.map_err(|error| error.to_string())))
    }
}

/// Has a worker do a task, and passes on its messages with the step that each is about. A crash or
/// a hang of the driver under test becomes a last `Failure`. Returns how the capture ends, if
/// `listen` went on returning true and the worker got that far.
pub fn follow(
    file: &Path,
    task: Task,
    timeout: Timeout,
    mut listen: impl FnMut(&Step, Message) -> bool,
) -> Result<Option<Ending>> {
    tool::capture::info::open(file)?;
    let has_peer = task.has_peer();
    let mut worker = Worker::start(
        &tool::Job::Play(Job {
            file: file.into(),
            task,
        }),
        timeout,
    )?;
    let mut step = Step::default();
    loop {
        match worker.receive() {
            Ok(Message::Step(next)) => {
                if has_peer {
                    // The peer's own timeout should end first, since it has the library's output.
                    let factor = if next.is_on_reference { 3 } else { 1 };
                    let seconds = timeout.seconds.saturating_mul(factor);
                    worker.set_timeout(Timeout { seconds })?;
                }
                step = next;
            }
            Ok(Message::Finished(result)) => return Ok(Some(result.map_err(about(file))?)),
            Ok(message) => {
                if !listen(&step, message) {
                    return Ok(None);
                }
            }
            Err(loss) => {
                let advice = if matches!(loss, Loss::Hang(_)) {
                    "; if it is only slow, raise --timeout"
                } else {
                    ""
                };
                let details = format!("{loss}{advice}\n{}", indented(&worker.take_output(), 2));
                if step.is_on_reference {
                    fail!("{step}: the reference {}", details.trim_end());
                }
                listen(
                    &step,
                    Message::Failure(format!("the driver {}", details.trim_end())),
                );
                return Ok(None);
            }
        }
    }
}
