//! The layout of types in memory, and the values of constants, addresses among them.

use std::collections::HashMap;

use crate::spirv::editor::Editor;
use crate::spirv::numbers::*;

/// Deeper than any program nests its constants. It stops at one that contains itself.
const MAX_DEPTH: u32 = 256;

/// A number, which with a variable is an offset from that variable's address.
#[derive(Clone, Copy)]
pub(super) struct Scalar {
    pub variable: Option<u32>,
    pub number: u64,
}

/// A type as OpenCL C lays it out. Sizes that overflow saturate.
#[derive(Default)]
struct Shape {
    size: u64,
    align: u64,
    /// A struct's offsets.
    members: Vec<u64>,
}

pub(super) struct Constants<'a, 'b> {
    editor: &'b Editor<'a>,
    shapes: HashMap<u32, Shape>,
    /// The `Alignment` of variables, and 1 for packed structs.
    alignments: HashMap<u32, u64>,
}

fn align_up(offset: u64, align: u64) -> u64 {
    offset.checked_next_multiple_of(align).unwrap_or(u64::MAX)
}

/// Answers each `OpSizeOf`, which `spirv_to_nir` lacks.
pub(super) fn fold_sizes(editor: &mut Editor<'_>, address_size: u64) {
    let queries: Vec<_> = editor
        .spirv
        .instructions()
        .filter(|instruction| instruction.1 == OP_SIZE_OF)
        .collect();
    if queries.is_empty() {
        return;
    }
    let constants = Constants::new(editor, address_size);
    let answers = queries.into_iter().filter_map(|(at, _, operands)| {
        let &[kind, _, pointer] = operands else {
            return None;
        };
        Some((
            at,
            kind,
            u32::try_from(constants.shape(constants.pointee(pointer)?)?.size).ok()?,
        ))
    });
    for (at, kind, size) in answers.collect::<Vec<_>>() {
        let value = editor.splat(kind, 1, size);
        editor.replace_with(at, value);
    }
}

impl<'a, 'b> Constants<'a, 'b> {
    pub fn new(editor: &'b Editor<'a>, address_size: u64) -> Self {
        let mut this = Self {
            editor,
            shapes: HashMap::new(),
            alignments: HashMap::new(),
        };
        for (_, opcode, operands) in editor.spirv.instructions() {
            match (opcode, operands) {
                (OP_DECORATE, &[id, DECORATION_C_PACKED]) => _ = this.alignments.insert(id, 1),
                (OP_DECORATE, &[id, DECORATION_ALIGNMENT, align]) => {
                    _ = this.alignments.insert(id, align.into())
                }
                (OP_GROUP_DECORATE, [group, ids @ ..]) => {
                    let align = this.alignments.get(group).copied();
                    this.alignments
                        .extend(ids.iter().filter_map(|&id| Some((id, align?))));
                }
                (OP_TYPE_VOID..=OP_TYPE_FORWARD_POINTER, &[id, ref rest @ ..]) => {
                    let shape = this.measure(opcode, id, rest, address_size);
                    this.shapes.extend(shape.map(|shape| (id, shape)));
                }
                (OP_FUNCTION, _) => break,
                _ => {}
            }
        }
        this
    }

    fn measure(&self, opcode: u32, id: u32, operands: &[u32], address_size: u64) -> Option<Shape> {
        let whole = |size: u64| {
            Some(Shape {
                size,
                align: size.max(1),
                members: Vec::new(),
            })
        };
        match (opcode, operands) {
            // NIR keeps a boolean in a word.
            (OP_TYPE_BOOL, _) => whole(4),
            (OP_TYPE_INT | OP_TYPE_FLOAT, &[bits @ (8 | 16 | 32 | 64), ..]) => {
                whole(u64::from(bits) / 8)
            }
            (OP_TYPE_POINTER | OP_TYPE_FORWARD_POINTER, _) => whole(address_size),
            (OP_TYPE_VECTOR, &[scalar, count]) => whole(
                self.shape(scalar)?
                    .size
                    .saturating_mul(u64::from(count).next_power_of_two()),
            ),
            (OP_TYPE_ARRAY, &[element, length]) => {
                let (element, length) = (self.shape(element)?, self.scalar(length, 0)?.number);
                Some(Shape {
                    size: element.size.saturating_mul(length),
                    align: element.align,
                    members: Vec::new(),
                })
            }
            (OP_TYPE_STRUCT, members) => {
                let (mut shape, packed) = (
                    Shape {
                        align: 1,
                        ..Shape::default()
                    },
                    self.alignments.contains_key(&id),
                );
                for &member in members {
                    let member = self.shape(member)?;
                    let align = if packed { 1 } else { member.align };
                    let offset = align_up(shape.size, align);
                    shape.members.push(offset);
                    (shape.size, shape.align) =
                        (offset.saturating_add(member.size), shape.align.max(align));
                }
                Some(Shape {
                    size: align_up(shape.size, shape.align),
                    ..shape
                })
            }
            _ => None,
        }
    }

    fn shape(&self, kind: u32) -> Option<&Shape> {
        self.shapes.get(&kind)
    }

    pub fn size_of(&self, kind: u32) -> Option<u64> {
        Some(self.shape(kind)?.size)
    }

    fn pointee(&self, pointer: u32) -> Option<u32> {
        match self.editor.definition(self.editor.type_of(pointer)?)? {
            (OP_TYPE_POINTER, &[_, _, pointee]) => Some(pointee),
            _ => None,
        }
    }

    /// The bytes that a variable takes, if it goes at `from` or as soon after as it may.
    pub fn place(&self, variable: u32, from: u64) -> Option<std::ops::Range<u64>> {
        let shape = self.shape(self.pointee(variable)?)?;
        let start = align_up(
            from,
            shape
                .align
                .max(self.alignments.get(&variable).copied().unwrap_or(1)),
        );
        Some(start..start.saturating_add(shape.size))
    }

    /// The type and the offset of one part of a composite.
    fn part(&self, kind: u32, index: u64) -> Option<(u32, u64)> {
        match self.editor.definition(kind)? {
            (OP_TYPE_STRUCT, [_, members @ ..]) => Some((
                *members.get(index as usize)?,
                *self.shape(kind)?.members.get(index as usize)?,
            )),
            (OP_TYPE_ARRAY | OP_TYPE_VECTOR, &[_, element, _]) => {
                Some((element, self.shape(element)?.size.wrapping_mul(index)))
            }
            _ => None,
        }
    }

    fn signed(&self, id: u32, depth: u32) -> Option<u64> {
        let unused = 64u32
            .checked_sub(self.editor.number(self.editor.type_of(id)?)?.1)
            .filter(|&bits| bits < 64)?;
        let scalar = self
            .scalar(id, depth)
            .filter(|scalar| scalar.variable.is_none())?;
        Some(((scalar.number << unused) as i64 >> unused) as u64)
    }

    fn scalar(&self, id: u32, depth: u32) -> Option<Scalar> {
        let number = |number| Scalar {
            variable: None,
            number,
        };
        let (kind, operation, first, rest) =
            match self.editor.definition(id).filter(|_| depth < MAX_DEPTH)? {
                (OP_VARIABLE, _) => {
                    return Some(Scalar {
                        variable: Some(id),
                        number: 0,
                    })
                }
                (OP_SPEC_CONSTANT_OP, &[kind, _, operation, first, ref rest @ ..]) => {
                    (kind, operation, first, rest)
                }
                _ => return self.editor.literal(id).map(number),
            };
        let (base, depth) = (self.scalar(first, depth + 1)?, depth + 1);
        let moved = |by: u64| Scalar {
            number: base.number.wrapping_add(by),
            ..base
        };
        let chain = |mut offset: u64, indices: &[u32]| {
            let mut kind = self.pointee(first)?;
            for &index in indices {
                let part = self.part(kind, self.signed(index, depth)?)?;
                (kind, offset) = (part.0, offset.wrapping_add(part.1));
            }
            Some(moved(offset))
        };
        let result = match (operation, rest) {
            (OP_U_CONVERT | OP_CONVERT_PTR_TO_U | OP_CONVERT_U_TO_PTR..=OP_BITCAST, []) => base,
            (OP_S_CONVERT, []) => number(self.signed(first, depth)?),
            (OP_I_ADD, &[other]) => moved(self.signed(other, depth)?),
            (OP_I_SUB, &[other]) => moved(self.signed(other, depth)?.wrapping_neg()),
            (OP_I_MUL, &[other]) if base.variable.is_none() => {
                number(base.number.wrapping_mul(self.signed(other, depth)?))
            }
            (OP_ACCESS_CHAIN | OP_IN_BOUNDS_ACCESS_CHAIN, indices) => chain(0, indices)?,
            // The result has the base's type, but LLVM 19's translator leaves out the cast of the base to it.
            (OP_PTR_ACCESS_CHAIN | OP_IN_BOUNDS_PTR_ACCESS_CHAIN, &[element]) => {
                let (OP_TYPE_POINTER, &[_, _, pointee]) = self.editor.definition(kind)? else {
                    return None;
                };
                moved(
                    self.shape(pointee)?
                        .size
                        .wrapping_mul(self.signed(element, depth)?),
                )
            }
            (OP_PTR_ACCESS_CHAIN | OP_IN_BOUNDS_PTR_ACCESS_CHAIN, &[element, ref indices @ ..]) => {
                chain(
                    self.shape(self.pointee(first)?)?
                        .size
                        .wrapping_mul(self.signed(element, depth)?),
                    indices,
                )?
            }
            _ => return None,
        };
        let size = self.shape(kind)?.size;
        Some(Scalar {
            number: result.number & u64::MAX >> (64 - 8 * size.clamp(1, 8)),
            ..result
        })
    }

    /// Tells `visit` the offset, size and value of each scalar in a constant, but for those that are
    /// null or undefined.
    pub fn walk(
        &self,
        id: u32,
        (offset, depth): (u64, u32),
        visit: &mut impl FnMut(u64, u64, Scalar) -> Option<()>,
    ) -> Option<()> {
        match self.editor.definition(id).filter(|_| depth < MAX_DEPTH)? {
            (OP_CONSTANT_NULL | OP_UNDEF, _) => Some(()),
            (OP_CONSTANT_COMPOSITE | OP_SPEC_CONSTANT_COMPOSITE, &[kind, _, ref parts @ ..]) => {
                (0..).zip(parts).try_for_each(|(index, &part)| {
                    self.walk(
                        part,
                        (offset.checked_add(self.part(kind, index)?.1)?, depth + 1),
                        visit,
                    )
                })
            }
            (_, operands) => visit(
                offset,
                self.shape(operands[0])?.size,
                self.scalar(id, depth)?,
            ),
        }
    }
}
