//! Known failures, in the form of the `*-fails.txt` files of Mesa's CI.

use std::collections::BTreeMap;
use std::path::Path;

use super::{Finding, Status};
use crate::tool::{about, Result};

#[derive(Debug, Default, PartialEq)]
pub(super) struct Baseline {
    failures: BTreeMap<String, Status>,
}

/// Each line that says something, with its number and without its comment.
pub(super) fn lines(text: &str) -> Vec<(u32, String)> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let lines = text.split(['\n', '\r']);
    let lines = lines.map(|line| line.split('#').next().unwrap_or(line).trim().to_owned());
    (1..)
        .zip(lines)
        .filter(|(_, line)| !line.is_empty())
        .collect()
}

impl Baseline {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(about(path))?;
        Ok(Self::parse(&String::from_utf8_lossy(&bytes)).map_err(about(path))?)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut failures = BTreeMap::new();
        for (number, line) in lines(text) {
            // deqp-runner's own results have a time after the status.
            let mut fields = line.split(',').map(str::trim);
            let name = fields.next().unwrap_or(&line);
            let status = fields.next().unwrap_or_default();
            let is = |known: &Status| format!("{known:?}").eq_ignore_ascii_case(status);
            let failure = [Status::Fail, Status::Crash, Status::Timeout]
                .into_iter()
                .find(is);
            // Those results serve as a baseline too, in which only the failures count.
            let is_no_failure = [
                Status::Pass,
                Status::Skip,
                Status::Flake,
                Status::KnownFlake,
            ]
            .iter()
            .chain(&[Status::UnexpectedPass, Status::UnexpectedSkip])
            .any(is);
            let status = match failure {
                Some(failure) => failure,
                None if is(&Status::ExpectedFail) => Status::Fail,
                None if is_no_failure || status.starts_with("UnexpectedImprovement") => continue,
                None => {
                    return Err(format!(
                        "line {number}: '{line}' is not NAME,Fail or NAME,Crash or NAME,Timeout"
                    ))
                }
            };
            failures.insert(name.into(), status);
        }
        Ok(Self { failures })
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.failures.keys().map(String::as_str)
    }

    pub fn record(&mut self, name: &str, status: Status) {
        if status.is_failure() {
            self.failures.insert(name.into(), status);
        }
    }

    /// A check that fails in another way than it is known to has still failed.
    pub fn judge(&self, finding: &Finding<'_>) -> Status {
        match (self.failures.get(&finding.check.name), finding.status) {
            (Some(&known), status) if known == status => Status::ExpectedFail,
            (Some(_), Status::Pass) => Status::UnexpectedPass,
            (Some(_), Status::Skip) => Status::UnexpectedSkip,
            (_, status) => status,
        }
    }
}

impl std::fmt::Display for Baseline {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        for (name, status) in &self.failures {
            writeln!(f, "{name},{status:?}")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_file_as_people_save_it_reads_like_a_clean_one() {
        let saved = "\u{feff}# Déjà vu\r\n\r\n grid.id-x , fail # sometimes\r\n\
            shared.static,Crash,0.25\r\n";
        assert_eq!(
            Baseline::parse(saved).unwrap().to_string(),
            "grid.id-x,Fail\nshared.static,Crash\n"
        );
        assert_eq!(
            Baseline::parse(&saved.replace('\n', "")),
            Baseline::parse(saved)
        );
    }

    #[test]
    fn the_results_of_deqp_runner_give_their_failures() {
        let results = "a,Pass,0.1\nb,ExpectedFail,0.1\nc,UnexpectedImprovement(Pass),0\nd,Skip,0";
        assert_eq!(Baseline::parse(results).unwrap().to_string(), "b,Fail\n");
    }

    #[test]
    fn a_bad_line_is_named() {
        assert!(Baseline::parse("\ngrid.id-x;Fail")
            .unwrap_err()
            .starts_with("line 2: 'grid.id-x;Fail' is not"));
    }

    proptest! {
        #![proptest_config(crate::base::seeded::seeded())]

        #[test]
        fn what_is_read_is_written_and_read_again(
            text in r"([a-zé. ]{0,5},(Fail|crash| )?|[#,\r\n]){0,6}",
        ) {
            if let Ok(baseline) = Baseline::parse(&text) {
                prop_assert_eq!(Baseline::parse(&baseline.to_string()), Ok(baseline));
            }
        }
    }
}
