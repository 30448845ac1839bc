//! A layer that describes each pipe call as it passes.

mod cause;
mod log;
mod stopwatch;
mod timeline;

use std::fs::File;
use std::io::Write;
use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use cause::Cause;
use log::{Log, Output};
use stopwatch::Stopwatch;
use timeline::Timeline;

use crate::pipe::*;

/// Wraps a screen so that `sink` is given a line of text for each call, before the driver sees it.
/// The text is not meant to be parsed, and may change.
pub fn trace(
    screen: Arc<dyn PipeScreen>,
    sink: impl Fn(&str) + Send + Sync + 'static,
) -> Arc<dyn PipeScreen> {
    Arc::new(Screen {
        inner: screen,
        log: Arc::new(Log::new(Output::Text(Box::new(sink)))),
    })
}

/// Traces to the process's one file, as a timeline if its name ends in `.json`. With no file it
/// traces to standard error.
pub(super) fn trace_to(screen: Arc<dyn PipeScreen>, path: Option<&Path>) -> Arc<dyn PipeScreen> {
    enum Destination {
        Text(File),
        Timeline(Timeline),
    }
    static DESTINATION: OnceLock<Option<Destination>> = OnceLock::new();
    let open = |path: &Path| {
        let file = File::create(path)
            .inspect_err(|error| eprintln!("trefoil: {}: {error}", path.display()))
            .ok()?;
        let is_json = path
            .extension()
            .is_some_and(|extension| extension == "json");
        Some(if is_json {
            Destination::Timeline(Timeline::new(file))
        } else {
            Destination::Text(file)
        })
    };
    match path.and_then(|path| DESTINATION.get_or_init(|| open(path)).as_ref()) {
        None => trace(screen, |line| eprintln!("{line}")),
        Some(Destination::Text(file)) => trace(screen, move |line| {
            _ = { file }.write_all(format!("{line}\n").as_bytes())
        }),
        Some(Destination::Timeline(timeline)) => Arc::new(Screen {
            inner: screen,
            log: Arc::new(Log::new(Output::Timeline(timeline))),
        }),
    }
}

fn list(items: impl Iterator<Item = String>) -> String {
    format!("[{}]", items.collect::<Vec<_>>().join(", "))
}

struct Screen {
    inner: Arc<dyn PipeScreen>,
    log: Arc<Log>,
}

#[deny(clippy::missing_trait_methods)]
impl PipeScreen for Screen {
    forward!(caps, compiler, is_format_supported, get_timestamp, survey);

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        let _span = self.log.call(format_args!("context_create({priority:?})"));
        let stopwatch = match self.log.output {
            Output::Timeline(timeline) => Some(Stopwatch::new(timeline, &self.inner)),
            Output::Text(_) => None,
        };
        let inner = self.inner.context_create(priority)?;
        Ok(Box::new(Context {
            inner,
            log: self.log.clone(),
            shader: None,
            stopwatch,
        }))
    }

    fn resource_create(&self, template: &ResourceTemplate) -> PipeResult<Resource> {
        let ResourceTemplate { target, size, .. } = template;
        self.log.create(
            format_args!("resource_create({target:?}, {size:?})"),
            || self.inner.resource_create(template),
        )
    }

    fn resource_from_user_memory(
        &self,
        template: &ResourceTemplate,
        memory: &HostMemory,
    ) -> Option<Resource> {
        let create = || {
            self.inner
                .resource_from_user_memory(template, memory)
                .ok_or(())
        };
        self.log
            .create(
                format_args!("resource_from_user_memory({} bytes)", template.size[0]),
                create,
            )
            .ok()
    }

    fn resource_create_at_host_address(
        &self,
        template: &ResourceTemplate,
    ) -> Option<(Resource, HostMemory)> {
        // Most drivers lack the hooks, and so are not called.
        let (buffer, memory) = self.inner.resource_create_at_host_address(template)?;
        let (size, address) = (memory.size(), memory.address());
        let named = self.log.create(
            format_args!("resource_assign_vma({size} bytes, {address:#x})"),
            || Ok::<_, ()>(buffer),
        );
        Some((named.ok()?, memory))
    }

    fn resource_get_address(&self, resource: &Resource) -> Option<u64> {
        let _span = self.log.call(format_args!(
            "resource_get_address({})",
            self.log.name(resource)
        ));
        self.inner.resource_get_address(resource)
    }

    fn fence_finish(&self, fence: &Fence, timeout: Option<Duration>) -> bool {
        let _span = self.log.call(format_args!("fence_finish()"));
        self.inner.fence_finish(fence, timeout)
    }
}

struct TracedState {
    inner: ComputeState,
    shader: Arc<Shader>,
}

struct TracedSampler {
    inner: SamplerState,
    sampler: Sampler,
}

struct TracedView {
    inner: SamplerView,
    resource_name: String,
}

struct Context {
    inner: Box<dyn PipeContext>,
    log: Arc<Log>,
    /// The bound shader, whose layout explains the blob.
    shader: Option<Arc<Shader>>,
    stopwatch: Option<Stopwatch>,
}

impl Context {
    fn collect_times(&mut self) {
        if let Some(stopwatch) = &mut self.stopwatch {
            stopwatch.collect(&mut *self.inner);
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        self.collect_times();
    }
}

#[deny(clippy::missing_trait_methods)]
impl PipeContext for Context {
    forward!(get_device_reset_status);

    fn label(&mut self, call: &'static str) {
        Cause::begin(call);
        self.inner.label(call);
    }

    fn create_compute_state(
        &mut self,
        shader: &Arc<Shader>,
        static_shared_mem: u32,
    ) -> PipeResult<ComputeState> {
        let name = &shader.signature.name;
        let _span = self.log.call(format_args!(
            "create_compute_state({name}, static_shared_mem {static_shared_mem})"
        ));
        Ok(ComputeState::new(TracedState {
            inner: self.inner.create_compute_state(shader, static_shared_mem)?,
            shader: shader.clone(),
        }))
    }

    fn bind_compute_state(&mut self, state: Option<&ComputeState>) {
        let state = state.map(ComputeState::get::<TracedState>);
        let _span = self.log.call(format_args!(
            "bind_compute_state({})",
            state.map_or("null", |state| &state.shader.signature.name)
        ));
        self.shader = state.map(|state| state.shader.clone());
        self.inner
            .bind_compute_state(state.map(|state| &state.inner));
    }

    fn delete_compute_state(&mut self, state: ComputeState) {
        let TracedState { inner, shader } = state.into_inner();
        let _span = self.log.call(format_args!(
            "delete_compute_state({})",
            shader.signature.name
        ));
        self.inner.delete_compute_state(inner);
    }

    fn get_compute_state_info(&mut self, state: &ComputeState) -> ComputeStateInfo {
        let TracedState { inner, shader } = state.get();
        let _span = self.log.call(format_args!(
            "get_compute_state_info({})",
            shader.signature.name
        ));
        self.inner.get_compute_state_info(inner)
    }

    fn get_compute_state_subgroup_size(&mut self, state: &ComputeState, block: [u32; 3]) -> u32 {
        let TracedState { inner, shader } = state.get();
        let _span = self.log.call(format_args!(
            "get_compute_state_subgroup_size({}, {block:?})",
            shader.signature.name
        ));
        self.inner.get_compute_state_subgroup_size(inner, block)
    }

    fn create_sampler_state(&mut self, sampler: Sampler) -> PipeResult<SamplerState> {
        let _span = self
            .log
            .call(format_args!("create_sampler_state({sampler:?})"));
        Ok(SamplerState::new(TracedSampler {
            inner: self.inner.create_sampler_state(sampler)?,
            sampler,
        }))
    }

    fn bind_sampler_states(&mut self, states: &[&SamplerState]) {
        let states = states.iter().map(|state| state.get::<TracedSampler>());
        let _span = self.log.call(format_args!(
            "bind_sampler_states({})",
            list(states.clone().map(|state| format!("{:?}", state.sampler)))
        ));
        self.inner
            .bind_sampler_states(&states.map(|state| &state.inner).collect::<Vec<_>>());
    }

    fn delete_sampler_state(&mut self, state: SamplerState) {
        let TracedSampler { inner, sampler } = state.into_inner();
        let _span = self
            .log
            .call(format_args!("delete_sampler_state({sampler:?})"));
        self.inner.delete_sampler_state(inner);
    }

    fn create_sampler_view(&mut self, view: &View) -> PipeResult<SamplerView> {
        let name = self.log.name(&view.resource);
        let _span = self.log.call(format_args!(
            "create_sampler_view({name}, {:?}, {:?})",
            view.target, view.format
        ));
        Ok(SamplerView::new(TracedView {
            inner: self.inner.create_sampler_view(view)?,
            resource_name: name,
        }))
    }

    fn set_sampler_views(&mut self, views: &[&SamplerView]) {
        let views = views.iter().map(|view| view.get::<TracedView>());
        let _span = self.log.call(format_args!(
            "set_sampler_views({})",
            list(views.clone().map(|view| view.resource_name.clone()))
        ));
        self.inner
            .set_sampler_views(&views.map(|view| &view.inner).collect::<Vec<_>>());
    }

    fn sampler_view_release(&mut self, view: SamplerView) {
        let TracedView {
            inner,
            resource_name,
        } = view.into_inner();
        let _span = self
            .log
            .call(format_args!("sampler_view_release({resource_name})"));
        self.inner.sampler_view_release(inner);
    }

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        let names = images
            .iter()
            .map(|(view, access)| format!("{} {access:?}", self.log.name(&view.resource)));
        let _span = self
            .log
            .call(format_args!("set_shader_images({})", list(names)));
        self.inner.set_shader_images(images);
    }

    fn set_global_binding(
        &mut self,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        let names = resources
            .iter()
            .zip(&*handles)
            .map(|(res, offset)| format!("{} + {offset}", self.log.name(res)));
        let _span = self
            .log
            .call(format_args!("set_global_binding({})", list(names)));
        self.inner.set_global_binding(resources, handles)
    }

    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        let contents = match buffer {
            None => "null".into(),
            Some(ConstantBuffer::Resource(resource)) => self.log.name(resource),
            Some(ConstantBuffer::User(bytes)) => format!("{} bytes", bytes.len()),
        };
        let rows = match (index, buffer, &self.shader) {
            (0, Some(ConstantBuffer::User(blob)), Some(shader)) => {
                shader.layout.annotate(&shader.signature, blob)
            }
            _ => String::new(),
        };
        let rows: String = rows.lines().flat_map(|row| ["\n ", row]).collect();
        let _span = self.log.call(format_args!(
            "set_constant_buffer({index}, {contents}){rows}"
        ));
        self.inner.set_constant_buffer(index, buffer)
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        let GridInfo {
            block,
            grid,
            variable_shared_mem,
            ..
        } = info;
        let _span = self.log.call(format_args!(
            "launch_grid(block {block:?}, grid {grid:?}, variable_shared_mem {variable_shared_mem})"
        ));
        match (&mut self.stopwatch, &self.shader) {
            (Some(stopwatch), Some(shader)) => stopwatch.launch(&mut *self.inner, shader, info),
            _ => self.inner.launch_grid(info),
        }
    }

    fn memory_barrier(&mut self, flags: Barrier) {
        let _span = self.log.call(format_args!(
            "memory_barrier({})",
            list(flags.iter_names().map(|(name, _)| name.into()))
        ));
        self.inner.memory_barrier(flags);
    }

    fn buffer_subdata(&mut self, buffer: &Resource, offset: u32, data: &[u8]) -> PipeResult<()> {
        let _span = self.log.call(format_args!(
            "buffer_subdata({} + {offset}, {} bytes)",
            self.log.name(buffer),
            data.len()
        ));
        self.inner.buffer_subdata(buffer, offset, data)
    }

    fn texture_subdata(
        &mut self,
        texture: &Resource,
        region: Region,
        data: Mapping<&[u8]>,
    ) -> PipeResult<()> {
        let _span = self.log.call(format_args!(
            "texture_subdata({}, {region:?}, strides {:?})",
            self.log.name(texture),
            data.strides
        ));
        self.inner.texture_subdata(texture, region, data)
    }

    fn map_read(
        &mut self,
        resource: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        let _span = self.log.call(format_args!(
            "map_read({}, {region:?})",
            self.log.name(resource)
        ));
        self.inner.map_read(resource, region, read)
    }

    fn map_write(
        &mut self,
        resource: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        let _span = self.log.call(format_args!(
            "map_write({}, {region:?})",
            self.log.name(resource)
        ));
        self.inner.map_write(resource, region, write)
    }

    fn clear_buffer(
        &mut self,
        buffer: &Resource,
        offset: u32,
        size: u32,
        pattern: &[u8],
    ) -> PipeResult<()> {
        let _span = self.log.call(format_args!(
            "clear_buffer({} + {offset}, {size} bytes, {pattern:02x?})",
            self.log.name(buffer)
        ));
        self.inner.clear_buffer(buffer, offset, size, pattern)
    }

    fn clear_texture(
        &mut self,
        texture: &Resource,
        region: Region,
        pixel: &[u8],
    ) -> PipeResult<()> {
        let _span = self.log.call(format_args!(
            "clear_texture({}, {region:?}, {pixel:02x?})",
            self.log.name(texture)
        ));
        self.inner.clear_texture(texture, region, pixel)
    }

    fn resource_copy_region(
        &mut self,
        to: &Resource,
        origin: [u32; 3],
        from: &Resource,
        region: Region,
    ) -> PipeResult<()> {
        let to_name = self.log.name(to);
        let from_name = self.log.name(from);
        let _span = self.log.call(format_args!(
            "resource_copy_region({to_name}, {origin:?}, {from_name}, {region:?})"
        ));
        self.inner.resource_copy_region(to, origin, from, region)
    }

    fn query_timestamp(&mut self) -> PipeResult<Query> {
        let _span = self.log.call(format_args!("query_timestamp()"));
        self.inner.query_timestamp()
    }

    fn get_query_result(&mut self, query: Query) -> PipeResult<u64> {
        let _span = self.log.call(format_args!("get_query_result()"));
        self.inner.get_query_result(query)
    }

    fn flush(&mut self) -> PipeResult<Fence> {
        let _span = self.log.call(format_args!("flush()"));
        self.inner.flush().inspect(|_| self.collect_times())
    }
}
