//! [`PipeScreen`] over a `pipe_screen`.

use std::ptr;
use std::ptr::NonNull;
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use mesa_sys as sys;

use super::context::MesaContext;
use super::format::{is_withheld, pipe_bind, pipe_format, pipe_target, sampled_format};
use super::host_address::Mapper;
use super::loader::LoaderDevice;
use super::quirks::{Driver, Quirks};
use super::resource::{MesaFence, MesaResource, Origin};
use super::{
    caps, context, global_lock, hook, lowerings, string, survey, take_bytes, CreateCompiler,
};
use crate::base::sync::Lock;
use crate::pipe::ext::{ScreenSurvey, Survey};
use crate::pipe::*;
use crate::settings::{Lowerings, Settings};

/// Waking from a fence takes longer than a small batch does, so one is polled this long first.
/// A longer timeout is for a batch that is known to be long, and sleeps at once.
const POLL: Duration = Duration::from_micros(200);

/// The owner of a `pipe_screen`, which everything made from the screen keeps alive.
///
/// # Invariants
///
/// The screen is alive, and so is GLSL's type cache, which any NIR needs.
pub(crate) struct RawScreen {
    raw: NonNull<sys::pipe_screen>,
    /// Set as the screen is adopted.
    lowerings: Lowerings,
    /// With `shares_bind_counts`, held while any context has an image bound, or transfers one.
    pub(super) images: Mutex<()>,
    /// With `recycles_batches`, held during a flush, and during the first check of a fence.
    pub(super) batches: Mutex<()>,
    _device: Option<LoaderDevice>,
}

// SAFETY: Gallium's screens are thread safe (docs/gallium/screen.rst), and the loader device is
// touched only to release it.
unsafe impl Send for RawScreen {}
// SAFETY: as for `Send`.
unsafe impl Sync for RawScreen {}

impl RawScreen {
    /// # Safety
    ///
    /// `screen` is alive and has no other owner. If it came from a loader device, that is `device`.
    unsafe fn adopt(screen: NonNull<sys::pipe_screen>, device: Option<LoaderDevice>) -> Self {
        // SAFETY: it has no preconditions, and dropping the result drops the reference.
        unsafe { sys::glsl_type_singleton_init_or_ref() };
        // INVARIANT: the caller's promise, and the line above.
        Self {
            raw: screen,
            lowerings: Lowerings::empty(),
            images: Mutex::new(()),
            batches: Mutex::new(()),
            _device: device,
        }
    }

    /// The screen's name, caps and NIR options, for [`Self::stand_in`]. `None` if memory ran out.
    pub fn describe(&self) -> Option<Vec<u8>> {
        let mut size = 0;
        // SAFETY: the screen is alive, and the result is null or `size` bytes from malloc.
        unsafe { take_bytes(sys::trefoil_describe_screen(self.as_ptr(), &mut size), size) }
    }

    /// A screen that is enough to compile for, and has no driver behind it.
    ///
    /// # Safety
    ///
    /// [`Self::describe`] gave `description`, in a process that runs this same binary.
    pub unsafe fn stand_in(description: &[u8]) -> Option<Self> {
        let (data, size) = (description.as_ptr().cast(), description.len());
        // SAFETY: the caller's promise. The new screen is ours.
        unsafe {
            let screen = NonNull::new(sys::trefoil_create_stand_in_screen(data, size))?;
            Some(Self::adopt(screen, None))
        }
    }

    pub fn as_ptr(&self) -> *mut sys::pipe_screen {
        self.raw.as_ptr()
    }

    /// The caps and hooks as the lowerings leave them, in a copy that no thread can be changing.
    pub(super) fn snapshot(&self) -> sys::pipe_screen {
        // SAFETY: the screen is alive, and was complete when it was adopted.
        let mut screen = unsafe { self.raw.read() };
        lowerings::apply(self.lowerings, &mut screen);
        screen
    }

    pub(super) fn lowerings(&self) -> Lowerings {
        self.lowerings
    }

    /// A copy of the hooks of a context, if one can be created.
    pub(super) fn context_hooks(&self) -> Option<sys::pipe_context> {
        let screen = self.as_ptr();
        // SAFETY: the screen is alive, and the context is ours alone until it is destroyed.
        unsafe {
            let create = (*screen).context_create?;
            let guard = global_lock::take();
            let pipe = create(screen, ptr::null_mut(), sys::PIPE_CONTEXT_COMPUTE_ONLY);
            drop(guard);
            let hooks = *pipe.as_ref()?;
            hook!(pipe, destroy);
            Some(hooks)
        }
    }

    /// Calls the screen's own `get_device_uuid` or `get_driver_uuid`.
    pub(super) fn uuid(&self, hook: UuidHook) -> [u8; 16] {
        let mut uuid = [0u8; sys::PIPE_UUID_SIZE as usize];
        // SAFETY: these hooks take the screen and write PIPE_UUID_SIZE bytes.
        unsafe { hook(self.as_ptr(), uuid.as_mut_ptr().cast()) };
        uuid
    }

    /// The device's name, if the driver has `get_name`.
    pub(super) fn name(&self) -> Option<String> {
        let screen = self.as_ptr();
        // SAFETY: the screen is alive, and the hook returns a C string.
        unsafe { (*screen).get_name.map(|get_name| string(get_name(screen))) }
    }
}

type UuidHook = unsafe extern "C" fn(*mut sys::pipe_screen, *mut std::ffi::c_char);

impl Drop for RawScreen {
    fn drop(&mut self) {
        // SAFETY: whatever was made from the screen held this owner, so it is gone.
        unsafe {
            hook!(self.as_ptr(), destroy);
            sys::glsl_type_singleton_decref();
        }
    }
}

pub(super) struct MesaScreen {
    pub raw: Arc<RawScreen>,
    caps: Caps,
    compiler: Box<dyn Compiler>,
    quirks: Quirks,
    mapper: OnceLock<Option<Arc<Mapper>>>,
    /// Whether it is usable only because Trefoil emulates `set_global_binding`.
    pub has_only_gl_compute: bool,
}

impl MesaScreen {
    /// # Safety
    ///
    /// `screen` is alive and has no other owner. If it came from a loader device, that is `device`.
    pub unsafe fn adopt(
        screen: NonNull<sys::pipe_screen>,
        driver: &str,
        device: Option<LoaderDevice>,
        settings: &Settings,
        create_compiler: CreateCompiler,
    ) -> Self {
        // SAFETY: the caller's promise.
        let mut raw = unsafe { RawScreen::adopt(screen, device) };
        // These have every hook, and a context would add a quarter to their start-up.
        let is_known = matches!(driver, "llvmpipe" | "zink");
        let hooks = (!is_known).then(|| raw.context_hooks());
        let screen = &raw.snapshot();
        let description = Driver {
            name: driver,
            device: &raw.name().unwrap_or_default(),
            uuid: screen.get_device_uuid.map(|hook| raw.uuid(hook)),
            screen,
            forces_compute_shaders: settings.lower.forces(Lowerings::STAGE),
        };
        let mut quirks = Quirks::of(&description, settings);
        let has_only_gl_compute =
            lowerings::has_only_gl_compute(hooks.as_ref().and_then(Option::as_ref), quirks);
        let needed = lowerings::needed(screen, has_only_gl_compute);
        raw.lowerings = settings.lower.apply(needed | lowerings::for_quirks(quirks));
        let raw = Arc::new(raw);

        if quirks.shares_one_socket {
            global_lock::enable();
        }
        if quirks.filters_in_8_bits {
            // SAFETY: it only sets a flag of gallivm's, before the screen has compiled anything.
            unsafe { sys::trefoil_llvmpipe_sample_in_floats() };
        }
        let mut caps = caps::read(&raw, driver, quirks);
        if let Some(hooks) = &hooks {
            let missing = context::missing(hooks.as_ref(), &raw);
            caps.missing.extend(missing.into_iter().map(String::from));
        }
        // Gallium's own trace does not see what is written through a map.
        quirks.reuses_blob &= !settings.strict && std::env::var_os("GALLIUM_TRACE").is_none();
        Self {
            compiler: create_compiler(raw.clone(), &caps, quirks, settings),
            raw,
            caps,
            quirks,
            mapper: OnceLock::new(),
            has_only_gl_compute,
        }
    }
}

impl ScreenSurvey for MesaScreen {
    fn examine(&self) -> Survey {
        survey::examine(&self.raw, self.quirks)
    }

    fn statistics(&self, shader: &Shader) -> PipeResult<Vec<String>> {
        survey::statistics(&self.raw, shader)
    }
}

#[deny(clippy::missing_trait_methods)]
impl PipeScreen for MesaScreen {
    fn caps(&self) -> &Caps {
        &self.caps
    }

    fn compiler(&self) -> &dyn Compiler {
        &*self.compiler
    }

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        Ok(Box::new(MesaContext::new(
            &self.raw,
            priority,
            self.quirks,
        )?))
    }

    fn is_format_supported(&self, format: Format, target: Target, bind: Bind) -> bool {
        if is_withheld(format, target, bind, self.quirks) {
            return false;
        }
        let screen = self.raw.as_ptr();
        // SAFETY: the screen is alive.
        let hook = unsafe { (*screen).is_format_supported };
        let formats = (pipe_format(format), sampled_format(format, target));
        let (Some(hook), (Some(stored), Some((sampled, _)))) = (hook, formats) else {
            return false;
        };
        // SAFETY: the hook takes plain values.
        let ask = |format, target, bind| unsafe { hook(screen, format, target, 0, 0, bind) };
        // Some drivers refuse everything that comes with a flag that they do not know.
        let mut bind = pipe_bind(bind);
        let plainest = sys::PIPE_BIND_SAMPLER_VIEW | sys::PIPE_BIND_OPENCL;
        if ask(
            sys::PIPE_FORMAT_R8G8B8A8_UNORM,
            sys::PIPE_TEXTURE_2D,
            plainest,
        ) {
            bind |= sys::PIPE_BIND_OPENCL;
        }
        let target = pipe_target(target);
        if sampled != stored && bind & sys::PIPE_BIND_SAMPLER_VIEW != 0 {
            let as_view = bind & !sys::PIPE_BIND_SHADER_IMAGE;
            return ask(sampled, target, as_view) && ask(stored, target, bind);
        }
        ask(stored, target, bind)
    }

    fn resource_create(&self, template: &ResourceTemplate) -> PipeResult<Resource> {
        MesaResource::create(&self.raw, template, Origin::Driver, self.quirks)
            .map(Resource::new)
            .ok_or(PipeError::OutOfMemory("resource_create"))
    }

    fn resource_from_user_memory(
        &self,
        template: &ResourceTemplate,
        memory: &HostMemory,
    ) -> Option<Resource> {
        MesaResource::create(&self.raw, template, Origin::User(memory), self.quirks)
            .map(Resource::new)
    }

    fn resource_create_at_host_address(
        &self,
        template: &ResourceTemplate,
    ) -> Option<(Resource, HostMemory)> {
        let mapper = self.mapper.get_or_init(|| Mapper::new(&self.raw));
        let (buffer, memory) = mapper.as_ref()?.create(template, self.quirks)?;
        Some((Resource::new(buffer), memory))
    }

    fn resource_get_address(&self, resource: &Resource) -> Option<u64> {
        MesaResource::of(resource, &self.raw).address()
    }

    fn fence_finish(&self, fence: &Fence, timeout: Option<Duration>) -> bool {
        let fence: &MesaFence = fence.get();
        // SAFETY: the fence is its screen's and was not deferred, so it needs no context.
        let wait = |ns: u64| unsafe {
            hook!(
                fence.screen.as_ptr(),
                fence_finish,
                ptr::null_mut(),
                fence.raw.as_ptr(),
                ns
            )
        };
        if self.quirks.recycles_batches {
            // A batch that has not ended by now stays with its context, which the caller holds.
            let _batches = fence.screen.batches.locked();
            if wait(0) {
                return true;
            }
        }
        if let Some(timeout) = timeout.filter(|&timeout| timeout > POLL) {
            return wait(timeout.as_nanos().try_into().unwrap_or(u64::MAX));
        }
        let start = Instant::now();
        while !wait(0) {
            if start.elapsed() >= timeout.unwrap_or(POLL) {
                return timeout.is_none() && wait(u64::MAX);
            }
            std::thread::yield_now();
        }
        true
    }

    fn get_timestamp(&self) -> u64 {
        // SAFETY: the hook takes only the screen.
        unsafe { hook!(self.raw.as_ptr(), get_timestamp) }
    }

    fn survey(&self) -> Option<&dyn ScreenSurvey> {
        Some(self)
    }
}
