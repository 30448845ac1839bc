//! The layer's context: each hook checks what it is given, and then what it gets back.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::Arc;

use super::launch::Bound;
use super::resource::Tracked;
use super::rule::{require, Rule};
use super::Shared;
use crate::pipe::layers::Made;
use crate::pipe::*;

/// Each has its number first.
type OwnState = Made<ComputeState, (u64, Arc<Shader>, u32)>;
type OwnSampler = Made<SamplerState, u64>;
type OwnView = Made<SamplerView, (u64, Resource)>;

pub(super) struct Context {
    inner: Box<dyn PipeContext>,
    shared: Arc<Shared>,
    bound: Bound,
    /// The numbers of the objects that it has made and not deleted.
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
            alive: BTreeSet::new(),
            clock: 0,
        }
    }

    fn number(&mut self) -> u64 {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        let number = NEXT.fetch_add(1, Ordering::Relaxed);
        self.alive.insert(number);
        number
    }

    fn check_own(&self, hook: &str, mut numbers: impl Iterator<Item = u64>) -> PipeResult<()> {
        let are_own = numbers.all(|number| self.alive.contains(&number));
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

    /// Whether an object may be deleted.
    fn retire(&mut self, hook: &str, number: u64) -> bool {
        let Bound {
            state,
            samplers,
            views,
            ..
        } = &self.bound;
        let is_bound = state.iter().any(|state| state.0 == number)
            || samplers.contains(&number)
            || views.iter().any(|view| view.0 == number);
        self.check_own(hook, [number].into_iter()).is_ok()
            && self.alive.remove(&number)
            && require!(
                self.shared.report,
                StillBound,
                !is_bound,
                "{hook} of an object that is bound"
            )
            .is_ok()
    }

    /// Checks a view, and gives it as the driver must see it.
    fn view(&self, hook: &str, view: &View, bind: Bind) -> PipeResult<View> {
        let (tracked, mut window): (&Tracked, _) = (view.resource.get(), view.window);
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

    /// Binds the globals, and gives their addresses.
    fn bind_globals(&mut self) -> PipeResult<Vec<u64>> {
        let globals = || {
            self.bound
                .globals
                .iter()
                .map(|(resource, offset)| (resource.get::<Tracked>(), *offset))
        };
        globals().try_for_each(|(tracked, _)| tracked.arm(&mut *self.inner))?;
        let (resources, mut handles): (Vec<_>, Vec<_>) = globals()
            .map(|(tracked, offset)| (tracked.inner.clone(), offset + u64::from(tracked.front)))
            .unzip();
        self.inner.set_global_binding(&resources, &mut handles)?;
        for ((tracked, offset), &handle) in globals().zip(&handles) {
            if self.shared.screen.caps().fixed_addresses && tracked.extent().is_none() {
                let address = self.shared.screen.resource_get_address(&tracked.inner);
                address.map_or(Ok(()), |address| {
                    tracked.found_at(address, "resource_get_address")
                })?;
            }
            tracked.found_at(
                handle.wrapping_sub(offset + u64::from(tracked.front)),
                "set_global_binding",
            )?;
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
            let (start, size) = (region.origin[0], region.extent[0]);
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
        let ([width, height, depth], [row, layer]) =
            (region.extent.map(|size| size as usize), strides);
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

impl PipeContext for Context {
    forward!(label, query_timestamp, flush, get_device_reset_status);

    fn create_compute_state(
        &mut self,
        shader: &Arc<Shader>,
        shared: u32,
    ) -> PipeResult<ComputeState> {
        let (name, own) = (&shader.signature.name, shader.shared_size);
        require!(
            self.shared.report,
            SharedMemory,
            shared >= own,
            "kernel {name} has {own} static bytes, not {shared}"
        )?;
        let state = self.inner.create_compute_state(shader, shared)?;
        Ok(ComputeState::new(Made(
            state,
            (self.number(), shader.clone(), shared),
        )))
    }

    fn bind_compute_state(&mut self, state: Option<&ComputeState>) {
        let (hook, state) = (
            "bind_compute_state",
            state.map(ComputeState::get::<OwnState>),
        );
        let in_order = require!(
            self.shared.report,
            Order,
            self.bound.globals.is_empty(),
            "{hook} with globals bound"
        );
        if in_order
            .and_then(|()| self.check_own(hook, state.iter().map(|state| state.1 .0)))
            .is_ok()
        {
            self.bound.state = state.map(|state| state.1.clone());
            self.inner.bind_compute_state(state.map(|state| &state.0));
        }
    }

    fn delete_compute_state(&mut self, state: ComputeState) {
        let Made(state, (number, ..)): OwnState = state.into_inner();
        if self.retire("delete_compute_state", number) {
            self.inner.delete_compute_state(state);
        }
    }

    fn get_compute_state_info(&mut self, state: &ComputeState) -> ComputeStateInfo {
        let info = self
            .inner
            .get_compute_state_info(&state.get::<OwnState>().0);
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
        let Made(state, _): &OwnState = state.get();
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
        Ok(SamplerState::new(Made(
            self.inner.create_sampler_state(sampler)?,
            self.number(),
        )))
    }

    fn bind_sampler_states(&mut self, states: &[&SamplerState]) {
        let (hook, limit) = (
            "bind_sampler_states",
            self.shared.screen.caps().max_texture_samplers,
        );
        let (states, numbers): (Vec<_>, Vec<_>) = states
            .iter()
            .map(|state| state.get::<OwnSampler>())
            .map(|state| (&state.0, state.1))
            .unzip();
        if self
            .check_slots(hook, states.len(), limit)
            .and(self.check_own(hook, numbers.iter().copied()))
            .is_ok()
        {
            self.bound.samplers = numbers;
            self.inner.bind_sampler_states(&states);
        }
    }

    fn delete_sampler_state(&mut self, state: SamplerState) {
        let Made(state, number): OwnSampler = state.into_inner();
        if self.retire("delete_sampler_state", number) {
            self.inner.delete_sampler_state(state);
        }
    }

    fn create_sampler_view(&mut self, view: &View) -> PipeResult<SamplerView> {
        let made = self.inner.create_sampler_view(&self.view(
            "create_sampler_view",
            view,
            Bind::SAMPLER_VIEW,
        )?)?;
        Ok(SamplerView::new(Made(
            made,
            (self.number(), view.resource.clone()),
        )))
    }

    fn set_sampler_views(&mut self, views: &[&SamplerView]) {
        let (hook, limit) = (
            "set_sampler_views",
            self.shared.screen.caps().max_sampler_views,
        );
        let (views, known): (Vec<_>, Vec<_>) = views
            .iter()
            .map(|view| view.get::<OwnView>())
            .map(|view| (&view.0, view.1.clone()))
            .unzip();
        if self
            .check_slots(hook, views.len(), limit)
            .and(self.check_own(hook, known.iter().map(|view| view.0)))
            .is_ok()
        {
            self.bound.views = known;
            self.inner.set_sampler_views(&views);
        }
    }

    fn sampler_view_release(&mut self, view: SamplerView) {
        let Made(view, (number, _)): OwnView = view.into_inner();
        if self.retire("sampler_view_release", number) {
            self.inner.sampler_view_release(view);
        }
    }

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        let (hook, limit) = (
            "set_shader_images",
            self.shared.screen.caps().max_shader_images,
        );
        let moved = images
            .iter()
            .map(|(view, access)| Ok((self.view(hook, view, Bind::SHADER_IMAGE)?, *access)));
        if let Ok(moved) = self
            .check_slots(hook, images.len(), limit)
            .and(moved.collect::<PipeResult<Vec<_>>>())
        {
            // The pieces of one launch need no barrier, so an image counts as written once it is unbound.
            let Bound {
                images: unbound,
                written,
                launched,
                ..
            } = &mut self.bound;
            if std::mem::take(launched) && !self.shared.screen.caps().synchronous {
                written.extend(
                    unbound
                        .drain(..)
                        .filter(|image| image.1.writes())
                        .map(|image| image.0),
                );
            }
            self.bound.images = images
                .iter()
                .map(|(view, access)| (view.resource.clone(), *access))
                .collect();
            self.inner.set_shader_images(&moved);
        }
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
            tracked.region(
                hook,
                Region::bytes(offset.try_into().unwrap_or(u32::MAX), 1),
            )?;
        }
        self.bound.globals = resources
            .iter()
            .cloned()
            .zip(handles.iter().copied())
            .collect();
        self.bind_globals()
            .map(|addresses| handles.copy_from_slice(&addresses))
    }

    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        let (hook, caps) = ("set_constant_buffer", self.shared.screen.caps());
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
        if !self.bound.globals.is_empty() {
            // Looking at the bands was a transfer, after which zink wants globals bound again.
            self.bind_globals()?;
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
        self.write(
            "buffer_subdata",
            buffer,
            Region::bytes(offset, data.len() as u32),
            |pipe, buffer, region| pipe.buffer_subdata(buffer, region.origin[0], data),
        )
    }

    fn texture_subdata(
        &mut self,
        texture: &Resource,
        region: Region,
        data: Mapping<&[u8]>,
    ) -> PipeResult<()> {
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
        let (tracked, mut verdict): (&Tracked, _) = (resource.get(), Ok(()));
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
        let (shared, mut verdict) = (self.shared.clone(), Ok(()));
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
        let (len, own) = (pixel.len(), texture.get::<Tracked>().pixel_size());
        require!(
            self.shared.report,
            Pattern,
            len == own,
            "clear_texture with {len} bytes for a pixel of {own}"
        )?;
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
        let (hook, source, report) = (
            "resource_copy_region",
            from.get::<Tracked>(),
            &self.shared.report,
        );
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
        self.write(hook, to, Region { origin, ..region }, |pipe, to, target| {
            pipe.resource_copy_region(to, target.origin, &source.inner, moved)
        })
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
