//! The allocation behind a buffer or image: a resource on each device that uses it, and a record of
//! which of them hold the current contents.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use super::owners::Owners;
use crate::base::sync::Lock;
use crate::base::{bail, ensure, Error, ErrorKind, Result};
use crate::core::{slow_path, Context, DeferredDestroy, Memory};
use crate::pipe::mirror::Mirror;
use crate::pipe::*;

/// Ranges that are further apart than this are fetched from another device one by one.
const MAX_FETCHED_GAP: usize = 1 << 20;

/// What a command does to the bytes that it acquires.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Intent {
    Read,
    /// It may write any of them.
    Modify,
    /// It writes them all, so their contents are not needed. Fetching those would be wrong as well
    /// as slow: a copy in host memory is where a map's writes wait for their unmap.
    Replace,
}

/// A range that has to come from another device.
struct Stale {
    source: usize,
    bytes: Range<usize>,
}

/// For a buffer that the host uses as much as the device does.
pub(crate) fn staging_template(size: u32, bind: Bind) -> ResourceTemplate {
    ResourceTemplate {
        target: Target::Buffer,
        format: None,
        size: [size, 1, 1],
        bind,
        staging: true,
    }
}

/// The storage on one device.
pub(crate) struct DeviceCopy {
    pub resource: Resource,
    /// The resource's own memory, if it is the host's. The host then does its transfers.
    pub host: Option<HostMemory>,
    template: ResourceTemplate,
    bound: AtomicBool,
    /// From the first byte that a transfer has written to the last, like a driver's
    /// `valid_buffer_range`.
    valid: Mutex<Option<Range<usize>>>,
}

impl DeviceCopy {
    fn new(resource: Resource, host: Option<HostMemory>, template: ResourceTemplate) -> Self {
        Self {
            resource,
            host,
            template,
            bound: AtomicBool::new(false),
            valid: Mutex::new(None),
        }
    }

    /// The resource, for a queue that will keep it bound or keep views of it.
    pub fn for_binding(&self) -> &Resource {
        self.bound.store(true, Ordering::Relaxed);
        &self.resource
    }

    pub fn format(&self) -> Option<Format> {
        self.template.format
    }

    /// For a resource that a region can be copied to, to be mapped in its place.
    pub fn template_for_copy_of(&self, region: Region) -> ResourceTemplate {
        if self.template.target == Target::Buffer {
            return staging_template(region.extent[0], Bind::empty());
        }
        ResourceTemplate {
            size: region.extent,
            ..self.template
        }
    }

    pub fn is_valid(&self, bytes: &Range<usize>) -> bool {
        let covers = |valid: &Range<usize>| valid.start <= bytes.start && bytes.end <= valid.end;
        self.valid.locked().as_ref().is_some_and(covers)
    }

    pub fn mark_valid(&self, bytes: &Range<usize>) {
        let mut valid = self.valid.locked();
        let valid = valid.get_or_insert(bytes.clone());
        *valid = valid.start.min(bytes.start)..valid.end.max(bytes.end);
    }
}

pub(crate) struct Storage {
    pub context: Arc<Context>,
    template: ResourceTemplate,
    /// The bytes that it takes in host memory.
    size: usize,
    /// Where maps point: the application's memory, or ours.
    host: OnceLock<HostMemory>,
    copies: Box<[OnceLock<DeviceCopy>]>,
    /// With several devices, which copies are current. Whoever holds it waits for no queue.
    current: Mutex<Owners>,
    /// The one queue that has been given commands for it.
    user: AtomicUsize,
}

impl Storage {
    const NO_QUEUE: usize = 0;
    const SEVERAL_QUEUES: usize = usize::MAX;

    pub fn new(
        context: &Arc<Context>,
        template: ResourceTemplate,
        size: usize,
        host: Option<HostMemory>,
    ) -> Arc<Self> {
        Arc::new(Self {
            context: context.clone(),
            template,
            size,
            host: host.map(OnceLock::from).unwrap_or_default(),
            copies: context.devices.iter().map(|_| OnceLock::new()).collect(),
            current: Mutex::default(),
            user: AtomicUsize::new(Self::NO_QUEUE),
        })
    }

    /// Storage in host memory that each of `devices` reaches at the host's own address.
    pub(super) fn mirrored(
        context: &Arc<Context>,
        devices: &[usize],
        size: usize,
    ) -> Result<Arc<Self>> {
        let first = &context.devices[devices[0]];
        let name = &first.caps.name;
        let Some(mirror) = Mirror::new(&*first.screen, size, Bind::GLOBAL | first.buffer_bind())
        else {
            bail!(
                OutOfResources,
                "{name} could not share {size} bytes of host memory"
            );
        };
        let memory = &mirror.memory;
        let storage = Self::new(
            context,
            mirror.template,
            memory.size(),
            Some(memory.clone()),
        );
        for &index in devices {
            let device = &context.devices[index];
            let resource = if index == devices[0] {
                mirror.resource.clone()
            } else if let Some(resource) = mirror.extend_to(&*device.screen) {
                resource
            } else {
                bail!(
                    OutOfResources,
                    "{name} and {} cannot have host memory at one address",
                    device.caps.name
                );
            };
            let copy = DeviceCopy::new(resource, Some(memory.clone()), mirror.template);
            storage.copies[index].get_or_init(|| copy);
        }
        storage.initialize(devices[0], memory, [0; 2])?;
        Ok(storage)
    }

    pub fn is_texture(&self) -> bool {
        self.template.target != Target::Buffer
    }

    /// Notes that a command for it has been enqueued. `queue` is an address that names the queue.
    #[inline]
    pub fn add_user(&self, queue: usize) {
        let user = self.user.load(Ordering::Relaxed);
        if user == queue || user == Self::SEVERAL_QUEUES {
            return;
        }
        let add = |user| match user {
            Self::NO_QUEUE => Some(queue),
            user if user == queue => None,
            _ => Some(Self::SEVERAL_QUEUES),
        };
        _ = self
            .user
            .fetch_update(Ordering::SeqCst, Ordering::SeqCst, add);
    }

    /// Whether more than one queue has been given commands for it.
    pub fn is_shared(&self) -> bool {
        self.user.load(Ordering::SeqCst) == Self::SEVERAL_QUEUES
    }

    /// The application's memory, if the storage was made over some.
    pub fn home(&self) -> Option<&HostMemory> {
        self.host.get().filter(|host| !host.is_own())
    }

    pub fn host(&self) -> Result<&HostMemory> {
        if let Some(host) = self.host.get() {
            return Ok(host);
        }
        match HostMemory::zeroed(self.size, HostMemory::ALIGN) {
            Some(memory) => Ok(self.host.get_or_init(|| memory)),
            None => bail!(
                OutOfHostMemory,
                "the host could not allocate {} bytes",
                self.size
            ),
        }
    }

    /// The storage on a device, allocated on first use. Its contents may be stale.
    pub fn copy_on(&self, index: usize) -> Result<&DeviceCopy> {
        if let Some(copy) = self.copies[index].get() {
            return Ok(copy);
        }
        let device = &self.context.devices[index];
        let mut template = self.template;
        if !self.is_texture() {
            template.size[0] = template.size[0].min(device.caps.max_mem_alloc_size as u32);
            template.bind |= device.buffer_bind();
        }

        let host = if device.caps.shares_host_memory() && !self.is_texture() {
            Some(self.host()?)
        } else {
            None
        };
        let over_host =
            host.and_then(|host| device.screen.resource_from_user_memory(&template, host));
        let host = host.filter(|_| over_host.is_some()).cloned();
        ensure!(
            self.is_texture() || host.is_some() || template.size[0] as usize == self.size,
            MemObjectAllocationFailure,
            "{} cannot hold a buffer of {} bytes",
            device.caps.name,
            self.size
        );
        let resource = match over_host {
            Some(resource) => resource,
            None => device.screen.resource_create(&template).map_err(|error| {
                Error::from(error).with_kind(ErrorKind::MemObjectAllocationFailure)
            })?,
        };
        let copy = DeviceCopy::new(resource, host, template);
        self.log(
            index,
            format_args!("allocated {:?} {:?}", template.target, template.size),
        );
        Ok(self.copies[index].get_or_init(|| copy))
    }

    /// Gives the storage its first contents, on one device. `strides` lay out a texture's pixels.
    pub fn initialize(
        &self,
        index: usize,
        contents: &HostMemory,
        strides: [usize; 2],
    ) -> Result<()> {
        let whole = 0..contents.size();
        let copy = self.acquire(index, std::iter::once(0..self.size), Intent::Replace)?;
        match &copy.host {
            Some(host) if host.address() == contents.address() => Ok(()),
            _ => {
                let data = Mapping {
                    bytes: contents,
                    strides,
                };
                self.write(index, data, 0, std::iter::once(whole))
            }
        }
    }

    /// The storage on a device, with some ascending ranges of it made current there. Writing makes
    /// them stale everywhere else. A texture is acquired whole.
    pub fn acquire(
        &self,
        index: usize,
        ranges: impl Iterator<Item = Range<usize>>,
        intent: Intent,
    ) -> Result<&DeviceCopy> {
        let copy = self.copy_on(index)?;
        if self.copies.len() > 1 {
            let ranges = if self.is_texture() {
                Vec::from_iter(std::iter::once(0..self.size))
            } else {
                Vec::from_iter(ranges)
            };
            self.take_ownership(index, &ranges, intent)?;
        }
        Ok(copy)
    }

    fn take_ownership(&self, index: usize, ranges: &[Range<usize>], intent: Intent) -> Result<()> {
        let own = 1 << index;
        let mut current = self.current.locked();
        if intent != Intent::Replace {
            let pieces = ranges
                .iter()
                .flat_map(|range| current.pieces(range.clone()));
            let stale: Vec<_> = pieces
                .filter(|(_, devices)| *devices != 0 && devices & own == 0)
                .map(|(bytes, devices)| Stale {
                    source: devices.trailing_zeros() as usize,
                    bytes,
                })
                .collect();
            let are_close = |a: &Stale, b: &Stale| {
                a.source == b.source && b.bytes.start - a.bytes.end <= MAX_FETCHED_GAP
            };
            for pieces in stale.chunk_by(are_close) {
                self.migrate(pieces, index)?;
            }
        }
        for range in ranges {
            current.update(range.clone(), |devices| match intent {
                Intent::Read => devices | own,
                Intent::Modify | Intent::Replace => own,
            });
        }
        Ok(())
    }

    /// Brings some pieces, which all have one source, to a device.
    fn migrate(&self, pieces: &[Stale], to: usize) -> Result<()> {
        let from = pieces[0].source;
        let range = pieces[0].bytes.start..pieces[pieces.len() - 1].bytes.end;
        if self.copy_on(from)?.host.is_some() && self.copy_on(to)?.host.is_some() {
            return Ok(());
        }
        let driver = &self.context.devices[from].caps.driver;
        self.log(to, format_args!("fetched bytes {range:?} from {driver}"));
        let reason = "memory moves between devices through the host";
        slow_path(&self.context.devices[to], reason);

        // Through memory of our own, so that two helpers are never locked at once.
        let Mapping { bytes, strides } = self.read(from, range.clone())?;
        let data = Mapping {
            bytes: &bytes,
            strides,
        };
        self.write(
            to,
            data,
            range.start,
            pieces.iter().map(|piece| piece.bytes.clone()),
        )
    }

    /// For `RUSTICL_DEBUG=memory`.
    fn log(&self, index: usize, what: std::fmt::Arguments<'_>) {
        let device = &self.context.devices[index];
        if device.settings.log_memory {
            eprintln!("trefoil: memory {self:p} on {}: {what}", device.caps.driver);
        }
    }

    fn whole_texture(&self) -> Region {
        Region {
            origin: [0; 3],
            extent: self.template.size,
        }
    }

    /// A copy of a range of a buffer, or of the whole of a texture.
    fn read(&self, index: usize, range: Range<usize>) -> Result<Mapping<HostMemory>> {
        let device = &self.context.devices[index];
        let copy = self.copy_on(index)?;
        if let Some(host) = &copy.host {
            let bytes = Memory::scratch(range.len())?;
            bytes.copy_from(0, host, range.start, range.len());
            return Ok(Mapping {
                bytes,
                strides: [0; 2],
            });
        }

        let mut data = None;
        let mut keep = |Mapping { bytes, strides }: Mapping<&[u8]>| {
            data = Some(Memory::stage(bytes).map(|bytes| Mapping { bytes, strides }));
        };
        let region = if self.is_texture() {
            self.whole_texture()
        } else {
            Region::bytes(range.start as u32, range.len() as u32)
        };
        device.with_helper(|pipe| {
            if device.caps.synchronous {
                return pipe.map_read(&copy.resource, region, &mut keep);
            }
            // A map would wait for any queue that has had the resource bound to flush, and that
            // queue may be waiting for `current`.
            let stage = device
                .screen
                .resource_create(&copy.template_for_copy_of(region))?;
            let origin = [0; 3];
            pipe.resource_copy_region(&stage, origin, &copy.resource, region)?;
            device.finish(pipe)?;
            pipe.map_read(&stage, Region { origin, ..region }, &mut keep)
        })?;
        data.expect("a map that succeeds calls back")
    }

    /// Writes ranges of a buffer from data that starts at its byte `start`, or a whole texture.
    fn write(
        &self,
        index: usize,
        data: Mapping<&HostMemory>,
        start: usize,
        ranges: impl Iterator<Item = Range<usize>>,
    ) -> Result<()> {
        let copy = self.copy_on(index)?;
        if let Some(host) = &copy.host {
            for range in ranges {
                host.copy_from(range.start, data.bytes, range.start - start, range.len());
            }
            return Ok(());
        }
        let write = |pipe: &mut dyn PipeContext, bytes: &[u8]| {
            if self.is_texture() {
                let pixels = Mapping {
                    bytes,
                    strides: data.strides,
                };
                return pipe.texture_subdata(&copy.resource, self.whole_texture(), pixels);
            }
            for range in ranges {
                let bytes = &bytes[range.start - start..range.end - start];
                pipe.buffer_subdata(&copy.resource, range.start as u32, bytes)?;
                copy.mark_valid(&range);
            }
            Ok(())
        };
        data.bytes.with_bytes(0, data.bytes.size(), |bytes| {
            self.context.devices[index].upload(|pipe| write(pipe, bytes))
        })
    }
}

impl Drop for Storage {
    fn drop(&mut self) {
        for index in 0..self.copies.len() {
            let Some(copy) = self.copies[index].take() else {
                continue;
            };
            self.log(index, format_args!("freed"));
            if copy.bound.load(Ordering::Relaxed) {
                self.context
                    .discard(index, DeferredDestroy::Resource(copy.resource));
            }
        }
    }
}
