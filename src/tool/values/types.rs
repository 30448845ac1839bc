//! What a buffer or image holds, so that two versions of it can be compared as values.

use serde::{Deserialize, Serialize};

use super::element::{Class, Element, Scalar};
use crate::pipe::{ChannelType, Format, Signature, Spirv};
use crate::spirv::types::{Part, Shape, Types};
use crate::spirv::{Definitions, Number};

/// A struct with more scalars than this is compared as bytes.
const MAX_FIELDS: u64 = 1 << 12;

/// The type of an array's elements.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Type {
    pub name: String,
    pub stride: usize,
    /// Each scalar with its offset. What lies between them is padding.
    pub fields: Vec<(usize, Scalar)>,
    /// The integers stand for fractions, which may be rounded either way.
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
            name: super::literal::format_name(format),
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

/// What a kernel's parameter points to, if that holds only numbers, and not too many.
fn parameter(spirv: &Spirv, kernel: &str, index: usize) -> Option<Type> {
    let definitions = Definitions::new(spirv);
    let parameter = definitions
        .parameters(spirv.entry_point(kernel)?)
        .nth(index)?;
    let type_id = definitions.pointee(parameter)?;
    // A type with a pointer in it is refused below, so the size of an address does not matter.
    let types = Types::new(&definitions, 8);

    let mut name = None;
    let mut fields = Vec::new();
    let mut pending = vec![Part { type_id, offset: 0 }];
    while let Some(whole) = pending.pop() {
        let layout = types
            .layout(whole.type_id)
            .filter(|layout| layout.size > 0)?;
        let count = match layout.shape {
            Shape::Number(number) => {
                let scalar = scalar_of(number)?;
                name.get_or_insert_with(|| Element { scalar, width: 1 }.to_string());
                fields.push((usize::try_from(whole.offset).ok()?, scalar));
                0
            }
            Shape::Sequence { count, .. } => count,
            Shape::Struct(ref members) => {
                name.get_or_insert_with(|| "struct".into());
                members.len() as u64
            }
            Shape::Bool | Shape::Pointer => return None,
        };
        if count.saturating_add((fields.len() + pending.len()) as u64) > MAX_FIELDS {
            return None;
        }
        for index in (0..count).rev() {
            let part = types.part(whole.type_id, index)?;
            let offset = whole.offset.checked_add(part.offset)?;
            pending.push(Part { offset, ..part });
        }
    }
    Some(Type {
        name: name?,
        stride: usize::try_from(types.size(type_id)?).ok()?,
        fields,
        is_normalized: false,
    })
}

fn scalar_of(number: Number) -> Option<Scalar> {
    let class = match number {
        Number::Int(_) => Class::Unsigned,
        Number::Float(_) => Class::Float,
    };
    Scalar::of(class, number.bits() as usize / 8)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spirv::assembler::assemble;

    #[test]
    fn a_struct_is_its_scalars_unless_it_has_a_pointer_or_too_many() {
        let module = assemble(
            r#"OpEntryPoint Kernel %k "k"
               %void = OpTypeVoid
               %uchar = OpTypeInt 8 0
               %float = OpTypeFloat 32
               %float3 = OpTypeVector %float 3
               %many = OpConstant %uchar 5000
               %numbers = OpTypeStruct %uchar %float3
               %to_numbers = OpTypePointer CrossWorkgroup %numbers
               %node = OpTypeStruct %float %to_numbers
               %to_node = OpTypePointer CrossWorkgroup %node
               %array = OpTypeArray %float %many
               %to_array = OpTypePointer CrossWorkgroup %array
               %k = OpFunction %void 0 %signature
               %a = OpFunctionParameter %to_numbers
               %b = OpFunctionParameter %to_node
               %c = OpFunctionParameter %to_array"#,
        );
        let numbers = parameter(&module.spirv, "k", 0).unwrap();
        let fields = numbers
            .fields
            .iter()
            .map(|(offset, scalar)| (*offset, scalar.size));
        assert_eq!(Vec::from_iter(fields), [(0, 1), (16, 4), (20, 4), (24, 4)]);
        assert_eq!(numbers.stride, 32);
        assert_eq!(numbers.name, "struct");
        assert!((1..4).all(|index| parameter(&module.spirv, "k", index).is_none()));
    }
}
