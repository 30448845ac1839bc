//! Events, and the markers and barriers that exist for their sake.

use super::context::Context;
use super::enqueue::Enqueue;
use super::handle::counted;
use super::prelude::*;
use super::queue::Queue;
use crate::core::{Stage, Status};

pub(super) struct Event {
    pub core: Arc<core::Event>,
    pub context: Held<Context>,
    pub queue: Option<Held<Queue>>,
    pub kind: cl_command_type,
}

impl Object for Event {
    const NAME: &'static str = "cl_event";
    const INVALID: ErrorKind = ErrorKind::InvalidEvent;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.core.context)
    }
}

counted!(Event, clRetainEvent, clReleaseEvent);

pub(super) fn clCreateUserEvent(context: Ref<Context>) -> Result<Raw> {
    Ok(Handle::create(Event {
        core: core::Event::user(&context.core),
        context: context.hold(),
        queue: None,
        kind: CL_COMMAND_USER,
    }))
}

pub(super) fn clSetUserEventStatus(event: Ref<Event>, status: cl_int) -> Result<()> {
    // A callback may release the application's last reference.
    event.hold().core.set_user_status(Status(status))
}

pub(super) fn clWaitForEvents(count: cl_uint, events: In<cl_event>) -> Result<()> {
    let events = events
        .list(count, "events")?
        .iter()
        .map(|&event| Ok(Ref::<Event>::new(event)?.core.clone()));
    let events = events.collect::<Result<smallvec::SmallVec<[_; 4]>>>()?;
    events.iter().try_for_each(|event| {
        events[0]
            .context
            .check_owns(&event.context, "one of the events")
    })?;
    // All are waited for, whichever fails.
    let result = events
        .iter()
        .map(|event| event.wait())
        .fold(Ok(()), Result::and);
    result.map_err(|error| error.with_kind(ErrorKind::ExecStatusErrorForEventsInWaitList))
}

pub(super) fn clSetEventCallback(
    event: Ref<Event>,
    trigger: cl_int,
    callback: Callback<unsafe extern "C" fn(cl_event, cl_int, *mut c_void)>,
    data: UserData,
) -> Result<()> {
    let callback = callback.required()?;
    ensure!(
        matches!(trigger, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE),
        InvalidValue,
        "status {trigger} has no callbacks"
    );
    let held = event.hold();
    // SAFETY: the application gave the callback for this data and this event, which is held.
    event.hold().core.on(Status(trigger), move |status| unsafe {
        callback(held.raw(), status.0, data.get())
    });
    Ok(())
}

pub(super) fn clGetEventInfo(
    event: Ref<Event>,
    name: cl_event_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let answer = match name {
        CL_EVENT_COMMAND_EXECUTION_STATUS => Answer::int(event.core.status().0),
        CL_EVENT_COMMAND_QUEUE => Answer::handle(
            event
                .queue
                .as_ref()
                .map_or(std::ptr::null_mut(), |queue| queue.raw()),
        ),
        CL_EVENT_COMMAND_TYPE => Answer::uint(event.kind),
        CL_EVENT_CONTEXT => Answer::handle(event.context.raw()),
        CL_EVENT_REFERENCE_COUNT => Answer::uint(event.references()),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

pub(super) fn clGetEventProfilingInfo(
    event: Ref<Event>,
    name: cl_profiling_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let stage = match name {
        CL_PROFILING_COMMAND_QUEUED => Stage::Queued,
        CL_PROFILING_COMMAND_SUBMIT => Stage::Submitted,
        CL_PROFILING_COMMAND_START => Stage::Started,
        CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => Stage::Ended,
        _ => return Err(unknown_query(name)),
    };
    Answer::ulong(event.core.time(stage)?).reply(room, value, size)
}

pub(super) fn clEnqueueMarkerWithWaitList(
    queue: Ref<Queue>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    Enqueue::new(queue, count, waits, event)?.marker(CL_COMMAND_MARKER)
}

pub(super) fn clEnqueueBarrierWithWaitList(
    queue: Ref<Queue>,
    count: cl_uint,
    waits: In<cl_event>,
    event: Out<cl_event>,
) -> Result<()> {
    Enqueue::new(queue, count, waits, event)?.marker(CL_COMMAND_BARRIER)
}

pub(super) fn clEnqueueMarker(queue: Ref<Queue>, event: Out<cl_event>) -> Result<()> {
    ensure!(
        !event.is_null(),
        InvalidValue,
        "the event's pointer is null"
    );
    clEnqueueMarkerWithWaitList(queue, 0, In::NULL, event)
}

pub(super) fn clEnqueueBarrier(queue: Ref<Queue>) -> Result<()> {
    clEnqueueBarrierWithWaitList(queue, 0, In::NULL, Out::NULL)
}

pub(super) fn clEnqueueWaitForEvents(
    queue: Ref<Queue>,
    count: cl_uint,
    waits: In<cl_event>,
) -> Result<()> {
    waits
        .list(count, "events")?
        .iter()
        .try_for_each(|&event| Ref::<Event>::new(event).map(drop))?;
    clEnqueueBarrierWithWaitList(queue, count, waits, Out::NULL)
}
