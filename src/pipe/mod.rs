//! The interface between the state tracker and a driver.
//!
//! [`PipeScreen`], [`PipeContext`] and [`Compiler`] have Gallium's names and, unless their
//! documentation says otherwise, Gallium's contracts. Required hooks have no defaults, so that a
//! layer cannot forget to forward one.
//! Mesa's drivers implement the traits through a thin wrapper. A driver written in Rust implements
//! them directly, as `examples/rust_driver.rs` does.

mod caps;
mod compiler;
mod consistency;
mod context;
pub mod ext;
pub(crate) mod features;
mod format;
mod handle;
pub mod layers;
mod layout;
#[cfg(feature = "mesa")]
pub(crate) mod mesa;
pub(crate) mod mirror;
mod screen;
mod signature;

pub use caps::{Abi, ByteOrder, Caps};
pub use compiler::{Compiler, Launches, Module, PrintfFormat, Shader, Source, Variant};
pub use context::{
    Addressing, Barrier, ComputeStateInfo, ConstantBuffer, GridInfo, Mapping, PipeContext, Region,
    Sampler, View, Window,
};
pub use features::Features;
pub use format::{ChannelOrder, ChannelType, Format};
pub use handle::{ComputeState, Fence, Query, Resource, SamplerState, SamplerView};
pub(crate) use layout::describe as describe_input;
pub use layout::{Encoding, Global, Input, Layout, SamplerSource, Slot, Usage};
pub use screen::{Bind, PipeScreen, Priority, ResourceTemplate, Target};
pub use signature::{
    Access, Arg, ArgKind, Component, Extension, Qualifiers, Signature, ValueClass, ValueType,
};

pub use crate::base::HostMemory;
use crate::base::{Error, ErrorKind};
pub use crate::settings::DeviceType;
pub use crate::spirv::Spirv;

/// Why a driver could not do what it was asked.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PipeError {
    /// The named hook could not allocate.
    OutOfMemory(&'static str),
    /// The device was reset; nothing on it will work again.
    DeviceLost,
    /// Any other failure, with its reason.
    Failed(String),
}

impl std::fmt::Display for PipeError {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::OutOfMemory(hook) => write!(f, "the driver's {hook} could not allocate"),
            Self::DeviceLost => f.write_str("the device was lost"),
            Self::Failed(reason) => f.write_str(reason),
        }
    }
}

impl std::error::Error for PipeError {}

impl From<PipeError> for Error {
    fn from(error: PipeError) -> Self {
        Self::new(ErrorKind::OutOfResources, error.to_string())
    }
}

/// The result of a driver's hook.
pub type PipeResult<T> = Result<T, PipeError>;

/// Fails for whatever needs a driver that the process's exit has shut down.
pub(crate) fn check_running() -> PipeResult<()> {
    if crate::base::exit::has_begun() {
        let reason = "the process is exiting, and the driver has been shut down";
        return Err(PipeError::Failed(reason.into()));
    }
    Ok(())
}
