//! Caps that contradict each other, or that fall short of what OpenCL promises applications.

use super::{Caps, Features};

/// A cap of images, and the minimum that OpenCL's full profile allows.
struct Minimum {
    name: &'static str,
    of: fn(&Caps) -> u32,
    least: u32,
}

macro_rules! minimums {
    ($($cap:ident: $least:literal,)*) => {
        &[$(Minimum { name: stringify!($cap), of: |caps| caps.$cap, least: $least },)*]
    };
}

const FULL_PROFILE_IMAGES: &[Minimum] = minimums! {
    max_texture_samplers: 16,
    max_sampler_views: 128,
    max_shader_images: 64,
    max_texture_2d_size: 16384,
    max_texture_3d_size: 2048,
    max_texture_array_layers: 2048,
    max_texel_buffer_elements: 65536,
};

impl Caps {
    /// What the device lacks of OpenCL's full profile.
    pub(crate) fn short_of_full_profile(&self) -> Vec<String> {
        let mut lacks = Vec::new();
        if !self.features.contains(Features::INT64) {
            lacks.push("pipe_caps::int64".into());
        }
        if self.max_local_size == 0 {
            lacks.push("pipe_compute_caps::max_local_size".into());
        }
        for Minimum { name, of, least } in FULL_PROFILE_IMAGES {
            if self.features.contains(Features::IMAGES) && of(self) < *least {
                lacks.push(format!("{name} of {least}"));
            }
        }
        lacks
    }

    pub(crate) fn is_embedded(&self) -> bool {
        !self.short_of_full_profile().is_empty()
    }

    /// Each problem, in Gallium's names. Caps that are absent are left to [`Caps::missing`].
    pub(crate) fn inconsistencies(&self) -> Vec<String> {
        let mut problems = self.block_inconsistencies();

        let allocation = self.max_mem_alloc_size;
        let global = self.max_global_size;
        if (1..allocation).contains(&global) {
            problems.push(format!(
                "max_mem_alloc_size, {allocation}, is over max_global_size, {global}"
            ));
        }
        if let size @ 1..1024 = self.max_local_size {
            problems.push(format!(
                "max_local_size is {size}, and OpenCL's minimum is 1024"
            ));
        }
        if let size @ ..512 = self.max_const_buffer0_size {
            problems.push(format!(
                "max_const_buffer0_size is {size}, too small for OpenCL's 256 bytes of arguments"
            ));
        }
        let pitch = self.linear_image_pitch_alignment;
        if pitch.count_ones() > 1 {
            problems.push(format!(
                "linear_image_pitch_alignment, {pitch}, is not a power of two"
            ));
        }
        let size = self.max_texture_2d_size;
        if self.features.contains(Features::IMAGES) && size < 2048 {
            problems.push(format!(
                "max_texture_2d_size is {size}, and OpenCL's minimum is 2048"
            ));
        }
        problems
    }

    fn block_inconsistencies(&self) -> Vec<String> {
        let mut problems = Vec::new();
        let threads = self.max_threads_per_block;
        let block = self.max_block_size;
        let limit = format!("max_threads_per_block, {threads}");

        if threads != 0 && block.iter().any(|&size| size > threads) {
            problems.push(format!(
                "max_block_size {block:?} has an axis longer than {limit}"
            ));
        }
        let volume = block
            .map(u64::from)
            .into_iter()
            .fold(1, u64::saturating_mul);
        if (1..threads.into()).contains(&volume) {
            problems.push(format!(
                "no block within max_block_size {block:?} reaches {limit}"
            ));
        }
        if self.max_subgroups > threads {
            problems.push(format!(
                "max_subgroups, {}, is over {limit}",
                self.max_subgroups
            ));
        }
        problems
    }
}
