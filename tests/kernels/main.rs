//! Runs `trefoil run FILE` for each `tests/kernels/**/*.cl` on each driver, as `FILE::DRIVER`.
//!
//! Beside its `// run:` lines, a file's header may have these, each with a list of drivers:
//!
//! ```text
//! // fails on softpipe virgl: TEXT    It must fail there, and print TEXT.
//! // only on llvmpipe                 Its results are undefined on the others.
//! // also on llvmpipe: NAME=VALUE     One more run, with this variable.
//! ```

#[path = "../icd/process.rs"]
mod process;

use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Completion, Failed, Trial};

const DIRECTORY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/kernels");
const DRIVERS: [&str; 4] = ["llvmpipe", "softpipe", "virgl", "zink"];

/// For each of the header's lines with this key, its drivers and the text after them.
fn lines<'a>(source: &'a str, key: &'a str) -> impl Iterator<Item = (Vec<&'a str>, &'a str)> {
    let header = source.lines().map_while(|line| line.strip_prefix("//"));
    let matching = header.filter_map(move |line| line.trim().strip_prefix(key));
    matching.map(|rest| {
        let (drivers, text) = rest.split_once(':').unwrap_or((rest, ""));
        let drivers = Vec::from_iter(drivers.split_whitespace());
        assert!(drivers.iter().all(|it| DRIVERS.contains(it)), "{rest}");
        (drivers, text.trim())
    })
}

fn run(
    file: &Path,
    driver: &str,
    variable: Option<&str>,
    known_failure: Option<&str>,
) -> Result<Completion, Failed> {
    // A cross build's command needs the emulator.
    let wrapper = std::env::var("MESON_EXE_WRAPPER").unwrap_or_default();
    let wrapper = shlex::split(&wrapper).unwrap();
    let mut words = Vec::from_iter(wrapper.iter().map(String::as_str));
    let file = file.to_str().unwrap();
    words.extend([env!("CARGO_BIN_EXE_trefoil"), "run", file, "-d", driver]);
    let variable = variable.map(|text| text.split_once('=').expect("NAME=VALUE"));
    let output = process::run(words[0].as_ref(), &words[1..], variable.as_slice());

    match (known_failure, output.status.success()) {
        (None, true) => Ok(Completion::Completed),
        (Some(_), true) => Err(format!("it passes, so remove {driver} from `fails on`").into()),
        (Some(text), false) if !text.is_empty() && output.to_string().contains(text) => {
            Ok(Completion::ignored_with(text))
        }
        (_, false) => Err(output.into()),
    }
}

fn trials_of(file: &Path) -> Vec<Trial> {
    let source = std::fs::read_to_string(file).unwrap();
    let stem = file.strip_prefix(DIRECTORY).unwrap().with_extension("");
    let text_for = |key, driver| {
        let matching = lines(&source, key).filter(move |(drivers, _)| drivers.contains(&driver));
        matching.map(|(_, text)| text.to_string())
    };
    let drivers = lines(&source, "only on ").next();
    let mut trials = Vec::new();
    for driver in drivers.map_or(DRIVERS.into(), |(drivers, _)| drivers) {
        let variables = text_for("also on ", driver).map(Some);
        for variable in [None].into_iter().chain(variables) {
            let suffix = variable.as_ref().map(|it| format!("::{it}"));
            let name = format!("{}::{driver}{}", stem.display(), suffix.unwrap_or_default());
            let known_failure = text_for("fails on ", driver).next();
            let (file, driver) = (file.to_owned(), driver.to_owned());
            trials.push(Trial::ignorable_test(name, move || {
                run(
                    &file,
                    &driver,
                    variable.as_deref(),
                    known_failure.as_deref(),
                )
            }));
        }
    }
    trials
}

fn main() -> ExitCode {
    let pattern = format!("{}/**/*.cl", glob::Pattern::escape(DIRECTORY));
    let files = glob::glob(&pattern).unwrap().map(Result::unwrap);
    let trials = files.flat_map(|file| trials_of(&file)).collect();
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}
