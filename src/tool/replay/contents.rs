//! Comparing two versions of some memory.

use super::types::Type;
use super::Tolerance;
use crate::tool::element::Class;

/// Where some bytes lie in their object.
#[derive(Clone, Copy)]
pub(super) enum Position {
    /// This far into an array.
    Offset(usize),
    /// They are a box of pixels with this first corner, width and height.
    Pixels([usize; 3], [usize; 2]),
}

/// Says where `actual` first differs and how much does, unless nothing does.
pub(super) fn difference(
    kind: &Type,
    position: Position,
    [expected, actual]: [&[u8]; 2],
    tolerance: Tolerance,
) -> Option<String> {
    if expected == actual {
        return None;
    }
    let start = if let Position::Offset(offset) = position {
        offset
    } else {
        0
    };
    let elements = start / kind.stride..(start + expected.len()).div_ceil(kind.stride);
    let count = elements.len();
    let mut wrong = elements.filter_map(|element| {
        kind.fields
            .iter()
            .enumerate()
            .find_map(|(field, &(offset, scalar))| {
                let at = (element * kind.stride + offset).checked_sub(start)?;
                let (a, b) = (
                    expected.get(at..at + scalar.size)?,
                    &actual[at..at + scalar.size],
                );
                (a != b && !kind.accepts(scalar, a, b, tolerance.ulp))
                    .then_some((element, field, scalar, a, b))
            })
    });
    let (element, field, scalar, a, b) = wrong.next()?;

    let place = match position {
        Position::Offset(_) => format!("element {element}"),
        Position::Pixels([x, y, z], [width, height]) => {
            format!(
                "pixel {:?}",
                (
                    x + element % width,
                    y + element / width % height,
                    z + element / width / height
                )
            )
        }
    };
    let component = if kind.fields.len() > 1 {
        format!(", component {field}")
    } else {
        String::new()
    };
    let apart = match scalar.distance(a, b) {
        ulp if scalar.class == Class::Float && ulp != u64::MAX => format!(" ({ulp} ULP)"),
        _ => String::new(),
    };
    let (a, b) = (scalar.show(a), scalar.show(b));
    Some(format!(
        "{place}{component}: expected {a}, got {b}{apart}; {} of {count} {} differ",
        wrong.count() + 1,
        kind.name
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
