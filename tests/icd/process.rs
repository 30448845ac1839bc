//! Runs a program with Trefoil as its only OpenCL platform.

use std::fmt;
use std::path::Path;
use std::process::Command;
use std::process::ExitStatus;

pub const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

/// A program that runs for longer has hung.
const TIMEOUT_SECONDS: &str = "120";
/// For the long forms of the tests, which `TREFOIL_TEST_FULL=1` chooses.
const FULL_TIMEOUT_SECONDS: &str = "3600";

pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// A shell command that repeats the run.
    command_line: String,
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        writeln!(f, "{}: {}", self.command_line, self.status)?;
        write!(f, "{}{}", self.stdout, self.stderr)
    }
}

/// Runs `program` in an empty directory of its own.
pub fn run(program: &Path, args: &[&str], variables: &[(&str, &str)]) -> Output {
    let folder = tempfile::tempdir_in(SCRATCH).unwrap();
    let is_full = std::env::var_os("TREFOIL_TEST_FULL").is_some_and(|value| value == "1");
    let output = Command::new("timeout")
        .arg(if is_full {
            FULL_TIMEOUT_SECONDS
        } else {
            TIMEOUT_SECONDS
        })
        .arg(program)
        .args(args)
        .current_dir(folder.path())
        .env("OCL_ICD_VENDORS", concat!(env!("TREFOIL_MESA_BUILD"), "/"))
        .env("OCL_ICD_PLATFORM_SORT", "none")
        .env_remove("RUSTICL_ENABLE")
        .envs(variables.iter().copied())
        .output()
        .unwrap();

    let mut words: Vec<String> = variables
        .iter()
        .map(|(name, value)| format!("{name}={value}"))
        .collect();
    words.push(program.display().to_string());
    words.extend(args.iter().map(ToString::to_string));
    Output {
        status: output.status,
        stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        command_line: words.join(" "),
    }
}
