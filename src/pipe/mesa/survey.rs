//! A driver's hooks and caps, gone through for `trefoil doctor`, and its shaders' statistics.

use std::ptr::null_mut;

use mesa_sys as sys;

use super::quirks::Quirks;
use super::screen::RawScreen;
use super::{caps, context, hook, missing_hooks, shader, string};
use crate::pipe::ext::Survey;
use crate::pipe::features::FEATURES;
use crate::pipe::{PipeError, PipeResult, Shader};

pub(super) fn examine(raw: &RawScreen, quirks: Quirks) -> Survey {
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

    let missing = context::missing(pipe.as_ref(), raw);
    survey.missing.extend(missing.into_iter().map(String::from));
    let Some(pipe) = &pipe else {
        return survey;
    };
    let optional = missing_hooks!(pipe, "pipe_context", [get_device_reset_status]);
    survey.absent.extend(optional.map(String::from));
    if screen.caps.prefer_real_buffer_in_constbuf0 && pipe.const_uploader.is_null() {
        let problem = "prefer_real_buffer_in_constbuf0 is set, and const_uploader is null";
        survey.inconsistent.push(problem.into());
    }
    survey
}

/// What the driver tells shader-db as it compiles a shader.
pub(super) fn statistics(screen: &RawScreen, shader: &Shader) -> PipeResult<Vec<String>> {
    let nir = shader::deserialize(screen, &shader.code, 0)?.as_ptr();
    let flags = sys::PIPE_CONTEXT_COMPUTE_ONLY | sys::PIPE_CONTEXT_DEBUG;
    let template = sys::pipe_compute_state {
        ir_type: sys::PIPE_SHADER_IR_NIR,
        prog: nir.cast(),
        static_shared_mem: shader.shared_size,
    };
    let mut raw_text = null_mut();
    // SAFETY: the context is ours alone, and takes the shader, which was made for this screen. The
    // text outlives the context, and is copied before it is freed.
    unsafe {
        let pipe = hook!(screen.as_ptr(), context_create, null_mut(), flags);
        if pipe.is_null() {
            sys::ralloc_free(nir.cast());
            return Err(PipeError::OutOfMemory("context_create"));
        }
        let callback = sys::trefoil_shader_info_callback(&raw mut raw_text);
        if (*pipe).set_debug_callback.is_some() {
            hook!(pipe, set_debug_callback, &callback);
        }
        let state = hook!(pipe, create_compute_state, &template);
        if !state.is_null() {
            // Some drivers compile only when they have to answer this.
            if (*pipe).get_compute_state_info.is_some() {
                hook!(pipe, get_compute_state_info, state, &mut Default::default());
            }
            hook!(pipe, bind_compute_state, null_mut());
            hook!(pipe, delete_compute_state, state);
        }
        hook!(pipe, destroy);
        let text = string(raw_text);
        sys::ralloc_free(raw_text.cast());
        Ok(text.lines().map(String::from).collect())
    }
}
