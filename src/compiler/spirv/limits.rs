//! Refusing a module that NIR would take hours over, or whose sizes would overflow NIR's 32 bits.
//! `docs/reference/limits.md` has the same numbers.

use std::collections::HashMap;

use crate::spirv::grammar::Section;
use crate::spirv::types::Types;
use crate::spirv::{Definitions, Instruction, Op, Spirv, StorageClass};

const MAX_TYPE_DEPTH: u64 = 256;
/// Each use of a struct counts all its members again, as NIR does when it lays a type out.
const MAX_MEMBERS: u64 = 1 << 16;
const MAX_PRIVATE_VARIABLE: u64 = 1 << 20;
/// Each element of an argument is copied separately. No device reports more than 4 KiB for all.
const MAX_ARGUMENT: u64 = 64 << 10;
const MAX_LOCAL_VARIABLE: u64 = 16 << 20;
/// `spirv_to_nir` allocates each element of a constant separately.
const MAX_CONSTANT: u64 = 64 << 20;
/// For any type, and for all the variables of an address space together.
const MAX_BYTES: u64 = i32::MAX as u64;
const MAX_CALL_DEPTH: u64 = 256;

fn at_most(amount: u64, limit: u64, what: &str) -> Result<(), String> {
    if amount > limit {
        return Err(format!("{what}: {amount}, where the limit is {limit}\n"));
    }
    Ok(())
}

/// How far a type nests.
#[derive(Clone, Copy, Default)]
struct Nesting {
    depth: u64,
    /// Its members, with those of its members.
    members: u64,
}

/// This comes before anything else walks a type, the validator and the linker too.
pub fn check_nesting(spirv: &Spirv) -> Result<(), String> {
    let mut types = HashMap::<u32, Nesting>::new();
    for instruction in spirv.before(Section::Functions) {
        let (id, parts) = match (instruction.op, instruction.operands) {
            (Op::TypeStruct, [id, members @ ..]) => (id, members),
            (Op::TypeArray, [id, element, _]) => (id, std::slice::from_ref(element)),
            _ => continue,
        };
        let mut whole = Nesting {
            depth: 1,
            members: 0,
        };
        for part in parts {
            let part = types.get(part).copied().unwrap_or_default();
            whole.depth = whole.depth.max(part.depth + 1);
            whole.members += part.members + 1;
        }
        at_most(
            whole.depth,
            MAX_TYPE_DEPTH,
            "levels of structs and arrays in a type",
        )?;
        at_most(
            whole.members,
            MAX_MEMBERS,
            "members of a struct, with those of its members",
        )?;
        types.insert(*id, whole);
    }
    Ok(())
}

/// This is for a module whose `global` variables have been laid out, and so have no initialisers.
pub(super) fn check_sizes(spirv: &Spirv, address_size: u64) -> Result<(), String> {
    let definitions = Definitions::new(spirv);
    let types = Types::new(&definitions, address_size);
    let mut local_bytes = 0;
    let mut constant_bytes = 0;
    for instruction in spirv.instructions() {
        check_type_size(&types, instruction)?;
        match variable_size(&types, instruction) {
            Some((StorageClass::Workgroup, size)) => {
                at_most(size, MAX_LOCAL_VARIABLE, "bytes in a local variable")?;
                local_bytes += size;
            }
            Some((StorageClass::UniformConstant, size)) => constant_bytes += size,
            _ => {}
        }
    }
    at_most(local_bytes, MAX_BYTES, "bytes of local variables")?;
    at_most(constant_bytes, MAX_BYTES, "bytes of constant variables")?;

    let mut functions = functions(spirv);
    for (_, kernel) in spirv.entry_points() {
        call_depth(&mut functions, kernel, 0)?;
        for parameter in definitions.parameters(kernel) {
            let size = argument_size(&types, parameter).unwrap_or(0);
            at_most(size, MAX_ARGUMENT, "bytes in an argument")?;
        }
    }
    Ok(())
}

/// A struct is passed either as a value, or as a private pointer to a copy.
fn argument_size(types: &Types<'_>, parameter: u32) -> Option<u64> {
    let type_id = types.definitions.type_of(parameter)?;
    let pointer = types.definitions.pointer_type(type_id);
    let copy = pointer.filter(|pointer| pointer.storage == StorageClass::Function);
    types.size(copy.map_or(type_id, |pointer| pointer.pointee))
}

fn variable_size(types: &Types<'_>, instruction: Instruction<'_>) -> Option<(StorageClass, u64)> {
    let variable = instruction.as_variable()?;
    Some((variable.storage, types.place(variable.id, 0)?.end))
}

/// Checks the type that an instruction defines, or that its result has.
fn check_type_size(types: &Types<'_>, instruction: Instruction<'_>) -> Result<(), String> {
    let check = |type_id, limit, what| at_most(types.size(type_id).unwrap_or(0), limit, what);
    let check_private =
        |type_id| check(type_id, MAX_PRIVATE_VARIABLE, "bytes in a private variable");
    match (instruction.op, instruction.operands) {
        (Op::TypeArray | Op::TypeStruct, &[id, ..]) => check(id, MAX_BYTES, "bytes in a type"),
        (Op::TypePointer, &[_, storage, pointee]) if storage == StorageClass::Function as u32 => {
            check_private(pointee)
        }
        (Op::Load | Op::FunctionParameter, &[type_id, ..]) => check_private(type_id),
        (
            Op::ConstantNull | Op::ConstantComposite | Op::SpecConstantComposite | Op::Undef,
            &[type_id, ..],
        ) => check(type_id, MAX_CONSTANT, "bytes in an initialiser"),
        _ => Ok(()),
    }
}

#[derive(Default)]
struct Function {
    /// The levels of calls below it.
    depth: u64,
    /// The calls that are not yet in `depth`.
    calls: Vec<u32>,
}

fn functions(spirv: &Spirv) -> HashMap<u32, Function> {
    let mut functions = HashMap::<u32, Function>::new();
    let mut current = 0;
    for instruction in spirv.instructions() {
        match (instruction.op, instruction.operands) {
            (Op::Function, &[_, id, ..]) => current = id,
            (Op::FunctionCall, &[_, _, callee, ..]) => {
                functions.entry(current).or_default().calls.push(callee);
            }
            _ => {}
        }
    }
    functions
}

/// A recursive call adds little here. It is refused later, with the function's name.
fn call_depth(functions: &mut HashMap<u32, Function>, id: u32, level: u64) -> Result<u64, String> {
    let function = functions.entry(id).or_default();
    let mut depth = function.depth;
    let calls = std::mem::take(&mut function.calls);
    at_most(level + depth, MAX_CALL_DEPTH, "levels of calls")?;
    for callee in calls {
        depth = depth.max(call_depth(functions, callee, level + 1)? + 1);
    }
    functions.entry(id).or_default().depth = depth;
    Ok(depth)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    /// `start`, and then `step` for each number from 1, as `#`. The number before is `@`.
    fn chain(start: &str, step: &str, count: u32) -> Spirv {
        let mut text = start.to_string();
        for number in 1..=count {
            let step = step.replace('#', &number.to_string());
            text += &format!("\n{}", step.replace('@', &(number - 1).to_string()));
        }
        assemble(&text).spirv
    }

    #[test]
    fn types_nest_up_to_the_limits() {
        let nest = |step, count| check_nesting(&chain("%t0 = OpTypeBool", step, count));
        let deep = "%t# = OpTypeStruct %t@";
        assert_eq!(nest(deep, 256), Ok(()));
        assert!(nest(deep, 257)
            .unwrap_err()
            .contains("arrays in a type: 257"));
        let wide = "%t# = OpTypeStruct %t@ %t@";
        assert_eq!(nest(wide, 15), Ok(()));
        assert!(nest(wide, 16).unwrap_err().contains("members: 131070"));
    }

    #[test]
    fn each_address_space_has_its_limit() {
        let variables = |storage: &str, bytes: u32, count| {
            let start = format!(
                "%uchar = OpTypeInt 8 0
                 %length = OpConstant %uchar {bytes}
                 %array = OpTypeArray %uchar %length
                 %pointer = OpTypePointer {storage} %array"
            );
            let step = format!("%v# = OpVariable %pointer {storage}");
            check_sizes(&chain(&start, &step, count), 8)
                .err()
                .unwrap_or_default()
        };
        assert_eq!(variables("Function", 1 << 20, 1), "");
        assert!(variables("Function", 2 << 20, 1).contains("a private variable"));
        assert_eq!(variables("Workgroup", 16 << 20, 127), "");
        assert!(variables("Workgroup", 17 << 20, 1).contains("a local variable"));
        assert!(variables("Workgroup", 16 << 20, 128).contains("of local variables"));
        assert!(variables("UniformConstant", 1 << 30, 2).contains("of constant variables"));
        assert!(variables("CrossWorkgroup", 1 << 31, 1).contains("bytes in a type"));
    }

    #[test]
    fn an_argument_is_limited_unless_it_points_to_memory() {
        let argument = |bytes: u32, type_name: &str| {
            let module = assemble(&format!(
                r#"OpEntryPoint Kernel %k "k"
                   %void = OpTypeVoid
                   %uchar = OpTypeInt 8 0
                   %length = OpConstant %uchar {bytes}
                   %value = OpTypeArray %uchar %length
                   %copy = OpTypePointer Function %value
                   %global = OpTypePointer CrossWorkgroup %value
                   %k = OpFunction %void 0 %signature
                   %argument = OpFunctionParameter %{type_name}"#
            ));
            check_sizes(&module.spirv, 8).err().unwrap_or_default()
        };
        assert_eq!(argument(1 << 16, "copy"), "");
        assert_eq!(argument(1 << 17, "global"), "");
        assert!(argument(1 << 17, "copy").contains("an argument"));
        assert!(argument(1 << 17, "value").contains("an argument"));
    }

    #[test]
    fn calls_are_limited_in_depth_and_not_in_number() {
        let calls = |per_function: usize, count| {
            let start = format!("OpEntryPoint Kernel %f{count} \"k\"");
            let body = "%result = OpFunctionCall %void %f@\n".repeat(per_function);
            let step = format!("%f# = OpFunction %void 0 %signature\n{body}OpFunctionEnd");
            check_sizes(&chain(&start, &step, count), 8)
                .err()
                .unwrap_or_default()
        };
        assert_eq!(calls(1, 256), "");
        assert!(calls(1, 257).contains("levels of calls"));
        assert_eq!(calls(2, 256), "");
    }
}
