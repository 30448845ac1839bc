//! The `clCommand…` calls. Each makes its command with the function that its `clEnqueue…` call
//! uses, so the two check and mean the same.

use super::command_buffer::CommandBuffer;
use super::mutable_dispatch::MutableCommand;
use crate::base::sync::Lock;
use crate::core::{Command, Step};
use crate::frontend::kernel::Kernel;
use crate::frontend::launch::WorkSizes;
use crate::frontend::memory::Mem;
use crate::frontend::prelude::*;
use crate::frontend::properties::Properties;
use crate::frontend::queue::Queue;
use crate::frontend::{buffer, image_transfer, svm};

/// What every recording call checks before its own arguments.
fn check_recording(
    command_buffer: &CommandBuffer,
    command_queue: Unchecked,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: In<cl_sync_point_khr>,
) -> Result<()> {
    ensure!(
        command_queue.is_null(),
        InvalidCommandQueue,
        "the command buffer has one queue, so none may be named"
    );
    let recording = &command_buffer.state.locked().recording;
    recording.check_open()?;
    let count = recording.len();
    let sync_points = sync_point_wait_list
        .optional_list(num_sync_points_in_wait_list, "sync points")
        .map_err(|error| error.with_kind(ErrorKind::InvalidSyncPointWaitList))?;
    for sync_point in sync_points {
        ensure!(
            (1..=count).contains(&(sync_point as usize)),
            InvalidSyncPointWaitList,
            "{sync_point} is not one of the command buffer's {count} sync points"
        );
    }
    Ok(())
}

/// A command's sync point. None is zero, so one that was never set is noticed.
fn sync_point_of(index: usize) -> cl_sync_point_khr {
    index as u32 + 1
}

/// Defines recording calls, each from the function that makes its command and its own parameters.
macro_rules! recording_calls {
    ($($name:ident = $($make_command:ident)::+($($parameter:ident: $type:ty),* $(,)?);)*) => {$(
        pub(super) fn $name(
            command_buffer: Ref<CommandBuffer>,
            command_queue: Unchecked,
            properties: In<cl_command_properties_khr>,
            $($parameter: $type,)*
            num_sync_points_in_wait_list: cl_uint,
            sync_point_wait_list: In<cl_sync_point_khr>,
            sync_point: Out<cl_sync_point_khr>,
            mutable_handle: Out<cl_mutable_command_khr>,
        ) -> Result<()> {
            check_recording(
                &command_buffer,
                command_queue,
                num_sync_points_in_wait_list,
                sync_point_wait_list,
            )?;
            Properties::read_bit_fields(properties, &[])?;
            ensure!(
                mutable_handle.is_null(),
                InvalidValue,
                "only a kernel's launch can be changed, and so have a handle"
            );
            let command = $($make_command)::+(&command_buffer.queue, $($parameter),*)?;
            let step = Step::new(command)?;
            let index = command_buffer.state.locked().recording.add(Some(step))?;
            sync_point.write(sync_point_of(index));
            Ok(())
        }
    )*};
}

/// Commands run in the order of their recording, so a barrier has nothing to do.
fn barrier_command(_queue: &Queue) -> Result<Command> {
    Ok(Command::Marker)
}

recording_calls! {
    clCommandBarrierWithWaitListKHR = barrier_command();

    clCommandCopyBufferKHR = buffer::copy_command(
        src_buffer: Ref<Mem>,
        dst_buffer: Ref<Mem>,
        src_offset: usize,
        dst_offset: usize,
        size: usize,
    );

    clCommandCopyBufferRectKHR = buffer::copy_rect_command(
        src_buffer: Ref<Mem>,
        dst_buffer: Ref<Mem>,
        src_origin: In<usize>,
        dst_origin: In<usize>,
        region: In<usize>,
        src_row_pitch: usize,
        src_slice_pitch: usize,
        dst_row_pitch: usize,
        dst_slice_pitch: usize,
    );

    clCommandCopyBufferToImageKHR = image_transfer::copy_from_buffer_command(
        src_buffer: Ref<Mem>,
        dst_image: Ref<Mem>,
        src_offset: usize,
        dst_origin: In<usize>,
        region: In<usize>,
    );

    clCommandCopyImageKHR = image_transfer::copy_command(
        src_image: Ref<Mem>,
        dst_image: Ref<Mem>,
        src_origin: In<usize>,
        dst_origin: In<usize>,
        region: In<usize>,
    );

    clCommandCopyImageToBufferKHR = image_transfer::copy_to_buffer_command(
        src_image: Ref<Mem>,
        dst_buffer: Ref<Mem>,
        src_origin: In<usize>,
        region: In<usize>,
        dst_offset: usize,
    );

    clCommandFillBufferKHR = buffer::fill_command(
        buffer: Ref<Mem>,
        pattern: In<c_void>,
        pattern_size: usize,
        offset: usize,
        size: usize,
    );

    clCommandFillImageKHR = image_transfer::fill_command(
        image: Ref<Mem>,
        fill_color: In<c_void>,
        origin: In<usize>,
        region: In<usize>,
    );

    clCommandSVMMemcpyKHR = svm::memcpy_command(
        dst_ptr: Out<c_void>,
        src_ptr: In<c_void>,
        size: usize,
    );

    clCommandSVMMemFillKHR = svm::fill_command(
        svm_ptr: Out<c_void>,
        pattern: In<c_void>,
        pattern_size: usize,
        size: usize,
    );
}

pub(super) fn clCommandNDRangeKernelKHR(
    command_buffer: &Held<CommandBuffer>,
    command_queue: Unchecked,
    properties: In<cl_command_properties_khr>,
    kernel: &Held<Kernel>,
    work_dim: cl_uint,
    global_work_offset: In<usize>,
    global_work_size: In<usize>,
    local_work_size: In<usize>,
    num_sync_points_in_wait_list: cl_uint,
    sync_point_wait_list: In<cl_sync_point_khr>,
    sync_point: Out<cl_sync_point_khr>,
    mutable_handle: Out<cl_mutable_command_khr>,
) -> Result<()> {
    check_recording(
        command_buffer,
        command_queue,
        num_sync_points_in_wait_list,
        sync_point_wait_list,
    )?;
    let sizes = WorkSizes::read(
        work_dim,
        global_work_offset,
        global_work_size,
        local_work_size,
    )?;
    let (mut launch, step) = MutableCommand::new(command_buffer, properties, kernel, sizes)?;

    let mut state = command_buffer.state.locked();
    launch.index = state.recording.add(step)?;
    sync_point.write(sync_point_of(launch.index));
    let launch = Handle::hold(launch);
    mutable_handle.write(launch.raw());
    state.launches.push(launch);
    Ok(())
}
