//! A stream as text: the objects and programs that it uses, and then its commands.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use super::commands::*;
use crate::pipe::{Access, Sampler};
use crate::tool::indented;
use crate::tool::values::literal::format_name;

fn sizes(sizes: &[usize]) -> String {
    Vec::from_iter(sizes.iter().map(usize::to_string)).join("x")
}

/// A layout's offset, and its strides if they matter.
fn layout(Layout { offset, strides }: Layout, extent: Extent) -> String {
    match extent {
        [_, 1, 1] => format!("at {offset}"),
        _ => format!("at {offset} with pitches {strides:?}"),
    }
}

fn sampler(sampler: Sampler) -> String {
    let filter = if sampler.linear { "linear" } else { "nearest" };
    let normalized = if sampler.normalized {
        " normalized"
    } else {
        ""
    };
    format!("{filter}{normalized} {:?}", sampler.addressing)
}

impl Command {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Launch(_) => "launch",
            Self::Write { .. } => "write",
            Self::Read { .. } => "read",
            Self::Copy { .. } => "copy",
            Self::Fill { .. } => "fill",
            Self::Map { .. } => "map",
            Self::Migrate(_) => "migrate",
            Self::Recorded { .. } => "command buffer",
            Self::Marker => "marker",
            Self::Barrier => "barrier",
            Self::Flush => "flush",
            Self::Finish => "finish",
            Self::ReleaseObject(_) | Self::ReleaseProgram(_) | Self::ReleaseQueue => "release",
        }
    }
}

impl Stream {
    fn noun(&self, object: usize) -> &'static str {
        match self.objects[object].image {
            Some(_) => "image",
            None => "buffer",
        }
    }

    pub(super) fn name_of(&self, object: usize) -> String {
        format!("{}{object}", self.noun(object))
    }

    /// A command's kind, with what it does to images.
    fn outline_of(&self, command: &Command) -> String {
        let verb = |argument: &Argument| match (argument, self.objects[argument.object()?].image?) {
            (Argument::Sampled(..), _) => Some("samples"),
            (Argument::Written { .. }, _) => Some("writes"),
            _ => Some("reads"),
        };
        let arguments = command.launches().flat_map(|launch| &launch.arguments);
        let verbs = Vec::from_iter(BTreeSet::from_iter(arguments.filter_map(verb)));
        let mut uses = self.uses(command).into_iter();
        match uses.any(|(object, _)| self.objects[object].image.is_some()) {
            true if verbs.is_empty() => format!("{} (image)", command.name()),
            true => format!("launch ({} an image)", verbs.join(" and ")),
            false => command.name().into(),
        }
    }

    /// The kinds of command that it has. Two reduced streams that agree in this probably fail for
    /// one reason.
    pub fn outline(&self) -> String {
        let mut counts = BTreeMap::<String, usize>::new();
        for command in self.entries.iter().flat_map(|entry| entry.command.steps()) {
            *counts.entry(self.outline_of(command)).or_default() += 1;
        }
        let counted = |(kind, count)| {
            format!(
                "{} {kind}",
                if count == 1 { "one" } else { "more than one" }
            )
        };
        Vec::from_iter(counts.into_iter().map(counted)).join(", ")
    }

    fn describe_object(&self, index: usize) -> String {
        let object = self.objects[index];
        let shape = object.image.map_or(format!("{} bytes", object.size), |it| {
            let (size, format) = (sizes(&it.size), format_name(it.format));
            let pitches = match it.strides == Layout::tight(it.extent(it.size)).strides {
                true => String::new(),
                false => format!(" with pitches {:?}", it.strides),
            };
            format!(
                "{:?} of {size} {format}{pitches}, {:?}",
                it.target, it.access
            )
        });
        let storage = match object.storage {
            Storage::Own(Start::CopyHostPtr) => "CL_MEM_COPY_HOST_PTR".into(),
            Storage::Own(Start::UseHostPtr) => "CL_MEM_USE_HOST_PTR".into(),
            Storage::Own(Start::AllocHostPtr) => "CL_MEM_ALLOC_HOST_PTR".into(),
            Storage::Own(Start::Fill) => "first written by a fill".into(),
            Storage::Own(Start::Launch) => "first written by a kernel".into(),
            Storage::Within { parent, offset } => {
                format!("in {} at {offset}", self.name_of(parent))
            }
        };
        format!("{}: {shape}, {storage}", self.name_of(index))
    }

    fn describe_place(&self, place: Place, extent: Extent) -> String {
        match place {
            Place::Bytes(object, at) => format!("{} {}", self.name_of(object), layout(at, extent)),
            Place::Pixels(object, origin) => format!("{} at {origin:?}", self.name_of(object)),
        }
    }

    fn describe_launch(&self, launch: &Launch) -> String {
        let describe = |(n, &argument): (usize, &Argument)| {
            let value = match argument {
                Argument::None => return None,
                Argument::Read(object) => self.name_of(object),
                Argument::Sampled(object, it) => {
                    format!("{} {}", self.name_of(object), sampler(it))
                }
                Argument::Written { object, first } => {
                    format!("{} from {first}", self.name_of(object))
                }
                Argument::Words(words) => format!("{words:?}"),
                Argument::Local(count) => format!("{count} dwords"),
            };
            Some(format!(", p{n} = {value}"))
        };
        let arguments = String::from_iter(launch.arguments.iter().enumerate().filter_map(describe));
        let Launch { program, seed, .. } = launch;
        let grid = launch.grid;
        let axes = ..grid.dimensions;
        let mut text = format!("program{program}(seed = {seed}{arguments})");
        text += &format!(" over {}", sizes(&grid.global[axes]));
        if let Some(local) = grid.local {
            text += &format!(" in groups of {}", sizes(&local[axes]));
        }
        if grid.offset != [0; 3] {
            text += &format!(" from {:?}", &grid.offset[axes]);
        }
        text
    }

    fn describe(&self, command: &Command) -> String {
        let place = |place, extent| self.describe_place(place, extent);
        let bytes = |extent: Extent| match extent {
            [width, 1, 1] => format!("{width} bytes"),
            _ => format!("{} bytes", sizes(&extent)),
        };
        let details = match *command {
            Command::Launch(ref launch) => self.describe_launch(launch),
            Command::Write {
                to, extent, host, ..
            } => {
                let (host, to) = (layout(host, extent), place(to, extent));
                format!("{} from the host {host} to {to}", bytes(extent))
            }
            Command::Read { from, extent, host } => {
                let (from, host) = (place(from, extent), layout(host, extent));
                format!("{} from {from} to the host {host}", bytes(extent))
            }
            Command::Copy { from, to, extent } => {
                let (from, to) = (place(from, extent), place(to, extent));
                format!("{} from {from} to {to}", bytes(extent))
            }
            Command::Fill {
                to,
                extent,
                ref pattern,
            } => format!(
                "{} of {} with {pattern:02x?}",
                bytes(extent),
                place(to, extent)
            ),
            Command::Map {
                at,
                extent,
                access,
                unmapping_queue,
                ..
            } => {
                let purpose = match access {
                    Access::Read => "read",
                    Access::Write => "overwrite",
                    Access::ReadWrite => "read and write",
                };
                let unmap = match self.queues.len() {
                    1 => String::new(),
                    _ => format!(", and unmap on queue{unmapping_queue}"),
                };
                format!(
                    "{} of {} to {purpose}{unmap}",
                    bytes(extent),
                    place(at, extent)
                )
            }
            Command::Migrate(object) | Command::ReleaseObject(object) => self.name_of(object),
            Command::Recorded {
                ref commands,
                times,
            } => {
                let steps = commands.iter().map(|step| self.describe(step));
                let steps = indented(&Vec::from_iter(steps).join("\n"), 6);
                format!("{times} times:\n{steps}")
            }
            Command::ReleaseProgram(program) => format!("program{program}"),
            Command::ReleaseQueue => "the queue".into(),
            Command::Marker | Command::Barrier | Command::Flush | Command::Finish => String::new(),
        };
        format!("{} {details}", command.name()).trim_end().into()
    }
}

impl fmt::Display for Stream {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let commands = || self.entries.iter().map(|entry| &entry.command);
        let programs = commands().flat_map(Command::launches).map(|it| it.program);
        let mut previous = None;
        for index in BTreeSet::from_iter(programs) {
            let program = &self.programs[index];
            if previous.replace(program) == Some(program) {
                writeln!(f, "program{index}: the same")?;
            } else {
                writeln!(f, "program{index}:\n{}", indented(&program.to_string(), 2))?;
            }
        }
        let used = commands().flat_map(|command| self.uses(command));
        let with_parents = |(object, _)| {
            std::iter::successors(Some(object), |&it: &usize| self.objects[it].parent())
        };
        for object in BTreeSet::from_iter(used.flat_map(with_parents)) {
            if object != LOG {
                writeln!(f, "{}", self.describe_object(object))?;
            }
        }
        let has_plain_queue = self.queues == [Queue::default()];
        for (index, queue) in self.queues.iter().enumerate().filter(|_| !has_plain_queue) {
            let order = if queue.is_out_of_order {
                "out of"
            } else {
                "in"
            };
            writeln!(f, "queue{index}: {order} order, on device {}", queue.device)?;
        }

        for (number, entry) in (1..).zip(&self.entries) {
            write!(f, "{number}. ")?;
            if self.queues.len() > 1 {
                write!(f, "on queue{}, ", entry.queue)?;
            }
            if entry.is_held {
                write!(f, "after a user event, ")?;
            }
            if let Some(back) = entry.also_after {
                write!(f, "after the event {} back, ", back + 1)?;
            }
            writeln!(f, "{}", self.describe(&entry.command))?;
        }
        Ok(())
    }
}
