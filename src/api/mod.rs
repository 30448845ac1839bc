//! The safe Rust API, for driver tests. It is a thin, typed layer over core.
//!
//! Arguments, sizes and owners are checked. As in OpenCL itself, two things are not, and either can
//! cause undefined behaviour:
//!
//! - Commands of different queues that use one buffer race, unless events order them.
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
