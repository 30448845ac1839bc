//! Links this package's command, examples and tests with the same Mesa archives as the library.

fn main() {
    println!("cargo:rerun-if-env-changed=TREFOIL_MESA_BUILD");
    println!("cargo:rustc-check-cfg=cfg(mesa_coverage)");
    if std::env::var_os("CARGO_FEATURE_MESA").is_none() {
        return;
    }
    if let Ok(build) = std::env::var("TREFOIL_MESA_BUILD") {
        println!("cargo:rustc-link-arg=@{build}/link-args");
    }
    println!("cargo:rerun-if-env-changed=TREFOIL_MESA_COVERAGE");
    if std::env::var_os("TREFOIL_MESA_COVERAGE").is_some() {
        println!("cargo:rustc-cfg=mesa_coverage");
    }
    // See tests/tool/planted/accelerator.rs.
    for function in [
        "loader_open_device",
        "loader_get_kernel_driver_name",
        "pipe_loader_create_screen",
    ] {
        println!("cargo:rustc-link-arg-bin=planted=-Wl,--wrap={function}");
    }
}
