//! Samplers.

use super::context::Context;
use super::handle::counted;
use super::param::pairs;
use super::prelude::*;
use crate::pipe;
use crate::pipe::{Addressing, Features};

const ADDRESSING: [(cl_addressing_mode, Addressing); 5] = [
    (CL_ADDRESS_NONE, Addressing::None),
    (CL_ADDRESS_CLAMP_TO_EDGE, Addressing::ClampToEdge),
    (CL_ADDRESS_CLAMP, Addressing::Clamp),
    (CL_ADDRESS_REPEAT, Addressing::Repeat),
    (CL_ADDRESS_MIRRORED_REPEAT, Addressing::MirroredRepeat),
];

pub(super) struct Sampler {
    pub state: pipe::Sampler,
    pub context: Held<Context>,
    properties: Vec<cl_sampler_properties>,
}

impl Object for Sampler {
    const NAME: &'static str = "cl_sampler";
    const INVALID: ErrorKind = ErrorKind::InvalidSampler;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.context.core)
    }
}

counted!(Sampler, clRetainSampler, clReleaseSampler);

fn create(
    context: Ref<Context>,
    [normalized, addressing, filter]: [u64; 3],
    properties: Vec<cl_sampler_properties>,
) -> Result<Raw> {
    let has_images = context
        .core
        .devices
        .iter()
        .any(|device| device.has(Features::IMAGES));
    ensure!(
        has_images,
        InvalidOperation,
        "no device of the context has images"
    );
    let Some(&(_, addressing)) = ADDRESSING
        .iter()
        .find(|mode| u64::from(mode.0) == addressing)
    else {
        bail!(InvalidValue, "{addressing:#x} is not an addressing mode");
    };
    ensure!(
        normalized <= 1,
        InvalidValue,
        "{normalized} is not a cl_bool"
    );
    let linear = filter == CL_FILTER_LINEAR.into();
    ensure!(
        linear || filter == CL_FILTER_NEAREST.into(),
        InvalidValue,
        "{filter:#x} is not a filter mode"
    );
    let state = pipe::Sampler {
        normalized: normalized == 1,
        addressing,
        linear,
    };
    Ok(Handle::create(Sampler {
        state,
        context: context.hold(),
        properties,
    }))
}

pub(super) fn clCreateSampler(
    context: Ref<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
) -> Result<Raw> {
    create(
        context,
        [normalized, addressing, filter].map(u64::from),
        Vec::new(),
    )
}

pub(super) fn clCreateSamplerWithProperties(
    context: Ref<Context>,
    properties: In<cl_sampler_properties>,
) -> Result<Raw> {
    const KEYS: [cl_sampler_info; 3] = [
        CL_SAMPLER_NORMALIZED_COORDS,
        CL_SAMPLER_ADDRESSING_MODE,
        CL_SAMPLER_FILTER_MODE,
    ];
    let (properties, mut values) = (
        properties.properties(),
        [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST].map(u64::from),
    );
    for (key, value) in pairs(&properties, ErrorKind::InvalidValue)? {
        match KEYS.iter().position(|&known| u64::from(known) == key) {
            Some(index) => values[index] = value,
            None => bail!(InvalidValue, "{key:#x} is not a property of a sampler"),
        }
    }
    create(context, values, properties)
}

pub(super) fn clGetSamplerInfo(
    sampler: Ref<Sampler>,
    name: cl_sampler_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let state = sampler.state;
    let answer = match name {
        CL_SAMPLER_ADDRESSING_MODE => Answer::uint(ADDRESSING[state.addressing as usize].0),
        CL_SAMPLER_CONTEXT => Answer::handle(sampler.context.raw()),
        CL_SAMPLER_FILTER_MODE => Answer::uint(if state.linear {
            CL_FILTER_LINEAR
        } else {
            CL_FILTER_NEAREST
        }),
        CL_SAMPLER_NORMALIZED_COORDS => Answer::flag(state.normalized),
        CL_SAMPLER_PROPERTIES => Answer::list(&sampler.properties),
        CL_SAMPLER_REFERENCE_COUNT => Answer::uint(sampler.references()),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}
