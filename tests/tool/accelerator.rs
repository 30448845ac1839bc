//! A driver that has only compute, on an accel node. `planted/accelerator.rs` is the driver.

use crate::run;

#[test]
fn an_accelerator_is_found_and_usable() {
    run("PLANTED_BUG=accelerator RUSTICL_ENABLE=rocket trefoil doctor -d rocket").expect(
        0,
        &[
            "rocket: rocket, usable",
            "pipe_compute_caps::max_local_size",
        ],
    );
}

#[test]
fn an_accelerator_passes_the_checks_of_what_it_has() {
    let rungs =
        "context buffer fence launch global constant grid shared barrier order rebind limit";
    run(&format!(
        "PLANTED_BUG=accelerator trefoil check -d rocket {rungs}"
    ))
    .expect(0, &["Pass", "Skip"]);
}

#[test]
fn an_accelerator_needs_each_buffer_bound_once() {
    run("PLANTED_BUG=accelerator TREFOIL_QUIRKS=no_moves_globals trefoil check -d rocket global")
        .expect(
            1,
            &["Fail: global.same-buffer-twice", "Fail: global.offset"],
        );
}

#[test]
fn doctor_names_what_an_unfinished_accelerator_lacks() {
    let lacks = [
        "pipe_compute_caps::max_grid_size",
        "pipe_screen::fence_finish",
        "pipe_context::set_global_binding",
    ];
    run("PLANTED_BUG=accelerator-unfinished trefoil doctor -d rocket").expect(1, &lacks);
}

#[test]
fn a_driver_with_alloc_vm_has_svm_at_the_addresses_of_its_maps() {
    let check = "PLANTED_BUG=accelerator-vm trefoil check -d rocket --no-fork global.host-address";
    for layers in ["", "TREFOIL_LAYERS=validate"] {
        run(&format!("{layers} {check}")).expect(0, &["1 Pass", "free_vm of 4096 bytes"]);
    }
}
