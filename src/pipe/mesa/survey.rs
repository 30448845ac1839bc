//! A driver's hooks and caps, gone through for `trefoil doctor`, and its shaders' statistics.

use mesa_sys as sys;

use super::quirks::Quirks;
use super::screen::RawScreen;
use super::{caps, context, missing_hooks, shader, string, turns};
use crate::pipe::ext::Survey;
use crate::pipe::features::FEATURES;
use crate::pipe::{PipeError, PipeResult, Shader};

pub(super) fn examine(raw: &RawScreen, quirks: Quirks) -> Survey {
    let lowerings = raw.lowerings();
    let screen = caps::corrected(raw, quirks);
    let pipe = raw.context_hooks();
    let members = FEATURES
        .iter()
        .flat_map(|row| row.members().chain(row.hooks));
    let absent = members.filter(|member| !(member.is_present)(&screen, pipe.as_ref()));
    let mut survey = Survey {
        absent: absent.map(|member| member.name.into()).collect(),
        quirks: quirks.reports(),
        ..Survey::default()
    };

    let Some(pipe) = &pipe else {
        let context = "a context from pipe_screen::context_create with PIPE_CONTEXT_COMPUTE_ONLY";
        survey.missing.push(context.into());
        return survey;
    };
    survey.missing.extend(
        context::missing(pipe, lowerings)
            .into_iter()
            .map(String::from),
    );
    let optional = missing_hooks!(pipe, "pipe_context", [get_device_reset_status]);
    survey.absent.extend(optional.map(String::from));
    if screen.caps.prefer_real_buffer_in_constbuf0 && pipe.const_uploader.is_null() {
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
