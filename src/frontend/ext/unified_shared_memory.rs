//! `cl_intel_unified_shared_memory`, which SYCL runs on.
//!
//! On a device that shares the host's memory, every kind of allocation is host memory. On any
//! other, a device allocation is a buffer that is named by its address, and the other kinds are
//! host memory that the driver has imported.

use super::Function;
use crate::core::{Command, IndirectList, Location, Reach, Strided, Usm, UsmKind, Value};
use crate::frontend::context::Context;
use crate::frontend::device::Device;
use crate::frontend::enqueue::Enqueue;
use crate::frontend::ffi::{creating, returning};
use crate::frontend::kernel::Kernel;
use crate::frontend::memory::check_migration_flags;
use crate::frontend::platform::Platform;
use crate::frontend::prelude::*;
use crate::frontend::properties::Properties;
use crate::frontend::queue::Queue;
use crate::frontend::svm::check_range;

pub(super) static FUNCTIONS: &[Function] = functions! {
    clDeviceMemAllocINTEL_fn = creating(clDeviceMemAllocINTEL),
    clEnqueueMemAdviseINTEL_fn = returning(clEnqueueMemAdviseINTEL),
    clEnqueueMemcpyINTEL_fn = returning(clEnqueueMemcpyINTEL),
    clEnqueueMemFillINTEL_fn = returning(clEnqueueMemFillINTEL),
    clEnqueueMemsetINTEL_fn = returning(clEnqueueMemsetINTEL),
    clEnqueueMigrateMemINTEL_fn = returning(clEnqueueMigrateMemINTEL),
    clGetMemAllocInfoINTEL_fn = returning(clGetMemAllocInfoINTEL),
    clHostMemAllocINTEL_fn = creating(clHostMemAllocINTEL),
    clMemBlockingFreeINTEL_fn = returning(clMemBlockingFreeINTEL),
    clMemFreeINTEL_fn = returning(clMemFreeINTEL),
    clSetKernelArgMemPointerINTEL_fn = returning(clSetKernelArgMemPointerINTEL),
    clSharedMemAllocINTEL_fn = creating(clSharedMemAllocINTEL),
};

const PLACEMENTS: cl_mem_alloc_flags_intel =
    CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;

/// What a device can do with one kind of allocation.
pub(crate) fn capabilities(device: &core::Device, kind: UsmKind) -> cl_bitfield {
    let own = CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL | CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL;
    if device.caps.shares_host_memory() {
        own | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ACCESS_INTEL
            | CL_UNIFIED_SHARED_MEMORY_CONCURRENT_ATOMIC_ACCESS_INTEL
    } else if device.caps.fixed_addresses
        && (kind == UsmKind::Device || device.mirrors_host_memory())
    {
        own
    } else {
        0
    }
}

pub(crate) fn check_support(devices: &[Arc<core::Device>], kind: UsmKind) -> Result<()> {
    ensure!(
        devices.iter().any(|device| capabilities(device, kind) != 0),
        InvalidOperation,
        "the device does not have this kind of unified shared memory"
    );
    Ok(())
}

fn allocate(
    context: &Arc<core::Context>,
    kind: UsmKind,
    device: Option<Ref<Device>>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<Raw> {
    let device = device
        .map(|device| context.index_of(&device.core))
        .transpose()?;
    check_support(
        device.map_or(&context.devices, |index| &context.devices[index..=index]),
        kind,
    )?;
    let largest = core::Device::BASE_ALIGN;
    ensure!(
        alignment == 0 || alignment.is_power_of_two() && alignment as usize <= largest,
        InvalidValue,
        "an alignment of {alignment} is not a power of two up to {largest}"
    );
    let placements = if kind == UsmKind::Shared {
        PLACEMENTS
    } else {
        0
    };
    let properties = Properties::read(properties, ErrorKind::InvalidProperty, |key, flags| {
        ensure!(
            key == CL_MEM_ALLOC_FLAGS_INTEL,
            InvalidProperty,
            "{key:#x} is not a property of an allocation"
        );
        ensure!(
            flags & !(placements | CL_MEM_ALLOC_WRITE_COMBINED_INTEL) == 0
                && flags & PLACEMENTS != PLACEMENTS,
            InvalidProperty,
            "{flags:#x} is not a set of flags for this kind of allocation"
        );
        Ok(())
    })?;
    let flags = properties.get(CL_MEM_ALLOC_FLAGS_INTEL).unwrap_or(0);
    let address = context.usm_alloc(
        size,
        Usm {
            kind,
            device,
            flags,
        },
    )?;
    if usize::try_from(address).is_err() {
        context.usm_free(address)?;
        bail!(
            OutOfResources,
            "the address {address:#x} does not fit a pointer"
        );
    }
    Ok(address as Raw)
}

fn clHostMemAllocINTEL(
    context: Ref<Context>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<Raw> {
    allocate(
        &context.core,
        UsmKind::Host,
        None,
        properties,
        size,
        alignment,
    )
}

fn clDeviceMemAllocINTEL(
    context: Ref<Context>,
    device: Ref<Device>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<Raw> {
    allocate(
        &context.core,
        UsmKind::Device,
        Some(device),
        properties,
        size,
        alignment,
    )
}

fn clSharedMemAllocINTEL(
    context: Ref<Context>,
    device: Option<Ref<Device>>,
    properties: In<cl_mem_properties_intel>,
    size: usize,
    alignment: cl_uint,
) -> Result<Raw> {
    allocate(
        &context.core,
        UsmKind::Shared,
        device,
        properties,
        size,
        alignment,
    )
}

fn clMemFreeINTEL(context: Ref<Context>, ptr: Out<c_void>) -> Result<()> {
    match ptr.address() {
        0 => Ok(()),
        address => context.core.usm_free(address as u64),
    }
}

fn clMemBlockingFreeINTEL(context: &Held<Context>, ptr: Out<c_void>) -> Result<()> {
    if ptr.is_null() {
        return Ok(());
    }
    let address = ptr.address() as u64;
    if let Some(allocation) = context.core.usm_at(address) {
        context.core.wait_for_users_of(&allocation);
    }
    context.core.usm_free(address)
}

fn clGetMemAllocInfoINTEL(
    context: Ref<Context>,
    ptr: In<c_void>,
    param_name: cl_mem_info_intel,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let allocation = context.core.usm_at(ptr.address() as u64);
    let usm = allocation.as_ref().and_then(|found| found.usm);
    let answer = match param_name {
        CL_MEM_ALLOC_BASE_PTR_INTEL => {
            Answer::size(allocation.map_or(0, |found| found.start as usize))
        }
        CL_MEM_ALLOC_DEVICE_INTEL => Answer::handle(match usm.and_then(|usm| usm.device) {
            Some(index) => Platform::get().handle_of(&context.core.devices[index]),
            None => std::ptr::null_mut(),
        }),
        _ if u64::from(param_name) == CL_MEM_ALLOC_FLAGS_INTEL => {
            Answer::ulong(usm.map_or(0, |usm| usm.flags))
        }
        CL_MEM_ALLOC_SIZE_INTEL => Answer::size(allocation.map_or(0, |found| found.size)),
        CL_MEM_ALLOC_TYPE_INTEL => Answer::uint(match usm.map(|usm| usm.kind) {
            None => CL_MEM_TYPE_UNKNOWN_INTEL,
            Some(UsmKind::Host) => CL_MEM_TYPE_HOST_INTEL,
            Some(UsmKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
            Some(UsmKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
        }),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

fn clSetKernelArgMemPointerINTEL(
    kernel: Ref<Kernel>,
    arg_index: cl_uint,
    arg_value: In<c_void>,
) -> Result<()> {
    let context = &kernel.core.program.context;
    check_support(&context.devices, UsmKind::Device)?;
    let address = arg_value.address();
    let buffer = context.usm_buffer_at(address as u64);
    let value = match &buffer {
        Some((buffer, offset)) => Value::Memory(buffer, *offset),
        None if address == 0 => Value::Null,
        None if context.svm_at(address).is_some() => Value::Svm(address),
        None => Value::Address(address as u64),
    };
    kernel.core.set_arg(arg_index as usize, value)
}

/// Sets `CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL`.
pub(crate) fn set_indirect(
    kernel: &core::Kernel,
    addresses: impl Iterator<Item = usize>,
) -> Result<()> {
    let context = &kernel.program.context;
    check_support(&context.devices, UsmKind::Device)?;
    let mut buffers = Vec::new();
    let mut has_host_memory = false;
    for address in addresses {
        match context.usm_buffer_at(address as u64) {
            Some((buffer, _)) => buffers.push(buffer),
            None => has_host_memory = true,
        }
    }
    kernel.set_indirect(IndirectList::Usm, &buffers);
    kernel.set_reach(Reach::NAMED_HOST_MEMORY, has_host_memory);
    Ok(())
}

/// The bytes at an address, unless they are host memory.
fn on_device(queue: &Queue, address: usize, size: usize) -> Result<Option<Location>> {
    let Some((buffer, offset)) = queue.core.context.usm_buffer_at(address as u64) else {
        return check_range(queue, address, size).map(|()| None);
    };
    Location::bytes(&buffer, Strided::at(offset), [size, 1, 1]).map(Some)
}

fn destination(queue: &Queue, dst_ptr: Out<c_void>, size: usize) -> Result<Location> {
    match on_device(queue, dst_ptr.address(), size)? {
        Some(location) => Ok(location),
        None => dst_ptr.location(Strided::at(0), [size, 1, 1]),
    }
}

fn fill_command(
    queue: &Queue,
    dst_ptr: Out<c_void>,
    pattern: &[u8],
    size: usize,
) -> Result<Command> {
    let to = destination(queue, dst_ptr, size)?;
    Command::fill(|| Ok(to), dst_ptr.address(), size, pattern)
}

fn clEnqueueMemFillINTEL(
    command_queue: &Held<Queue>,
    dst_ptr: Out<c_void>,
    pattern: In<c_void>,
    pattern_size: usize,
    size: usize,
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
    let pattern = pattern.bytes(pattern_size, "pattern")?;
    let command = fill_command(command_queue, dst_ptr, pattern, size)?;
    enqueue.submit(CL_COMMAND_MEMFILL_INTEL, command)
}

fn clEnqueueMemsetINTEL(
    command_queue: &Held<Queue>,
    dst_ptr: Out<c_void>,
    value: cl_int,
    size: usize,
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
    let command = fill_command(command_queue, dst_ptr, &[value as u8], size)?;
    enqueue.submit(CL_COMMAND_MEMFILL_INTEL, command)
}

fn clEnqueueMemcpyINTEL(
    command_queue: &Held<Queue>,
    blocking: cl_bool,
    dst_ptr: Out<c_void>,
    src_ptr: In<c_void>,
    size: usize,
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
    let to = destination(command_queue, dst_ptr, size)?;
    let command = match on_device(command_queue, src_ptr.address(), size)? {
        _ if size == 0 => Command::Marker,
        Some(from) => Command::copy(from, to, [size, 1, 1])?,
        None => src_ptr.copy_to(Strided::at(0), to, [size, 1, 1])?,
    };
    enqueue
        .blocking(blocking)
        .submit(CL_COMMAND_MEMCPY_INTEL, command)
}

/// No allocation ever moves.
fn clEnqueueMigrateMemINTEL(
    command_queue: &Held<Queue>,
    ptr: In<c_void>,
    size: usize,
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
    on_device(command_queue, ptr.address(), size)?;
    check_migration_flags(flags)?;
    enqueue.submit(CL_COMMAND_MIGRATEMEM_INTEL, Command::Marker)
}

/// The extension defines no advice but 0.
fn clEnqueueMemAdviseINTEL(
    command_queue: &Held<Queue>,
    ptr: In<c_void>,
    size: usize,
    advice: cl_mem_advice_intel,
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
    on_device(command_queue, ptr.address(), size)?;
    ensure!(
        advice == 0,
        InvalidValue,
        "{advice:#x} is not advice that the device takes"
    );
    enqueue.submit(CL_COMMAND_MEMADVISE_INTEL, Command::Marker)
}
