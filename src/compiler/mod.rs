//! From OpenCL C or SPIR-V to the NIR that Mesa's drivers take.
//! `docs/internals/compiler.md` has the stages.

#[cfg(feature = "mesa")]
mod cache;
#[cfg(feature = "mesa")]
mod clang;
#[cfg(all(feature = "mesa", feature = "tool"))]
pub(crate) mod debugger;
#[cfg(feature = "mesa")]
mod describe;
#[cfg(feature = "mesa")]
mod dump;
#[cfg(feature = "mesa")]
mod includes;
#[cfg(feature = "mesa")]
mod link;
#[cfg(feature = "mesa")]
mod mesa;
#[cfg(feature = "mesa")]
mod nir;
#[cfg(feature = "mesa")]
mod operands;
#[cfg(feature = "mesa")]
mod process;
#[cfg_attr(
    not(feature = "mesa"),
    allow(unused, reason = "only the unit tests run these without Mesa")
)]
mod spirv;
#[cfg(feature = "mesa")]
mod stages;
#[cfg(feature = "mesa")]
mod target;

#[cfg(feature = "mesa")]
pub(crate) use mesa::create;
#[cfg(all(feature = "mesa", feature = "tool"))]
pub(crate) use mesa::MesaCompiler;
