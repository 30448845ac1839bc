//! The changes that make a stream simpler.

use super::commands::*;
use crate::tool::shrink::shrink;

type Change = Box<dyn Fn(&mut Stream)>;

fn steps_mut(command: &mut Command) -> &mut [Command] {
    match command {
        Command::Recorded { commands, .. } => commands,
        _ => std::slice::from_mut(command),
    }
}

fn extent_mut(command: &mut Command) -> Option<&mut Extent> {
    match command {
        Command::Write { extent, .. }
        | Command::Read { extent, .. }
        | Command::Copy { extent, .. }
        | Command::Fill { extent, .. }
        | Command::Map { extent, .. } => Some(extent),
        _ => None,
    }
}

impl Stream {
    fn remove_parameter(&mut self, program: usize, index: usize) {
        self.programs[program].parameters.remove(index);
        for entry in &mut self.entries {
            for step in steps_mut(&mut entry.command) {
                match step {
                    Command::Launch(launch) if launch.program == program => {
                        launch.arguments.remove(index);
                    }
                    _ => {}
                }
            }
        }
    }

    fn use_one_queue(&mut self, queue: Queue) {
        self.queues = vec![queue];
        for entry in &mut self.entries {
            entry.queue = 0;
            if let Command::Map {
                unmapping_queue, ..
            } = &mut entry.command
            {
                *unmapping_queue = 0;
            }
        }
    }

    /// Replaces a command buffer with its commands.
    fn unwrap(&mut self, index: usize) {
        let entry = self.entries[index].clone();
        let steps = entry.command.steps().iter().map(|step| Entry {
            command: step.clone(),
            ..entry
        });
        self.entries.splice(index..=index, steps);
    }

    /// Halves a box along an axis, to a whole number of pixels or patterns.
    fn halve(&mut self, index: usize, axis: usize) {
        let command = &self.entries[index].command;
        let images = self.uses(command).into_iter();
        let mut images = images.filter_map(|(object, _)| self.objects[object].image);
        let unit = match command {
            _ if axis != 0 => 1,
            Command::Fill { pattern, .. } => pattern.len(),
            _ => images.next().map_or(1, |image| image.format.pixel_size()),
        };
        if let Some(extent) = extent_mut(&mut self.entries[index].command) {
            extent[axis] = (extent[axis] / unit).div_ceil(2) * unit;
        }
    }

    /// Every change, with those first that gain most.
    fn changes(&self) -> Vec<Change> {
        let mut changes = Vec::<Change>::new();
        let count = self.entries.len();
        // A few dozen tries of each size are enough for a very long stream.
        let runs = std::iter::successors(Some(count.div_ceil(2)), |run| Some(run / 2));
        for run in runs.take_while(|&run| run > count / 64) {
            for start in (0..count).step_by(run).rev() {
                let removed = start..count.min(start + run);
                changes.push(Box::new(move |it| drop(it.entries.drain(removed.clone()))));
            }
        }
        for &Queue { device, .. } in &self.queues {
            let queue = Queue {
                device,
                is_out_of_order: false,
            };
            changes.push(Box::new(move |it| it.use_one_queue(queue)));
        }
        changes.push(Box::new(|it| {
            for entry in &mut it.entries {
                (entry.is_held, entry.also_after) = (false, None);
            }
        }));

        let mut programs = std::collections::BTreeSet::new();
        let mut roots = std::collections::BTreeSet::new();
        for (index, entry) in self.entries.iter().enumerate().filter(|_| count < 64) {
            changes.push(Box::new(move |it| it.unwrap(index)));
            changes.push(Box::new(move |it| it.entries[index].is_held = false));
            for axis in (0..3).rev() {
                changes.push(Box::new(move |it| it.halve(index, axis)));
            }
            programs.extend(entry.command.launches().map(|launch| launch.program));
            let uses = self.uses(&entry.command).into_iter();
            roots.extend(uses.map(|(object, _)| self.span(object).root));
        }
        for root in roots {
            let copy = Storage::Own(Start::CopyHostPtr);
            changes.push(Box::new(move |it| it.objects[root].storage = copy));
        }
        for program in programs {
            for index in 0..self.programs[program].parameters.len() {
                changes.push(Box::new(move |it| it.remove_parameter(program, index)));
            }
        }
        changes
    }

    /// Gives a stream that `fails`, and from which no command can be taken without curing it.
    pub fn shrink(self, fails: impl FnMut(&Self) -> bool) -> Self {
        let changed = |stream: &Self, number: usize| {
            let mut changed = stream.clone();
            stream.changes().get(number)?(&mut changed);
            Some(changed)
        };
        shrink(self, changed, fails)
    }
}
