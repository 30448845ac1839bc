//! Replaying a capture's records on one device.
//!
//! Records are checked as an application's calls are, so a capture that makes no sense gives an
//! error.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use super::arithmetic::Arithmetic;
use super::protocol::LaunchName;
use super::uses::Uses;
use crate::capture::{
    Arg, Corner, HostTransfer, Id, ImageDesc, LaunchRecord, Numbered, Object, Reader, Record,
};
use crate::core::{
    Binary, BinaryKind, Command, Contents, Location, Memory, QueueOptions, RangeRequest, Stage,
    Strided, Value,
};
use crate::pipe::{Access, Addressing, ArgKind, Features, HostMemory, Sampler, Spirv, Target};
use crate::tool::values::types::Type;
use crate::tool::Result;
use crate::{core, Context, Device, Queue};

pub struct ProgramEntry {
    pub spirv: Spirv,
    pub source: Vec<u8>,
    pub options: String,
    /// A program is built for the first launch that needs it.
    built: Option<Arc<core::Program>>,
}

pub struct KernelEntry {
    pub program: Id,
    pub name: String,
    /// A kernel is built for its first launch.
    built: Option<Rc<BuiltKernel>>,
}

pub struct ObjectEntry {
    pub description: Object,
    /// An object is allocated when it is first used.
    pub memory: Option<Arc<Memory>>,
}

/// A kernel, and what each of its pointers points to.
struct BuiltKernel {
    core: core::Kernel,
    pointees: Vec<Option<Rc<Type>>>,
}

/// The memory that a launch reaches through one argument, or as its program's variables.
pub struct Operand {
    pub object: Id,
    pub arg: Option<usize>,
    pub location: Location,
    pub extent: [usize; 3],
    pub element_type: Rc<Type>,
    /// An image's size and format.
    pub image: Option<core::Image>,
    pub is_written: bool,
}

impl Operand {
    /// Whether this is an argument that the launch may write. Variables have no types to compare
    /// them by.
    pub fn is_output(&self) -> bool {
        self.is_written && self.arg.is_some()
    }

    /// A kernel can cast `const` away.
    pub fn may_change(&self) -> bool {
        self.is_written || self.image.is_none()
    }
}

/// The bytes of each of a launch's operands, or `None` for one that takes no part.
pub type State = [Option<Vec<u8>>];

/// A launch that is ready to run, any number of times.
pub struct Prepared {
    pub record: LaunchRecord,
    kernel: Rc<BuiltKernel>,
    global: Vec<usize>,
    local: Vec<usize>,
    offset: Vec<usize>,
    pub operands: Vec<Operand>,
}

pub struct Player {
    queue: Queue,
    device: Device,
    arithmetic: Arithmetic,
    /// The latest `Record::Device`.
    pub origin: Option<Record>,
    pub programs: HashMap<Id, ProgramEntry>,
    kernels: HashMap<Id, KernelEntry>,
    pub objects: HashMap<Id, ObjectEntry>,
}

pub fn narrow<const N: usize>(values: [u64; N]) -> [usize; N] {
    values.map(|value| value.try_into().unwrap_or(usize::MAX))
}

fn undefined(id: Id) -> String {
    format!("the capture uses {id} without defining it")
}

/// Host memory for a box that has these pitches.
fn host_box(extent: [usize; 3], strides: [u64; 2]) -> Result<(HostMemory, Strided)> {
    let layout = Strided::new([0; 3], narrow(strides), extent)?;
    Ok((Memory::scratch(layout.span(extent))?, layout))
}

fn upload(to: Location, extent: [usize; 3], strides: [u64; 2], bytes: &[u8]) -> Result<Command> {
    if bytes.len() != extent.iter().product::<usize>() {
        fail!("{} bytes of data are not a box of {extent:?}", bytes.len());
    }
    let (host, layout) = host_box(extent, strides)?;
    layout.scatter(extent, &host, bytes);
    let from = Location::Host(host, layout);
    Ok(Command::Copy { from, to, extent })
}

impl Player {
    pub fn new(device: Device, arithmetic: Arithmetic) -> Result<Self> {
        let options = QueueOptions {
            profiling: true,
            ..QueueOptions::default()
        };
        let queue = Queue(core::Queue::new(
            &Context::new(&[&device])?.core,
            &device.0,
            options,
        )?);
        Ok(Self {
            queue,
            device,
            arithmetic,
            origin: None,
            programs: HashMap::new(),
            kernels: HashMap::new(),
            objects: HashMap::new(),
        })
    }

    /// Takes note of a record that defines or releases something, without calling the driver.
    pub fn define(&mut self, record: &Record, reader: &Reader) -> Result<()> {
        match record {
            Record::Device {
                name, address_bits, ..
            } if *address_bits != self.device.caps().abi.address_bits => {
                fail!(
                    "it was made on {name}, and SPIR-V for {address_bits}-bit addresses does not \
                     run on {}",
                    self.device.caps().name
                )
            }
            Record::Device { .. } => self.origin = Some(record.clone()),
            Record::Program {
                id,
                spirv,
                source,
                options,
            } => {
                let spirv = Spirv::from_bytes(&reader.chunked(spirv)?)?;
                let source = reader.chunked(source)?;
                self.programs.insert(
                    *id,
                    ProgramEntry {
                        spirv: self.arithmetic.module(&spirv),
                        source: self.arithmetic.source(source),
                        options: self.arithmetic.options(options),
                        built: None,
                    },
                );
            }
            Record::Kernel { id, program, name } => {
                let kernel = KernelEntry {
                    program: *program,
                    name: name.clone(),
                    built: None,
                };
                self.kernels.insert(*id, kernel);
            }
            Record::Object { id, kind } => {
                let object = ObjectEntry {
                    description: *kind,
                    memory: None,
                };
                self.objects.insert(*id, object);
            }
            Record::Release(id) => {
                self.objects.remove(id);
                if self.programs.remove(id).is_some() {
                    self.kernels.retain(|_, kernel| kernel.program != *id);
                }
            }
            _ => {}
        }
        Ok(())
    }

    pub fn kernel_entry(&self, id: Id) -> Result<&KernelEntry> {
        Ok(self.kernels.get(&id).ok_or_else(|| undefined(id))?)
    }

    pub fn name_of(&self, launch: &LaunchRecord) -> Result<LaunchName> {
        Ok(LaunchName {
            number: launch.number,
            kernel: self.kernel_entry(launch.kernel)?.name.clone(),
        })
    }

    fn program(&mut self, id: Id) -> Result<Arc<core::Program>> {
        let program = self.programs.get_mut(&id).ok_or_else(|| undefined(id))?;
        let context = &self.queue.0.context;
        if let Some(built) = &program.built {
            return Ok(built.clone());
        }
        let binary = Binary {
            kind: BinaryKind::Executable,
            spirv: program.spirv.clone(),
        };
        let built = core::Program::from_binaries(context, &context.devices, vec![binary]);
        built.build(&context.devices, "")?;
        Ok(program.built.insert(built).clone())
    }

    fn kernel(&mut self, id: Id) -> Result<Rc<BuiltKernel>> {
        let entry = self.kernel_entry(id)?;
        if let Some(built) = &entry.built {
            return Ok(built.clone());
        }
        let program = entry.program;
        let name = entry.name.clone();
        let built = self.program(program)?;
        let has_subgroups = self.device.caps().features.contains(Features::SUBGROUPS);
        if !has_subgroups && Uses::of(&self.programs[&program].spirv, &name).subgroups {
            fail!("it uses sub-groups, which the device does not have");
        }
        let core = built.kernel(&name)?;
        let pointee = |(index, arg): (usize, &crate::pipe::Arg)| {
            matches!(arg.kind, ArgKind::Global | ArgKind::Constant).then(|| {
                Type::pointee(&self.programs[&program].spirv, &core.signature, index).into()
            })
        };
        let kernel = Rc::new(BuiltKernel {
            pointees: core
                .signature
                .args
                .iter()
                .enumerate()
                .map(pointee)
                .collect(),
            core,
        });
        let built = Some(kernel.clone());
        self.kernels.insert(
            id,
            KernelEntry {
                program,
                name,
                built,
            },
        );
        Ok(kernel)
    }

    fn image(&self, shape: &ImageDesc, row_stride: u64) -> Result<core::Image> {
        let strides = narrow([row_stride, 0]);
        Ok(core::Image::new(
            &self.queue.0.context,
            Target::numbered(shape.target)?,
            shape.format()?,
            narrow(shape.size),
            strides,
        )?)
    }

    pub fn memory(&mut self, id: Id) -> Result<Arc<Memory>> {
        let context = self.queue.0.context.clone();
        let entry = self.objects.get(&id).ok_or_else(|| undefined(id))?;
        if let Some(memory) = &entry.memory {
            return Ok(memory.clone());
        }
        let description = entry.description;
        let memory = match description {
            Object::Buffer { size } => Memory::buffer(
                &context,
                narrow([size])[0],
                Access::ReadWrite,
                Contents::Undefined,
                false,
            )?,
            Object::Texture { shape, .. } if shape.target == Target::Buffer.number() => {
                fail!("a texture has a buffer's shape")
            }
            Object::Texture { shape, access } => Memory::texture(
                &context,
                self.image(&shape, 0)?,
                Access::numbered(access)?,
                Contents::Undefined,
            )?,
            Object::Globals { program, size } => {
                let kernels = self
                    .program(program)?
                    .build_on(&self.device.0)?
                    .kernels
                    .unwrap_or_default();
                let globals = kernels
                    .first()
                    .and_then(|code| code.globals.clone())
                    .filter(|globals| globals.size as u64 == size);
                globals.ok_or("the program's variables are not as the capture has them")?
            }
        };
        let entry = ObjectEntry {
            description,
            memory: Some(memory.clone()),
        };
        self.objects.insert(id, entry);
        Ok(memory)
    }

    pub fn locate(&mut self, corner: Corner, extent: [u64; 3]) -> Result<(Location, [usize; 3])> {
        let extent = narrow(extent);
        let location = match corner {
            Corner::Bytes {
                buffer,
                offset,
                strides,
            } => Location::bytes(
                &self.memory(buffer)?,
                Strided::new(narrow([offset, 0, 0]), narrow(strides), extent)?,
                extent,
            )?,
            Corner::Pixels { texture, origin } => {
                let texture = self.memory(texture)?;
                let pixels = [
                    extent[0] / texture.as_image()?.format.pixel_size(),
                    extent[1],
                    extent[2],
                ];
                let (location, covered) = texture.pixels(narrow(origin), pixels)?;
                if covered != extent {
                    fail!("a row ends within a pixel");
                }
                location
            }
        };
        Ok((location, extent))
    }

    pub fn run(&self, command: Command) -> crate::Result<crate::Event> {
        let name = match command {
            Command::Copy {
                from: Location::Host(..),
                ..
            } => "write",
            Command::Copy {
                to: Location::Host(..),
                ..
            } => "read",
            Command::Copy { .. } => "copy",
            Command::Fill { .. } => "fill",
            _ => "launch",
        };
        self.run_as(name, command)
    }

    /// `name` heads the command's pipe calls in a trace.
    fn run_as(&self, name: &'static str, command: Command) -> crate::Result<crate::Event> {
        let event = self.queue.submit(name, command, &[]);
        event.wait().map(|()| event)
    }

    /// Reads to host memory with these pitches, and gives the bytes without the gaps.
    fn read_with(&self, from: &Location, extent: [usize; 3], strides: [u64; 2]) -> Result<Vec<u8>> {
        let (host, layout) = host_box(extent, strides)?;
        self.run(Command::Copy {
            from: from.clone(),
            to: Location::Host(host.clone(), layout),
            extent,
        })?;
        Ok(layout.gather(extent, &host))
    }

    pub fn read(&self, from: &Location, extent: [usize; 3]) -> Result<Vec<u8>> {
        self.read_with(from, extent, [0; 2])
    }

    /// Makes the read that the application made.
    pub fn read_again(&mut self, read: &HostTransfer) -> Result<Vec<u8>> {
        let (from, extent) = self.locate(read.at, read.extent)?;
        self.read_with(&from, extent, read.host_strides)
    }

    pub fn write(&self, to: &Location, extent: [usize; 3], bytes: &[u8]) -> Result<()> {
        self.run(upload(to.clone(), extent, [0; 2], bytes)?)?;
        Ok(())
    }

    /// A write that is not the capture's.
    pub fn restore(&self, to: &Location, extent: [usize; 3], bytes: &[u8]) -> Result<()> {
        let command = upload(to.clone(), extent, [0; 2], bytes)?;
        self.run_as("putting the right result in its place", command)?;
        Ok(())
    }

    pub fn write_whole(&mut self, id: Id, bytes: &[u8]) -> Result<()> {
        let (to, extent) = self.memory(id)?.everything()?;
        self.write(&to, extent, bytes)
    }

    /// Does a `Write`, `Copy` or `Fill`, and ignores any other record.
    pub fn transfer(&mut self, record: &Record, reader: &Reader) -> Result<()> {
        if let Some(command) = self.decode(record, reader)? {
            self.run(command)?;
        }
        Ok(())
    }

    /// The command of a `Write`, `Copy` or `Fill`.
    pub fn decode(&mut self, record: &Record, reader: &Reader) -> Result<Option<Command>> {
        Ok(Some(match *record {
            Record::Write(ref write) => {
                let (to, extent) = self.locate(write.at, write.extent)?;
                upload(to, extent, write.host_strides, &reader.contents(write)?)?
            }
            Record::Copy { from, to, extent } => {
                let (from, _) = self.locate(from, extent)?;
                let (to, extent) = self.locate(to, extent)?;
                Command::copy(from, to, extent)?
            }
            Record::Fill {
                to,
                extent,
                ref pattern,
            } => {
                let (to, extent) = self.locate(to, extent)?;
                let is_whole = match &to {
                    Location::Pixels(texture, _) => {
                        pattern.len() == texture.as_image()?.format.pixel_size()
                    }
                    _ => extent[0].checked_rem(pattern.len()) == Some(0),
                };
                if !is_whole {
                    fail!(
                        "a pattern of {} bytes does not fill rows of {}",
                        pattern.len(),
                        extent[0]
                    );
                }
                Command::Fill {
                    to,
                    extent,
                    pattern: pattern.clone(),
                }
            }
            _ => return Ok(None),
        }))
    }

    /// Sets an argument, and gives the memory that it reaches.
    fn set(&mut self, kernel: &BuiltKernel, index: usize, arg: &Arg) -> Result<Option<Operand>> {
        let declared = kernel.core.arg(index)?;
        let set = |value: Value<'_>| kernel.core.set_arg(index, value);
        let is_written = match declared.kind {
            ArgKind::Image { access, .. } => access.writes(),
            ref kind => *kind == ArgKind::Global && !declared.qualifiers.is_const,
        };
        match *arg {
            Arg::Value(ref bytes) => set(Value::Bytes(bytes))?,
            Arg::Null => set(Value::Null)?,
            Arg::Local(size) => set(Value::Local(narrow([size])[0]))?,
            Arg::Sampler {
                normalized,
                addressing,
                linear,
            } => {
                set(Value::Sampler(Sampler {
                    normalized,
                    addressing: Addressing::numbered(addressing)?,
                    linear,
                }))?;
            }
            Arg::Buffer {
                buffer,
                offset,
                range: [start, end],
            } => {
                if !(start..end).contains(&offset) {
                    fail!("argument {index} points outside its buffer");
                }
                let (location, extent) =
                    self.locate(Corner::start_of(buffer, start), [end - start, 1, 1])?;
                set(Value::Memory(&self.memory(buffer)?, offset as usize))?;
                let element_type = kernel.pointees[index]
                    .clone()
                    .ok_or("a buffer is given to an image")?;
                return Ok(Some(Operand {
                    object: buffer,
                    arg: Some(index),
                    location,
                    extent,
                    element_type,
                    image: None,
                    is_written,
                }));
            }
            Arg::Image {
                object,
                ref shape,
                offset,
                row_stride,
            } => {
                let mut memory = self.memory(object)?;
                let image = self.image(shape, row_stride)?;
                match memory.image {
                    None if matches!(image.target, Target::Buffer | Target::Texture2d) => {
                        memory = memory.sub_buffer(
                            narrow([offset])[0],
                            image.byte_size(),
                            Access::ReadWrite,
                        )?;
                    }
                    Some(own)
                        if (own.target, own.size, own.strides)
                            == (image.target, image.size, image.strides) => {}
                    _ => fail!("argument {index} is an image of another shape than its object"),
                }
                let access = if let ArgKind::Image { access, .. } = declared.kind {
                    access
                } else {
                    Access::Read
                };
                let memory = memory.image_over(image, access)?;
                set(Value::Memory(&memory, 0))?;
                let (location, extent) = memory.everything()?;
                let element_type = Type::pixel(image.format).into();
                return Ok(Some(Operand {
                    object,
                    arg: Some(index),
                    location,
                    extent,
                    element_type,
                    image: Some(image),
                    is_written,
                }));
            }
        }
        Ok(None)
    }

    pub fn prepare(&mut self, launch: &LaunchRecord) -> Result<Prepared> {
        let kernel = self.kernel(launch.kernel)?;
        let mut operands = Vec::new();
        if launch.args.len() != kernel.pointees.len() {
            fail!(
                "the kernel takes {} arguments, and the capture has {}",
                kernel.pointees.len(),
                launch.args.len()
            );
        }
        for (index, arg) in launch.args.iter().enumerate() {
            operands.extend(self.set(&kernel, index, arg)?);
        }
        if let Some(object) = launch.globals {
            let (location, extent) = self.memory(object)?.everything()?;
            let element_type = Rc::new(crate::tool::values::element::Element::BYTE.into());
            operands.push(Operand {
                object,
                arg: None,
                location,
                extent,
                element_type,
                image: None,
                is_written: true,
            });
        }
        let axes = |sizes: [u64; 3]| {
            narrow(sizes)
                .into_iter()
                .take(launch.dimensions.into())
                .collect()
        };
        Ok(Prepared {
            record: launch.clone(),
            kernel,
            global: axes(launch.global),
            local: axes(launch.local),
            offset: axes(launch.offset),
            operands,
        })
    }

    pub fn load(&self, launch: &Prepared, state: &State) -> Result<()> {
        for (operand, bytes) in launch.operands.iter().zip(state) {
            if let Some(bytes) = bytes {
                self.write(&operand.location, operand.extent, bytes)?;
            }
        }
        Ok(())
    }

    /// Reads the operands that a launch may have changed.
    pub fn results(&self, launch: &Prepared) -> Result<Box<State>> {
        let read = |it: &Operand| it.may_change().then(|| self.read(&it.location, it.extent));
        launch
            .operands
            .iter()
            .map(|it| read(it).transpose())
            .collect()
    }

    pub fn run_from(&mut self, record: &LaunchRecord, inputs: &State) -> Result<Box<State>> {
        let launch = self.prepare(record)?;
        self.load(&launch, inputs)?;
        self.launch(&launch)?;
        self.results(&launch)
    }

    /// Fails if the launch is beyond the device's limits.
    pub fn command(&self, launch: &Prepared) -> Result<Command> {
        let range = RangeRequest {
            global: &launch.global,
            local: Some(&launch.local),
            offset: Some(&launch.offset),
        };
        Ok(launch.kernel.core.launch(&self.queue.0, &range)?)
    }

    /// Runs a command, and gives its time in nanoseconds.
    pub fn time(&self, command: Command) -> Result<u64> {
        command.prepare()?;
        let event = self.run(command)?.0;
        Ok(event.time(Stage::Ended)? - event.time(Stage::Started)?)
    }

    pub fn launch(&self, launch: &Prepared) -> Result<u64> {
        self.time(self.command(launch)?)
    }

    /// Whether bytes hold the address of one of a program's variables, which another device has
    /// elsewhere.
    pub fn points_into(&mut self, globals: Id, bytes: &[u8]) -> Result<bool> {
        let addresses = self.memory(globals)?.addresses_on(0).unwrap_or_default();
        Ok(bytes
            .chunks_exact(8)
            .any(|bytes| addresses.contains(&bytemuck::pod_read_unaligned(bytes))))
    }
}

impl Prepared {
    pub fn signature(&self) -> &crate::pipe::Signature {
        &self.kernel.core.signature
    }
}
