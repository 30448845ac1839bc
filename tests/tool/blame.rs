//! From an application's wrong result to the instruction that gives it.

use crate::{application, Output};

#[track_caller]
fn assert_names(output: &Output, opcode: &str) {
    let text = &output.out;
    assert!(text.contains(&format!("go wrong is {opcode}:")), "{text}");
    let (_, rest) = text.split_once("NIR instructions to ").unwrap();
    let size: u32 = rest.split('.').next().unwrap().parse().unwrap();
    assert!(size <= 20, "{text}");
}

/// softpipe is the reference, since it has no use for LLVM's builder.
fn assert_reduces_to(case: &str, opcode: &str, asked: &str, given: &str) -> Output {
    let shell = application();
    shell
        .miscompile(asked, given)
        .run(&format!("trefoil capture -o c -- ./app {case}"))
        .expect(0, &[]);
    let output = shell
        .run(
            "MESA_SHADER_CACHE_DISABLE=true LD_PRELOAD=./bug.so \
             trefoil reduce c -d llvmpipe -r softpipe",
        )
        .expect(0, &["launch 1 (k)"]);
    assert_names(&output, opcode);
    output
}

#[test]
fn a_shift_that_loses_its_sign() {
    assert_reduces_to("formula", "ishr", "AShr", "LShr");
}

#[test]
fn a_division_that_gives_the_remainder() {
    assert_reduces_to("formula", "udiv", "UDiv", "URem");
}

#[test]
fn an_fmul_that_adds() {
    assert_reduces_to("formula", "fmul", "FMul", "FAdd");
}

/// An interpreter that misread any of the memory accesses would blame that instead.
#[test]
fn a_wrong_result_after_every_kind_of_memory_access() {
    assert_reduces_to("memories", "ishr", "AShr", "LShr");
}

/// llvmpipe lowers the conversion to integer operations, and has an instruction for it otherwise.
#[test]
fn the_pass_that_leads_to_a_bug_is_named() {
    let output = assert_reduces_to("to_half", "f2f16", "Or", "And");
    let verdict = match cfg!(debug_assertions) {
        true => "Skipping this pass cures it: nir_lower_fp16_casts\n",
        false => "Only a Mesa with assertions",
    };
    output.expect(0, &[verdict]);
}

#[test]
fn opcodes_are_checked_through_a_compiler_that_wraps_ours() {
    let check = "trefoil check -d planted alu.op-uhadd alu.op-urhadd";
    crate::run(&format!("PLANTED_BUG=urhadd-rounds-down {check}"))
        .expect(1, &["urhadd(", "1 Pass, 1 Fail"]);
}

#[test]
fn only_the_command_holds_the_interpreter_and_the_debugger() {
    let symbols = |file: &str| {
        let line = format!("nm --demangle '{}'/{file}", env!("TREFOIL_MESA_BUILD"));
        crate::run(&line).expect(0, &["trefoil_nir_finalize"]).out
    };
    let [library, command] = ["libRusticlOpenCL.so.1", "trefoil"].map(symbols);
    for name in [
        "trefoil::compiler::debugger::",
        "trefoil::interpreter::",
        "trefoil::tool::",
        "trefoil_edit_",
        "trefoil_test_case_",
    ] {
        assert!(command.contains(name), "the command has no {name}");
        assert!(!library.contains(name), "the library has {name}");
    }
}

#[test]
fn one_command_finds_a_real_bug_that_a_quirk_hides() {
    let shell = application();
    let blame = "trefoil blame -d llvmpipe -r softpipe -- ./app formula";
    shell
        .run(blame)
        .expect(0, &["Verdict: all 1 launches and "]);
    let output = shell.run(&format!("TREFOIL_DEBUG=no_quirks {blame}_by_zero"));
    assert_names(&output.expect(1, &[]), "fdiv");
}

#[test]
fn any_library_can_be_the_reference() {
    let shell = application();
    let build = env!("TREFOIL_MESA_BUILD");
    let library = format!("{build}/libRusticlOpenCL.so.1");
    shell
        .run("trefoil capture -o c --launches 2344-2345 -- ./app thousands")
        .expect(0, &[]);
    shell
        .run(&format!(
            "PLANTED_BUG=block-depth-ignored trefoil diff c -d planted -r '{library}'"
        ))
        .expect(1, &["launch 2345 (k): it differs", "1 launches agree"]);
    shell
        .run(&format!(
            "'{build}/trefoil' diff c -d llvmpipe -r '{library}'"
        ))
        .expect(2, &["is its own reference"]);
    shell
        .run("trefoil diff c -d llvmpipe -r ./absent.so")
        .expect(2, &["the reference failed", "absent.so"]);

    let broken = r#"#include <stdio.h>
        __attribute__((constructor)) void start() { fputs("last words", stderr); STATEMENT; }"#;
    shell.write("broken.c", broken);
    for (statement, message) in [
        ("", "./broken.so is not an OpenCL ICD"),
        ("__builtin_abort()", "crashed with signal 6 (SIGABRT)"),
        ("for (;;) sleep(9)", "the reference hung for 5 s"),
    ] {
        let build = format!("cc -shared -fPIC -include unistd.h '-DSTATEMENT={statement}'");
        let diff = "trefoil diff c -d llvmpipe -r ./broken.so --timeout 5";
        shell
            .run(&format!("{build} broken.c -o broken.so && {diff}"))
            .expect(2, &[message, "last words"]);
    }
}

#[test]
fn a_library_gets_every_kind_of_argument() {
    let library = concat!(env!("TREFOIL_MESA_BUILD"), "/libRusticlOpenCL.so.1");
    let capture = "trefoil capture -o c --launches 1 -- ./app everything";
    let diff = format!("RUSTICL_ENABLE=zink trefoil diff c -d llvmpipe -r '{library}'");
    application()
        .run(&format!("{capture} && {diff}"))
        .expect(0, &["1 launches agree"]);
}

#[test]
fn what_opencl_allows_is_no_finding() {
    let shell = application();
    for case in ["cancellation", "unset_component"] {
        let line = format!("trefoil capture -o c -- ./app {case} && trefoil diff c -d zink");
        shell.run(&line).expect(0, &["1 launches agree"]);
    }
}
