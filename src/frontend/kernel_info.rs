//! Kernel queries.

use super::device::Device;
use super::kernel::Kernel;
use super::prelude::*;
use crate::core::{DeviceKernel, Origin};
use crate::pipe::{Access, Arg, ArgKind, Features};

/// The kernel on a device, which may go unnamed if there is only one.
fn on_device<'a>(kernel: &'a Kernel, device: Option<Ref<Device>>) -> Result<&'a Arc<DeviceKernel>> {
    let device = match (&device, &kernel.core.program.devices[..]) {
        (Some(device), _) => &device.core,
        (None, [only]) => only,
        (None, _) => bail!(
            InvalidDevice,
            "the kernel has several devices, so one must be named"
        ),
    };
    let found = kernel.core.code_on(device);
    found.map_err(|error| error.with_kind(ErrorKind::InvalidDevice))
}

pub(super) fn clGetKernelInfo(
    kernel: Ref<Kernel>,
    param_name: cl_kernel_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let signature = &kernel.core.signature;
    let answer = match param_name {
        CL_KERNEL_ATTRIBUTES => match kernel.core.program.origin {
            Origin::Source(_) | Origin::Link => Answer::text(&signature.attributes),
            Origin::Il(..) | Origin::Binary => Answer::text(""),
        },
        CL_KERNEL_CONTEXT => Answer::handle(kernel.program.context.raw()),
        CL_KERNEL_FUNCTION_NAME => Answer::text(&signature.name),
        CL_KERNEL_NUM_ARGS => Answer::uint(signature.args.len() as u32),
        CL_KERNEL_PROGRAM => Answer::handle(kernel.program.raw()),
        CL_KERNEL_REFERENCE_COUNT => Answer::uint(kernel.references()),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

fn access_qualifier(arg: &Arg) -> cl_kernel_arg_access_qualifier {
    let ArgKind::Image { access, .. } = arg.kind else {
        return CL_KERNEL_ARG_ACCESS_NONE;
    };
    match access {
        Access::Read => CL_KERNEL_ARG_ACCESS_READ_ONLY,
        Access::Write => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
        Access::ReadWrite => CL_KERNEL_ARG_ACCESS_READ_WRITE,
    }
}

fn address_qualifier(arg: &Arg) -> cl_kernel_arg_address_qualifier {
    match arg.kind {
        ArgKind::Global | ArgKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
        ArgKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
        ArgKind::Local { .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
        ArgKind::Value(_) | ArgKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
    }
}

fn type_qualifier(arg: &Arg) -> u64 {
    let mut bits = CL_KERNEL_ARG_TYPE_NONE;
    if arg.qualifiers.is_const || arg.kind == ArgKind::Constant {
        bits |= CL_KERNEL_ARG_TYPE_CONST;
    }
    if arg.qualifiers.is_restrict {
        bits |= CL_KERNEL_ARG_TYPE_RESTRICT;
    }
    if arg.qualifiers.is_volatile {
        bits |= CL_KERNEL_ARG_TYPE_VOLATILE;
    }
    bits.into()
}

pub(super) fn clGetKernelArgInfo(
    kernel: Ref<Kernel>,
    arg_index: cl_uint,
    param_name: cl_kernel_arg_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let arg = kernel.core.arg(arg_index as usize)?;
    let if_known = |text: &str| {
        ensure!(
            !text.is_empty(),
            KernelArgInfoNotAvailable,
            "the module does not describe argument {arg_index}"
        );
        Ok(Answer::text(text))
    };
    let answer = match param_name {
        CL_KERNEL_ARG_ACCESS_QUALIFIER => Answer::uint(access_qualifier(arg)),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => Answer::uint(address_qualifier(arg)),
        CL_KERNEL_ARG_NAME => if_known(&arg.name)?,
        CL_KERNEL_ARG_TYPE_NAME => if_known(&arg.type_name)?,
        CL_KERNEL_ARG_TYPE_QUALIFIER => Answer::ulong(type_qualifier(arg)),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

pub(super) fn clGetKernelWorkGroupInfo(
    kernel: Ref<Kernel>,
    device: Option<Ref<Device>>,
    param_name: cl_kernel_work_group_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let code = on_device(&kernel, device)?;
    let answer = match param_name {
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => {
            Answer::sizes(code.signature.required_block.unwrap_or_default())
        }
        CL_KERNEL_LOCAL_MEM_SIZE => Answer::ulong(kernel.core.local_memory(code)?),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            Answer::size(code.limits()?.preferred_simd_size as usize)
        }
        CL_KERNEL_PRIVATE_MEM_SIZE => Answer::ulong(code.limits()?.private_memory.into()),
        CL_KERNEL_SPILL_MEM_SIZE_INTEL if code.device().requirable_subgroup_size().is_some() => {
            Answer::ulong(code.limits()?.private_memory.into())
        }
        CL_KERNEL_WORK_GROUP_SIZE => Answer::size(code.max_work_group_size()?),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

pub(super) fn clGetKernelSubGroupInfo(
    kernel: Ref<Kernel>,
    device: Option<Ref<Device>>,
    param_name: cl_kernel_sub_group_info,
    input_value_size: usize,
    input_value: In<c_void>,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    const SIZE_T: usize = size_of::<usize>();
    let code = on_device(&kernel, device)?;
    let device = code.device();
    ensure!(
        device.has(Features::SUBGROUPS),
        InvalidOperation,
        "the device has no sub-groups"
    );
    let read_input = |max_count: usize| {
        let count = input_value_size / SIZE_T;
        let is_valid = input_value_size % SIZE_T == 0 && (1..=max_count).contains(&count);
        let sizes = is_valid.then(|| input_value.cast().sizes(count, 1));
        match sizes.flatten() {
            Some(sizes) => Ok(sizes),
            None => bail!(
                InvalidValue,
                "the input must be 1 to {max_count} values of size_t"
            ),
        }
    };

    let answer = match param_name {
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => {
            Answer::size(code.signature.required_subgroups.unwrap_or(0) as usize)
        }
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL if device.requirable_subgroup_size().is_some() => {
            Answer::size(code.signature.required_subgroup_size.unwrap_or(0) as usize)
        }
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let [count, ..] = read_input(1)?;
            let local_size = code.local_size_for_subgroup_count(count)?;
            let work_dim = if param_value.is_null() {
                3
            } else {
                (param_value_size / SIZE_T).clamp(1, 3)
            };
            Answer::list(&local_size.unwrap_or_default()[..work_dim])
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => {
            Answer::size(code.subgroup_count([code.max_work_group_size()?, 1, 1])?)
        }
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => {
            Answer::size(code.max_subgroup_size(read_input(3)?)?)
        }
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Answer::size(code.subgroup_count(read_input(3)?)?),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}
