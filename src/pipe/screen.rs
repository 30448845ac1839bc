//! A device, and the resources that its contexts share.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ext::ScreenSurvey;
use super::{Caps, Compiler, Fence, Format, HostMemory, PipeContext, PipeResult, Resource};

/// The shape of a resource or of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[expect(missing_docs, reason = "Gallium's own names")]
pub enum Target {
    Buffer,
    Texture1d,
    Texture1dArray,
    Texture2d,
    Texture2dArray,
    Texture3d,
}

bitflags::bitflags! {
    /// The ways in which a resource will be bound.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Bind: u32 {
        /// Through `set_global_binding`.
        const GLOBAL = 1 << 0;
        /// Through `set_constant_buffer`.
        const CONSTANT_BUFFER = 1 << 1;
        /// Through `set_sampler_views`.
        const SAMPLER_VIEW = 1 << 2;
        /// Through `set_shader_images`.
        const SHADER_IMAGE = 1 << 3;
    }
}

/// What to allocate.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ResourceTemplate {
    /// The resource's shape.
    pub target: Target,
    /// `None` for a buffer.
    pub format: Option<Format>,
    /// Width (bytes, for a buffer), height, and depth or layers. Unused axes are 1.
    pub size: [u32; 3],
    /// How it will be bound.
    pub bind: Bind,
    /// The host will read or write it about as often as the device does.
    pub staging: bool,
}

impl ResourceTemplate {
    /// A buffer of `size` bytes.
    pub fn buffer(size: u32, bind: Bind) -> Self {
        Self {
            target: Target::Buffer,
            format: None,
            size: [size, 1, 1],
            bind,
            staging: false,
        }
    }

    /// A texture of `size` pixels.
    pub fn texture(target: Target, format: Format, size: [u32; 3], bind: Bind) -> Self {
        Self {
            target,
            format: Some(format),
            size,
            bind,
            staging: false,
        }
    }
}

/// A context's scheduling priority.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[expect(missing_docs, reason = "Gallium's own names")]
pub enum Priority {
    Low,
    #[default]
    Medium,
    High,
}

/// Gallium's `pipe_screen`: one device. Any thread may use it at any time.
pub trait PipeScreen: Send + Sync {
    /// The device's names and limits, which never change.
    fn caps(&self) -> &Caps;

    /// The compiler whose shaders this screen's contexts take.
    fn compiler(&self) -> &dyn Compiler;

    /// Creates a compute-only context.
    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>>;

    /// Whether images of this format and shape can be bound in all these ways.
    fn is_format_supported(&self, format: Format, target: Target, bind: Bind) -> bool;

    /// Allocates a resource, with undefined contents.
    fn resource_create(&self, template: &ResourceTemplate) -> PipeResult<Resource>;

    /// Makes a buffer whose storage is `memory` itself, or returns `None`, which is not an error.
    /// The resource keeps a clone of `memory`.
    fn resource_from_user_memory(
        &self,
        template: &ResourceTemplate,
        memory: &HostMemory,
    ) -> Option<Resource>;

    /// Allocates a buffer that stays mapped, and that kernels see at the address of that map, as
    /// Gallium's `alloc_vm` allows. Its size is a whole number of pages, and its contents are
    /// undefined. `None` is not an error.
    fn resource_create_at_host_address(
        &self,
        _template: &ResourceTemplate,
    ) -> Option<(Resource, HostMemory)> {
        None
    }

    /// The address that kernels see for a buffer, if [`Caps::fixed_addresses`] is set.
    fn resource_get_address(&self, resource: &Resource) -> Option<u64>;

    /// Waits for a fence, forever if there is no timeout. Returns whether it has signalled.
    fn fence_finish(&self, fence: &Fence, timeout: Option<Duration>) -> bool;

    /// The device's clock in nanoseconds, if [`Caps::timer_resolution`] is not zero.
    fn get_timestamp(&self) -> u64;

    /// The hooks that `trefoil doctor` asks, if the driver has them.
    fn survey(&self) -> Option<&dyn ScreenSurvey> {
        None
    }
}
