//! Another OpenCL library as the reference. The program in `peer/` loads it.

use std::collections::HashSet;
use std::io::Write;

use opencl_sys as cl;
use trefoil_peer as peer;

use super::case::Case;
use super::player::narrow;
use crate::base::child::{command_for, memory_file, Inherited};
use crate::capture::{Arg, Id, ImageDesc, Numbered, Object};
use crate::pipe::{Access, ArgKind, Target};
use crate::tool::worker::{Timeout, Worker};
use crate::tool::Result;

#[cfg(feature = "mesa")]
const PROGRAM: &[u8] = include_bytes!(concat!(env!("TREFOIL_MESA_BUILD"), "/trefoil-peer"));
#[cfg(not(feature = "mesa"))]
const PROGRAM: &[u8] = &[];

pub struct Peer {
    worker: Worker,
    sent_programs: HashSet<Id>,
}

fn image(shape: &ImageDesc, access: Access, row_stride: u64) -> Result<peer::Image> {
    Ok(peer::Image {
        flags: match access {
            Access::Read => cl::CL_MEM_READ_ONLY,
            Access::Write => cl::CL_MEM_WRITE_ONLY,
            Access::ReadWrite => cl::CL_MEM_READ_WRITE,
        },
        channel_order: shape.format[0],
        channel_type: shape.format[1],
        image_type: match Target::numbered(shape.target)? {
            Target::Buffer => cl::CL_MEM_OBJECT_IMAGE1D_BUFFER,
            Target::Texture1d => cl::CL_MEM_OBJECT_IMAGE1D,
            Target::Texture1dArray => cl::CL_MEM_OBJECT_IMAGE1D_ARRAY,
            Target::Texture2d => cl::CL_MEM_OBJECT_IMAGE2D,
            Target::Texture2dArray => cl::CL_MEM_OBJECT_IMAGE2D_ARRAY,
            Target::Texture3d => cl::CL_MEM_OBJECT_IMAGE3D,
        },
        row_pitch: row_stride.try_into()?,
        size: narrow(shape.size),
    })
}

fn argument(case: &Case, arg: &Arg, declared: &ArgKind) -> Result<peer::Arg> {
    let (id, offset, view) = match (arg, declared) {
        (Arg::Value(bytes), _) => return Ok(peer::Arg::Value(bytes.to_vec())),
        (Arg::Null, _) => return Ok(peer::Arg::Null),
        (&Arg::Local(size), _) => return Ok(peer::Arg::Local(size.try_into()?)),
        (
            &Arg::Sampler {
                normalized,
                addressing,
                linear,
            },
            _,
        ) => {
            return Ok(peer::Arg::Sampler {
                normalized,
                addressing: cl::CL_ADDRESS_NONE + u32::from(addressing),
                filter: cl::CL_FILTER_NEAREST + u32::from(linear),
            })
        }
        (&Arg::Buffer { buffer, offset, .. }, _) => (buffer, offset, None),
        (
            &Arg::Image {
                object,
                shape,
                offset,
                row_stride,
            },
            &ArgKind::Image { access, .. },
        ) => match case.objects[&object].object {
            Object::Texture { shape: own, .. } if own == shape => (object, 0, None),
            _ => (object, offset, Some(image(&shape, access, row_stride)?)),
        },
        _ => fail!("an image is given to an argument that takes none"),
    };
    Ok(peer::Arg::Memory {
        object: case.objects.range(..id).count(),
        offset: offset.try_into()?,
        view,
    })
}

fn request(case: &Case, with_program: bool) -> Result<peer::Launch> {
    let program = with_program.then(|| match case.source.is_empty() {
        true => peer::Program::Spirv(case.spirv.clone().into()),
        false => peer::Program::Source {
            text: case.source.clone().into(),
            options: case.options.clone(),
        },
    });
    let objects = case.objects.values().map(|contents| {
        Ok(peer::Object {
            bytes: contents.before.clone().into(),
            image: match contents.object {
                Object::Texture { shape, access } => {
                    Some(image(&shape, Access::numbered(access)?, 0)?)
                }
                _ => None,
            },
            is_output: contents.after.is_some(),
        })
    });
    let args = case.launch.args.iter().zip(&case.signature.args);
    let args = args.map(|(arg, declared)| argument(case, arg, &declared.kind));
    Ok(peer::Launch {
        program_id: case.program,
        program,
        kernel: case.signature.name.clone(),
        objects: objects.collect::<Result<_>>()?,
        args: args.collect::<Result<_>>()?,
        dimensions: case.launch.dimensions.into(),
        offset: narrow(case.launch.offset),
        global: narrow(case.launch.global),
        local: narrow(case.launch.local),
    })
}

impl Peer {
    /// `driver` is for a library that is Mesa's or Trefoil's, unless the environment names one.
    pub fn start(library: &str, driver: &str, timeout: Timeout) -> Result<Self> {
        if cfg!(not(feature = "mesa")) {
            fail!("only a command that meson has built takes a library as the reference");
        }
        let mut program = memory_file()?;
        program.write_all(PROGRAM)?;
        let program = Inherited::new(&program)?;
        let mut command = command_for(program.path());
        if std::env::var_os("RUSTICL_ENABLE").is_none() {
            command.env("RUSTICL_ENABLE", driver);
        }
        command.arg(library);
        Ok(Self {
            worker: Worker::spawn(command, timeout)?,
            sent_programs: HashSet::new(),
        })
    }

    /// Replaces what the case has for each of its outputs.
    pub fn run(&mut self, case: &mut Case) -> Result<()> {
        if case.launch.globals.is_some() {
            fail!("no call sets a program's variables, so only a driver can be its reference");
        }
        let is_new = self.sent_programs.insert(case.program);
        self.worker.send(&request(case, is_new)?);
        let problem = match self.worker.receive::<peer::Answer>() {
            Ok(Ok(results)) => {
                let outputs = case.objects.values_mut().filter_map(|it| it.after.as_mut());
                for (output, result) in outputs.zip(results) {
                    *output = result.into_vec();
                }
                return Ok(());
            }
            Ok(Err(reason)) => format!("failed: {reason}"),
            Err(loss) => loss.to_string(),
        };
        let details = format!("{problem}\n{}", self.worker.take_output());
        fail!("the reference {}", details.trim_end())
    }
}
