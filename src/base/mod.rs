//! Utilities for every other module, which know nothing of OpenCL's objects or of Gallium.

pub(crate) mod bulk;
pub(crate) mod call;
pub(crate) mod child;
#[cfg_attr(
    not(all(feature = "mesa", feature = "tool")),
    allow(dead_code, reason = "it joins Mesa's build to the command")
)]
pub(crate) mod coverage;
pub(crate) mod crash;
mod error;
pub(crate) mod exit;
pub(crate) mod fenv;
#[cfg(test)]
pub(crate) mod generated;
mod host;
pub(crate) mod pages;
pub(crate) mod rlimit;
#[cfg(test)]
pub(crate) mod seeded;
pub(crate) mod stack;
pub(crate) mod sync;

pub(crate) use error::{bail, ensure};
pub use error::{Error, ErrorKind, Result};
pub(crate) use host::AllocationWatch;
pub use host::HostMemory;
