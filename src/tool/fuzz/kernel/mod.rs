//! Random, well-defined kernels, and a model of what they must give.
//!
//! `generate` makes a [`Kernel`] of the parts in `tree`. `print` writes that as OpenCL C, which a
//! [`Case`] runs on a device, and `compare` holds the results against those of `model`. What an
//! opcode or a built-in function is in OpenCL C, and what it gives, is one row of a table that they
//! all read. `docs/reference/generators.md` says what the kernels contain.

mod atomics;
mod case;
mod collectives;
mod compare;
mod floats;
mod generate;
mod images;
mod memory;
mod model;
mod opcodes;
mod print;
mod range;
mod shrink;
mod target;
#[cfg(test)]
mod tests;
mod tree;
mod types;

pub(in crate::tool) use case::{Case, Results};
pub(in crate::tool) use generate::{Theme, THEMES};
pub(in crate::tool) use target::Target;
pub(in crate::tool) use tree::Kernel;
