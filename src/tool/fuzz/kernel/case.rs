//! Running a generated kernel on a device.

use serde::{Deserialize, Serialize};

use super::images::{Image, Kind, CANVAS};
use super::memory::{noise, OBJECT_DWORDS};
use super::range::Range;
use super::tree::Kernel;
use crate::core::{self, Memory};
use crate::pipe::{Access, ByteOrder, Sampler};
use crate::{Argument, Context, Queue};

/// What the results and the canvas hold until a work-item writes them.
pub const UNWRITTEN: u32 = 0xcdcd_cdcd;

/// All that it takes to run a kernel, in a form that can be sent to a worker.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::tool) struct Case {
    source: String,
    options: String,
    range: Range,
    inputs: Vec<u8>,
    images: Vec<Image>,
    samplers: Vec<Sampler>,
    before: Results,
}

/// The memory that a kernel may write. Each part has some dwords for each slot of the range.
#[derive(Clone, Serialize, Deserialize)]
pub(in crate::tool) struct Results {
    /// A row for each hash, and a last one for each work-item's place among the sub-groups.
    pub(super) hashes: Vec<u32>,
    /// A row for each global object.
    pub(super) objects: Vec<u32>,
    pub(super) canvas: Vec<u32>,
}

impl Results {
    pub(super) fn before(kernel: &Kernel) -> Self {
        let declared = &*kernel.declarations;
        let slots = declared.range.slots();
        let object = |number| {
            let dwords = 0..slots * OBJECT_DWORDS;
            dwords.map(move |n| noise(number, n / OBJECT_DWORDS, n % OBJECT_DWORDS))
        };
        Self {
            hashes: vec![UNWRITTEN; (declared.hashes.len() + 1) * slots],
            objects: declared.global_objects().flat_map(object).collect(),
            canvas: vec![UNWRITTEN; if declared.has_canvas { 4 * slots } else { 0 }],
        }
    }
}

impl Kernel {
    pub fn case(&self) -> Case {
        let declared = &*self.declarations;
        let mut inputs = vec![0; declared.input_offset(declared.inputs.len())];
        for (number, input) in declared.inputs.iter().enumerate() {
            let elements = inputs[declared.input_offset(number)..].chunks_mut(input.ty.size());
            for (bytes, &bits) in elements.zip(&input.values) {
                ByteOrder::HOST.encode(bits, bytes);
            }
        }
        let mut options = String::from("-w -cl-std=CL3.0");
        if declared.target.has_exact_div_sqrt {
            options += " -cl-fp32-correctly-rounded-divide-sqrt";
        }
        let arguments = declared.samplers.iter().filter(|it| !it.is_inline);
        Case {
            source: self.to_string(),
            options,
            range: declared.range,
            inputs,
            images: declared.images.clone(),
            samplers: arguments.map(|it| it.state).collect(),
            before: Results::before(self),
        }
    }
}

fn new_image(
    context: &Context,
    (kind, size): (Kind, [usize; 3]),
    access: Access,
    bytes: &[u8],
) -> crate::Result<crate::Image> {
    let image = core::Image::new(
        &context.core,
        kind.shape().target,
        kind.format(),
        size,
        [0; 2],
    )?;
    Memory::image_of(&context.core, image, access, bytes).map(crate::Image)
}

impl Case {
    /// Builds the kernel, and launches it.
    pub fn run(&self, context: &Context, queue: &Queue) -> crate::Result<Results> {
        let program = context.build(&self.source, &self.options)?;
        let Range {
            global,
            local,
            offset,
            ..
        } = self.range;
        let mut kernel = program
            .kernel("k")?
            .global(global)
            .local(local)
            .offset(offset);

        let hashes = context.buffer(&self.before.hashes)?;
        let inputs = context.buffer(&self.inputs)?;
        let objects = Some(&self.before.objects).filter(|it| !it.is_empty());
        let objects = objects.map(|it| context.buffer(it)).transpose()?;
        let image = |it: &Image| new_image(context, (it.kind, it.size), Access::Read, &it.bytes());
        let images: Vec<_> = self
            .images
            .iter()
            .map(image)
            .collect::<crate::Result<_>>()?;
        let canvas = Some(&self.before.canvas).filter(|it| !it.is_empty());
        let canvas = canvas.map(|pixels| {
            let size = [self.range.group_size(), self.range.group_count(), 1];
            new_image(
                context,
                (CANVAS, size),
                Access::Write,
                bytemuck::cast_slice(pixels),
            )
        });
        let canvas = canvas.transpose()?;

        let mut arguments: Vec<&dyn Argument> = vec![&hashes, &inputs];
        arguments.extend(objects.iter().flat_map(|it| [it as &dyn Argument; 2]));
        arguments.extend(images.iter().chain(&canvas).map(|it| it as &dyn Argument));
        arguments.extend(self.samplers.iter().map(|it| it as &dyn Argument));
        kernel.run(queue, &arguments[..])?.wait()?;

        Ok(Results {
            hashes: queue.read(&hashes)?,
            objects: objects.map_or(Ok(Vec::new()), |it| queue.read(&it))?,
            canvas: canvas.map_or(Ok(Vec::new()), |it| queue.read_image(&it))?,
        })
    }
}
