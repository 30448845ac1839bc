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

impl Options {
    /// An application that fails or crashes has still been captured.
    pub fn run(self) -> Result<Verdict> {
        // An earlier capture is replaced only once there is a new one.
        let folder = std::path::absolute(&self.output)?.parent().ok_or("the output is not a file")?.to_owned();
        let scratch = tempfile::Builder::new().prefix("capture-").tempdir_in(&folder).map_err(about(&self.output))?;
        let (Launches(first, last), recording) = (self.launches.unwrap_or_default(), scratch.path().join("capture"));

        let mut command = Command::new(&self.command[0]);
        command.args(&self.command[1..]).env("TREFOIL_CAPTURE", &recording);
        command
            .env("TREFOIL_CAPTURE_LAUNCHES", format!("{first}-{last}"))
            .env("TREFOIL_CAPTURE_KERNEL", self.kernel.join(","));
        let beside = std::env::current_exe()?.with_file_name("");
        if beside.join("rusticl.icd").exists() {
            command.env("OCL_ICD_VENDORS", beside);
        }
        let status = command.status().map_err(about(self.command[0].as_ref()))?;
        if !status.success() {
            eprintln!("trefoil: the application ended with {status}");
        }
        if !recording.exists() {
            fail!("nothing was captured: the application made no command queue on Trefoil");
        }

        // Further processes of the application have their ids after the name.
        for entry in std::fs::read_dir(scratch.path())? {
            let (from, mut to) = (entry?.path(), self.output.clone().into_os_string());
            from.extension().into_iter().for_each(|process| to.extend([".".as_ref(), process]));
            std::fs::rename(&from, &to).map_err(about(to.as_ref()))?;
            eprintln!("trefoil: {}: {}", to.to_string_lossy(), Summary::of(to.as_ref())?.headline());
        }
        Ok(Verdict::Good)
    }
}
