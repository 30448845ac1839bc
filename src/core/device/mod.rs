//! A screen that OpenCL can use, with the settings applied to its caps.

mod extensions;

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};

use crate::base::sync::Lock;
use crate::base::{ensure, rlimit, Result};
use crate::pipe::*;
use crate::settings::Settings;

pub(crate) struct Device {
    pub screen: Arc<dyn PipeScreen>,
    pub caps: Caps,
    pub settings: Settings,
    /// For work that belongs to no queue: first contents, moves between devices, and kernel limits.
    helper: Mutex<Option<Box<dyn PipeContext>>>,
    lost: AtomicBool,
}

impl Device {
    /// The alignment of every buffer and sub-buffer, in bytes.
    pub const BASE_ALIGN: usize = HostMemory::ALIGN;

    /// What OpenCL asks of a full-profile device.
    pub const MIN_PRINTF_BUFFER_SIZE: u32 = 1 << 20;

    pub fn new(screen: Arc<dyn PipeScreen>, settings: &Settings) -> Result<Arc<Self>> {
        let screen = layers::stack(screen, settings);
        let mut caps = screen.caps().clone();
        ensure!(
            caps.missing.is_empty(),
            DeviceNotAvailable,
            "{} lacks {}",
            caps.driver,
            caps.missing.join(", ")
        );

        if settings.swap {
            caps.abi.byte_order = caps.abi.byte_order.other();
        }
        if settings.widen32 {
            caps.abi.narrowest_load = 4;
        }
        caps.device_type = settings.device_type.unwrap_or(caps.device_type);
        caps.max_grid_size = caps
            .max_grid_size
            .map(|size| size.min(settings.max_work_groups.unwrap_or(size)));
        caps.max_mem_alloc_size = caps.max_mem_alloc_size.min(u32::MAX.into());
        caps.features = features::resolve(&*screen, settings);
        Ok(Arc::new(Self {
            screen,
            caps,
            settings: settings.clone(),
            helper: Mutex::new(None),
            lost: false.into(),
        }))
    }

    pub fn has(&self, features: Features) -> bool {
        self.caps.features.contains(features)
    }

    /// The version that is reported, as major and minor.
    pub fn cl_version(&self) -> (u32, u32) {
        self.settings
            .cl_version
            .unwrap_or_else(|| self.latest_version())
    }

    /// Whether it falls short of the full profile's minimums.
    pub fn is_embedded(&self) -> bool {
        self.caps.is_embedded()
    }

    /// The bytes of arguments that a kernel can count on, with room left for widening and hidden
    /// ones.
    pub fn max_parameter_size(&self) -> usize {
        (self.caps.max_const_buffer0_size as usize / 2 / self.caps.abi.narrowest_load).min(4096)
    }

    pub fn has_images_from_buffers(&self) -> bool {
        self.has(Features::IMAGES_FROM_BUFFERS)
    }

    /// The one size that `cl_intel_required_subgroup_size` lets a kernel ask for, if it is offered.
    pub fn requirable_subgroup_size(&self) -> Option<u32> {
        self.has(Features::INTEL_REQUIRED_SUBGROUP_SIZE)
            .then_some(self.caps.subgroup_sizes)
    }

    /// The largest buffer. One beyond `max_mem_alloc_size` is host memory, of which the driver's
    /// resource is only the start.
    pub fn max_buffer_size(&self) -> u64 {
        let caps = &self.caps;
        if caps.shares_host_memory() {
            caps.max_mem_alloc_size.max(caps.max_host_buffer_size)
        } else {
            caps.max_mem_alloc_size
        }
    }

    /// The bytes of records that one launch can print.
    pub fn printf_buffer_size(&self) -> u32 {
        const ON_HARDWARE: u64 = 64 << 20;
        // A software driver's pages cost nothing until they are written, whatever type of device
        // the settings make it.
        let wanted = match self.screen.caps().device_type {
            DeviceType::Cpu => i32::MAX as u64,
            _ => ON_HARDWARE,
        };
        // Most of what `ulimit` allows is for the application. lavapipe's memory is a file.
        let mut allowed = rlimit::address_space();
        if !self.caps.synchronous {
            allowed = allowed.min(rlimit::file_size());
        }
        let share = (allowed / 16).max(Self::MIN_PRINTF_BUFFER_SIZE.into());
        wanted.min(share).min(self.caps.max_mem_alloc_size) as u32
    }

    /// Whether it can be given allocations of host memory, although it does not share it all.
    pub fn mirrors_host_memory(&self) -> bool {
        self.has(Features::SVM) && !self.caps.system_svm
    }

    /// The ways in which a buffer may come to be bound, besides those that it is made for.
    pub fn buffer_bind(&self) -> Bind {
        let mut bind = Bind::empty();
        bind.set(
            Bind::SAMPLER_VIEW | Bind::SHADER_IMAGE,
            self.has(Features::IMAGES),
        );
        bind.set(Bind::CONSTANT_BUFFER, self.caps.abi.constant_slots);
        bind
    }

    /// Whether the host and kernels may use atomics on the same memory at once.
    pub fn has_svm_atomics(&self) -> bool {
        self.caps.shares_host_memory() && self.has(Features::ALL_DEVICES_ATOMICS)
    }

    /// How an image must be bound for kernels to have this access.
    pub fn image_bind(access: Access) -> Bind {
        match access {
            Access::Read => Bind::SAMPLER_VIEW,
            Access::Write => Bind::SHADER_IMAGE,
            Access::ReadWrite => Bind::SAMPLER_VIEW | Bind::SHADER_IMAGE,
        }
    }

    pub fn supports_format(&self, format: Format, target: Target, access: Access) -> bool {
        let allowed = match format.order {
            ChannelOrder::Depth => {
                self.has(Features::DEPTH_IMAGES)
                    && matches!(target, Target::Texture2d | Target::Texture2dArray)
            }
            // Writing is an extension of its own, and OpenCL has no sRGB buffer images.
            order if order.is_srgb() => !access.writes() && target != Target::Buffer,
            _ => true,
        };
        allowed
            && self.has(Features::IMAGES)
            && self
                .screen
                .is_format_supported(format, target, Self::image_bind(access))
    }

    /// The device's clock in nanoseconds, or the host's if it has none.
    pub fn now(&self) -> u64 {
        static START: std::sync::LazyLock<std::time::Instant> =
            std::sync::LazyLock::new(std::time::Instant::now);
        if self.caps.timer_resolution != 0 {
            self.screen.get_timestamp()
        } else {
            START.elapsed().as_nanos() as u64
        }
    }

    pub fn with_helper<T>(
        &self,
        work: impl FnOnce(&mut dyn PipeContext) -> PipeResult<T>,
    ) -> Result<T> {
        crate::base::stack::with_room(|| {
            let mut helper = self.helper.locked();
            let pipe = match &mut *helper {
                Some(pipe) => pipe,
                none => none.insert(self.screen.context_create(Priority::Medium)?),
            };
            self.watch(work(&mut **pipe))
        })
    }

    /// Writes to a resource through the helper, and waits until every context can see the result.
    pub fn upload(&self, write: impl FnOnce(&mut dyn PipeContext) -> PipeResult<()>) -> Result<()> {
        self.with_helper(|pipe| {
            write(pipe)?;
            if self.caps.synchronous {
                pipe.get_device_reset_status()
            } else {
                self.finish(pipe)
            }
        })
    }

    /// Flushes one of the device's contexts, and waits for all of its work.
    pub fn finish(&self, pipe: &mut dyn PipeContext) -> PipeResult<()> {
        let waited = self.wait_for_fence(&pipe.flush()?);
        pipe.get_device_reset_status().and(waited)
    }

    /// With no timeout, a fence that has not signalled is the driver's failure.
    pub fn wait_for_fence(&self, fence: &Fence) -> PipeResult<()> {
        let failed = || PipeError::Failed("the driver's fence_finish failed".into());
        let has_signalled = self.screen.fence_finish(fence, None);
        has_signalled.then_some(()).ok_or_else(failed)
    }

    /// Passes a driver's result on, remembering a lost device.
    pub fn watch<T>(&self, result: PipeResult<T>) -> Result<T> {
        result.map_err(|error| {
            if matches!(error, PipeError::DeviceLost) {
                self.lost.store(true, Ordering::Relaxed);
            }
            error.into()
        })
    }

    pub fn check_alive(&self) -> Result<()> {
        if self.lost.load(Ordering::Relaxed) {
            Err(PipeError::DeviceLost.into())
        } else {
            Ok(())
        }
    }
}
