//! A small driver written in Rust, which needs no Mesa.
//!
//! Its device is a 32-bit, big-endian machine that loads only whole dwords and has one kernel in
//! its ROM. That kernel learns its arguments as real hardware would: by decoding the input blob.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use trefoil::pipe::*;
use trefoil::{Context, Device, Settings};

/// `kernel void ramp(global int *out, char start, int2 step)` sets
/// `out[i] = start + i * step.x + step.y`.
fn ramp_signature() -> Signature {
    let integer = |extension, size, width| {
        ArgKind::Value(ValueType::vector(
            ValueClass::Integer(extension),
            size,
            width,
        ))
    };
    let args = vec![
        Arg::new("int*", "out", ArgKind::Global),
        Arg::new("char", "start", integer(Extension::Sign, 1, 1)),
        Arg::new("int2", "step", integer(Extension::Zero, 4, 2)),
    ];
    Signature::new("ramp", args)
}

fn ramp(layout: &Layout, blob: &[u8], globals: &[Resource], items: u32) {
    let dword = |input, index: usize| {
        let at = layout
            .slot(input)
            .expect("the compiler asked for it")
            .offset
            + 4 * index;
        layout.decode(&blob[at..at + 4]) as u32
    };
    // The state tracker extended `start`, so a whole dword is its value.
    let out = dword(Input::Arg(0), 0);
    let start = dword(Input::Arg(1), 0) as i32;
    let step = [0, 1].map(|component| dword(Input::Arg(2), component) as i32);
    let mut memory = bytes(&globals[(out >> 24) as usize - 1]);
    for id in (0..items).map(|item| item + dword(Input::GlobalOffset, 0)) {
        let at = (out & 0xff_ffff) as usize + 4 * id as usize;
        memory[at..at + 4].copy_from_slice(&(start + id as i32 * step[0] + step[1]).to_ne_bytes());
    }
}

fn bytes(resource: &Resource) -> std::sync::MutexGuard<'_, Vec<u8>> {
    resource
        .get::<Mutex<Vec<u8>>>()
        .lock()
        .expect("no user of the memory has panicked")
}

fn range(region: Region) -> std::ops::Range<usize> {
    region.origin[0] as usize..(region.origin[0] + region.extent[0]) as usize
}

fn unsupported<T>(what: &str) -> PipeResult<T> {
    Err(PipeError::Failed(format!("this device has no {what}")))
}

struct Screen {
    caps: Caps,
}

impl Screen {
    fn new() -> Self {
        let mut caps = Caps::default();
        caps.driver = "toy".into();
        caps.name = "A toy device".into();
        caps.abi.address_bits = 32;
        caps.abi.byte_order = ByteOrder::Big;
        caps.abi.narrowest_load = 4;
        caps.max_mem_alloc_size = 1 << 24;
        caps.max_grid_size = [u32::MAX, 1, 1];
        caps.synchronous = true;
        Self { caps }
    }
}

/// Whatever the module says, the kernel is the one in ROM.
impl Compiler for Screen {
    fn compile(&self, _source: &Source<'_>, _log: &mut String) -> Result<Spirv, String> {
        Err("this device has no OpenCL C compiler".into())
    }

    fn validate(&self, _spirv: &Spirv) -> Result<(), String> {
        Ok(())
    }

    fn link(&self, objects: &[Spirv], _library: bool) -> Result<Spirv, String> {
        Ok(objects[0].clone())
    }

    fn inspect(&self, _spirv: &Spirv) -> Result<Module, String> {
        let mut module = Module::default();
        module.kernels.push(Arc::new(ramp_signature()));
        Ok(module)
    }

    fn lower(
        &self,
        _spirv: &Spirv,
        kernel: &Arc<Signature>,
        variant: &Variant,
    ) -> Result<Shader, String> {
        let mut usage = Usage::all_args(kernel);
        usage.inputs.push(Input::GlobalOffset);
        Ok(Shader::new(
            kernel.clone(),
            Layout::new(kernel, variant.abi, usage),
            Vec::new(),
        ))
    }

    fn disassemble(&self, shader: &Shader) -> String {
        format!("call rom.{}", shader.signature.name)
    }
}

impl PipeScreen for Screen {
    fn caps(&self) -> &Caps {
        &self.caps
    }

    fn compiler(&self) -> &dyn Compiler {
        self
    }

    fn context_create(&self, _priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        Ok(Box::new(Pipe::default()))
    }

    fn is_format_supported(&self, _format: Format, _target: Target, _bind: Bind) -> bool {
        false
    }

    fn resource_create(&self, template: &ResourceTemplate) -> PipeResult<Resource> {
        Ok(Resource::new(Mutex::new(vec![
            0u8;
            template.size[0] as usize
        ])))
    }

    fn resource_from_user_memory(
        &self,
        _template: &ResourceTemplate,
        _memory: &HostMemory,
    ) -> Option<Resource> {
        None
    }

    fn resource_get_address(&self, _resource: &Resource) -> Option<u64> {
        None
    }

    fn fence_finish(&self, _fence: &Fence, _timeout: Option<Duration>) -> bool {
        true
    }

    fn get_timestamp(&self) -> u64 {
        0
    }
}

#[derive(Default)]
struct Pipe {
    shader: Option<Arc<Shader>>,
    globals: Vec<Resource>,
    blob: Vec<u8>,
}

impl PipeContext for Pipe {
    fn create_compute_state(
        &mut self,
        shader: &Arc<Shader>,
        _static_shared_mem: u32,
    ) -> PipeResult<ComputeState> {
        Ok(ComputeState::new(shader.clone()))
    }

    fn bind_compute_state(&mut self, state: Option<&ComputeState>) {
        self.shader = state.map(|state| state.get::<Arc<Shader>>().clone());
    }

    fn get_compute_state_info(&mut self, _state: &ComputeState) -> ComputeStateInfo {
        ComputeStateInfo {
            max_threads: 16,
            preferred_simd_size: 1,
            simd_sizes: 0,
            private_memory: 0,
        }
    }

    /// An address has its binding, counted from 1, in its top byte.
    fn set_global_binding(
        &mut self,
        resources: &[Resource],
        handles: &mut [u64],
    ) -> PipeResult<()> {
        self.globals = resources.to_vec();
        for (handle, binding) in handles.iter_mut().zip(1u64..) {
            *handle += binding << 24;
        }
        Ok(())
    }

    fn set_constant_buffer(
        &mut self,
        _index: u32,
        buffer: Option<ConstantBuffer<'_>>,
    ) -> PipeResult<()> {
        self.blob = if let Some(ConstantBuffer::User(blob)) = buffer {
            blob.to_vec()
        } else {
            Vec::new()
        };
        Ok(())
    }

    fn launch_grid(&mut self, info: &GridInfo) -> PipeResult<()> {
        let shader = self.shader.as_ref().expect("a compute state is bound");
        print!("{}", shader.layout.annotate(&shader.signature, &self.blob));
        ramp(
            &shader.layout,
            &self.blob,
            &self.globals,
            info.grid[0] * info.block[0],
        );
        Ok(())
    }

    fn buffer_subdata(&mut self, buffer: &Resource, offset: u32, data: &[u8]) -> PipeResult<()> {
        bytes(buffer)[offset as usize..][..data.len()].copy_from_slice(data);
        Ok(())
    }

    fn map_read(
        &mut self,
        buffer: &Resource,
        region: Region,
        read: &mut dyn FnMut(Mapping<&[u8]>),
    ) -> PipeResult<()> {
        read(Mapping {
            bytes: &bytes(buffer)[range(region)],
            strides: [0; 2],
        });
        Ok(())
    }

    fn map_write(
        &mut self,
        buffer: &Resource,
        region: Region,
        write: &mut dyn FnMut(Mapping<&mut [u8]>),
    ) -> PipeResult<()> {
        write(Mapping {
            bytes: &mut bytes(buffer)[range(region)],
            strides: [0; 2],
        });
        Ok(())
    }

    fn clear_buffer(
        &mut self,
        buffer: &Resource,
        offset: u32,
        size: u32,
        pattern: &[u8],
    ) -> PipeResult<()> {
        self.buffer_subdata(
            buffer,
            offset,
            &pattern.repeat(size as usize / pattern.len()),
        )
    }

    fn resource_copy_region(
        &mut self,
        to: &Resource,
        origin: [u32; 3],
        from: &Resource,
        region: Region,
    ) -> PipeResult<()> {
        let data = bytes(from)[range(region)].to_vec();
        self.buffer_subdata(to, origin[0], &data)
    }

    // Its work is done when each call returns, and its objects need no cleaning up.
    fn label(&mut self, _: &'static str) {}
    fn delete_compute_state(&mut self, _: ComputeState) {}
    fn memory_barrier(&mut self, _: Barrier) {}
    fn flush(&mut self) -> PipeResult<Fence> {
        Ok(Fence::new(()))
    }
    fn get_device_reset_status(&mut self) -> PipeResult<()> {
        Ok(())
    }

    // Its caps promise no sub-groups, images or timestamps, so these are never called.
    fn get_compute_state_subgroup_size(&mut self, _: &ComputeState, _: [u32; 3]) -> u32 {
        1
    }
    fn create_sampler_state(&mut self, _: Sampler) -> PipeResult<SamplerState> {
        unsupported("samplers")
    }
    fn bind_sampler_states(&mut self, _: &[&SamplerState]) {}
    fn delete_sampler_state(&mut self, _: SamplerState) {}
    fn create_sampler_view(&mut self, _: &View) -> PipeResult<SamplerView> {
        unsupported("images")
    }
    fn set_sampler_views(&mut self, _: &[&SamplerView]) {}
    fn sampler_view_release(&mut self, _: SamplerView) {}
    fn set_shader_images(&mut self, _: &[(View, Access)]) {}
    fn texture_subdata(&mut self, _: &Resource, _: Region, _: Mapping<&[u8]>) -> PipeResult<()> {
        unsupported("images")
    }
    fn clear_texture(&mut self, _: &Resource, _: Region, _: &[u8]) -> PipeResult<()> {
        unsupported("images")
    }
    fn query_timestamp(&mut self) -> PipeResult<Query> {
        unsupported("timestamps")
    }
    fn get_query_result(&mut self, _: Query) -> PipeResult<u64> {
        unsupported("timestamps")
    }
}

fn main() -> trefoil::Result<()> {
    let device = Device::new(Arc::new(Screen::new()), Settings::from_env())?;
    let context = Context::new(&[&device])?;
    let queue = context.queue(&device)?;

    let empty_module = [0x0723_0203, 0x0001_0000, 0, 1, 0];
    let program = context.build_spirv(Spirv::new(&empty_module).bytes())?;
    let out = context.buffer(&[0i32; 8])?;
    program
        .kernel("ramp")?
        .global([6])
        .offset([2])
        .run(&queue, (&out, -100i8, [10, 1]))?;

    let values = queue.read(&out)?;
    println!("{values:?}");
    assert_eq!(values, [0, 0, -79, -69, -59, -49, -39, -29]);
    Ok(())
}

#[test]
fn runs() {
    main().unwrap();
}

/// A driver's own tests can call its hooks, with no state tracker above them.
#[test]
fn launches_through_the_hooks_alone() -> PipeResult<()> {
    let screen = Screen::new();
    let variant = Variant::new(screen.caps().abi);
    let shader = screen
        .lower(&Spirv::new(&[]), &Arc::new(ramp_signature()), &variant)
        .unwrap();
    let buffers = [screen.resource_create(&ResourceTemplate::buffer(12, Bind::GLOBAL))?];

    let mut pipe = screen.context_create(Priority::Medium)?;
    let state = pipe.create_compute_state(&Arc::new(shader), 0)?;
    pipe.bind_compute_state(Some(&state));
    let mut address = [0];
    pipe.set_global_binding(&buffers, &mut address)?;
    let blob = [address[0] as u32, 5, 2, 1, 0]
        .map(u32::to_be_bytes)
        .concat();
    pipe.set_constant_buffer(0, Some(ConstantBuffer::User(&[blob, vec![0; 12]].concat())))?;
    pipe.launch_grid(&GridInfo::new([3, 1, 1], [1, 1, 1]))?;

    assert_eq!(
        *bytes(&buffers[0]),
        [6, 8, 10].map(i32::to_ne_bytes).concat()
    );
    Ok(())
}

#[test]
fn the_icd_loader_finds_the_device() {
    use opencl_sys::{cl_icd::cl_icd_dispatch, CL_DEVICE_NAME, CL_DEVICE_TYPE_ALL};
    use std::ptr::null_mut;

    trefoil::export_icd!(|_settings| vec![Arc::new(Screen::new())]);

    let (mut platform, mut device, mut name) = (null_mut(), null_mut(), [0u8; 13]);
    // SAFETY: these are the loader's calls, and a handle starts with its dispatch table.
    unsafe {
        assert_eq!(clIcdGetPlatformIDsKHR(1, &mut platform, null_mut()), 0);
        let table = &**platform.cast::<*const cl_icd_dispatch>();
        let list = table.clGetDeviceIDs.unwrap();
        assert_eq!(
            list(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()),
            0
        );
        let (query, value) = (table.clGetDeviceInfo.unwrap(), name.as_mut_ptr().cast());
        assert_eq!(query(device, CL_DEVICE_NAME, 13, value, null_mut()), 0);
    }
    assert_eq!(&name, b"A toy device\0");
}
