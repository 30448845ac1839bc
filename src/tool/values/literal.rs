//! Sizes and kernel arguments, as they are written on the command line.

use super::element::{Class, Element, Scalar};
use crate::pipe::{Addressing, Format, Sampler, ValueClass, ValueType};
use crate::tool::{about, Result};

/// One to three numbers: `64` or `8x8`.
#[derive(Clone, Debug, PartialEq)]
pub struct Sizes {
    pub axes: Vec<usize>,
}

impl Sizes {
    pub fn padded(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.axes.get(axis).copied().unwrap_or(1))
    }
}

impl std::str::FromStr for Sizes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sizes = text
            .split('x')
            .map(str::parse)
            .collect::<Result<Vec<_>, _>>()
            .ok()
            .filter(|sizes| sizes.len() <= 3);
        sizes
            .map(|axes| Self { axes })
            .ok_or_else(|| format!("'{text}' is not N, NxN or NxNxN"))
    }
}

/// Takes a leading `TYPE:` off, or else finds the element in an argument's type.
pub fn element<'a>(type_name: &str, text: &'a str) -> Result<(Element, &'a str)> {
    let explicit = text
        .split_once(':')
        .and_then(|(name, rest)| Some((Element::named(name)?, rest)));
    match explicit.or_else(|| Some((Element::named(type_name)?, text))) {
        Some(found) => Ok(found),
        None => fail!("its elements are of no built-in type, so name one, as in int:{text}"),
    }
}

/// Scalars, each `VALUE` or `VALUE*COUNT`, placed as an array of `element` has them.
fn pack<S: AsRef<str>>(
    element: Element,
    scalars: impl Iterator<Item = S>,
    limit: usize,
) -> Result<Vec<u8>> {
    let most = limit / element.stride() * element.width;
    let mut bytes = Vec::new();
    let mut count = 0;
    for text in scalars {
        let text = text.as_ref();
        let (value, repeats) = text.split_once('*').unwrap_or((text, "1"));
        let value = element.scalar.parse(value)?;
        let Ok(repeats @ 1..) = repeats.parse::<usize>() else {
            fail!("'{repeats}' is not a count");
        };
        if repeats > most - count {
            fail!("there is room for only {most} values");
        }
        for _ in 0..repeats {
            bytes.extend(&value);
            count += 1;
            if count % element.width == 0 {
                bytes.resize(count / element.width * element.stride(), 0);
            }
        }
    }
    if count % element.width != 0 {
        fail!("{count} values are not a whole number of {element}");
    }
    Ok(bytes)
}

/// The inverse of [`array`], which is exact but for padding.
pub fn show_array(element: Element, bytes: &[u8]) -> String {
    let elements = bytes.chunks_exact(element.stride());
    let scalars = Vec::from_iter(elements.flat_map(|one| element.components(one)));
    let runs = scalars.chunk_by(|a, b| a == b).map(|run| match run.len() {
        1 => element.scalar.literal(run[0]),
        count => format!("{}*{count}", element.scalar.literal(run[0])),
    });
    Vec::from_iter(runs).join(",")
}

/// `1,2,3`, `1,0*9`, `zeros:COUNT`, `range:COUNT` or `@FILE`, in at most `limit` bytes.
pub fn array(element: Element, text: &str, limit: usize) -> Result<Vec<u8>> {
    if let Some(path) = text.strip_prefix('@') {
        return Ok(std::fs::read(path).map_err(about(path.as_ref()))?);
    }
    let Some((generator, count)) = text.split_once(':') else {
        return pack(element, text.split(','), limit);
    };
    let most = limit / element.stride();
    let Some(count) = count
        .parse()
        .ok()
        .filter(|count| (1..=most).contains(count))
    else {
        fail!("'{count}' is not a count from 1 to {most}");
    };
    match generator {
        "zeros" => Ok(vec![0; count * element.stride()]),
        "range" => {
            // An integer that would not fit starts again from zero.
            let mask = match element.scalar.class {
                Class::Signed => element.scalar.mask() >> 1,
                Class::Unsigned => element.scalar.mask(),
                Class::Float => u64::MAX,
            };
            pack(
                element,
                (0..(count * element.width) as u64).map(|value| (value & mask).to_string()),
                limit,
            )
        }
        _ => fail!("'{generator}' is not zeros, range or a type"),
    }
}

/// A scalar, a vector, or a struct's scalars in order. One number fills a whole vector.
pub fn value(type_name: &str, value_type: &ValueType, text: &str) -> Result<Vec<u8>> {
    let mut given: Vec<&str> = text.split(',').collect();
    if given.len() == 1 && value_type.class != ValueClass::Struct {
        given.resize(value_type.components.len(), text);
    }
    if given.len() != value_type.components.len() {
        fail!(
            "it takes {} values, got {}",
            value_type.components.len(),
            given.len()
        );
    }
    let mut bytes = vec![0; value_type.size];
    for (component, text) in value_type.components.iter().zip(given) {
        // The types of a struct's members are known only by their sizes.
        let class = match (Element::named(type_name), value_type.class) {
            (Some(element), _) => element.scalar.class,
            (None, ValueClass::Float) => Class::Float,
            (None, ValueClass::Struct) if text.contains('.') => Class::Float,
            _ if text.starts_with('-') => Class::Signed,
            _ => Class::Unsigned,
        };
        let scalar =
            Scalar::of(class, component.size).ok_or(format!("'{text}' does not fit one byte"))?;
        bytes[component.offset..][..component.size].copy_from_slice(&scalar.parse(text)?);
    }
    Ok(bytes)
}

const ADDRESSING_MODES: [(&str, Addressing); 5] = [
    ("none", Addressing::None),
    ("edge", Addressing::ClampToEdge),
    ("clamp", Addressing::Clamp),
    ("repeat", Addressing::Repeat),
    ("mirror", Addressing::MirroredRepeat),
];

pub fn show_sampler(sampler: Sampler) -> String {
    let modes = ADDRESSING_MODES.map(|(name, mode)| (name, mode == sampler.addressing));
    let flags = [
        ("linear", sampler.linear),
        ("normalized", sampler.normalized),
    ];
    let words = modes.into_iter().chain(flags);
    Vec::from_iter(words.filter_map(|(word, is_set)| is_set.then_some(word))).join(",")
}

/// Any of `nearest` or `linear`, an addressing mode, and `normalized`.
pub fn sampler(text: &str) -> Result<Sampler> {
    let mut sampler = Sampler {
        normalized: false,
        addressing: Addressing::ClampToEdge,
        linear: false,
    };
    for word in text.split(',') {
        match word {
            "nearest" | "linear" => sampler.linear = word == "linear",
            "normalized" => sampler.normalized = true,
            _ => match ADDRESSING_MODES.iter().find(|(name, _)| *name == word) {
                Some(&(_, mode)) => sampler.addressing = mode,
                None => fail!(
                    "'{word}' is not one of nearest, linear, normalized, none, edge, clamp, \
                     repeat, mirror"
                ),
            },
        }
    }
    Ok(sampler)
}

pub fn format_name(format: Format) -> String {
    format!("{:?}-{:?}", format.order, format.channel_type).to_lowercase()
}

pub struct ImageLiteral<'a> {
    pub format: Format,
    pub size: Sizes,
    pub pixels: Option<&'a str>,
}

/// `FORMAT:SIZE`, and then the pixels as an array unless they are zero.
pub fn image(text: &str) -> Result<ImageLiteral<'_>> {
    let mut parts = text.splitn(3, ':');
    let (Some(name), Some(size)) = (parts.next(), parts.next()) else {
        fail!("'{text}' is not FORMAT:SIZE[:PIXELS], as in rgba-unorm8:4x4");
    };
    match Format::all().find(|&format| format_name(format) == name) {
        Some(format) => Ok(ImageLiteral {
            format,
            size: size.parse()?,
            pixels: parts.next(),
        }),
        None => fail!("'{name}' is not a format such as rgba-unorm8, r-float or rg-sint16"),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::pipe::Component;

    #[test]
    fn three_vectors_are_padded() {
        let short3 = Element::named("short3").unwrap();
        assert_eq!(
            array(short3, "range:2", 64).unwrap(),
            bytemuck::bytes_of(&[0i16, 1, 2, 0, 3, 4, 5, 0])
        );
        assert_eq!(
            array(short3, "1,2", 64).unwrap_err().to_string(),
            "2 values are not a whole number of short3"
        );
        assert_eq!(
            array(short3, "zeros:9", 64).unwrap_err().to_string(),
            "'9' is not a count from 1 to 8"
        );
    }

    #[test]
    fn a_value_repeats_up_to_the_limit() {
        let bytes = array(Element::BYTE, "7,0*3", 4).unwrap();
        assert_eq!(bytes, [7, 0, 0, 0]);
        assert_eq!(show_array(Element::BYTE, &bytes), "7,0*3");
        for text in ["7,0*4", "1*0", "1*99999999999999999999"] {
            assert!(array(Element::BYTE, text, 4).is_err());
        }
    }

    proptest! {
        #![proptest_config(crate::base::seeded::seeded())]

        #[test]
        fn an_array_is_whole_elements_or_an_error(
            text in "((zeros|range|int|[-0-9x.e*]{0,22})[:,]?){0,5}",
        ) {
            let (element, rest) = element("float3*", &text).unwrap();
            if let Ok(bytes) = array(element, rest, 4096) {
                prop_assert!(!bytes.is_empty() && bytes.len() % element.stride() == 0);
            }
        }

        #[test]
        fn sizes_images_and_samplers_are_read_or_refused(
            text in r"(rgba-unorm8|linear|clamp|[0-9]{1,21}|[x:,-]|\PC){0,7}",
        ) {
            if let Ok(sizes) = text.parse::<Sizes>() {
                prop_assert!((1..=3).contains(&sizes.axes.len()));
            }
            if let Ok(image) = image(&text) {
                prop_assert!(text.starts_with(&format_name(image.format)));
            }
            if let Ok(sampler) = sampler(&text) {
                prop_assert_eq!(sampler.linear, text.contains("linear"));
            }
        }

        #[test]
        fn a_value_has_its_type_s_size_or_is_refused(
            text in r"(-?(0x)?[0-9]{0,21}\.?,?){0,3}",
            class in prop::sample::select(vec![ValueClass::Float, ValueClass::Struct]),
            size in prop::sample::select(vec![1, 2, 4, 8]),
        ) {
            let components = vec![Component { offset: 0, size }, Component { offset: 8, size: 4 }];
            let value_type = ValueType { class, size: 16, align: 8, components };
            if let Ok(bytes) = value("pair", &value_type, &text) {
                prop_assert_eq!(bytes.len(), 16);
            }
        }
    }
}
