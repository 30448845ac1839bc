//! The math functions that libclc 15 or 22, or `spirv_to_nir` (Mesa 26.1) gets wrong, or that are slow in
//! SIMD lanes.

use serde::{Deserialize, Serialize};

use super::library::{Argument, Library, Recipe};
use crate::spirv::{
    decode_string, Components, Editor, Number, Op, OpenclStd100Op as Function, StorageClass,
};

/// The largest `half` below 1.
const BELOW_ONE: f32 = 1.0 - 1.0 / 2048.0;
/// Scaling any double by two to this power, or to its negative, leaves the range of doubles.
const MAX_LDEXP: i32 = 4096;
/// A power of two that makes any denormal float a normal one.
const HUGE: f32 = (1u128 << 96) as f32;

/// What the choice of functions depends on.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(in crate::compiler) struct Arithmetic {
    /// These three say whether the driver's `ffma` of that type rounds once.
    pub fuses_halves: bool,
    pub fuses_floats: bool,
    pub fuses_doubles: bool,
    /// Whether the device keeps denormal floats, and has doubles to compute them in.
    pub has_denormals_and_doubles: bool,
}

pub(super) fn fixup(editor: &mut Editor<'_>, library: &mut Library, arithmetic: Arithmetic) {
    let mut opencl_std = None;
    for instruction in editor.original.spirv.instructions() {
        match (instruction.op, instruction.operands) {
            (Op::ExtInstImport, [id, name @ ..]) if decode_string(name) == "OpenCL.std" => {
                opencl_std = Some(*id);
            }
            (Op::ExtInst, &[result_type, _, set, function, ref arguments @ ..])
                if opencl_std == Some(set) =>
            {
                let Some(function) = Function::from_u32(function) else {
                    continue;
                };
                let call = Call {
                    result_type,
                    set,
                    function,
                    arguments,
                };
                if let Some(value) = call.fixup(editor, library, arithmetic) {
                    editor.replace_result(instruction, value);
                }
            }
            _ => {}
        }
    }
}

/// A call of a function of OpenCL.std.
#[derive(Clone, Copy)]
struct Call<'a> {
    result_type: u32,
    set: u32,
    function: Function,
    arguments: &'a [u32],
}

impl Call<'_> {
    /// Emits what is to replace the call, if anything is, and returns its result.
    fn fixup(
        self,
        editor: &mut Editor<'_>,
        library: &mut Library,
        arithmetic: Arithmetic,
    ) -> Option<u32> {
        let first_type = editor.original.type_of(*self.arguments.first()?)?;
        let Number::Float(bits) = editor.original.number(first_type)? else {
            return None;
        };
        let components = editor.original.components(first_type)?;
        let replacement = self.replacement(editor, library, arithmetic, bits, components);
        let Some([is_special, special]) =
            self.special_case(editor, arithmetic, bits, components.count)
        else {
            return replacement;
        };
        let usual = replacement.unwrap_or_else(|| self.emit(editor));
        Some(editor.emit(Op::Select, self.result_type, &[is_special, special, usual]))
    }

    /// For a function that is wrong only at special values, emits the test for those and the right
    /// result.
    fn special_case(
        self,
        editor: &mut Editor<'_>,
        arithmetic: Arithmetic,
        bits: u32,
        count: u32,
    ) -> Option<[u32; 2]> {
        use Function::*;

        let x = self.arguments[0];
        let test = |editor: &mut Editor<'_>, op, operands: &[u32]| {
            let bools = editor.bool_type(count);
            editor.emit(op, bools, operands)
        };
        Some(match (self.function, bits, self.arguments) {
            // libclc 15 or 22 loses the sign of a zero.
            (asin | asinpi | atan | atanpi | erf | expm1 | sin | sincos | tan, 64, _) => {
                let zero = editor.null(self.result_type);
                [test(editor, Op::FOrdEqual, &[x, zero]), x]
            }
            (fract, ..) => {
                let zero = editor.null(self.result_type);
                let cases = [
                    test(editor, Op::FOrdEqual, &[x, zero]),
                    test(editor, Op::IsInf, &[x]),
                ];
                let signed_zero = self.emit_other(editor, copysign, &[zero, x]);
                [test(editor, Op::LogicalOr, &cases), signed_zero]
            }
            // It gives -infinity for -infinity.
            (lgamma | lgamma_r, 16 | 32, _) => [
                test(editor, Op::IsInf, &[x]),
                self.emit_other(editor, fabs, &[x]),
            ],
            // It turns a NaN into an infinity in `ldexp`, and a signalling NaN into 0.5 in
            // `acospi`.
            (acospi | ldexp, 64, _) => [test(editor, Op::IsNan, &[x]), x],
            // It gives the product if the last term is 0, even if the product is -0.
            (fma, 32, &[x, y, _]) if !arithmetic.fuses_floats => {
                let zero = editor.null(self.result_type);
                let cases = [x, y].map(|factor| test(editor, Op::FOrdEqual, &[factor, zero]));
                [
                    test(editor, Op::LogicalOr, &cases),
                    self.emit_other(editor, mad, self.arguments),
                ]
            }
            // `spirv_to_nir` gives the first of two zeros.
            (nextafter, 16 | 64, &[x, y]) => [test(editor, Op::FOrdEqual, &[x, y]), y],
            _ => return None,
        })
    }

    /// Emits another way to compute the function, if it needs one. The first argument has these
    /// `components` of so many `bits`.
    fn replacement(
        self,
        editor: &mut Editor<'_>,
        library: &mut Library,
        arithmetic: Arithmetic,
        bits: u32,
        components: Components,
    ) -> Option<u32> {
        use Function::*;

        let scalar = if bits == 64 { "double" } else { "float" };
        let own = |function: Function| format!("{function:?}_{scalar}");
        let mut replace_by =
            |recipe| Some(self.through_library(editor, library, recipe, components));
        match (self.function, bits) {
            (cos | erfc | exp10 | exp2 | log10 | log2 | sin, 32)
            | (exp | log | tgamma, 32 | 64) => {
                replace_by(unary(&format!("{scalar}, {}", own(self.function))))
            }
            (maxmag | minmag | nextafter | pow | powr, 32) | (fmod | remainder, 32 | 64) => {
                replace_by(binary(&format!(
                    "{scalar}, {scalar}, {scalar}, {}",
                    own(self.function)
                )))
            }
            (ldexp | rootn, 32) => replace_by(binary(&format!(
                "float, float, int, {}",
                own(self.function)
            ))),
            (sincos, 32) => {
                let recipes = [unary("float, sin_float"), unary("float, cos_float")];
                self.with_second_result(editor, library, recipes)
            }
            (remquo, 32 | 64) => {
                let recipes = [
                    binary(&format!("{scalar}, {scalar}, {scalar}, remainder_{scalar}")),
                    binary(&format!("int, {scalar}, {scalar}, quotient_{scalar}")),
                ];
                self.with_second_result(editor, library, recipes)
            }
            (atan2 | atan2pi, 32) => self.scale_tiny_operands(editor, components),
            (fma, 16) if !arithmetic.fuses_halves => replace_by(ternary("half, fma_half")),
            // libclc 15's flushes denormals.
            (fma, 32) if !arithmetic.fuses_floats && arithmetic.has_denormals_and_doubles => {
                replace_by(ternary("float, fma_float"))
            }
            (fma, 64) if !arithmetic.fuses_doubles => replace_by(ternary("double, fma_double")),
            (ldexp, 64) => self.clamp_exponent(editor),
            (pow | powr, 64) => self.clamp_power(editor, components.count),
            (fract | frexp | ilogb | ldexp | lgamma_r | modf | remquo | sincos | tgamma, 16) => {
                self.through_float(editor, library, components.count)
            }
            _ => None,
        }
    }

    fn emit(self, editor: &mut Editor<'_>) -> u32 {
        let operands = [&[self.set, self.function as u32], self.arguments].concat();
        editor.emit(Op::ExtInst, self.result_type, &operands)
    }

    /// Calls another function, which has the same result type.
    fn emit_other(self, editor: &mut Editor<'_>, function: Function, arguments: &[u32]) -> u32 {
        let call = Call {
            function,
            arguments,
            ..self
        };
        call.emit(editor)
    }

    /// Calls a function of the library for each of the `result`'s components.
    fn through_library(
        self,
        editor: &mut Editor<'_>,
        library: &mut Library,
        recipe: Recipe,
        result: Components,
    ) -> u32 {
        let original = editor.original;
        let components_of = |value| original.components(original.type_of(value)?);
        let mut results = Vec::new();
        for index in 0..result.count {
            let component = |&value: &u32| {
                // A value that an edit has made is of the result's type.
                let Components { scalar, count } = components_of(value).unwrap_or(result);
                let value = match count {
                    1 => value,
                    _ => editor.emit(Op::CompositeExtract, scalar, &[value, index]),
                };
                Argument {
                    type_id: scalar,
                    value,
                }
            };
            let arguments: Vec<_> = self.arguments.iter().map(component).collect();
            results.push(library.call(editor, &recipe, result.scalar, &arguments));
        }
        match results[..] {
            [only] => only,
            _ => editor.emit(Op::CompositeConstruct, self.result_type, &results),
        }
    }

    /// For a function that stores through its last argument, with a recipe for each result.
    fn with_second_result(
        self,
        editor: &mut Editor<'_>,
        library: &mut Library,
        [first, second]: [Recipe; 2],
    ) -> Option<u32> {
        let original = editor.original;
        let (&pointer, arguments) = self.arguments.split_last()?;
        let mut call = |recipe, result_type| {
            let call = Call {
                result_type,
                arguments,
                ..self
            };
            Some(call.through_library(editor, library, recipe, original.components(result_type)?))
        };
        let stored = call(second, original.pointee(pointer)?)?;
        let result = call(first, self.result_type);
        editor.emit_raw(Op::Store, &[pointer, stored]);
        result
    }

    /// libclc's `atan2` multiplies by a reciprocal, which for a denormal is infinite.
    fn scale_tiny_operands(self, editor: &mut Editor<'_>, floats: Components) -> Option<u32> {
        let &[y, x] = self.arguments else {
            return None;
        };
        let sizes = [y, x].map(|value| self.emit_other(editor, Function::fabs, &[value]));
        let size = editor.emit(Op::FAdd, self.result_type, &sizes);
        let [tiny, huge, one] =
            [1.0 / HUGE, HUGE, 1.0].map(|it| editor.splat(floats, it.to_bits()));
        let bools = editor.bool_type(floats.count);
        let is_tiny = editor.emit(Op::FOrdLessThan, bools, &[size, tiny]);
        let scale = editor.emit(Op::Select, self.result_type, &[is_tiny, huge, one]);
        let scaled = [y, x].map(|value| editor.emit(Op::FMul, self.result_type, &[value, scale]));
        Some(self.emit_other(editor, self.function, &scaled))
    }

    /// libclc 22's `pow` of doubles overflows when it multiplies by a huge power. Any power
    /// from `HUGE` on is even, and gives zero, one or infinity.
    fn clamp_power(self, editor: &mut Editor<'_>, count: u32) -> Option<u32> {
        let &[x, power] = self.arguments else {
            return None;
        };
        let scalar = editor.declare_type(Op::TypeFloat, &[32]);
        let [low, high] = [-HUGE, HUGE].map(|limit| {
            let limit = editor.splat(Components { scalar, count }, limit.to_bits());
            editor.emit(Op::FConvert, self.result_type, &[limit])
        });
        let clamped = self.emit_other(editor, Function::fclamp, &[power, low, high]);
        let bools = editor.bool_type(count);
        let is_finite = editor.emit(Op::IsFinite, bools, &[power]);
        let power = editor.emit(Op::Select, self.result_type, &[is_finite, clamped, power]);
        Some(self.emit_other(editor, self.function, &[x, power]))
    }

    /// libclc 15's `ldexp` overflows when it adds a huge exponent.
    fn clamp_exponent(self, editor: &mut Editor<'_>) -> Option<u32> {
        let &[x, exponent] = self.arguments else {
            return None;
        };
        let exponent_type = editor.original.type_of(exponent)?;
        let integers = editor.original.components(exponent_type)?;
        let [low, high] = [-MAX_LDEXP, MAX_LDEXP].map(|limit| editor.splat(integers, limit as u32));
        let clamp = Call {
            result_type: exponent_type,
            set: self.set,
            function: Function::s_clamp,
            arguments: &[exponent, low, high],
        };
        let arguments = &[x, clamp.emit(editor)];
        Some(Call { arguments, ..self }.emit(editor))
    }

    /// Where libclc lacks a `half` form, `spirv_to_nir` emulates it as if every operand and the
    /// result were a `half`. These functions also have integers or pointers.
    fn through_float(
        self,
        editor: &mut Editor<'_>,
        library: &mut Library,
        count: u32,
    ) -> Option<u32> {
        let original = editor.original;
        let halves = original.type_of(self.arguments[0])?;
        let scalar = editor.declare_type(Op::TypeFloat, &[32]);
        let components = Components { scalar, count };
        let floats = editor.vector_type(scalar, count);

        let mut arguments = self.arguments.to_vec();
        let mut second_result = None;
        for argument in &mut arguments {
            if original.type_of(*argument) == Some(halves) {
                *argument = editor.emit(Op::FConvert, floats, &[*argument]);
            } else if original.pointee(*argument) == Some(halves) {
                // `spirv_to_nir` takes a variable anywhere in a function.
                let pointer = editor.pointer_type(StorageClass::Function, floats);
                let variable = editor.emit(Op::Variable, pointer, &[StorageClass::Function as u32]);
                second_result = Some((*argument, variable));
                *argument = variable;
            }
        }
        let returns_halves = self.result_type == halves;
        let wide = Call {
            result_type: if returns_halves {
                floats
            } else {
                self.result_type
            },
            arguments: &arguments,
            ..self
        };
        let mut result = match self.function {
            Function::tgamma => {
                wide.through_library(editor, library, unary("float, tgamma_float"), components)
            }
            _ => wide.emit(editor),
        };

        if let Some((pointer, variable)) = second_result {
            let value = editor.emit(Op::Load, floats, &[variable]);
            let narrow = editor.emit(Op::FConvert, halves, &[value]);
            editor.emit_raw(Op::Store, &[pointer, narrow]);
        }
        if self.function == Function::fract {
            let bools = editor.bool_type(count);
            let limit = editor.splat(components, BELOW_ONE.to_bits());
            let is_over = editor.emit(Op::FOrdGreaterThan, bools, &[result, limit]);
            result = editor.emit(Op::Select, floats, &[is_over, limit, result]);
        }
        if returns_halves {
            result = editor.emit(Op::FConvert, halves, &[result]);
        }
        Some(result)
    }
}

fn unary(arguments: &str) -> Recipe {
    Recipe {
        macro_name: "UNARY",
        arguments: arguments.into(),
    }
}

fn binary(arguments: &str) -> Recipe {
    Recipe {
        macro_name: "BINARY",
        arguments: arguments.into(),
    }
}

fn ternary(arguments: &str) -> Recipe {
    Recipe {
        macro_name: "TERNARY",
        arguments: arguments.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::{assemble, Assembly};
    use crate::spirv::Spirv;

    fn function(body: &str) -> Assembly {
        assemble(&format!(
            r#"%opencl = OpExtInstImport "OpenCL.std"
               %other = OpExtInstImport "Another"
               %uint = OpTypeInt 32 0
               %half = OpTypeFloat 16
               %double = OpTypeFloat 64
               %to_half = OpTypePointer CrossWorkgroup %half
               %f = OpFunction %uint 0 %signature
               %n = OpFunctionParameter %uint
               %h = OpFunctionParameter %half
               %d = OpFunctionParameter %double
               %p = OpFunctionParameter %to_half
               {body}"#
        ))
    }

    fn fuses(all: bool) -> Arithmetic {
        Arithmetic {
            fuses_halves: all,
            fuses_floats: all,
            fuses_doubles: all,
            has_denormals_and_doubles: true,
        }
    }

    /// The module on a driver whose `ffma` rounds once.
    fn fixed(module: &Assembly) -> Spirv {
        module.edit(|editor| fixup(editor, &mut Library::default(), fuses(true)))
    }

    #[test]
    fn fma_comes_from_the_library_only_if_the_driver_splits_it() {
        let module = function("%r = OpExtInst %double %opencl fma %d %d %d");
        assert_eq!(fixed(&module), module.spirv);

        let mut library = Library::default();
        module.expect(
            &module.edit(|editor| fixup(editor, &mut library, fuses(false))),
            "%exact = OpFunctionCall %double %function %d %d %d
             %r = OpCopyObject %double %exact",
        );
        let definition = "TERNARY(__trefoil_0, double, fma_double)\n";
        assert!(library.source().unwrap().ends_with(definition));
    }

    #[test]
    fn ldexp_of_doubles_clamps_its_exponent_and_keeps_a_nan() {
        let module = function("%r = OpExtInst %double %opencl ldexp %d %n");
        module.expect(
            &fixed(&module),
            "%low = OpConstant %uint 0xfffff000
             %high = OpConstant %uint 4096
             %clamped = OpExtInst %uint %opencl s_clamp %n %low %high
             %scaled = OpExtInst %double %opencl ldexp %d %clamped
             %is_nan = OpIsNan %bool %d
             %result = OpSelect %double %is_nan %d %scaled",
        );
    }

    #[test]
    fn both_results_of_a_half_function_go_through_float() {
        let module = function("%r = OpExtInst %half %opencl modf %h %p");
        module.expect(
            &fixed(&module),
            "%float = OpTypeFloat 32
             %wide = OpFConvert %float %h
             %fraction = OpExtInst %float %opencl modf %wide %variable
             %whole = OpLoad %float %variable
             %narrow_whole = OpFConvert %half %whole
             OpStore %p %narrow_whole
             %narrow_fraction = OpFConvert %half %fraction
             %r = OpCopyObject %half %narrow_fraction",
        );
    }

    #[test]
    fn another_instruction_set_is_left_alone() {
        let module = function("%r = OpExtInst %double %other tgamma %d");
        assert_eq!(fixed(&module), module.spirv);
    }
}
