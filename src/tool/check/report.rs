//! A run's findings as text, JSON and JUnit XML.

use std::collections::BTreeMap;

use json_writer::{JSONObjectWriter, PrettyJSONWriter};
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::{Finding, Status};
use crate::tool::ladder::{Rung, RUNGS};
use crate::tool::worker::gist;
use crate::tool::{command_line, indented, Result};

/// The text shows this many of the lowest failures in full. The rest often follow from them.
const DETAILED: usize = 5;

pub(super) struct Report<'a> {
    pub driver: Option<&'a str>,
    pub device: &'a str,
    pub findings: &'a [Finding<'a>],
}

impl Finding<'_> {
    pub(in crate::tool) fn repeat(&self, driver: Option<&str>) -> String {
        let driver = driver.into_iter().flat_map(|driver| ["--driver", driver]);
        command_line(
            ["check"]
                .into_iter()
                .chain(driver)
                .chain([self.check.name.as_str()]),
        )
    }

    /// What tells one failure from another.
    fn gist(&self) -> (&str, &Option<String>, Vec<&str>) {
        (&self.message, &self.actual, gist(&self.output))
    }

    /// All that is known of a failure, a field to a paragraph.
    pub(in crate::tool) fn details(&self, driver: Option<&str>) -> String {
        // A crash has a backtrace, which is more precise.
        let suspect = if self.status == Status::Crash {
            ""
        } else {
            self.check.suspect
        };
        let fields = [
            ("problem", self.message.as_str()),
            ("expected", self.expected.as_deref().unwrap_or_default()),
            ("actual", self.actual.as_deref().unwrap_or_default()),
            ("suspect", suspect),
            ("kernel", self.kernel.as_deref().unwrap_or_default()),
            ("output", &self.output),
            ("repeat", &self.repeat(driver)),
        ];
        let fields = fields.iter().filter(|(_, text)| !text.is_empty());
        fields
            .map(|(label, text)| format!("{label:10}{}", &indented(text, 10)[10..]))
            .collect::<Vec<_>>()
            .join("\n")
    }
}

impl Report<'_> {
    fn failures(&self) -> impl Iterator<Item = &Finding<'_>> {
        self.findings
            .iter()
            .filter(|finding| finding.status.is_failure())
    }

    /// The failures, with those that say the same thing together.
    fn groups(&self) -> Vec<Vec<&Finding<'_>>> {
        let mut groups = Vec::<Vec<&Finding<'_>>>::new();
        for finding in self.failures() {
            match groups
                .iter_mut()
                .find(|group| group[0].gist() == finding.gist())
            {
                Some(group) => group.push(finding),
                None => groups.push(vec![finding]),
            }
        }
        groups
    }

    fn lowest_broken(&self) -> Option<&'static Rung> {
        self.failures().next().map(|finding| finding.check.rung)
    }

    fn counts(&self) -> BTreeMap<Status, usize> {
        let mut counts = BTreeMap::new();
        for finding in self.findings {
            *counts.entry(finding.status).or_default() += 1;
        }
        counts
    }

    pub fn text(&self) -> String {
        let describe = |group: Vec<&Finding<'_>>| {
            let (first, others) = (group[0], &group[1..]);
            let details = indented(&first.details(self.driver), 2);
            let mut text = format!("{:?}: {}\n{details}", first.status, first.check.name);
            if !others.is_empty() {
                let names = others.iter().map(|finding| finding.check.name.as_str());
                text += &format!("\n  likewise  {}", Vec::from_iter(names).join(", "));
            }
            text
        };
        let groups = self.groups().into_iter();
        let mut paragraphs: Vec<String> = groups.take(DETAILED).map(describe).collect();

        let mut summary = Vec::from_iter(self.lowest_broken().map(|rung| {
            let height = RUNGS
                .iter()
                .position(|own| own.name == rung.name)
                .unwrap_or(0)
                + 1;
            format!(
                "Lowest broken rung: {} ({height} of {}), which checks {}",
                rung.name,
                RUNGS.len(),
                rung.subject
            )
        }));
        let surprises = self
            .findings
            .iter()
            .filter(|finding| finding.status.is_surprise() || finding.status == Status::Flake);
        summary.extend(
            surprises.map(|finding| format!("  {},{:?}", finding.check.name, finding.status)),
        );
        let counts: Vec<String> = self
            .counts()
            .iter()
            .map(|(status, count)| format!("{count} {status:?}"))
            .collect();
        let seconds: f64 = self
            .findings
            .iter()
            .map(|finding| finding.time.as_secs_f64())
            .sum();
        summary.push(format!(
            "{}: {} checks in {seconds:.1} s: {}",
            self.device,
            self.findings.len(),
            counts.join(", ")
        ));
        paragraphs.push(summary.join("\n"));
        paragraphs.join("\n\n")
    }

    pub fn json(&self) -> String {
        let mut text = String::new();
        let mut writer = PrettyJSONWriter::new(&mut text);
        let mut report = JSONObjectWriter::new(&mut writer);
        report.value("device", self.device);
        report.value(
            "lowest_broken_rung",
            self.lowest_broken().map(|rung| rung.name),
        );
        let mut counts = report.object("counts");
        for (status, count) in self.counts() {
            counts.value(&format!("{status:?}"), count as u32);
        }
        counts.end();

        let mut checks = report.array("checks");
        for finding in self.findings {
            let mut object = checks.object();
            object.value("name", &finding.check.name);
            object.value("rung", finding.check.rung.name);
            object.value("status", &format!("{:?}", finding.status));
            object.value("seconds", finding.time.as_secs_f64());
            object.value("message", &finding.message);
            object.value("expected", finding.expected.as_ref());
            object.value("actual", finding.actual.as_ref());
            object.value("suspect", finding.check.suspect);
            object.value("kernel", finding.kernel.as_ref());
            object.value("output", &finding.output);
            object.value("repeat", &finding.repeat(self.driver));
        }
        checks.end();
        report.end();
        text + "\n"
    }

    pub fn junit(&self) -> Result<String> {
        let is_skipped = |status| !Status::is_surprise(status);
        let count = |test: &dyn Fn(Status) -> bool| {
            self.findings
                .iter()
                .filter(|finding| test(finding.status))
                .count()
        };
        // XML has no way to hold most control characters.
        let plain = |text: &str| text.replace(|c: char| c.is_control() && c != '\n', " ");
        let tests = self.findings.len().to_string();
        let failures = count(&Status::is_surprise).to_string();
        let skipped = count(&|status| status != Status::Pass && is_skipped(status)).to_string();

        let mut xml = quick_xml::Writer::new_with_indent(Vec::new(), b' ', 2);
        xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
        let suite = [
            ("name", &*plain(self.device)),
            ("tests", &tests),
            ("failures", &failures),
            ("skipped", &skipped),
        ];
        xml.create_element("testsuite")
            .with_attributes(suite)
            .write_inner_content(|xml| {
                for finding @ &Finding { check, status, .. } in self.findings {
                    let time = format!("{:.3}", finding.time.as_secs_f64());
                    let message = plain(&format!("{status:?}: {}", finding.message));
                    let case = xml.create_element("testcase");
                    let case = case.with_attributes([
                        ("classname", check.rung.name),
                        ("name", &check.name),
                        ("time", &time),
                    ]);
                    if status == Status::Pass {
                        case.write_empty()?;
                        continue;
                    }
                    case.write_inner_content(|xml| {
                        let element = xml.create_element(if is_skipped(status) {
                            "skipped"
                        } else {
                            "failure"
                        });
                        let details = plain(&finding.details(self.driver));
                        element
                            .with_attribute(("message", &*message))
                            .write_text_content(BytesText::new(&details))
                            .map(drop)
                    })?;
                }
                Ok(())
            })?;
        Ok(String::from_utf8(xml.into_inner())? + "\n")
    }
}
