//! `cl_khr_command_buffer`: the object itself. [`super::record`] has the calls that fill it.

use std::sync::Mutex;

use super::mutable_dispatch::{MutableCommand, ASSERTS};
use super::{record, Function};
use crate::base::sync::Lock;
use crate::core::Recording;
use crate::frontend::enqueue::Enqueue;
use crate::frontend::ffi::{creating, returning};
use crate::frontend::prelude::*;
use crate::frontend::properties::{BitField, Properties};
use crate::frontend::queue::Queue;

pub(super) static FUNCTIONS: &[Function] = functions! {
    clCommandBarrierWithWaitListKHR_fn = returning(record::clCommandBarrierWithWaitListKHR),
    clCommandCopyBufferKHR_fn = returning(record::clCommandCopyBufferKHR),
    clCommandCopyBufferRectKHR_fn = returning(record::clCommandCopyBufferRectKHR),
    clCommandCopyBufferToImageKHR_fn = returning(record::clCommandCopyBufferToImageKHR),
    clCommandCopyImageKHR_fn = returning(record::clCommandCopyImageKHR),
    clCommandCopyImageToBufferKHR_fn = returning(record::clCommandCopyImageToBufferKHR),
    clCommandFillBufferKHR_fn = returning(record::clCommandFillBufferKHR),
    clCommandFillImageKHR_fn = returning(record::clCommandFillImageKHR),
    clCommandNDRangeKernelKHR_fn = returning(record::clCommandNDRangeKernelKHR),
    clCommandSVMMemcpyKHR_fn = returning(record::clCommandSVMMemcpyKHR),
    clCommandSVMMemFillKHR_fn = returning(record::clCommandSVMMemFillKHR),
    clCreateCommandBufferKHR_fn = creating(clCreateCommandBufferKHR),
    clEnqueueCommandBufferKHR_fn = returning(clEnqueueCommandBufferKHR),
    clFinalizeCommandBufferKHR_fn = returning(clFinalizeCommandBufferKHR),
    clGetCommandBufferInfoKHR_fn = returning(clGetCommandBufferInfoKHR),
    clReleaseCommandBufferKHR_fn = returning(clReleaseCommandBufferKHR),
    clRetainCommandBufferKHR_fn = returning(clRetainCommandBufferKHR),
};

pub(super) struct CommandBuffer {
    pub queue: Held<Queue>,
    properties: Properties<cl_command_buffer_properties_khr>,
    pub state: Mutex<State>,
}

#[derive(Default)]
pub(super) struct State {
    pub recording: Recording,
    /// The recorded launches, which keep their kernels alive.
    pub launches: Vec<Held<MutableCommand>>,
}

impl Object for CommandBuffer {
    const NAME: &'static str = "cl_command_buffer_khr";
    const INVALID: ErrorKind = ErrorKind::InvalidCommandBuffer;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.queue.core.context)
    }
}

impl CommandBuffer {
    pub fn is_mutable(&self) -> bool {
        let flags = self.properties.get(CL_COMMAND_BUFFER_FLAGS_KHR);
        flags.unwrap_or(0) & CL_COMMAND_BUFFER_MUTABLE_KHR != 0
    }

    /// The application's promises about each of the launches.
    pub fn asserts(&self) -> cl_mutable_dispatch_asserts_khr {
        self.properties
            .get(CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR)
            .unwrap_or(0)
    }
}

fn only_queue<'call>(
    num_queues: cl_uint,
    queues: In<'call, cl_command_queue>,
) -> Result<Ref<'call, Queue>> {
    match queues.list(num_queues, "queues")?.next() {
        Some(queue) if num_queues == 1 => queue.check(),
        _ => bail!(
            InvalidValue,
            "a command buffer has one queue, not {num_queues}"
        ),
    }
}

fn clCreateCommandBufferKHR(
    num_queues: cl_uint,
    queues: In<cl_command_queue>,
    properties: In<cl_command_buffer_properties_khr>,
) -> Result<Raw> {
    const KNOWN: &[BitField] = &[
        BitField {
            key: CL_COMMAND_BUFFER_FLAGS_KHR,
            valid_bits: CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR,
        },
        BitField {
            key: CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR,
            valid_bits: ASSERTS,
        },
    ];
    Ok(Handle::create(CommandBuffer {
        queue: only_queue(num_queues, queues)?.hold(),
        properties: Properties::read_bit_fields(properties, KNOWN)?,
        state: Mutex::default(),
    }))
}

fn clRetainCommandBufferKHR(command_buffer: Ref<CommandBuffer>) -> Result<()> {
    command_buffer.retain()
}

fn clReleaseCommandBufferKHR(command_buffer: Release<CommandBuffer>) -> Result<()> {
    command_buffer.release()
}

fn clFinalizeCommandBufferKHR(command_buffer: Ref<CommandBuffer>) -> Result<()> {
    command_buffer.state.locked().recording.finalize()
}

fn clEnqueueCommandBufferKHR(
    num_queues: cl_uint,
    queues: Out<cl_command_queue>,
    command_buffer: Ref<CommandBuffer>,
    num_events_in_wait_list: cl_uint,
    event_wait_list: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    let command = command_buffer.state.locked().recording.command()?;
    let command_queue = &if num_queues == 0 && queues.is_null() {
        command_buffer.queue.clone()
    } else {
        only_queue(num_queues, queues.as_input())?.hold()
    };
    let recorded_for = &command_buffer.queue.core;
    let device = command_queue.core.device();
    ensure!(
        Arc::ptr_eq(recorded_for.device(), device),
        InvalidDevice,
        "the command buffer was not recorded for {}",
        device.caps.name
    );
    recorded_for
        .context
        .check_owns(&command_queue.core.context, "the queue")?;

    let enqueue = Enqueue::new(
        command_queue,
        num_events_in_wait_list,
        event_wait_list,
        event,
    )?;
    enqueue.submit(CL_COMMAND_COMMAND_BUFFER_KHR, command)
}

fn clGetCommandBufferInfoKHR(
    command_buffer: Ref<CommandBuffer>,
    param_name: cl_command_buffer_info_khr,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let answer = match param_name {
        CL_COMMAND_BUFFER_CONTEXT_KHR => Answer::handle(command_buffer.queue.context.raw()),
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => Answer::uint(1),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => command_buffer.properties.answer(),
        CL_COMMAND_BUFFER_QUEUES_KHR => Answer::handle(command_buffer.queue.raw()),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => Answer::uint(command_buffer.references()),
        CL_COMMAND_BUFFER_STATE_KHR => {
            let recording = &command_buffer.state.locked().recording;
            Answer::uint(if recording.is_executable() {
                CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR
            } else if recording.is_finalized() {
                CL_COMMAND_BUFFER_STATE_FINALIZED_KHR
            } else {
                CL_COMMAND_BUFFER_STATE_RECORDING_KHR
            })
        }
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}
