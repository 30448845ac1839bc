//! Until `compiler/nir/mod.rs` names the capability itself.

pub const CAPABILITY_GENERIC_POINTER: super::Capability = super::Capability::GenericPointer;
