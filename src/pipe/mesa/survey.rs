//! A driver's hooks and caps, gone through for `trefoil doctor`.

use std::ptr;

use mesa_sys as sys;

use super::quirks::Quirks;
use super::screen::MesaScreen;
use super::{context, hook, loader, missing_hooks};
use crate::pipe::{Bind, ChannelOrder, ChannelType, Features, Format, PipeScreen, Survey, Target};
use crate::settings::Settings;

/// The names of the caps that do not hold.
fn unmet<const N: usize>(caps: [(bool, &'static str); N]) -> impl Iterator<Item = &'static str> {
    caps.into_iter()
        .filter_map(|(holds, name)| (!holds).then_some(name))
}

/// Surveys the first of Mesa's devices that the settings enable.
pub fn survey(settings: &Settings, compiler: super::CreateCompiler) -> Option<Survey> {
    let screen = loader::open(settings, compiler).into_iter().next()?;
    let raw = screen.as_ptr();
    // SAFETY: the screen is ours alone, and the context is destroyed only after it has been read.
    unsafe {
        let flags = sys::PIPE_CONTEXT_COMPUTE_ONLY;
        let pipe = (*raw).context_create.map_or(ptr::null_mut(), |create| {
            create(raw, ptr::null_mut(), flags)
        });
        let survey = examine(&screen, &*raw, pipe.as_ref());
        if !pipe.is_null() {
            hook!(pipe, destroy);
        }
        Some(survey)
    }
}

fn examine(
    own: &MesaScreen,
    screen: &sys::pipe_screen,
    pipe: Option<&sys::pipe_context>,
) -> Survey {
    let quirks = Quirks::of(&own.caps().driver).descriptions();
    let Some(pipe) = pipe else {
        let required = vec![
            "a context from pipe_screen::context_create with PIPE_CONTEXT_COMPUTE_ONLY".into(),
        ];
        return Survey {
            required,
            quirks,
            ..Survey::default()
        };
    };
    let (caps, compute) = (&screen.caps, &screen.compute_caps);
    let shader = &screen.shader_caps[sys::MESA_SHADER_COMPUTE as usize];
    let mut survey = Survey {
        required: context::missing(pipe)
            .into_iter()
            .map(String::from)
            .collect(),
        quirks,
        ..Survey::default()
    };

    // A feature whose caps are all set is taken to be claimed, so a hook that it lacks is a fault.
    let mut feature =
        |name: &str, caps: Vec<&str>, hooks: Vec<&str>| match (caps.is_empty(), hooks.is_empty()) {
            (true, true) => {}
            (true, false) => survey.inconsistent.push(format!(
                "the caps claim {name}, which needs {}",
                hooks.join(", ")
            )),
            (false, _) => survey.locked.push((
                name.into(),
                caps.into_iter().chain(hooks).map(String::from).collect(),
            )),
        };
    macro_rules! feature {
        ($name:literal, [$($holds:expr => $cap:expr),* $(,)?] $(, $hooks:expr)?) => {
            feature($name, unmet([$(($holds, $cap)),*]).collect(), std::iter::empty()$(.chain($hooks))?.collect())
        };
    }

    let has = |format, target| {
        screen.is_format_supported.is_some()
            && own.is_format_supported(format, target, Bind::SAMPLER_VIEW | Bind::SHADER_IMAGE)
    };
    let rgba8 = Format::new(ChannelOrder::Rgba, ChannelType::Unorm8);
    #[rustfmt::skip]
    feature!("images", [
        shader.max_texture_samplers > 0 => "pipe_shader_caps::max_texture_samplers",
        shader.max_sampler_views > 0 => "pipe_shader_caps::max_sampler_views",
        shader.max_shader_images > 0 => "pipe_shader_caps::max_shader_images",
        caps.image_store_formatted => "pipe_caps::image_store_formatted",
        has(rgba8, Target::Texture2d) => "PIPE_FORMAT_R8G8B8A8_UNORM as a sampler view and a shader image",
    ], missing_hooks!(pipe, "pipe_context", [
        create_sampler_state, bind_sampler_states, delete_sampler_state, create_sampler_view, set_sampler_views,
        sampler_view_release, set_shader_images, texture_map, texture_unmap, texture_subdata,
    ]));
    feature!("read_write images", [caps.image_load_formatted => "pipe_caps::image_load_formatted"]);
    feature!("cl_khr_3d_image_writes", [has(rgba8, Target::Texture3d) => "PIPE_TEXTURE_3D as a shader image"]);
    feature!("cl_khr_image2d_from_buffer", [caps.linear_image_pitch_alignment != 0 => "pipe_caps::linear_image_pitch_alignment"]);
    #[rustfmt::skip]
    feature!("the full profile", [
        caps.int64 => "pipe_caps::int64",
        !(1..16).contains(&shader.max_texture_samplers) => "max_texture_samplers of 16",
        !(1..128).contains(&shader.max_sampler_views) => "max_sampler_views of 128",
        !(1..64).contains(&shader.max_shader_images) => "max_shader_images of 64",
        !(1..16384).contains(&caps.max_texture_2d_size) => "max_texture_2d_size of 16384",
        !(1..12).contains(&caps.max_texture_3d_levels) => "max_texture_3d_levels of 12",
        !(1..2048).contains(&caps.max_texture_array_layers) => "max_texture_array_layers of 2048",
        !(1..65536).contains(&caps.max_texel_buffer_elements) => "max_texel_buffer_elements of 65536",
    ]);
    feature!("cl_khr_fp16", [shader.fp16 => "pipe_shader_caps::fp16"]);
    let offers = |feature| own.caps().features.contains(feature);
    feature!("cl_khr_fp64", [offers(Features::FP64) => "pipe_caps::doubles without nir_lower_fp64_full_software"]);
    feature!("64-bit atomics", [offers(Features::INT64_ATOMICS) => "pipe_caps::shader_atomic_int64"]);
    feature!("the generic address space", [offers(Features::GENERIC_ADDRESS_SPACE) => "address_bits of 64"]);

    let several_sizes = compute.subgroup_sizes.count_ones() > 1;
    feature!(
        "sub-groups",
        [compute.subgroup_sizes != 0 => "pipe_compute_caps::subgroup_sizes", compute.max_subgroups != 0 => "pipe_compute_caps::max_subgroups"],
        missing_hooks!(pipe, "pipe_context", [get_compute_state_subgroup_size]).filter(|_| several_sizes)
    );
    macro_rules! subgroup_extensions {
        ($($name:literal: $bit:ident,)*) => {$(
            feature!($name, [caps.shader_subgroup_supported_features & sys::$bit != 0 => stringify!($bit)]);
        )*};
    }
    subgroup_extensions! {
        "cl_khr_subgroup_ballot": PIPE_SHADER_SUBGROUP_FEATURE_BALLOT,
        "cl_khr_subgroup_clustered_reduce": PIPE_SHADER_SUBGROUP_FEATURE_CLUSTERED,
        "cl_khr_subgroup_non_uniform_arithmetic": PIPE_SHADER_SUBGROUP_FEATURE_ARITHMETIC,
        "cl_khr_subgroup_non_uniform_vote": PIPE_SHADER_SUBGROUP_FEATURE_VOTE,
        "cl_khr_subgroup_rotate": PIPE_SHADER_SUBGROUP_FEATURE_ROTATE,
        "cl_khr_subgroup_shuffle": PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE,
        "cl_khr_subgroup_shuffle_relative": PIPE_SHADER_SUBGROUP_FEATURE_SHUFFLE_RELATIVE,
    }

    feature!(
        "shared virtual memory",
        [caps.system_svm => "pipe_caps::system_svm"],
        missing_hooks!(screen, "pipe_screen", [resource_from_user_memory])
    );
    feature!("program-scope variables and cl_ext_buffer_device_address", [screen.resource_get_address.is_some() => "pipe_screen::resource_get_address"]);
    feature!(
        "profiling by the device's clock",
        [caps.query_timestamp => "pipe_caps::query_timestamp"],
        missing_hooks!(screen, "pipe_screen", [get_timestamp])
            .chain(missing_hooks!(pipe, "pipe_context", [create_query, end_query, get_query_result, destroy_query]))
    );
    feature!("cl_khr_priority_hints", [caps.context_priority_mask != 0 => "pipe_caps::context_priority_mask"]);
    feature!("cl_khr_device_uuid", [
        screen.get_device_uuid.is_some() => "pipe_screen::get_device_uuid",
        screen.get_driver_uuid.is_some() => "pipe_screen::get_driver_uuid",
    ]);
    feature!("noticing a lost device", [pipe.get_device_reset_status.is_some() => "pipe_context::get_device_reset_status"]);

    if caps.prefer_real_buffer_in_constbuf0 && pipe.const_uploader.is_null() {
        survey.inconsistent.push(
            "prefer_real_buffer_in_constbuf0 is set, and pipe_context::const_uploader is null"
                .into(),
        );
    }
    survey
}
