//! `trefoil info`: what a capture holds. It needs no driver, and checks the whole file.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};

use anstream::println;
use indicatif::HumanBytes;

use super::sizes;
use crate::capture::{Ending, Id, Record};
use crate::tool::{about, Result, Verdict};

/// Summarise a capture
#[derive(clap::Args)]
pub(in crate::tool) struct Options {
    /// The capture
    file: PathBuf,
}

#[derive(Default)]
pub(super) struct Summary {
    size: u64,
    devices: Vec<String>,
    programs: u64,
    objects: u64,
    transfers: u64,
    written: u64,
    read: u64,
    /// By name, the launches and the first one's range.
    kernels: BTreeMap<String, (u64, String)>,
    /// By kernel and reason.
    omitted: BTreeMap<(String, String), u64>,
    last: Option<(u64, String)>,
    ending: Option<Ending>,
}

impl Summary {
    pub fn of(path: &Path) -> Result<Self> {
        let mut reader = super::open(path)?;
        let mut summary = Self {
            size: path.metadata()?.len(),
            ..Self::default()
        };
        let mut names = HashMap::<Id, String>::new();
        let bytes = |total: u64, extent: [u64; 3]| {
            total.saturating_add(extent.into_iter().fold(1, u64::saturating_mul))
        };
        while let Some(record) = reader.next().map_err(about(path))? {
            match record {
                Record::Device { name, .. } => summary.devices.push(name),
                Record::Program { .. } => summary.programs += 1,
                Record::Kernel { id, name, .. } => _ = names.insert(id, name),
                Record::Object { .. } => summary.objects += 1,
                Record::Write { extent, .. } => summary.written = bytes(summary.written, extent),
                Record::Expect { extent, .. } => summary.read = bytes(summary.read, extent),
                Record::Copy { .. } | Record::Fill { .. } => summary.transfers += 1,
                Record::Launch(launch) => {
                    let name = names
                        .get(&launch.kernel)
                        .map_or("(undefined)", String::as_str);
                    let range = || {
                        format!(
                            "{} in groups of {}",
                            sizes(launch.global, launch.dimensions),
                            sizes(launch.local, launch.dimensions)
                        )
                    };
                    summary
                        .kernels
                        .entry(name.into())
                        .or_insert_with(|| (0, range()))
                        .0 += 1;
                    summary.last = Some((launch.number, name.into()));
                }
                Record::Omitted { kernel, reason, .. } => {
                    *summary.omitted.entry((kernel, reason)).or_default() += 1
                }
                Record::Release(_) | Record::End => {}
            }
        }
        Ok(Self {
            ending: Some(reader.ending()),
            ..summary
        })
    }

    pub fn headline(&self) -> String {
        let launches: u64 = self.kernels.values().map(|kernel| kernel.0).sum();
        format!(
            "{launches} launches of {} kernels in {}",
            self.kernels.len(),
            HumanBytes(self.size)
        )
    }
}

/// Says which launches a capture leaves out.
pub(super) fn print_omitted(omitted: &BTreeMap<(String, String), u64>) {
    omitted.iter().for_each(|((kernel, reason), count)| {
        println!("Left out: {count} launches of {kernel}, because {reason}")
    });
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
        summary
            .kernels
            .iter()
            .for_each(|(name, (count, range))| println!("{count:10}  {name:24}  {range}"));
        print_omitted(&summary.omitted);
        if let Some(remark) = summary.ending.and_then(super::remark) {
            let last = summary
                .last
                .map(|(number, kernel)| format!(" The last launch is {number} ({kernel})."));
            println!("{remark}{}", last.unwrap_or_default());
        }
        Ok(Verdict::Good)
    }
}
