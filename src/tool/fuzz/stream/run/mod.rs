//! Running a stream on devices and on the model, and comparing the two.

mod expected;
mod objects;
mod translate;

use std::sync::Arc;

use expected::Expected;
use serde::{Deserialize, Serialize};

use super::commands::*;
use super::devices::Devices;
use super::model::{gather, noise, scatter, Model};
use crate::core::{self, Location, MapAccess, Memory, Strided};
use crate::pipe::{Access, HostMemory};
use crate::{Context, Device};

/// So many bytes after what a read writes on the host must stay as they are.
const GUARD: usize = 16;

/// How a stream failed.
#[derive(Serialize, Deserialize)]
pub enum Error {
    Wrong {
        what: String,
        expected: String,
        actual: String,
    },
    Refused(String),
}

impl From<crate::Error> for Error {
    fn from(error: crate::Error) -> Self {
        Self::Refused(error.to_string())
    }
}

type Result<T = ()> = std::result::Result<T, Error>;

/// A command that has been enqueued with an event.
struct Submitted {
    event: Arc<core::Event>,
    queue: usize,
    /// The storage that it uses, and whether it writes that.
    spans: Vec<(Span, bool)>,
}

struct Run<'a> {
    stream: &'a Stream,
    devices: &'a [Device],
    model: Model<'a>,
    /// Commands have no events if they need none, as in most applications.
    has_events: bool,
    submitted: Vec<Submitted>,
    /// For each queue, how many commands had been submitted when it was created.
    queue_starts: Vec<usize>,
    /// The user events that hold commands back.
    gates: Vec<Arc<core::Event>>,
    /// What the next command waits for, besides those that it conflicts with.
    waits: Vec<Arc<core::Event>>,
    reads: Vec<(HostMemory, Expected)>,
    /// How many times each object has been created.
    creations: Vec<u32>,
    queues: Vec<Option<core::Queue>>,
    objects: Vec<Option<Arc<Memory>>>,
    kernels: Vec<Option<core::Kernel>>,
    context: Context,
}

fn strided(Layout { offset, strides }: Layout) -> Strided {
    Strided { offset, strides }
}

impl Run<'_> {
    /// Enqueues a command after those that it conflicts with. `call` is its heading in a trace.
    fn submit(
        &mut self,
        index: usize,
        call: &'static str,
        command: core::Command,
        uses: &[(usize, bool)],
    ) -> Result {
        self.queue(index)?;
        let spans = uses.iter();
        let spans =
            Vec::from_iter(spans.map(|&(object, writes)| (self.stream.span(object), writes)));
        let conflicts = |(other, other_writes): &(Span, bool)| {
            let mut spans = spans.iter();
            spans.any(|(own, writes)| (*writes || *other_writes) && own.overlaps(other))
        };
        let is_in_order = !self.stream.queues[index].is_out_of_order;
        let mut waits = std::mem::take(&mut self.waits);
        for (number, earlier) in self.submitted.iter().enumerate() {
            let follows =
                is_in_order && earlier.queue == index && number >= self.queue_starts[index];
            if !follows && earlier.spans.iter().any(conflicts) {
                waits.push(earlier.event.clone());
            }
        }

        let has_events = self.has_events;
        let queue = self.queue(index)?;
        let event = has_events.then(|| queue.new_event());
        queue.enqueue(call, command, &waits, event.as_ref());
        self.submitted.extend(event.map(|event| Submitted {
            event,
            queue: index,
            spans,
        }));
        Ok(())
    }

    fn on_device(&mut self, queue: usize, command: &Command) -> Result {
        let Some(translated) = self.device_command(queue, command)? else {
            return Ok(());
        };
        self.model.execute(command);
        self.submit(
            queue,
            command.name(),
            translated,
            &self.stream.uses(command),
        )
    }

    fn enqueue_recorded(&mut self, queue: usize, commands: &[Command], times: usize) -> Result {
        let mut recording = core::Recording::default();
        let mut recorded = Vec::new();
        for command in commands {
            if let Some(translated) = self.device_command(queue, command)? {
                recording.add(Some(core::Step::new(translated)?))?;
                recorded.push(command);
            }
        }
        recording.finalize()?;
        let uses = Vec::from_iter(commands.iter().flat_map(|it| self.stream.uses(it)));
        for _ in 0..times {
            recorded.iter().for_each(|it| self.model.execute(it));
            self.submit(queue, "command buffer", recording.command()?, &uses)?;
        }
        Ok(())
    }

    /// Reads into host memory that starts as `before`, and compares that at the end.
    fn read_into(
        &mut self,
        queue: usize,
        (from, extent): (Place, Extent),
        (before, layout): (&[u8], Layout),
        expected: Expected,
    ) -> Result {
        let host = Memory::stage(before)?;
        let command = core::Command::Copy {
            from: self.location(from, extent)?,
            to: Location::Host(host.clone(), strided(layout)),
            extent,
        };
        self.reads.push((host, expected));
        self.submit(queue, "read", command, &[(from.object(), false)])
    }

    fn read(
        &mut self,
        queue: usize,
        what: String,
        from: (Place, Extent),
        layout: Layout,
    ) -> Result {
        let (place, extent) = from;
        // The gaps must stay as they are too.
        let before = vec![0xcd; layout.end(extent) + GUARD];
        let mut bytes = before.clone();
        scatter(&mut bytes, layout, extent, &self.model.read(place, extent));
        let expected = Expected::Bytes {
            what,
            bytes,
            layout,
        };
        self.read_into(queue, from, (&before, layout), expected)
    }

    fn read_log(&mut self, queue: usize) -> Result {
        let expected = Expected::Log(std::mem::take(&mut self.model.log));
        let (from, extent) = self.stream.whole(LOG);
        let host = (&vec![0; extent[0]][..], Layout::tight(extent));
        self.read_into(queue, (from, extent), host, expected)
    }

    fn open_gates(&mut self) {
        for gate in self.gates.drain(..).rev() {
            _ = crate::Event(gate).signal();
        }
    }

    /// Waits for the last command, which is on this queue.
    fn wait_for_last(&mut self, queue: usize) -> Result {
        self.open_gates();
        match self.submitted.last() {
            Some(last) => Ok(last.event.wait()?),
            None => Ok(self.queue(queue)?.finish()?),
        }
    }

    fn map(&mut self, number: usize, queue: usize, command: &Command) -> Result {
        let &Command::Map {
            at,
            extent,
            access,
            seed,
            unmapping_queue,
        } = command
        else {
            unreachable!("the command is a map");
        };
        let uses = self.stream.uses(command);
        let memory = self.memory(at.object()).clone();
        let origin = match at {
            Place::Bytes(_, layout) => [layout.offset, 0, 0],
            Place::Pixels(_, origin) => origin,
        };
        let map_access = match access {
            Access::Read => MapAccess::Read,
            Access::ReadWrite => MapAccess::Write,
            Access::Write => MapAccess::Overwrite,
        };
        let (map, pointer) = memory.map(origin, self.region(at, extent), map_access)?;
        self.submit(queue, "map", map, &uses)?;
        self.wait_for_last(queue)?;

        // Until the unmap, no command uses the mapped rows. Others may use what lies around them.
        let host = memory.storage.host()?;
        let layout = Layout {
            offset: pointer.addr() - host.address(),
            strides: memory.image.map_or([0; 2], |image| image.strides),
        };
        if access != Access::Write {
            let rows = layout.rows(extent);
            let rows = rows.map(|row| host.with_bytes(row.start, row.len(), <[u8]>::to_vec));
            let expected = Expected::Bytes {
                what: format!("the map of command {number}"),
                bytes: self.model.read(at, extent),
                layout: Layout::tight(extent),
            };
            expected.compare(&Vec::from_iter(rows).concat())?;
        }
        if access.writes() {
            let packed = noise(seed.into(), extent.iter().product());
            for (row, bytes) in layout.rows(extent).zip(packed.chunks(extent[0])) {
                host.write(row.start, bytes);
            }
            self.model.write(at, extent, &packed);
        }
        let unmap = memory.unmap(pointer.addr())?;
        self.submit(unmapping_queue, "unmap", unmap, &uses)
    }

    fn enter(&mut self, number: usize, entry: &Entry) -> Result {
        let Entry { queue, command, .. } = entry;
        let (stream, queue) = (self.stream, *queue);
        let uses = stream.uses(command);
        for &(object, _) in &uses {
            self.create(object, queue)?;
        }
        let overwrites = |launch| self.model.log.range(stream.logged_by(launch)).count() != 0;
        if command.launches().any(overwrites) {
            self.read_log(queue)?;
        }

        if entry.is_held {
            let gate = self.context.user_event().0;
            self.waits.push(gate.clone());
            self.gates.push(gate);
        }
        let earlier = entry
            .also_after
            .and_then(|back| self.submitted.iter().nth_back(back));
        self.waits.extend(earlier.map(|it| it.event.clone()));

        match *command {
            Command::Launch(_) | Command::Copy { .. } | Command::Fill { .. } => {
                self.on_device(queue, command)?
            }
            Command::Write {
                to,
                extent,
                host,
                seed,
            } => {
                let bytes = noise(seed.into(), host.end(extent));
                self.model.write(to, extent, &gather(&bytes, host, extent));
                let write = core::Command::Copy {
                    from: Location::Host(Memory::stage(&bytes)?, strided(host)),
                    to: self.location(to, extent)?,
                    extent,
                };
                self.submit(queue, "write", write, &uses)?;
            }
            Command::Read { from, extent, host } => {
                let what = format!("the read of command {number}");
                self.read(queue, what, (from, extent), host)?;
            }
            Command::Map { .. } => self.map(number, queue, command)?,
            Command::Migrate(object) => {
                let migrate = core::Command::Migrate(vec![self.memory(object).clone()]);
                self.submit(queue, "migrate", migrate, &uses)?;
            }
            Command::Recorded {
                ref commands,
                times,
            } => self.enqueue_recorded(queue, commands, times)?,
            Command::Marker | Command::Barrier => {
                let waits = std::mem::take(&mut self.waits);
                let is_barrier = *command == Command::Barrier;
                self.queue(queue)?
                    .enqueue_marker(command.name(), is_barrier, &waits, None);
            }
            Command::Flush => {
                self.open_gates();
                self.queue(queue)?.flush();
            }
            Command::Finish => {
                self.open_gates();
                self.queue(queue)?.finish()?;
            }
            Command::ReleaseObject(object) => self.release(object),
            Command::ReleaseProgram(program) => self.kernels[program] = None,
            Command::ReleaseQueue => self.queues[queue] = None,
        }
        self.waits.clear();
        Ok(())
    }

    /// Reads what is left in each object, waits for everything, and compares every read.
    fn end(&mut self) -> Result {
        self.open_gates();
        let queue = self.stream.entries.last().map_or(0, |entry| entry.queue);
        if !self.model.log.is_empty() {
            self.read_log(queue)?;
        }
        for (index, object) in self.stream.objects.iter().enumerate() {
            if index != LOG && object.parent().is_none() && self.objects[index].is_some() {
                let whole = self.stream.whole(index);
                let what = format!("at the end, {}", self.stream.name_of(index));
                self.read(queue, what, whole, Layout::tight(whole.1))?;
            }
        }
        for queue in self.queues.iter().flatten() {
            queue.finish()?;
        }
        for submitted in &self.submitted {
            submitted.event.wait()?;
        }
        self.reads.iter().try_for_each(|(host, expected)| {
            host.with_bytes(0, host.size(), |actual| expected.compare(actual))
        })
    }
}

/// A stream that fails halfway must not leave commands that wait for ever, or that still run.
impl Drop for Run<'_> {
    fn drop(&mut self) {
        self.open_gates();
        for queue in self.queues.iter().flatten() {
            _ = queue.finish();
        }
    }
}

impl Stream {
    /// Runs it in a context of its own. `on_progress` is called after each command.
    pub fn run(&self, devices: &Devices, on_progress: &dyn Fn()) -> Result {
        let devices = devices.get(self.allows_user_memory);
        let needs_events =
            |entry: &Entry| entry.also_after.is_some() || entry.command == Command::ReleaseQueue;
        let mut run = Run {
            stream: self,
            devices,
            model: Model::new(self),
            has_events: self.queues.len() > 1
                || self.queues[0].is_out_of_order
                || self.entries.iter().any(needs_events),
            submitted: Vec::new(),
            queue_starts: vec![0; self.queues.len()],
            gates: Vec::new(),
            waits: Vec::new(),
            reads: Vec::new(),
            creations: vec![0; self.objects.len()],
            queues: self.queues.iter().map(|_| None).collect(),
            objects: vec![None; self.objects.len()],
            kernels: vec![None; self.programs.len()],
            context: Context::new(&Vec::from_iter(devices))?,
        };
        for (number, entry) in (1..).zip(&self.entries) {
            run.enter(number, entry)?;
            on_progress();
        }
        run.end()
    }
}
