//! A trace in Chrome's JSON format, which Perfetto opens.
//!
//! The file is whole after every event, so a crash loses nothing: each write starts where the last
//! one's ending did, and puts a new ending after it.

use std::collections::BTreeMap;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::sync::Mutex;
use std::time::Instant;

use serde_json::{json, Value};

use super::log::Cause;
use crate::sync::Lock;

/// The numbers of the two groups of tracks.
const HOST: u64 = 1;
const DEVICE: u64 = 2;

pub(super) struct Timeline {
    file: File,
    origin: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    /// Where the ending starts.
    end: u64,
    /// By thread, the latest cause and the time that its pipe calls have covered so far.
    open: BTreeMap<u64, (Cause, Range<Instant>)>,
}

fn naming(what: &str, group: u64, track: u64, name: &str) -> Value {
    json!({"ph": "M", "name": what, "pid": group, "tid": track, "args": {"name": name}})
}

impl Timeline {
    pub fn new(file: File) -> Self {
        let timeline = Self { file, origin: Instant::now(), state: Mutex::default() };
        let [host, device] =
            [(HOST, "Pipe calls"), (DEVICE, "Kernels")].map(|(id, name)| naming("process_name", id, 0, name));
        timeline.write(&mut timeline.state.locked(), format!("[{host},\n{device}"));
        timeline
    }

    fn slice(&self, name: &str, [group, track]: [u64; 2], time: &Range<Instant>, details: Value) -> Value {
        let [start, length] =
            [time.start - self.origin, time.end - time.start].map(|span| span.as_nanos() as f64 / 1e3);
        json!({"ph": "X", "name": name, "pid": group, "tid": track, "ts": start, "dur": length, "args": details})
    }

    fn cause(&self, (cause, time): &(Cause, Range<Instant>)) -> String {
        let name = if cause.name.is_empty() { "Trefoil" } else { cause.name };
        format!(",\n{}", self.slice(name, [HOST, cause.thread], time, json!({})))
    }

    fn write(&self, state: &mut State, mut text: String) {
        let start = state.end;
        state.end += text.len() as u64;
        text.extend(state.open.values().map(|open| self.cause(open)));
        text.push_str("]\n");
        // A trace that does not fit the disk is no reason to fail the application's call.
        _ = self.file.write_all_at(text.as_bytes(), start).and_then(|()| self.file.set_len(start + text.len() as u64));
    }

    /// `text` is the call as the text form has it.
    pub fn call(&self, cause: Cause, text: &str, time: Range<Instant>) {
        let hook = text.split('(').next().unwrap_or(text);
        let mut events = format!(",\n{}", self.slice(hook, [HOST, cause.thread], &time, json!({"call": text})));
        let mut state = self.state.locked();
        // A cause starts a little early, since slices that start together do not nest.
        let start = match state.open.remove(&cause.thread) {
            Some((open, so_far)) if open == cause => so_far.start,
            ended => {
                events.extend(ended.map(|ended| self.cause(&ended)));
                time.start - std::time::Duration::from_nanos(2)
            }
        };
        state.open.insert(cause.thread, (cause, start..time.end + std::time::Duration::from_nanos(2)));
        self.write(&mut state, events);
    }

    /// Adds a track for one context's kernels.
    pub fn add_track(&self, track: u64, name: &str) {
        self.write(&mut self.state.locked(), format!(",\n{}", naming("thread_name", DEVICE, track, name)));
    }

    pub fn kernel(&self, track: u64, name: &str, time: Range<Instant>, details: Value) {
        self.write(&mut self.state.locked(), format!(",\n{}", self.slice(name, [DEVICE, track], &time, details)));
    }
}
