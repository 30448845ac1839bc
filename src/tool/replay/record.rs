//! `trefoil capture`: running an application with `TREFOIL_CAPTURE` set.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

use super::info::Summary;
use crate::settings::Launches;
use crate::tool::{about, Result, Verdict};

/// Record an unchanged application
#[derive(clap::Args)]
pub(in crate::tool) struct Options {
    /// The capture to write. A file of this name is replaced
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Only these launches, counting from 1: 7, 100-200 or 100-
    #[arg(long, value_name = "RANGE")]
    launches: Option<Launches>,
    /// Only launches of these kernels
    #[arg(short, long, value_name = "NAME", value_delimiter = ',')]
    kernel: Vec<String>,
    /// The application and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "COMMAND")]
    command: Vec<OsString>,
}

/// What makes the ICD loader take only the library that was built or installed with this command.
fn own_vendors() -> Result<Option<PathBuf>> {
    let beside = std::env::current_exe()?.with_file_name("");
    if beside.join("rusticl.icd").exists() {
        return Ok(Some(beside));
    }
    // The prefix /usr has its configuration a level up.
    let prefixes = beside.ancestors().skip(1).take(2);
    Ok(prefixes
        .map(|prefix| prefix.join("etc/OpenCL/vendors/trefoil.icd"))
        .find(|icd| icd.exists()))
}

impl Options {
    fn launch_application(&self) -> Result<()> {
        let Launches(first, last) = self.launches.unwrap_or_default();
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env("TREFOIL_CAPTURE", std::path::absolute(&self.output)?);
        command.env("TREFOIL_CAPTURE_LAUNCHES", format!("{first}-{last}"));
        command.env("TREFOIL_CAPTURE_KERNEL", self.kernel.join(","));
        command.envs(own_vendors()?.map(|vendors| ("OCL_ICD_VENDORS", vendors)));
        let status = command.status().map_err(about(self.command[0].as_ref()))?;
        if !status.success() {
            eprintln!("trefoil: the application ended with {status}");
        }
        if !self.output.exists() {
            fail!("nothing was captured: the application made no command queue on Trefoil");
        }
        Ok(())
    }

    /// An application that fails, crashes or is interrupted has still been captured.
    pub fn run(self) -> Result<Verdict> {
        // An earlier file is only set aside until there is a new one.
        let folder = std::path::absolute(&self.output)?.with_file_name("");
        let aside = tempfile::Builder::new()
            .prefix("earlier-capture-")
            .tempfile_in(folder)
            .map_err(about(&self.output))?;
        let aside = if self.output.exists() {
            std::fs::rename(&self.output, &aside).map_err(about(&self.output))?;
            Some(aside)
        } else {
            aside.close()?;
            None
        };
        if let Err(error) = self.launch_application() {
            if let Some(aside) = aside {
                aside.persist(&self.output)?;
            }
            return Err(error);
        }
        eprintln!(
            "trefoil: {}: {}",
            self.output.display(),
            Summary::of(&self.output)?.headline()
        );
        Ok(Verdict::Good)
    }
}
