//! Cutting one launch out of a capture, as a [`Case`].

use std::collections::BTreeMap;

use super::case::{Case, CaseObject};
use super::player::Player;
use super::protocol::{Message, Reporter, Step};
use crate::capture::{Id, LaunchRecord, Reader, Record};
use crate::tool::drivers::Drivers;
use crate::tool::Result;

fn read_whole(player: &mut Player, id: Id) -> Result<Vec<u8>> {
    let (from, extent) = player.memory(id)?.everything()?;
    Ok(player.read(&from, extent)?)
}

/// Runs a launch, and keeps what its objects held before and after.
fn cut(player: &mut Player, device: Record, launch: &LaunchRecord) -> Result<Case> {
    let prepared = player.prepare(launch)?;
    let mut objects = BTreeMap::new();
    for operand in prepared.operands.iter().rev() {
        let before = read_whole(player, operand.object)?;
        if operand.arg.is_none() && player.points_into(operand.object, &before)? {
            fail!(
                "the program's variables hold pointers, so the launch cannot be cut from those \
                 before it"
            );
        }
        let contents = CaseObject {
            object: player.objects[&operand.object].description,
            element_type: (*operand.element_type).clone(),
            before,
            after: None,
        };
        objects.insert(operand.object, contents);
    }
    player.launch(&prepared)?;
    for operand in prepared
        .operands
        .iter()
        .filter(|operand| operand.is_output())
    {
        if let Some(contents) = objects.get_mut(&operand.object) {
            contents.after = Some(read_whole(player, operand.object)?);
            contents.element_type = (*operand.element_type).clone();
        }
    }

    let id = player.kernel_entry(launch.kernel)?.program;
    let program = &player.programs[&id];
    let mut case = Case {
        device,
        program: id,
        spirv: program.spirv.bytes().into(),
        source: program.source.clone(),
        options: program.options.clone(),
        signature: prepared.signature().clone(),
        launch: launch.clone(),
        objects,
    };
    case.trim();
    Ok(case)
}

/// The worker's side: plays a capture on the reference as far as one launch, and sends its case.
pub(super) fn serve(
    drivers: Drivers,
    reference: &str,
    number: u64,
    reader: &mut Reader,
    reporter: &mut Reporter,
) -> Result<()> {
    let mut player = Player::new(drivers.open(&Drivers::settings(Some(reference))?)?)?;
    let mut device = None;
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
            Record::Device { .. } => device = Some(record),
            Record::Launch(launch) if launch.number == number => {
                let device = device.ok_or("the capture names no device")?;
                let case = cut(&mut player, device, &launch)?;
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
