//! The addresses that an application holds: of shared virtual memory, of unified shared memory, and
//! of the buffers that have one on a device.

use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};
use std::sync::{Arc, Mutex, Weak};

use crate::base::sync::Lock;
use crate::base::{bail, ensure, Result};
use crate::core::command::arguments::{Arguments, Reach, Stored};
use crate::core::command::Launch;
use crate::core::{Command, Contents, Context, Event, Location, Memory, Status};
use crate::pipe::{Access, HostMemory};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum UsmKind {
    Host,
    Device,
    Shared,
}

/// How unified shared memory was asked for.
#[derive(Clone, Copy)]
pub(crate) struct Usm {
    pub kind: UsmKind,
    /// The index of the device that it is associated with.
    pub device: Option<usize>,
    pub flags: u64,
}

#[derive(Clone)]
enum Backing {
    Host(HostMemory),
    /// A buffer that the application knows only by its address. It holds the context until it is
    /// freed.
    Owned(Arc<Memory>),
    /// A buffer that the application has a handle to.
    Published(Weak<Memory>),
    /// What makes an allocation of host memory resident on a device. It holds the context too.
    Mirror(Arc<Memory>),
}

#[derive(Clone)]
pub(crate) struct Allocation {
    pub start: u64,
    pub size: usize,
    pub usm: Option<Usm>,
    backing: Backing,
}

impl Allocation {
    fn buffer(&self) -> Option<Arc<Memory>> {
        match &self.backing {
            Backing::Host(_) | Backing::Mirror(_) => None,
            Backing::Owned(buffer) => Some(buffer.clone()),
            Backing::Published(buffer) => buffer.upgrade(),
        }
    }

    /// The kinds of access that make a launch on its device need it.
    fn reached_by(&self) -> Reach {
        match self.backing {
            Backing::Host(_) => Reach::empty(),
            Backing::Owned(_) => Reach::DEVICE_USM,
            Backing::Published(_) => Reach::PUBLISHED,
            Backing::Mirror(_) => Reach::HOST_MEMORY,
        }
    }

    /// Whether a command names it, or is a launch with indirect access to memory.
    pub(super) fn is_named_by(&self, command: &Command) -> bool {
        let is_own_buffer = |memory: &Arc<Memory>| matches!(&self.backing, Backing::Owned(own) if Arc::ptr_eq(own, memory));
        let holds = |address: usize| {
            matches!(self.backing, Backing::Host(_))
                && (self.start..=self.start + self.size as u64).contains(&(address as u64))
        };
        let is_at = |location: &Location| match location {
            Location::Host(memory, layout) => holds(memory.address() + layout.offset),
            Location::Bytes(memory, _) | Location::Pixels(memory, _) => is_own_buffer(memory),
        };
        match command {
            Command::Marker => false,
            Command::Launch(Launch { arguments, .. }) => {
                arguments.follows_addresses
                    || arguments.values.iter().any(|value| match value {
                        Stored::Memory(memory, _) => is_own_buffer(memory),
                        Stored::Svm(address) => holds(*address),
                        Stored::Address(_) => true,
                        _ => false,
                    })
            }
            Command::Copy { from, to, .. } => is_at(from) || is_at(to),
            Command::Fill { to, .. } => is_at(to),
            Command::Migrate(objects) => objects.iter().any(is_own_buffer),
            Command::Sequence(commands) => commands.iter().any(|each| self.is_named_by(each)),
            Command::Recorded(steps) => steps.iter().any(|step| self.is_named_by(&step.command)),
        }
    }
}

/// Whose addresses they are. Those of different devices may coincide.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Space {
    Host,
    Device(usize),
}

impl Space {
    fn keys(self) -> RangeInclusive<(Self, u64)> {
        (self, 0)..=(self, u64::MAX)
    }
}

/// Dropping a buffer runs its destructors, which lock this. So none is dropped under the lock.
#[derive(Default)]
pub(super) struct AddressSpace(Mutex<BTreeMap<(Space, u64), Allocation>>);

impl AddressSpace {
    fn insert(&self, space: Space, allocation: Allocation) {
        let key = (space, allocation.start);
        let _replaced = self.0.locked().insert(key, allocation);
    }

    fn find(&self, space: Space, address: u64) -> Option<Allocation> {
        let all = self.0.locked();
        let (_, below) = all.range((space, 0)..=(space, address)).next_back()?;
        (address - below.start < below.size as u64).then(|| below.clone())
    }

    fn remove_if(
        &self,
        key: (Space, u64),
        condition: impl FnOnce(&Allocation) -> bool,
    ) -> Option<Allocation> {
        let mut all = self.0.locked();
        all.get(&key)
            .is_some_and(condition)
            .then(|| all.remove(&key))?
    }
}

impl Context {
    fn spaces(&self) -> impl Iterator<Item = Space> {
        std::iter::once(Space::Host).chain((0..self.devices.len()).map(Space::Device))
    }

    fn allocations_at(&self, address: u64) -> impl Iterator<Item = Allocation> + '_ {
        self.spaces()
            .filter_map(move |space| self.addresses.find(space, address))
    }

    /// Every address that the application has been given.
    pub fn published_addresses(&self) -> Vec<Range<u64>> {
        let all = self.addresses.0.locked();
        let range = |each: &Allocation| each.start..each.start + each.size as u64;
        all.values().map(range).collect()
    }

    /// Host memory that each of `users` reaches at the host's own address, if it has SVM.
    fn allocate_on_host(
        self: &Arc<Self>,
        size: usize,
        align: usize,
        usm: Option<Usm>,
        users: Range<usize>,
    ) -> Result<HostMemory> {
        let apart =
            Vec::from_iter(users.filter(|&index| self.devices[index].mirrors_host_memory()));
        let mirror = (!apart.is_empty()).then(|| Memory::mirrored(self, &apart, size));
        let mirror = mirror.transpose()?;
        let memory = if let Some(mirror) = &mirror {
            mirror.storage.host()?.slice(0, size)
        } else {
            Memory::check_buffer_size(self, size)?;
            let Some(memory) = HostMemory::zeroed(size, align.max(HostMemory::ALIGN)) else {
                bail!(OutOfHostMemory, "the host could not allocate {size} bytes");
            };
            memory
        };
        ensure!(
            memory.address() % align.max(1) == 0,
            InvalidValue,
            "the devices cannot align memory to {align} bytes"
        );

        let allocation = |usm, backing| Allocation {
            start: memory.address() as u64,
            size,
            usm,
            backing,
        };
        for (&device, mirror) in apart.iter().zip(mirror.iter().cycle()) {
            let mirror = allocation(None, Backing::Mirror(mirror.clone()));
            self.addresses.insert(Space::Device(device), mirror);
        }
        let on_host = allocation(usm, Backing::Host(memory.clone()));
        self.addresses.insert(Space::Host, on_host);
        Ok(memory)
    }

    /// The buffer that mirrors the allocation which some host memory lies in, and the offset there.
    pub(super) fn mirror_at(&self, memory: &HostMemory) -> Option<(Arc<Memory>, usize)> {
        let address = memory.address() as u64;
        self.allocations_at(address)
            .find_map(|found| match found.backing {
                Backing::Mirror(mirror) => Some((mirror, (address - found.start) as usize)),
                _ => None,
            })
    }

    fn free_mirrors(&self, address: u64) {
        let is_mirror = |found: &Allocation| matches!(found.backing, Backing::Mirror(_));
        for space in self.spaces() {
            self.addresses.remove_if((space, address), is_mirror);
        }
    }

    /// Whether a device without `system_svm` reaches the host memory at an address.
    pub fn is_mirrored(&self, device: usize, address: usize) -> bool {
        let found = self.addresses.find(Space::Device(device), address as u64);
        found.is_some_and(|found| matches!(found.backing, Backing::Mirror(_)))
    }

    pub fn svm_alloc(self: &Arc<Self>, size: usize, align: usize) -> Result<HostMemory> {
        self.allocate_on_host(size, align, None, 0..self.devices.len())
    }

    pub fn svm_free(&self, address: usize) {
        let key = (Space::Host, address as u64);
        let is_svm = |found: &Allocation| found.usm.is_none();
        if self.addresses.remove_if(key, is_svm).is_some() {
            self.free_mirrors(address as u64);
        }
    }

    /// Frees allocations once an event has completed.
    pub fn svm_free_after(self: &Arc<Self>, event: &Event, addresses: Vec<usize>) {
        let context = Arc::downgrade(self);
        event.at_end(move |status| {
            if let Some(context) = context.upgrade().filter(|_| status == Status::COMPLETE) {
                for address in addresses {
                    context.svm_free(address);
                }
            }
        });
    }

    /// The allocation of host memory that an address lies in, whether SVM or USM.
    pub fn svm_at(&self, address: usize) -> Option<HostMemory> {
        match self.addresses.find(Space::Host, address as u64)?.backing {
            Backing::Host(memory) => Some(memory),
            _ => None,
        }
    }

    /// The rest of that allocation.
    pub fn svm_from(&self, address: usize) -> Option<HostMemory> {
        let memory = self.svm_at(address)?;
        let offset = address - memory.address();
        Some(memory.slice(offset, memory.size() - offset))
    }

    /// Returns host memory, or else a buffer's address if the device cannot reach the host's.
    pub fn usm_alloc(self: &Arc<Self>, size: usize, usm: Usm) -> Result<u64> {
        let is_apart = |&index: &usize| !self.devices[index].caps.shares_host_memory();
        let Some(device) = usm
            .device
            .filter(is_apart)
            .filter(|_| usm.kind == UsmKind::Device)
        else {
            let users = usm.device.map_or(0..self.devices.len(), |one| one..one + 1);
            return Ok(self.allocate_on_host(size, 0, Some(usm), users)?.address() as u64);
        };
        let limit = self.devices[device].max_buffer_size();
        ensure!(
            size as u64 <= limit,
            InvalidBufferSize,
            "the device allocates at most {limit} bytes, not {size}"
        );
        let buffer = Memory::buffer(self, size, Access::ReadWrite, Contents::Undefined, false)?;
        let start = self.address_on(device, &buffer)?;
        let overlaps = |other: &Allocation| {
            other.usm.is_some()
                && other.start < start + size as u64
                && start < other.start + other.size as u64
        };
        ensure!(
            self.devices.len() == 1 || !self.addresses.0.locked().values().any(overlaps),
            OutOfResources,
            "the driver gave the address {start:#x}, which another device's allocation has"
        );
        let allocation = Allocation {
            start,
            size,
            usm: Some(usm),
            backing: Backing::Owned(buffer),
        };
        self.addresses.insert(Space::Device(device), allocation);
        Ok(start)
    }

    pub fn usm_free(&self, address: u64) -> Result<()> {
        let is_usm = |found: &Allocation| found.usm.is_some();
        let remove = |space| self.addresses.remove_if((space, address), is_usm);
        let Some(_freed) = self.spaces().find_map(remove) else {
            bail!(
                InvalidValue,
                "{address:#x} is not the start of an allocation of unified shared memory"
            );
        };
        self.free_mirrors(address);
        Ok(())
    }

    /// Frees the allocations that would otherwise keep the context forever.
    pub fn free_device_allocations(&self) {
        let mut all = self.addresses.0.locked();
        let is_owned = |(_, each): &(_, Allocation)| {
            matches!(each.backing, Backing::Owned(_) | Backing::Mirror(_))
        };
        let freed: BTreeMap<_, _>;
        (freed, *all) = std::mem::take(&mut *all).into_iter().partition(is_owned);
        drop(all);
        drop(freed);
    }

    pub fn usm_at(&self, address: u64) -> Option<Allocation> {
        self.allocations_at(address)
            .find(|found| found.usm.is_some())
    }

    /// The buffer behind a device allocation that an address lies in, and the offset there.
    pub fn usm_buffer_at(&self, address: u64) -> Option<(Arc<Memory>, usize)> {
        let allocation = self.usm_at(address)?;
        Some((allocation.buffer()?, (address - allocation.start) as usize))
    }

    pub(super) fn has_reachable(&self, device: usize, reach: Reach) -> bool {
        let is_reached = |(_, each): (_, &Allocation)| each.reached_by().intersects(reach);
        let keys = Space::Device(device).keys();
        !reach.is_empty() && self.addresses.0.locked().range(keys).any(is_reached)
    }

    /// Adds to a launch's indirect buffers all of the device's that it may reach.
    pub(super) fn add_reachable(&self, device: usize, arguments: &mut Arguments<Arc<Memory>>) {
        let all = self.addresses.0.locked();
        for (_, allocation) in all.range(Space::Device(device).keys()) {
            if !allocation.reached_by().intersects(arguments.reach) {
                continue;
            }
            if let Backing::Mirror(mirror) = &allocation.backing {
                arguments.indirect.push(mirror.clone());
            }
            arguments.indirect.extend(allocation.buffer());
        }
    }

    /// Where the whole of a buffer's storage starts.
    fn address_on(&self, device: usize, buffer: &Memory) -> Result<u64> {
        let resource = &buffer.storage.copy_on(device)?.resource;
        match self.devices[device].screen.resource_get_address(resource) {
            Some(start) => Ok(start),
            None => bail!(OutOfResources, "the driver gave the buffer no address"),
        }
    }

    /// Returns a buffer's address on a device, and lets kernels be given addresses within it.
    pub fn publish_address(&self, device: usize, buffer: &Arc<Memory>) -> Result<u64> {
        let start = self.address_on(device, buffer)?;
        if buffer.parent.is_none() {
            let space = Space::Device(device);
            let allocation = Allocation {
                start,
                size: buffer.size,
                usm: None,
                backing: Backing::Published(Arc::downgrade(buffer)),
            };
            self.addresses.insert(space, allocation);

            // By then a new buffer may have been given the address.
            let is_dead = |found: &Allocation| matches!(&found.backing, Backing::Published(buffer) if buffer.strong_count() == 0);
            let context = buffer.storage.context.clone();
            let withdraw = move || drop(context.addresses.remove_if((space, start), is_dead));
            buffer.destructors.push(withdraw);
        }
        Ok(start + buffer.offset as u64)
    }

    /// The buffer that a device address lies in, and the offset there.
    pub fn resolve_address(&self, address: u64) -> Option<(Arc<Memory>, usize)> {
        self.allocations_at(address)
            .find_map(|found| Some((found.buffer()?, (address - found.start) as usize)))
    }
}
