//! Links this package's command, examples and tests with the same Mesa archives as the library.

fn main() {
    println!("cargo:rerun-if-env-changed=TREFOIL_MESA_BUILD");
    if std::env::var_os("CARGO_FEATURE_MESA").is_none() {
        return;
    }
    if let Ok(build) = std::env::var("TREFOIL_MESA_BUILD") {
        println!("cargo:rustc-link-arg=@{build}/link-args");
    }
}
