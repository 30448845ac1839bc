//! A driver that computes nothing, and records what it is asked to do.

#![allow(dead_code, reason = "each test crate uses a part of it")]

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use trefoil::pipe::*;
use trefoil::{Context, Device, Program, Queue, Settings};

pub struct RecordedLaunch {
    pub blob: Vec<u8>,
    pub info: GridInfo,
}

#[derive(Default)]
pub struct Log {
    /// Each hook's name, with the length of its list if it binds one.
    pub calls: Vec<String>,
    pub launches: Vec<RecordedLaunch>,
    pub shaders: Vec<Arc<Shader>>,
    /// The hooks whose last call bound something.
    pub bound: BTreeSet<String>,
    /// How many more calls that can fail will succeed, before one fails.
    pub fail_after: Option<usize>,
    pub lost: bool,
}

#[derive(Clone, Default)]
struct Shared {
    log: Arc<Mutex<Log>>,
    /// Each object that the driver makes holds a clone.
    alive: Arc<()>,
}

impl Shared {
    fn record(&self, call: &str) {
        self.log.lock().unwrap().calls.push(call.into());
    }

    fn fallible(&self, call: &'static str) -> PipeResult<()> {
        self.record(call);
        self.chance(call)
    }

    fn chance(&self, call: &'static str) -> PipeResult<()> {
        let mut log = self.log.lock().unwrap();
        let fails = log.fail_after == Some(0);
        log.fail_after = log.fail_after.and_then(|left| left.checked_sub(1));
        if fails {
            Err(PipeError::OutOfMemory(call))
        } else {
            Ok(())
        }
    }

    fn bind(&self, hook: &str, count: usize) {
        self.record(&format!("{hook} {count}"));
        let bound = &mut self.log.lock().unwrap().bound;
        if count == 0 {
            bound.remove(hook)
        } else {
            bound.insert(hook.into())
        };
    }

    /// A token that only the matching delete gives back.
    fn create(&self, call: &'static str) -> PipeResult<Token> {
        self.fallible(call)?;
        let alive = Mutex::new(Some(self.alive.clone()));
        Ok(Token {
            alive: Box::leak(Box::new(alive)),
        })
    }

    fn delete(&self, call: &str, token: Token) {
        self.record(call);
        token.alive.lock().unwrap().take();
    }
}

struct Token {
    alive: &'static Mutex<Option<Arc<()>>>,
}

/// A compiler that finds one given kernel in any source.
#[derive(Clone, Default)]
pub struct Scripted {
    pub signature: Signature,
    /// What the kernel reads beside its arguments.
    pub hidden: Vec<Input>,
    pub inline_samplers: Vec<Sampler>,
    pub unwritten: Vec<usize>,
    pub shared_size: u32,
}

impl Scripted {
    pub fn new(args: &[ArgKind]) -> Self {
        let args = args
            .iter()
            .enumerate()
            .map(|(index, kind)| Arg::new("T", &format!("a{index}"), kind.clone()));
        Self {
            signature: Signature::new("k", args.collect()),
            ..Self::default()
        }
    }
}

impl Compiler for Scripted {
    fn compile(&self, _: &Source<'_>, _: &mut String) -> Result<Spirv, String> {
        Ok(Spirv::new(&[]))
    }

    fn validate(&self, _: &Spirv) -> Result<(), String> {
        Ok(())
    }

    fn link(&self, objects: &[Spirv], _: bool) -> Result<Spirv, String> {
        Ok(objects[0].clone())
    }

    fn inspect(&self, _: &Spirv) -> Result<Module, String> {
        let mut module = Module::default();
        module.kernels.push(Arc::new(self.signature.clone()));
        if self.hidden.contains(&Input::ProgramGlobals) {
            module.globals.resize(4, 0);
        }
        Ok(module)
    }

    fn lower(
        &self,
        _: &Spirv,
        kernel: &Arc<Signature>,
        variant: &Variant,
    ) -> Result<Shader, String> {
        let mut usage = Usage::all_args(kernel);
        usage.inputs.extend(&self.hidden);
        usage.samplers.extend(
            self.inline_samplers
                .iter()
                .copied()
                .map(SamplerSource::Inline),
        );
        usage.unwritten.clone_from(&self.unwritten);
        let mut shader = Shader::new(
            kernel.clone(),
            Layout::new(kernel, variant.abi, usage),
            Vec::new(),
        );
        shader.shared_size = self.shared_size;
        if self.hidden.contains(&Input::ConstantData) {
            shader.constant_data.resize(4, 0);
        }
        Ok(shader)
    }

    fn disassemble(&self, _: &Shader) -> String {
        String::new()
    }
}

pub enum Compiling {
    Scripted(Scripted),
    /// With a real driver's compiler.
    Like(Arc<dyn PipeScreen>),
}

pub struct Recorder {
    caps: Caps,
    compiling: Compiling,
    shared: Shared,
}

impl Recorder {
    pub fn new(compiling: Compiling, adjust: impl FnOnce(&mut Caps)) -> Arc<Self> {
        let mut caps = Caps::default();
        caps.driver = "recorder".into();
        caps.name = "the recorder".into();
        caps.features |= Features::IMAGES;
        caps.max_texture_samplers = 16;
        caps.max_sampler_views = 16;
        caps.max_shader_images = 16;
        caps.max_texture_2d_size = 256;
        caps.max_texture_3d_size = 256;
        adjust(&mut caps);
        Arc::new(Self {
            caps,
            compiling,
            shared: Shared::default(),
        })
    }

    pub fn log(&self) -> MutexGuard<'_, Log> {
        self.shared.log.lock().unwrap()
    }

    /// How many of its contexts, resources, states and views exist.
    pub fn alive(&self) -> usize {
        Arc::strong_count(&self.shared.alive) - 1
    }

    /// The address of the resource in a global binding.
    pub fn base_address(address_bits: u32, binding: usize) -> u64 {
        (binding as u64 + 1) << 26 | u64::from(address_bits == 64) << 45
    }
}

impl PipeScreen for Recorder {
    fn caps(&self) -> &Caps {
        &self.caps
    }

    fn compiler(&self) -> &dyn Compiler {
        match &self.compiling {
            Compiling::Scripted(compiler) => compiler,
            Compiling::Like(screen) => screen.compiler(),
        }
    }

    fn context_create(&self, _: Priority) -> PipeResult<Box<dyn PipeContext>> {
        Ok(Box::new(Pipe {
            shared: self.shared.clone(),
            address_bits: self.caps.abi.address_bits,
            blob: Vec::new(),
        }))
    }

    fn is_format_supported(&self, _: Format, _: Target, _: Bind) -> bool {
        true
    }

    fn resource_create(&self, _: &ResourceTemplate) -> PipeResult<Resource> {
        self.shared
            .fallible("resource_create")
            .map(|()| Resource::new(self.shared.alive.clone()))
    }

    fn resource_from_user_memory(&self, _: &ResourceTemplate, _: &HostMemory) -> Option<Resource> {
        None
    }

    fn resource_get_address(&self, _: &Resource) -> Option<u64> {
        None
    }

    fn fence_finish(&self, _: &Fence, _: Option<Duration>) -> bool {
        true
    }

    fn get_timestamp(&self) -> u64 {
        0
    }
}

struct Pipe {
    shared: Shared,
    address_bits: u32,
    blob: Vec<u8>,
}

impl PipeContext for Pipe {
    fn label(&mut self, _: &'static str) {}

    fn create_compute_state(&mut self, shader: &Arc<Shader>, _: u32) -> PipeResult<ComputeState> {
        self.shared.log.lock().unwrap().shaders.push(shader.clone());
        self.shared
            .create("create_compute_state")
            .map(ComputeState::new)
    }

    fn bind_compute_state(&mut self, state: Option<&ComputeState>) {
        self.shared.bind("bind_compute_state", state.iter().count());
    }

    fn delete_compute_state(&mut self, state: ComputeState) {
        self.shared
            .delete("delete_compute_state", state.into_inner());
    }

    fn get_compute_state_info(&mut self, _: &ComputeState) -> ComputeStateInfo {
        ComputeStateInfo {
            max_threads: 256,
            preferred_simd_size: 4,
            simd_sizes: 4,
            private_memory: 0,
        }
    }

    fn get_compute_state_subgroup_size(&mut self, _: &ComputeState, _: [u32; 3]) -> u32 {
        4
    }

    fn create_sampler_state(&mut self, _: Sampler) -> PipeResult<SamplerState> {
        self.shared
            .create("create_sampler_state")
            .map(SamplerState::new)
    }

    fn bind_sampler_states(&mut self, states: &[&SamplerState]) {
        self.shared.bind("bind_sampler_states", states.len());
    }

    fn delete_sampler_state(&mut self, state: SamplerState) {
        self.shared
            .delete("delete_sampler_state", state.into_inner());
    }

    fn create_sampler_view(&mut self, _: &View) -> PipeResult<SamplerView> {
        self.shared
            .create("create_sampler_view")
            .map(SamplerView::new)
    }

    fn set_sampler_views(&mut self, views: &[&SamplerView]) {
        self.shared.bind("set_sampler_views", views.len());
    }

    fn sampler_view_release(&mut self, view: SamplerView) {
        self.shared
            .delete("sampler_view_release", view.into_inner());
    }

    fn set_shader_images(&mut self, images: &[(View, Access)]) {
        self.shared.bind("set_shader_images", images.len());
    }

    fn set_global_binding(
        &mut self,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        self.shared.bind("set_global_binding", resources.len());
        for (index, handle) in handles.iter_mut().enumerate() {
            *handle += Recorder::base_address(self.address_bits, index);
        }
        if resources.is_empty() {
            Ok(())
        } else {
            self.shared.chance("set_global_binding")
        }
    }

    fn set_constant_buffer(
        &mut self,
        index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        self.shared.bind(
            &format!("set_constant_buffer[{index}]"),
            buffer.iter().count(),
        );
        if index == 0 {
            self.blob = if let Some(ConstantBuffer::User(blob)) = buffer {
                blob.to_vec()
            } else {
                Vec::new()
            };
        }
        if buffer.is_none() {
            Ok(())
        } else {
            self.shared.chance("set_constant_buffer")
        }
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        self.shared
            .log
            .lock()
            .unwrap()
            .launches
            .push(RecordedLaunch {
                blob: self.blob.clone(),
                info: *info,
            });
        self.shared.fallible("launch_grid")
    }

    fn memory_barrier(&mut self, _: Barrier) {
        self.shared.record("memory_barrier");
    }

    fn buffer_subdata(&mut self, _: &Resource, _: u32, _: &[u8]) -> PipeResult<()> {
        self.shared.fallible("buffer_subdata")
    }

    fn texture_subdata(&mut self, _: &Resource, _: Region, _: Mapping<&[u8]>) -> PipeResult<()> {
        self.shared.fallible("texture_subdata")
    }

    fn map_read(
        &mut self,
        _: &Resource,
        _: Region,
        _: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        self.shared.fallible("map_read")
    }

    fn map_write(
        &mut self,
        _: &Resource,
        _: Region,
        _: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        self.shared.fallible("map_write")
    }

    fn clear_buffer(&mut self, _: &Resource, _: u32, _: u32, _: &[u8]) -> PipeResult<()> {
        self.shared.fallible("clear_buffer")
    }

    fn clear_texture(&mut self, _: &Resource, _: Region, _: &[u8]) -> PipeResult<()> {
        self.shared.fallible("clear_texture")
    }

    fn resource_copy_region(
        &mut self,
        _: &Resource,
        _: [u32; 3],
        _: &Resource,
        _: Region,
    ) -> PipeResult<()> {
        self.shared.fallible("resource_copy_region")
    }

    fn query_timestamp(&mut self) -> PipeResult<Query> {
        Ok(Query::new(()))
    }

    fn get_query_result(&mut self, _: Query) -> PipeResult<u64> {
        Ok(0)
    }

    fn flush(&mut self) -> PipeResult<Fence> {
        self.shared.record("flush");
        Ok(Fence::new(()))
    }

    fn get_device_reset_status(&mut self) -> PipeResult<()> {
        if self.shared.log.lock().unwrap().lost {
            Err(PipeError::DeviceLost)
        } else {
            Ok(())
        }
    }
}

/// A recorder with a context, a queue and a built program on it.
pub struct Bench {
    pub driver: Arc<Recorder>,
    pub context: Context,
    pub queue: Queue,
    pub program: Program,
}

impl Bench {
    pub fn new(driver: Arc<Recorder>, variables: &[(&str, &str)], source: &str) -> Self {
        let mut settings = Settings::default();
        for (name, value) in variables {
            settings = settings.with(name, value).unwrap();
        }
        let device = Device::new(driver.clone(), &settings).unwrap();
        let context = Context::new(&[&device]).unwrap();
        let queue = context.queue(&device).unwrap();
        let program = context.build(source, "").unwrap();
        Self {
            driver,
            context,
            queue,
            program,
        }
    }

    pub fn scripted(compiler: Scripted, adjust: impl FnOnce(&mut Caps)) -> Self {
        Self::new(
            Recorder::new(Compiling::Scripted(compiler), adjust),
            &[],
            "",
        )
    }

    pub fn kernel(&self) -> trefoil::Kernel {
        self.program.kernel("k").unwrap().global([4]).local([4])
    }

    pub fn last_blob(&self) -> Vec<u8> {
        self.queue.finish().unwrap();
        self.driver.log().launches.last().unwrap().blob.clone()
    }
}
