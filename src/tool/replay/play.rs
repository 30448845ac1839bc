//! The worker's side of `trefoil replay`.

use std::collections::HashMap;
use std::rc::Rc;

use super::arithmetic::Arithmetic;
use super::player::Player;
use super::protocol::{Message, Reporter, Step, Symptom};
use crate::capture::{HostTransfer, Id, LaunchRecord, Reader, Record};
use crate::tool::drivers::Drivers;
use crate::tool::values::contents::difference_at;
use crate::tool::values::types::Type;
use crate::tool::values::Tolerance;
use crate::tool::Result;

/// The launch that last wrote an object.
#[derive(Clone)]
struct Origin {
    element_type: Rc<Type>,
    /// The argument's name, and the launch's.
    description: String,
}

type Origins = HashMap<Id, Origin>;

/// Compares a result, and puts the recorded one in its place so that one error is reported once.
fn check(
    player: &mut Player,
    origins: &Origins,
    read: &HostTransfer,
    expected: &[u8],
    tolerance: Tolerance,
) -> Result<Message> {
    let (location, extent) = player.locate(read.at, read.extent)?;
    let actual = player.read_again(read)?;
    if actual != expected {
        player.restore(&location, extent, expected)?;
    }
    let origin = origins.get(&read.at.object());
    let elements = origin.map(|origin| &*origin.element_type);
    let Some(found) = difference_at(&location, extent, elements, [expected, &actual], tolerance)
    else {
        return Ok(Message::Checked);
    };
    let what = origin.map_or("memory that no kernel wrote", |origin| &origin.description);
    let text = format!("a read of {what} differs\n  {found}");
    Ok(Message::Failure(Symptom::WrongBytes, text))
}

/// Runs a launch, notes it as the origin of what it may write, and gives its time.
fn run_launch(
    player: &mut Player,
    origins: &mut Origins,
    launch: &LaunchRecord,
    step: &Step,
) -> Result<u64> {
    let prepared = player.prepare(launch)?;
    for operand in &prepared.operands {
        if !operand.is_written {
            continue;
        }
        let name = match operand.arg {
            Some(index) => &prepared.signature().args[index].name,
            None => "the variables",
        };
        let origin = Origin {
            element_type: operand.element_type.clone(),
            description: format!("{name} of {step}"),
        };
        origins.insert(operand.object, origin);
    }
    player.launch(&prepared)
}

pub fn serve(
    drivers: Drivers,
    driver: Option<&str>,
    tolerance: Tolerance,
    reader: &mut Reader,
    reporter: &mut Reporter,
) -> Result<()> {
    let mut player = Player::new(
        drivers.open(&Drivers::settings(driver)?)?,
        Arithmetic::AsBuilt,
    )?;
    let mut origins = Origins::new();
    let mut step = Step::default();
    while let Some(record) = reader.next()? {
        if step.advance(&record, &player)? {
            reporter.send(Message::Step(step.clone()))?;
        }
        match &record {
            Record::Launch(launch) => {
                reporter.send(match run_launch(&mut player, &mut origins, launch, &step) {
                    Ok(nanoseconds) => Message::Ran(nanoseconds),
                    Err(error) => Message::did_not_run(error),
                })?;
            }
            Record::Expect(read) => {
                let expected = reader.contents(read)?;
                let message = check(&mut player, &origins, read, &expected, tolerance)?;
                reporter.send(message)?;
            }
            Record::Omitted { kernel, reason, .. } => reporter.send(Message::Omitted {
                kernel: kernel.clone(),
                reason: reason.clone(),
            })?,
            Record::Copy { from, to, .. } => {
                if let Some(origin) = origins.get(&from.object()) {
                    origins.insert(to.object(), origin.clone());
                }
            }
            Record::Release(id) => _ = origins.remove(id),
            _ => {}
        }
        player.define(&record, reader)?;
        player.transfer(&record, reader)?;
    }
    Ok(())
}
