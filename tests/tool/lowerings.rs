//! Drivers that have only GL's compute, and llvmpipe made to do without what they lack.

use crate::{baseline, run, Shell};

fn climb(variables: &str, driver: &str, options: &str) {
    let baseline = baseline(variables, driver);
    run(&format!(
        "{variables} trefoil check --driver {driver} {baseline} {options}"
    ))
    .expect(0, &["Pass"]);
}

#[test]
fn softpipe_has_only_its_known_faults() {
    climb("", "softpipe", "");
}

#[test]
fn virgl_has_only_its_known_faults() {
    climb("", "virgl", "");
}

#[test]
fn llvmpipe_passes_with_all_of_them() {
    climb("TREFOIL_LOWER=all", "llvmpipe", "");
}

/// The lowerings that the sweep of opcodes is worth its time under.
const OF_ARITHMETIC: [&str; 3] = ["int64", "narrow_alu", "opcodes"];

macro_rules! forced_alone {
    ($($lowering:ident),*) => {
        mod forced_alone {$(
            #[test]
            fn $lowering() {
                // No lowering touches transfers, and the limits take as long as all the rest.
                let variables = concat!("TREFOIL_LOWER=", stringify!($lowering));
                let mut options = String::from("-x buffer -x texture -x limit");
                if !super::OF_ARITHMETIC.contains(&stringify!($lowering)) {
                    options += " -x '*.op-*'";
                }
                super::climb(variables, "llvmpipe", &options);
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
