//! Running a child process, which a driver or a reference library is free to crash or hang.
//!
//! Parent and child talk through a socket that is the child's standard input, so that nothing a
//! driver prints gets in the way.

use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use signal_hook::low_level::signal_name;

use super::{Job, Result};
use crate::base::child::{command_for, Channel};
use crate::base::coverage;

/// How much of a child's output is shown, at most.
const OUTPUT_BYTES: usize = 4096;

#[derive(Clone, Copy, clap::Args, Serialize, Deserialize)]
pub struct Timeout {
    /// How long one step may take before it counts as a hang
    #[arg(long = "timeout", value_name = "SECONDS", default_value_t = 60)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    pub seconds: u32,
}

impl Timeout {
    pub fn duration(self) -> Duration {
        Duration::from_secs(self.seconds.into())
    }
}

/// How a child was lost.
pub(super) enum Loss {
    Crash(ExitStatus),
    Hang(u32),
}

impl std::fmt::Display for Loss {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Crash(status) => match status.signal() {
                Some(signal) => {
                    let name = signal_name(signal).unwrap_or("unknown");
                    write!(f, "crashed with signal {signal} ({name})")
                }
                None => write!(f, "crashed with {status}"),
            },
            Self::Hang(seconds) => write!(f, "hung for {seconds} s"),
        }
    }
}

/// A child process, which is killed when this is dropped.
pub(super) struct Worker {
    child: Child,
    channel: Channel,
    timeout: Timeout,
    /// Why the last message could not be sent.
    send_error: Option<std::io::Error>,
    /// All that the child has printed.
    output: File,
    /// How many bytes of `output` have been taken.
    taken: u64,
}

impl Worker {
    pub fn start(job: &Job, timeout: Timeout) -> Result<Self> {
        Self::start_with(job, timeout, &[])
    }

    pub fn start_with(job: &Job, timeout: Timeout, environment: &[(&str, &str)]) -> Result<Self> {
        let mut command = command_for(std::env::current_exe()?);
        command.arg("worker").envs(environment.iter().copied());
        let mut worker = Self::spawn(command, timeout)?;
        worker.send(job);
        Ok(worker)
    }

    /// Starts a worker whose first message describes its device, or says why it has none.
    pub fn open_device<T: DeserializeOwned>(
        job: &Job,
        timeout: Timeout,
        environment: &[(&str, &str)],
    ) -> Result<(Self, T)> {
        let mut worker = Self::start_with(job, timeout, environment)?;
        match worker.receive::<Result<T, String>>() {
            Ok(device) => Ok((worker, device?)),
            Err(loss) => fail!(
                "the driver {loss} while its screen was being created\n{}",
                worker.take_output()
            ),
        }
    }

    pub fn spawn(mut command: Command, timeout: Timeout) -> Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let channel = Channel::new(ours);
        channel.set_timeout(timeout.duration())?;
        let output = tempfile::tempfile()?;
        command
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?);
        Ok(Self {
            child: command.spawn()?,
            channel,
            timeout,
            send_error: None,
            output,
            taken: 0,
        })
    }

    pub fn set_timeout(&mut self, timeout: Timeout) -> Result<()> {
        self.timeout = timeout;
        Ok(self.channel.set_timeout(timeout.duration())?)
    }

    /// If the child is gone or does not read, the next `receive` says so.
    pub fn send(&mut self, message: &impl Serialize) {
        // A child that is gone may have sent something first, which is still to be received.
        self.send_error = self.channel.send(message).err().filter(is_timeout);
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Loss> {
        let received = match self.send_error.take() {
            Some(error) => Err(error),
            None => self.channel.receive(),
        };
        received.map_err(|error| {
            _ = self.child.kill();
            // This fails only if SIGCHLD is ignored, which loses the status.
            let status = self.child.wait().unwrap_or_default();
            match is_timeout(&error) {
                true => Loss::Hang(self.timeout.seconds),
                false => Loss::Crash(status),
            }
        })
    }

    pub fn is_alive(&mut self) -> bool {
        matches!(self.child.try_wait(), Ok(None))
    }

    /// What the child has printed since this was last asked.
    pub fn take_all_output(&mut self) -> String {
        let end = self.output.metadata().map_or(self.taken, |it| it.len());
        let mut bytes = vec![0; (end - self.taken) as usize];
        _ = self.output.read_exact_at(&mut bytes, self.taken);
        self.taken = end;
        String::from_utf8_lossy(&bytes).trim_end().into()
    }

    /// The end of that.
    pub fn take_output(&mut self) -> String {
        split_output(&self.take_all_output()).1.into()
    }
}

fn is_timeout(error: &std::io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

/// Splits a child's output into its start, and the end that a finding shows.
pub(super) fn split_output(output: &str) -> (&str, &str) {
    let mut places = output.len().saturating_sub(OUTPUT_BYTES)..;
    output.split_at(places.find(|&at| output.is_char_boundary(at)).unwrap_or(0))
}

/// Whether a child's output has a message from the validate layer.
pub(super) fn validation_failed(output: &str) -> bool {
    output.contains("trefoil: [")
}

/// What tells one failure's output from another's: the driver's last message, the last pipe call,
/// and the innermost frames of a backtrace.
pub(super) fn gist(output: &str) -> Vec<&str> {
    let lines = output.lines().filter(|line| !line.starts_with(' '));
    let frames = output.lines().skip_while(|&line| line != "backtrace:");
    lines.rev().take(3).chain(frames.take(6)).collect()
}

/// Does `work` in this thread and in others, so that each can keep a worker busy. Gives this
/// thread's result, unless another has failed.
pub(super) fn in_threads<T: Send>(count: usize, work: impl Fn() -> Result<T> + Sync) -> Result<T> {
    std::thread::scope(|scope| {
        let others = Vec::from_iter((1..count).map(|_| scope.spawn(&work)));
        let result = work()?;
        for other in others {
            other.join().map_err(|_| "a runner panicked")??;
        }
        Ok(result)
    })
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A child that is killed writes no counts. It ends by itself once it has no more to read.
        if coverage::IS_ON {
            self.channel.close();
            let deadline = Instant::now() + self.timeout.duration();
            while self.is_alive() && Instant::now() < deadline {
                std::thread::sleep(Duration::from_millis(10));
            }
        }
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_child_that_does_not_read_a_long_message_has_hung() {
        let mut command = Command::new("sleep");
        command.arg("60");
        let mut worker = Worker::spawn(command, Timeout { seconds: 1 }).unwrap();
        worker.send(&vec![0u8; 1 << 20]);
        assert!(matches!(worker.receive::<u32>(), Err(Loss::Hang(1))));
    }
}
