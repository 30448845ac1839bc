//! The entries of `TREFOIL_FAULT`.

use crate::pipe::{Caps, Features};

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

pub(super) const KINDS: [(&str, Kind); 9] = [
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

type Shrink = fn(&mut Caps, u64);

fn lower(cap: &mut u32, limit: u64) {
    *cap = u64::from(*cap).min(limit) as u32;
}

/// The caps that can be lowered.
const LIMITS: &[(&str, Shrink)] = &[
    ("max_block_size", |caps, limit| {
        caps.max_block_size
            .iter_mut()
            .for_each(|size| lower(size, limit))
    }),
    ("max_compute_units", |caps, limit| {
        lower(&mut caps.max_compute_units, limit)
    }),
    ("max_const_buffer0_size", |caps, limit| {
        lower(&mut caps.max_const_buffer0_size, limit)
    }),
    ("max_grid_size", |caps, limit| {
        caps.max_grid_size
            .iter_mut()
            .for_each(|size| lower(size, limit))
    }),
    ("max_local_size", |caps, limit| {
        lower(&mut caps.max_local_size, limit)
    }),
    ("max_mem_alloc_size", |caps, limit| {
        caps.max_mem_alloc_size = caps.max_mem_alloc_size.min(limit)
    }),
    ("max_sampler_views", |caps, limit| {
        lower(&mut caps.max_sampler_views, limit)
    }),
    ("max_shader_images", |caps, limit| {
        lower(&mut caps.max_shader_images, limit)
    }),
    ("max_texture_2d_size", |caps, limit| {
        lower(&mut caps.max_texture_2d_size, limit)
    }),
    ("max_texture_samplers", |caps, limit| {
        lower(&mut caps.max_texture_samplers, limit)
    }),
    ("max_threads_per_block", |caps, limit| {
        lower(&mut caps.max_threads_per_block, limit);
        lower(&mut caps.max_subgroups, limit);
        caps.max_block_size
            .iter_mut()
            .for_each(|size| lower(size, limit));
    }),
];

pub(super) const USER_MEMORY: &str = "resource_from_user_memory";

type Hide = fn(&mut Caps);

/// The optional hooks and caps that can be hidden.
const OPTIONAL: &[(&str, Hide)] = &[
    ("fp16", |caps| caps.features -= Features::FP16),
    ("get_timestamp", |caps| caps.timer_resolution = 0),
    (USER_MEMORY, |_| {}),
    ("resource_get_address", |caps| caps.fixed_addresses = false),
    ("set_shader_images", |caps| {
        caps.features -= Features::IMAGES
    }),
    ("synchronous", |caps| caps.synchronous = false),
    ("system_svm", |caps| caps.system_svm = false),
    ("uma", |caps| (caps.uma, caps.discrete) = (false, true)),
    ("variable_shared_mem", |caps| caps.static_shared_only = true),
];

#[derive(Clone, Debug)]
pub(crate) enum Fault {
    /// The calls of a kind that fail, counting from 1.
    Fail(Kind, std::ops::RangeInclusive<u64>),
    Limit(Shrink, u64),
    Hide(&'static str, Hide),
}

impl Fault {
    pub(super) fn apply(&self, caps: &mut Caps) {
        match *self {
            Self::Fail(..) => {}
            Self::Limit(shrink, limit) => shrink(caps, limit),
            Self::Hide(_, hide) => hide(caps),
        }
    }
}

fn names<T>(table: &[(&str, T)]) -> String {
    table.iter().map(|row| row.0).collect::<Vec<_>>().join(", ")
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
            let found = OPTIONAL
                .iter()
                .find(|row| row.0 == value)
                .map(|row| Self::Hide(row.0, row.1));
            found.ok_or_else(|| format!("'{value}' is not one of {}", names(OPTIONAL)))
        } else if let Some(&(_, kind)) = KINDS.iter().find(|row| row.0 == name) {
            let first = positive(value.strip_suffix('+').unwrap_or(value))?;
            Ok(Self::Fail(
                kind,
                first..=if value.ends_with('+') {
                    u64::MAX
                } else {
                    first
                },
            ))
        } else if let Some(&(_, shrink)) = LIMITS.iter().find(|row| row.0 == name) {
            Ok(Self::Limit(shrink, positive(value)?))
        } else {
            Err(format!(
                "'{name}' is not one of {}, hide, {}",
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
        let page = include_str!("../../../../docs/layers.md");
        for name in [names(&KINDS), names(LIMITS), names(OPTIONAL)]
            .join(", ")
            .split(", ")
        {
            assert!(page.contains(&format!("`{name}")), "{name}");
        }
    }
}
