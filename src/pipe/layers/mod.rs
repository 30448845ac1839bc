//! Wrappers that have a driver's traits and sit on top of one.

mod trace;

pub use trace::trace;
