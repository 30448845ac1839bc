//! The boundary with C, and the `unsafe` that it takes to trust an application.
//!
//! An entry point's parameter types can only be made from what the application passed. Those that
//! point into the application's memory have a `'call` lifetime, so neither they nor anything read
//! through them can outlive the call. One thing is left to each entry point: to give a pointer the
//! length, and a `void *` the type, that the specification gives it.

mod callback;
mod dispatch;
mod element;
mod entry;
mod handle;
mod info;
mod param;
mod pointer;
#[cfg(all(test, feature = "mesa"))]
mod tests;

pub(super) use callback::{Callback, Notify, UserData};
pub(super) use dispatch::{dispatched, DISPATCH};
pub(super) use element::{Element, MutableDispatchConfig};
pub(super) use entry::{creating, returning, Created, Void};
pub(super) use handle::{set_loader_data, Handle, Held, Object, Raw, Ref, Release, Unchecked};
pub(super) use info::{make_version, unknown_query, Answer};
pub(super) use pointer::{In, Out};
