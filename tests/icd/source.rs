//! One C file: the cases that it declares, where they run, and the program that it compiles to.
//!
//! The declarations are read from the text, so that a filtered run compiles only what it needs.

use std::path::Path;
use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::process;

/// The environment of one run of a case.
#[derive(Clone)]
pub struct Configuration {
    pub name: String,
    /// The value of `RUSTICL_ENABLE`.
    pub drivers: String,
    /// Other variables, each as `NAME=value`.
    assignments: Vec<String>,
}

impl Configuration {
    /// From the arguments of `RUN_ON`.
    fn on(drivers: &str) -> Self {
        Self::named(&[drivers, drivers])
    }

    /// From the arguments of `RUN_AS` or `ALSO_AS`.
    fn named(arguments: &[&str]) -> Self {
        let [name, drivers, assignments @ ..] = arguments else {
            panic!("{arguments:?} lacks a name or drivers");
        };
        Self {
            name: name.to_string(),
            drivers: drivers.to_string(),
            assignments: assignments.iter().map(ToString::to_string).collect(),
        }
    }

    pub fn variables(&self) -> impl Iterator<Item = (&str, &str)> {
        self.assignments
            .iter()
            .map(|assignment| assignment.split_once('=').expect("NAME=value"))
            .chain([("RUSTICL_ENABLE", self.drivers.as_str())])
    }
}

pub struct Case {
    pub name: String,
    pub configurations: Vec<Configuration>,
}

pub struct Source {
    pub name: String,
    pub cases: Vec<Case>,
    path: PathBuf,
    program: OnceLock<Result<PathBuf, String>>,
}

/// The name and the argument text of each `NAME(...)` that starts a line.
fn macro_calls(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.match_indices('\n').filter_map(|(newline, _)| {
        let (name, rest) = text[newline + 1..].split_once('(')?;
        Some((name, rest.split_once(')')?.0))
    })
}

impl Source {
    pub fn read(path: &Path) -> Self {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let text = std::fs::read_to_string(path).unwrap();

        let mut cases = Vec::new();
        let mut for_all_cases = Vec::new();
        let mut for_next_case = Vec::new();
        for (macro_name, arguments) in macro_calls(&text) {
            let strings: Vec<&str> = arguments.split('"').skip(1).step_by(2).collect();
            match macro_name {
                "RUN_ON" => for_all_cases.extend(strings.into_iter().map(Configuration::on)),
                "RUN_AS" => for_all_cases.push(Configuration::named(&strings)),
                "ALSO_AS" => for_next_case.push(Configuration::named(&strings)),
                "CASE" | "BARE_CASE" => cases.push(Case {
                    name: arguments.to_string(),
                    configurations: std::mem::take(&mut for_next_case),
                }),
                _ => {}
            }
        }
        assert!(!cases.is_empty(), "{name}.c has no CASE");
        assert!(for_next_case.is_empty(), "{name}.c ends with ALSO_AS");

        if for_all_cases.is_empty() {
            for_all_cases.extend(["llvmpipe", "zink"].map(Configuration::on));
        }
        for case in &mut cases {
            case.configurations.splice(0..0, for_all_cases.clone());
        }
        Self {
            name: name.to_string(),
            cases,
            path: path.to_path_buf(),
            program: OnceLock::new(),
        }
    }

    /// The executable, which the first call compiles.
    pub fn program(&self) -> Result<&Path, &String> {
        self.program.get_or_init(|| self.compile()).as_deref()
    }

    fn compile(&self) -> Result<PathBuf, String> {
        let program = Path::new(process::SCRATCH).join(&self.name);
        let compiler = Command::new("cc")
            .args(["-std=gnu11", "-Wall", "-Wextra", "-Werror", "-pthread"])
            .arg(&self.path)
            .args(["-lOpenCL", "-lm", "-o"])
            .arg(&program)
            .output()
            .unwrap();
        if !compiler.status.success() {
            return Err(String::from_utf8_lossy(&compiler.stderr).into_owned());
        }

        let listed = process::run(&program, &[], &[]).stdout;
        let found = self.cases.iter().map(|case| case.name.as_str());
        if !listed.lines().eq(found) {
            return Err(format!("not all of these cases start a line:\n{listed}"));
        }
        Ok(program)
    }
}
