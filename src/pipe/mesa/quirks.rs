//! What Trefoil knows about particular drivers that no cap tells it.

/// The default is what Gallium's documentation promises.
#[derive(Clone, Copy, Default)]
pub(crate) struct Quirks {
    /// It runs on the host's own cores, within each call.
    pub software: bool,
    /// It runs a group on one thread, as one sub-group of consecutive items after another.
    pub serial_subgroups: bool,
    /// It gathers or scatters each component of a vector by itself, however narrow.
    pub gathers_components: bool,
    /// It counts the groups of a launch in an `int`.
    pub signed_group_count: bool,
    /// It runs loads from uniform addresses even when no lane is active.
    pub unmasked_uniform_loads: bool,
    /// It asks for `ffma` to be split, though it would run the host's fused instruction.
    pub sets_lower_ffma_needlessly: bool,
    /// It has 64-bit atomics, and no cap that says so.
    pub int64_atomics: bool,
    /// It leaves `variable_shared_mem` out of its pipeline key.
    pub static_shared_only: bool,
    /// It makes invalid SPIR-V of a constant that is both a double and an index.
    pub mistypes_double_zeros: bool,
    /// Its `trunc`, `floor` and `ceil` are wrong for large doubles. This depends on the host, not the name.
    pub misrounds_doubles: bool,
    /// It claims images from buffers, but aborts on one unless it has format modifiers.
    pub linear_images_need_modifiers: bool,
}

impl Quirks {
    /// The faults among them, for people.
    #[cfg(feature = "tool")]
    pub fn descriptions(self) -> Vec<String> {
        let faults = [
            (
                self.signed_group_count,
                "it counts a launch's groups in an int, so large grids are split",
            ),
            (
                self.unmasked_uniform_loads,
                "it runs uniform loads with no lane active, so they are guarded",
            ),
            (
                self.static_shared_only,
                "it ignores variable_shared_mem, so all shared memory is made static",
            ),
            (
                self.mistypes_double_zeros,
                "it mistypes a zero that is both a double and an index, so those are hidden",
            ),
            (
                self.linear_images_need_modifiers,
                "its images from buffers need modifiers, and are offered only with them",
            ),
        ];
        faults
            .into_iter()
            .filter(|fault| fault.0)
            .map(|fault| fault.1.into())
            .collect()
    }

    pub fn of(driver: &str) -> Self {
        let none = Self::default();
        match driver {
            "llvmpipe" => Self {
                software: true,
                serial_subgroups: true,
                gathers_components: true,
                signed_group_count: true,
                unmasked_uniform_loads: true,
                sets_lower_ffma_needlessly: true,
                int64_atomics: true,
                ..none
            },
            "softpipe" => Self {
                software: true,
                ..none
            },
            "zink" => Self {
                static_shared_only: true,
                mistypes_double_zeros: true,
                linear_images_need_modifiers: true,
                ..none
            },
            _ => none,
        }
    }
}
