//! Writes, reads, copies, fills and maps, with their boxes and pitches.

use super::Generator;
use crate::core::pack_color;
use crate::pipe::{Access, Target};
use crate::tool::fuzz::stream::commands::*;
use crate::tool::fuzz::stream::model::noise;
use crate::tool::fuzz::stream::program::Class;
use crate::tool::fuzz::stream::theme::Scale;

/// The most bytes that the gaps of a box take on the host.
const HOST_GAPS: usize = 1 << 20;

impl Generator<'_> {
    /// A box of at most `bytes`, which is often a single row.
    fn buffer_extent(&mut self, bytes: usize) -> Extent {
        if self.random.one_in(2) {
            return [self.random.part(bytes), 1, 1];
        }
        let height = self.random.size(bytes.min(40));
        let depth = self.random.size((bytes / height).min(4));
        [self.random.size(bytes / height / depth), height, depth]
    }

    /// Puts a box somewhere in `room` bytes, which are enough if it has no gaps.
    fn layout(&mut self, extent: Extent, room: usize) -> Layout {
        let [width, height, depth] = extent;
        let most_rows = room / width / depth;
        let rows = match depth > 1 && self.random.one_in(2) {
            true => height + self.random.offset((most_rows - height).min(4)),
            false => height,
        };
        let row = match height * depth > 1 && !self.random.one_in(3) {
            true => width + self.random.offset(room / rows / depth - width),
            false => width,
        };
        let mut layout = Layout {
            offset: 0,
            strides: [row, row * rows],
        };
        layout.offset = self.random.offset(room - layout.end(extent));
        layout
    }

    fn host_layout(&mut self, object: usize, extent: Extent) -> Layout {
        let rows = extent[1] * extent[2];
        let gaps = match self.theme.scale {
            Scale::Large if self.random.one_in(2) => HOST_GAPS,
            _ => rows * self.random.offset(100),
        };
        let mut layout = self.layout(extent, rows * extent[0] + gaps);
        layout.offset = self.random.offset(17);
        // Only a buffer's slice pitch must be a whole number of rows.
        if self.stream.objects[object].image.is_some() && self.random.one_in(4) {
            layout.strides[1] += self.random.size(64);
        }
        layout
    }

    /// A box that fits an object. For an image, it has at most `most` pixels along each axis.
    fn extent_in(&mut self, object: usize, most: [usize; 3]) -> Extent {
        let Some(image) = self.stream.objects[object].image else {
            return self.buffer_extent(self.stream.objects[object].size);
        };
        image.extent([0, 1, 2].map(|axis| self.random.part(image.size[axis].min(most[axis]))))
    }

    fn place(&mut self, object: usize, extent: Extent) -> Place {
        let Object { size, image, .. } = self.stream.objects[object];
        let Some(image) = image else {
            return Place::Bytes(object, self.layout(extent, size));
        };
        let pixels = [extent[0] / image.format.pixel_size(), extent[1], extent[2]];
        let origin = [0, 1, 2].map(|axis| self.random.offset(image.size[axis] - pixels[axis]));
        Place::Pixels(object, origin)
    }

    fn any_box(&mut self, object: usize) -> (Place, Extent) {
        let extent = self.extent_in(object, [usize::MAX; 3]);
        (self.place(object, extent), extent)
    }

    /// A box of an image, or some whole units in a row in a buffer.
    fn box_without_pitches(&mut self, object: usize, unit: usize) -> (Place, Extent) {
        let Object { size, image, .. } = self.stream.objects[object];
        if image.is_some() {
            return self.any_box(object);
        }
        let count = self.random.part(size / unit);
        let extent = [unit * count, 1, 1];
        let layout = Layout {
            offset: unit * self.random.offset(size / unit - count),
            ..Layout::tight(extent)
        };
        (Place::Bytes(object, layout), extent)
    }

    /// Drivers look for a pattern that is zero or repeats a shorter one, so many nearly do.
    fn pattern(&mut self, length: usize) -> Vec<u8> {
        let pattern = noise(self.random.dword().into(), length);
        if self.random.one_in(3) {
            return pattern;
        }
        let period = self.random.pick(&[1, 2, 4, 4, 4, 8]).min(length);
        let mut nearly = match self.random.one_in(4) {
            true => vec![0; length],
            false => pattern[..period].repeat(length / period),
        };
        if !self.random.one_in(4) {
            let index = self.random.offset(length - 1);
            nearly[index] = !pattern[index];
        }
        nearly
    }

    pub fn fill(&mut self, object: usize) -> Command {
        let Object { size, image, .. } = self.stream.objects[object];
        let pattern = match image {
            Some(image) => {
                let colour = [(); 4].map(|()| match Class::of(image.format) {
                    Class::Float => (self.random.below(1400) as f32 / 1024.0 - 0.25).to_bits(),
                    _ => (self.random.dword() as i32 >> (8 * self.random.below(4))) as u32,
                });
                pack_color(image.format, colour)
            }
            None => {
                let length = 1 << self.random.below(size.min(128).ilog2() as usize + 1);
                self.pattern(length)
            }
        };
        let (to, extent) = self.box_without_pitches(object, pattern.len());
        Command::Fill {
            to,
            extent,
            pattern,
        }
    }

    fn overlap(&self, a: Place, b: Place, extent: Extent) -> bool {
        let [(a_root, a), (b_root, b)] = [a, b].map(|place| self.stream.locate(place));
        if a_root != b_root {
            return false;
        }
        let mut rows = Vec::from_iter(a.rows(extent).chain(b.rows(extent)));
        rows.sort_by_key(|row| row.start);
        rows.windows(2).any(|pair| pair[0].end > pair[1].start)
    }

    /// Two boxes of one extent, one in `object` and one in another object that suits it, or in the
    /// same. They may overlap.
    fn two_boxes(&mut self, object: usize) -> ([Place; 2], Extent) {
        let Some(image) = self.stream.objects[object].image else {
            let other = self.any_buffer();
            let [own_size, other_size] = [object, other].map(|it| self.stream.objects[it].size);
            let extent = self.buffer_extent(own_size.min(other_size));
            return ([object, other].map(|it| self.place(it, extent)), extent);
        };

        if self.random.one_in(3) {
            let (place, extent) = self.any_box(object);
            let bytes = extent.iter().product::<usize>();
            let size = self.buffer_size().max(bytes);
            let buffer = self.buffer_that(size, |stream, it| stream.objects[it].size >= bytes);
            let layout = Layout {
                offset: self.random.offset(self.stream.objects[buffer].size - bytes),
                ..Layout::tight(extent)
            };
            return ([place, Place::Bytes(buffer, layout)], extent);
        }
        let has_format =
            |&&(format, _, access): &&_| (format, access) == (image.format, Access::Read);
        let targets = self.limits.images.iter().filter(has_format);
        let target = match self.random.any(targets.map(|kind| kind.1)) {
            Some(target) if self.random.one_in(2) => Some(target),
            Some(_) => Some(image.target),
            None => None,
        };
        let has_format = |&target: &Target| {
            self.formats(target, Access::Read)
                .any(|it| it == image.format)
        };
        let other = match target.filter(has_format) {
            Some(target) => {
                self.image_that(target, Access::Read, |it| it == image.format, |_, _| true)
            }
            None => object,
        };
        let mut most = self.stream.image(other).size;
        // OpenCL would copy the layers of a 1D array to another image's rows.
        let is_1d_array = |it: usize| self.stream.image(it).target == Target::Texture1dArray;
        if is_1d_array(object) != is_1d_array(other) {
            most[1..].fill(1);
        }
        let extent = self.extent_in(object, most);
        ([object, other].map(|it| self.place(it, extent)), extent)
    }

    /// A copy whose first box is in `object`, in either direction.
    fn copy(&mut self, object: usize, is_destination: bool) -> Command {
        loop {
            let ([own, other], extent) = self.two_boxes(object);
            if !self.overlap(own, other, extent) {
                let (from, to) = if is_destination {
                    (other, own)
                } else {
                    (own, other)
                };
                return Command::Copy { from, to, extent };
            }
        }
    }

    pub fn copy_to(&mut self, object: usize) -> Command {
        self.copy(object, true)
    }

    fn map(&mut self, object: usize, access: Access) -> Command {
        let (at, extent) = self.box_without_pitches(object, 1);
        Command::Map {
            at,
            extent,
            access,
            seed: self.random.dword(),
            unmapping_queue: self.any_queue(),
        }
    }

    /// A transfer that changes an object.
    pub fn transfer_to(&mut self, object: usize) -> Command {
        match self.random.below(7) {
            0 | 1 => self.fill(object),
            2 | 3 => self.copy_to(object),
            4 => {
                let access = self.random.pick(&[Access::Write, Access::ReadWrite]);
                self.map(object, access)
            }
            _ => {
                let (to, extent) = self.any_box(object);
                Command::Write {
                    to,
                    extent,
                    host: self.host_layout(object, extent),
                    seed: self.random.dword(),
                }
            }
        }
    }

    /// Any transfer to or from an object.
    pub fn transfer(&mut self, object: usize) -> Command {
        match self.random.below(12) {
            0 => self.map(object, Access::Read),
            1 => self.copy(object, false),
            2..=4 => {
                let (from, extent) = self.any_box(object);
                let host = self.host_layout(object, extent);
                Command::Read { from, extent, host }
            }
            _ => self.transfer_to(object),
        }
    }
}
