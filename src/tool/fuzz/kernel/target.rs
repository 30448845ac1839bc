//! What kernels may use on a device.

use serde::{Deserialize, Serialize};

use super::images::{self, Kind};
use super::types::{Base, Type};
use crate::pipe::{Access, Features};
use crate::settings::Lowerings;
use crate::Device;

#[derive(Clone, Serialize, Deserialize)]
pub(in crate::tool) struct Target {
    features: u64,
    /// Of `float`. Halves never need have denormals, and doubles always do.
    pub(super) has_denormals: bool,
    pub(super) has_fused_fma: bool,
    pub(super) has_exact_div_sqrt: bool,
    /// Without it, each private array costs a selection for each of its elements at each access.
    pub(super) has_scratch: bool,
    pub(super) max_block_size: [usize; 3],
    pub(super) max_threads: usize,
    pub(super) max_local_size: usize,
    pub(super) least_subgroup_size: u32,
    pub(super) readable_images: Vec<Kind>,
    pub(super) has_canvas: bool,
    /// No frontend can lift the limit that `tests/kernels/known/many_iterations.cl` shows.
    pub(super) most_iterations: usize,
}

impl Target {
    pub fn of(device: &Device) -> Self {
        let caps = device.caps();
        let supports = |kind: Kind, access| {
            let target = kind.shape().target;
            device.0.supports_format(kind.format(), target, access)
        };
        Self {
            features: caps.features.bits(),
            has_denormals: caps.floats.denormals,
            has_fused_fma: caps.floats.fused,
            has_exact_div_sqrt: caps.floats.exact_div_sqrt,
            has_scratch: !caps.lowerings.contains(Lowerings::SCRATCH),
            max_block_size: caps.max_block_size.map(|size| size as usize),
            max_threads: caps.max_threads_per_block as usize,
            max_local_size: caps.max_local_size as usize,
            least_subgroup_size: caps.subgroup_sizes & caps.subgroup_sizes.wrapping_neg(),
            readable_images: Vec::from_iter(Kind::all().filter(|&it| supports(it, Access::Read))),
            has_canvas: supports(images::CANVAS, Access::Write),
            most_iterations: if caps.driver == "virgl" {
                65_000
            } else {
                usize::MAX
            },
        }
    }

    /// A device that has everything that the generator can use.
    pub fn full() -> Self {
        Self {
            features: Features::all().bits(),
            has_denormals: true,
            has_fused_fma: true,
            has_exact_div_sqrt: true,
            has_scratch: true,
            max_block_size: [1024; 3],
            max_threads: 1024,
            max_local_size: 32 << 10,
            least_subgroup_size: 8,
            readable_images: Kind::all().collect(),
            has_canvas: true,
            most_iterations: usize::MAX,
        }
    }

    pub(super) fn has(&self, features: Features) -> bool {
        Features::from_bits_retain(self.features).contains(features)
    }

    pub(super) fn has_type(&self, ty: Type) -> bool {
        match (ty.base, ty.bits) {
            (Base::Bool, 1) | (Base::Int, 8 | 16 | 32) | (Base::Float, 32) => true,
            (Base::Int, 64) => self.has(Features::INT64),
            (Base::Float, 16) => self.has(Features::FP16),
            (Base::Float, 64) => self.has(Features::FP64 | Features::INT64),
            _ => false,
        }
    }

    pub(super) fn keeps_denormals(&self, bits: u32) -> bool {
        bits == 64 || bits == 32 && self.has_denormals
    }
}
