//! Where a trace goes, and the names that it gives to resources.

use std::collections::HashMap;
use std::fmt::Arguments;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::Mutex;
use std::time::Instant;

use super::cause::Cause;
use super::timeline::Timeline;
use crate::base::sync::Lock;
use crate::pipe::Resource;

pub(super) enum Output {
    Text(Box<dyn Fn(&str) + Send + Sync>),
    Timeline(&'static Timeline),
}

pub(super) struct Log {
    pub output: Output,
    /// The cause that the text was last headed with.
    heading: Mutex<Option<Cause>>,
    resource_count: AtomicU64,
    /// The number of each resource, by its id.
    numbers: Mutex<HashMap<usize, u64>>,
}

/// A pipe call in progress, which a timeline gets once it has ended.
pub(super) struct Span {
    timeline: &'static Timeline,
    cause: Cause,
    text: String,
    start: Instant,
}

impl Drop for Span {
    fn drop(&mut self) {
        self.timeline
            .call(self.cause, &self.text, self.start..Instant::now());
    }
}

impl Log {
    pub fn new(output: Output) -> Self {
        Self {
            output,
            heading: Mutex::default(),
            resource_count: AtomicU64::new(0),
            numbers: Mutex::default(),
        }
    }

    /// Text is written before the driver sees the call, so the last line names one that crashes.
    #[must_use]
    pub fn call(&self, text: Arguments<'_>) -> Option<Span> {
        let cause = Cause::current();
        let text = text.to_string();
        match &self.output {
            Output::Timeline(timeline) => Some(Span {
                timeline,
                cause,
                text,
                start: Instant::now(),
            }),
            Output::Text(sink) => {
                let mut heading = self.heading.locked();
                if heading.replace(cause) != Some(cause) && !cause.name.is_empty() {
                    sink(cause.name);
                }
                for line in text.lines() {
                    sink(&format!("  {line}"));
                }
                None
            }
        }
    }

    /// Logs the making of a resource, which gets the next name.
    pub fn create<E>(
        &self,
        call: Arguments<'_>,
        create: impl FnOnce() -> Result<Resource, E>,
    ) -> Result<Resource, E> {
        let number = self.resource_count.fetch_add(1, Ordering::Relaxed) + 1;
        let _span = self.call(format_args!("{call} = res{number}"));
        let resource = create()?;
        self.numbers.locked().insert(resource.id(), number);
        Ok(resource)
    }

    pub fn name(&self, resource: &Resource) -> String {
        let number = self.numbers.locked().get(&resource.id()).copied();
        format!("res{}", number.unwrap_or(0))
    }
}
