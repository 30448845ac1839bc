//! An OpenCL 3.1 state tracker over Gallium's pipe interface.
//!
//! OpenCL programs use it through the ICD loader. From Rust there are two ways in: the safe API at
//! this level runs kernels on any [`pipe::PipeScreen`], and [`export_icd!`] makes an ICD of one.
//!
//! ```
//! # use trefoil::{Context, Device, Local, Result};
//! fn scale(device: &Device, source: &str) -> Result<Vec<f32>> {
//!     let context = Context::new(&[device])?;
//!     let queue = context.queue(device)?;
//!     let data = context.buffer(&[1.0f32; 256])?;
//!     let program = context.build(source, "")?;
//!     let mut scale = program.kernel("scale")?.global([256]).local([64]);
//!     scale.run(&queue, (&data, 2.0f32, Local::<f32>(64)))?;
//!     queue.read(&data)
//! }
//! ```

#![warn(missing_docs)]

mod api;
mod base;
mod capture;
mod compiler;
mod core;
mod frontend;
#[cfg(feature = "tool")]
#[cfg_attr(
    not(feature = "mesa"),
    allow(unused, reason = "only Mesa's compiler makes its shaders")
)]
mod interpreter;
pub mod pipe;
mod settings;
mod spirv;
#[cfg(feature = "tool")]
pub mod tool;

pub use api::*;
pub use base::{Error, ErrorKind, Result};
#[doc(hidden)]
pub use frontend::export;
pub use settings::Settings;

#[cfg(all(doctest, feature = "tool"))]
#[doc = include_str!("../docs/how-to/rust.md")]
struct RustHowTo;

/// Opens the Mesa drivers that were linked in, as `RUSTICL_ENABLE` and `GALLIUM_DRIVER` choose
/// them: GPUs first, and llvmpipe last.
#[cfg(feature = "mesa")]
pub fn mesa_screens(settings: &Settings) -> Vec<std::sync::Arc<dyn pipe::PipeScreen>> {
    pipe::mesa::screens(settings, compiler::create)
}

/// Fails if `TREFOIL_QUIRKS` has a name that Mesa's drivers would ignore.
#[cfg(feature = "tool")]
fn check_quirk_switches() -> std::result::Result<(), String> {
    #[cfg(feature = "mesa")]
    pipe::mesa::quirks::check_switches(Settings::from_env())?;
    Ok(())
}

/// The quirks that any of Mesa's drivers can be given.
#[cfg(feature = "tool")]
fn harmless_quirks() -> Vec<&'static str> {
    #[cfg(feature = "mesa")]
    return pipe::mesa::quirks::harmless_names();
    #[cfg(not(feature = "mesa"))]
    Vec::new()
}

/// Mesa's driver for each device that may be there, whether or not its screen can be created.
#[cfg(feature = "tool")]
fn linked_drivers() -> Vec<String> {
    #[cfg(feature = "mesa")]
    return pipe::mesa::candidates();
    #[cfg(not(feature = "mesa"))]
    Vec::new()
}
