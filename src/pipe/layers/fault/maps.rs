//! Imitating the maps of drivers that do not track what kernels do to a global buffer.
//!
//! The driver below does wait, so the layer simulates the worst result of not waiting: a write is
//! lost, as if the earlier work had run after it, and a read gives other bytes.

use std::collections::HashMap;
use std::ops::Range;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::base::sync::Lock;
use crate::pipe::layers::unfenced::{BatchFence, Unfenced};
use crate::pipe::*;
use crate::settings::fault::{Behaviour, Fault};

const GARBAGE: u8 = 0xdb;

/// Puts this part of the layer on a screen, if the faults ask for it.
pub(super) fn imitate(inner: Arc<dyn PipeScreen>, faults: &[Fault]) -> Arc<dyn PipeScreen> {
    let has = |behaviour| faults.contains(&Fault::Imitate(behaviour));
    let imitation = Imitation {
        unsynchronized: has(Behaviour::UnsynchronizedMaps),
        discarding: has(Behaviour::DiscardingMaps),
        valid: Mutex::default(),
    };
    if !imitation.unsynchronized && !imitation.discarding {
        return inner;
    }
    let mut caps = inner.caps().clone();
    caps.synchronous = false;
    Arc::new(Screen {
        inner,
        caps,
        imitation: Arc::new(imitation),
    })
}

struct Imitation {
    unsynchronized: bool,
    discarding: bool,
    /// Each buffer's `valid_buffer_range`, by its id: from the first byte that a transfer has
    /// written to the last.
    valid: Mutex<HashMap<usize, Option<Range<u32>>>>,
}

impl Imitation {
    fn add_resource(&self, resource: &Resource, template: &ResourceTemplate) {
        let mut valid = self.valid.locked();
        if template.target == Target::Buffer {
            valid.insert(resource.id(), None);
        } else {
            valid.remove(&resource.id());
        }
    }

    /// Makes a region valid, and returns whether it is a buffer range that had no valid byte
    /// before.
    fn make_valid(&self, resource: &Resource, region: Region) -> bool {
        let start = region.origin[0];
        let end = start + region.extent[0];
        let mut all = self.valid.locked();
        let Some(valid) = all.get_mut(&resource.id()) else {
            return false;
        };
        let Some(old) = valid.replace(start..end) else {
            return true;
        };
        *valid = Some(old.start.min(start)..old.end.max(end));
        old.end <= start || end <= old.start
    }
}

struct Screen {
    inner: Arc<dyn PipeScreen>,
    caps: Caps,
    imitation: Arc<Imitation>,
}

#[deny(clippy::missing_trait_methods)]
impl PipeScreen for Screen {
    forward!(survey, compiler, is_format_supported);
    forward!(resource_get_address, get_timestamp);

    fn caps(&self) -> &Caps {
        &self.caps
    }

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        Ok(Box::new(Context {
            inner: self.inner.context_create(priority)?,
            imitation: self.imitation.clone(),
            unfenced: Unfenced::default(),
            globals: Vec::new(),
            images: Vec::new(),
        }))
    }

    fn resource_create(&self, template: &ResourceTemplate) -> PipeResult<Resource> {
        let resource = self.inner.resource_create(template)?;
        self.imitation.add_resource(&resource, template);
        Ok(resource)
    }

    fn resource_create_at_host_address(
        &self,
        template: &ResourceTemplate,
    ) -> Option<(Resource, HostMemory)> {
        let (resource, memory) = self.inner.resource_create_at_host_address(template)?;
        self.imitation.valid.locked().remove(&resource.id());
        Some((resource, memory))
    }

    fn resource_from_user_memory(
        &self,
        template: &ResourceTemplate,
        memory: &HostMemory,
    ) -> Option<Resource> {
        let resource = self.inner.resource_from_user_memory(template, memory)?;
        self.imitation.valid.locked().remove(&resource.id());
        Some(resource)
    }

    fn fence_finish(&self, fence: &Fence, timeout: Option<Duration>) -> bool {
        BatchFence::finish(&*self.inner, fence, timeout)
    }
}

struct Context {
    inner: Box<dyn PipeContext>,
    imitation: Arc<Imitation>,
    unfenced: Unfenced,
    globals: Vec<Resource>,
    images: Vec<Resource>,
}

impl Context {
    /// Whether a map or upload comes before work that it should have followed.
    fn overtakes(&self, resource: &Resource, region: Region, access: Access) -> bool {
        self.imitation.unsynchronized && self.unfenced.conflicts(resource, region, access)
    }

    /// Notes a clear or copy to a region, and returns whether it takes effect. As on panfrost, it
    /// is a map, which waits for launches only if some of the region is valid.
    fn admit_transfer(&self, resource: &Resource, region: Region) -> bool {
        let is_fresh = self.imitation.make_valid(resource, region);
        self.unfenced.add_transfer(resource, region, Access::Write);
        !(self.imitation.unsynchronized && is_fresh && self.unfenced.is_launched_on(resource))
    }
}

#[deny(clippy::missing_trait_methods)]
impl PipeContext for Context {
    forward!(label, memory_barrier, get_device_reset_status);
    forward!(
        create_compute_state,
        bind_compute_state,
        delete_compute_state
    );
    forward!(get_compute_state_info, get_compute_state_subgroup_size);
    forward!(
        create_sampler_state,
        bind_sampler_states,
        delete_sampler_state
    );
    forward!(create_sampler_view, set_sampler_views, sampler_view_release);
    forward!(set_constant_buffer, query_timestamp, get_query_result);

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        self.images = images
            .iter()
            .map(|(view, _)| view.resource.clone())
            .collect();
        self.inner.set_shader_images(images);
    }

    fn set_global_binding(
        &mut self,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        self.globals = resources.to_vec();
        self.inner.set_global_binding(resources, handles)
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        self.unfenced
            .add_launch(self.globals.iter().chain(&self.images));
        self.inner.launch_grid(info)
    }

    fn buffer_subdata(&mut self, buffer: &Resource, offset: u32, data: &[u8]) -> PipeResult<()> {
        let region = Region::bytes(offset, data.len() as u32);
        self.imitation.make_valid(buffer, region);
        if self.overtakes(buffer, region, Access::Write) {
            return Ok(());
        }
        self.inner.buffer_subdata(buffer, offset, data)
    }

    fn texture_subdata(
        &mut self,
        texture: &Resource,
        region: Region,
        data: Mapping<&[u8]>,
    ) -> PipeResult<()> {
        if self.overtakes(texture, region, Access::Write) {
            return Ok(());
        }
        self.inner.texture_subdata(texture, region, data)
    }

    fn map_read(
        &mut self,
        resource: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        if !self.overtakes(resource, region, Access::Read) {
            return self.inner.map_read(resource, region, read);
        }
        self.inner.map_read(resource, region, &mut |mapped| {
            read(Mapping {
                bytes: &vec![GARBAGE; mapped.bytes.len()],
                strides: mapped.strides,
            })
        })
    }

    fn map_write(
        &mut self,
        resource: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        let is_discarded = self.imitation.make_valid(resource, region) && self.imitation.discarding;
        let is_lost = self.overtakes(resource, region, Access::Write);
        self.inner.map_write(resource, region, &mut |mapped| {
            if is_lost {
                return write(Mapping {
                    bytes: &mut vec![GARBAGE; mapped.bytes.len()],
                    strides: mapped.strides,
                });
            }
            if is_discarded {
                mapped.bytes.fill(GARBAGE);
            }
            write(mapped);
        })
    }

    fn clear_buffer(
        &mut self,
        buffer: &Resource,
        offset: u32,
        size: u32,
        pattern: &[u8],
    ) -> PipeResult<()> {
        if !self.admit_transfer(buffer, Region::bytes(offset, size)) {
            return Ok(());
        }
        self.inner.clear_buffer(buffer, offset, size, pattern)
    }

    fn clear_texture(
        &mut self,
        texture: &Resource,
        region: Region,
        pixel: &[u8],
    ) -> PipeResult<()> {
        self.unfenced.add_transfer(texture, region, Access::Write);
        self.inner.clear_texture(texture, region, pixel)
    }

    fn resource_copy_region(
        &mut self,
        to: &Resource,
        origin: [u32; 3],
        from: &Resource,
        region: Region,
    ) -> PipeResult<()> {
        self.unfenced.add_transfer(from, region, Access::Read);
        if !self.admit_transfer(to, Region { origin, ..region }) {
            return Ok(());
        }
        self.inner.resource_copy_region(to, origin, from, region)
    }

    fn flush(&mut self) -> PipeResult<Fence> {
        Ok(self.unfenced.flush(self.inner.flush()?))
    }
}
