//! A stream of work for a device, and the plain types that describe that work.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{
    Access, ComputeState, Fence, Format, PipeResult, Query, Resource, SamplerState, SamplerView,
    Shader, Target,
};

/// What a sampler does with coordinates outside the image, in the order of SPIR-V's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Addressing {
    /// The kernel promises that there are none.
    None,
    /// Reads the nearest edge pixel.
    ClampToEdge,
    /// Reads the border colour, which is zero.
    Clamp,
    /// Wraps around.
    Repeat,
    /// Wraps around, flipping at each edge.
    MirroredRepeat,
}

/// How a kernel samples an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Sampler {
    /// Coordinates run from 0 to 1 rather than counting pixels.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// Interpolate rather than take the nearest pixel.
    pub linear: bool,
}

impl Sampler {
    /// OpenCL leaves repeating undefined without normalised coordinates.
    pub(crate) fn repeats(self) -> bool {
        self.normalized && self.addressing == Addressing::Repeat
    }
}

/// The part of a buffer that holds an image's pixels.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Window {
    /// Where the first pixel is, in bytes.
    pub offset: u32,
    /// The width and height in pixels.
    pub size: [u32; 2],
    /// The bytes from one row to the next.
    pub row_stride: u32,
}

impl Window {
    /// Pixels that start `offset` bytes into a buffer.
    pub fn new(offset: u32, size: [u32; 2], row_stride: u32) -> Self {
        Self {
            offset,
            size,
            row_stride,
        }
    }
}

/// A resource seen as an image.
#[derive(Clone, PartialEq)]
#[non_exhaustive]
pub struct View {
    /// What holds the pixels.
    pub resource: Resource,
    /// How to read them.
    pub format: Format,
    /// The image's shape.
    pub target: Target,
    /// Where the pixels are if the resource is a buffer. A texture is seen whole.
    pub window: Option<Window>,
}

impl View {
    /// The whole of a texture. A view of a buffer also needs its [`Self::window`] set.
    pub fn new(resource: Resource, format: Format, target: Target) -> Self {
        Self {
            resource,
            format,
            target,
            window: None,
        }
    }
}

/// A box within a resource: bytes for a buffer, pixels for a texture, with layers along z.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Region {
    /// The first corner.
    pub origin: [u32; 3],
    /// The size along each axis, at least 1.
    pub extent: [u32; 3],
}

impl Region {
    /// A range of a buffer.
    pub fn bytes(offset: u32, size: u32) -> Self {
        Self {
            origin: [offset, 0, 0],
            extent: [size, 1, 1],
        }
    }
}

/// A mapped region, starting at its first corner.
pub struct Mapping<Bytes> {
    /// From the region's first byte to its last.
    pub bytes: Bytes,
    /// The bytes from one row to the next, and from one layer to the next.
    pub strides: [usize; 2],
}

/// What to bind as a constant buffer.
#[derive(Clone, Copy)]
pub enum ConstantBuffer<'a> {
    /// Bytes that the driver copies before it returns.
    User(&'a [u8]),
    /// A whole buffer.
    Resource(&'a Resource),
}

/// One launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GridInfo {
    /// How many axes the application gave.
    pub work_dim: u32,
    /// The invocations in a workgroup.
    pub block: [u32; 3],
    /// The workgroups.
    pub grid: [u32; 3],
    /// Shared memory on top of the compute state's static part.
    pub variable_shared_mem: u32,
}

impl GridInfo {
    /// A launch along three axes, with no variable shared memory.
    pub fn new(block: [u32; 3], grid: [u32; 3]) -> Self {
        Self {
            work_dim: 3,
            block,
            grid,
            variable_shared_mem: 0,
        }
    }
}

/// The limits of one compiled kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ComputeStateInfo {
    /// The most invocations in a workgroup.
    pub max_threads: u32,
    /// Workgroups should be a multiple of this.
    pub preferred_simd_size: u32,
    /// The sub-group sizes that it may run with, ORed together.
    pub simd_sizes: u32,
    /// The bytes of private memory for each invocation.
    pub private_memory: u32,
}

bitflags::bitflags! {
    /// The later accesses that must see what earlier launches did.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Barrier: u32 {
        /// Global memory.
        const SHADER_BUFFER = 1 << 0;
        /// Constant buffers.
        const CONSTANT_BUFFER = 1 << 1;
        /// Sampler views.
        const TEXTURE = 1 << 2;
        /// Shader images.
        const IMAGE = 1 << 3;
        /// Copies, clears and maps.
        const UPDATE = 1 << 4;
    }
}

/// Gallium's `pipe_context`, for compute. One thread uses it at a time.
///
/// A hook that binds a list replaces the whole previous list, so an empty one unbinds. Nothing is
/// deleted while it is bound.
pub trait PipeContext: Send {
    /// Names the OpenCL call that the following hooks serve. It is for layers; a driver ignores it.
    fn label(&mut self, call: &'static str);

    /// Creates a compute state. `static_shared_mem` is at least the shader's own shared size.
    fn create_compute_state(
        &mut self,
        shader: &Arc<Shader>,
        static_shared_mem: u32,
    ) -> PipeResult<ComputeState>;

    /// Chooses the kernel to launch. Globals are bound after it, and unbound before it changes.
    fn bind_compute_state(&mut self, state: Option<&ComputeState>);

    /// Deletes a compute state, which earlier launches may still be running.
    fn delete_compute_state(&mut self, state: ComputeState);

    /// The limits of a compute state.
    fn get_compute_state_info(&mut self, state: &ComputeState) -> ComputeStateInfo;

    /// The sub-group size for a block, asked only if the state has several.
    fn get_compute_state_subgroup_size(&mut self, state: &ComputeState, block: [u32; 3]) -> u32;

    /// Creates a sampler state.
    fn create_sampler_state(&mut self, sampler: Sampler) -> PipeResult<SamplerState>;

    /// Binds sampler states from slot 0.
    fn bind_sampler_states(&mut self, states: &[&SamplerState]);

    /// Deletes a sampler state.
    fn delete_sampler_state(&mut self, state: SamplerState);

    /// Creates a view for a read-only image.
    fn create_sampler_view(&mut self, view: &View) -> PipeResult<SamplerView>;

    /// Binds sampler views from slot 0.
    fn set_sampler_views(&mut self, views: &[&SamplerView]);

    /// Releases a sampler view.
    fn sampler_view_release(&mut self, view: SamplerView);

    /// Binds writable images from slot 0.
    fn set_shader_images(&mut self, images: &[(View, Access)]);

    /// Binds buffers as global memory. Each handle comes in as an offset into its resource, and
    /// the driver turns it into the address that the kernel should be given.
    fn set_global_binding(&mut self, resources: &[Resource], handles: &mut [u64])
        -> PipeResult<()>;

    /// Binds or unbinds a constant buffer. Index 0 is the input blob. Unbinding cannot fail.
    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()>;

    /// Runs the bound kernel.
    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()>;

    /// Orders earlier launches before later accesses of the given kinds.
    fn memory_barrier(&mut self, flags: Barrier);

    /// Writes bytes into a buffer.
    fn buffer_subdata(&mut self, buffer: &Resource, offset: u32, data: &[u8]) -> PipeResult<()>;

    /// Writes pixels into a texture.
    fn texture_subdata(
        &mut self,
        texture: &Resource,
        region: Region,
        data: Mapping<&[u8]>,
    ) -> PipeResult<()>;

    /// Gallium's `buffer_map` or `texture_map`, with the unmap. It waits for earlier work.
    fn map_read(
        &mut self,
        resource: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()>;

    /// The same for writing. Bytes that are not written keep their values.
    fn map_write(
        &mut self,
        resource: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()>;

    /// Fills a range of a buffer with a pattern of at most 16 bytes, whose size divides the range.
    fn clear_buffer(
        &mut self,
        buffer: &Resource,
        offset: u32,
        size: u32,
        pattern: &[u8],
    ) -> PipeResult<()>;

    /// Fills a region of a texture with one pixel, given in the texture's format.
    fn clear_texture(&mut self, texture: &Resource, region: Region, pixel: &[u8])
        -> PipeResult<()>;

    /// Copies between two buffers, or two textures of one format.
    fn resource_copy_region(
        &mut self,
        to: &Resource,
        origin: [u32; 3],
        from: &Resource,
        region: Region,
    ) -> PipeResult<()>;

    /// Creates and ends a `PIPE_QUERY_TIMESTAMP`.
    fn query_timestamp(&mut self) -> PipeResult<Query>;

    /// Waits for a timestamp, in nanoseconds, and destroys its query.
    fn get_query_result(&mut self, query: Query) -> PipeResult<u64>;

    /// Submits the work so far.
    fn flush(&mut self) -> PipeResult<Fence>;

    /// Fails with `DeviceLost` if the device has been reset.
    fn get_device_reset_status(&mut self) -> PipeResult<()>;
}
