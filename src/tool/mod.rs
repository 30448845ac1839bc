//! The `trefoil` command. `docs/reference/command.md` is its manual.

#![cfg_attr(
    not(feature = "mesa"),
    allow(dead_code, reason = "the debugger needs Mesa's compiler")
)]
#![forbid(unsafe_code)]

/// Returns an error with a formatted message.
macro_rules! fail {
    ($($message:tt)+) => {
        return Err(format!($($message)+).into())
    };
}

mod blame;
mod capture;
mod check;
mod diff;
mod doctor;
mod drivers;
mod export;
mod fuzz;
mod inspect;
mod intercept;
mod ladder;
mod manual;
mod reduce;
mod replay;
mod requirements;
mod rerun;
mod run;
mod shrink;
mod source;
mod stats;
mod values;
mod worker;

use std::process::ExitCode;
use std::sync::Arc;

use crate::base::child::Channel;
use clap::Parser;
use drivers::Drivers;
use rustix::process::{set_parent_process_death_signal, Signal};
use serde::{Deserialize, Serialize};

use crate::pipe::PipeScreen;
use crate::Settings;

/// An error means that the command could not do what it was asked.
type Result<T, E = Box<dyn std::error::Error + Send + Sync>> = std::result::Result<T, E>;

/// Whether the driver passed, according to a command that ran to its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verdict {
    Pass,
    Fail,
    /// It cannot tell, and has said why.
    Unknown,
    /// The application is at fault.
    Application,
}

impl Verdict {
    fn of(has_passed: bool) -> Self {
        if has_passed {
            Self::Pass
        } else {
            Self::Fail
        }
    }

    fn status(self) -> u8 {
        match self {
            Self::Pass => 0,
            Self::Fail => 1,
            Self::Unknown => 2,
            Self::Application => 3,
        }
    }
}

const EXIT_STATUS: &str =
    "Exit status: 0 on success, 1 if the driver failed, 2 if the command could not run or cannot \
     tell, 3 if the application is at fault.";

/// Finds out what is wrong with a Gallium driver's compute support
#[derive(Parser)]
#[command(name = "trefoil", version)]
#[command(after_help = EXIT_STATUS)]
enum Command {
    Doctor(doctor::Options),
    Check(check::Options),
    Fuzz(fuzz::Options),
    Requirements(requirements::Options),
    Stats(stats::Options),
    Run(run::Options),
    #[command(flatten)]
    Inspect(inspect::Command),
    Capture(capture::Options),
    Info(capture::info::Options),
    Replay(replay::Options),
    Diff(diff::Options),
    Reduce(reduce::Options),
    Blame(blame::Options),
    #[command(hide = true)]
    Manual(manual::Options),
    #[command(hide = true)]
    Worker,
    /// deqp-runner cannot pass a subcommand's name, so the first option chooses this.
    #[command(skip)]
    Gtest(check::gtest::Options),
}

/// Work that a driver may crash or hang, and that is therefore done in a process of its own.
#[derive(Serialize, Deserialize)]
enum Job {
    List,
    Examine { driver: String },
    Check { driver: Option<String> },
    Fuzz { driver: Option<String> },
    Play(replay::job::Job),
}

fn work(drivers: Drivers) -> Result<Verdict> {
    // A driver that hangs would keep the worker from seeing that the channel has closed.
    set_parent_process_death_signal(Some(Signal::KILL))?;
    crate::base::crash::report_crashes();
    let parent = Channel::to_parent()?;
    match parent.receive()? {
        Job::List => doctor::list(drivers, &parent),
        Job::Examine { driver } => doctor::serve(drivers, &driver, &parent),
        Job::Check { driver } => check::serve(drivers, driver.as_deref(), parent),
        Job::Fuzz { driver } => fuzz::serve(drivers, driver.as_deref(), parent),
        Job::Play(job) => job.serve(drivers, parent),
    }
    .map(|()| Verdict::Pass)
}

/// Runs the command on the process's arguments, over the screens that `discover` opens.
///
/// The command starts its own executable again to isolate the driver, so `main` should do nothing
/// else.
///
/// ```no_run
/// fn main() -> std::process::ExitCode {
///     trefoil::tool::main(|_settings| Vec::new())
/// }
/// ```
pub fn main(discover: fn(&Settings) -> Vec<Arc<dyn PipeScreen>>) -> ExitCode {
    if let Err(error) = crate::check_quirk_switches() {
        eprintln!("trefoil: {error}");
        return ExitCode::from(2);
    }
    let drivers = Drivers(discover);
    let arguments = Vec::from_iter(std::env::args_os().map(shield_number));
    let is_gtest = |first: &std::ffi::OsString| first.as_encoded_bytes().starts_with(b"--gtest_");
    let command = match arguments.get(1).is_some_and(is_gtest) {
        true => Command::Gtest(check::gtest::Options::parse_from(arguments)),
        false => Command::parse_from(arguments),
    };
    let verdict = match command {
        Command::Doctor(options) => options.run(),
        Command::Check(options) => options.run(drivers),
        Command::Fuzz(options) => options.run(),
        Command::Requirements(options) => options.run(drivers),
        Command::Stats(options) => options.run(drivers),
        Command::Run(options) => options.run(drivers),
        Command::Inspect(command) => command.run(drivers),
        Command::Capture(options) => options.run(),
        Command::Info(options) => options.run(),
        Command::Replay(options) => options.run(),
        Command::Diff(options) => options.run(),
        Command::Reduce(options) => options.run(),
        Command::Blame(options) => options.run(),
        Command::Manual(options) => options.run(),
        Command::Gtest(options) => options.run(drivers),
        Command::Worker => work(drivers),
    };
    match verdict {
        Ok(verdict) => verdict.status().into(),
        Err(error) => {
            eprintln!("trefoil: {error}");
            ExitCode::from(2)
        }
    }
}

/// Puts a space before an argument such as `-1,2`, which would otherwise be taken for a flag.
fn shield_number(argument: std::ffi::OsString) -> std::ffi::OsString {
    match argument.as_encoded_bytes() {
        [b'-', b'0'..=b'9', ..] => format!(" {}", argument.to_string_lossy()).into(),
        _ => argument,
    }
}

/// This command as the user would type it, with these arguments.
fn command_line<'a>(arguments: impl IntoIterator<Item = &'a str>) -> String {
    let own = std::env::args().next().unwrap_or_else(|| "trefoil".into());
    let words: Vec<&str> = arguments.into_iter().collect();
    shlex::try_join([own.as_str()].into_iter().chain(words)).unwrap_or(own.clone())
}

/// Names the file that an error is about.
fn about<E: std::fmt::Display>(path: &std::path::Path) -> impl Fn(E) -> String + '_ {
    move |error| format!("{}: {error}", path.display())
}

/// Text with each line indented by `depth` spaces.
fn indented(text: &str, depth: usize) -> String {
    text.lines()
        .map(|line| format!("{:depth$}{line}", ""))
        .collect::<Vec<_>>()
        .join("\n")
}
