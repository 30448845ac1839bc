//! The state tracker itself: safe Rust with no Mesa type and no OpenCL handle.
//!
//! The application's mistakes are rejected here, when a [`Command`] is made. What reaches a queue
//! can fail only through the driver.

#![forbid(unsafe_code)]

mod address_space;
mod command;
mod context;
mod deferred;
mod device;
mod exec;
mod memory;
mod perf;
mod program;
mod queue;
mod recorder;

pub(crate) use crate::pipe::features::Named;
pub(crate) use address_space::{Usm, UsmKind};
pub(crate) use command::arguments::{Reach, Value};
pub(crate) use command::ndrange::RangeRequest;
pub(crate) use command::recording::{Recording, Step};
pub(crate) use command::{Command, Location, Strided};
pub(crate) use context::{Context, Hooks};
use deferred::DeferredDestroy;
pub(crate) use device::Device;
pub(crate) use memory::color::pack_color;
pub(crate) use memory::image::Image;
pub(crate) use memory::map::MapAccess;
pub(crate) use memory::{Contents, Memory};
use perf::slow_path;
pub(crate) use program::binary::{Binary, BinaryKind};
pub(crate) use program::device_kernel::DeviceKernel;
pub(crate) use program::kernel::{IndirectList, Kernel};
pub(crate) use program::{BuildStatus, Origin, Program};
pub(crate) use queue::event::{Event, Stage, Status};
pub(crate) use queue::semaphore::Semaphore;
pub(crate) use queue::{Queue, QueueOptions};

/// What the exit handler does.
fn shut_down() {
    queue::halt_workers();
    recorder::end_capture();
}
