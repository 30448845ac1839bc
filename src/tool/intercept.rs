//! A driver whose compute states and launches are only recorded, so that its back end is never reached.

use std::sync::{Arc, Mutex};

use super::Result;
use crate::base::sync::Lock;
use crate::pipe::*;
use crate::{forward, Device, Settings};

/// A buffer as `set_global_binding` was given it.
#[derive(Clone)]
pub(super) struct Binding {
    pub resource: Resource,
    pub offset: u64,
    /// What it was told that the address is.
    pub address: u64,
}

/// What a launch finds bound.
#[derive(Clone, Default)]
pub(super) struct Bound {
    pub shader: Option<(Arc<Shader>, u32)>,
    pub samplers: Vec<Sampler>,
    pub views: Vec<View>,
    pub images: Vec<(View, Access)>,
    pub globals: Vec<Binding>,
    pub blob: Vec<u8>,
}

#[derive(Default)]
pub(super) struct Notes {
    pub shaders: Vec<Arc<Shader>>,
    pub launches: Vec<(Bound, GridInfo)>,
    /// By the id of each buffer that has been made.
    pub sizes: std::collections::HashMap<usize, u32>,
}

struct Screen {
    inner: Arc<dyn PipeScreen>,
    notes: Arc<Mutex<Notes>>,
    /// The reducer's, in place of the driver's. Launches keep their buffers alive, so they are
    /// recorded only for the reducer.
    compiler: Option<Arc<dyn Compiler>>,
}

struct Context {
    inner: Box<dyn PipeContext>,
    screen: Screen,
    bound: Bound,
}

pub(super) fn intercept(
    inner: &Arc<dyn PipeScreen>,
    settings: &Settings,
    compiler: Option<Arc<dyn Compiler>>,
) -> Result<(Device, Arc<Mutex<Notes>>)> {
    let notes = Arc::<Mutex<Notes>>::default();
    let screen = Screen {
        inner: inner.clone(),
        notes: notes.clone(),
        compiler,
    };
    Ok((Device::new(Arc::new(screen), settings)?, notes))
}

impl Screen {
    fn note_size(&self, resource: &Resource, template: &ResourceTemplate) {
        let size = template.size[0];
        self.notes.locked().sizes.insert(resource.id(), size);
    }
}

impl PipeScreen for Screen {
    forward!(caps, is_format_supported);
    forward!(resource_get_address, fence_finish, get_timestamp);

    fn compiler(&self) -> &dyn Compiler {
        self.compiler.as_deref().unwrap_or(self.inner.compiler())
    }

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        Ok(Box::new(Context {
            inner: self.inner.context_create(priority)?,
            screen: Self {
                inner: self.inner.clone(),
                notes: self.notes.clone(),
                compiler: self.compiler.clone(),
            },
            bound: Bound::default(),
        }))
    }

    fn resource_create(&self, template: &ResourceTemplate) -> PipeResult<Resource> {
        let made = self.inner.resource_create(template);
        made.inspect(|resource| self.note_size(resource, template))
    }

    fn resource_create_at_host_address(
        &self,
        template: &ResourceTemplate,
    ) -> Option<(Resource, HostMemory)> {
        let made = self.inner.resource_create_at_host_address(template);
        made.inspect(|(resource, _)| self.note_size(resource, template))
    }

    fn resource_from_user_memory(
        &self,
        template: &ResourceTemplate,
        memory: &HostMemory,
    ) -> Option<Resource> {
        let made = self.inner.resource_from_user_memory(template, memory);
        made.inspect(|resource| self.note_size(resource, template))
    }
}

impl PipeContext for Context {
    forward!(label, memory_barrier, buffer_subdata, texture_subdata);
    forward!(map_read, map_write, clear_buffer, clear_texture);
    forward!(resource_copy_region, query_timestamp, get_query_result);
    forward!(flush, get_device_reset_status);

    fn create_compute_state(
        &mut self,
        shader: &Arc<Shader>,
        static_shared_mem: u32,
    ) -> PipeResult<ComputeState> {
        self.screen.notes.locked().shaders.push(shader.clone());
        Ok(ComputeState::new((shader.clone(), static_shared_mem)))
    }

    fn bind_compute_state(&mut self, state: Option<&ComputeState>) {
        self.bound.shader = state.map(|state| state.get::<(Arc<Shader>, u32)>().clone());
    }

    fn delete_compute_state(&mut self, _: ComputeState) {}

    fn get_compute_state_info(&mut self, _: &ComputeState) -> ComputeStateInfo {
        let caps = self.screen.caps();
        let widest = 1 << caps.subgroup_sizes.max(1).ilog2();
        ComputeStateInfo {
            max_threads: caps.max_threads_per_block,
            preferred_simd_size: widest,
            simd_sizes: widest,
            private_memory: 0,
        }
    }

    fn get_compute_state_subgroup_size(&mut self, state: &ComputeState, _: [u32; 3]) -> u32 {
        self.get_compute_state_info(state).simd_sizes
    }

    fn create_sampler_state(&mut self, sampler: Sampler) -> PipeResult<SamplerState> {
        Ok(SamplerState::new(sampler))
    }

    fn bind_sampler_states(&mut self, states: &[&SamplerState]) {
        self.bound.samplers = states.iter().map(|state| *state.get::<Sampler>()).collect();
    }

    fn delete_sampler_state(&mut self, _: SamplerState) {}

    fn create_sampler_view(&mut self, view: &View) -> PipeResult<SamplerView> {
        Ok(SamplerView::new(view.clone()))
    }

    fn set_sampler_views(&mut self, views: &[&SamplerView]) {
        self.bound.views = views
            .iter()
            .map(|view| view.get::<View>().clone())
            .collect();
    }

    fn sampler_view_release(&mut self, _: SamplerView) {}

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        self.bound.images = images.into();
    }

    fn set_global_binding(
        &mut self,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        self.bound.globals.clear();
        for (number, (resource, handle)) in (1..).zip(resources.iter().zip(handles)) {
            let offset = *handle;
            // Without a true address, any will do that tells the bindings apart.
            let address = self.screen.resource_get_address(resource);
            *handle = address.map_or(number, |address| address + offset);
            self.bound.globals.push(Binding {
                resource: resource.clone(),
                offset,
                address: *handle,
            });
        }
        Ok(())
    }

    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        match (index, buffer) {
            (0, Some(ConstantBuffer::User(bytes))) => self.bound.blob = bytes.into(),
            (0, _) => self.bound.blob.clear(),
            _ => {}
        }
        Ok(())
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        if self.screen.compiler.is_some() {
            let launch = (self.bound.clone(), *info);
            self.screen.notes.locked().launches.push(launch);
        }
        Ok(())
    }
}
