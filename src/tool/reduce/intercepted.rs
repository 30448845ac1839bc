//! Playing a case up to its launch, to get the shaders and the state that the driver would get.

use std::sync::Arc;

use super::launch_state::LaunchState;
use crate::base::sync::Lock;
use crate::capture::{Reader, Record};
use crate::compiler::debugger::{Debugger, TestCase};
use crate::interpreter::Launch;
use crate::pipe::PipeScreen;
use crate::tool::drivers::Drivers;
use crate::tool::intercept::{intercept, Notes};
use crate::tool::replay::arithmetic::Arithmetic;
use crate::tool::replay::player::Player;
use crate::tool::Result;
use crate::Settings;

pub struct Intercepted {
    screen: Arc<dyn PipeScreen>,
    debugger: Debugger,
    notes: Notes,
    /// It owns the objects that the launch has bound.
    _player: Player,
}

impl Intercepted {
    pub fn play(drivers: Drivers, driver: &str, reader: &mut Reader) -> Result<Self> {
        let settings = Settings {
            strict: true,
            ..Drivers::settings(Some(driver))?
        };
        let screen = drivers.screen(&settings)?;
        let Some(debugger) = Debugger::of(screen.compiler(), &settings) else {
            fail!("the driver's compiler is not Trefoil's");
        };
        let (device, notes) = intercept(&screen, &settings, Some(debugger.compiler.clone()))?;
        let mut player = Player::new(device, Arithmetic::AsBuilt)?;
        while let Some(record) = reader.next()? {
            player.define(&record, reader)?;
            player.transfer(&record, reader)?;
            if let Record::Launch(launch) = record {
                let prepared = player.prepare(&launch)?;
                player.launch(&prepared)?;
                let notes = std::mem::take(&mut *notes.locked());
                return Ok(Self {
                    screen,
                    debugger,
                    notes,
                    _player: player,
                });
            }
        }
        fail!("it has no launch")
    }

    /// How many times the launch calls `launch_grid`.
    pub fn pieces(&self) -> usize {
        self.notes.launches.len()
    }

    /// One of those calls, for the driver and for the interpreter.
    pub fn set_up(&self, piece: usize) -> Result<(LaunchState, Launch, TestCase)> {
        let (state, launch) =
            LaunchState::new(self.screen.clone(), &self.debugger, &self.notes, piece)?;
        let (bound, _) = &self.notes.launches[piece];
        let (shader, _) = bound.shader.as_ref().ok_or("no kernel is bound")?;
        let case = self.debugger.test_case(shader, &launch)?;
        Ok((state, launch, case))
    }
}
