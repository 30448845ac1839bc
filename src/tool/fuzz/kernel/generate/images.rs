//! Reads of several images through several samplers, and writes to the canvas.

use super::super::images::Image;
use super::super::tree::*;
use super::super::types::Type;
use super::{Generator, Mix};
use crate::pipe::{Addressing, Sampler};

pub const IMAGES: &Mix = &[(16, Generator::read_image), (2, Generator::paint)];

const COLOUR: Type = Type::UINT.with_width(4);

impl Generator {
    pub(super) fn add_images(&mut self) {
        self.declared.has_canvas = self.declared.target.has_canvas;
        for _ in 0..3 {
            let Some(kind) = self.any(self.declared.target.readable_images.clone()) else {
                return;
            };
            let lengths = match kind.can_be_filtered() && self.chance(80) {
                true => [2, 4, 8],
                false => [1, 3, 5],
            };
            let has_axis = |axis| kind.shape().axes.contains(&axis);
            let size = [0, 1, 2].map(|axis| {
                if has_axis(axis) {
                    self.one_of(&lengths)
                } else {
                    1
                }
            });
            let seed = self.rng.u32(..);
            self.declared.images.push(Image { kind, size, seed });

            use Addressing::{Clamp, ClampToEdge, MirroredRepeat, Repeat};
            let addressing =
                self.one_of(&[Addressing::None, ClampToEdge, Clamp, Repeat, MirroredRepeat]);
            let state = Sampler {
                normalized: matches!(addressing, Repeat | MirroredRepeat) || self.chance(30),
                addressing,
                linear: lengths[0] == 2 && addressing != Addressing::None && self.chance(70),
            };
            let is_inline = self.chance(50);
            self.declared.samplers.push(SamplerUse { state, is_inline });
        }
    }

    fn read_image(&mut self) -> Block {
        let Some(number) = self
            .any(0..self.declared.images.len())
            .filter(|_| self.scope.is_in_kernel)
        else {
            return Vec::new();
        };
        let image = self.declared.images[number].clone();
        // Only then are the weights of a linear filter exact.
        let may_filter =
            image.kind.can_be_filtered() && image.size.iter().all(|it| it.is_power_of_two());
        let samplers = self.declared.samplers.iter().map(|it| it.state).enumerate();
        let samplers = Vec::from_iter(samplers.filter(|(_, state)| may_filter || !state.linear));
        let (sampler, state) = self.any(samplers).filter(|_| self.chance(80)).unzip();
        let coordinate =
            |&axis: &usize| self.index(image.size[axis] + 2 * image.margin(axis, state));
        let texel = Texel {
            image: number,
            sampler,
            coordinates: image.kind.shape().axes.iter().map(coordinate).collect(),
            has_float_coordinates: state
                .is_some_and(|it| it.normalized || it.linear || self.chance(50)),
        };
        let colour = Value {
            ty: COLOUR,
            kind: Kind::Texel(texel.into()),
        };
        // A back end may fetch only the channels that are used.
        let value = match self.chance(50) {
            true => colour.component(self.below(4)),
            false => colour,
        };
        self.emit(value)
    }

    fn paint(&mut self) -> Block {
        match self.declared.has_canvas && self.scope.is_in_kernel {
            true => vec![Statement::Paint(self.variable(COLOUR))],
            false => Vec::new(),
        }
    }
}
