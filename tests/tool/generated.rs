//! The `generated` rung: what its kernels bring to a back end, and what they find there.

use crate::{run, Shell};

/// Compiling can take out what a theme is for, as by inlining its calls or folding its atomics.
#[test]
fn each_theme_reaches_the_back_end_with_what_it_is_for() {
    let themes: [(&str, &[&str]); 7] = [
        ("calls", &["call", "load_param"]),
        ("private", &["load_scratch", "store_scratch"]),
        ("barriers", &["barrier", "load_shared", "store_global"]),
        ("atomics", &["global_atomic", "shared_atomic"]),
        ("subgroups", &["reduce", "exclusive_scan", "ballot"]),
        ("images", &["txl", "txf", "image_store"]),
        ("floats", &["ffma", "f2f16", "f2f64"]),
    ];
    for (theme, operations) in themes {
        let line = format!("trefoil requirements -d llvmpipe --check 'generated.{theme}-*'");
        let list = run(&line).expect(0, &[]).out;
        let names = Vec::from_iter(list.lines().filter_map(|it| it.split_whitespace().nth(1)));
        for operation in operations {
            assert!(names.contains(operation), "no {operation} in:\n{list}");
        }
    }
}

#[test]
fn a_failing_check_names_the_command_that_shrinks_its_kernel() {
    // Without this quirk, softpipe stores to a private array at another lane's index.
    let quirks = "TREFOIL_QUIRKS=no_shares_store_indices";
    let shell = Shell::new();
    let check = format!("{quirks} trefoil check -d softpipe 'generated.private-*'");
    let report = shell.run(&check).expect(1, &[" gave 0x"]).out;

    let command = report.split('`').nth(1).unwrap();
    let shrunk = shell.run(&format!("{quirks} {command} -d softpipe"));
    let text = shrunk.expect(1, &[" gave 0x", "kernel void k("]).out;
    let (_, kernel) = text.split_once("kernel void k(").unwrap();
    let body = kernel.lines().take_while(|&line| line != "    }");
    assert!(body.count() < 30, "{text}");
}
