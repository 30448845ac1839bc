//! Running a kernel.

use std::sync::Arc;

use smallvec::SmallVec;

use super::arguments::Target;
use super::{Arguments, Event, Queue};
use crate::base::{ensure, Result};
use crate::core;
use crate::core::{Command, RangeRequest};
use crate::pipe::Signature;

type Sizes = SmallVec<[usize; 3]>;

/// A kernel, with the range and the wait list that it will be run with.
#[derive(Clone)]
pub struct Kernel {
    pub(crate) core: core::Kernel,
    global: Sizes,
    local: Option<Sizes>,
    offset: Option<Sizes>,
    after: Vec<Arc<core::Event>>,
}

impl Kernel {
    pub(super) fn new(core: core::Kernel) -> Self {
        Self {
            core,
            global: Sizes::new(),
            local: None,
            offset: None,
            after: Vec::new(),
        }
    }

    /// The kernel's name and arguments.
    pub fn signature(&self) -> &Signature {
        &self.core.signature
    }

    /// The number of work-items along each of one to three dimensions, which must be given.
    pub fn global<const N: usize>(self, size: [usize; N]) -> Self {
        Self {
            global: Sizes::from_slice(&size),
            ..self
        }
    }

    /// The size of a work-group. Without it, one is chosen.
    pub fn local<const N: usize>(self, size: [usize; N]) -> Self {
        Self {
            local: Some(Sizes::from_slice(&size)),
            ..self
        }
    }

    /// The id of the first work-item.
    pub fn offset<const N: usize>(self, offset: [usize; N]) -> Self {
        Self {
            offset: Some(Sizes::from_slice(&offset)),
            ..self
        }
    }

    /// Events that must end first, in place of any that were given before.
    pub fn after(self, events: &[Event]) -> Self {
        Self {
            after: events.iter().map(|event| event.0.clone()).collect(),
            ..self
        }
    }

    /// Enqueues the kernel with a tuple of arguments. An error names the wrong argument or
    /// dimension.
    pub fn run(&mut self, queue: &Queue, arguments: impl Arguments) -> Result<Event> {
        Ok(queue.submit("Kernel::run", self.command(queue, arguments)?, &self.after))
    }

    /// As [`Self::run`], but with no event, and so with no allocation. A failure comes from
    /// [`Queue::finish`].
    pub fn enqueue(&mut self, queue: &Queue, arguments: impl Arguments) -> Result<()> {
        queue.0.enqueue(
            "Kernel::enqueue",
            self.command(queue, arguments)?,
            &self.after,
            None,
        );
        Ok(())
    }

    fn command(&mut self, queue: &Queue, arguments: impl Arguments) -> Result<Command> {
        let Signature { name, args, .. } = &*self.core.signature;
        let wanted = args.len();
        let given = arguments.count();
        ensure!(
            wanted == given,
            InvalidKernelArgs,
            "kernel {name} takes {wanted} arguments, got {given}"
        );
        arguments.set(Target {
            kernel: &self.core,
            index: 0,
        })?;
        let context = &queue.0.context;
        for event in &self.after {
            context.check_owns(&event.context, "an event to wait for")?;
        }
        self.core.launch(
            &queue.0,
            &RangeRequest {
                global: &self.global,
                local: self.local.as_deref(),
                offset: self.offset.as_deref(),
            },
        )
    }
}
