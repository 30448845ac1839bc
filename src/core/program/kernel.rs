//! A kernel object: a kernel's code on each device, and the arguments that are set so far.

use std::sync::{Arc, Mutex, Weak};

use crate::base::sync::Lock;
use crate::base::{bail, ensure, Error, ErrorKind, Result};
use crate::core::command::arguments::{Arguments, Reach, Stored};
use crate::core::command::ndrange::NdRange;
use crate::core::command::Launch;
use crate::core::{Command, Device, DeviceKernel, Memory, Program, Queue, RangeRequest, Value};
use crate::pipe::{Arg, ArgKind, ChannelOrder, Features, Signature};

/// A list of buffers that a kernel reaches through addresses in memory. Each is set by itself.
#[derive(Clone, Copy)]
pub(crate) enum IndirectList {
    DevicePointers,
    Usm,
}

pub(crate) struct Kernel {
    pub program: Arc<Program>,
    pub signature: Arc<Signature>,
    /// The kernel on each device that the program is built for.
    codes: Arc<[Arc<DeviceKernel>]>,
    /// Holding this forbids a rebuild of the program.
    _attached: Arc<()>,
    /// Where each argument's bytes start.
    offsets: Arc<[usize]>,
    arguments: Mutex<Arguments<Weak<Memory>>>,
    /// By [`IndirectList`]. `arguments` has them joined, and is locked after this.
    indirect: Mutex<[Vec<Weak<Memory>>; 2]>,
}

impl Clone for Kernel {
    fn clone(&self) -> Self {
        let indirect = self.indirect.locked();
        Self {
            program: self.program.clone(),
            signature: self.signature.clone(),
            codes: self.codes.clone(),
            _attached: self._attached.clone(),
            offsets: self.offsets.clone(),
            arguments: Mutex::new(self.arguments.locked().clone()),
            indirect: Mutex::new(indirect.clone()),
        }
    }
}

impl Kernel {
    /// `codes` is not empty, and they all take the same arguments.
    pub fn new(program: &Arc<Program>, codes: Vec<Arc<DeviceKernel>>, attached: Arc<()>) -> Self {
        let signature = codes[0].signature.clone();
        let mut offsets = Vec::new();
        let mut end = 0;
        for arg in &signature.args {
            offsets.push(end);
            if let ArgKind::Value(value_type) = &arg.kind {
                end += value_type.size;
            }
        }
        let arguments = Arguments {
            values: vec![Stored::Unset; signature.args.len()],
            bytes: vec![0; end],
            ..Arguments::default()
        };
        Self {
            program: program.clone(),
            signature,
            codes: codes.into(),
            _attached: attached,
            offsets: offsets.into(),
            arguments: arguments.into(),
            indirect: Mutex::default(),
        }
    }

    pub fn arg(&self, index: usize) -> Result<&Arg> {
        let Signature { name, args, .. } = &*self.signature;
        match args.get(index) {
            Some(arg) => Ok(arg),
            None => bail!(
                InvalidArgIndex,
                "kernel {name} has {} arguments, so none has index {index}",
                args.len()
            ),
        }
    }

    /// An error that names an argument and goes on with `problem`.
    #[cold]
    pub fn arg_error(
        &self,
        kind: ErrorKind,
        index: usize,
        problem: impl std::fmt::Display,
    ) -> Error {
        let Signature { name, args, .. } = &*self.signature;
        Error::new(
            kind,
            format!(
                "argument {index} ({}) of kernel {name} {problem}",
                args[index]
            ),
        )
    }

    pub fn check_arg_size(&self, index: usize, wanted: usize, given: usize) -> Result<()> {
        if wanted == given {
            return Ok(());
        }
        let problem = format!("takes {wanted} bytes, got {given}");
        Err(self.arg_error(ErrorKind::InvalidArgSize, index, problem))
    }

    pub fn set_arg(&self, index: usize, value: Value<'_>) -> Result<()> {
        use ErrorKind::*;
        let reject = |kind, problem: &str| Err(self.arg_error(kind, index, problem));
        let arg = self.arg(index)?;
        if let Value::Memory(memory, _) = value {
            if !Arc::ptr_eq(memory.context(), &self.program.context) {
                return reject(InvalidContext, "was given an object of another context");
            }
        }

        let stored = match (&arg.kind, value) {
            (ArgKind::Value(value_type), Value::Bytes(bytes)) => {
                self.check_arg_size(index, value_type.size, bytes.len())?;
                let start = self.offsets[index];
                Stored::Bytes(start..start + value_type.size)
            }
            (ArgKind::Global | ArgKind::Constant, Value::Null) => Stored::Null,
            (ArgKind::Global | ArgKind::Constant, Value::Svm(address)) => Stored::Svm(address),
            (ArgKind::Global | ArgKind::Constant, Value::Address(address)) => {
                Stored::Address(address)
            }
            (ArgKind::Global | ArgKind::Constant, Value::Memory(memory, offset)) => {
                match memory.image {
                    None => Stored::Memory(Arc::downgrade(memory), offset),
                    Some(_) => return reject(InvalidMemObject, "takes a buffer, got an image"),
                }
            }
            (&ArgKind::Image { target, access }, Value::Memory(memory, _)) => match memory.image {
                None => return reject(InvalidMemObject, "takes an image, got a buffer"),
                Some(image) if image.target != target => {
                    return reject(
                        InvalidMemObject,
                        &format!("takes a {target:?}, got a {:?}", image.target),
                    );
                }
                Some(image) if arg.is_depth_image && image.format.order != ChannelOrder::Depth => {
                    return reject(InvalidMemObject, "takes a depth image, got one of colours");
                }
                Some(_) if !memory.access.allows(access) => {
                    return reject(
                        InvalidArgValue,
                        &format!("got an image that kernels may only {:?}", memory.access),
                    );
                }
                Some(_) => Stored::Memory(Arc::downgrade(memory), 0),
            },
            (ArgKind::Local { .. }, Value::Local(size)) => Stored::Local(size),
            (ArgKind::Sampler, Value::Sampler(sampler)) => Stored::Sampler(sampler),
            (_, value) => {
                return reject(InvalidArgValue, &format!("cannot take {}", describe(value)))
            }
        };

        let mut arguments = self.arguments.locked();
        if let (Stored::Bytes(range), Value::Bytes(bytes)) = (&stored, value) {
            arguments.bytes[range.clone()].copy_from_slice(bytes);
        }
        arguments.values[index] = stored;
        Ok(())
    }

    /// Replaces one list of the buffers that the kernel reaches through addresses in memory.
    pub fn set_indirect(&self, list: IndirectList, buffers: &[Arc<Memory>]) {
        let mut lists = self.indirect.locked();
        lists[list as usize] = buffers.iter().map(Arc::downgrade).collect();
        self.arguments.locked().indirect = lists.concat();
    }

    pub fn note_indirect_access(&self) {
        self.arguments.locked().follows_addresses = true;
    }

    pub fn set_reach(&self, kind: Reach, is_reached: bool) {
        self.arguments.locked().reach.set(kind, is_reached);
    }

    pub fn lacks_arguments(&self) -> bool {
        self.arguments
            .locked()
            .values
            .iter()
            .any(|value| matches!(value, Stored::Unset))
    }

    /// The memory objects that the arguments name, as far as they are still alive.
    pub fn memory(&self) -> Vec<Arc<Memory>> {
        let arguments = self.arguments.locked();
        let direct = arguments.values.iter().filter_map(|value| match value {
            Stored::Memory(memory, _) => Some(memory),
            _ => None,
        });
        direct
            .chain(&arguments.indirect)
            .filter_map(Weak::upgrade)
            .collect()
    }

    pub fn code_on(&self, device: &Arc<Device>) -> Result<&Arc<DeviceKernel>> {
        match self
            .codes
            .iter()
            .find(|code| Arc::ptr_eq(code.device(), device))
        {
            Some(code) => Ok(code),
            None => {
                bail!(
                    InvalidProgramExecutable,
                    "kernel {} is not built for {}",
                    self.signature.name,
                    device.caps.name
                )
            }
        }
    }

    /// The kernel's own local memory and that of the `local` arguments so far.
    pub fn local_memory(&self, code: &DeviceKernel) -> Result<u64> {
        let start = code.generic()?.shader.shared_size;
        Ok(self
            .arguments
            .locked()
            .lay_out_locals(&self.signature, start, |_, _| {}))
    }

    /// The work-group size that a launch would get.
    pub fn suggest_block(&self, queue: &Queue, request: &RangeRequest<'_>) -> Result<[u32; 3]> {
        queue
            .context
            .check_owns(&self.program.context, "the kernel")?;
        Ok(NdRange::resolve(request, self.code_on(queue.device())?)?.block)
    }

    /// An argument is accepted if any device of the context can use it, which `device` may not.
    fn check_usable_on(
        &self,
        code: &DeviceKernel,
        arguments: &Arguments<Arc<Memory>>,
    ) -> Result<()> {
        let device = code.device();
        let name = &device.caps.name;
        ensure!(
            device.has(Features::SVM) || !arguments.reach.contains(Reach::SVM),
            InvalidOperation,
            "kernel {} reaches SVM, which {name} does not have",
            self.signature.name
        );
        // A pointer that is in no allocation, such as one past an end, is legal if it is not followed.
        let context = &code.context;
        let is_reached = |address| {
            device.caps.system_svm
                || context.is_mirrored(code.device_index, address)
                || device.has(Features::SVM) && context.svm_at(address).is_none()
        };
        for (index, value) in arguments.values.iter().enumerate() {
            match value {
                &Stored::Svm(address) if !is_reached(address) => {
                    let problem = format!("points to host memory that {name} cannot reach");
                    return Err(self.arg_error(ErrorKind::InvalidOperation, index, problem));
                }
                Stored::Memory(memory, _) => {
                    if let Some(image) = &memory.image {
                        image.check_usable(device, memory.access)?;
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Checks a launch, and makes its command from the arguments as they are now.
    pub fn launch(&self, queue: &Queue, request: &RangeRequest<'_>) -> Result<Command> {
        queue
            .context
            .check_owns(&self.program.context, "the kernel")?;
        let code = self.code_on(queue.device())?;
        let mut arguments = queue.spare_arguments();
        self.arguments
            .locked()
            .snapshot(&self.signature, &mut arguments)?;
        if queue.context.devices.len() > 1 {
            self.check_usable_on(code, &arguments)?;
        }
        code.limits_from(|generic| queue.state_info(generic))?;
        let range = NdRange::resolve(request, code)?;

        let name = &self.signature.name;
        let shader = &code.generic()?.shader;
        let local = arguments.lay_out_locals(&self.signature, shader.shared_size, |_, _| {});
        let limit = code.device().caps.max_local_size;
        ensure!(
            local <= limit.into(),
            OutOfResources,
            "kernel {name} needs {local} bytes of local memory, of {limit}"
        );
        for &index in &shader.layout.constants {
            match &arguments.values[index] {
                Stored::Memory(memory, offset) if memory.offset + offset >= 1 << 24 => {
                    let problem = format!(
                        "starts {} bytes into its buffer, beyond a constant slot",
                        memory.offset + offset
                    );
                    return Err(self.arg_error(ErrorKind::OutOfResources, index, problem));
                }
                Stored::Svm(_) | Stored::Address(_) => {
                    return Err(self.arg_error(
                        ErrorKind::InvalidKernelArgs,
                        index,
                        "must be a buffer",
                    ))
                }
                _ => {}
            }
        }
        if range.is_empty() {
            return Ok(Command::Marker);
        }
        let launch = Launch {
            code: code.clone(),
            range,
            arguments,
        };
        let usage = &shader.layout.usage;
        if code.device().caps.workarounds.miswraps_buffer_views && !usage.samplers.is_empty() {
            return launch.with_textures_for_repeat(usage);
        }
        Ok(Command::Launch(launch))
    }
}

fn describe(value: Value<'_>) -> &'static str {
    match value {
        Value::Bytes(_) => "a value",
        Value::Null => "null",
        Value::Memory(memory, _) if memory.image.is_some() => "an image",
        Value::Memory(..) => "a buffer",
        Value::Svm(_) | Value::Address(_) => "a pointer",
        Value::Local(_) => "local memory",
        Value::Sampler(_) => "a sampler",
    }
}
