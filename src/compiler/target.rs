//! Everything about a device that the compiler's results depend on.

use std::ptr::NonNull;
use std::sync::Arc;

use mesa_sys as sys;
use serde::{Deserialize, Serialize};

use crate::compiler::spirv;
use crate::pipe::features::FEATURES;
use crate::pipe::mesa::quirks::Quirks;
use crate::pipe::mesa::screen::RawScreen;
use crate::pipe::{Caps, Features};
use crate::settings::Lowerings;

const COMPUTE: usize = sys::MESA_SHADER_COMPUTE as usize;

/// NIR options that are the compiler's own, and never change.
struct OwnOptions(NonNull<sys::nir_shader_compiler_options>);

// SAFETY: the options are only read, and have no ralloc parent or child.
unsafe impl Send for OwnOptions {}
// SAFETY: as for `Send`.
unsafe impl Sync for OwnOptions {}

impl Drop for OwnOptions {
    fn drop(&mut self) {
        // SAFETY: `trefoil_nir_options` gave them, and the compiler's shaders are done with them.
        unsafe { sys::ralloc_free(self.0.as_ptr().cast()) }
    }
}

pub(super) struct Target {
    /// The driver's, or in a compile process its stand-in.
    pub screen: Arc<RawScreen>,
    /// In place of the screen's, if there are lowerings.
    options: Option<OwnOptions>,
    pub facts: Facts,
}

/// All of these go into the disk cache's key, so a new field needs no other step.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Facts {
    lowerings: Lowerings,
    pub max_globals: u32,
    /// With the next two, this stands for the screen's caps, NIR options and `finalize_nir`.
    name: String,
    driver_uuid: Option<[u8; 16]>,
    driver_key: sys::cache_key,
    pub address_bits: u32,
    max_threads_per_block: u32,
    subgroup_sizes: u32,
    max_private_size: u32,
    arithmetic: spirv::Arithmetic,
    float_denormals: bool,
    adds_floats_atomically: bool,
    quirks: Quirks,
}

impl OwnOptions {
    fn new(screen: &RawScreen, lowerings: Lowerings) -> Option<Self> {
        // SAFETY: the screen is alive.
        let options = unsafe { sys::trefoil_nir_options(screen.as_ptr(), lowerings.bits()) };
        NonNull::new(options.cast_mut()).map(Self)
    }
}

fn nir_options(
    screen: &RawScreen,
    own: &Option<OwnOptions>,
) -> *const sys::nir_shader_compiler_options {
    match own {
        Some(OwnOptions(options)) => options.as_ptr(),
        // SAFETY: the screen is alive.
        None => unsafe { (*screen.as_ptr()).nir_options[COMPUTE] },
    }
}

impl Target {
    /// Nothing else may use the screen yet, since this may replace its NIR options.
    pub fn new(screen: Arc<RawScreen>, caps: &Caps, quirks: Quirks) -> Self {
        let raw = screen.as_ptr();
        if quirks.sets_lower_ffma_needlessly {
            // SAFETY: the screen is alive and has options, which no other thread reads.
            unsafe { sys::trefoil_keep_fma(raw) };
        }
        let options = OwnOptions::new(&screen, caps.lowerings);
        // SAFETY: the options are null or alive.
        let fuses = |bits| unsafe { sys::trefoil_fuses(nir_options(&screen, &options), bits) };
        let arithmetic = spirv::Arithmetic {
            fuses_halves: fuses(16),
            fuses_floats: fuses(32),
            fuses_doubles: fuses(64),
            has_denormals_and_doubles: caps.floats.denormals
                && caps.features.contains(Features::FP64),
        };
        // SAFETY: the screen is alive.
        let subgroup_sizes = unsafe { (*raw).compute_caps.subgroup_sizes };
        // SAFETY: the screen is alive.
        let claims_float_atomics = unsafe { (*raw).caps.image_atomic_float_add };
        // SAFETY: the function takes plain values.
        let max_private_size = unsafe {
            sys::trefoil_max_private_size(
                quirks.private_memory_on_stack,
                quirks.large_private_memory_on_heap,
                subgroup_sizes,
            )
        };

        let facts = Facts {
            lowerings: caps.lowerings,
            max_globals: caps.max_globals,
            name: caps.name.clone(),
            driver_uuid: caps.driver_uuid,
            driver_key: super::cache::DiskCache::driver_key(&screen),
            address_bits: caps.abi.address_bits,
            max_threads_per_block: caps.max_threads_per_block,
            subgroup_sizes,
            max_private_size,
            arithmetic,
            float_denormals: caps.floats.denormals,
            adds_floats_atomically: claims_float_atomics
                && !quirks.mistypes_float_atomics
                && !quirks.lacks_float_instructions,
            quirks,
        };
        Self::with_facts(screen, facts)
    }

    pub fn with_facts(screen: Arc<RawScreen>, facts: Facts) -> Self {
        Self {
            options: OwnOptions::new(&screen, facts.lowerings),
            screen,
            facts,
        }
    }

    pub fn for_spirv(&self) -> spirv::Target {
        spirv::Target {
            address_bits: self.facts.address_bits,
            max_threads_per_block: self.facts.max_threads_per_block,
            arithmetic: self.facts.arithmetic,
        }
    }

    /// Calls `work` with the target as the NIR passes see it.
    pub fn for_nir<T>(&self, work: impl FnOnce(&sys::trefoil_target) -> T) -> T {
        // Those of every row: core refuses what a device lacks, and libclc declares more.
        let capabilities: Vec<u32> = FEATURES
            .iter()
            .flat_map(|feature| feature.spirv_capabilities)
            .map(|&capability| capability as u32)
            .collect();
        let facts = &self.facts;
        work(&sys::trefoil_target {
            screen: self.screen.as_ptr(),
            lower: facts.lowerings.bits(),
            options: nir_options(&self.screen, &self.options),
            address_bits: facts.address_bits,
            spirv_capabilities: capabilities.as_ptr(),
            num_spirv_capabilities: capabilities.len() as u32,
            max_private_size: facts.max_private_size,
            float_denormals: facts.float_denormals,
            adds_floats_atomically: facts.adds_floats_atomically,
            quirks: *facts.quirks,
        })
    }
}
