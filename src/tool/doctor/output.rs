//! What `doctor` found, as text and as JSON.

use std::slice;

use json_writer::{JSONObjectWriter, PrettyJSONWriter};

use super::{Diagnosis, Report};
use crate::tool::indented;

/// The width that prose is wrapped to, before it is indented.
const WIDTH: usize = 94;

/// Breaks a paragraph into lines, and indents all but the first.
fn wrapped(paragraph: &str) -> String {
    let mut lines = Vec::<String>::new();
    for word in paragraph.split(' ') {
        match lines.last_mut() {
            Some(line) if line.len() + word.len() < WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word.into()),
        }
    }
    lines.join("\n  ")
}

/// Nothing if there are no lines.
fn section(heading: &str, lines: &[String]) -> String {
    match lines.join("\n").trim_end() {
        "" => String::new(),
        body => format!("\n  {heading}\n{}", indented(body, 4)),
    }
}

impl Diagnosis {
    /// What must be fixed comes first, then what could be added, then what Trefoil does by itself.
    pub(super) fn text(&self) -> String {
        let driver = &self.driver;
        let output = section("The driver printed:", slice::from_ref(&self.output));
        let report = match &self.report {
            Ok(Some(report)) => report,
            Ok(None) => {
                return format!(
                    "{driver}: no screen; it is not in this build, or found no device{output}"
                )
            }
            Err(loss) => {
                return format!("{driver}: {loss} while creating its screen or context{output}")
            }
        };

        let is_usable = report.missing.is_empty();
        let verdict = match (is_usable, self.works()) {
            (false, _) => "not usable",
            (true, false) => "broken",
            (true, true) => "usable",
        };
        let smoke_test = match &self.failure {
            Some((check, details)) => section(
                &format!("Running a kernel failed at {check}:"),
                slice::from_ref(details),
            ),
            None if is_usable => "\n  Kernels build and run, with libclc's functions too.".into(),
            None => String::new(),
        };
        [
            format!("{driver}: {}, {verdict}", report.device),
            section("OpenCL cannot run without these:", &report.missing),
            section(
                "These caps and hooks are inconsistent:",
                &report.inconsistent,
            ),
            smoke_test,
            output,
            section("These features are off, and each needs:", &report.locked),
            lowerings(report),
            quirks(report),
        ]
        .concat()
    }
}

fn lowerings(report: &Report) -> String {
    let lines = report.lowerings.rows().map(|(name, row)| {
        let line = format!(
            "{name}: {} To do without it, support {}.",
            row.effect, row.native
        );
        wrapped(&line.replace('`', ""))
    });
    section(
        "Trefoil emulates these. TREFOIL_LOWER=no_NAME switches one off:",
        &Vec::from_iter(lines),
    )
}

/// The driver's bugs are described, since its developer can fix them. The rest are only named.
fn quirks(report: &Report) -> String {
    let of_kind = |kind| report.quirks.iter().filter(move |row| row.kind == kind);
    let bugs = of_kind("bug").map(|row| {
        let check = row.check.as_ref().map(|check| format!(" Check: {check}"));
        let line = format!("{}: {}{}", row.name, row.text, check.unwrap_or_default());
        wrapped(&line.replace('`', ""))
    });
    let others = [
        ("missing cap", "Facts that have no cap"),
        ("precaution", "Precautions for every driver"),
        ("tuning", "Tuning"),
    ];
    let others = others.into_iter().filter_map(|(kind, title)| {
        let names = Vec::from_iter(of_kind(kind).map(|row| row.name.as_str()));
        (!names.is_empty()).then(|| wrapped(&format!("{title}: {}", names.join(", "))))
    });
    section(
        "Trefoil works around these bugs. TREFOIL_QUIRKS=no_NAME switches one quirk off:",
        &Vec::from_iter(bugs),
    ) + &section("These quirks are also on:", &Vec::from_iter(others))
}

pub(super) fn json(diagnoses: &[Diagnosis]) -> String {
    let mut text = String::new();
    let mut writer = PrettyJSONWriter::new(&mut text);
    let mut root = JSONObjectWriter::new(&mut writer);
    let mut devices = root.array("devices");
    for diagnosis in diagnoses {
        let mut device = devices.object();
        device.value("driver", &diagnosis.driver);
        device.value("works", diagnosis.works());
        device.value("crash", diagnosis.report.as_ref().err());
        device.value("failed_check", diagnosis.failure.as_ref().map(|it| &it.0));
        device.value("output", &diagnosis.output);
        let Ok(Some(report)) = &diagnosis.report else {
            continue;
        };
        device.value("device", &report.device);
        device.value("missing", &report.missing);
        device.value("inconsistent", &report.inconsistent);
        device.value("features_off", &report.locked);
        let lowerings = report.lowerings.rows().map(|(name, _)| name);
        device.value("lowerings", &Vec::from_iter(lowerings));
        let mut quirks = device.array("quirks");
        for row in &report.quirks {
            let mut quirk = quirks.object();
            quirk.value("name", &row.name);
            quirk.value("kind", &row.kind);
            quirk.value("description", &row.text);
            quirk.value("check", row.check.as_ref());
            quirk.value("check_on", row.check_on.as_ref());
            quirk.value("why_unchecked", row.why_unchecked.as_ref());
        }
    }
    devices.end();
    root.end();
    text + "\n"
}
