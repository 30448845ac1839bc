//! The worker's side of shrinking a kernel: it makes each edit, and has the driver try the result.

use serde::{Deserialize, Serialize};

use super::candidate::{Candidate, Finding, Role};
use super::intercepted::Intercepted;
use super::judge::Recording;
use crate::base::child::Channel;
use crate::base::crash::flush_c_streams;
use crate::capture::Reader;
use crate::compiler::debugger::Edit;
use crate::tool::drivers::Drivers;
use crate::tool::Result;

/// How closely the driver is watched.
#[derive(Clone, Serialize, Deserialize)]
pub enum Watch {
    Dense,
    Sparse,
    /// It is not run at all.
    Not,
    /// It is not run, and the interpreter repeats what it did in an earlier attempt.
    Recorded(Recording),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Attempt {
    pub edits: Vec<Edit>,
    pub watch: Watch,
    /// Whether it is worth running only with fewer instructions.
    pub must_shrink: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Gets an `Option<Kernel>`, and then a [`Finding`] if there was one.
    Try(Attempt),
    /// Goes on from the last attempt.
    Accept,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Kernel {
    pub roles: Vec<Role>,
    /// Empty if it is too long to be worth reading.
    pub text: String,
}

const LONGEST_SHOWN: usize = 200;

/// The edited kernel, unless it is no use or no longer defined.
fn candidate<'a>(
    current: &Candidate<'a>,
    attempt: &Attempt,
    may_race: bool,
) -> Option<Candidate<'a>> {
    let mut edited = current.edited(&attempt.edits)?;
    let is_smaller = edited.roles().len() < current.roles().len();
    let is_usable = (is_smaller || !attempt.must_shrink)
        && matches!(edited.dry_run(), Finding::Right)
        && (may_race || !edited.has_race());
    is_usable.then_some(edited)
}

/// First says how many times the case calls `launch_grid`, once it has set up one of those.
pub fn serve(
    drivers: Drivers,
    driver: &str,
    piece: usize,
    reader: &mut Reader,
    parent: &Channel,
) -> Result<()> {
    let intercepted = Intercepted::play(drivers, driver, reader)?;
    let (mut state, launch, case) = intercepted.set_up(piece)?;
    let mut current = Candidate::new(case, &launch, state.workspace_size as usize);
    if let Finding::Undefined(reason) = current.dry_run() {
        fail!("its result cannot be worked out:\n{reason}");
    }
    let mut may_race = current.has_race();
    parent.send(&Ok::<usize, String>(intercepted.pieces()))?;

    let mut latest = None;
    loop {
        let Request::Try(attempt) = parent.receive()? else {
            current = latest.take().ok_or("there is nothing to accept")?;
            continue;
        };
        latest = candidate(&current, &attempt, may_race);
        parent.send(&latest.as_ref().map(|it| {
            let roles = it.roles();
            let text = (roles.len() <= LONGEST_SHOWN).then(|| it.case.print());
            let text = text.unwrap_or_default();
            Kernel { roles, text }
        }))?;
        let Some(latest) = &mut latest else {
            continue;
        };
        let mut finding = match &attempt.watch {
            Watch::Not => Finding::Right,
            Watch::Recorded(recording) => {
                latest.repeat(recording);
                may_race |= recording.has_race;
                Finding::Right
            }
            watch => latest
                .examine(matches!(watch, Watch::Sparse), &mut state)
                .unwrap_or_else(|error| Finding::Undefined(error.to_string())),
        };
        // With the driver's values, a race may show that the dry run did not.
        may_race |= latest.has_race() && attempt.edits.is_empty();
        if latest.has_race() && !may_race {
            finding = Finding::Undefined("it has a race".into());
        }
        flush_c_streams();
        parent.send(&finding)?;
    }
}
