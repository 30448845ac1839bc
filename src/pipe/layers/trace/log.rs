//! Where a trace goes, and which OpenCL call each of its entries belongs under.

use std::cell::Cell;
use std::collections::HashMap;
use std::fmt::Arguments;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::sync::Mutex;
use std::time::Instant;

use super::timeline::Timeline;
use crate::base::call;
use crate::base::sync::Lock;
use crate::pipe::Resource;

/// One OpenCL call, or one command of a queue, on the thread that serves it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Cause {
    pub name: &'static str,
    pub thread: u32,
    id: u64,
}

static THREADS: AtomicU32 = AtomicU32::new(1);
static CAUSES: AtomicU64 = AtomicU64::new(0);

thread_local! {
    static THREAD: u32 = THREADS.fetch_add(1, Ordering::Relaxed);
    /// This thread's cause, and the OpenCL call during which it began.
    static CAUSE: Cell<Option<(Cause, u64)>> = const { Cell::new(None) };
}

impl Cause {
    /// Makes this the cause of the thread's pipe calls, until another begins or the application calls again.
    pub fn begin(name: &'static str) -> Self {
        let cause = Self {
            name,
            thread: THREAD.with(|&thread| thread),
            id: CAUSES.fetch_add(1, Ordering::Relaxed),
        };
        CAUSE.set(Some((cause, call::serial())));
        cause
    }

    fn current() -> Self {
        match CAUSE.get() {
            Some((cause, during)) if during == call::serial() => cause,
            _ => Self::begin(call::current_call()),
        }
    }
}

pub(super) enum Output {
    Text(Box<dyn Fn(&str) + Send + Sync>),
    Timeline(&'static Timeline),
}

pub(super) struct Log {
    pub output: Output,
    /// The cause that the text was last headed with.
    heading: Mutex<Option<Cause>>,
    /// The number of resources so far, and the number of each by its id.
    names: Mutex<(u64, HashMap<usize, u64>)>,
}

/// A pipe call in progress, which a timeline gets once it has ended.
#[must_use]
pub(super) struct Span(Option<(&'static Timeline, Cause, String, Instant)>);

impl Drop for Span {
    fn drop(&mut self) {
        if let Some((timeline, cause, text, start)) = &self.0 {
            timeline.call(*cause, text, *start..Instant::now());
        }
    }
}

impl Log {
    pub fn new(output: Output) -> Self {
        Self {
            output,
            heading: Mutex::default(),
            names: Mutex::default(),
        }
    }

    /// Text is written before the driver sees the call, so that the last line names one that crashes.
    pub fn call(&self, text: Arguments<'_>) -> Span {
        let (cause, text) = (Cause::current(), text.to_string());
        match &self.output {
            Output::Timeline(timeline) => Span(Some((timeline, cause, text, Instant::now()))),
            Output::Text(sink) => {
                let mut heading = self.heading.locked();
                if heading.replace(cause) != Some(cause) && !cause.name.is_empty() {
                    sink(cause.name);
                }
                text.lines().for_each(|line| sink(&format!("  {line}")));
                Span(None)
            }
        }
    }

    /// Logs the making of a resource, which gets the next name.
    pub fn create<E>(
        &self,
        call: Arguments<'_>,
        create: impl FnOnce() -> Result<Resource, E>,
    ) -> Result<Resource, E> {
        let number = {
            let count = &mut self.names.locked().0;
            *count += 1;
            *count
        };
        let _span = self.call(format_args!("{call} = res{number}"));
        create().inspect(|resource| _ = self.names.locked().1.insert(resource.id(), number))
    }

    pub fn name(&self, resource: &Resource) -> String {
        format!(
            "res{}",
            self.names.locked().1.get(&resource.id()).unwrap_or(&0)
        )
    }
}
