//! A check for each NIR opcode that OpenCL becomes, over its sizes, its edge values and each kind
//! of operand. NIR's constant evaluator says what is right.

use std::fmt::Write;

use half::f16;

use super::fixture::{Fixture, WorkSize};
use super::outcome::{need, Outcome, Problem};
use super::Builder;
#[cfg(feature = "mesa")]
use crate::compiler::{debugger::find_opcode, MesaCompiler};
use crate::interpreter::{self, BaseType, Operation};
use crate::pipe::{Features, Variant};
use crate::tool::values::accuracy::{epsilon, least_normal};
use crate::tool::values::element::{Class, Scalar};
use crate::tool::values::opcodes::{greatest, leeway, show};

const INTEGERS: &[u32] = &[8, 16, 32, 64];
const FLOATS: &[u32] = &[16, 32, 64];

/// Opcodes, with the sizes of those of their operands that have none of their own.
type Table = [(&'static str, &'static [u32])];

#[rustfmt::skip]
const ARITHMETIC: &Table = &[
    ("iadd isub imul ineg iabs iand ior ixor inot ishl ishr ushr urol bcsel", INTEGERS),
    ("ieq ine ilt ige ult uge imin imax umin umax", INTEGERS),
    ("idiv udiv irem imod umod imul_high umul_high", INTEGERS),
    ("iadd_sat uadd_sat isub_sat usub_sat ihadd uhadd irhadd urhadd", INTEGERS),
    ("bit_count find_lsb bitfield_reverse", INTEGERS),
    ("ufind_msb", &[32, 64]),
    ("ibitfield_extract ubitfield_extract bitfield_insert", &[8, 16, 32]),
    ("imul_2x32_64 umul_2x32_64", &[32]),
    ("fadd fsub fmul fdiv frcp fsqrt frsq fneg fabs fsign fsat fmin fmax", FLOATS),
    ("ffloor fceil ftrunc fround_even feq fneu flt fge fisfinite fisnormal", FLOATS),
    ("fexp2 flog2 fsin fcos", &[32]),
];

#[rustfmt::skip]
const CONVERSIONS: &Table = &[
    ("i2i16", &[8]), ("i2i32", &[8, 16]), ("i2i64", &[8, 16, 32]),
    ("u2u8", &[16, 32, 64]), ("u2u16", &[8, 32, 64]), ("u2u32", &[8, 16, 64]), ("u2u64", &[8, 16, 32]),
    ("i2f16 i2f32 i2f64 u2f16 u2f32 u2f64", INTEGERS),
    ("f2i8 f2i16 f2i32 f2i64 f2u8 f2u16 f2u32 f2u64", FLOATS),
    ("f2f16", &[32, 64]), ("f2f16_rtz", &[32]), ("f2f32", &[16, 64]), ("f2f64", &[16, 32]),
    ("b2i8 b2i16 b2i32 b2i64 b2f16 b2f32 b2f64", &[32]),
    ("pack_32_2x16_split unpack_32_2x16_split_x unpack_32_2x16_split_y", &[32]),
    ("pack_64_2x32_split unpack_64_2x32_split_x unpack_64_2x32_split_y", &[32]),
];

/// The edge values of a type, the work-items of a work-group, and the work-groups of a band.
const EDGES: usize = 16;

/// How many of the edge values are also tried as an immediate first operand.
const FIRST_IMMEDIATES: usize = 2;

/// How the operands of a band of the grid reach the instruction.
#[derive(Clone, Copy, PartialEq)]
enum Band {
    Registers,
    Random,
    Vectors,
    LastUniform,
    FirstUniform,
    LastImmediate,
    FirstImmediate,
    /// The last operand is the edge value of this index.
    Uniforms(usize),
}

impl Band {
    fn all() -> impl Iterator<Item = Self> {
        use Band::*;
        let mixed = [
            Registers,
            Random,
            Vectors,
            LastUniform,
            FirstUniform,
            LastImmediate,
            FirstImmediate,
        ];
        mixed.into_iter().chain((0..EDGES).map(Uniforms))
    }

    fn describe(self) -> &'static str {
        match self {
            Self::Registers | Self::Random => "registers",
            Self::Vectors => "vectors",
            Self::LastUniform => "a uniform last operand",
            Self::FirstUniform => "a uniform first operand",
            Self::LastImmediate => "an immediate last operand",
            Self::FirstImmediate => "an immediate first operand",
            Self::Uniforms(_) => "uniforms",
        }
    }

    /// Which of its type's values an operand has in a lane of a work-group.
    fn value_index(self, operand: usize, count: usize, group: usize, lane: usize) -> usize {
        let is_last = operand + 1 == count;
        let varied = (lane + operand * operand * (group + 1)) % EDGES;
        match self {
            Self::Random => EDGES * (1 + EDGES * operand + group) + lane,
            Self::Registers | Self::Vectors => varied,
            Self::LastUniform | Self::LastImmediate if is_last => group,
            Self::FirstUniform if operand == 0 => group,
            Self::FirstImmediate if operand == 0 => group % FIRST_IMMEDIATES,
            Self::Uniforms(index) if count == 1 => EDGES * index + group,
            Self::Uniforms(index) if is_last => index,
            Self::Uniforms(index) => (group + operand * index) % EDGES,
            _ => varied,
        }
    }
}

/// An operand's or a result's type in one size of an opcode.
#[derive(Clone, Copy)]
struct Type {
    kind: BaseType,
    bits: u32,
    /// A number of bits, such as a shift's.
    is_count: bool,
}

impl Type {
    fn of(operand: interpreter::Type, may_be_count: bool) -> Self {
        Self {
            kind: operand.base,
            bits: match operand.base {
                BaseType::Bool => 32,
                _ => operand.bit_size,
            },
            is_count: may_be_count && operand.is_sized,
        }
    }

    fn name(self) -> &'static str {
        let scalar = Scalar::of(Class::Unsigned, self.bits as usize / 8);
        scalar.expect("the tables have only OpenCL's sizes").name()
    }

    fn needs(self) -> Features {
        match (self.kind, self.bits) {
            (BaseType::Float, 16) => Features::FP16,
            (BaseType::Float, 64) => Features::FP64 | Features::INT64,
            (_, 64) => Features::INT64,
            _ => Features::empty(),
        }
    }

    fn float(self, index: usize, random: &mut fastrand::Rng) -> u64 {
        let [epsilon, least, greatest] = [epsilon, least_normal, greatest].map(|it| it(self.bits));
        #[rustfmt::skip]
        let edges: [f64; EDGES] = [
            0.0, -1.5, 1.0, 1.0 + epsilon, -0.0, 0.5 - epsilon / 4.0, 2.5, -129.75,
            3e9f64.min(greatest / 2.0), 1.0 / epsilon - 0.5, 2.0 * least, -least / 4.0, greatest,
            f64::INFINITY, f64::NEG_INFINITY, f64::NAN,
        ];
        let exponent = random.i32(-8..if self.bits == 16 { 15 } else { 65 }) / random.i32(1..4);
        let any = (random.f64() * 3.0 - 1.0) * 2f64.powi(exponent);
        let value = edges.get(index).copied().unwrap_or(any);
        match self.bits {
            16 => f16::from_f64(value).to_bits().into(),
            32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// Its edge values come first, and then others of every magnitude.
    fn value(self, index: usize) -> u64 {
        let random = &mut fastrand::Rng::with_seed(index as u64);
        let sign = 1u64 << (self.bits - 1);
        let half = 1u64 << (self.bits / 2);
        #[rustfmt::skip]
        let edges: [u64; EDGES] = match self.kind {
            BaseType::Bool => return (index.count_ones() % 2).into(),
            BaseType::Float => return self.float(index, random),
            _ if self.is_count => [0, 1, 2, 3, 4, 5, 7, 8, 15, 16, 24, 31, 32, 33, 63, 65],
            _ => [
                1, 0x9e37_79b9_7f4a_7c15 >> (64 - self.bits), !0, sign, 0, 3, 10, 127, 255,
                7u64.wrapping_neg(), sign - 1, sign + 1, half, half - 1, half >> 1, 0x5555_5555_5555_5555,
            ],
        };
        let magnitude = random.u64(..) >> (64 - random.u32(1..=self.bits));
        let any = match self.is_count {
            true => random.u64(..40) / random.u64(1..4),
            false if random.bool() => !magnitude,
            false => magnitude,
        };
        edges.get(index).copied().unwrap_or(any) & (sign | (sign - 1))
    }

    fn show(self, bits: u64) -> String {
        match self.kind {
            BaseType::Bool => bits.to_string(),
            kind => show(bits, self.bits, kind == BaseType::Float),
        }
    }
}

/// A work-item: its band, and its place within that.
fn rows() -> impl Iterator<Item = (Band, usize, usize)> {
    Band::all().flat_map(|band| (0..EDGES * EDGES).map(move |n| (band, n / EDGES, n % EDGES)))
}

/// One size of an opcode. Each of its operands, and its results, are an array with a value for
/// each work-item.
struct Instance {
    operation: Operation,
    function: String,
    bit_size: u32,
    inputs: Vec<Type>,
    output: Type,
    /// Where those arrays start, in bytes.
    input_offsets: Vec<usize>,
    output_offset: usize,
}

impl Instance {
    fn operands(&self, (band, group, lane): (Band, usize, usize)) -> [u64; 4] {
        let count = self.inputs.len();
        std::array::from_fn(|n| {
            let input = self.inputs.get(n);
            input.map_or(0, |input| {
                input.value(band.value_index(n, count, group, lane))
            })
        })
    }

    fn declare(&self, function: &str, width: &str, source: &mut String) -> std::fmt::Result {
        let parameters = (0..)
            .zip(&self.inputs)
            .map(|(n, it)| format!("{}{width} x{n}", it.name()));
        let parameters = Vec::from_iter(parameters).join(", ");
        writeln!(
            source,
            "{}{width} {function}({parameters}) {{ return 0; }}",
            self.output.name()
        )
    }

    /// `r`, `u` and `v` are each operand as a register, a uniform and a vector.
    fn compute(&self, [scalar, vector]: &[String; 2], body: &mut String) -> std::fmt::Result {
        writeln!(body, "{{")?;
        for (n, (input, offset)) in self.inputs.iter().zip(&self.input_offsets).enumerate() {
            let name = input.name();
            writeln!(
                body,
                "global const {name} *p{n} = (global const {name} *)(in + {offset});"
            )?;
            writeln!(
                body,
                "{name} r{n} = p{n}[first + lane], u{n} = p{n}[first];"
            )?;
            writeln!(
                body,
                "{name}2 v{n} = ((global const {name}2 *)p{n})[(first + lane) / 2];"
            )?;
        }
        let last = self.inputs.len() - 1;
        let call = |function: &str, usual: char, other: Option<(usize, String)>| {
            let argument = |n| match &other {
                Some((index, text)) if *index == n => text.clone(),
                _ => format!("{usual}{n}"),
            };
            format!(
                "{function}({})",
                Vec::from_iter((0..=last).map(argument)).join(", ")
            )
        };
        let name = self.output.name();
        writeln!(body, "{name}2 both = {};", call(vector, 'v', None))?;
        writeln!(
            body,
            "{name} x = both.x, y = both.y, other, result = {};",
            call(scalar, 'r', None)
        )?;
        let mut choose = |condition: String, value: String| {
            writeln!(
                body,
                "other = {value}; result = {condition} ? other : result;"
            )
        };
        for (number, band) in Band::all().enumerate() {
            let is_band = format!("band == {number}");
            let with = |n: usize, operand: String| call(scalar, 'r', Some((n, operand)));
            let immediate =
                |n: usize, index| with(n, format!("{:#x}", self.inputs[n].value(index)));
            match band {
                Band::Vectors => choose(is_band, "lane & 1 ? y : x".into())?,
                Band::Uniforms(0) => choose(format!("band >= {number}"), call(scalar, 'u', None))?,
                _ if last == 0 => {}
                Band::LastUniform => choose(is_band, with(last, format!("u{last}")))?,
                Band::FirstUniform => choose(is_band, with(0, "u0".into()))?,
                Band::LastImmediate => {
                    for index in 0..EDGES {
                        let row = EDGES * (EDGES * number + index);
                        choose(format!("first == {row}"), immediate(last, index))?;
                    }
                }
                Band::FirstImmediate => {
                    for index in 0..FIRST_IMMEDIATES {
                        let is_group = format!("(group % {FIRST_IMMEDIATES} == {index})");
                        choose(format!("({is_band}) & {is_group}"), immediate(0, index))?;
                    }
                }
                _ => {}
            }
        }
        writeln!(
            body,
            "((global {name} *)(out + {}))[first + lane] = result;\n}}",
            self.output_offset
        )
    }

    /// Returns the right result if `actual` is not one that a driver may give.
    fn refute(&self, operands: [u64; 4], actual: u64) -> Option<u64> {
        let (expected, is_defined) = self.operation.on_scalars(operands);
        let bit_size = self.operation.output.bit_size;
        let leeway = leeway(&self.operation, operands, expected);
        let fits = bit_size > 1 || actual <= 1;
        (!fits || is_defined && !leeway.allows(expected, actual, bit_size)).then_some(expected)
    }

    fn judge(&self, results: &[u8]) -> Outcome {
        let name = self.operation.name;
        let size = self.output.bits as usize / 8;
        let results = results[self.output_offset..].chunks(size);
        let mut wrong = rows().zip(results).filter_map(|(row, bytes)| {
            let actual = crate::pipe::ByteOrder::HOST.decode(bytes);
            let expected = self.refute(self.operands(row), actual)?;
            Some((row, expected, actual))
        });
        let Some((row, expected, actual)) = wrong.next() else {
            return Ok(());
        };
        let operands = self.inputs.iter().zip(self.operands(row));
        let operands = Vec::from_iter(operands.map(|(input, bits)| input.show(bits))).join(", ");
        Err(Problem::Wrong {
            what: format!(
                "{name}({operands}) is wrong in {} bits with {}, and so are {} more of {} results",
                self.bit_size,
                row.0.describe(),
                wrong.count(),
                rows().count()
            ),
            expected: self.output.show(expected),
            actual: self.output.show(actual),
        })
    }
}

#[cfg(not(feature = "mesa"))]
fn find_opcode(_name: &str, _bit_size: u32) -> Option<(Operation, String)> {
    None
}

/// Whether the driver's compiler gives NIR, as Mesa's does, and one that wraps it.
fn compiles_to_nir(fx: &Fixture<'_>) -> bool {
    let compiler = fx.screen().compiler();
    #[cfg(feature = "mesa")]
    if MesaCompiler::of(compiler).is_some() {
        return true;
    }
    let probe = || {
        let kernel = fx.unannounced_program("", "", "").ok()?;
        let code = kernel.core.code_on(&fx.device.0).ok()?;
        let variant = Variant::new(fx.caps().abi);
        compiler.lower(&code.spirv, &code.signature, &variant).ok()
    };
    probe().is_some_and(|shader| compiler.disassemble(&shader).starts_with("shader: MESA_"))
}

fn sweep(fx: &Fixture<'_>, name: &str, sizes: &[u32]) -> Outcome {
    let no_opcode = || Problem::Skip(format!("the driver's compiler has no {name}"));
    if !compiles_to_nir(fx) {
        return Err(no_opcode());
    }
    let has_counts = ["ishl", "ishr", "ushr", "urol"].contains(&name) || name.contains("bitfield");
    let array_size = 8 * rows().count();
    let mut instances = Vec::<Instance>::new();
    let mut inputs = Vec::<u8>::new();
    for &bit_size in sizes {
        let (operation, function) = find_opcode(name, bit_size).ok_or_else(no_opcode)?;
        let types = operation.inputs.iter().map(|&it| Type::of(it, has_counts));
        let mut instance = Instance {
            bit_size,
            inputs: types.collect(),
            output: Type::of(operation.output, false),
            operation,
            function,
            input_offsets: Vec::new(),
            output_offset: instances.len() * array_size,
        };
        let types = instance.inputs.iter().chain([&instance.output]);
        if !fx
            .caps()
            .features
            .contains(types.map(|it| it.needs()).collect())
        {
            continue;
        }
        let operands = Vec::from_iter(rows().map(|row| instance.operands(row)));
        for (n, input) in instance.inputs.iter().enumerate() {
            let start = inputs.len();
            instance.input_offsets.push(start);
            inputs.resize(start + array_size, 0);
            for (bytes, row) in inputs[start..]
                .chunks_mut(input.bits as usize / 8)
                .zip(&operands)
            {
                crate::pipe::ByteOrder::HOST.encode(row[n], bytes);
            }
        }
        instances.push(instance);
    }
    need(!instances.is_empty(), &format!("the types of {name}"))?;

    let mut preamble = String::new();
    let mut body = format!(
        "uint lane = get_local_id(0), group = get_group_id(0), band = get_group_id(1);
        uint first = (band * {EDGES} + group) * {EDGES};\n"
    );
    for instance in &instances {
        let functions = ["", "2"].map(|width| format!("{}x{width}", instance.function));
        instance.declare(&functions[0], "", &mut preamble)?;
        instance.declare(&functions[1], "2", &mut preamble)?;
        instance.compute(&functions, &mut body)?;
    }
    let kernel = fx.unannounced_program(
        &preamble,
        "global uchar *out, global const uchar *in",
        &body,
    )?;
    let size = WorkSize::new([EDGES * EDGES, Band::all().count(), 1], [EDGES, 1, 1]);
    let results = fx.results(
        &kernel,
        size,
        instances.len() * array_size,
        &[&fx.buffer(&inputs)?],
    )?;
    instances.iter().try_for_each(|it| it.judge(&results))
}

fn add_all(rung: &mut Builder, table: &'static Table) {
    for &(names, sizes) in table {
        for name in names.split(' ') {
            rung.add(format!("op-{name}"), name, move |fx| sweep(fx, name, sizes));
        }
    }
}

pub(super) fn arithmetic(rung: &mut Builder) {
    add_all(rung, ARITHMETIC);
}

pub(super) fn conversions(rung: &mut Builder) {
    add_all(rung, CONVERSIONS);
}
