//! [`PipeContext`] over a `pipe_context`.

use std::ffi::c_void;
use std::ptr;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, MutexGuard};

use mesa_sys as sys;

use super::globals::{self, Globals};
use super::images::Images;
use super::live_blob::LiveBlob;
use super::quirks::Quirks;
use super::resource::{MesaFence, MesaResource};
use super::screen::RawScreen;
use super::shader_buffers::ShaderBuffers;
use super::transfer::Transfers;
use super::{global_lock, hook, missing_hooks, shader, state};
use crate::base::sync::Lock;
use crate::pipe::{check_running, *};
use crate::settings::Lowerings;

const COMPUTE: sys::mesa_shader_stage = sys::MESA_SHADER_COMPUTE;

/// A driver's object, with the serial number of the context that made it.
struct Object {
    raw: NonNull<c_void>,
    context: u64,
}

// SAFETY: only the context that made it dereferences the pointer, as `MesaContext::raw_of` ensures.
unsafe impl Send for Object {}
// SAFETY: as for `Send`.
unsafe impl Sync for Object {}

/// A compute state, with the shader whose layout says which shader buffers it needs.
struct State {
    object: Object,
    shader: Arc<Shader>,
}

/// # Invariants
///
/// `raw` is a live context of `screen` that nothing else uses, with every hook that `new` checks.
/// The pointers and counts are those of what is bound, none of which has been deleted.
pub(super) struct MesaContext {
    raw: NonNull<sys::pipe_context>,
    screen: Arc<RawScreen>,
    quirks: Quirks,
    serial: u64,
    compute_state: *mut c_void,
    samplers: Vec<*mut c_void>,
    images: Images,
    globals: Globals,
    /// In place of `globals`, with the bound shader, if global memory is lowered.
    shader_buffers: Option<ShaderBuffers>,
    shader: Option<Arc<Shader>>,
    live_blob: Option<LiveBlob>,
    /// Room for the arrays that the binding hooks take, so that they do not allocate.
    pointers: Vec<*mut c_void>,
    /// Constant buffer 0. A driver that takes a `user_buffer` keeps only the pointer.
    blob: Vec<u8>,
}

// SAFETY: Gallium wants one user of a context at a time, but ties it to no thread.
unsafe impl Send for MesaContext {}

fn object_of(state: &ComputeState) -> &Object {
    &state.get::<State>().object
}

/// The hooks that OpenCL cannot do without, and that a context lacks.
#[rustfmt::skip]
pub(super) fn missing(pipe: Option<&sys::pipe_context>, screen: &RawScreen) -> Vec<&'static str> {
    let Some(pipe) = pipe else {
        return vec!["a context from pipe_screen::context_create with PIPE_CONTEXT_COMPUTE_ONLY"];
    };
    let mut missing = Vec::from_iter(missing_hooks!(pipe, "pipe_context", [
        create_compute_state, bind_compute_state, delete_compute_state, set_constant_buffer,
        launch_grid, memory_barrier, flush, buffer_map, buffer_unmap, buffer_subdata,
        resource_copy_region,
    ]));
    if screen.snapshot().caps.prefer_real_buffer_in_constbuf0 {
        missing.extend(missing_hooks!(pipe, "pipe_context", [resource_release]));
    }
    if screen.lowerings().contains(Lowerings::GLOBAL) {
        missing.extend(missing_hooks!(pipe, "pipe_context", [set_shader_buffers]));
    } else {
        missing.extend(missing_hooks!(pipe, "pipe_context", [set_global_binding]));
    }
    missing
}

fn flags(caps: &sys::pipe_caps, priority: Priority) -> u32 {
    // A priority is a hint, and a driver may refuse a context over one that it does not offer.
    let offers = |bit: u32| caps.context_priority_mask & bit != 0;
    let priority = match priority {
        Priority::Low if offers(sys::PIPE_CONTEXT_PRIORITY_LOW) => sys::PIPE_CONTEXT_LOW_PRIORITY,
        Priority::High if offers(sys::PIPE_CONTEXT_PRIORITY_HIGH) => {
            sys::PIPE_CONTEXT_HIGH_PRIORITY
        }
        _ => 0,
    };
    // Without the last flag, radeonsi aborts the process when the GPU is reset.
    priority
        | sys::PIPE_CONTEXT_COMPUTE_ONLY
        | sys::PIPE_CONTEXT_NO_LOD_BIAS
        | sys::PIPE_CONTEXT_LOSE_CONTEXT_ON_RESET
}

impl MesaContext {
    pub fn new(screen: &Arc<RawScreen>, priority: Priority, quirks: Quirks) -> PipeResult<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        check_running()?;
        let flags = flags(&screen.snapshot().caps, priority);
        // SAFETY: the hook takes plain values.
        let raw = unsafe { hook!(screen.as_ptr(), context_create, ptr::null_mut(), flags) };
        let mut context = Self {
            raw: NonNull::new(raw).ok_or(PipeError::OutOfMemory("context_create"))?,
            screen: screen.clone(),
            quirks,
            serial: SERIAL.fetch_add(1, Ordering::Relaxed),
            compute_state: ptr::null_mut(),
            samplers: Vec::new(),
            images: Images::default(),
            shader_buffers: screen
                .lowerings()
                .contains(Lowerings::GLOBAL)
                .then(Default::default),
            shader: None,
            globals: Globals::default(),
            live_blob: None,
            pointers: Vec::new(),
            blob: Vec::new(),
        };
        // SAFETY: the context is new, so the driver is not changing it.
        let missing = missing(Some(unsafe { context.raw.as_ref() }), screen);
        if !missing.is_empty() {
            return Err(PipeError::Failed(format!(
                "the driver lacks {}",
                missing.join(", ")
            )));
        }
        if quirks.reuses_blob && context.shader_buffers.is_none() {
            // SAFETY: `drop` gives it up before the context.
            context.live_blob = unsafe { LiveBlob::new(context.pipe()) };
        }
        Ok(context)
    }

    fn pipe(&self) -> *mut sys::pipe_context {
        self.raw.as_ptr()
    }

    fn object<T>(&self, raw: *mut T, hook: &'static str) -> PipeResult<Object> {
        Ok(Object {
            raw: NonNull::new(raw.cast()).ok_or(PipeError::OutOfMemory(hook))?,
            context: self.serial,
        })
    }

    /// Panics unless this context made the object.
    fn raw_of(&self, object: &Object) -> *mut c_void {
        assert_eq!(object.context, self.serial, "an object of another context");
        object.raw.as_ptr()
    }

    fn resource<'a>(&self, resource: &'a Resource) -> &'a MesaResource {
        MesaResource::of(resource, &self.screen)
    }

    fn viewed<'a>(&self, view: &'a View) -> &'a MesaResource {
        let resource = self.resource(&view.resource);
        resource.has_been_viewed.store(true, Ordering::Relaxed);
        resource
    }

    /// The same as [`Self::raw_of`], for an object that is to be deleted. Panics if it is bound.
    fn raw_of_unbound(&self, object: &Object, bound: &[*mut c_void]) -> *mut c_void {
        let raw = self.raw_of(object);
        assert!(
            !bound.contains(&raw),
            "an object is deleted while it is bound"
        );
        raw
    }

    fn transfers(&mut self, resources: &[&Resource]) -> Transfers<'_> {
        if let Some(buffers) = &mut self.shader_buffers {
            buffers.invalidate();
        }
        let guard = self.lock_images(resources);
        // SAFETY: by the invariant, and `self` stays borrowed.
        unsafe { Transfers::new(self.raw, &self.screen, &self.quirks, guard) }
    }

    /// How much shared memory a kernel touches when it uses `size` bytes.
    fn reachable(&self, size: u32) -> u32 {
        if self.screen.lowerings().contains(Lowerings::NARROW_MEMORY) {
            size.next_multiple_of(4)
        } else {
            size
        }
    }

    /// Keeps other contexts from binding any of these resources meanwhile, if that matters.
    fn lock_images(&self, resources: &[&Resource]) -> Option<MutexGuard<'_, ()>> {
        let matters = self.quirks.shares_bind_counts
            && resources
                .iter()
                .any(|resource| self.resource(resource).may_be_image());
        matters.then(|| self.screen.images.locked())
    }

    /// Whether the driver has views and images bound only for the duration of a launch.
    fn lends_images(&self) -> bool {
        self.quirks.shares_bind_counts
            || self.quirks.loses_texture_bindings
            || self.quirks.caches_texture_tiles
    }

    fn set_blob(&mut self, bytes: &[u8]) -> PipeResult<()> {
        if let Some(live) = &mut self.live_blob {
            if live.set(bytes) {
                return Ok(());
            }
            live.is_bound = false;
        }
        let mut data = bytes.as_ptr();
        // SAFETY: a screen's caps never change.
        let is_uploaded = unsafe { (*self.screen.as_ptr()).caps.prefer_real_buffer_in_constbuf0 };
        if !is_uploaded || self.shader_buffers.is_some() {
            bytes.clone_into(&mut self.blob);
            data = self.blob.as_ptr();
        }
        let size = bytes.len() as u32;
        let _guard = global_lock::take();
        // SAFETY: the bytes are uploaded before it returns, or are ours until the next binding.
        let is_bound =
            unsafe { sys::trefoil_set_user_constants(self.pipe(), 0, data.cast(), size) };
        is_bound
            .then_some(())
            .ok_or(PipeError::OutOfMemory("const_uploader"))
    }

    fn gather<'a>(&mut self, objects: impl Iterator<Item = &'a Object>) {
        self.pointers.clear();
        for object in objects {
            self.pointers.push(self.raw_of(object));
        }
    }
}

impl Drop for MesaContext {
    fn drop(&mut self) {
        self.live_blob = None;
        // SAFETY: by the invariant nothing else uses it.
        unsafe { hook!(self.pipe(), destroy) }
    }
}

#[deny(clippy::missing_trait_methods)]
impl PipeContext for MesaContext {
    fn label(&mut self, _call: &'static str) {}

    fn create_compute_state(
        &mut self,
        shader: &Arc<Shader>,
        static_shared_mem: u32,
    ) -> PipeResult<ComputeState> {
        check_running()?;
        let nir = shader::deserialize(&self.screen, &shader.code, static_shared_mem)?;
        let prog = nir.as_ptr().cast_const().cast();
        let state = sys::pipe_compute_state {
            ir_type: sys::PIPE_SHADER_IR_NIR,
            prog,
            static_shared_mem: self.reachable(static_shared_mem) + self.quirks.padding(),
        };
        // SAFETY: the driver takes the NIR, which was given up above.
        let raw = unsafe { hook!(self.pipe(), create_compute_state, &state) };
        Ok(ComputeState::new(State {
            object: self.object(raw, "create_compute_state")?,
            shader: shader.clone(),
        }))
    }

    fn bind_compute_state(&mut self, state: Option<&ComputeState>) {
        let keeps_globals = state.is_some() && !self.quirks.globals_in_compute_state;
        assert!(
            keeps_globals || self.globals.is_empty(),
            "globals are unbound before the compute state"
        );
        let raw = state.map_or(ptr::null_mut(), |state| self.raw_of(object_of(state)));
        self.compute_state = raw;
        if self.shader_buffers.is_some() {
            self.shader = state.map(|state| state.get::<State>().shader.clone());
        }
        // SAFETY: the state is null or this context's.
        unsafe { hook!(self.pipe(), bind_compute_state, raw) }
    }

    fn delete_compute_state(&mut self, state: ComputeState) {
        let raw = self.raw_of_unbound(object_of(&state), &[self.compute_state]);
        // SAFETY: the state is this context's, is not bound, and is consumed.
        unsafe { hook!(self.pipe(), delete_compute_state, raw) }
    }

    fn get_compute_state_info(&mut self, state: &ComputeState) -> ComputeStateInfo {
        // GL has no such hook: a kernel may have any block that the caps allow.
        let mut info = sys::pipe_compute_state_object_info::default();
        // SAFETY: the state is this context's, and the screen's caps never change.
        unsafe {
            match (*self.pipe()).get_compute_state_info {
                Some(hook) => hook(self.pipe(), self.raw_of(object_of(state)), &mut info),
                None => {
                    info.max_threads = (*self.screen.as_ptr()).compute_caps.max_threads_per_block
                }
            }
        }
        let sys::pipe_compute_state_object_info {
            max_threads,
            preferred_simd_size,
            simd_sizes,
            private_memory,
        } = info;
        ComputeStateInfo {
            max_threads,
            preferred_simd_size,
            simd_sizes,
            private_memory,
        }
    }

    fn get_compute_state_subgroup_size(&mut self, state: &ComputeState, block: [u32; 3]) -> u32 {
        // SAFETY: the state is this context's, and the hook reads three sizes.
        let size = unsafe {
            let hook = (*self.pipe()).get_compute_state_subgroup_size;
            hook.map(|hook| hook(self.pipe(), self.raw_of(object_of(state)), block.as_ptr()))
        };
        size.unwrap_or_else(|| self.get_compute_state_info(state).preferred_simd_size)
    }

    fn create_sampler_state(&mut self, sampler: Sampler) -> PipeResult<SamplerState> {
        // SAFETY: the driver copies the description.
        let raw = unsafe {
            hook!(
                self.pipe(),
                create_sampler_state,
                &state::sampler_state(sampler)
            )
        };
        self.object(raw, "create_sampler_state")
            .map(SamplerState::new)
    }

    fn bind_sampler_states(&mut self, states: &[&SamplerState]) {
        assert!(states.len() <= sys::PIPE_MAX_SAMPLERS as usize);
        self.gather(states.iter().map(|state| state.get()));
        let count = states.len().max(self.samplers.len());
        self.samplers.clone_from(&self.pointers);
        self.pointers.resize(count, ptr::null_mut());
        // SAFETY: there are `count` states, each null or this context's.
        unsafe {
            hook!(
                self.pipe(),
                bind_sampler_states,
                COMPUTE,
                0,
                count as u32,
                self.pointers.as_mut_ptr()
            )
        }
    }

    fn delete_sampler_state(&mut self, state: SamplerState) {
        let raw = self.raw_of_unbound(state.get(), &self.samplers);
        // SAFETY: the state is this context's, is not bound, and is consumed.
        unsafe { hook!(self.pipe(), delete_sampler_state, raw) }
    }

    fn create_sampler_view(&mut self, view: &View) -> PipeResult<SamplerView> {
        let resource = self.viewed(view);
        let template = state::sampler_view(view, resource, &self.quirks);
        // SAFETY: the template lies within the resource, to which the view takes a reference.
        let raw = unsafe {
            hook!(
                self.pipe(),
                create_sampler_view,
                resource.as_ptr(),
                &template
            )
        };
        self.object(raw, "create_sampler_view")
            .map(SamplerView::new)
    }

    fn set_sampler_views(&mut self, views: &[&SamplerView]) {
        assert!(views.len() <= sys::PIPE_MAX_SHADER_SAMPLER_VIEWS as usize);
        self.gather(views.iter().map(|view| view.get()));
        // INVARIANT: `gather` has checked them, and none can be released while it is in this list.
        self.images.views.clone_from(&self.pointers);
        if !self.lends_images() {
            // SAFETY: by the invariant.
            unsafe { self.images.bind_views(self.raw.as_ptr(), views.len()) }
        }
    }

    fn sampler_view_release(&mut self, view: SamplerView) {
        let raw = self.raw_of_unbound(view.get(), &self.images.views);
        // SAFETY: the view is this context's, is not bound, and is consumed.
        unsafe { hook!(self.pipe(), sampler_view_release, raw.cast()) }
    }

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        assert!(images.len() <= sys::PIPE_MAX_SHADER_IMAGES as usize);
        self.images.images.clear();
        self.images.kept.clear();
        for (view, access) in images {
            let raw = state::image_view(view, self.viewed(view), *access);
            // INVARIANT: `image_view` has checked the range.
            self.images.kept.push(view.resource.clone());
            self.images.images.push(raw);
        }
        if !self.lends_images() {
            // SAFETY: by the invariant.
            unsafe {
                self.images
                    .bind_images(self.raw.as_ptr(), images.len(), &self.quirks)
            }
        }
    }

    fn set_global_binding(
        &mut self,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        assert!(!self.compute_state.is_null());
        if let Some(buffers) = &mut self.shader_buffers {
            if resources.is_empty() {
                // SAFETY: by the invariant.
                unsafe { buffers.bind(self.raw.as_ptr(), &self.screen, None, &[]) };
            }
            return buffers.offer(&self.screen, resources, handles);
        }
        let mut bind = |resources: &[Resource], handles: &mut [u64]| {
            let pipe = self.raw.as_ptr();
            // SAFETY: by the invariant, and a compute state is bound.
            unsafe {
                self.globals
                    .bind(pipe, &self.screen, &self.quirks, resources, handles)
            }
        };
        if self.quirks.moves_globals {
            globals::bind_each_once(resources, handles, bind)
        } else {
            bind(resources, handles)
        }
    }

    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        assert!(index < sys::PIPE_MAX_CONSTANT_BUFFERS);
        match buffer {
            Some(ConstantBuffer::User(bytes)) if index == 0 => self.set_blob(bytes),
            Some(_) => {
                let reason = "Mesa's drivers take constant buffers as global memory";
                Err(PipeError::Failed(reason.into()))
            }
            None => {
                if let Some(live) = self.live_blob.as_mut().filter(|_| index == 0) {
                    live.is_bound = false;
                }
                // SAFETY: null unbinds.
                unsafe {
                    hook!(
                        self.pipe(),
                        set_constant_buffer,
                        COMPUTE,
                        index,
                        ptr::null()
                    )
                };
                Ok(())
            }
        }
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        assert!(!self.compute_state.is_null());
        let GridInfo {
            work_dim,
            block,
            grid,
            variable_shared_mem,
        } = *info;
        let variable_shared_mem = self.reachable(variable_shared_mem);
        let unslotted = self.globals.unslotted();
        let info = sys::pipe_grid_info {
            work_dim,
            block,
            grid,
            variable_shared_mem,
            num_globals: unslotted.len() as u32,
            globals: unslotted.as_mut_ptr(),
            ..Default::default()
        };
        let pipe = self.pipe();
        if let (Some(buffers), Some(shader)) = (&mut self.shader_buffers, &self.shader) {
            // SAFETY: by the invariant.
            unsafe { buffers.bind(pipe, &self.screen, Some(&shader.layout), &self.blob) };
        }
        // SAFETY: a compute state is bound, and `globals` keeps the resources alive.
        let launch = || unsafe { hook!(pipe, launch_grid, &info) };
        if self.lends_images() && !self.images.is_empty() {
            let _guard = self.screen.images.locked();
            // SAFETY: by the invariant.
            unsafe { self.images.lend(pipe, &self.quirks, launch) };
        } else {
            launch();
        }
        Ok(())
    }

    fn memory_barrier(&mut self, flags: Barrier) {
        // SAFETY: the hook takes plain values.
        unsafe { hook!(self.pipe(), memory_barrier, state::barrier_flags(flags)) }
    }

    fn buffer_subdata(&mut self, buffer: &Resource, offset: u32, data: &[u8]) -> PipeResult<()> {
        let mut usage = sys::PIPE_MAP_WRITE;
        if self.quirks.discards_fixed_buffers {
            usage |= sys::PIPE_MAP_DIRECTLY;
        }
        self.transfers(&[buffer])
            .buffer_subdata(buffer, usage, offset, data);
        Ok(())
    }

    fn texture_subdata(
        &mut self,
        texture: &Resource,
        region: Region,
        data: Mapping<&[u8]>,
    ) -> PipeResult<()> {
        self.transfers(&[texture]).upload(texture, region, data);
        Ok(())
    }

    fn map_read(
        &mut self,
        resource: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        self.transfers(&[resource]).read(resource, region, read)
    }

    fn map_write(
        &mut self,
        resource: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        self.transfers(&[resource]).write(resource, region, write)
    }

    fn clear_buffer(
        &mut self,
        buffer: &Resource,
        offset: u32,
        size: u32,
        pattern: &[u8],
    ) -> PipeResult<()> {
        self.transfers(&[buffer])
            .clear_buffer(buffer, offset, size, pattern);
        Ok(())
    }

    fn clear_texture(
        &mut self,
        texture: &Resource,
        region: Region,
        pixel: &[u8],
    ) -> PipeResult<()> {
        self.transfers(&[texture]).fill(texture, region, pixel);
        Ok(())
    }

    fn resource_copy_region(
        &mut self,
        to: &Resource,
        origin: [u32; 3],
        from: &Resource,
        region: Region,
    ) -> PipeResult<()> {
        self.transfers(&[to, from]).copy(to, origin, from, region);
        Ok(())
    }

    fn query_timestamp(&mut self) -> PipeResult<Query> {
        // SAFETY: the hook takes plain values.
        let raw = unsafe { hook!(self.pipe(), create_query, sys::PIPE_QUERY_TIMESTAMP, 0) };
        let query = self.object(raw, "create_query")?;
        // SAFETY: the query is this context's, and a timestamp is ended without being begun. If
        // that fails, so does reading it.
        unsafe { hook!(self.pipe(), end_query, raw) };
        Ok(Query::new(query))
    }

    fn get_query_result(&mut self, query: Query) -> PipeResult<u64> {
        let query = self.raw_of(query.get()).cast();
        let mut result = sys::pipe_query_result::default();
        // SAFETY: the query is this context's and is consumed, and a timestamp's result is a u64.
        unsafe {
            let ready = hook!(self.pipe(), get_query_result, query, true, &mut result);
            hook!(self.pipe(), destroy_query, query);
            ready
                .then_some(result.u64_)
                .ok_or(PipeError::Failed("the driver gave no timestamp".into()))
        }
    }

    fn flush(&mut self) -> PipeResult<Fence> {
        check_running()?;
        if let Some(buffers) = &mut self.shader_buffers {
            buffers.invalidate();
        }
        let batches = &self.screen.batches;
        let _batches = self.quirks.recycles_batches.then(|| batches.locked());
        let mut fence = ptr::null_mut();
        // SAFETY: the out-pointer starts null, as the hook wants.
        unsafe { hook!(self.pipe(), flush, &mut fence, 0) };
        let raw = NonNull::new(fence).ok_or(PipeError::OutOfMemory("flush"))?;
        // INVARIANT: flush gives a referenced fence.
        Ok(Fence::new(MesaFence {
            raw,
            screen: self.screen.clone(),
        }))
    }

    fn get_device_reset_status(&mut self) -> PipeResult<()> {
        // SAFETY: the hook takes only the context.
        match unsafe {
            (*self.pipe())
                .get_device_reset_status
                .map(|hook| hook(self.pipe()))
        } {
            None | Some(sys::PIPE_NO_RESET) => Ok(()),
            Some(sys::PIPE_INNOCENT_CONTEXT_RESET) if self.quirks.reports_faults_of_others => {
                Ok(())
            }
            Some(_) => Err(PipeError::DeviceLost),
        }
    }
}

#[cfg(test)]
mod tests;
