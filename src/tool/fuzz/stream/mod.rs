//! Random streams of launches and transfers, and a model of what they must leave in memory.
//!
//! A stream is plain data, and stays valid when any of its commands is taken out: an object is
//! created when a command first names it, and wait lists are worked out as the stream runs. Each
//! command waits for those that it conflicts with, so every order that the events allow gives the
//! result of running them one by one.

mod commands;
mod devices;
mod generate;
mod model;
mod print;
mod program;
mod run;
mod shrink;
mod source;
mod theme;

pub(in crate::tool) use commands::Stream;
pub(in crate::tool) use devices::{Devices, Limits};
pub(in crate::tool) use run::Error;
pub(in crate::tool) use theme::{Theme, THEMES};
