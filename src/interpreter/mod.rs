//! An interpreter for compute shaders, with no Mesa in it.
//!
//! A [`Machine`] runs one [`Launch`] of a [`Shader`], which is a copy of NIR as plain data. It only
//! executes, and nothing that a shader does can crash it: a load that is out of bounds gives zero,
//! and such a store is dropped. Whatever judges a run is an [`Observer`] of its events, such as
//! [`Bounds`], [`Unset`] and [`Races`].
//!
//! An event names an instruction by its position in the shader. Whoever made the copy can take a
//! position back to NIR's instruction, for its text or its debug information.

#![forbid(unsafe_code)]

mod machine;
mod memory;
mod observers;
mod shader;
mod subgroups;
#[cfg(test)]
mod tests;

pub use machine::{Launch, Machine, Stop};
pub use memory::{Access, Buffer, Place, Region};
pub use observers::{Bounds, Races, Unset};
pub use shader::*;

/// Receives the events of a run.
pub trait Observer {
    /// Shared and private memory are new, and so is all memory if this is the first workgroup.
    fn workgroup_started(&mut self, _: &Machine) {}

    /// One invocation has loaded, stored or atomically changed one component.
    fn accessed(&mut self, _: &Machine, _: &Access) {}

    /// The active lanes have executed the instruction at a position. The observer may replace its
    /// results, and the run goes on from those.
    fn executed(&mut self, _: &mut Machine, _position: usize) {}

    /// Whether to stop the run. It is asked after each instruction.
    fn is_done(&self) -> bool {
        false
    }
}
