//! What buffers and images have in common: flags, queries, unmapping and migration.

use super::context::Context;
use super::enqueue::Enqueue;
use super::ffi::Notify;
use super::image::object_type;
use super::prelude::*;
use super::properties::Properties;
use super::queue::Queue;
use crate::core::{Command, Contents, MapAccess};
use crate::pipe::Access;

pub(super) const KERNEL_ACCESS: cl_mem_flags =
    CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// Memory flags that agree with each other.
#[derive(Clone, Copy)]
pub(super) struct Flags {
    bits: cl_mem_flags,
}

impl Flags {
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let known = KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER | CL_MEM_IMMUTABLE_EXT;
        ensure!(
            bits & !known == 0,
            InvalidValue,
            "{bits:#x} has bits that are not memory flags"
        );
        for exclusive in [
            KERNEL_ACCESS,
            HOST_ACCESS,
            CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
            CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
            CL_MEM_IMMUTABLE_EXT | CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY,
            CL_MEM_IMMUTABLE_EXT | CL_MEM_HOST_WRITE_ONLY,
        ] {
            let given = bits & exclusive;
            ensure!(
                given.count_ones() <= 1,
                InvalidValue,
                "the flags {given:#x} exclude each other"
            );
        }
        Ok(Self { bits })
    }

    pub fn has(self, any_of: cl_mem_flags) -> bool {
        self.bits & any_of != 0
    }

    /// What kernels may do with the object.
    pub fn access(self) -> Access {
        if self.has(CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT) {
            Access::Read
        } else if self.has(CL_MEM_WRITE_ONLY) {
            Access::Write
        } else {
            Access::ReadWrite
        }
    }

    /// What a new object of `size` bytes starts with.
    pub fn contents(self, host_ptr: Out<c_void>, size: usize) -> Result<Contents> {
        let needs_pointer = self.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        ensure!(
            needs_pointer || !self.has(CL_MEM_IMMUTABLE_EXT),
            InvalidValue,
            "an immutable object needs contents from the host"
        );
        ensure!(
            needs_pointer != host_ptr.is_null(),
            InvalidHostPtr,
            "the host pointer and the flags {:#x} disagree",
            self.bits
        );
        if self.has(CL_MEM_USE_HOST_PTR) {
            host_ptr.host_memory(size).map(Contents::Use)
        } else if self.has(CL_MEM_COPY_HOST_PTR) {
            host_ptr.host_memory(size).map(Contents::Copy)
        } else {
            Ok(Contents::Undefined)
        }
    }

    /// The flags of an object within `parent`. It inherits what it leaves out, and may not ask for
    /// more than the parent allows.
    pub fn within(self, parent: Self) -> Result<Self> {
        ensure!(
            !self.has(HOST_POINTER),
            InvalidValue,
            "an object within another has no host pointer of its own"
        );
        let mut bits = self.bits;
        for set in [
            KERNEL_ACCESS,
            HOST_ACCESS,
            HOST_POINTER,
            CL_MEM_IMMUTABLE_EXT,
        ] {
            if !self.has(set) {
                bits |= parent.bits & set;
            }
        }
        let own = Self::new(bits)?;
        let host_access_is_allowed =
            !parent.has(HOST_ACCESS) || own.has(parent.bits & HOST_ACCESS | CL_MEM_HOST_NO_ACCESS);
        ensure!(
            host_access_is_allowed && parent.access().allows(own.access()),
            InvalidValue,
            "the flags {:#x} allow more than the parent's {:#x}",
            self.bits,
            parent.bits
        );
        Ok(own)
    }
}

pub(super) struct Mem {
    pub core: Arc<core::Memory>,
    pub context: Held<Context>,
    pub flags: Flags,
    /// The object's first byte in the application's memory, or zero.
    pub host_address: usize,
    pub parent: Option<Held<Mem>>,
    pub properties: Properties<cl_mem_properties>,
    /// The buffer's address on each device, if it was created to have one.
    pub device_addresses: Vec<u64>,
}

impl Object for Mem {
    const NAME: &'static str = "cl_mem";
    const INVALID: ErrorKind = ErrorKind::InvalidMemObject;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.context.core)
    }
}

impl Mem {
    pub fn new(
        context: Ref<Context>,
        core: Arc<core::Memory>,
        flags: Flags,
        host_ptr: Out<c_void>,
        properties: Properties<cl_mem_properties>,
    ) -> Self {
        let host_address = if flags.has(CL_MEM_USE_HOST_PTR) {
            host_ptr.address()
        } else {
            0
        };
        Self {
            core,
            context: context.hold(),
            flags,
            host_address,
            parent: None,
            properties,
            device_addresses: Vec::new(),
        }
    }

    /// An object that starts `offset` bytes into `parent`.
    pub fn within(parent: Ref<Mem>, core: Arc<core::Memory>, flags: Flags, offset: usize) -> Self {
        let host_address = match parent.host_address {
            0 => 0,
            start => start + offset,
        };
        let device_addresses = parent
            .device_addresses
            .iter()
            .map(|start| start + offset as u64)
            .collect();
        Self {
            core,
            context: parent.context.clone(),
            flags,
            host_address,
            parent: Some(parent.hold()),
            properties: Properties::default(),
            device_addresses,
        }
    }

    /// Checks that the object is of the queue's context, and that the queue's device can use it.
    pub fn usable_on(&self, queue: &Queue) -> Result<&Arc<core::Memory>> {
        self.core.check_usable_on(&queue.core)?;
        Ok(&self.core)
    }

    pub fn is_immutable(&self) -> bool {
        self.flags.has(CL_MEM_IMMUTABLE_EXT)
    }

    pub fn check_mutable(&self) -> Result<()> {
        ensure!(
            !self.is_immutable(),
            InvalidOperation,
            "the object is immutable"
        );
        Ok(())
    }

    pub fn check_host_read(&self) -> Result<()> {
        let forbidding = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS;
        ensure!(
            !self.flags.has(forbidding),
            InvalidOperation,
            "the object's flags forbid the host to read it"
        );
        Ok(())
    }

    pub fn check_host_write(&self) -> Result<()> {
        let forbidding = CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
        ensure!(
            !self.flags.has(forbidding),
            InvalidOperation,
            "the object's flags forbid the host to write it"
        );
        self.check_mutable()
    }

    pub fn check_map(&self, map_flags: cl_map_flags) -> Result<MapAccess> {
        let access = map_access(map_flags)?;
        if map_flags & CL_MAP_READ != 0 {
            self.check_host_read()?;
        }
        if map_flags & !CL_MAP_READ != 0 {
            self.check_host_write()?;
        }
        Ok(access)
    }

    /// Maps a region, and returns its address. The caller holds the object, as callbacks may run.
    pub fn map(
        &self,
        enqueue: Enqueue,
        command_type: cl_command_type,
        access: MapAccess,
        origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<Raw> {
        let (command, pointer) = self.core.map(origin, region, access)?;
        if let Err(error) = enqueue.submit(command_type, command) {
            _ = self.core.unmap(pointer as usize);
            return Err(error);
        }
        Ok(pointer.cast())
    }
}

pub(super) fn map_access(map_flags: cl_map_flags) -> Result<MapAccess> {
    Ok(match map_flags {
        CL_MAP_READ => MapAccess::Read,
        CL_MAP_WRITE_INVALIDATE_REGION => MapAccess::Overwrite,
        _ if map_flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 => MapAccess::Write,
        _ => bail!(
            InvalidValue,
            "{map_flags:#x} is not a valid set of map flags"
        ),
    })
}

pub(super) fn check_migration_flags(flags: cl_mem_migration_flags) -> Result<()> {
    let known = CL_MIGRATE_MEM_OBJECT_HOST | CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED;
    ensure!(
        flags & !known == 0,
        InvalidValue,
        "{flags:#x} has bits that are not migration flags"
    );
    Ok(())
}

pub(super) fn clRetainMemObject(memobj: Ref<Mem>) -> Result<()> {
    memobj.retain()
}

pub(super) fn clReleaseMemObject(memobj: Release<Mem>) -> Result<()> {
    memobj.release()
}

pub(super) fn clGetMemObjectInfo(
    memobj: Ref<Mem>,
    param_name: cl_mem_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let core = &memobj.core;
    let answer = match param_name {
        CL_MEM_ASSOCIATED_MEMOBJECT => Answer::optional_handle(memobj.parent.as_ref()),
        CL_MEM_CONTEXT => Answer::handle(memobj.context.raw()),
        CL_MEM_DEVICE_ADDRESS_EXT => {
            ensure!(
                !memobj.device_addresses.is_empty(),
                InvalidOperation,
                "the buffer was not created with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
            );
            Answer::list(&memobj.device_addresses)
        }
        CL_MEM_FLAGS => Answer::ulong(memobj.flags.bits),
        CL_MEM_HOST_PTR => Answer::size(memobj.host_address),
        CL_MEM_MAP_COUNT => Answer::uint(core.map_count() as u32),
        CL_MEM_OFFSET => Answer::size(match &core.parent {
            Some(parent) if core.is_sub_buffer => core.offset - parent.offset,
            _ => 0,
        }),
        CL_MEM_PROPERTIES => memobj.properties.answer(),
        CL_MEM_REFERENCE_COUNT => Answer::uint(memobj.references()),
        CL_MEM_SIZE => Answer::size(core.size),
        CL_MEM_TYPE => Answer::uint(match &core.image {
            Some(image) => object_type(image.target),
            None => CL_MEM_OBJECT_BUFFER,
        }),
        CL_MEM_USES_SVM_POINTER | CL_MEM_USES_SVM_POINTER_ARM => {
            let (context, address) = (core.context(), memobj.host_address);
            Answer::flag(
                context.svm_at(address).is_some() && context.usm_at(address as u64).is_none(),
            )
        }
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

pub(super) fn clSetMemObjectDestructorCallback(
    memobj: Ref<Mem>,
    pfn_notify: Callback<Notify>,
    user_data: UserData,
) -> Result<()> {
    pfn_notify.required()?;
    let destructor = pfn_notify.bind(memobj.raw(), user_data);
    memobj.core.destructors.push(destructor);
    Ok(())
}

pub(super) fn clEnqueueUnmapMemObject(
    command_queue: &Held<Queue>,
    memobj: Ref<Mem>,
    mapped_ptr: Out<c_void>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let memory = memobj.usable_on(command_queue)?;
    let command = memory.unmap(mapped_ptr.address())?;
    enqueue.submit(CL_COMMAND_UNMAP_MEM_OBJECT, command)
}

pub(super) fn clEnqueueMigrateMemObjects(
    command_queue: &Held<Queue>,
    num_mem_objects: cl_uint,
    mem_objects: In<cl_mem>,
    flags: cl_mem_migration_flags,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let mut objects = Vec::new();
    for handle in mem_objects.list(num_mem_objects, "memory objects")? {
        objects.push(handle.check::<Mem>()?.usable_on(command_queue)?.clone());
    }
    check_migration_flags(flags)?;
    // The host has a copy only while it is mapped, and undefined contents need not be moved.
    let command = if flags == 0 {
        Command::Migrate(objects)
    } else {
        Command::Marker
    };
    enqueue.submit(CL_COMMAND_MIGRATE_MEM_OBJECTS, command)
}
