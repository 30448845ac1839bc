//! One launch with all that it needs, and the results that the reference gives it.

use std::collections::btree_map::{BTreeMap, Entry};
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::player::{Player, Prepared};
use crate::capture::{Arg, Corner, Id, LaunchRecord, Object, Record, Writer};
use crate::core::Device;
use crate::pipe::Signature;
use crate::tool::values::types::Type;
use crate::tool::{about, Result};

#[derive(Clone, Serialize, Deserialize)]
pub struct Case {
    pub device: Record,
    pub program: Id,
    pub spirv: Vec<u8>,
    /// Empty if the program had none.
    pub source: Vec<u8>,
    pub options: String,
    pub signature: Signature,
    pub launch: LaunchRecord,
    pub objects: BTreeMap<Id, CaseObject>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct CaseObject {
    pub object: Object,
    /// What the kernel takes the object to hold.
    pub element_type: Type,
    pub before: Vec<u8>,
    /// `None` unless the object is an output.
    pub after: Option<Vec<u8>>,
}

/// What bytes are to a capture.
#[derive(Clone, Copy)]
enum Role {
    Input,
    Result,
}

/// Writes the records that give the whole of an object these bytes, or that expect them of it.
fn store(writer: &mut Writer, id: Id, object: Object, mut bytes: &[u8], role: Role) -> Result<()> {
    let pieces = match object {
        Object::Buffer { size } | Object::Globals { size, .. } => {
            Corner::start_of(id, 0).split([size as usize, 1, 1], 1)
        }
        Object::Texture { shape, .. } => {
            let pixel_size = shape.format()?.pixel_size();
            let [width, height, depth] = shape.size.map(|size| size as usize);
            let corner = Corner::Pixels {
                texture: id,
                origin: [0; 3],
            };
            corner.split([width * pixel_size, height, depth], pixel_size)
        }
    };
    for piece in pieces {
        let (own, rest) = bytes.split_at(piece.extent.iter().product());
        bytes = rest;
        let data = writer.data(own)?;
        let extent = piece.extent.map(|size| size as u64);
        writer.record(&match role {
            Role::Input => Record::Write {
                to: piece.corner,
                extent,
                data,
            },
            Role::Result => Record::Expect {
                at: piece.corner,
                extent,
                data,
            },
        })?;
    }
    Ok(())
}

impl Case {
    /// A launch that has yet to run, so that its outputs are still what they start as.
    pub fn before(player: &mut Player, launch: &Prepared) -> Result<Self> {
        let mut objects = BTreeMap::new();
        let (outputs, inputs): (Vec<_>, Vec<_>) =
            launch.operands.iter().partition(|it| it.is_output());
        // An object that several arguments reach has the type of the first output among them.
        for operand in outputs.into_iter().chain(inputs) {
            if let Entry::Vacant(entry) = objects.entry(operand.object) {
                let before = player.read_whole(operand.object)?;
                entry.insert(CaseObject {
                    object: player.objects[&operand.object].description,
                    element_type: (*operand.element_type).clone(),
                    after: operand.is_output().then(|| before.clone()),
                    before,
                });
            }
        }
        let id = player.kernel_entry(launch.record.kernel)?.program;
        let program = &player.programs[&id];
        Ok(Self {
            device: player.origin.clone().ok_or("the capture names no device")?,
            program: id,
            spirv: program.spirv.bytes().into(),
            source: program.source.clone(),
            options: program.options.clone(),
            signature: launch.signature().clone(),
            launch: launch.record.clone(),
            objects,
        })
    }

    /// Drops the parts of buffers that lie outside the sub-buffers that the launch is given.
    pub fn trim(&mut self) {
        for (&id, contents) in &mut self.objects {
            let Object::Buffer { size } = &mut contents.object else {
                continue;
            };
            let ranges = self.launch.args.iter().filter_map(|arg| match *arg {
                Arg::Buffer { buffer, range, .. } if buffer == id => Some(range),
                Arg::Image { object, .. } if object == id => {
                    Some([0, contents.before.len() as u64])
                }
                _ => None,
            });
            let Some([start, end]) = ranges.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]) else {
                continue;
            };
            let start = start - start % Device::BASE_ALIGN as u64;
            *size = end - start;
            let kept = start as usize..end as usize;
            contents.before = contents.before[kept.clone()].into();
            if let Some(after) = &mut contents.after {
                *after = after[kept].into();
            }
            for arg in &mut self.launch.args {
                match arg {
                    Arg::Buffer {
                        buffer,
                        offset,
                        range,
                    } if *buffer == id => {
                        *offset -= start;
                        *range = range.map(|edge| edge - start);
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

    /// Writes the case as a capture.
    pub fn save(&self, path: &Path) -> Result<()> {
        let file = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(true)
            .open(path)
            .map_err(about(path))?;
        let mut writer = Writer::new(file, 0)?;

        let spirv = writer.chunked(&self.spirv)?;
        let source = writer.chunked(&self.source)?;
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
            store(
                &mut writer,
                id,
                contents.object,
                &contents.before,
                Role::Input,
            )?;
        }
        writer.record(&Record::Launch(self.launch.clone()))?;
        for (&id, contents) in &self.objects {
            if let Some(after) = &contents.after {
                store(&mut writer, id, contents.object, after, Role::Result)?;
            }
        }
        Ok(writer.record(&Record::End)?)
    }
}
