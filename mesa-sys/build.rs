//! Generates the bindings, with the include paths and defines that meson gave Mesa's own C.

use std::path::PathBuf;
use std::{env, fs};

const FUNCTIONS: &[&str] = &[
    "_mesa_pointer_set_create",
    "_mesa_set_(destroy|next_entry)",
    "blob_reader_init",
    "disk_cache_.*",
    "glsl_type_singleton_.*",
    "nir_(alu_binop_identity|atomic_op_to_alu|eval_const_opcode|instr_as_str|instr_def)",
    "nir_(de)?serialize",
    "os_get_total_physical_memory",
    "pipe_loader_(probe|create_screen|release)",
    "ralloc_free",
    "spv(BinaryParse|ContextCreate|ContextDestroy|DiagnosticDestroy)",
    "trefoil_.*",
    "u_default_clear_(buffer|texture)",
    "util_clear_texture_sw",
];
const TYPES: &str = "pipe_.*|clc_.*|trefoil_.*";
const OPAQUE: &str = "nir_shader_compiler_options|pipe_(draw|video|blend|rasterizer|depth|ml)_.*";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let build = env::var("TREFOIL_MESA_BUILD").map_err(|_| {
        "mesa-sys is built from meson, or with the `cargo` wrapper that meson leaves: \
         see docs/start/build.md"
    })?;
    let cflags = PathBuf::from(build).join("cflags");
    println!("cargo:rerun-if-env-changed=TREFOIL_MESA_BUILD");
    println!("cargo:rerun-if-changed={}", cflags.display());

    bindgen::builder()
        .header("../include/trefoil/bindings.h")
        .clang_args(fs::read_to_string(cflags)?.lines())
        .allowlist_function(FUNCTIONS.join("|"))
        .allowlist_type(TYPES)
        .allowlist_type("float_controls|nir_(.*_instr|fp_math_control|if|loop|phi_src)")
        .allowlist_item("NIR_ALU_TYPE_.*|nir_intrinsic_index_flag|nir_(intrinsic|op)_infos")
        .allowlist_var("PIPE_.*|TREFOIL_.*|trefoil_.*")
        .opaque_type(OPAQUE)
        .prepend_enum_name(false)
        .derive_default(true)
        .derive_debug(false)
        .generate_comments(false)
        .formatter(bindgen::Formatter::None)
        .parse_callbacks(Box::new(bindgen::CargoCallbacks::new()))
        .generate()?
        .write_to_file(PathBuf::from(env::var("OUT_DIR")?).join("bindings.rs"))?;
    Ok(())
}
