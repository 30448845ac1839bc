//! Samplers.

use super::context::Context;
use super::prelude::*;
use super::properties::Properties;
use crate::pipe::{self, Addressing, Features};

pub(super) struct Sampler {
    pub state: pipe::Sampler,
    pub context: Held<Context>,
    properties: Properties<cl_sampler_properties>,
}

impl Object for Sampler {
    const NAME: &'static str = "cl_sampler";
    const INVALID: ErrorKind = ErrorKind::InvalidSampler;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.context.core)
    }
}

fn addressing_mode(addressing: Addressing) -> cl_addressing_mode {
    match addressing {
        Addressing::None => CL_ADDRESS_NONE,
        Addressing::ClampToEdge => CL_ADDRESS_CLAMP_TO_EDGE,
        Addressing::Clamp => CL_ADDRESS_CLAMP,
        Addressing::Repeat => CL_ADDRESS_REPEAT,
        Addressing::MirroredRepeat => CL_ADDRESS_MIRRORED_REPEAT,
    }
}

/// The values are as wide as a property list's.
fn create(
    context: Ref<Context>,
    normalized_coords: u64,
    addressing_mode: u64,
    filter_mode: u64,
    properties: Properties<cl_sampler_properties>,
) -> Result<Raw> {
    let mut devices = context.core.devices.iter();
    ensure!(
        devices.any(|device| device.has(Features::IMAGES)),
        InvalidOperation,
        "no device of the context has images"
    );
    let addressing = match u32::try_from(addressing_mode) {
        Ok(CL_ADDRESS_NONE) => Addressing::None,
        Ok(CL_ADDRESS_CLAMP_TO_EDGE) => Addressing::ClampToEdge,
        Ok(CL_ADDRESS_CLAMP) => Addressing::Clamp,
        Ok(CL_ADDRESS_REPEAT) => Addressing::Repeat,
        Ok(CL_ADDRESS_MIRRORED_REPEAT) => Addressing::MirroredRepeat,
        _ => bail!(
            InvalidValue,
            "{addressing_mode:#x} is not an addressing mode"
        ),
    };
    let normalized = match u32::try_from(normalized_coords) {
        Ok(CL_FALSE) => false,
        Ok(CL_TRUE) => true,
        _ => bail!(InvalidValue, "{normalized_coords} is not a cl_bool"),
    };
    let linear = match u32::try_from(filter_mode) {
        Ok(CL_FILTER_NEAREST) => false,
        Ok(CL_FILTER_LINEAR) => true,
        _ => bail!(InvalidValue, "{filter_mode:#x} is not a filter mode"),
    };
    Ok(Handle::create(Sampler {
        state: pipe::Sampler {
            normalized,
            addressing,
            linear,
        },
        context: context.hold(),
        properties,
    }))
}

pub(super) fn clCreateSampler(
    context: Ref<Context>,
    normalized_coords: cl_bool,
    addressing_mode: cl_addressing_mode,
    filter_mode: cl_filter_mode,
) -> Result<Raw> {
    create(
        context,
        normalized_coords.into(),
        addressing_mode.into(),
        filter_mode.into(),
        Properties::default(),
    )
}

pub(super) fn clCreateSamplerWithProperties(
    context: Ref<Context>,
    sampler_properties: In<cl_sampler_properties>,
) -> Result<Raw> {
    let mut normalized_coords = CL_TRUE.into();
    let mut addressing_mode = CL_ADDRESS_CLAMP.into();
    let mut filter_mode = CL_FILTER_NEAREST.into();
    let take = |key: u64, value: u64| {
        match u32::try_from(key) {
            Ok(CL_SAMPLER_NORMALIZED_COORDS) => normalized_coords = value,
            Ok(CL_SAMPLER_ADDRESSING_MODE) => addressing_mode = value,
            Ok(CL_SAMPLER_FILTER_MODE) => filter_mode = value,
            _ => bail!(InvalidValue, "{key:#x} is not a property of a sampler"),
        }
        Ok(())
    };
    let properties = Properties::read(sampler_properties, ErrorKind::InvalidValue, take)?;
    create(
        context,
        normalized_coords,
        addressing_mode,
        filter_mode,
        properties,
    )
}

pub(super) fn clRetainSampler(sampler: Ref<Sampler>) -> Result<()> {
    sampler.retain()
}

pub(super) fn clReleaseSampler(sampler: Release<Sampler>) -> Result<()> {
    sampler.release()
}

pub(super) fn clGetSamplerInfo(
    sampler: Ref<Sampler>,
    param_name: cl_sampler_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let state = sampler.state;
    let answer = match param_name {
        CL_SAMPLER_ADDRESSING_MODE => Answer::uint(addressing_mode(state.addressing)),
        CL_SAMPLER_CONTEXT => Answer::handle(sampler.context.raw()),
        CL_SAMPLER_FILTER_MODE if state.linear => Answer::uint(CL_FILTER_LINEAR),
        CL_SAMPLER_FILTER_MODE => Answer::uint(CL_FILTER_NEAREST),
        CL_SAMPLER_NORMALIZED_COORDS => Answer::flag(state.normalized),
        CL_SAMPLER_PROPERTIES => sampler.properties.answer(),
        CL_SAMPLER_REFERENCE_COUNT => Answer::uint(sampler.references()),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}
