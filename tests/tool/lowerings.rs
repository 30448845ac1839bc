//! Drivers that have only GL compute, and llvmpipe made to do without what they lack.

use glob::Pattern;
use serde_json::Value;

use crate::{run, Shell};

/// The checks that may and must be skipped, by the lowering or the driver that lacks their feature.
#[rustfmt::skip]
const SKIPS: &[(&[&str], &str)] = &[
    (&["global", "all", "softpipe", "virgl"], "global.*address limit.indirect-buffers language.variables*"),
    (&["int64", "all", "softpipe", "virgl"], "atomic.*-64 atomic.*-fp64"),
    (&["block", "all", "softpipe", "virgl"], "language.non-uniform"),
    (&["stage", "all", "softpipe", "virgl"], "language.float-denormals"),
    (&["stage", "all"], "constant.double2 alu.fp64* atomic.*-fp64 convert.double-* convert.op-*2f64 library.*-double"),
    (&["llvmpipe"], "image.write-rgb-unorm565"),
    (&["llvmpipe", "softpipe", "virgl"], "context.priorities"),
    (&["softpipe", "virgl"], "constant.half alu.fp16 convert.*-to-half convert.op-*2f16*"),
    (&["softpipe", "virgl"], "image.read-write image.*from-buffer subgroup.*"),
    (&["softpipe", "virgl"], "language.clock-device language.exact-divide-sqrt"),
    (&["softpipe", "virgl"], "generated.subgroups-*"),
    (&["softpipe"], "language.clock-subgroup image.write-buffer"),
    (&["virgl"], "global.many image.*-unorm565 sampler.*5[56]5 image.read-ra-unorm8"),
    (&["llvmpipe", "virgl"], "image.write-a-unorm16 image.write-ra-unorm8"),
];

/// Runs the ladder, which must pass with exactly the known skips.
fn climb(driver: &str, lowering: &str, options: &str) {
    let shell = Shell::new();
    let variables = format!("TREFOIL_LOWER={lowering}");
    let line = format!("{variables} trefoil check -d {driver} --json j {options}");
    shell.run(&line).expect(0, &["Pass"]);

    let applies = |users: &[&str]| users.contains(&driver) || users.contains(&lowering);
    let rows = SKIPS.iter().filter(|(users, _)| applies(users));
    let patterns = rows.flat_map(|(_, patterns)| patterns.split(' '));
    let patterns = Vec::from_iter(patterns.map(|text| Pattern::new(text).unwrap()));
    let report: Value = serde_json::from_str(&shell.read("j")).unwrap();
    for check in report["checks"].as_array().unwrap() {
        let name = check["name"].as_str().unwrap();
        let is_listed = patterns.iter().any(|pattern| pattern.matches(name));
        assert_eq!(check["status"] == "Skip", is_listed, "{check:#}");
    }
}

#[test]
fn softpipe_passes() {
    climb("softpipe", "", "");
}

#[test]
fn virgl_passes() {
    climb("virgl", "", "");
}

#[test]
fn llvmpipe_passes_with_all_of_them() {
    climb("llvmpipe", "all", "");
}

/// The lowerings that the sweep of opcodes is worth its time under.
const OF_ARITHMETIC: [&str; 3] = ["int64", "narrow_alu", "opcodes"];

macro_rules! forced_alone {
    ($($lowering:ident),*) => {
        mod forced_alone {$(
            #[test]
            fn $lowering() {
                // No lowering touches transfers, and the last rungs take as long as all the rest.
                let mut options = String::from("-x buffer -x texture -x limit -x generated -x stream");
                if !super::OF_ARITHMETIC.contains(&stringify!($lowering)) {
                    options += " -x '*.op-*'";
                }
                super::climb("llvmpipe", stringify!($lowering), &options);
            }
        )*}
    };
}

forced_alone!(
    global,
    int64,
    narrow_alu,
    narrow_memory,
    scratch,
    vectors,
    opcodes,
    block,
    shared,
    samplers,
    stage
);

#[test]
fn rotation_is_built_from_a_shuffle() {
    climb("llvmpipe", "rotate", "subgroup");
    let output =
        run("TREFOIL_LOWER=rotate trefoil requirements -d llvmpipe --check 'subgroup.rotate*'");
    assert!(output.out.contains("shuffle") && !output.out.contains(" rotate"));
}

#[test]
fn zink_works_without_the_addresses_of_buffers() {
    let checks = "launch global shared constant scratch";
    run(&format!(
        "TREFOIL_QUIRKS=lacks_global_memory trefoil check -d zink {checks}"
    ))
    .expect(0, &["Pass"]);
}

#[test]
fn such_a_driver_is_listed_only_by_name() {
    let list = |variables: &str| format!("{variables} clinfo --list");
    let shell = Shell::new();
    shell
        .run(&format!("{} >list", list("env -u RUSTICL_ENABLE")))
        .expect(0, &[]);
    assert!(!shell.read("list").contains("softpipe") && !shell.read("list").contains("virgl"));
    run(&list("RUSTICL_ENABLE=softpipe")).expect(0, &["softpipe"]);
    run(&list("RUSTICL_ENABLE=llvmpipe GALLIUM_DRIVER=virpipe")).expect(0, &["virgl"]);
}

#[test]
fn virgl_without_its_server_is_no_device() {
    run("VTEST_SOCKET_NAME=absent trefoil doctor --driver virgl")
        .expect(2, &["no virgl_test_server at absent"]);
}

#[test]
fn doctor_says_what_is_emulated_and_what_would_make_it_native() {
    run("trefoil doctor --driver softpipe")
        .expect(0, &["global: ", "pipe_context::set_global_binding"]);
    run("TREFOIL_LOWER=no_global trefoil doctor --driver softpipe")
        .expect(1, &["not usable", "pipe_context::set_global_binding"]);
}

#[test]
fn requirements_shrink_to_what_the_lowerings_leave() {
    let shell = Shell::new();
    let source = "kernel void k(global uchar16 *p, long n) { p[n] += p[0]; }";
    shell.write("k.cl", source);
    let list = |variables: &str| {
        shell
            .run(&format!(
                "{variables} trefoil requirements -d llvmpipe k.cl >list"
            ))
            .expect(0, &[]);
        shell.read("list")
    };

    let native = list("");
    assert!(
        native.contains("store_global") && native.contains(" 8") && native.contains(" 64"),
        "{native}"
    );
    let lowered = list("TREFOIL_LOWER=all");
    assert!(
        lowered.contains("store_ssbo") && !lowered.contains("global"),
        "{lowered}"
    );
    for size in lowered
        .lines()
        .flat_map(|line| line.split_whitespace().skip(2))
    {
        assert!(
            ["1", "32", "32x2", "32x3", "32x4"].contains(&size),
            "{lowered}"
        );
    }
}

#[test]
fn the_ladders_requirements_need_no_back_end() {
    // Its back end would abort on these kernels.
    run("TREFOIL_LOWER=no_scratch,no_narrow_alu trefoil requirements --driver softpipe")
        .expect(0, &["load_scratch", "u2u8", "txl"]);
}
