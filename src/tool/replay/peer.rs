//! Another OpenCL library as the reference. `peer.c` is the process that loads it.

use std::fs::File;
use std::io::{BufWriter, Read, Seek, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Child;

use opencl_sys as cl;

use super::case::Case;
use crate::base::child::{command_for, memory_file, Inherited};
use crate::capture::{Arg, Id, ImageDesc, Numbered, Object};
use crate::pipe::{Access, ArgKind, Target};
use crate::tool::Result;

#[cfg(feature = "mesa")]
const PROGRAM: &[u8] = include_bytes!(concat!(env!("TREFOIL_MESA_BUILD"), "/peer"));
#[cfg(not(feature = "mesa"))]
const PROGRAM: &[u8] = &[];

/// As in `peer.c`.
enum Kind {
    Value,
    Local,
    Sampler,
    Buffer,
    Image,
}

pub struct Peer {
    child: Child,
    socket: BufWriter<UnixStream>,
    output: File,
    /// The programs that it has been sent, in order.
    programs: Vec<Id>,
}

impl Peer {
    /// `driver` is for a library that is Mesa's or Trefoil's, unless the environment names one.
    pub fn start(library: &str, driver: &str) -> Result<Self> {
        if cfg!(not(feature = "mesa")) {
            fail!("only a command that meson has built takes a library as the reference");
        }
        let mut program = memory_file()?;
        program.write_all(PROGRAM)?;
        let program = Inherited::new(&program)?;
        let (ours, theirs) = UnixStream::pair()?;
        let output = tempfile::tempfile()?;
        let mut command = command_for(program.path());
        if std::env::var_os("RUSTICL_ENABLE").is_none() {
            command.env("RUSTICL_ENABLE", driver);
        }
        let child = command
            .arg(library)
            .stdin(OwnedFd::from(theirs))
            .stdout(output.try_clone()?)
            .stderr(output.try_clone()?)
            .spawn()?;
        Ok(Self {
            child,
            socket: BufWriter::new(ours),
            output,
            programs: Vec::new(),
        })
    }

    fn numbers(&mut self, numbers: &[u64]) -> Result<()> {
        Ok(self.socket.write_all(bytemuck::cast_slice(numbers))?)
    }

    fn bytes(&mut self, bytes: &[u8]) -> Result<()> {
        self.numbers(&[bytes.len() as u64])?;
        Ok(self.socket.write_all(bytes)?)
    }

    fn send_program(&mut self, case: &Case) -> Result<()> {
        if let Some(number) = self.programs.iter().position(|&id| id == case.program) {
            return self.numbers(&[number as u64]);
        }
        let has_source = !case.source.is_empty();
        self.numbers(&[self.programs.len() as u64, has_source.into()])?;
        self.programs.push(case.program);
        self.bytes(if has_source {
            &case.source
        } else {
            &case.spirv
        })?;
        self.bytes(if has_source {
            case.options.as_bytes()
        } else {
            &[]
        })
    }

    fn send_image(&mut self, shape: &ImageDesc, access: Access, row_stride: u64) -> Result<()> {
        let flags = match access {
            Access::Read => cl::CL_MEM_READ_ONLY,
            Access::Write => cl::CL_MEM_WRITE_ONLY,
            Access::ReadWrite => cl::CL_MEM_READ_WRITE,
        };
        let image_type = match Target::numbered(shape.target)? {
            Target::Buffer => cl::CL_MEM_OBJECT_IMAGE1D_BUFFER,
            Target::Texture1d => cl::CL_MEM_OBJECT_IMAGE1D,
            Target::Texture1dArray => cl::CL_MEM_OBJECT_IMAGE1D_ARRAY,
            Target::Texture2d => cl::CL_MEM_OBJECT_IMAGE2D,
            Target::Texture2dArray => cl::CL_MEM_OBJECT_IMAGE2D_ARRAY,
            Target::Texture3d => cl::CL_MEM_OBJECT_IMAGE3D,
        };
        let [order, channel_type] = shape.format.map(u64::from);
        self.numbers(&[flags, order, channel_type, image_type.into(), row_stride])?;
        self.numbers(&shape.size)
    }

    fn send_arg(&mut self, case: &Case, arg: &Arg, declared: &ArgKind) -> Result<()> {
        let number_of = |id: Id| case.objects.range(..id).count() as u64;
        match (arg, declared) {
            (Arg::Value(bytes), _) => {
                self.numbers(&[Kind::Value as u64])?;
                self.bytes(bytes)
            }
            (Arg::Null, _) => self.numbers(&[Kind::Value as u64, 0]),
            (&Arg::Local(size), _) => self.numbers(&[Kind::Local as u64, size]),
            (
                &Arg::Sampler {
                    normalized,
                    addressing,
                    linear,
                },
                _,
            ) => {
                let addressing = cl::CL_ADDRESS_NONE + u32::from(addressing);
                let filter = cl::CL_FILTER_NEAREST + u32::from(linear);
                self.numbers(&[
                    Kind::Sampler as u64,
                    normalized.into(),
                    addressing.into(),
                    filter.into(),
                ])
            }
            (&Arg::Buffer { buffer, offset, .. }, _) => {
                self.numbers(&[Kind::Buffer as u64, number_of(buffer), offset])
            }
            (
                &Arg::Image {
                    object,
                    shape,
                    offset,
                    row_stride,
                },
                &ArgKind::Image { access, .. },
            ) => {
                let whole = case.objects[&object].object;
                if matches!(whole, Object::Texture { shape: own, .. } if own == shape) {
                    return self.numbers(&[Kind::Buffer as u64, number_of(object), 0]);
                }
                self.numbers(&[Kind::Image as u64, number_of(object), offset])?;
                self.send_image(&shape, access, row_stride)
            }
            _ => fail!("an image is given to an argument that takes none"),
        }
    }

    fn exchange(&mut self, case: &mut Case) -> Result<()> {
        self.send_program(case)?;
        self.bytes(case.signature.name.as_bytes())?;
        self.numbers(&[case.objects.len() as u64])?;
        for contents in case.objects.values() {
            self.bytes(&contents.before)?;
            match contents.object {
                Object::Texture { shape, access } => {
                    self.numbers(&[1])?;
                    self.send_image(&shape, Access::numbered(access)?, 0)?;
                }
                _ => self.numbers(&[0])?,
            }
        }
        let launch = &case.launch;
        self.numbers(&[launch.args.len() as u64])?;
        for (arg, declared) in launch.args.iter().zip(&case.signature.args) {
            self.send_arg(case, arg, &declared.kind)?;
        }
        self.numbers(&[launch.dimensions.into()])?;
        self.numbers([launch.offset, launch.global, launch.local].as_flattened())?;

        let objects = (0..).zip(case.objects.values_mut());
        let outputs = objects.filter_map(|(number, it)| Some((number, it.after.as_mut()?)));
        let (numbers, outputs): (Vec<u64>, Vec<_>) = outputs.unzip();
        self.numbers(&[numbers.len() as u64])?;
        self.numbers(&numbers)?;
        self.socket.flush()?;
        for bytes in outputs {
            self.socket.get_mut().read_exact(bytes)?;
        }
        Ok(())
    }

    /// Replaces what the case has for each of its outputs.
    pub fn run(&mut self, case: &mut Case) -> Result<()> {
        if case.launch.globals.is_some() {
            fail!("no call sets a program's variables, so only a driver can be its reference");
        }
        if self.exchange(case).is_ok() {
            return Ok(());
        }
        _ = self.child.kill();
        let status = self.child.wait()?;
        let mut output = Vec::new();
        self.output.rewind()?;
        self.output.read_to_end(&mut output)?;
        let output = String::from_utf8_lossy(&output);
        fail!("the reference ended with {status}\n{}", output.trim_end())
    }
}

impl Drop for Peer {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
