//! `trefoil requirements`: what a back end has to compile, before it is asked to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use anstream::println;
use glob::Pattern;

use super::drivers::{Choice, Drivers};
use super::intercept::intercept;
use super::ladder::{self, Fixture};
use super::source::kernels_in;
use super::{Result, Verdict};
use crate::base::sync::Lock;
use crate::{Context, Device};

/// List the NIR opcodes and intrinsics that a driver would be sent, by bit size
#[derive(clap::Args)]
pub(super) struct Options {
    /// OpenCL C, a SPIR-V module or a capture. By default, the ladder's kernels
    file: Option<PathBuf>,
    /// Build options for OpenCL C, as clBuildProgram takes them
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    options: Option<String>,
    /// Only the kernels of these checks of the ladder: alu.op-imod, 'image.*'
    #[arg(long, value_name = "PATTERN", conflicts_with = "file")]
    check: Option<Pattern>,
    #[command(flatten)]
    choice: Choice,
}

/// The bit sizes of each operation of each kind, with the most components that each size has.
type Table = BTreeMap<String, BTreeMap<String, BTreeMap<u32, u32>>>;

fn print(table: &Table) {
    for (kind, operations) in table {
        for (name, shapes) in operations {
            let shape = |(&bits, &components): (&u32, &u32)| match components {
                0 => String::new(),
                1 => format!(" {bits}"),
                _ => format!(" {bits}x{components}"),
            };
            let line = format!(
                "{kind:10}{name:28}{}",
                String::from_iter(shapes.iter().map(shape))
            );
            println!("{}", line.trim_end());
        }
    }
}

impl Options {
    fn compile(self, device: &Device) -> Result<()> {
        let Some(file) = self.file else {
            let mut checks = ladder::checks();
            if let Some(pattern) = &self.check {
                checks.retain(|check| pattern.matches(&check.name));
                if checks.is_empty() {
                    fail!("no check matches '{pattern}'; `trefoil check --list` shows them all");
                }
            }
            for check in checks {
                // Nothing runs, so most checks end at their first result.
                _ = check.run(&Fixture::new(device, &|_| ()));
            }
            return Ok(());
        };

        let context = Context::new(&[device])?;
        for kernel in kernels_in(&file, &self.options.unwrap_or_default(), &context)? {
            kernel.core.code_on(&device.0)?.limits()?;
        }
        Ok(())
    }

    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        let settings = Drivers::settings(self.choice.driver.as_deref())?;
        let screen = drivers.screen(&settings)?;
        let Some(inventory) = screen.compiler().inventory() else {
            fail!(
                "the compiler of {} cannot list its instructions",
                screen.caps().driver
            );
        };
        let (device, notes) = intercept(&screen, &settings, None)?;
        self.compile(&device)?;

        let mut table = Table::new();
        let mut seen = BTreeSet::new();
        let shaders = &notes.locked().shaders;
        for shader in shaders.iter().filter(|shader| seen.insert(&shader.code)) {
            for operation in inventory.operations(shader) {
                let shapes = table
                    .entry(operation.kind)
                    .or_default()
                    .entry(operation.name);
                let widest = shapes.or_default().entry(operation.bit_size).or_default();
                *widest = operation.components.max(*widest);
            }
        }
        print(&table);
        Ok(Verdict::Pass)
    }
}
