//! Textures through the transfer hooks.

use super::fixture::{noise, Fixture};
use super::image::{ImageType, IMAGE_TYPES, R32_UINT};
use super::outcome::{equal, need, require, Outcome};
use super::Builder;
use crate::pipe::*;
use crate::tool::values::literal::format_name;

/// A context, and a texture of dwords that was filled with `texture_subdata`.
struct Filled {
    pipe: Box<dyn PipeContext>,
    texture: Resource,
    size: [u32; 3],
    model: Vec<u32>,
}

impl Filled {
    fn new(fx: &Fixture<'_>, target: Target, size: [usize; 3]) -> Outcome<Self> {
        need(
            fx.device
                .0
                .supports_format(R32_UINT, target, Access::ReadWrite),
            "images of this shape",
        )?;
        let model = noise(size.iter().product());
        let strides = [4 * size[0], 4 * size[0] * size[1]];
        let size = size.map(|size| size as u32);
        let bind = Bind::SAMPLER_VIEW | Bind::SHADER_IMAGE;
        let texture = fx.screen().resource_create(&ResourceTemplate {
            target,
            format: Some(R32_UINT),
            size,
            bind,
            staging: false,
        })?;
        let mut pipe = fx.pipe()?;
        pipe.texture_subdata(
            &texture,
            Region {
                origin: [0; 3],
                extent: size,
            },
            Mapping {
                bytes: bytemuck::cast_slice(&model),
                strides,
            },
        )?;
        Ok(Self {
            pipe,
            texture,
            size,
            model,
        })
    }

    /// A region that touches no first row, column or layer that it can avoid.
    fn inner(&self) -> Region {
        let origin = self.size.map(|size| u32::from(size > 1));
        Region {
            origin,
            extent: [2, self.size[1] - origin[1], self.size[2] - origin[2]],
        }
    }

    fn indices(&self, region: Region) -> Vec<usize> {
        let [xs, ys, zs] =
            [0, 1, 2].map(|axis| region.origin[axis]..region.origin[axis] + region.extent[axis]);
        let mut indices = Vec::new();
        for z in zs {
            for y in ys.clone() {
                let row = (z * self.size[1] + y) * self.size[0];
                indices.extend(xs.clone().map(|x| (row + x) as usize));
            }
        }
        indices
    }

    fn verify(&mut self, region: Region) -> Outcome {
        let mut pixels = Vec::new();
        let [width, height, depth] = region.extent.map(|size| size as usize);
        self.pipe
            .map_read(&self.texture, region, &mut |Mapping { bytes, strides }| {
                let rows = (0..height * depth)
                    .map(|row| row / height * strides[1] + row % height * strides[0]);
                pixels = rows
                    .flat_map(|start| {
                        bytemuck::pod_collect_to_vec::<u8, u32>(&bytes[start..][..4 * width])
                    })
                    .collect();
            })?;
        equal(
            &pixels,
            self.indices(region)
                .into_iter()
                .map(|index| self.model[index]),
        )
    }

    fn verify_all(&mut self) -> Outcome {
        self.verify(Region {
            origin: [0; 3],
            extent: self.size,
        })
    }
}

/// The bits of a pixel that are not padding.
fn channel_bits(format: Format) -> Vec<u8> {
    let size = format.pixel_size();
    let Some(fields) = format.packing() else {
        let bits = |letter| vec![if letter == 'X' { 0 } else { 0xff }; format.channel_type.size()];
        return format.order.letters().chars().flat_map(bits).collect();
    };
    let channels = fields.iter().filter(|(letter, _)| *letter != 'X');
    let bits = u32::MAX >> (32 - channels.map(|(_, width)| width).sum::<u32>());
    match size {
        2 => (bits as u16).to_ne_bytes().into(),
        _ => bits.to_ne_bytes().into(),
    }
}

/// Clears the middle one of three pixels. No channel is a NaN, a denormal or the least of a signed
/// normalised type, so a driver may unpack the pixel and pack it again.
fn clear_in_format(fx: &Fixture<'_>, pipe: &mut dyn PipeContext, format: Format) -> Outcome {
    let size = format.pixel_size();
    let pixel = Vec::from_iter((0..size as u8).map(|n| (0x21 + n) | u8::from(n % 3 == 1) << 7));
    let texture = fx.screen().resource_create(&ResourceTemplate {
        target: Target::Texture2d,
        format: Some(format),
        size: [3, 1, 1],
        bind: Bind::SAMPLER_VIEW,
        staging: false,
    })?;
    let pixels = |first, count| Region {
        origin: [first, 0, 0],
        extent: [count, 1, 1],
    };
    let mut expected = vec![0; 3 * size];
    let zeros = Mapping {
        bytes: &expected[..],
        strides: [3 * size; 2],
    };
    pipe.texture_subdata(&texture, pixels(0, 3), zeros)?;
    pipe.clear_texture(&texture, pixels(1, 1), &pixel)?;
    expected[size..2 * size].copy_from_slice(&pixel);

    let mut actual = Vec::new();
    pipe.map_read(&texture, pixels(0, 3), &mut |mapped| {
        actual = mapped.bytes[..3 * size].to_vec()
    })?;
    let bits = channel_bits(format).repeat(3);
    require(
        (0..3 * size).all(|index| (actual[index] ^ expected[index]) & bits[index] == 0),
        &format!("the bytes of {} are wrong", format_name(format)),
        format!("{expected:?}"),
        actual,
    )
}

pub(super) fn texture(rung: &mut Builder) {
    for ImageType {
        target, name, size, ..
    } in IMAGE_TYPES
    {
        if target == Target::Buffer {
            continue;
        }
        let suspect = "texture_subdata, texture_map, pipe_transfer::stride and layer_stride";
        rung.add(format!("map-{name}"), suspect, move |fx| {
            let mut filled = Filled::new(fx, target, size)?;
            filled.verify_all()?;
            filled.verify(filled.inner())
        });
        rung.add(format!("clear-{name}"), "clear_texture", move |fx| {
            let mut filled = Filled::new(fx, target, size)?;
            let region = filled.inner();
            filled
                .pipe
                .clear_texture(&filled.texture, region, &0x8765_4321_u32.to_ne_bytes())?;
            for index in filled.indices(region) {
                filled.model[index] = 0x8765_4321;
            }
            filled.verify_all()
        });
        rung.add(format!("copy-{name}"), "resource_copy_region", move |fx| {
            let mut filled = Filled::new(fx, target, size)?;
            let from = filled.inner();
            let origin = [3, 0, 0];
            filled
                .pipe
                .resource_copy_region(&filled.texture, origin, &filled.texture, from)?;
            let targets = filled.indices(Region { origin, ..from });
            for (target, source) in targets.into_iter().zip(filled.indices(from)) {
                filled.model[target] = filled.model[source];
            }
            filled.verify_all()
        });
    }
    rung.add("copy-layers", "resource_copy_region", |fx| {
        let size = [4, 2, 40];
        let mut source = Filled::new(fx, Target::Texture2dArray, size)?;
        fx.screen().fence_finish(&source.pipe.flush()?, None);
        let mut filled = Filled::new(fx, Target::Texture2dArray, size)?;
        for layers in 1..40 {
            let from = Region {
                origin: [layers % 2, 0, 40 - layers],
                extent: [3, 2, layers],
            };
            let origin = [0; 3];
            filled
                .pipe
                .resource_copy_region(&filled.texture, origin, &source.texture, from)?;
            let targets = filled.indices(Region { origin, ..from });
            for (target, index) in targets.into_iter().zip(filled.indices(from)) {
                filled.model[target] = source.model[index];
            }
            filled.verify_all()?;
        }
        Ok(())
    });
    rung.add("clear-formats", "clear_texture", |fx| {
        fx.needs(Features::IMAGES)?;
        let device = &fx.device.0;
        let mut pipe = fx.pipe()?;
        Format::all()
            .filter(|&format| device.supports_format(format, Target::Texture2d, Access::Read))
            .try_for_each(|format| clear_in_format(fx, &mut *pipe, format))
    });
}
