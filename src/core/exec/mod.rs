//! Turning commands into pipe calls.

mod bindings;
mod blob;
mod hazards;
mod launch;
mod meta;
mod order;
mod plan;
mod printf;
mod staging;
mod transfer;
mod unfinished;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bindings::Bindings;
use hazards::Hazards;
use meta::MetaKernels;
pub(super) use plan::Plan;
pub(super) use printf::Printed;
use printf::PrintfBuffer;
use staging::Staging;
use unfinished::Unfinished;

use crate::base::{fenv, Result};
use crate::core::command::Launch;
use crate::core::program::device_kernel::Compiled;
use crate::core::{recorder, Command, DeferredDestroy, Device, Event, Location, Stage};
use crate::pipe::*;

/// A query that says when an event reached a stage.
struct Timestamp {
    event: Arc<Event>,
    stage: Stage,
    query: Query,
}

/// A batch that has been flushed.
pub(crate) struct Submission {
    fence: Fence,
    batch: u64,
}

impl Submission {
    /// Waits for about `timeout` at most, and says whether the batch is over.
    pub fn wait_for(&self, device: &Device, timeout: Duration) -> PipeResult<bool> {
        let start = Instant::now();
        if device.screen.fence_finish(&self.fence, Some(timeout)) {
            return Ok(true);
        }
        // A driver that gives up early has failed, or knows no timeouts. Asking again would spin.
        let gave_up = start.elapsed() < timeout / 2;
        if gave_up {
            device.wait_for_fence(&self.fence)?;
        }
        Ok(gave_up)
    }
}

/// A queue's pipe context, and what the state tracker remembers about it.
pub(crate) struct Executor {
    pub device: Arc<Device>,
    pub device_index: usize,
    /// Before the context, since it has fences to drop while that is alive.
    staging: Staging,
    bindings: Bindings,
    hazards: Hazards,
    unfinished: Unfinished,
    /// These two are kept between launches only for their allocations.
    spare_plan: Option<Box<Plan>>,
    blob: Vec<u8>,
    meta_kernels: MetaKernels,
    printf_buffer: Option<PrintfBuffer>,
    /// What kernels have printed, until the scheduler takes it.
    printed: Vec<Printed>,
    /// What the next flush will collect.
    timestamps: Vec<Timestamp>,
    unflushed: bool,
    launches_in_batch: u32,
    capture: Option<recorder::Capture>,
}

impl Executor {
    pub fn new(device: &Arc<Device>, device_index: usize, priority: Priority) -> Result<Self> {
        let pipe = fenv::with_default(|| device.screen.context_create(priority));
        Ok(Self {
            device: device.clone(),
            device_index,
            bindings: Bindings::new(device.watch(pipe)?),
            hazards: Hazards::default(),
            unfinished: Unfinished::default(),
            spare_plan: None,
            blob: Vec::new(),
            staging: Staging::default(),
            meta_kernels: MetaKernels::default(),
            printf_buffer: None,
            printed: Vec::new(),
            timestamps: Vec::new(),
            unflushed: false,
            launches_in_batch: 0,
            capture: recorder::Capture::join(device),
        })
    }

    fn pipe(&mut self) -> &mut dyn PipeContext {
        &mut *self.bindings.pipe
    }

    /// The context, for a call that may end the batch: a flush, or one that waits for the device.
    fn waiting_pipe(&mut self) -> &mut dyn PipeContext {
        // zink counts a global buffer as used only in the batch that bound it.
        let caps = &self.device.caps;
        if caps.workarounds.rebind_globals && !caps.synchronous {
            self.bindings.dirty_globals();
        }
        self.pipe()
    }

    /// Whether to go round the driver's own transfers. The strict sequence never does.
    fn is_discrete(&self) -> bool {
        self.device.caps.discrete && !self.device.settings.strict
    }

    /// Issues a command's calls, with timestamps round them if `timed` is given.
    pub fn run(
        &mut self,
        call: &'static str,
        command: &Command,
        timed: Option<&Arc<Event>>,
    ) -> Result<()> {
        self.device.check_alive()?;
        if !self.device.caps.synchronous {
            crate::pipe::check_running()?;
        }
        self.pipe().label(call);
        self.stamp(timed, Stage::Started)?;
        self.issue(command)?;
        self.stamp(timed, Stage::Ended)?;
        if self.device.caps.synchronous {
            self.check_alive()
        } else if self.device.settings.sync {
            self.finish()
        } else {
            Ok(())
        }
    }

    fn issue(&mut self, command: &Command) -> Result<()> {
        self.unflushed |= !matches!(command, Command::Marker);
        match command {
            Command::Marker => Ok(()),
            Command::Launch(launch) => self.issue_launch(launch, None),
            Command::Copy { from, to, extent } => self.issue_copy(from, to, *extent),
            Command::Fill {
                to,
                extent,
                pattern,
            } => {
                if let Some(capture) = self.capture {
                    capture.before_fill(self, to, *extent, pattern);
                }
                self.fill(to, *extent, pattern)
            }
            Command::Migrate(objects) => {
                for memory in objects {
                    memory.acquire(self.device_index, Access::Read)?;
                }
                Ok(())
            }
            Command::Sequence(commands) => {
                commands.iter().try_for_each(|command| self.issue(command))
            }
            Command::Recorded(steps) => steps.iter().try_for_each(|step| match &step.command {
                Command::Launch(launch) => self.issue_launch(launch, step.plan.as_ref()),
                command => self.issue(command),
            }),
        }
    }

    /// A command buffer has made its `plan` already.
    #[inline(always)]
    fn issue_launch(&mut self, launch: &Launch, plan: Option<&Plan>) -> Result<()> {
        match (self.capture, plan) {
            (Some(capture), _) => capture.around_launch(self, launch),
            (None, None) => self.launch(launch),
            (None, Some(plan)) => {
                self.launch_planned(launch, launch.code.variant_for(&launch.range)?, plan)
            }
        }
    }

    fn issue_copy(&mut self, from: &Location, to: &Location, extent: [usize; 3]) -> Result<()> {
        if extent[0] == 0 {
            return Ok(());
        }
        if let Some(capture) = self.capture {
            capture.before_copy(self, from, to, extent);
        }
        self.copy(from, to, extent)?;
        if let Some(capture) = self.capture {
            capture.after_copy(from, to, extent);
        }
        Ok(())
    }

    fn stamp(&mut self, event: Option<&Arc<Event>>, stage: Stage) -> Result<()> {
        let Some(event) = event else { return Ok(()) };
        let caps = &self.device.caps;
        if caps.synchronous || caps.timer_resolution == 0 {
            if !caps.synchronous {
                // With only the host's clock, the work has to be waited for.
                self.finish()?;
            }
            event.record(stage, self.device.now());
        } else {
            let query = self.pipe().query_timestamp()?;
            self.timestamps.push(Timestamp {
                event: event.clone(),
                stage,
                query,
            });
            self.unflushed = true;
        }
        Ok(())
    }

    /// The compute state that answers is kept for the variant's launches.
    pub fn state_info(&mut self, compiled: &Compiled) -> Result<ComputeStateInfo> {
        self.device
            .watch(self.bindings.state_info(compiled, &self.device.caps))
    }

    pub fn has_queries(&self) -> bool {
        !self.timestamps.is_empty()
    }

    pub fn take_printed(&mut self) -> Vec<Printed> {
        std::mem::take(&mut self.printed)
    }

    /// Ends the batch. Whatever command is running still counts as unflushed.
    fn submit(&mut self) -> PipeResult<Submission> {
        self.launches_in_batch = 0;
        let fence = self.waiting_pipe().flush()?;
        let batch = self.unfinished.end_batch();
        Ok(Submission { fence, batch })
    }

    /// Submits the work so far, if there is any.
    pub fn flush(&mut self) -> Result<Option<Submission>> {
        if !std::mem::take(&mut self.unflushed) {
            return Ok(None);
        }
        let mut submission = self.submit();
        for timestamp in self.timestamps.drain(..) {
            match self.bindings.pipe.get_query_result(timestamp.query) {
                Ok(time) => timestamp.event.record(timestamp.stage, time),
                Err(error) => submission = Err(error),
            }
        }
        let submission = self.device.watch(submission)?;
        self.check_alive().map(|()| Some(submission))
    }

    fn wait(&mut self, submission: Submission) -> PipeResult<()> {
        let waited = self.device.wait_for_fence(&submission.fence);
        self.note_finished(submission).and(waited)
    }

    /// For a batch whose fence has signalled, as it does on a lost device too.
    pub fn note_finished(&mut self, submission: Submission) -> PipeResult<()> {
        self.unfinished.finish(submission.batch);
        self.bindings.pipe.get_device_reset_status()
    }

    /// Submits the work so far, and waits for it.
    fn finish(&mut self) -> Result<()> {
        self.unflushed = true;
        let result = self.flush()?.map_or(Ok(()), |batch| self.wait(batch));
        self.device.watch(result)
    }

    fn check_alive(&mut self) -> Result<()> {
        self.device
            .watch(self.bindings.pipe.get_device_reset_status())
    }

    /// Unbinds and deletes whatever was made from these objects.
    pub fn forget(&mut self, objects: Vec<DeferredDestroy>) -> Result<()> {
        for object in &objects {
            self.bindings.forget(object);
        }
        Ok(())
    }

    /// Orders all earlier launches before all later work.
    fn barrier(&mut self) {
        // The later work may be of any kind, so the call has every flag.
        let mut flags = Barrier::all();
        flags.set(
            Barrier::CONSTANT_BUFFER,
            self.device.caps.abi.constant_slots,
        );
        self.pipe().memory_barrier(flags);
        self.hazards.clear();
    }
}
