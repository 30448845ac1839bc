//! Optional families of hooks.
//!
//! The released traits never gain a method that has no default. Instead each new family is a small
//! trait here, reached through one accessor whose default is `None`, which is Gallium's null hook.
//! Whatever depends on a family is decided from its accessor, never from [`Caps`](super::Caps), so
//! a layer that is older than the family hides it rather than claim it.

mod inventory;
mod survey;

pub use inventory::{Operation, ShaderInventory};
pub(crate) use survey::QuirkReport;
pub use survey::{ScreenSurvey, Survey};
