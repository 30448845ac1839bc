//! Each quirk that names a check is still needed: the check fails without it.

#![cfg(all(feature = "mesa", feature = "tool"))]

use std::process::{Command, Output};

fn trefoil(debug: &str, arguments: &[&str]) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_trefoil"));
    command.env("TREFOIL_DEBUG", debug).args(arguments);
    command.output().unwrap()
}

fn doctor(driver: &str, debug: &str) -> String {
    String::from_utf8(trefoil(debug, &["doctor", "--driver", driver]).stdout).unwrap()
}

#[test]
fn each_check_fails_without_its_quirk() {
    let mut count = 0;
    for driver in ["llvmpipe", "zink", "softpipe", "virgl"] {
        let report = doctor(driver, "");
        let device = report.lines().next().unwrap();
        for line in report.lines() {
            let Some((_, check)) = line.trim_end_matches(')').rsplit_once("(check ") else {
                continue;
            };
            let (check, only_on) = check.split_once(" on ").unwrap_or((check, driver));
            if !device.contains(only_on) {
                continue;
            }
            let status = trefoil("no_quirks", &["check", "--driver", driver, check]).status;
            assert_eq!(
                status.code(),
                Some(1),
                "{driver} no longer needs this:\n{line}"
            );
            count += 1;
        }
    }
    assert!(count > 0);
}

#[test]
fn llvmpipe_runs_none_of_2_to_the_32_workgroups_unless_they_are_split() {
    let file = concat!(env!("CARGO_TARGET_TMPDIR"), "/many_workgroups.cl");
    std::fs::write(file, "kernel void k(global int *out) { *out = 1; }").unwrap();
    let options = ["-d", "llvmpipe", "-g", "32768x32768x4", "-l", "1x1x1"];
    let output = trefoil(
        "no_quirks",
        &[&["run", file, "k", "0"], &options[..]].concat(),
    );
    assert_eq!(
        output.stdout, b"out = [0]\n",
        "llvmpipe no longer needs signed_group_count"
    );
}

#[test]
fn no_quirks_leaves_only_what_gallium_has_no_cap_for() {
    for driver in ["llvmpipe", "zink"] {
        let with = doctor(driver, "");
        assert!(
            with.contains(" fault: ") && with.contains(" precaution: "),
            "{with}"
        );

        let without = doctor(driver, "no_quirks");
        assert!(without.contains("Kernels build and run"), "{without}");
        for kind in [" fault: ", " precaution: ", " tuning: "] {
            assert!(!without.contains(kind), "{without}");
        }
    }
}
