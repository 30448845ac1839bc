//! Bugs in a context's state that are as narrow as real regressions: each needs a certain history
//! or a certain box, which only a stream of commands is likely to have.

use std::sync::Arc;

use trefoil::pipe::*;

use crate::bug;

pub struct Narrow {
    inner: Box<dyn PipeContext>,
    samplers: Vec<Sampler>,
    views: Vec<View>,
    released_view: Option<View>,
    images: Vec<(View, Access)>,
    blob: Vec<u8>,
    block: [u32; 3],
    compute_states: usize,
}

impl Narrow {
    pub fn new(inner: Box<dyn PipeContext>) -> Self {
        Self {
            inner,
            samplers: Vec::new(),
            views: Vec::new(),
            released_view: None,
            images: Vec::new(),
            blob: Vec::new(),
            block: [0; 3],
            compute_states: 0,
        }
    }
}

/// Whether one format can stand in for the other without a crash.
fn is_interchangeable(a: Format, b: Format) -> bool {
    a.channel_type == b.channel_type && a.pixel_size() == b.pixel_size()
}

impl PipeContext for Narrow {
    forward!(label, bind_compute_state, delete_compute_state);
    forward!(get_compute_state_info, get_compute_state_subgroup_size);
    forward!(bind_sampler_states, delete_sampler_state, set_sampler_views);
    forward!(set_global_binding, memory_barrier, flush);
    forward!(buffer_subdata, map_read, map_write);
    forward!(query_timestamp, get_query_result, get_device_reset_status);

    fn create_compute_state(
        &mut self,
        shader: &Arc<Shader>,
        size: u32,
    ) -> PipeResult<ComputeState> {
        self.compute_states += 1;
        if bug("eviction-asserts") && self.compute_states > 1024 {
            crate::context::assertion_failed("create_compute_state");
        }
        self.inner.create_compute_state(shader, size)
    }

    fn create_sampler_state(&mut self, sampler: Sampler) -> PipeResult<SamplerState> {
        let key = |it: Sampler| Sampler {
            linear: it.linear && !bug("key-lacks-filter"),
            normalized: it.normalized && !bug("key-lacks-normalized"),
            addressing: match it.addressing {
                Addressing::MirroredRepeat if bug("key-lacks-mirror") => Addressing::Repeat,
                addressing => addressing,
            },
        };
        self.samplers.push(sampler);
        let cached = self.samplers.iter().find(|&&it| key(it) == key(sampler));
        self.inner.create_sampler_state(*cached.unwrap())
    }

    fn create_sampler_view(&mut self, view: &View) -> PipeResult<SamplerView> {
        let mut view = view.clone();
        let is_alike = |old: &View| old.format == view.format && old.target == view.target;
        if let Some(old) = self.released_view.take().filter(is_alike) {
            if bug("view-outlives-release") {
                view = old;
            }
        }
        let mut cached = self.views.iter().map(|it| it.format);
        if let Some(old) = cached.find(|&it| is_interchangeable(it, view.format)) {
            if bug("key-lacks-swizzle") {
                view.format = old;
            }
        }
        let mut same = self.views.iter().filter(|it| it.resource == view.resource);
        if let Some(old) = same.find(|it| it.format == view.format && it.target == view.target) {
            if bug("key-lacks-window") {
                view.window = old.window;
            }
        }
        self.views.push(view.clone());
        self.inner.create_sampler_view(&view)
    }

    fn sampler_view_release(&mut self, view: SamplerView) {
        self.released_view = self.views.pop();
        self.inner.sampler_view_release(view);
    }

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        let mut images = images.to_vec();
        for ((new, _), (old, _)) in images.iter_mut().zip(&self.images) {
            if bug("image-format-stale") && new.format.pixel_size() == old.format.pixel_size() {
                new.format = old.format;
            }
        }
        self.inner.set_shader_images(&images);
        self.images = images;
    }

    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        let blob = match buffer {
            Some(ConstantBuffer::User(blob)) => blob,
            _ => &[],
        };
        let old = std::mem::replace(&mut self.blob, blob.into());
        let starts_alike = old.len() == blob.len() && old.len() > 64 && old[..64] == blob[..64];
        if bug("constants-compared-in-part") && starts_alike {
            return Ok(());
        }
        self.inner.set_constant_buffer(index, buffer)
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        let threads = |block: [u32; 3]| block.iter().product::<u32>();
        if !bug("key-lacks-block-shape") || threads(self.block) != threads(info.block) {
            self.block = info.block;
        }
        let mut info = *info;
        info.block = self.block;
        self.inner.launch_grid(&info)
    }

    fn texture_subdata(
        &mut self,
        texture: &Resource,
        region: Region,
        mut data: Mapping<&[u8]>,
    ) -> PipeResult<()> {
        if bug("upload-pitch-in-16-bits") && data.strides[0] > 0xffff {
            data.strides[0] &= 0xffff;
        }
        if bug("upload-layers-tight") && region.origin[2] != 0 {
            data.strides[1] = data.strides[0] * region.extent[1] as usize;
        }
        self.inner.texture_subdata(texture, region, data)
    }

    fn clear_buffer(
        &mut self,
        buffer: &Resource,
        offset: u32,
        size: u32,
        mut pattern: &[u8],
    ) -> PipeResult<()> {
        if bug("clear-pattern-collapses") && pattern.len() == 16 && pattern[..4] == pattern[4..8] {
            pattern = &pattern[..4];
        }
        self.inner.clear_buffer(buffer, offset, size, pattern)
    }

    fn clear_texture(
        &mut self,
        texture: &Resource,
        region: Region,
        pixel: &[u8],
    ) -> PipeResult<()> {
        let is_bound = self
            .images
            .iter()
            .any(|(view, _)| view.resource == *texture);
        if bug("clear-of-bound-image-lost") && is_bound {
            return Ok(());
        }
        self.inner.clear_texture(texture, region, pixel)
    }

    fn resource_copy_region(
        &mut self,
        to: &Resource,
        mut origin: [u32; 3],
        from: &Resource,
        mut region: Region,
    ) -> PipeResult<()> {
        if bug("copy-offset-in-16-bits") {
            origin[0] &= 0xffff;
        }
        if bug("copy-within-resource-ignores-layer") && to == from && region.extent[2] == 1 {
            region.origin[2] = origin[2];
        }
        self.inner.resource_copy_region(to, origin, from, region)
    }
}
