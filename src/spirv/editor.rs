//! Replacing instructions of a module, and adding what the replacements refer to.

use std::collections::{BTreeMap, HashMap};

use crate::spirv::numbers::*;
use crate::spirv::Spirv;

/// Which word of the header has the version.
const VERSION: usize = 1;
/// SPIR-V's own limit on ids.
const MAX_ID: u32 = (1 << 22) - 1;

pub(crate) struct Editor<'a> {
    pub spirv: &'a Spirv,
    /// By id, where each type, constant, variable and value is defined. Zero for any other id.
    definitions: Vec<usize>,
    /// The types and constants that can be used again, by their opcode and operands without the id.
    declared: HashMap<Vec<u32>, u32>,
    bound: u32,
    /// Where the annotations, the types and the functions start.
    sections: [usize; 3],
    /// What goes in ahead of each of those.
    added: [Vec<u32>; 3],
    imports: Vec<u32>,
    /// The code for the next replacement.
    pending: Vec<u32>,
    replaced: BTreeMap<usize, Vec<u32>>,
    /// The name and id of each function that is imported from the library, by its definition there.
    pub wanted: BTreeMap<String, (String, u32)>,
}

fn push(words: &mut Vec<u32>, opcode: u32, parts: &[&[u32]]) {
    let count = 1 + parts.iter().map(|part| part.len() as u32).sum::<u32>();
    words.push(count << 16 | opcode);
    parts.iter().for_each(|part| words.extend(*part));
}

fn is_type(opcode: u32) -> bool {
    (OP_TYPE_VOID..=OP_TYPE_PIPE).contains(&opcode)
}

impl<'a> Editor<'a> {
    pub fn new(spirv: &'a Spirv) -> Self {
        let mut editor = Self {
            spirv,
            definitions: Vec::new(),
            declared: HashMap::new(),
            bound: spirv.words()[ID_BOUND],
            sections: [spirv.words().len(); 3],
            added: Default::default(),
            imports: Vec::new(),
            pending: Vec::new(),
            replaced: BTreeMap::new(),
            wanted: BTreeMap::new(),
        };
        for (at, opcode, operands) in spirv.instructions() {
            let section = match opcode {
                OP_DECORATE | OP_DECORATION_GROUP | OP_MODULE_PROCESSED => 1,
                OP_TYPE_VOID..=OP_TYPE_FORWARD_POINTER => 2,
                OP_FUNCTION => 3,
                _ => 0,
            };
            editor.sections[..section]
                .iter_mut()
                .for_each(|start| *start = at.min(*start));

            // Once the types have begun, whatever starts with one goes on with its result.
            let id = match *operands {
                [id, ref rest @ ..] if is_type(opcode) || opcode == OP_EXT_INST_IMPORT => {
                    editor.declared.insert([&[opcode], rest].concat(), id);
                    id
                }
                [kind, id, ..]
                    if editor
                        .definition(kind)
                        .is_some_and(|(opcode, _)| is_type(opcode)) =>
                {
                    id
                }
                _ => continue,
            };
            if id <= MAX_ID {
                editor
                    .definitions
                    .resize(editor.definitions.len().max(id as usize + 1), 0);
                editor.definitions[id as usize] = at;
            }
        }
        editor
    }

    /// The opcode and operands that define an id of the original module.
    pub fn definition(&self, id: u32) -> Option<(u32, &'a [u32])> {
        let (words, at) = (
            self.spirv.words(),
            *self.definitions.get(id as usize).filter(|&&at| at != 0)?,
        );
        Some((
            words[at] & 0xffff,
            &words[at + 1..at + (words[at] >> 16) as usize],
        ))
    }

    pub fn type_of(&self, value: u32) -> Option<u32> {
        Some(self.definition(value)?.1[0])
    }

    /// The scalar type of a scalar or vector type, and its number of components.
    pub fn components(&self, kind: u32) -> Option<(u32, u32)> {
        match self.definition(kind)? {
            (OP_TYPE_VECTOR, &[_, scalar, count]) => Some((scalar, count)),
            _ => Some((kind, 1)),
        }
    }

    /// The opcode and the bits of the scalars of an integer or floating-point type.
    pub fn number(&self, kind: u32) -> Option<(u32, u32)> {
        match self.definition(self.components(kind)?.0)? {
            (opcode @ (OP_TYPE_INT | OP_TYPE_FLOAT), &[_, bits, ..]) => Some((opcode, bits)),
            _ => None,
        }
    }

    /// The bits of a scalar constant. A specialisation constant has had its value set by now.
    pub fn literal(&self, id: u32) -> Option<u64> {
        match self.definition(id)? {
            (OP_CONSTANT | OP_SPEC_CONSTANT, &[_, _, low]) => Some(low.into()),
            (OP_CONSTANT | OP_SPEC_CONSTANT, &[_, _, low, high]) => {
                Some(u64::from(high) << 32 | u64::from(low))
            }
            (OP_CONSTANT_TRUE | OP_SPEC_CONSTANT_TRUE, _) => Some(1),
            (OP_CONSTANT_FALSE | OP_SPEC_CONSTANT_FALSE | OP_CONSTANT_NULL, _) => Some(0),
            _ => None,
        }
    }

    fn new_id(&mut self) -> u32 {
        let id = self.bound;
        self.bound = id.saturating_add(1);
        id
    }

    /// `before` and `after` are the operands on each side of the id.
    fn find_or_add(&mut self, opcode: u32, before: &[u32], after: &[u32]) -> u32 {
        let key = [&[opcode], before, after].concat();
        self.declared.get(&key).copied().unwrap_or_else(|| {
            let id = self.new_id();
            push(&mut self.added[2], opcode, &[before, &[id], after]);
            self.declared.insert(key, id);
            id
        })
    }

    pub fn declare_type(&mut self, opcode: u32, operands: &[u32]) -> u32 {
        self.find_or_add(opcode, &[], operands)
    }

    /// The scalar type itself if there is one component.
    pub fn vector(&mut self, scalar: u32, count: u32) -> u32 {
        match count {
            1 => scalar,
            _ => self.declare_type(OP_TYPE_VECTOR, &[scalar, count]),
        }
    }

    pub fn null(&mut self, kind: u32) -> u32 {
        self.find_or_add(OP_CONSTANT_NULL, &[kind], &[])
    }

    /// A constant of 32-bit components that all have these bits.
    pub fn splat(&mut self, scalar: u32, count: u32, bits: u32) -> u32 {
        let (kind, one) = (
            self.vector(scalar, count),
            self.find_or_add(OP_CONSTANT, &[scalar], &[bits]),
        );
        match count {
            1 => one,
            _ => self.find_or_add(OP_CONSTANT_COMPOSITE, &[kind], &vec![one; count as usize]),
        }
    }

    /// A new variable of the module, which linking lists in the entry points that use it.
    pub fn variable(&mut self, kind: u32, storage: u32) -> u32 {
        let (pointer, id) = (
            self.declare_type(OP_TYPE_POINTER, &[storage, kind]),
            self.new_id(),
        );
        push(&mut self.added[2], OP_VARIABLE, &[&[pointer, id, storage]]);
        id
    }

    /// `spirv_to_nir` keeps the last name that an id is given.
    pub fn rename(&mut self, id: u32, name: &str) {
        push(&mut self.added[0], OP_NAME, &[&[id], &Spirv::string(name)]);
    }

    /// Adds an instruction to the next replacement, and gives its result.
    pub fn emit(&mut self, opcode: u32, kind: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        push(&mut self.pending, opcode, &[&[kind, id], operands]);
        id
    }

    /// The same for an instruction with no result, or with its result among its operands.
    pub fn emit_raw(&mut self, opcode: u32, operands: &[u32]) {
        push(&mut self.pending, opcode, &[operands]);
    }

    /// Calls a function of `library.cl`, which `definition(name, arguments)` there defines. Each
    /// argument comes after its type.
    pub fn call(
        &mut self,
        definition: &str,
        arguments: &str,
        kind: u32,
        operands: &[(u32, u32)],
    ) -> u32 {
        let key = format!("{definition}(@, {arguments})");
        let function = self
            .wanted
            .get(&key)
            .map(|wanted| wanted.1)
            .unwrap_or_else(|| {
                let (kinds, name) = (
                    operands.iter().map(|operand| operand.0),
                    format!("__trefoil_{}", self.wanted.len()),
                );
                let signature = self.declare_type(
                    OP_TYPE_FUNCTION,
                    &[kind].into_iter().chain(kinds).collect::<Vec<_>>(),
                );
                let function = self.new_id();
                push(
                    &mut self.imports,
                    OP_FUNCTION,
                    &[&[kind, function, 0, signature]],
                );
                for &(kind, _) in operands {
                    let parameter = self.new_id();
                    push(
                        &mut self.imports,
                        OP_FUNCTION_PARAMETER,
                        &[&[kind, parameter]],
                    );
                }
                push(&mut self.imports, OP_FUNCTION_END, &[]);
                let linkage = [function, DECORATION_LINKAGE_ATTRIBUTES];
                push(
                    &mut self.added[1],
                    OP_DECORATE,
                    &[&linkage, &Spirv::string(&name), &[LINKAGE_IMPORT]],
                );
                self.wanted.insert(key, (name, function));
                function
            });
        let values = [function]
            .into_iter()
            .chain(operands.iter().map(|operand| operand.1));
        self.emit(OP_FUNCTION_CALL, kind, &values.collect::<Vec<_>>())
    }

    /// Has `compute` make each component of a result from those of `values`, which have `count` each.
    pub fn each_component(
        &mut self,
        (scalar, count): (u32, u32),
        values: &[u32],
        mut compute: impl FnMut(&mut Self, &[u32]) -> u32,
    ) -> u32 {
        if count == 1 {
            return compute(self, values);
        }
        let component = |index| {
            let parts = values
                .iter()
                .map(|&value| self.emit(OP_COMPOSITE_EXTRACT, scalar, &[value, index]));
            let parts: Vec<u32> = parts.collect();
            compute(self, &parts)
        };
        let (results, kind) = (
            (0..count).map(component).collect::<Vec<_>>(),
            self.vector(scalar, count),
        );
        self.emit(OP_COMPOSITE_CONSTRUCT, kind, &results)
    }

    /// Puts what has been emitted, if anything, in place of the instruction at `at`.
    pub fn replace(&mut self, at: usize) {
        self.replaced.insert(at, std::mem::take(&mut self.pending));
    }

    /// The same, for an instruction whose result is to be `value`.
    pub fn replace_with(&mut self, at: usize, value: u32) {
        let words = self.spirv.words();
        self.emit_raw(OP_COPY_OBJECT, &[words[at + 1], words[at + 2], value]);
        self.replace(at);
    }

    pub fn finish(&self) -> Spirv {
        if self.replaced.is_empty() && self.added.iter().all(Vec::is_empty) {
            return self.spirv.clone();
        }
        let old = self.spirv.words();
        let mut words = old[..HEADER_WORDS].to_vec();
        words[ID_BOUND] = self.bound;
        // Later versions have `spirv_to_nir` skip the variables that an entry point does not list, and the
        // linker lists none that only a constant refers to.
        words[VERSION] = words[VERSION].min(0x1_0300);
        if !self.imports.is_empty() {
            push(&mut words, OP_CAPABILITY, &[&[CAPABILITY_LINKAGE]]);
        }
        for (at, _, operands) in self.spirv.instructions() {
            words.extend(
                (0..3)
                    .filter(|&index| self.sections[index] == at)
                    .flat_map(|index| &self.added[index]),
            );
            if at == self.sections[2] {
                words.extend(&self.imports);
            }
            words.extend(
                self.replaced
                    .get(&at)
                    .map_or(&old[at..=at + operands.len()], Vec::as_slice),
            );
        }
        Spirv::new(&words)
    }
}
