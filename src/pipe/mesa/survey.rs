//! A driver's hooks and caps, gone through for `trefoil doctor`, and its shaders' statistics.

use mesa_sys as sys;

use super::quirks::Quirks;
use super::requirements::Gallium;
use super::screen::RawScreen;
use super::{context, lowerings, shader, string, turns};
use crate::pipe::ext::Survey;
use crate::pipe::features::FEATURES;
use crate::pipe::{PipeError, PipeResult, Shader};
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

pub(super) fn statistics(screen: &RawScreen, shader: &Shader) -> PipeResult<Vec<String>> {
    let nir = shader::deserialize(screen, &shader.code, 0)?;
    let _turn = turns::take();
    // SAFETY: the call takes the shader, which was made for this screen. Its text is copied before
    // it is freed.
    unsafe {
        let raw = sys::trefoil_shader_statistics(screen.as_ptr(), nir.as_ptr(), shader.shared_size);
        if raw.is_null() {
            return Err(PipeError::OutOfMemory("context_create"));
        }
        let text = string(raw);
        sys::ralloc_free(raw.cast());
        Ok(text.lines().map(String::from).collect())
    }
}
