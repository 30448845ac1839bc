//! One launch with all that it needs, and the results that the reference gives it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::player::Player;
use super::protocol::{Message, Reporter, Step};
use super::types::Type;
use crate::capture::{Arg, Id, Launch, Object, Place, Reader, Record, Writer};
use crate::core::Device;
use crate::pipe::Signature;
use crate::tool::drivers::Drivers;
use crate::tool::{about, Result};

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Case {
    device: Record,
    program: Id,
    pub spirv: Vec<u8>,
    /// Empty if the program had none.
    pub source: Vec<u8>,
    pub options: String,
    pub signature: Signature,
    pub launch: Launch,
    pub objects: BTreeMap<Id, Contents>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Contents {
    pub object: Object,
    /// What the kernel takes it to hold.
    pub kind: Type,
    pub before: Vec<u8>,
    /// `None` unless it is an output.
    pub after: Option<Vec<u8>>,
}

/// The first corner of a whole object, its extent, and the size of its pixels.
fn whole(id: Id, object: Object) -> Result<(Place, [u64; 3], usize)> {
    Ok(match object {
        Object::Buffer { size } | Object::Globals { size, .. } => {
            (Place::start_of(id, 0), [size, 1, 1], 1)
        }
        Object::Texture { shape, .. } => {
            let (pixel, [width, height, depth]) = (shape.format()?.pixel_size(), shape.size);
            (
                Place::Pixels {
                    texture: id,
                    origin: [0; 3],
                },
                [width * pixel as u64, height, depth],
                pixel,
            )
        }
    })
}

impl Case {
    fn cut(player: &mut Player, device: Record, launch: &Launch) -> Result<Self> {
        let prepared = player.prepare(launch)?;
        let read = |player: &mut Player, id: Id| -> Result<Vec<u8>> {
            let (from, extent) = player.memory(id)?.everything()?;
            Ok(player.read(&from, extent)?)
        };
        let mut objects = BTreeMap::new();
        for operand in prepared.operands.iter().rev() {
            let (object, before) = (
                player.objects[&operand.object].0,
                read(player, operand.object)?,
            );
            if operand.arg.is_none() && player.points_into(operand.object, &before)? {
                fail!("the program's variables hold pointers, so the launch cannot be cut from those before it");
            }
            objects.insert(
                operand.object,
                Contents {
                    object,
                    kind: (*operand.kind).clone(),
                    before,
                    after: None,
                },
            );
        }
        player.launch(&prepared)?;
        for operand in prepared
            .operands
            .iter()
            .filter(|operand| operand.is_written && operand.arg.is_some())
        {
            let after = Some(read(player, operand.object)?);
            objects.entry(operand.object).and_modify(|contents| {
                (contents.after, contents.kind) = (after, (*operand.kind).clone())
            });
        }

        let id = player.kernel_name(launch.kernel)?.0;
        let (program, signature) = (&player.programs[&id], prepared.signature().clone());
        let (spirv, source, options) = (
            program.spirv.bytes().into(),
            program.source.clone(),
            program.options.clone(),
        );
        let mut case = Self {
            device,
            program: id,
            spirv,
            source,
            options,
            signature,
            launch: launch.clone(),
            objects,
        };
        case.trim();
        Ok(case)
    }

    /// Drops the parts of buffers that lie outside the sub-buffers that the launch is given.
    fn trim(&mut self) {
        for (&id, contents) in &mut self.objects {
            let args = &mut self.launch.args;
            let mut ranges = args.iter().filter_map(|arg| match *arg {
                Arg::Buffer { buffer, range, .. } if buffer == id => Some(range),
                Arg::Image { object, .. } if object == id => {
                    Some([0, contents.before.len() as u64])
                }
                _ => None,
            });
            let (Object::Buffer { size }, Some(first)) = (&mut contents.object, ranges.next())
            else {
                continue;
            };
            let [start, end] = ranges.fold(first, |all, range| {
                [all[0].min(range[0]), all[1].max(range[1])]
            });
            let start = start - start % Device::BASE_ALIGN as u64;
            *size = end - start;
            [&mut contents.before]
                .into_iter()
                .chain(&mut contents.after)
                .for_each(|bytes| *bytes = bytes[start as usize..end as usize].into());
            for arg in args {
                match arg {
                    Arg::Buffer {
                        buffer,
                        offset,
                        range,
                    } if *buffer == id => {
                        (*offset, *range) = (*offset - start, range.map(|edge| edge - start))
                    }
                    _ => {}
                }
            }
        }
    }

    /// The source, unless there is none or it needs other files.
    pub fn standalone_source(&self) -> Option<&str> {
        let includes = |line: &str| {
            line.trim_start()
                .strip_prefix('#')
                .is_some_and(|rest| rest.trim_start().starts_with("include"))
        };
        let source = std::str::from_utf8(&self.source)
            .ok()?
            .trim_start_matches('\u{feff}');
        (!source.is_empty() && !source.lines().any(includes) && !self.options.contains("-include"))
            .then_some(source)
    }

    /// Writes it as a capture.
    pub fn save(&self, path: &Path) -> Result<()> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open(path)
            .map_err(about(path))?;
        let mut writer = Writer::new(file, 0)?;
        let store = |writer: &mut Writer,
                     id: Id,
                     object: Object,
                     bytes: &[u8],
                     is_expected: bool|
         -> Result<()> {
            let ((place, extent, pixel_size), mut rest) = (whole(id, object)?, bytes);
            for (place, _, extent) in place.pieces(extent.map(|size| size as usize), pixel_size) {
                let (piece, extent) = (extent[0] * extent[1], extent.map(|size| size as u64));
                let data = writer.data(&rest[..piece])?;
                writer.record(&if is_expected {
                    Record::Expect {
                        at: place,
                        extent,
                        data,
                    }
                } else {
                    Record::Write {
                        to: place,
                        extent,
                        data,
                    }
                })?;
                rest = &rest[piece..];
            }
            Ok(())
        };

        let (spirv, source) = (writer.chunked(&self.spirv)?, writer.chunked(&self.source)?);
        writer.record(&self.device)?;
        writer.record(&Record::Program {
            id: self.program,
            spirv,
            source,
            options: self.options.clone(),
        })?;
        writer.record(&Record::Kernel {
            id: self.launch.kernel,
            program: self.program,
            name: self.signature.name.clone(),
        })?;
        for (&id, contents) in &self.objects {
            writer.record(&Record::Object {
                id,
                kind: contents.object,
            })?;
            store(&mut writer, id, contents.object, &contents.before, false)?;
        }
        writer.record(&Record::Launch(self.launch.clone()))?;
        for (&id, contents) in &self.objects {
            contents
                .after
                .iter()
                .try_for_each(|after| store(&mut writer, id, contents.object, after, true))?;
        }
        Ok(writer.record(&Record::End)?)
    }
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
    let (mut device, mut step) = (
        None,
        Step {
            is_on_reference: true,
            ..Step::default()
        },
    );
    while let Some(record) = reader.next()? {
        if let Record::Launch(launch) = &record {
            step.launch = Some((launch.number, player.kernel_name(launch.kernel)?.1.into()));
        }
        step.is_past = !matches!(record, Record::Launch(_));
        reporter.send(Message::Step(step.clone()))?;
        player.define(&record, reader)?;
        player.transfer(&record, reader)?;
        match record {
            Record::Device { .. } => device = Some(record),
            Record::Launch(launch) if launch.number == number => {
                let case = Case::cut(
                    &mut player,
                    device.ok_or("the capture names no device")?,
                    &launch,
                )?;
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
