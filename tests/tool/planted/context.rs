//! The bugs that live in a context.

use std::sync::Mutex;

use trefoil::pipe::*;

use crate::bug;
use crate::narrow::Narrow;

/// The buffers that the host has written, in any context. Holding them keeps their ids apart.
static VALID: Mutex<Vec<Resource>> = Mutex::new(Vec::new());

/// Says whether the driver takes a buffer to hold nothing yet, as the host is about to write it.
fn is_taken_as_empty(buffer: &Resource) -> bool {
    if !bug("globals-not-valid") {
        return false;
    }
    let mut valid = VALID.lock().unwrap();
    let is_new = !valid.contains(buffer);
    if is_new {
        valid.push(buffer.clone());
    }
    is_new
}

pub fn assertion_failed(hook: &str) -> ! {
    eprintln!("{hook}: Assertion `implemented' failed.");
    std::process::abort();
}

pub struct Context {
    inner: Box<dyn PipeContext>,
    has_blob: bool,
    globals: Vec<Resource>,
    addresses: Vec<u64>,
    views: usize,
    cached: Option<CacheLine>,
    /// Whether a barrier since the last launch should have got rid of `cached`.
    was_fenced: bool,
    /// The globals of the launches since the last flush.
    busy: Vec<Resource>,
    /// Whether images have been unbound, and none bound since.
    has_stale_images: bool,
    /// The size of variable shared memory, until some state is dirtied.
    emitted_shared_mem: Option<u32>,
}

/// The first byte of the last launch's first buffer, as it was before that launch.
struct CacheLine {
    buffer: Resource,
    bytes: Vec<u8>,
}

impl Context {
    pub fn new(inner: Box<dyn PipeContext>) -> Self {
        Self {
            inner: Box::new(Narrow::new(inner)),
            has_blob: false,
            globals: Vec::new(),
            addresses: Vec::new(),
            views: 0,
            cached: None,
            was_fenced: false,
            busy: Vec::new(),
            has_stale_images: false,
            emitted_shared_mem: None,
        }
    }

    /// A launch sees a stale cache line, which only a flush gets rid of.
    fn read_through_stale_cache(&mut self) -> PipeResult<()> {
        let was_fenced = std::mem::take(&mut self.was_fenced);
        if let Some(line) = self.cached.take() {
            if was_fenced && self.globals.contains(&line.buffer) {
                self.inner.buffer_subdata(&line.buffer, 0, &line.bytes)?;
            }
        }
        let Some(first) = self.globals.first() else {
            return Ok(());
        };
        self.inner.map_read(first, Region::bytes(0, 1), &mut |old| {
            self.cached = Some(CacheLine {
                buffer: first.clone(),
                bytes: old.bytes.into(),
            })
        })
    }
}

impl PipeContext for Context {
    forward!(
        label,
        create_compute_state,
        bind_compute_state,
        delete_compute_state,
        get_compute_state_subgroup_size
    );
    forward!(
        bind_sampler_states,
        delete_sampler_state,
        sampler_view_release
    );
    forward!(query_timestamp, get_query_result, get_device_reset_status);
    forward!(clear_texture);

    fn get_compute_state_info(&mut self, state: &ComputeState) -> ComputeStateInfo {
        if bug("query-binds-state") {
            self.inner.bind_compute_state(Some(state));
        }
        let mut info = self.inner.get_compute_state_info(state);
        if bug("subgroup-size-misreported") {
            info.simd_sizes *= 2;
        }
        info
    }

    fn create_sampler_state(&mut self, mut sampler: Sampler) -> PipeResult<SamplerState> {
        if bug("mirror-is-repeat") && sampler.addressing == Addressing::MirroredRepeat {
            sampler.addressing = Addressing::Repeat;
        }
        sampler.linear &= !bug("filter-ignored");
        self.inner.create_sampler_state(sampler)
    }

    fn create_sampler_view(&mut self, view: &View) -> PipeResult<SamplerView> {
        let mut view = view.clone();
        if bug("bgra-is-rgba") && view.format.order == ChannelOrder::Bgra {
            view.format.order = ChannelOrder::Rgba;
        }
        self.inner.create_sampler_view(&view)
    }

    fn set_sampler_views(&mut self, views: &[&SamplerView]) {
        if std::mem::replace(&mut self.views, views.len()) != views.len()
            || !bug("views-not-rebound")
        {
            self.inner.set_sampler_views(views);
        }
    }

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        self.has_stale_images = images.is_empty();
        self.inner.set_shader_images(images);
    }

    fn set_global_binding(
        &mut self,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        if bug("globals-not-rebound") && resources.len() == self.globals.len() {
            handles.copy_from_slice(&self.addresses);
            return Ok(());
        }
        if bug("few-global-slots") && resources.len() > 128 {
            assertion_failed("set_global_binding");
        }
        if bug("handle-offset-dropped") {
            handles.fill(0);
        }
        self.inner.set_global_binding(resources, handles)?;
        let first = handles.first().copied().unwrap_or(0);
        for handle in &mut *handles {
            *handle = match *handle {
                address if bug("handle-high-half-dropped") => address & 0xffff_ffff,
                address if bug("buffers-misaligned") => address + 4,
                _ if bug("globals-share-a-slot") => first,
                address => address,
            };
        }
        self.globals = resources.into();
        self.addresses = handles.into();
        Ok(())
    }

    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        self.emitted_shared_mem = None;
        match buffer {
            _ if bug("constants-stale") && std::mem::replace(&mut self.has_blob, true) => Ok(()),
            Some(ConstantBuffer::User(blob)) if bug("constants-cut-short") => {
                self.inner.set_constant_buffer(
                    index,
                    Some(ConstantBuffer::User(&blob[..blob.len().min(256)])),
                )
            }
            _ => self.inner.set_constant_buffer(index, buffer),
        }
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        let mut info = *info;
        if bug("launch-asserts") || bug("deep-grid-asserts") && info.grid[2] > 1 {
            assertion_failed("launch_grid");
        }
        if bug("image-mask-stale") && self.has_stale_images {
            assertion_failed("launch_grid");
        }
        if bug("shared-size-not-dirty") {
            info.variable_shared_mem = *self
                .emitted_shared_mem
                .get_or_insert(info.variable_shared_mem);
        }
        if bug("globals-not-valid") {
            self.busy.extend_from_slice(&self.globals);
        }
        while bug("deep-grid-hangs") && info.grid[2] > 1 {
            std::thread::park();
        }
        if bug("grid-axes-swapped") {
            info.grid.swap(0, 1);
        }
        if bug("block-depth-ignored") {
            info.block[2] = 1;
        }
        if bug("variable-shared-ignored") {
            info.variable_shared_mem = 0;
        }
        if bug("local-size-overstated") {
            info.variable_shared_mem = info.variable_shared_mem.min(32 << 10);
        }
        if bug("memory-barrier-ignored") {
            self.read_through_stale_cache()?;
        }
        self.inner.launch_grid(&info)
    }

    fn memory_barrier(&mut self, flags: Barrier) {
        self.was_fenced = true;
        self.inner.memory_barrier(flags);
    }

    fn buffer_subdata(&mut self, buffer: &Resource, offset: u32, data: &[u8]) -> PipeResult<()> {
        // The write does not wait for the launch, which then overwrites it.
        if is_taken_as_empty(buffer) && self.busy.contains(buffer) {
            return Ok(());
        }
        let is_dropped = bug("subdata-offset-dropped");
        let offset = if is_dropped { 0 } else { offset };
        self.inner.buffer_subdata(buffer, offset, data)
    }

    fn texture_subdata(
        &mut self,
        texture: &Resource,
        mut region: Region,
        data: Mapping<&[u8]>,
    ) -> PipeResult<()> {
        if bug("one-layer-uploaded") {
            region.extent[2] = 1;
        }
        self.inner.texture_subdata(texture, region, data)
    }

    fn map_read(
        &mut self,
        resource: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        self.inner.map_read(resource, region, &mut |mut mapped| {
            if bug("layer-stride-unset") {
                mapped.strides[1] = 0;
            }
            read(mapped)
        })
    }

    fn map_write(
        &mut self,
        resource: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        let is_discarded = is_taken_as_empty(resource);
        self.inner.map_write(resource, region, &mut |mapped| {
            if is_discarded {
                mapped.bytes.fill(0xdd);
            }
            write(mapped)
        })
    }

    fn clear_buffer(
        &mut self,
        buffer: &Resource,
        offset: u32,
        size: u32,
        pattern: &[u8],
    ) -> PipeResult<()> {
        let size = if bug("clear-rounds-up") {
            size.next_multiple_of(256)
        } else {
            size
        };
        self.inner.clear_buffer(buffer, offset, size, pattern)
    }

    fn resource_copy_region(
        &mut self,
        to: &Resource,
        origin: [u32; 3],
        from: &Resource,
        mut region: Region,
    ) -> PipeResult<()> {
        if bug("copy-whole-dwords") {
            region.extent[0] = (region.extent[0] & !3).max(1);
        }
        self.inner.resource_copy_region(to, origin, from, region)
    }

    fn flush(&mut self) -> PipeResult<Fence> {
        self.cached = None;
        self.busy.clear();
        self.inner.flush()
    }
}
