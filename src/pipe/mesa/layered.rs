//! Maps and copies of several layers of a texture, for a driver that manages only one at a time.

use super::transfer::Transfers;
use crate::pipe::{Mapping, PipeResult, Region, Resource};

/// A region's pixels, with no gaps.
pub(super) struct Gathered {
    pub bytes: Vec<u8>,
    pub strides: [usize; 2],
}

impl Transfers<'_> {
    pub fn copy_layers(&self, to: &Resource, [x, y, z]: [u32; 3], from: &Resource, region: Region) {
        for layer in 0..region.extent[2] {
            let mut one = region;
            one.origin[2] += layer;
            one.extent[2] = 1;
            self.copy_region(to, [x, y, z + layer], from, one);
        }
    }

    pub fn gather_layers(
        &self,
        texture: &Resource,
        region: Region,
        pixel_size: usize,
    ) -> PipeResult<Gathered> {
        let [x, y, z] = region.origin;
        let [width, height, depth] = region.extent;
        let row = width as usize * pixel_size;
        let mut bytes = Vec::new();
        for layer in z..z + depth {
            let one = Region {
                origin: [x, y, layer],
                extent: [width, height, 1],
            };
            self.map_read(texture, one, &mut |mapped: Mapping<&[u8]>| {
                for line in 0..height as usize {
                    bytes.extend(&mapped.bytes[line * mapped.strides[0]..][..row]);
                }
            })?;
        }
        Ok(Gathered {
            bytes,
            strides: [row, row * height as usize],
        })
    }
}
