//! Binary semaphores within one process, made of events. No driver is involved.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use crate::base::sync::Lock;
use crate::core::{Context, Event, Status};

/// Signals and waits pair off in the order in which they are enqueued.
#[derive(Default)]
pub(crate) struct Semaphore(Mutex<Unpaired>);

/// One of the two is empty.
#[derive(Default)]
struct Unpaired {
    signals: VecDeque<Arc<Event>>,
    /// User events, which stand in for signals that are yet to be enqueued.
    waits: VecDeque<Arc<Event>>,
}

impl Semaphore {
    /// Has the end of a command signal it.
    pub fn signal_after(&self, signal: &Arc<Event>) {
        let mut unpaired = self.0.locked();
        let Some(wait) = unpaired.waits.pop_front() else {
            return unpaired.signals.push_back(signal.clone());
        };
        drop(unpaired);
        signal.at_end(move |status| _ = wait.set_user_status(status));
    }

    /// The event that a command has to wait for, to take the next signal.
    pub fn take_signal(&self, context: &Arc<Context>) -> Arc<Event> {
        let mut unpaired = self.0.locked();
        unpaired.signals.pop_front().unwrap_or_else(|| {
            let wait = Event::user(context);
            unpaired.waits.push_back(wait.clone());
            wait
        })
    }

    pub fn is_signalled(&self) -> bool {
        let unpaired = self.0.locked();
        let next = unpaired.signals.front();
        next.is_some_and(|signal| signal.status() == Status::COMPLETE)
    }
}
