//! The compiler's parts, each by itself.
//!
//! The C files here are linked with the library's own archives, and each case is a process.

#![cfg(feature = "mesa")]

mod requests;

use std::path::Path;
use std::process::Command;

const BUILD: &str = env!("TREFOIL_MESA_BUILD");
const ROOT: &str = env!("CARGO_MANIFEST_DIR");

fn run_cases(name: &str) {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("compiler-{name}"));
    let compiled = Command::new("cc")
        .args(["-g", "-Wall", "-Werror", "-Wl,--as-needed"])
        // The wrapper is in Rust, which these programs do without.
        .arg("-Wl,--defsym=__wrap_atexit=__real_atexit")
        .arg(format!("@{BUILD}/cflags"))
        .arg(format!("{ROOT}/tests/compiler/{name}.c"))
        .arg(format!("@{BUILD}/link-args"))
        .arg("-o")
        .arg(&program)
        .status()
        .unwrap();
    assert!(compiled.success(), "{name}.c does not compile");

    let cases = Command::new(&program).output().unwrap().stdout;
    let cases = String::from_utf8(cases).unwrap();
    assert!(!cases.is_empty());

    let mut failures = String::new();
    for case in cases.lines() {
        let mut command = Command::new("timeout");
        let output = command.arg("120").arg(&program).arg(case).output().unwrap();
        if !output.status.success() {
            let log = String::from_utf8_lossy(&output.stderr);
            failures += &format!("{} {case}: {}\n{log}\n", program.display(), output.status);
        }
    }
    assert!(failures.is_empty(), "{failures}");
}

#[test]
fn cpu() {
    run_cases("cpu");
}

#[test]
fn lower() {
    run_cases("lower");
}

#[test]
fn emulate() {
    run_cases("emulate");
}

#[test]
fn workarounds() {
    run_cases("workarounds");
}
