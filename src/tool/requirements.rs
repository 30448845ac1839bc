//! `trefoil requirements`: what a back end has to compile, before it is asked to.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use anstream::println;

use super::drivers::{Choice, Drivers};
use super::ladder::{self, Fixture};
use super::source::SourceFile;
use super::{about, Result, Verdict};
use crate::base::sync::Lock;
use crate::capture::{Reader, Record};
use crate::pipe::*;
use crate::{forward, Context, Device, Kernel};

/// List the NIR opcodes and intrinsics that a driver would be sent, by bit size
#[derive(clap::Args)]
pub(super) struct Options {
    /// OpenCL C, a SPIR-V module or a capture. By default, the ladder's kernels
    file: Option<PathBuf>,
    /// Build options for OpenCL C, as clBuildProgram takes them
    #[arg(long, value_name = "OPTIONS", allow_hyphen_values = true)]
    options: Option<String>,
    #[command(flatten)]
    choice: Choice,
}

type Shaders = Arc<Mutex<Vec<Arc<Shader>>>>;

/// A driver whose compute states are only collected, so that its back end is never reached.
struct Collector<T> {
    inner: T,
    shaders: Shaders,
    max_threads: u32,
}

impl PipeScreen for Collector<Arc<dyn PipeScreen>> {
    forward!(
        caps,
        compiler,
        is_format_supported,
        resource_create,
        resource_from_user_memory
    );
    forward!(resource_get_address, fence_finish, get_timestamp);

    fn context_create(&self, priority: Priority) -> PipeResult<Box<dyn PipeContext>> {
        Ok(Box::new(Collector {
            inner: self.inner.context_create(priority)?,
            shaders: self.shaders.clone(),
            max_threads: self.max_threads,
        }))
    }
}

impl PipeContext for Collector<Box<dyn PipeContext>> {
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
        set_constant_buffer,
        memory_barrier,
        buffer_subdata,
        texture_subdata
    );
    forward!(
        map_read,
        map_write,
        clear_buffer,
        clear_texture,
        resource_copy_region
    );
    forward!(
        query_timestamp,
        get_query_result,
        flush,
        get_device_reset_status
    );

    fn create_compute_state(&mut self, shader: &Arc<Shader>, _: u32) -> PipeResult<ComputeState> {
        self.shaders.locked().push(shader.clone());
        Ok(ComputeState::new(()))
    }

    fn bind_compute_state(&mut self, _: Option<&ComputeState>) {}

    fn delete_compute_state(&mut self, _: ComputeState) {}

    fn get_compute_state_info(&mut self, _: &ComputeState) -> ComputeStateInfo {
        ComputeStateInfo {
            max_threads: self.max_threads,
            preferred_simd_size: 1,
            simd_sizes: 1,
            private_memory: 0,
        }
    }

    fn get_compute_state_subgroup_size(&mut self, _: &ComputeState, _: [u32; 3]) -> u32 {
        1
    }

    fn set_global_binding(&mut self, _: &[Resource], _: &mut [u64]) -> PipeResult<()> {
        Ok(())
    }

    fn launch_grid(&mut self, _: &GridInfo) -> PipeResult<()> {
        Ok(())
    }
}

fn captured_kernels(reader: &mut Reader, context: &Context) -> Result<Vec<Kernel>> {
    let mut programs = HashMap::new();
    let mut kernels = Vec::new();
    while let Some(record) = reader.next()? {
        match record {
            Record::Program { id, spirv, .. } => {
                programs.insert(id, context.build_spirv(&reader.chunked(&spirv)?)?);
            }
            Record::Kernel { program, name, .. } => {
                let program = programs.get(&program).ok_or("a kernel has no program")?;
                kernels.push(program.kernel(&name)?);
            }
            _ => {}
        }
    }
    Ok(kernels)
}

/// The bit sizes of each operation of each kind, with the most components that each size has.
type Table = BTreeMap<String, BTreeMap<String, BTreeMap<u32, u32>>>;

fn print(table: &Table) {
    for (kind, operations) in table {
        for (name, shapes) in operations {
            let shape = |(&bits, &components): (&u32, &u32)| match components {
                0 => String::new(),
                1 => format!(" {bits}"),
                _ => format!(" {bits}x{components}"),
            };
            let line = format!(
                "{kind:10}{name:28}{}",
                String::from_iter(shapes.iter().map(shape))
            );
            println!("{}", line.trim_end());
        }
    }
}

impl Options {
    fn compile(self, device: &Device) -> Result<()> {
        let Some(file) = self.file else {
            for check in ladder::checks() {
                // Nothing runs, so most checks end at their first result.
                _ = check.run(&Fixture::new(device, &|_| ()));
            }
            return Ok(());
        };

        let context = Context::new(&[device])?;
        let opened = File::open(&file).map_err(about(&file))?;
        let kernels = if Reader::recognizes(&opened) {
            let mut reader = Reader::new(opened).map_err(about(&file))?;
            captured_kernels(&mut reader, &context).map_err(about(&file))?
        } else {
            let options = self.options.unwrap_or_default();
            SourceFile {
                file,
                options,
                choice: self.choice,
            }
            .kernels(&context, None)?
        };
        for kernel in kernels {
            kernel.core.code_on(&device.0)?.limits()?;
        }
        Ok(())
    }

    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        let settings = Drivers::settings(self.choice.driver.as_deref())?;
        let screen = drivers.screen(&settings)?;
        let Some(inventory) = screen.compiler().inventory() else {
            fail!(
                "the compiler of {} cannot list its instructions",
                screen.caps().driver
            );
        };
        let shaders = Shaders::default();
        let collector = Collector {
            inner: screen.clone(),
            shaders: shaders.clone(),
            max_threads: screen.caps().max_threads_per_block,
        };
        self.compile(&Device::new(Arc::new(collector), &settings)?)?;

        let mut table = Table::new();
        let mut seen = BTreeSet::new();
        let shaders = shaders.locked();
        for shader in shaders.iter().filter(|shader| seen.insert(&shader.code)) {
            for operation in inventory.operations(shader) {
                let shapes = table
                    .entry(operation.kind)
                    .or_default()
                    .entry(operation.name);
                let widest = shapes.or_default().entry(operation.bit_size).or_default();
                *widest = operation.components.max(*widest);
            }
        }
        print(&table);
        Ok(Verdict::Good)
    }
}
