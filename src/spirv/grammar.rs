//! The classes of opcodes in SPIR-V's specification that the `spirv` crate has no test for.

use super::Op;

/// The parts of a module's logical layout, in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Section {
    /// Capabilities, extensions, the memory model, entry points and their modes.
    ModeSetting,
    /// Sources and names.
    Debug,
    /// Decorations, and before them `OpModuleProcessed`, which no name may follow.
    Annotations,
    /// Types, constants and the module's variables.
    Declarations,
    Functions,
}

/// The section that an instruction shows to have begun. None if no section can begin with it.
pub(crate) fn section(op: Op) -> Option<Section> {
    match op {
        Op::Capability
        | Op::Extension
        | Op::ExtInstImport
        | Op::MemoryModel
        | Op::EntryPoint
        | Op::ExecutionMode
        | Op::ExecutionModeId => Some(Section::ModeSetting),
        Op::Line | Op::NoLine => None,
        Op::ModuleProcessed => Some(Section::Annotations),
        Op::Function => Some(Section::Functions),
        _ if op.is_debug() => Some(Section::Debug),
        _ if op.is_annotation() => Some(Section::Annotations),
        _ if op.is_type() => Some(Section::Declarations),
        _ => None,
    }
}

/// Whether the first operand is the id of a new type.
pub(crate) fn defines_type(op: Op) -> bool {
    op.is_type() && !matches!(op, Op::TypeForwardPointer | Op::TypeStructContinuedINTEL)
}

/// The operands after the result are a pointer and its indices.
pub(crate) fn is_access_chain(op: Op) -> bool {
    matches!(
        op,
        Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain
    )
}

/// Conversions that can give a pointer.
pub(crate) fn is_pointer_cast(op: Op) -> bool {
    matches!(
        op,
        Op::ConvertUToPtr
            | Op::PtrCastToGeneric
            | Op::GenericCastToPtr
            | Op::GenericCastToPtrExplicit
            | Op::Bitcast
    )
}

/// Every operand is an id, but for the storage class of `OpGenericCastToPtrExplicit`.
pub(crate) fn is_conversion(op: Op) -> bool {
    (Op::ConvertFToU..=Op::Bitcast).contains(&op)
}

/// Every operand is an id.
pub(crate) fn is_atomic(op: Op) -> bool {
    (Op::AtomicLoad..=Op::AtomicXor).contains(&op)
        || matches!(op, Op::AtomicFlagTestAndSet | Op::AtomicFlagClear)
        || matches!(
            op,
            Op::AtomicFMinEXT | Op::AtomicFMaxEXT | Op::AtomicFAddEXT
        )
}

/// The operands after the result start with a scope.
pub(crate) fn is_group_collective(op: Op) -> bool {
    (Op::GroupAll..=Op::GroupSMax).contains(&op)
}

/// The arithmetic, relational, logical and bitwise instructions. Every operand is an id.
pub(crate) fn is_alu(op: Op) -> bool {
    (Op::SNegate..=Op::BitCount).contains(&op)
}

#[cfg(all(test, feature = "mesa"))]
mod tests {
    use std::fs::read_to_string;

    use super::*;

    #[test]
    fn the_classes_are_those_of_the_grammar_in_mesas_tree() {
        let cflags = read_to_string(concat!(env!("TREFOIL_MESA_BUILD"), "/cflags")).unwrap();
        let mut includes = cflags.lines().filter_map(|flag| flag.strip_prefix("-I"));
        let read =
            |dir| read_to_string(format!("{dir}/compiler/spirv/spirv.core.grammar.json")).ok();
        let grammar: serde_json::Value =
            serde_json::from_str(&includes.find_map(read).unwrap()).unwrap();

        let mut checked = 0;
        for instruction in grammar["instructions"].as_array().unwrap() {
            let opcode = instruction["opcode"].as_u64().unwrap() as u32;
            let Some(op) = Op::from_u32(opcode) else {
                continue;
            };
            let class = instruction["class"].as_str().unwrap();
            let operands = instruction["operands"].as_array().into_iter().flatten();
            let kinds: Vec<&str> = operands.map(|it| it["kind"].as_str().unwrap()).collect();
            // Extensions have many more members of these classes, which Trefoil does not accept.
            let check = |ours: bool, theirs: bool| {
                assert!(
                    ours == theirs || theirs && opcode > 4096,
                    "{op:?} is in {class}"
                );
            };
            check(
                is_alu(op),
                matches!(class, "Arithmetic" | "Bit" | "Relational_and_Logical"),
            );
            check(is_atomic(op), class == "Atomic");
            check(is_conversion(op), class == "Conversion");
            check(
                is_group_collective(op),
                class == "Group" && kinds.get(2) == Some(&"IdScope") && op != Op::GroupAsyncCopy,
            );
            check(
                is_access_chain(op),
                format!("{op:?}").ends_with("AccessChain"),
            );
            let is_type = format!("{op:?}").starts_with("Type");
            check(defines_type(op), is_type && kinds[0] == "IdResult");
            if is_alu(op)
                || is_atomic(op)
                || is_conversion(op) && op != Op::GenericCastToPtrExplicit
            {
                assert!(kinds.iter().all(|kind| kind.starts_with("Id")), "{op:?}");
                checked += 1;
            }
        }
        assert!(checked > 100, "{checked}");
    }
}
