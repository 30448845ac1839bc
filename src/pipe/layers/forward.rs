//! Passing hooks on unchanged. A layer lists each by name, so it still cannot forget a new one.

/// Implements the named methods of `PipeScreen`, `PipeContext` or `Compiler` by calling `self.inner`.
macro_rules! forward {
    (@ [$($receiver:tt)+] $self:ident $name:ident($($arg:ident: $type:ty),*) $(-> $result:ty)?) => {
        fn $name($($receiver)+ $self, $($arg: $type),*) $(-> $result)? {
            $self.inner.$name($($arg),*)
        }
    };
    (@screen $($signature:tt)+) => { forward!(@ [&] self $($signature)+); };
    (@context $($signature:tt)+) => { forward!(@ [&mut] self $($signature)+); };

    (caps) => { forward!(@screen caps() -> &Caps); };
    (compiler) => { forward!(@screen compiler() -> &dyn Compiler); };
    (is_format_supported) => { forward!(@screen is_format_supported(format: Format, target: Target, bind: Bind) -> bool); };
    (resource_create) => { forward!(@screen resource_create(template: &ResourceTemplate) -> PipeResult<Resource>); };
    (resource_from_user_memory) => {
        forward!(@screen resource_from_user_memory(template: &ResourceTemplate, memory: &HostMemory) -> Option<Resource>);
    };
    (resource_get_address) => { forward!(@screen resource_get_address(resource: &Resource) -> Option<u64>); };
    (fence_finish) => { forward!(@screen fence_finish(fence: &Fence, timeout: Option<std::time::Duration>) -> bool); };
    (get_timestamp) => { forward!(@screen get_timestamp() -> u64); };

    (label) => { forward!(@context label(call: &'static str)); };
    (create_compute_state) => {
        forward!(@context create_compute_state(shader: &std::sync::Arc<Shader>, shared: u32) -> PipeResult<ComputeState>);
    };
    (bind_compute_state) => { forward!(@context bind_compute_state(state: Option<&ComputeState>)); };
    (delete_compute_state) => { forward!(@context delete_compute_state(state: ComputeState)); };
    (get_compute_state_info) => { forward!(@context get_compute_state_info(state: &ComputeState) -> ComputeStateInfo); };
    (get_compute_state_subgroup_size) => {
        forward!(@context get_compute_state_subgroup_size(state: &ComputeState, block: [u32; 3]) -> u32);
    };
    (bind_sampler_states) => { forward!(@context bind_sampler_states(states: &[&SamplerState])); };
    (delete_sampler_state) => { forward!(@context delete_sampler_state(state: SamplerState)); };
    (set_sampler_views) => { forward!(@context set_sampler_views(views: &[&SamplerView])); };
    (sampler_view_release) => { forward!(@context sampler_view_release(view: SamplerView)); };
    (set_shader_images) => { forward!(@context set_shader_images(images: &[(View, Access)])); };
    (memory_barrier) => { forward!(@context memory_barrier(flags: Barrier)); };
    (get_query_result) => { forward!(@context get_query_result(query: Query) -> PipeResult<u64>); };
    (query_timestamp) => { forward!(@context query_timestamp() -> PipeResult<Query>); };
    (flush) => { forward!(@context flush() -> PipeResult<Fence>); };
    (get_device_reset_status) => { forward!(@context get_device_reset_status() -> PipeResult<()>); };

    ($first:ident, $($rest:ident),+ $(,)?) => {
        forward!($first);
        $(forward!($rest);)+
    };
}
