//! Shrinking a capture to the fewest commands that still go wrong.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::time::{Duration, Instant};

use anstream::println;

use super::{cures, listing};
use crate::capture::{volume, Id, Object, Record};
use crate::tool::capture::info::open;
use crate::tool::diff::findings::first_failure;
use crate::tool::diff::sides::Sides;
use crate::tool::replay::job::Task;
use crate::tool::replay::protocol::{follow, Failure};
use crate::tool::replay::Playback;
use crate::tool::rerun::pipe_calls;
use crate::tool::shrink::shrink;
use crate::tool::Result;

/// The numbers of some commands, counting from 1.
type Commands = BTreeSet<usize>;

/// What keeps a part of a capture from reading memory that nothing has written.
#[derive(Default)]
struct Dependencies {
    /// The objects of each command.
    objects: Vec<Vec<Id>>,
    /// The transfers that give each object its first contents.
    first_writes: HashMap<Id, Vec<usize>>,
}

impl Dependencies {
    fn of(file: &Path, count: usize) -> Result<Self> {
        let mut reader = open(file)?;
        let mut found = Self::default();
        let mut unwritten = HashMap::new();
        while let Some(record) = reader.next()?.filter(|_| found.objects.len() < count) {
            match record {
                Record::Object {
                    kind: Object::Globals { .. },
                    ..
                } => {}
                Record::Object { id, kind } => _ = unwritten.insert(id, volume(kind.whole(id)?.1)),
                _ if record.is_command() => found.objects.push(record.objects()),
                _ => {}
            }
            if let Some((id, extent)) = record.destination() {
                if let Some(left) = unwritten.get_mut(&id).filter(|left| **left > 0) {
                    *left = left.saturating_sub(volume(extent));
                    found
                        .first_writes
                        .entry(id)
                        .or_default()
                        .push(found.objects.len());
                }
            }
        }
        Ok(found)
    }

    /// Some commands, and all that they need.
    fn complete(&self, commands: impl Iterator<Item = usize>) -> Commands {
        let mut pending = Vec::from_iter(commands);
        let mut complete = Commands::new();
        let mut seen = BTreeSet::new();
        while let Some(command) = pending.pop() {
            complete.insert(command);
            for &id in self.objects[command - 1]
                .iter()
                .filter(|&&id| seen.insert(id))
            {
                pending.extend(self.first_writes.get(&id).into_iter().flatten());
            }
        }
        complete
    }

    /// The commands without their Nth run, where the runs are halves, then quarters, and so on.
    fn without_run(&self, commands: &Commands, mut number: usize) -> Option<Commands> {
        let mut length = commands.len().div_ceil(2).max(1);
        while number >= commands.len().div_ceil(length) {
            if length == 1 {
                return None;
            }
            number -= commands.len().div_ceil(length);
            length = length.div_ceil(2);
        }
        let kept = commands
            .iter()
            .enumerate()
            .filter(|(index, _)| index / length != number);
        Some(self.complete(kept.map(|(_, &command)| command)))
    }
}

/// Prints the fewest commands that fail as `failure` does, and writes them to `output`.
pub fn reduce(
    file: &Path,
    sides: &Sides,
    failure: &Failure,
    output: &Path,
    time: Duration,
) -> Result<()> {
    let start = Instant::now();
    let count = failure.step.command;
    let dependencies = Dependencies::of(file, count)?;
    let mut text = failure.text.clone();
    let is_in_time = || start.elapsed() < time * 3 / 4;
    let commands = shrink(
        dependencies.complete(1..=count),
        |commands, number| {
            dependencies
                .without_run(commands, number)
                .filter(|_| is_in_time())
        },
        |commands| {
            let again = first_failure(file, sides, Some(commands.clone()))
                .ok()
                .flatten();
            let again = again.filter(|again| again.symptom == failure.symptom);
            again.map(|again| text = again.text).is_some()
        },
    );
    println!(
        "The capture shrinks from {count} commands to {}: {text}\n",
        commands.len()
    );
    println!("{}\n", listing::list(file, &commands)?);

    // The capture that is being read may be the one to replace.
    let new = tempfile::NamedTempFile::new_in(std::path::absolute(output)?.with_file_name(""))?;
    let task = Task::Cut {
        sides: sides.clone(),
        commands,
        output: new.path().into(),
    };
    follow(file, task, sides.timeout, &[], |_, _| true)?.ok_or("the reference crashed")?;
    new.persist(output)?;

    let passes = |variables: &[(&str, &str)]| -> Result<bool> {
        let driver = Some(sides.driver.clone());
        let playback = Playback::of(output, driver, sides.tolerance, sides.timeout, variables)?;
        Ok(playback.failures.is_empty())
    };
    println!("{}\n", pipe_calls(|variables| passes(variables).map(drop))?);
    match passes(&[])? {
        true => println!("A replay of just these commands passes, so use `diff` to see the bug."),
        false => println!("{}", cures::find(start + time, passes)),
    }
    Ok(())
}
