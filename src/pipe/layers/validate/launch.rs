//! What is bound to a context, and the checks before and after a launch.

use std::sync::Arc;

use super::resource::Tracked;
use super::rule::{require, Rule};
use super::Shared;
use crate::pipe::*;

/// Objects are known by the numbers that their context gave them.
#[derive(Default)]
pub(super) struct Bound {
    /// With its shader and its static shared memory.
    pub state: Option<(u64, Arc<Shader>, u32)>,
    pub samplers: Vec<u64>,
    pub views: Vec<(u64, Resource)>,
    pub images: Vec<(Resource, Access)>,
    /// Each with the offset that its handle came with.
    pub globals: Vec<(Resource, u64)>,
    pub blob: Vec<u8>,
    /// The images that launches have written since the last barrier.
    pub written: Vec<Resource>,
    /// Whether there has been a launch since the last barrier, with the images that are bound.
    pub launched: bool,
}

impl Bound {
    pub fn check_launch(&self, shared: &Shared, info: &GridInfo) -> PipeResult<()> {
        let (report, caps) = (&shared.report, shared.screen.caps());
        let Some((_, shader, static_shared)) = &self.state else {
            return report.broken(
                Rule::Order,
                format_args!("launch_grid with no compute state"),
            );
        };
        let (name, Layout { usage, size, .. }) = (&shader.signature.name, &shader.layout);
        for (what, bound, used) in [
            ("bytes in constant buffer 0", self.blob.len(), *size),
            ("samplers", self.samplers.len(), usage.samplers.len()),
            ("sampler views", self.views.len(), usage.sampler_views.len()),
            ("images", self.images.len(), usage.images.len()),
        ] {
            require!(
                report,
                Unbound,
                bound >= used,
                "kernel {name} uses {used} {what}, and {bound} are bound"
            )?;
        }

        let GridInfo {
            work_dim,
            block,
            grid,
            variable_shared_mem,
        } = *info;
        let fits = |sizes: [u32; 3], limits: [u32; 3], total: u64| {
            (0..3).all(|axis| (1..=limits[axis]).contains(&sizes[axis]))
                && sizes.map(u128::from).iter().product::<u128>() <= total.into()
        };
        let is_valid = (1..=3).contains(&work_dim)
            && fits(
                block,
                caps.max_block_size,
                caps.max_threads_per_block.into(),
            )
            && fits(grid, caps.max_grid_size, caps.max_groups);
        require!(
            report,
            Grid,
            is_valid,
            "kernel {name}: block {block:?} or grid {grid:?} is empty or over the caps"
        )?;
        let (total, limit) = (
            static_shared.saturating_add(variable_shared_mem),
            caps.max_local_size,
        );
        require!(
            report,
            SharedMemory,
            total <= limit,
            "kernel {name} has {total} bytes of shared memory, of {limit}"
        )?;

        let mut images = self
            .views
            .iter()
            .map(|view| &view.1)
            .chain(self.images.iter().map(|image| &image.0));
        let is_ordered = !images.any(|image| self.written.contains(image));
        require!(
            report,
            Barrier,
            is_ordered,
            "kernel {name} uses an image that was written since the last barrier"
        )
    }

    /// Reports each write that the last launch made to a guard band.
    pub fn check_guards(&self, shared: &Shared, pipe: &mut dyn PipeContext) -> PipeResult<()> {
        let Some((_, shader, _)) = &self.state else {
            return Ok(());
        };
        for (index, (resource, _)) in self.globals.iter().enumerate() {
            if self.globals[..index]
                .iter()
                .any(|earlier| earlier.0 == *resource)
            {
                continue;
            }
            let buffer: &Tracked = resource.get();
            for bytes in buffer.damage(pipe)? {
                let (through, start) = self
                    .pointer_into(shader, buffer)
                    .unwrap_or(("a pointer in memory".into(), 0));
                let (first, last, size) = (
                    bytes.start - start,
                    bytes.end - 1 - start,
                    buffer.template.size[0],
                );
                _ = shared.report.broken(
                    Rule::Overrun,
                    format_args!(
                        "kernel {} wrote bytes {first} to {last} of {through}, which has {}",
                        shader.signature.name,
                        i64::from(size) - start
                    ),
                );
            }
        }
        Ok(())
    }

    /// The input that points into a buffer, and how far in. Of several, the first that may be stored through.
    fn pointer_into(&self, shader: &Shader, buffer: &Tracked) -> Option<(String, i64)> {
        let (layout, extent) = (&shader.layout, buffer.extent()?);
        let pointers = layout.globals.iter().filter_map(|global| {
            let slot = layout.slot(global.input)?;
            let address = layout.decode(&self.blob[slot.offset..][..slot.size]);
            extent
                .contains(&address)
                .then(|| (global, address - extent.start))
        });
        let (global, offset) = pointers.min_by_key(|(global, _)| !global.written)?;
        let name = describe_input(&shader.signature, global.input);
        Some((
            if let Input::Arg(index) = global.input {
                format!("argument {index} ({name})")
            } else {
                name
            },
            offset as i64,
        ))
    }
}
