//! The safe Rust API, for driver tests. It is a thin, typed skin over core.
//!
//! Arguments, sizes and owners are checked. Two things are not, as in OpenCL itself:
//!
//! - Commands of different queues that use one buffer race unless events order them, and then leave
//!   it with undefined contents.
//! - A kernel that runs on the host's cores, as under llvmpipe, is native code with no bounds
//!   checks, and can reach all of the process's memory.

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
