//! The side of a comparison that is taken to be right: a model for transfers, and a driver or a
//! library for launches.

use std::collections::BTreeMap;

use super::model::Model;
use super::sides::{Opened, Sides};
use crate::capture::{Id, Object, Reader, Record};
use crate::tool::replay::case::Case;
use crate::tool::replay::peer::Peer;
use crate::tool::replay::player::{Operand, Player, Prepared, State};
use crate::tool::Result;

pub struct Reference {
    /// It checks the records, runs launches unless a library does, and holds programs' variables.
    pub player: Player,
    library: Option<Peer>,
    pub model: Model,
}

impl Reference {
    pub fn new(sides: &Sides, opened: &Opened) -> Result<Self> {
        let start = || Peer::start(&sides.reference, &sides.driver, sides.timeout);
        Ok(Self {
            player: opened.player(sides.arithmetic())?,
            library: sides.has_library().then(start).transpose()?,
            model: Model::default(),
        })
    }

    pub fn is_variables(&self, id: Id) -> bool {
        let object = self.player.objects.get(&id);
        object.is_some_and(|it| matches!(it.description, Object::Globals { .. }))
    }

    /// Acts on any record but a launch.
    pub fn follow(&mut self, record: &Record, reader: &Reader) -> Result<()> {
        if let Record::Release(id) = record {
            if let Some(memory) = self
                .player
                .objects
                .get(id)
                .and_then(|it| it.memory.as_ref())
            {
                self.model.release(memory);
            }
        }
        self.player.define(record, reader)?;
        match record
            .destination()
            .zip(self.player.decode(record, reader)?)
        {
            Some(((id, _), command)) if self.is_variables(id) => _ = self.player.run(command)?,
            Some((_, command)) => self.model.transfer(&command)?,
            None => {}
        }
        Ok(())
    }

    /// All that an object holds.
    pub fn contents(&mut self, id: Id) -> Result<Vec<u8>> {
        let (from, extent) = self.player.memory(id)?.everything()?;
        match self.is_variables(id) {
            true => self.player.read(&from, extent),
            false => self.model.read(&from, extent),
        }
    }

    pub fn inputs(&mut self, launch: &Prepared) -> Result<Box<State>> {
        let read = |operand: &Operand| match operand.arg {
            Some(_) => self.model.read(&operand.location, operand.extent).map(Some),
            None => self.contents(operand.object).map(Some),
        };
        launch.operands.iter().map(read).collect()
    }

    /// A launch as it is before it runs.
    pub fn case(&mut self, launch: &Prepared) -> Result<Case> {
        let mut contents = BTreeMap::new();
        for id in Record::Launch(launch.record.clone()).objects() {
            contents.insert(id, self.contents(id)?);
        }
        Case::before(&self.player, launch, contents)
    }

    /// Gives a launch's results, and leaves the model as it was. `inputs` are the launch's own.
    pub fn run(&mut self, launch: &Prepared, inputs: &State) -> Result<Box<State>> {
        if self.library.is_none() {
            return self.player.run_from(&launch.record, inputs);
        }
        let mut case = self.case(launch)?;
        self.library
            .iter_mut()
            .try_for_each(|it| it.run(&mut case))?;

        // The library gives whole objects, of which an operand may be a part.
        let mut after = Model::default();
        for (&id, contents) in &case.objects {
            let (to, extent) = self.player.memory(id)?.everything()?;
            after.write(
                &to,
                extent,
                contents.after.as_ref().unwrap_or(&contents.before),
            )?;
        }
        let read = |it: &Operand| it.may_change().then(|| after.read(&it.location, it.extent));
        launch
            .operands
            .iter()
            .map(read)
            .map(Option::transpose)
            .collect()
    }

    /// Takes these as a launch's results.
    pub fn adopt(&mut self, launch: &Prepared, results: &State) -> Result<()> {
        for (operand, bytes) in launch.operands.iter().zip(results) {
            if let (Some(_), Some(bytes)) = (operand.arg, bytes) {
                self.model.write(&operand.location, operand.extent, bytes)?;
            }
        }
        Ok(())
    }

    /// Runs a launch, and goes on from its results.
    pub fn launch(&mut self, launch: &Prepared) -> Result<()> {
        let inputs = self.inputs(launch)?;
        let results = self.run(launch, &inputs)?;
        self.adopt(launch, &results)
    }
}
