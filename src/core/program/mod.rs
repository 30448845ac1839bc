//! Programs: building kernels from source, SPIR-V or a binary.

pub(super) mod binary;
pub(super) mod device_kernel;
pub(super) mod globals;
pub(super) mod kernel;
pub(super) mod options;
mod subgroups;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crate::base::sync::Lock;
use crate::base::{bail, ensure, Error, ErrorKind, Result};
use crate::core::{Binary, BinaryKind, Context, Device, DeviceKernel, Kernel};
use crate::pipe::{Signature, Source, Spirv};

pub(crate) enum Origin {
    Source(Arc<[u8]>),
    /// With the values of the specialisation constants that have been set.
    Il(Spirv, Mutex<HashMap<u32, u64>>),
    Binary,
    Link,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum BuildStatus {
    Success,
    #[default]
    None,
    Error,
    InProgress,
}

/// A program's state on one device.
#[derive(Clone, Default)]
pub(crate) struct Build {
    pub status: BuildStatus,
    pub options: String,
    pub log: String,
    pub binary: Option<Binary>,
    /// The kernels, once the program is an executable.
    pub kernels: Option<Vec<Arc<DeviceKernel>>>,
}

impl Build {
    /// The bytes that the program-scope variables take, once the build has succeeded.
    pub fn globals_size(&self) -> usize {
        match self.kernels.as_deref() {
            Some([kernel, ..]) if self.status == BuildStatus::Success => {
                kernel.globals.as_ref().map_or(0, |globals| globals.size)
            }
            _ => 0,
        }
    }
}

pub(crate) struct Program {
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    pub origin: Origin,
    /// One for each of `devices`.
    builds: Mutex<Vec<Build>>,
    /// Each kernel object holds a clone.
    attached: Arc<()>,
}

impl Program {
    fn new(context: &Arc<Context>, devices: &[Arc<Device>], origin: Origin) -> Arc<Self> {
        let builds = Mutex::new(vec![Build::default(); devices.len()]);
        Arc::new(Self {
            context: context.clone(),
            devices: devices.into(),
            origin,
            builds,
            attached: Arc::default(),
        })
    }

    pub fn from_source(context: &Arc<Context>, text: &[u8]) -> Arc<Self> {
        Self::new(context, &context.devices, Origin::Source(text.into()))
    }

    pub fn from_il(context: &Arc<Context>, bytes: &[u8]) -> Result<Arc<Self>> {
        let spirv = Spirv::from_bytes(bytes)
            .map_err(|reason| Error::new(ErrorKind::InvalidValue, reason))?;
        Ok(Self::new(
            context,
            &context.devices,
            Origin::Il(spirv, Mutex::default()),
        ))
    }

    /// There is a binary for each device.
    pub fn from_binaries(
        context: &Arc<Context>,
        devices: &[Arc<Device>],
        binaries: Vec<Binary>,
    ) -> Arc<Self> {
        let program = Self::new(context, devices, Origin::Binary);
        for (slot, (device, binary)) in devices.iter().zip(binaries).enumerate() {
            // Some applications take kernels from an executable without building it. If it does not
            // load, building it says why.
            let kernels = program.load(device, &binary).unwrap_or(None);
            let build = &mut program.builds.locked()[slot];
            build.kernels = kernels;
            build.binary = Some(binary);
        }
        program
    }

    fn slot(&self, device: &Arc<Device>) -> Result<usize> {
        match self.devices.iter().position(|own| Arc::ptr_eq(own, device)) {
            Some(slot) => Ok(slot),
            None => bail!(
                InvalidDevice,
                "{} is not one of the program's devices",
                device.caps.name
            ),
        }
    }

    pub fn build_on(&self, device: &Arc<Device>) -> Result<Build> {
        let slot = self.slot(device)?;
        Ok(self.builds.locked()[slot].clone())
    }

    pub fn specialize(&self, id: u32, value: &[u8]) -> Result<()> {
        let Origin::Il(spirv, values) = &self.origin else {
            bail!(InvalidProgram, "the program was not made from SPIR-V")
        };
        let Some(size) = spirv.spec_constant_size(id) else {
            bail!(InvalidSpecId, "no constant has the id {id}")
        };
        ensure!(
            size == value.len(),
            InvalidValue,
            "constant {id} takes {size} bytes, got {}",
            value.len()
        );
        let value = match size {
            1 => value[0].into(),
            2 => bytemuck::pod_read_unaligned::<u16>(value).into(),
            4 => bytemuck::pod_read_unaligned::<u32>(value).into(),
            8 => bytemuck::pod_read_unaligned(value),
            _ => bail!(
                InvalidValue,
                "constant {id} has {size} bytes, which no type of OpenCL has"
            ),
        };
        values.locked().insert(id, value);
        Ok(())
    }

    /// Compiles and links for some of the program's devices.
    pub fn build(&self, devices: &[Arc<Device>], options: &str) -> Result<()> {
        let parsed = options::for_compiler(options)
            .map_err(|reason| Error::new(ErrorKind::InvalidBuildOptions, reason))?;
        ensure!(
            !matches!(self.origin, Origin::Link),
            InvalidOperation,
            "a linked program cannot be built again"
        );
        self.run(
            devices,
            options,
            ErrorKind::BuildProgramFailure,
            |device, previous, log| {
                let spirv = match previous {
                    Some(Binary {
                        kind: BinaryKind::Executable,
                        spirv,
                    }) if matches!(self.origin, Origin::Binary) => spirv,
                    _ => device.screen.compiler().link(
                        &[self.translate(device, previous, &parsed, &[], log)?],
                        false,
                    )?,
                };
                Ok(Binary {
                    kind: BinaryKind::Executable,
                    spirv,
                })
            },
        )
    }

    pub fn compile(
        &self,
        devices: &[Arc<Device>],
        options: &str,
        headers: &[(String, Arc<[u8]>)],
    ) -> Result<()> {
        let parsed = options::for_compiler(options)
            .map_err(|reason| Error::new(ErrorKind::InvalidCompilerOptions, reason))?;
        ensure!(
            matches!(self.origin, Origin::Source(_) | Origin::Il(..)),
            InvalidOperation,
            "the program has no source"
        );
        self.run(
            devices,
            options,
            ErrorKind::CompileProgramFailure,
            |device, previous, log| {
                Ok(Binary {
                    kind: BinaryKind::Object,
                    spirv: self.translate(device, previous, &parsed, headers, log)?,
                })
            },
        )
    }

    /// Returns the new program even if linking fails, since it holds the log.
    pub fn link(
        context: &Arc<Context>,
        devices: &[Arc<Device>],
        options: &str,
        inputs: &[Arc<Self>],
    ) -> Result<(Arc<Self>, Result<()>)> {
        let library = options::for_linker(options)
            .map_err(|reason| Error::new(ErrorKind::InvalidLinkerOptions, reason))?;
        let objects_on = |device: &Arc<Device>| -> Vec<Spirv> {
            let binaries = inputs
                .iter()
                .filter_map(|input| input.build_on(device).ok()?.binary);
            binaries
                .filter(|binary| binary.kind != BinaryKind::Executable)
                .map(|binary| binary.spirv)
                .collect()
        };
        let mut linkable = Vec::new();
        for device in devices {
            let found = objects_on(device).len();
            let name = &device.caps.name;
            let all = inputs.len();
            ensure!(
                found == 0 || found == all,
                InvalidOperation,
                "only {found} of {all} programs are compiled for {name}"
            );
            if found != 0 {
                linkable.push(device.clone());
            }
        }
        ensure!(
            !linkable.is_empty(),
            InvalidOperation,
            "the programs are neither compiled objects nor libraries"
        );

        let program = Self::new(context, devices, Origin::Link);
        let result = program.run(
            &linkable,
            options,
            ErrorKind::LinkProgramFailure,
            |device, _, _| {
                let kind = if library {
                    BinaryKind::Library
                } else {
                    BinaryKind::Executable
                };
                Ok(Binary {
                    kind,
                    spirv: device
                        .screen
                        .compiler()
                        .link(&objects_on(device), library)?,
                })
            },
        );
        Ok((program, result))
    }

    /// The program's SPIR-V for a device.
    fn translate(
        &self,
        device: &Device,
        previous: Option<Binary>,
        options: &[String],
        headers: &[(String, Arc<[u8]>)],
        log: &mut String,
    ) -> Result<Spirv, String> {
        let has_option = |name: &str| options.iter().any(|option| option == name);
        if has_option(options::EXACT_DIV_SQRT) && !device.caps.floats.exact_div_sqrt {
            return Err(format!(
                "{} needs CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT, which the device does not have\n",
                options::EXACT_DIV_SQRT
            ));
        }
        let compiler = device.screen.compiler();
        let spirv = match &self.origin {
            Origin::Source(text) => {
                if device.settings.dump_source {
                    eprintln!(
                        "// options: {}\n{}",
                        options.join(" "),
                        String::from_utf8_lossy(text)
                    );
                }
                if options::asks_for_3_1(options) && device.cl_version() < (3, 1) {
                    return Err("the device does not have OpenCL C 3.1\n".into());
                }
                let options: Vec<String> = device
                    .predefined_macros()
                    .chain(options.iter().cloned())
                    .collect();
                compiler.compile(
                    &Source {
                        text,
                        headers,
                        options: &options,
                        features: device.caps.features,
                    },
                    log,
                )?
            }
            Origin::Il(spirv, values) => {
                if !device.settings.allow_invalid_spirv {
                    compiler.validate(spirv)?;
                }
                spirv.specialized(&values.locked())
            }
            Origin::Binary | Origin::Link => {
                previous
                    .ok_or("the program has no binary for this device\n")?
                    .spirv
            }
        };
        Ok(if has_option(options::UNIFORM_GROUPS) {
            spirv.with_uniform_groups()
        } else {
            spirv
        })
    }

    /// Makes a binary for each device with `produce`, and records how it went.
    fn run(
        &self,
        devices: &[Arc<Device>],
        options: &str,
        failure: ErrorKind,
        produce: impl Fn(&Arc<Device>, Option<Binary>, &mut String) -> Result<Binary, String>,
    ) -> Result<()> {
        let slots = devices
            .iter()
            .map(|device| self.slot(device))
            .collect::<Result<Vec<_>>>()?;
        {
            let mut builds = self.builds.locked();
            ensure!(
                Arc::strong_count(&self.attached) == 1,
                InvalidOperation,
                "the program still has kernel objects"
            );
            let busy = slots
                .iter()
                .any(|&slot| builds[slot].status == BuildStatus::InProgress);
            ensure!(
                !busy,
                InvalidOperation,
                "the program is being built already"
            );
            for &slot in &slots {
                builds[slot].status = BuildStatus::InProgress;
            }
        }

        let mut result = Ok(());
        for (device, slot) in devices.iter().zip(slots) {
            let previous = self.builds.locked()[slot].binary.clone();
            let mut build = Build {
                status: BuildStatus::Success,
                options: options.into(),
                ..Build::default()
            };
            match produce(device, previous.clone(), &mut build.log)
                .and_then(|binary| Ok((self.load(device, &binary)?, binary)))
            {
                Ok((kernels, binary)) => {
                    build.kernels = kernels;
                    build.binary = Some(binary);
                }
                Err(log) => {
                    build.log += &log;
                    build.status = BuildStatus::Error;
                    build.binary = previous.filter(|_| matches!(self.origin, Origin::Binary));
                    result = Err(Error::new(
                        failure,
                        format!("on {}:\n{}", device.caps.name, build.log.trim_end()),
                    ));
                }
            }
            if let (Origin::Source(text), Some(kernels)) = (&self.origin, &build.kernels) {
                for kernel in kernels {
                    _ = kernel.source.set((text.clone(), options.into()));
                }
            }
            if device.settings.dump_logs && !build.log.is_empty() {
                eprintln!("{}", build.log.trim_end());
            }
            // The old build is dropped after the lock.
            let _replaced = std::mem::replace(&mut self.builds.locked()[slot], build);
        }
        result
    }

    /// An executable's kernels.
    fn load(
        &self,
        device: &Arc<Device>,
        binary: &Binary,
    ) -> Result<Option<Vec<Arc<DeviceKernel>>>, String> {
        if binary.kind != BinaryKind::Executable {
            return Ok(None);
        }
        let module = device.screen.compiler().inspect(&binary.spirv)?;
        check_subgroup_sizes(device, &module.kernels)?;
        let as_log = |error: Error| format!("{error}\n");
        let index = self.context.index_of(device).map_err(as_log)?;
        let globals = globals::allocate(&self.context, &module).map_err(as_log)?;
        let code = |signature| {
            DeviceKernel::new(
                &self.context,
                index,
                &binary.spirv,
                signature,
                globals.clone(),
            )
        };
        let kernels: Vec<_> = module.kernels.iter().cloned().map(code).collect();
        globals::initialize(&kernels, module).map_err(as_log)?;
        Ok(Some(kernels))
    }

    /// The kernels of each device that has an executable.
    fn with_executables<T>(
        &self,
        read: impl FnOnce(&[&[Arc<DeviceKernel>]]) -> Result<T>,
    ) -> Result<T> {
        let builds = self.builds.locked();
        let built = builds
            .iter()
            .filter(|build| build.status != BuildStatus::InProgress);
        let executables: Vec<_> = built.filter_map(|build| build.kernels.as_deref()).collect();
        ensure!(
            !executables.is_empty(),
            InvalidProgramExecutable,
            "the program has not been built"
        );
        read(&executables)
    }

    pub fn kernel_names(&self) -> Result<Vec<String>> {
        self.with_executables(|executables| {
            Ok(executables[0]
                .iter()
                .map(|code| code.signature.name.clone())
                .collect())
        })
    }

    pub fn kernel(self: &Arc<Self>, name: &str) -> Result<Kernel> {
        self.with_executables(|executables| {
            let find = |kernels: &&[Arc<DeviceKernel>]| {
                kernels
                    .iter()
                    .find(|code| code.signature.name == name)
                    .cloned()
            };
            let codes: Vec<Arc<DeviceKernel>> = executables.iter().filter_map(find).collect();
            if codes.is_empty() {
                let names: Vec<&str> = executables[0]
                    .iter()
                    .map(|code| &*code.signature.name)
                    .collect();
                bail!(
                    InvalidKernelName,
                    "the program has no kernel {name}, only [{}]",
                    names.join(", ")
                );
            }
            ensure!(
                codes.len() == executables.len(),
                InvalidKernelDefinition,
                "only some devices have kernel {name}"
            );
            for code in &codes[1..] {
                let first = &codes[0].device().caps.name;
                let other = &code.device().caps.name;
                if let Some(difference) = difference(&codes[0].signature, &code.signature) {
                    bail!(
                        InvalidKernelDefinition,
                        "kernel {name} differs between {first} and {other}: {difference}"
                    );
                }
            }
            Ok(Kernel::new(self, codes, self.attached.clone()))
        })
    }
}

/// `cl_intel_required_subgroup_size` has the build fail. Without it, only the launch does.
fn check_subgroup_sizes(device: &Device, kernels: &[Arc<Signature>]) -> Result<(), String> {
    let Some(own) = device.requirable_subgroup_size() else {
        return Ok(());
    };
    for kernel in kernels {
        let name = &kernel.name;
        let size = kernel.required_subgroup_size.unwrap_or(own);
        if size != own {
            return Err(format!(
                "kernel {name} requires sub-groups of {size}, and the device's are of {own}\n"
            ));
        }
    }
    Ok(())
}

/// The difference that prevents one set of argument values from serving both.
fn difference(a: &Signature, b: &Signature) -> Option<String> {
    if a.args.len() != b.args.len() {
        return Some(format!(
            "it has {} arguments and {}",
            a.args.len(),
            b.args.len()
        ));
    }
    let index = a
        .args
        .iter()
        .zip(&b.args)
        .position(|(a, b)| a.kind != b.kind || a.type_name != b.type_name)?;
    Some(format!("argument {index} ({})", a.args[index]))
}
