//! Capturing C programs, and all that can be done with the result.

use crate::{run, Shell, TESTS};

/// A shell in which `c` is a capture of one of `app.c`'s cases.
fn captured(options: &str, case: &str) -> Shell {
    let shell = Shell::new();
    shell
        .compile("tool/app.c")
        .run(&format!("trefoil capture -o c {options} -- ./app {case}"))
        .expect(0, &[]);
    shell
}

#[test]
fn one_wrong_launch_among_thousands_is_named_and_reduced() {
    let shell = captured("", "thousands");
    let planted = "PLANTED_BUG=block-depth-ignored";
    shell.run("trefoil info c").expect(
        0,
        &[
            "3000 launches of 2 kernels",
            "2999  step",
            "32x16x4 in work-groups of 4x2x2",
        ],
    );
    shell
        .run("trefoil replay c")
        .expect(0, &["2999  ", "1 results are as recorded"]);
    shell
        .run(&format!("{planted} trefoil replay c -d planted"))
        .expect(1, &["a read of v of launch 3000 (step) differs"]);
    let named = [
        "launch 2345 (k): it differs",
        "argument 0 (global float* v), element 1024: ",
        "2344 launches agree, 1 do not",
    ];
    shell
        .run(&format!("{planted} trefoil diff c -d planted"))
        .expect(1, &named);

    let reduced = shell.run(&format!(
        "{planted} trefoil reduce c -d planted -o small --c case.c --piglit case.cl"
    ));
    reduced.expect(
        0,
        &[
            "launch 2345 (k), reduced from 32x16x4 work-items to 4x2x2",
            "argument 0 (global float* v), element 8: ",
        ],
    );
    assert!(shell.bytes("small").len() < 4096);
    shell
        .run(&format!("{planted} trefoil replay small -d planted"))
        .expect(1, &["element 8: "]);
    shell
        .run("PLANTED_BUG=none trefoil replay small -d planted")
        .expect(0, &["1 results are as recorded"]);

    // The exports pass on a correct driver, and notice another result.
    let tester = "$(ls /usr/lib/*/piglit/bin/cl-program-tester)";
    shell
        .run(&format!(
            "cc -Wall -Werror case.c -lOpenCL && ./a.out && {tester} case.cl"
        ))
        .expect(0, &["PASS", "\"result\": \"pass\""]);
    shell
        .run("sed -i 's/\\*= by/+= by/' case.c case.cl && cc case.c -lOpenCL && ./a.out")
        .expect(1, &["FAIL"]);
    shell
        .run(&format!("{tester} case.cl"))
        .expect(1, &["\"result\": \"fail\""]);
}

#[test]
fn every_kind_of_record_replays_on_another_driver() {
    let shell = captured("", "everything");
    shell
        .run("trefoil replay c --driver zink --ulp 1")
        .expect(0, &["5 results are as recorded"]);
    shell
        .run("trefoil diff c --driver zink")
        .expect(0, &["3 launches agree"]);
}

/// Never replace this file: it is what users have stored.
#[test]
fn a_capture_of_format_version_1_replays() {
    for driver in ["llvmpipe", "zink"] {
        run(&format!(
            "trefoil replay '{TESTS}/tool/version-1.cap' -d {driver}"
        ))
        .expect(0, &["5 results are as recorded"]);
    }
}

/// Checksums catch damage, so this corrects them after each change.
#[test]
fn records_that_make_no_sense_are_refused_without_a_panic() {
    let shell = Shell::new();
    let original = std::fs::read(format!("{TESTS}/tool/version-1.cap")).unwrap();
    let used = u32::from_le_bytes(original[24..28].try_into().unwrap()) as usize;
    let rounds = std::env::var("PROPTEST_CASES").map_or(60, |count| count.parse().unwrap());
    for round in 0..rounds {
        let mut bytes = original.clone();
        bytes[32 + round * 7919 % used] ^= [1, 2, 0x40, 0x7f, 0x80][round % 5];
        let checksum = crc32fast::hash(&[&bytes[16..24], &bytes[32..32 + used]].concat());
        bytes[28..32].copy_from_slice(&checksum.to_le_bytes());
        let output = shell
            .write("c", bytes)
            .run("trefoil info c; trefoil replay c --timeout 20");
        let text = output.out + &output.err;
        assert!(
            (0..=2).contains(&output.status)
                && !text.contains("panicked")
                && !text.contains("internal error"),
            "{round}: {text}"
        );
    }
}

#[test]
fn the_tests_of_the_api_survive_capture_and_replay() {
    for name in [
        "command_buffers",
        "events",
        "globals",
        "groups",
        "memory",
        "two_devices",
    ] {
        let shell = Shell::new();
        // That one polls memory that another queue is writing, so its commands have no true order.
        let cases = shell.compile(&format!("icd/{name}.c")).run("./app").out;
        for case in cases
            .lines()
            .filter(|&case| case != "a_released_queue_finishes_its_work")
        {
            let drivers = if name == "two_devices" {
                "zink,llvmpipe"
            } else {
                "llvmpipe"
            };
            let line = format!(
                "echo {case}; RUSTICL_ENABLE={drivers} TREFOIL_CAPTURE={case} ./app {case} \
                 && trefoil replay {case}"
            );
            let output = shell.run(&line);
            // A case of errors, or of events alone, reads nothing.
            let has_results = !output.err.contains("nothing was compared");
            output.expect(if has_results { 0 } else { 2 }, &[]);
        }
    }
}

#[test]
fn kernel_tests_survive_capture_and_replay() {
    for name in [
        "atomics/long_carries",
        "generic/space_chosen_by_each_work_item",
        "groups/smaller_last_groups",
    ] {
        let capture = format!("TREFOIL_CAPTURE=c trefoil run '{TESTS}/kernels/{name}.cl'");
        run(&format!("{capture} && trefoil replay c")).expect(0, &["results are as recorded"]);
    }
}

#[test]
fn an_image_that_differs_gets_pictures() {
    let shell = captured("", "everything");
    let parts = [
        "argument 2 (write_only image2d_t out), pixel (5, 0, 0), component 0: \
         expected 7, got 0; 24 of 64",
        "element 4, component 1: ",
    ];
    shell
        .run("PLANTED_BUG=mirror-is-repeat trefoil diff c -d planted --pictures p")
        .expect(1, &parts);
    let pictures = ["expected", "actual", "difference"]
        .map(|version| shell.bytes(&format!("p/launch-1-argument-2-{version}.png")));
    assert!(
        pictures
            .iter()
            .all(|picture| picture.starts_with(b"\x89PNG"))
            && pictures[0] != pictures[1]
    );

    let reduce =
        "PLANTED_BUG=mirror-is-repeat trefoil reduce c -d planted --c case.c --piglit case.cl";
    shell.run(reduce).expect(
        2,
        &[
            "to 4x1",
            "piglit cannot express argument 0 (read_only image2d_t in); --c can",
        ],
    );
    shell
        .run("cc -Wall -Werror case.c -lOpenCL && ./a.out")
        .expect(0, &["PASS"]);
}

#[test]
fn a_reduced_bug_is_a_kernel_test_that_fails_only_with_the_bug() {
    for (options, case, bug, difference) in [
        (
            "--launches 2345",
            "thousands",
            "block-depth-ignored",
            "element 8: ",
        ),
        (
            "--launches 1",
            "everything",
            "mirror-is-repeat",
            "element 4, component 1: ",
        ),
        ("", "awkward_name", "block-depth-ignored", "element 1: "),
    ] {
        let shell = captured(options, case);
        let planted = format!("PLANTED_BUG={bug} trefoil");
        shell
            .run(&format!("{planted} reduce c -d planted --test bug.cl"))
            .expect(0, &[]);
        shell
            .run(&format!("{planted} run bug.cl -d planted"))
            .expect(1, &[difference, "bug.cl:1: Fail"]);
        shell
            .run("trefoil run bug.cl && trefoil run bug.cl -d zink")
            .expect(0, &["bug.cl:1: Pass"]);
    }
}

#[test]
fn a_crash_or_a_hang_of_the_driver_is_a_finding() {
    let shell = captured("--launches 2340-2350", "thousands");
    shell
        .run("trefoil info c")
        .expect(0, &["11 launches of 2 kernels"]);
    shell
        .run("PLANTED_BUG=deep-grid-hangs trefoil diff c -d planted --timeout 8")
        .expect(1, &["launch 2345 (k): the driver hung"]);
    let reduce = "PLANTED_BUG=deep-grid-asserts trefoil reduce c -d planted -o small";
    shell.run(reduce).expect(
        0,
        &["to 4x2x4: the driver crashed with signal 6", "Assertion"],
    );
}

#[test]
fn one_kernel_is_captured_with_what_others_left_it() {
    let [whole, part] = ["", "--kernel k"].map(|options| captured(options, "thousands"));
    part.run("trefoil info c")
        .expect(0, &["1 launches of 1 kernels"]);
    let [whole, part] = [whole, part].map(|shell| {
        shell
            .run("PLANTED_BUG=block-depth-ignored trefoil diff c -d planted")
            .out
    });
    assert_eq!(whole.lines().nth(1), part.lines().nth(1));
}

#[test]
fn a_capture_cut_short_by_a_crash_replays_up_to_it() {
    let shell = captured("", "crash");
    shell.run("trefoil info c").expect(
        0,
        &["The application did not exit", "The last launch is 777 (k)"],
    );
    shell.run("trefoil replay c").expect(
        1,
        &["launch 777 (k): the driver crashed with signal 11", "776  "],
    );
}

#[test]
fn a_race_is_not_blamed_on_the_driver() {
    let line = "LP_NUM_THREADS=0 PLANTED_BUG=block-depth-ignored trefoil diff c -d planted";
    captured("", "race").run(line).expect(
        2,
        &[
            "launch 1 (k): it differs from itself on the reference",
            "0 do not, 1 cannot be compared",
        ],
    );
}

#[test]
fn a_comparison_that_proves_nothing_is_an_error() {
    let shell = captured("", "race");
    shell
        .run("trefoil replay c")
        .expect(2, &["nothing was compared"]);
    shell
        .run("trefoil diff c -d llvmpipe:0")
        .expect(2, &["is its own reference"]);
}

#[test]
fn unified_memory_and_semaphores_replay_and_a_clock_is_left_out() {
    for driver in ["llvmpipe", "zink"] {
        let shell = Shell::new();
        let capture = format!("RUSTICL_ENABLE={driver} trefoil capture -o c -- ./app extensions");
        shell.compile("tool/app.c").run(&capture).expect(0, &[]);
        let reason = "Left out: 1 launches of k, because its program reads a clock";
        for player in ["llvmpipe", "zink"] {
            shell
                .run(&format!("trefoil replay c --driver {player}"))
                .expect(0, &[reason, "results are as recorded"]);
        }
    }
}

#[test]
fn a_pointer_in_a_buffer_is_reported_and_stays_out_of_the_file() {
    let shell = captured("", "pointers");
    let reason =
        "Left out: 1 launches of k, because argument 1 (global ulong* list) holds a pointer";
    shell
        .run("trefoil replay c --driver zink")
        .expect(0, &[reason, "1 results are as recorded"]);
    assert!(!shell
        .bytes("c")
        .windows(8)
        .any(|bytes| bytes == shell.bytes("address")));
}

#[test]
fn mistakes_and_damage_are_explained_and_lose_nothing() {
    let shell = captured("", "thousands");
    let mut bytes = shell.bytes("c");
    shell
        .write("half", &bytes[..bytes.len() - 100])
        .run("trefoil replay half")
        .expect(2, &["The file is truncated", "nothing was compared"]);
    *bytes.last_mut().unwrap() ^= 1;
    shell
        .write("bad", &bytes)
        .run("trefoil info bad")
        .expect(2, &["bad: the capture is damaged near byte"]);
    bytes[8] = 9;
    shell
        .write("new", &bytes)
        .run("trefoil diff new -d zink")
        .expect(2, &["format version 9"]);
    shell
        .run("trefoil replay app")
        .expect(2, &["app: this is not a Trefoil capture"]);
    shell
        .run("trefoil replay absent")
        .expect(2, &["absent: No such file"]);
    shell
        .run("TREFOIL_LOWER=no_global trefoil diff c -d softpipe")
        .expect(2, &["softpipe lacks"]);
    shell
        .run("trefoil reduce c -d zink --launch 4000 -o x")
        .expect(2, &["it has no launch 4000"]);
    shell
        .run("trefoil capture -o c --launches 9-3 -- true")
        .expect(2, &["expected N, N-M or N-"]);
    shell
        .run("trefoil capture -o c -- true")
        .expect(2, &["nothing was captured"]);
    shell
        .run("TREFOIL_CAPTURE=c ./app race")
        .expect(0, &["c exists, so this capture is c."]);
    shell.run("trefoil info c").expect(0, &["3000 launches"]);
}
