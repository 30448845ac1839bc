//! The names that a device's features have in OpenCL and SPIR-V.

use std::collections::BTreeSet;
use std::ffi::CStr;

use super::Device;
use crate::pipe::features::{Feature, Named};
use crate::pipe::Features;

impl Device {
    /// One column of the device's rows, sorted.
    fn column<T: Copy + Ord + 'static>(&self, cell: fn(&Feature) -> &'static [T]) -> Vec<T> {
        let values: BTreeSet<&T> = self.caps.features.rows().flat_map(cell).collect();
        values.into_iter().copied().collect()
    }

    pub fn extensions(&self) -> Vec<Named> {
        let mut extensions = self.column(|feature| feature.extensions);
        if self.is_embedded() && self.has(Features::INT64) {
            extensions.push(Named::new("cles_khr_int64", [1, 0, 0]));
        }
        extensions
    }

    /// The feature macros of OpenCL C 3.0.
    pub fn c_features(&self) -> Vec<Named> {
        let mut all = self.column(|feature| feature.c_features);
        all.extend(self.column(|feature| feature.macros));
        all.sort();
        all
    }

    /// The latest version of OpenCL whose required features it has, as major and minor.
    pub fn latest_version(&self) -> (u32, u32) {
        let required_by_3_1 = Features::DEVICE_UUID
            | Features::SUBGROUP_ROTATE
            | Features::SUBGROUP_SHUFFLE
            | Features::SUBGROUP_SHUFFLE_RELATIVE;
        if self.has(required_by_3_1) {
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
