//! Core through the pipe traits, on the recording driver. None of it needs Mesa.

mod blob;
mod errors;
#[path = "../support/recorder.rs"]
mod recorder;
mod sequence;

use trefoil::pipe::*;

const RGBA8: Format = Format::new(ChannelOrder::Rgba, ChannelType::Unorm8);
const NEAREST: Sampler = Sampler {
    normalized: false,
    addressing: Addressing::ClampToEdge,
    linear: false,
};

fn integer(size: usize, width: usize) -> ArgKind {
    ArgKind::Value(ValueType::vector(
        ValueClass::Integer(Extension::Zero),
        size,
        width,
    ))
}

fn image2d(access: Access) -> ArgKind {
    ArgKind::Image {
        target: Target::Texture2d,
        access,
    }
}
