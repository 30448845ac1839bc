//! What NIR's algebraic rules search for, as `scripts/algebraic_rules.py` lists it for the Mesa tree
//! that Trefoil is built in.

use std::iter::Peekable;
use std::sync::LazyLock;

use super::super::opcodes::Opcode;

#[cfg(feature = "mesa")]
const LIST: &str = include_str!(concat!(env!("TREFOIL_MESA_BUILD"), "/algebraic_rules.txt"));
#[cfg(not(feature = "mesa"))]
const LIST: &str = "";

/// The opcodes that OpenCL C has no word for, as expressions that NIR may turn into them.
const IDIOMS: [(&str, &str); 27] = [
    ("extract_u8", "(iand (ushr a (imul b 8)) 255)"),
    ("extract_u16", "(iand (ushr a (imul b 16)) 65535)"),
    ("extract_i8", "(ishr@32 (ishl a (isub 24 (imul b 8))) 24)"),
    ("extract_i16", "(ishr@32 (ishl a (isub 16 (imul b 16))) 16)"),
    ("pack_64_2x32_split", "(upsample@64 b a)"),
    ("pack_32_2x16_split", "(upsample@32 b a)"),
    ("unpack_64_2x32_split_x", "(u2u32 a@64)"),
    ("unpack_64_2x32_split_y", "(u2u32 (ushr@64 a 32))"),
    ("unpack_32_2x16_split_x", "(u2u16 a@32)"),
    ("unpack_32_2x16_split_y", "(u2u16 (ushr@32 a 16))"),
    ("uadd_carry", "(b2i (ult (iadd a b) a))"),
    ("usub_borrow", "(b2i (ult a b))"),
    ("ufind_msb", "(isub@32 31 (uclz a))"),
    ("find_lsb", "(ctz a)"),
    ("uror", "(urol a (ineg b))"),
    ("bitz", "(ieq (iand (ushr a b) 1) 0)"),
    ("bitnz", "(ine (iand (ushr a b) 1) 0)"),
    ("ubfe", "(ubitfield_extract a b c)"),
    ("ibfe", "(ibitfield_extract a b c)"),
    ("bfm", "(ishl@32 (iadd (ishl 1 a) -1) b)"),
    ("fsat", "(fmin (fmax a 0.0) 1.0)"),
    ("frcp", "(fdiv 1.0 a)"),
    ("ffract", "(fsub a (ffloor a))"),
    ("fneo", "(ior (flt a b) (flt b a))"),
    ("fequ", "(inot (ior (flt a b) (flt b a)))"),
    ("fltu", "(inot (fge a b))"),
    ("fgeu", "(inot (flt a b))"),
];

#[derive(Clone, PartialEq)]
pub struct Pattern {
    pub bits: Option<u32>,
    pub form: Form,
}

#[derive(Clone, PartialEq)]
pub enum Form {
    Integer(i128),
    /// The bits of an `f64`.
    Float(u64),
    Variable {
        name: &'static str,
        is_constant: bool,
        /// The name of the function with which NIR tests it, or nothing.
        condition: &'static str,
    },
    Operation(&'static str, Vec<Pattern>),
}

/// The patterns whose opcodes OpenCL C can express, without those that then come out the same.
pub static PATTERNS: LazyLock<Vec<Pattern>> = LazyLock::new(|| {
    let mut patterns = Vec::new();
    for pattern in LIST.lines().filter_map(Pattern::parse) {
        if !patterns.contains(&pattern) {
            patterns.push(pattern);
        }
    }
    patterns
});

impl Pattern {
    /// Gives `None` if it has an opcode that is neither in the table nor an idiom.
    pub fn parse(text: &'static str) -> Option<Self> {
        let words = text.split_inclusive([' ', '(', ')']).flat_map(|piece| {
            let (word, mark) = piece.split_at(piece.trim_end_matches([' ', '(', ')']).len());
            [word, mark.trim()]
        });
        Self::read(&mut words.filter(|word| !word.is_empty()).peekable())
    }

    fn read(words: &mut Peekable<impl Iterator<Item = &'static str>>) -> Option<Self> {
        let is_operation = words.next_if_eq(&"(").is_some();
        let word = words.next()?;
        let (word, condition) = word.split_once(':').unwrap_or((word, ""));
        let (name, bits) = word.split_once('@').unwrap_or((word, ""));
        let bits = bits.parse().ok();
        if is_operation {
            let mut operands = Vec::new();
            while words.next_if_eq(&")").is_none() {
                operands.push(Self::read(words)?);
            }
            return Self::operation(name, bits, operands);
        }
        let form = match (name.parse(), name.parse::<f64>()) {
            (Ok(integer), _) => Form::Integer(integer),
            (_, Ok(float)) => Form::Float(float.to_bits()),
            _ => Form::Variable {
                name: name.trim_start_matches('#'),
                is_constant: name.starts_with('#'),
                condition,
            },
        };
        Some(Self { bits, form })
    }

    fn operation(name: &'static str, bits: Option<u32>, operands: Vec<Self>) -> Option<Self> {
        if let Some((_, idiom)) = IDIOMS.iter().find(|idiom| idiom.0 == name) {
            let mut idiom = Self::parse(idiom)?.with_operands(&operands)?;
            idiom.bits = bits.or(idiom.bits);
            return Some(idiom);
        }
        // A conversion's name may end with its result's size.
        let (name, bits) = match (name.get(1..2), name.get(3..).map(str::parse)) {
            (Some("2"), Some(Ok(size))) => (&name[..3], Some(size)),
            _ => (name, bits),
        };
        let opcode = Opcode::named(name).next()?;
        let is_known = opcode.letters().len() == operands.len();
        let form = Form::Operation(name, operands);
        is_known.then_some(Self { bits, form })
    }

    /// Puts operands in place of the variables `a`, `b` and `c`.
    fn with_operands(self, operands: &[Self]) -> Option<Self> {
        match self.form {
            Form::Variable { name, .. } => {
                let operand = operands
                    .get(usize::from(name.as_bytes()[0] - b'a'))?
                    .clone();
                let bits = self.bits.or(operand.bits);
                Some(Self { bits, ..operand })
            }
            Form::Operation(name, own) => {
                let own: Option<_> = own
                    .into_iter()
                    .map(|it| it.with_operands(operands))
                    .collect();
                let form = Form::Operation(name, own?);
                Some(Self { form, ..self })
            }
            _ => Some(self),
        }
    }

    /// Its bit size, if it or an operand of the same size says what that is.
    pub fn known_bits(&self) -> Option<u32> {
        self.bits.or_else(|| {
            let Form::Operation(name, operands) = &self.form else {
                return None;
            };
            let opcode = Opcode::named(name).next()?;
            let result = *opcode.shape.as_bytes().last()?;
            let mut same = operands.iter().zip(opcode.letters());
            same.find_map(|(operand, &letter)| operand.known_bits().filter(|_| letter == result))
        })
    }
}
