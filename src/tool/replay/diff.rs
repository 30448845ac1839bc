//! `trefoil diff`: each launch on a driver and on a reference, from the reference's inputs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anstream::println;
use serde::{Deserialize, Serialize};

use super::contents::{difference, Position};
use super::player::{Operand, Player, Prepared};
use super::protocol::{follow, Message, Reporter, Step};
use super::{info, pictures, sizes, Task, Tolerance};
use crate::capture::{Launch, Reader, Record};
use crate::tool::drivers::Drivers;
use crate::tool::worker::Timeout;
use crate::tool::{command_line, Result, Verdict};
use crate::{Device, Settings};

/// How many more times the reference runs a launch that differs, to see whether it agrees with itself.
const RERUNS: usize = 4;

/// The two sides of a comparison, and how near they must be.
#[derive(Clone, clap::Args, Serialize, Deserialize)]
pub(super) struct Sides {
    /// The driver to test, with a device's number if it has several: zink, iris:1
    #[arg(short, long, value_name = "NAME")]
    pub driver: String,
    /// The driver that is taken to be right
    #[arg(short, long, value_name = "NAME", default_value = "llvmpipe")]
    pub reference: String,
    #[command(flatten)]
    pub tolerance: Tolerance,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Comparison {
    pub sides: Sides,
    /// The folder for pictures of images that differ.
    pub pictures: Option<PathBuf>,
}

/// Name the first launch whose output differs between a driver and a reference
#[derive(clap::Args)]
pub(in crate::tool) struct Options {
    /// The capture
    file: PathBuf,
    #[command(flatten)]
    sides: Sides,
    /// Go on after the first difference
    #[arg(long)]
    all: bool,
    /// Where to write the expected, actual and difference pictures of an image
    #[arg(long, value_name = "FOLDER", default_value = ".")]
    pictures: PathBuf,
    #[command(flatten)]
    timeout: Timeout,
}

/// The bytes of each of a launch's operands, or `None` for one that takes no part.
type State = [Option<Vec<u8>>];

fn load(player: &Player, launch: &Prepared, state: &State) -> Result<()> {
    let mut present = launch
        .operands
        .iter()
        .zip(state)
        .filter_map(|(operand, bytes)| Some((operand, bytes.as_ref()?)));
    present.try_for_each(|(operand, bytes)| player.write(&operand.location, operand.extent, bytes))
}

fn save(
    player: &Player,
    launch: &Prepared,
    wanted: impl Fn(&Operand) -> bool,
) -> Result<Box<State>> {
    let read = |operand: &Operand| {
        wanted(operand)
            .then(|| player.read(&operand.location, operand.extent))
            .transpose()
    };
    Ok(launch.operands.iter().map(read).collect::<Result<_, _>>()?)
}

/// The arguments that a launch may write. Variables have no types to compare them by, so an error
/// in them shows only in what a later launch makes of them.
fn is_output(operand: &Operand) -> bool {
    operand.is_written && operand.arg.is_some()
}

fn run_from(player: &mut Player, record: &Launch, inputs: &State) -> Result<Box<State>> {
    let launch = player.prepare(record)?;
    load(player, &launch, inputs)?;
    player.launch(&launch)?;
    save(player, &launch, is_output)
}

/// An operand, its expected and actual bytes, and how they differ.
type Difference<'a> = (&'a Operand, [&'a [u8]; 2], String);

struct Players {
    subject: Player,
    reference: Player,
    /// The reference again, with its groups in another order.
    backwards: Player,
}

impl Comparison {
    fn differences<'a>(
        &self,
        launch: &'a Prepared,
        expected: &'a State,
        actual: &'a State,
    ) -> Vec<Difference<'a>> {
        let compare = |n: usize| {
            let operand = &launch.operands[n];
            let (index, versions) = (
                operand.arg?,
                [expected[n].as_deref()?, actual[n].as_deref()?],
            );
            let pixels = operand
                .image
                .map(|image| Position::Pixels([0; 3], [image.size[0], image.size[1]]));
            let found = difference(
                &operand.kind,
                pixels.unwrap_or(Position::Offset(0)),
                versions,
                self.sides.tolerance,
            )?;
            Some((
                operand,
                versions,
                format!(
                    "  argument {index} ({}), {found}",
                    launch.signature().args[index]
                ),
            ))
        };
        (0..launch.operands.len()).filter_map(compare).collect()
    }

    /// `on` is told before each turn whether it is the reference's.
    fn compare(
        &self,
        players: &mut Players,
        record: &Launch,
        mut on: impl FnMut(bool) -> Result<()>,
    ) -> Result<Message> {
        let Players {
            subject,
            reference,
            backwards,
        } = players;
        on(true)?;
        let launch = reference.prepare(record)?;
        let own_inputs = save(reference, &launch, |_| true)?;
        // Variables come last. If they hold addresses, each device has to keep its own.
        let can_move = match record.globals.zip(own_inputs.last()) {
            Some((globals, Some(bytes))) => !reference.points_into(globals, bytes)?,
            _ => true,
        };
        let inputs = &own_inputs[..own_inputs.len() - usize::from(!can_move)];
        reference.launch(&launch)?;
        let expected = save(reference, &launch, is_output)?;

        on(false)?;
        let actual = match run_from(subject, record, inputs) {
            Ok(actual) => actual,
            Err(error) => return Ok(Message::Fault(format!("it did not run: {error}"))),
        };
        let differences = self.differences(&launch, &expected, &actual);
        if differences.is_empty() {
            return Ok(Message::Checked);
        }

        on(true)?;
        let (after, mut is_steady) = (
            save(reference, &launch, |operand| operand.is_written)?,
            true,
        );
        for round in 0..RERUNS {
            let again = if round % 2 == 0 && can_move {
                run_from(backwards, record, inputs)?
            } else {
                run_from(reference, record, &own_inputs)?
            };
            is_steady &= self.differences(&launch, &expected, &again).is_empty();
        }
        load(reference, &launch, &after)?;
        if !is_steady {
            return Ok(Message::Remark(
                "it differs from itself on the reference, by a race or the order of atomics, and is not compared"
                    .into(),
            ));
        }

        let [global, local] =
            [record.global, record.local].map(|range| sizes(range, record.dimensions));
        let mut lines = vec![format!(
            "it differs, over {global} items in groups of {local}"
        )];
        for (operand, versions, text) in differences {
            lines.push(text);
            if let Some((folder, image)) = self.pictures.as_ref().zip(operand.image) {
                let stem = folder.join(format!(
                    "launch-{}-argument-{}",
                    record.number,
                    operand.arg.unwrap_or(0)
                ));
                lines.push(format!(
                    "  {}",
                    pictures::write(&stem, &image, versions, self.sides.tolerance)?
                ));
            }
        }
        on(false)?;
        if can_move && run_from(subject, record, inputs).is_ok_and(|again| again != actual) {
            lines.push("  The driver's result changes from run to run. If the kernel has no race within a group, the driver has one.".into());
        }
        Ok(Message::Fault(lines.join("\n")))
    }

    pub fn serve(
        &self,
        drivers: Drivers,
        reader: &mut Reader,
        reporter: &mut Reporter,
    ) -> Result<()> {
        let settings = Drivers::settings(Some(&self.sides.reference))?;
        let (screen, backwards) = (
            drivers.screen(&settings)?,
            Settings {
                backwards: true,
                no_variants: true,
                strict: true,
                ..settings.clone()
            },
        );
        let mut players = Players {
            reference: Player::new(Device::new(screen.clone(), &settings)?)?,
            backwards: Player::new(Device::new(screen, &backwards)?)?,
            subject: Player::new(drivers.open(&Drivers::settings(Some(&self.sides.driver))?)?)?,
        };
        let mut step = Step::default();
        while let Some(record) = reader.next()? {
            match &record {
                Record::Launch(launch) => {
                    step = Step {
                        launch: Some((
                            launch.number,
                            players.reference.kernel_name(launch.kernel)?.1.into(),
                        )),
                        ..Step::default()
                    };
                    let outcome = self.compare(&mut players, launch, |is_on_reference| {
                        reporter.send(Message::Step(Step {
                            is_on_reference,
                            ..step.clone()
                        }))
                    });
                    reporter.send(outcome.map_err(|error| format!("{step}: {error}"))?)?;
                }
                Record::Omitted { kernel, reason, .. } => {
                    reporter.send(Message::Omitted(kernel.clone(), reason.clone()))?
                }
                Record::Write { .. } | Record::Copy { .. } | Record::Fill { .. } => {
                    reporter.send(Message::Step(Step {
                        is_past: true,
                        is_on_reference: true,
                        ..step.clone()
                    }))?;
                    players.reference.transfer(&record, reader)?;
                }
                _ => {
                    let Players {
                        subject,
                        reference,
                        backwards,
                    } = &mut players;
                    [subject, reference, backwards]
                        .into_iter()
                        .try_for_each(|player| player.define(&record, reader))?;
                }
            }
        }
        Ok(())
    }
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        let (mut same, mut faults, mut unsteady, mut omitted, mut first) =
            (0u64, 0u64, BTreeMap::new(), BTreeMap::new(), None);
        let task = Task::Diff(Comparison {
            sides: self.sides.clone(),
            pictures: Some(self.pictures),
        });
        let ending = follow(&self.file, task, self.timeout, |step, message| {
            match message {
                Message::Checked => same += 1,
                Message::Omitted(kernel, reason) => {
                    *omitted.entry((kernel, reason)).or_default() += 1
                }
                Message::Remark(text) => {
                    // Once for each kernel is enough.
                    let count: &mut u64 = unsteady
                        .entry(step.launch.clone().map(|launch| launch.1))
                        .or_default();
                    if std::mem::replace(count, *count + 1) == 0 {
                        println!("{step}: {text}");
                    }
                }
                Message::Fault(text) => {
                    println!("{step}: {text}");
                    (faults, first) = (
                        faults + 1,
                        first.or(step.launch.as_ref().map(|launch| launch.0)),
                    );
                }
                _ => {}
            }
            self.all || faults == 0
        })?;

        info::print_omitted(&omitted);
        ending
            .and_then(super::remark)
            .into_iter()
            .for_each(|remark| println!("{remark}"));
        let Sides {
            driver,
            reference,
            tolerance,
        } = &self.sides;
        let (unsteady, ulp): (u64, _) = (unsteady.values().sum(), tolerance.ulp.to_string());
        println!("{driver} against {reference}, within {ulp} ULP: {same} launches agree, {faults} do not, {unsteady} cannot be compared");
        if let Some(launch) = first.map(|number| number.to_string()) {
            let file = self.file.to_string_lossy();
            let arguments = [
                "reduce",
                &file,
                "-d",
                driver,
                "-r",
                reference,
                "--ulp",
                &ulp,
                "--launch",
                &launch,
                "-o",
                "reduced.cap",
            ];
            println!("To cut it out: {}", command_line(arguments));
        }
        Ok(Verdict::of(faults == 0))
    }
}
