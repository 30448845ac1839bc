//! The worker's side of `trefoil diff`.
//!
//! The driver gets the application's commands, and besides those only reads, so that it keeps the
//! state that the application left it in. After each launch that agrees, the reference goes on from
//! the driver's results, so that small errors do not add up.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::outputs::{differences, Difference, Variations};
use super::pictures;
use super::reference::Reference;
use super::sides::{Opened, Sides};
use crate::capture::{Ending, HostTransfer, Id, LaunchRecord, Reader, Record};
use crate::core::Location;
use crate::tool::capture::info::sizes;
use crate::tool::drivers::Drivers;
use crate::tool::replay::player::{Player, Prepared, State};
use crate::tool::replay::protocol::{Message, Reporter, Step, Symptom};
use crate::tool::values::contents::difference_at;
use crate::tool::values::Tolerance;
use crate::tool::Result;

/// How often a launch that differs is repeated, to see whether it agrees with itself.
const RERUNS: usize = 2;

const UNSTABLE_REFERENCE: &str =
    "it differs from itself on the reference, by a race or the order of atomics";
const UNSTABLE_ORDER: &str =
    "it changes with the order of its work-groups on the driver, by a race \
    or the order of atomics; a driver as the reference can tell whose that is";
const OTHER_VARIABLES: &str =
    "its program's variables differ, and have no types to tell an error from rounding";
const UNSTABLE_DRIVER: &str =
    "  The driver's result changes from run to run. If the kernel has no \
    race within a work-group, the driver has one, or keeps something from an earlier command.";

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub sides: Sides,
    /// The directory for pictures of images that differ.
    pub pictures: Option<PathBuf>,
    /// The numbers of the commands to run, if not all.
    pub commands: Option<BTreeSet<usize>>,
}

/// Which driver is about to be called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Subject,
    Reference,
}

struct Run<'a> {
    comparison: &'a Comparison,
    subject: Player,
    reference: Reference,
    /// On the reference if it is a driver, and else on the subject.
    variations: Variations,
    /// The objects that a transfer has written since they were last compared. Comparing them only
    /// when they are used finds a write outside its box, without reading them all for each write.
    unchecked: BTreeSet<Id>,
    step: Step,
    reporter: &'a mut Reporter,
}

/// A launch on the reference.
struct Trial {
    launch: Prepared,
    /// Variables come last.
    inputs: Box<State>,
    expected: Box<State>,
    /// If the variables hold addresses, each device has to keep its own.
    is_portable: bool,
}

impl Run<'_> {
    /// Says which side is called next, so that a crash is blamed on the right one.
    fn on(&mut self, side: Side) -> Result<()> {
        self.step.is_on_reference = side == Side::Reference;
        self.reporter.send(Message::Step(self.step.clone()))
    }

    /// Compares what the subject gave for a box with the model, in which it lies at `place`.
    fn check(&mut self, id: Id, place: &Location, extent: [usize; 3], actual: &[u8]) -> Result<()> {
        let expected = self.reference.model.read(place, extent)?;
        let exact = Tolerance { ulp: 0 };
        let Some(found) = difference_at(place, extent, None, [&expected, actual], exact) else {
            return Ok(());
        };
        let noun = if matches!(place, Location::Pixels(..)) {
            "image"
        } else {
            "buffer"
        };
        let text = format!("a transfer is wrong\n  {noun}{id}, {found}");
        self.reporter
            .send(Message::Failure(Symptom::WrongBytes, text))?;
        // So that one error is reported once.
        self.reference.model.write(place, extent, actual)
    }

    fn check_whole(&mut self, id: Id) -> Result<()> {
        if !self.unchecked.remove(&id) {
            return Ok(());
        }
        self.on(Side::Subject)?;
        let (from, extent) = self.subject.memory(id)?.everything()?;
        let (place, _) = self.reference.player.memory(id)?.everything()?;
        match self.subject.read(&from, extent) {
            Ok(actual) => self.check(id, &place, extent, &actual),
            Err(error) => self.reporter.send(Message::did_not_run(error)),
        }
    }

    fn read(&mut self, read: &HostTransfer) -> Result<Message> {
        self.on(Side::Reference)?;
        let (place, extent) = self.reference.player.locate(read.at, read.extent)?;
        self.on(Side::Subject)?;
        self.subject.memory(read.at.object())?;
        match self.subject.read_again(read) {
            Ok(actual) => self.check(read.at.object(), &place, extent, &actual)?,
            Err(error) => return Ok(Message::did_not_run(error)),
        }
        Ok(Message::Checked)
    }

    fn transfer(&mut self, record: &Record, reader: &Reader) -> Result<Message> {
        self.on(Side::Reference)?;
        self.reference.follow(record, reader)?;
        self.on(Side::Subject)?;
        // A driver need not have the object's format or size, and that ends the comparison.
        let command = self.subject.decode(record, reader)?;
        if let Some(Err(error)) = command.map(|command| self.subject.run(command)) {
            return Ok(Message::did_not_run(error));
        }
        let written = record.destination().map(|(id, _)| id);
        self.unchecked
            .extend(written.filter(|&id| !self.reference.is_variables(id)));
        Ok(Message::Checked)
    }

    /// Compares what transfers have left for a launch, which is then not blamed for them.
    fn check_inputs(&mut self, trial: &Prepared, launch: &Prepared) -> Result<()> {
        for (theirs, own) in trial.operands.iter().zip(&launch.operands) {
            let id = own.object;
            if !self.unchecked.contains(&id) {
                continue;
            }
            self.step.is_past = true;
            if own.extent.iter().product::<usize>() == self.subject.memory(id)?.size {
                self.check_whole(id)?;
            } else {
                self.on(Side::Subject)?;
                let actual = self.subject.read(&own.location, own.extent)?;
                self.check(id, &theirs.location, own.extent, &actual)?;
            }
        }
        Ok(())
    }

    fn try_on_reference(&mut self, launch: Prepared) -> Result<Trial> {
        self.on(Side::Reference)?;
        let inputs = self.reference.inputs(&launch)?;
        let expected = self.reference.run(&launch, &inputs)?;
        let mut is_portable = true;
        for state in [&inputs, &expected] {
            if let Some((id, Some(bytes))) = launch.record.globals.zip(state.last()) {
                is_portable &= !self.reference.player.points_into(id, bytes)?;
            }
        }
        Ok(Trial {
            launch,
            inputs,
            expected,
            is_portable,
        })
    }

    /// Why a launch that differs says nothing about the driver, if there is a reason.
    fn instability(&mut self, trial: &Trial) -> Result<Option<&'static str>> {
        let Trial {
            launch,
            inputs,
            expected,
            ..
        } = trial;
        let sides = &self.comparison.sides;
        for _ in 0..RERUNS {
            self.on(Side::Reference)?;
            let again = self.reference.run(launch, inputs)?;
            if !differences(launch, [expected, &again], sides.tolerance).is_empty() {
                return Ok(Some(UNSTABLE_REFERENCE));
            }
            self.on(self.side_of_variations())?;
            if trial.is_portable && self.variations.depends_on_order(launch, inputs)? {
                return Ok(Some(match sides.has_library() {
                    true => UNSTABLE_ORDER,
                    false => UNSTABLE_REFERENCE,
                }));
            }
        }
        Ok(None)
    }

    fn side_of_variations(&self) -> Side {
        match self.comparison.sides.has_library() {
            true => Side::Subject,
            false => Side::Reference,
        }
    }

    fn describe(&self, record: &LaunchRecord, differences: Vec<Difference<'_>>) -> Result<String> {
        let Comparison {
            sides, pictures, ..
        } = self.comparison;
        let [global, local] =
            [record.global, record.local].map(|range| sizes(range, record.dimensions));
        let mut text = format!("it differs, over {global} work-items in work-groups of {local}");
        for difference in differences {
            text += &format!("\n{}", difference.description);
            if let Some((directory, image)) = pictures.as_ref().zip(difference.operand.image) {
                let name = format!("launch-{}-argument-{}", record.number, difference.arg);
                let versions = [difference.expected, difference.actual];
                let written =
                    pictures::write(&directory.join(name), &image, versions, sides.tolerance)?;
                text += &format!("\n  {written}");
            }
        }
        Ok(text)
    }

    fn judge(&mut self, trial: &Trial, actual: &State) -> Result<Message> {
        let Trial {
            launch,
            inputs,
            expected,
            is_portable,
        } = trial;
        let record = &launch.record;
        let mut found = differences(launch, [expected, actual], self.comparison.sides.tolerance);
        if !found.is_empty() && *is_portable {
            self.on(self.side_of_variations())?;
            self.variations
                .discount_errors(record, inputs, &mut found)?;
        }
        if found.is_empty() {
            let has_variables = record.globals.is_some() && *is_portable;
            return Ok(match has_variables && expected.last() != actual.last() {
                true => Message::Undecided(OTHER_VARIABLES.into()),
                false => Message::Checked,
            });
        }
        if let Some(reason) = self.instability(trial)? {
            return Ok(Message::Undecided(reason.into()));
        }

        let mut text = self.describe(record, found)?;
        self.on(Side::Subject)?;
        if *is_portable
            && self
                .subject
                .run_from(record, inputs)
                .is_ok_and(|again| *again != *actual)
        {
            text += &format!("\n{UNSTABLE_DRIVER}");
        }
        Ok(Message::Failure(Symptom::WrongLaunch, text))
    }

    /// Has both sides go on from the reference's results.
    fn start_afresh(&mut self, trial: &Trial) -> Result<()> {
        self.on(Side::Reference)?;
        self.reference.adopt(&trial.launch, &trial.expected)?;
        for operand in trial.launch.operands.iter().filter(|it| it.may_change()) {
            let id = operand.object;
            if operand.arg.is_none() && !trial.is_portable {
                continue;
            }
            let bytes = self.reference.contents(id)?;
            self.on(Side::Subject)?;
            // A driver that refuses this has refused the launch, which has been reported.
            if self.subject.write_whole(id, &bytes).is_ok() && operand.arg.is_some() {
                self.unchecked.insert(id);
            }
        }
        Ok(())
    }

    /// `previous` is where the run was before this launch.
    fn launch(&mut self, record: &LaunchRecord, previous: Step) -> Result<()> {
        self.on(Side::Reference)?;
        let on_reference = self.reference.player.prepare(record)?;
        self.on(Side::Subject)?;
        let launch = self.subject.prepare(record);
        let accepted = launch.and_then(|launch| Ok((self.subject.command(&launch)?, launch)));
        let (command, launch) = match accepted {
            Ok(accepted) => accepted,
            // It may need a feature or a size that a correct driver does not have.
            Err(error) => {
                let reason = format!("the device does not accept it: {error}");
                self.reporter.send(Message::Undecided(reason))?;
                let trial = self.try_on_reference(on_reference)?;
                return self.start_afresh(&trial);
            }
        };
        let current = std::mem::replace(&mut self.step, previous);
        self.check_inputs(&on_reference, &launch)?;
        self.step = current;

        let trial = self.try_on_reference(on_reference)?;
        self.on(Side::Subject)?;
        let ran = self.subject.time(command);
        let actual = ran.and_then(|_| self.subject.results(&launch));
        let message = match &actual {
            Ok(actual) => self.judge(&trial, actual)?,
            Err(error) => Message::did_not_run(error),
        };
        let agrees = matches!(message, Message::Checked);
        self.reporter.send(message)?;
        match actual {
            Ok(actual) if agrees => self.reference.adopt(&trial.launch, &actual),
            _ => self.start_afresh(&trial),
        }
    }

    fn follow(&mut self, record: &Record, reader: &Reader) -> Result<()> {
        let previous = self.step.clone();
        let is_command = self.step.advance(record, &self.reference.player)?;
        let wanted = self.comparison.commands.as_ref();
        if is_command && wanted.is_some_and(|it| !it.contains(&self.step.command)) {
            return Ok(());
        }
        let message = match record {
            Record::Launch(launch) => return self.launch(launch, previous),
            Record::Expect(read) => self.read(read)?,
            _ if is_command => self.transfer(record, reader)?,
            Record::Omitted { kernel, reason, .. } => Message::Omitted {
                kernel: kernel.clone(),
                reason: reason.clone(),
            },
            _ => {
                if let Record::Release(id) = record {
                    self.check_whole(*id)?;
                }
                self.subject.define(record, reader)?;
                self.variations.define(record, reader)?;
                return self.reference.follow(record, reader);
            }
        };
        self.reporter.send(message)
    }
}

impl Comparison {
    pub fn serve(
        &self,
        drivers: Drivers,
        reader: &mut Reader,
        reporter: &mut Reporter,
    ) -> Result<()> {
        let sides = &self.sides;
        let opened = Opened::new(drivers, sides.linked_driver())?;
        let subject = match sides.has_library() {
            true => opened.player(sides.arithmetic())?,
            false => Opened::new(drivers, &sides.driver)?.player(sides.arithmetic())?,
        };
        let mut run = Run {
            comparison: self,
            subject,
            reference: Reference::new(sides, &opened)?,
            variations: Variations::new(&opened, sides.arithmetic(), sides.tolerance)?,
            unchecked: BTreeSet::new(),
            step: Step::default(),
            reporter,
        };
        while let Some(record) = reader.next()? {
            let result = run.follow(&record, reader);
            result.map_err(|error| format!("{}: {error}", run.step))?;
        }
        // A truncated capture may end before an object's first contents do.
        if reader.ending() != Ending::Truncated {
            run.step.is_past = true;
            for id in run.unchecked.clone() {
                run.check_whole(id)?;
            }
        }
        Ok(())
    }
}
