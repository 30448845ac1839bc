//! `doctor`, `run`, `layout` and `dump`.

use crate::{run, Shell};

/// As a Windows editor saves it.
const SOURCE: &str = "\u{feff}#include \"gain.h\"\r
    struct pair { char sign; float scale; };\r
    kernel void mix(global float *y, constant int *x, short3 v, struct pair p,\r
                    local uint *tile, global int *none) {\r
        y[get_global_id(0)] += GAIN * p.sign * p.scale * x[get_global_id(0)] + v.x + !none;\r
    }\r
    kernel void shift(read_only image2d_t in, sampler_t s, write_only image2d_t out) {\r
        int2 at = (int2)(get_global_id(0), get_global_id(1));\r
        write_imagei(out, at, read_imagei(in, s, at + (int2)(1, 0)));\r
    }\r
    kernel void narrow(global int *out, char c, int unused) { *out = c; }";

fn shell() -> Shell {
    let shell = Shell::new();
    shell
        .write("a b.cl", SOURCE)
        .write("gain.h", "#define GAIN 2");
    shell
}

#[test]
fn doctor_explains_an_incomplete_driver() {
    let needs = [
        "not usable",
        "pipe_compute_caps::address_bits",
        "pipe_context::set_global_binding",
        "cl_khr_fp16: pipe_shader_caps::fp16",
    ];
    run("TREFOIL_LOWER=no_global trefoil doctor --driver softpipe").expect(1, &needs);
    run("TREFOIL_LOWER=no_global trefoil doctor").expect(
        0,
        &["softpipe: softpipe, not usable", "Kernels build and run"],
    );
}

#[test]
fn doctor_names_what_keeps_a_kernel_from_running() {
    run("PLANTED_BUG=launch-asserts trefoil doctor -d planted")
        .expect(1, &["failed at launch.empty", "Assertion"]);
    run("PLANTED_BUG=block-size-overstated trefoil doctor -d planted")
        .expect(1, &["broken", "inconsistent", "max_block_size [2048"]);
}

#[test]
fn run_takes_every_kind_of_argument() {
    let shell = shell();
    let mixed = shell
        .run("trefoil run 'a b.cl' mix --global 3 0.5,0.5,0.5 range:3 -10,0,0 -1,1.5 8 null")
        .expect(0, &[]);
    assert_eq!(mixed.out, "y = [-8.5, -11.5, -14.5]\n");
    let shifted = shell
        .run("trefoil run 'a b.cl' shift -g 2x2 r-sint8:2x2:1,2,3,-4 clamp r-sint32:2x2")
        .expect(0, &[]);
    assert_eq!(shifted.out, "out[0] = [2, 0]\nout[1] = [-4, 0]\n");
}

#[test]
fn layout_shows_each_abi() {
    let shell = shell();
    let bytes = |abi: &str| shell.run(&format!("trefoil layout 'a b.cl' narrow --abi {abi}"));
    bytes("native").expect(
        0,
        &[
            "kernel narrow: 16 bytes",
            "8  a0  ",
            "9  .. .. .. .. .. .. ..  ",
            "never read: int unused",
        ],
    );
    bytes("widen32,swap").expect(0, &["0  a7 a6 a5 a4 a3 a2 a1 a0", "8  ss ss ss a0"]);
    shell.run("trefoil layout 'a b.cl'").expect(
        0,
        &[
            "hidden: global offset",
            "set_sampler_views: read_only image2d_t in",
        ],
    );
}

#[test]
fn dumps_do_not_depend_on_the_cache() {
    let shell = shell();
    shell
        .run("trefoil dump 'a b.cl' narrow --stage spirv,final")
        .expect(0, &["OpEntryPoint", "load_ubo"]);
    shell
        .run("trefoil run 'a b.cl' narrow 0 1 2")
        .expect(0, &["out = [1]"]);
    let variables = "TREFOIL_DUMP=translated,lowered TREFOIL_DUMP_DIR=dumps TREFOIL_DUMP_KERNEL";
    shell
        .run(&format!(
            "{variables}=mix trefoil run 'a b.cl' narrow 0 1 2 && test ! -e dumps"
        ))
        .expect(0, &[]);
    shell
        .run(&format!(
            "{variables}=narrow trefoil run 'a b.cl' narrow 0 1 2"
        ))
        .expect(0, &[]);
    assert!(shell
        .read("dumps/000-narrow.translated")
        .contains("load_deref"));
    assert!(shell
        .read("dumps/000-narrow.lowered")
        .contains("load_kernel_input"));
}

#[test]
fn llvmpipe_is_given_vectors_of_bytes_as_dwords() {
    let shell = Shell::new();
    shell.write(
        "bytes.cl",
        "kernel void k(global uchar8 *p) { p[get_global_id(0)] += (uchar8)1; }",
    );
    shell
        .run("trefoil dump bytes.cl --stage final | grep @load_global")
        .expect(0, &["32x2"]);
}

#[test]
fn mistakes_are_explained() {
    let shell = shell();
    shell.write("bad.cl", "\nkernel void k() { oops; }");
    for (arguments, message) in [
        ("run absent.cl k", "absent.cl: No such file"),
        ("run bad.cl k", "bad.cl:2:19: error"),
        (
            "run 'a b.cl' mox",
            "no kernel mox, only [mix, shift, narrow]",
        ),
        (
            "run 'a b.cl' narrow 0",
            "kernel narrow(global int* out, char c, int unused) takes 3 arguments, got 1",
        ),
        (
            "run 'a b.cl' narrow 0 200 0",
            "argument 1 (char c): '200' is not a value of type char",
        ),
        (
            "run 'a b.cl' narrow 0 1 2 -g 10 -l 3",
            "a local size of 3 does not divide 10",
        ),
        (
            "run 'a b.cl' narrow 0 1 2 -g 1y1",
            "'1y1' is not N, NxN or NxNxN",
        ),
        (
            "layout 'a b.cl' --abi wide",
            "'wide' is not one of native, swap, widen32",
        ),
        ("dump 'a b.cl' --stage last", "'last' is not one of spirv"),
    ] {
        shell
            .run(&format!("trefoil {arguments}"))
            .expect(2, &[message]);
    }
    shell
        .run("trefoil layout 'a b.cl' --driver iris")
        .expect(2, &["driver iris is not in this build"]);
}

#[test]
fn stock_s_debug_channels_report() {
    let shell = Shell::new();
    shell.write("k.cl", "kernel void k(global int *p) { *p = ONE; }");
    let line = "RUSTICL_DEBUG=clc,memory,nir,program,sync trefoil run k.cl k 0 --driver zink";
    shell.run(&format!("{line} --options -DONE=1")).expect(
        0,
        &[
            "*p = ONE",
            "allocated Buffer [4, 1, 1]",
            "freed",
            "store_global",
        ],
    );
    assert_eq!(
        shell.run(line).err.matches("undeclared identifier").count(),
        2
    );
}

#[test]
fn stats_prints_a_line_for_each_kernel_as_shader_db_does() {
    let shell = Shell::new();
    shell.run("mkdir -p shaders/more").expect(0, &[]);
    shell.write(
        "shaders/more/two kernels.cl",
        "kernel void a(global int *p) { *p = 1; } kernel void b(global int *p) { *p *= p[1]; }",
    );
    let name = "shaders/more/two_kernels.cl";
    shell
        .run("trefoil stats -d softpipe shaders")
        .expect(0, &[&format!("{name}/a - "), &format!("{name}/b - ")]);
    shell
        .write("shaders/bad.cl", "kernel")
        .run("trefoil stats -d softpipe shaders")
        .expect(2, &["1 of 2 files did not compile", "/b - "]);
}

#[test]
fn the_version_and_each_visible_command_are_in_the_manual() {
    let shell = Shell::new();
    let version = concat!("trefoil ", env!("CARGO_PKG_VERSION"));
    shell.run("trefoil --version").expect(0, &[version]);
    shell.run("trefoil manual .").expect(0, &[]);
    assert!(shell.read("man1/trefoil.1").contains(version));
    assert!(shell.read("man1/trefoil-diff.1").contains("reference"));
    let script = "source trefoil.bash; COMP_WORDS=(trefoil); COMP_CWORD=1; _trefoil trefoil
                  echo ${COMPREPLY[*]}";
    let offered = shell.write("script", script).run("bash script");
    assert!(!offered.expect(0, &["reduce blame"]).out.contains("worker"));
}

#[test]
fn a_header_is_checked_and_its_mistakes_are_explained() {
    let shell = Shell::new();
    for (header, status, message) in [
        ("run: k -1,0 --expect o=-2", 0, "k.cl:1: Pass"),
        ("run: k 1 --expect 0=2.000001", 0, "Pass"),
        ("run: k 1 --expect 0=2.000001 --ulp 0", 1, "(4 ULP)"),
        (
            "run: k 1 --expect o=3\n// run: k 1 --expect o=2",
            1,
            "k.cl:2: Pass",
        ),
        ("run: k 1 --expect o=2,0", 2, "room for only 1 values"),
        ("run: k 1 --expect p=2", 2, "no buffer or image is called p"),
        ("run: k 1", 2, "k.cl:1: a `// run:` line needs --expect"),
        ("run: k 1 --wrong", 2, "k.cl:1: error: unexpected argument"),
        ("A comment", 2, "so name a kernel"),
    ] {
        let source = format!("// {header}\nkernel void k(global float *o) {{ *o *= 2; }}");
        shell
            .write("k.cl", source)
            .run("trefoil run k.cl")
            .expect(status, &[message]);
    }
}
