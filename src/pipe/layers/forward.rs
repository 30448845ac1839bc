//! Passing hooks on unchanged.

/// Implements the named methods of `PipeScreen` or `PipeContext` by calling `self.inner`.
///
/// A layer lists each hook by name, so it cannot forget one. The types of [`pipe`](crate::pipe)
/// must be in scope. `docs/how-to/rust.md` has an example.
#[macro_export]
macro_rules! forward {
    (@ [$($by:tt)+] $self:ident $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)?) => {
        fn $name($($by)+ $self, $($arg: $type),*) $(-> $result)? {
            $self.inner.$name($($arg),*)
        }
    };
    (@screen $($signature:tt)+) => { $crate::forward!(@ [&] self $($signature)+); };
    (@context $($signature:tt)+) => { $crate::forward!(@ [&mut] self $($signature)+); };

    (caps) => { $crate::forward!(@screen caps() -> &Caps); };
    (compiler) => { $crate::forward!(@screen compiler() -> &dyn Compiler); };
    (context_create) => {
        $crate::forward!(@screen context_create(
            priority: Priority
        ) -> PipeResult<Box<dyn PipeContext>>);
    };
    (is_format_supported) => {
        $crate::forward!(@screen is_format_supported(
            format: Format, target: Target, bind: Bind
        ) -> bool);
    };
    (resource_create) => {
        $crate::forward!(@screen resource_create(
            template: &ResourceTemplate
        ) -> PipeResult<Resource>);
    };
    (resource_from_user_memory) => {
        $crate::forward!(@screen resource_from_user_memory(
            template: &ResourceTemplate, memory: &HostMemory
        ) -> Option<Resource>);
    };
    (resource_create_at_host_address) => {
        $crate::forward!(@screen resource_create_at_host_address(
            template: &ResourceTemplate
        ) -> Option<(Resource, HostMemory)>);
    };
    (resource_get_address) => {
        $crate::forward!(@screen resource_get_address(resource: &Resource) -> Option<u64>);
    };
    (fence_finish) => {
        $crate::forward!(@screen fence_finish(
            fence: &Fence, timeout: Option<std::time::Duration>
        ) -> bool);
    };
    (get_timestamp) => { $crate::forward!(@screen get_timestamp() -> u64); };
    (survey) => { $crate::forward!(@screen survey() -> Option<&dyn ext::ScreenSurvey>); };

    (label) => { $crate::forward!(@context label(call: &'static str)); };
    (create_compute_state) => {
        $crate::forward!(@context create_compute_state(
            shader: &std::sync::Arc<Shader>, shared: u32
        ) -> PipeResult<ComputeState>);
    };
    (bind_compute_state) => {
        $crate::forward!(@context bind_compute_state(state: Option<&ComputeState>));
    };
    (delete_compute_state) => {
        $crate::forward!(@context delete_compute_state(state: ComputeState));
    };
    (get_compute_state_info) => {
        $crate::forward!(@context get_compute_state_info(state: &ComputeState) -> ComputeStateInfo);
    };
    (get_compute_state_subgroup_size) => {
        $crate::forward!(@context get_compute_state_subgroup_size(
            state: &ComputeState, block: [u32; 3]
        ) -> u32);
    };
    (create_sampler_state) => {
        $crate::forward!(@context create_sampler_state(
            sampler: Sampler
        ) -> PipeResult<SamplerState>);
    };
    (bind_sampler_states) => {
        $crate::forward!(@context bind_sampler_states(states: &[&SamplerState]));
    };
    (delete_sampler_state) => {
        $crate::forward!(@context delete_sampler_state(state: SamplerState));
    };
    (create_sampler_view) => {
        $crate::forward!(@context create_sampler_view(view: &View) -> PipeResult<SamplerView>);
    };
    (set_sampler_views) => {
        $crate::forward!(@context set_sampler_views(views: &[&SamplerView]));
    };
    (sampler_view_release) => {
        $crate::forward!(@context sampler_view_release(view: SamplerView));
    };
    (set_shader_images) => {
        $crate::forward!(@context set_shader_images(images: &[(View, Access)]));
    };
    (set_global_binding) => {
        $crate::forward!(@context set_global_binding(
            resources: &[Resource], handles: &mut [u64]
        ) -> PipeResult<()>);
    };
    (set_constant_buffer) => {
        $crate::forward!(@context set_constant_buffer(
            index: u32, buffer: Option<ConstantBuffer<'_>>
        ) -> PipeResult<()>);
    };
    (launch_grid) => { $crate::forward!(@context launch_grid(info: &GridInfo) -> PipeResult<()>); };
    (memory_barrier) => { $crate::forward!(@context memory_barrier(flags: Barrier)); };
    (buffer_subdata) => {
        $crate::forward!(@context buffer_subdata(
            buffer: &Resource, offset: u32, data: &[u8]
        ) -> PipeResult<()>);
    };
    (texture_subdata) => {
        $crate::forward!(@context texture_subdata(
            resource: &Resource, region: Region, data: Mapping<&[u8]>
        ) -> PipeResult<()>);
    };
    (map_read) => {
        $crate::forward!(@context map_read(
            resource: &Resource, region: Region, read: &mut dyn FnMut(Mapping<&[u8]>)
        ) -> PipeResult<()>);
    };
    (map_write) => {
        $crate::forward!(@context map_write(
            resource: &Resource, region: Region, write: &mut dyn FnMut(Mapping<&mut [u8]>)
        ) -> PipeResult<()>);
    };
    (clear_buffer) => {
        $crate::forward!(@context clear_buffer(
            buffer: &Resource, offset: u32, size: u32, pattern: &[u8]
        ) -> PipeResult<()>);
    };
    (clear_texture) => {
        $crate::forward!(@context clear_texture(
            resource: &Resource, region: Region, pixel: &[u8]
        ) -> PipeResult<()>);
    };
    (resource_copy_region) => {
        $crate::forward!(@context resource_copy_region(
            to: &Resource, origin: [u32; 3], from: &Resource, region: Region
        ) -> PipeResult<()>);
    };
    (query_timestamp) => { $crate::forward!(@context query_timestamp() -> PipeResult<Query>); };
    (get_query_result) => {
        $crate::forward!(@context get_query_result(query: Query) -> PipeResult<u64>);
    };
    (flush) => { $crate::forward!(@context flush() -> PipeResult<Fence>); };
    (get_device_reset_status) => {
        $crate::forward!(@context get_device_reset_status() -> PipeResult<()>);
    };

    ($first:ident, $($rest:ident),+ $(,)?) => {
        $crate::forward!($first);
        $($crate::forward!($rest);)+
    };
}
