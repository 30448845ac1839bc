//! Where a kernel's inputs lie in its blob, and what is bound beside it.
//!
//! A compiler finds out what a kernel uses, has [`Layout::new`] place it, and generates code that
//! reads from those places. `docs/reference/blob.md` gives the rules.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use super::{Abi, Access, ArgKind, Component, Extension, Sampler, Signature, ValueClass};

/// Something that a kernel can read from its blob. Numbers are argument indices.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Input {
    /// An argument that the application sets.
    Arg(usize),
    /// One dword: the number of axes.
    WorkDim,
    /// Three address-sized integers: the application's global offset.
    GlobalOffset,
    /// Three address-sized integers: the id of this `launch_grid`'s first workgroup.
    GroupOffset,
    /// Three address-sized integers: the workgroups of the whole range, however it was split.
    GroupCount,
    /// Three dwords: an image's width, height, and depth or layers.
    ImageSize(usize),
    /// One dword: an image's channel type, counted from `CL_SNORM_INT8`.
    ImageFormat(usize),
    /// One dword: an image's channel order, counted from `CL_R`.
    ImageOrder(usize),
    /// The address of the shader's constant data.
    ConstantData,
    /// The address of the program's global variables.
    ProgramGlobals,
    /// The address of the printf buffer. It starts with three dwords: the offset of the next
    /// record, the offset at which records have to end, and the number that did not fit.
    ///
    /// A record is its format's number, counted from 1, and then its arguments, each padded to a
    /// multiple of 4 bytes. A call whose record does not fit leaves the number 0, for which the
    /// buffer has one more dword than its capacity.
    PrintfBuffer,
    /// Three address-sized integers: the work-items of the whole range.
    GlobalSize,
    /// Three dwords: the size of a full workgroup.
    EnqueuedBlock,
    /// One dword: 1 if a sampler is normalised, plus 2 if it is linear. A kernel that reads this
    /// normalises coordinates itself, and has the sampler bound as a normalised one.
    SamplerMode(usize),
    /// One dword: 1 if a sampler takes normalised coordinates, and otherwise 0.
    SamplerNormalized(usize),
    /// One dword: 1 if a sampler has `CL_ADDRESS_REPEAT`, and otherwise 0.
    SamplerRepeats(usize),
}

/// How a slot's value becomes bytes.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Encoding {
    /// The application's bytes, each component in the device's byte order, and zeros between.
    Components(Vec<Component>),
    /// The application's scalar, extended to the slot's size.
    Extended(Extension),
    /// This many unsigned integers that the state tracker works out, which share the slot equally.
    Unsigned(usize),
}

/// The place of one input in the blob.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Slot {
    /// What it holds.
    pub input: Input,
    /// Bytes from the start of the blob.
    pub offset: usize,
    /// Its size on the device.
    pub size: usize,
    /// How it is filled.
    pub encoding: Encoding,
}

/// An input that is an address in global memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Global {
    /// Which input.
    pub input: Input,
    /// Whether the kernel may store through it.
    pub written: bool,
}

/// Where a sampler slot gets its state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum SamplerSource {
    /// From this argument.
    Arg(usize),
    /// From a constant in the kernel's source.
    Inline(Sampler),
}

/// What a compiled kernel uses. Numbers are argument indices, and bindings are in slot order.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// What it reads from the blob, in the order to lay it out.
    pub inputs: Vec<Input>,
    /// The `global` pointers that it never stores through.
    pub unwritten: Vec<usize>,
    /// Its read-only images.
    pub sampler_views: Vec<usize>,
    /// Its writable images.
    pub images: Vec<usize>,
    /// Its samplers.
    pub samplers: Vec<SamplerSource>,
}

impl Usage {
    /// Every argument and no hidden input, for a compiler that does no analysis.
    pub fn all_args(signature: &Signature) -> Self {
        let mut usage = Self::default();
        for (index, arg) in signature.args.iter().enumerate() {
            usage.inputs.push(Input::Arg(index));
            match arg.kind {
                ArgKind::Image {
                    access: Access::Read,
                    ..
                } => usage.sampler_views.push(index),
                ArgKind::Image { .. } => usage.images.push(index),
                ArgKind::Sampler => usage.samplers.push(SamplerSource::Arg(index)),
                _ => {}
            }
        }
        usage
    }
}

/// The blob and bindings of one kernel variant on one device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Layout {
    /// The ABI that it follows.
    pub abi: Abi,
    /// What the kernel uses.
    pub usage: Usage,
    /// The blob's contents, by ascending offset.
    pub slots: Vec<Slot>,
    /// The blob's size, a multiple of 16.
    pub size: usize,
    /// The inputs that go through `set_global_binding`, in that order.
    pub globals: Vec<Global>,
    /// The arguments that are bound as constant buffers, from slot 1.
    pub constants: Vec<usize>,
}

impl Layout {
    /// Places each input at the next offset that its alignment allows.
    pub fn new(signature: &Signature, abi: Abi, usage: Usage) -> Self {
        let mut slots = Vec::new();
        let mut globals = Vec::new();
        let mut constants = Vec::new();
        let mut end = 0usize;
        for &input in &usage.inputs {
            let Some(Footprint {
                size,
                align,
                encoding,
            }) = footprint(signature, &abi, input)
            else {
                continue;
            };
            let offset = end.next_multiple_of(align);
            end = offset + size;
            slots.push(Slot {
                input,
                offset,
                size,
                encoding,
            });

            match input {
                Input::Arg(index) => match signature.args[index].kind {
                    ArgKind::Global => globals.push(Global {
                        input,
                        written: !usage.unwritten.contains(&index),
                    }),
                    ArgKind::Constant if abi.constant_slots => constants.push(index),
                    ArgKind::Constant => globals.push(Global {
                        input,
                        written: false,
                    }),
                    _ => {}
                },
                Input::ConstantData => globals.push(Global {
                    input,
                    written: false,
                }),
                Input::ProgramGlobals | Input::PrintfBuffer => globals.push(Global {
                    input,
                    written: true,
                }),
                _ => {}
            }
        }
        Self {
            abi,
            usage,
            slots,
            size: end.next_multiple_of(16),
            globals,
            constants,
        }
    }

    /// The slot of an input, unless the kernel does not read it.
    pub fn slot(&self, input: Input) -> Option<&Slot> {
        self.slots.iter().find(|slot| slot.input == input)
    }

    /// Reads an unsigned integer of at most 8 bytes in the blob's byte order.
    pub fn decode(&self, bytes: &[u8]) -> u64 {
        self.abi.byte_order.decode(bytes)
    }

    /// A blob as text: offset, bytes and meaning, with 16 bytes to a line at most.
    pub fn annotate(&self, signature: &Signature, blob: &[u8]) -> String {
        let mut text = String::new();
        let mut show = |start: usize, end: usize, mut meaning: String| {
            for (row, bytes) in blob[start..end].chunks(16).enumerate() {
                let hex: Vec<String> = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
                let line = format!(
                    "{:4}  {:47}  {}",
                    start + row * 16,
                    hex.join(" "),
                    std::mem::take(&mut meaning)
                );
                writeln!(text, "{}", line.trim_end()).expect("a String takes any text");
            }
        };
        let mut end = 0;
        for slot in &self.slots {
            show(end, slot.offset, "(padding)".into());
            end = slot.offset + slot.size;
            show(slot.offset, end, describe(signature, slot.input));
        }
        show(end, blob.len(), "(padding)".into());
        text
    }
}

/// An input as it is on the device.
struct Footprint {
    size: usize,
    align: usize,
    encoding: Encoding,
}

/// `None` if the input has no slot.
fn footprint(signature: &Signature, abi: &Abi, input: Input) -> Option<Footprint> {
    let unsigned = |count: usize, size: usize| {
        Some(Footprint {
            size: count * size,
            align: size,
            encoding: Encoding::Unsigned(count),
        })
    };
    let address = abi.address_size();
    let narrowest = abi.narrowest_load;
    match input {
        Input::WorkDim
        | Input::ImageFormat(_)
        | Input::ImageOrder(_)
        | Input::SamplerMode(_)
        | Input::SamplerNormalized(_)
        | Input::SamplerRepeats(_) => unsigned(1, 4),
        Input::ImageSize(_) | Input::EnqueuedBlock => unsigned(3, 4),
        Input::GlobalOffset | Input::GroupOffset | Input::GroupCount | Input::GlobalSize => {
            unsigned(3, address)
        }
        Input::ConstantData | Input::ProgramGlobals | Input::PrintfBuffer => unsigned(1, address),
        Input::Arg(index) => match &signature.args[index].kind {
            ArgKind::Global | ArgKind::Constant | ArgKind::Local { .. } => unsigned(1, address),
            ArgKind::Image { .. } | ArgKind::Sampler => {
                unsigned(1, 4).filter(|_| abi.binding_indices)
            }
            ArgKind::Value(value) => {
                let narrow_scalar = value.components.len() == 1 && value.size < narrowest;
                let encoding = match value.class {
                    ValueClass::Integer(extension) if narrow_scalar => {
                        Encoding::Extended(extension)
                    }
                    ValueClass::Float if narrow_scalar => Encoding::Extended(Extension::Zero),
                    _ => Encoding::Components(value.components.clone()),
                };
                Some(Footprint {
                    size: value.size.next_multiple_of(narrowest),
                    align: value.align.max(narrowest),
                    encoding,
                })
            }
        },
    }
}

pub(crate) fn describe(signature: &Signature, input: Input) -> String {
    let name = |index: usize| &signature.args[index].name;
    match input {
        Input::Arg(index) => signature.args[index].to_string(),
        Input::WorkDim => "hidden: work dimension".into(),
        Input::GlobalOffset => "hidden: global offset".into(),
        Input::GroupOffset => "hidden: group offset".into(),
        Input::GroupCount => "hidden: group count".into(),
        Input::GlobalSize => "hidden: global size".into(),
        Input::EnqueuedBlock => "hidden: enqueued local size".into(),
        Input::ImageSize(index) => format!("hidden: size of {}", name(index)),
        Input::ImageFormat(index) => format!("hidden: channel type of {}", name(index)),
        Input::ImageOrder(index) => format!("hidden: channel order of {}", name(index)),
        Input::SamplerMode(index) => format!("hidden: mode of {}", name(index)),
        Input::SamplerNormalized(index) => format!("hidden: whether {} is normalised", name(index)),
        Input::SamplerRepeats(index) => format!("hidden: whether {} repeats", name(index)),
        Input::ConstantData => "hidden: constant data".into(),
        Input::ProgramGlobals => "hidden: program globals".into(),
        Input::PrintfBuffer => "hidden: printf buffer".into(),
    }
}
