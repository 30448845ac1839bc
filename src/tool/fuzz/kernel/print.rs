//! A generated kernel as text, which is both OpenCL C and, given a few macros, C.

use std::fmt::{self, Display, Formatter};

use super::tree::*;
use crate::tool::indented;
use crate::tool::values::element::{Class, Number, Scalar};

/// What a kernel may need before it, each after the word that shows that it does.
const DECLARATIONS: [(&str, &str); 6] = [
    ("truncate_float", "int truncate_float(float x) { return x > -2e9f && x < 2e9f ? (int)x : 0; }"),
    ("truncate_double", "int truncate_double(double x) { return x > -2e9 && x < 2e9 ? (int)x : 0; }"),
    (
        "Union",
        "typedef union {
    char chars[64]; uchar uchars[64]; short shorts[32]; ushort ushorts[32];
    int ints[16]; uint uints[16]; long longs[8]; ulong ulongs[8];
    Row Rows[4]; uint4 uint4s[4]; Record Records[4]; Packed Packeds[8];
} Union;",
    ),
    ("Packed", "typedef struct __attribute__((packed)) { uchar m0; uint m1; ushort m2; uchar m3; } Packed;"),
    ("Record", "typedef struct { uchar m0, m1; ushort m2; uint m3; ulong m4; } Record;"),
    ("Row", "typedef uint Row[4];"),
];

/// The type of an element.
impl Display for Layout {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Flat(integer) => return integer.fmt(f),
            Self::Rows => "Row",
            Self::Quads => "uint4",
            Self::Records => "Record",
            Self::Packed => "Packed",
        })
    }
}

/// The qualifier, with its space.
impl Display for Space {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Private => "",
            Self::Local => "local ",
            Self::Global => "global ",
        })
    }
}

fn binary(operator: Operator, integer: Scalar, a: &str, b: &str) -> String {
    // C has no wrapping arithmetic on signed types, nor any arithmetic on narrow ones.
    let wide = Scalar::new(Class::Unsigned, integer.bits().max(32));
    let wrapping = |symbol| format!("({wide}){a} {symbol} ({wide}){b}");
    let typed = |symbol| format!("({integer}){a} {symbol} ({integer}){b}");
    let divisor = format!(
        "({integer})(({wide}){b} & {:#x} | 1)",
        u64::MAX >> (65 - integer.bits())
    );
    let shift = format!("(uint){b} % {}", integer.bits());
    let expression = match operator {
        Operator::Add => wrapping("+"),
        Operator::Subtract => wrapping("-"),
        Operator::Multiply => wrapping("*"),
        Operator::Divide => format!("({integer}){a} / {divisor}"),
        Operator::Remainder => format!("({integer}){a} % {divisor}"),
        Operator::And => typed("&"),
        Operator::Or => typed("|"),
        Operator::Xor => typed("^"),
        Operator::ShiftLeft => format!("({wide}){a} << {shift}"),
        Operator::ShiftRight => format!("({integer}){a} >> {shift}"),
        Operator::Less => typed("<"),
        Operator::Equal => typed("=="),
    };
    format!("({integer})({expression})")
}

fn real_type(real: &Real) -> &'static str {
    if real.is_double {
        "double"
    } else {
        "float"
    }
}

/// Each expression that these methods give binds at least as tightly as a cast.
impl Kernel {
    fn below(&self, value: &Value, bound: usize) -> String {
        match value {
            &Value::Constant(constant) => (constant as u32 as usize % bound).to_string(),
            _ => format!("(uint){} % {bound}", self.value(value)),
        }
    }

    /// An object as an array of some layout.
    fn array(&self, number: usize, layout: Layout) -> String {
        let object = self.objects[number];
        let name = match (object.space, object.layout) {
            (Space::Local, _) => format!("o{number}[lid]"),
            (Space::Global, None) => format!("(*o{number})"),
            _ => format!("o{number}"),
        };
        match object.layout {
            None => format!("{name}.{layout}s"),
            Some(own) if own == layout => name,
            Some(_) => format!("(({}{layout} *){name})", object.space),
        }
    }

    fn element(&self, place: &Place) -> String {
        let array = self.array(place.object, place.layout);
        let index = self.below(&place.index, place.layout.len() - place.first);
        match place.first {
            0 => format!("{array}[{index}]"),
            first => format!("({array} + {first})[{index}]"),
        }
    }

    fn place(&self, place: &Place) -> String {
        let element = self.element(place);
        let space = self.objects[place.object].space;
        match place.layout {
            Layout::Flat(_) => element,
            Layout::Rows => format!("{element}[{}]", place.member % 4),
            Layout::Quads => format!("(({space}uint *)&{element})[{}]", place.member % 4),
            Layout::Records => format!("{element}.m{}", place.member % RECORD.len()),
            Layout::Packed => format!("{element}.m{}", place.member % PACKED.len()),
        }
    }

    fn real(&self, real: &Real) -> String {
        let own = real_type(real);
        let operand = |operand: &Real| match operand.is_double == real.is_double {
            true => self.real(operand),
            false => format!("({own}){}", self.real(operand)),
        };
        match &real.kind {
            RealKind::FromInteger(integer, value) => {
                format!("({own})({integer}){}", self.value(value))
            }
            RealKind::Sum(terms) => format!("({} + {})", operand(&terms[0]), operand(&terms[1])),
            RealKind::Difference(terms) => {
                format!("({} - {})", operand(&terms[0]), operand(&terms[1]))
            }
            RealKind::Scaled(value, factor) => format!("({} * {factor:?}f)", operand(value)),
        }
    }

    fn value(&self, value: &Value) -> String {
        match value {
            Value::Constant(constant @ ..=99) => constant.to_string(),
            Value::Constant(constant) => format!("{constant:#x}"),
            Value::Variable(number) => format!("v{number}"),
            Value::Counter => "i".into(),
            Value::Table(index) => format!("table[{}]", self.below(index, TABLE_LEN)),
            Value::Load(place) => self.place(place),
            Value::Pointee(object) => format!("(p{object}.to ? *p{object}.to : 7)"),
            Value::Convert(integer, value) => format!("({integer}){}", self.value(value)),
            &Value::Binary(operator, integer, ref operands) => binary(
                operator,
                integer,
                &self.value(&operands[0]),
                &self.value(&operands[1]),
            ),
            Value::Select(integer, values) => format!(
                "({} ? ({integer}){} : ({integer}){})",
                self.below(&values[0], 2),
                self.value(&values[2]),
                self.value(&values[1])
            ),
            Value::Truncate(real) => format!("truncate_{}({})", real_type(real), self.real(real)),
            Value::Bits(real) => format!("(as_uint((float){}) << 1)", self.real(real)),
        }
    }

    fn braced(&self, block: &Block) -> String {
        match block.is_empty() {
            true => "{}".into(),
            false => format!("{{\n{}\n}}", indented(&self.block(block), 4)),
        }
    }

    fn block(&self, block: &Block) -> String {
        Vec::from_iter(block.iter().map(|statement| self.statement(statement))).join("\n")
    }

    fn loop_statement(&self, this: &Loop) -> String {
        let end = format!(
            "uint end = {}",
            self.below(&this.limit, this.bound as usize)
        );
        let pragma = this.unroll.map(|count| format!("#pragma unroll {count}\n"));
        let pragma = pragma.unwrap_or_default();
        let body = self.braced(&this.body);
        let step = this.step;
        match this.tests_last {
            true => format!("{{ {end}, i = 0;\n{pragma}do {body} while ((i += {step}) < end); }}"),
            false => format!("{pragma}for ({end}, i = 0; i < end; i += {step}) {body}"),
        }
    }

    fn statement(&self, statement: &Statement) -> String {
        let jump = |test, word| format!("if ({} == 1) {word};", self.below(test, 5));
        match statement {
            Statement::Assign(number, value) => format!("v{number} = {};", self.value(value)),
            Statement::Store(place, value) => {
                format!("{} = {};", self.place(place), self.value(value))
            }
            Statement::Copy(places) => {
                format!(
                    "{} = {};",
                    self.element(&places[0]),
                    self.element(&places[1])
                )
            }
            Statement::Point(object, None) => format!("p{object}.to = 0;"),
            &Statement::Point(object, Some(ref index)) => {
                let dwords = self.array(object, Layout::Flat(u32::SCALAR));
                format!(
                    "p{object}.to = &{dwords}[{}];",
                    self.below(index, OBJECT_SIZE / 4)
                )
            }
            Statement::StoreThrough(object, value) => {
                format!("if (p{object}.to) *p{object}.to = {};", self.value(value))
            }
            Statement::Emit(value) => format!("*out = *out * 31 + {};", self.value(value)),
            Statement::If(test, [then, other]) => {
                let test = self.below(test, 3);
                format!(
                    "if ({test}) {} else {}",
                    self.braced(then),
                    self.braced(other)
                )
            }
            Statement::Switch(value, cases) => {
                let case = |(n, block)| format!("case {n}: {}\n", self.braced(block));
                let value = self.below(value, cases.len() + 1);
                let cases: String = cases.iter().enumerate().map(case).collect();
                format!("switch ({value}) {{\n{cases}}}")
            }
            Statement::Loop(this) => self.loop_statement(this),
            Statement::BreakIf(test) => jump(test, "break"),
            Statement::ContinueIf(test) => jump(test, "continue"),
            Statement::ReturnIf(test) => jump(test, "return"),
        }
    }

    fn declare_object(&self, number: usize) -> String {
        let Object {
            space,
            layout,
            is_zeroed,
        } = self.objects[number];
        let element = layout.map_or("Union".into(), |layout| layout.to_string());
        let len = layout
            .map(|layout| format!("[{}]", layout.len()))
            .unwrap_or_default();
        const ALIGNED: &str = "__attribute__((aligned(16)))";
        let declaration = match space {
            Space::Private if is_zeroed => {
                return format!("{element} o{number}{len} {ALIGNED} = {{0}};")
            }
            Space::Private => format!("{element} o{number}{len} {ALIGNED};"),
            Space::Local => format!("local {element} o{number}[{MAX_GROUP_SIZE}]{len} {ALIGNED};"),
            Space::Global => {
                let start = format!("memory + (id * {} + {number}) * 4", self.objects.len());
                format!("global {element} *o{number} = (global {element} *)({start});")
            }
        };
        let dwords = self.array(number, Layout::Flat(u32::SCALAR));
        format!("{declaration}\nfor (uint i = 0; i < 16; i++) {dwords}[i] = table[(id + i) % {TABLE_LEN}];")
    }

    /// The declarations of those variables, objects and pointers that some statements name.
    fn declare(&self, statements: &str) -> Vec<String> {
        let mut lines = Vec::new();
        for (number, integer) in self.variables.iter().enumerate() {
            let is_last = number + 1 == self.variables.len();
            let value = if is_last {
                "id".into()
            } else {
                format!("table[{number}]")
            };
            if statements.contains(&format!("v{number}")) {
                lines.push(format!("{integer} v{number} = {value};"));
            }
        }
        for (number, object) in self.objects.iter().enumerate() {
            if statements.contains(&format!("o{number}")) {
                lines.push(self.declare_object(number));
            }
            if statements.contains(&format!("p{number}")) {
                lines.push(format!(
                    "struct {{ {}uint *to; }} p{number} = {{0}};",
                    object.space
                ));
            }
        }
        lines
    }
}

impl Display for Kernel {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let barrier = if self.has_barrier {
            "\nbarrier(CLK_LOCAL_MEM_FENCE);"
        } else {
            ""
        };
        let round = format!("do {} while (0);{barrier}", self.braced(&self.body));
        let statements = format!(
            "for (uint i = 0; i < rounds; i++) {{\n{}\n}}\n{}",
            indented(&round, 4),
            self.block(&self.ending)
        );
        let mut body = vec!["uint id = get_global_id(0), lid = get_local_id(0), i = 0;".into()];
        body.push("out += id;\n*out = 0;".into());
        body.extend(self.declare(&statements));
        body.push(statements);

        let mut text = format!(
            "kernel void k(global ulong *out, global uint4 *memory, global const uint *table, \
             uint rounds)\n{{\n{}\n}}",
            indented(&body.join("\n"), 4)
        );
        for (word, declaration) in DECLARATIONS {
            if text.contains(word) {
                text = format!("{declaration}\n{text}");
            }
        }
        write!(f, "#pragma OPENCL FP_CONTRACT OFF\n{text}")
    }
}
