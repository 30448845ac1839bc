//! The images that generated kernels read, and what a sampler finds in them.
//!
//! Every read has an exact result. Coordinates are at the centre of a pixel, or halfway between
//! pixels for a linear filter, and a kernel scales what it reads to an integer.

use bytemuck::bytes_of;
use half::f16;
use serde::{Deserialize, Serialize};

use crate::pipe::ChannelOrder::{Bgra, Rg, Rgba, R};
use crate::pipe::ChannelType::{Float, Half, Sint16, Uint32, Uint8, Unorm8};
use crate::pipe::{Addressing, Format, Sampler, Target};

pub struct Shape {
    pub target: Target,
    pub c_type: &'static str,
    /// The axis of each coordinate.
    pub axes: &'static [usize],
}

#[rustfmt::skip]
static SHAPES: [Shape; 5] = [
    Shape { target: Target::Texture2d, c_type: "image2d_t", axes: &[0, 1] },
    Shape { target: Target::Texture3d, c_type: "image3d_t", axes: &[0, 1, 2] },
    Shape { target: Target::Texture1d, c_type: "image1d_t", axes: &[0] },
    Shape { target: Target::Texture1dArray, c_type: "image1d_array_t", axes: &[0, 2] },
    Shape { target: Target::Texture2dArray, c_type: "image2d_array_t", axes: &[0, 1, 2] },
];

const FORMATS: [Format; 9] = [
    Format::new(Rgba, Uint32),
    Format::new(Rgba, Uint8),
    Format::new(Rgba, Sint16),
    Format::new(R, Uint32),
    Format::new(Rgba, Unorm8),
    Format::new(Bgra, Unorm8),
    Format::new(Rgba, Float),
    Format::new(R, Float),
    Format::new(Rg, Half),
];

/// A shape and a format.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Kind {
    shape: usize,
    format: usize,
}

/// The image in which each work-item may write a pixel.
pub const CANVAS: Kind = Kind {
    shape: 0,
    format: 0,
};

impl Kind {
    pub fn all() -> impl Iterator<Item = Self> {
        let formats = |shape| (0..FORMATS.len()).map(move |format| Self { shape, format });
        (0..SHAPES.len()).flat_map(formats)
    }

    pub fn shape(self) -> &'static Shape {
        &SHAPES[self.shape]
    }

    pub fn format(self) -> Format {
        FORMATS[self.format]
    }

    /// Whether an axis counts the layers of an array, which no sampler applies to.
    pub fn is_layer(self, axis: usize) -> bool {
        axis == 2 && self.shape().target != Target::Texture3d
    }

    pub fn can_be_filtered(self) -> bool {
        matches!(self.format().channel_type, Float | Half)
    }

    /// The end of the name of the function that reads it.
    pub fn accessor(self) -> &'static str {
        match self.format().channel_type {
            Uint8 | Uint32 => "ui",
            Sint16 => "i",
            _ => "f",
        }
    }

    /// What a kernel multiplies a channel by. An average of eight floats is then a whole number.
    pub fn scale(self) -> i32 {
        match self.format().channel_type {
            Unorm8 => 255,
            Float | Half => 8,
            _ => 1,
        }
    }
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub kind: Kind,
    pub size: [usize; 3],
    pub seed: u32,
}

/// The pixel that a coordinate selects, or `None` for the border.
fn wrap(coordinate: i32, size: i32, addressing: Addressing) -> Option<i32> {
    match addressing {
        Addressing::None | Addressing::Clamp => {
            (0..size).contains(&coordinate).then_some(coordinate)
        }
        Addressing::ClampToEdge => Some(coordinate.clamp(0, size - 1)),
        Addressing::Repeat => Some(coordinate.rem_euclid(size)),
        Addressing::MirroredRepeat => {
            let folded = coordinate.rem_euclid(2 * size);
            Some(folded.min(2 * size - 1 - folded))
        }
    }
}

impl Image {
    /// A channel of a pixel, both in the order of memory, as it is after scaling.
    fn stored(&self, pixel: usize, channel: usize) -> i32 {
        let number = self.seed.wrapping_add((4 * pixel + channel) as u32);
        let noise = number.wrapping_mul(0x9e37_79b1) as i32;
        match self.kind.format().channel_type {
            Uint8 | Unorm8 => noise >> 24 & 0xff,
            Sint16 => noise >> 16,
            Float | Half => (noise >> 27) * self.kind.scale(),
            _ => noise,
        }
    }

    pub fn bytes(&self) -> Vec<u8> {
        let format = self.kind.format();
        let mut bytes = Vec::new();
        for pixel in 0..self.size.iter().product() {
            for channel in 0..format.order.letters().len() {
                let value = self.stored(pixel, channel);
                let real = (value / self.kind.scale()) as f32;
                match format.channel_type {
                    Uint8 | Unorm8 => bytes.push(value as u8),
                    Sint16 => bytes.extend(bytes_of(&(value as i16))),
                    Half => bytes.extend(bytes_of(&f16::from_f32(real))),
                    Float => bytes.extend(bytes_of(&real)),
                    _ => bytes.extend(bytes_of(&value)),
                }
            }
        }
        bytes
    }

    fn nearest(&self, position: [i32; 3], addressing: Addressing, component: usize) -> i32 {
        let letters = self.kind.format().order.letters();
        let Some(channel) = letters.find(['R', 'G', 'B', 'A'][component]) else {
            return if component == 3 { self.kind.scale() } else { 0 };
        };
        let pixel = (0..3).rev().try_fold(0, |outer, axis| {
            let size = self.size[axis] as i32;
            Some(outer * size + wrap(position[axis], size, addressing)?)
        });
        pixel.map_or(0, |pixel| self.stored(pixel as usize, channel))
    }

    /// A linear filter gives the average of this pixel and the next along each axis.
    pub fn read(&self, position: [i32; 3], sampler: Option<Sampler>, component: usize) -> i32 {
        let mut corners = vec![position];
        if sampler.is_some_and(|sampler| sampler.linear) {
            let axes = self.kind.shape().axes.iter();
            for &axis in axes.filter(|&&axis| !self.kind.is_layer(axis)) {
                let count = corners.len();
                corners.extend_from_within(..);
                corners[count..].iter_mut().for_each(|next| next[axis] += 1);
            }
        }
        let addressing = sampler.map_or(Addressing::None, |sampler| sampler.addressing);
        let read = |&corner| self.nearest(corner, addressing, component);
        corners.iter().map(read).sum::<i32>() / corners.len() as i32
    }

    /// How far outside the image a kernel reads, at each end of an axis.
    pub fn margin(&self, axis: usize, sampler: Option<Sampler>) -> usize {
        match sampler.map(|sampler| sampler.addressing) {
            None | Some(Addressing::None) => 0,
            _ if self.kind.is_layer(axis) => 0,
            Some(Addressing::Clamp | Addressing::ClampToEdge) => 2,
            _ => self.size[axis] + 1,
        }
    }
}
