//! `TREFOIL_DUMP`: a kernel as text at each stage of compiling it.

use std::io::{stderr, stdout, Write};
use std::sync::atomic::{AtomicU32, Ordering};

use serde::{Deserialize, Serialize};

use crate::pipe::{Launches, Variant};
use crate::settings::{DumpSettings, DumpStage};

/// The dumps of one variant of one kernel.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Dump {
    settings: DumpSettings,
    /// What the files are called, which no other compile of this process shares.
    stem: String,
}

impl Dump {
    /// `None` if nothing is wanted of this kernel.
    pub fn of(settings: &DumpSettings, kernel: &str, variant: &Variant) -> Option<Self> {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let named =
            settings.kernels.is_empty() || settings.kernels.iter().any(|name| name == kernel);
        (named && !settings.stages.is_empty()).then(|| {
            let kernel = kernel.replace(|c: char| !c.is_alphanumeric(), "_");
            let block = match variant.launches {
                Launches::PlainBlock([x, y, z]) => format!("-{x}x{y}x{z}"),
                _ => String::new(),
            };
            Self {
                settings: settings.clone(),
                stem: format!(
                    "{:03}-{kernel}{block}",
                    COUNT.fetch_add(1, Ordering::Relaxed)
                ),
            }
        })
    }

    pub fn stage(&self, stage: DumpStage, text: impl FnOnce() -> String) {
        if !self.settings.stages.contains(&stage) {
            return;
        }
        let name = format!("{}.{}", self.stem, stage.name());
        let Some(folder) = &self.settings.folder else {
            let mut stream: Box<dyn Write> = if self.settings.to_stdout {
                Box::new(stdout())
            } else {
                Box::new(stderr())
            };
            _ = writeln!(stream, "; {name}\n{}", text());
            return;
        };
        let path = folder.join(name);
        if let Err(error) =
            std::fs::create_dir_all(folder).and_then(|()| std::fs::write(&path, text()))
        {
            eprintln!("trefoil: {}: {error}", path.display());
        }
    }
}
