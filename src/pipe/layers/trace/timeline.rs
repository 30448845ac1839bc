//! A trace in Chrome's JSON format, which Perfetto opens.
//!
//! The file is whole after every event, so a crash loses nothing: each write starts where the last
//! one's ending did, and puts a new ending after it.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use json_writer::JSONObjectWriter;

use super::cause::Cause;
use crate::base::sync::Lock;

/// The numbers of the two groups of tracks.
const HOST: u32 = 1;
const DEVICE: u32 = 2;

pub(super) struct Timeline {
    file: File,
    origin: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Where the ending starts.
    end: u64,
    /// The latest cause of each thread.
    open: BTreeMap<u32, OpenCause>,
}

struct OpenCause {
    cause: Cause,
    /// What the cause's pipe calls have covered so far.
    time: Range<Instant>,
}

/// An event and the comma before it. One with no times names a track or a group of them.
fn event(
    name: &str,
    [group, track]: [u32; 2],
    times: Option<[f64; 2]>,
    details: &[(&str, &str)],
) -> String {
    let mut text = String::from(",\n");
    let mut object = JSONObjectWriter::new(&mut text);
    object.value("ph", if times.is_some() { "X" } else { "M" });
    object.value("cat", "trefoil");
    object.value("name", name);
    object.value("pid", group);
    object.value("tid", track);
    if let Some([start, duration]) = times {
        object.value("ts", start);
        object.value("dur", duration);
    }
    let mut args = object.object("args");
    for &(key, value) in details {
        args.value(key, value);
    }
    args.end();
    object.end();
    text
}

impl Timeline {
    pub fn new(file: File) -> Self {
        let timeline = Self {
            file,
            origin: Instant::now(),
            state: Mutex::default(),
        };
        let groups = [(HOST, "Pipe calls"), (DEVICE, "Kernels")]
            .map(|(id, name)| event("process_name", [id, 0], None, &[("name", name)]));
        timeline.write(
            &mut timeline.state.locked(),
            groups.concat().replacen(',', "[", 1),
        );
        timeline
    }

    fn slice(
        &self,
        name: &str,
        track: [u32; 2],
        time: &Range<Instant>,
        details: &[(&str, &str)],
    ) -> String {
        let microseconds = [time.start - self.origin, time.end - time.start]
            .map(|span| span.as_nanos() as f64 / 1e3);
        event(name, track, Some(microseconds), details)
    }

    fn cause(&self, OpenCause { cause, time }: &OpenCause) -> String {
        let name = if cause.name.is_empty() {
            "Trefoil"
        } else {
            cause.name
        };
        self.slice(name, [HOST, cause.thread], time, &[])
    }

    fn write(&self, state: &mut State, mut text: String) {
        let start = state.end;
        state.end += text.len() as u64;
        text.extend(state.open.values().map(|open| self.cause(open)));
        text.push_str("]\n");
        // A full disk must not fail the application's call.
        _ = self
            .file
            .write_all_at(text.as_bytes(), start)
            .and_then(|()| self.file.set_len(start + text.len() as u64));
    }

    /// `text` is the call as the text form has it.
    pub fn call(&self, cause: Cause, text: &str, time: Range<Instant>) {
        let hook = text.split('(').next().unwrap_or(text);
        let mut events = self.slice(hook, [HOST, cause.thread], &time, &[("call", text)]);
        let mut state = self.state.locked();
        // A cause starts a little early, since slices that start together do not nest.
        const MARGIN: Duration = Duration::from_nanos(2);
        let start = match state.open.remove(&cause.thread) {
            Some(open) if open.cause == cause => open.time.start,
            ended => {
                events.extend(ended.map(|ended| self.cause(&ended)));
                time.start - MARGIN
            }
        };
        let time = start..time.end + MARGIN;
        state.open.insert(cause.thread, OpenCause { cause, time });
        self.write(&mut state, events);
    }

    /// Adds a track for one context's kernels.
    pub fn add_track(&self, track: u32, name: &str) {
        self.write(
            &mut self.state.locked(),
            event("thread_name", [DEVICE, track], None, &[("name", name)]),
        );
    }

    pub fn kernel(&self, track: u32, name: &str, time: Range<Instant>, details: &[(&str, &str)]) {
        self.write(
            &mut self.state.locked(),
            self.slice(name, [DEVICE, track], &time, details),
        );
    }
}
