//! One `launch_grid` of a capture, set up on a pipe context so that other code can run in its place.

use std::rc::Rc;
use std::sync::Arc;

use crate::compiler::debugger::Debugger;
use crate::interpreter::{self, Launch};
use crate::pipe::*;
use crate::tool::intercept::{Binding, Bound, Notes};
use crate::tool::Result;

const WORKSPACE_SIZE: u32 = 128 << 20;

/// A buffer that the kernel can reach, with what it held before the launch.
struct Buffer {
    resource: Resource,
    before: Rc<[u8]>,
}

/// What the driver made of a kernel.
pub struct Results {
    pub subgroup_size: u32,
    pub trace: Vec<u32>,
    /// In the order of [`Launch::buffers`].
    pub buffers: Vec<Vec<u8>>,
}

pub struct LaunchState {
    screen: Arc<dyn PipeScreen>,
    pipe: Box<dyn PipeContext>,
    /// With one more global than the kernel had, which is the workspace.
    shader: Shader,
    static_shared: u32,
    bound: Bound,
    info: GridInfo,
    buffers: Vec<Buffer>,
    workspace: Resource,
    pub workspace_size: u32,
    addresses: Vec<u64>,
}

fn read(
    pipe: &mut dyn PipeContext,
    buffer: &Resource,
    offset: u32,
    size: u32,
) -> PipeResult<Vec<u8>> {
    let mut bytes = Vec::new();
    let mut keep = |mapped: Mapping<&[u8]>| bytes = mapped.bytes.into();
    pipe.map_read(buffer, Region::bytes(offset, size), &mut keep)?;
    Ok(bytes)
}

/// Adds a pointer to the end of a shader's blob.
fn add_global(shader: &mut Shader) {
    let signature = Arc::make_mut(&mut shader.signature);
    let mut usage = shader.layout.usage.clone();
    usage.inputs.push(Input::Arg(signature.args.len()));
    signature
        .args
        .push(Arg::new("", "workspace", ArgKind::Global));
    shader.layout = Layout::new(signature, shader.layout.abi, usage);
}

impl LaunchState {
    pub fn new(
        screen: Arc<dyn PipeScreen>,
        debugger: &Debugger,
        notes: &Notes,
        piece: usize,
    ) -> Result<(Self, Launch)> {
        let (mut bound, info) = notes.launches[piece].clone();
        let (shader, static_shared) = bound.shader.take().ok_or("no kernel is bound")?;
        let mut pipe = screen.context_create(Priority::Medium)?;
        let mut buffers = Vec::<Buffer>::new();
        for Binding { resource, .. } in &bound.globals {
            if !buffers.iter().any(|buffer| buffer.resource == *resource) {
                buffers.push(Buffer {
                    resource: resource.clone(),
                    before: read(&mut *pipe, resource, 0, notes.sizes[&resource.id()])?.into(),
                });
            }
        }

        let size = screen.caps().max_mem_alloc_size.min(WORKSPACE_SIZE.into()) as u32;
        let workspace = screen.resource_create(&ResourceTemplate::buffer(size, Bind::GLOBAL))?;
        let mut shader = Shader::clone(&shader);
        add_global(&mut shader);
        if shader.layout.globals.len() > screen.caps().max_globals as usize {
            fail!("the kernel leaves no shader buffer for a trace");
        }
        bound.blob.resize(shader.layout.size, 0);
        let mut this = Self {
            screen,
            pipe,
            shader,
            static_shared,
            bound,
            info,
            buffers,
            workspace,
            workspace_size: size,
            addresses: Vec::new(),
        };
        this.addresses = this.with_state(debugger.blank()?, |this, _| this.bind_globals())?;
        let launch = this.relocate();
        Ok((this, launch))
    }

    /// Puts the true addresses into the blob, and describes the launch.
    fn relocate(&mut self) -> Launch {
        let layout = &self.shader.layout;
        let globals = &self.bound.globals;
        let start_of = |index: usize| self.addresses[index] - globals[index].offset;
        let workspace = self.addresses[globals.len()];

        let mut slots = Vec::new();
        let pointers = layout.globals.iter().filter_map(|it| layout.slot(it.input));
        for (number, slot) in (1..).zip(pointers) {
            let bytes = &mut self.bound.blob[slot.offset..][..slot.size];
            let found = globals
                .iter()
                .position(|it| it.address == layout.decode(bytes));
            let mut address = found.map_or(0, |index| self.addresses[index]);
            if number == layout.globals.len() {
                address = workspace;
                slots.push(workspace);
            } else {
                slots.push(found.map_or(0, start_of));
            }
            layout.abi.byte_order.encode(address, bytes);
        }

        let memory = |buffer: &Buffer| {
            let index = globals.iter().position(|it| it.resource == buffer.resource);
            interpreter::Buffer {
                address: index.map_or(0, start_of),
                bytes: buffer.before.clone(),
            }
        };
        Launch {
            block: self.info.block,
            grid: self.info.grid,
            subgroup_size: 1 << self.screen.caps().subgroup_sizes.max(1).ilog2(),
            shared_size: (self.static_shared + self.info.variable_shared_mem) as usize,
            blob: self.bound.blob[..].into(),
            buffers: self.buffers.iter().map(memory).collect(),
            slots,
        }
    }

    /// Gives the address of each, and then the workspace's.
    fn bind_globals(&mut self) -> PipeResult<Vec<u64>> {
        let globals = self.bound.globals.iter();
        let globals = globals.map(|binding| (binding.resource.clone(), binding.offset));
        let (resources, mut handles): (Vec<_>, Vec<_>) =
            globals.chain([(self.workspace.clone(), 0)]).unzip();
        self.pipe.set_global_binding(&resources, &mut handles)?;
        Ok(handles)
    }

    fn with_state<T>(
        &mut self,
        code: Vec<u8>,
        work: impl FnOnce(&mut Self, &ComputeState) -> PipeResult<T>,
    ) -> PipeResult<T> {
        let shader = Arc::new(Shader {
            code,
            ..self.shader.clone()
        });
        let state = self
            .pipe
            .create_compute_state(&shader, self.static_shared)?;
        self.pipe.bind_compute_state(Some(&state));
        let result = work(self, &state);
        self.pipe.set_global_binding(&[], &mut [])?;
        self.pipe.bind_compute_state(None);
        self.pipe.delete_compute_state(state);
        result
    }

    fn launch(&mut self, info: &GridInfo) -> PipeResult<()> {
        if self.bind_globals()? != self.addresses {
            return Err(PipeError::Failed("the driver has moved a buffer".into()));
        }
        let Self { pipe, bound, .. } = self;
        let samplers = bound
            .samplers
            .iter()
            .map(|&it| pipe.create_sampler_state(it));
        let samplers = samplers.collect::<PipeResult<Vec<_>>>()?;
        let views = bound.views.iter().map(|it| pipe.create_sampler_view(it));
        let views = views.collect::<PipeResult<Vec<_>>>()?;
        pipe.bind_sampler_states(&Vec::from_iter(&samplers));
        pipe.set_sampler_views(&Vec::from_iter(&views));
        pipe.set_shader_images(&bound.images);
        pipe.set_constant_buffer(0, Some(ConstantBuffer::User(&bound.blob)))?;

        let result = pipe.launch_grid(info);
        pipe.memory_barrier(Barrier::all());

        pipe.set_constant_buffer(0, None)?;
        pipe.set_shader_images(&[]);
        pipe.set_sampler_views(&[]);
        pipe.bind_sampler_states(&[]);
        views
            .into_iter()
            .for_each(|it| pipe.sampler_view_release(it));
        samplers
            .into_iter()
            .for_each(|it| pipe.delete_sampler_state(it));
        result
    }

    /// Runs other code with the block and the grid of a launch, and leaves every buffer as it was
    /// before. The workspace starts with the table, and the trace follows that.
    pub fn run(
        &mut self,
        code: Vec<u8>,
        &Launch { block, grid, .. }: &Launch,
        table: &[u8],
        trace_dwords: usize,
    ) -> PipeResult<Results> {
        let trace_size = 4 * trace_dwords as u32;
        let start = [table, &vec![0xcd; trace_size as usize]].concat();
        self.pipe.buffer_subdata(&self.workspace, 0, &start)?;
        let info = GridInfo {
            block,
            grid,
            ..self.info
        };
        let subgroup_size = self.with_state(code, |this, state| {
            this.launch(&info)?;
            Ok(this.pipe.get_compute_state_subgroup_size(state, block))
        })?;
        self.screen.fence_finish(&self.pipe.flush()?, None);

        let pipe = &mut *self.pipe;
        let mut buffers = Vec::new();
        for Buffer { resource, before } in &self.buffers {
            let after = read(pipe, resource, 0, before.len() as u32)?;
            if after != **before {
                pipe.buffer_subdata(resource, 0, before)?;
            }
            buffers.push(after);
        }
        let trace = read(pipe, &self.workspace, table.len() as u32, trace_size)?;
        Ok(Results {
            subgroup_size,
            trace: bytemuck::pod_collect_to_vec(&trace),
            buffers,
        })
    }
}
