//! Work-group collective functions, which `spirv_to_nir` (Mesa 26.1) would treat as sub-group
//! functions.
//!
//! Each becomes a call into the `library`, with a `local` array that has a slot for every work-item.

use super::library::{Argument, Library, Recipe};
use crate::spirv::grammar::is_group_collective;
use crate::spirv::{
    Definitions, Editor, GroupOperation, Instruction, Number, Op, Scope, StorageClass,
};

pub(super) fn lower(editor: &mut Editor<'_>, library: &mut Library, max_work_group_size: u32) {
    let original = editor.original;
    let is_for_work_group = |instruction: &Instruction<'_>| match *instruction.operands {
        [_, _, scope, ..] if is_group_collective(instruction.op) => {
            original.literal(scope) == Some(Scope::Workgroup as u64)
        }
        _ => false,
    };
    let collectives: Vec<_> = original
        .spirv
        .instructions()
        .filter(is_for_work_group)
        .collect();
    if collectives.is_empty() {
        return;
    }

    let slot_bits = collectives
        .iter()
        .filter_map(|instruction| original.number(instruction.operands[0]))
        .map(Number::bits)
        .fold(32, u32::max);
    let uint = editor.int_type(32);
    let slot = editor.int_type(slot_bits);
    let length = editor.constant(uint, max_work_group_size);
    let array = editor.declare_type(Op::TypeArray, &[slot, length]);
    let slots = editor.variable(StorageClass::Workgroup, array);

    let mut builder = Builder {
        editor,
        library,
        slots,
        uint,
    };
    for instruction in collectives {
        let Instruction { op, operands, .. } = instruction;
        match builder.build(op, operands[0], &operands[3..]) {
            Some(value) => builder.editor.replace_result(instruction, value),
            // A module that `spirv-val` would refuse then fails to translate.
            None => builder.editor.replace(instruction),
        }
    }
}

struct Builder<'a, 'b> {
    editor: &'b mut Editor<'a>,
    library: &'b mut Library,
    /// The `local` array.
    slots: u32,
    uint: u32,
}

impl Builder<'_, '_> {
    /// `operands` are those after the scope.
    fn build(&mut self, op: Op, type_id: u32, operands: &[u32]) -> Option<u32> {
        match (op, operands) {
            (Op::GroupAll, &[predicate]) => self.vote(Op::GroupUMin, type_id, predicate),
            (Op::GroupAny, &[predicate]) => self.vote(Op::GroupUMax, type_id, predicate),
            (Op::GroupBroadcast, &[value, local_id]) => self.broadcast(type_id, value, local_id),
            (_, &[operation, value]) => {
                let number = self.editor.original.number(type_id)?;
                let recipe = combine(op, GroupOperation::from_u32(operation)?, number)?;
                self.call(&recipe, type_id, value, &[])
            }
            _ => None,
        }
    }

    fn vote(&mut self, reduction: Op, bool_type: u32, predicate: u32) -> Option<u32> {
        let [zero, one] = [0, 1].map(|value| self.editor.constant(self.uint, value));
        let flag = self
            .editor
            .emit(Op::Select, self.uint, &[predicate, one, zero]);
        let recipe = combine(reduction, GroupOperation::Reduce, Number::Int(32))?;
        let reduced = self.call_with_scalar(&recipe, self.uint, flag, &[]);
        Some(self.editor.emit(Op::INotEqual, bool_type, &[reduced, zero]))
    }

    fn broadcast(&mut self, type_id: u32, value: u32, local_id: u32) -> Option<u32> {
        let original: &Definitions<'_> = self.editor.original;
        let axes = original.components(original.type_of(local_id)?)?;
        let coordinates = [0, 1, 2].map(|axis| {
            if axis >= axes.count {
                return self.editor.constant(self.uint, 0);
            }
            let wide = match axes.count {
                1 => local_id,
                _ => self
                    .editor
                    .emit(Op::CompositeExtract, axes.scalar, &[local_id, axis]),
            };
            self.editor.emit(Op::UConvert, self.uint, &[wide])
        });
        let recipe = Recipe {
            macro_name: "BROADCAST",
            arguments: c_type(original.number(type_id)?, false)?,
        };
        self.call(&recipe, type_id, value, &coordinates)
    }

    fn call(&mut self, recipe: &Recipe, type_id: u32, value: u32, uints: &[u32]) -> Option<u32> {
        let components = self.editor.original.components(type_id)?;
        let Self { slots, uint, .. } = *self;
        let library = &mut *self.library;
        Some(
            self.editor
                .map_components(components, &[value], |editor, scalars| {
                    let mut builder = Builder {
                        editor,
                        library,
                        slots,
                        uint,
                    };
                    builder.call_with_scalar(recipe, components.scalar, scalars[0], uints)
                }),
        )
    }

    /// The library's functions take the array, a value, and any number of `uint`s.
    fn call_with_scalar(
        &mut self,
        recipe: &Recipe,
        type_id: u32,
        value: u32,
        uints: &[u32],
    ) -> u32 {
        let pointer = self.editor.pointer_type(StorageClass::Workgroup, self.uint);
        let slots = Argument {
            type_id: pointer,
            value: self.editor.emit(Op::Bitcast, pointer, &[self.slots]),
        };
        let mut arguments = vec![slots, Argument { type_id, value }];
        arguments.extend(uints.iter().map(|&value| Argument {
            type_id: self.uint,
            value,
        }));
        self.library.call(self.editor, recipe, type_id, &arguments)
    }
}

/// The function for a reduction or a scan.
fn combine(op: Op, operation: GroupOperation, number: Number) -> Option<Recipe> {
    let name = c_type(number, matches!(op, Op::GroupSMin | Op::GroupSMax))?;
    let limit = name.to_uppercase().replace("SHORT", "SHRT");
    let operator_and_identity = match op {
        Op::GroupIAdd | Op::GroupFAdd => "ADD, 0".into(),
        Op::GroupFMin => "fmin, INFINITY".into(),
        Op::GroupFMax => "fmax, -INFINITY".into(),
        Op::GroupUMin | Op::GroupSMin => format!("min, {limit}_MAX"),
        Op::GroupUMax => "max, 0".into(),
        Op::GroupSMax => format!("max, {limit}_MIN"),
        _ => return None,
    };
    let operation = match operation {
        GroupOperation::Reduce => "REDUCE",
        GroupOperation::InclusiveScan => "INCLUSIVE_SCAN",
        GroupOperation::ExclusiveScan => "EXCLUSIVE_SCAN",
        _ => return None,
    };
    Some(Recipe {
        macro_name: "COMBINE",
        arguments: format!("{name}, {operator_and_identity}, {operation}"),
    })
}

/// The name of a type in OpenCL C.
fn c_type(number: Number, is_signed: bool) -> Option<String> {
    let name = match number {
        Number::Int(8) => "char",
        Number::Int(16) => "short",
        Number::Int(32) => "int",
        Number::Int(64) => "long",
        Number::Float(16) => "half",
        Number::Float(32) => "float",
        Number::Float(64) => "double",
        _ => return None,
    };
    Some(match number {
        Number::Int(_) if !is_signed => format!("u{name}"),
        _ => name.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    const START: &str = "
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %ulong2 = OpTypeVector %ulong 2
        %work_group = OpConstant %uint 2
        %sub_group = OpConstant %uint 3
        %f = OpFunction %uint 0 %signature
        %x = OpFunctionParameter %ulong2
        %flag = OpFunctionParameter %bool";

    #[test]
    fn a_vector_is_scanned_by_component_through_slots_of_its_width() {
        let body = "%scan = OpGroupSMax %ulong2 %work_group ExclusiveScan %x";
        let module = assemble(&format!("{START}\n{body}"));
        let mut library = Library::default();
        module.expect(
            &module.edit(|editor| lower(editor, &mut library, 1024)),
            "%length = OpConstant %uint 1024
             %array = OpTypeArray %ulong %length
             %slots = OpVariable %to_array Workgroup
             %x1 = OpCompositeExtract %ulong %x 1
             %memory = OpBitcast %to_uint %slots
             %scan1 = OpFunctionCall %ulong %function %memory %x1
             %whole = OpCompositeConstruct %ulong2 %scan0 %scan1
             %scan = OpCopyObject %ulong2 %whole",
        );
        let definition = "\nCOMBINE(__trefoil_0, long, max, LONG_MIN, EXCLUSIVE_SCAN)\n";
        assert!(library.source().unwrap().ends_with(definition));
    }

    #[test]
    fn votes_and_broadcasts_share_the_slots() {
        let body = "%all = OpGroupAll %bool %work_group %flag
                    %first = OpGroupBroadcast %uint %work_group %sub_group %x";
        let module = assemble(&format!("{START}\n{body}"));
        let mut library = Library::default();
        module.expect(
            &module.edit(|editor| lower(editor, &mut library, 64)),
            "%memory = OpBitcast %to_uint %slots
             %least = OpFunctionCall %uint %reduce %memory %number
             %result = OpINotEqual %bool %least %zero
             %all = OpCopyObject %bool %result
             %again = OpBitcast %to_uint %slots
             %value = OpFunctionCall %uint %broadcast %again %sub_group %id_x %id_y %zero",
        );
        assert!(library
            .source()
            .unwrap()
            .contains("uint, min, UINT_MAX, REDUCE)"));
    }

    #[test]
    fn sub_group_collectives_stay() {
        let module = assemble(&format!(
            "{START}\n%sum = OpGroupIAdd %ulong2 %sub_group Reduce %x"
        ));
        let mut library = Library::default();
        assert_eq!(
            module.edit(|editor| lower(editor, &mut library, 64)),
            module.spirv
        );
        assert!(library.source().is_none());
    }
}
