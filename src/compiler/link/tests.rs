//! What OpenCL C cannot ask for. `tests/icd/linking.c` has the rest.

use super::link;
use crate::spirv::assembler::assemble;
use crate::spirv::{Op, Spirv};

fn object(head: &str, rest: &str) -> Spirv {
    let text = format!(
        "OpCapability Kernel
         OpCapability Linkage
         OpMemoryModel 2 2
         {head}
         %void = OpTypeVoid
         %uint = OpTypeInt 32 0
         %one = OpConstant %uint 1
         %pointer = OpTypePointer CrossWorkgroup %uint
         %signature = OpTypeFunction %void
         {rest}"
    );
    assemble(&text).spirv
}

/// Its kernel stores to `%v`.
fn kernel(name: &str, head: &str, variable: &str) -> Spirv {
    let code = "%k = OpFunction %void 0 %signature
                %entry = OpLabel
                OpStore %v %one
                OpReturn
                OpFunctionEnd";
    object(
        &format!("OpEntryPoint Kernel %k \"{name}\"\n{head}"),
        &format!("%v = OpVariable %pointer CrossWorkgroup {variable}\n{code}"),
    )
}

fn count(spirv: &Spirv, op: Op) -> usize {
    spirv.instructions().filter(|found| found.op == op).count()
}

#[test]
fn one_definition_of_a_link_once_variable_serves_all() {
    let linkage = r#"OpDecorate %v LinkageAttributes "v" LinkOnceODR"#;
    let objects = ["a", "b"].map(|name| kernel(name, linkage, "%one"));
    let library = link(&objects, true).unwrap();
    assert_eq!(library.decorations().len(), 1);

    let linked = link(&[library, kernel("c", linkage, "%one")], false).unwrap();
    let counts = [Op::EntryPoint, Op::Variable, Op::TypeInt, Op::Decorate];
    assert_eq!(counts.map(|op| count(&linked, op)), [3, 1, 1, 0]);
}

#[test]
fn a_group_may_hold_an_imports_linkage() {
    let group = r#"OpDecorate %group LinkageAttributes "v" Import
                   %group = OpDecorationGroup
                   OpGroupDecorate %group %v"#;
    let user = kernel("k", group, "");
    let error = link(std::slice::from_ref(&user), false).unwrap_err();
    assert_eq!(error, "Unresolved external reference to \"v\".\n");

    let export = r#"OpDecorate %v LinkageAttributes "v" Export"#;
    let definition = object(export, "%v = OpVariable %pointer CrossWorkgroup %one");
    let linked = link(&[user, definition], false).unwrap();
    assert_eq!(count(&linked, Op::Variable), 1);
}

#[test]
fn types_with_other_decorations_stay_apart() {
    let plain = object("", "%struct = OpTypeStruct %uint");
    let packed = object("OpDecorate %struct CPacked", "%struct = OpTypeStruct %uint");
    let linked = link(&[plain.clone(), packed.clone(), packed, plain], true).unwrap();
    assert_eq!(count(&linked, Op::TypeStruct), 2);
    assert_eq!(linked.decorations().len(), 1);
}

#[test]
fn malformed_modules_are_errors() {
    let error = |objects: &[Spirv]| link(objects, false).unwrap_err();
    let unfinished = object("", "%f = OpFunction %void 0 %signature");
    assert!(error(&[unfinished]).contains("no start or no end"));
    let out_of_bounds = object("", "%array = OpTypeArray %uint 4000000000");
    assert!(error(&[out_of_bounds]).contains("uses id 4000000000"));
    let narrow = assemble("OpMemoryModel 1 2").spirv;
    assert!(error(&[object("", ""), narrow]).contains("addressing model"));
}
