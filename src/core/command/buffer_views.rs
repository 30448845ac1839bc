//! The quirk `miswraps_buffer_views`: a repeating sampler reads a copy of an image from a buffer.

use super::arguments::Stored;
use super::{Command, Launch};
use crate::base::Result;
use crate::core::{Contents, Memory};
use crate::pipe::{Access, SamplerSource, Target, Usage};

impl Launch {
    /// The launch, after a copy to a texture of each such image that it may repeat.
    pub fn with_textures_for_repeat(mut self, usage: &Usage) -> Result<Command> {
        let values = &mut self.arguments.values;
        let repeats = |source: &SamplerSource| match *source {
            SamplerSource::Inline(sampler) => sampler.repeats(),
            SamplerSource::Arg(index) => {
                matches!(values[index], Stored::Sampler(it) if it.repeats())
            }
        };
        if !usage.samplers.iter().any(repeats) {
            return Ok(Command::Launch(self));
        }

        let mut commands = Vec::new();
        for &index in &usage.sampler_views {
            let Stored::Memory(memory, _) = &mut values[index] else {
                continue;
            };
            let image = *memory.as_image()?;
            if image.target == Target::Texture2d && !memory.storage.is_texture() {
                let context = memory.context();
                let texture = Memory::texture(context, image, Access::Read, Contents::Undefined)?;
                let (from, extent) = memory.everything()?;
                commands.push(Command::copy(from, texture.everything()?.0, extent)?);
                *memory = texture;
            }
        }
        if commands.is_empty() {
            return Ok(Command::Launch(self));
        }
        commands.push(Command::Launch(self));
        Ok(Command::Sequence(commands))
    }
}
