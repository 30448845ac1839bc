//! A set of devices, and what the objects that they share need to find each other.

use std::sync::{Arc, Mutex};

use crate::base::sync::Lock;
use crate::base::{bail, ensure, Result};
use crate::core::address_space::{AddressSpace, Allocation};
use crate::core::queue::callback::{self, Callback};
use crate::core::queue::QueueWatch;
use crate::core::{DeferredDestroy, Device};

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

#[repr(align(64))] // See `Padded`.
pub(crate) struct Context {
    pub devices: Vec<Arc<Device>>,
    pub hooks: Hooks,
    queues: Mutex<Vec<QueueWatch>>,
    pub(super) addresses: AddressSpace,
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
            addresses: AddressSpace::default(),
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
            .map(|device| device.max_buffer_size() as usize)
            .max()
            .unwrap_or(0)
    }

    pub(super) fn add_queue(&self, queue: QueueWatch) {
        let mut queues = self.queues.locked();
        queues.retain(QueueWatch::is_alive);
        queues.push(queue);
    }

    /// Makes each queue of a device unbind and delete whatever it created from a destroyed object.
    pub(super) fn discard(&self, device: usize, object: DeferredDestroy) {
        let queues: Vec<_> = self
            .queues
            .locked()
            .iter()
            .filter_map(QueueWatch::scheduler)
            .collect();
        for queue in queues
            .iter()
            .filter(|queue| queue.work.device_index == device)
        {
            queue.defer_destroy(object.clone());
        }
    }

    /// Waits for the commands of any queue that may use an allocation.
    pub fn wait_for_users_of(&self, allocation: &Allocation) {
        let queues = self.queues.locked().clone();
        for queue in queues {
            queue.wait_for_users_of(allocation);
        }
    }
}
