//! Caps that contradict each other, or that fall short of what OpenCL promises applications.

use super::{Caps, Features};

impl Caps {
    /// Each problem, in Gallium's names. Caps that are missing altogether are left to [`Caps::missing`].
    pub(crate) fn inconsistencies(&self) -> Vec<String> {
        let Self {
            max_threads_per_block: threads,
            max_block_size: block,
            max_subgroups,
            ..
        } = *self;
        let Self {
            max_mem_alloc_size: allocation,
            max_global_size: global,
            max_local_size: local,
            ..
        } = *self;
        let Self {
            max_const_buffer0_size: blob,
            linear_image_pitch_alignment: pitch,
            ..
        } = *self;
        let volume = block
            .iter()
            .fold(1, |items: u64, &size| items.saturating_mul(size.into()));
        let problems = [
            (
                block.iter().any(|&size| size > threads) && threads != 0,
                format!("max_block_size {block:?} has an axis longer than max_threads_per_block, {threads}"),
            ),
            (
                (1..threads.into()).contains(&volume),
                format!("no block within max_block_size {block:?} reaches max_threads_per_block, {threads}"),
            ),
            (
                max_subgroups > threads,
                format!("max_subgroups, {max_subgroups}, is over max_threads_per_block, {threads}"),
            ),
            (
                (1..allocation).contains(&global),
                format!("max_mem_alloc_size, {allocation}, is over max_global_size, {global}"),
            ),
            (local < 1024, format!("max_local_size is {local}, and OpenCL's least is 1024")),
            (blob < 512, format!("max_const_buffer0_size is {blob}, too small for OpenCL's 256 bytes of arguments")),
            (pitch.count_ones() > 1, format!("linear_image_pitch_alignment, {pitch}, is not a power of two")),
            (
                self.features.contains(Features::IMAGES) && self.max_texture_2d_size < 2048,
                format!("max_texture_2d_size is {}, and OpenCL's least is 2048", self.max_texture_2d_size),
            ),
        ];
        problems
            .into_iter()
            .filter_map(|(found, text)| found.then_some(text))
            .collect()
    }
}
