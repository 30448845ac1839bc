//! What a kernel reads from an image, by the OpenCL specification's chapter on addressing,
//! filtering and conversion.

use std::array::from_fn;

use crate::pipe::{Addressing, ByteOrder, ChannelType, Format, Sampler, Target};
use crate::tool::fuzz::stream::commands::Image;
use crate::tool::fuzz::stream::program::Class;

/// OpenCL does not bound the error of a linear filter. This is a share of the greatest value that
/// is filtered, and is far below what a wrong pixel or weight causes.
const FILTER_ERROR: f64 = 0.03;
/// Half of the widest step between two sRGB values is less than this.
const SRGB_ERROR: f64 = 0.005;

/// A channel's value, and how far from it a driver may be. An infinite error allows anything.
#[derive(Clone, Copy)]
struct Channel {
    value: f64,
    error: f64,
}

const UNDEFINED: Channel = Channel {
    value: 0.0,
    error: f64::INFINITY,
};

impl Channel {
    fn exactly(value: f64) -> Self {
        Self { value, error: 0.0 }
    }

    /// Within a quarter of a step.
    fn normalized(level: f64, steps: u64) -> Self {
        Self {
            value: (level / steps as f64).max(-1.0),
            error: 0.25 / steps as f64,
        }
    }

    /// A driver may flush what is below the least normal value.
    fn float(value: f64, least_normal: f64) -> Self {
        match value.abs() {
            size if size < least_normal => Self {
                value,
                error: least_normal,
            },
            size if size.is_finite() => Self::exactly(value),
            _ => UNDEFINED,
        }
    }
}

fn from_srgb(value: f64) -> f64 {
    if value <= 0.04045 {
        value / 12.92
    } else {
        ((value + 0.055) / 1.055).powf(2.4)
    }
}

fn decode(format: Format, letter: char, raw: u64, bits: u32) -> Channel {
    use ChannelType::*;
    let signed = ((raw << (64 - bits)) as i64 >> (64 - bits)) as f64;
    let greatest = (1 << bits) - 1;
    match format.channel_type {
        Unorm8 if format.order.is_srgb() && letter != 'A' => Channel {
            value: from_srgb(raw as f64 / 255.0),
            error: SRGB_ERROR,
        },
        Snorm8 | Snorm16 => Channel::normalized(signed, greatest / 2),
        Sint8 | Sint16 | Sint32 => Channel::exactly(signed),
        Uint8 | Uint16 | Uint32 => Channel::exactly(raw as f64),
        Half => Channel::float(
            half::f16::from_bits(raw as u16).into(),
            half::f16::MIN_POSITIVE.into(),
        ),
        Float => Channel::float(f32::from_bits(raw as u32).into(), f32::MIN_POSITIVE.into()),
        _ => Channel::normalized(raw as f64, greatest),
    }
}

/// A pixel's red, green, blue and alpha.
fn unpack(format: Format, pixel: &[u8]) -> [Channel; 4] {
    let mut colour = [0.0, 0.0, 0.0, 1.0].map(Channel::exactly);
    let mut set = |letter, raw, bits| {
        let channels = match letter {
            'R' => 0..1,
            'G' => 1..2,
            'B' => 2..3,
            'A' => 3..4,
            'L' => 0..3,
            _ => 0..4,
        };
        colour[channels].fill(decode(format, letter, raw, bits));
    };
    if let Some(fields) = format.packing() {
        let mut rest = ByteOrder::HOST.decode(pixel);
        for (letter, bits) in fields {
            set(letter, rest & ((1 << bits) - 1), bits);
            rest >>= bits;
        }
    } else {
        let size = format.channel_type.size();
        for (letter, bytes) in format.order.letters().chars().zip(pixel.chunks(size)) {
            set(letter, ByteOrder::HOST.decode(bytes), 8 * size as u32);
        }
    }
    colour
}

/// What a work-item must have read.
#[derive(Clone)]
pub struct Reading {
    pub object: usize,
    /// The coordinates, in pixels.
    pub at: [f64; 3],
    class: Class,
    colour: [Channel; 4],
}

impl Reading {
    /// Gives what was read and what should have been, unless they agree.
    pub fn mismatch(&self, bits: [u32; 4]) -> Option<[String; 2]> {
        let actual = bits.map(|bits| match self.class {
            Class::Float => f32::from_bits(bits).into(),
            Class::Signed => f64::from(bits as i32),
            Class::Unsigned => f64::from(bits),
        });
        let agrees = |(actual, expected): (&f64, &Channel)| {
            expected.error.is_infinite() || (actual - expected.value).abs() <= expected.error
        };
        let show = |values: [f64; 4]| match self.class {
            Class::Float => format!("{:?}", values.map(|value| value as f32)),
            _ => format!("{:?}", values.map(|value| value as i64)),
        };
        let all_agree = actual.iter().zip(&self.colour).all(agrees);
        (!all_agree).then(|| [show(actual), show(self.colour.map(|it| it.value))])
    }
}

pub struct Pixels<'a> {
    pub image: Image,
    pub bytes: &'a [u8],
}

impl Pixels<'_> {
    fn colour(&self, at: [usize; 3]) -> [Channel; 4] {
        let format = self.image.format;
        let start = self.image.offset_of(at);
        unpack(format, &self.bytes[start..start + format.pixel_size()])
    }

    fn reading(&self, at: [f64; 3], colour: [Channel; 4]) -> Reading {
        Reading {
            object: 0,
            at,
            class: Class::of(self.image.format),
            colour,
        }
    }

    pub fn fetch(&self, at: [usize; 3]) -> Reading {
        self.reading(at.map(|it| it as f64), self.colour(at))
    }

    /// How many axes a sampler wraps and filters. A layer of an array is only clamped.
    fn filtered_axes(&self) -> usize {
        match self.image.target {
            Target::Buffer | Target::Texture1d | Target::Texture1dArray => 1,
            Target::Texture2d | Target::Texture2dArray => 2,
            Target::Texture3d => 3,
        }
    }

    /// The pixel that an index stands for along an axis, unless it stays outside the image.
    fn wrap(&self, addressing: Addressing, axis: usize, index: isize) -> Option<usize> {
        let size = self.image.size[axis] as isize;
        let inside = match addressing {
            _ if axis >= self.filtered_axes() => index.clamp(0, size - 1),
            _ if (0..size).contains(&index) => index,
            Addressing::None | Addressing::Clamp => return None,
            Addressing::ClampToEdge => index.clamp(0, size - 1),
            Addressing::Repeat => index.rem_euclid(size),
            Addressing::MirroredRepeat => {
                let index = index.rem_euclid(2 * size);
                index.min(2 * size - 1 - index)
            }
        };
        Some(inside as usize)
    }

    /// The colour of a pixel that may lie outside the image.
    fn addressed(&self, addressing: Addressing, cell: [isize; 3]) -> [Channel; 4] {
        match from_fn(|axis| self.wrap(addressing, axis, cell[axis])) {
            [Some(x), Some(y), Some(z)] => self.colour([x, y, z]),
            _ if addressing == Addressing::None => [UNDEFINED; 4],
            _ => {
                let has_alpha = self.image.format.order.has_alpha();
                [0.0, 0.0, 0.0, if has_alpha { 0.0 } else { 1.0 }].map(Channel::exactly)
            }
        }
    }

    /// The pixels that a linear filter reads along an axis, with their weights.
    fn taps(
        &self,
        addressing: Addressing,
        axis: usize,
        index: isize,
        is_late: bool,
    ) -> Vec<(isize, f64)> {
        let mut taps = vec![
            (index, 0.75),
            (if is_late { index + 1 } else { index - 1 }, 0.25),
        ];
        // Where both are the first pixel, gallivm clamps the coordinate instead. It then reads the
        // second with no weight, which spoils the result only if that is not finite.
        if taps
            .iter()
            .all(|tap| self.wrap(addressing, axis, tap.0) == Some(0))
        {
            taps.push((1, 0.0));
        }
        taps
    }

    /// Samples a quarter of the way through a pixel, or three quarters along the axes `is_late`.
    pub fn sample(&self, sampler: Sampler, cell: [isize; 3], is_late: [bool; 3]) -> Reading {
        let axes = self.filtered_axes();
        let at = from_fn(|axis| match axis < axes {
            true => cell[axis] as f64 + if is_late[axis] { 0.75 } else { 0.25 },
            false => cell[axis].clamp(0, self.image.size[axis] as isize - 1) as f64,
        });
        if !sampler.linear {
            return self.reading(at, self.addressed(sampler.addressing, cell));
        }

        let mut taps = vec![(cell, 1.0)];
        for axis in 0..axes {
            let along = self.taps(sampler.addressing, axis, cell[axis], is_late[axis]);
            let spread = |(cell, weight): ([isize; 3], f64)| {
                along.iter().map(move |&(index, share)| {
                    let mut cell = cell;
                    cell[axis] = index;
                    (cell, weight * share)
                })
            };
            taps = taps.into_iter().flat_map(spread).collect();
        }
        let mut colour = [Channel::exactly(0.0); 4];
        let is_normalized = !matches!(
            self.image.format.channel_type,
            ChannelType::Half | ChannelType::Float
        );
        let mut greatest = [f64::from(u8::from(is_normalized)); 4];
        for (cell, weight) in taps {
            let channels = self.addressed(sampler.addressing, cell);
            for (index, channel) in channels.into_iter().enumerate() {
                colour[index].value += weight * channel.value;
                colour[index].error = colour[index].error.max(channel.error);
                greatest[index] = greatest[index].max(channel.value.abs());
            }
        }
        for (channel, greatest) in colour.iter_mut().zip(greatest) {
            // The difference of two such values overflows, and a share of a tiny one is flushed.
            let overflows = greatest > f64::from(f32::MAX) / 2.0;
            channel.error += match overflows {
                true => f64::INFINITY,
                false => FILTER_ERROR * greatest + 8.0 * f64::from(f32::MIN_POSITIVE),
            };
        }
        self.reading(at, colour)
    }
}
