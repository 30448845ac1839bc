//! What buffers and images have in common: flags, queries, unmapping and migration.

use super::context::Context;
use super::enqueue::Enqueue;
use super::handle::counted;
use super::image::object_type;
use super::param::Notify;
use super::prelude::*;
use super::queue::Queue;
use crate::core::{Command, Contents, MapAccess};
use crate::pipe::Access;

const KERNEL_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags =
    CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
const HOST_POINTER: cl_mem_flags =
    CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

/// Memory flags that agree with each other.
#[derive(Clone, Copy)]
pub(super) struct Flags(cl_mem_flags);

impl Flags {
    pub fn new(bits: cl_mem_flags) -> Result<Self> {
        let known = KERNEL_ACCESS | HOST_ACCESS | HOST_POINTER | CL_MEM_IMMUTABLE_EXT;
        ensure!(
            bits & !known == 0,
            InvalidValue,
            "{bits:#x} has bits that are not memory flags"
        );
        let exclusive = [
            KERNEL_ACCESS,
            HOST_ACCESS,
            CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
            CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
            CL_MEM_IMMUTABLE_EXT | CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY,
            CL_MEM_IMMUTABLE_EXT | CL_MEM_HOST_WRITE_ONLY,
        ];
        match exclusive.iter().find(|&&set| (bits & set).count_ones() > 1) {
            Some(set) => bail!(
                InvalidValue,
                "the flags {:#x} exclude each other",
                bits & set
            ),
            None => Ok(Self(bits)),
        }
    }

    pub fn has(self, any_of: cl_mem_flags) -> bool {
        self.0 & any_of != 0
    }

    pub fn access(self) -> Access {
        match () {
            () if self.has(CL_MEM_READ_ONLY | CL_MEM_IMMUTABLE_EXT) => Access::Read,
            () if self.has(CL_MEM_WRITE_ONLY) => Access::Write,
            () => Access::ReadWrite,
        }
    }

    /// What a new object of `size` bytes starts with.
    pub fn contents(self, host: In<c_void>, size: usize) -> Result<Contents> {
        let wanted = self.has(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR);
        ensure!(
            wanted || !self.has(CL_MEM_IMMUTABLE_EXT),
            InvalidValue,
            "an immutable object needs contents from the host"
        );
        ensure!(
            wanted != host.is_null(),
            InvalidHostPtr,
            "the host pointer and the flags {:#x} disagree",
            self.0
        );
        Ok(match () {
            () if self.has(CL_MEM_USE_HOST_PTR) => Contents::Use(host.memory(size)?),
            () if self.has(CL_MEM_COPY_HOST_PTR) => Contents::Copy(host.memory(size)?),
            () => Contents::Undefined,
        })
    }

    /// The flags of an object within `parent`: what it leaves out is inherited, and it may not ask for more.
    pub fn within(self, parent: Self) -> Result<Self> {
        ensure!(
            !self.has(HOST_POINTER),
            InvalidValue,
            "an object within another has no host pointer of its own"
        );
        let inherit = |group| {
            if self.has(group) {
                self.0 & group
            } else {
                parent.0 & group
            }
        };
        let own = Self::new(
            inherit(KERNEL_ACCESS)
                | inherit(HOST_ACCESS)
                | inherit(HOST_POINTER)
                | inherit(CL_MEM_IMMUTABLE_EXT),
        )?;
        let host_allowed =
            !parent.has(HOST_ACCESS) || own.has(parent.0 & HOST_ACCESS | CL_MEM_HOST_NO_ACCESS);
        let allowed = host_allowed && parent.access().allows(own.access());
        ensure!(
            allowed,
            InvalidValue,
            "the flags {:#x} allow more than the parent's {:#x}",
            self.0,
            parent.0
        );
        Ok(own)
    }
}

pub(super) struct Mem {
    pub core: Arc<core::Memory>,
    pub context: Held<Context>,
    pub flags: Flags,
    /// Its first byte in the application's memory, or zero.
    pub host_address: usize,
    pub parent: Option<Held<Mem>>,
    pub properties: Vec<cl_mem_properties>,
    /// Its address on each device, if it was created to have one.
    pub device_addresses: Vec<u64>,
}

impl Object for Mem {
    const NAME: &'static str = "cl_mem";
    const INVALID: ErrorKind = ErrorKind::InvalidMemObject;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.context.core)
    }
}

counted!(Mem, clRetainMemObject, clReleaseMemObject);

impl Mem {
    pub fn new(
        context: Ref<Context>,
        core: Arc<core::Memory>,
        flags: Flags,
        host: In<c_void>,
        properties: Vec<u64>,
    ) -> Self {
        let host_address = if flags.has(CL_MEM_USE_HOST_PTR) {
            host.address()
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
        Self {
            core,
            context: parent.context.clone(),
            flags,
            host_address: if parent.host_address == 0 {
                0
            } else {
                parent.host_address + offset
            },
            parent: Some(parent.hold()),
            properties: Vec::new(),
            device_addresses: parent
                .device_addresses
                .iter()
                .map(|address| address + offset as u64)
                .collect(),
        }
    }

    pub fn check_mutable(&self) -> Result<()> {
        ensure!(
            !self.flags.has(CL_MEM_IMMUTABLE_EXT),
            InvalidOperation,
            "the object is immutable"
        );
        Ok(())
    }

    pub fn check_host_read(&self) -> Result<()> {
        ensure!(
            !self
                .flags
                .has(CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS),
            InvalidOperation,
            "its flags forbid the host to read it"
        );
        Ok(())
    }

    pub fn check_host_write(&self) -> Result<()> {
        ensure!(
            !self
                .flags
                .has(CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS),
            InvalidOperation,
            "its flags forbid the host to write it"
        );
        self.check_mutable()
    }

    pub fn check_map(&self, flags: cl_map_flags) -> Result<MapAccess> {
        let access = map_access(flags)?;
        if flags & CL_MAP_READ != 0 {
            self.check_host_read()?;
        }
        if flags & !CL_MAP_READ != 0 {
            self.check_host_write()?;
        }
        Ok(access)
    }

    /// Maps a region, and gives its address.
    pub fn map(
        &self,
        enqueue: Enqueue,
        kind: cl_command_type,
        flags: cl_map_flags,
        origin: [usize; 3],
        region: [usize; 3],
    ) -> Result<Raw> {
        let access = self.check_map(flags)?;
        let (command, pointer) = self.core.map(origin, region, access)?;
        enqueue
            .submit(kind, command)
            .inspect_err(|_| _ = self.core.unmap(pointer as usize))?;
        Ok(pointer.cast())
    }
}

pub(super) fn map_access(flags: cl_map_flags) -> Result<MapAccess> {
    Ok(match flags {
        CL_MAP_READ => MapAccess::Read,
        CL_MAP_WRITE_INVALIDATE_REGION => MapAccess::Overwrite,
        _ if flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 => MapAccess::Write,
        _ => bail!(InvalidValue, "{flags:#x} is not a valid set of map flags"),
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

pub(super) fn clGetMemObjectInfo(
    mem: Ref<Mem>,
    name: cl_mem_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let answer = match name {
        CL_MEM_ASSOCIATED_MEMOBJECT => Answer::handle(
            mem.parent
                .as_ref()
                .map_or(std::ptr::null_mut(), |parent| parent.raw()),
        ),
        CL_MEM_CONTEXT => Answer::handle(mem.context.raw()),
        CL_MEM_DEVICE_ADDRESS_EXT if mem.device_addresses.is_empty() => {
            bail!(
                InvalidOperation,
                "the buffer was not created with CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
            )
        }
        CL_MEM_DEVICE_ADDRESS_EXT => Answer::list(&mem.device_addresses),
        CL_MEM_FLAGS => Answer::ulong(mem.flags.0),
        CL_MEM_HOST_PTR => Answer::size(mem.host_address),
        CL_MEM_MAP_COUNT => Answer::uint(mem.core.map_count() as u32),
        CL_MEM_OFFSET => Answer::size(if mem.core.image.is_none() {
            mem.core.offset
        } else {
            0
        }),
        CL_MEM_PROPERTIES => Answer::list(&mem.properties),
        CL_MEM_REFERENCE_COUNT => Answer::uint(mem.references()),
        CL_MEM_SIZE => Answer::size(mem.core.size),
        CL_MEM_TYPE => Answer::uint(
            mem.core
                .image
                .map_or(CL_MEM_OBJECT_BUFFER, |image| object_type(image.target)),
        ),
        CL_MEM_USES_SVM_POINTER | CL_MEM_USES_SVM_POINTER_ARM => {
            Answer::flag(mem.context.core.svm_from(mem.host_address).is_some())
        }
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

pub(super) fn clSetMemObjectDestructorCallback(
    mem: Ref<Mem>,
    callback: Callback<Notify>,
    data: UserData,
) -> Result<()> {
    callback.required()?;
    mem.core.destructors.push(callback.bind(mem.raw(), data));
    Ok(())
}

pub(super) fn clEnqueueUnmapMemObject(
    queue: Ref<Queue>,
    mem: Ref<Mem>,
    pointer: Out<c_void>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    let command = enqueue.memory(&mem)?.unmap(pointer.input().address())?;
    enqueue.submit(CL_COMMAND_UNMAP_MEM_OBJECT, command)
}

pub(super) fn clEnqueueMigrateMemObjects(
    queue: Ref<Queue>,
    object_count: cl_uint,
    objects: In<cl_mem>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = Enqueue::new(queue, count, waits, event)?;
    let objects = objects
        .list(object_count, "memory objects")?
        .iter()
        .map(|&mem| enqueue.memory(&Ref::new(mem)?).cloned());
    let objects = objects.collect::<Result<_>>()?;
    check_migration_flags(flags)?;
    // The host keeps no copy but through maps, and undefined contents need no moving.
    enqueue.submit(
        CL_COMMAND_MIGRATE_MEM_OBJECTS,
        if flags == 0 {
            Command::Migrate(objects)
        } else {
            Command::Marker
        },
    )
}
