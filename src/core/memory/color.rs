//! A fill colour as one pixel of an image.

use crate::base::fenv;
use crate::pipe::{ChannelType, Format};

fn to_srgb(linear: f32) -> f32 {
    if linear < 0.003_130_8 {
        12.92 * linear
    } else {
        1.055 * linear.powf(1.0 / 2.4) - 0.055
    }
}

fn unorm(value: f32, bits: u32) -> u32 {
    (value.clamp(0.0, 1.0) * ((1u32 << bits) - 1) as f32).round_ties_even() as u32
}

/// `color` is red, green, blue and alpha: the bits of floats, or integers for an integer format.
/// The conversions are those of `write_imagef` and its siblings.
pub(crate) fn pack_color(format: Format, color: [u32; 4]) -> Vec<u8> {
    fenv::with_default(|| pack(format, color))
}

fn pack(format: Format, color: [u32; 4]) -> Vec<u8> {
    use ChannelType::*;
    let channel = |letter: char| color["RGBA".find(letter).unwrap_or(0)];
    let size = format.channel_type.size();
    let encode = |value: u32| match size {
        1 => vec![value as u8],
        2 => (value as u16).to_ne_bytes().to_vec(),
        _ => value.to_ne_bytes().to_vec(),
    };

    if let Some(fields) = format.packing() {
        let field = |letter, bits| {
            if letter == 'X' {
                0
            } else {
                unorm(f32::from_bits(channel(letter)), bits)
            }
        };
        return encode(fields.iter().rev().fold(0, |pixel, &(letter, bits)| {
            pixel << bits | field(letter, bits)
        }));
    }

    let bits = size as u32 * 8;
    let signed_max = i32::MAX >> (32 - bits);
    let unsigned_max = u32::MAX >> (32 - bits);
    let convert = |letter: char| {
        let raw = channel(letter);
        let float = f32::from_bits(raw);
        match format.channel_type {
            Unorm8 if format.order.is_srgb() && letter != 'A' => unorm(to_srgb(float), bits),
            Unorm8 | Unorm16 => unorm(float, bits),
            Snorm8 | Snorm16 => {
                (float.clamp(-1.0, 1.0) * signed_max as f32).round_ties_even() as i32 as u32
            }
            Sint8 | Sint16 | Sint32 => (raw as i32).clamp(-signed_max - 1, signed_max) as u32,
            Uint8 | Uint16 | Uint32 => raw.min(unsigned_max),
            Half => half::f16::from_f32(float).to_bits().into(),
            _ => raw,
        }
    };
    format
        .order
        .letters()
        .chars()
        .map(convert)
        .flat_map(encode)
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipe::ChannelOrder::*;

    #[test]
    fn colours_are_ordered_rounded_and_saturated() {
        let color = [1.5f32, 0.5, 0.0, 0.2].map(f32::to_bits);
        assert_eq!(
            pack_color(Format::new(Bgra, ChannelType::Unorm8), color),
            [0, 128, 255, 51]
        );
        assert_eq!(
            pack_color(Format::new(Srgba, ChannelType::Unorm8), color),
            [255, 188, 0, 51]
        );
        assert_eq!(
            pack_color(Format::new(Rgb, ChannelType::Unorm565), color),
            0xfc00u16.to_ne_bytes()
        );
        assert_eq!(
            pack_color(
                Format::new(Rg, ChannelType::Sint8),
                [-300i32 as u32, 300, 0, 0]
            ),
            [0x80, 0x7f]
        );
    }
}
