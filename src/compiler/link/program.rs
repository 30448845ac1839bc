//! Modules taken apart, so that their ids can be changed.

use std::collections::{HashMap, HashSet};

use smallvec::SmallVec;

use crate::compiler::operands::{self, Operand};
use crate::spirv::grammar::{section, Section};
use crate::spirv::{decode_string, Decoration, Op, Spirv, ID_BOUND, MAGIC_NUMBER};

/// An instruction that owns its operands.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Statement {
    /// It may be newer than the `spirv` crate.
    opcode: u32,
    pub operands: SmallVec<[Operand; 6]>,
}

pub struct Function {
    pub id: u32,
    pub signature: u32,
    /// From `OpFunction` to `OpFunctionEnd`.
    pub statements: Vec<Statement>,
}

/// It has no decoration groups.
#[derive(Default)]
pub struct Program {
    pub version: u32,
    pub last_id: u32,
    /// All that is outside functions. Only those of one section are in order.
    pub globals: Vec<Statement>,
    pub functions: Vec<Function>,
}

impl Statement {
    pub fn new(op: Op, operands: &[Operand]) -> Self {
        Self {
            opcode: op as u32,
            operands: operands.into(),
        }
    }

    pub fn op(&self) -> Op {
        Op::from_u32(self.opcode).unwrap_or(Op::Nop)
    }

    pub fn parts(&self) -> (Op, &[Operand]) {
        (self.op(), &self.operands)
    }

    pub fn result(&self) -> Option<u32> {
        self.operands
            .iter()
            .take(2)
            .find_map(|operand| match *operand {
                Operand::Result(id) => Some(id),
                _ => None,
            })
    }

    pub fn uses(&self) -> impl Iterator<Item = u32> + '_ {
        self.operands.iter().filter_map(|operand| match *operand {
            Operand::Id(id) => Some(id),
            _ => None,
        })
    }

    /// The id that this names, decorates or announces.
    pub fn described(&self) -> Option<u32> {
        let op = self.op();
        let describes = op.is_annotation()
            || matches!(
                op,
                Op::Name
                    | Op::MemberName
                    | Op::ExecutionMode
                    | Op::ExecutionModeId
                    | Op::TypeForwardPointer
            );
        self.uses().next().filter(|_| describes)
    }

    /// The target and the further operands, if this is such a decoration.
    pub fn as_decoration(&self, decoration: Decoration) -> Option<(u32, &[Operand])> {
        match self.parts() {
            (Op::Decorate, [Operand::Id(target), kind, rest @ ..])
                if kind.word() == decoration as u32 =>
            {
                Some((*target, rest))
            }
            _ => None,
        }
    }

    pub fn replace_uses(&mut self, replacements: &Replacements) {
        for operand in &mut self.operands {
            if let Operand::Id(id) = operand {
                *id = replacements.get(*id).unwrap_or(*id);
            }
        }
    }

    /// Its place in a module's logical layout.
    fn rank(&self) -> u32 {
        match self.op() {
            Op::Capability => 0,
            Op::Extension => 1,
            Op::ExtInstImport => 2,
            Op::MemoryModel => 3,
            Op::EntryPoint => 4,
            Op::ExecutionMode | Op::ExecutionModeId => 5,
            Op::Name | Op::MemberName => 7,
            Op::ModuleProcessed => 8,
            op => match section(op) {
                Some(Section::Debug) => 6,
                Some(Section::Annotations) => 9,
                _ => 10,
            },
        }
    }
}

/// The literal string that `operands` start with.
pub fn string(operands: &[Operand]) -> String {
    let words: Vec<u32> = operands.iter().map(|operand| operand.word()).collect();
    decode_string(&words)
}

/// A map from ids to ids, which are dense and never 0.
#[derive(Default)]
pub struct Replacements(Vec<u32>);

impl Replacements {
    pub fn get(&self, id: u32) -> Option<u32> {
        self.0.get(id as usize).copied().filter(|&new| new != 0)
    }

    pub fn insert(&mut self, old: u32, new: u32) {
        let index = old as usize;
        self.0.resize(self.0.len().max(index + 1), 0);
        self.0[index] = new;
    }

    /// Gives an id that is met for the first time the number after `last_id`.
    fn renumber(&mut self, operand: &mut Operand, last_id: &mut u32) {
        if let Operand::Id(id) | Operand::Result(id) = operand {
            *id = self.get(*id).unwrap_or_else(|| {
                *last_id += 1;
                self.insert(*id, *last_id);
                *last_id
            });
        }
    }
}

impl Function {
    fn new(statements: Vec<Statement>) -> Option<Self> {
        let (id, signature) = statements.iter().find_map(|found| match found.parts() {
            (Op::Function, &[_, id, _, signature]) => Some((id.word(), signature.word())),
            _ => None,
        })?;
        Some(Self {
            id,
            signature,
            statements,
        })
    }

    fn has_body(&self) -> bool {
        self.statements.iter().any(|found| found.op() == Op::Label)
    }
}

impl Program {
    /// Its ids come after `last_id`.
    pub fn read(spirv: &Spirv, last_id: u32) -> Result<Self, String> {
        let operands = operands::parse(spirv)?;
        let mut this = Self {
            version: spirv.version(),
            last_id,
            ..Self::default()
        };
        let malformed = || "the SPIR-V is malformed: a function has no start or no end\n";
        let mut ids = Replacements::default();
        let mut body = Vec::new();
        for instruction in spirv.instructions() {
            let mut statement = Statement {
                opcode: spirv.words()[instruction.at] & 0xffff,
                operands: operands[instruction.at + 1..instruction.end()].into(),
            };
            for operand in &mut statement.operands {
                ids.renumber(operand, &mut this.last_id);
            }
            if body.is_empty() && instruction.op != Op::Function {
                this.globals.push(statement);
                continue;
            }
            body.push(statement);
            if instruction.op == Op::FunctionEnd {
                let function = Function::new(std::mem::take(&mut body));
                this.functions.push(function.ok_or_else(malformed)?);
            }
        }
        if !body.is_empty() {
            return Err(malformed().into());
        }
        this.expand_decoration_groups();
        Ok(this)
    }

    fn expand_decoration_groups(&mut self) {
        let is_group = |found: &&Statement| found.op() == Op::DecorationGroup;
        let ids = self
            .globals
            .iter()
            .filter(is_group)
            .filter_map(Statement::result);
        let mut groups: HashMap<u32, Vec<Statement>> = ids.map(|id| (id, Vec::new())).collect();

        for statement in std::mem::take(&mut self.globals) {
            let group = statement.described().and_then(|id| groups.get_mut(&id));
            let mut apply = |group: &[Statement], target: &[Operand]| {
                for decoration in group.iter().filter(|found| found.op().is_annotation()) {
                    let operands = [target, &decoration.operands[1..]].concat();
                    let op = match target {
                        [_id] => decoration.op(),
                        _ => Op::MemberDecorate,
                    };
                    self.globals.push(Statement::new(op, &operands));
                }
            };
            match (statement.parts(), group) {
                ((Op::DecorationGroup, _), _) => {}
                ((Op::GroupDecorate, [_, targets @ ..]), Some(group)) => {
                    targets.chunks(1).for_each(|id| apply(group, id));
                }
                ((Op::GroupMemberDecorate, [_, targets @ ..]), Some(group)) => {
                    targets.chunks(2).for_each(|member| apply(group, member));
                }
                (_, Some(group)) => group.push(statement),
                (_, None) => self.globals.push(statement),
            }
        }
    }

    /// `other` was read with this one's `last_id`.
    pub fn append(&mut self, other: Self) {
        self.version = self.version.max(other.version);
        self.last_id = other.last_id;
        self.globals.extend(other.globals);
        self.functions.extend(other.functions);
    }

    /// Removes what defines and describes each of these ids, and has its users use the other.
    pub fn replace(&mut self, replacements: &Replacements) {
        let stays = |id: Option<u32>| id.and_then(|id| replacements.get(id)).is_none();
        self.globals
            .retain(|found| stays(found.result()) && stays(found.described()));
        self.functions.retain(|function| stays(Some(function.id)));
        let bodies = self
            .functions
            .iter_mut()
            .flat_map(|found| &mut found.statements);
        for statement in self.globals.iter_mut().chain(bodies) {
            statement.replace_uses(replacements);
        }
        for function in &mut self.functions {
            function.signature = replacements
                .get(function.signature)
                .unwrap_or(function.signature);
        }
    }

    /// Leaves out the names and decorations of what has been removed.
    pub fn write(mut self) -> Result<Spirv, String> {
        self.globals.sort_by_cached_key(Statement::rank);
        self.functions.sort_by_cached_key(Function::has_body);
        let bodies = self.functions.iter().flat_map(|found| &found.statements);
        let statements = self.globals.iter().chain(bodies);
        let defined: HashSet<u32> = statements.clone().filter_map(Statement::result).collect();
        let is_wanted =
            |found: &&Statement| found.described().is_none_or(|id| defined.contains(&id));

        let mut words = vec![MAGIC_NUMBER, self.version, 0, 0, 0];
        let mut ids = Replacements::default();
        let mut last_id = 0;
        for statement in statements.filter(is_wanted) {
            let length = u16::try_from(1 + statement.operands.len())
                .map_err(|_| format!("an Op{:?} would be too long\n", statement.op()))?;
            words.push(u32::from(length) << 16 | statement.opcode);
            for mut operand in statement.operands.iter().copied() {
                ids.renumber(&mut operand, &mut last_id);
                words.push(operand.word());
            }
        }
        words[ID_BOUND] = last_id + 1;
        Ok(Spirv::new(&words))
    }
}
