//! Asking whether a launch's kernel explains a failure, before a driver is blamed for it.

use std::path::Path;

use super::extract::{self, Moment};
use super::shrink::Search;
use super::Excuse;
use crate::capture::Arg;
use crate::spirv::Spirv;
use crate::tool::diff::sides::Sides;
use crate::tool::replay::case::Case;
use crate::tool::replay::job::Task;
use crate::tool::replay::protocol::{follow, Failure, Fault, FaultKind, Message, Symptom};
use crate::tool::replay::uses::Uses;
use crate::tool::Result;

fn find_fault(case: &Path, sides: &Sides) -> Result<Option<Fault>> {
    let driver = sides.linked_driver().into();
    let mut found = None;
    follow(
        case,
        Task::Inspect { driver },
        sides.timeout,
        &[],
        |_, message| {
            if let Message::Fault(fault) = message {
                found = Some(fault);
            }
            true
        },
    )?;
    Ok(found)
}

/// Something that a launch uses, in which correct devices may differ by any amount.
fn left_to_the_device(case: &Case) -> Result<Option<&'static str>> {
    let uses = Uses::of(&Spirv::from_bytes(&case.spirv)?, &case.signature.name);
    let is_linear = |arg: &Arg| matches!(arg, Arg::Sampler { linear: true, .. });
    Ok(if uses.subgroups {
        Some("the size of sub-groups")
    } else if uses.atomics {
        Some("the order of atomics")
    } else if uses.linear_filter || case.launch.args.iter().any(is_linear) {
        Some("the precision of linear filtering")
    } else {
        None
    })
}

/// There is no failure if the reference has crashed, or differs from itself.
pub fn excuse(
    file: &Path,
    sides: &Sides,
    launch: u64,
    failure: Option<&Failure>,
) -> Result<Option<Excuse>> {
    let case = extract::case(file, sides, launch, Moment::Before)?;
    let saved = tempfile::NamedTempFile::new()?;
    case.save(saved.path())?;
    let fault = find_fault(saved.path(), sides)?;
    let Some(Failure { step, symptom, .. }) = failure else {
        return Ok(fault.map(|fault| Excuse::Fault(fault.text)));
    };

    let shows_bug = || Search::shows_bug(saved.path(), &sides.driver, sides.timeout);
    Ok(match (fault, symptom) {
        (_, Symptom::Error) => None,
        (Some(Fault { text, kind }), _)
            if kind == FaultKind::BadWrite
                || kind == FaultKind::BadRead && step.current_launch().is_some() =>
        {
            Some(Excuse::Fault(text))
        }
        // A harmless race must not hide a bug of the driver's.
        (Some(Fault { text, .. }), Symptom::WrongLaunch) => match shows_bug() {
            Some(true) => None,
            Some(false) => Some(Excuse::Fault(text)),
            None => Some(Excuse::Doubt(text)),
        },
        (None, Symptom::WrongLaunch) => left_to_the_device(&case)?
            .filter(|_| shows_bug() != Some(true))
            .map(|what| Excuse::Doubt(format!("its result may depend on {what}"))),
        _ => None,
    })
}
