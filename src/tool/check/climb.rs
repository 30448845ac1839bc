//! Going through the chosen checks, lowest first, with one runner or several.

use std::sync::Mutex;

use indicatif::{ProgressBar, ProgressStyle};

use super::baseline::Baseline;
use super::lists::List;
use super::runner::{Runner, Unforked};
use super::{Finding, Status};
use crate::base::sync::Lock;
use crate::tool::drivers::Drivers;
use crate::tool::ladder::Check;
use crate::tool::worker::{in_threads, Timeout};
use crate::tool::Result;

pub(super) struct Climb<'a> {
    pub checks: Vec<&'a Check>,
    pub baseline: Baseline,
    pub skips: List,
    pub flakes: List,
    pub retries: u32,
    pub fail_fast: bool,
}

pub(super) struct Results<'a> {
    pub device: String,
    pub findings: Vec<Finding<'a>>,
    /// How the checks failed, whether or not they were known to.
    pub failures: Baseline,
}

/// What the runners share.
struct Progress<'a> {
    bar: ProgressBar,
    started: usize,
    /// The index of the first check that is not to be run.
    end: usize,
    /// Each with its check's index, and its status before the baseline was applied.
    findings: Vec<(usize, Status, Finding<'a>)>,
}

type Run<'r, 'a> = &'r mut dyn FnMut(&'a Check) -> Result<Finding<'a>>;

impl<'a> Climb<'a> {
    fn judge(&self, check: &'a Check, run: Run<'_, 'a>) -> Result<(Status, Finding<'a>)> {
        if self.skips.has(&check.name) {
            return Ok((
                Status::Skip,
                Finding::skipped(check, "it is among the skips"),
            ));
        }
        let mut finding = run(check)?;
        let own = finding.status;
        finding.status = self.baseline.judge(&finding);
        if !finding.status.is_surprise() {
            return Ok((own, finding));
        }
        if self.flakes.has(&check.name) {
            finding.status = Status::KnownFlake;
            return Ok((finding.status, finding));
        }
        for _ in 0..self.retries {
            if !self.baseline.judge(&run(check)?).is_surprise() {
                finding.status = Status::Flake;
                return Ok((finding.status, finding));
            }
        }
        Ok((own, finding))
    }

    fn run_checks(&self, progress: &Mutex<Progress<'a>>, run: Run<'_, 'a>) -> Result<()> {
        loop {
            let mut shared = progress.locked();
            let index = shared.started;
            if index >= shared.end {
                return Ok(());
            }
            let check = self.checks[index];
            shared.started += 1;
            shared.bar.set_message(check.name.clone());
            drop(shared);

            let (own, finding) = self
                .judge(check, run)
                .inspect_err(|_| progress.locked().end = 0)?;
            let mut shared = progress.locked();
            if self.fail_fast && finding.status.is_failure() {
                let rest = self.checks[index..].iter();
                let in_rung = rest
                    .take_while(|it| it.rung.name == check.rung.name)
                    .count();
                shared.end = shared.end.min(index + in_rung);
            }
            shared.findings.push((index, own, finding));
            shared.bar.inc(1);
        }
    }

    /// `work` runs the checks, in this thread or in several, and returns the device's name.
    fn with_progress(
        &self,
        work: impl FnOnce(&Mutex<Progress<'a>>) -> Result<String>,
    ) -> Result<Results<'a>> {
        let style = ProgressStyle::with_template("{bar:40} {pos}/{len} {elapsed} {wide_msg}")?;
        let progress = Mutex::new(Progress {
            bar: ProgressBar::new(self.checks.len() as u64).with_style(style),
            started: 0,
            end: self.checks.len(),
            findings: Vec::new(),
        });
        let device = work(&progress);
        let Progress {
            bar, end, findings, ..
        } = &mut *progress.locked();
        bar.finish_and_clear();
        findings.retain(|(index, ..)| index < end);
        findings.sort_by_key(|&(index, ..)| index);

        let mut failures = Baseline::default();
        for (_, own, finding) in &*findings {
            failures.record(&finding.check.name, *own);
        }
        Ok(Results {
            device: device?,
            findings: findings.drain(..).map(|(.., finding)| finding).collect(),
            failures,
        })
    }

    pub fn in_this_process(&self, drivers: Drivers, driver: Option<&str>) -> Result<Results<'a>> {
        let runner = Unforked::new(drivers, driver)?;
        self.with_progress(|progress| {
            self.run_checks(progress, &mut |check| Ok(runner.run(check)))?;
            Ok(runner.device().into())
        })
    }

    pub fn in_workers(
        &self,
        driver: Option<&str>,
        timeout: Timeout,
        jobs: usize,
    ) -> Result<Results<'a>> {
        self.with_progress(|progress| {
            in_threads(jobs.min(self.checks.len()), || {
                let mut runner = Runner::new(driver, timeout)?;
                self.run_checks(progress, &mut |check| runner.run(check))?;
                Ok(runner.device)
            })
        })
    }
}
