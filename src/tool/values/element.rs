//! The scalar and vector types of OpenCL C, for reading, showing and comparing a buffer's bytes.

use bytemuck::{pod_read_unaligned as read, Pod};
use half::f16;
use serde::{Deserialize, Serialize};

use crate::pipe::{ChannelType, Format};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Class {
    Signed,
    Unsigned,
    Float,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scalar {
    pub class: Class,
    pub size: usize,
}

/// A Rust type that is a scalar of OpenCL C too.
pub trait Number: Pod + PartialEq + std::fmt::Debug + Send + Sync {
    const NAME: &'static str;
    const SCALAR: Scalar;
}

macro_rules! scalars {
    ($($class:ident: $($type:ty = $name:literal),*;)*) => {
        const SCALARS: [(&str, Scalar); 11] = [$($(($name, <$type>::SCALAR)),*),*];

        $($(impl Number for $type {
            const NAME: &'static str = $name;
            const SCALAR: Scalar = Scalar::new(Class::$class, 8 * size_of::<$type>() as u32);
        })*)*
    };
}

scalars! {
    Signed: i8 = "char", i16 = "short", i32 = "int", i64 = "long";
    Unsigned: u8 = "uchar", u16 = "ushort", u32 = "uint", u64 = "ulong";
    Float: f16 = "half", f32 = "float", f64 = "double";
}

impl Scalar {
    pub const fn new(class: Class, bits: u32) -> Self {
        let size = bits as usize / 8;
        Self { class, size }
    }

    /// `None` if OpenCL C has no such type of this many bytes.
    pub fn of(class: Class, size: usize) -> Option<Self> {
        Self::all(class).find(|known| known.size == size)
    }

    /// The types of one class, from the narrowest.
    pub fn all(class: Class) -> impl Iterator<Item = Self> {
        let all = SCALARS.into_iter().map(|(_, scalar)| scalar);
        all.filter(move |scalar| scalar.class == class)
    }

    pub fn bits(self) -> u32 {
        8 * self.size as u32
    }

    pub fn mask(self) -> u64 {
        u64::MAX >> (64 - self.bits())
    }

    /// The value of this integer type that has the same low bits.
    pub fn wrap(self, value: i128) -> i128 {
        let unused = 128 - self.bits();
        match self.class {
            Class::Signed => value << unused >> unused,
            _ => value & i128::from(self.mask()),
        }
    }

    pub fn name(self) -> &'static str {
        SCALARS
            .iter()
            .find(|(_, known)| *known == self)
            .map_or("?", |(name, _)| name)
    }

    fn unsigned(self, bytes: &[u8]) -> u64 {
        match self.size {
            1 => bytes[0].into(),
            2 => read::<u16>(bytes).into(),
            4 => read::<u32>(bytes).into(),
            _ => read(bytes),
        }
    }

    fn signed(self, bytes: &[u8]) -> i64 {
        let spare = 64 - self.size * 8;
        (self.unsigned(bytes) << spare) as i64 >> spare
    }

    pub fn to_f64(self, bytes: &[u8]) -> f64 {
        match (self.class, self.size) {
            (Class::Signed, _) => self.signed(bytes) as f64,
            (Class::Unsigned, _) => self.unsigned(bytes) as f64,
            (Class::Float, 2) => read::<f16>(bytes).into(),
            (Class::Float, 4) => read::<f32>(bytes).into(),
            (Class::Float, _) => read(bytes),
        }
    }

    /// A value, with as many digits as tell it from its neighbours.
    pub fn show(self, bytes: &[u8]) -> String {
        match (self.class, self.size) {
            (Class::Signed, _) => self.signed(bytes).to_string(),
            (Class::Unsigned, _) => self.unsigned(bytes).to_string(),
            (Class::Float, 8) => format!("{:?}", self.to_f64(bytes)),
            (Class::Float, _) => format!("{:?}", self.to_f64(bytes) as f32),
        }
    }

    /// A value's bits in hexadecimal.
    pub fn bits_literal(self, bytes: &[u8]) -> String {
        format!("{:#x}", self.unsigned(bytes))
    }

    /// Text that parses back to the very same bits, and that no command line takes for a flag.
    pub fn literal(self, bytes: &[u8]) -> String {
        let text = self.show(bytes);
        match self.to_f64(bytes).is_finite() && self.parse(&text).is_ok_and(|it| it == bytes) {
            true => text,
            false => self.bits_literal(bytes),
        }
    }

    pub fn parse(self, text: &str) -> Result<Vec<u8>, String> {
        let text = text.trim();
        let bits = self.size * 8;
        let refusal = || format!("'{text}' is not a value of type {}", self.name());
        if self.class == Class::Float && !text.starts_with("0x") {
            let value: f64 = text.parse().map_err(|_| refusal())?;
            return Ok(match self.size {
                2 => f16::from_f64(value).to_ne_bytes().into(),
                4 => (value as f32).to_ne_bytes().into(),
                _ => value.to_ne_bytes().into(),
            });
        }
        // Hexadecimal gives the bits, whatever the class.
        let (value, range) = match (text.strip_prefix("0x"), self.class) {
            (Some(digits), _) => (i128::from_str_radix(digits, 16), 0..1 << bits),
            (None, Class::Signed) => (text.parse(), -1 << (bits - 1)..1 << (bits - 1)),
            (None, _) => (text.parse(), 0..1 << bits),
        };
        let value = value
            .ok()
            .filter(|value| range.contains(value))
            .ok_or_else(refusal)?;
        let mut bytes = value.to_le_bytes()[..self.size].to_vec();
        if cfg!(target_endian = "big") {
            bytes.reverse();
        }
        Ok(bytes)
    }

    /// How many representable values apart two are. Two NaNs are equal, and far from all else.
    pub fn distance(self, a: &[u8], b: &[u8]) -> u64 {
        let rank = |bytes| match self.class {
            Class::Unsigned => i128::from(self.unsigned(bytes)),
            Class::Signed => self.signed(bytes).into(),
            Class::Float => {
                let magnitude = i128::from(self.unsigned(bytes) & self.mask() >> 1);
                if self.signed(bytes) < 0 {
                    -magnitude
                } else {
                    magnitude
                }
            }
        };
        match [a, b].map(|bytes| self.to_f64(bytes).is_nan()) {
            [true, true] => 0,
            [false, false] => rank(a).abs_diff(rank(b)) as u64,
            _ => u64::MAX,
        }
    }
}

impl std::fmt::Display for Scalar {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.name())
    }
}

/// A scalar, a vector, or a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    pub scalar: Scalar,
    pub width: usize,
}

impl Element {
    pub const BYTE: Self = Self {
        scalar: u8::SCALAR,
        width: 1,
    };

    /// The type that an argument is or points to, unless it is a struct or a typedef.
    pub fn named(type_name: &str) -> Option<Self> {
        let name = type_name
            .trim_end_matches(['*', ' '])
            .replace("unsigned ", "u");
        let base = name.trim_end_matches(|c: char| c.is_ascii_digit());
        let width = match &name[base.len()..] {
            "" => 1,
            digits => digits
                .parse()
                .ok()
                .filter(|width| [2, 3, 4, 8, 16].contains(width))?,
        };
        let (_, scalar) = SCALARS.into_iter().find(|(name, _)| *name == base)?;
        Some(Self { scalar, width })
    }

    /// A pixel as it is stored. A packed one is a single integer.
    pub fn pixel(format: Format) -> Self {
        use ChannelType::*;
        let class = match format.channel_type {
            Snorm8 | Snorm16 | Sint8 | Sint16 | Sint32 => Class::Signed,
            Half | Float => Class::Float,
            _ => Class::Unsigned,
        };
        let scalar =
            Scalar::of(class, format.channel_type.size()).expect("every channel is a scalar");
        Self {
            scalar,
            width: format.pixel_size() / scalar.size,
        }
    }

    /// The bytes from one to the next in an array.
    pub fn stride(self) -> usize {
        self.scalar.size * self.width.next_power_of_two()
    }

    pub fn components(self, bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
        bytes.chunks_exact(self.scalar.size).take(self.width)
    }

    pub fn show(self, bytes: &[u8]) -> String {
        let components: Vec<String> = self
            .components(bytes)
            .map(|component| self.scalar.show(component))
            .collect();
        match self.width {
            1 => components.concat(),
            _ => format!("({})", components.join(", ")),
        }
    }
}

impl std::fmt::Display for Element {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.width {
            1 => f.write_str(self.scalar.name()),
            width => write!(f, "{}{width}", self.scalar.name()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn named(name: &str) -> Scalar {
        Element::named(name).unwrap().scalar
    }

    #[test]
    fn type_names_are_as_clang_spells_them() {
        assert_eq!(
            Element::named("unsigned short*").unwrap().to_string(),
            "ushort"
        );
        assert_eq!(Element::named("float3*").unwrap().stride(), 16);
        assert_eq!(
            [Element::named("float5"), Element::named("particle*")],
            [None; 2]
        );
    }

    #[test]
    fn floats_are_apart_by_the_values_between() {
        let apart = |a: f32, b: f32| named("float").distance(&a.to_ne_bytes(), &b.to_ne_bytes());
        assert_eq!(apart(1.0, 1.0 + f32::EPSILON), 1);
        assert_eq!(apart(-f32::from_bits(2), f32::from_bits(3)), 5);
        assert_eq!(
            [
                apart(0.0, -0.0),
                apart(f32::NAN, -f32::NAN),
                apart(f32::NAN, f32::INFINITY)
            ],
            [0, 0, u64::MAX]
        );
    }

    #[test]
    fn integers_must_fit() {
        assert_eq!(named("char").parse("0xff"), named("char").parse("-1"));
        assert_eq!(
            named("char").parse("128").unwrap_err(),
            "'128' is not a value of type char"
        );
        assert!(named("ulong").parse("-1").is_err());
    }

    proptest! {
        #![proptest_config(crate::base::seeded::seeded())]

        #[test]
        fn what_is_shown_parses_back(
            (_, scalar) in prop::sample::select(&SCALARS[..]),
            bytes: [u8; 8],
        ) {
            let bytes = &bytes[..scalar.size];
            let parsed = scalar.parse(&scalar.show(bytes)).unwrap();
            prop_assert_eq!(scalar.distance(&parsed, bytes), 0);
            prop_assert_eq!(scalar.parse(&scalar.literal(bytes)).unwrap(), bytes);
        }
    }
}
