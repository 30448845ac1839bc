//! A driver's hooks and caps, gone through for `trefoil doctor`.

use super::quirks::Quirks;
use super::requirements::Gallium;
use super::screen::RawScreen;
use super::{context, lowerings};
use crate::pipe::ext::Survey;
use crate::pipe::features::FEATURES;
use crate::settings::Lowerings;

pub(super) fn examine(screen: &RawScreen, quirks: Quirks) -> Survey {
    let hooks = screen.context_hooks();
    let gallium = Gallium {
        screen: &screen.snapshot(),
        context: hooks.as_ref(),
        quirks,
    };
    describe(gallium, screen.lowerings())
}

fn describe(gallium: Gallium<'_>, lowerings: Lowerings) -> Survey {
    let mut survey = Survey {
        quirks: gallium.quirks.descriptions(),
        supplied: lowerings::descriptions(lowerings),
        ..Survey::default()
    };
    for feature in FEATURES {
        let names = feature.needs.iter().chain(feature.hooks);
        survey.absent.extend(
            names
                .filter(|name| !gallium.has(name))
                .map(|&name| name.into()),
        );
    }

    let Some(pipe) = gallium.context else {
        let context = "a context from pipe_screen::context_create with PIPE_CONTEXT_COMPUTE_ONLY";
        survey.missing.push(context.into());
        return survey;
    };
    survey.missing.extend(
        context::missing(pipe, lowerings)
            .into_iter()
            .map(String::from),
    );
    if gallium.screen.caps.prefer_real_buffer_in_constbuf0 && pipe.const_uploader.is_null() {
        let problem = "prefer_real_buffer_in_constbuf0 is set, and const_uploader is null";
        survey.inconsistent.push(problem.into());
    }
    survey
}
