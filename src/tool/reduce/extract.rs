//! Cutting one launch out of a capture, as a [`Case`].

use crate::capture::{LaunchRecord, Reader, Record};
use crate::tool::diff::sides::{Opened, Sides};
use crate::tool::drivers::Drivers;
use crate::tool::replay::case::Case;
use crate::tool::replay::player::Player;
use crate::tool::replay::protocol::{Message, Reporter, Step};
use crate::tool::Result;

/// Runs a launch, and keeps what its objects held before and after.
fn cut(player: &mut Player, launch: &LaunchRecord) -> Result<Case> {
    let prepared = player.prepare(launch)?;
    let mut case = Case::before(player, &prepared)?;
    if let Some(id) = launch.globals {
        if player.points_into(id, &case.objects[&id].before)? {
            fail!(
                "the program's variables hold pointers, so the launch cannot be cut from those \
                 before it"
            );
        }
    }
    player.launch(&prepared)?;
    for (&id, contents) in &mut case.objects {
        if let Some(after) = &mut contents.after {
            *after = player.read_whole(id)?;
        }
    }
    case.trim();
    Ok(case)
}

/// The worker's side: plays a capture on the reference as far as one launch, and sends its case.
pub fn serve(
    drivers: Drivers,
    sides: &Sides,
    number: u64,
    reader: &mut Reader,
    reporter: &mut Reporter,
) -> Result<()> {
    let mut player = sides.reference_on(&Opened::new(drivers, sides.memory_driver())?)?;
    let mut step = Step {
        is_on_reference: true,
        ..Step::default()
    };
    while let Some(record) = reader.next()? {
        if let Record::Launch(launch) = &record {
            step.launch = Some(player.name_of(launch)?);
        }
        step.is_past = !matches!(record, Record::Launch(_));
        reporter.send(Message::Step(step.clone()))?;
        player.define(&record, reader)?;
        player.transfer(&record, reader)?;
        match record {
            Record::Launch(launch) if launch.number == number => {
                let case = cut(&mut player, &launch)?;
                return reporter.send(Message::Case(case.into()));
            }
            Record::Launch(launch) => {
                let prepared = player.prepare(&launch)?;
                player.launch(&prepared)?;
            }
            _ => {}
        }
    }
    fail!("it has no launch {number}")
}
