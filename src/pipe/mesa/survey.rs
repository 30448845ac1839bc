//! A driver's hooks and caps, gone through for `trefoil doctor`.

use std::ptr;

use mesa_sys as sys;

use super::quirks::Quirks;
use super::requirements::Gallium;
use super::screen::RawScreen;
use super::{context, hook};
use crate::pipe::ext::Survey;
use crate::pipe::features::FEATURES;

pub(super) fn examine(screen: &RawScreen, quirks: Quirks) -> Survey {
    let raw = screen.as_ptr();
    let flags = sys::PIPE_CONTEXT_COMPUTE_ONLY;
    // SAFETY: the hook takes plain values.
    let pipe = unsafe {
        (*raw).context_create.map_or(ptr::null_mut(), |create| {
            create(raw, ptr::null_mut(), flags)
        })
    };
    let survey = describe(Gallium {
        screen: &screen.snapshot(),
        // SAFETY: the context is null or ours alone, and is destroyed only after it has been read.
        context: unsafe { pipe.as_ref() },
        quirks,
    });
    if !pipe.is_null() {
        // SAFETY: nothing else has it.
        unsafe { hook!(pipe, destroy) };
    }
    survey
}

fn describe(gallium: Gallium<'_>) -> Survey {
    let mut survey = Survey {
        quirks: gallium.quirks.descriptions(),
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
    survey
        .missing
        .extend(context::missing(pipe).into_iter().map(String::from));
    if gallium.screen.caps.prefer_real_buffer_in_constbuf0 && pipe.const_uploader.is_null() {
        let problem = "prefer_real_buffer_in_constbuf0 is set, and const_uploader is null";
        survey.inconsistent.push(problem.into());
    }
    survey
}
