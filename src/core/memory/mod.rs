//! Memory objects, and the buffers among them.

pub(super) mod color;
pub(super) mod image;
pub(super) mod map;
mod owners;
pub(super) mod storage;

use std::sync::{Arc, Mutex, OnceLock};

use crate::base::{bail, ensure, Result};
use crate::core::context::Destructors;
use crate::core::memory::map::Maps;
use crate::core::memory::storage::{DeviceCopy, Intent, Storage};
use crate::core::recorder::Capture;
use crate::core::{Context, Device, Image, Queue};
use crate::pipe::{Access, Bind, HostMemory, ResourceTemplate, Target};

/// What a new memory object starts with.
pub(crate) enum Contents {
    Undefined,
    /// A copy of these bytes.
    Copy(HostMemory),
    /// These bytes, which remain its backing memory on the host.
    Use(HostMemory),
}

impl Contents {
    pub(super) fn bytes(&self) -> Option<&HostMemory> {
        match self {
            Self::Undefined => None,
            Self::Copy(bytes) | Self::Use(bytes) => Some(bytes),
        }
    }

    pub(super) fn home(&self) -> Option<HostMemory> {
        match self {
            Self::Use(bytes) => Some(bytes.clone()),
            _ => None,
        }
    }
}

/// A buffer, sub-buffer or image: a range of some storage, and a way to see it.
///
/// Fields drop in order, so the destructors run after the storage has gone and before the parent's.
#[repr(align(64))] // See `Padded`.
pub(crate) struct Memory {
    pub storage: Arc<Storage>,
    pub offset: usize,
    pub size: usize,
    /// What kernels may do with it.
    pub access: Access,
    pub image: Option<Image>,
    /// Where binding put a program's variables, if they hold pointers and addresses are not fixed.
    pub(super) bound_address: OnceLock<u64>,
    pub(super) maps: Mutex<Maps>,
    /// A buffer that was made over SVM may have a parent without being one.
    pub is_sub_buffer: bool,
    pub destructors: Destructors,
    pub parent: Option<Arc<Memory>>,
}

impl Memory {
    pub(super) fn whole(
        storage: Arc<Storage>,
        size: usize,
        access: Access,
        image: Option<Image>,
    ) -> Self {
        Self {
            storage,
            offset: 0,
            size,
            access,
            image,
            bound_address: OnceLock::new(),
            maps: Mutex::default(),
            is_sub_buffer: false,
            destructors: Destructors::default(),
            parent: None,
        }
    }

    pub(super) fn part(
        self: &Arc<Self>,
        offset: usize,
        size: usize,
        access: Access,
        image: Option<Image>,
    ) -> Self {
        Self {
            offset: self.offset + offset,
            parent: Some(self.clone()),
            ..Self::whole(self.storage.clone(), size, access, image)
        }
    }

    pub fn check_buffer_size(context: &Context, size: usize) -> Result<()> {
        let limit = context.max_allocation();
        ensure!(
            (1..=limit).contains(&size),
            InvalidBufferSize,
            "a buffer holds 1 to {limit} bytes, not {size}"
        );
        Ok(())
    }

    /// `staging` says that the host will use it as much as the devices do.
    pub fn buffer(
        context: &Arc<Context>,
        size: usize,
        access: Access,
        contents: Contents,
        staging: bool,
    ) -> Result<Arc<Self>> {
        let buffer = Self::unrecorded_buffer(context, size, access, &contents, staging)?;
        Capture::after_create(&buffer, &contents, [0; 2]);
        Ok(buffer)
    }

    fn unrecorded_buffer(
        context: &Arc<Context>,
        size: usize,
        access: Access,
        contents: &Contents,
        staging: bool,
    ) -> Result<Arc<Self>> {
        Self::check_buffer_size(context, size)?;
        let home = contents.home();
        if let Some((mirror, offset)) = home.as_ref().and_then(|home| context.mirror_at(home)) {
            return Ok(Arc::new(mirror.part(offset, size, access, None)));
        }
        let template = ResourceTemplate {
            target: Target::Buffer,
            format: None,
            size: [size.try_into().unwrap_or(u32::MAX), 1, 1],
            bind: Bind::GLOBAL,
            staging,
        };
        let storage = Storage::new(context, template, size, home);
        let first = context
            .devices
            .iter()
            .position(|device| device.max_buffer_size() >= size as u64)
            .unwrap_or(0);
        match contents.bytes() {
            Some(bytes) => storage.initialize(first, bytes, [0; 2])?,
            None => _ = storage.copy_on(first)?,
        }
        Ok(Arc::new(Self::whole(storage, size, access, None)))
    }

    /// A buffer in host memory that each of `devices` reaches at the host's own address.
    pub(super) fn mirrored(
        context: &Arc<Context>,
        devices: &[usize],
        size: usize,
    ) -> Result<Arc<Self>> {
        Self::check_buffer_size(context, size)?;
        let storage = Storage::mirrored(context, devices, size)?;
        Ok(Arc::new(Self::whole(
            storage,
            size,
            Access::ReadWrite,
            None,
        )))
    }

    /// A buffer for the state tracker's own data.
    pub(super) fn internal(
        context: &Arc<Context>,
        bytes: &[u8],
        access: Access,
    ) -> Result<Option<Arc<Self>>> {
        if bytes.is_empty() {
            return Ok(None);
        }
        let contents = Contents::Copy(Self::stage(bytes)?);
        Self::unrecorded_buffer(context, bytes.len(), access, &contents, false).map(Some)
    }

    /// Host memory that holds a copy of some bytes.
    pub fn stage(bytes: &[u8]) -> Result<HostMemory> {
        let memory = Self::scratch(bytes.len())?;
        memory.write(0, bytes);
        Ok(memory)
    }

    /// Zeroed host memory.
    pub fn scratch(size: usize) -> Result<HostMemory> {
        match HostMemory::zeroed(size, HostMemory::ALIGN) {
            Some(memory) => Ok(memory),
            None => bail!(OutOfHostMemory, "the host could not allocate {size} bytes"),
        }
    }

    pub fn sub_buffer(
        self: &Arc<Self>,
        offset: usize,
        size: usize,
        access: Access,
    ) -> Result<Arc<Self>> {
        ensure!(
            self.image.is_none() && !self.is_sub_buffer,
            InvalidMemObject,
            "only a whole buffer has sub-buffers"
        );
        ensure!(size != 0, InvalidBufferSize, "a sub-buffer cannot be empty");
        self.check_range(offset, size)?;
        let align = Device::BASE_ALIGN;
        ensure!(
            offset % align == 0,
            MisalignedSubBufferOffset,
            "origin {offset} is not a multiple of {align}"
        );
        Ok(Arc::new(Self {
            is_sub_buffer: true,
            ..self.part(offset, size, access, None)
        }))
    }

    pub fn context(&self) -> &Arc<Context> {
        &self.storage.context
    }

    /// The whole buffer or texture that it is a part of.
    pub fn root(self: &Arc<Self>) -> &Arc<Self> {
        self.parent.as_ref().map_or(self, Self::root)
    }

    /// Whether it was made over an SVM allocation, which the host may change with no command.
    pub fn lies_in_svm(&self) -> bool {
        self.storage
            .home()
            .is_some_and(|home| self.context().svm_at(home.address()).is_some())
    }

    /// Where kernels on a device see a buffer, if the driver reports that.
    pub fn addresses_on(&self, index: usize) -> Option<std::ops::Range<u64>> {
        let device = &self.context().devices[index];
        if !device.caps.fixed_addresses {
            let &start = self.bound_address.get()?;
            return Some(start..start + self.size as u64);
        }
        let resource = &self.storage.copy_on(index).ok()?.resource;
        let start = device.screen.resource_get_address(resource)? + self.offset as u64;
        Some(start..start + self.size as u64)
    }

    /// Checks that the object is of the queue's context, and that the queue's device can use it.
    pub fn check_usable_on(&self, queue: &Queue) -> Result<()> {
        let context = &queue.context;
        match &self.image {
            None => context.check_owns(self.context(), "the buffer"),
            Some(image) => {
                context.check_owns(self.context(), "the image")?;
                image.check_usable(queue.device(), self.access)
            }
        }
    }

    pub fn check_range(&self, offset: usize, size: usize) -> Result<()> {
        let fits = offset <= self.size && size <= self.size - offset;
        ensure!(
            fits,
            InvalidValue,
            "{size} bytes at offset {offset} do not fit a buffer of {}",
            self.size
        );
        Ok(())
    }

    /// Its storage on a device, up to date there.
    pub(super) fn acquire(&self, device: usize, access: Access) -> Result<&DeviceCopy> {
        let intent = if access.writes() {
            Intent::Modify
        } else {
            Intent::Read
        };
        let bytes = self.offset..self.offset + self.size;
        self.storage.acquire(device, std::iter::once(bytes), intent)
    }
}
