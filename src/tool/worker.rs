//! Running a job in a child process, which a driver is free to crash or hang.
//!
//! Parent and child talk through a socket that is the child's standard input, so that nothing a
//! driver prints gets in the way.

use std::fs::File;
use std::io::ErrorKind;
use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::process::Child;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::Serialize;

use super::{Job, Result};
use crate::base::child::{command_for, Channel};

/// How much of a child's output is shown, at most.
const OUTPUT_BYTES: usize = 2048;

#[derive(Clone, Copy, clap::Args)]
pub(super) struct Timeout {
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
    /// With its signal or exit status.
    Crash(String),
    Hang(u32),
}

impl std::fmt::Display for Loss {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Crash(status) => write!(f, "crashed with {status}"),
            Self::Hang(seconds) => write!(f, "hung for {seconds} s"),
        }
    }
}

/// A child process, which is killed when this is dropped.
pub(super) struct Worker {
    child: Child,
    channel: Channel,
    timeout: Timeout,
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
        let (ours, theirs) = UnixStream::pair()?;
        let output = tempfile::tempfile()?;
        ours.set_read_timeout(Some(timeout.duration()))?;
        let child = command_for(std::env::current_exe()?)
            .arg("worker")
            .envs(environment.iter().copied())
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .spawn()?;
        let mut worker = Self {
            child,
            channel: Channel::new(ours),
            timeout,
            output,
            taken: 0,
        };
        worker.send(job);
        Ok(worker)
    }

    /// If the child is gone, the next `receive` says so.
    pub fn send(&mut self, message: &impl Serialize) {
        _ = self.channel.send(message);
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<T, Loss> {
        self.channel.receive().map_err(|error| {
            _ = self.child.kill();
            let status = self
                .child
                .wait()
                .map_or_else(|error| error.to_string(), |status| status.to_string());
            match error.kind() {
                ErrorKind::WouldBlock | ErrorKind::TimedOut => Loss::Hang(self.timeout.seconds),
                _ => Loss::Crash(
                    status
                        .replace("signal: ", "signal ")
                        .replace(" (core dumped)", ""),
                ),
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

/// Splits a child's output into its start, and the end that a finding shows.
pub(super) fn split_output(output: &str) -> (&str, &str) {
    let mut places = output.len().saturating_sub(OUTPUT_BYTES)..;
    output.split_at(places.find(|&at| output.is_char_boundary(at)).unwrap_or(0))
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
