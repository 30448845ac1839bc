//! What a feature of OpenCL is made of, and which of them a device has.

mod table;

use std::ffi::CStr;

use spirv::Capability;
pub(crate) use table::{FEATURES, ICD};

use super::{Bind, Caps, Format, PipeScreen, Target};

bitflags::bitflags! {
    /// The optional parts of OpenCL C that a device can run.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Features: u64 {
        /// 64-bit integers.
        const INT64 = 1 << 0;
        /// Arithmetic on `half`.
        const FP16 = 1 << 1;
        /// `double`.
        const FP64 = 1 << 2;
        /// Images and samplers.
        const IMAGES = 1 << 3;
        /// `read_write` images.
        const READ_WRITE_IMAGES = 1 << 4;
        /// Writes to 3D images.
        const IMAGE_3D_WRITES = 1 << 5;
        /// Depth images.
        const DEPTH_IMAGES = 1 << 6;
        /// OpenCL 3.0's core sub-group functions.
        const SUBGROUPS = 1 << 7;
        /// `cl_khr_subgroup_non_uniform_vote`.
        const SUBGROUP_VOTE = 1 << 8;
        /// `cl_khr_subgroup_ballot`.
        const SUBGROUP_BALLOT = 1 << 9;
        /// `cl_khr_subgroup_non_uniform_arithmetic`.
        const SUBGROUP_ARITHMETIC = 1 << 10;
        /// `cl_khr_subgroup_clustered_reduce`.
        const SUBGROUP_CLUSTERED = 1 << 11;
        /// `cl_khr_subgroup_shuffle`.
        const SUBGROUP_SHUFFLE = 1 << 12;
        /// `cl_khr_subgroup_shuffle_relative`.
        const SUBGROUP_SHUFFLE_RELATIVE = 1 << 13;
        /// `cl_khr_subgroup_rotate`.
        const SUBGROUP_ROTATE = 1 << 14;
        /// Atomics on 64-bit integers, in global and local memory.
        const INT64_ATOMICS = 1 << 15;
        /// OpenCL C 3.0's atomics and fences in every order, up to the scope of the device.
        const ORDERED_ATOMICS = 1 << 16;
        /// Program-scope variables in global memory.
        const PROGRAM_GLOBALS = 1 << 17;
        /// The generic address space.
        const GENERIC_ADDRESS_SPACE = 1 << 18;
        /// Global sizes that are not multiples of the local size.
        const NON_UNIFORM_GROUPS = 1 << 19;
        /// Work-group collective functions.
        const GROUP_COLLECTIVES = 1 << 20;
        /// `cl_intel_subgroups` on buffers, offered only with `RUSTICL_FEATURES=intel`.
        const INTEL_SUBGROUPS = 1 << 21;
    }
}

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

/// A question for [`PipeScreen::is_format_supported`].
pub(crate) struct Image {
    pub format: Format,
    pub target: Target,
    pub bind: Bind,
}

impl Image {
    pub fn is_supported(&self, screen: &dyn PipeScreen) -> bool {
        screen.is_format_supported(self.format, self.target, self.bind)
    }
}

/// One row of [`FEATURES`]. A device has it if `bit`, `builds_on`, `when` and `images` all hold.
pub(crate) struct Feature {
    /// What `doctor` calls it, if not by its first extension or macro.
    #[cfg_attr(
        not(feature = "tool"),
        expect(dead_code, reason = "it is for `doctor`")
    )]
    pub title: Option<&'static str>,
    /// The bit by which a driver claims it, if it has one.
    pub bit: Features,
    /// The bits of the earlier rows that it is no use without.
    pub builds_on: Features,
    pub when: fn(&Caps) -> bool,
    pub images: &'static [Image],

    /// What gives one of Mesa's drivers the `bit`, or makes `when` true of it, in Gallium's names.
    /// `pipe/mesa/requirements.rs` looks each one up.
    #[cfg_attr(
        not(feature = "tool"),
        allow(dead_code, reason = "it is for Mesa and `doctor`")
    )]
    pub needs: &'static [&'static str],
    /// The hooks that a driver which meets those needs has thereby promised.
    #[cfg_attr(
        not(feature = "tool"),
        allow(dead_code, reason = "it is for Mesa and `doctor`")
    )]
    pub hooks: &'static [&'static str],

    pub extensions: &'static [Named],
    /// The feature macros of OpenCL C 3.0.
    pub c_features: &'static [Named],
    /// Feature macros that need nothing of the compiler but to be defined, as extensions' are.
    pub macros: &'static [Named],
    /// The names that Mesa's clc has no flag for, and that Trefoil's plugin gives to clang.
    #[cfg_attr(
        not(feature = "mesa"),
        expect(dead_code, reason = "it is for Mesa's compiler")
    )]
    pub beyond_clc: &'static [&'static str],
    pub spirv_extensions: &'static [&'static CStr],
    pub spirv_capabilities: &'static [Capability],
}

/// A row that always holds, and offers nothing.
const BASE: Feature = Feature {
    title: None,
    bit: Features::empty(),
    builds_on: Features::empty(),
    when: |_| true,
    images: &[],
    needs: &[],
    hooks: &[],
    extensions: &[],
    c_features: &[],
    macros: &[],
    beyond_clc: &[],
    spirv_extensions: &[],
    spirv_capabilities: &[],
};

impl Feature {
    /// Whether these bits allow it, which is all that a compiler is told.
    pub fn is_within(&self, features: Features) -> bool {
        features.contains(self.bit | self.builds_on)
    }

    fn holds(&self, screen: &dyn PipeScreen, caps: &Caps) -> bool {
        self.is_within(caps.features)
            && (self.when)(caps)
            && self.images.iter().all(|image| image.is_supported(screen))
    }
}

/// The rows that a device has. The bits of the others are taken out of its `caps`.
pub(crate) fn resolve(screen: &dyn PipeScreen, caps: &mut Caps) -> Vec<&'static Feature> {
    for feature in FEATURES.iter().filter(|feature| !feature.bit.is_empty()) {
        if !feature.holds(screen, caps) {
            caps.features -= feature.bit;
        }
    }
    FEATURES
        .iter()
        .filter(|feature| feature.holds(screen, caps))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_bit_has_one_row_after_those_that_it_builds_on() {
        let mut seen = Features::empty();
        for feature in FEATURES {
            assert!(seen.contains(feature.builds_on), "{:?}", feature.builds_on);
            assert!(!seen.intersects(feature.bit), "{:?}", feature.bit);
            seen |= feature.bit;
        }
        assert_eq!(seen, Features::all());
    }

    /// Otherwise a driver that lacks what the row needs would report it all the same.
    #[test]
    fn a_row_that_needs_something_of_gallium_has_a_condition() {
        let bare = Caps::default();
        for feature in FEATURES.iter().filter(|feature| !feature.needs.is_empty()) {
            let is_unconditional = feature.bit.is_empty() && (feature.when)(&bare);
            let reports = !feature.extensions.is_empty() || !feature.c_features.is_empty();
            assert!(!(is_unconditional && reports), "{:?}", feature.needs);
        }
    }
}
