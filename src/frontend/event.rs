//! Events, markers and barriers.

use smallvec::SmallVec;

use super::context::Context;
use super::enqueue::Enqueue;
use super::prelude::*;
use super::queue::Queue;
use crate::core::{Stage, Status};

type StatusCallback = unsafe extern "C" fn(cl_event, cl_int, *mut c_void);

pub(super) struct Event {
    pub core: Arc<core::Event>,
    pub context: Held<Context>,
    pub queue: Option<Held<Queue>>,
    pub command_type: cl_command_type,
}

impl Object for Event {
    const NAME: &'static str = "cl_event";
    const INVALID: ErrorKind = ErrorKind::InvalidEvent;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.core.context)
    }
}

pub(super) fn clCreateUserEvent(context: Ref<Context>) -> Result<Raw> {
    Ok(Handle::create(Event {
        core: core::Event::user(&context.core),
        context: context.hold(),
        queue: None,
        command_type: CL_COMMAND_USER,
    }))
}

pub(super) fn clRetainEvent(event: Ref<Event>) -> Result<()> {
    event.retain()
}

pub(super) fn clReleaseEvent(event: Release<Event>) -> Result<()> {
    event.release()
}

pub(super) fn clSetUserEventStatus(event: &Held<Event>, execution_status: cl_int) -> Result<()> {
    event.core.set_user_status(Status(execution_status))
}

pub(super) fn clWaitForEvents(num_events: cl_uint, event_list: In<cl_event>) -> Result<()> {
    let mut events = SmallVec::<[Arc<core::Event>; 4]>::new();
    for handle in event_list.list(num_events, "events")? {
        events.push(handle.check::<Event>()?.core.clone());
    }
    let context = &events[0].context;
    for event in &events {
        context.check_owns(&event.context, "one of the events")?;
    }
    // All are waited for, whichever fails.
    let mut result = Ok(());
    for event in &events {
        result = result.and(event.wait());
    }
    result.map_err(|error| error.with_kind(ErrorKind::ExecStatusErrorForEventsInWaitList))
}

pub(super) fn clSetEventCallback(
    event: &Held<Event>,
    command_exec_callback_type: cl_int,
    pfn_notify: Callback<StatusCallback>,
    user_data: UserData,
) -> Result<()> {
    let notify = pfn_notify.required()?;
    let trigger = command_exec_callback_type;
    ensure!(
        matches!(trigger, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
        InvalidValue,
        "status {trigger} has no callbacks"
    );
    let held = event.clone();
    event.core.on(Status(trigger), move |Status(status)| {
        // SAFETY: the application gave the callback for this data and this event, which is held.
        unsafe { notify(held.raw(), status, user_data.get()) }
    })
}

pub(super) fn clGetEventInfo(
    event: Ref<Event>,
    param_name: cl_event_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let answer = match param_name {
        CL_EVENT_COMMAND_EXECUTION_STATUS => {
            let Status(status) = event.core.status();
            Answer::int(status)
        }
        CL_EVENT_COMMAND_QUEUE => Answer::optional_handle(event.queue.as_ref()),
        CL_EVENT_COMMAND_TYPE => Answer::uint(event.command_type),
        CL_EVENT_CONTEXT => Answer::handle(event.context.raw()),
        CL_EVENT_REFERENCE_COUNT => Answer::uint(event.references()),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

pub(super) fn clGetEventProfilingInfo(
    event: Ref<Event>,
    param_name: cl_profiling_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let stage = match param_name {
        CL_PROFILING_COMMAND_QUEUED => Stage::Queued,
        CL_PROFILING_COMMAND_SUBMIT => Stage::Submitted,
        CL_PROFILING_COMMAND_START => Stage::Started,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => Stage::Ended,
        _ => return Err(unknown_query(param_name)),
    };
    let answer = Answer::ulong(event.core.time(stage)?);
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

pub(super) fn clEnqueueMarkerWithWaitList(
    command_queue: &Held<Queue>,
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
    enqueue.submit_marker(CL_COMMAND_MARKER)
}

pub(super) fn clEnqueueBarrierWithWaitList(
    command_queue: &Held<Queue>,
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
    enqueue.submit_marker(CL_COMMAND_BARRIER)
}

pub(super) fn clEnqueueMarker(command_queue: &Held<Queue>, event: Out<cl_event>) -> Result<()> {
    ensure!(
        !event.is_null(),
        InvalidValue,
        "the event's pointer is null"
    );
    clEnqueueMarkerWithWaitList(command_queue, 0, In::NULL, event)
}

pub(super) fn clEnqueueBarrier(command_queue: &Held<Queue>) -> Result<()> {
    clEnqueueBarrierWithWaitList(command_queue, 0, In::NULL, Out::NULL)
}

pub(super) fn clEnqueueWaitForEvents(
    command_queue: &Held<Queue>,
    num_events: cl_uint,
    event_list: In<cl_event>,
) -> Result<()> {
    // This call's errors for a bad list are not those of a wait list.
    for handle in event_list.list(num_events, "events")? {
        handle.check::<Event>()?;
    }
    clEnqueueBarrierWithWaitList(command_queue, num_events, event_list, Out::NULL)
}
