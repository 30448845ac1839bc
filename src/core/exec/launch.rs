//! A launch: gather what it needs, bind it, and run each piece of the grid with its blob.

use super::bindings::Bindings;
use super::hazards::Use;
use super::Executor;
use crate::core::arguments::Stored;
use crate::core::blob::{self, Resolved, Values};
use crate::core::code::Compiled;
use crate::core::command::Launch;
use crate::core::ndrange::Piece;
use crate::core::{printf, Memory, Result};
use crate::pipe::*;

/// What one launch binds. It is kept between launches only for its allocations.
#[derive(Default)]
pub(super) struct Scratch {
    samplers: Vec<Sampler>,
    views: Vec<View>,
    images: Vec<(View, Access)>,
    globals: Vec<Resource>,
    offsets: Vec<u64>,
    /// The input that each of the first globals is for. The rest are only made resident.
    global_inputs: Vec<Input>,
    constants: Vec<Option<Resource>>,
    uses: Vec<Use>,
    /// It is given a host address, which could be anyone's.
    untracked: bool,
    resolved: Resolved,
    blob: Vec<u8>,
}

impl Scratch {
    fn clear(&mut self) {
        self.samplers.clear();
        self.views.clear();
        self.images.clear();
        self.globals.clear();
        self.offsets.clear();
        self.global_inputs.clear();
        self.constants.clear();
        self.uses.clear();
        self.untracked = false;
        self.resolved.args.clear();
    }

    fn add_global(&mut self, resource: &Resource, offset: usize, written: bool) {
        self.globals.push(resource.clone());
        self.offsets.push(offset as u64);
        self.uses.push((resource.id(), written));
    }

    fn add_buffer(&mut self, buffer: &Memory, device: usize, offset: usize, written: bool) -> Result<()> {
        let written = written && buffer.access.writes();
        let copy = buffer.acquire(device, if written { Access::ReadWrite } else { Access::Read })?;
        self.add_global(copy.for_binding(), buffer.offset + offset, written);
        Ok(())
    }

    fn gather_images(&mut self, launch: &Launch, usage: &Usage) -> Result<()> {
        let read_only = usage.sampler_views.iter().enumerate();
        for (slot, &index) in read_only.chain(usage.images.iter().enumerate()) {
            let (Stored::Memory(memory, _), &ArgKind::Image { access, .. }) =
                (&launch.arguments.values[index], &launch.code.signature.args[index].kind)
            else {
                unreachable!("argument {index} was checked to be an image");
            };
            let view = memory.view(memory.as_image()?, memory.acquire(launch.code.device_index, access)?);
            self.uses.push((view.resource.id(), access.writes()));
            self.resolved.args[index] = slot as u64;
            match access {
                Access::Read => self.views.push(view),
                _ => self.images.push((view, access)),
            }
        }
        for (slot, &source) in usage.samplers.iter().enumerate() {
            self.samplers.push(match source {
                SamplerSource::Inline(sampler) => sampler,
                SamplerSource::Arg(index) => {
                    self.resolved.args[index] = slot as u64;
                    let Stored::Sampler(sampler) = launch.arguments.values[index] else {
                        unreachable!("argument {index} was checked to be a sampler");
                    };
                    sampler
                }
            });
        }
        Ok(())
    }

    fn gather_buffers(&mut self, launch: &Launch, compiled: &Compiled, printf_buffer: Option<&Resource>) -> Result<()> {
        let (layout, device) = (&compiled.shader.layout, launch.code.device_index);
        for &Global { input, written } in &layout.globals {
            self.resolved.set(input, 0);
            match (input, printf_buffer) {
                (Input::Arg(index), _) => match &launch.arguments.values[index] {
                    Stored::Memory(buffer, offset) => self.add_buffer(buffer, device, *offset, written)?,
                    &Stored::Svm(address) => {
                        self.resolved.args[index] = address as u64;
                        self.untracked = true;
                        continue;
                    }
                    _ => continue,
                },
                (Input::PrintfBuffer, Some(buffer)) => self.add_global(buffer, 0, written),
                _ => match if input == Input::ConstantData { &compiled.constant_data } else { &launch.code.globals } {
                    Some(buffer) => self.add_buffer(buffer, device, 0, written)?,
                    None => continue,
                },
            }
            self.global_inputs.push(input);
        }
        // A kernel that names no program-scope variable may still be handed a pointer to one.
        let unnamed = launch.code.globals.iter().filter(|_| layout.slot(Input::ProgramGlobals).is_none());
        for buffer in launch.arguments.indirect.iter().chain(unnamed) {
            self.add_buffer(buffer, device, 0, true)?;
        }

        for (slot, &index) in (1u64..).zip(&layout.constants) {
            self.constants.push(match &launch.arguments.values[index] {
                Stored::Memory(buffer, offset) => {
                    let resource = buffer.acquire(device, Access::Read)?.for_binding();
                    self.uses.push((resource.id(), false));
                    self.resolved.args[index] = slot << 24 | (buffer.offset + offset) as u64;
                    Some(resource.clone())
                }
                _ => None,
            });
        }
        Ok(())
    }
}

/// Ends a launch however it went, unbinding everything unless the bindings may stay.
struct Unbinder<'a> {
    executor: &'a mut Executor,
    keep: bool,
}

impl Drop for Unbinder<'_> {
    fn drop(&mut self) {
        self.executor.scratch.clear();
        if !self.keep {
            self.executor.bindings.unbind_all();
        }
        if self.executor.device.settings.strict {
            self.executor.barrier();
        }
    }
}

impl Executor {
    pub(super) fn launch(&mut self, launch: &Launch) -> Result<()> {
        let mut unbinder = Unbinder { executor: self, keep: false };
        let compiled = launch.code.variant_for(&launch.range)?;
        let prints = compiled.shader.layout.slot(Input::PrintfBuffer).is_some();
        let printf_buffer = prints.then(|| unbinder.executor.reset_printf_buffer()).transpose()?;
        unbinder.executor.bind_and_run(launch, compiled, printf_buffer.as_ref())?;
        unbinder.keep = !launch.code.device().settings.strict;
        drop(unbinder);

        match printf_buffer {
            Some(buffer) => self.print(&buffer, &compiled.shader.printf_formats, launch.code.context.hooks.print),
            None => Ok(()),
        }
    }

    fn bind_and_run(&mut self, launch: &Launch, compiled: &Compiled, printf_buffer: Option<&Resource>) -> Result<()> {
        let (device, shader, scratch) = (launch.code.device(), &compiled.shader, &mut self.scratch);
        scratch.resolved.args.resize(launch.arguments.values.len(), 0);
        scratch.gather_images(launch, &shader.layout.usage)?;
        scratch.gather_buffers(launch, compiled, printf_buffer)?;
        let place = |index, offset| scratch.resolved.args[index] = offset;
        let shared = launch.arguments.lay_out_locals(&shader.signature, shader.shared_size, place) as u32;

        if !device.settings.strict && !device.caps.synchronous {
            if self.hazards.conflict(&self.scratch.uses, self.scratch.untracked) {
                self.barrier();
            }
            self.hazards.add(&self.scratch.uses, self.scratch.untracked);
        }
        device.watch(dispatch(&mut self.bindings, &mut self.scratch, launch, compiled, shared))
    }

    fn reset_printf_buffer(&mut self) -> Result<Resource> {
        let buffer = match &self.printf_buffer {
            Some(buffer) => buffer.clone(),
            None => {
                let size = [Shader::PRINTF_BUFFER_SIZE, 1, 1];
                let template =
                    ResourceTemplate { target: Target::Buffer, format: None, size, bind: Bind::GLOBAL, staging: true };
                let buffer = self.device.screen.resource_create(&template)?;
                self.pipe().clear_buffer(&buffer, 0, Shader::PRINTF_BUFFER_SIZE, &[0; 4])?;
                self.printf_buffer.insert(buffer).clone()
            }
        };
        self.before_transfer(&buffer, false, Access::Write);
        self.pipe().buffer_subdata(&buffer, 0, &printf::FIRST_RECORD.to_ne_bytes())?;
        Ok(buffer)
    }

    fn print(&mut self, buffer: &Resource, formats: &[PrintfFormat], print: fn(&[u8])) -> Result<()> {
        let mut text = Vec::new();
        self.before_transfer(buffer, false, Access::ReadWrite);
        let whole = Region::bytes(0, Shader::PRINTF_BUFFER_SIZE);
        self.pipe().map_write(buffer, whole, &mut |mapped| text = printf::drain(mapped.bytes, formats))?;
        print(&text);
        Ok(())
    }
}

/// `shared` is the launch's whole shared memory.
fn dispatch(
    bindings: &mut Bindings,
    scratch: &mut Scratch,
    launch: &Launch,
    compiled: &Compiled,
    shared: u32,
) -> PipeResult<()> {
    let Launch { code, range, arguments } = launch;
    let (caps, own) = (&code.device().caps, compiled.shader.shared_size);
    // Rounding up bounds the number of compute states, however many sizes an application tries.
    let folds = caps.static_shared_only && shared > own;
    let static_shared = if folds { shared.next_power_of_two().min(caps.max_local_size) } else { own };

    bindings.bind_state(compiled, static_shared)?;
    bindings.bind_samplers(&scratch.samplers)?;
    bindings.bind_views(&scratch.views)?;
    bindings.bind_images(&scratch.images);
    let addresses = bindings.bind_globals(&scratch.globals, &scratch.offsets)?;
    for (&input, &address) in scratch.global_inputs.iter().zip(addresses) {
        scratch.resolved.set(input, address);
    }
    bindings.bind_constants(&scratch.constants)?;

    let mut run = |piece: Piece| {
        let values = Values { arguments, resolved: &scratch.resolved, range, first_group: piece.first_group };
        blob::pack(&compiled.shader.layout, &values, &mut scratch.blob);
        bindings.bind_blob(&scratch.blob)?;
        let variable_shared_mem = shared.saturating_sub(static_shared);
        bindings.pipe.launch_grid(&GridInfo {
            work_dim: range.work_dim,
            block: piece.block,
            grid: piece.grid,
            variable_shared_mem,
        })
    };
    match range.whole(caps) {
        _ if code.device().settings.backwards => range.pieces_backwards(caps).try_for_each(run),
        Some(piece) => run(piece),
        None => range.pieces(caps).try_for_each(run),
    }
}
