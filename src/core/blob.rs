//! Packing a kernel's input blob: a pure function of its layout and its values.

use super::arguments::{Arguments, Stored};
use super::ndrange::NdRange;
use super::{Image, Memory};
use crate::pipe::{ByteOrder, ChannelOrder, ChannelType, Encoding, Extension, Input, Layout, Slot};

pub(super) struct Values<'a> {
    pub arguments: &'a Arguments<std::sync::Arc<Memory>>,
    /// The offset, index or host address of each argument that is not passed by value.
    pub resolved: &'a [u64],
    pub range: &'a NdRange,
}

impl Values<'_> {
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
            Input::ImageFormat(index) => one(self.image(index).format.channel_type as u64 - ChannelType::Snorm8 as u64),
            Input::ImageOrder(index) => one(self.image(index).format.order as u64 - ChannelOrder::R as u64),
            // These are `set` as the launch runs.
            Input::GroupOffset | Input::ConstantData | Input::ProgramGlobals | Input::PrintfBuffer => [0; 3],
        }
    }
}

/// Writes the low bytes of a value, as many as `to` has.
fn put(to: &mut [u8], value: u64, order: ByteOrder) {
    match order {
        ByteOrder::Little => to.copy_from_slice(&value.to_le_bytes()[..to.len()]),
        ByteOrder::Big => to.copy_from_slice(&value.to_be_bytes()[8 - to.len()..]),
    }
}

fn extend(scalar: &[u8], extension: Extension) -> u64 {
    match (scalar, extension) {
        (&[a], Extension::Zero) => a.into(),
        (&[a], Extension::Sign) => a as i8 as u64,
        (&[a, b], Extension::Zero) => u16::from_ne_bytes([a, b]).into(),
        (&[a, b], Extension::Sign) => i16::from_ne_bytes([a, b]) as u64,
        _ => unreachable!("only scalars narrower than a word are extended"),
    }
}

pub(super) fn pack(layout: &Layout, values: &Values<'_>, blob: &mut Vec<u8>) {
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
                    to.copy_from_slice(&from[component.offset..][..component.size]);
                    if order != ByteOrder::HOST {
                        to.reverse();
                    }
                }
            }
            Encoding::Extended(extension) => put(to, extend(values.bytes(slot.input), *extension), order),
            Encoding::Unsigned(count) => set(layout, slot, &values.unsigned(slot.input)[..*count], blob),
        }
    }
}

/// Writes a slot of unsigned integers.
pub(super) fn set(layout: &Layout, slot: &Slot, values: &[u64], blob: &mut [u8]) {
    let (bytes, order) = (&mut blob[slot.offset..][..slot.size], layout.abi.byte_order);
    match *values {
        [value] => put(bytes, value, order),
        _ => {
            bytes.chunks_exact_mut(slot.size / values.len()).zip(values).for_each(|(to, &value)| put(to, value, order))
        }
    }
}
