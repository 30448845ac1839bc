//! `trefoil fuzz`.

use crate::{run, Shell, TESTS};

/// How many tests to run in place of CI's `count`. `./dev test --full long` asks for more.
pub fn scaled(count: u32) -> u32 {
    match std::env::var_os("TREFOIL_TEST_FULL").is_some_and(|value| value == "1") {
        true => 3 * count,
        false => count,
    }
}

/// The arguments of the command that repeats a report's first failure.
pub fn repeat(report: &str) -> &str {
    let line = report
        .lines()
        .find(|line| line.starts_with("To repeat it: "));
    let line = line.unwrap_or_else(|| panic!("{report}"));
    &line[line.rfind("fuzz --only").unwrap()..]
}

#[test]
fn each_driver_agrees_with_the_model() {
    for (driver, seed) in [
        ("llvmpipe", 0),
        ("zink", 100),
        ("softpipe", 200),
        ("virgl", 300),
    ] {
        let count = scaled(if driver == "llvmpipe" { 32 } else { 12 });
        run(&format!(
            "trefoil fuzz --only kernels --driver {driver} --seed {seed} --count {count}"
        ))
        .expect(
            0,
            &[&format!(
                "{count} kernels from seed {seed} gave their results"
            )],
        );
    }
}

#[test]
fn jobs_share_both_kinds_of_test() {
    run("trefoil fuzz -j 3 --seed 7 --count 2")
        .expect(0, &["2 kernels and 2 streams from seed 7 gave"]);
    run("trefoil fuzz --time 0").expect(0, &["0 kernels and 0 streams"]);
    run("trefoil fuzz --driver absent").expect(2, &["absent"]);
    run("trefoil fuzz --theme absent").expect(2, &["samplers"]);
}

#[test]
fn a_wrong_kernel_goes_on_to_its_instruction() {
    let shell = Shell::new();
    let calls = "-DASKED=LLVMBuildAShr -DGIVEN=LLVMBuildLShr";
    let build = format!("cc -shared -fPIC {calls} '{TESTS}/tool/miscompile.c' -o bug.so");
    let fuzz = "trefoil fuzz --only kernels -d llvmpipe --count 50 --fail-fast";
    shell
        .run(&format!(
            "{build} && MESA_SHADER_CACHE_DISABLE=true LD_PRELOAD=./bug.so {fuzz}"
        ))
        .expect(1, &["The first to go wrong is ", "NIR instructions to "]);
}

#[test]
fn crashes_with_one_cause_are_reduced_once() {
    let output = run("PLANTED_BUG=launch-asserts trefoil fuzz -d planted --theme blocks --count 3")
        .expect(
            1,
            &[
                "streams 7, 20, 33: the driver crashed",
                "3 failed, of 3 streams",
            ],
        );
    assert_eq!(
        output.err.matches("is being reduced").count(),
        1,
        "{}",
        output.err
    );
    assert!(
        output.out.contains("1. launch") && !output.out.contains("2. launch"),
        "{}",
        output.out
    );
}

#[test]
fn wrong_results_are_grouped_by_what_they_reduce_to() {
    let fuzz =
        "PLANTED_BUG=subdata-offset-dropped trefoil fuzz -d planted --theme buffers --count 4";
    let output =
        run(&format!("{fuzz} --reduce 3 -j 2")).expect(1, &["4 failed, of 4", ": not reduced"]);
    let is_group =
        |line: &str| line.starts_with("  streams ") && line.contains("a wrong result from one ");
    assert!(output.out.lines().any(is_group), "{}", output.out);
}
