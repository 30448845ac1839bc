//! Timing a context's kernels for the timeline.

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::timeline::Timeline;
use crate::pipe::*;

pub(super) struct Stopwatch {
    timeline: &'static Timeline,
    screen: Arc<dyn PipeScreen>,
    track: u32,
    /// Launches whose timestamps the device has yet to write.
    pending: Vec<(Arc<Shader>, GridInfo, [Query; 2])>,
}

impl Stopwatch {
    pub fn new(timeline: &'static Timeline, screen: &Arc<dyn PipeScreen>) -> Self {
        // Above any thread's number, since Perfetto takes a number to mean one track.
        static NEXT_TRACK: AtomicU32 = AtomicU32::new(1 << 30);
        let track = NEXT_TRACK.fetch_add(1, Ordering::Relaxed);
        timeline.add_track(track, &screen.caps().name);
        Self {
            timeline,
            screen: screen.clone(),
            track,
            pending: Vec::new(),
        }
    }

    /// A driver that only records and has no timestamps gets no kernel times.
    pub fn launch(
        &mut self,
        pipe: &mut dyn PipeContext,
        shader: &Arc<Shader>,
        info: &GridInfo,
    ) -> PipeResult<()> {
        let caps = self.screen.caps();
        let start = Instant::now();
        let before = (!caps.synchronous && caps.timer_resolution != 0)
            .then(|| pipe.query_timestamp().ok())
            .flatten();
        let result = pipe.launch_grid(info);
        match before.map(|before| (before, pipe.query_timestamp())) {
            Some((before, Ok(after))) => {
                self.pending.push((shader.clone(), *info, [before, after]))
            }
            Some((before, Err(_))) => _ = pipe.get_query_result(before),
            None if caps.synchronous => self.report(shader, info, start..Instant::now()),
            None => {}
        }
        result
    }

    /// Waits for the timestamps of the launches that have been flushed.
    pub fn collect(&mut self, pipe: &mut dyn PipeContext) {
        for (shader, info, queries) in std::mem::take(&mut self.pending) {
            if let [Ok(start), Ok(end)] = queries.map(|query| pipe.get_query_result(query)) {
                let (device_now, now) = (self.screen.get_timestamp(), Instant::now());
                let started = now
                    .checked_sub(Duration::from_nanos(device_now.saturating_sub(start)))
                    .unwrap_or(now);
                self.report(
                    &shader,
                    &info,
                    started..started + Duration::from_nanos(end.saturating_sub(start)),
                );
            }
        }
    }

    fn report(&self, shader: &Shader, info: &GridInfo, time: std::ops::Range<Instant>) {
        let [block, grid] = [info.block, info.grid].map(|sizes| format!("{sizes:?}"));
        self.timeline.kernel(
            self.track,
            &shader.signature.name,
            time,
            &[("block", &block), ("grid", &grid)],
        );
    }
}
