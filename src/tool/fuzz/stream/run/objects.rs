//! Creating and releasing a stream's objects, programs and queues.

use std::sync::Arc;

use super::{Result, Run};
use crate::core::{self, Contents, Memory, Value};
use crate::pipe::Access;
use crate::tool::fuzz::stream::commands::*;
use crate::tool::fuzz::stream::model::noise;
use crate::tool::fuzz::stream::program::stir;

const BUILD_OPTIONS: &str = "-cl-std=CL3.0";
/// Gives a buffer its first contents, for [`Start::Launch`].
const FIRST_WRITER: &str = "kernel void k(global uint *to, uint seed) \
    { to[get_global_id(0)] = seed * (uint)(get_global_id(0) + 1); }";

impl Run<'_> {
    /// Creates an object unless it exists. `queue` gives it its first contents if a command must.
    pub fn create(&mut self, index: usize, queue: usize) -> Result {
        if self.objects[index].is_some() {
            return Ok(());
        }
        let object = self.stream.objects[index];
        let context = self.context.core.clone();
        let shape =
            |it: Image| core::Image::new(&context, it.target, it.format, it.size, it.strides);
        let start = match object.storage {
            Storage::Own(start) => start,
            Storage::Within { parent, offset } => {
                self.create(parent, queue)?;
                let parent = self.memory(parent);
                self.objects[index] = Some(match (object.image, parent.image) {
                    (None, _) => parent.sub_buffer(offset, object.size, Access::ReadWrite),
                    (Some(image), None) => parent.image_over(shape(image)?, image.access),
                    (Some(Image { format, access, .. }), Some(own)) => {
                        parent.image_over(core::Image { format, ..own }, access)
                    }
                }?);
                return Ok(());
            }
        };

        self.creations[index] += 1;
        let seed = stir(self.creations[index] << 16, index as u32);
        let bytes = noise(seed.into(), object.size);
        let contents = match start {
            Start::CopyHostPtr | Start::AllocHostPtr => Contents::Copy(Memory::stage(&bytes)?),
            Start::UseHostPtr => Contents::Use(Memory::stage(&bytes)?),
            Start::Fill | Start::Launch => Contents::Undefined,
        };
        let is_staging = start == Start::AllocHostPtr;
        self.objects[index] = Some(match object.image {
            Some(image) => Memory::texture(&context, shape(image)?, image.access, contents),
            None => Memory::buffer(
                &context,
                object.size,
                Access::ReadWrite,
                contents,
                is_staging,
            ),
        }?);
        self.model.contents[index] = bytes;
        match start {
            Start::Fill => self.fill_first(index, queue),
            Start::Launch => self.launch_first(index, queue, seed | 1),
            _ => Ok(()),
        }
    }

    fn fill_first(&mut self, object: usize, queue: usize) -> Result {
        let (to, extent) = self.stream.whole(object);
        let image = self.stream.objects[object].image;
        let pattern = vec![0x3c; image.map_or(1, |image| image.format.pixel_size())];
        let fill = Command::Fill {
            to,
            extent,
            pattern,
        };
        self.on_device(queue, &fill)
    }

    fn launch_first(&mut self, object: usize, queue: usize, seed: u32) -> Result {
        let count = self.stream.objects[object].elements();
        let values = (1..=count as u32).map(|index| seed.wrapping_mul(index));
        self.model.contents[object] = values.flat_map(u32::to_ne_bytes).collect();

        let kernel = self.build(FIRST_WRITER)?;
        kernel.set_arg(0, Value::Memory(self.memory(object), 0))?;
        kernel.set_arg(1, Value::Bytes(&seed.to_ne_bytes()))?;
        let request = core::RangeRequest {
            global: &[count],
            local: None,
            offset: None,
        };
        let launch = kernel.launch(self.queue(queue)?, &request)?;
        self.submit(queue, "first launch", launch, &[(object, true)])
    }

    pub fn memory(&self, object: usize) -> &Arc<Memory> {
        let memory = self.objects[object].as_ref();
        memory.expect("a command's objects are created before it")
    }

    /// Releases an object, and those that lie within it.
    pub fn release(&mut self, object: usize) {
        self.objects[object] = None;
        for index in object + 1..self.objects.len() {
            if self.stream.objects[index].parent() == Some(object) {
                self.release(index);
            }
        }
    }

    pub fn build(&self, source: &str) -> Result<core::Kernel> {
        Ok(self.context.build(source, BUILD_OPTIONS)?.kernel("k")?.core)
    }

    pub fn queue(&mut self, index: usize) -> Result<&core::Queue> {
        match &mut self.queues[index] {
            Some(queue) => Ok(queue),
            none => {
                let wanted = self.stream.queues[index];
                let options = core::QueueOptions {
                    out_of_order: wanted.is_out_of_order,
                    ..Default::default()
                };
                let device = &self.devices[wanted.device].0;
                self.queue_starts[index] = self.submitted.len();
                Ok(none.insert(core::Queue::new(&self.context.core, device, options)?))
            }
        }
    }
}
