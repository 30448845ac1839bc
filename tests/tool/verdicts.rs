//! One case of each verdict of `blame`, and of each kind of bug that needs more than one launch.

use serde_json::Value;

use crate::{application, Shell};

/// Checks that the last line and the JSON give the verdict that the status stands for.
#[track_caller]
fn blame(shell: &Shell, variables: &str, arguments: &str, status: i32, parts: &[&str]) {
    let line = format!("{variables} trefoil blame --json verdict.json {arguments}");
    let output = shell.run(&line).expect(status, parts);
    let (name, words) = [
        ("agree", "all "),
        ("driver", "the driver is at fault: "),
        ("unknown", "cannot tell; "),
        ("application", "the application is at fault: "),
    ][status as usize];
    let last = output.out.lines().last().unwrap();
    assert!(last.starts_with(&format!("Verdict: {words}")), "{last}");
    let json: Value = serde_json::from_str(&shell.read("verdict.json")).unwrap();
    assert_eq!(json["verdict"], name);
    assert_eq!(json["status"], status);
}

#[test]
fn a_healthy_driver_is_not_blamed() {
    let shell = application();
    for case in ["transfers", "shapes"] {
        blame(&shell, "", &format!("-d zink -- ./app {case}"), 0, &[]);
    }
    shell
        .run("for kept in trefoil-blame-*/application.cap; do trefoil info $kept; done")
        .expect(0, &["3 launches", "30 launches"]);
}

#[test]
fn each_bug_in_a_transfer_is_found_with_the_applications_own_boxes() {
    let shell = application();
    shell
        .run("trefoil capture -o c -- ./app transfers")
        .expect(0, &[]);
    for bug in [
        "clear-rounds-up",
        "subdata-offset-dropped",
        "copy-whole-dwords",
        "one-layer-uploaded",
        "upload-layers-tight",
        "upload-pitch-in-16-bits",
        "layer-stride-unset",
    ] {
        shell
            .run(&format!("PLANTED_BUG={bug} trefoil diff c -d planted"))
            .expect(1, &["the driver is at fault", "a transfer is wrong"]);
    }
}

/// Reduces a bug of the planted driver's, and checks that the case fails only with that bug.
#[track_caller]
fn reduce(case: &str, bug: &str, options: &str, parts: &[&str]) {
    let shell = application();
    let planted = format!("PLANTED_BUG={bug} trefoil");
    shell
        .run(&format!("trefoil capture -o c -- ./app {case}"))
        .expect(0, &[]);
    shell
        .run(&format!("{planted} reduce c -d planted -o small {options}"))
        .expect(0, parts);
    shell
        .run(&format!("{planted} replay small -d planted"))
        .expect(1, &["differs"]);
    shell
        .run("trefoil replay small")
        .expect(0, &["there were 0 failures"]);
}

#[test]
fn a_bug_in_a_transfer_shrinks_to_its_pipe_call() {
    let parts = [
        "commands to 2: a transfer is wrong",
        "2. write 2x2x2 bytes from the host with pitches [70000, 210000]",
        "extent: [2, 2, 2] }, strides [70000, 210000])",
    ];
    reduce("transfers", "upload-layers-tight", "--time 20", &parts);
}

#[test]
fn a_bug_in_state_shrinks_to_two_launches_and_gets_its_cure() {
    let parts = [
        "Launch 20 does not differ on its own",
        "from 21 commands to 3",
        "It passes with TREFOIL_LOWER=block.",
    ];
    reduce("shapes", "key-lacks-block-shape", "", &parts);
}

#[test]
fn a_real_bug_in_a_transfer_is_blamed_on_the_driver() {
    let parts = ["a transfer is wrong", "The reduced case is "];
    let shell = application();
    let variables = "TREFOIL_QUIRKS=no_rounds_upload_pitches";
    let arguments = "-d zink --time 20 -- ./app odd_pitches";
    blame(&shell, variables, arguments, 1, &parts);
    shell
        .run(&format!(
            "{variables} trefoil replay trefoil-blame-*/reduced.cap -d zink"
        ))
        .expect(1, &["differs"]);
}

#[test]
fn what_was_not_compared_leaves_the_verdict_open() {
    let shell = application();
    for (command, reason) in [
        ("./app pointers", "Left out: 1 launches of k"),
        ("sh -c './app shapes; exit 7'", "exit status: 7"),
        ("sh -c './app shapes; ./app pointers'", "Left out: 1"),
    ] {
        blame(&shell, "", &format!("-d zink -- {command}"), 2, &[reason]);
    }
}

#[test]
fn the_time_limit_covers_the_application() {
    let line = "trefoil blame -d llvmpipe -r softpipe --timeout 5 -- sh -c './app endless; true'";
    let parts = ["ran no command for 5 s", "the reference hung"];
    application().run(line).expect(2, &parts);
}

#[test]
fn a_launch_that_the_device_need_not_run_is_no_fault() {
    let line =
        "KERNEL='out[i] = sub_group_reduce_add(i);' trefoil capture -o c -- ./app statements \
        && trefoil diff c -d softpipe";
    let parts = ["launch 1 (k): the device does not accept it"];
    application().run(line).expect(2, &parts);
}

#[test]
fn a_kernels_own_fault_is_laid_on_the_application() {
    let shell = application();
    for (statements, fault) in [
        (
            "tile[l] = 0; barrier(CLK_LOCAL_MEM_FENCE); tile[l] = i + 1; \
             out[i] = tile[(l + 4) % 64];",
            "a read races with another work-item",
        ),
        ("out[i] = in[i + (1L << 40)];", "a read is out of bounds"),
        ("out[i + (1L << 40)] = 1;", "a write is out of bounds"),
    ] {
        let variables = format!("KERNEL='{statements}'");
        blame(
            &shell,
            &variables,
            "-d softpipe -- ./app statements",
            3,
            &[fault],
        );
    }
}

#[test]
fn a_harmless_race_does_not_hide_the_drivers_bug() {
    let shell = application();
    let race = "KERNEL='tile[0] = l; barrier(CLK_LOCAL_MEM_FENCE); \
        out[i] = ~in[i] >> (tile[0] < 64 ? 3 : 4);'";
    shell.miscompile("AShr", "LShr");
    let variables = format!("{race} MESA_SHADER_CACHE_DISABLE=true LD_PRELOAD=./bug.so");
    let arguments = "-d llvmpipe -r softpipe -- ./app statements";
    blame(&shell, &variables, arguments, 1, &["go wrong is ishr"]);

    // The interpreter cannot judge a driver that has a compiler of its own.
    let variables = format!("{race} PLANTED_BUG=block-depth-ignored");
    shell
        .run(&format!(
            "{variables} trefoil diff trefoil-blame-*/application.cap -d planted"
        ))
        .expect(2, &["cannot tell; launch 1 (k) differs, but a write races"]);
}

#[test]
fn what_is_the_devices_choice_leaves_the_verdict_open() {
    let shell = application();
    let (grid, filter) = ("block-depth-ignored", "filter-ignored");
    for (case, statements, bug, choice) in [
        (
            "statements",
            "out[i] = get_sub_group_size();",
            grid,
            "sub-groups",
        ),
        (
            "statements",
            "atomic_xchg(out + i, 1);",
            grid,
            "order of atomics",
        ),
        ("filtered", "", filter, "linear filtering"),
    ] {
        let capture = format!("KERNEL='{statements}' trefoil capture -o c -- ./app {case}");
        shell
            .run(&format!(
                "{capture} && PLANTED_BUG={bug} trefoil diff c -d planted"
            ))
            .expect(
                2,
                &["launch 1 (k) differs, but its result may depend", choice],
            );
    }
}

#[test]
fn replay_discounts_the_order_of_atomics_and_nothing_else() {
    let shell = application();
    // A grid that is cut into tiles runs in another order.
    let tiled = "LP_NUM_THREADS=0 TREFOIL_LAYERS=fault TREFOIL_FAULT=max_grid_size=4";
    shell
        .run(&format!("{tiled} trefoil capture -o c -- ./app appending"))
        .expect(0, &[]);
    shell
        .run("LP_NUM_THREADS=0 trefoil replay c")
        .expect(0, &["1 results depend on a race or the order of atomics"]);
    shell
        .run("PLANTED_BUG=block-depth-ignored trefoil replay c -d planted")
        .expect(1, &["a read of total of launch 2 (k) differs"]);
}
