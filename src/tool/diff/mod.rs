//! `trefoil diff`: each launch on a driver and on a reference, from the reference's inputs.

mod pictures;
pub mod sides;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anstream::println;
use serde::{Deserialize, Serialize};

use crate::capture::{LaunchRecord, Reader, Record};
use crate::tool::capture::info::{remark, sizes, Omitted};
use crate::tool::drivers::Drivers;
use crate::tool::replay::arithmetic::Arithmetic;
use crate::tool::replay::job::Task;
use crate::tool::replay::player::{Operand, Player, Prepared};
use crate::tool::replay::protocol::{follow, Message, Reporter, Step};
use crate::tool::values::contents::{difference, is_within_errors, Position};
use crate::tool::{command_line, Result, Verdict};
use crate::Settings;
use sides::{Opened, Sides};

/// How often the reference repeats a launch that differs, to see whether it agrees with itself.
const RERUNS: usize = 4;
/// How often it runs with its built-ins' results moved, to see how far that moves its own.
const SKEWS: u32 = 4;

const UNSTABLE_REFERENCE: &str = "it differs from itself on the reference, by a race or the order \
    of atomics, and is not compared";
const UNSTABLE_DRIVER: &str =
    "  The driver's result changes from run to run. If the kernel has no \
    race within a work-group, the driver has one.";

#[derive(Serialize, Deserialize)]
pub struct Comparison {
    pub sides: Sides,
    /// The directory for pictures of images that differ.
    pub pictures: Option<PathBuf>,
}

/// Name the first launch whose output differs between a driver and a reference
#[derive(clap::Args)]
pub struct Options {
    /// The capture
    file: PathBuf,
    #[command(flatten)]
    sides: Sides,
    /// Go on after the first difference
    #[arg(long)]
    all: bool,
    /// Where to write the expected, actual and difference pictures of an image
    #[arg(long, value_name = "DIR", default_value = ".")]
    pictures: PathBuf,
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
    /// Its index among the launch's.
    index: usize,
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
    /// These are on the reference if it is a driver, and else on the subject. The first runs
    /// work-groups in another order.
    backwards: Player,
    skewed: Vec<Player>,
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
            let image = operand.image.as_ref();
            let position = image.map_or(Position::Offset(0), Position::whole);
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
                index: n,
                arg,
                expected,
                actual,
                description,
            })
        };
        (0..launch.operands.len()).filter_map(compare).collect()
    }

    fn is_allowed(&self, found: &Difference<'_>, plain: &State, skewed: &[Box<State>]) -> bool {
        let runs = skewed.iter().filter_map(|run| run[found.index].as_deref());
        plain[found.index].as_deref().is_some_and(|plain| {
            let element_type = &found.operand.element_type;
            let versions = [found.expected, found.actual, plain];
            is_within_errors(
                element_type,
                versions,
                &Vec::from_iter(runs),
                self.sides.tolerance,
            )
        })
    }

    fn open(&self, drivers: Drivers) -> Result<Players> {
        let sides = &self.sides;
        let opened = Opened::new(drivers, sides.memory_driver())?;
        let subject = match sides.has_library() {
            true => opened.player(sides.arithmetic())?,
            false => Opened::new(drivers, &sides.driver)?.player(sides.arithmetic())?,
        };
        let backwards = Opened {
            screen: opened.screen.clone(),
            settings: Settings {
                backwards: true,
                no_variants: true,
                strict: true,
                ..opened.settings.clone()
            },
        };
        let skewed = (0..SKEWS).map(|pattern| opened.player(Arithmetic::Skewed(pattern)));
        Ok(Players {
            subject,
            reference: sides.reference_on(&opened)?,
            backwards: backwards.player(sides.arithmetic())?,
            skewed: skewed.collect::<Result<_>>()?,
        })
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
            skewed,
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
            Err(error) => return Ok(Message::Failure(format!("it did not run: {error}"))),
        };
        let mut differences = self.differences(&launch, &expected, &actual);
        if differences.is_empty() {
            return Ok(Message::Checked);
        }

        let (twin_side, plain) = match self.sides.has_library() {
            true => (Side::Subject, &actual),
            false => (Side::Reference, &expected),
        };
        if can_move && self.sides.tolerance.ulp > 0 {
            on(twin_side)?;
            let runs = skewed
                .iter_mut()
                .map(|player| run_from(player, record, inputs));
            let runs = runs.collect::<Result<Vec<_>>>()?;
            differences.retain(|found| !self.is_allowed(found, plain, &runs));
            if differences.is_empty() {
                return Ok(Message::Checked);
            }
        }

        let after = save(reference, &launch, |operand| operand.is_written)?;
        let mut is_stable = true;
        for round in 0..RERUNS {
            let (first, again) = if round % 2 == 0 && can_move {
                on(twin_side)?;
                (plain, run_from(backwards, record, inputs)?)
            } else {
                on(Side::Reference)?;
                (&expected, run_from(reference, record, &own_inputs)?)
            };
            is_stable &= self.differences(&launch, first, &again).is_empty();
        }
        load(reference, &launch, &after)?;
        if !is_stable {
            return Ok(Message::Remark(UNSTABLE_REFERENCE.into()));
        }

        let [global, local] =
            [record.global, record.local].map(|range| sizes(range, record.dimensions));
        let mut lines = vec![format!(
            "it differs, over {global} work-items in work-groups of {local}"
        )];
        for difference in differences {
            lines.push(difference.description);
            if let Some((directory, image)) = self.pictures.as_ref().zip(difference.operand.image) {
                let stem = directory.join(format!(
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
            lines.push(UNSTABLE_DRIVER.into());
        }
        Ok(Message::Failure(lines.join("\n")))
    }

    pub fn serve(
        &self,
        drivers: Drivers,
        reader: &mut Reader,
        reporter: &mut Reporter,
    ) -> Result<()> {
        let mut players = self.open(drivers)?;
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
                    for player in &mut players.skewed {
                        player.define(&record, reader)?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Options {
    pub fn run(self) -> Result<Verdict> {
        self.sides.check_distinct()?;
        let mut same = 0u64;
        let mut failures = 0u64;
        let mut first_failure = None;
        // The launches of each kernel that differ from themselves on the reference.
        let mut unstable = BTreeMap::<Option<String>, u64>::new();
        let mut omitted = Omitted::default();
        let task = Task::Diff(Comparison {
            sides: self.sides.clone(),
            pictures: Some(self.pictures),
        });
        let ending = follow(&self.file, task, self.sides.timeout, |step, message| {
            match message {
                Message::Checked => same += 1,
                Message::Omitted { kernel, reason } => omitted.add(kernel, reason),
                Message::Remark(text) => {
                    let kernel = step.launch.as_ref().map(|launch| launch.kernel.clone());
                    let count = unstable.entry(kernel).or_default();
                    *count += 1;
                    // Once for each kernel is enough.
                    if *count == 1 {
                        println!("{step}: {text}");
                    }
                }
                Message::Failure(text) => {
                    println!("{step}: {text}");
                    failures += 1;
                    first_failure =
                        first_failure.or(step.launch.as_ref().map(|launch| launch.number));
                }
                _ => {}
            }
            self.all || failures == 0
        })?;

        omitted.print();
        if let Some(remark) = ending.and_then(remark) {
            println!("{remark}");
        }
        let Sides {
            driver,
            reference,
            tolerance,
            ..
        } = &self.sides;
        let unstable: u64 = unstable.values().sum();
        let ulp = tolerance.ulp;
        println!(
            "{driver} against {reference}, within {ulp} ULP: {same} launches agree, \
             {failures} do not, {unstable} cannot be compared"
        );
        if let Some(launch) = first_failure.map(|number| number.to_string()) {
            let file = self.file.to_string_lossy();
            let sides = self.sides.arguments();
            let arguments = ["reduce", &file]
                .into_iter()
                .chain(sides.iter().map(String::as_str));
            let arguments = arguments.chain(["--launch", &launch, "-o", "reduced.cap"]);
            println!("To cut it out: {}", command_line(arguments));
        }
        if same == 0 && failures == 0 {
            fail!("nothing was compared");
        }
        Ok(Verdict::of(failures == 0))
    }
}
