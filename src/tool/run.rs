//! `trefoil run`: one launch from the command line.

use std::sync::Arc;

use anstream::println;

use super::drivers::Drivers;
use super::source::SourceFile;
use super::values::element::Element;
use super::values::literal::{self, ImageLiteral, Sizes};
use super::{Result, Verdict};
use crate::core::{Contents, Memory, RangeRequest, Value};
use crate::pipe::{Access, Arg, ArgKind, Target};
use crate::{core, Context, Queue};

const ARGUMENTS: &str = "\
Each argument is written as its type asks:
  scalar, vector   -3   0xff   1.5   1,2,3,4   (one number fills a vector)
  struct           its scalars in order, floats with a point: 1,2.0,-3
  global, constant 1,2,3   zeros:COUNT   range:COUNT   @FILE   null
  local            the number of elements
  image            FORMAT:SIZE[:PIXELS], as in rgba-unorm8:4x4:range:16
  sampler          any of nearest, linear, normalized, none, edge, clamp, repeat, mirror
A pointer to a struct or a typedef needs a type in front, as in int:zeros:8.

Example: trefoil run saxpy.cl saxpy --global 4 2.5 range:4 1,1,1,1";

/// Build a kernel, launch it once, and print what it may have written
#[derive(clap::Args)]
#[command(after_help = ARGUMENTS)]
pub(super) struct Options {
    #[command(flatten)]
    source: SourceFile,
    /// The kernel's name
    kernel: String,
    /// One for each of the kernel's
    arguments: Vec<String>,
    /// The number of work-items: 64, 8x8 or 4x4x4
    #[arg(short, long, value_name = "SIZE", default_value = "1")]
    global: Sizes,
    /// The size of a work-group. By default one is chosen
    #[arg(short, long, value_name = "SIZE")]
    local: Option<Sizes>,
    /// The global id of the first work-item
    #[arg(long, value_name = "SIZE")]
    offset: Option<Sizes>,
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

impl Options {
    pub fn run(self, drivers: Drivers) -> Result<Verdict> {
        let device = drivers.open(&Drivers::settings(self.source.choice.driver.as_deref())?)?;
        let context = Context::new(&[&device])?;
        let queue = context.queue(&device)?;
        let kernel = self
            .source
            .kernels(&context, Some(&self.kernel))?
            .remove(0)
            .core;
        let args = &kernel.signature.args;
        if args.len() != self.arguments.len() {
            let list = args
                .iter()
                .map(Arg::to_string)
                .collect::<Vec<_>>()
                .join(", ");
            fail!(
                "kernel {}({list}) takes {} arguments, got {}",
                self.kernel,
                args.len(),
                self.arguments.len()
            );
        }
        let objects = self.arguments.iter().enumerate().map(|(index, text)| {
            set(&context, &kernel, index, text.trim())
                .map_err(|error| format!("argument {index} ({}): {error}", args[index]))
        });
        let objects = objects.collect::<Result<Vec<_>, _>>()?;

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
