//! `trefoil check`, on real drivers and on planted bugs.

use serde_json::Value;

use crate::{run, Shell};

/// Climbs the whole ladder, which must pass, and gives what it skipped.
fn skipped_by(variables: &str, driver: &str) -> Vec<String> {
    let shell = Shell::new();
    let line = format!("{variables} trefoil check -d {driver} --json j");
    shell.run(&line).expect(0, &["Pass"]);
    let report: Value = serde_json::from_str(&shell.read("j")).unwrap();
    let checks = report["checks"].as_array().unwrap();
    checks
        .iter()
        .filter(|check| check["status"] == "Skip")
        .map(|check| check["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn llvmpipe_passes_the_ladder() {
    let unclaimed = [
        "context.priorities",
        "image.write-a-unorm16",
        "image.write-ra-unorm8",
        "image.write-rgb-unorm565",
    ];
    assert_eq!(skipped_by("", "llvmpipe"), unclaimed);
}

#[test]
fn zink_passes_the_ladder_and_trefoil_keeps_the_contract() {
    // Newer lavapipes may claim more, but none may lose a check that Debian 12's runs.
    let unclaimed = [
        "context.priorities",
        "image.*-unorm565",
        "sampler.*5[56]5",
        "image.write-a-unorm16",
        "image.write-ra-unorm8",
        "image.from-buffer",
        "image.repeat-from-buffer",
        "language.exact-divide-sqrt",
        "language.float-denormals",
    ];
    let doubles = "constant.double2 alu.fp64* atomic.*-fp64 convert.double-* convert.op-*2f64 \
                   library.*-double";
    let patterns = unclaimed.into_iter().chain(doubles.split_whitespace());
    let patterns = Vec::from_iter(patterns.map(|text| glob::Pattern::new(text).unwrap()));
    for check in skipped_by("TREFOIL_QUIRKS= TREFOIL_LAYERS=validate", "zink") {
        let is_expected = patterns.iter().any(|pattern| pattern.matches(&check));
        assert!(is_expected, "{check} was skipped");
    }
}

#[test]
fn zink_gets_doubles_right_but_for_their_denormals() {
    let checks = "'*64*' '*double*' '*.op-f*' -x alu.fp64-denormals";
    run(&format!(
        "TREFOIL_QUIRKS=no_flushes_doubles_below trefoil check -d zink {checks}"
    ))
    .expect(0, &["Pass"]);
}

#[test]
fn a_bug_that_trefoil_works_round_shows_without_quirks() {
    run("TREFOIL_DEBUG=no_quirks trefoil check --driver llvmpipe flow.guarded-load")
        .expect(1, &["SIGSEGV"]);
}

fn assert_lowest_broken(bug: &str, rung: &str) {
    // What takes long and is not at issue is left out.
    let options = "--fail-fast -x library -x limit.max_mem_alloc_size";
    let timeout = if bug.ends_with("hangs") { 10 } else { 120 };
    let line = format!("PLANTED_BUG={bug} trefoil check -d planted {options} --timeout {timeout}");
    run(&line).expect(1, &[&format!("Lowest broken rung: {rung} ")]);
}

macro_rules! planted {
    ($($bug:ident => $rung:literal,)*) => {
        mod planted {$(
            #[test]
            fn $bug() {
                super::assert_lowest_broken(&stringify!($bug).replace('_', "-"), $rung);
            }
        )*}
    };
}

planted! {
    subdata_offset_dropped => "buffer",
    clear_rounds_up => "buffer",
    copy_whole_dwords => "buffer",
    fence_hangs => "fence",
    launch_asserts => "launch",
    handle_high_half_dropped => "global",
    handle_offset_dropped => "global",
    constants_stale => "constant",
    constants_cut_short => "constant",
    grid_axes_swapped => "grid",
    block_depth_ignored => "grid",
    variable_shared_ignored => "shared",
    one_layer_uploaded => "texture",
    bgra_is_rgba => "image",
    mirror_is_repeat => "sampler",
    filter_ignored => "sampler",
    subgroup_size_misreported => "subgroup",
    memory_barrier_ignored => "order",
    clock_in_microseconds => "query",
    globals_not_rebound => "rebind",
    views_not_rebound => "rebind",
    local_size_overstated => "limit",
}

/// Bugs that hardware drivers have, each with the checks that must name it. Trefoil's
/// workarounds would hide them.
#[test]
fn bugs_of_hardware_drivers_are_named() {
    let bugs: [(&str, &[&str]); 8] = [
        (
            "conversions-truncate",
            &[
                "convert.store-half",
                "convert.float-to-half",
                "convert.int-to-half",
                "convert.int-to-float-rte",
            ],
        ),
        (
            "doubles-use-reciprocals",
            &["alu.fp64-divide", "alu.fp64-sqrt"],
        ),
        (
            "subgroups-drop-upper-half",
            &[
                "subgroup.broadcast-64",
                "subgroup.non-uniform-broadcast-64",
                "subgroup.shuffle-64",
                "subgroup.reduce-64",
                "subgroup.inclusive-scan-64",
            ],
        ),
        (
            "globals-not-valid",
            &["order.write-after-launch", "order.rectangle-keeps-gaps"],
        ),
        ("image-mask-stale", &["rebind.no-image-after-image"]),
        ("query-binds-state", &["rebind.launch-after-query"]),
        ("shared-size-not-dirty", &["rebind.shared-size"]),
        ("few-global-slots", &["limit.indirect-buffers"]),
    ];
    for (bug, checks) in bugs {
        let line = format!(
            "TREFOIL_DEBUG=no_quirks trefoil check -d planted {}",
            checks.join(" ")
        );
        let passes = format!(": {} Pass\n", checks.len());
        run(&format!("PLANTED_BUG=none {line}")).expect(0, &[&passes]);
        let output = run(&format!("PLANTED_BUG={bug} {line}")).expect(1, &[]);
        for check in checks {
            assert!(
                output.out.contains(&format!("\n  {check},")),
                "{bug}: {}",
                output.out
            );
        }
        assert!(!output.out.contains("failed to build"), "{}", output.out);
    }
}

#[test]
fn a_failure_says_all_that_is_known_in_each_format() {
    let shell = Shell::new();
    let line = "PLANTED_BUG=block-depth-ignored trefoil check -d planted 'grid.block-?' \
        --json j --junit x --save-baseline b";
    let parts = [
        "expected  [[0, 0, 1], ",
        "actual    [[3452816845, ",
        "suspect   pipe_grid_info::block",
        "kernel void k(",
    ];
    shell.run(line).expect(1, &parts).expect(
        1,
        &["check --driver planted grid.block-z\n", "2 Pass, 1 Fail"],
    );

    let json: Value = serde_json::from_str(&shell.read("j")).unwrap();
    assert_eq!(json["lowest_broken_rung"], "grid");
    assert_eq!(json["checks"][2]["status"], "Fail");
    let read_failure =
        "import xml.etree.ElementTree as x; print(x.parse('x').find('*/failure').text)";
    shell
        .run(&format!("python3 -c \"{read_failure}\""))
        .expect(0, &["i < count"]);
    assert_eq!(shell.read("b"), "grid.block-z,Fail\n");

    shell
        .run("PLANTED_BUG=block-depth-ignored trefoil check -d planted 'grid.block-?' --baseline b")
        .expect(0, &["1 ExpectedFail"]);
    shell
        .run("trefoil check 'grid.block-?' --baseline b")
        .expect(1, &["grid.block-z,UnexpectedPass"]);
}

#[test]
fn a_crash_fails_one_check_and_shows_what_the_driver_said() {
    run("PLANTED_BUG=deep-grid-asserts trefoil check -d planted grid.groups-z grid.offset")
        .expect(1, &["SIGABRT", "Assertion", "1 Pass, 1 Crash"]);
}

#[test]
fn crashes_show_the_last_pipe_call_and_are_grouped() {
    let output = run("TREFOIL_LOWER=no_scratch trefoil check -d softpipe -j2 'scratch.uint-*'")
        .expect(1, &["create_compute_state", "likewise  scratch."]);
    assert!(!output.out.contains("suspect "), "{}", output.out);
}

#[test]
fn skips_flakes_and_retries_have_their_statuses() {
    let shell = Shell::new();
    shell.write("list", "# Known\r\nblock-z$\r\n");
    let check = "PLANTED_BUG=block-depth-ignored trefoil check -d planted 'grid.block-?'";
    for (options, status, counts) in [
        ("--skips list", 0, "2 Pass, 1 Skip"),
        ("--flakes list", 0, "2 Pass, 1 KnownFlake"),
        ("--retries 2 -j 3", 1, "2 Pass, 1 Fail"),
        ("--no-fork", 1, "2 Pass, 1 Fail"),
    ] {
        shell
            .run(&format!("{check} {options}"))
            .expect(status, &[counts]);
    }
    shell
        .run("PLANTED_BUG=first-process-fails trefoil check -d planted grid.block-z --retries 1")
        .expect(0, &["grid.block-z,Flake"]);
}

#[test]
fn a_check_that_passes_still_prints_its_dumps() {
    for variable in ["TREFOIL_DUMP=final", "NIR_DEBUG=print_ks"] {
        run(&format!("{variable} trefoil check grid.block-z"))
            .expect(0, &["MESA_SHADER_KERNEL", "1 Pass"]);
    }
}

#[test]
fn shards_share_the_ladder_out() {
    let names = |options: &str| {
        run(&format!("trefoil check --list {options}"))
            .out
            .lines()
            .map(String::from)
            .collect::<Vec<_>>()
    };
    let mut whole = names("");
    let mut shards = (1..=3)
        .flat_map(|i| names(&format!("--shard {i}/3")))
        .collect::<Vec<_>>();
    whole.sort();
    shards.sort();
    assert!(whole.len() >= 150 && whole == shards);
}

/// The lines are those that deqp-runner's `gtest_command.rs` reads.
#[test]
fn deqp_runner_can_list_and_run_the_checks() {
    let listed = run("trefoil --gtest_list_tests").expect(0, &[]).out;
    let mut group = "";
    let mut names = String::new();
    for line in listed.lines() {
        match line.strip_prefix("  ") {
            Some(name) if !name.contains('.') => names += &format!("{group}{name}\n"),
            _ => group = line,
        }
    }
    assert_eq!(names, run("trefoil check --list").out);

    let filter = "--gtest_filter=context.priorities:grid.block-y:grid.block-z";
    let output = run(&format!(
        "RUSTICL_ENABLE=planted PLANTED_BUG=block-depth-ignored trefoil {filter}"
    ))
    .expect(1, &["suspect   pipe_grid_info::block"]);
    let statuses = output.out.lines().filter(|line| line.starts_with('['));
    let expected = [
        "[ RUN      ] context.priorities",
        "[  SKIPPED ] context.priorities",
        "[ RUN      ] grid.block-y",
        "[       OK ] grid.block-y",
        "[ RUN      ] grid.block-z",
        "[   FAILED ] grid.block-z",
    ];
    assert_eq!(Vec::from_iter(statuses), expected);

    // deqp-runner takes a check that has no status for a crash.
    let output = run(
        "RUSTICL_ENABLE=planted PLANTED_BUG=deep-grid-asserts trefoil --gtest_filter=grid.groups-z",
    );
    assert_eq!(output.out, "[ RUN      ] grid.groups-z\n");
}

/// deqp-runner calls it `UnexpectedImprovement(Skip)`.
#[test]
fn a_known_failure_that_is_skipped_fails_the_run() {
    let shell = Shell::new();
    shell
        .write("fails", "context.priorities,Fail\n")
        .write("skips", "priorities\n");
    let check = "trefoil check context.priorities --baseline fails";
    shell
        .run(check)
        .expect(1, &["context.priorities,UnexpectedSkip"]);
    shell
        .run(&format!("{check} --skips skips"))
        .expect(0, &["1 Skip"]);
}

#[test]
fn mistakes_are_explained() {
    run("trefoil check --shard 4/3").expect(2, &["I from 1 to N"]);
    run("trefoil check shaired").expect(2, &["no check matches 'shaired'", "shared"]);
    run("trefoil check --baseline absent.txt").expect(2, &["absent.txt: No such file"]);
    run("trefoil check --json no/such.json").expect(2, &["no/such.json: No such file"]);
    run("TREFOIL_LOWER=no_global trefoil check --driver softpipe")
        .expect(2, &["softpipe lacks pipe_compute_caps::address_bits"]);
}
