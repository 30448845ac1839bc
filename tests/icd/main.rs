//! Plain OpenCL programs in C, through the ICD loader.
//!
//! Each case of each `tests/icd/*.c` is a process of its own, and a test named
//! `file::case::configuration`. `harness.h` describes the macros that declare them.

mod clinfo;
mod process;
mod source;

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;

use clap::Parser;
use libtest_mimic::Arguments;
use libtest_mimic::Completion;
use libtest_mimic::Failed;
use libtest_mimic::Trial;

use process::Output;
use source::Configuration;
use source::Source;

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/icd");

/// The exit status of `SKIP_UNLESS`, as in Automake and meson.
const SKIP_STATUS: i32 = 77;

fn run_case(
    source: &Source,
    case: &str,
    configuration: &Configuration,
) -> Result<Completion, Failed> {
    let variables: Vec<(&str, &str)> = configuration.variables().collect();
    let output = process::run(source.program()?, &[case], &variables);
    if output.status.code() == Some(SKIP_STATUS) {
        return judge_skip(&output, configuration);
    }
    // The validate layer reports on standard error, and lets the program go on.
    let is_validated = variables
        .iter()
        .any(|&(name, value)| name == "TREFOIL_LAYERS" && value.contains("validate"));
    if !output.status.success() || (is_validated && !output.stderr.is_empty()) {
        return Err(output.into());
    }
    Ok(Completion::Completed)
}

/// Accepts a skip only where the case expects one, so that a lost feature fails.
fn judge_skip(output: &Output, configuration: &Configuration) -> Result<Completion, Failed> {
    let last_line = output.stdout.lines().last().unwrap_or_default();
    let Some((reason, expected_on)) = last_line.rsplit_once("; expected on: ") else {
        return Err(output.into());
    };
    let is_expected = expected_on
        .split_whitespace()
        .any(|name| name == configuration.name || name == configuration.drivers);
    if is_expected {
        Ok(Completion::ignored_with(reason))
    } else {
        Err(format!("an unexpected skip: {reason}").into())
    }
}

fn trials_of(path: &Path) -> Vec<Trial> {
    let source = Arc::new(Source::read(path));
    let mut trials = Vec::new();
    for case in &source.cases {
        for configuration in &case.configurations {
            let name = format!("{}::{}::{}", source.name, case.name, configuration.name);
            let source = Arc::clone(&source);
            let case = case.name.clone();
            let configuration = configuration.clone();
            trials.push(Trial::ignorable_test(name, move || {
                run_case(&source, &case, &configuration)
            }));
        }
    }
    trials
}

#[derive(Parser)]
struct CommandLine {
    #[command(flatten)]
    libtest: Arguments,
    /// More filters, since libtest-mimic takes only one.
    filters: Vec<String>,
}

fn main() -> ExitCode {
    let mut paths: Vec<_> = std::fs::read_dir(DIRECTORY)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .filter(|path| path.extension().is_some_and(|extension| extension == "c"))
        .collect();
    paths.sort();

    let mut trials: Vec<Trial> = paths.iter().flat_map(|path| trials_of(path)).collect();
    trials.extend(clinfo::trials());

    let CommandLine {
        libtest: mut arguments,
        mut filters,
    } = CommandLine::parse();
    filters.extend(arguments.filter.take());
    let matches = |name: &str, filter: &str| {
        if arguments.exact {
            // A whole file or case is an exact name too.
            name == filter || name.starts_with(&format!("{filter}::"))
        } else {
            name.contains(filter)
        }
    };
    if !filters.is_empty() {
        trials.retain(|trial| filters.iter().any(|filter| matches(trial.name(), filter)));
    }
    libtest_mimic::run(&arguments, trials).exit_code()
}
