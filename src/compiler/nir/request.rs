//! Checking what [`Compiler::lower`] is asked for. Safe code can pass it any signature and any
//! variant, and the passes size their arrays and loads by them.

use mesa_sys as sys;

use super::Nir;
use crate::compiler::target::Target;
use crate::pipe::*;

pub(super) fn check_variant(variant: &Variant, target: &Target) -> Result<(), String> {
    let abi = &variant.abi;
    if abi.address_bits != target.facts.address_bits
        || !matches!(abi.narrowest_load, 1 | 4)
        || abi.constant_slots
        || abi.binding_indices
    {
        return Err(format!("this device cannot have the ABI {abi:?}\n"));
    }

    if let Some(block) = variant.block() {
        let fits = |&size: &u32| (1..=u16::MAX.into()).contains(&size);
        let invocations = || block.iter().map(|&size| u64::from(size)).product::<u64>();
        if !block.iter().all(fits) || invocations() > i32::MAX as u64 {
            return Err(format!("{block:?} cannot be the size of a workgroup\n"));
        }
    }
    Ok(())
}

/// `nir` is freshly translated.
pub(super) fn check_signature(
    signature: &Signature,
    nir: &Nir,
    target: &Target,
) -> Result<(), String> {
    let name = &signature.name;
    let count = signature.args.len();
    if nir.arg_type(count).is_some() {
        return Err(format!("kernel {name} has more than {count} arguments\n"));
    }

    for (index, arg) in signature.args.iter().enumerate() {
        let Some((actual, components)) = nir.arg_type(index) else {
            return Err(format!(
                "kernel {name} has {index} arguments, not {count}\n"
            ));
        };
        if !describes(&arg.kind, &actual, &components, target) {
            return Err(format!(
                "argument {index} of kernel {name} is not `{arg}`\n"
            ));
        }
    }
    Ok(())
}

fn describes(
    kind: &ArgKind,
    actual: &sys::trefoil_arg_type,
    components: &[Component],
    target: &Target,
) -> bool {
    let is_image = actual.arg_class >= sys::TREFOIL_CLASS_IMAGE_BUFFER;
    let is_sampler = actual.arg_class == sys::TREFOIL_CLASS_SAMPLER;
    match kind {
        ArgKind::Image { .. } => is_image,
        ArgKind::Sampler => is_sampler,
        ArgKind::Value(value) => {
            !is_image
                && !is_sampler
                && value.size == actual.size as usize
                && value.components == components
        }
        ArgKind::Global | ArgKind::Constant | ArgKind::Local { .. } => {
            actual.arg_class == sys::TREFOIL_CLASS_INTEGER
                && actual.size * 8 == target.facts.address_bits
        }
    }
}
