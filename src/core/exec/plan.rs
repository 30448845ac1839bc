//! A launch made ready for its device: what it binds, and its blob.
//!
//! Making a plan touches no pipe context, so a command buffer does it once, as it records.

use std::sync::Arc;

use super::hazards::Use;
use crate::base::Result;
use crate::core::command::arguments::Stored;
use crate::core::command::Launch;
use crate::core::exec::blob;
use crate::core::exec::blob::Values;
use crate::core::program::device_kernel::Compiled;
use crate::core::Memory;
use crate::pipe::*;

#[derive(Clone, Default)]
pub(crate) struct Plan {
    pub(super) samplers: Vec<Sampler>,
    pub(super) views: Vec<View>,
    pub(super) images: Vec<(View, Access)>,
    pub(super) globals: Vec<Resource>,
    pub(super) offsets: Vec<u64>,
    /// For each global, the slot that takes its address. One with none is only made resident.
    pub(super) address_slots: Vec<Option<usize>>,
    pub(super) constants: Vec<Option<Resource>>,
    pub(super) uses: Vec<Use>,
    /// The kernel is given a host address, which could be anyone's.
    pub(super) untracked: bool,
    /// What another of the context's devices may have written by the time that it runs.
    pub(super) shared_objects: Vec<(Arc<Memory>, Access)>,
    /// The whole of the launch's shared memory.
    pub(super) shared_size: u32,
    /// Complete but for addresses, which binding gives, and a split range's first workgroup.
    pub(super) blob: Vec<u8>,
    /// The offset, index or host address of each argument that is not passed by value.
    resolved: Vec<u64>,
}

impl Plan {
    pub fn of(launch: &Launch) -> Result<Self> {
        let mut plan = Self::default();
        plan.make(launch, launch.code.variant_for(&launch.range)?)
            .map(|()| plan)
    }

    /// Fills an empty plan.
    pub(super) fn make(&mut self, launch: &Launch, compiled: &Compiled) -> Result<()> {
        let arguments = &launch.arguments;
        let shader = &compiled.shader;
        self.resolved.resize(arguments.values.len(), 0);
        self.gather_images(launch, &shader.layout)?;
        self.gather_globals(launch, compiled)?;
        self.gather_constants(launch, &shader.layout)?;
        let place = |index, offset| self.resolved[index] = offset;
        self.shared_size =
            arguments.lay_out_locals(&shader.signature, shader.shared_size, place) as u32;
        let values = Values {
            arguments,
            resolved: &self.resolved,
            range: &launch.range,
        };
        blob::pack(&shader.layout, &values, &mut self.blob);
        Ok(())
    }

    /// Empties the plan, keeping its allocations.
    pub(super) fn clear(&mut self) {
        self.samplers.clear();
        self.views.clear();
        self.images.clear();
        self.globals.clear();
        self.offsets.clear();
        self.address_slots.clear();
        self.constants.clear();
        self.uses.clear();
        self.untracked = false;
        self.shared_objects.clear();
        self.resolved.clear();
    }

    pub(super) fn add_global(
        &mut self,
        resource: &Resource,
        offset: usize,
        written: bool,
        slot: Option<usize>,
    ) {
        self.globals.push(resource.clone());
        self.offsets.push(offset as u64);
        self.address_slots.push(slot);
        self.uses.push((resource.id(), written));
    }

    fn resource_of<'a>(
        &mut self,
        memory: &'a Arc<Memory>,
        device: usize,
        access: Access,
    ) -> Result<&'a Resource> {
        if memory.context().devices.len() > 1 {
            self.shared_objects.push((memory.clone(), access));
        }
        let copy = memory.storage.copy_on(device)?;
        // A command may reach the same bytes through a pointer.
        self.untracked |= copy.host.is_some();
        Ok(copy.for_binding())
    }

    fn gather_images(&mut self, launch: &Launch, layout: &Layout) -> Result<()> {
        let usage = &layout.usage;
        let read_only = usage.sampler_views.iter().enumerate();
        for (slot, &index) in read_only.chain(usage.images.iter().enumerate()) {
            let Stored::Memory(memory, _) = &launch.arguments.values[index] else {
                unreachable!("argument {index} was checked to be an image");
            };
            let ArgKind::Image { access, .. } = launch.code.signature.args[index].kind else {
                unreachable!("only images are bound as views");
            };
            let view = memory.view(
                memory.as_image()?,
                self.resource_of(memory, launch.code.device_index, access)?,
            );
            self.uses.push((view.resource.id(), access.writes()));
            self.resolved[index] = slot as u64;
            match access {
                Access::Read => self.views.push(view),
                _ => self.images.push((view, access)),
            }
        }
        for (slot, &source) in usage.samplers.iter().enumerate() {
            self.samplers.push(match source {
                SamplerSource::Inline(sampler) => sampler,
                SamplerSource::Arg(index) => {
                    self.resolved[index] = slot as u64;
                    let Stored::Sampler(mut sampler) = launch.arguments.values[index] else {
                        unreachable!("argument {index} was checked to be a sampler");
                    };
                    sampler.normalized |= layout.slot(Input::SamplerMode(index)).is_some();
                    sampler
                }
            });
        }
        Ok(())
    }

    fn add_buffer(
        &mut self,
        device: usize,
        buffer: &Arc<Memory>,
        offset: usize,
        written: bool,
        slot: Option<usize>,
    ) -> Result<()> {
        let written = written && buffer.access.writes();
        let access = if written {
            Access::ReadWrite
        } else {
            Access::Read
        };
        let resource = self.resource_of(buffer, device, access)?;
        self.add_global(resource, buffer.offset + offset, written, slot);
        Ok(())
    }

    fn gather_globals(&mut self, launch: &Launch, compiled: &Compiled) -> Result<()> {
        let device = launch.code.device_index;
        let layout = &compiled.shader.layout;

        // The globals are in the order of their slots.
        let mut slots = layout.slots.iter().enumerate();
        for &Global { input, written } in &layout.globals {
            let slot = slots.find_map(|(index, slot)| (slot.input == input).then_some(index));
            let hidden = match input {
                Input::Arg(index) => {
                    match launch.arguments.values[index] {
                        Stored::Memory(ref buffer, offset) => {
                            let start = buffer.offset + offset;
                            if start as u64 <= launch.code.device().caps.max_mem_alloc_size {
                                self.add_buffer(device, buffer, offset, written, slot)?
                            } else {
                                // It is host memory, and the resource ends before this.
                                self.add_buffer(device, buffer.root(), 0, written, None)?;
                                let host = buffer.storage.host()?;
                                self.resolved[index] = (host.address() + start) as u64;
                            }
                        }
                        Stored::Svm(address) => {
                            self.resolved[index] = address as u64;
                            self.untracked = true;
                        }
                        Stored::Address(address) => {
                            self.resolved[index] = address;
                            self.untracked |= launch.code.device().caps.system_svm;
                        }
                        _ => {}
                    }
                    continue;
                }
                Input::ConstantData => &compiled.constant_data,
                Input::ProgramGlobals => &launch.code.globals,
                // The printf buffer is the queue's, which adds it.
                _ => continue,
            };
            if let Some(buffer) = hidden {
                self.add_buffer(device, buffer, 0, written, slot)?;
            }
        }

        for buffer in &launch.arguments.indirect {
            self.add_buffer(device, buffer, 0, true, None)?;
        }
        // A kernel that names no program-scope variable may still be handed a pointer to one.
        match &launch.code.globals {
            Some(buffer) if layout.slot(Input::ProgramGlobals).is_none() => {
                self.add_buffer(device, buffer, 0, true, None)
            }
            _ => Ok(()),
        }
    }

    fn gather_constants(&mut self, launch: &Launch, layout: &Layout) -> Result<()> {
        for (slot, &index) in (1u64..).zip(&layout.constants) {
            let mut bound = None;
            if let Stored::Memory(buffer, offset) = &launch.arguments.values[index] {
                let resource = self.resource_of(buffer, launch.code.device_index, Access::Read)?;
                self.uses.push((resource.id(), false));
                self.resolved[index] = slot << 24 | (buffer.offset + offset) as u64;
                bound = Some(resource.clone());
            }
            self.constants.push(bound);
        }
        Ok(())
    }
}
