//! The streams of `trefoil fuzz` and of the `stream` rung, on real drivers and on planted bugs.

use crate::fuzz::{repeat, scaled};
use crate::run;

/// There are 13 common themes, and the `stream` rung has run the first seeds.
const EACH_THEME: &str = "--only streams --seed 400";
const QUEUES: &str = "--theme queues --seed 400";

fn assert_passes(variables: &str, driver: &str, choice: &str, count: u32) {
    let count = scaled(count);
    run(&format!(
        "{variables} trefoil fuzz -d {driver} {choice} --count {count}"
    ))
    .expect(
        0,
        &[&format!("{count} streams from seed 400 gave their results")],
    );
}

#[test]
fn llvmpipe_agrees_with_the_model() {
    assert_passes("", "llvmpipe", EACH_THEME, 13);
    assert_passes("", "llvmpipe", QUEUES, 12);
}

#[test]
fn zink_agrees_with_the_model() {
    assert_passes("", "zink", EACH_THEME, 13);
    assert_passes("", "zink", QUEUES, 12);
}

#[test]
fn softpipe_and_virgl_agree_with_the_model() {
    assert_passes("", "softpipe", EACH_THEME, 13);
    assert_passes("", "virgl", EACH_THEME, 13);
}

#[test]
fn two_devices_in_one_context_agree_with_the_model() {
    let unsynchronized = "TREFOIL_LAYERS=fault TREFOIL_FAULT=imitate=unsynchronized_maps";
    assert_passes("", "zink,llvmpipe", EACH_THEME, 13);
    for variables in ["", "TREFOIL_LAYERS=validate", unsynchronized] {
        assert_passes(variables, "zink,llvmpipe", QUEUES, 12);
    }
}

#[test]
fn llvmpipe_imitating_hardware_agrees_with_the_model() {
    let discrete = "imitate=unsynchronized_maps,imitate=discarding_maps,hide=uma";
    for faults in ["imitate=discarding_maps", discrete] {
        let variables = format!("TREFOIL_LAYERS=fault TREFOIL_FAULT={faults}");
        assert_passes(&variables, "llvmpipe", QUEUES, 12);
        assert_passes(&variables, "llvmpipe", "--theme large --seed 400", 2);
    }
}

/// Trefoil orders transfers itself. The streams must notice if it does not.
#[test]
fn a_missing_fence_is_found() {
    let variables =
        "TREFOIL_DEBUG=no_quirks TREFOIL_LAYERS=fault TREFOIL_FAULT=imitate=unsynchronized_maps";
    run(&format!(
        "{variables} trefoil fuzz {QUEUES} --count 12 --fail-fast --reduce 0"
    ))
    .expect(1, &["not reduced"]);
}

macro_rules! narrow_bugs {
    ($($bug:ident => $theme:literal,)*) => {
        mod the_rung_finds {$(
            #[test]
            fn $bug() {
                let bug = stringify!($bug).replace('_', "-");
                let check = concat!("stream.", $theme);
                crate::run(&format!("PLANTED_BUG={bug} trefoil check -d planted {check}"))
                    .expect(1, &["Lowest broken rung: stream", "trefoil fuzz --only streams --seed"]);
            }
        )*}
    };
}

narrow_bugs! {
    clear_pattern_collapses => "buffers",
    upload_layers_tight => "textures",
    copy_within_resource_ignores_layer => "textures",
    upload_pitch_in_16_bits => "large",
    copy_offset_in_16_bits => "large",
    key_lacks_filter => "samplers",
    key_lacks_normalized => "samplers",
    key_lacks_mirror => "samplers",
    key_lacks_swizzle => "formats",
    image_format_stale => "formats",
    key_lacks_window => "windows",
    key_lacks_block_shape => "blocks",
    constants_compared_in_part => "rebind",
    clear_of_bound_image_lost => "bound-memory",
    view_outlives_release => "release",
    eviction_asserts => "variants",
}

#[test]
fn the_planted_driver_passes_without_a_bug() {
    run("PLANTED_BUG=none trefoil check -d planted stream").expect(0, &["14 Pass"]);
}

#[test]
fn a_stream_is_reduced_to_the_commands_that_matter_and_shown_as_pipe_calls() {
    let fuzz = "PLANTED_BUG=key-lacks-filter trefoil";
    let parts = [
        "1. launch program0(",
        "linear: true",
        "linear: false",
        "launch_grid(",
    ];
    let report = run(&format!(
        "{fuzz} fuzz -d planted --theme samplers --count 1"
    ))
    .expect(1, &parts)
    .out;
    assert!(!report.contains("\n    3. "), "{report}");

    let first_line = report.lines().next().unwrap();
    run(&format!("{fuzz} {}", repeat(&report))).expect(1, &[first_line]);
}

#[test]
fn state_that_outlives_a_launch_is_told_from_a_wrong_transfer() {
    let hint = "It passes with TREFOIL_DEBUG=strict";
    let fuzz = "trefoil fuzz -d planted --count 24 --fail-fast --theme";
    run(&format!(
        "PLANTED_BUG=clear-of-bound-image-lost {fuzz} bound-memory"
    ))
    .expect(1, &[hint, "clear_texture("]);
    let output = run(&format!("PLANTED_BUG=upload-layers-tight {fuzz} textures")).expect(
        1,
        &[
            "a wrong result from one write (image)\n",
            "texture_subdata(",
        ],
    );
    assert!(!output.out.contains(hint), "{}", output.out);
}

#[test]
fn a_seed_always_gives_the_same_stream() {
    let print = |seed| {
        run(&format!(
            "trefoil fuzz --only streams --print --seed {seed}"
        ))
        .expect(0, &["\n1. "])
        .out
    };
    assert_eq!(print(12), print(12));
    assert_ne!(print(12), print(25));
}
