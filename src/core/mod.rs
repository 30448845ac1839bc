//! The state tracker itself: safe Rust with no Mesa type and no OpenCL handle.
//!
//! The application's mistakes are rejected here, when a [`Command`] is made. What reaches a queue
//! can fail only through the driver.

#![forbid(unsafe_code)]

mod arguments;
mod binary;
mod blob;
mod code;
mod color;
mod command;
mod context;
mod device;
mod error;
mod event;
mod exec;
mod extensions;
mod globals;
mod image;
mod kernel;
mod map;
mod memory;
mod ndrange;
mod options;
mod printf;
mod program;
mod queue;
mod recording;
mod storage;

pub(crate) use arguments::Value;
pub(crate) use binary::{Binary, BinaryKind};
pub(crate) use code::Code;
pub(crate) use color::pack_color;
pub(crate) use command::{Command, Location, Strided};
pub(crate) use context::{Context, Hooks};
pub(crate) use device::Device;
pub(crate) use error::{bail, ensure};
pub use error::{Error, ErrorKind, Result};
pub(crate) use event::{Event, Stage, Status};
pub(crate) use exec::end_capture;
pub(crate) use extensions::Named;
pub(crate) use image::Image;
pub(crate) use kernel::Kernel;
pub(crate) use map::MapAccess;
pub(crate) use memory::{Contents, Memory};
pub(crate) use ndrange::RangeRequest;
pub(crate) use program::{BuildStatus, Origin, Program};
pub(crate) use queue::{halt_workers, Queue, QueueOptions};
pub(crate) use recording::{Recording, Step};
