//! Comparing two versions of some memory.

use super::types::Type;
use super::Tolerance;
use crate::tool::element::{Class, Scalar};

/// Where some bytes lie in their object.
#[derive(Clone, Copy)]
pub(super) enum Position {
    /// This far into an array.
    Offset(usize),
    /// A box of pixels.
    Pixels {
        origin: [usize; 3],
        width: usize,
        height: usize,
    },
}

/// The first scalar that is wrong in an element.
struct Mismatch<'a> {
    element: usize,
    field: usize,
    scalar: Scalar,
    expected: &'a [u8],
    actual: &'a [u8],
}

impl Mismatch<'_> {
    fn describe(&self, element_type: &Type, position: Position) -> String {
        let &Self {
            element,
            field,
            scalar,
            expected,
            actual,
        } = self;
        let mut text = match position {
            Position::Offset(_) => format!("element {element}"),
            Position::Pixels {
                origin,
                width,
                height,
            } => {
                let x = origin[0] + element % width;
                let y = origin[1] + element / width % height;
                let z = origin[2] + element / width / height;
                format!("pixel ({x}, {y}, {z})")
            }
        };
        if element_type.fields.len() > 1 {
            text += &format!(", component {field}");
        }
        text += &format!(
            ": expected {}, got {}",
            scalar.show(expected),
            scalar.show(actual)
        );
        let ulp = scalar.distance(expected, actual);
        if scalar.class == Class::Float && ulp != u64::MAX {
            text += &format!(" ({ulp} ULP)");
        }
        text
    }
}

/// Says where `actual` first differs and how much does, unless nothing does.
pub(super) fn difference(
    element_type: &Type,
    position: Position,
    [expected, actual]: [&[u8]; 2],
    tolerance: Tolerance,
) -> Option<String> {
    if expected == actual {
        return None;
    }
    let start = match position {
        Position::Offset(offset) => offset,
        Position::Pixels { .. } => 0,
    };
    let stride = element_type.stride;
    let mismatch = |element: usize, field: usize| {
        let (offset, scalar) = element_type.fields[field];
        let at = (element * stride + offset).checked_sub(start)?;
        let expected = expected.get(at..at + scalar.size)?;
        let actual = &actual[at..at + scalar.size];
        let agrees =
            expected == actual || element_type.accepts(scalar, expected, actual, tolerance.ulp);
        (!agrees).then_some(Mismatch {
            element,
            field,
            scalar,
            expected,
            actual,
        })
    };
    let elements = start / stride..(start + expected.len()).div_ceil(stride);
    let count = elements.len();
    let mut wrong = elements.filter_map(|element| {
        (0..element_type.fields.len()).find_map(|field| mismatch(element, field))
    });
    let first = wrong.next()?.describe(element_type, position);
    let wrong_count = wrong.count() + 1;
    Some(format!(
        "{first}; {wrong_count} of {count} {} differ",
        element_type.name
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::tool::element::Element;

    fn compare(
        name: &str,
        start: usize,
        expected: &[f32],
        actual: &[f32],
        ulp: u64,
    ) -> Option<String> {
        difference(
            &Element::named(name).unwrap().into(),
            Position::Offset(start),
            [expected, actual].map(bytemuck::cast_slice),
            Tolerance { ulp },
        )
    }

    #[test]
    fn floats_have_a_tolerance_and_integers_have_none() {
        let near = 1.0 + 16.0 * f32::EPSILON;
        assert_eq!(
            compare(
                "float",
                0,
                &[1.0, 1e-40, f32::NAN],
                &[near, 0.0, -f32::NAN],
                16
            ),
            None
        );
        assert_eq!(
            compare("float", 8, &[1.0; 3], &[1.0, near, near], 15).unwrap(),
            "element 3: expected 1.0, got 1.0000019 (16 ULP); 2 of 3 float differ"
        );
        assert!(compare("int", 0, &[1.0], &[near], 16).is_some());
    }

    #[test]
    fn padding_does_not_count_even_in_a_part_of_an_element() {
        assert_eq!(
            compare("float3", 8, &[1.0, 2.0, 3.0], &[1.0, 9.0, 3.0], 0),
            None
        );
        assert!(compare("float3", 8, &[1.0, 2.0, 3.0], &[1.0, 2.0, 9.0], 0)
            .unwrap()
            .starts_with("element 1, component 0"));
    }
}
