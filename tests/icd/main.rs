//! Plain OpenCL programs in C, through the ICD loader. Each case is a process of its own.

#![cfg(feature = "mesa")]

use std::path::{Path, PathBuf};
use std::process::Command;

const SCRATCH: &str = env!("CARGO_TARGET_TMPDIR");

fn compile(name: &str) -> PathBuf {
    let (source, program) = (
        format!("{}/tests/icd/{name}.c", env!("CARGO_MANIFEST_DIR")),
        Path::new(SCRATCH).join(name),
    );
    let flags = [
        "-std=gnu11",
        "-Wall",
        "-Wextra",
        "-Werror",
        "-pthread",
        &source,
        "-lOpenCL",
        "-lm",
        "-o",
    ];
    assert!(
        Command::new("cc")
            .args(flags)
            .arg(&program)
            .status()
            .unwrap()
            .success(),
        "{source} does not compile"
    );
    program
}

/// Its standard output and standard error, or both as an error if it fails or hangs.
fn run(
    program: &Path,
    args: &[&str],
    variables: &[(&str, &str)],
) -> Result<(String, String), String> {
    let mut command = Command::new("timeout");
    command
        .arg("120")
        .arg(program)
        .args(args)
        .current_dir(SCRATCH);
    command
        .env("OCL_ICD_VENDORS", concat!(env!("TREFOIL_MESA_BUILD"), "/"))
        .env("OCL_ICD_PLATFORM_SORT", "none");
    let output = command
        .env_remove("RUSTICL_ENABLE")
        .envs(variables.iter().copied())
        .output()
        .unwrap();
    let [out, err] =
        [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    if output.status.success() {
        Ok((out, err))
    } else {
        Err(format!(
            "{args:?} {variables:?}: {}\n{out}{err}",
            output.status
        ))
    }
}

fn run_cases(name: &str, drivers: &[&str]) {
    let program = compile(name);
    let (cases, _) = run(&program, &[], &[]).unwrap();
    assert!(!cases.is_empty());
    let runs = cases
        .lines()
        .flat_map(|case| drivers.iter().map(move |driver| (case, driver)));
    let failures: Vec<_> = runs
        .filter_map(|(case, driver)| run(&program, &[case], &[("RUSTICL_ENABLE", driver)]).err())
        .collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

const EACH: &[&str] = &["llvmpipe", "zink"];

#[test]
fn arguments() {
    run_cases("arguments", EACH);
}

#[test]
fn atomics() {
    run_cases("atomics", EACH);
}

#[test]
fn bad_handles() {
    run_cases("bad_handles", &["llvmpipe"]);
}

#[test]
fn bad_programs() {
    run_cases("bad_programs", &["llvmpipe"]);
}

#[test]
fn bad_sizes() {
    run_cases("bad_sizes", EACH);
}

#[test]
fn command_buffers() {
    run_cases("command_buffers", EACH);
}

#[test]
fn events() {
    run_cases("events", EACH);
}

#[test]
fn extensions() {
    run_cases("extensions", EACH);
}

#[test]
fn faults() {
    run_cases("faults", EACH);
}

#[test]
fn generic() {
    run_cases("generic", EACH);
}

#[test]
fn globals() {
    run_cases("globals", EACH);
}

#[test]
fn groups() {
    run_cases("groups", EACH);
}

#[test]
fn intel() {
    run_cases("intel", EACH);
}

#[test]
fn language() {
    run_cases("language", EACH);
}

#[test]
fn leaks() {
    run_cases("leaks", EACH);
}

#[test]
fn load() {
    run_cases("load", EACH);
}

#[test]
fn math() {
    run_cases("math", EACH);

    // A host without FMA or AVX-512 takes other paths for doubles.
    let variables = [
        ("RUSTICL_ENABLE", "llvmpipe"),
        ("GALLIUM_OVERRIDE_CPU_CAPS", "avx"),
    ];
    for case in [
        "fma_of_doubles_rounds_once",
        "functions_of_doubles_are_within_their_bounds",
        "large_doubles_are_rounded",
    ] {
        run(&compile("math"), &[case], &variables).unwrap();
    }
}

#[test]
fn memory() {
    run_cases("memory", EACH);
}

#[test]
fn programs() {
    run_cases("programs", &["llvmpipe"]);
}

#[test]
fn spirv() {
    run_cases("spirv", EACH);
}

#[test]
fn transfers() {
    run_cases("transfers", EACH);

    // llvmpipe as an integrated GPU and as a discrete one, with the contract checked.
    let (program, integrated) = (compile("transfers"), "hide=synchronous,hide=system_svm");
    for fault in [integrated, &format!("{integrated},hide=uma")] {
        let variables = [
            ("RUSTICL_ENABLE", "llvmpipe"),
            ("TREFOIL_FAULT", fault),
            ("TREFOIL_LAYERS", "validate"),
        ];
        for case in run(&program, &[], &[]).unwrap().0.lines() {
            assert_eq!(run(&program, &[case], &variables).unwrap().1, "");
        }
    }
}

#[test]
fn backlog() {
    run_cases("backlog", &["llvmpipe"]);
}

#[test]
fn two_devices() {
    run_cases("two_devices", &["zink,llvmpipe"]);
}

#[test]
fn clinfo_runs_clean() {
    let (out, err) = run(Path::new("clinfo"), &[], &[]).unwrap();
    assert_eq!(err, "");
    assert!(
        out.contains("Trefoil") && !out.contains(": error ") && !out.contains("<print"),
        "{out}"
    );
}

fn device_property(name: &str, variables: &[(&str, &str)]) -> Vec<String> {
    let (out, _) = run(Path::new("clinfo"), &["--raw"], variables).unwrap();
    out.lines()
        .filter_map(|line| Some(line.split_once(&format!(" {name} "))?.1.trim().to_string()))
        .collect()
}

#[test]
fn variables_choose_the_devices() {
    let drivers = |variables| {
        device_property("CL_DEVICE_VERSION", variables)
            .join(", ")
            .replace("OpenCL 3.0 ", "")
    };
    assert!(drivers(&[]).ends_with("llvmpipe"));
    assert_eq!(
        drivers(&[("RUSTICL_ENABLE", "llvmpipe,zink")]),
        "zink, llvmpipe"
    );
    assert_eq!(
        drivers(&[("RUSTICL_ENABLE", "llvmpipe"), ("GALLIUM_DRIVER", "zink")]),
        "zink"
    );
    assert_eq!(drivers(&[("RUSTICL_ENABLE", "llvmpipe:1,iris")]), "");
}

#[test]
fn variables_change_what_a_device_reports() {
    let variables = [
        ("RUSTICL_ENABLE", "lp"),
        ("RUSTICL_DEVICE_TYPE", "gpu"),
        ("RUSTICL_CL_VERSION", "1.2"),
        ("RUSTICL_FEATURES", "fp64"),
    ];
    assert_eq!(
        device_property("CL_DEVICE_TYPE", &variables),
        ["CL_DEVICE_TYPE_GPU"]
    );
    assert_eq!(
        device_property("CL_DEVICE_VERSION", &variables),
        ["OpenCL 1.2 llvmpipe"]
    );
    assert!(device_property("CL_DEVICE_EXTENSIONS", &variables)[0].contains("cl_khr_fp64"));
}

#[test]
fn an_incomplete_driver_is_explained() {
    let (_, err) = run(
        Path::new("clinfo"),
        &["-l"],
        &[("RUSTICL_ENABLE", "softpipe")],
    )
    .unwrap();
    assert!(
        err.contains("softpipe lacks pipe_compute_caps::address_bits"),
        "{err}"
    );
}
