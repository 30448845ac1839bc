//! What every `clEnqueue…` call shares: its wait list, its event, and blocking.

use smallvec::SmallVec;

use super::border::current_call;
use super::event::Event;
use super::memory::Mem;
use super::prelude::*;
use super::queue::Queue;
use crate::base::sync::Lock;
use crate::core::Command;

pub(super) struct Enqueue {
    queue: Ref<Queue>,
    waits: SmallVec<[Arc<core::Event>; 4]>,
    event: Out<cl_event>,
    blocking: bool,
}

impl Enqueue {
    pub fn new(
        queue: Ref<Queue>,
        count: cl_uint,
        waits: In<cl_event>,
        event: Out<cl_event>,
    ) -> Result<Self> {
        let as_list_error = |error: crate::Error| error.with_kind(ErrorKind::InvalidEventWaitList);
        let mut list = SmallVec::new();
        for &wait in waits
            .optional_list(count, "events")
            .map_err(as_list_error)?
        {
            let wait = Ref::<Event>::new(wait).map_err(as_list_error)?;
            queue
                .core
                .context
                .check_owns(&wait.core.context, "an event in the wait list")?;
            list.push(wait.core.clone());
        }
        Ok(Self {
            queue,
            waits: list,
            event,
            blocking: false,
        })
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self {
            blocking: blocking != CL_FALSE,
            ..self
        }
    }

    /// Checks that an object is of the queue's context, and that the queue's device can use it.
    pub fn memory<'a>(&self, mem: &'a Ref<Mem>) -> Result<&'a Arc<core::Memory>> {
        self.queue
            .core
            .context
            .check_owns(mem.core.context(), "the memory object")?;
        if let Some(image) = &mem.core.image {
            image.check_usable(self.queue.core.device(), mem.core.access)?;
        }
        Ok(&mem.core)
    }

    pub fn submit(self, kind: cl_command_type, command: Command) -> Result<()> {
        if let Some(intercepted) = &self.queue.intercepted {
            *intercepted.locked() = Some(command);
            return Ok(());
        }
        self.finish(kind, |queue, waits, event| {
            queue.enqueue(current_call(), command, waits, event)
        })
    }

    /// A command that the frontend itself does, once all before it have ended.
    pub fn submit_action(
        mut self,
        kind: cl_command_type,
        action: impl FnOnce() + Send + 'static,
    ) -> Result<()> {
        // The application's event waits for a second marker, and so for the action too.
        let (queue, turn, done) = (
            &self.queue.core,
            self.queue.core.new_event(),
            core::Event::user(&self.queue.core.context),
        );
        queue.enqueue(current_call(), Command::Marker, &self.waits, Some(&turn));
        self.waits = SmallVec::from_iter([done.clone()]);
        turn.on(core::Status::COMPLETE, move |status| {
            if status == core::Status::COMPLETE {
                action();
            }
            _ = done.set_user_status(status);
        });
        self.submit(kind, Command::Marker)
    }

    pub fn marker(self, kind: cl_command_type) -> Result<()> {
        self.finish(kind, |queue, waits, event| {
            queue.enqueue_marker(current_call(), kind == CL_COMMAND_BARRIER, waits, event)
        })
    }

    fn finish(
        self,
        kind: cl_command_type,
        add: impl FnOnce(&core::Queue, &[Arc<core::Event>], Option<&Arc<core::Event>>),
    ) -> Result<()> {
        let queue = &self.queue;
        let event = (self.blocking || !self.event.is_null()).then(|| queue.core.new_event());
        add(&queue.core, &self.waits, event.as_ref());
        let Some(event) = event else { return Ok(()) };
        if self.blocking {
            event.wait()?;
        }
        if !self.event.is_null() {
            self.event.write(Handle::create(Event {
                core: event,
                context: queue.context.clone(),
                queue: Some(queue.hold()),
                kind,
            }));
        }
        Ok(())
    }
}
