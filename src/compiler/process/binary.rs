//! Running the file that holds this code once more, as a compile process.
//!
//! It has to be the same file, since the driver's NIR options point to functions in it.

use std::ffi::{CStr, OsStr};
use std::fs::File;
use std::io;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::OnceLock;

use mesa_sys as sys;

use super::server::trefoil_serve_compiles;
use crate::base::child::{command_for, memory_file, Inherited};

const LAUNCHER: &[u8] = include_bytes!(concat!(env!("TREFOIL_MESA_BUILD"), "/launcher"));

/// The file is kept open, since a rebuild or an upgrade may replace it while the application runs.
pub(super) enum OwnBinary {
    Executable(File),
    Library {
        file: File,
        directory: PathBuf,
        /// Where [`trefoil_serve_compiles`] is, from the library's start.
        entry_offset: usize,
    },
}

impl OwnBinary {
    pub fn get() -> Result<&'static Self, &'static io::Error> {
        static OWN: OnceLock<io::Result<OwnBinary>> = OnceLock::new();
        OWN.get_or_init(Self::open).as_ref()
    }

    fn open() -> io::Result<Self> {
        // SAFETY: it reads a flag that was set before `main`, if ever.
        if unsafe { sys::trefoil_is_in_executable() } {
            return File::open("/proc/self/exe").map(Self::Executable);
        }

        let entry = trefoil_serve_compiles as *const libc::c_void;
        // SAFETY: all zeros is a valid `Dl_info`. Once filled, it names this library, which is
        // loaded for as long as this code runs.
        let (name, start) = unsafe {
            let mut info: libc::Dl_info = std::mem::zeroed();
            if libc::dladdr(entry, &mut info) == 0 {
                return Err(io::Error::other("Trefoil is in no shared library"));
            }
            (CStr::from_ptr(info.dli_fname), info.dli_fbase)
        };
        let path = std::path::absolute(Path::new(OsStr::from_bytes(name.to_bytes())))?;
        Ok(Self::Library {
            file: File::open(&path)?,
            directory: path.with_file_name(""),
            entry_offset: entry as usize - start as usize,
        })
    }

    /// Starts a process that calls [`trefoil_serve_compiles`], with these standard streams.
    pub fn spawn(&self, [stdin, stdout, stderr]: [Stdio; 3]) -> io::Result<Child> {
        let spawn = |command: &mut Command| {
            // In a group of its own, it outlives a Ctrl-C that the application handles.
            command.process_group(0);
            command.stdin(stdin).stdout(stdout).stderr(stderr).spawn()
        };
        match self {
            Self::Executable(file) => {
                let executable = Inherited::new(file)?;
                let option = sys::TREFOIL_COMPILE_PROCESS_OPTION;
                let option = OsStr::from_bytes(&option[..option.len() - 1]);
                spawn(command_for(executable.path()).arg(option))
            }
            Self::Library {
                file,
                directory,
                entry_offset,
            } => {
                let mut launcher = memory_file()?;
                launcher.write_all(LAUNCHER)?;
                let launcher = Inherited::new(&launcher)?;
                let library = Inherited::new(file)?;

                // Opened by its descriptor, the library has lost its `$ORIGIN`.
                let mut search_path = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
                if !search_path.is_empty() {
                    search_path.push(":");
                }
                search_path.push(directory);

                spawn(
                    command_for(launcher.path())
                        .arg(library.path())
                        .arg(entry_offset.to_string())
                        .env("LD_LIBRARY_PATH", search_path),
                )
            }
        }
    }
}
