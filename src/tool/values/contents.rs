//! Comparing two versions of some memory.

use std::ops::Range;

use super::element::{Class, Element, Scalar};
use super::types::Type;
use super::Tolerance;
use crate::core::Location;

/// Where some bytes lie in their object.
#[derive(Clone, Copy)]
pub enum Position {
    /// This far into an array.
    Offset(usize),
    /// A box of pixels.
    Pixels {
        origin: [usize; 3],
        width: usize,
        height: usize,
    },
}

impl Position {
    pub fn whole(image: &crate::core::Image) -> Self {
        Self::Pixels {
            origin: [0; 3],
            width: image.size[0],
            height: image.size[1],
        }
    }
}

/// A scalar that is wrong.
#[derive(Clone, Copy)]
struct Mismatch<'a> {
    element: usize,
    field: usize,
    scalar: Scalar,
    expected: &'a [u8],
    actual: &'a [u8],
}

impl Mismatch<'_> {
    fn gap(&self) -> f64 {
        gap(self.scalar, self.expected, self.actual)
    }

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

/// Each scalar that lies whole within `len` bytes from `start`: its element, its field, and its
/// bytes among those.
fn scalars(
    element_type: &Type,
    start: usize,
    len: usize,
) -> impl Iterator<Item = (usize, usize, Range<usize>)> + '_ {
    let stride = element_type.stride;
    (start / stride..(start + len).div_ceil(stride)).flat_map(move |element| {
        let fields = element_type.fields.iter().enumerate();
        fields.filter_map(move |(field, &(offset, scalar))| {
            let at = (element * stride + offset).checked_sub(start)?;
            (at + scalar.size <= len).then_some((element, field, at..at + scalar.size))
        })
    })
}

/// How far apart two values are, in their own units. Integers may have wrapped round.
fn gap(scalar: Scalar, a: &[u8], b: &[u8]) -> f64 {
    let steps = scalar.distance(a, b);
    match scalar.class {
        _ if steps == 0 => 0.0,
        // This makes a NaN infinite.
        Class::Float => (scalar.to_f64(a) - scalar.to_f64(b))
            .abs()
            .min(f64::INFINITY),
        _ => steps.min(steps.wrapping_neg() & scalar.mask()) as f64,
    }
}

/// Says where `actual` differs first and most, and how much of it does, unless nothing does.
pub fn difference(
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
    let mut first = None;
    let mut worst = None::<Mismatch<'_>>;
    let mut latest = None;
    let mut wrong_count = 0;
    let mut scale = 0f64;
    for (element, field, bytes) in scalars(element_type, start, expected.len()) {
        let (_, scalar) = element_type.fields[field];
        let [expected, actual] = [&expected[bytes.clone()], &actual[bytes]];
        if scalar.class == Class::Float && scalar.to_f64(expected).is_finite() {
            scale = scale.max(scalar.to_f64(expected).abs());
        }
        if expected == actual || element_type.accepts(scalar, expected, actual, tolerance.ulp) {
            continue;
        }
        let mismatch = Mismatch {
            element,
            field,
            scalar,
            expected,
            actual,
        };
        wrong_count += usize::from(latest.replace(element) != Some(element));
        first.get_or_insert(mismatch);
        if worst.is_none_or(|worst| mismatch.gap() > worst.gap()) {
            worst = Some(mismatch);
        }
    }

    let (first, worst) = first.zip(worst)?;
    let count =
        (start + expected.len()).div_ceil(element_type.stride) - start / element_type.stride;
    let mut text = format!(
        "{}; {wrong_count} of {count} {} differ",
        first.describe(element_type, position),
        element_type.name
    );
    if worst.gap() > first.gap() {
        text += &format!(
            "\n    the worst is {}",
            worst.describe(element_type, position)
        );
    }
    if worst.scalar.class == Class::Float {
        text += &format!(
            "\n    it is out by {:.1e}, where values reach {scale:.1e}",
            worst.gap()
        );
    }
    Some(text)
}

/// The same for a box of an object. A buffer holds bytes, unless `elements` says otherwise.
pub fn difference_at(
    location: &Location,
    extent: [usize; 3],
    elements: Option<&Type>,
    versions: [&[u8]; 2],
    tolerance: Tolerance,
) -> Option<String> {
    match location {
        Location::Pixels(texture, origin) => {
            let pixel = Type::pixel(texture.image.expect("a texture is an image").format);
            let position = Position::Pixels {
                origin: *origin,
                width: extent[0] / pixel.stride,
                height: extent[1],
            };
            difference(&pixel, position, versions, tolerance)
        }
        Location::Bytes(_, layout) | Location::Host(_, layout) => {
            let position = Position::Offset(layout.offset);
            let byte = Element::BYTE.into();
            difference(elements.unwrap_or(&byte), position, versions, tolerance)
        }
    }
}

/// Whether `actual` is no further from `expected` than built-ins' errors may take it. `skewed` has
/// runs with those errors, and `plain` one on the same device without them.
pub fn is_within_errors(
    element_type: &Type,
    [expected, actual, plain]: [&[u8]; 3],
    skewed: &[&[u8]],
    tolerance: Tolerance,
) -> bool {
    /// A few runs do not find the worst that errors can do together.
    const MARGIN: f64 = 4.0;
    /// In so many values that errors move, they cancel in every run of one, or miss a threshold.
    const RARE: usize = 1000;

    let mut moved = 0;
    let mut widest = 0f64;
    let mut outliers = Vec::new();
    for (_, field, bytes) in scalars(element_type, 0, expected.len()) {
        let (_, scalar) = element_type.fields[field];
        let [expected, actual, plain] = [expected, actual, plain].map(|all| &all[bytes.clone()]);
        let spreads = skewed
            .iter()
            .map(|run| gap(scalar, plain, &run[bytes.clone()]));
        let spread = spreads.fold(0.0, f64::max);
        moved += usize::from(spread > 0.0);
        widest = widest.max(spread);
        let error = gap(scalar, expected, actual);
        if error > MARGIN * spread && !element_type.accepts(scalar, expected, actual, tolerance.ulp)
        {
            outliers.push(error);
        }
    }
    outliers.len() <= moved / RARE && outliers.iter().all(|&error| error <= MARGIN * widest)
}

#[cfg(test)]
mod tests {
    use super::*;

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
            "element 3: expected 1.0, got 1.0000019 (16 ULP); 2 of 3 float differ\n    \
             it is out by 1.9e-6, where values reach 1.0e0"
        );
        assert!(compare("int", 0, &[1.0], &[near], 16).is_some());
    }

    #[test]
    fn the_worst_is_named_if_it_is_not_the_first() {
        let text = compare("float", 0, &[1.0, 50.0, 2.0], &[1.5, 50.0, f32::NAN], 0).unwrap();
        assert!(text.contains("the worst is element 2: expected 2.0, got NaN"));
        assert!(text.ends_with("it is out by inf, where values reach 5.0e1"));
    }

    #[test]
    fn a_value_may_be_out_only_as_far_as_skewed_runs_move_it() {
        let allows = |actual: [f32; 2]| {
            let runs = [[1.0, 1.0], actual, [1.0, 1.0], [1.01, 1.0f32]];
            let [expected, actual, plain, skewed] = runs.each_ref().map(bytemuck::bytes_of);
            let float = Element::named("float").unwrap().into();
            is_within_errors(
                &float,
                [expected, actual, plain],
                &[skewed],
                Tolerance { ulp: 1 },
            )
        };
        assert!(allows([0.98, 1.0]));
        assert!(!allows([1.1, 1.0]) && !allows([1.0, 1.01]) && !allows([f32::NAN, 1.0]));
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
