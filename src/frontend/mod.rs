//! The OpenCL C API. Each entry point decodes its arguments, calls core and encodes the answer.
//!
//! Entry points are ordinary functions under their C names. Their parameter types, from [`param`]
//! and [`handle`], can only be made from what an application passed, and hold the `unsafe` that
//! trusting it takes. [`border`] derives the `extern "C"` functions that [`dispatch`] lists.

#![expect(non_snake_case, reason = "entry points have their C names")]
#![expect(
    clippy::too_many_arguments,
    reason = "entry points have their C signatures"
)]

mod absent;
mod border;
mod buffer;
mod command_buffer;
mod context;
mod device;
mod dispatch;
mod enqueue;
mod event;
pub mod export;
mod handle;
mod image;
mod info;
mod kernel;
mod launch;
mod memory;
mod mutable;
mod param;
mod platform;
mod program;
mod queue;
mod record;
mod sampler;
mod svm;

/// What nearly every file of entry points needs.
mod prelude {
    pub(super) use std::ffi::{c_char, c_void};
    pub(super) use std::sync::Arc;

    pub(super) use opencl_sys::*;

    pub(super) use super::handle::{Handle, Held, Object, Raw, Ref};
    pub(super) use super::info::{unknown_query, Answer};
    pub(super) use super::param::{Callback, In, Out, UserData};
    pub(super) use crate::base::{bail, ensure, ErrorKind, Result};
    pub(super) use crate::core::{self};
}
