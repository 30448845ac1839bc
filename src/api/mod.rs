//! The safe Rust API, for driver tests. It is a thin, typed skin over core.
//!
//! Safe means that Trefoil's own code cannot be misused. A kernel that runs on the host's cores, as
//! under llvmpipe, is native code with no bounds checks.

mod arguments;
mod context;
mod launch;
mod memory;
mod queue;

pub use arguments::{Argument, Arguments, Bytes, Local, Null, Scalar};
pub use context::{Context, Device, Program};
pub use launch::Kernel;
pub use memory::{Buffer, Image};
pub use queue::{Event, Queue};
