//! The names that a device's features have in OpenCL and SPIR-V.

use std::collections::BTreeSet;
use std::ffi::CStr;

use super::Device;
use crate::pipe::features::{Feature, Named};
use crate::pipe::Features;

/// What OpenCL 3.1 made core, as far as a device may lack it.
const CORE_IN_3_1: [&str; 5] = [
    "__opencl_c_subgroups",
    "cl_khr_device_uuid",
    "cl_khr_subgroup_rotate",
    "cl_khr_subgroup_shuffle",
    "cl_khr_subgroup_shuffle_relative",
];

impl Device {
    /// One column of the device's rows, sorted.
    fn column<T: Copy + Ord + 'static>(&self, cell: fn(&Feature) -> &'static [T]) -> Vec<T> {
        let values: BTreeSet<&T> = self.features.iter().flat_map(|row| cell(row)).collect();
        values.into_iter().copied().collect()
    }

    pub fn extensions(&self) -> Vec<Named> {
        self.column(|feature| feature.extensions)
    }

    /// The feature macros of OpenCL C 3.0.
    pub fn c_features(&self) -> Vec<Named> {
        let mut all = self.column(|feature| feature.c_features);
        all.extend(self.column(|feature| feature.macros));
        all.sort();
        all
    }

    /// Whether it reports this extension or feature macro.
    pub fn reports(&self, name: &str) -> bool {
        let mut all = self
            .features
            .iter()
            .flat_map(|row| [row.extensions, row.c_features, row.macros])
            .flatten();
        all.any(|named| named.name == name)
    }

    /// The latest version of OpenCL of which it has all, as major and minor.
    pub fn latest_version(&self) -> (u32, u32) {
        if CORE_IN_3_1.iter().all(|name| self.reports(name)) {
            (3, 1)
        } else {
            (3, 0)
        }
    }

    pub fn spirv_extensions(&self) -> Vec<&'static CStr> {
        self.column(|feature| feature.spirv_extensions)
    }

    /// The SPIR-V capabilities, by their numbers.
    pub fn spirv_capabilities(&self) -> Vec<u32> {
        let capabilities = self.column(|feature| feature.spirv_capabilities);
        capabilities
            .into_iter()
            .map(|capability| capability as u32)
            .collect()
    }

    /// The macros that OpenCL C has on this device, as compiler options.
    pub fn predefined_macros(&self) -> impl Iterator<Item = String> {
        let named = [self.extensions(), self.column(|feature| feature.macros)];
        let mut names: Vec<&str> = named.iter().flatten().map(|named| named.name).collect();
        if self.has(Features::IMAGES) {
            names.push("__IMAGE_SUPPORT__");
        }
        if self.is_embedded() {
            names.push("__EMBEDDED_PROFILE__");
        }
        let (major, minor) = self.cl_version();
        let flags = names.into_iter().map(|name| format!("-D{name}=1"));
        flags.chain([format!("-D__OPENCL_VERSION__={major}{minor}0")])
    }
}
