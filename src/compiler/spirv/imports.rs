//! Arrays and structs that one module imports by another type than their own.
//!
//! The linker of SPIRV-Tools (2023.1) wants one type on both sides. But `extern constant int t[];`
//! has no length, and the type of a definition depends on its initialiser. So the importer takes
//! the exporter's type, and casts the variable's address to its own.

use std::collections::HashMap;

use crate::spirv::grammar::Section;
use crate::spirv::{
    decode_string, Decoration, Definitions, Editor, LinkageType, Op, Spirv, StorageClass,
};

/// A type with more parts than this, or one that points to itself, is left to the linker.
const MAX_PARTS: u32 = 1 << 12;

/// A type, apart from any module.
#[derive(PartialEq)]
enum Type {
    Number(Op, Vec<u32>),
    Vector(Box<Type>, u32),
    Array(Box<Type>, u32),
    Pointer(StorageClass, Box<Type>),
    Struct { members: Vec<Type>, is_packed: bool },
}

struct Object<'a> {
    definitions: Definitions<'a>,
    packed: Vec<u32>,
    /// The variables that are arrays or structs, by name.
    exports: HashMap<String, u32>,
    imports: Vec<(String, u32)>,
}

impl<'a> Object<'a> {
    fn new(spirv: &'a Spirv) -> Self {
        let mut this = Self {
            definitions: Definitions::new(spirv),
            packed: Vec::new(),
            exports: HashMap::new(),
            imports: Vec::new(),
        };
        for decorate in spirv.decorations() {
            let id = decorate.target;
            match (decorate.decoration, decorate.operands) {
                (Decoration::CPacked, _) => this.packed.push(id),
                (Decoration::LinkageAttributes, [name @ .., linkage]) if this.is_aggregate(id) => {
                    if *linkage == LinkageType::Import as u32 {
                        this.imports.push((decode_string(name), id));
                    } else {
                        this.exports.insert(decode_string(name), id);
                    }
                }
                _ => {}
            }
        }
        this
    }

    fn is_aggregate(&self, id: u32) -> bool {
        let definitions = &self.definitions;
        let pointee = definitions.variable(id).and(definitions.pointee(id));
        let pointee = pointee.and_then(|type_id| definitions.get(type_id));
        pointee.is_some_and(|found| matches!(found.op, Op::TypeArray | Op::TypeStruct))
    }

    fn type_of(&self, variable: u32) -> Option<Type> {
        self.read(self.definitions.type_of(variable)?, &mut 0)
    }

    fn read(&self, type_id: u32, parts: &mut u32) -> Option<Type> {
        *parts += 1;
        let definition = self
            .definitions
            .get(type_id)
            .filter(|_| *parts <= MAX_PARTS)?;
        let mut read = |part| self.read(part, parts);
        Some(match (definition.op, definition.operands) {
            (op @ (Op::TypeInt | Op::TypeFloat), [_, rest @ ..]) => Type::Number(op, rest.to_vec()),
            (Op::TypeVector, &[_, element, count]) => Type::Vector(read(element)?.into(), count),
            (Op::TypeArray, &[_, element, length]) => {
                let length = u32::try_from(self.definitions.literal(length)?).ok()?;
                Type::Array(read(element)?.into(), length)
            }
            (Op::TypePointer, &[_, storage, pointee]) => {
                Type::Pointer(StorageClass::from_u32(storage)?, read(pointee)?.into())
            }
            (Op::TypeStruct, [id, members @ ..]) => Type::Struct {
                members: members.iter().copied().map(read).collect::<Option<_>>()?,
                is_packed: self.packed.contains(id),
            },
            _ => return None,
        })
    }
}

impl Type {
    /// The linker merges this with any equal type that the module has.
    fn emit(&self, editor: &mut Editor<'_>) -> u32 {
        let (op, operands) = match self {
            Self::Number(op, operands) => (*op, operands.clone()),
            Self::Vector(element, count) => (Op::TypeVector, vec![element.emit(editor), *count]),
            Self::Array(element, length) => {
                let ulong = Self::Number(Op::TypeInt, vec![64, 0]).emit(editor);
                let length = editor.emit(Op::Constant, ulong, &[*length, 0]);
                (Op::TypeArray, vec![element.emit(editor), length])
            }
            Self::Pointer(storage, pointee) => {
                (Op::TypePointer, vec![*storage as u32, pointee.emit(editor)])
            }
            Self::Struct { members, .. } => {
                let members = members.iter().map(|member| member.emit(editor));
                (Op::TypeStruct, members.collect())
            }
        };
        let id = editor.new_id();
        editor.emit_raw(op, &[vec![id], operands].concat());
        if let Self::Struct {
            is_packed: true, ..
        } = self
        {
            editor.decorate(id, Decoration::CPacked, &[]);
        }
        id
    }
}

pub fn retype(modules: &[Spirv]) -> Vec<Spirv> {
    let objects: Vec<_> = modules.iter().map(Object::new).collect();
    let exported_type = |name: &String| {
        let mut exporters = objects.iter();
        exporters.find_map(|object| object.type_of(*object.exports.get(name)?))
    };
    let retype = |object: &Object<'_>| {
        let mut editor = Editor::new(&object.definitions);
        for (name, id) in &object.imports {
            let other =
                exported_type(name).filter(|other| object.type_of(*id).as_ref() != Some(other));
            if let Some(other) = other {
                import_as(&mut editor, *id, &other);
            }
        }
        editor.finish()
    };
    objects.iter().map(retype).collect()
}

fn import_as(editor: &mut Editor<'_>, id: u32, pointer: &Type) -> Option<()> {
    let old = editor.original.get(id)?;
    let storage = old.as_variable()?.storage;
    if !matches!(pointer, Type::Pointer(other, _) if *other == storage) {
        return None;
    }
    let type_id = pointer.emit(editor);
    let variable = editor.emit(Op::Variable, type_id, &[storage as u32]);
    editor.emit_raw(
        Op::SpecConstantOp,
        &[old.operands[0], id, Op::Bitcast as u32, variable],
    );
    editor.replace(old);

    for instruction in editor.original.spirv.before(Section::Declarations) {
        if instruction
            .as_decorate()
            .is_some_and(|decorate| decorate.target == id)
        {
            let operands = [&[variable], &instruction.operands[1..]].concat();
            editor.replace_operands(instruction, &operands);
        }
    }
    Some(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::{assemble, Assembly};

    fn table(linkage: &str, length: u32) -> Assembly {
        assemble(&format!(
            r#"OpDecorate %table LinkageAttributes "table" {linkage}
               %uint = OpTypeInt 32 0
               %length = OpConstant %uint {length}
               %array = OpTypeArray %uint %length
               %pointer = OpTypePointer UniformConstant %array
               %table = OpVariable %pointer UniformConstant"#
        ))
    }

    #[test]
    fn an_import_takes_the_type_of_its_export() {
        let short = table("Import", 1);
        let modules =
            [&short, &table("Import", 9), &table("Export", 9)].map(|one| one.spirv.clone());
        let retyped = retype(&modules);
        assert_eq!(retyped[1..], modules[1..]);
        short.expect(
            &retyped[0],
            r#"OpDecorate %whole LinkageAttributes "table" Import
               %nine = OpConstant %ulong 9 0
               %long_array = OpTypeArray %element %nine
               %to_long_array = OpTypePointer UniformConstant %long_array
               %whole = OpVariable %to_long_array UniformConstant
               %table = OpSpecConstantOp %pointer OpBitcast %whole"#,
        );
    }
}
