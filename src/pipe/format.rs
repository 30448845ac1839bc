//! Image formats, in OpenCL's terms.

use serde::{Deserialize, Serialize};

macro_rules! cl_enum {
    ($(#[$attribute:meta])* $name:ident { $($variant:ident = $code:literal,)* }) => {
        $(#[$attribute])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        #[expect(missing_docs, reason = "OpenCL's own names")]
        pub enum $name {
            $($variant = $code,)*
        }

        impl $name {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant,)*];

            pub(crate) fn from_code(code: u32) -> Option<Self> {
                Self::ALL.iter().copied().find(|&value| value as u32 == code)
            }
        }
    };
}

cl_enum! {
    /// Which channels a pixel has, in the order of memory. The values are OpenCL's.
    ChannelOrder {
        R = 0x10B0,
        A = 0x10B1,
        Rg = 0x10B2,
        Ra = 0x10B3,
        Rgb = 0x10B4,
        Rgba = 0x10B5,
        Bgra = 0x10B6,
        Argb = 0x10B7,
        Intensity = 0x10B8,
        Luminance = 0x10B9,
        Rx = 0x10BA,
        Rgx = 0x10BB,
        Rgbx = 0x10BC,
        Depth = 0x10BD,
        Srgb = 0x10BF,
        Srgbx = 0x10C0,
        Srgba = 0x10C1,
        Sbgra = 0x10C2,
        Abgr = 0x10C3,
    }
}

cl_enum! {
    /// How a channel, or a whole packed pixel, is stored. The values are OpenCL's.
    ChannelType {
        Snorm8 = 0x10D0,
        Snorm16 = 0x10D1,
        Unorm8 = 0x10D2,
        Unorm16 = 0x10D3,
        Unorm565 = 0x10D4,
        Unorm555 = 0x10D5,
        Unorm101010 = 0x10D6,
        Sint8 = 0x10D7,
        Sint16 = 0x10D8,
        Sint32 = 0x10D9,
        Uint8 = 0x10DA,
        Uint16 = 0x10DB,
        Uint32 = 0x10DC,
        Half = 0x10DD,
        Float = 0x10DE,
        Unorm1010102 = 0x10E0,
        Unorm2101010 = 0x10E5,
    }
}

impl ChannelOrder {
    /// One letter for each stored channel: `R`, `G`, `B`, `A`, `I`, `L`, or `X` for padding.
    pub(crate) fn letters(self) -> &'static str {
        match self {
            Self::R | Self::Depth => "R",
            Self::A => "A",
            Self::Rg => "RG",
            Self::Ra => "RA",
            Self::Rgb | Self::Srgb => "RGB",
            Self::Rgba | Self::Srgba => "RGBA",
            Self::Bgra | Self::Sbgra => "BGRA",
            Self::Argb => "ARGB",
            Self::Abgr => "ABGR",
            Self::Intensity => "I",
            Self::Luminance => "L",
            Self::Rx => "RX",
            Self::Rgx => "RGX",
            Self::Rgbx | Self::Srgbx => "RGBX",
        }
    }

    #[cfg(any(feature = "mesa", feature = "tool"))]
    pub(crate) fn has_alpha(self) -> bool {
        self.letters().contains(['A', 'I'])
    }

    pub(crate) fn is_srgb(self) -> bool {
        matches!(self, Self::Srgb | Self::Srgbx | Self::Srgba | Self::Sbgra)
    }
}

impl ChannelType {
    /// For a packed type, the width of each field, from the most significant down.
    fn field_bits(self) -> Option<&'static [u32]> {
        match self {
            Self::Unorm565 => Some(&[5, 6, 5]),
            Self::Unorm555 => Some(&[1, 5, 5, 5]),
            Self::Unorm101010 | Self::Unorm2101010 => Some(&[2, 10, 10, 10]),
            Self::Unorm1010102 => Some(&[10, 10, 10, 2]),
            _ => None,
        }
    }

    /// The bytes of one channel, or of the whole pixel for a packed type.
    pub(crate) fn size(self) -> usize {
        use ChannelType::*;
        match self {
            Snorm8 | Unorm8 | Sint8 | Uint8 => 1,
            Snorm16 | Unorm16 | Sint16 | Uint16 | Half | Unorm565 | Unorm555 => 2,
            Sint32 | Uint32 | Float | Unorm101010 | Unorm1010102 | Unorm2101010 => 4,
        }
    }
}

/// An image format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Format {
    /// Which channels there are.
    pub order: ChannelOrder,
    /// How each is stored.
    pub channel_type: ChannelType,
}

impl Format {
    /// Pairs an order with a type.
    pub const fn new(order: ChannelOrder, channel_type: ChannelType) -> Self {
        Self {
            order,
            channel_type,
        }
    }

    /// The bytes of one pixel.
    pub fn pixel_size(self) -> usize {
        let channels = if self.channel_type.field_bits().is_some() {
            1
        } else {
            self.order.letters().len()
        };
        channels * self.channel_type.size()
    }

    /// For a packed format, each field's letter and width, from the least significant up. OpenCL
    /// lists the channels in the opposite order, and what is left over at the top is padding.
    pub(crate) fn packing(self) -> Option<Vec<(char, u32)>> {
        let letters = self
            .order
            .letters()
            .trim_end_matches('X')
            .chars()
            .rev()
            .chain(['X']);
        Some(
            letters
                .zip(self.channel_type.field_bits()?.iter().rev().copied())
                .collect(),
        )
    }

    /// Whether OpenCL allows this order with this type.
    pub(crate) fn is_valid(self) -> bool {
        use ChannelOrder::*;
        use ChannelType::*;
        match (self.order, self.channel_type) {
            (order, Unorm565 | Unorm555 | Unorm101010) => matches!(order, Rgb | Rgbx),
            (order, Unorm1010102) => order == Rgba,
            (order, Unorm2101010) => matches!(order, Rgba | Bgra | Argb | Abgr),
            (Rgb | Rgbx, _) => false,
            (Intensity | Luminance, kind) => {
                matches!(kind, Unorm8 | Unorm16 | Snorm8 | Snorm16 | Half | Float)
            }
            (Depth, kind) => matches!(kind, Unorm16 | Float),
            (Argb | Bgra | Abgr, kind) => kind.size() == 1,
            (Srgb | Srgbx | Srgba | Sbgra, kind) => kind == Unorm8,
            _ => true,
        }
    }

    /// Every valid format.
    pub(crate) fn all() -> impl Iterator<Item = Self> {
        let with_types = |&order| {
            ChannelType::ALL
                .iter()
                .map(move |&kind| Self::new(order, kind))
        };
        ChannelOrder::ALL
            .iter()
            .flat_map(with_types)
            .filter(|format| format.is_valid())
    }
}
