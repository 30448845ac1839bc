//! Mesa's pipe interface and compiler, and the C that `include/trefoil/` declares.

#![allow(warnings, clippy::all, reason = "generated code")]

include!(concat!(env!("OUT_DIR"), "/bindings.rs"));
