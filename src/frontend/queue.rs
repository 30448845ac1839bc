//! Command queues.

use super::context::Context;
use super::device::Device;
use super::platform::Platform;
use super::prelude::*;
use super::properties::Properties;
use crate::pipe::Priority;

/// The properties that a queue on the host may have.
pub(super) const ON_HOST: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;
const ON_DEVICE: cl_command_queue_properties = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;

pub(super) struct Queue {
    pub core: core::Queue,
    pub context: Held<Context>,
    properties: Properties<cl_queue_properties>,
}

impl Object for Queue {
    const NAME: &'static str = "cl_command_queue";
    const INVALID: ErrorKind = ErrorKind::InvalidCommandQueue;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.core.context)
    }
}

impl Queue {
    fn flags(&self) -> cl_command_queue_properties {
        let mut flags = 0;
        if self.core.is_out_of_order() {
            flags |= CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        }
        if self.core.is_profiling() {
            flags |= CL_QUEUE_PROFILING_ENABLE;
        }
        flags
    }
}

fn create(
    context: Ref<Context>,
    device: Ref<Device>,
    flags: cl_command_queue_properties,
    priority: Priority,
    properties: Properties<cl_queue_properties>,
) -> Result<Raw> {
    context.core.index_of(&device.core)?;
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
        core: core::Queue::new(&context.core, &device.core, options)?,
        context: context.hold(),
        properties,
    }))
}

pub(super) fn clCreateCommandQueue(
    context: Ref<Context>,
    device: Ref<Device>,
    properties: cl_command_queue_properties,
) -> Result<Raw> {
    ensure!(
        properties & ON_DEVICE == 0,
        InvalidValue,
        "this call makes no queues on the device"
    );
    let no_list = Properties::default();
    create(context, device, properties, Priority::Medium, no_list)
}

fn decode_priority(value: cl_queue_properties) -> Result<Priority> {
    Ok(match u32::try_from(value) {
        Ok(CL_QUEUE_PRIORITY_HIGH_KHR) => Priority::High,
        Ok(CL_QUEUE_PRIORITY_MED_KHR) => Priority::Medium,
        Ok(CL_QUEUE_PRIORITY_LOW_KHR) => Priority::Low,
        _ => bail!(InvalidValue, "{value:#x} is not a priority"),
    })
}

pub(super) fn clCreateCommandQueueWithProperties(
    context: Ref<Context>,
    device: Ref<Device>,
    properties: In<cl_queue_properties>,
) -> Result<Raw> {
    let mut flags = 0;
    let mut priority = Priority::Medium;
    let properties = Properties::read(properties, ErrorKind::InvalidValue, |key, value| {
        match u32::try_from(key) {
            Ok(CL_QUEUE_PROPERTIES) => flags = value,
            Ok(CL_QUEUE_SIZE) => bail!(
                InvalidQueueProperties,
                "the device has no queues of its own, which a size is for"
            ),
            _ if key == CL_QUEUE_PRIORITY_KHR && device.core.caps.context_priorities => {
                priority = decode_priority(value)?;
            }
            _ => bail!(
                InvalidValue,
                "{key:#x} is not a property of a queue on this device"
            ),
        }
        Ok(())
    })?;
    create(context, device, flags, priority, properties)
}

pub(super) fn clRetainCommandQueue(command_queue: Ref<Queue>) -> Result<()> {
    command_queue.retain()
}

pub(super) fn clReleaseCommandQueue(command_queue: Release<Queue>) -> Result<()> {
    command_queue.release()
}

pub(super) fn clGetCommandQueueInfo(
    command_queue: Ref<Queue>,
    param_name: cl_command_queue_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let answer = match param_name {
        CL_QUEUE_CONTEXT => Answer::handle(command_queue.context.raw()),
        CL_QUEUE_DEVICE => Answer::handle(Platform::get().handle_of(command_queue.core.device())),
        CL_QUEUE_DEVICE_DEFAULT => Answer::handle(std::ptr::null_mut()),
        CL_QUEUE_PROPERTIES => Answer::ulong(command_queue.flags()),
        CL_QUEUE_PROPERTIES_ARRAY => command_queue.properties.answer(),
        CL_QUEUE_REFERENCE_COUNT => Answer::uint(command_queue.references()),
        CL_QUEUE_SIZE => bail!(InvalidCommandQueue, "only a queue on the device has a size"),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

pub(super) fn clSetCommandQueueProperty(
    command_queue: &Held<Queue>,
    properties: cl_command_queue_properties,
    enable: cl_bool,
    old_properties: Out<cl_command_queue_properties>,
) -> Result<()> {
    ensure!(
        properties & !ON_HOST == 0,
        InvalidValue,
        "{properties:#x} has bits that are not queue properties"
    );
    let old = command_queue.flags();
    old_properties.write(old);
    let new = if enable == CL_FALSE {
        old & !properties
    } else {
        old | properties
    };
    command_queue.core.set_modes(
        new & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE != 0,
        new & CL_QUEUE_PROFILING_ENABLE != 0,
    )
}

pub(super) fn clFlush(command_queue: &Held<Queue>) -> Result<()> {
    command_queue.core.flush();
    Ok(())
}

pub(super) fn clFinish(command_queue: &Held<Queue>) -> Result<()> {
    command_queue.core.finish()
}
