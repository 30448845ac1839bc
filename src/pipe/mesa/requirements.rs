//! Looking up, in a driver's structs, the caps and hooks that the table of features names.

use mesa_sys as sys;

use super::quirks::Quirks;
use crate::pipe::features::FEATURES;
use crate::pipe::Features;

/// What there is to look at.
#[derive(Clone, Copy)]
pub(super) struct Gallium<'a> {
    pub screen: &'a sys::pipe_screen,
    /// Without one, every hook of a context is taken to be there.
    pub context: Option<&'a sys::pipe_context>,
    pub quirks: Quirks,
}

/// Returns from the function if `name` is one of these members, with whether that passes a test.
macro_rules! look_up {
    ($name:ident, $prefix:literal, $test:expr, $object:expr, [$($member:ident),* $(,)?]) => {$(
        if $name == concat!($prefix, "::", stringify!($member)) {
            return $test($object.$member);
        }
    )*};
}

fn is_set<T: Default + PartialEq>(cap: T) -> bool {
    cap != T::default()
}

fn is_there<T>(hook: Option<T>) -> bool {
    hook.is_some()
}

impl Gallium<'_> {
    /// The bits whose rows' needs are met. Image formats are asked later, above the layers.
    pub fn features(self) -> Features {
        let mut features = Features::empty();
        for feature in FEATURES {
            let is_met = feature.needs.iter().all(|name| self.has(name));
            if is_met && features.contains(feature.builds_on) {
                features |= feature.bit;
            }
        }
        features
    }

    /// Panics on a name that it does not know.
    pub fn has(self, name: &str) -> bool {
        let screen = self.screen;
        let caps = &screen.caps;
        let compute = &screen.compute_caps;
        let shader = &screen.shader_caps[sys::MESA_SHADER_COMPUTE as usize];
        let subgroups = |bit: u32| caps.shader_subgroup_supported_features & bit != 0;

        look_up!(
            name,
            "pipe_caps",
            is_set,
            caps,
            [
                context_priority_mask,
                image_load_formatted,
                image_store_formatted,
                int64,
                linear_image_pitch_alignment,
                query_timestamp,
                shader_clock,
                shader_realtime_clock,
                system_svm,
            ]
        );
        look_up!(
            name,
            "pipe_compute_caps",
            is_set,
            compute,
            [max_subgroups, subgroup_sizes]
        );
        look_up!(
            name,
            "pipe_shader_caps",
            is_set,
            shader,
            [
                fp16,
                max_sampler_views,
                max_shader_images,
                max_texture_samplers,
            ]
        );
        look_up!(
            name,
            "pipe_screen",
            is_there,
            screen,
            [
                get_device_uuid,
                get_driver_uuid,
                get_timestamp,
                resource_from_user_memory,
                resource_get_address,
            ]
        );

        match name {
            "pipe_caps::doubles without nir_lower_fp64_full_software" => {
                // SAFETY: it only reads the screen.
                unsafe { sys::trefoil_has_native_fp64(screen) }
            }
            "pipe_caps::shader_atomic_int64" => {
                caps.shader_atomic_int64 || self.quirks.int64_atomics
            }
            "pipe_compute_caps::address_bits of 64" => compute.address_bits == 64,
            "PIPE_SHADER_SUBGROUP_FEATURE_ARITHMETIC" => {
                subgroups(sys::PIPE_SHADER_SUBGROUP_FEATURE_ARITHMETIC)
            }
            "PIPE_SHADER_SUBGROUP_FEATURE_BALLOT" => {
                subgroups(sys::PIPE_SHADER_SUBGROUP_FEATURE_BALLOT)
            }
            "PIPE_SHADER_SUBGROUP_FEATURE_CLUSTERED" => {
                subgroups(sys::PIPE_SHADER_SUBGROUP_FEATURE_CLUSTERED)
            }
            "PIPE_SHADER_SUBGROUP_FEATURE_ROTATE" => {
                subgroups(sys::PIPE_SHADER_SUBGROUP_FEATURE_ROTATE)
            }
            "PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE" => {
                subgroups(sys::PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE)
            }
            "PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE_RELATIVE" => {
                subgroups(sys::PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE_RELATIVE)
            }
            "PIPE_SHADER_SUBGROUP_FEATURE_VOTE" => {
                subgroups(sys::PIPE_SHADER_SUBGROUP_FEATURE_VOTE)
            }
            // It is asked only where there is a choice.
            "pipe_context::get_compute_state_subgroup_size"
                if compute.subgroup_sizes.count_ones() < 2 =>
            {
                true
            }
            _ if name.starts_with("pipe_context::") => {
                self.context.is_none_or(|context| has_hook(context, name))
            }
            _ => panic!("{name} is not a cap or hook that Trefoil knows"),
        }
    }
}

fn has_hook(context: &sys::pipe_context, name: &str) -> bool {
    look_up!(
        name,
        "pipe_context",
        is_there,
        context,
        [
            bind_sampler_states,
            create_query,
            create_sampler_state,
            create_sampler_view,
            delete_sampler_state,
            destroy_query,
            end_query,
            get_compute_state_subgroup_size,
            get_device_reset_status,
            get_query_result,
            sampler_view_release,
            set_sampler_views,
            set_shader_images,
            texture_map,
            texture_subdata,
            texture_unmap,
        ]
    );
    panic!("{name} is not a hook that Trefoil knows")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_blank_driver_has_nothing_that_the_table_names() {
        let mut screen = sys::pipe_screen::default();
        screen.compute_caps.subgroup_sizes = 32 | 64;
        let gallium = Gallium {
            screen: &screen,
            context: Some(&sys::pipe_context::default()),
            quirks: Quirks::default(),
        };
        for feature in FEATURES {
            for &name in feature.needs.iter().chain(feature.hooks) {
                assert_eq!(
                    gallium.has(name),
                    name.ends_with("::subgroup_sizes"),
                    "{name}"
                );
            }
        }
    }
}
