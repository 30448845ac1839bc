//! The `trefoil` command and the layers, as a user runs them.

#![cfg(all(feature = "mesa", feature = "tool"))]

mod accelerator;
mod blame;
mod captures;
mod check;
mod commands;
mod features;
mod fuzz;
mod generated;
mod interrupts;
mod layers;
mod lowerings;
mod names;
mod streams;
mod verdicts;

use std::process::Command;

use tempfile::TempDir;

const TESTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests");

/// The command with one more driver, which has the bug that `PLANTED_BUG` names.
const PLANTED: &str = env!("CARGO_BIN_EXE_planted");

struct Output {
    status: i32,
    out: String,
    err: String,
}

impl Output {
    /// Checks the exit status, and that each part is somewhere in what was printed.
    #[track_caller]
    fn expect(self, status: i32, parts: &[&str]) -> Self {
        let text = format!("{}{}", self.out, self.err);
        assert_eq!(self.status, status, "{text}");
        for part in parts {
            assert!(text.contains(part), "no {part:?} in:\n{text}");
        }
        self
    }
}

/// A folder to run commands in.
struct Shell {
    folder: TempDir,
}

impl Shell {
    fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("déjà vu").tempdir();
        Self {
            folder: folder.unwrap(),
        }
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> &Self {
        std::fs::write(self.folder.path().join(name), contents).unwrap();
        self
    }

    fn bytes(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.folder.path().join(name)).unwrap()
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8(self.bytes(name)).unwrap()
    }

    /// Compiles a C program of the tests' into `app`.
    fn compile(&self, path: &str) -> &Self {
        self.run(&format!("cc -pthread '{TESTS}/{path}' -lOpenCL -lm -o app"))
            .expect(0, &[]);
        self
    }

    /// Builds `bug.so`, which swaps one instruction of LLVM's for another where it is preloaded.
    fn miscompile(&self, asked: &str, given: &str) -> &Self {
        let calls = format!("-DASKED=LLVMBuild{asked} -DGIVEN=LLVMBuild{given}");
        self.run(&format!(
            "cc -shared -fPIC {calls} '{TESTS}/tool/miscompile.c' -o bug.so"
        ))
        .expect(0, &[]);
        self
    }

    /// Runs a line of shell, in which OpenCL is Trefoil on llvmpipe. `trefoil` is the command that
    /// ships, unless the line sets `PLANTED_BUG`.
    fn run(&self, line: &str) -> Output {
        let trefoil = if line.contains("PLANTED_BUG=") {
            PLANTED
        } else {
            env!("CARGO_BIN_EXE_trefoil")
        };
        let mut command = Command::new("sh");
        command
            .arg("-c")
            .arg(line.replace("trefoil ", &format!("'{trefoil}' ")));
        command
            .env("OCL_ICD_VENDORS", concat!(env!("TREFOIL_MESA_BUILD"), "/"))
            .env("RUSTICL_ENABLE", "llvmpipe");
        let output = command.current_dir(self.folder.path()).output().unwrap();
        let [out, err] = [output.stdout, output.stderr]
            .map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        Output {
            status: output.status.code().unwrap_or(-1),
            out,
            err,
        }
    }
}

fn run(line: &str) -> Output {
    Shell::new().run(line)
}

/// A shell in which `./app CASE` runs one of `app.c`'s cases.
fn application() -> Shell {
    let shell = Shell::new();
    shell.compile("tool/app.c");
    shell
}
