//! The entries of `TREFOIL_FAULT`.

use std::ops::RangeInclusive;

/// A kind of call that can be made to fail.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Kind {
    Alloc,
    Compile,
    Map,
    Transfer,
    Bind,
    Launch,
    Flush,
    /// Any of the above.
    Any,
    /// A launch that loses the device.
    Lose,
}

pub(crate) const KINDS: [(&str, Kind); 9] = [
    ("alloc", Kind::Alloc),
    ("compile", Kind::Compile),
    ("map", Kind::Map),
    ("transfer", Kind::Transfer),
    ("bind", Kind::Bind),
    ("launch", Kind::Launch),
    ("flush", Kind::Flush),
    ("any", Kind::Any),
    ("lose", Kind::Lose),
];

/// A cap that can be lowered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Limit {
    MaxBlockSize,
    MaxComputeUnits,
    MaxConstBuffer0Size,
    MaxGridSize,
    MaxLocalSize,
    MaxMemAllocSize,
    MaxSamplerViews,
    MaxShaderImages,
    MaxTexture2dSize,
    MaxTextureSamplers,
    MaxThreadsPerBlock,
}

const LIMITS: &[(&str, Limit)] = &[
    ("max_block_size", Limit::MaxBlockSize),
    ("max_compute_units", Limit::MaxComputeUnits),
    ("max_const_buffer0_size", Limit::MaxConstBuffer0Size),
    ("max_grid_size", Limit::MaxGridSize),
    ("max_local_size", Limit::MaxLocalSize),
    ("max_mem_alloc_size", Limit::MaxMemAllocSize),
    ("max_sampler_views", Limit::MaxSamplerViews),
    ("max_shader_images", Limit::MaxShaderImages),
    ("max_texture_2d_size", Limit::MaxTexture2dSize),
    ("max_texture_samplers", Limit::MaxTextureSamplers),
    ("max_threads_per_block", Limit::MaxThreadsPerBlock),
];

/// An optional hook or cap that can be hidden.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Optional {
    Fp16,
    GetTimestamp,
    ResourceFromUserMemory,
    ResourceGetAddress,
    SetShaderImages,
    Synchronous,
    SystemSvm,
    Uma,
    VariableSharedMem,
}

const OPTIONAL: &[(&str, Optional)] = &[
    ("fp16", Optional::Fp16),
    ("get_timestamp", Optional::GetTimestamp),
    (
        "resource_from_user_memory",
        Optional::ResourceFromUserMemory,
    ),
    ("resource_get_address", Optional::ResourceGetAddress),
    ("set_shader_images", Optional::SetShaderImages),
    ("synchronous", Optional::Synchronous),
    ("system_svm", Optional::SystemSvm),
    ("uma", Optional::Uma),
    ("variable_shared_mem", Optional::VariableSharedMem),
];

/// What some hardware driver does, and the software ones do not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Behaviour {
    DiscardingMaps,
    UnsynchronizedMaps,
}

const BEHAVIOURS: &[(&str, Behaviour)] = &[
    ("discarding_maps", Behaviour::DiscardingMaps),
    ("unsynchronized_maps", Behaviour::UnsynchronizedMaps),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// The calls of a kind that fail, counting from 1.
    Fail(Kind, RangeInclusive<u64>),
    Limit(Limit, u64),
    Hide(Optional),
    Imitate(Behaviour),
}

fn names<T>(table: &[(&str, T)]) -> String {
    Vec::from_iter(table.iter().map(|&(name, _)| name)).join(", ")
}

fn look_up<T: Copy>(table: &[(&str, T)], wanted: &str) -> Result<T, String> {
    match table.iter().find(|&&(name, _)| name == wanted) {
        Some(&(_, value)) => Ok(value),
        None => Err(format!("'{wanted}' is not one of {}", names(table))),
    }
}

impl std::str::FromStr for Fault {
    type Err = String;

    fn from_str(entry: &str) -> Result<Self, String> {
        let (name, value) = entry
            .split_once('=')
            .ok_or(format!("'{entry}' is not NAME=VALUE"))?;
        let positive = |text: &str| {
            text.parse()
                .ok()
                .filter(|&number| number > 0)
                .ok_or(format!("{name} takes a positive number, not '{text}'"))
        };
        if name == "hide" {
            look_up(OPTIONAL, value).map(Self::Hide)
        } else if name == "imitate" {
            look_up(BEHAVIOURS, value).map(Self::Imitate)
        } else if let Ok(kind) = look_up(&KINDS, name) {
            let calls = match value.strip_suffix('+') {
                Some(first) => positive(first)?..=u64::MAX,
                None => positive(value)?..=positive(value)?,
            };
            Ok(Self::Fail(kind, calls))
        } else if let Ok(limit) = look_up(LIMITS, name) {
            Ok(Self::Limit(limit, positive(value)?))
        } else {
            Err(format!(
                "'{name}' is not one of {}, hide, imitate, {}",
                names(&KINDS),
                names(LIMITS)
            ))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_are_named() {
        let error = |entry: &str| entry.parse::<Fault>().unwrap_err();
        assert_eq!(error("alloc"), "'alloc' is not NAME=VALUE");
        assert_eq!(error("map=0"), "map takes a positive number, not '0'");
        assert!(error("hide=flush").starts_with("'flush' is not one of fp16, "));
    }

    #[test]
    fn every_entry_is_documented() {
        let page = include_str!("../../docs/reference/layers.md");
        for name in [
            names(&KINDS),
            names(LIMITS),
            names(OPTIONAL),
            names(BEHAVIOURS),
        ]
        .join(", ")
        .split(", ")
        {
            assert!(page.contains(&format!("`{name}")), "{name}");
        }
    }
}
