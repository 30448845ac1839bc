//! `trefoil diff`: each launch on a driver and on a reference, from the reference's inputs.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anstream::println;
use serde::{Deserialize, Serialize};

use super::contents::{difference, Position};
use super::info::Omitted;
use super::player::{Operand, Player, Prepared};
use super::protocol::{follow, Message, Reporter, Step};
use super::{pictures, sizes, Task, Tolerance};
use crate::capture::{LaunchRecord, Reader, Record};
use crate::tool::drivers::Drivers;
use crate::tool::worker::Timeout;
use crate::tool::{command_line, Result, Verdict};
use crate::{Device, Settings};

/// How often the reference repeats a launch that differs, to see whether it agrees with itself.
const RERUNS: usize = 4;

const UNSTEADY_REFERENCE: &str = "it differs from itself on the reference, by a race or the order \
    of atomics, and is not compared";
const UNSTEADY_DRIVER: &str =
    "  The driver's result changes from run to run. If the kernel has no \
    race within a work-group, the driver has one.";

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
    for (operand, bytes) in launch.operands.iter().zip(state) {
        if let Some(bytes) = bytes {
            player.write(&operand.location, operand.extent, bytes)?;
        }
    }
    Ok(())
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

fn run_from(player: &mut Player, record: &LaunchRecord, inputs: &State) -> Result<Box<State>> {
    let launch = player.prepare(record)?;
    load(player, &launch, inputs)?;
    player.launch(&launch)?;
    save(player, &launch, Operand::is_output)
}

/// An output of a launch on which the two sides disagree.
struct Difference<'a> {
    operand: &'a Operand,
    arg: usize,
    expected: &'a [u8],
    actual: &'a [u8],
    description: String,
}

/// Which driver is about to be called.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Subject,
    Reference,
}

struct Players {
    subject: Player,
    reference: Player,
    /// The reference again, with its work-groups in another order.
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
            let arg = operand.arg?;
            let expected = expected[n].as_deref()?;
            let actual = actual[n].as_deref()?;
            let position = match operand.image {
                Some(image) => Position::Pixels {
                    origin: [0; 3],
                    width: image.size[0],
                    height: image.size[1],
                },
                None => Position::Offset(0),
            };
            let found = difference(
                &operand.element_type,
                position,
                [expected, actual],
                self.sides.tolerance,
            )?;
            let description = format!(
                "  argument {arg} ({}), {found}",
                launch.signature().args[arg]
            );
            Some(Difference {
                operand,
                arg,
                expected,
                actual,
                description,
            })
        };
        (0..launch.operands.len()).filter_map(compare).collect()
    }

    /// `on` is told before each side is called, so that a crash is blamed on the right one.
    fn compare(
        &self,
        players: &mut Players,
        record: &LaunchRecord,
        mut on: impl FnMut(Side) -> Result<()>,
    ) -> Result<Message> {
        let Players {
            subject,
            reference,
            backwards,
        } = players;
        on(Side::Reference)?;
        let launch = reference.prepare(record)?;
        let own_inputs = save(reference, &launch, |_| true)?;
        // Variables come last. If they hold addresses, each device has to keep its own.
        let can_move = match record.globals.zip(own_inputs.last()) {
            Some((globals, Some(bytes))) => !reference.points_into(globals, bytes)?,
            _ => true,
        };
        let inputs = &own_inputs[..own_inputs.len() - usize::from(!can_move)];
        reference.launch(&launch)?;
        let expected = save(reference, &launch, Operand::is_output)?;

        on(Side::Subject)?;
        let actual = match run_from(subject, record, inputs) {
            Ok(actual) => actual,
            Err(error) => return Ok(Message::Fault(format!("it did not run: {error}"))),
        };
        let differences = self.differences(&launch, &expected, &actual);
        if differences.is_empty() {
            return Ok(Message::Checked);
        }

        on(Side::Reference)?;
        let after = save(reference, &launch, |operand| operand.is_written)?;
        let mut is_steady = true;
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
            return Ok(Message::Remark(UNSTEADY_REFERENCE.into()));
        }

        let [global, local] =
            [record.global, record.local].map(|range| sizes(range, record.dimensions));
        let mut lines = vec![format!(
            "it differs, over {global} work-items in work-groups of {local}"
        )];
        for difference in differences {
            lines.push(difference.description);
            if let Some((folder, image)) = self.pictures.as_ref().zip(difference.operand.image) {
                let stem = folder.join(format!(
                    "launch-{}-argument-{}",
                    record.number, difference.arg
                ));
                let versions = [difference.expected, difference.actual];
                let written = pictures::write(&stem, &image, versions, self.sides.tolerance)?;
                lines.push(format!("  {written}"));
            }
        }
        on(Side::Subject)?;
        if can_move && run_from(subject, record, inputs).is_ok_and(|again| again != actual) {
            lines.push(UNSTEADY_DRIVER.into());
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
        let screen = drivers.screen(&settings)?;
        let backwards = Settings {
            backwards: true,
            no_variants: true,
            strict: true,
            ..settings.clone()
        };
        let mut players = Players {
            reference: Player::new(Device::new(screen.clone(), &settings)?)?,
            backwards: Player::new(Device::new(screen, &backwards)?)?,
            subject: Player::new(drivers.open(&Drivers::settings(Some(&self.sides.driver))?)?)?,
        };
        let mut step = Step::default();
        while let Some(record) = reader.next()? {
            match &record {
                Record::Launch(launch) => {
                    step = Step::at(players.reference.name_of(launch)?);
                    let outcome = self.compare(&mut players, launch, |side| {
                        reporter.send(Message::Step(Step {
                            is_on_reference: side == Side::Reference,
                            ..step.clone()
                        }))
                    });
                    reporter.send(outcome.map_err(|error| format!("{step}: {error}"))?)?;
                }
                Record::Omitted { kernel, reason, .. } => reporter.send(Message::Omitted {
                    kernel: kernel.clone(),
                    reason: reason.clone(),
                })?,
                Record::Write { .. } | Record::Copy { .. } | Record::Fill { .. } => {
                    reporter.send(Message::Step(Step {
                        is_past: true,
                        is_on_reference: true,
                        ..step.clone()
                    }))?;
                    players.reference.transfer(&record, reader)?;
                }
                _ => {
                    players.subject.define(&record, reader)?;
                    players.reference.define(&record, reader)?;
                    players.backwards.define(&record, reader)?;
                }
            }
        }
        Ok(())
    }
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        let device = |name: &str| name.strip_suffix(":0").unwrap_or(name).to_owned();
        if device(&self.sides.driver) == device(&self.sides.reference) {
            eprintln!(
                "trefoil: warning: {} is its own reference, so a result that is always wrong will \
                 agree; name another driver with --reference",
                self.sides.driver
            );
        }
        let mut same = 0u64;
        let mut faults = 0u64;
        let mut first_fault = None;
        // The launches of each kernel that differ from themselves on the reference.
        let mut unsteady = BTreeMap::<Option<String>, u64>::new();
        let mut omitted = Omitted::default();
        let task = Task::Diff(Comparison {
            sides: self.sides.clone(),
            pictures: Some(self.pictures),
        });
        let ending = follow(&self.file, task, self.timeout, |step, message| {
            match message {
                Message::Checked => same += 1,
                Message::Omitted { kernel, reason } => omitted.add(kernel, reason),
                Message::Remark(text) => {
                    let kernel = step.launch.as_ref().map(|launch| launch.kernel.clone());
                    let count = unsteady.entry(kernel).or_default();
                    *count += 1;
                    // Once for each kernel is enough.
                    if *count == 1 {
                        println!("{step}: {text}");
                    }
                }
                Message::Fault(text) => {
                    println!("{step}: {text}");
                    faults += 1;
                    first_fault = first_fault.or(step.launch.as_ref().map(|launch| launch.number));
                }
                _ => {}
            }
            self.all || faults == 0
        })?;

        omitted.print();
        if let Some(remark) = ending.and_then(super::remark) {
            println!("{remark}");
        }
        let Sides {
            driver,
            reference,
            tolerance,
        } = &self.sides;
        let unsteady: u64 = unsteady.values().sum();
        let ulp = tolerance.ulp.to_string();
        println!(
            "{driver} against {reference}, within {ulp} ULP: {same} launches agree, \
             {faults} do not, {unsteady} cannot be compared"
        );
        if let Some(launch) = first_fault.map(|number| number.to_string()) {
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
