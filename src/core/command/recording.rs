//! The commands of a command buffer.
//!
//! They run in the order of their recording, which meets any dependency between them. An enqueue
//! shares them, and is not affected if some are replaced later.

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::{bail, ensure, Result};
use crate::core::command::Launch;
use crate::core::exec::Plan;
use crate::core::Command;

/// A recorded command. A launch is compiled and packed as it is recorded, and not again.
pub(crate) struct Step {
    pub plan: Option<Plan>,
    pub command: Command,
}

impl Step {
    pub fn new(command: Command) -> Result<Self> {
        let plan = if let Command::Launch(launch) = &command {
            Some(Plan::of(launch)?)
        } else {
            None
        };
        Ok(Self { plan, command })
    }

    /// A copy of a launch with the allocations that it now reaches, if there are any.
    pub(super) fn with_reachable(&self) -> Option<Self> {
        let Command::Launch(launch) = &self.command else {
            return None;
        };
        let Launch {
            code, arguments, ..
        } = launch;
        let context = &code.context;
        if !context.has_reachable(code.device_index, arguments.reach) {
            return None;
        }
        let mut command = Command::Launch(launch.clone());
        command.add_reachable();
        Some(Self {
            plan: None,
            command,
        })
    }
}

#[derive(Default)]
pub(crate) struct Recording {
    commands: Arc<Vec<Arc<Step>>>,
    /// The launches that still lack an argument.
    incomplete: BTreeSet<usize>,
    finalized: bool,
}

impl Recording {
    pub fn len(&self) -> usize {
        self.commands.len()
    }

    pub fn is_finalized(&self) -> bool {
        self.finalized
    }

    pub fn is_executable(&self) -> bool {
        self.finalized && self.incomplete.is_empty()
    }

    pub fn check_open(&self) -> Result<()> {
        ensure!(
            !self.finalized,
            InvalidOperation,
            "the command buffer has been finalized"
        );
        Ok(())
    }

    pub fn check_finalized(&self) -> Result<()> {
        ensure!(
            self.finalized,
            InvalidOperation,
            "the command buffer has not been finalized"
        );
        Ok(())
    }

    /// Adds a command, or with `None` a place for a launch that lacks an argument. Returns its
    /// index.
    pub fn add(&mut self, step: Option<Step>) -> Result<usize> {
        self.check_open()?;
        let index = self.len();
        if step.is_none() {
            self.incomplete.insert(index);
        }
        let step = step.unwrap_or(Step {
            plan: None,
            command: Command::Marker,
        });
        Arc::make_mut(&mut self.commands).push(Arc::new(step));
        Ok(index)
    }

    pub fn finalize(&mut self) -> Result<()> {
        self.check_open()?;
        self.finalized = true;
        Ok(())
    }

    /// Returns the command that was there.
    pub fn replace(&mut self, index: usize, step: Step) -> Arc<Step> {
        self.incomplete.remove(&index);
        std::mem::replace(
            &mut Arc::make_mut(&mut self.commands)[index],
            Arc::new(step),
        )
    }

    /// One command that runs them all.
    pub fn command(&self) -> Result<Command> {
        self.check_finalized()?;
        if let Some(index) = self.incomplete.first() {
            bail!(
                InvalidOperation,
                "command {index} of the command buffer has an argument that is not set"
            );
        }
        Ok(Command::Recorded(self.commands.clone()))
    }
}
