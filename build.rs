//! Links this package's command, examples and tests with the same Mesa archives as the library.

fn main() {
    println!("cargo:rerun-if-env-changed=TREFOIL_MESA_BUILD");
    if let (Ok(_), Ok(build)) = (
        std::env::var("CARGO_FEATURE_MESA"),
        std::env::var("TREFOIL_MESA_BUILD"),
    ) {
        println!("cargo:rustc-link-arg=@{build}/link-args");
    }
}
