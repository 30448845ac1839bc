//! Rewriting a program's floating-point arithmetic, to tell a bug from what OpenCL allows.

use std::f32::consts::FRAC_1_PI;

use crate::spirv::{
    decode_string, Components, Decoration, Definitions, Editor, ExecutionMode, Instruction, Number,
    Op, OpenclStd100Op as Function, Spirv, StorageClass,
};
use crate::tool::values::accuracy::Operation;

/// What the source needs for the same effect as [`separate`] has on its module.
const PREAMBLE: &str = "#pragma OPENCL FP_CONTRACT OFF
#undef mad
#define mad(a, b, c) ((a) * (b) + (c))
#line 1
";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Arithmetic {
    AsBuilt,
    /// Each `fmul` and `fadd` is rounded by itself, and uninitialised numbers are zero.
    Separate,
    /// As `Separate`, and each built-in has its largest error, with a sign that this number picks.
    Skewed(u32),
}

impl Arithmetic {
    pub fn module(self, spirv: &Spirv) -> Spirv {
        if self == Self::AsBuilt {
            return spirv.clone();
        }
        let definitions = Definitions::new(spirv);
        let mut editor = Editor::new(&definitions);
        separate(&mut editor);
        zero_variables(&mut editor);
        if let Self::Skewed(pattern) = self {
            skew(&mut editor, pattern);
        }
        editor.finish().with_version_of(spirv)
    }

    pub fn source(self, source: Vec<u8>) -> Vec<u8> {
        if self == Self::AsBuilt || source.is_empty() || source.starts_with(PREAMBLE.as_bytes()) {
            return source;
        }
        let text = source
            .strip_prefix("\u{feff}".as_bytes())
            .unwrap_or(&source);
        [PREAMBLE.as_bytes(), text].concat()
    }

    pub fn options(self, options: &str) -> String {
        if self == Self::AsBuilt {
            return options.into();
        }
        options
            .replace("-cl-fast-relaxed-math", "-D__FAST_RELAXED_MATH__=1")
            .replace("-cl-unsafe-math-optimizations", "")
            .replace("-cl-mad-enable", "")
    }
}

/// The function of OpenCL's that an instruction calls, with its arguments.
fn call<'a>(editor: &Editor<'_>, instruction: Instruction<'a>) -> Option<(Function, &'a [u32])> {
    let (Op::ExtInst, [_, _, set, function, arguments @ ..]) =
        (instruction.op, instruction.operands)
    else {
        return None;
    };
    let name = decode_string(editor.original.get(*set)?.operands.get(1..)?);
    Some((Function::from_u32(*function)?, arguments)).filter(|_| name == "OpenCL.std")
}

fn separate(editor: &mut Editor<'_>) {
    let spirv = editor.original.spirv;
    let off = ExecutionMode::ContractionOff as u32;
    for instruction in spirv.instructions() {
        let decoration = instruction.as_decorate().map(|it| it.decoration);
        if decoration == Some(Decoration::FPFastMathMode)
            || instruction.op == Op::ExecutionMode && instruction.operands.get(1) == Some(&off)
        {
            editor.remove(instruction);
        } else if let Some((Function::mad, &[a, b, c])) = call(editor, instruction) {
            let type_id = instruction.operands[0];
            let product = editor.emit(Op::FMul, type_id, &[a, b]);
            let sum = editor.emit(Op::FAdd, type_id, &[product, c]);
            editor.replace_result(instruction, sum);
        }
    }

    let entry_points = spirv.instructions().filter(|it| it.op == Op::EntryPoint);
    if let Some(last) = entry_points.last() {
        editor.emit_raw(last.op, last.operands);
        for (_, function) in spirv.entry_points() {
            editor.emit_raw(Op::ExecutionMode, &[function, off]);
        }
        editor.replace(last);
    }
}

/// Programs often set three components of a vector, and store all four.
fn zero_variables(editor: &mut Editor<'_>) {
    let original = editor.original;
    for instruction in original.spirv.instructions() {
        let (Op::Variable, &[type_id, id, storage]) = (instruction.op, instruction.operands) else {
            continue;
        };
        let numbers = original.pointee(id).filter(|&it| {
            storage == StorageClass::Function as u32 && original.number(it).is_some()
        });
        if let Some(pointee) = numbers {
            let zero = editor.null(pointee);
            editor.replace_operands(instruction, &[type_id, id, storage, zero]);
        }
    }
}

/// The operation that an instruction does, on vectors as wide as its first argument.
fn operation(editor: &Editor<'_>, instruction: Instruction<'_>) -> Option<Operation> {
    if instruction.op == Op::FDiv {
        return Some(Operation::Divide);
    }
    let (function, arguments) = call(editor, instruction)?;
    let type_id = editor.original.type_of(*arguments.first()?);
    let components = type_id.and_then(|type_id| editor.original.components(type_id));
    Some(Operation::Call(
        function,
        components.map_or(1, |it| it.count),
    ))
}

/// The type of a result that is floats.
#[derive(Clone, Copy)]
struct Floats {
    type_id: u32,
    count: u32,
    bits: u32,
}

impl Floats {
    fn of(original: &Definitions<'_>, type_id: u32) -> Option<Self> {
        let Components { scalar, count } = original.components(type_id)?;
        let Number::Float(bits @ (16 | 32 | 64)) = original.number(scalar)? else {
            return None;
        };
        Some(Self {
            type_id,
            count,
            bits,
        })
    }

    /// No wide constant can be declared here, so the components are converted from floats.
    fn value(self, editor: &mut Editor<'_>, component: impl Fn(u32) -> f32) -> u32 {
        let scalar = editor.declare_type(Op::TypeFloat, &[32]);
        let components = (0..self.count).map(|c| editor.constant(scalar, component(c).to_bits()));
        let value = match Vec::from_iter(components)[..] {
            [only] => only,
            ref all => {
                let vector = editor.vector_type(scalar, self.count);
                editor.emit(Op::CompositeConstruct, vector, all)
            }
        };
        match self.bits {
            32 => value,
            _ => editor.emit(Op::FConvert, self.type_id, &[value]),
        }
    }
}

/// Each even pattern has the one after it for its opposite. Any two of four components go to
/// opposite sides in some pattern, so that their errors do not cancel in a difference.
fn skew(editor: &mut Editor<'_>, pattern: u32) {
    let original = editor.original;
    let mut sides = fastrand::Rng::with_seed((pattern / 2).into());
    for instruction in original.spirv.instructions() {
        let (Op::FDiv | Op::ExtInst, &[type_id, _, ref operands @ ..]) =
            (instruction.op, instruction.operands)
        else {
            continue;
        };
        let Some(floats) = Floats::of(original, type_id) else {
            continue;
        };
        let Some(allowed) =
            operation(editor, instruction).and_then(|it| it.allowed_error(floats.bits))
        else {
            continue;
        };
        let first_side = u32::from(sides.bool()) ^ pattern;
        let error = |editor: &mut Editor<'_>, size: f64| {
            floats.value(editor, |component| {
                let side = (first_side ^ (component >> (pattern / 2))) % 2;
                [size, -size][side as usize] as f32
            })
        };

        let value = editor.emit(instruction.op, type_id, operands);
        let relative = allowed.relative(floats.bits);
        let terms = [floats.value(editor, |_| 1.0), error(editor, relative)];
        let factor = editor.emit(Op::FAdd, type_id, &terms);
        let mut skewed = editor.emit(Op::FMul, type_id, &[value, factor]);
        if allowed.absolute > 0.0 {
            let mut term = error(editor, allowed.absolute);
            if let (true, &[set, _, angle]) = (allowed.is_periodic, operands) {
                let [one, per_pi] = [1.0, FRAC_1_PI].map(|it| floats.value(editor, |_| it));
                let size = editor.emit(Op::ExtInst, type_id, &[set, Function::fabs as u32, angle]);
                let half_turns = editor.emit(Op::FMul, type_id, &[size, per_pi]);
                let fmax = [set, Function::fmax as u32, half_turns, one];
                let scale = editor.emit(Op::ExtInst, type_id, &fmax);
                term = editor.emit(Op::FMul, type_id, &[term, scale]);
            }
            skewed = editor.emit(Op::FAdd, type_id, &[skewed, term]);
        }
        editor.replace_result(instruction, skewed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn a_mad_is_taken_apart_and_only_a_division_is_skewed() {
        let module = assemble(&format!(
            r#"%std = OpExtInstImport "OpenCL.std"
               OpEntryPoint Kernel %k "k"
               %float = OpTypeFloat 32
               %k = OpFunction %float 0 %signature
               %m = OpExtInst %float %std {} %a %b %c
               %q = OpFDiv %float %m %c"#,
            Function::mad as u32
        ));
        let count = |arithmetic: Arithmetic, op| {
            let rewritten = arithmetic.module(&module.spirv);
            rewritten.instructions().filter(|it| it.op == op).count()
        };
        assert_eq!(count(Arithmetic::AsBuilt, Op::ExtInst), 1);
        assert_eq!(count(Arithmetic::Separate, Op::ExtInst), 0);
        assert_eq!(count(Arithmetic::Separate, Op::ExecutionMode), 1);
        assert_eq!(count(Arithmetic::Separate, Op::FMul), 1);
        assert_eq!(count(Arithmetic::Skewed(0), Op::FMul), 2);
    }

    #[test]
    fn a_native_sine_is_moved_even_where_it_is_zero() {
        let sums = |function: Function| {
            let module = assemble(&format!(
                r#"%std = OpExtInstImport "OpenCL.std"
                   %float = OpTypeFloat 32
                   %k = OpFunction %float 0 %signature
                   %s = OpExtInst %float %std {} %a"#,
                function as u32
            ));
            let skewed = Arithmetic::Skewed(0).module(&module.spirv);
            skewed.instructions().filter(|it| it.op == Op::FAdd).count()
        };
        assert_eq!(sums(Function::native_sin), sums(Function::sin) + 1);
    }

    #[test]
    fn a_source_gets_the_preamble_once() {
        let once = Arithmetic::Separate.source("\u{feff}kernel".into());
        assert!(once.ends_with(b"#line 1\nkernel"));
        assert_eq!(Arithmetic::Separate.source(once.clone()), once);
    }
}
