//! Mesa's clc: OpenCL C to SPIR-V, and linking and validating the result.

mod module;
mod toolchain;

use std::ffi::{c_char, c_void, CString};
use std::path::PathBuf;
use std::ptr;

use mesa_sys as sys;
use serde::{Deserialize, Serialize};

use crate::compiler::spirv::{clocks, host_strings, own_names};
use crate::pipe::mesa::{slice, string};
use crate::pipe::{Features, Source};
use crate::spirv::Spirv;

/// One of the module's functions. It returns from the caller if the module cannot be loaded.
macro_rules! clc {
    ($name:ident) => {
        $crate::compiler::clang::load()?
            .$name
            .expect("the module has every function")
    };
}
pub(super) use clc;
pub(super) use module::load;
pub(super) use toolchain::toolchain_versions;

const SOURCE_NAME: &str = "input.cl";
const PRELUDE_NAME: &str = "trefoil-prelude.h";
const PRELUDE: &str = include_str!("prelude.h");
const INTEL_SUBGROUPS: &str = include_str!("intel_subgroups.h");

/// Runs `call` with a logger that appends to `log`.
pub(super) fn with_logger<R>(log: &mut String, call: impl FnOnce(&sys::clc_logger) -> R) -> R {
    unsafe extern "C" fn append(log: *mut c_void, message: *const c_char) {
        // SAFETY: `log` is the string borrowed below, and clc passes a C string.
        unsafe { (*log.cast::<String>()).push_str(&string(message)) }
    }
    call(&sys::clc_logger {
        priv_: ptr::from_mut(log).cast(),
        error: Some(append),
        warning: Some(append),
    })
}

/// Runs `call` with a logger, and gives what was logged as the error if it returns `None`.
pub(super) fn logged<R>(call: impl FnOnce(&sys::clc_logger) -> Option<R>) -> Result<R, String> {
    let mut log = String::new();
    with_logger(&mut log, call).ok_or(log)
}

/// A view of a module, for as long as the module is borrowed. clc never writes through it.
pub(super) fn binary(spirv: &Spirv) -> sys::clc_binary {
    sys::clc_binary {
        data: spirv.bytes().as_ptr().cast_mut().cast(),
        size: spirv.bytes().len(),
    }
}

/// Runs a call that fills a `clc_binary` if it succeeds.
fn produce(
    call: impl FnOnce(&sys::clc_logger, &mut sys::clc_binary) -> bool,
) -> Result<(Spirv, String), String> {
    let free = clc!(free_spirv);
    let mut log = String::new();
    let mut out = sys::clc_binary::default();
    if !with_logger(&mut log, |logger| call(logger, &mut out)) {
        return Err(log);
    }
    // SAFETY: clc has filled `out` with words from malloc, which are copied and then freed once.
    unsafe {
        let spirv = Spirv::new(slice(out.data.cast(), out.size / 4));
        free(&mut out);
        Ok((spirv, log))
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Compiled {
    pub spirv: Spirv,
    pub warnings: String,
    /// What the source included from disk, other than clang's own headers.
    pub files: Vec<PathBuf>,
}

fn c_string(text: impl AsRef<[u8]>) -> Result<CString, String> {
    CString::new(text.as_ref()).map_err(|_| "a source, header or option holds a NUL\n".into())
}

/// A source or a header, for clc.
struct File {
    name: CString,
    text: CString,
}

impl File {
    fn new(name: &str, text: &[u8]) -> Result<Self, String> {
        Ok(Self {
            name: c_string(name)?,
            text: c_string(text)?,
        })
    }

    fn as_raw(&self) -> sys::clc_named_value {
        sys::clc_named_value {
            name: self.name.as_ptr(),
            value: self.text.as_ptr(),
        }
    }
}

/// The extensions and feature macros of a device that clc has no flag for.
fn beyond_clc(features: Features) -> impl Iterator<Item = &'static str> {
    features.rows().flat_map(|row| row.beyond_clc).copied()
}

fn prelude(features: Features) -> String {
    let mut text = PRELUDE.to_string();
    if features.contains(Features::SUBGROUPS) {
        // clang declares the sub-group functions if this is defined, but defines it only for 3.0.
        text += "#define __opencl_c_subgroups 1\n";
    }
    if features.contains(Features::INTEL_SUBGROUPS) {
        text += INTEL_SUBGROUPS;
    }
    text += "#if __OPENCL_C_VERSION__ >= 300\n";
    for name in beyond_clc(features) {
        text += &format!("#define {name} 1\n");
    }
    text + "#endif\n"
}

/// What `long long` is. It has 64 bits either way.
#[derive(Clone, Copy, PartialEq)]
enum LongLong {
    /// Every function that takes a `long` then takes it too.
    SameAsLong,
    /// A program can then overload a function on both.
    Distinct,
}

/// Whether a log has an error that treating `long long` as `long` could have caused.
fn may_need_distinct_long_long(log: &str) -> bool {
    let errors = [
        "error: redefinition of",
        "error: conflicting types for",
        "in generic association compatible with",
    ];
    errors.iter().any(|error| log.contains(error))
}

fn command_line(source: &Source<'_>, long_long: LongLong) -> Result<Vec<CString>, String> {
    let mut options = vec!["-include", PRELUDE_NAME];
    options.extend(["-add-plugin", "trefoil"]);
    options.extend(["-add-plugin", "trefoil-dialect"]);
    options.extend(["-add-plugin", "trefoil-limits"]);
    // At -O0 they only inline what is `always_inline`, and would do so however huge the result.
    options.push("-disable-llvm-passes");
    if long_long == LongLong::Distinct {
        options.extend(["-plugin-arg-trefoil-dialect", "distinct-long-long"]);
    }
    for name in beyond_clc(source.features) {
        options.extend(["-plugin-arg-trefoil", name]);
    }
    // clang 22 makes this an error, and programs that other compilers take have it.
    if !source.options.iter().any(|option| option == "-Werror") {
        options.push("-Wno-error=incompatible-pointer-types");
    }
    for option in source.options {
        if option.eq_ignore_ascii_case("-cl-std=CL3.1") {
            options.extend(["-cl-std=CL3.0", "-D__TREFOIL_OPENCL_C_3_1"]);
        } else {
            options.push(option);
        }
    }
    options.into_iter().map(c_string).collect()
}

pub(super) fn compile(source: &Source<'_>, address_bits: u32) -> Result<Compiled, String> {
    match run_clc(source, address_bits, LongLong::SameAsLong) {
        Err(log) if may_need_distinct_long_long(&log) => {
            run_clc(source, address_bits, LongLong::Distinct)
        }
        result => result,
    }
}

fn run_clc(
    source: &Source<'_>,
    address_bits: u32,
    long_long: LongLong,
) -> Result<Compiled, String> {
    let main_file = File::new(SOURCE_NAME, source.text)?;
    let mut headers = Vec::new();
    for (name, text) in source.headers {
        headers.push(File::new(name, text)?);
    }
    headers.push(File::new(
        PRELUDE_NAME,
        prelude(source.features).as_bytes(),
    )?);
    let options = command_line(source, long_long)?;

    let raw_headers: Vec<_> = headers.iter().map(File::as_raw).collect();
    let raw_options: Vec<_> = options.iter().map(|option| option.as_ptr()).collect();
    let extensions: Vec<_> = source
        .features
        .rows()
        .flat_map(|feature| feature.spirv_extensions)
        .map(|name| name.as_ptr())
        .chain([ptr::null()])
        .collect();
    let args = sys::clc_compile_args {
        headers: raw_headers.as_ptr(),
        num_headers: raw_headers.len() as u32,
        source: main_file.as_raw(),
        args: raw_options.as_ptr(),
        num_args: raw_options.len() as u32,
        features: optional_features(source.features),
        allowed_spirv_extensions: extensions.as_ptr(),
        address_bits,
        ..Default::default()
    };

    let compile = clc!(compile);
    // SAFETY: every string outlives the call. The set owns the paths that clc adds to it, and is
    // destroyed only after they are read.
    unsafe {
        let dependencies = sys::_mesa_pointer_set_create(ptr::null_mut());
        let result = produce(|logger, out| compile(&args, logger, out, dependencies));
        let next = |&entry: &*mut sys::set_entry| {
            Some(sys::_mesa_set_next_entry(dependencies, entry)).filter(|e| !e.is_null())
        };
        let paths = std::iter::successors(next(&ptr::null_mut()), next)
            .map(|entry| string((*entry).key.cast()));
        let files = files_on_disk(paths.map(PathBuf::from).collect());
        sys::_mesa_set_destroy(dependencies, None);
        result.map(|(spirv, warnings)| Compiled {
            spirv: own_names::restore(&clocks::from_translator(&host_strings::from_translator(
                &spirv,
            ))),
            warnings,
            files,
        })
    }
}

/// Drops the source, clang's own header, and the headers that were passed in. clc serves those from
/// a made-up directory, which the prelude's path gives away.
fn files_on_disk(mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
    let is_prelude = |path: &&PathBuf| path.ends_with(PRELUDE_NAME) && !path.exists();
    if let Some(prelude) = paths.iter().find(is_prelude) {
        let made_up = prelude.with_file_name("");
        paths.retain(|path| !path.starts_with(&made_up));
    }
    paths.retain(|path| path.as_os_str() != SOURCE_NAME && !path.ends_with("opencl-c-base.h"));
    paths
}

/// clc's flags. A name that it has no flag for goes in its row's `beyond_clc`.
fn optional_features(features: Features) -> sys::clc_optional_features {
    let has = |feature| features.contains(feature);
    sys::clc_optional_features {
        atomic_order_seq_cst: has(Features::ORDERED_ATOMICS),
        atomic_scope_device: has(Features::ORDERED_ATOMICS),
        extended_bit_ops: true,
        fp16: has(Features::FP16),
        fp64: has(Features::FP64),
        generic_address_space: has(Features::GENERIC_ADDRESS_SPACE),
        int64: has(Features::INT64),
        images: has(Features::IMAGES),
        images_depth: has(Features::DEPTH_IMAGES),
        images_read_write: has(Features::READ_WRITE_IMAGES),
        images_unorm_int_2_101010: has(Features::UNORM_2_101010_IMAGES),
        images_write_3d: has(Features::IMAGE_3D_WRITES),
        integer_dot_product: true,
        subgroups: has(Features::SUBGROUPS),
        subgroups_ballot: has(Features::SUBGROUP_BALLOT),
        subgroups_clustered: has(Features::SUBGROUP_CLUSTERED),
        subgroups_extended_types: has(Features::SUBGROUPS),
        subgroups_non_uniform_arithmetic: has(Features::SUBGROUP_ARITHMETIC),
        subgroups_non_uniform_vote: has(Features::SUBGROUP_VOTE),
        subgroups_rotate: has(Features::SUBGROUP_ROTATE),
        subgroups_shuffle: has(Features::SUBGROUP_SHUFFLE),
        subgroups_shuffle_relative: has(Features::SUBGROUP_SHUFFLE_RELATIVE),
        ..Default::default()
    }
}

pub(super) fn validate(spirv: &Spirv) -> Result<(), String> {
    let validate = clc!(validate);
    // SAFETY: the module outlives the call.
    logged(|logger| unsafe { validate(&binary(spirv), logger) }.then_some(()))
}

pub(super) fn disassemble(spirv: &Spirv) -> Result<String, String> {
    let disassemble = clc!(disassemble);
    // SAFETY: the module outlives the call, and the text is copied before it is freed.
    unsafe {
        let raw = disassemble(&binary(spirv));
        let text = string(raw);
        libc::free(raw.cast());
        Ok(text)
    }
}
