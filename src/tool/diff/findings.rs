//! What a comparison has found, and the verdict that follows from it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anstream::println;
use json_writer::{JSONObjectWriter, PrettyJSONWriter};

use super::sides::Sides;
use super::Comparison;
use crate::tool::capture::info::{remark, Omitted};
use crate::tool::reduce::{excuse, Excuse};
use crate::tool::replay::job::Task;
use crate::tool::replay::protocol::{follow, Failure, LaunchName, LostReference, Message};
use crate::tool::{about, Result, Verdict};

/// Something that was not compared, and may hide a wrong result.
pub struct Gap {
    pub what: String,
    pub advice: &'static str,
}

#[derive(Default)]
pub struct Findings {
    /// The launches that agree.
    pub launches: u64,
    pub transfers: u64,
    pub undecided_launches: u64,
    pub failures: Vec<Failure>,
    pub gaps: Vec<Gap>,
    /// The first launch of each kernel that could not be compared.
    undecided: Vec<LaunchName>,
    /// Why what was found need not be the driver's fault, and the launch that this is about.
    pub excuse: Option<(LaunchName, Excuse)>,
    /// The files that are kept for the user, by their keys in the JSON.
    pub files: BTreeMap<&'static str, PathBuf>,
}

/// The first thing that goes wrong among some commands of a capture, or among all.
pub fn first_failure(
    file: &Path,
    sides: &Sides,
    commands: Option<BTreeSet<usize>>,
) -> Result<Option<Failure>> {
    let comparison = Comparison {
        sides: sides.clone(),
        pictures: None,
        commands,
    };
    let mut findings = Findings::default();
    findings.collect(file, comparison, |_| false)?;
    Ok(findings.failures.pop())
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

impl Findings {
    /// Adds what one capture shows, and whose fault it is. `goes_on` is asked after each failure.
    pub fn compare(
        &mut self,
        file: &Path,
        comparison: Comparison,
        goes_on: impl Fn(&Failure) -> bool,
    ) -> Result<()> {
        let sides = comparison.sides.clone();
        let result = self.collect(file, comparison, goes_on);
        let undecided = std::mem::take(&mut self.undecided);
        let lost = result
            .as_ref()
            .err()
            .and_then(|it| it.downcast_ref::<LostReference>());
        let suspects = match self.failures.first() {
            Some(failure) => {
                Vec::from_iter(failure.step.launch.iter().map(|it| (it, Some(failure))))
            }
            None => {
                let fatal = lost.and_then(|it| it.step.launch.as_ref());
                Vec::from_iter(undecided.iter().chain(fatal).map(|it| (it, None)))
            }
        };
        self.excuse = suspects.into_iter().find_map(|(launch, failure)| {
            match excuse(file, &sides, launch.number, failure) {
                Ok(excuse) => Some((launch.clone(), excuse?)),
                Err(error) => {
                    eprintln!("trefoil: {launch} could not be checked for faults: {error}");
                    None
                }
            }
        });
        result
    }

    fn collect(
        &mut self,
        file: &Path,
        comparison: Comparison,
        goes_on: impl Fn(&Failure) -> bool,
    ) -> Result<()> {
        let timeout = comparison.sides.timeout;
        let mut omitted = Omitted::default();
        // The first such launch of each kernel, and how many there are.
        let mut undecided = BTreeMap::<_, (String, u64)>::new();
        let ending = follow(
            file,
            Task::Diff(comparison),
            timeout,
            &[],
            |step, message| {
                match message {
                    Message::Checked if step.is_past => self.transfers += 1,
                    Message::Checked => self.launches += 1,
                    Message::Omitted { kernel, reason } => omitted.add(kernel, reason),
                    Message::Undecided(reason) => {
                        let kernel = step.launch.as_ref().map(|it| it.kernel.clone());
                        let first = || {
                            self.undecided.extend(step.launch.clone());
                            (step.to_string(), 0)
                        };
                        undecided.entry((kernel, reason)).or_insert_with(first).1 += 1;
                        self.undecided_launches += 1;
                    }
                    Message::Failure(symptom, text) => {
                        let step = step.clone();
                        self.failures.push(Failure {
                            step,
                            symptom,
                            text,
                        });
                        return self.failures.last().is_some_and(&goes_on);
                    }
                    _ => {}
                }
                true
            },
        )?;

        self.gaps.extend(
            undecided
                .into_iter()
                .map(|((_, reason), (first, count))| Gap {
                    what: match count {
                        1 => format!("{first}: {reason}"),
                        _ => format!("{first}, and {} more of that kernel: {reason}", count - 1),
                    },
                    advice: "Try another reference, or `trefoil run --expect` on inputs that have \
                     one right result.",
                }),
        );
        self.gaps.extend(omitted.lines().map(|what| Gap {
            what,
            advice: "Compare the application's own output on the two drivers.",
        }));
        self.gaps.extend(ending.and_then(remark).map(|remark| Gap {
            what: remark.into(),
            advice: "The commands after the last one recorded are unknown, so capture it again.",
        }));
        Ok(())
    }

    pub fn blames_application(&self) -> bool {
        matches!(self.excuse, Some((_, Excuse::Fault(_))))
    }

    fn excuse_text(&self) -> Option<String> {
        let (launch, Excuse::Fault(text) | Excuse::Doubt(text)) = self.excuse.as_ref()?;
        Some(format!("{launch}: {text}"))
    }

    fn verdict(&self) -> (Verdict, String) {
        let Self {
            launches,
            transfers,
            ..
        } = self;
        if let Some((launch, Excuse::Fault(text))) = &self.excuse {
            let summary = format!(
                "the application is at fault: {launch}: {}",
                first_line(text)
            );
            (Verdict::Application, summary)
        } else if let Some((launch, Excuse::Doubt(text))) = &self.excuse {
            let summary = format!("cannot tell; {launch} differs, but {}", first_line(text));
            (Verdict::Unknown, summary)
        } else if let Some(Failure { step, text, .. }) = self.failures.first() {
            let summary = format!("the driver is at fault: {step}: {}", first_line(text));
            (Verdict::Fail, summary)
        } else if !self.gaps.is_empty() {
            let summary = format!(
                "cannot tell; {launches} launches and {transfers} transfers agree, but not \
                 everything was compared"
            );
            (Verdict::Unknown, summary)
        } else if *launches == 0 {
            (
                Verdict::Unknown,
                "cannot tell; the capture has no launch".into(),
            )
        } else {
            let summary = format!("all {launches} launches and {transfers} transfers agree");
            (Verdict::Pass, summary)
        }
    }

    fn json(&self, verdict: Verdict, summary: &str) -> String {
        let mut text = String::new();
        let mut writer = PrettyJSONWriter::new(&mut text);
        let mut root = JSONObjectWriter::new(&mut writer);
        let name = match verdict {
            Verdict::Pass => "agree",
            Verdict::Fail => "driver",
            Verdict::Unknown => "unknown",
            Verdict::Application => "application",
        };
        root.value("verdict", name);
        root.value("status", verdict.status());
        root.value("summary", summary);
        root.value("launches", self.launches as f64);
        root.value("transfers", self.transfers as f64);
        let failures = self.failures.iter().map(Failure::to_string);
        root.value(
            "evidence",
            &Vec::from_iter(self.excuse_text().into_iter().chain(failures)),
        );
        let mut gaps = root.array("not_compared");
        for Gap { what, advice } in &self.gaps {
            let mut gap = gaps.object();
            gap.value("what", what);
            gap.value("advice", *advice);
        }
        gaps.end();
        for (key, path) in &self.files {
            root.value(key, &*path.to_string_lossy());
        }
        root.end();
        text + "\n"
    }
}

/// How `diff` and `blame` end.
#[derive(clap::Args)]
pub struct Conclusion {
    /// Write the verdict and its evidence as JSON
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
}

impl Conclusion {
    /// Prints the verdict as the last line. An error of `search` does not undo a failure that it
    /// had found.
    pub fn of(&self, search: impl FnOnce(&mut Findings) -> Result<()>) -> Result<Verdict> {
        let mut findings = Findings::default();
        let result = search(&mut findings);
        let (mut verdict, mut summary) = findings.verdict();
        if let Err(error) = result {
            eprintln!("trefoil: {error}");
            if matches!(verdict, Verdict::Pass | Verdict::Unknown) {
                verdict = Verdict::Unknown;
                summary = format!("it could not run: {}", first_line(&error.to_string()));
            }
        }
        for gaps in findings.gaps.chunk_by(|a, b| a.advice == b.advice) {
            gaps.iter().for_each(|gap| println!("{}", gap.what));
            println!("  {}", gaps[0].advice);
        }
        if let Some(text) = findings.excuse_text() {
            println!("{text}");
        }
        if let Some(path) = &self.json {
            std::fs::write(path, findings.json(verdict, &summary)).map_err(about(path))?;
        }
        println!("Verdict: {summary}.");
        Ok(verdict)
    }
}
