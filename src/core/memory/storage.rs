//! The allocation behind a buffer or image: a resource on each device that uses it, and a record of
//! which of them hold the current contents.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use crate::base::sync::Lock;
use crate::base::{bail, Error, ErrorKind, Result};
use crate::core::{slow_path, Context, DeferredDestroy};
use crate::pipe::*;

/// The storage on one device.
pub(crate) struct DeviceCopy {
    pub resource: Resource,
    /// The resource's own memory, if it is the host's.
    pub host: Option<HostMemory>,
    bound: AtomicBool,
}

impl DeviceCopy {
    /// The resource, for a queue that will keep it bound or keep views of it.
    pub fn for_binding(&self) -> &Resource {
        self.bound.store(true, Ordering::Relaxed);
        &self.resource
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
    /// With several devices: for the bytes from each key to the next, a mask of the current copies.
    /// Sub-buffers may be written on different devices at once, so one mask would not do.
    current: Mutex<BTreeMap<usize, u64>>,
}

impl Storage {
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
        })
    }

    pub fn is_texture(&self) -> bool {
        self.template.target != Target::Buffer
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
            None => bail!(OutOfHostMemory, "the host has no {} bytes", self.size),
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
            template.bind.set(
                Bind::SAMPLER_VIEW | Bind::SHADER_IMAGE,
                device.has(Features::IMAGES),
            );
            template
                .bind
                .set(Bind::CONSTANT_BUFFER, device.caps.abi.constant_slots);
        }

        let host = if device.shares_host_memory() && !self.is_texture() {
            Some(self.host()?)
        } else {
            None
        };
        let over_host =
            host.and_then(|host| device.screen.resource_from_user_memory(&template, host));
        let host = host.filter(|_| over_host.is_some()).cloned();
        let resource = match over_host {
            Some(resource) => resource,
            None => device.screen.resource_create(&template).map_err(|error| {
                Error::from(error).with_kind(ErrorKind::MemObjectAllocationFailure)
            })?,
        };
        let copy = DeviceCopy {
            resource,
            host,
            bound: AtomicBool::new(false),
        };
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
        self.acquire(index, 0..self.size, Access::Write)?;
        contents.with_bytes(0, contents.size(), |bytes| {
            match &self.copy_on(index)?.host {
                Some(host) if host.address() == contents.address() => Ok(()),
                _ => self.write(index, 0, Mapping { bytes, strides }),
            }
        })
    }

    /// The storage on a device, with a range of it brought up to date there. Writing makes that
    /// range stale everywhere else.
    pub fn acquire(
        &self,
        index: usize,
        range: Range<usize>,
        access: Access,
    ) -> Result<&DeviceCopy> {
        let copy = self.copy_on(index)?;
        if self.copies.len() == 1 {
            return Ok(copy);
        }

        let range = if self.is_texture() {
            0..self.size
        } else {
            range
        };
        let mut current = self.current.locked();
        for edge in [range.start, range.end] {
            let mask = current
                .range(..=edge)
                .next_back()
                .map_or(0, |(_, &mask)| mask);
            current.insert(edge, mask);
        }
        let edges: Vec<(usize, u64)> = current
            .range(range.start..=range.end)
            .map(|(&edge, &mask)| (edge, mask))
            .collect();
        for (&(start, mask), &(end, _)) in edges.iter().zip(&edges[1..]) {
            if mask != 0 && mask & 1 << index == 0 {
                self.migrate(mask.trailing_zeros() as usize, index, start..end)?;
            }
            current.insert(
                start,
                if access.writes() {
                    1 << index
                } else {
                    mask | 1 << index
                },
            );
        }
        let mut previous = 0;
        current.retain(|_, mask| std::mem::replace(&mut previous, *mask) != *mask);
        Ok(copy)
    }

    fn migrate(&self, from: usize, to: usize, range: Range<usize>) -> Result<()> {
        let source = self.copy_on(from)?;
        if source.host.is_some() && self.copy_on(to)?.host.is_some() {
            return Ok(());
        }
        self.log(
            to,
            format_args!(
                "fetched bytes {range:?} from {}",
                self.context.devices[from].caps.driver
            ),
        );
        slow_path(
            &self.context.devices[to],
            "memory moves between devices through the host",
        );
        // Through a vector, so that two helpers are never locked at once.
        let mut data = Mapping {
            bytes: Vec::new(),
            strides: [0; 2],
        };
        let mut keep = |mapped: Mapping<&[u8]>| {
            data = Mapping {
                bytes: mapped.bytes.to_vec(),
                strides: mapped.strides,
            }
        };
        let region = self.region(range.start, range.len());
        self.context.devices[from]
            .with_helper(|pipe| pipe.map_read(&source.resource, region, &mut keep))?;
        self.write(
            to,
            range.start,
            Mapping {
                bytes: &data.bytes,
                strides: data.strides,
            },
        )
    }

    /// For `RUSTICL_DEBUG=memory`.
    fn log(&self, index: usize, what: std::fmt::Arguments<'_>) {
        let device = &self.context.devices[index];
        if device.settings.log_memory {
            eprintln!("trefoil: memory {self:p} on {}: {what}", device.caps.driver);
        }
    }

    /// A range of a buffer, or the whole of a texture.
    fn region(&self, offset: usize, len: usize) -> Region {
        if self.is_texture() {
            Region {
                origin: [0; 3],
                extent: self.template.size,
            }
        } else {
            Region::bytes(offset as u32, len as u32)
        }
    }

    fn write(&self, index: usize, offset: usize, data: Mapping<&[u8]>) -> Result<()> {
        let DeviceCopy { resource, host, .. } = self.copy_on(index)?;
        if let Some(host) = host {
            host.write(offset, data.bytes);
            return Ok(());
        }
        self.context.devices[index].upload(|pipe| {
            if self.is_texture() {
                pipe.texture_subdata(resource, self.region(0, 0), data)
            } else {
                pipe.buffer_subdata(resource, offset as u32, data.bytes)
            }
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
