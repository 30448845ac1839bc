//! Running the application that is being captured, until it ends, hangs or is interrupted.

use std::fs::File;
use std::io::Read;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;
use std::time::{Duration, Instant};

use rustix::process::{kill_process, Pid, Signal};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM, SIGXFSZ};

use crate::capture::HEADER_SIZE;
use crate::tool::worker::Timeout;
use crate::tool::{about, Result};

const INTERRUPTS: [i32; 3] = [SIGHUP, SIGINT, SIGTERM];

/// The headers of the captures in a directory. Each record changes one of them.
fn headers(directory: &Path) -> Vec<u8> {
    let mut bytes = Vec::new();
    for entry in std::fs::read_dir(directory).into_iter().flatten().flatten() {
        if let Ok(file) = File::open(entry.path()) {
            _ = file.take(HEADER_SIZE as u64).read_to_end(&mut bytes);
        }
    }
    bytes
}

/// The application may be a script, in which case it is a descendant that hangs.
fn kill_with_descendants(process: Pid) {
    _ = kill_process(process, Signal::STOP);
    let threads = std::fs::read_dir(format!("/proc/{}/task", process.as_raw_nonzero()));
    for thread in threads.into_iter().flatten().flatten() {
        let children = std::fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        let children = children.split_whitespace();
        children
            .filter_map(|child| Pid::from_raw(child.parse().ok()?))
            .for_each(kill_with_descendants);
    }
    _ = kill_process(process, Signal::KILL);
}

fn watch(
    mut command: Command,
    directory: &Path,
    timeout: Option<Timeout>,
    is_interrupted: &AtomicBool,
) -> Result<Option<String>> {
    let spawned = command.spawn();
    let mut application = spawned.map_err(about(command.get_program().as_ref()))?;
    let mut progress = Vec::new();
    let mut progress_time = Instant::now();
    let status = loop {
        let status = application.try_wait()?;
        let signal = status.and_then(|status| status.signal());
        if is_interrupted.load(Ordering::Relaxed)
            || signal.is_some_and(|it| INTERRUPTS.contains(&it))
        {
            if status.is_none() {
                _ = kill_process(Pid::from_child(&application), Signal::TERM);
            }
            fail!("the capture was interrupted");
        }
        if let Some(status) = status {
            break status;
        }
        if let Some(timeout) = timeout {
            let now = headers(directory);
            if now != progress {
                (progress, progress_time) = (now, Instant::now());
            } else if progress_time.elapsed() > timeout.duration() {
                kill_with_descendants(Pid::from_child(&application));
                application.wait()?;
                return Ok(Some(format!(
                    "the application ran no command for {} s, and was stopped; if it is only slow, \
                     raise --timeout",
                    timeout.seconds
                )));
            }
        }
        std::thread::sleep(Duration::from_millis(10));
    };
    if status.signal() == Some(SIGXFSZ) {
        fail!("the capture has reached the limit on a file's size");
    }
    Ok((!status.success()).then(|| format!("the application ended with {status}")))
}

/// Says how the application failed, if it did. Its captures go to `directory`.
pub fn run(command: Command, directory: &Path, timeout: Option<Timeout>) -> Result<Option<String>> {
    let is_interrupted = Arc::<AtomicBool>::default();
    let is_over = Arc::<AtomicBool>::default();
    for signal in INTERRUPTS {
        signal_hook::flag::register_conditional_default(signal, is_over.clone())?;
        signal_hook::flag::register(signal, is_interrupted.clone())?;
    }
    let result = watch(command, directory, timeout, &is_interrupted);
    is_over.store(true, Ordering::Relaxed);
    result
}
