//! The layer's context: each hook checks what it is given, and then what it gets back.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::Arc;

use super::launch::{Bound, BoundGlobal, BoundImage, BoundState, BoundView};
use super::resource::Tracked;
use super::rule::{require, Rule};
use super::Shared;
use crate::pipe::layers::unfenced::Unfenced;
use crate::pipe::*;

struct TrackedState {
    inner: ComputeState,
    binding: BoundState,
}

struct TrackedSampler {
    inner: SamplerState,
    id: u64,
}

struct TrackedView {
    inner: SamplerView,
    binding: BoundView,
}

pub(super) struct Context {
    inner: Box<dyn PipeContext>,
    shared: Arc<Shared>,
    bound: Bound,
    /// Empty unless the state tracker has to order its maps and uploads by fences.
    unfenced: Unfenced,
    /// Whether a queue has named a call. Anyone else may leave a driver's maps to wait.
    serves_opencl: bool,
    /// The ids of the objects that this context has made and not deleted.
    alive: BTreeSet<u64>,
    /// The latest timestamp.
    clock: u64,
}

impl Context {
    pub fn new(inner: Box<dyn PipeContext>, shared: Arc<Shared>) -> Self {
        Self {
            inner,
            shared,
            bound: Bound::default(),
            unfenced: Unfenced::default(),
            serves_opencl: false,
            alive: BTreeSet::new(),
            clock: 0,
        }
    }

    fn new_id(&mut self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let id = NEXT.fetch_add(1, Ordering::Relaxed);
        self.alive.insert(id);
        id
    }

    fn check_own(&self, hook: &str, mut ids: impl Iterator<Item = u64>) -> PipeResult<()> {
        let are_own = ids.all(|id| self.alive.contains(&id));
        require!(
            self.shared.report,
            Foreign,
            are_own,
            "{hook} was given an object of another context"
        )
    }

    fn check_slots(&self, hook: &str, count: usize, limit: u32) -> PipeResult<()> {
        require!(
            self.shared.report,
            Slots,
            count <= limit as usize,
            "{hook} was given {count}, and the cap is {limit}"
        )
    }

    fn needs_fences(&self) -> bool {
        let caps = self.shared.screen.caps();
        self.serves_opencl && caps.workarounds.fence_host_access && !caps.synchronous
    }

    fn note_transfer(&self, resource: &Resource, region: Region, access: Access) {
        if self.needs_fences() {
            self.unfenced.add_transfer(resource, region, access);
        }
    }

    /// Checks that a map or upload does not rely on the driver to wait.
    fn check_idle(
        &self,
        hook: &str,
        resource: &Resource,
        region: Region,
        access: Access,
    ) -> PipeResult<()> {
        require!(
            self.shared.report,
            Unfenced,
            !self.unfenced.conflicts(resource, region, access),
            "{hook} of {region:?} comes before any fence for the work that uses it"
        )
    }

    /// Forgets an object, and returns whether the driver may be told to delete it.
    fn retire(&mut self, hook: &str, id: u64) -> PipeResult<()> {
        self.check_own(hook, [id].into_iter())?;
        self.alive.remove(&id);
        require!(
            self.shared.report,
            StillBound,
            !self.bound.contains(id),
            "{hook} of an object that is bound"
        )
    }

    /// Checks a view, and returns it as the driver must see it.
    fn view(&self, hook: &str, view: &View, bind: Bind) -> PipeResult<View> {
        let tracked: &Tracked = view.resource.get();
        let mut window = view.window;
        tracked.check_bind(hook, bind)?;
        if let Some(Window {
            offset,
            size: [width, height],
            row_stride,
        }) = &mut window
        {
            let last_row = height.saturating_sub(1).saturating_mul(*row_stride);
            let span =
                last_row.saturating_add(width.saturating_mul(view.format.pixel_size() as u32));
            *offset = tracked.region(hook, Region::bytes(*offset, span))?.origin[0];
        }
        Ok(View {
            resource: tracked.inner.clone(),
            window,
            ..*view
        })
    }

    /// Binds the globals, and returns their addresses.
    fn bind_globals(&mut self) -> PipeResult<Vec<u64>> {
        let screen = &self.shared.screen;
        let mut resources = Vec::new();
        let mut handles = Vec::new();
        for global in &self.bound.globals {
            global.tracked().arm(&mut *self.inner)?;
            resources.push(global.tracked().inner.clone());
            handles.push(global.inner_offset());
        }
        self.inner.set_global_binding(&resources, &mut handles)?;
        for (global, &handle) in self.bound.globals.iter().zip(&handles) {
            let tracked = global.tracked();
            if screen.caps().fixed_addresses && tracked.extent().is_none() {
                if let Some(address) = screen.resource_get_address(&tracked.inner) {
                    tracked.found_at(address, "resource_get_address")?;
                }
            }
            let address = handle.wrapping_sub(global.inner_offset());
            tracked.found_at(address, "set_global_binding")?;
        }
        Ok(handles)
    }

    /// Runs a transfer that writes a region, and checks that it kept out of the guard bands.
    fn write(
        &mut self,
        hook: &str,
        resource: &Resource,
        region: Region,
        transfer: impl FnOnce(&mut dyn PipeContext, &Resource, Region) -> PipeResult<()>,
    ) -> PipeResult<()> {
        let tracked: &Tracked = resource.get();
        let moved = tracked.region(hook, region)?;
        tracked.arm(&mut *self.inner)?;
        transfer(&mut *self.inner, &tracked.inner, moved)?;
        for bytes in tracked.damage(&mut *self.inner)? {
            let start = region.origin[0];
            let size = region.extent[0];
            _ = self.shared.report.broken(
                Rule::TransferOverrun,
                format_args!("{hook} of {size} bytes at {start} wrote bytes {bytes:?}"),
            );
        }
        Ok(())
    }
}

impl Shared {
    fn check_mapping(
        &self,
        tracked: &Tracked,
        region: Region,
        len: usize,
        strides: [usize; 2],
    ) -> PipeResult<()> {
        let [width, height, depth] = region.extent.map(|size| size as usize);
        let [row, layer] = strides;
        let width = width * tracked.pixel_size();
        let rows = (height - 1).saturating_mul(row).saturating_add(width);
        let span = (depth - 1).saturating_mul(layer).saturating_add(rows);
        let is_valid =
            (height == 1 || row >= width) && (depth == 1 || layer >= rows) && len >= span;
        let extent = region.extent;
        require!(
            self.report,
            Mapping,
            is_valid,
            "a map of {extent:?} has stride {row} and layer_stride {layer} in {len} bytes"
        )
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        let count = self.alive.len();
        _ = require!(
            self.shared.report,
            Leak,
            count == 0,
            "a context was destroyed with {count} objects undeleted"
        );
    }
}

#[deny(clippy::missing_trait_methods)]
impl PipeContext for Context {
    forward!(query_timestamp, get_device_reset_status);

    fn label(&mut self, call: &'static str) {
        self.serves_opencl = true;
        self.inner.label(call);
    }

    fn create_compute_state(
        &mut self,
        shader: &Arc<Shader>,
        static_shared_mem: u32,
    ) -> PipeResult<ComputeState> {
        let name = &shader.signature.name;
        let needed = shader.shared_size;
        require!(
            self.shared.report,
            SharedMemory,
            static_shared_mem >= needed,
            "kernel {name} has {needed} static bytes, not {static_shared_mem}"
        )?;
        Ok(ComputeState::new(TrackedState {
            inner: self.inner.create_compute_state(shader, static_shared_mem)?,
            binding: BoundState {
                id: self.new_id(),
                shader: shader.clone(),
                static_shared_mem,
            },
        }))
    }

    fn bind_compute_state(&mut self, state: Option<&ComputeState>) {
        let hook = "bind_compute_state";
        let state = state.map(ComputeState::get::<TrackedState>);
        let ids = state.iter().map(|state| state.binding.id);
        let workarounds = self.shared.screen.caps().workarounds;
        let may_keep_globals = state.is_some() && !workarounds.globals_in_compute_state;
        let in_order = require!(
            self.shared.report,
            Order,
            may_keep_globals || self.bound.globals.is_empty(),
            "{hook} with globals bound"
        );
        if in_order.is_ok() && self.check_own(hook, ids).is_ok() {
            self.bound.state = state.map(|state| state.binding.clone());
            self.inner
                .bind_compute_state(state.map(|state| &state.inner));
        }
    }

    fn delete_compute_state(&mut self, state: ComputeState) {
        let state: TrackedState = state.into_inner();
        if self
            .retire("delete_compute_state", state.binding.id)
            .is_ok()
        {
            self.inner.delete_compute_state(state.inner);
        }
    }

    fn get_compute_state_info(&mut self, state: &ComputeState) -> ComputeStateInfo {
        let info = self
            .inner
            .get_compute_state_info(&state.get::<TrackedState>().inner);
        let is_valid = info.max_threads != 0
            && info.preferred_simd_size.is_power_of_two()
            && (info.simd_sizes == 0 || info.simd_sizes & info.preferred_simd_size != 0);
        _ = require!(
            self.shared.report,
            StateInfo,
            is_valid,
            "get_compute_state_info gave {info:?}"
        );
        info
    }

    fn get_compute_state_subgroup_size(&mut self, state: &ComputeState, block: [u32; 3]) -> u32 {
        let state = &state.get::<TrackedState>().inner;
        let size = self.inner.get_compute_state_subgroup_size(state, block);
        let sizes = self.inner.get_compute_state_info(state).simd_sizes;
        let is_listed = size.is_power_of_two() && sizes & size != 0;
        _ = require!(
            self.shared.report,
            StateInfo,
            is_listed,
            "sub-group size {size} is not in simd_sizes {sizes:#x}"
        );
        size
    }

    fn create_sampler_state(&mut self, sampler: Sampler) -> PipeResult<SamplerState> {
        Ok(SamplerState::new(TrackedSampler {
            inner: self.inner.create_sampler_state(sampler)?,
            id: self.new_id(),
        }))
    }

    fn bind_sampler_states(&mut self, states: &[&SamplerState]) {
        let hook = "bind_sampler_states";
        let limit = self.shared.screen.caps().max_texture_samplers;
        let states = states.iter().map(|state| state.get::<TrackedSampler>());
        let ids = states.clone().map(|state| state.id);
        let fits = self.check_slots(hook, states.len(), limit);
        let are_own = self.check_own(hook, ids.clone());
        if fits.is_ok() && are_own.is_ok() {
            self.bound.samplers = ids.collect();
            let inner: Vec<_> = states.map(|state| &state.inner).collect();
            self.inner.bind_sampler_states(&inner);
        }
    }

    fn delete_sampler_state(&mut self, state: SamplerState) {
        let state: TrackedSampler = state.into_inner();
        if self.retire("delete_sampler_state", state.id).is_ok() {
            self.inner.delete_sampler_state(state.inner);
        }
    }

    fn create_sampler_view(&mut self, view: &View) -> PipeResult<SamplerView> {
        let moved = self.view("create_sampler_view", view, Bind::SAMPLER_VIEW)?;
        Ok(SamplerView::new(TrackedView {
            inner: self.inner.create_sampler_view(&moved)?,
            binding: BoundView {
                id: self.new_id(),
                resource: view.resource.clone(),
            },
        }))
    }

    fn set_sampler_views(&mut self, views: &[&SamplerView]) {
        let hook = "set_sampler_views";
        let limit = self.shared.screen.caps().max_sampler_views;
        let views = views.iter().map(|view| view.get::<TrackedView>());
        let fits = self.check_slots(hook, views.len(), limit);
        let are_own = self.check_own(hook, views.clone().map(|view| view.binding.id));
        if fits.is_ok() && are_own.is_ok() {
            self.bound.views = views.clone().map(|view| view.binding.clone()).collect();
            let inner: Vec<_> = views.map(|view| &view.inner).collect();
            self.inner.set_sampler_views(&inner);
        }
    }

    fn sampler_view_release(&mut self, view: SamplerView) {
        let view: TrackedView = view.into_inner();
        if self.retire("sampler_view_release", view.binding.id).is_ok() {
            self.inner.sampler_view_release(view.inner);
        }
    }

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        let hook = "set_shader_images";
        let caps = self.shared.screen.caps();
        let fits = self.check_slots(hook, images.len(), caps.max_shader_images);
        let moved: PipeResult<Vec<_>> = images
            .iter()
            .map(|(view, access)| Ok((self.view(hook, view, Bind::SHADER_IMAGE)?, *access)))
            .collect();
        let Ok(moved) = fits.and(moved) else { return };

        // The pieces of one launch need no barrier, so an image counts as written only once it is
        // unbound.
        if std::mem::take(&mut self.bound.launched) && !caps.synchronous {
            for image in self.bound.images.drain(..) {
                if image.access.writes() {
                    self.bound.written.push(image.resource);
                }
            }
        }
        self.bound.images = images
            .iter()
            .map(|(view, access)| BoundImage {
                resource: view.resource.clone(),
                access: *access,
            })
            .collect();
        self.inner.set_shader_images(&moved);
    }

    fn set_global_binding(
        &mut self,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        let hook = "set_global_binding";
        require!(
            self.shared.report,
            Order,
            self.bound.state.is_some(),
            "{hook} with no compute state"
        )?;
        for (resource, &offset) in resources.iter().zip(&*handles) {
            let tracked: &Tracked = resource.get();
            tracked.check_bind(hook, Bind::GLOBAL)?;
            tracked.was_global.store(true, Ordering::Relaxed);
            tracked.region(
                hook,
                Region::bytes(offset.try_into().unwrap_or(u32::MAX), 1),
            )?;
        }
        self.bound.globals = resources
            .iter()
            .zip(&*handles)
            .map(|(resource, &offset)| BoundGlobal {
                resource: resource.clone(),
                offset,
            })
            .collect();
        handles.copy_from_slice(&self.bind_globals()?);
        Ok(())
    }

    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        let hook = "set_constant_buffer";
        let caps = self.shared.screen.caps();
        self.check_slots(hook, index as usize + 1, caps.max_const_buffers)?;
        let (buffer, bytes) = match buffer {
            Some(ConstantBuffer::Resource(resource)) => {
                let tracked: &Tracked = resource.get();
                tracked.check_bind(hook, Bind::CONSTANT_BUFFER)?;
                (Some(ConstantBuffer::Resource(&tracked.inner)), &[][..])
            }
            Some(ConstantBuffer::User(bytes)) => (buffer, bytes),
            None => (None, &[][..]),
        };
        if index == 0 {
            self.check_slots(hook, bytes.len(), caps.max_const_buffer0_size)?;
            self.bound.blob = bytes.into();
        }
        self.inner.set_constant_buffer(index, buffer)
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        self.bound.check_launch(&self.shared, info)?;
        let workarounds = self.shared.screen.caps().workarounds;
        if workarounds.rebind_globals && !self.bound.globals.is_empty() {
            // Reading the bands was a transfer, after which zink wants globals bound again.
            self.bind_globals()?;
        }
        if self.needs_fences() {
            self.unfenced.add_launch(self.bound.resources());
        }
        self.inner.launch_grid(info)?;
        self.bound.launched = true;
        self.inner
            .memory_barrier(Barrier::all() - Barrier::CONSTANT_BUFFER);
        self.bound.check_guards(&self.shared, &mut *self.inner)
    }

    fn memory_barrier(&mut self, flags: Barrier) {
        if flags.contains(Barrier::IMAGE | Barrier::TEXTURE) {
            self.bound.written.clear();
            self.bound.launched = false;
        }
        self.inner.memory_barrier(flags);
    }

    fn buffer_subdata(&mut self, buffer: &Resource, offset: u32, data: &[u8]) -> PipeResult<()> {
        let region = Region::bytes(offset, data.len() as u32);
        self.check_idle("buffer_subdata", buffer, region, Access::Write)?;
        self.write("buffer_subdata", buffer, region, |pipe, buffer, region| {
            pipe.buffer_subdata(buffer, region.origin[0], data)
        })
    }

    fn texture_subdata(
        &mut self,
        texture: &Resource,
        region: Region,
        data: Mapping<&[u8]>,
    ) -> PipeResult<()> {
        self.check_idle("texture_subdata", texture, region, Access::Write)?;
        self.write(
            "texture_subdata",
            texture,
            region,
            |pipe, texture, region| pipe.texture_subdata(texture, region, data),
        )
    }

    fn map_read(
        &mut self,
        resource: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        self.check_idle("map", resource, region, Access::Read)?;
        let tracked: &Tracked = resource.get();
        let mut verdict = Ok(());
        self.inner.map_read(
            &tracked.inner,
            tracked.region("map", region)?,
            &mut |mapped| {
                verdict = self
                    .shared
                    .check_mapping(tracked, region, mapped.bytes.len(), mapped.strides)
                    .map(|()| read(mapped));
            },
        )?;
        verdict
    }

    fn map_write(
        &mut self,
        resource: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        self.check_idle("map", resource, region, Access::Write)?;
        let was_global = resource.get::<Tracked>().was_global.load(Ordering::Relaxed);
        require!(
            self.shared.report,
            WriteMap,
            !(was_global && self.needs_fences()),
            "{region:?} of a global buffer is mapped for writing"
        )?;
        let shared = self.shared.clone();
        let mut verdict = Ok(());
        self.write("map", resource, region, |pipe, inner, region| {
            pipe.map_write(inner, region, &mut |mapped| {
                let checked = shared.check_mapping(
                    resource.get(),
                    region,
                    mapped.bytes.len(),
                    mapped.strides,
                );
                verdict = checked.map(|()| write(mapped));
            })
        })?;
        verdict
    }

    fn clear_buffer(
        &mut self,
        buffer: &Resource,
        offset: u32,
        size: u32,
        pattern: &[u8],
    ) -> PipeResult<()> {
        let len = pattern.len() as u32;
        let is_whole = (1..=16).contains(&len) && offset % len == 0 && size % len == 0;
        require!(
            self.shared.report,
            Pattern,
            is_whole,
            "clear_buffer of {size} bytes at {offset} with a pattern of {len}"
        )?;
        self.note_transfer(buffer, Region::bytes(offset, size), Access::Write);
        self.write(
            "clear_buffer",
            buffer,
            Region::bytes(offset, size),
            |pipe, buffer, region| pipe.clear_buffer(buffer, region.origin[0], size, pattern),
        )
    }

    fn clear_texture(
        &mut self,
        texture: &Resource,
        region: Region,
        pixel: &[u8],
    ) -> PipeResult<()> {
        let len = pixel.len();
        let own = texture.get::<Tracked>().pixel_size();
        require!(
            self.shared.report,
            Pattern,
            len == own,
            "clear_texture with {len} bytes for a pixel of {own}"
        )?;
        self.note_transfer(texture, region, Access::Write);
        self.write("clear_texture", texture, region, |pipe, texture, region| {
            pipe.clear_texture(texture, region, pixel)
        })
    }

    fn resource_copy_region(
        &mut self,
        to: &Resource,
        origin: [u32; 3],
        from: &Resource,
        region: Region,
    ) -> PipeResult<()> {
        let hook = "resource_copy_region";
        let source = from.get::<Tracked>();
        let report = &self.shared.report;
        let formats = [source.template.format, to.get::<Tracked>().template.format];
        require!(
            report,
            Copy,
            formats[0] == formats[1],
            "{hook} between formats {formats:?}"
        )?;
        let apart = to != from
            || (0..3).any(|axis| origin[axis].abs_diff(region.origin[axis]) >= region.extent[axis]);
        require!(
            report,
            Copy,
            apart,
            "{hook} of {region:?} overlaps its destination at {origin:?}"
        )?;
        let moved = source.region(hook, region)?;
        self.note_transfer(from, region, Access::Read);
        self.note_transfer(to, Region { origin, ..region }, Access::Write);
        self.write(hook, to, Region { origin, ..region }, |pipe, to, target| {
            pipe.resource_copy_region(to, target.origin, &source.inner, moved)
        })
    }

    fn flush(&mut self) -> PipeResult<Fence> {
        Ok(self.unfenced.flush(self.inner.flush()?))
    }

    fn get_query_result(&mut self, query: Query) -> PipeResult<u64> {
        let time = self.inner.get_query_result(query)?;
        let before = std::mem::replace(&mut self.clock, time);
        _ = require!(
            self.shared.report,
            Clock,
            time >= before,
            "a timestamp query went back from {before} to {time}"
        );
        Ok(time)
    }
}
