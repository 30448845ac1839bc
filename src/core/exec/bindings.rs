//! A pipe context with a shadow of what is bound to it, so that only changes reach the driver.

use std::collections::hash_map::{Entry, HashMap};

use smallvec::SmallVec;

use crate::core::program::device_kernel::Compiled;
use crate::core::DeferredDestroy;
use crate::pipe::*;

/// What tells one compute state from another.
#[derive(Clone, Copy, PartialEq)]
struct StateKey {
    variant: u64,
    static_shared: u32,
}

/// One of a variant's compute states.
struct SizedState {
    static_shared: u32,
    state: ComputeState,
}

struct CachedView {
    view: View,
    object: SamplerView,
}

pub(super) struct Bindings {
    pub pipe: Box<dyn PipeContext>,

    /// By variant.
    compute_states: HashMap<u64, Vec<SizedState>>,
    sampler_states: HashMap<Sampler, SamplerState>,
    /// By resource. One that has only been a shader image has an empty entry.
    sampler_views: HashMap<usize, Vec<CachedView>>,

    state: Option<StateKey>,
    samplers: Vec<Sampler>,
    views: Vec<View>,
    images: Vec<(View, Access)>,
    globals: Vec<Resource>,
    offsets: Vec<u64>,
    /// What the driver made of `offsets`.
    addresses: Vec<u64>,
    globals_are_dirty: bool,
    /// From slot 1.
    constants: Vec<Option<Resource>>,
    /// Empty if none is bound.
    blob: Vec<u8>,
}

/// Makes the shadow equal to what is wanted, and says whether that changed it.
fn update<T: Clone + PartialEq>(shadow: &mut Vec<T>, wanted: &[T]) -> bool {
    let changed = shadow != wanted;
    if changed {
        shadow.clear();
        shadow.extend_from_slice(wanted);
    }
    changed
}

impl Bindings {
    pub fn new(pipe: Box<dyn PipeContext>) -> Self {
        Self {
            pipe,
            compute_states: HashMap::new(),
            sampler_states: HashMap::new(),
            sampler_views: HashMap::new(),
            state: None,
            samplers: Vec::new(),
            views: Vec::new(),
            images: Vec::new(),
            globals: Vec::new(),
            offsets: Vec::new(),
            addresses: Vec::new(),
            globals_are_dirty: false,
            constants: Vec::new(),
            blob: Vec::new(),
        }
    }

    /// A variant's compute state, which is created on first use.
    fn state_of(
        &mut self,
        compiled: &Compiled,
        static_shared: u32,
    ) -> PipeResult<(&mut dyn PipeContext, &ComputeState)> {
        let states = self.compute_states.entry(compiled.id).or_default();
        let found = states
            .iter()
            .position(|sized| sized.static_shared == static_shared);
        let index = found.unwrap_or(states.len());
        if found.is_none() {
            let state = self
                .pipe
                .create_compute_state(&compiled.shader, static_shared)?;
            states.push(SizedState {
                static_shared,
                state,
            });
        }
        Ok((&mut *self.pipe, &states[index].state))
    }

    pub fn state_info(&mut self, compiled: &Compiled, caps: &Caps) -> PipeResult<ComputeStateInfo> {
        if caps.workarounds.state_info_binds {
            self.unbind_all();
        }
        let (pipe, state) = self.state_of(compiled, compiled.shader.shared_size)?;
        Ok(pipe.get_compute_state_info(state))
    }

    #[inline]
    pub fn bind_state(
        &mut self,
        compiled: &Compiled,
        static_shared: u32,
        caps: &Caps,
    ) -> PipeResult<()> {
        let key = StateKey {
            variant: compiled.id,
            static_shared,
        };
        if self.state == Some(key) {
            return Ok(());
        }
        if caps.workarounds.globals_in_compute_state {
            self.bind_globals(&[], &[])?;
        }
        if caps.workarounds.moves_globals {
            self.bind_blob(&[])?;
            self.bind_constants(&[])?;
        }
        let (pipe, state) = self.state_of(compiled, static_shared)?;
        pipe.bind_compute_state(Some(state));
        self.state = Some(key);
        Ok(())
    }

    pub fn bind_samplers(&mut self, samplers: &[Sampler]) -> PipeResult<()> {
        if self.samplers == samplers {
            return Ok(());
        }
        for &sampler in samplers {
            if let Entry::Vacant(entry) = self.sampler_states.entry(sampler) {
                entry.insert(self.pipe.create_sampler_state(sampler)?);
            }
        }
        let states: SmallVec<[_; 32]> = samplers
            .iter()
            .map(|sampler| &self.sampler_states[sampler])
            .collect();
        self.pipe.bind_sampler_states(&states);
        update(&mut self.samplers, samplers);
        Ok(())
    }

    pub fn bind_views(&mut self, views: &[View]) -> PipeResult<()> {
        if self.views == views {
            return Ok(());
        }
        for view in views {
            let cached = self.sampler_views.entry(view.resource.id()).or_default();
            if !cached.iter().any(|cached| cached.view == *view) {
                let object = self.pipe.create_sampler_view(view)?;
                cached.push(CachedView {
                    view: view.clone(),
                    object,
                });
            }
        }
        let object_of = |view: &View| {
            let mut cached = self.sampler_views[&view.resource.id()].iter();
            Some(&cached.find(|cached| cached.view == *view)?.object)
        };
        let objects: SmallVec<[_; 128]> = views.iter().filter_map(object_of).collect();
        self.pipe.set_sampler_views(&objects);
        update(&mut self.views, views);
        Ok(())
    }

    pub fn bind_images(&mut self, images: &[(View, Access)]) {
        if update(&mut self.images, images) {
            for (view, _) in images {
                self.sampler_views.entry(view.resource.id()).or_default();
            }
            self.pipe.set_shader_images(images);
        }
    }

    /// Gives the address of each resource plus its offset.
    pub fn bind_globals(&mut self, resources: &[Resource], offsets: &[u64]) -> PipeResult<&[u64]> {
        let dirty = std::mem::take(&mut self.globals_are_dirty) && !resources.is_empty();
        if update(&mut self.globals, resources) | update(&mut self.offsets, offsets) | dirty {
            self.addresses.clone_from(&self.offsets);
            self.pipe
                .set_global_binding(resources, &mut self.addresses)?;
        }
        Ok(&self.addresses)
    }

    /// Has the next launch bind its globals again, even if they are the same.
    pub fn dirty_globals(&mut self) {
        self.globals_are_dirty = true;
    }

    /// Whether a kernel may have used the resource through a sampler view or as a shader image.
    pub fn has_view(&self, resource: &Resource) -> bool {
        self.sampler_views.contains_key(&resource.id())
    }

    pub fn has_global(&self, resource: &Resource) -> bool {
        self.globals.contains(resource)
    }

    pub fn bind_constants(&mut self, buffers: &[Option<Resource>]) -> PipeResult<()> {
        for index in 0..buffers.len().max(self.constants.len()) {
            let wanted = buffers.get(index).and_then(Option::as_ref);
            if index == self.constants.len() {
                self.constants.push(None);
            }
            if self.constants[index].as_ref() != wanted {
                self.constants[index] = wanted.cloned();
                self.pipe
                    .set_constant_buffer(index as u32 + 1, wanted.map(ConstantBuffer::Resource))?;
            }
        }
        Ok(())
    }

    pub fn bind_blob(&mut self, blob: &[u8]) -> PipeResult<()> {
        if update(&mut self.blob, blob) {
            self.pipe
                .set_constant_buffer(0, (!blob.is_empty()).then_some(ConstantBuffer::User(blob)))?;
        }
        Ok(())
    }

    /// Unbinds whatever is bound, in the reverse of a launch's order.
    pub fn unbind_all(&mut self) {
        // The traits promise that unbinding does not fail.
        _ = self.bind_blob(&[]);
        _ = self.bind_constants(&[]);
        _ = self.bind_globals(&[], &[]);
        self.bind_images(&[]);
        _ = self.bind_views(&[]);
        _ = self.bind_samplers(&[]);
        if self.state.take().is_some() {
            self.pipe.bind_compute_state(None);
        }
    }

    /// Unbinds and deletes what was made from something that is being destroyed.
    pub fn forget(&mut self, dying: &DeferredDestroy) {
        match dying {
            DeferredDestroy::Shader(id) => {
                if self.state.is_some_and(|key| key.variant == *id) {
                    self.unbind_all();
                }
                for sized in self.compute_states.remove(id).unwrap_or_default() {
                    self.pipe.delete_compute_state(sized.state);
                }
            }
            DeferredDestroy::Resource(resource) => {
                if self.is_bound(resource) {
                    self.unbind_all();
                }
                for cached in self
                    .sampler_views
                    .remove(&resource.id())
                    .unwrap_or_default()
                {
                    self.pipe.sampler_view_release(cached.object);
                }
            }
        }
    }

    fn is_bound(&self, resource: &Resource) -> bool {
        let mut views = self
            .views
            .iter()
            .chain(self.images.iter().map(|(view, _)| view));
        views.any(|view| view.resource == *resource)
            || self.has_global(resource)
            || self
                .constants
                .iter()
                .flatten()
                .any(|bound| bound == resource)
    }
}

impl Drop for Bindings {
    fn drop(&mut self) {
        self.unbind_all();
        for sized in self.compute_states.drain().flat_map(|(_, states)| states) {
            self.pipe.delete_compute_state(sized.state);
        }
        for (_, state) in self.sampler_states.drain() {
            self.pipe.delete_sampler_state(state);
        }
        for cached in self.sampler_views.drain().flat_map(|(_, views)| views) {
            self.pipe.sampler_view_release(cached.object);
        }
    }
}
