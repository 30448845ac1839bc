//! OpenCL's optional features: what each one needs, and which of them a device has.
//!
//! [`resolve`] is the only place that decides. The device reports the result, the compiler allows
//! it, and `trefoil doctor` explains the rest from the same conditions.

mod table;

use std::ffi::CStr;
use std::fmt;

#[cfg(feature = "mesa")]
use mesa_sys::{pipe_context, pipe_screen};
use spirv::Capability;
pub use table::Features;
pub(crate) use table::{FEATURES, ICD};

use super::{Bind, Caps, Format, PipeScreen, Target};
use crate::settings::Settings;

/// An extension or a feature macro, with its major, minor and patch version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Named {
    pub name: &'static str,
    pub version: [u32; 3],
}

impl Named {
    pub const fn new(name: &'static str, version: [u32; 3]) -> Self {
        Self { name, version }
    }
}

/// A cap or a hook of a Mesa driver. A context's hook counts as present if there is no context.
pub(crate) struct Member {
    pub name: &'static str,
    #[cfg(feature = "mesa")]
    pub is_present: fn(&pipe_screen, Option<&pipe_context>) -> bool,
}

/// One part of a feature's condition.
pub(crate) enum Need {
    /// Something that only Gallium has a name for. A Mesa driver that has it claims the feature's
    /// bit in [`Caps::features`]. A driver written in Rust sets that bit itself.
    Gallium(Member),
    /// The compiler implements the feature, which a driver claims in the same way. Trefoil's does.
    Compiler,
    /// A test of [`Caps`], under its name in Gallium.
    Cap(&'static str, fn(&Caps) -> bool),
    /// Something that only trying shows.
    Trial(&'static str, fn(&dyn PipeScreen) -> bool),
    Setting(&'static str, fn(&Settings) -> bool),
    Image(Format, Target, Bind),
    /// An earlier row.
    Has(Features),
}

impl fmt::Display for Need {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Gallium(Member { name, .. })
            | Self::Cap(name, _)
            | Self::Trial(name, _)
            | Self::Setting(name, _) => f.write_str(name),
            Self::Compiler => f.write_str("Trefoil's compiler"),
            Self::Image(format, target, _) => {
                let (order, channel_type) = (format.order, format.channel_type);
                write!(f, "{order:?} {channel_type:?} as a {target:?}")
            }
            Self::Has(bit) => {
                let row = FEATURES.iter().find(|row| row.bit == *bit);
                f.write_str(row.map_or("", |row| row.title))
            }
        }
    }
}

/// One row of [`FEATURES`].
#[cfg_attr(
    not(feature = "mesa"),
    allow(dead_code, reason = "some columns are only for Mesa")
)]
pub(crate) struct Feature {
    pub bit: Features,
    pub title: &'static str,
    /// A device has the feature if it meets all of these.
    pub needs: &'static [Need],
    /// The hooks that Trefoil calls on a Mesa driver that has the feature.
    pub hooks: &'static [Member],

    /// Each is also a macro in OpenCL C.
    pub extensions: &'static [Named],
    /// The feature macros of OpenCL C 3.0 that clang defines.
    pub c_features: &'static [Named],
    /// The feature macros that Trefoil defines on clang's command line.
    pub macros: &'static [Named],
    /// The names that Mesa's clc has no flag for, and that Trefoil's plugin gives to clang.
    pub beyond_clc: &'static [&'static str],
    pub spirv_extensions: &'static [&'static CStr],
    pub spirv_capabilities: &'static [Capability],
}

impl Feature {
    /// The needs that a device does not meet, given the earlier features that it has.
    pub fn unmet_needs<'a>(
        &'a self,
        screen: &'a dyn PipeScreen,
        settings: &'a Settings,
        earlier: Features,
    ) -> impl Iterator<Item = &'a Need> {
        let caps = screen.caps();
        self.needs.iter().filter(move |need| !match **need {
            Need::Gallium(_) | Need::Compiler => caps.features.contains(self.bit),
            Need::Cap(_, is_met) => is_met(caps),
            Need::Trial(_, works) => works(screen),
            Need::Setting(_, is_met) => is_met(settings),
            Need::Image(format, target, bind) => screen.is_format_supported(format, target, bind),
            Need::Has(bit) => earlier.contains(bit),
        })
    }

    /// The needs that are caps or hooks of a Mesa driver.
    #[cfg(feature = "mesa")]
    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.needs.iter().filter_map(|need| match need {
            Need::Gallium(member) => Some(member),
            _ => None,
        })
    }

    /// The extensions and feature macros by which a device reports it.
    #[cfg(any(feature = "tool", test))]
    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        let columns = [self.extensions, self.c_features, self.macros];
        columns.into_iter().flatten().map(|named| named.name)
    }
}

impl Features {
    /// The rows of these features, after the row of what every device has.
    pub(crate) fn rows(self) -> impl Iterator<Item = &'static Feature> {
        FEATURES.iter().filter(move |row| self.contains(row.bit))
    }

    /// Whether a device with these features reports this extension or feature macro.
    #[cfg(feature = "tool")]
    pub(crate) fn reports(self, name: &str) -> bool {
        self.rows().flat_map(Feature::names).any(|own| own == name)
    }
}

/// The features that a device has.
pub(crate) fn resolve(screen: &dyn PipeScreen, settings: &Settings) -> Features {
    let mut features = Features::empty();
    for row in FEATURES {
        if row.unmet_needs(screen, settings, features).next().is_none() {
            features |= row.bit;
        }
    }
    features
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::generated;

    #[test]
    fn a_row_needs_only_earlier_rows() {
        let mut earlier = Features::empty();
        for row in FEATURES {
            for need in row.needs {
                if let Need::Has(bit) = *need {
                    assert!(earlier.contains(bit), "{} needs {need}", row.title);
                }
            }
            earlier |= row.bit;
        }
    }

    #[test]
    fn the_generated_table_is_up_to_date() {
        let describe = |row: &Feature| {
            let needs = row
                .needs
                .iter()
                .filter(|need| !matches!(need, Need::Compiler));
            let needs: Vec<String> = needs.map(Need::to_string).collect();
            let names = row.names().filter(|&name| name != row.title);
            let names: Vec<String> = names.map(|name| format!("`{name}`")).collect();
            [row.title.into(), needs.join(", "), names.join(" ")]
        };
        let header = ["Feature", "Needs", "Other names that are reported"];
        let table = generated::table(header, FEATURES.iter().map(describe));
        generated::check("docs/reference/features.md", "features", &table);
    }
}
