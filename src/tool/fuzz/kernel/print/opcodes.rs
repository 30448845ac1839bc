//! An opcode at one type as a macro or a function, such as `ilt_32`.
//!
//! Besides the operands, an opcode's source may have these placeholders:
//!
//! | | |
//! |---|---|
//! | `$T`, `$R` | The types of the first operand and of the result, which are signed if the opcode is |
//! | `$N`, `$least` | The first operand's bit size, and its sign bit |
//! | `$to` | A conversion to the result's type |
//! | `$mask` | A conversion to the type that `select` wants for such a result |
//! | `$truth` | What makes 1 of a boolean that is true, since in a vector that is -1 |

use super::super::opcodes::Opcode;
use super::super::types::{Base, Type};
use crate::tool::values::element::Element;

const PARAMETERS: [&str; 4] = ["a", "b", "c", "d"];

fn conversion(to: Element) -> String {
    match to.width {
        1 => format!("({to})"),
        _ => format!("convert_{to}"),
    }
}

fn expression(opcode: &Opcode, operands: &[(Type, String)], result: Type) -> String {
    let [reads_signed, gives_signed] = opcode.signs();
    let first = operands[0].0;
    let mask = match result.base {
        Base::Float => Type::int(result.bits).with_width(result.width),
        _ => result,
    };
    let mut text = (opcode.source)
        .replace("$to", &conversion(result.element(gives_signed)))
        .replace("$mask", &conversion(mask.element(true)))
        .replace("$truth", if first.width == 1 { "" } else { "-" })
        .replace("$least", &format!("{:#x}", 1u64 << (first.bits - 1)))
        .replace("$T", &first.element(reads_signed).to_string())
        .replace("$R", &result.element(gives_signed).to_string())
        .replace("$N", &first.bits.to_string());
    for ((parameter, (ty, operand)), &letter) in
        PARAMETERS.iter().zip(operands).zip(opcode.letters())
    {
        let operand = match reads_signed && letter != b'n' {
            true => format!("as_{}({operand})", ty.element(true)),
            false => operand.clone(),
        };
        text = text.replace(&format!("${parameter}"), &operand);
    }
    match result.base {
        Base::Int if gives_signed => format!("as_{result}({text})"),
        Base::Bool if result.width > 1 => format!("convert_{result}({text})"),
        _ => format!("({text})"),
    }
}

/// C promotes a narrow scalar to `int`, but not a vector of them.
fn unpromoted_expression(opcode: &Opcode, types: &[Type], result: Type) -> String {
    let is_promoted = opcode.letters()[0] == b'i'
        && result.base != Base::Float
        && types[0].bits < 32
        && types[0].width == 1;
    let operands = types
        .iter()
        .zip(PARAMETERS)
        .map(|(&ty, name)| match is_promoted {
            true => (ty.with_width(2), format!("({})({name})", ty.with_width(2))),
            false => (ty, name.into()),
        });
    let operands = Vec::from_iter(operands);
    if !is_promoted {
        return expression(opcode, &operands, result);
    }
    let pair = expression(opcode, &operands, result.with_width(2));
    match result.base {
        Base::Bool => format!("({pair}.x != 0)"),
        _ => format!("({pair}).x"),
    }
}

/// The name, and the line that defines it.
pub fn definition(opcode: &Opcode, types: &[Type], result: Type) -> (String, String) {
    let size = |ty: Type| match ty.width {
        1 => ty.bits.to_string(),
        width => format!("{}x{width}", ty.bits),
    };
    let name = match (opcode.letters()[0], result.base) {
        (b'I' | b'F', _) => format!("{}_{}_from_{}", opcode.name, size(result), types[0].bits),
        (b'b', Base::Float) if types.len() > 1 => format!("{}_f{}", opcode.name, size(result)),
        (_, Base::Bool) => format!("{}_{}", opcode.name, size(types[0])),
        _ => format!("{}_{}", opcode.name, size(result)),
    };
    let body = unpromoted_expression(opcode, types, result);
    // A function takes longer to compile, but a macro would repeat an operand's text.
    let is_used_once = |name: &&str| opcode.source.matches(&format!("${name}")).count() <= 1;
    let line = match PARAMETERS.iter().all(is_used_once) {
        true => format!(
            "#define {name}({}) {body}",
            PARAMETERS[..types.len()].join(", ")
        ),
        false => {
            let parameters = types
                .iter()
                .zip(PARAMETERS)
                .map(|(ty, name)| format!("{ty} {name}"));
            let parameters = Vec::from_iter(parameters).join(", ");
            format!("{result} {name}({parameters}) {{ return {body}; }}")
        }
    };
    (name, line)
}
