//! A set of devices, and what the objects that they share need to find each other.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Mutex, Weak};

use crate::base::sync::Lock;
use crate::base::{bail, ensure, Result};
use crate::core::queue::callback::{self, Callback};
use crate::core::queue::Scheduler;
use crate::core::{DeferredDestroy, Device, Memory};
use crate::pipe::HostMemory;

/// Where a context's output goes.
#[derive(Clone)]
pub(crate) struct Hooks {
    /// Takes the reason for each error.
    pub report: Arc<dyn Fn(&str) + Send + Sync>,
    /// Takes what kernels print.
    pub print: fn(&[u8]),
}

/// Callbacks that run, newest first, when their owner is destroyed.
#[derive(Default)]
pub(crate) struct Destructors(Mutex<Vec<Callback>>);

impl Destructors {
    pub fn push(&self, callback: impl FnOnce() + Send + 'static) {
        self.0.locked().push(Box::new(callback));
    }
}

impl Drop for Destructors {
    fn drop(&mut self) {
        let callbacks = std::mem::take(&mut *self.0.locked());
        for callback in callbacks.into_iter().rev() {
            callback::run_destructor(callback);
        }
    }
}

/// A buffer with its size, which can be told without keeping the buffer alive.
struct Addressed {
    size: usize,
    buffer: Weak<Memory>,
}

#[repr(align(64))] // See `Padded`.
pub(crate) struct Context {
    pub devices: Vec<Arc<Device>>,
    pub hooks: Hooks,
    queues: Mutex<Vec<Weak<Scheduler>>>,
    /// Shared virtual memory, by its address.
    svm: Mutex<BTreeMap<usize, HostMemory>>,
    /// The buffers whose device addresses the application may use, by device and address.
    addressed: Mutex<BTreeMap<(usize, u64), Addressed>>,
    pub destructors: Destructors,
}

impl Context {
    /// Which devices hold a buffer's contents is a mask of this many bits.
    const MAX_DEVICES: usize = 64;

    pub fn new(devices: Vec<Arc<Device>>, hooks: Hooks) -> Result<Arc<Self>> {
        let count = devices.len();
        ensure!(
            (1..=Self::MAX_DEVICES).contains(&count),
            InvalidValue,
            "a context has 1 to 64 devices, not {count}"
        );
        Ok(Arc::new(Self {
            devices,
            hooks,
            queues: Mutex::default(),
            svm: Mutex::default(),
            addressed: Mutex::default(),
            destructors: Destructors::default(),
        }))
    }

    pub fn index_of(&self, device: &Arc<Device>) -> Result<usize> {
        match self.devices.iter().position(|own| Arc::ptr_eq(own, device)) {
            Some(index) => Ok(index),
            None => bail!(
                InvalidDevice,
                "{} is not one of the context's devices",
                device.caps.name
            ),
        }
    }

    /// Fails unless an object, which is called `what`, belongs to this context.
    pub fn check_owns(self: &Arc<Self>, owner: &Arc<Self>, what: &str) -> Result<()> {
        ensure!(
            Arc::ptr_eq(self, owner),
            InvalidContext,
            "{what} belongs to another context"
        );
        Ok(())
    }

    pub fn max_allocation(&self) -> usize {
        self.devices
            .iter()
            .map(|device| device.caps.max_mem_alloc_size as usize)
            .max()
            .unwrap_or(0)
    }

    pub(super) fn add_queue(&self, scheduler: &Arc<Scheduler>) {
        let mut queues = self.queues.locked();
        queues.retain(|queue| queue.strong_count() > 0);
        queues.push(Arc::downgrade(scheduler));
    }

    /// Has each queue of a device unbind and delete whatever it made from a dying object.
    pub(super) fn discard(&self, device: usize, object: DeferredDestroy) {
        let queues: Vec<_> = self
            .queues
            .locked()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        for queue in queues.iter().filter(|queue| queue.device_index == device) {
            queue.defer_destroy(object.clone());
        }
    }

    pub fn svm_alloc(&self, size: usize, align: usize) -> Result<HostMemory> {
        ensure!(
            (1..=self.max_allocation()).contains(&size),
            InvalidBufferSize,
            "{size} bytes cannot be allocated"
        );
        let Some(memory) = HostMemory::zeroed(size, align.max(HostMemory::ALIGN)) else {
            bail!(OutOfHostMemory, "the host has no {size} bytes");
        };
        self.svm.locked().insert(memory.address(), memory.clone());
        Ok(memory)
    }

    pub fn svm_free(&self, address: usize) {
        self.svm.locked().remove(&address);
    }

    /// The SVM allocation that an address lies in.
    pub fn svm_at(&self, address: usize) -> Option<HostMemory> {
        let svm = self.svm.locked();
        let (start, memory) = svm.range(..=address).next_back()?;
        (address - start < memory.size()).then(|| memory.clone())
    }

    /// The rest of that allocation.
    pub fn svm_from(&self, address: usize) -> Option<HostMemory> {
        let memory = self.svm_at(address)?;
        let offset = address - memory.address();
        Some(memory.slice(offset, memory.size() - offset))
    }

    /// Every address of SVM or of a buffer that the application has been told.
    pub fn published_addresses(&self) -> Vec<Range<u64>> {
        let mut ranges = Vec::new();
        for (&(_, start), entry) in self.addressed.locked().iter() {
            ranges.push(start..start + entry.size as u64);
        }
        for (&start, memory) in self.svm.locked().iter() {
            ranges.push(start as u64..(start + memory.size()) as u64);
        }
        ranges
    }

    /// Gives a buffer's address on a device, and lets kernels be given addresses within it.
    pub fn publish_address(&self, device: usize, buffer: &Arc<Memory>) -> Result<u64> {
        let Some(start) = self.devices[device]
            .screen
            .resource_get_address(&buffer.storage.copy_on(device)?.resource)
        else {
            bail!(OutOfResources, "the driver gave the buffer no address");
        };
        if buffer.parent.is_none() {
            self.addressed.locked().insert(
                (device, start),
                Addressed {
                    size: buffer.size,
                    buffer: Arc::downgrade(buffer),
                },
            );
            let context = buffer.storage.context.clone();
            buffer
                .destructors
                .push(move || context.withdraw_address(device, start));
        }
        Ok(start + buffer.offset as u64)
    }

    fn withdraw_address(&self, device: usize, start: u64) {
        let mut addressed = self.addressed.locked();
        // A new buffer may have been given the address already.
        if addressed
            .get(&(device, start))
            .is_some_and(|entry| entry.buffer.strong_count() == 0)
        {
            addressed.remove(&(device, start));
        }
    }

    /// The buffer that a device address lies in, and the offset there.
    pub fn resolve_address(&self, address: u64) -> Option<(Arc<Memory>, usize)> {
        (0..self.devices.len()).find_map(|device| {
            let addressed = self.addressed.locked();
            let mut below = addressed.range((device, 0)..=(device, address));
            let (&(_, start), entry) = below.next_back()?;
            let offset = (address - start) as usize;
            if offset >= entry.size {
                return None;
            }
            Some((entry.buffer.upgrade()?, offset))
        })
    }
}
