//! What a worker says as it goes through a capture, so that a crash or a hang has a known place.

use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use serde::{Deserialize, Serialize};
use signal_hook::consts::SIGKILL;

use super::case::Case;
use super::job::{Job, Task};
use super::player::Player;
use crate::base::child::Channel;
use crate::capture::{Ending, Record};
use crate::tool;
use crate::tool::worker::{Loss, Timeout, Worker};
use crate::tool::{about, indented, Result};

/// A launch, as the user knows it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LaunchName {
    pub number: u64,
    pub kernel: String,
}

impl std::fmt::Display for LaunchName {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "launch {} ({})", self.number, self.kernel)
    }
}

/// How far a worker has got.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Step {
    /// The latest transfer or launch, counting both from 1.
    pub command: usize,
    /// The latest launch.
    pub launch: Option<LaunchName>,
    /// Whether that launch is over, and this is a transfer or a build after it.
    pub is_past: bool,
    pub is_on_reference: bool,
}

impl Step {
    /// Goes on to a record, and says whether that is a command.
    pub fn advance(&mut self, record: &Record, player: &Player) -> Result<bool> {
        self.is_past = !matches!(record, Record::Launch(_));
        if let Record::Launch(launch) = record {
            self.launch = Some(player.name_of(launch)?);
        }
        self.command += usize::from(record.is_command());
        Ok(record.is_command())
    }

    /// The launch that is under way.
    pub fn current_launch(&self) -> Option<&LaunchName> {
        self.launch.as_ref().filter(|_| !self.is_past)
    }
}

impl std::fmt::Display for Step {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(launch) = &self.launch else {
            return f.write_str("before the first launch");
        };
        let after = if self.is_past { "after " } else { "" };
        write!(f, "{after}{launch}")
    }
}

/// How a driver goes wrong. A reduced case must go wrong in the same way.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Symptom {
    WrongLaunch,
    /// Memory does not hold what it should.
    WrongBytes,
    Error,
    Crash,
    Hang,
}

/// Something in a kernel that leaves its result undefined.
#[cfg(feature = "mesa")]
#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub text: String,
    pub kind: FaultKind,
}

#[cfg(feature = "mesa")]
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FaultKind {
    BadWrite,
    BadRead,
    /// A race, or a read of memory that is not set.
    UnknownValue,
}

#[derive(Serialize, Deserialize)]
pub enum Message {
    /// What the worker is about to do.
    Step(Step),
    /// The driver got the last step wrong.
    Failure(Symptom, String),
    /// The last step's result cannot be compared, for this reason.
    Undecided(String),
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
    #[cfg(feature = "mesa")]
    Fault(Fault),
    Finished(Result<Ending, String>),
}

impl Message {
    pub fn did_not_run(error: impl std::fmt::Display) -> Self {
        Self::Failure(Symptom::Error, format!("it did not run: {error}"))
    }
}

/// What the driver got wrong, and where.
pub struct Failure {
    pub step: Step,
    pub symptom: Symptom,
    pub text: String,
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: {}", self.step, self.text)
    }
}

/// The error when it is the reference that crashes or hangs.
#[derive(Debug)]
pub struct LostReference {
    pub step: Step,
    details: String,
}

impl std::fmt::Display for LostReference {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}: the reference {}", self.step, self.details)
    }
}

impl std::error::Error for LostReference {}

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
    variables: &[(&str, &str)],
    mut listen: impl FnMut(&Step, Message) -> bool,
) -> Result<Option<Ending>> {
    tool::capture::info::open(file)?;
    let has_peer = task.has_peer();
    let file_and_task = Job {
        file: file.into(),
        task,
    };
    let mut worker = Worker::start_with(&tool::Job::Play(file_and_task), timeout, variables)?;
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
            Err(Loss::Crash(status)) if status.signal() == Some(SIGKILL) => {
                fail!("{step}: the worker was killed, perhaps for lack of memory")
            }
            Err(loss) => {
                let (symptom, advice) = match loss {
                    Loss::Hang(_) => (Symptom::Hang, "; if it is only slow, raise --timeout"),
                    _ => (Symptom::Crash, ""),
                };
                let details = format!("{loss}{advice}\n{}", indented(&worker.take_output(), 2));
                if step.is_on_reference {
                    let details = details.trim_end().into();
                    return Err(LostReference { step, details }.into());
                }
                let text = format!("the driver {}", details.trim_end());
                listen(&step, Message::Failure(symptom, text));
                return Ok(None);
            }
        }
    }
}
