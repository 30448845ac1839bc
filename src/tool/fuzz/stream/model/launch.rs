//! What the kernels of `source.rs` do.

use std::array::from_fn;

use super::pixel::{Pixels, Reading};
use super::Model;
use crate::core::pack_color;
use crate::tool::fuzz::stream::commands::{Argument, Grid, Launch};
use crate::tool::fuzz::stream::program::{
    sampling_mode, stir, Class, Parameter, LOGGING_ITEMS, TABLE_SIZE,
};

fn stir_each(hash: u32, values: [usize; 3]) -> u32 {
    let values = values.into_iter();
    values.fold(hash, |hash, value| stir(hash, value as u32))
}

/// A number below `count`, as `mul_hi` chooses it.
fn choose(hash: u32, count: usize) -> usize {
    ((u64::from(hash) * count as u64) >> 32) as usize
}

/// The coordinates of an element of a box, in which x changes fastest.
fn coordinates(index: usize, [width, height, _]: [usize; 3]) -> [usize; 3] {
    [
        index % width,
        index / width % height,
        index / width / height,
    ]
}

fn colour(class: Class, bits: u32) -> u32 {
    match class {
        Class::Float => (((bits & 7) as f32 - 3.0) * (1.0 / 3.0)).to_bits(),
        Class::Signed => (bits as i32 >> (bits & 24)) as u32,
        Class::Unsigned => bits >> (bits & 24),
    }
}

struct WorkItem<'a> {
    grid: &'a Grid,
    /// Its global id, without the offset.
    id: [usize; 3],
}

impl WorkItem<'_> {
    fn block(&self) -> [usize; 3] {
        let local = self.grid.local;
        local.expect("a kernel that sees its work-group is given a size")
    }

    fn group(&self) -> [usize; 3] {
        from_fn(|axis| self.id[axis] / self.block()[axis])
    }

    fn stir_ids(&self, hash: u32) -> u32 {
        let (global, block, group) = (self.grid.global, self.block(), self.group());
        let ids = [
            from_fn(|axis| self.id[axis] % block[axis]),
            group,
            // The last work-group along an axis may be smaller.
            from_fn(|axis| block[axis].min(global[axis] - group[axis] * block[axis])),
            from_fn(|axis| global[axis].div_ceil(block[axis])),
        ];
        let hash = hash.wrapping_add(self.grid.dimensions as u32);
        ids.into_iter().fold(hash, stir_each)
    }
}

impl Model<'_> {
    fn bytes_of(&mut self, object: usize) -> &mut [u8] {
        let span = self.stream.span(object);
        &mut self.contents[span.root][span.bytes]
    }

    fn dword(&mut self, object: usize, index: usize) -> &mut [u8; 4] {
        let bytes = self.bytes_of(object)[4 * index..].first_chunk_mut();
        bytes.expect("the index is within the buffer")
    }

    fn pixels(&mut self, object: usize) -> Pixels<'_> {
        Pixels {
            image: self.stream.image(object),
            bytes: self.bytes_of(object),
        }
    }

    fn hash_inputs(&mut self, launch: &Launch, item: &WorkItem<'_>) -> u32 {
        let stream = self.stream;
        let global_id = from_fn(|axis| item.id[axis] + launch.grid.offset[axis]);
        let mut hash = stir_each(launch.seed, global_id);
        let parameters = &stream.programs[launch.program].parameters;
        for (n, pair) in parameters.iter().zip(&launch.arguments).enumerate() {
            hash = match pair {
                (Parameter::Input | Parameter::Constant, &Argument::Read(object)) => {
                    let index = choose(hash, stream.objects[object].elements());
                    stir(hash, u32::from_ne_bytes(*self.dword(object, index)))
                }
                (_, &Argument::Words(words)) => words.into_iter().fold(hash, stir),
                (&Parameter::Shared(count), _) | (_, &Argument::Local(count)) => {
                    let group = stir_each(launch.seed, item.group()).wrapping_add(n as u32);
                    stir(hash, stir(group, choose(hash, count) as u32))
                }
                (&Parameter::Private(count), _) => {
                    stir(hash, hash.wrapping_add(choose(hash, count) as u32))
                }
                (&Parameter::Table(seed), _) => {
                    stir(hash, stir(seed, choose(hash, TABLE_SIZE) as u32))
                }
                (Parameter::Ids, _) => item.stir_ids(hash),
                _ => hash,
            };
        }
        hash
    }

    /// What a work-item reads from an image, or `None` if it reads nothing.
    fn read_image(&mut self, argument: Argument, index: usize, bits: [u32; 4]) -> Option<Reading> {
        let object = argument.object()?;
        let pixels = self.pixels(object);
        let size = pixels.image.size;
        let mut reading = match argument {
            Argument::Sampled(_, sampler) => {
                let goes_outside = sampling_mode(sampler) as usize >> 1;
                let cell = from_fn(|axis| {
                    let margin = (size[axis] / 4 + 1) * goes_outside;
                    choose(bits[axis], size[axis] + 2 * margin) as isize - margin as isize
                });
                pixels.sample(sampler, cell, from_fn(|axis| bits[axis] & 1 != 0))
            }
            Argument::Written { first, .. } if first + index >= size.iter().product() => {
                return None
            }
            Argument::Written { first, .. } => pixels.fetch(coordinates(first + index, size)),
            _ => pixels.fetch(from_fn(|axis| choose(bits[axis], size[axis]))),
        };
        reading.object = object;
        Some(reading)
    }

    fn write_element(&mut self, object: usize, index: usize, hash: u32, bits: [u32; 4]) {
        let Some(image) = self.stream.objects[object].image else {
            let dword = self.dword(object, index);
            *dword = stir(hash, u32::from_ne_bytes(*dword)).to_ne_bytes();
            return;
        };
        let class = Class::of(image.format);
        let pixel = pack_color(image.format, bits.map(|bits| colour(class, bits)));
        let offset = image.offset_of(coordinates(index, image.size));
        self.bytes_of(object)[offset..][..pixel.len()].copy_from_slice(&pixel);
    }

    /// No work-item reads what another writes, so they can run in turn.
    pub(super) fn launch(&mut self, launch: &Launch) {
        let stream = self.stream;
        let parameters = &stream.programs[launch.program].parameters;
        for index in 0..launch.grid.items() {
            let item = WorkItem {
                grid: &launch.grid,
                id: coordinates(index, launch.grid.global),
            };
            let hash = self.hash_inputs(launch, &item);
            let mut logged = launch.first_logged;
            for (n, (parameter, &argument)) in parameters.iter().zip(&launch.arguments).enumerate()
            {
                let bits = || from_fn(|channel| stir(hash, (4 * n + channel) as u32));
                if parameter.is_logged() && index < LOGGING_ITEMS {
                    let reading = self.read_image(argument, index, bits());
                    self.log.extend(reading.map(|it| (logged + index, it)));
                    logged += LOGGING_ITEMS;
                }
                if let Argument::Written { object, first } = argument {
                    if first + index < stream.objects[object].elements() {
                        self.write_element(object, first + index, hash, bits());
                    }
                }
            }
        }
    }
}
