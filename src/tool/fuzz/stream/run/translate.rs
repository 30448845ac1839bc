//! Launches, copies and fills as core takes them.

use super::{strided, Result, Run};
use crate::core::{self, Location, Value};
use crate::tool::fuzz::stream::commands::*;
use crate::tool::fuzz::stream::program::{sampling_mode, Parameter, Sampling};

impl Run<'_> {
    pub fn location(&self, place: Place, extent: Extent) -> Result<Location> {
        let memory = self.memory(place.object());
        Ok(match place {
            Place::Bytes(_, layout) => Location::bytes(memory, strided(layout), extent)?,
            Place::Pixels(_, origin) => memory.pixels(origin, self.region(place, extent))?.0,
        })
    }

    /// An extent in pixels for an image, and in bytes for a buffer.
    pub fn region(&self, place: Place, [width, height, depth]: Extent) -> [usize; 3] {
        let image = self.stream.objects[place.object()].image;
        let unit = image.map_or(1, |image| image.format.pixel_size());
        [width / unit, height, depth]
    }

    fn set_arguments(&self, kernel: &core::Kernel, launch: &Launch) -> crate::Result<()> {
        let index = std::cell::Cell::new(0);
        let set = |value: Value<'_>| kernel.set_arg(index.replace(index.get() + 1), value);
        let set_number = |number: usize| set(Value::Bytes(&(number as u32).to_ne_bytes()));
        let set_object = |object: usize| {
            set(Value::Memory(self.memory(object), 0))?;
            match self.stream.objects[object] {
                buffer @ Object { image: None, .. } => set_number(buffer.elements()),
                _ => Ok(()),
            }
        };

        set_number(launch.seed as usize)?;
        if !self.stream.logged_by(launch).is_empty() {
            set(Value::Memory(self.memory(LOG), 0))?;
            set_number(launch.first_logged)?;
        }
        let parameters = &self.stream.programs[launch.program].parameters;
        for (&parameter, &argument) in parameters.iter().zip(&launch.arguments) {
            argument.object().map(set_object).transpose()?;
            match (parameter, argument) {
                (Parameter::Input | Parameter::Constant, Argument::None) => {
                    set(Value::Null)?;
                    set_number(0)?;
                }
                (Parameter::ReadImage(_, Sampling::Argument), Argument::Sampled(_, sampler)) => {
                    set(Value::Sampler(sampler))?;
                    set_number(sampling_mode(sampler) as usize)?;
                }
                (Parameter::Words(count), Argument::Words([first, middle, last])) => {
                    let mut words = vec![0u32; count];
                    (words[0], words[count / 2], words[count - 1]) = (first, middle, last);
                    set(Value::Bytes(bytemuck::cast_slice(&words)))?;
                }
                (_, Argument::Local(count)) => {
                    set(Value::Local(4 * count))?;
                    set_number(count)?;
                }
                (_, Argument::Written { first, .. }) => set_number(first)?,
                _ => {}
            }
        }
        Ok(())
    }

    /// `None` if the driver does not allow the kernel so large a work-group.
    fn launch(&mut self, queue: usize, launch: &Launch) -> Result<Option<core::Command>> {
        let kernel = match self.kernels[launch.program].take() {
            Some(kernel) => kernel,
            None => self.build(&self.stream.programs[launch.program].to_string())?,
        };
        self.set_arguments(&kernel, launch)?;
        let Grid {
            dimensions,
            global,
            local,
            offset,
        } = &launch.grid;
        let request = core::RangeRequest {
            global: &global[..*dimensions],
            local: local.as_ref().map(|local| &local[..*dimensions]),
            offset: Some(&offset[..*dimensions]),
        };
        let command = match kernel.launch(self.queue(queue)?, &request) {
            Ok(command) if local.is_none() => Some(command.with_full_groups()),
            Ok(command) => Some(command),
            Err(error) => {
                let limits = kernel.code_on(self.queue(queue)?.device())?.limits()?;
                let block: usize = local.map_or(0, |local| local.iter().product());
                if block <= limits.max_threads as usize {
                    return Err(error.into());
                }
                None
            }
        };
        self.kernels[launch.program] = Some(kernel);
        Ok(command)
    }

    /// A launch, a copy or a fill.
    pub fn device_command(
        &mut self,
        queue: usize,
        command: &Command,
    ) -> Result<Option<core::Command>> {
        Ok(Some(match *command {
            Command::Launch(ref launch) => return self.launch(queue, launch),
            Command::Copy { from, to, extent } => {
                let (from, to) = (self.location(from, extent)?, self.location(to, extent)?);
                core::Command::copy(from, to, extent)?
            }
            Command::Fill {
                to,
                extent,
                ref pattern,
            } => core::Command::Fill {
                to: self.location(to, extent)?,
                extent,
                pattern: pattern.clone(),
            },
            _ => unreachable!("the host has a part in the other commands"),
        }))
    }
}
