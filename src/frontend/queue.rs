//! Command queues.

use std::sync::Mutex;

use super::context::Context;
use super::device::Device;
use super::handle::counted;
use super::param::pairs;
use super::platform::Platform;
use super::prelude::*;
use crate::base::sync::Lock;
use crate::core::Command;
use crate::pipe::Priority;

pub(super) const ON_HOST: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
const ON_DEVICE: cl_command_queue_properties = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;

pub(super) struct Queue {
    pub core: Arc<core::Queue>,
    pub context: Held<Context>,
    properties: Vec<cl_queue_properties>,
    /// In a stand-in for a queue, where a command goes in place of being run.
    pub intercepted: Option<Mutex<Option<Command>>>,
}

impl Object for Queue {
    const NAME: &'static str = "cl_command_queue";
    const INVALID: ErrorKind = ErrorKind::InvalidCommandQueue;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.core.context)
    }
}

counted!(Queue, clRetainCommandQueue, clReleaseCommandQueue);

impl Queue {
    /// Gives the command that `enqueue` would have added to this queue.
    pub fn intercept(
        &self,
        enqueue: impl FnOnce(Ref<Self>) -> Result<()>,
    ) -> Result<Option<Command>> {
        let (core, context, intercepted) = (
            self.core.clone(),
            self.context.clone(),
            Some(Mutex::default()),
        );
        let stand_in = Handle::hold(Self {
            core,
            context,
            properties: Vec::new(),
            intercepted,
        });
        enqueue(Ref::new(stand_in.raw())?)?;
        Ok(stand_in
            .intercepted
            .as_ref()
            .and_then(|command| command.locked().take()))
    }

    fn flags(&self) -> cl_command_queue_properties {
        let order = if self.core.is_out_of_order() {
            CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE
        } else {
            0
        };
        order
            | if self.core.is_profiling() {
                CL_QUEUE_PROFILING_ENABLE
            } else {
                0
            }
    }
}

fn create(
    context: Ref<Context>,
    device: Ref<Device>,
    flags: cl_command_queue_properties,
    priority: Priority,
    properties: Vec<cl_queue_properties>,
) -> Result<Raw> {
    context.core.index_of(&device.0)?;
    ensure!(
        flags & !(ON_HOST | ON_DEVICE) == 0,
        InvalidValue,
        "{flags:#x} has bits that are not queue properties"
    );
    ensure!(
        flags & ON_DEVICE == 0,
        InvalidQueueProperties,
        "the device has no queues of its own"
    );
    let options = core::QueueOptions {
        out_of_order: flags & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        profiling: flags & CL_QUEUE_PROFILING_ENABLE != 0,
        priority,
    };
    Ok(Handle::create(Queue {
        core: Arc::new(core::Queue::new(&context.core, &device.0, options)?),
        context: context.hold(),
        properties,
        intercepted: None,
    }))
}

pub(super) fn clCreateCommandQueue(
    context: Ref<Context>,
    device: Ref<Device>,
    flags: cl_command_queue_properties,
) -> Result<Raw> {
    ensure!(
        flags & ON_DEVICE == 0,
        InvalidValue,
        "this call makes no queues on the device"
    );
    create(context, device, flags, Priority::Medium, Vec::new())
}

pub(super) fn clCreateCommandQueueWithProperties(
    context: Ref<Context>,
    device: Ref<Device>,
    properties: In<cl_queue_properties>,
) -> Result<Raw> {
    let (properties, mut flags, mut priority) = (properties.properties(), 0, Priority::Medium);
    for (key, value) in pairs(&properties, ErrorKind::InvalidValue)? {
        match u32::try_from(key) {
            Ok(CL_QUEUE_PROPERTIES) => flags = value,
            Ok(CL_QUEUE_SIZE) => {
                bail!(
                    InvalidQueueProperties,
                    "the device has no queues of its own, which a size is for"
                )
            }
            _ if key == CL_QUEUE_PRIORITY_KHR && device.0.caps.context_priorities => {
                priority = match u32::try_from(value) {
                    Ok(CL_QUEUE_PRIORITY_HIGH_KHR) => Priority::High,
                    Ok(CL_QUEUE_PRIORITY_MED_KHR) => Priority::Medium,
                    Ok(CL_QUEUE_PRIORITY_LOW_KHR) => Priority::Low,
                    _ => bail!(InvalidValue, "{value:#x} is not a priority"),
                }
            }
            _ => bail!(
                InvalidValue,
                "{key:#x} is not a property of a queue on this device"
            ),
        }
    }
    create(context, device, flags, priority, properties)
}

pub(super) fn clGetCommandQueueInfo(
    queue: Ref<Queue>,
    name: cl_command_queue_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let answer = match name {
        CL_QUEUE_CONTEXT => Answer::handle(queue.context.raw()),
        CL_QUEUE_DEVICE => Answer::handle(Platform::get().handle_of(queue.core.device())),
        CL_QUEUE_DEVICE_DEFAULT => Answer::handle(std::ptr::null_mut()),
        CL_QUEUE_PROPERTIES => Answer::ulong(queue.flags()),
        CL_QUEUE_PROPERTIES_ARRAY => Answer::list(&queue.properties),
        CL_QUEUE_REFERENCE_COUNT => Answer::uint(queue.references()),
        CL_QUEUE_SIZE => bail!(InvalidCommandQueue, "only a queue on the device has a size"),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

pub(super) fn clSetCommandQueueProperty(
    queue: Ref<Queue>,
    flags: cl_command_queue_properties,
    enable: cl_bool,
    previous: Out<cl_command_queue_properties>,
) -> Result<()> {
    ensure!(
        flags & !ON_HOST == 0,
        InvalidValue,
        "{flags:#x} has bits that are not queue properties"
    );
    previous.write(queue.flags());
    let wanted = if enable == CL_FALSE {
        queue.flags() & !flags
    } else {
        queue.flags() | flags
    };
    queue.core.set_modes(
        wanted & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        wanted & CL_QUEUE_PROFILING_ENABLE != 0,
    )
}

pub(super) fn clFlush(queue: Ref<Queue>) -> Result<()> {
    queue.core.flush();
    Ok(())
}

pub(super) fn clFinish(queue: Ref<Queue>) -> Result<()> {
    queue.core.finish()
}
