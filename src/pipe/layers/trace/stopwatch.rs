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
    pending: Vec<TimedLaunch>,
}

struct TimedLaunch {
    shader: Arc<Shader>,
    info: GridInfo,
    before: Query,
    after: Query,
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
        if caps.synchronous {
            let start = Instant::now();
            let result = pipe.launch_grid(info);
            self.report(shader, info, start..Instant::now());
            return result;
        }
        if caps.timer_resolution == 0 {
            return pipe.launch_grid(info);
        }
        let before = pipe.query_timestamp();
        let result = pipe.launch_grid(info);
        if let Ok(before) = before {
            match pipe.query_timestamp() {
                Ok(after) => self.pending.push(TimedLaunch {
                    shader: shader.clone(),
                    info: *info,
                    before,
                    after,
                }),
                // Reading a query is what frees it.
                Err(_) => _ = pipe.get_query_result(before),
            }
        }
        result
    }

    /// Waits for the timestamps of the launches that have been flushed.
    pub fn collect(&mut self, pipe: &mut dyn PipeContext) {
        for launch in std::mem::take(&mut self.pending) {
            let times = [launch.before, launch.after].map(|query| pipe.get_query_result(query));
            let [Ok(start), Ok(end)] = times else {
                continue;
            };
            let age = Duration::from_nanos(self.screen.get_timestamp().saturating_sub(start));
            let now = Instant::now();
            let started = now.checked_sub(age).unwrap_or(now);
            let duration = Duration::from_nanos(end.saturating_sub(start));
            self.report(&launch.shader, &launch.info, started..started + duration);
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
