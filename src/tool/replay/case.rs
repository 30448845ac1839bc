//! One launch with all that it needs, and the results that the reference gives it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::player::{Player, Prepared};
use crate::capture::{Arg, HostTransfer, Id, LaunchRecord, Object, Record, Writer};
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

/// The transfer of a whole object.
pub fn whole(writer: &mut Writer, id: Id, object: Object, bytes: &[u8]) -> Result<HostTransfer> {
    let (at, extent) = object.whole(id)?;
    Ok(HostTransfer {
        at,
        extent,
        host_strides: [0; 2],
        data: writer.chunked(bytes)?,
    })
}

/// Starts a capture, in place of any file of that name.
pub fn create(path: &Path) -> Result<Writer> {
    let file = File::options()
        .read(true)
        .write(true)
        .create(true)
        .truncate(true)
        .open(path)
        .map_err(about(path))?;
    Ok(Writer::new(file, 0)?)
}

impl Case {
    /// A launch that has yet to run, so that its outputs are still what they start as.
    pub fn before(
        player: &Player,
        launch: &Prepared,
        mut contents: BTreeMap<Id, Vec<u8>>,
    ) -> Result<Self> {
        let mut objects = BTreeMap::new();
        let (outputs, inputs): (Vec<_>, Vec<_>) =
            launch.operands.iter().partition(|it| it.is_output());
        // An object that several arguments reach has the type of the first output among them.
        for operand in outputs.into_iter().chain(inputs) {
            if let Some(before) = contents.remove(&operand.object) {
                objects.insert(
                    operand.object,
                    CaseObject {
                        object: player.objects[&operand.object].description,
                        element_type: (*operand.element_type).clone(),
                        after: operand.is_output().then(|| before.clone()),
                        before,
                    },
                );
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
        let mut writer = create(path)?;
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
            let before = whole(&mut writer, id, contents.object, &contents.before)?;
            writer.record(&Record::Write(before))?;
        }
        writer.record(&Record::Launch(self.launch.clone()))?;
        for (&id, contents) in &self.objects {
            if let Some(after) = &contents.after {
                let after = whole(&mut writer, id, contents.object, after)?;
                writer.record(&Record::Expect(after))?;
            }
        }
        Ok(writer.record(&Record::End)?)
    }
}
