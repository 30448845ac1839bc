//! Devices, contexts and programs.

use std::io::Write;
use std::sync::{Arc, Mutex, Weak};

use super::{Event, Kernel, Queue};
use crate::base::sync::Lock;
use crate::base::{bail, Result};
use crate::pipe::{Caps, PipeScreen};
use crate::{core, Settings};

/// A screen that can run OpenCL kernels.
#[derive(Clone)]
pub struct Device(pub(crate) Arc<core::Device>);

impl Device {
    /// Fails, naming what is missing, if the driver lacks something that OpenCL needs.
    pub fn new(screen: Arc<dyn PipeScreen>, settings: &Settings) -> Result<Self> {
        core::Device::new(screen, settings).map(Self)
    }

    /// The driver's caps, with the settings applied.
    pub fn caps(&self) -> &Caps {
        &self.0.caps
    }
}

/// Some devices, and the owner of the memory and programs that they share.
pub struct Context {
    pub(crate) core: Arc<core::Context>,
    programs: Mutex<Vec<Weak<core::Program>>>,
}

impl Context {
    /// Kernels print to standard output, and the reasons for errors also go to the `log` crate.
    pub fn new(devices: &[&Device]) -> Result<Self> {
        let hooks = core::Hooks {
            report: Arc::new(|reason| log::warn!("{reason}")),
            print: |text| _ = std::io::stdout().write_all(text),
        };
        let core = core::Context::new(
            devices.iter().map(|device| device.0.clone()).collect(),
            hooks,
        )?;
        Ok(Self {
            core,
            programs: Mutex::default(),
        })
    }

    /// An in-order queue on one of the context's devices.
    pub fn queue(&self, device: &Device) -> Result<Queue> {
        core::Queue::new(&self.core, &device.0, core::QueueOptions::default()).map(Queue)
    }

    /// An event that commands can wait for, until [`Event::signal`] is called.
    pub fn user_event(&self) -> Event {
        Event(core::Event::user(&self.core))
    }

    /// Builds OpenCL C for all the context's devices, with the options of `clBuildProgram`. An
    /// error holds the log.
    pub fn build(&self, source: &str, options: &str) -> Result<Program> {
        self.add(
            core::Program::from_source(&self.core, source.as_bytes()),
            options,
        )
    }

    /// Builds a SPIR-V module for all the context's devices.
    pub fn build_spirv(&self, module: &[u8]) -> Result<Program> {
        self.add(core::Program::from_il(&self.core, module)?, "")
    }

    fn add(&self, program: Arc<core::Program>, options: &str) -> Result<Program> {
        program.build(&self.core.devices, options)?;
        let mut programs = self.programs.locked();
        programs.retain(|program| program.strong_count() > 0);
        programs.push(Arc::downgrade(&program));
        Ok(Program(program))
    }

    /// Finds a kernel in whichever of the context's live programs has it. Fails if two do.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let programs: Vec<_> = self
            .programs
            .locked()
            .iter()
            .filter_map(Weak::upgrade)
            .collect();
        let mut owners = Vec::new();
        let mut all_names = Vec::new();
        for program in &programs {
            let names = program.kernel_names().unwrap_or_default();
            if names.iter().any(|own| own == name) {
                owners.push(program);
            }
            all_names.extend(names);
        }
        match owners[..] {
            [program] => program.kernel(name).map(Kernel::new),
            [] => bail!(
                InvalidKernelName,
                "no program has a kernel {name}, only [{}]",
                all_names.join(", ")
            ),
            _ => bail!(
                InvalidKernelName,
                "more than one program has a kernel {name}"
            ),
        }
    }
}

/// A built program.
pub struct Program(pub(crate) Arc<core::Program>);

impl Program {
    /// One of the program's kernels, ready to be given a range and run.
    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        self.0.kernel(name).map(Kernel::new)
    }
}
