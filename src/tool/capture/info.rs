//! `trefoil info`: what a capture holds. This needs no driver, and checks the whole file.

use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};

use anstream::println;
use indicatif::HumanBytes;

use crate::capture::{volume, Ending, Id, Reader, Record};
use crate::tool::replay::protocol::LaunchName;
use crate::tool::{about, Result, Verdict};

/// Summarise a capture
#[derive(clap::Args)]
pub struct Options {
    /// The capture
    file: PathBuf,
}

#[derive(Default)]
pub struct Summary {
    size: u64,
    devices: Vec<String>,
    programs: u64,
    objects: u64,
    transfers: u64,
    written: u64,
    read: u64,
    kernels: BTreeMap<String, KernelSummary>,
    omitted: Omitted,
    last: Option<LaunchName>,
    pub ending: Option<Ending>,
}

struct KernelSummary {
    launches: u64,
    first_range: String,
}

/// The number of launches that a capture leaves out, by kernel and reason.
#[derive(Default)]
pub struct Omitted {
    counts: BTreeMap<(String, String), u64>,
}

impl Omitted {
    pub fn add(&mut self, kernel: String, reason: String) {
        *self.counts.entry((kernel, reason)).or_default() += 1;
    }

    pub fn lines(&self) -> impl Iterator<Item = String> + '_ {
        self.counts.iter().map(|((kernel, reason), count)| {
            format!("Left out: {count} launches of {kernel}, because {reason}")
        })
    }

    pub fn print(&self) {
        self.lines().for_each(|line| println!("{line}"));
    }
}

impl Summary {
    pub fn of(path: &Path) -> Result<Self> {
        let mut reader = open(path)?;
        let mut summary = Self {
            size: path.metadata()?.len(),
            ..Self::default()
        };
        let mut names = HashMap::<Id, String>::new();
        let bytes = |total: u64, extent| total.saturating_add(volume(extent));
        while let Some(record) = reader.next().map_err(about(path))? {
            match record {
                Record::Device { name, .. } => summary.devices.push(name),
                Record::Program { .. } => summary.programs += 1,
                Record::Kernel { id, name, .. } => _ = names.insert(id, name),
                Record::Object { .. } => summary.objects += 1,
                Record::Write(write) => summary.written = bytes(summary.written, write.extent),
                Record::Expect(read) => summary.read = bytes(summary.read, read.extent),
                Record::Copy { .. } | Record::Fill { .. } => summary.transfers += 1,
                Record::Launch(launch) => {
                    let name = names
                        .get(&launch.kernel)
                        .map_or("(undefined)", String::as_str);
                    let range = || {
                        format!(
                            "{} in work-groups of {}",
                            sizes(launch.global, launch.dimensions),
                            sizes(launch.local, launch.dimensions)
                        )
                    };
                    let kernel = summary.kernels.entry(name.into());
                    let kernel = kernel.or_insert_with(|| KernelSummary {
                        launches: 0,
                        first_range: range(),
                    });
                    kernel.launches += 1;
                    summary.last = Some(LaunchName {
                        number: launch.number,
                        kernel: name.into(),
                    });
                }
                Record::Omitted { kernel, reason, .. } => summary.omitted.add(kernel, reason),
                _ => {}
            }
        }
        Ok(Self {
            ending: Some(reader.ending()),
            ..summary
        })
    }

    pub fn headline(&self) -> String {
        let launches: u64 = self.kernels.values().map(|kernel| kernel.launches).sum();
        format!(
            "{launches} launches of {} kernels in {}",
            self.kernels.len(),
            HumanBytes(self.size)
        )
    }
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        let summary = Summary::of(&self.file)?;
        let Summary {
            devices,
            programs,
            objects,
            transfers,
            written,
            read,
            ..
        } = &summary;
        println!("{}, made on {}", summary.headline(), devices.join(" and "));
        println!("{programs} programs, {objects} buffers and images, {transfers} copies and fills");
        println!(
            "{} of inputs, {} of results",
            HumanBytes(*written),
            HumanBytes(*read)
        );
        println!("{:>10}  {:24}  First range", "Launches", "Kernel");
        for (name, kernel) in &summary.kernels {
            println!("{:10}  {name:24}  {}", kernel.launches, kernel.first_range);
        }
        summary.omitted.print();
        if let Some(remark) = summary.ending.and_then(remark) {
            let last = summary.last.map(|LaunchName { number, kernel }| {
                format!(" The last launch is {number} ({kernel}).")
            });
            println!("{remark}{}", last.unwrap_or_default());
        }
        Ok(Verdict::Pass)
    }
}

pub fn open(path: &Path) -> Result<Reader> {
    Ok(File::open(path)
        .and_then(Reader::new)
        .map_err(about(path))?)
}

/// Tells the user of a capture that is not complete.
pub fn remark(ending: Ending) -> Option<&'static str> {
    match ending {
        Ending::Complete => None,
        Ending::Interrupted => {
            Some("The application did not exit: it crashed, was killed, or is still running.")
        }
        Ending::Truncated => Some("The file is truncated."),
    }
}

/// `64x8`, with as many axes as the launch has.
pub fn sizes(sizes: [u64; 3], dimensions: u8) -> String {
    sizes
        .iter()
        .take(dimensions.into())
        .map(u64::to_string)
        .collect::<Vec<_>>()
        .join("x")
}
