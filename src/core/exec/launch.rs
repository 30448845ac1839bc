//! A launch: bind what its plan names, and run each piece of the grid with its blob.

use super::{Executor, Plan};
use crate::base::Result;
use crate::core::command::ndrange::Piece;
use crate::core::command::Launch;
use crate::core::exec::blob;
use crate::core::program::device_kernel::Compiled;
use crate::core::program::globals;
use crate::pipe::*;

/// The most launches in a batch, with `split_long_batches`. Only a command buffer reaches it.
const MAX_BATCH: u32 = 4096;

/// Ends a launch however it went, unbinding everything unless the bindings may stay.
struct Unbinder<'a> {
    executor: &'a mut Executor,
    keep: bool,
}

impl Drop for Unbinder<'_> {
    fn drop(&mut self) {
        if !self.keep {
            self.executor.bindings.unbind_all();
        }
        if self.executor.device.settings.strict {
            self.executor.barrier();
        }
    }
}

impl Executor {
    pub fn launch(&mut self, launch: &Launch) -> Result<()> {
        let compiled = launch.code.variant_for(&launch.range)?;
        let mut plan = self.spare_plan.take().unwrap_or_default();
        let result = plan
            .make(launch, compiled)
            .and_then(|()| self.launch_planned(launch, compiled, &plan));
        plan.clear();
        self.spare_plan = Some(plan);
        result
    }

    pub(super) fn launch_planned(
        &mut self,
        launch: &Launch,
        compiled: &Compiled,
        plan: &Plan,
    ) -> Result<()> {
        let shader = &*compiled.shader;
        let mut slots = shader.layout.slots.iter();
        let Some(slot) = slots.position(|slot| slot.input == Input::PrintfBuffer) else {
            return self.bind_and_run(launch, compiled, plan);
        };
        let buffer = self.take_printf_buffer()?;
        let mut plan = plan.clone();
        plan.add_global(&buffer.resource, 0, true, Some(slot));
        self.bind_and_run(launch, compiled, &plan)?;
        self.collect_printed(buffer, &compiled.shader)
    }

    fn bind_and_run(&mut self, launch: &Launch, compiled: &Compiled, plan: &Plan) -> Result<()> {
        let device = launch.code.device();
        for (memory, access) in &plan.shared_objects {
            memory.acquire(self.device_index, *access)?;
        }
        if !device.caps.synchronous {
            if self.launches_in_batch >= MAX_BATCH && device.caps.workarounds.split_long_batches {
                device.watch(self.submit())?;
            }
            self.launches_in_batch = self.launches_in_batch.wrapping_add(1);
            self.unflushed = true;
            self.unfinished.add_launch(&plan.uses, plan.untracked);
            if !device.settings.strict {
                if self.hazards.conflict(&plan.uses, plan.untracked) {
                    self.barrier();
                }
                self.hazards.add(&plan.uses, plan.untracked);
            }
        }

        let mut unbinder = Unbinder {
            executor: self,
            keep: false,
        };
        device.watch(unbinder.executor.dispatch(launch, compiled, plan))?;
        unbinder.keep = !device.settings.strict;
        Ok(())
    }

    fn dispatch(&mut self, launch: &Launch, compiled: &Compiled, plan: &Plan) -> PipeResult<()> {
        let Self { bindings, blob, .. } = self;
        let device = launch.code.device();
        let caps = &device.caps;
        let range = &launch.range;
        let layout = &compiled.shader.layout;

        let mut static_shared = compiled.shader.shared_size;
        if caps.static_shared_only && plan.shared_size > static_shared {
            // Rounding up bounds the number of compute states, however many sizes are tried.
            static_shared = plan
                .shared_size
                .next_power_of_two()
                .min(caps.max_local_size);
        }

        bindings.bind_state(compiled, static_shared, caps)?;
        bindings.bind_samplers(&plan.samplers)?;
        bindings.bind_views(&plan.views)?;
        bindings.bind_images(&plan.images);
        blob.clone_from(&plan.blob);
        let addresses = bindings.bind_globals(&plan.globals, &plan.offsets)?;
        globals::check_address(&launch.code, &plan.globals, addresses)?;
        for (&slot, &address) in plan.address_slots.iter().zip(addresses) {
            if let Some(slot) = slot {
                blob::set(layout, &layout.slots[slot], &[address], blob);
            }
        }
        bindings.bind_constants(&plan.constants)?;

        let variable_shared_mem = plan.shared_size.saturating_sub(static_shared);
        let mut run = |Piece { grid, block, .. }, blob: &[u8]| {
            bindings.bind_blob(blob)?;
            bindings.pipe.launch_grid(&GridInfo {
                work_dim: range.work_dim,
                block,
                grid,
                variable_shared_mem,
            })
        };
        let backwards = device.settings.backwards;
        if let Some(whole) = range.whole(caps).filter(|_| !backwards) {
            return run(whole, blob);
        }
        let run_piece = |piece: Piece| {
            if let Some(slot) = layout.slot(Input::GroupOffset) {
                blob::set(layout, slot, &piece.first_group, blob);
            }
            run(piece, blob)
        };
        if backwards {
            range.pieces_backwards(caps).try_for_each(run_piece)
        } else {
            range.pieces(caps).try_for_each(run_piece)
        }
    }
}
