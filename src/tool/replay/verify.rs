//! `trefoil replay`: a capture on one driver, against the results that the application got.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::rc::Rc;
use std::time::Duration;

use anstream::println;

use super::contents::{difference, Position};
use super::player::Player;
use super::protocol::{follow, Message, Reporter, Step};
use super::types::Type;
use super::{info, Task, Tolerance};
use crate::capture::{Id, Place, Reader, Record};
use crate::core::Location;
use crate::tool::drivers::{Choice, Drivers};
use crate::tool::element::Element;
use crate::tool::worker::Timeout;
use crate::tool::{Result, Verdict};

/// Later differences are counted but not shown.
const SHOWN: u64 = 10;

/// Run a capture, check what the application read, and time each kernel
#[derive(clap::Args)]
pub(in crate::tool) struct Options {
    /// The capture
    file: PathBuf,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    tolerance: Tolerance,
    #[command(flatten)]
    timeout: Timeout,
}

/// By buffer, what it holds and which launch wrote that.
type Origins = HashMap<Id, (Rc<Type>, String)>;

/// Compares a result, and puts the recorded one in its place so that one error is reported once.
fn check(
    player: &mut Player,
    origins: &Origins,
    at: Place,
    extent: [u64; 3],
    expected: &[u8],
    tolerance: Tolerance,
) -> Result<Message> {
    let (location, extent) = player.locate(at, extent)?;
    let actual = player.read(&location, extent)?;
    if actual != expected {
        player.write(&location, extent, expected)?;
    }
    let origin = origins.get(&at.object());
    let (kind, position) = match &location {
        Location::Pixels(texture, corner) => {
            let kind = Type::pixel(texture.as_image()?.format);
            let position = Position::Pixels(*corner, [extent[0] / kind.stride, extent[1]]);
            (kind.into(), position)
        }
        Location::Bytes(_, layout) | Location::Host(_, layout) => (
            origin.map_or_else(|| Rc::new(Element::BYTE.into()), |origin| origin.0.clone()),
            Position::Offset(layout.offset),
        ),
    };
    Ok(
        match difference(&kind, position, [expected, &actual], tolerance) {
            None => Message::Checked,
            Some(found) => Message::Fault(format!(
                "a read of {} differs\n  {found}",
                origin.map_or("memory that no kernel wrote", |origin| &origin.1)
            )),
        },
    )
}

pub(super) fn serve(
    drivers: Drivers,
    driver: Option<&str>,
    tolerance: Tolerance,
    reader: &mut Reader,
    reporter: &mut Reporter,
) -> Result<()> {
    let mut player = Player::new(drivers.open(&Drivers::settings(driver)?)?)?;
    let (mut origins, mut step) = (Origins::new(), Step::default());
    while let Some(record) = reader.next()? {
        if matches!(
            record,
            Record::Write { .. }
                | Record::Expect { .. }
                | Record::Copy { .. }
                | Record::Fill { .. }
        ) {
            step.is_past = true;
            reporter.send(Message::Step(step.clone()))?;
        }
        match &record {
            Record::Launch(launch) => {
                step = Step {
                    launch: Some((launch.number, player.kernel_name(launch.kernel)?.1.into())),
                    ..Step::default()
                };
                reporter.send(Message::Step(step.clone()))?;
                let outcome = player.prepare(launch).and_then(|prepared| {
                    for operand in prepared
                        .operands
                        .iter()
                        .filter(|operand| operand.is_written)
                    {
                        let name = operand.arg.map_or("the variables", |index| {
                            &prepared.signature().args[index].name
                        });
                        origins.insert(
                            operand.object,
                            (operand.kind.clone(), format!("{name} of {step}")),
                        );
                    }
                    Ok(player.launch(&prepared)?)
                });
                reporter.send(outcome.map_or_else(
                    |error| Message::Fault(format!("it did not run: {error}")),
                    Message::Ran,
                ))?;
            }
            Record::Expect { at, extent, data } => reporter.send(check(
                &mut player,
                &origins,
                *at,
                *extent,
                &reader.data(data)?,
                tolerance,
            )?)?,
            Record::Omitted { kernel, reason, .. } => {
                reporter.send(Message::Omitted(kernel.clone(), reason.clone()))?
            }
            Record::Copy { from, to, .. } => origins.extend(
                origins
                    .get(&from.object())
                    .map(|origin| (to.object(), origin.clone())),
            ),
            Record::Release(id) => _ = origins.remove(id),
            _ => {}
        }
        player.define(&record, reader)?;
        player.transfer(&record, reader)?;
    }
    Ok(())
}

/// A kernel's launches: how many, their total, and the shortest.
struct Times(u32, Duration, Duration);

impl Options {
    pub fn run(self) -> Result<Verdict> {
        let (mut times, mut omitted, mut checked, mut faults) = (
            BTreeMap::<String, Times>::new(),
            BTreeMap::new(),
            0u64,
            0u64,
        );
        let task = Task::Replay {
            driver: self.choice.driver,
            tolerance: self.tolerance,
        };
        let ending = follow(&self.file, task, self.timeout, |step, message| {
            match (message, &step.launch) {
                (Message::Ran(nanoseconds), Some((_, kernel))) => {
                    let time = Duration::from_nanos(nanoseconds);
                    let Times(count, total, least) =
                        times
                            .entry(kernel.clone())
                            .or_insert(Times(0, Duration::ZERO, time));
                    (*count, *total, *least) =
                        (count.saturating_add(1), *total + time, time.min(*least));
                }
                (Message::Checked, _) => checked += 1,
                (Message::Omitted(kernel, reason), _) => {
                    *omitted.entry((kernel, reason)).or_default() += 1
                }
                (Message::Fault(text), _) => {
                    faults += 1;
                    if faults <= SHOWN || text.starts_with("the driver") {
                        println!("{step}: {text}");
                    }
                }
                _ => {}
            }
            true
        })?;

        println!(
            "{:>10}  {:>10}  {:>10}  {:>10}  Kernel",
            "Launches", "Total", "Mean", "Least"
        );
        for (kernel, &Times(count, total, least)) in &times {
            println!(
                "{count:10}  {total:10.2?}  {:10.2?}  {least:10.2?}  {kernel}",
                total / count
            );
        }
        info::print_omitted(&omitted);
        ending
            .and_then(super::remark)
            .into_iter()
            .for_each(|remark| println!("{remark}"));
        println!("{checked} results are as recorded, and there were {faults} faults");
        Ok(Verdict::of(faults == 0))
    }
}
