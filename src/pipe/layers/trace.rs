//! A layer that describes each pipe call as it passes.

use std::collections::HashMap;
use std::fmt::Arguments;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::pipe::*;
use crate::sync::Lock;

/// Wraps a screen so that `sink` is given a line of text for each call, before the driver sees it.
/// The text is for people, and may change.
pub fn trace(screen: Arc<dyn PipeScreen>, sink: impl Fn(&str) + Send + Sync + 'static) -> Arc<dyn PipeScreen> {
    Arc::new(Screen { inner: screen, log: Arc::new(Log { sink: Box::new(sink), names: Mutex::default() }) })
}

struct Log {
    sink: Box<dyn Fn(&str) + Send + Sync>,
    /// The number of resources so far, and the number of each by its id.
    names: Mutex<(u64, HashMap<usize, u64>)>,
}

impl Log {
    fn call(&self, text: Arguments<'_>) {
        (self.sink)(&format!("  {text}"));
    }

    fn created(&self, hook: &str, template: &ResourceTemplate, resource: Option<&Resource>) {
        if let Some(resource) = resource {
            let (count, numbers) = &mut *self.names.locked();
            *count += 1;
            numbers.insert(resource.id(), *count);
        }
        let name = resource.map_or("nothing".into(), |resource| self.name(resource));
        self.call(format_args!("{hook}({:?}, {:?}) = {name}", template.target, template.size));
    }

    fn name(&self, resource: &Resource) -> String {
        format!("res{}", self.names.locked().1.get(&resource.id()).unwrap_or(&0))
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

struct Screen {
    inner: Arc<dyn PipeScreen>,
    log: Arc<Log>,
}

impl PipeScreen for Screen {
    fn caps(&self) -> &Caps {
        self.inner.caps()
    }

    fn compiler(&self) -> &dyn Compiler {
        self.inner.compiler()
    }

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        self.log.call(format_args!("context_create({priority:?})"));
        Ok(Box::new(Context { inner: self.inner.context_create(priority)?, log: self.log.clone(), shader: None }))
    }

    fn is_format_supported(&self, format: Format, target: Target, bind: Bind) -> bool {
        self.inner.is_format_supported(format, target, bind)
    }

    fn resource_create(&self, template: &ResourceTemplate) -> PipeResult<Resource> {
        let resource = self.inner.resource_create(template);
        self.log.created("resource_create", template, resource.as_ref().ok());
        resource
    }

    fn resource_from_user_memory(&self, template: &ResourceTemplate, memory: &HostMemory) -> Option<Resource> {
        let resource = self.inner.resource_from_user_memory(template, memory);
        self.log.created("resource_from_user_memory", template, resource.as_ref());
        resource
    }

    fn resource_get_address(&self, resource: &Resource) -> Option<u64> {
        self.log.call(format_args!("resource_get_address({})", self.log.name(resource)));
        self.inner.resource_get_address(resource)
    }

    fn fence_finish(&self, fence: &Fence, timeout: Option<Duration>) -> bool {
        self.log.call(format_args!("fence_finish()"));
        self.inner.fence_finish(fence, timeout)
    }

    fn get_timestamp(&self) -> u64 {
        self.inner.get_timestamp()
    }
}

/// The driver's object, with what it was made from.
struct Made<T, From>(T, From);

type TracedState = Made<ComputeState, Arc<Shader>>;
type TracedSampler = Made<SamplerState, Sampler>;
type TracedView = Made<SamplerView, String>;

struct Context {
    inner: Box<dyn PipeContext>,
    log: Arc<Log>,
    /// The bound shader, whose layout explains the blob.
    shader: Option<Arc<Shader>>,
}

impl PipeContext for Context {
    fn label(&mut self, call: &'static str) {
        (self.log.sink)(call);
        self.inner.label(call);
    }

    fn create_compute_state(&mut self, shader: &Arc<Shader>, static_shared_mem: u32) -> PipeResult<ComputeState> {
        let name = &shader.signature.name;
        self.log.call(format_args!("create_compute_state({name}, static_shared_mem {static_shared_mem})"));
        Ok(ComputeState::new(Made(self.inner.create_compute_state(shader, static_shared_mem)?, shader.clone())))
    }

    fn bind_compute_state(&mut self, state: Option<&ComputeState>) {
        let state = state.map(ComputeState::get::<TracedState>);
        self.log.call(format_args!("bind_compute_state({})", state.map_or("null", |state| &state.1.signature.name)));
        self.shader = state.map(|state| state.1.clone());
        self.inner.bind_compute_state(state.map(|state| &state.0));
    }

    fn delete_compute_state(&mut self, state: ComputeState) {
        let Made(state, shader): TracedState = state.into_inner();
        self.log.call(format_args!("delete_compute_state({})", shader.signature.name));
        self.inner.delete_compute_state(state);
    }

    fn get_compute_state_info(&mut self, state: &ComputeState) -> ComputeStateInfo {
        let Made(state, shader): &TracedState = state.get();
        self.log.call(format_args!("get_compute_state_info({})", shader.signature.name));
        self.inner.get_compute_state_info(state)
    }

    fn get_compute_state_subgroup_size(&mut self, state: &ComputeState, block: [u32; 3]) -> u32 {
        let Made(state, shader): &TracedState = state.get();
        self.log.call(format_args!("get_compute_state_subgroup_size({}, {block:?})", shader.signature.name));
        self.inner.get_compute_state_subgroup_size(state, block)
    }

    fn create_sampler_state(&mut self, sampler: Sampler) -> PipeResult<SamplerState> {
        self.log.call(format_args!("create_sampler_state({sampler:?})"));
        Ok(SamplerState::new(Made(self.inner.create_sampler_state(sampler)?, sampler)))
    }

    fn bind_sampler_states(&mut self, states: &[&SamplerState]) {
        let states = states.iter().map(|state| state.get::<TracedSampler>());
        self.log.call(format_args!("bind_sampler_states({})", list(states.clone().map(|s| format!("{:?}", s.1)))));
        self.inner.bind_sampler_states(&states.map(|state| &state.0).collect::<Vec<_>>());
    }

    fn delete_sampler_state(&mut self, state: SamplerState) {
        let Made(state, sampler): TracedSampler = state.into_inner();
        self.log.call(format_args!("delete_sampler_state({sampler:?})"));
        self.inner.delete_sampler_state(state);
    }

    fn create_sampler_view(&mut self, view: &View) -> PipeResult<SamplerView> {
        let name = self.log.name(&view.resource);
        self.log.call(format_args!("create_sampler_view({name}, {:?}, {:?})", view.target, view.format));
        Ok(SamplerView::new(Made(self.inner.create_sampler_view(view)?, name)))
    }

    fn set_sampler_views(&mut self, views: &[&SamplerView]) {
        let views = views.iter().map(|view| view.get::<TracedView>());
        self.log.call(format_args!("set_sampler_views({})", list(views.clone().map(|view| view.1.clone()))));
        self.inner.set_sampler_views(&views.map(|view| &view.0).collect::<Vec<_>>());
    }

    fn sampler_view_release(&mut self, view: SamplerView) {
        let Made(view, name): TracedView = view.into_inner();
        self.log.call(format_args!("sampler_view_release({name})"));
        self.inner.sampler_view_release(view);
    }

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        let names = images.iter().map(|(view, access)| format!("{} {access:?}", self.log.name(&view.resource)));
        self.log.call(format_args!("set_shader_images({})", list(names)));
        self.inner.set_shader_images(images);
    }

    fn set_global_binding(&mut self, resources: &[Resource], handles: &mut [u64]) -> PipeResult<()> {
        let names = resources.iter().zip(&*handles).map(|(res, offset)| format!("{} + {offset}", self.log.name(res)));
        self.log.call(format_args!("set_global_binding({})", list(names)));
        self.inner.set_global_binding(resources, handles)
    }

    fn set_constant_buffer(&mut self, index: u32, buffer: Option<ConstantBuffer<'_>>) -> PipeResult<()> {
        let contents = match buffer {
            None => "null".into(),
            Some(ConstantBuffer::Resource(resource)) => self.log.name(resource),
            Some(ConstantBuffer::User(bytes)) => format!("{} bytes", bytes.len()),
        };
        self.log.call(format_args!("set_constant_buffer({index}, {contents})"));
        if let (0, Some(ConstantBuffer::User(blob)), Some(shader)) = (index, buffer, &self.shader) {
            shader
                .layout
                .annotate(&shader.signature, blob)
                .lines()
                .for_each(|row| self.log.call(format_args!(" {row}")));
        }
        self.inner.set_constant_buffer(index, buffer)
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        let GridInfo { block, grid, variable_shared_mem, .. } = info;
        self.log.call(format_args!(
            "launch_grid(block {block:?}, grid {grid:?}, variable_shared_mem {variable_shared_mem})"
        ));
        self.inner.launch_grid(info)
    }

    fn memory_barrier(&mut self, flags: Barrier) {
        self.log.call(format_args!("memory_barrier({})", list(flags.iter_names().map(|(name, _)| name.into()))));
        self.inner.memory_barrier(flags);
    }

    fn buffer_subdata(&mut self, buffer: &Resource, offset: u32, data: &[u8]) -> PipeResult<()> {
        self.log.call(format_args!("buffer_subdata({} + {offset}, {} bytes)", self.log.name(buffer), data.len()));
        self.inner.buffer_subdata(buffer, offset, data)
    }

    fn texture_subdata(&mut self, texture: &Resource, region: Region, data: Mapping<&[u8]>) -> PipeResult<()> {
        self.log.call(format_args!("texture_subdata({}, {region:?})", self.log.name(texture)));
        self.inner.texture_subdata(texture, region, data)
    }

    fn map_read(
        &mut self,
        resource: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        self.log.call(format_args!("map_read({}, {region:?})", self.log.name(resource)));
        self.inner.map_read(resource, region, read)
    }

    fn map_write(
        &mut self,
        resource: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        self.log.call(format_args!("map_write({}, {region:?})", self.log.name(resource)));
        self.inner.map_write(resource, region, write)
    }

    fn clear_buffer(&mut self, buffer: &Resource, offset: u32, size: u32, pattern: &[u8]) -> PipeResult<()> {
        self.log.call(format_args!("clear_buffer({} + {offset}, {size} bytes, {pattern:02x?})", self.log.name(buffer)));
        self.inner.clear_buffer(buffer, offset, size, pattern)
    }

    fn clear_texture(&mut self, texture: &Resource, region: Region, pixel: &[u8]) -> PipeResult<()> {
        self.log.call(format_args!("clear_texture({}, {region:?}, {pixel:02x?})", self.log.name(texture)));
        self.inner.clear_texture(texture, region, pixel)
    }

    fn resource_copy_region(
        &mut self,
        to: &Resource,
        origin: [u32; 3],
        from: &Resource,
        region: Region,
    ) -> PipeResult<()> {
        let (to_name, from_name) = (self.log.name(to), self.log.name(from));
        self.log.call(format_args!("resource_copy_region({to_name}, {origin:?}, {from_name}, {region:?})"));
        self.inner.resource_copy_region(to, origin, from, region)
    }

    fn query_timestamp(&mut self) -> PipeResult<Query> {
        self.log.call(format_args!("query_timestamp()"));
        self.inner.query_timestamp()
    }

    fn get_query_result(&mut self, query: Query) -> PipeResult<u64> {
        self.log.call(format_args!("get_query_result()"));
        self.inner.get_query_result(query)
    }

    fn flush(&mut self) -> PipeResult<Fence> {
        self.log.call(format_args!("flush()"));
        self.inner.flush()
    }

    fn get_device_reset_status(&mut self) -> PipeResult<()> {
        self.inner.get_device_reset_status()
    }
}
