//! Shared virtual memory, on devices that share the host's address space. Any host memory is then
//! as good as an allocation, and mapping has nothing to do.

use super::border::Void;
use super::buffer::{fill_pattern, on_host};
use super::context::Context;
use super::enqueue::Enqueue;
use super::memory::{check_migration_flags, map_access};
use super::prelude::*;
use super::queue::Queue;
use crate::core::{Command, Location, Strided};

type FreeCallback = unsafe extern "C" fn(cl_command_queue, cl_uint, *mut *mut c_void, *mut c_void);

pub(super) fn check_svm(devices: &[Arc<core::Device>]) -> Result<()> {
    ensure!(
        devices.iter().any(|device| device.caps.system_svm),
        InvalidOperation,
        "the device has no shared virtual memory"
    );
    Ok(())
}

fn enqueue_svm(
    queue: Ref<Queue>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<Enqueue> {
    check_svm(std::slice::from_ref(queue.core.device()))?;
    Enqueue::new(queue, count, waits, event)
}

/// A range, which may not leave its allocation if it is in one.
fn range(queue: &Queue, pointer: In<c_void>, size: usize) -> Result<Location> {
    if let Some(rest) = queue.core.context.svm_from(pointer.address()) {
        ensure!(
            size <= rest.size(),
            InvalidValue,
            "{size} bytes do not fit the {} left of the allocation",
            rest.size()
        );
    }
    on_host(
        pointer,
        Strided::new([0; 3], [0; 2], [size.max(1), 1, 1])?,
        [size, 1, 1],
    )
}

pub(super) fn clSVMAlloc(
    context: Ref<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    align: cl_uint,
) -> Result<Raw> {
    check_svm(&context.core.devices)?;
    let access = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
    let valid =
        flags & !(access | CL_MEM_SVM_FINE_GRAIN_BUFFER) == 0 && (flags & access).count_ones() <= 1;
    ensure!(
        valid,
        InvalidValue,
        "{flags:#x} is not a set of flags that the devices have"
    );
    ensure!(
        align == 0 || align.is_power_of_two(),
        InvalidValue,
        "an alignment of {align} is not a power of two"
    );
    Ok(context
        .core
        .svm_alloc(size, align as usize)?
        .as_ptr()
        .cast())
}

pub(super) fn clSVMFree(context: Ref<Context>, pointer: Out<c_void>) -> Result<Void> {
    context.core.svm_free(pointer.input().address());
    Ok(Void)
}

pub(super) fn clEnqueueSVMFree(
    queue: Ref<Queue>,
    pointer_count: cl_uint,
    pointers: Out<*mut c_void>,
    callback: Callback<FreeCallback>,
    data: UserData,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = enqueue_svm(queue, count, waits, event)?;
    let mut addresses: Vec<usize> = pointers
        .input()
        .cast()
        .optional_list(pointer_count, "pointers")?
        .to_vec();
    let (queue, callback) = (queue.hold(), callback.get());
    enqueue.submit_action(CL_COMMAND_SVM_FREE, move || match callback {
        // SAFETY: the application gave the callback for this queue, these pointers and this data.
        Some(callback) => unsafe {
            callback(
                queue.raw(),
                pointer_count,
                addresses.as_mut_ptr().cast(),
                data.get(),
            )
        },
        None => addresses
            .into_iter()
            .for_each(|address| queue.core.context.svm_free(address)),
    })
}

pub(super) fn clEnqueueSVMMemcpy(
    queue: Ref<Queue>,
    blocking: cl_bool,
    target: Out<c_void>,
    source: In<c_void>,
    size: usize,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = enqueue_svm(queue, count, waits, event)?.blocking(blocking);
    let (from, to) = (
        range(&queue, source, size)?,
        range(&queue, target.input(), size)?,
    );
    enqueue.submit(
        CL_COMMAND_SVM_MEMCPY,
        Command::copy(from, to, [size, 1, 1])?,
    )
}

pub(super) fn clEnqueueSVMMemFill(
    queue: Ref<Queue>,
    target: Out<c_void>,
    pattern: In<c_void>,
    pattern_size: usize,
    size: usize,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let (enqueue, to) = (
        enqueue_svm(queue, count, waits, event)?,
        range(&queue, target.input(), size)?,
    );
    let command = Command::fill(
        || Ok(to),
        target.input().address(),
        size,
        fill_pattern(pattern, pattern_size)?,
    )?;
    enqueue.submit(CL_COMMAND_SVM_MEMFILL, command)
}

pub(super) fn clEnqueueSVMMap(
    queue: Ref<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    pointer: Out<c_void>,
    size: usize,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = enqueue_svm(queue, count, waits, event)?.blocking(blocking);
    ensure!(size != 0, InvalidValue, "the range is empty");
    range(&queue, pointer.input(), size)?;
    map_access(flags)?;
    enqueue.submit(CL_COMMAND_SVM_MAP, Command::Marker)
}

pub(super) fn clEnqueueSVMUnmap(
    queue: Ref<Queue>,
    pointer: Out<c_void>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let enqueue = enqueue_svm(queue, count, waits, event)?;
    range(&queue, pointer.input(), 0)?;
    enqueue.submit(CL_COMMAND_SVM_UNMAP, Command::Marker)
}

pub(super) fn clEnqueueSVMMigrateMem(
    queue: Ref<Queue>,
    pointer_count: cl_uint,
    pointers: Out<*const c_void>,
    sizes: In<usize>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let (enqueue, sizes) = (
        enqueue_svm(queue, count, waits, event)?,
        sizes.slice(pointer_count as usize),
    );
    for (index, pointer) in pointers
        .input()
        .pointers(pointer_count, "pointers")?
        .enumerate()
    {
        range(&queue, pointer, sizes.map_or(0, |sizes| sizes[index]))?;
    }
    check_migration_flags(flags)?;
    enqueue.submit(CL_COMMAND_SVM_MIGRATE_MEM, Command::Marker)
}
