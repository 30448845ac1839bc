//! Building the file that the user named.

use std::path::PathBuf;

use super::drivers::Choice;
use super::{about, Result};
use crate::pipe::Spirv;
use crate::{Context, Kernel, Program};

#[derive(clap::Args)]
pub(super) struct SourceFile {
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
    pub options: String,
    #[command(flatten)]
    pub choice: Choice,
}

impl SourceFile {
    /// As with a C compiler, headers are found beside the file, and messages name the file.
    fn build_source(&self, context: &Context, bytes: &[u8]) -> Result<Program> {
        let folder = self.file.parent().filter(|folder| folder.is_dir());
        let folder = folder.unwrap_or(".".as_ref()).to_string_lossy();
        let options = format!("{} -I '{}'", self.options, folder.replace('\'', r"'\''"));
        let name = self
            .file
            .to_string_lossy()
            .replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace(char::is_control, " ");
        let text = String::from_utf8_lossy(bytes);
        let text = text.trim_start_matches('\u{feff}');
        Ok(context.build(&format!("#line 1 \"{name}\"\n{text}"), &options)?)
    }

    /// The named kernel, or all of them.
    pub fn kernels(&self, context: &Context, name: Option<&str>) -> Result<Vec<Kernel>> {
        let bytes = std::fs::read(&self.file).map_err(about(&self.file))?;
        let program = if Spirv::from_bytes(&bytes).is_ok() {
            context.build_spirv(&bytes).map_err(about(&self.file))?
        } else {
            self.build_source(context, &bytes)
                .map_err(about(&self.file))?
        };
        let names = match name {
            Some(name) => vec![name.into()],
            None => program.0.kernel_names()?,
        };
        if names.is_empty() {
            fail!("{} has no kernel", self.file.display());
        }
        let kernels: Result<_, _> = names.iter().map(|name| program.kernel(name)).collect();
        Ok(kernels.map_err(about(&self.file))?)
    }
}
