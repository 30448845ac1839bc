//! Copies and fills, between any two of host memory, buffers and textures.

use super::order::Span;
use super::unfinished::WHOLE;
use super::{staging, Executor};
use crate::base::Result;
use crate::core::memory::storage::Intent;
use crate::core::{slow_path, Location, Memory, Strided};
use crate::pipe::*;

/// The longest pattern that `clear_buffer` takes.
const MAX_CLEAR_PATTERN: usize = 16;
/// A longer pattern is uploaded, about this many bytes at a time.
const FILL_CHUNK: usize = 256 << 10;
/// So many rows are always uploaded one by one.
const FEW_ROWS: usize = 16;
/// Rows that are closer than this cost more to upload one by one than their gaps cost to read.
const DENSE_STRIDE: usize = 1024;

/// A location as this device reaches it.
enum Endpoint<'a> {
    Host(&'a HostMemory, Strided),
    Buffer(Span<'a>, Strided),
    Texture(Span<'a>, Region),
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

fn copy_on_host(
    source: &HostMemory,
    from: Strided,
    target: &HostMemory,
    to: Strided,
    extent: [usize; 3],
) {
    for run in runs(from, to, extent) {
        target.copy_from(run.to, source, run.from, run.len);
    }
}

fn region_of(span: &Span<'_>) -> Region {
    Region::bytes(span.bytes.start as u32, span.bytes.len() as u32)
}

fn from_start(strides: [usize; 2]) -> Strided {
    Strided { offset: 0, strides }
}

impl Executor {
    /// Makes a location ready on this device, for a transfer that reads it or replaces all of it.
    fn resolve<'a>(
        &mut self,
        location: &'a Location,
        extent: [usize; 3],
        access: Access,
    ) -> Result<Endpoint<'a>> {
        let is_async = !self.device.caps.synchronous;
        match location {
            Location::Host(memory, layout) => self.on_host(memory, *layout),
            Location::Bytes(memory, layout) => {
                let layout = Strided {
                    offset: memory.offset + layout.offset,
                    ..*layout
                };
                let rows = runs(layout, layout, extent).map(|run| run.to..run.to + run.len);
                let intent = if access.writes() {
                    Intent::Replace
                } else {
                    Intent::Read
                };
                let copy = memory.storage.acquire(self.device_index, rows, intent)?;
                self.barrier_for_transfer(&copy.resource, false, access);
                if let Some(host) = &copy.host {
                    return self.on_host(host, layout);
                }
                let span = Span {
                    copy,
                    bytes: layout.offset..layout.offset + layout.span(extent),
                    is_texture: false,
                    is_shared: is_async && memory.storage.is_shared(),
                };
                Ok(Endpoint::Buffer(span, layout))
            }
            Location::Pixels(memory, origin) => {
                let copy = memory.acquire(self.device_index, access)?;
                self.barrier_for_transfer(&copy.resource, true, access);
                let width = extent[0] / memory.as_image()?.format.pixel_size();
                let region = Region {
                    origin: origin.map(|n| n as u32),
                    extent: [width, extent[1], extent[2]].map(|n| n as u32),
                };
                let span = Span {
                    copy,
                    bytes: WHOLE,
                    is_texture: true,
                    is_shared: is_async && memory.storage.is_shared(),
                };
                Ok(Endpoint::Texture(span, region))
            }
        }
    }

    fn on_host<'a>(&mut self, memory: &'a HostMemory, layout: Strided) -> Result<Endpoint<'a>> {
        if self.unfinished.may_use_host_memory() {
            self.finish()?;
        }
        Ok(Endpoint::Host(memory, layout))
    }

    /// Has the device clear `to`, or copy to it.
    fn on_device(
        &mut self,
        from: Option<&Span<'_>>,
        to: &Span<'_>,
        calls: impl FnOnce(&mut Self) -> PipeResult<()>,
    ) -> Result<()> {
        if let Some(from) = from {
            self.before_device_access(from, Access::Read)?;
        }
        self.before_device_access(to, Access::Write)?;
        let result = calls(self);
        if let Some(from) = from {
            self.after_device_access(from, Access::Read);
        }
        self.after_device_access(to, Access::Write);
        self.device.watch(result)?;
        to.copy.mark_valid(&to.bytes);
        Ok(())
    }

    /// Has the host write to a resource.
    fn by_host(
        &mut self,
        to: &Span<'_>,
        calls: impl FnOnce(&mut dyn PipeContext) -> PipeResult<()>,
    ) -> Result<()> {
        self.before_host_write(to)?;
        let result = calls(self.waiting_pipe());
        self.after_host_write(to);
        self.device.watch(result)?;
        to.copy.mark_valid(&to.bytes);
        Ok(())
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
        match (&from, &to) {
            (Endpoint::Host(source, from), to) => self.upload(source, *from, to, extent),
            (from, Endpoint::Host(target, to)) => self.download(from, target, *to, extent),
            (Endpoint::Buffer(source, from), Endpoint::Buffer(target, to)) => {
                self.on_device(Some(source), target, |executor| {
                    runs(*from, *to, extent).try_for_each(|run| {
                        executor.pipe().resource_copy_region(
                            target.resource(),
                            [run.to as u32, 0, 0],
                            source.resource(),
                            Region::bytes(run.from as u32, run.len as u32),
                        )
                    })
                })
            }
            (Endpoint::Texture(source, from), Endpoint::Texture(target, to))
                if source.copy.format() == target.copy.format() =>
            {
                self.on_device(Some(source), target, |executor| {
                    let pipe = executor.pipe();
                    pipe.resource_copy_region(
                        target.resource(),
                        to.origin,
                        source.resource(),
                        *from,
                    )
                })
            }
            (from, to) => {
                // An image that is made from another has that one's resource, and so its format.
                let reason = "a copy between a buffer and an image, or between resources of two \
                              formats, goes through the host";
                slow_path(&self.device, reason);
                let between = Memory::scratch(extent.iter().product())?;
                let layout = Strided::tight(extent);
                self.download(from, &between, layout, extent)?;
                self.upload(&between, layout, to, extent)
            }
        }
    }

    fn upload(
        &mut self,
        source: &HostMemory,
        from: Strided,
        to: &Endpoint<'_>,
        extent: [usize; 3],
    ) -> Result<()> {
        let len = from.span(extent);
        match to {
            Endpoint::Host(target, to) => {
                self.settle_host_memory()?;
                copy_on_host(source, from, target, *to, extent);
                Ok(())
            }
            Endpoint::Texture(texture, region) => source.with_bytes(from.offset, len, |bytes| {
                let strides = from.strides;
                self.by_host(texture, |pipe| {
                    pipe.texture_subdata(texture.resource(), *region, Mapping { bytes, strides })
                })
            }),
            Endpoint::Buffer(buffer, to) => {
                if from.is_contiguous(extent) && to.is_contiguous(extent) {
                    source.with_bytes(from.offset, len, |bytes| self.upload_bytes(bytes, buffer))
                } else {
                    self.upload_rows(source, from, buffer, *to, extent)
                }
            }
        }
    }

    /// Replaces a span of a buffer.
    fn upload_bytes(&mut self, bytes: &[u8], to: &Span<'_>) -> Result<()> {
        let offset = to.bytes.start;
        let is_large = bytes.len() >= staging::UPLOAD_FROM;
        // A copy from a staging buffer takes its turn on the device, so the queue need not stop.
        let saves_a_wait = !self.device.settings.strict
            && self.is_busy(to, Access::Write)
            && self.device_orders(to, Access::Write);
        if is_large && (saves_a_wait || self.is_discrete()) {
            self.on_device(None, to, |executor| {
                executor.upload_staged(bytes, to.resource(), offset)
            })
        } else if saves_a_wait {
            self.on_device(None, to, |executor| {
                executor.upload_queued(bytes, to.resource(), offset)
            })
        } else {
            self.by_host(to, |pipe| {
                pipe.buffer_subdata(to.resource(), offset as u32, bytes)
            })
        }
    }

    /// Writes rows into a buffer, and leaves the gaps between them as they are.
    fn upload_rows(
        &mut self,
        source: &HostMemory,
        from: Strided,
        buffer: &Span<'_>,
        to: Strided,
        extent: [usize; 3],
    ) -> Result<()> {
        let len = buffer.bytes.len();
        let within = from_start(to.strides);
        if self.trusts_driver(buffer.is_shared) {
            let mut write = |mapped: Mapping<&mut [u8]>| {
                for Run { from, to, len } in runs(from, within, extent) {
                    let row = &mut mapped.bytes[to..][..len];
                    source.with_bytes(from, len, |bytes| row.copy_from_slice(bytes));
                }
            };
            return self.by_host(buffer, |pipe| {
                pipe.map_write(buffer.resource(), region_of(buffer), &mut write)
            });
        }

        // A map for writing may lose the gaps. Rewriting them could undo another queue's writes.
        let has_gaps = !to.is_contiguous(extent);
        let rows = extent[1] * extent[2];
        if has_gaps && (buffer.is_shared || rows <= FEW_ROWS || len / rows >= DENSE_STRIDE) {
            return self.by_host(buffer, |pipe| {
                runs(from, to, extent).try_for_each(|run| {
                    source.with_bytes(run.from, run.len, |bytes| {
                        pipe.buffer_subdata(buffer.resource(), run.to as u32, bytes)
                    })
                })
            });
        }
        let whole = Memory::scratch(len)?;
        if has_gaps {
            self.download_rows(buffer, [0; 2], &whole, Strided::at(0), [len, 1, 1])?;
        }
        copy_on_host(source, from, &whole, within, extent);
        whole.with_bytes(0, len, |bytes| self.upload_bytes(bytes, buffer))
    }

    fn download(
        &mut self,
        from: &Endpoint<'_>,
        target: &HostMemory,
        to: Strided,
        extent: [usize; 3],
    ) -> Result<()> {
        match from {
            Endpoint::Host(source, from) => {
                self.upload(source, *from, &Endpoint::Host(target, to), extent)
            }
            Endpoint::Buffer(buffer, from) => {
                self.download_rows(buffer, from.strides, target, to, extent)
            }
            Endpoint::Texture(texture, region) => self.read_mapped(texture, *region, |mapped| {
                for run in runs(from_start(mapped.strides), to, extent) {
                    target.write(run.to, &mapped.bytes[run.from..][..run.len]);
                }
            }),
        }
    }

    /// Reads rows of a buffer, the first of which starts its span.
    fn download_rows(
        &mut self,
        buffer: &Span<'_>,
        strides: [usize; 2],
        target: &HostMemory,
        to: Strided,
        extent: [usize; 3],
    ) -> Result<()> {
        let from = from_start(strides);
        let is_contiguous = from.is_contiguous(extent) && to.is_contiguous(extent);
        if !(is_contiguous && (buffer.is_shared || self.is_discrete())) {
            return self.read_mapped(buffer, region_of(buffer), |mapped| {
                for run in runs(from, to, extent) {
                    target.write(run.to, &mapped.bytes[run.from..][..run.len]);
                }
            });
        }

        let target = target.slice(to.offset, buffer.bytes.len());
        self.before_device_access(buffer, Access::Read)?;
        let result = self.download_staged(buffer.resource(), buffer.bytes.start, &target);
        if result.is_err() {
            self.after_device_access(buffer, Access::Read);
        }
        self.device.watch(result)
    }

    fn read_mapped(
        &mut self,
        from: &Span<'_>,
        region: Region,
        mut read: impl FnMut(Mapping<&[u8]>),
    ) -> Result<()> {
        if from.is_shared {
            return self.read_copy(from, region, &mut read);
        }
        self.before_host_read()?;
        let result = self
            .waiting_pipe()
            .map_read(from.resource(), region, &mut read);
        self.device.watch(result)
    }

    /// Maps a copy of a region, which no other context has a part in.
    fn read_copy(
        &mut self,
        from: &Span<'_>,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> Result<()> {
        let template = from.copy.template_for_copy_of(region);
        let stage = self
            .device
            .watch(self.device.screen.resource_create(&template))?;
        let origin = [0; 3];
        self.before_device_access(from, Access::Read)?;
        let result = self
            .pipe()
            .resource_copy_region(&stage, origin, from.resource(), region);
        self.after_device_access(from, Access::Read);
        self.device.watch(result)?;
        self.finish()?;
        let result = self
            .waiting_pipe()
            .map_read(&stage, Region { origin, ..region }, read);
        self.device.watch(result)
    }

    pub fn fill(&mut self, to: &Location, extent: [usize; 3], pattern: &[u8]) -> Result<()> {
        match self.fill_by_kernel(to, extent, pattern)? {
            0 => self.fill_directly(to, extent, pattern),
            done if done == extent[0] => Ok(()),
            done => self.fill_directly(&to.after(done), [extent[0] - done, 1, 1], pattern),
        }
    }

    fn fill_directly(&mut self, to: &Location, extent: [usize; 3], pattern: &[u8]) -> Result<()> {
        let can_clear = pattern.len() <= MAX_CLEAR_PATTERN && pattern.len().is_power_of_two();
        match self.resolve(to, extent, Access::Write)? {
            Endpoint::Host(target, to) => {
                self.settle_host_memory()?;
                for run in runs(to, to, extent) {
                    target.fill(run.to, run.len, pattern);
                }
                Ok(())
            }
            Endpoint::Buffer(buffer, to) if can_clear => {
                self.on_device(None, &buffer, |executor| {
                    runs(to, to, extent).try_for_each(|run| {
                        let pipe = executor.pipe();
                        pipe.clear_buffer(buffer.resource(), run.to as u32, run.len as u32, pattern)
                    })
                })
            }
            Endpoint::Buffer(buffer, to) => {
                let reason = "a fill with a pattern that clear_buffer cannot take is an upload";
                slow_path(&self.device, reason);
                let chunk = pattern.repeat(buffer.bytes.len().min(FILL_CHUNK) / pattern.len());
                self.by_host(&buffer, |pipe| {
                    for run in runs(to, to, extent) {
                        for done in (0..run.len).step_by(chunk.len()) {
                            let bytes = &chunk[..chunk.len().min(run.len - done)];
                            pipe.buffer_subdata(buffer.resource(), (run.to + done) as u32, bytes)?;
                        }
                    }
                    Ok(())
                })
            }
            Endpoint::Texture(texture, region) => self.on_device(None, &texture, |executor| {
                executor
                    .pipe()
                    .clear_texture(texture.resource(), region, pattern)
            }),
        }
    }
}
