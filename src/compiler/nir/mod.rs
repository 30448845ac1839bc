//! An owned NIR shader, and the steps of `include/trefoil/nir.h` on it.

#[cfg(feature = "tool")]
pub(super) mod from_nir;
mod inputs;
pub(super) mod libclc;
#[cfg(feature = "tool")]
mod operations;
mod request;

use std::ffi::{c_void, CString};
use std::ptr;
use std::ptr::NonNull;
use std::sync::Arc;

use mesa_sys as sys;
#[cfg(feature = "tool")]
pub(super) use operations::Operation;

use crate::compiler::cache::DiskCache;
use crate::compiler::clang;
use crate::compiler::dump::Dump;
use crate::compiler::target::Target;
use crate::pipe::mesa::screen::RawScreen;
use crate::pipe::mesa::{shader, slice, string};
use crate::pipe::*;
use crate::settings::DumpStage;
use crate::spirv::Capability;

/// # Invariants
///
/// `raw` is owned, and was made with the NIR options of `screen`.
pub(super) struct Nir {
    raw: NonNull<sys::nir_shader>,
    _screen: Arc<RawScreen>,
    /// Whether the shader was translated from a module with generic pointers.
    generic_pointers: bool,
}

// SAFETY: a shader and its ralloc tree may move between threads as a whole.
unsafe impl Send for Nir {}
// SAFETY: the methods that take `&self` only read the shader.
unsafe impl Sync for Nir {}

impl Drop for Nir {
    fn drop(&mut self) {
        // SAFETY: by the invariant nothing else frees the shader.
        unsafe { sys::ralloc_free(self.raw.as_ptr().cast()) }
    }
}

/// What `trefoil_nir_lower` found that a kernel needs.
struct Lowered {
    inputs: Vec<sys::trefoil_input>,
    bindings: Vec<sys::trefoil_binding>,
    printf_formats: Vec<PrintfFormat>,
    constant_data: Vec<u8>,
    shared_size: u32,
}

impl Lowered {
    /// # Safety
    ///
    /// `trefoil_nir_lower` has filled `raw`, and nothing has touched its shader since.
    unsafe fn copy(raw: &sys::trefoil_lowered) -> Self {
        // SAFETY: by the caller's promise, each array is alive and has the length beside it.
        unsafe {
            let mut printf_formats = Vec::new();
            for format in slice(raw.printf_formats, raw.num_printf_formats as usize) {
                let arg_sizes = slice(format.arg_sizes, format.num_args as usize);
                printf_formats.push(PrintfFormat {
                    strings: slice(format.strings.cast(), format.strings_size as usize).to_vec(),
                    arg_sizes: arg_sizes.iter().map(|&size| size as usize).collect(),
                });
            }
            Self {
                inputs: slice(raw.inputs, raw.num_inputs as usize).to_vec(),
                bindings: slice(raw.bindings, raw.num_bindings as usize).to_vec(),
                printf_formats,
                constant_data: slice(raw.constant_data, raw.constant_data_size as usize).to_vec(),
                shared_size: raw.shared_size,
            }
        }
    }
}

/// What a kernel requires of its work-groups. Zero stands for no requirement.
pub(super) struct ExecutionModes {
    pub block: [u32; 3],
    pub subgroup_size: u32,
    pub subgroups: u32,
}

impl Nir {
    fn adopt(screen: &Arc<RawScreen>, raw: NonNull<sys::nir_shader>) -> Self {
        Self {
            raw,
            _screen: screen.clone(),
            generic_pointers: false,
        }
    }

    pub fn libclc(target: &Target, cache: &DiskCache) -> Option<Self> {
        let cache = cache.as_ptr();
        // SAFETY: the cache is null or alive.
        let raw = target.for_nir(|target| unsafe { sys::trefoil_nir_load_libclc(target, cache) });
        Some(Self::adopt(&target.screen, NonNull::new(raw)?))
    }

    pub fn translate(
        target: &Target,
        spirv: &Spirv,
        kernel: &str,
        libclc: Option<&Self>,
    ) -> Result<Self, String> {
        let name = CString::new(kernel).map_err(|_| "its name holds a NUL\n")?;
        let binary = clang::binary(spirv);
        let libclc = libclc.map_or(ptr::null(), |libclc| libclc.raw.as_ptr().cast_const());
        let raw = clang::logged(|logger| {
            // SAFETY: every argument outlives the call, and libclc is only read.
            NonNull::new(target.for_nir(|target| unsafe {
                let name = name.as_ptr();
                sys::trefoil_nir_translate(target, &binary, name, libclc, logger)
            }))
        })?;
        let mut nir = Self::adopt(&target.screen, raw);
        nir.generic_pointers = spirv.has_capability(Capability::GenericPointer);
        Ok(nir)
    }

    pub fn deserialize(screen: &Arc<RawScreen>, code: &[u8]) -> PipeResult<Self> {
        Ok(Self::adopt(screen, shader::deserialize(screen, code, 0)?))
    }

    pub fn print(&mut self) -> String {
        // SAFETY: the shader is ours, and the text is copied before it is freed.
        unsafe {
            let raw = sys::trefoil_nir_print(self.raw.as_ptr());
            let text = string(raw);
            sys::ralloc_free(raw.cast());
            text
        }
    }

    /// For a shader straight from [`Self::translate`].
    pub fn execution_modes(&self) -> ExecutionModes {
        // SAFETY: the shader is ours.
        let info = unsafe { &self.raw.as_ref().info };
        ExecutionModes {
            block: info.workgroup_size.map(u32::from),
            subgroup_size: info.api_subgroup_size.into(),
            subgroups: info.num_subgroups.into(),
        }
    }

    pub fn arg_type(&self, index: usize) -> Option<(sys::trefoil_arg_type, Vec<Component>)> {
        unsafe extern "C" fn push(components: *mut c_void, offset: u32, size: u32) {
            let component = Component {
                offset: offset as usize,
                size: size as usize,
            };
            // SAFETY: this is the vector borrowed below.
            unsafe { (*components.cast::<Vec<Component>>()).push(component) }
        }

        let nir = self.raw.as_ptr();
        let mut layout = sys::trefoil_arg_type::default();
        let mut components = Vec::<Component>::new();
        let data = ptr::from_mut(&mut components).cast();
        // SAFETY: the call only reads the shader, and calls back before it returns.
        let found = unsafe {
            sys::trefoil_nir_describe_arg(nir, index as u32, &mut layout, Some(push), data)
        };
        found.then_some((layout, components))
    }

    /// Takes a kernel that was just translated for `target` to what [`Self::finalize`] wants.
    pub fn compile(
        mut self,
        target: &Target,
        signature: &Arc<Signature>,
        variant: &Variant,
        dump: Option<&Dump>,
    ) -> Result<Shader, String> {
        request::check_variant(variant, target)?;
        request::check_signature(signature, &self, target)?;
        self.dump(dump, DumpStage::Translated);

        let mut lowered = self.lower(target, signature, variant)?;
        self.dump(dump, DumpStage::Lowered);

        let layout = inputs::lay_out(
            signature,
            variant.abi,
            &mut lowered.inputs,
            &lowered.bindings,
        );
        let code = self.finish(target, signature, &lowered, &layout)?;

        Ok(Shader {
            signature: signature.clone(),
            layout,
            shared_size: lowered.shared_size,
            constant_data: lowered.constant_data,
            printf_formats: lowered.printf_formats,
            code,
        })
    }

    /// Takes the code that [`Self::compile`] gave to what `create_compute_state` wants. This calls
    /// the driver, so it is done in the application's process.
    pub fn finalize(target: &Target, code: &[u8], dump: Option<&Dump>) -> PipeResult<Vec<u8>> {
        let mut nir = Self::deserialize(&target.screen, code)?;
        let raw = nir.raw.as_ptr();
        // SAFETY: the shader is ours, and was made for this target.
        target.for_nir(|target| unsafe { sys::trefoil_nir_finalize(raw, target) });
        nir.dump(dump, DumpStage::Final);
        // SAFETY: as above.
        unsafe { shader::serialize(&target.screen, raw) }
    }

    fn dump(&mut self, dump: Option<&Dump>, stage: DumpStage) {
        if let Some(dump) = dump {
            dump.stage(stage, || self.print());
        }
    }

    fn lower(
        &mut self,
        target: &Target,
        signature: &Signature,
        variant: &Variant,
    ) -> Result<Lowered, String> {
        let local_align: Vec<u32> = signature
            .args
            .iter()
            .map(|arg| match arg.kind {
                // With no alignment given, it is placed so as to suit any scalar that fits.
                ArgKind::Local { align } => align.unwrap_or(size_of::<u64>() as u32),
                _ => 0,
            })
            .collect();
        let options = sys::trefoil_lower_options {
            num_args: local_align.len() as u32,
            local_align: local_align.as_ptr(),
            generic_pointers: self.generic_pointers,
            block: match variant.launches {
                Launches::PlainBlock(block) => block,
                _ => [0; 3],
            },
            fixed_block: match variant.launches {
                Launches::Block(block) => block,
                _ => [0; 3],
            },
            non_uniform: variant.launches == Launches::NonUniform,
        };

        let mut lowered = sys::trefoil_lowered::default();
        clang::logged(|logger| {
            // SAFETY: the shader is ours, and was made for this target. The call refuses a shader
            // with more arguments than `local_align` has.
            let succeeded = target.for_nir(|target| unsafe {
                sys::trefoil_nir_lower(self.raw.as_ptr(), target, &options, &mut lowered, logger)
            });
            succeeded.then_some(())
        })?;
        // SAFETY: that call has just filled it.
        Ok(unsafe { Lowered::copy(&lowered) })
    }

    fn finish(
        &mut self,
        target: &Target,
        signature: &Signature,
        lowered: &Lowered,
        layout: &Layout,
    ) -> Result<Vec<u8>, String> {
        let globals = inputs::global_numbers(signature, layout);
        let num_globals = globals.len() as u32;
        if num_globals > target.facts.max_globals {
            return Err(format!(
                "it needs {num_globals} shader buffers, one for each pointer in its input blob, and \
                 the driver has {}\n",
                target.facts.max_globals
            ));
        }

        let nir = self.raw.as_ptr();
        let blob = sys::trefoil_blob_layout {
            inputs: lowered.inputs.as_ptr(),
            globals: globals.as_ptr(),
            num_globals,
            size: layout.size as u32,
            narrowest_load: layout.abi.narrowest_load as u32,
            swap_bytes: layout.abi.byte_order != ByteOrder::HOST,
        };
        // SAFETY: the shader is ours, and lowering it gave an entry for each of its inputs.
        target.for_nir(|target| unsafe { sys::trefoil_nir_finish(nir, target, &blob) });

        // SAFETY: the shader is alive, and was made for this target.
        unsafe { shader::serialize(&target.screen, nir) }.map_err(|error| format!("{error}\n"))
    }
}
