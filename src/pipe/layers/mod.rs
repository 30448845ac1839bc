//! Wrappers that have a driver's traits and sit on top of one.

mod trace;

use std::sync::Arc;

pub use trace::trace;

use super::PipeScreen;
use crate::Settings;

/// Puts the layers that `TREFOIL_LAYERS` names on a screen.
pub(crate) fn stack(mut screen: Arc<dyn PipeScreen>, settings: &Settings) -> Arc<dyn PipeScreen> {
    if settings.trace {
        screen = trace(screen, |line| eprintln!("{line}"));
    }
    screen
}
