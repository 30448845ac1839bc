//! Building the file that the user named.

use std::collections::HashMap;
use std::fs::File;
use std::path::{Path, PathBuf};

use super::drivers::Choice;
use super::{about, Result};
use crate::capture::{Reader, Record};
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
        let directory = self.file.parent().filter(|directory| directory.is_dir());
        let directory = directory.unwrap_or(".".as_ref()).to_string_lossy();
        let options = format!("{} -I '{}'", self.options, directory.replace('\'', r"'\''"));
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

fn captured_kernels(reader: &mut Reader, context: &Context) -> Result<Vec<Kernel>> {
    let mut programs = HashMap::new();
    let mut kernels = Vec::new();
    while let Some(record) = reader.next()? {
        match record {
            Record::Program { id, spirv, .. } => {
                programs.insert(id, context.build_spirv(&reader.chunked(&spirv)?)?);
            }
            Record::Kernel { program, name, .. } => {
                let program = programs.get(&program).ok_or("a kernel has no program")?;
                kernels.push(program.kernel(&name)?);
            }
            _ => {}
        }
    }
    Ok(kernels)
}

/// Every kernel of a capture, a SPIR-V module or OpenCL C.
pub(super) fn kernels_in(file: &Path, options: &str, context: &Context) -> Result<Vec<Kernel>> {
    let opened = File::open(file).map_err(about(file))?;
    if Reader::recognizes(&opened) {
        let mut reader = Reader::new(opened).map_err(about(file))?;
        return Ok(captured_kernels(&mut reader, context).map_err(about(file))?);
    }
    let source = SourceFile {
        file: file.into(),
        options: options.into(),
        choice: Choice { driver: None },
    };
    source.kernels(context, None)
}
