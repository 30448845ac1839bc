//! Shared virtual memory. An allocation is host memory that the devices reach directly, so mapping
//! has nothing to do. With `system_svm`, any host memory is as good as an allocation.
//!
//! `COMMAND` is an event's type, which differs under `cl_arm_shared_virtual_memory`.

use super::context::Context;
use super::enqueue::Enqueue;
use super::ffi::Void;
use super::memory::{check_migration_flags, map_access, KERNEL_ACCESS};
use super::prelude::*;
use super::queue::Queue;
use crate::core::{Command, Strided};
use crate::pipe::Features;

type FreeCallback = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

pub(super) fn check_svm(devices: &[Arc<core::Device>]) -> Result<()> {
    ensure!(
        devices.iter().any(|device| device.has(Features::SVM)),
        InvalidOperation,
        "the device has no shared virtual memory"
    );
    Ok(())
}

pub(super) fn has_fine_grain(devices: &[Arc<core::Device>]) -> bool {
    devices.iter().any(|device| device.caps.system_svm)
}

fn check_queue(queue: &Queue) -> Result<()> {
    check_svm(std::slice::from_ref(queue.core.device()))
}

/// Checks a range, which may not leave its allocation if it is in one.
pub(super) fn check_range(queue: &Queue, address: usize, size: usize) -> Result<()> {
    if let Some(rest) = queue.core.context.svm_from(address) {
        ensure!(
            size <= rest.size(),
            InvalidValue,
            "{size} bytes do not fit the {} left of the allocation",
            rest.size()
        );
    }
    ensure!(address != 0, InvalidValue, "the pointer is null");
    ensure!(
        isize::try_from(size).is_ok() && address.checked_add(size).is_some(),
        InvalidValue,
        "{size} bytes at {address:#x} overflow"
    );
    Ok(())
}

pub(super) fn clSVMAlloc(
    context: Ref<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Result<Raw> {
    check_svm(&context.core.devices)?;
    let mut known = KERNEL_ACCESS;
    if has_fine_grain(&context.core.devices) {
        known |= CL_MEM_SVM_FINE_GRAIN_BUFFER;
    }
    let has_atomics = context
        .core
        .devices
        .iter()
        .any(|device| device.has_svm_atomics());
    if has_atomics && flags & CL_MEM_SVM_FINE_GRAIN_BUFFER != 0 {
        known |= CL_MEM_SVM_ATOMICS;
    }
    ensure!(
        flags & !known == 0 && (flags & KERNEL_ACCESS).count_ones() <= 1,
        InvalidValue,
        "{flags:#x} is not a set of flags that the devices have"
    );
    ensure!(
        alignment == 0 || alignment.is_power_of_two(),
        InvalidValue,
        "an alignment of {alignment} is not a power of two"
    );
    let memory = context.core.svm_alloc(size, alignment as usize)?;
    Ok(memory.as_ptr().cast())
}

pub(super) fn clSVMFree(context: Ref<Context>, svm_pointer: Out<c_void>) -> Result<Void> {
    context.core.svm_free(svm_pointer.address());
    Ok(Void)
}

pub(super) fn clEnqueueSVMFree<const COMMAND: cl_command_type>(
    command_queue: &Held<Queue>,
    num_svm_pointers: cl_uint,
    svm_pointers: Out<*mut c_void>,
    pfn_free_func: Callback<FreeCallback>,
    user_data: UserData,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    check_queue(command_queue)?;
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let mut addresses: Vec<usize> = svm_pointers
        .as_input()
        .optional_list(num_svm_pointers, "pointers")?
        .map(|pointer| pointer.raw() as usize)
        .collect();
    if let Some(free) = pfn_free_func.get() {
        let queue = command_queue.clone();
        return enqueue.submit_action(COMMAND, move || {
            let pointers = addresses.as_mut_ptr().cast();
            // SAFETY: the application gave the callback for this queue, pointers and data.
            unsafe { free(queue.raw(), num_svm_pointers, pointers, user_data.get()) }
        });
    }
    let context = &command_queue.core.context;
    enqueue.submit_observed(COMMAND, |event| context.svm_free_after(event, addresses))
}

pub(super) fn memcpy_command(
    queue: &Queue,
    dst_ptr: Out<c_void>,
    src_ptr: In<c_void>,
    size: usize,
) -> Result<Command> {
    check_queue(queue)?;
    check_range(queue, src_ptr.address(), size)?;
    check_range(queue, dst_ptr.address(), size)?;
    let extent = [size, 1, 1];
    let layout = Strided::tight(extent);
    src_ptr.copy_to(layout, dst_ptr.location(layout, extent)?, extent)
}

pub(super) fn clEnqueueSVMMemcpy<const COMMAND: cl_command_type>(
    command_queue: &Held<Queue>,
    blocking_copy: cl_bool,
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
    let command = memcpy_command(command_queue, dst_ptr, src_ptr, size)?;
    enqueue.blocking(blocking_copy).submit(COMMAND, command)
}

pub(super) fn fill_command(
    queue: &Queue,
    svm_ptr: Out<c_void>,
    pattern: In<c_void>,
    pattern_size: usize,
    size: usize,
) -> Result<Command> {
    check_queue(queue)?;
    check_range(queue, svm_ptr.address(), size)?;
    let extent = [size, 1, 1];
    let to = || svm_ptr.location(Strided::tight(extent), extent);
    let pattern = pattern.bytes(pattern_size, "pattern")?;
    Command::fill(to, svm_ptr.address(), size, pattern)
}

pub(super) fn clEnqueueSVMMemFill<const COMMAND: cl_command_type>(
    command_queue: &Held<Queue>,
    svm_ptr: Out<c_void>,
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
    let command = fill_command(command_queue, svm_ptr, pattern, pattern_size, size)?;
    enqueue.submit(COMMAND, command)
}

pub(super) fn clEnqueueSVMMap<const COMMAND: cl_command_type>(
    command_queue: &Held<Queue>,
    blocking_map: cl_bool,
    flags: cl_map_flags,
    svm_ptr: Out<c_void>,
    size: usize,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    check_queue(command_queue)?;
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    ensure!(size != 0, InvalidValue, "the range is empty");
    check_range(command_queue, svm_ptr.address(), size)?;
    map_access(flags)?;
    enqueue
        .blocking(blocking_map)
        .submit(COMMAND, Command::Marker)
}

pub(super) fn clEnqueueSVMUnmap<const COMMAND: cl_command_type>(
    command_queue: &Held<Queue>,
    svm_ptr: Out<c_void>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    check_queue(command_queue)?;
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    check_range(command_queue, svm_ptr.address(), 0)?;
    enqueue.submit(COMMAND, Command::Marker)
}

pub(super) fn clEnqueueSVMMigrateMem(
    command_queue: &Held<Queue>,
    num_svm_pointers: cl_uint,
    svm_pointers: Out<*const c_void>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    check_queue(command_queue)?;
    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    let mut sizes = sizes.iter(num_svm_pointers as usize);
    for pointer in svm_pointers.as_input().list(num_svm_pointers, "pointers")? {
        check_range(command_queue, pointer.address(), sizes.next().unwrap_or(0))?;
    }
    check_migration_flags(flags)?;
    enqueue.submit(CL_COMMAND_SVM_MIGRATE_MEM, Command::Marker)
}
