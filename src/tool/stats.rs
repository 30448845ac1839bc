//! `trefoil stats`: what a driver says of each kernel's code, as shader-db's `report.py` reads it.

use std::path::{Path, PathBuf};

use anstream::println;

use super::drivers::{Choice, Drivers};
use super::intercept::intercept;
use super::source::kernels_in;
use super::{Result, Verdict};
use crate::base::sync::Lock;
use crate::Context;

/// Compile kernels, and print the driver's statistics for shader-db's report.py
#[derive(clap::Args)]
pub(super) struct Options {
    /// Captures, OpenCL C, SPIR-V modules, or directories with *.cap, *.cl and *.spv anywhere below
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Build options for OpenCL C, as clBuildProgram takes them
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    options: Option<String>,
    #[command(flatten)]
    choice: Choice,
}

fn files_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    let pattern = format!("{}/**/*", glob::Pattern::escape(&path.to_string_lossy()));
    let mut files = glob::glob(&pattern)?.collect::<Result<Vec<_>, _>>()?;
    let has_kernels =
        |ending: &std::ffi::OsStr| ["cap", "cl", "spv"].iter().any(|it| ending == *it);
    files.retain(|file| file.extension().is_some_and(has_kernels));
    if files.is_empty() {
        fail!("{} has no *.cap, *.cl or *.spv", path.display());
    }
    Ok(files)
}

/// As shader-db does. No thread is running yet that could be reading the environment.
fn ask_drivers_to_report() {
    // Several drivers say nothing about a shader that they find in their cache.
    std::env::set_var("MESA_SHADER_CACHE_DISABLE", "true");
    for name in ["FD_MESA_DEBUG", "ZINK_DEBUG"] {
        let flags = std::env::var(name).unwrap_or_default();
        std::env::set_var(name, format!("shaderdb,{flags}"));
    }
}

impl Options {
    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        ask_drivers_to_report();
        let mut files = Vec::new();
        for path in &self.paths {
            files.extend(files_in(path)?);
        }
        let settings = Drivers::settings(self.choice.driver.as_deref())?;
        let screen = drivers.screen(&settings)?;
        let (device, notes) = intercept(&screen, &settings, None)?;
        let context = Context::new(&[&device])?;

        let mut lines = 0;
        let mut report = |file: &Path| -> Result<()> {
            // report.py ends a name at a space, and wants each only once.
            let mut names = std::collections::HashMap::<String, u32>::new();
            let options = self.options.as_deref().unwrap_or_default();
            for kernel in kernels_in(file, options, &context)? {
                kernel.core.code_on(&device.0)?.limits()?;
                for shader in std::mem::take(&mut notes.locked().shaders) {
                    let name = format!("{}/{}", file.display(), shader.signature.name);
                    let mut name = name.replace(char::is_whitespace, "_");
                    let count = names.entry(name.clone()).or_default();
                    *count += 1;
                    if *count > 1 {
                        name += &format!("#{count}");
                    }
                    let statistics = screen.survey().map(|it| it.statistics(&shader));
                    for line in statistics.transpose()?.unwrap_or_default() {
                        println!("{name} - {line}");
                        lines += 1;
                    }
                }
            }
            Ok(())
        };
        let errors = files.iter().filter_map(|file| report(file).err());
        let failures = errors
            .inspect(|error| eprintln!("trefoil: {error}"))
            .count();
        if failures > 0 {
            fail!("{failures} of {} files did not compile", files.len());
        }
        if lines == 0 {
            let driver = &screen.caps().driver;
            fail!("{driver} gave no statistics: it sent no SHADER_INFO to its debug callback");
        }
        Ok(Verdict::Pass)
    }
}
