//! Copies and fills, between any two of host memory, buffers and textures.

use super::{staging, Executor};
use crate::base::{bulk, Result};
use crate::core::{slow_path, Location, Memory, Strided};
use crate::pipe::*;

/// The longest pattern that `clear_buffer` takes.
const MAX_CLEAR_PATTERN: usize = 16;

/// A location as this device reaches it.
#[derive(Clone, Copy)]
enum Endpoint<'a> {
    Host(&'a HostMemory, Strided),
    Buffer(&'a Resource, Strided),
    Texture(&'a Resource, Region),
}

/// A contiguous part of a copy.
struct Run {
    from: usize,
    to: usize,
    len: usize,
}

/// The parts of a copy between two layouts: one for each row, or only one if there are no gaps.
fn runs(from: Strided, to: Strided, extent: [usize; 3]) -> impl Iterator<Item = Run> {
    let extent = if from.is_contiguous(extent) && to.is_contiguous(extent) {
        [extent.iter().product(), 1, 1]
    } else {
        extent
    };
    let len = extent[0];
    let rows = from.rows(extent).zip(to.rows(extent));
    rows.map(move |(from, to)| Run { from, to, len })
}

fn covering(layout: Strided, extent: [usize; 3]) -> Region {
    Region::bytes(layout.offset as u32, layout.span(extent) as u32)
}

fn from_start(strides: [usize; 2]) -> Strided {
    Strided { offset: 0, strides }
}

impl Executor {
    /// Orders a transfer after the launches that it depends on, and later launches after it.
    pub(super) fn before_transfer(
        &mut self,
        resource: &Resource,
        is_texture: bool,
        access: Access,
    ) {
        if self.device.caps.synchronous {
            return;
        }
        if self
            .hazards
            .conflict(&[(resource.id(), access.writes())], false)
        {
            self.barrier();
        }
        // zink orders a global buffer against transfers only as it is bound. It may also draw to
        // clear a texture, after which its next barrier would wait for the wrong stage.
        if self.device.caps.workarounds.rebind_globals
            && (is_texture || self.bindings.has_global(resource))
        {
            self.bindings.dirty_globals();
        }
    }

    fn resolve<'a>(
        &mut self,
        location: &'a Location,
        extent: [usize; 3],
        access: Access,
    ) -> Result<Endpoint<'a>> {
        Ok(match location {
            Location::Host(memory, layout) => Endpoint::Host(memory, *layout),
            Location::Bytes(memory, layout) => {
                let layout = Strided {
                    offset: memory.offset + layout.offset,
                    ..*layout
                };
                let copy = memory.storage.acquire(
                    self.device_index,
                    layout.offset..layout.offset + layout.span(extent),
                    access,
                )?;
                self.before_transfer(&copy.resource, false, access);
                match &copy.host {
                    Some(host) => Endpoint::Host(host, layout),
                    None => Endpoint::Buffer(&copy.resource, layout),
                }
            }
            Location::Pixels(memory, origin) => {
                let resource = &memory.acquire(self.device_index, access)?.resource;
                self.before_transfer(resource, true, access);
                let pixels = [
                    extent[0] / memory.as_image()?.format.pixel_size(),
                    extent[1],
                    extent[2],
                ];
                Endpoint::Texture(
                    resource,
                    Region {
                        origin: origin.map(|n| n as u32),
                        extent: pixels.map(|n| n as u32),
                    },
                )
            }
        })
    }

    /// Waits for earlier launches, which the driver does not order with accesses to host memory.
    pub fn settle_host_memory(&mut self) -> Result<()> {
        if self.device.caps.synchronous {
            Ok(())
        } else {
            self.finish()
        }
    }

    pub fn copy(&mut self, from: &Location, to: &Location, extent: [usize; 3]) -> Result<()> {
        match self.copy_by_kernel(from, to, extent)? {
            0 => self.copy_directly(from, to, extent),
            done if done == extent[0] => Ok(()),
            done => {
                self.copy_directly(&from.after(done), &to.after(done), [extent[0] - done, 1, 1])
            }
        }
    }

    fn copy_directly(&mut self, from: &Location, to: &Location, extent: [usize; 3]) -> Result<()> {
        let from = self.resolve(from, extent, Access::Read)?;
        let to = self.resolve(to, extent, Access::Write)?;
        let result = match (from, to) {
            (Endpoint::Host(source, from), Endpoint::Host(target, to)) => {
                self.settle_host_memory()?;
                for run in runs(from, to, extent) {
                    target.copy_from(run.to, source, run.from, run.len);
                }
                Ok(())
            }
            (Endpoint::Host(source, from), to) => self.upload(source, from, to, extent),
            (from, Endpoint::Host(target, to)) => self.download(from, target, to, extent),
            (Endpoint::Buffer(source, from), Endpoint::Buffer(target, to)) => {
                runs(from, to, extent).try_for_each(|Run { from, to, len }| {
                    self.pipe().resource_copy_region(
                        target,
                        [to as u32, 0, 0],
                        source,
                        Region::bytes(from as u32, len as u32),
                    )
                })
            }
            (Endpoint::Texture(source, from), Endpoint::Texture(target, to)) => self
                .pipe()
                .resource_copy_region(target, to.origin, source, from),
            (from, to) => {
                slow_path(
                    &self.device,
                    "a copy between a buffer and an image goes through the host",
                );
                let between = Memory::scratch(extent.iter().product())?;
                let layout = Strided::tight(extent);
                self.download(from, &between, layout, extent)
                    .and_then(|()| self.upload(&between, layout, to, extent))
            }
        };
        self.device.watch(result)
    }

    fn upload(
        &mut self,
        source: &HostMemory,
        from: Strided,
        to: Endpoint<'_>,
        extent: [usize; 3],
    ) -> PipeResult<()> {
        source.with_bytes(from.offset, from.span(extent), |bytes| match to {
            Endpoint::Texture(texture, region) => self.waiting_pipe().texture_subdata(
                texture,
                region,
                Mapping {
                    bytes,
                    strides: from.strides,
                },
            ),
            Endpoint::Buffer(buffer, to)
                if from.is_contiguous(extent) && to.is_contiguous(extent) =>
            {
                if self.is_discrete() && bytes.len() >= staging::UPLOAD_FROM {
                    return self.upload_staged(bytes, buffer, to.offset);
                }
                self.waiting_pipe()
                    .buffer_subdata(buffer, to.offset as u32, bytes)
            }
            Endpoint::Buffer(buffer, to) => {
                self.waiting_pipe()
                    .map_write(buffer, covering(to, extent), &mut |mapped| {
                        for Run { from, to, len } in
                            runs(from_start(from.strides), from_start(to.strides), extent)
                        {
                            mapped.bytes[to..][..len].copy_from_slice(&bytes[from..][..len]);
                        }
                    })
            }
            Endpoint::Host(..) => unreachable!("the driver has no part in a copy within the host"),
        })
    }

    fn download(
        &mut self,
        from: Endpoint<'_>,
        target: &HostMemory,
        to: Strided,
        extent: [usize; 3],
    ) -> PipeResult<()> {
        // A buffer's rows are laid out as the command says, and a texture's as its map does.
        let mut strides = None;
        let (resource, region) = match from {
            Endpoint::Buffer(buffer, from)
                if self.is_discrete() && from.is_contiguous(extent) && to.is_contiguous(extent) =>
            {
                return self.download_staged(
                    buffer,
                    from.offset,
                    &target.slice(to.offset, to.span(extent)),
                );
            }
            Endpoint::Buffer(buffer, from) => {
                strides = Some(from.strides);
                (buffer, covering(from, extent))
            }
            Endpoint::Texture(texture, region) => (texture, region),
            Endpoint::Host(..) => unreachable!("the driver has no part in a copy within the host"),
        };
        self.waiting_pipe()
            .map_read(resource, region, &mut |mapped| {
                for Run { from, to, len } in
                    runs(from_start(strides.unwrap_or(mapped.strides)), to, extent)
                {
                    target.write(to, &mapped.bytes[from..][..len]);
                }
            })
    }

    pub fn fill(&mut self, to: &Location, extent: [usize; 3], pattern: &[u8]) -> Result<()> {
        match self.fill_by_kernel(to, extent, pattern)? {
            0 => self.fill_directly(to, extent, pattern),
            done if done == extent[0] => Ok(()),
            done => self.fill_directly(&to.after(done), [extent[0] - done, 1, 1], pattern),
        }
    }

    fn fill_directly(&mut self, to: &Location, extent: [usize; 3], pattern: &[u8]) -> Result<()> {
        let result = match self.resolve(to, extent, Access::Write)? {
            Endpoint::Host(target, to) => {
                self.settle_host_memory()?;
                for run in runs(to, to, extent) {
                    target.fill(run.to, run.len, pattern);
                }
                Ok(())
            }
            Endpoint::Buffer(buffer, to)
                if pattern.len() <= MAX_CLEAR_PATTERN && pattern.len().is_power_of_two() =>
            {
                runs(to, to, extent).try_for_each(|run| {
                    self.pipe()
                        .clear_buffer(buffer, run.to as u32, run.len as u32, pattern)
                })
            }
            Endpoint::Buffer(buffer, to) => {
                slow_path(
                    &self.device,
                    "a fill with a pattern that clear_buffer cannot take maps the buffer",
                );
                self.waiting_pipe()
                    .map_write(buffer, covering(to, extent), &mut |mapped| {
                        for row in from_start(to.strides).rows(extent) {
                            bulk::fill(&mut mapped.bytes[row..][..extent[0]], pattern);
                        }
                    })
            }
            Endpoint::Texture(texture, region) => {
                self.pipe().clear_texture(texture, region, pattern)
            }
        };
        self.device.watch(result)
    }
}
