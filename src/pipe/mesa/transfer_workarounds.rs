//! The transfers that some drivers cannot do in one call, or not with every pitch or format.

use super::transfer::Transfers;
use crate::pipe::{Mapping, PipeResult, Region, Resource, Target};

/// A region's pixels, with no gaps.
struct Packed {
    bytes: Vec<u8>,
    strides: [usize; 2],
}

impl Packed {
    fn new(region: Region, pixel_size: usize) -> Self {
        let [width, height, depth] = region.extent.map(|it| it as usize);
        let row = width * pixel_size;
        Self {
            bytes: Vec::with_capacity(row * height * depth),
            strides: [row, row * height],
        }
    }

    fn push_layers(&mut self, from: Mapping<&[u8]>, count: u32) {
        let [row, layer] = self.strides;
        for z in 0..count as usize {
            for y in 0..layer / row {
                let start = z * from.strides[1] + y * from.strides[0];
                self.bytes.extend_from_slice(&from.bytes[start..][..row]);
            }
        }
    }

    fn mapping(&self) -> Mapping<&[u8]> {
        Mapping {
            bytes: &self.bytes,
            strides: self.strides,
        }
    }
}

fn layers(region: Region) -> impl Iterator<Item = Region> {
    let ([x, y, z], [width, height, depth]) = (region.origin, region.extent);
    (z..z + depth).map(move |z| Region {
        origin: [x, y, z],
        extent: [width, height, 1],
    })
}

impl Transfers<'_> {
    /// `None` if the driver can map the region as it is.
    fn gather_layers(&self, texture: &Resource, region: Region) -> PipeResult<Option<Packed>> {
        if !self.quirks.reads_back_one_layer || region.extent[2] == 1 {
            return Ok(None);
        }
        let mut packed = Packed::new(region, self.resource(texture).pixel_size());
        for layer in layers(region) {
            self.map_read(texture, layer, &mut |mapped| packed.push_layers(mapped, 1))?;
        }
        Ok(Some(packed))
    }

    pub fn read(
        &self,
        resource: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        match self.gather_layers(resource, region)? {
            Some(packed) => read(packed.mapping()),
            None => self.map_read(resource, region, read)?,
        }
        Ok(())
    }

    pub fn write(
        &self,
        resource: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        let Some(mut packed) = self.gather_layers(resource, region)? else {
            return self.map_write(resource, region, write);
        };
        write(Mapping {
            bytes: &mut packed.bytes,
            strides: packed.strides,
        });
        self.texture_subdata(resource, region, packed.mapping());
        Ok(())
    }

    pub fn upload(&self, texture: &Resource, region: Region, data: Mapping<&[u8]>) {
        let pixel_size = self.resource(texture).pixel_size();
        let ([row, layer], [_, height, depth]) = (data.strides, region.extent);
        let is_odd =
            height * depth > 1 && row % pixel_size != 0 || depth > 1 && layer % row.max(1) != 0;
        // Drivers keep a row's stride in 32 bits.
        if row <= i32::MAX as usize && !(self.quirks.rounds_upload_pitches && is_odd) {
            return self.texture_subdata(texture, region, data);
        }
        let mut packed = Packed::new(region, pixel_size);
        packed.push_layers(data, depth);
        self.texture_subdata(texture, region, packed.mapping());
    }

    pub fn fill(&self, texture: &Resource, region: Region, pixel: &[u8]) {
        let own = self.resource(texture);
        let by_map = self.quirks.clears_by_rendering && !own.is_renderable()
            || self.quirks.misreads_1d_array_clears
                && own.template.target == Target::Texture1dArray;
        self.clear_texture(texture, region, pixel, by_map);
    }

    pub fn copy(&self, to: &Resource, [x, y, z]: [u32; 3], from: &Resource, region: Region) {
        let by_layer = match [from, to].map(|end| self.resource(end).template.target) {
            [Target::Texture2dArray, Target::Texture3d] => self.quirks.copies_one_layer_to_3d,
            [Target::Texture1dArray | Target::Texture2dArray, _] => {
                self.quirks.miscounts_copied_layers
            }
            _ => false,
        };
        if !by_layer {
            return self.copy_region(to, [x, y, z], from, region);
        }
        for (z, layer) in (z..).zip(layers(region)) {
            self.copy_region(to, [x, y, z], from, layer);
        }
    }
}
