//! What a buffer or image holds, so that two versions of it can be compared as values.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};

use crate::pipe::{ChannelType, Format, Signature, Spirv};
use crate::spirv::literal_string;
use crate::spirv::numbers::*;
use crate::tool::element::{Class, Element, Scalar};

/// A struct with more scalars than this is compared as bytes.
const MAX_FIELDS: usize = 1 << 12;

/// The type of an array's elements.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Type {
    pub name: String,
    pub stride: usize,
    /// Each scalar with its offset. What lies between them is padding.
    pub fields: Vec<(usize, Scalar)>,
    /// Its integers stand for fractions, which may be rounded either way.
    pub is_normalized: bool,
}

impl From<Element> for Type {
    fn from(element: Element) -> Self {
        let fields = (0..element.width)
            .map(|n| (n * element.scalar.size, element.scalar))
            .collect();
        Self {
            name: element.to_string(),
            stride: element.stride(),
            fields,
            is_normalized: false,
        }
    }
}

impl Type {
    pub fn pixel(format: Format) -> Self {
        use ChannelType::*;
        let is_normalized = matches!(format.channel_type, Snorm8 | Snorm16 | Unorm8 | Unorm16);
        Self {
            name: crate::tool::literal::format_name(format),
            stride: format.pixel_size(),
            is_normalized,
            ..Element::pixel(format).into()
        }
    }

    /// What a pointer argument points to. The module knows structs and typedefs, though not signs.
    pub fn pointee(spirv: &Spirv, signature: &Signature, index: usize) -> Self {
        let name = signature.args[index].type_name.trim_end_matches('*');
        match Element::named(name)
            .map(Self::from)
            .or_else(|| parameter(spirv, &signature.name, index))
        {
            Some(found) if name.is_empty() => found,
            Some(found) => Self {
                name: name.into(),
                ..found
            },
            None => Element::BYTE.into(),
        }
    }

    /// Whether two values of one of its scalars are near enough.
    pub fn accepts(&self, scalar: Scalar, a: &[u8], b: &[u8], ulp: u64) -> bool {
        // OpenCL lets a device flush single-precision denormals.
        let is_tiny =
            |bytes| scalar.size == 4 && scalar.to_f64(bytes).abs() < f32::MIN_POSITIVE.into();
        match scalar.class {
            Class::Float => scalar.distance(a, b) <= ulp || ulp > 0 && is_tiny(a) && is_tiny(b),
            _ => scalar.distance(a, b) <= u64::from(self.is_normalized).min(ulp),
        }
    }
}

/// A type with its alignment.
type Aligned = (Type, usize);

fn repeat((element, align): &Aligned, count: usize, padded: usize) -> Option<Aligned> {
    if count.checked_mul(element.fields.len())? > MAX_FIELDS {
        return None;
    }
    let copy = |n: usize| {
        element
            .fields
            .iter()
            .map(move |&(offset, scalar)| (n * element.stride + offset, scalar))
    };
    Some((
        Type {
            stride: padded * element.stride,
            fields: (0..count).flat_map(copy).collect(),
            ..element.clone()
        },
        *align,
    ))
}

fn structure<'a>(
    members: impl Iterator<Item = Option<&'a Aligned>>,
    is_packed: bool,
) -> Option<Aligned> {
    let (mut whole, mut align) = (
        Type {
            name: "struct".into(),
            stride: 0,
            fields: Vec::new(),
            is_normalized: false,
        },
        1,
    );
    for member in members {
        let (member, own) =
            member.map(|(member, own)| (member, if is_packed { 1 } else { *own }))?;
        let start = whole.stride.next_multiple_of(own);
        whole.fields.extend(
            member
                .fields
                .iter()
                .map(|&(offset, scalar)| (start + offset, scalar)),
        );
        (whole.stride, align) = (start + member.stride, align.max(own));
    }
    whole.stride = whole.stride.next_multiple_of(align);
    (1..=MAX_FIELDS)
        .contains(&whole.fields.len())
        .then_some((whole, align))
}

/// A module's types, laid out as OpenCL C has them.
#[derive(Default)]
struct Types {
    by_id: HashMap<u32, Aligned>,
    pointees: HashMap<u32, u32>,
    constants: HashMap<u32, usize>,
    packed: Vec<u32>,
}

impl Types {
    /// The type that an instruction declares, if it is one that holds only numbers.
    fn declared(&self, opcode: u32, operands: &[u32]) -> Option<Aligned> {
        let scalar = |class, bits: u32| {
            Scalar::of(class, bits as usize / 8)
                .map(|scalar| (Element { scalar, width: 1 }.into(), scalar.size))
        };
        match (opcode, operands) {
            (OP_TYPE_INT, &[_, bits, _]) => scalar(Class::Unsigned, bits),
            (OP_TYPE_FLOAT, &[_, bits, ..]) => scalar(Class::Float, bits),
            (OP_TYPE_VECTOR, &[_, element, width @ 2..=16]) => {
                let (vector, _) = repeat(
                    self.by_id.get(&element)?,
                    width as usize,
                    width.next_power_of_two() as usize,
                )?;
                Some((vector.clone(), vector.stride))
            }
            (OP_TYPE_ARRAY, &[_, element, length]) => {
                let &count = self.constants.get(&length).filter(|&&count| count > 0)?;
                repeat(self.by_id.get(&element)?, count, count)
            }
            (OP_TYPE_STRUCT, [id, members @ ..]) => structure(
                members.iter().map(|member| self.by_id.get(member)),
                self.packed.contains(id),
            ),
            _ => None,
        }
    }
}

/// What a kernel's parameter points to.
fn parameter(spirv: &Spirv, kernel: &str, index: usize) -> Option<Type> {
    let (mut types, mut entry, mut parameters) = (Types::default(), None, None);
    for (_, opcode, operands) in spirv.instructions() {
        match (opcode, operands) {
            (OP_ENTRY_POINT, &[_, id, ref name @ ..]) if literal_string(name) == kernel => {
                entry = Some(id)
            }
            (OP_DECORATE, &[id, DECORATION_C_PACKED]) => types.packed.push(id),
            (OP_CONSTANT, &[_, id, value, ..]) => _ = types.constants.insert(id, value as usize),
            (OP_TYPE_POINTER, &[id, _, pointee]) => _ = types.pointees.insert(id, pointee),
            (OP_FUNCTION, &[_, id, ..]) => parameters = (entry == Some(id)).then_some(0),
            (OP_FUNCTION_PARAMETER, [pointer, _]) if parameters == Some(index) => {
                return Some(types.by_id.remove(types.pointees.get(pointer)?)?.0);
            }
            (OP_FUNCTION_PARAMETER, _) => parameters = parameters.map(|count| count + 1),
            (_, &[id, ..]) => types.by_id.extend(
                types
                    .declared(opcode, operands)
                    .map(|declared| (id, declared)),
            ),
            _ => {}
        }
    }
    None
}
