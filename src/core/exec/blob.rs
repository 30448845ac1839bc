//! Packing a kernel's input blob: a pure function of its layout and its values.

use crate::core::command::arguments::{Arguments, Stored};
use crate::core::command::ndrange::NdRange;
use crate::core::{Image, Memory};
use crate::pipe::{
    ByteOrder, ChannelOrder, ChannelType, Encoding, Extension, Input, Layout, Sampler, Slot,
};

pub(crate) struct Values<'a> {
    pub arguments: &'a Arguments<std::sync::Arc<Memory>>,
    /// The offset, index or host address of each argument that is not passed by value.
    pub resolved: &'a [u64],
    pub range: &'a NdRange,
}

impl Values<'_> {
    #[inline]
    fn bytes(&self, input: Input) -> &[u8] {
        match input {
            Input::Arg(index) => match &self.arguments.values[index] {
                Stored::Bytes(range) => &self.arguments.bytes[range.clone()],
                _ => unreachable!("argument {index} was checked to be a value"),
            },
            _ => unreachable!("only arguments are passed by value"),
        }
    }

    fn image(&self, index: usize) -> &Image {
        match &self.arguments.values[index] {
            Stored::Memory(memory, _) => memory.image.as_ref(),
            _ => None,
        }
        .expect("the argument was checked to be an image")
    }

    fn sampler(&self, index: usize) -> Sampler {
        match self.arguments.values[index] {
            Stored::Sampler(sampler) => sampler,
            _ => unreachable!("argument {index} was checked to be a sampler"),
        }
    }

    fn unsigned(&self, input: Input) -> [u64; 3] {
        let one = |value| [value, 0, 0];
        match input {
            Input::Arg(index) => one(self.resolved[index]),
            Input::WorkDim => one(self.range.work_dim.into()),
            Input::GlobalOffset => self.range.offset,
            Input::GroupCount => self.range.groups,
            Input::GlobalSize => self.range.global(),
            Input::EnqueuedBlock => self.range.block.map(u64::from),
            Input::ImageSize(index) => self.image(index).size.map(|size| size as u64),
            Input::ImageFormat(index) => {
                one(self.image(index).format.channel_type as u64 - ChannelType::Snorm8 as u64)
            }
            Input::ImageOrder(index) => {
                one(self.image(index).format.order as u64 - ChannelOrder::R as u64)
            }
            Input::SamplerMode(index) => {
                let sampler = self.sampler(index);
                one(u64::from(sampler.normalized) | u64::from(sampler.linear) << 1)
            }
            Input::SamplerNormalized(index) => one(self.sampler(index).normalized.into()),
            Input::SamplerRepeats(index) => one(self.sampler(index).repeats().into()),
            // These are `set` as the launch runs.
            Input::GroupOffset
            | Input::ConstantData
            | Input::ProgramGlobals
            | Input::PrintfBuffer => [0; 3],
        }
    }
}

/// Naming the usual sizes spares each a call of `memcpy`.
#[inline(always)]
fn copy(to: &mut [u8], from: &[u8]) {
    match to.len() {
        1 => to[0] = from[0],
        2 => to.copy_from_slice(&from[..2]),
        4 => to.copy_from_slice(&from[..4]),
        8 => to.copy_from_slice(&from[..8]),
        len => to.copy_from_slice(&from[..len]),
    }
}

/// Writes the low bytes of a value, as many as `to` has.
#[inline(always)]
fn put(to: &mut [u8], value: u64, order: ByteOrder) {
    match order {
        ByteOrder::Little => copy(to, &value.to_le_bytes()),
        ByteOrder::Big => copy(to, &value.to_be_bytes()[8 - to.len()..]),
    }
}

fn extend(scalar: &[u8], extension: Extension) -> u64 {
    match (scalar, extension) {
        (&[a], Extension::Zero) => a.into(),
        (&[a], Extension::Sign) => a as i8 as u64,
        (&[a, b], Extension::Zero) => u16::from_ne_bytes([a, b]).into(),
        (&[a, b], Extension::Sign) => i16::from_ne_bytes([a, b]) as u64,
        _ => unreachable!("only scalars narrower than a dword are extended"),
    }
}

pub(crate) fn pack(layout: &Layout, values: &Values<'_>, blob: &mut Vec<u8>) {
    let order = layout.abi.byte_order;
    blob.clear();
    blob.resize(layout.size, 0);
    for slot in &layout.slots {
        let to = &mut blob[slot.offset..][..slot.size];
        match &slot.encoding {
            Encoding::Components(components) => {
                let from = values.bytes(slot.input);
                for component in components {
                    let to = &mut to[component.offset..][..component.size];
                    copy(to, &from[component.offset..]);
                    if order != ByteOrder::HOST {
                        to.reverse();
                    }
                }
            }
            Encoding::Extended(extension) => {
                put(to, extend(values.bytes(slot.input), *extension), order)
            }
            Encoding::Unsigned(count) => {
                set(layout, slot, &values.unsigned(slot.input)[..*count], blob)
            }
        }
    }
}

/// Writes a slot of unsigned integers.
#[inline]
pub(crate) fn set(layout: &Layout, slot: &Slot, values: &[u64], blob: &mut [u8]) {
    let bytes = &mut blob[slot.offset..][..slot.size];
    let size = slot.size / values.len();
    for (index, &value) in values.iter().enumerate() {
        put(
            &mut bytes[index * size..][..size],
            value,
            layout.abi.byte_order,
        );
    }
}
