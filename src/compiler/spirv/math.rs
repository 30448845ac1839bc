//! The math functions that libclc or `spirv_to_nir` gets wrong.

use crate::spirv::editor::Editor;
use crate::spirv::literal_string;
use crate::spirv::numbers::*;

// From the OpenCL.std instruction set.
const ATANPI: u32 = 9;
const FMA: u32 = 26;
const FRACT: u32 = 30;
const FREXP: u32 = 31;
const ILOGB: u32 = 33;
const LDEXP: u32 = 34;
const LGAMMA_R: u32 = 36;
const MODF: u32 = 45;
const REMQUO: u32 = 52;
const SINCOS: u32 = 58;
const TGAMMA: u32 = 65;
const S_CLAMP: u32 = 149;

/// The largest `half` below 1.
const BELOW_ONE: f32 = 1.0 - 1.0 / 2048.0;

/// `fuses_doubles` says that the driver's `ffma` of doubles rounds once.
pub(super) fn fixup(editor: &mut Editor<'_>, fuses_doubles: bool) {
    let mut standard = None;
    for (at, opcode, operands) in editor.spirv.instructions() {
        match (opcode, operands) {
            (OP_EXT_INST_IMPORT, &[id, ref name @ ..]) if literal_string(name) == "OpenCL.std" => {
                standard = Some(id)
            }
            (OP_EXT_INST, &[kind, _, set, function, ref arguments @ ..])
                if standard == Some(set) =>
            {
                let call = Call {
                    kind,
                    set,
                    function,
                    arguments,
                };
                if let Some(value) = call.fixup(editor, fuses_doubles) {
                    editor.replace_with(at, value);
                }
            }
            _ => {}
        }
    }
}

struct Call<'a> {
    kind: u32,
    set: u32,
    function: u32,
    arguments: &'a [u32],
}

impl Call<'_> {
    fn fixup(&self, editor: &mut Editor<'_>, fuses_doubles: bool) -> Option<u32> {
        let first = editor.type_of(*self.arguments.first()?)?;
        let ((OP_TYPE_FLOAT, bits), shape) = (editor.number(first)?, editor.components(first)?)
        else {
            return None;
        };
        match (self.function, bits) {
            (FRACT | FREXP | ILOGB | LDEXP | LGAMMA_R | MODF | REMQUO | SINCOS | TGAMMA, 16) => {
                self.through_float(editor, first, shape.1)
            }
            (TGAMMA, 32) => Some(from_library(
                editor,
                "UNARY",
                "float, tgamma_float",
                shape,
                self.arguments,
            )),
            (TGAMMA, 64) => Some(from_library(
                editor,
                "UNARY",
                "double, tgamma_double",
                shape,
                self.arguments,
            )),
            (ATANPI, 64) => Some(self.atanpi(editor, shape.1)),
            (LDEXP, 64) => self.ldexp(editor, shape.1),
            (FMA, 64) if !fuses_doubles => Some(from_library(
                editor,
                "TERNARY",
                "double, fma_double",
                shape,
                self.arguments,
            )),
            _ => None,
        }
    }

    fn with(&self, editor: &mut Editor<'_>, arguments: &[u32]) -> u32 {
        editor.emit(
            OP_EXT_INST,
            self.kind,
            &[&[self.set, self.function], arguments].concat(),
        )
    }

    /// libclc 15 loses the sign of a zero.
    fn atanpi(&self, editor: &mut Editor<'_>, count: u32) -> u32 {
        let (x, zero, flags) = (
            self.arguments[0],
            editor.null(self.kind),
            flags(editor, count),
        );
        let (is_zero, result) = (
            editor.emit(OP_F_ORD_EQUAL, flags, &[x, zero]),
            self.with(editor, &[x]),
        );
        editor.emit(OP_SELECT, self.kind, &[is_zero, x, result])
    }

    /// libclc 15 makes an infinity of a NaN, and overflows when it adds a huge exponent.
    fn ldexp(&self, editor: &mut Editor<'_>, count: u32) -> Option<u32> {
        let &[x, exponent] = self.arguments else {
            return None;
        };
        let (integers, flags) = (editor.type_of(exponent)?, flags(editor, count));
        let (integer, count) = editor.components(integers)?;
        let [low, high] =
            [-4096, 4096].map(|limit: i32| editor.splat(integer, count, limit as u32));
        let exponent = editor.emit(
            OP_EXT_INST,
            integers,
            &[self.set, S_CLAMP, exponent, low, high],
        );
        let (is_nan, result) = (
            editor.emit(OP_IS_NAN, flags, &[x]),
            self.with(editor, &[x, exponent]),
        );
        Some(editor.emit(OP_SELECT, self.kind, &[is_nan, x, result]))
    }

    /// Where libclc lacks a `half` form, `spirv_to_nir` stands in for it as if every operand and the
    /// result were a `half`. These functions also have integers or pointers.
    fn through_float(&self, editor: &mut Editor<'_>, halves: u32, count: u32) -> Option<u32> {
        let kinds = self
            .arguments
            .iter()
            .map(|&argument| editor.type_of(argument))
            .collect::<Option<Vec<_>>>()?;
        let float = editor.declare_type(OP_TYPE_FLOAT, &[32]);
        let floats = editor.vector(float, count);

        let (mut widened, mut second_result) = (Vec::new(), None);
        for (&argument, kind) in self.arguments.iter().zip(kinds) {
            widened.push(match editor.definition(kind) {
                _ if kind == halves => editor.emit(OP_F_CONVERT, floats, &[argument]),
                Some((OP_TYPE_POINTER, &[_, _, pointee])) if pointee == halves => {
                    // `spirv_to_nir` takes a variable anywhere in a function.
                    let pointer = editor.declare_type(OP_TYPE_POINTER, &[STORAGE_FUNCTION, floats]);
                    second_result
                        .insert((
                            argument,
                            editor.emit(OP_VARIABLE, pointer, &[STORAGE_FUNCTION]),
                        ))
                        .1
                }
                _ => argument,
            });
        }
        let kind = if self.kind == halves {
            floats
        } else {
            self.kind
        };
        let mut result = match self.function {
            TGAMMA => from_library(
                editor,
                "UNARY",
                "float, tgamma_float",
                (float, count),
                &widened,
            ),
            _ => Self { kind, ..*self }.with(editor, &widened),
        };

        if let Some((pointer, variable)) = second_result {
            let wide = editor.emit(OP_LOAD, floats, &[variable]);
            let narrow = editor.emit(OP_F_CONVERT, halves, &[wide]);
            editor.emit_raw(OP_STORE, &[pointer, narrow]);
        }
        if self.function == FRACT {
            let (flags, limit) = (
                flags(editor, count),
                editor.splat(float, count, BELOW_ONE.to_bits()),
            );
            let over = editor.emit(OP_F_ORD_GREATER_THAN, flags, &[result, limit]);
            result = editor.emit(OP_SELECT, floats, &[over, limit, result]);
        }
        Some(if kind == floats {
            editor.emit(OP_F_CONVERT, halves, &[result])
        } else {
            result
        })
    }
}

fn flags(editor: &mut Editor<'_>, count: u32) -> u32 {
    let flag = editor.declare_type(OP_TYPE_BOOL, &[]);
    editor.vector(flag, count)
}

fn from_library(
    editor: &mut Editor<'_>,
    definition: &str,
    function: &str,
    shape: (u32, u32),
    values: &[u32],
) -> u32 {
    editor.each_component(shape, values, |editor, scalars| {
        let operands: Vec<_> = scalars.iter().map(|&scalar| (shape.0, scalar)).collect();
        editor.call(definition, function, shape.0, &operands)
    })
}
