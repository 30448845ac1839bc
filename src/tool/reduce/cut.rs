//! Cutting some commands out of a capture, as a capture that expects the reference's results.

use std::collections::BTreeSet;
use std::path::Path;

use crate::capture::{HostTransfer, Id, Object, Reader, Record, Writer};
use crate::tool::diff::reference::Reference;
use crate::tool::diff::sides::{Opened, Sides};
use crate::tool::drivers::Drivers;
use crate::tool::replay::case::{create, whole};
use crate::tool::replay::protocol::{Message, Reporter, Step};
use crate::tool::Result;

struct Cutter {
    reference: Reference,
    writer: Writer,
    /// The ids that the new capture has defined.
    defined: BTreeSet<Id>,
    /// The objects that a transfer has written since their contents were last expected.
    unchecked: BTreeSet<Id>,
}

impl Cutter {
    /// Defines an object, a kernel or a program, unless that has been done.
    fn define(&mut self, id: Id) -> Result<()> {
        if !self.defined.insert(id) {
            return Ok(());
        }
        let player = &self.reference.player;
        let record = if let Some(object) = player.objects.get(&id) {
            let kind = object.description;
            if let Object::Globals { program, .. } = kind {
                self.define(program)?;
            }
            Record::Object { id, kind }
        } else if let Some(program) = player.programs.get(&id) {
            Record::Program {
                id,
                spirv: self.writer.chunked(program.spirv.bytes())?,
                source: self.writer.chunked(&program.source)?,
                options: program.options.clone(),
            }
        } else {
            let kernel = player.kernel_entry(id)?;
            let (program, name) = (kernel.program, kernel.name.clone());
            self.define(program)?;
            Record::Kernel { id, program, name }
        };
        Ok(self.writer.record(&record)?)
    }

    fn expect_whole(&mut self, id: Id) -> Result<()> {
        self.unchecked.remove(&id);
        if self.reference.is_variables(id) {
            return Ok(());
        }
        let bytes = self.reference.contents(id)?;
        let object = self.reference.player.objects[&id].description;
        let read = whole(&mut self.writer, id, object, &bytes)?;
        Ok(self.writer.record(&Record::Expect(read))?)
    }

    /// Copies a command, and reads back what `diff` would.
    fn command(&mut self, mut record: Record, reader: &Reader) -> Result<()> {
        record
            .objects()
            .into_iter()
            .try_for_each(|id| self.define(id))?;
        self.reference.follow(&record, reader)?;
        self.unchecked
            .extend(record.destination().map(|(id, _)| id));
        let mut outputs = BTreeSet::new();
        match &mut record {
            Record::Write(write) => write.data = self.writer.chunked(&reader.contents(write)?)?,
            Record::Expect(HostTransfer {
                at, extent, data, ..
            }) => {
                let (from, extent) = self.reference.player.locate(*at, *extent)?;
                *data = self
                    .writer
                    .chunked(&self.reference.model.read(&from, extent)?)?;
            }
            Record::Launch(launch) => {
                self.define(launch.kernel)?;
                let launch = self.reference.player.prepare(launch)?;
                for operand in &launch.operands {
                    if self.unchecked.contains(&operand.object) {
                        self.expect_whole(operand.object)?;
                    }
                    outputs.extend(operand.is_output().then_some(operand.object));
                }
                self.reference.launch(&launch)?;
            }
            _ => {}
        }
        self.writer.record(&record)?;
        outputs.into_iter().try_for_each(|id| self.expect_whole(id))
    }

    /// Takes note of a record that is no command, and copies it if it matters.
    fn definition(&mut self, record: &Record, reader: &Reader) -> Result<()> {
        match record {
            Record::Device { .. } => self.writer.record(record)?,
            Record::Release(id) if self.defined.contains(id) => {
                if self.unchecked.contains(id) {
                    self.expect_whole(*id)?;
                }
                self.writer.record(record)?;
            }
            _ => {}
        }
        self.reference.follow(record, reader)
    }
}

/// The worker's side.
pub fn serve(
    drivers: Drivers,
    sides: &Sides,
    commands: &BTreeSet<usize>,
    output: &Path,
    reader: &mut Reader,
    reporter: &mut Reporter,
) -> Result<()> {
    let mut cutter = Cutter {
        reference: Reference::new(sides, &Opened::new(drivers, sides.linked_driver())?)?,
        writer: create(output)?,
        defined: BTreeSet::new(),
        unchecked: BTreeSet::new(),
    };
    let mut step = Step {
        is_on_reference: true,
        ..Step::default()
    };
    while let Some(record) = reader.next()? {
        if !step.advance(&record, &cutter.reference.player)? {
            cutter.definition(&record, reader)?;
        } else if commands.contains(&step.command) {
            reporter.send(Message::Step(step.clone()))?;
            cutter.command(record, reader)?;
        }
    }
    for id in cutter.unchecked.clone() {
        cutter.expect_whole(id)?;
    }
    Ok(cutter.writer.record(&Record::End)?)
}
