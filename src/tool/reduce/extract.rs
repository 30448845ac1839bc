//! Cutting one launch out of a capture, as a [`Case`].

use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::capture::{LaunchRecord, Reader, Record};
use crate::tool::diff::reference::Reference;
use crate::tool::diff::sides::{Opened, Sides};
use crate::tool::drivers::Drivers;
use crate::tool::replay::case::Case;
use crate::tool::replay::job::Task;
use crate::tool::replay::protocol::{follow, Message, Reporter, Step};
use crate::tool::Result;

/// When a case is taken. Before the launch it has no results, and cannot crash the reference.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Moment {
    Before,
    After,
}

pub fn case(file: &Path, sides: &Sides, launch: u64, moment: Moment) -> Result<Case> {
    let mut case = None;
    let task = Task::Extract {
        sides: sides.clone(),
        launch,
        moment,
    };
    follow(file, task, sides.timeout, &[], |_, message| {
        if let Message::Case(found) = message {
            case = Some(*found);
        }
        case.is_none()
    })?;
    Ok(case.ok_or("the reference crashed before it had started")?)
}

fn cut(reference: &mut Reference, launch: &LaunchRecord, moment: Moment) -> Result<Case> {
    let prepared = reference.player.prepare(launch)?;
    let mut case = reference.case(&prepared)?;
    if let Some(id) = launch.globals {
        if reference
            .player
            .points_into(id, &case.objects[&id].before)?
        {
            fail!(
                "the program's variables hold pointers, so the launch cannot be cut from those \
                 before it"
            );
        }
    }
    if moment == Moment::After {
        reference.launch(&prepared)?;
        for (&id, contents) in &mut case.objects {
            if let Some(after) = &mut contents.after {
                *after = reference.contents(id)?;
            }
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
    moment: Moment,
    reader: &mut Reader,
    reporter: &mut Reporter,
) -> Result<()> {
    let mut reference = Reference::new(sides, &Opened::new(drivers, sides.linked_driver())?)?;
    let mut step = Step {
        is_on_reference: true,
        ..Step::default()
    };
    while let Some(record) = reader.next()? {
        step.advance(&record, &reference.player)?;
        reporter.send(Message::Step(step.clone()))?;
        match record {
            Record::Launch(launch) if launch.number == number => {
                let case = cut(&mut reference, &launch, moment)?;
                return reporter.send(Message::Case(case.into()));
            }
            Record::Launch(launch) => {
                let prepared = reference.player.prepare(&launch)?;
                reference.launch(&prepared)?;
            }
            _ => reference.follow(&record, reader)?,
        }
    }
    fail!("it has no launch {number}")
}
