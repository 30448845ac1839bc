//! An owned NIR shader, and the steps of `include/trefoil/nir.h` on it.

use std::ffi::{c_void, CString};
use std::ptr;
use std::ptr::NonNull;
use std::sync::Arc;

use mesa_sys as sys;

use crate::compiler::cache::DiskCache;
use crate::compiler::clang;
use crate::compiler::dump::Dump;
use crate::pipe::mesa::quirks::Quirks;
use crate::pipe::mesa::screen::RawScreen;
use crate::pipe::mesa::{slice, string};
use crate::pipe::*;
use crate::settings::DumpStage;

/// # Invariants
///
/// It owns the shader, which was made with the NIR options of `screen`.
pub(super) struct Nir {
    raw: NonNull<sys::nir_shader>,
    screen: Arc<RawScreen>,
    /// Whether it was translated from a module with generic pointers.
    generic_pointers: bool,
}

// SAFETY: a shader and its ralloc tree may move between threads as a whole.
unsafe impl Send for Nir {}
// SAFETY: the methods that take `&self` only read the shader.
unsafe impl Sync for Nir {}

impl Drop for Nir {
    fn drop(&mut self) {
        // SAFETY: by the invariant nothing else frees it.
        unsafe { sys::ralloc_free(self.raw.as_ptr().cast()) }
    }
}

impl Nir {
    fn adopt(screen: &Arc<RawScreen>, raw: *mut sys::nir_shader) -> Option<Self> {
        Some(Self {
            raw: NonNull::new(raw)?,
            screen: screen.clone(),
            generic_pointers: false,
        })
    }

    pub fn needs_libclc(spirv: &Spirv) -> bool {
        // SAFETY: it only reads the module.
        unsafe { sys::trefoil_spirv_needs_libclc(&clang::binary(spirv)) }
    }

    pub fn libclc(screen: &Arc<RawScreen>, cache: &DiskCache) -> Option<Self> {
        // SAFETY: the cache is null or alive.
        Self::adopt(screen, unsafe {
            sys::trefoil_nir_load_libclc(screen.as_ptr(), cache.as_ptr())
        })
    }

    pub fn translate(
        screen: &Arc<RawScreen>,
        spirv: &Spirv,
        kernel: &str,
        libclc: Option<&Self>,
    ) -> Result<Self, String> {
        let (name, binary) = (
            CString::new(kernel).unwrap_or_default(),
            clang::binary(spirv),
        );
        let libclc = libclc.map_or(ptr::null(), |libclc| libclc.raw.as_ptr().cast_const());
        let generic_pointers =
            spirv.has_capability(crate::spirv::numbers::CAPABILITY_GENERIC_POINTER);
        let mut nir = clang::logged(|logger| {
            // SAFETY: every argument outlives the call, and libclc is only read.
            Self::adopt(screen, unsafe {
                sys::trefoil_nir_translate(
                    screen.as_ptr(),
                    &binary,
                    name.as_ptr(),
                    generic_pointers,
                    libclc,
                    logger,
                )
            })
        })?;
        nir.generic_pointers = generic_pointers;
        Ok(nir)
    }

    pub fn deserialize(screen: &Arc<RawScreen>, code: &[u8]) -> Option<Self> {
        Self::adopt(
            screen,
            crate::pipe::mesa::shader::deserialize(screen, code, 0)?.as_ptr(),
        )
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

    pub fn arg_type(&self, index: usize) -> Option<(sys::trefoil_arg_type, Vec<Component>)> {
        unsafe extern "C" fn push(components: *mut c_void, offset: u32, size: u32) {
            let component = Component {
                offset: offset as usize,
                size: size as usize,
            };
            // SAFETY: this is the vector borrowed below.
            unsafe { (*components.cast::<Vec<Component>>()).push(component) }
        }
        let (mut layout, mut components) =
            (sys::trefoil_arg_type::default(), Vec::<Component>::new());
        let data = ptr::from_mut(&mut components).cast();
        // SAFETY: it only reads the shader, and calls back before it returns.
        let found = unsafe {
            sys::trefoil_nir_describe_arg(
                self.raw.as_ptr(),
                index as u32,
                &mut layout,
                Some(push),
                data,
            )
        };
        found.then_some((layout, components))
    }

    /// Takes a freshly translated kernel all the way to what `create_compute_state` wants.
    pub fn compile(
        mut self,
        signature: &Arc<Signature>,
        variant: &Variant,
        quirks: Quirks,
        dump: Option<&Dump<'_>>,
    ) -> Result<Shader, String> {
        let (nir, screen, generic_pointers) = (
            self.raw.as_ptr(),
            self.screen.as_ptr(),
            self.generic_pointers,
        );
        let is_local: Vec<bool> = signature
            .args
            .iter()
            .map(|arg| matches!(arg.kind, ArgKind::Local { .. }))
            .collect();
        let mut reached = |stage| {
            dump.iter()
                .for_each(|dump| dump.stage(stage, || self.print()))
        };
        reached(DumpStage::Translated);
        let options = sys::trefoil_lower_options {
            num_args: signature.args.len() as u32,
            is_local: is_local.as_ptr(),
            generic_pointers,
            block: variant.block.unwrap_or_default(),
            non_uniform: variant.non_uniform,
            exact_fdiv: quirks.software,
            printf_buffer_size: Shader::PRINTF_BUFFER_SIZE,
        };
        let mut lowered = sys::trefoil_lowered::default();
        clang::logged(|logger| {
            // SAFETY: the shader is ours, and was made for this screen. `is_local` has every argument.
            unsafe { sys::trefoil_nir_lower(nir, screen, &options, &mut lowered, logger) }
                .then_some(())
        })?;

        // SAFETY: the arrays belong to the shader, and are copied before anything else touches it.
        let (mut inputs, bindings, constant_data, printf_formats) = unsafe {
            let formats = slice(lowered.printf_formats, lowered.num_printf_formats as usize)
                .iter()
                .map(|format| PrintfFormat {
                    strings: slice(format.strings.cast(), format.strings_size as usize).to_vec(),
                    arg_sizes: slice(format.arg_sizes, format.num_args as usize)
                        .iter()
                        .map(|&size| size as usize)
                        .collect(),
                });
            (
                slice(lowered.inputs, lowered.num_inputs as usize).to_vec(),
                slice(lowered.bindings, lowered.num_bindings as usize).to_vec(),
                slice(lowered.constant_data, lowered.constant_data_size as usize).to_vec(),
                formats.collect(),
            )
        };

        reached(DumpStage::Lowered);

        let layout = Layout::new(signature, variant.abi, usage(signature, &inputs, &bindings));
        for slot in &layout.slots {
            let input = &mut inputs[input_number(slot.input)];
            input.offset = slot.offset as u32;
            input.extended = matches!(slot.encoding, Encoding::Extended(_));
        }
        // SAFETY: a screen's caps do not change.
        let subgroup_size = unsafe { (*screen).compute_caps.subgroup_sizes };
        let options = sys::trefoil_finish_options {
            inputs: inputs.as_ptr(),
            blob_size: layout.size as u32,
            narrowest_load: variant.abi.narrowest_load as u32,
            swap_bytes: variant.abi.byte_order != ByteOrder::HOST,
            serial_lanes: if quirks.serial_subgroups {
                subgroup_size
            } else {
                0
            },
            widen_global_access: quirks.gathers_components,
            guard_uniform_loads: quirks.unmasked_uniform_loads,
            hide_double_zeros: quirks.mistypes_double_zeros,
            lower_double_rounding: quirks.misrounds_doubles,
        };
        let mut size = 0;
        // SAFETY: there is an entry for every input. The result is `size` bytes from malloc.
        let code = unsafe {
            let data = NonNull::new(sys::trefoil_nir_finish(nir, screen, &options, &mut size))
                .ok_or("out of memory\n")?;
            let code = slice(data.as_ptr().cast(), size).to_vec();
            libc::free(data.as_ptr());
            code
        };
        reached(DumpStage::Final);
        Ok(Shader {
            signature: signature.clone(),
            layout,
            shared_size: lowered.shared_size,
            constant_data,
            printf_formats,
            code,
        })
    }
}

fn input_number(input: Input) -> usize {
    let of_arg = |index: usize, which: u32| {
        sys::TREFOIL_FIRST_ARG_INPUT + index as u32 * sys::TREFOIL_INPUTS_PER_ARG + which
    };
    let number = match input {
        Input::WorkDim => sys::TREFOIL_INPUT_WORK_DIM,
        Input::GlobalOffset => sys::TREFOIL_INPUT_GLOBAL_OFFSET,
        Input::GroupOffset => sys::TREFOIL_INPUT_GROUP_OFFSET,
        Input::GroupCount => sys::TREFOIL_INPUT_GROUP_COUNT,
        Input::GlobalSize => sys::TREFOIL_INPUT_GLOBAL_SIZE,
        Input::EnqueuedBlock => sys::TREFOIL_INPUT_ENQUEUED_BLOCK,
        Input::ProgramGlobals => sys::TREFOIL_INPUT_PROGRAM_GLOBALS,
        Input::ConstantData => sys::TREFOIL_INPUT_CONSTANT_DATA,
        Input::PrintfBuffer => sys::TREFOIL_INPUT_PRINTF_BUFFER,
        Input::Arg(index) => of_arg(index, sys::TREFOIL_ARG_VALUE),
        Input::ImageFormat(index) => of_arg(index, sys::TREFOIL_ARG_IMAGE_FORMAT),
        Input::ImageOrder(index) => of_arg(index, sys::TREFOIL_ARG_IMAGE_ORDER),
        Input::ImageSize(_) => unreachable!("the NIR never reads {input:?}"),
    };
    number as usize
}

fn usage(
    signature: &Signature,
    inputs: &[sys::trefoil_input],
    bindings: &[sys::trefoil_binding],
) -> Usage {
    use Input::*;
    let args = 0..signature.args.len();
    let hidden = [
        WorkDim,
        GlobalOffset,
        GroupOffset,
        GroupCount,
        GlobalSize,
        EnqueuedBlock,
        ConstantData,
        ProgramGlobals,
        PrintfBuffer,
    ];
    let of_images = args
        .clone()
        .flat_map(|index| [ImageFormat(index), ImageOrder(index)]);
    let all = args.clone().map(Arg).chain(hidden).chain(of_images);
    let mut usage = Usage {
        inputs: all
            .filter(|&input| inputs[input_number(input)].read)
            .collect(),
        unwritten: args
            .filter(|&index| !inputs[input_number(Arg(index))].written)
            .collect(),
        ..Usage::default()
    };
    for binding in bindings {
        let arg = binding.arg as usize;
        match binding.kind {
            sys::TREFOIL_BINDING_SAMPLER_VIEW => usage.sampler_views.push(arg),
            sys::TREFOIL_BINDING_IMAGE => usage.images.push(arg),
            sys::TREFOIL_BINDING_SAMPLER => usage.samplers.push(SamplerSource::Arg(arg)),
            _ => usage
                .samplers
                .push(SamplerSource::Inline(inline_sampler(binding))),
        }
    }
    usage
}

fn inline_sampler(binding: &sys::trefoil_binding) -> Sampler {
    use Addressing::*;
    let modes = [None, ClampToEdge, Clamp, Repeat, MirroredRepeat];
    let addressing = modes
        .get(binding.addressing_mode as usize)
        .copied()
        .unwrap_or(None);
    Sampler {
        normalized: binding.normalized,
        addressing,
        linear: binding.linear,
    }
}
