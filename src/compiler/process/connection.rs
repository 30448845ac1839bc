//! The application's end of one compile process.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::io::{Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};

use super::binary::OwnBinary;
use crate::base::child::{memory_file, Channel};
use crate::compiler::stages::{Answer, Request};
use crate::compiler::target::Facts;
use crate::pipe::Spirv;
use crate::settings::CompileLimits;

/// How often a busy process is held against the limits.
const WATCH_INTERVAL: Duration = Duration::from_millis(50);

/// How much of what a process printed before it was lost goes into the log, at most.
const LAST_WORDS_SIZE: u64 = 4096;

/// The first message to a process.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub screen: Vec<u8>,
    pub facts: Facts,
    pub uses_disk_cache: bool,
    pub ignores_nir_variables: bool,
}

/// Each later one.
#[derive(Serialize, Deserialize)]
pub(super) struct Message<R = Request> {
    pub request: R,
    /// The module that requests are about from now on, if that has changed.
    pub module: Option<Spirv>,
    pub directory: OsString,
}

/// Why a request got no answer. The process is of no further use.
pub(super) enum Loss {
    /// It crashed or exited, and this is the end of what it printed.
    Died(String),
    /// It passed a limit, and this is the message for the log.
    Stopped(String),
}

/// The process ends when this is dropped.
pub(super) struct Connection {
    channel: Channel,
    /// The process's directory in /proc.
    proc: PathBuf,
    /// What it has printed. It does not share the application's streams, so as not to hold them open.
    stdout: File,
    stderr: File,
    module: Option<Spirv>,
    /// The process that started it, as opposed to a forked copy of that.
    owner: u32,
}

impl Connection {
    pub fn start(setup: &Setup) -> io::Result<Self> {
        let binary = OwnBinary::get().map_err(|error| io::Error::other(error.to_string()))?;
        let (ours, theirs) = UnixStream::pair()?;
        let (stdout, mut stderr) = (memory_file()?, memory_file()?);
        let mut child = binary.spawn([
            OwnedFd::from(theirs).into(),
            stdout.try_clone()?.into(),
            stderr.try_clone()?.into(),
        ])?;
        // The child leaves the work to a child of its own. The application may reap it before we do.
        _ = child.wait();

        let channel = Channel::new(ours);
        let Ok(proc) = channel.receive() else {
            return Err(io::Error::other(last_words(&mut stderr)));
        };
        channel.send(setup)?;
        Ok(Self {
            channel,
            proc,
            stdout,
            stderr,
            module: None,
            owner: std::process::id(),
        })
    }

    /// For one that has no request. It may have ended for lack of them.
    pub fn is_usable(&self) -> bool {
        self.owner == std::process::id() && !self.channel.is_ready_within(Duration::ZERO)
    }

    pub fn ask(
        &mut self,
        request: &Request,
        module: Option<&Spirv>,
        limits: CompileLimits,
    ) -> Result<Answer, Loss> {
        let module = module.filter(|&module| self.module.as_ref() != Some(module));
        let message = Message {
            request,
            module: module.cloned(),
            directory: std::env::current_dir().unwrap_or_default().into(),
        };
        self.module = module.cloned().or(self.module.take());

        // If it has died, receiving fails too.
        _ = self.channel.send(&message);
        let answer = self.watch(limits).and_then(|()| {
            let answer = self.channel.receive();
            answer.map_err(|_| Loss::Died(last_words(&mut self.stderr)))
        });
        pass_on(&mut self.stdout, io::stdout());
        pass_on(&mut self.stderr, io::stderr());
        answer
    }

    /// Waits until the process answers or dies, unless it passes a limit first.
    fn watch(&self, limits: CompileLimits) -> Result<(), Loss> {
        let CompileLimits { seconds, mebibytes } = limits;
        let stop = |amount: String, variable: &str| {
            self.channel.close();
            Err(Loss::Stopped(format!(
                "the compiler was stopped at its limit of {amount}, which {variable} sets\n"
            )))
        };

        let mut time_spent = Duration::ZERO;
        let mut last_look = Instant::now();
        while !self.channel.is_ready_within(WATCH_INTERVAL) {
            // A long gap is the application's, which was suspended or in a debugger.
            time_spent += last_look.elapsed().min(20 * WATCH_INTERVAL);
            last_look = Instant::now();
            if time_spent.as_secs() >= seconds.into() {
                return stop(format!("{seconds} s"), "TREFOIL_COMPILE_SECONDS");
            }
            if self.mebibytes_in_use() > Some(mebibytes.into()) {
                return stop(format!("{mebibytes} MiB of memory"), "TREFOIL_COMPILE_MIB");
            }
        }
        Ok(())
    }

    /// The process's own memory, in RAM or in swap, without the libraries that it has mapped.
    fn mebibytes_in_use(&self) -> Option<u64> {
        let status = std::fs::read_to_string(self.proc.join("status")).ok()?;
        let kibibytes = status.lines().filter_map(|line| {
            let amount = line
                .strip_prefix("RssAnon:")
                .or(line.strip_prefix("VmSwap:"))?;
            amount.strip_suffix("kB")?.trim().parse::<u64>().ok()
        });
        Some(kibibytes.sum::<u64>() >> 10)
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        if self.owner == std::process::id() {
            self.channel.close();
        }
    }
}

/// Moves what a process has printed to a stream of the application's. The process shares the
/// file's position, so it goes on at the start.
fn pass_on(output: &mut File, mut stream: impl Write) {
    if output.metadata().is_ok_and(|file| file.len() > 0) {
        _ = output.rewind().and_then(|()| io::copy(output, &mut stream));
        _ = output.set_len(0).and_then(|()| output.rewind());
    }
}

/// Takes the end of what a process has printed out of the file.
fn last_words(output: &mut File) -> String {
    let mut bytes = Vec::new();
    let mut take = || {
        let start = output.metadata()?.len().saturating_sub(LAST_WORDS_SIZE);
        output.seek(io::SeekFrom::Start(start))?;
        output.read_to_end(&mut bytes)?;
        output.set_len(start)
    };
    _ = take();
    String::from_utf8_lossy(&bytes).into_owned()
}
