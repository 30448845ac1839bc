//! Replacing instructions of a module, and adding what the replacements refer to.

use std::collections::{BTreeMap, HashMap};

use super::grammar::{defines_type, Section};
use super::{
    encode, encode_string, Capability, Components, Decoration, Definitions, FunctionControl,
    Instruction, LinkageType, Op, Spirv, StorageClass, HEADER_WORDS, ID_BOUND, VERSION,
    VERSION_1_3,
};

/// Edits are kept apart until [`Editor::finish`], so every pass reads the original module.
pub(crate) struct Editor<'a> {
    pub original: &'a Definitions<'a>,
    /// The types and constants that can be used again, by opcode and operands without the id.
    declared: HashMap<(Op, Vec<u32>), u32>,
    bound: u32,
    added: Added,
    /// The code for the next replacement.
    pending: Vec<u32>,
    /// By the index of the instruction that each replaces.
    replacements: BTreeMap<usize, Vec<u32>>,
}

/// What goes at the end of each section.
#[derive(Default, PartialEq)]
struct Added {
    capabilities: Vec<u32>,
    extensions: Vec<u32>,
    names: Vec<u32>,
    annotations: Vec<u32>,
    declarations: Vec<u32>,
    /// Functions with no body, which come before the others.
    imports: Vec<u32>,
}

impl<'a> Editor<'a> {
    pub fn new(original: &'a Definitions<'a>) -> Self {
        let mut declared = HashMap::new();
        for Instruction { op, operands, .. } in original.spirv.before(Section::Functions) {
            if let Some((&id, rest)) = operands.split_first().filter(|_| defines_type(op)) {
                declared.insert((op, rest.to_vec()), id);
            }
        }
        Self {
            original,
            declared,
            bound: original.spirv.words().get(ID_BOUND).copied().unwrap_or(0),
            added: Added::default(),
            pending: Vec::new(),
            replacements: BTreeMap::new(),
        }
    }

    pub fn new_id(&mut self) -> u32 {
        let id = self.bound;
        self.bound = id.saturating_add(1);
        id
    }

    /// `before` and `after` are the operands on each side of the id.
    fn find_or_declare(&mut self, op: Op, before: &[u32], after: &[u32]) -> u32 {
        let key = (op, [before, after].concat());
        if let Some(&id) = self.declared.get(&key) {
            return id;
        }
        let id = self.new_id();
        encode(
            &mut self.added.declarations,
            op,
            &[before, &[id], after].concat(),
        );
        self.declared.insert(key, id);
        id
    }

    pub fn declare_type(&mut self, op: Op, operands: &[u32]) -> u32 {
        self.find_or_declare(op, &[], operands)
    }

    pub fn int_type(&mut self, bits: u32) -> u32 {
        self.declare_type(Op::TypeInt, &[bits, 0])
    }

    pub fn pointer_type(&mut self, storage: StorageClass, pointee: u32) -> u32 {
        self.declare_type(Op::TypePointer, &[storage as u32, pointee])
    }

    /// The scalar type itself if there is one component.
    pub fn vector_type(&mut self, scalar: u32, count: u32) -> u32 {
        match count {
            1 => scalar,
            _ => self.declare_type(Op::TypeVector, &[scalar, count]),
        }
    }

    /// The type of a comparison of `count` components.
    pub fn bool_type(&mut self, count: u32) -> u32 {
        let scalar = self.declare_type(Op::TypeBool, &[]);
        self.vector_type(scalar, count)
    }

    pub fn null(&mut self, type_id: u32) -> u32 {
        self.find_or_declare(Op::ConstantNull, &[type_id], &[])
    }

    /// A scalar constant of at most 32 bits.
    pub fn constant(&mut self, type_id: u32, bits: u32) -> u32 {
        self.wide_constant(type_id, &[bits])
    }

    /// A scalar constant of any size, with its lowest word first.
    pub fn wide_constant(&mut self, type_id: u32, words: &[u32]) -> u32 {
        self.find_or_declare(Op::Constant, &[type_id], words)
    }

    /// A constant whose components are all such a scalar.
    pub fn splat(&mut self, Components { scalar, count }: Components, bits: u32) -> u32 {
        let type_id = self.vector_type(scalar, count);
        let one = self.constant(scalar, bits);
        match count {
            1 => one,
            _ => self.find_or_declare(
                Op::ConstantComposite,
                &[type_id],
                &vec![one; count as usize],
            ),
        }
    }

    /// A new variable of the module, which linking lists in the entry points that use it.
    pub fn variable(&mut self, storage: StorageClass, type_id: u32) -> u32 {
        let pointer = self.pointer_type(storage, type_id);
        let id = self.new_id();
        encode(
            &mut self.added.declarations,
            Op::Variable,
            &[pointer, id, storage as u32],
        );
        id
    }

    /// Declares a function for the linker to resolve.
    pub fn import_function(
        &mut self,
        name: &str,
        return_type: u32,
        parameter_types: &[u32],
    ) -> u32 {
        let signature = [&[return_type], parameter_types].concat();
        let signature = self.declare_type(Op::TypeFunction, &signature);
        let function = self.new_id();
        let operands = [
            return_type,
            function,
            FunctionControl::NONE.bits(),
            signature,
        ];
        encode(&mut self.added.imports, Op::Function, &operands);
        for &type_id in parameter_types {
            let parameter = self.new_id();
            encode(
                &mut self.added.imports,
                Op::FunctionParameter,
                &[type_id, parameter],
            );
        }
        encode(&mut self.added.imports, Op::FunctionEnd, &[]);

        let mut linkage = encode_string(name);
        linkage.push(LinkageType::Import as u32);
        self.decorate(function, Decoration::LinkageAttributes, &linkage);
        function
    }

    /// Declares an extension and its capability.
    pub fn enable(&mut self, extension: &str, capability: Capability) {
        encode(
            &mut self.added.capabilities,
            Op::Capability,
            &[capability as u32],
        );
        encode(
            &mut self.added.extensions,
            Op::Extension,
            &encode_string(extension),
        );
    }

    pub fn decorate(&mut self, id: u32, decoration: Decoration, operands: &[u32]) {
        let operands = [&[id, decoration as u32], operands].concat();
        encode(&mut self.added.annotations, Op::Decorate, &operands);
    }

    /// `spirv_to_nir` keeps the last name that an id is given.
    pub fn rename(&mut self, id: u32, name: &str) {
        let operands = [vec![id], encode_string(name)].concat();
        encode(&mut self.added.names, Op::Name, &operands);
    }

    /// Adds an instruction to the next replacement, and returns its result.
    pub fn emit(&mut self, op: Op, type_id: u32, operands: &[u32]) -> u32 {
        let id = self.new_id();
        self.emit_raw(op, &[&[type_id, id], operands].concat());
        id
    }

    /// The same for an instruction with no result, or with its result among its operands.
    pub fn emit_raw(&mut self, op: Op, operands: &[u32]) {
        encode(&mut self.pending, op, operands);
    }

    /// Calls `compute` to make each component of a result from those of `values`, which have its
    /// type.
    pub fn map_components(
        &mut self,
        Components { scalar, count }: Components,
        values: &[u32],
        mut compute: impl FnMut(&mut Self, &[u32]) -> u32,
    ) -> u32 {
        if count == 1 {
            return compute(self, values);
        }
        let mut results = Vec::new();
        for index in 0..count {
            let extract = |&value: &u32| self.emit(Op::CompositeExtract, scalar, &[value, index]);
            let scalars: Vec<u32> = values.iter().map(extract).collect();
            results.push(compute(self, &scalars));
        }
        let type_id = self.vector_type(scalar, count);
        self.emit(Op::CompositeConstruct, type_id, &results)
    }

    /// Puts what has been emitted since the last replacement in place of an instruction.
    pub fn replace(&mut self, old: Instruction<'_>) {
        self.replacements
            .insert(old.at, std::mem::take(&mut self.pending));
    }

    /// The same, for an instruction with a result, which is to be `value`.
    pub fn replace_result(&mut self, old: Instruction<'_>, value: u32) {
        self.emit_raw(Op::CopyObject, &[old.operands[0], old.operands[1], value]);
        self.replace(old);
    }

    pub fn replace_operands(&mut self, old: Instruction<'_>, operands: &[u32]) {
        self.emit_raw(old.op, operands);
        self.replace(old);
    }

    pub fn remove(&mut self, old: Instruction<'_>) {
        self.replacements.insert(old.at, Vec::new());
    }

    pub fn finish(self) -> Spirv {
        let spirv = self.original.spirv;
        if self.replacements.is_empty() && self.added == Added::default() {
            return spirv.clone();
        }
        let old = spirv.words();
        let mut words = old[..HEADER_WORDS].to_vec();
        words[ID_BOUND] = self.bound;
        // Later versions have `spirv_to_nir` skip the variables that an entry point does not list,
        // and a new one is in no list.
        words[VERSION] = words[VERSION].min(VERSION_1_3);
        if !self.added.imports.is_empty() {
            encode(&mut words, Op::Capability, &[Capability::Linkage as u32]);
        }

        words.extend(self.added.capabilities);

        let capabilities = spirv
            .instructions()
            .take_while(|found| found.op == Op::Capability);
        let extensions = capabilities.last().map_or(HEADER_WORDS, |last| last.end());
        let functions = spirv.start_of(Section::Functions);
        let insertions = [
            (extensions, self.added.extensions),
            (spirv.start_of(Section::Annotations), self.added.names),
            (
                spirv.start_of(Section::Declarations),
                self.added.annotations,
            ),
            (functions, self.added.declarations),
            (functions, self.added.imports),
        ];
        let mut insertions = insertions.into_iter().peekable();
        let mut end = HEADER_WORDS;
        for instruction in spirv.instructions() {
            while let Some((_, added)) = insertions.next_if(|(at, _)| *at == instruction.at) {
                words.extend(added);
            }
            end = instruction.end();
            match self.replacements.get(&instruction.at) {
                Some(replacement) => words.extend(replacement),
                None => words.extend(&old[instruction.at..end]),
            }
        }
        words.extend(insertions.flat_map(|(_, added)| added));
        // A malformed end stays, for the next reader to refuse.
        words.extend(&old[end..]);
        Spirv::new(&words)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    const MODULE: &str = r#"
        OpCapability Kernel
        OpName %f "f"
        OpDecorate %f CPacked
        %uint = OpTypeInt 32 0
        %one = OpConstant %uint 1
        %f = OpFunction %uint 0 %signature
        %sum = OpIAdd %uint %one %one
        OpFunctionEnd"#;

    #[test]
    fn additions_go_at_the_end_of_their_sections() {
        let module = assemble(MODULE);
        let uint = module.id("uint");
        let edited = module.edit(|editor| {
            let callee = editor.import_function("g", uint, &[uint]);
            editor.rename(callee, "callee");
            let seven = editor.constant(uint, 7);
            let result = editor.emit(Op::FunctionCall, uint, &[callee, seven]);
            editor.replace_result(editor.original.get(module.id("sum")).unwrap(), result);
        });
        module.expect(
            &edited,
            r#"OpCapability Linkage
               OpName %f "f"
               OpName %g "callee"
               OpDecorate %f CPacked
               OpDecorate %g LinkageAttributes "g" Import
               %one = OpConstant %uint 1
               %g_type = OpTypeFunction %uint %uint
               %seven = OpConstant %uint 7
               %g = OpFunction %uint 0 %g_type
               %parameter = OpFunctionParameter %uint
               OpFunctionEnd
               %f = OpFunction %uint 0 %signature
               %call = OpFunctionCall %uint %g %seven
               %sum = OpCopyObject %uint %call"#,
        );
        assert!(!edited.instructions().any(|found| found.op == Op::IAdd));
        assert_eq!(edited.words()[ID_BOUND], module.spirv.words()[ID_BOUND] + 5);
    }

    #[test]
    fn a_type_is_declared_once() {
        let module = assemble(MODULE);
        let edited = module.edit(|editor| assert_eq!(editor.int_type(32), module.id("uint")));
        assert_eq!(edited, module.spirv);
        module.edit(|editor| assert_eq!(editor.bool_type(4), editor.bool_type(4)));
    }

    #[test]
    fn a_module_with_no_function_still_gets_its_additions() {
        let module = assemble("OpCapability Kernel");
        let edited = module.edit(|editor| {
            editor.int_type(8);
        });
        module.expect(&edited, "OpCapability Kernel\n %uchar = OpTypeInt 8 0");
    }

    #[test]
    fn unknown_instructions_and_a_malformed_end_are_kept() {
        let mut module = assemble(MODULE);
        let uint = module.id("uint");
        let unknown = [3 << 16 | 0xfffe, uint, 99];
        let tail = [&unknown[..], &[9 << 16 | Op::IAdd as u32, 1]].concat();
        module.spirv = Spirv::new(&[module.spirv.words(), &tail].concat());
        let edited = module.edit(|editor| {
            assert_eq!(editor.original.type_of(99), Some(uint));
            editor.remove(editor.original.get(module.id("sum")).unwrap());
        });
        assert!(edited.words().ends_with(&tail));
        assert_eq!(edited.words().len(), module.spirv.words().len() - 5);
    }
}
