//! A kernel's [`Signature`], pieced together from three sources: clc has the names and qualifiers,
//! NIR has the layout of each type and the values of execution modes, and only the SPIR-V itself has signs and alignments.

use std::collections::HashMap;
use std::sync::Arc;

use mesa_sys as sys;

use crate::compiler::clang;
use crate::compiler::nir::Nir;
use crate::compiler::spirv::{host_strings, Slices};
use crate::pipe::mesa::{slice, string};
use crate::pipe::*;
use crate::spirv::{Decoration, Definitions, FunctionParameterAttribute, Op};

/// What a parameter's decorations and type say.
#[derive(Clone, Copy, Default)]
struct Parameter {
    signed: bool,
    align: Option<u32>,
    is_depth_image: bool,
}

fn parameters(spirv: &Spirv, function: u32) -> Vec<Parameter> {
    let definitions = Definitions::new(spirv);
    let mut decorated = HashMap::<u32, Parameter>::new();
    for decorate in spirv.decorations() {
        let parameter = decorated.entry(decorate.target).or_default();
        match (decorate.decoration, decorate.operands) {
            (Decoration::FuncParamAttr, &[attribute]) => {
                parameter.signed |= attribute == FunctionParameterAttribute::Sext as u32;
            }
            (Decoration::Alignment, &[align]) => parameter.align = parameter.align.or(Some(align)),
            _ => {}
        }
    }
    let parameter = |id| {
        let declaration = definitions.type_of(id).and_then(|id| definitions.get(id));
        Parameter {
            is_depth_image: declaration
                .is_some_and(|it| it.op == Op::TypeImage && it.operands.get(3) == Some(&1)),
            ..decorated.get(&id).copied().unwrap_or_default()
        }
    };
    definitions.parameters(function).map(parameter).collect()
}

/// # Invariants
///
/// clc filled `raw`, and `free` is its function that frees that.
struct Parsed {
    raw: sys::clc_parsed_spirv,
    free: unsafe extern "C" fn(*mut sys::clc_parsed_spirv),
}

impl Drop for Parsed {
    fn drop(&mut self) {
        // SAFETY: by the invariant.
        unsafe { (self.free)(&mut self.raw) }
    }
}

pub(super) fn kernels(
    spirv: &Spirv,
    translate: impl Fn(&str) -> Result<Nir, String>,
) -> Result<Vec<Arc<Signature>>, String> {
    let slices = Slices::new(spirv);
    let mut kernels = Vec::new();
    for (name, function) in spirv.entry_points() {
        let slice = slices.kernel_alone(&name);
        let nir = translate(&name)?;
        kernels.push(Arc::new(signature(&slice, function, &nir)?));
    }
    Ok(kernels)
}

/// For a module of one kernel.
fn signature(spirv: &Spirv, function: u32, nir: &Nir) -> Result<Signature, String> {
    let for_clc = host_strings::for_clc(spirv);
    let (parse, free) = (clang::clc!(parse), clang::clc!(free_parsed));
    let parsed = clang::logged(|logger| {
        let mut raw = sys::clc_parsed_spirv::default();
        // SAFETY: the module outlives the call.
        unsafe { parse(&clang::binary(&for_clc), logger, &mut raw) }.then(|| Parsed { raw, free })
    })?;
    let raw = &parsed.raw;
    // SAFETY: `parsed` owns the kernels.
    let [kernel] = (unsafe { slice(raw.kernels, raw.num_kernels as usize) }) else {
        return Err("two kernels have the same name\n".into());
    };
    // SAFETY: `parsed` owns the name.
    let name = unsafe { string(kernel.name) };
    // SAFETY: `parsed` owns the arguments.
    let raw_args = unsafe { slice(kernel.args, kernel.num_args) };

    let parameters = parameters(spirv, function);
    let mut args = Vec::new();
    for (index, arg) in raw_args.iter().enumerate() {
        let parameter = parameters.get(index).copied().unwrap_or_default();
        let Some((layout, components)) = nir.arg_type(index) else {
            return Err(format!("kernel {name} has lost argument {index}\n"));
        };
        let qualifier = |bit: u32| arg.type_qualifier & bit != 0;
        args.push(Arg {
            // SAFETY: `parsed` owns the name.
            name: unsafe { string(arg.name) },
            // SAFETY: `parsed` owns the name.
            type_name: unsafe { string(arg.type_name) },
            qualifiers: Qualifiers {
                is_const: qualifier(sys::CLC_KERNEL_ARG_TYPE_CONST),
                is_restrict: qualifier(sys::CLC_KERNEL_ARG_TYPE_RESTRICT),
                is_volatile: qualifier(sys::CLC_KERNEL_ARG_TYPE_VOLATILE),
            },
            kind: kind(arg, parameter, layout, components),
            is_depth_image: parameter.is_depth_image,
        });
    }
    // clc has only literal sizes, and NIR has only their low 16 bits.
    let modes = nir.execution_modes();
    let sizes = [kernel.local_size, modes.block];
    let unless_zero = |number: u32| (number != 0).then_some(number);
    Ok(Signature {
        name,
        args,
        required_block: sizes.into_iter().find(|size| !size.contains(&0)),
        attributes: attributes(kernel),
        required_subgroup_size: unless_zero(modes.subgroup_size),
        required_subgroups: unless_zero(modes.subgroups),
    })
}

fn kind(
    arg: &sys::clc_kernel_arg,
    parameter: Parameter,
    layout: sys::trefoil_arg_type,
    components: Vec<Component>,
) -> ArgKind {
    let image = |target| {
        let access = match arg.access_qualifier {
            sys::CLC_KERNEL_ARG_ACCESS_READ => Access::Read,
            sys::CLC_KERNEL_ARG_ACCESS_WRITE => Access::Write,
            _ => Access::ReadWrite,
        };
        ArgKind::Image { target, access }
    };
    let value = |class| {
        ArgKind::Value(ValueType {
            class,
            size: layout.size as usize,
            align: layout.align.max(1) as usize,
            components,
        })
    };
    match (layout.arg_class, arg.address_qualifier) {
        (sys::TREFOIL_CLASS_SAMPLER, _) => ArgKind::Sampler,
        (sys::TREFOIL_CLASS_IMAGE_BUFFER, _) => image(Target::Buffer),
        (sys::TREFOIL_CLASS_IMAGE_1D, _) => image(Target::Texture1d),
        (sys::TREFOIL_CLASS_IMAGE_1D_ARRAY, _) => image(Target::Texture1dArray),
        (sys::TREFOIL_CLASS_IMAGE_2D, _) => image(Target::Texture2d),
        (sys::TREFOIL_CLASS_IMAGE_2D_ARRAY, _) => image(Target::Texture2dArray),
        (sys::TREFOIL_CLASS_IMAGE_3D, _) => image(Target::Texture3d),
        (_, sys::CLC_KERNEL_ARG_ADDRESS_GLOBAL) => ArgKind::Global,
        (_, sys::CLC_KERNEL_ARG_ADDRESS_CONSTANT) => ArgKind::Constant,
        (_, sys::CLC_KERNEL_ARG_ADDRESS_LOCAL) => ArgKind::Local {
            align: parameter.align.filter(|a| a.is_power_of_two()),
        },
        (sys::TREFOIL_CLASS_FLOAT, _) => value(ValueClass::Float),
        (sys::TREFOIL_CLASS_STRUCT, _) => value(ValueClass::Struct),
        _ => value(ValueClass::Integer(if parameter.signed {
            Extension::Sign
        } else {
            Extension::Zero
        })),
    }
}

fn attributes(kernel: &sys::clc_kernel_info) -> String {
    const HINT_TYPES: [&str; 7] = [
        "uchar", "ushort", "uint", "ulong", "half", "float", "double",
    ];
    let sizes = [
        ("reqd_work_group_size", kernel.local_size),
        ("work_group_size_hint", kernel.local_size_hint),
    ];
    let sizes = sizes
        .into_iter()
        .filter(|(_, size)| size[0] != 0)
        .map(|(name, [x, y, z])| format!("{name}({x},{y},{z})"));
    let hint = HINT_TYPES
        .get(kernel.vec_hint_type as usize)
        .and_then(|name| match kernel.vec_hint_size {
            0 if kernel.vec_hint_type == 0 => None,
            0 | 1 => Some(format!("vec_type_hint({name})")),
            width => Some(format!("vec_type_hint({name}{width})")),
        });
    sizes.chain(hint).collect::<Vec<_>>().join(" ")
}
