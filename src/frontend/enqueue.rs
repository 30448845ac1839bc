//! What every `clEnqueue…` call shares: its wait list, its event, and blocking.
//!
//! Submitting may run any of the application's callbacks, so it is the last thing that an entry
//! point does with a [`Ref`].

use smallvec::SmallVec;

use super::event::Event;
use super::prelude::*;
use super::queue::Queue;
use crate::base::call::current_call;
use crate::core::{Command, Status};

pub(super) struct Enqueue<'call> {
    queue: &'call Held<Queue>,
    wait_list: SmallVec<[Arc<core::Event>; 4]>,
    event_ret: Out<'call, cl_event>,
    is_blocking: bool,
}

impl<'call> Enqueue<'call> {
    pub fn new(
        queue: &'call Held<Queue>,
        num_events_in_wait_list: cl_uint,
        event_wait_list: In<cl_event>,
        event_ret: Out<'call, cl_event>,
    ) -> Result<Self> {
        let as_list_error = |error: Error| error.with_kind(ErrorKind::InvalidEventWaitList);
        let context = &queue.core.context;
        let handles = event_wait_list
            .optional_list(num_events_in_wait_list, "events")
            .map_err(as_list_error)?;
        let mut wait_list = SmallVec::new();
        for handle in handles {
            let event = handle.check::<Event>().map_err(as_list_error)?;
            context.check_owns(&event.core.context, "an event in the wait list")?;
            wait_list.push(event.core.clone());
        }
        Ok(Self {
            queue,
            wait_list,
            event_ret,
            is_blocking: false,
        })
    }

    /// For the calls that have to refuse an event which has failed already.
    pub fn unless_failed(self) -> Result<Self> {
        ensure!(
            self.wait_list
                .iter()
                .all(|event| event.status() >= Status::COMPLETE),
            ExecStatusErrorForEventsInWaitList,
            "an event in the wait list has failed"
        );
        Ok(self)
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self {
            is_blocking: blocking != CL_FALSE,
            ..self
        }
    }

    pub fn submit(self, command_type: cl_command_type, command: Command) -> Result<()> {
        self.finish(command_type, |queue, wait_list, event| {
            queue.enqueue(current_call(), command, wait_list, event)
        })
    }

    /// A command that consists of calling the application.
    pub fn submit_action(
        self,
        command_type: cl_command_type,
        action: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        self.queue.core.prepare_for_actions()?;
        self.finish(command_type, |queue, wait_list, event| {
            queue.enqueue_action(current_call(), action, wait_list, event)
        })
    }

    /// A command that does nothing but wait for these events too.
    pub fn submit_after(
        mut self,
        command_type: cl_command_type,
        events: impl Iterator<Item = Arc<core::Event>>,
    ) -> Result<()> {
        self.wait_list.extend(events);
        self.submit(command_type, Command::Marker)
    }

    /// A command that does nothing, whose event `observe` is given whether or not it is asked for.
    pub fn submit_observed(
        self,
        command_type: cl_command_type,
        observe: impl FnOnce(&Arc<core::Event>),
    ) -> Result<()> {
        self.finish(command_type, |queue, wait_list, event| {
            let event = event.cloned().unwrap_or_else(|| queue.new_event());
            queue.enqueue(current_call(), Command::Marker, wait_list, Some(&event));
            observe(&event);
        })
    }

    /// `command_type` is `CL_COMMAND_MARKER` or `CL_COMMAND_BARRIER`.
    pub fn submit_marker(self, command_type: cl_command_type) -> Result<()> {
        let is_barrier = command_type == CL_COMMAND_BARRIER;
        self.finish(command_type, |queue, wait_list, event| {
            queue.enqueue_marker(current_call(), is_barrier, wait_list, event)
        })
    }

    fn finish(
        self,
        command_type: cl_command_type,
        add: impl FnOnce(&core::Queue, &[Arc<core::Event>], Option<&Arc<core::Event>>),
    ) -> Result<()> {
        let queue = self.queue;
        let needs_event = self.is_blocking || !self.event_ret.is_null();
        let event = needs_event.then(|| queue.core.new_event());
        add(&queue.core, &self.wait_list, event.as_ref());

        let Some(event) = event else { return Ok(()) };
        if self.is_blocking {
            event.wait()?;
        }
        if !self.event_ret.is_null() {
            self.event_ret.write(Handle::create(Event {
                core: event,
                context: queue.context.clone(),
                queue: Some(queue.clone()),
                command_type,
            }));
        }
        Ok(())
    }
}
