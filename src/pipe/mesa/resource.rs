//! References to Gallium's resources and fences.

use std::ptr;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::sync::{Arc, RwLock};

use mesa_sys as sys;

use super::format::{pipe_bind, pipe_format, pipe_target};
use super::quirks::Quirks;
use super::screen::RawScreen;
use super::{global_lock, hook};
use crate::pipe::{Bind, Format, HostMemory, Region, Resource, ResourceTemplate, Target};
use crate::settings::Lowerings;

const SERIALS: u32 = (1 << 30) - 1;
static CREATED: AtomicU32 = AtomicU32::new(0);

/// Where a new resource's memory comes from.
#[derive(Clone, Copy)]
pub(super) enum Origin<'a> {
    Driver,
    User(&'a HostMemory),
    /// The driver's, to be mapped for good, and with no address until `resource_assign_vma`.
    Unplaced,
}

/// # Invariants
///
/// It owns one reference to `raw`, which `screen` made from `template`.
pub(super) struct MesaResource {
    raw: NonNull<sys::pipe_resource>,
    pub template: ResourceTemplate,
    /// Never zero, and too small for the tag of a generic pointer. It eventually wraps around.
    pub serial: u32,
    /// Whether a view or an image has ever been made of it.
    pub has_been_viewed: AtomicBool,
    /// Held while Rust has a slice of a map, since two contexts may be given the same bytes.
    pub slices: RwLock<()>,
    screen: Arc<RawScreen>,
    host_memory: Option<HostMemory>,
}

// SAFETY: a resource's count is atomic, and a screen destroys it from any thread.
unsafe impl Send for MesaResource {}
// SAFETY: sharing gives out only the pointer, which Gallium lets several contexts use at once.
unsafe impl Sync for MesaResource {}

impl MesaResource {
    /// `None` if the driver refuses.
    pub fn create(
        screen: &Arc<RawScreen>,
        template: &ResourceTemplate,
        origin: Origin<'_>,
        quirks: Quirks,
    ) -> Option<Self> {
        let memory = match origin {
            Origin::User(memory) => Some(memory),
            Origin::Driver | Origin::Unplaced => None,
        };
        let [width, height, depth] = template.size;
        if !is_well_formed(template) {
            return None;
        }
        let is_3d = template.target == Target::Texture3d;
        let layers = if is_3d { 1 } else { depth };
        let depth = if is_3d { depth } else { 1 };
        let mut bind = template.bind;
        if quirks.refuses_image_buffers && template.target == Target::Buffer {
            bind -= Bind::SHADER_IMAGE;
        }
        let mut pipe = sys::pipe_resource {
            width0: width,
            height0: height,
            depth0: depth.try_into().ok()?,
            array_size: layers.try_into().ok()?,
            bind: pipe_bind(bind),
            ..Default::default()
        };
        pipe.set_target(pipe_target(template.target));
        pipe.set_format(
            template
                .format
                .map_or(Some(sys::PIPE_FORMAT_R8_UNORM), pipe_format)?,
        );
        pipe.set_usage(if template.staging {
            sys::PIPE_USAGE_STAGING
        } else {
            sys::PIPE_USAGE_DEFAULT
        });

        if matches!(origin, Origin::Unplaced) {
            pipe.flags = sys::PIPE_RESOURCE_FLAG_FRONTEND_VM
                | sys::PIPE_RESOURCE_FLAG_MAP_PERSISTENT
                | sys::PIPE_RESOURCE_FLAG_MAP_COHERENT;
        }

        let lowerings = screen.lowerings();
        if template.target == Target::Buffer && memory.is_none() && !lowerings.is_empty() {
            // Its last bytes may be reached as a dword.
            pipe.width0 = width.next_multiple_of(4) + quirks.padding();
        }
        if template.target != Target::Buffer && lowerings.contains(Lowerings::SAMPLERS) {
            // Each of GL's textures has this, and virgl takes one without it for a buffer.
            pipe.bind |= sys::PIPE_BIND_SAMPLER_VIEW;
        }
        let is_shader_buffer = lowerings.contains(Lowerings::GLOBAL);
        if is_shader_buffer && memory.is_some() {
            return None;
        }
        if is_shader_buffer && template.bind.contains(Bind::GLOBAL) {
            pipe.bind = pipe.bind & !sys::PIPE_BIND_GLOBAL | sys::PIPE_BIND_SHADER_BUFFER;
        }

        let raw = screen.as_ptr();
        // SAFETY: the template is valid for the call. User memory is large enough, as asserted, and
        // is kept beside the resource.
        let resource = unsafe {
            if template.target == Target::Buffer && (*raw).resource_get_address.is_some() {
                // Otherwise a write to the whole buffer may move it, under every binding's address.
                pipe.flags |= sys::PIPE_RESOURCE_FLAG_FIXED_ADDRESS;
            }
            match memory {
                None => hook!(raw, resource_create, &pipe),
                Some(memory) => {
                    assert!(template.target == Target::Buffer && memory.size() >= width as usize);
                    (*raw).resource_from_user_memory?(raw, &pipe, memory.as_ptr().cast())
                }
            }
        };
        // INVARIANT: a new resource comes with one reference.
        Some(Self {
            raw: NonNull::new(resource)?,
            template: *template,
            serial: CREATED.fetch_add(1, Ordering::Relaxed) % SERIALS + 1,
            has_been_viewed: AtomicBool::new(false),
            slices: RwLock::new(()),
            screen: screen.clone(),
            host_memory: memory.cloned(),
        })
    }

    /// Has it keep the map that its address depends on.
    pub fn over(mut self, memory: HostMemory) -> Self {
        self.host_memory = Some(memory);
        self
    }

    /// Panics unless `screen` made the resource.
    pub fn of<'a>(resource: &'a Resource, screen: &Arc<RawScreen>) -> &'a Self {
        let resource: &Self = resource.get();
        assert!(
            Arc::ptr_eq(&resource.screen, screen),
            "a resource of another screen"
        );
        resource
    }

    /// The same as [`Self::of`], but it also panics on a texture.
    pub fn buffer<'a>(resource: &'a Resource, screen: &Arc<RawScreen>) -> &'a Self {
        let resource = Self::of(resource, screen);
        assert!(resource.is_buffer(), "a texture in place of a buffer");
        resource
    }

    /// Where kernels see a buffer, if the driver reports that.
    pub fn address(&self) -> Option<u64> {
        assert!(self.is_buffer());
        let screen = self.screen.as_ptr();
        // SAFETY: the buffer is this screen's, and has a fixed address wherever the hook exists.
        let address = unsafe { (*screen).resource_get_address?(screen, self.as_ptr()) };
        (address != 0).then_some(address)
    }

    pub fn whole_buffer(&self) -> sys::pipe_shader_buffer {
        sys::pipe_shader_buffer {
            buffer: self.as_ptr(),
            buffer_offset: 0,
            // SAFETY: the resource is alive, and its size never changes.
            buffer_size: unsafe { (*self.as_ptr()).width0 },
        }
    }

    pub fn as_ptr(&self) -> *mut sys::pipe_resource {
        self.raw.as_ptr()
    }

    pub fn is_buffer(&self) -> bool {
        self.template.target == Target::Buffer
    }

    /// Whether a context may come to have it bound as a view or an image.
    pub fn may_be_image(&self) -> bool {
        !self.is_buffer() || self.has_been_viewed.load(Ordering::Relaxed)
    }

    pub fn is_renderable(&self) -> bool {
        let screen = self.screen.as_ptr();
        let bind = sys::PIPE_BIND_RENDER_TARGET;
        // SAFETY: the screen and the resource are alive, and neither field ever changes.
        unsafe {
            let (format, target) = ((*self.as_ptr()).format(), (*self.as_ptr()).target());
            (*screen)
                .is_format_supported
                .is_some_and(|hook| hook(screen, format, target, 0, 0, bind))
        }
    }

    pub fn pixel_size(&self) -> usize {
        self.template.format.map_or(1, Format::pixel_size)
    }

    /// Panics unless the region is a non-empty part of the resource.
    pub fn pipe_box(&self, Region { origin, extent }: Region) -> sys::pipe_box {
        let size = self.template.size;
        let fits = |axis: usize| {
            extent[axis] > 0 && extent[axis] <= size[axis].saturating_sub(origin[axis])
        };
        assert!(
            (0..3).all(fits),
            "{extent:?} at {origin:?} leaves a resource of {size:?}"
        );
        sys::pipe_box {
            x: origin[0] as i32,
            y: origin[1] as i32,
            z: origin[2] as i16,
            width: extent[0] as i32,
            height: extent[1] as i32,
            depth: extent[2] as i16,
        }
    }

    /// The bytes from the first of a region to its last, given the strides of rows and layers.
    pub fn span(&self, extent: [u32; 3], strides: [usize; 2]) -> usize {
        let [width, height, depth] = extent.map(|size| size as usize);
        let layers = (depth - 1).saturating_mul(strides[1]);
        let rows = (height - 1).saturating_mul(strides[0]);
        layers
            .saturating_add(rows)
            .saturating_add(width * self.pixel_size())
    }
}

/// Drivers ignore an axis that the target lacks, and Gallium has no empty resources.
fn is_well_formed(template: &ResourceTemplate) -> bool {
    let [_, height, depth] = template.size;
    let has_its_axes = match template.target {
        Target::Buffer | Target::Texture1d => height == 1 && depth == 1,
        Target::Texture1dArray => height == 1,
        Target::Texture2d => depth == 1,
        Target::Texture2dArray | Target::Texture3d => true,
    };
    let fits_a_box = |&size: &u32| (1..=i32::MAX as u32).contains(&size);
    has_its_axes
        && template.size.iter().all(fits_a_box)
        && template.format.is_none() == (template.target == Target::Buffer)
}

impl Drop for MesaResource {
    fn drop(&mut self) {
        let _guard = global_lock::take();
        // SAFETY: this is the reference that the invariant owns, and the screen is still alive.
        unsafe { sys::trefoil_resource_unref(self.as_ptr()) }
    }
}

/// # Invariants
///
/// It owns one reference to `raw`, a fence of `screen`.
pub(super) struct MesaFence {
    pub raw: NonNull<sys::pipe_fence_handle>,
    pub screen: Arc<RawScreen>,
}

// SAFETY: fences are counted atomically, through the screen.
unsafe impl Send for MesaFence {}
// SAFETY: any thread may wait for a fence that was not deferred.
unsafe impl Sync for MesaFence {}

impl Drop for MesaFence {
    fn drop(&mut self) {
        // SAFETY: this is the reference that the invariant owns.
        unsafe {
            hook!(
                self.screen.as_ptr(),
                fence_reference,
                &mut self.raw.as_ptr(),
                ptr::null_mut()
            )
        }
    }
}
