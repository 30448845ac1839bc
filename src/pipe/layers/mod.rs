//! Wrappers that have a driver's traits and sit on top of one.
//! `docs/reference/layers.md` describes them.

#[macro_use]
mod forward;

mod fault;
mod trace;
mod unfenced;
mod validate;

use std::sync::Arc;

pub use trace::trace;

use super::PipeScreen;
use crate::settings::Settings;

/// Puts the layers that `TREFOIL_LAYERS` names on a screen. Faults look like the driver's to the
/// others, and a trace shows the state tracker's calls without those that validating adds.
pub(crate) fn stack(mut screen: Arc<dyn PipeScreen>, settings: &Settings) -> Arc<dyn PipeScreen> {
    if settings.fault {
        screen = fault::inject(screen, &settings.faults);
    }
    if settings.validate {
        screen = validate::validate(screen, |message| eprintln!("trefoil: {message}"));
    }
    if settings.trace {
        screen = trace::trace_to(screen, settings.trace_file.as_deref());
    }
    screen
}
