//! `trefoil run`: one launch from the command line, or those that a file's header lists.

pub mod header;

use std::ffi::OsString;
use std::sync::Arc;

use anstream::println;
use clap::Parser;

use super::drivers::Drivers;
use super::source::SourceFile;
use super::values::contents::{difference, Position};
use super::values::element::Element;
use super::values::literal::{self, ImageLiteral, Sizes};
use super::values::types::Type;
use super::values::Tolerance;
use super::{about, shield_number, Result, Verdict};
use crate::core::{Contents, Memory, RangeRequest, Value};
use crate::pipe::{Access, Arg, ArgKind, Target};
use crate::{core, Context, Device, Queue};

const ARGUMENTS: &str = "\
Each argument is written as its type asks:
  scalar, vector   -3   0xff   1.5   1,2,3,4   (one number fills a vector)
  struct           its scalars in order, floats with a point: 1,2.0,-3
  global, constant 1,2,3   VALUE*COUNT   zeros:COUNT   range:COUNT   @FILE   null
  local            the number of elements
  image            FORMAT:SIZE[:PIXELS], as in rgba-unorm8:4x4:range:16
  sampler          any of nearest, linear, normalized, none, edge, clamp, repeat, mirror

A pointer to a struct or a typedef needs a type in front, as in int:zeros:8.

Example: trefoil run saxpy.cl saxpy --global 4 2.5 range:4 1,1,1,1

With no KERNEL, each `// run: KERNEL ARGUMENTS... --expect ...` line at the top of the file is run.";

/// Build a kernel, launch it once, and print or check what it wrote
#[derive(Parser)]
#[command(after_help = ARGUMENTS, mut_arg("ulp", |arg| arg.requires("expect")))]
pub(super) struct Options {
    #[command(flatten)]
    source: SourceFile,
    /// The kernel's name
    kernel: Option<String>,
    /// The kernel's arguments
    arguments: Vec<String>,
    /// The number of work-items: 64, 8x8 or 4x4x4
    #[arg(
        short,
        long,
        value_name = "SIZE",
        default_value = "1",
        requires = "kernel"
    )]
    global: Sizes,
    /// The size of a work-group. By default one is chosen
    #[arg(short, long, value_name = "SIZE", requires = "kernel")]
    local: Option<Sizes>,
    /// The global id of the first work-item
    #[arg(long, value_name = "SIZE", requires = "kernel")]
    offset: Option<Sizes>,
    /// Fail unless the argument with this name or index then starts with these values
    #[arg(long, value_name = "ARG=VALUES", requires = "kernel")]
    expect: Vec<String>,
    #[command(flatten)]
    tolerance: Tolerance,
}

/// A buffer or image that was made for an argument.
struct MemoryArg {
    memory: Arc<Memory>,
    element: Element,
}

fn image(context: &Context, target: Target, access: Access, text: &str) -> Result<MemoryArg> {
    let ImageLiteral {
        format,
        size,
        pixels,
    } = literal::image(text)?;
    let [width, height, depth] = size.padded();
    let size = if target == Target::Texture1dArray {
        [width, depth, height]
    } else {
        [width, height, depth]
    };
    let image = core::Image::new(&context.core, target, format, size, [0; 2])?;
    let element = Element::pixel(format);
    Memory::check_buffer_size(&context.core, image.byte_size())?;
    let bytes = match pixels {
        Some(text) => literal::array(element, text, image.byte_size())?,
        None => vec![0; image.byte_size()],
    };
    if bytes.len() != image.byte_size() {
        fail!(
            "the image takes {} bytes, got {}",
            image.byte_size(),
            bytes.len()
        );
    }
    Ok(MemoryArg {
        memory: Memory::image_of(&context.core, image, access, &bytes)?,
        element,
    })
}

/// Sets an argument, and gives the object that has to live for it.
fn set(
    context: &Context,
    kernel: &core::Kernel,
    index: usize,
    text: &str,
) -> Result<Option<MemoryArg>> {
    let Arg {
        type_name, kind, ..
    } = kernel.arg(index)?;
    let plain = |value: Value<'_>| Ok(kernel.set_arg(index, value).map(|()| None)?);
    let object = match kind {
        ArgKind::Value(kind) => {
            return plain(Value::Bytes(&literal::value(type_name, kind, text)?))
        }
        ArgKind::Sampler => return plain(Value::Sampler(literal::sampler(text)?)),
        ArgKind::Local { .. } => {
            let (element, count) = literal::element(type_name, text)?;
            let count: usize = count
                .parse()
                .map_err(|_| format!("'{count}' is not a number of elements"))?;
            return plain(Value::Local(count.saturating_mul(element.stride())));
        }
        ArgKind::Global | ArgKind::Constant if text == "null" => return plain(Value::Null),
        ArgKind::Global | ArgKind::Constant => {
            let (element, text) = literal::element(type_name, text)?;
            let bytes = literal::array(element, text, context.core.max_allocation())?;
            let contents = Contents::Copy(Memory::stage(&bytes)?);
            MemoryArg {
                memory: Memory::buffer(
                    &context.core,
                    bytes.len(),
                    Access::ReadWrite,
                    contents,
                    false,
                )?,
                element,
            }
        }
        &ArgKind::Image { target, access } => image(context, target, access, text)?,
    };
    kernel.set_arg(index, Value::Memory(&object.memory, 0))?;
    Ok(Some(object))
}

fn print(queue: &Queue, arg: &Arg, MemoryArg { memory, element }: &MemoryArg) -> Result<()> {
    let bytes = queue.contents::<u8>(memory)?;
    let show = |bytes: &[u8]| {
        bytes
            .chunks_exact(element.stride())
            .map(|one| element.show(one))
            .collect::<Vec<_>>()
            .join(", ")
    };
    match &memory.image {
        None => println!("{} = [{}]", arg.name, show(&bytes)),
        Some(image) => {
            for (row, bytes) in bytes.chunks(image.strides[0]).enumerate() {
                println!("{}[{row}] = [{}]", arg.name, show(bytes));
            }
        }
    }
    Ok(())
}

/// What an argument should start with after the launch.
struct Expectation<'a> {
    index: usize,
    object: &'a MemoryArg,
    bytes: Vec<u8>,
}

impl<'a> Expectation<'a> {
    fn parse(text: &str, args: &[Arg], objects: &'a [Option<MemoryArg>]) -> Result<Self> {
        let (name, values) = text.split_once('=').ok_or("it is not ARG=VALUES")?;
        let index = args.iter().position(|arg| arg.name == name);
        let found = index
            .or(name.parse().ok())
            .and_then(|index| Some((index, objects.get(index)?.as_ref()?)));
        let (index, object) = found.ok_or(format!("no buffer or image is called {name}"))?;
        let bytes = literal::array(object.element, values, object.memory.size)?;
        if !(1..=object.memory.size).contains(&bytes.len()) {
            fail!(
                "{name} has {} bytes, not {}",
                object.memory.size,
                bytes.len()
            );
        }
        Ok(Self {
            index,
            object,
            bytes,
        })
    }

    /// Describes how the argument differs, if it does.
    fn check(
        &self,
        queue: &Queue,
        code: &core::DeviceKernel,
        tolerance: Tolerance,
    ) -> Result<Option<String>> {
        let MemoryArg { memory, element } = self.object;
        let arg = &code.signature.args[self.index];
        let (element_type, position) = match &memory.image {
            Some(image) => (Type::pixel(image.format), Position::whole(image)),
            None => {
                // A struct is compared by its members, whichever type its values were written in.
                let declared = Type::pointee(&code.spirv, &code.signature, self.index);
                let is_struct =
                    Element::named(&arg.type_name).is_none() && declared.fields.len() > 1;
                let element_type = if is_struct {
                    declared
                } else {
                    (*element).into()
                };
                (element_type, Position::Offset(0))
            }
        };
        let actual = queue.contents::<u8>(memory)?;
        let versions = [&self.bytes, &actual[..self.bytes.len()]];
        let found = difference(&element_type, position, versions, tolerance);
        Ok(found.map(|text| format!("argument {} ({arg}), {text}", self.index)))
    }
}

impl Options {
    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        let open = || drivers.open(&Drivers::settings(self.source.choice.driver.as_deref())?);
        if self.kernel.is_some() {
            return self.launch(&open()?);
        }
        let runs = self.header_runs()?;
        let device = open()?;
        let mut has_passed = true;
        for (place, run) in runs {
            let verdict = run.launch(&device);
            let verdict = verdict.map_err(|error| format!("{place}: {error}"))?;
            println!("{place}: {verdict:?}");
            has_passed &= verdict == Verdict::Pass;
        }
        Ok(Verdict::of(has_passed))
    }

    /// The options of each `run:` line, with its place in the file.
    fn header_runs(&self) -> Result<Vec<(String, Self)>> {
        let file = &self.source.file;
        let bytes = std::fs::read(file).map_err(about(file))?;
        let lines = header::parse(&String::from_utf8_lossy(&bytes)).map_err(about(file))?;
        if lines.is_empty() {
            fail!(
                "{} starts with no `// run:` line, so name a kernel",
                file.display()
            );
        }
        let parse = |(number, words): (usize, Vec<String>)| {
            let place = format!("{}:{number}", file.display());
            let words = ["trefoil run".into(), "FILE".into()]
                .into_iter()
                .chain(words);
            let mut run = Self::try_parse_from(words.map(OsString::from).map(shield_number))
                .map_err(|error| format!("{place}: {error}"))?;
            if run.expect.is_empty() || run.source.choice.driver.is_some() {
                fail!("{place}: a `// run:` line needs --expect, and takes no --driver");
            }
            run.source.file = file.clone();
            run.source.options += &format!(" {}", self.source.options);
            Ok((place, run))
        };
        lines.into_iter().map(parse).collect()
    }

    fn launch(&self, device: &Device) -> Result<Verdict> {
        let context = Context::new(&[device])?;
        let queue = context.queue(device)?;
        let mut kernels = self.source.kernels(&context, self.kernel.as_deref())?;
        let kernel = kernels.remove(0).core;
        let args = &kernel.signature.args;
        if args.len() != self.arguments.len() {
            let list = args
                .iter()
                .map(Arg::to_string)
                .collect::<Vec<_>>()
                .join(", ");
            fail!(
                "kernel {}({list}) takes {} arguments, got {}",
                kernel.signature.name,
                args.len(),
                self.arguments.len()
            );
        }
        let objects = self.arguments.iter().enumerate().map(|(index, text)| {
            set(&context, &kernel, index, text.trim())
                .map_err(|error| format!("argument {index} ({}): {error}", args[index]))
        });
        let objects = objects.collect::<Result<Vec<_>, _>>()?;
        let expectations = self.expect.iter().map(|text| {
            Expectation::parse(text, args, &objects).map_err(|error| format!("--expect: {error}"))
        });
        let expectations = expectations.collect::<Result<Vec<_>, _>>()?;

        let [local, offset] =
            [&self.local, &self.offset].map(|sizes| sizes.as_ref().map(|sizes| &*sizes.axes));
        let launch = kernel.launch(
            &queue.0,
            &RangeRequest {
                global: &self.global.axes,
                local,
                offset,
            },
        )?;
        if let Err(error) = queue.submit("trefoil run", launch, &[]).wait() {
            eprintln!("trefoil: the launch failed: {error}");
            return Ok(Verdict::Fail);
        }
        if !expectations.is_empty() {
            let code = kernel.code_on(&device.0)?;
            let mut has_passed = true;
            for expectation in expectations {
                if let Some(text) = expectation.check(&queue, code, self.tolerance)? {
                    println!("{text}");
                    has_passed = false;
                }
            }
            return Ok(Verdict::of(has_passed));
        }
        for (arg, object) in args.iter().zip(&objects) {
            let is_output = arg.kind != ArgKind::Constant && !arg.qualifiers.is_const;
            if let Some(object) = object
                .as_ref()
                .filter(|object| is_output && object.memory.access.writes())
            {
                print(&queue, arg, object)?;
            }
        }
        Ok(Verdict::Pass)
    }
}
