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
use crate::pipe::{PipeScreen, Shader};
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
type Table = BTreeMap<&'static str, BTreeMap<&'static str, BTreeMap<u8, u8>>>;

/// Adds the operations of a shader to a table.
type Tabulate<'a> = Box<dyn Fn(&Shader, &mut Table) -> Result<()> + 'a>;

/// Only Mesa's compiler can list a shader's operations.
fn tabulator(screen: &dyn PipeScreen) -> Result<Tabulate<'_>> {
    #[cfg(feature = "mesa")]
    if let Some(compiler) = crate::compiler::MesaCompiler::of(screen.compiler()) {
        return Ok(Box::new(|shader, table| {
            for (kind, name, bit_size, components) in compiler.operations(shader)? {
                let shapes = table.entry(kind).or_default().entry(name).or_default();
                let widest = shapes.entry(bit_size).or_default();
                *widest = components.max(*widest);
            }
            Ok(())
        }));
    }
    let driver = &screen.caps().driver;
    fail!("the compiler of {driver} cannot list its instructions");
}

fn print(table: &Table) {
    for (kind, operations) in table {
        for (name, shapes) in operations {
            let shape = |(&bits, &components): (&u8, &u8)| match components {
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
        let tabulate = tabulator(&*screen)?;
        let (device, notes) = intercept(&screen, &settings, None)?;
        self.compile(&device)?;

        let mut table = Table::new();
        let mut seen = BTreeSet::new();
        let shaders = &notes.locked().shaders;
        for shader in shaders.iter().filter(|shader| seen.insert(&shader.code)) {
            tabulate(shader, &mut table)?;
        }
        print(&table);
        Ok(Verdict::Pass)
    }
}
