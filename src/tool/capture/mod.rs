//! `trefoil capture`: running an application with `TREFOIL_CAPTURE` set.

mod application;
pub mod info;

use std::ffi::OsString;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::capture::Ending;
use crate::settings::Launches;
use crate::tool::worker::Timeout;
use crate::tool::{about, Result, Verdict};
use info::Summary;

/// Record an unchanged application
#[derive(clap::Args)]
pub struct Options {
    /// The capture to write. A file of this name is replaced once the new one is complete
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    #[command(flatten)]
    recording: Recording,
}

#[derive(clap::Args)]
pub struct Recording {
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

/// The `OCL_ICD_VENDORS` that selects the library that was built or installed with this command.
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

/// The library that was built or installed with this command.
pub fn own_library() -> Result<Option<PathBuf>> {
    let Some(mut icd) = own_vendors()? else {
        return Ok(None);
    };
    if icd.is_dir() {
        icd.push("rusticl.icd");
    }
    Ok(Some(std::fs::read_to_string(icd)?.trim().into()))
}

/// The library cannot tell this process that the disk was full, so this tries a write itself.
fn check_disk_space(capture: &Path) -> std::io::Result<()> {
    let mut file = File::options().append(true).open(capture)?;
    let size = file.metadata()?.len();
    let result = file.write_all(&vec![1; 1 << 20]);
    file.set_len(size)?;
    result
}

impl Recording {
    /// Returns what went wrong with the application, which has then still been captured. `file` is
    /// in an empty directory. The application is stopped if it runs no command for `timeout`.
    pub fn make(
        &self,
        file: &Path,
        driver: Option<&str>,
        timeout: Option<Timeout>,
    ) -> Result<Option<String>> {
        let Launches(first, last) = self.launches.unwrap_or_default();
        let mut command = Command::new(&self.command[0]);
        command
            .args(&self.command[1..])
            .env("TREFOIL_CAPTURE", std::path::absolute(file)?);
        command.env("TREFOIL_CAPTURE_LAUNCHES", format!("{first}-{last}"));
        command.env("TREFOIL_CAPTURE_KERNEL", self.kernel.join(","));
        command.envs(own_vendors()?.map(|vendors| ("OCL_ICD_VENDORS", vendors)));
        command.envs(driver.map(|driver| ("RUSTICL_ENABLE", driver)));

        let problem = application::run(command, &file.with_file_name(""), timeout)?;
        if let Some(problem) = &problem {
            eprintln!("trefoil: {problem}");
        }
        if !file.exists() {
            fail!("nothing was captured: the application made no command queue on Trefoil");
        }
        let summary = Summary::of(file);
        if !summary
            .as_ref()
            .is_ok_and(|it| it.ending == Some(Ending::Complete))
        {
            check_disk_space(file)
                .map_err(|error| format!("the capture is incomplete: {error}"))?;
        }
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        eprintln!("trefoil: {name}: {}", summary?.headline());
        Ok(problem)
    }
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        let output = std::path::absolute(&self.output)?;
        let Some(name) = output.file_name().filter(|_| !output.is_dir()) else {
            fail!("{} is a directory", self.output.display());
        };
        let directory = tempfile::Builder::new()
            .prefix("unfinished-capture-")
            .tempdir_in(output.with_file_name(""))
            .map_err(about(&self.output))?;
        let new = directory.path().join(name);
        if let Err(error) = self.recording.make(&new, None, None) {
            let mut partial = self.output.into_os_string();
            partial.push(".partial");
            if info::open(&new).is_err() || std::fs::rename(&new, &partial).is_err() {
                return Err(error);
            }
            fail!(
                "{error}; the partial capture is in {}",
                partial.to_string_lossy()
            );
        }
        // Each further process of the application has a file of its own.
        for entry in std::fs::read_dir(&directory)? {
            let entry = entry?;
            let place = output.with_file_name(entry.file_name());
            std::fs::rename(entry.path(), &place).map_err(about(&place))?;
        }
        Ok(Verdict::Pass)
    }
}
