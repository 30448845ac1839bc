//! Modules for unit tests, written as `spirv-dis` prints them. They need not be whole or valid.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::LazyLock;

use super::grammar::defines_type;
use super::*;

/// A module, with the ids that its names were given.
pub(crate) struct Assembly {
    pub spirv: Spirv,
    ids: Ids,
}

type Ids = HashMap<String, u32>;

enum Word<'a> {
    Literal(u32),
    Id(&'a str),
}

struct Line<'a> {
    op: Op,
    operands: Vec<Word<'a>>,
}

/// The values of an enum that has no `FromStr`, by name.
fn by_name<T: Debug>(from_u32: fn(u32) -> Option<T>) -> HashMap<String, T> {
    let values = (0..0x2000).filter_map(from_u32);
    values.map(|value| (format!("{value:?}"), value)).collect()
}

fn opcode(name: &str) -> Option<Op> {
    static OPS: LazyLock<HashMap<String, Op>> = LazyLock::new(|| by_name(Op::from_u32));
    OPS.get(name.strip_prefix("Op")?).copied()
}

/// A number, or the name of an enumerant that `op` takes.
fn literal(op: Op, text: &str) -> Option<u32> {
    macro_rules! one_of {
        ($($enum:ty),*) => {
            None$(.or(text.parse::<$enum>().ok().map(|value| value as u32)))*
        };
    }
    if let Some(digits) = text.strip_prefix("0x") {
        return u32::from_str_radix(digits, 16).ok();
    }
    text.parse().ok().or_else(|| match op {
        Op::Capability => one_of!(Capability),
        Op::Source => one_of!(SourceLanguage),
        Op::EntryPoint => one_of!(::spirv::ExecutionModel),
        Op::ExecutionMode => one_of!(ExecutionMode),
        Op::Decorate => one_of!(Decoration, BuiltIn, LinkageType, FunctionParameterAttribute),
        Op::DecorateId => one_of!(Decoration),
        Op::SpecConstantOp => opcode(text).map(|op| op as u32),
        Op::ExtInst => by_name(OpenclStd100Op::from_u32)
            .get(text)
            .map(|&op| op as u32),
        _ => one_of!(StorageClass, GroupOperation),
    })
}

fn parse(line: &str) -> Line<'_> {
    let (result, rest) = match line.split_once(" = ") {
        Some((result, rest)) => (result.trim().strip_prefix('%'), rest),
        None => (None, line),
    };
    let (name, rest) = rest.trim().split_once(' ').unwrap_or((rest.trim(), ""));
    let op = opcode(name).unwrap_or_else(|| panic!("no opcode in {line}"));

    let mut operands = Vec::new();
    for (index, piece) in rest.split('"').enumerate() {
        if index % 2 == 1 {
            operands.extend(encode_string(piece).into_iter().map(Word::Literal));
            continue;
        }
        for text in piece.split_whitespace() {
            operands.push(match text.strip_prefix('%') {
                Some(name) => Word::Id(name),
                None => Word::Literal(literal(op, text).unwrap_or_else(|| panic!("{text}?"))),
            });
        }
    }
    if let Some(result) = result {
        let is_untyped =
            defines_type(op) || matches!(op, Op::Label | Op::ExtInstImport | Op::DecorationGroup);
        operands.insert(if is_untyped { 0 } else { 1 }, Word::Id(result));
    }
    Line { op, operands }
}

fn parse_lines(text: &str) -> Vec<Line<'_>> {
    let lines = text.lines().filter(|line| !line.trim().is_empty());
    lines.map(parse).collect()
}

pub(crate) fn assemble(text: &str) -> Assembly {
    let mut ids = Ids::new();
    let mut words = vec![MAGIC_NUMBER, 0x1_0000, 0, 0, 0];
    for line in parse_lines(text) {
        let mut operands = Vec::new();
        for word in line.operands {
            let next = ids.len() as u32 + 1;
            operands.push(match word {
                Word::Literal(value) => value,
                Word::Id(name) => *ids.entry(name.into()).or_insert(next),
            });
        }
        encode(&mut words, line.op, &operands);
    }
    words[ID_BOUND] = ids.len() as u32 + 1;
    Assembly {
        spirv: Spirv::new(&words),
        ids,
    }
}

impl Line<'_> {
    /// `ids` with this line's new names added, if they can make the line equal the instruction.
    fn unify(&self, instruction: &Instruction<'_>, ids: &Ids) -> Option<Ids> {
        if self.op != instruction.op || self.operands.len() != instruction.operands.len() {
            return None;
        }
        let mut ids = ids.clone();
        let mut pairs = self.operands.iter().zip(instruction.operands);
        let is_equal = pairs.all(|(word, &actual)| match *word {
            Word::Literal(value) => value == actual,
            Word::Id(name) => *ids.entry(name.into()).or_insert(actual) == actual,
        });
        is_equal.then_some(ids)
    }
}

fn occur_in_order(lines: &[Line<'_>], instructions: &[Instruction<'_>], ids: &Ids) -> bool {
    let Some((line, rest)) = lines.split_first() else {
        return true;
    };
    (0..instructions.len()).any(|index| {
        line.unify(&instructions[index], ids)
            .is_some_and(|ids| occur_in_order(rest, &instructions[index + 1..], &ids))
    })
}

impl Assembly {
    pub fn id(&self, name: &str) -> u32 {
        self.ids[name]
    }

    /// The module after a pass.
    pub fn edit(&self, pass: impl FnOnce(&mut Editor<'_>)) -> Spirv {
        let definitions = Definitions::new(&self.spirv);
        let mut editor = Editor::new(&definitions);
        pass(&mut editor);
        editor.finish()
    }

    /// Whether a later form of the module has these lines in this order, with any others between
    /// them. A name that the module did not have stands for any one id.
    pub fn finds(&self, edited: &Spirv, lines: &str) -> bool {
        let instructions: Vec<_> = edited.instructions().collect();
        occur_in_order(&parse_lines(lines), &instructions, &self.ids)
    }

    #[track_caller]
    pub fn expect(&self, edited: &Spirv, lines: &str) {
        let show = |found: Instruction<'_>| format!("{:?} {:?}\n", found.op, found.operands);
        let listing: String = edited.instructions().map(show).collect();
        let ids = &self.ids;
        assert!(
            self.finds(edited, lines),
            "{lines}\nis not in\n{listing}with {ids:?}"
        );
    }
}
