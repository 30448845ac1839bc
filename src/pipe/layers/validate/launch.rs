//! What is bound to a context, and the checks before and after a launch.

use std::sync::Arc;

use super::resource::Tracked;
use super::rule::{require, Rule};
use super::Shared;
use crate::pipe::*;

/// A compute state. Objects are known by the ids that their context gave them.
#[derive(Clone)]
pub(super) struct BoundState {
    pub id: u64,
    pub shader: Arc<Shader>,
    pub static_shared_mem: u32,
}

#[derive(Clone)]
pub(super) struct BoundView {
    pub id: u64,
    pub resource: Resource,
}

pub(super) struct BoundImage {
    pub resource: Resource,
    pub access: Access,
}

pub(super) struct BoundGlobal {
    pub resource: Resource,
    /// The offset that the resource's handle came with.
    pub offset: u64,
}

impl BoundGlobal {
    pub fn tracked(&self) -> &Tracked {
        self.resource.get()
    }

    /// The offset into the driver's resource, which starts with a guard band.
    pub fn inner_offset(&self) -> u64 {
        self.offset + u64::from(self.tracked().front)
    }
}

#[derive(Default)]
pub(super) struct Bound {
    pub state: Option<BoundState>,
    pub samplers: Vec<u64>,
    pub views: Vec<BoundView>,
    pub images: Vec<BoundImage>,
    pub globals: Vec<BoundGlobal>,
    pub blob: Vec<u8>,
    /// The images that launches have written since the last barrier.
    pub written: Vec<Resource>,
    /// Whether there has been a launch since the last barrier, with the images that are bound.
    pub launched: bool,
}

impl Bound {
    pub fn contains(&self, id: u64) -> bool {
        self.state.as_ref().is_some_and(|state| state.id == id)
            || self.samplers.contains(&id)
            || self.views.iter().any(|view| view.id == id)
    }

    pub fn resources(&self) -> impl Iterator<Item = &Resource> {
        let views = self.views.iter().map(|view| &view.resource);
        let images = self.images.iter().map(|image| &image.resource);
        let globals = self.globals.iter().map(|global| &global.resource);
        views.chain(images).chain(globals)
    }

    pub fn check_launch(&self, shared: &Shared, info: &GridInfo) -> PipeResult<()> {
        let report = &shared.report;
        let caps = shared.screen.caps();
        let Some(BoundState {
            shader,
            static_shared_mem,
            ..
        }) = &self.state
        else {
            return report.broken(
                Rule::Order,
                format_args!("launch_grid with no compute state"),
            );
        };
        let name = &shader.signature.name;
        let Layout { usage, size, .. } = &shader.layout;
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
        let total = static_shared_mem.saturating_add(variable_shared_mem);
        let limit = caps.max_local_size;
        require!(
            report,
            SharedMemory,
            total <= limit,
            "kernel {name} has {total} bytes of shared memory, of {limit}"
        )?;

        let sampled = self.views.iter().map(|view| &view.resource);
        let stored = self.images.iter().map(|image| &image.resource);
        let is_ordered = !sampled
            .chain(stored)
            .any(|image| self.written.contains(image));
        require!(
            report,
            Barrier,
            is_ordered,
            "kernel {name} uses an image that was written since the last barrier"
        )
    }

    /// Reports each write that the last launch made to a guard band.
    pub fn check_guards(&self, shared: &Shared, pipe: &mut dyn PipeContext) -> PipeResult<()> {
        let Some(BoundState { shader, .. }) = &self.state else {
            return Ok(());
        };
        for (index, global) in self.globals.iter().enumerate() {
            let earlier = &self.globals[..index];
            if earlier
                .iter()
                .any(|other| other.resource == global.resource)
            {
                continue;
            }
            let buffer = global.tracked();
            for bytes in buffer.damage(pipe)? {
                let (through, start) = self
                    .pointer_into(shader, buffer)
                    .unwrap_or(("a pointer in memory".into(), 0));
                let first = bytes.start - start;
                let last = bytes.end - 1 - start;
                let size = buffer.template.size[0];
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

    /// The input that points into a buffer, and how far in. Of several, this takes the first that
    /// may be stored through.
    fn pointer_into(&self, shader: &Shader, buffer: &Tracked) -> Option<(String, i64)> {
        let layout = &shader.layout;
        let extent = buffer.extent()?;
        let pointers = layout.globals.iter().filter_map(|global| {
            let slot = layout.slot(global.input)?;
            let address = layout.decode(&self.blob[slot.offset..][..slot.size]);
            extent
                .contains(&address)
                .then(|| (global, address - extent.start))
        });
        let (global, offset) = pointers.min_by_key(|(global, _)| !global.written)?;
        let mut name = describe_input(&shader.signature, global.input);
        if let Input::Arg(index) = global.input {
            name = format!("argument {index} ({name})");
        }
        Some((name, offset as i64))
    }
}
