//! GoogleTest's command line and output, through which deqp-runner runs the checks as a `[[gtest]]`
//! suite.
//!
//! That protocol has no status for a crash or a hang, which deqp-runner sees for itself. So the
//! checks run in this process, and deqp-runner starts another for the rest if one is lost.

use glob::Pattern;

use super::runner::Unforked;
use super::Status;
use crate::tool::drivers::Drivers;
use crate::tool::ladder::{self, Check};
use crate::tool::{indented, Result, Verdict};

/// What deqp-runner passes. It has no other options, so `RUSTICL_ENABLE` chooses the driver.
#[derive(clap::Parser)]
#[command(name = "trefoil")]
pub(in crate::tool) struct Options {
    /// List the checks instead of running them
    #[arg(long = "gtest_list_tests")]
    list: bool,
    /// Run only these checks
    #[arg(long = "gtest_filter", value_name = "PATTERN", value_delimiter = ':')]
    patterns: Vec<Pattern>,
}

fn list(checks: &[&Check]) {
    for rung in checks.chunk_by(|a, b| a.rung.name == b.rung.name) {
        let group = format!("{}.", rung[0].rung.name);
        println!("{group}");
        for check in rung {
            println!("  {}", &check.name[group.len()..]);
        }
    }
}

impl Options {
    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        let all = ladder::checks();
        let is_wanted = |check: &&Check| {
            self.patterns.is_empty() || self.patterns.iter().any(|it| it.matches(&check.name))
        };
        let checks = Vec::from_iter(all.iter().filter(is_wanted));
        if self.list {
            list(&checks);
            return Ok(Verdict::Pass);
        }

        crate::base::crash::report_crashes();
        let runner = Unforked::new(drivers, None)?;
        let mut has_passed = true;
        for check in checks {
            println!("[ RUN      ] {}", check.name);
            let finding = runner.run(check);
            let status = match finding.status {
                Status::Pass => "      OK",
                Status::Skip => " SKIPPED",
                _ => "  FAILED",
            };
            // Anything in brackets would be taken for the status, so the details come after it.
            println!("[ {status} ] {}", check.name);
            if finding.status != Status::Pass {
                println!("{}", indented(&finding.details(None), 2));
            }
            has_passed &= !finding.status.is_failure();
        }
        Ok(Verdict::of(has_passed))
    }
}
