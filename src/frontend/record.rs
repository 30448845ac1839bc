//! The `clCommand…` calls. Each but the launch is its `clEnqueue…` call, made on a stand-in for the
//! queue that keeps the command, so the two check and mean the same.

use super::command_buffer::CommandBuffer;
use super::kernel::Kernel;
use super::mutable::MutableCommand;
use super::prelude::*;
use super::queue::Queue;
use super::{buffer, image, launch, svm};
use crate::base::sync::Lock;
use crate::core::{Command, Step};

/// What every recording call checks before its own arguments.
fn check(
    buffer: &CommandBuffer,
    queue: UserData,
    count: cl_uint,
    waits: In<cl_sync_point_khr>,
) -> Result<()> {
    ensure!(
        queue.get().is_null(),
        InvalidCommandQueue,
        "the command buffer has one queue, so none may be named"
    );
    let recording = &buffer.state.locked().recording;
    recording.check_open()?;
    let as_list_error = |error: crate::Error| error.with_kind(ErrorKind::InvalidSyncPointWaitList);
    for &point in waits
        .optional_list(count, "sync points")
        .map_err(as_list_error)?
    {
        let known = (1..=recording.len()).contains(&(point as usize));
        ensure!(
            known,
            InvalidSyncPointWaitList,
            "{point} is not one of its {} sync points",
            recording.len()
        );
    }
    Ok(())
}

/// A command's sync point. None is zero, so one that was never set is noticed.
fn sync_point(index: usize) -> cl_sync_point_khr {
    index as u32 + 1
}

/// Defines recording calls, from their own parameters and the call that they make on a queue.
macro_rules! recorded {
    ($($name:ident($($parameter:ident: $kind:ty),*) = |$queue:pat_param| $enqueue:expr;)*) => {$(
        pub(super) fn $name(
            command_buffer: Ref<CommandBuffer>,
            queue: UserData,
            properties: In<cl_command_properties_khr>,
            $($parameter: $kind,)*
            count: cl_uint,
            waits: In<cl_sync_point_khr>,
            point: Out<cl_sync_point_khr>,
            handle: Out<cl_mutable_command_khr>,
        ) -> Result<()> {
            check(&command_buffer, queue, count, waits)?;
            properties.bit_fields([])?;
            ensure!(handle.is_null(), InvalidValue, "only a kernel's launch can be changed, and so have a handle");
            let command = command_buffer.queue.intercept(|$queue: Ref<Queue>| $enqueue)?;
            let step = Step::new(command.unwrap_or(Command::Marker))?;
            let index = command_buffer.state.locked().recording.add(Some(step))?;
            point.write(sync_point(index));
            Ok(())
        }
    )*};
}

type Mem = Ref<super::memory::Mem>;
type Triple = In<usize>;

recorded! {
    clCommandBarrierWithWaitListKHR() = |_| Ok(());

    clCommandCopyBufferKHR(from: Mem, to: Mem, from_offset: usize, to_offset: usize, size: usize) = |queue| {
        buffer::clEnqueueCopyBuffer(queue, from, to, from_offset, to_offset, size, 0, In::NULL, Out::NULL)
    };

    clCommandCopyBufferRectKHR(
        from: Mem, to: Mem, from_origin: Triple, to_origin: Triple, region: Triple,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize
    ) = |queue| {
        buffer::clEnqueueCopyBufferRect(
            queue, from, to, from_origin, to_origin, region, from_row, from_slice, to_row, to_slice,
            0, In::NULL, Out::NULL,
        )
    };

    clCommandCopyBufferToImageKHR(from: Mem, to: Mem, offset: usize, origin: Triple, region: Triple) = |queue| {
        image::clEnqueueCopyBufferToImage(queue, from, to, offset, origin, region, 0, In::NULL, Out::NULL)
    };

    clCommandCopyImageKHR(from: Mem, to: Mem, from_origin: Triple, to_origin: Triple, region: Triple) = |queue| {
        image::clEnqueueCopyImage(queue, from, to, from_origin, to_origin, region, 0, In::NULL, Out::NULL)
    };

    clCommandCopyImageToBufferKHR(from: Mem, to: Mem, origin: Triple, region: Triple, offset: usize) = |queue| {
        image::clEnqueueCopyImageToBuffer(queue, from, to, origin, region, offset, 0, In::NULL, Out::NULL)
    };

    clCommandFillBufferKHR(to: Mem, pattern: In<c_void>, pattern_size: usize, offset: usize, size: usize) = |queue| {
        buffer::clEnqueueFillBuffer(queue, to, pattern, pattern_size, offset, size, 0, In::NULL, Out::NULL)
    };

    clCommandFillImageKHR(to: Mem, color: In<c_void>, origin: Triple, region: Triple) = |queue| {
        image::clEnqueueFillImage(queue, to, color, origin, region, 0, In::NULL, Out::NULL)
    };

    clCommandSVMMemcpyKHR(to: Out<c_void>, from: In<c_void>, size: usize) = |queue| {
        svm::clEnqueueSVMMemcpy(queue, CL_FALSE, to, from, size, 0, In::NULL, Out::NULL)
    };

    clCommandSVMMemFillKHR(to: Out<c_void>, pattern: In<c_void>, pattern_size: usize, size: usize) = |queue| {
        svm::clEnqueueSVMMemFill(queue, to, pattern, pattern_size, size, 0, In::NULL, Out::NULL)
    };
}

pub(super) fn clCommandNDRangeKernelKHR(
    buffer: Ref<CommandBuffer>,
    queue: UserData,
    properties: In<cl_command_properties_khr>,
    kernel: Ref<Kernel>,
    work_dim: cl_uint,
    offset: In<usize>,
    global: In<usize>,
    local: In<usize>,
    count: cl_uint,
    waits: In<cl_sync_point_khr>,
    point: Out<cl_sync_point_khr>,
    handle: Out<cl_mutable_command_khr>,
) -> Result<()> {
    check(&buffer, queue, count, waits)?;
    let request = launch::request(work_dim, offset, global, local)?;
    let (mut launch, command) = MutableCommand::new(buffer, properties, kernel, &request)?;

    let mut state = buffer.state.locked();
    launch.index = state.recording.add(command)?;
    point.write(sync_point(launch.index));
    let launch = Handle::hold(launch);
    handle.write(launch.raw());
    state.launches.push(launch);
    Ok(())
}
