//! How OpenCL C lays a module's types out in memory.
//!
//! This has to agree with NIR's `glsl_get_cl_type_size_align`, since kernels read through that what
//! is written through this. Sizes that overflow saturate.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::grammar::Section;
use super::{constants, Decoration, Definitions, Number, Op};

pub(crate) struct Layout {
    pub size: u64,
    pub align: u64,
    pub shape: Shape,
    pub has_pointer: bool,
}

pub(crate) enum Shape {
    Number(Number),
    Bool,
    Pointer,
    /// An array or a vector.
    Sequence {
        element: u32,
        count: u64,
    },
    Struct(Vec<Part>),
}

/// A member or an element.
#[derive(Clone, Copy)]
pub(crate) struct Part {
    pub type_id: u32,
    pub offset: u64,
}

/// The layout of each type that has one. No type here contains itself.
pub(crate) struct Types<'a> {
    pub definitions: &'a Definitions<'a>,
    layouts: HashMap<u32, Layout>,
    /// The `Alignment` of variables.
    alignments: HashMap<u32, u64>,
}

fn align_up(offset: u64, align: u64) -> u64 {
    offset.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}

impl Layout {
    fn aligned_to_its_size(size: u64, shape: Shape) -> Self {
        Self {
            size,
            align: size.max(1),
            has_pointer: matches!(shape, Shape::Pointer),
            shape,
        }
    }
}

impl<'a> Types<'a> {
    pub fn new(definitions: &'a Definitions<'a>, address_size: u64) -> Self {
        let mut this = Self {
            definitions,
            layouts: HashMap::new(),
            alignments: HashMap::new(),
        };
        let mut packed = HashSet::new();
        for decorate in definitions.spirv.decorations() {
            match (decorate.decoration, decorate.operands) {
                (Decoration::CPacked, _) => {
                    packed.insert(decorate.target);
                }
                (Decoration::Alignment, &[align]) => {
                    this.alignments.insert(decorate.target, align.into());
                }
                _ => {}
            }
        }
        for instruction in definitions.spirv.before(Section::Functions) {
            let Some((&id, operands)) = instruction.operands.split_first() else {
                continue;
            };
            let layout = match instruction.op {
                Op::TypePointer | Op::TypeForwardPointer => {
                    Some(Layout::aligned_to_its_size(address_size, Shape::Pointer))
                }
                Op::TypeStruct => this.lay_out_struct(operands, packed.contains(&id)),
                op => this.lay_out(op, operands),
            };
            if let Some(layout) = layout {
                this.layouts.entry(id).or_insert(layout);
            }
        }
        this
    }

    fn lay_out(&self, op: Op, operands: &[u32]) -> Option<Layout> {
        let number = |number: Number| {
            Layout::aligned_to_its_size(u64::from(number.bits()) / 8, Shape::Number(number))
        };
        Some(match (op, operands) {
            // NIR keeps a boolean in a dword.
            (Op::TypeBool, _) => Layout::aligned_to_its_size(4, Shape::Bool),
            (Op::TypeInt, &[bits @ (8 | 16 | 32 | 64), ..]) => number(Number::Int(bits)),
            (Op::TypeFloat, &[bits @ (16 | 32 | 64), ..]) => number(Number::Float(bits)),
            (Op::TypeVector, &[element, count]) => {
                let count = u64::from(count);
                let size = self
                    .size(element)?
                    .saturating_mul(count.next_power_of_two());
                Layout::aligned_to_its_size(size, Shape::Sequence { element, count })
            }
            (Op::TypeArray, &[element, length]) => {
                let count = constants::evaluate(self, length)?.number;
                Layout {
                    size: self.size(element)?.saturating_mul(count),
                    align: self.layout(element)?.align,
                    shape: Shape::Sequence { element, count },
                    has_pointer: self.layout(element)?.has_pointer,
                }
            }
            _ => return None,
        })
    }

    fn lay_out_struct(&self, member_types: &[u32], is_packed: bool) -> Option<Layout> {
        let mut members = Vec::new();
        let mut end = 0;
        let mut align = 1;
        let mut has_pointer = false;
        for &type_id in member_types {
            let member = self.layout(type_id)?;
            let member_align = if is_packed { 1 } else { member.align };
            let offset = align_up(end, member_align);
            members.push(Part { type_id, offset });
            end = offset.saturating_add(member.size);
            align = align.max(member_align);
            has_pointer |= member.has_pointer;
        }
        Some(Layout {
            size: align_up(end, align),
            align,
            shape: Shape::Struct(members),
            has_pointer,
        })
    }

    pub fn layout(&self, type_id: u32) -> Option<&Layout> {
        self.layouts.get(&type_id)
    }

    pub fn size(&self, type_id: u32) -> Option<u64> {
        Some(self.layout(type_id)?.size)
    }

    /// One part of a composite. As in an access chain, an element may lie outside its array.
    pub fn part(&self, type_id: u32, index: u64) -> Option<Part> {
        match self.layout(type_id)?.shape {
            Shape::Struct(ref members) => members.get(usize::try_from(index).ok()?).copied(),
            Shape::Sequence { element, .. } => Some(Part {
                type_id: element,
                offset: self.size(element)?.wrapping_mul(index),
            }),
            Shape::Number(_) | Shape::Bool | Shape::Pointer => None,
        }
    }

    /// The bytes that a variable takes, if it goes at `from` or as soon after as it may.
    pub fn place(&self, variable: u32, from: u64) -> Option<Range<u64>> {
        let layout = self.layout(self.definitions.pointee(variable)?)?;
        let requested = self.alignments.get(&variable).copied().unwrap_or(1);
        let start = align_up(from, layout.align.max(requested));
        Some(start..start.saturating_add(layout.size))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    const TYPES: &str = "
        OpDecorate %packed CPacked
        OpDecorate %aligned Alignment 64
        %uchar = OpTypeInt 8 0
        %uint = OpTypeInt 32 0
        %ulong = OpTypeInt 64 0
        %half = OpTypeFloat 16
        %half3 = OpTypeVector %half 3
        %two = OpConstant %uint 2
        %four = OpSpecConstantOp %uint OpIAdd %two %two
        %many = OpConstant %ulong 0 0x80000000
        %array = OpTypeArray %half3 %four
        %huge = OpTypeArray %uint %many
        %padded = OpTypeStruct %uchar %array %uchar
        %packed = OpTypeStruct %uchar %padded %uint
        OpTypeForwardPointer %next CrossWorkgroup
        %node = OpTypeStruct %uchar %next
        %next = OpTypePointer CrossWorkgroup %node
        %itself = OpTypeStruct %itself
        %plain = OpVariable %next CrossWorkgroup
        %aligned = OpVariable %next CrossWorkgroup";

    #[test]
    fn sizes_alignments_and_offsets_are_those_of_opencl_c() {
        let module = assemble(TYPES);
        let definitions = Definitions::new(&module.spirv);
        let types = Types::new(&definitions, 8);
        let size_and_align = |name| {
            let layout = types.layout(module.id(name))?;
            Some((layout.size, layout.align))
        };
        assert_eq!(size_and_align("half3"), Some((8, 8)));
        assert_eq!(size_and_align("array"), Some((32, 8)));
        assert_eq!(size_and_align("padded"), Some((48, 8)));
        assert_eq!(size_and_align("packed"), Some((53, 1)));
        assert_eq!(size_and_align("huge"), Some((u64::MAX, 4)));
        assert_eq!(size_and_align("itself"), None);

        let offset = |name, index| Some(types.part(module.id(name), index)?.offset);
        assert_eq!(offset("padded", 2), Some(40));
        assert_eq!(offset("packed", 2), Some(49));
        assert_eq!(offset("packed", 3), None);
        assert_eq!(offset("half3", 2), Some(4));
    }

    #[test]
    fn variables_follow_the_address_size_and_their_own_alignment() {
        let module = assemble(TYPES);
        let definitions = Definitions::new(&module.spirv);
        let narrow = Types::new(&definitions, 4);
        let wide = Types::new(&definitions, 8);
        assert_eq!(narrow.place(module.id("plain"), 1), Some(4..12));
        assert_eq!(wide.place(module.id("plain"), 1), Some(8..24));
        assert_eq!(wide.place(module.id("aligned"), 1), Some(64..80));
    }
}
