//! A kernel runs within the limits that were reported for it. A layer makes llvmpipe choose
//! different limits for each variant, as hardware drivers do.

#![cfg(feature = "mesa")]

use std::sync::{Arc, Mutex};

use trefoil::pipe::*;
use trefoil::{forward, Context, Device, Queue, Settings};

#[derive(Clone, Copy, PartialEq)]
enum Like {
    /// `get_compute_state_info` binds the state.
    V3d,
    /// Later variants of a kernel have narrower sub-groups, and fewer threads.
    Radeonsi,
}

/// What the screen's contexts share.
struct Log {
    like: Like,
    shaders: Vec<Arc<Shader>>,
    /// For each launch, its shader's place in `shaders`.
    launched: Vec<usize>,
}

struct Screen {
    inner: Arc<dyn PipeScreen>,
    caps: Caps,
    log: Arc<Mutex<Log>>,
}

impl PipeScreen for Screen {
    forward!(
        compiler,
        is_format_supported,
        resource_create,
        resource_from_user_memory
    );
    forward!(resource_get_address, fence_finish, get_timestamp);

    fn caps(&self) -> &Caps {
        &self.caps
    }

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        Ok(Box::new(Pipe {
            inner: self.inner.context_create(priority)?,
            log: self.log.clone(),
            bound: None,
        }))
    }
}

struct Pipe {
    inner: Box<dyn PipeContext>,
    log: Arc<Mutex<Log>>,
    bound: Option<usize>,
}

struct State {
    inner: ComputeState,
    shader: usize,
}

impl PipeContext for Pipe {
    forward!(
        label,
        create_sampler_state,
        bind_sampler_states,
        delete_sampler_state
    );
    forward!(
        create_sampler_view,
        set_sampler_views,
        sampler_view_release,
        set_shader_images
    );
    forward!(
        set_global_binding,
        set_constant_buffer,
        memory_barrier,
        buffer_subdata
    );
    forward!(
        texture_subdata,
        map_read,
        map_write,
        clear_buffer,
        clear_texture
    );
    forward!(
        resource_copy_region,
        query_timestamp,
        get_query_result,
        flush
    );
    forward!(get_device_reset_status);

    fn create_compute_state(
        &mut self,
        shader: &Arc<Shader>,
        shared: u32,
    ) -> PipeResult<ComputeState> {
        let shaders = &mut self.log.lock().unwrap().shaders;
        let known = shaders.iter().position(|known| Arc::ptr_eq(known, shader));
        if known.is_none() {
            shaders.push(shader.clone());
        }
        Ok(ComputeState::new(State {
            inner: self.inner.create_compute_state(shader, shared)?,
            shader: known.unwrap_or(shaders.len() - 1),
        }))
    }

    fn bind_compute_state(&mut self, state: Option<&ComputeState>) {
        let state = state.map(ComputeState::get::<State>);
        self.bound = state.map(|state| state.shader);
        self.inner
            .bind_compute_state(state.map(|state| &state.inner));
    }

    fn delete_compute_state(&mut self, state: ComputeState) {
        self.inner
            .delete_compute_state(state.into_inner::<State>().inner);
    }

    fn get_compute_state_info(&mut self, state: &ComputeState) -> ComputeStateInfo {
        let state: &State = state.get();
        let mut info = self.inner.get_compute_state_info(&state.inner);
        match self.log.lock().unwrap().like {
            Like::V3d => self.bound = Some(state.shader),
            Like::Radeonsi if state.shader == 0 => {}
            Like::Radeonsi => {
                info.simd_sizes /= 2;
                info.max_threads = 512;
            }
        }
        info
    }

    fn get_compute_state_subgroup_size(&mut self, state: &ComputeState, _: [u32; 3]) -> u32 {
        self.get_compute_state_info(state).simd_sizes
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        self.log.lock().unwrap().launched.extend(self.bound);
        self.inner.launch_grid(info)
    }
}

fn open(like: Like, debug: &str) -> (Context, Queue, Arc<Mutex<Log>>) {
    let settings = Settings::default()
        .with("RUSTICL_ENABLE", "llvmpipe")
        .unwrap();
    let settings = settings.with("TREFOIL_DEBUG", debug).unwrap();
    let inner = trefoil::mesa_screens(&settings).remove(0);
    let mut caps = inner.caps().clone();
    caps.subgroup_sizes |= caps.subgroup_sizes / 2;
    let log = Arc::new(Mutex::new(Log {
        like,
        shaders: Vec::new(),
        launched: Vec::new(),
    }));
    let screen = Screen {
        inner,
        caps,
        log: log.clone(),
    };
    let device = Device::new(Arc::new(screen), &settings).unwrap();
    let context = Context::new(&[&device]).unwrap();
    let queue = context.queue(&device).unwrap();
    (context, queue, log)
}

#[test]
fn asking_for_the_limits_of_one_kernel_does_not_run_it_in_place_of_another() {
    for (debug, launched) in [("", [0, 0]), ("no_quirks", [0, 1])] {
        let (context, queue, log) = open(Like::V3d, debug);
        let source = "kernel void a(int x) {} kernel void b(int x) {}";
        let program = context.build(source, "").unwrap();
        let mut a = program.kernel("a").unwrap().global([1]);
        a.run(&queue, (0,)).unwrap().wait().unwrap();
        // An empty range makes Trefoil query the limits, and launches nothing.
        program
            .kernel("b")
            .unwrap()
            .global([0])
            .run(&queue, (0,))
            .unwrap();
        a.run(&queue, (0,)).unwrap().wait().unwrap();
        assert_eq!(log.lock().unwrap().launched, launched);
    }
}

#[test]
fn a_variant_runs_only_if_it_has_the_sub_group_size_that_was_reported() {
    for (like, variant) in [(Like::V3d, 1), (Like::Radeonsi, 0)] {
        let (context, queue, log) = open(like, "");
        let program = context.build("kernel void k(int x) {}", "").unwrap();
        let mut kernel = program.kernel("k").unwrap().global([96 * 64]).local([96]);
        kernel.run(&queue, (0,)).unwrap().wait().unwrap();
        assert_eq!(log.lock().unwrap().launched, [variant]);
    }
}

#[test]
fn a_required_size_that_the_non_uniform_variant_cannot_run_is_refused() {
    let (context, queue, log) = open(Like::Radeonsi, "");
    let source = "__attribute__((reqd_work_group_size(1024, 1, 1))) kernel void k(int x) {}";
    let program = context.build(source, "-cl-std=CL3.0").unwrap();
    let mut kernel = program.kernel("k").unwrap().global([1500]).local([1024]);
    let outcome = kernel.enqueue(&queue, (0,)).and_then(|()| queue.finish());
    let reason = outcome.unwrap_err().to_string();
    assert!(reason.contains("runs at most 512"), "{reason}");
    assert!(log.lock().unwrap().launched.is_empty());
}
