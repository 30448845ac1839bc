//! Building the file that the user named.

use std::path::PathBuf;

use super::drivers::Choice;
use super::{about, Result};
use crate::pipe::Spirv;
use crate::{Context, Kernel};

#[derive(clap::Args)]
pub(super) struct Source {
    /// OpenCL C, or a SPIR-V module
    pub file: PathBuf,
    /// Build options, as clBuildProgram takes them
    #[arg(
        long,
        value_name = "OPTIONS",
        default_value = "",
        hide_default_value = true,
        allow_hyphen_values = true
    )]
    options: String,
    #[command(flatten)]
    pub choice: Choice,
}

impl Source {
    /// The named kernel, or all of them.
    pub fn kernels(&self, context: &Context, name: Option<&str>) -> Result<Vec<Kernel>> {
        let bytes = std::fs::read(&self.file).map_err(about(&self.file))?;
        let program = if Spirv::from_bytes(&bytes).is_ok() {
            context.build_spirv(&bytes)
        } else {
            // As with a C compiler, headers are found beside the file, and messages name it.
            let folder = self
                .file
                .parent()
                .filter(|folder| folder.is_dir())
                .unwrap_or(".".as_ref())
                .to_string_lossy();
            let text = String::from_utf8_lossy(&bytes);
            let name = self
                .file
                .to_string_lossy()
                .replace('\\', r"\\")
                .replace('"', "\\\"")
                .replace(char::is_control, " ");
            let text = format!(
                "#line 1 \"{name}\"\n{}",
                text.trim_start_matches('\u{feff}')
            );
            context.build(
                &text,
                &format!("{} -I {}", self.options, shlex::try_quote(&folder)?),
            )
        };
        let program = program.map_err(about(&self.file))?;
        let names = name.map_or_else(|| program.0.kernel_names(), |name| Ok(vec![name.into()]))?;
        if names.is_empty() {
            fail!("{} has no kernel", self.file.display());
        }
        Ok(names
            .iter()
            .map(|name| program.kernel(name))
            .collect::<Result<_, _>>()
            .map_err(about(&self.file))?)
    }
}
