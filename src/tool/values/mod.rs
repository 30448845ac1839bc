//! The values in a kernel's memory: their types, how they are written, and when two are equal.

pub mod accuracy;
pub mod contents;
pub mod element;
pub mod literal;
pub mod opcodes;
pub mod types;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, clap::Args, Serialize, Deserialize)]
pub struct Tolerance {
    /// How many units in the last place floats may differ by. Integers must be equal
    #[arg(long, value_name = "N", default_value_t = 16)]
    pub ulp: u64,
}
