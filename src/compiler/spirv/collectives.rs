//! Work-group collective functions, which `spirv_to_nir` would take for a sub-group's.
//!
//! Each becomes a call into `library.cl`, with a `local` array that has a slot for every item.

use crate::spirv::editor::Editor;
use crate::spirv::numbers::*;

/// `max_items` is the size of the device's largest group.
pub(super) fn lower(editor: &mut Editor<'_>, max_items: u32) {
    let collectives: Vec<_> = (editor.spirv.instructions())
        .filter(|&(_, opcode, operands)| {
            let scope = || editor.literal(*operands.get(2)?);
            (OP_GROUP_ALL..=OP_GROUP_S_MAX).contains(&opcode)
                && scope() == Some(SCOPE_WORKGROUP.into())
        })
        .collect();
    let bits = |kind| editor.number(kind).map_or(32, |(_, bits)| bits.max(32));
    let Some(widest) = collectives
        .iter()
        .map(|(_, _, operands)| bits(operands[0]))
        .max()
    else {
        return;
    };

    let [word, slot] = [32, widest].map(|bits| editor.declare_type(OP_TYPE_INT, &[bits, 0]));
    let length = editor.splat(word, 1, max_items);
    let array = editor.declare_type(OP_TYPE_ARRAY, &[slot, length]);
    let slots = editor.variable(array, STORAGE_WORKGROUP);
    for (at, opcode, operands) in collectives {
        match (Collective {
            slots,
            word,
            kind: operands[0],
        })
        .build(editor, opcode, &operands[3..])
        {
            Some(value) => editor.replace_with(at, value),
            // A module that `spirv-val` would refuse then fails to translate.
            None => editor.replace(at),
        }
    }
}

struct Collective {
    slots: u32,
    /// The 32-bit integer type.
    word: u32,
    /// The result's type.
    kind: u32,
}

impl Collective {
    fn build(&self, editor: &mut Editor<'_>, opcode: u32, operands: &[u32]) -> Option<u32> {
        let (word, kind) = (self.word, self.kind);
        match (opcode, operands) {
            (OP_GROUP_ALL | OP_GROUP_ANY, &[predicate]) => {
                let [zero, one] = [0, 1].map(|value| editor.splat(word, 1, value));
                let flag = editor.emit(OP_SELECT, word, &[predicate, one, zero]);
                let operator = if opcode == OP_GROUP_ALL {
                    OP_GROUP_U_MIN
                } else {
                    OP_GROUP_U_MAX
                };
                let reduced = Self {
                    kind: word,
                    ..*self
                }
                .combine(editor, operator, 0, flag)?;
                Some(editor.emit(OP_I_NOT_EQUAL, kind, &[reduced, zero]))
            }
            (OP_GROUP_BROADCAST, &[value, source]) => {
                let (coordinate, axes) = editor.components(editor.type_of(source)?)?;
                let along = |axis| {
                    let wide = match axes {
                        _ if axis >= axes => return editor.splat(word, 1, 0),
                        1 => source,
                        _ => editor.emit(OP_COMPOSITE_EXTRACT, coordinate, &[source, axis]),
                    };
                    editor.emit(OP_U_CONVERT, word, &[wide])
                };
                let (source, name) = ([0, 1, 2].map(along), c_type(editor, kind, false)?);
                self.call(editor, "BROADCAST", &name, value, &source)
            }
            (_, &[operation @ 0..=2, value]) => self.combine(editor, opcode, operation, value),
            _ => None,
        }
    }

    /// `operation` is SPIR-V's number for a reduction, an inclusive scan or an exclusive one.
    fn combine(
        &self,
        editor: &mut Editor<'_>,
        opcode: u32,
        operation: u32,
        value: u32,
    ) -> Option<u32> {
        let name = c_type(
            editor,
            self.kind,
            matches!(opcode, OP_GROUP_S_MIN | OP_GROUP_S_MAX),
        )?;
        let limit = name.to_uppercase().replace("SHORT", "SHRT");
        let operator = match opcode {
            OP_GROUP_I_ADD | OP_GROUP_F_ADD => "ADD, 0".into(),
            OP_GROUP_F_MIN => "fmin, INFINITY".into(),
            OP_GROUP_F_MAX => "fmax, -INFINITY".into(),
            OP_GROUP_U_MIN | OP_GROUP_S_MIN => format!("min, {limit}_MAX"),
            OP_GROUP_U_MAX => "max, 0".into(),
            OP_GROUP_S_MAX => format!("max, {limit}_MIN"),
            _ => return None,
        };
        let arguments = format!("{name}, {operator}, {operation}");
        self.call(editor, "COMBINE", &arguments, value, &[])
    }

    fn call(
        &self,
        editor: &mut Editor<'_>,
        definition: &str,
        arguments: &str,
        value: u32,
        rest: &[u32],
    ) -> Option<u32> {
        let (shape, pointer) = (
            editor.components(self.kind)?,
            editor.declare_type(OP_TYPE_POINTER, &[STORAGE_WORKGROUP, self.word]),
        );
        let slots = editor.emit(OP_BITCAST, pointer, &[self.slots]);
        Some(editor.each_component(shape, &[value], |editor, scalar| {
            let operands = [(pointer, slots), (shape.0, scalar[0])].into_iter();
            let operands: Vec<_> = operands
                .chain(rest.iter().map(|&word| (self.word, word)))
                .collect();
            editor.call(definition, arguments, shape.0, &operands)
        }))
    }
}

/// The name in OpenCL C of a type's scalars.
fn c_type(editor: &Editor<'_>, kind: u32, signed: bool) -> Option<String> {
    let (opcode, bits) = editor.number(kind)?;
    let index = [8, 16, 32, 64].iter().position(|&known| known == bits)?;
    Some(match opcode {
        OP_TYPE_FLOAT => (*["half", "float", "double"].get(index.checked_sub(1)?)?).into(),
        _ => format!(
            "{}{}",
            if signed { "" } else { "u" },
            ["char", "short", "int", "long"][index]
        ),
    })
}
