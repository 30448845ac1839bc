//! `cl_khr_command_buffer`: the object itself. [`super::record`] has the calls that fill it.

use std::sync::Mutex;

use super::enqueue::Enqueue;
use super::handle::counted;
use super::mutable::MutableCommand;
use super::prelude::*;
use super::queue::Queue;
use crate::base::sync::Lock;
use crate::core::Recording;

/// `opencl-sys` has this one wrong.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: cl_command_buffer_properties_khr = 0x12B7;

pub(super) struct CommandBuffer {
    pub queue: Held<Queue>,
    properties: Vec<cl_command_buffer_properties_khr>,
    pub is_mutable: bool,
    /// The application's promises about each of its launches.
    pub asserts: cl_mutable_dispatch_asserts_khr,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub recording: Recording,
    /// Its launches, which keep their kernels alive.
    pub launches: Vec<Held<MutableCommand>>,
}

impl Object for CommandBuffer {
    const NAME: &'static str = "cl_command_buffer_khr";
    const INVALID: ErrorKind = ErrorKind::InvalidCommandBuffer;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.queue.core.context)
    }
}

counted!(
    CommandBuffer,
    clRetainCommandBufferKHR,
    clReleaseCommandBufferKHR
);

pub(super) fn clCreateCommandBufferKHR(
    count: cl_uint,
    queues: In<cl_command_queue>,
    properties: In<cl_command_buffer_properties_khr>,
) -> Result<Raw> {
    let &[queue] = queues.list(count, "queues")? else {
        bail!(InvalidValue, "a command buffer has one queue, not {count}");
    };
    let queue = Ref::<Queue>::new(queue)?.hold();
    let ([flags, asserts], properties) = properties.bit_fields([
        (
            CL_COMMAND_BUFFER_FLAGS_KHR,
            CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR,
        ),
        (
            CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR,
            CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR,
        ),
    ])?;
    let (is_mutable, asserts) = (
        flags.unwrap_or(0) & CL_COMMAND_BUFFER_MUTABLE_KHR != 0,
        asserts.unwrap_or(0),
    );
    Ok(Handle::create(CommandBuffer {
        queue,
        properties,
        is_mutable,
        asserts,
        state: Mutex::default(),
    }))
}

pub(super) fn clFinalizeCommandBufferKHR(buffer: Ref<CommandBuffer>) -> Result<()> {
    buffer.state.locked().recording.finalize()
}

pub(super) fn clEnqueueCommandBufferKHR(
    queue_count: cl_uint,
    queues: In<cl_command_queue>,
    buffer: Ref<CommandBuffer>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let command = buffer.state.locked().recording.command()?;
    let queue = Ref::<Queue>::new(match *queues.optional_list(queue_count, "queues")? {
        [] => buffer.queue.raw(),
        [queue] => queue,
        _ => bail!(
            InvalidValue,
            "a command buffer has one queue, not {queue_count}"
        ),
    })?;
    let (own, device) = (&buffer.queue.core, queue.core.device());
    ensure!(
        Arc::ptr_eq(own.device(), device),
        InvalidDevice,
        "it was not recorded for {}",
        device.caps.name
    );
    own.context.check_owns(&queue.core.context, "the queue")?;
    Enqueue::new(queue, count, waits, event)?.submit(CL_COMMAND_COMMAND_BUFFER_KHR, command)
}

pub(super) fn clGetCommandBufferInfoKHR(
    buffer: Ref<CommandBuffer>,
    name: cl_command_buffer_info_khr,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let answer = match name {
        CL_COMMAND_BUFFER_CONTEXT_KHR => Answer::handle(buffer.queue.context.raw()),
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => Answer::uint(1),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => Answer::list(&buffer.properties),
        CL_COMMAND_BUFFER_QUEUES_KHR => Answer::handle(buffer.queue.raw()),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => Answer::uint(buffer.references()),
        CL_COMMAND_BUFFER_STATE_KHR => Answer::uint(match &buffer.state.locked().recording {
            recording if recording.is_executable() => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            recording if recording.is_finalized() => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
            _ => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
        }),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}
