//! Kernel objects: their arguments, and what can be asked about them.

use super::device::Device;
use super::handle::counted;
use super::memory::Mem;
use super::prelude::*;
use super::program::Program;
use super::sampler::Sampler;
use super::svm::check_svm;
use crate::core::{DeviceKernel, Memory, Origin, Value};
use crate::pipe::{Access, ArgKind, Features};

#[derive(Clone)]
pub(super) struct Kernel {
    pub core: core::Kernel,
    program: Held<Program>,
}

impl Object for Kernel {
    const NAME: &'static str = "cl_kernel";
    const INVALID: ErrorKind = ErrorKind::InvalidKernel;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.core.program.context)
    }
}

counted!(Kernel, clRetainKernel, clReleaseKernel);

impl Kernel {
    /// Its code on a device, which may go unnamed if there is only one.
    fn code(&self, device: Option<Ref<Device>>) -> Result<&Arc<DeviceKernel>> {
        let device = match (&device, &self.core.program.devices[..]) {
            (Some(device), _) => &device.0,
            (None, [only]) => only,
            (None, _) => bail!(
                InvalidDevice,
                "the kernel has several devices, so one must be named"
            ),
        };
        self.core
            .code_on(device)
            .map_err(|error| error.with_kind(ErrorKind::InvalidDevice))
    }

    /// The handle that `arg_value` points to, or null.
    fn handle_arg(&self, index: usize, size: usize, value: In<c_void>) -> Result<Raw> {
        self.core.check_arg_size(index, size_of::<Raw>(), size)?;
        Ok(value.cast().read().unwrap_or(std::ptr::null_mut()))
    }

    fn object_arg<T: Object>(&self, index: usize, raw: Raw) -> Result<Ref<T>> {
        Ref::new(raw).map_err(|error| {
            self.core.arg_error(
                error.kind(),
                index,
                format!("takes a {}, but {error}", T::NAME),
            )
        })
    }

    fn buffer_at(&self, address: u64) -> Result<(Arc<Memory>, usize)> {
        let context = &self.core.program.context;
        ensure!(
            context
                .devices
                .iter()
                .any(|device| device.caps.fixed_addresses),
            InvalidOperation,
            "no device has fixed addresses"
        );
        match context.resolve_address(address) {
            Some(found) => Ok(found),
            None => bail!(
                InvalidValue,
                "{address:#x} is in no buffer that was created to have a device address"
            ),
        }
    }
}

pub(super) fn clCreateKernel(program: Ref<Program>, name: In<c_char>) -> Result<Raw> {
    ensure!(!name.is_null(), InvalidValue, "the name is null");
    Ok(Handle::create(Kernel {
        core: program.core.kernel(&name.text())?,
        program: program.hold(),
    }))
}

pub(super) fn clCreateKernelsInProgram(
    program: Ref<Program>,
    room: cl_uint,
    kernels: Out<cl_kernel>,
    count: Out<cl_uint>,
) -> Result<()> {
    // A kernel that differs between devices is left out.
    let made: Vec<_> = program
        .core
        .kernel_names()?
        .iter()
        .filter_map(|name| program.core.kernel(name).ok())
        .collect();
    count.write(made.len() as u32);
    if !kernels.is_null() {
        ensure!(
            made.len() <= room as usize,
            InvalidValue,
            "there are {} kernels, and room for {room}",
            made.len()
        );
        for (index, core) in made.into_iter().enumerate() {
            kernels.write_at(
                index,
                Handle::create(Kernel {
                    core,
                    program: program.hold(),
                }),
            );
        }
    }
    Ok(())
}

pub(super) fn clCloneKernel(kernel: Ref<Kernel>) -> Result<Raw> {
    Ok(Handle::create(Kernel::clone(&kernel)))
}

pub(super) fn clSetKernelArg(
    kernel: Ref<Kernel>,
    index: cl_uint,
    size: usize,
    value: In<c_void>,
) -> Result<()> {
    let (core, index) = (&kernel.core, index as usize);
    let reject = |kind, problem: &str| Err(core.arg_error(kind, index, problem));
    let arg = core.arg(index)?;
    match &arg.kind {
        ArgKind::Local { .. } if value.is_null() => core.set_arg(index, Value::Local(size)),
        ArgKind::Local { .. } => {
            reject(ErrorKind::InvalidArgValue, "takes a size and a null value")
        }
        ArgKind::Global | ArgKind::Constant => {
            let raw = kernel.handle_arg(index, size, value)?;
            if raw.is_null() {
                return core.set_arg(index, Value::Null);
            }
            let buffer = kernel.object_arg::<Mem>(index, raw)?;
            if arg.kind == ArgKind::Global
                && !arg.qualifiers.is_const
                && buffer.check_mutable().is_err()
            {
                return reject(
                    ErrorKind::InvalidArgValue,
                    "is not const, and was given an immutable buffer",
                );
            }
            core.set_arg(index, Value::Memory(&buffer.core, 0))
        }
        ArgKind::Value(_) | ArgKind::Image { .. } if value.is_null() => reject(
            ErrorKind::InvalidArgValue,
            "was given a null pointer for its value",
        ),
        ArgKind::Value(kind) => {
            core.check_arg_size(index, kind.size, size)?;
            core.set_arg(
                index,
                Value::Bytes(value.cast().slice(size).unwrap_or_default()),
            )
        }
        ArgKind::Image { .. } => {
            let image = kernel.object_arg::<Mem>(index, kernel.handle_arg(index, size, value)?)?;
            core.set_arg(index, Value::Memory(&image.core, 0))
        }
        ArgKind::Sampler => {
            match kernel.object_arg::<Sampler>(index, kernel.handle_arg(index, size, value)?)? {
                sampler if Arc::ptr_eq(&sampler.context.core, &core.program.context) => {
                    core.set_arg(index, Value::Sampler(sampler.state))
                }
                _ => reject(
                    ErrorKind::InvalidSampler,
                    "was given a sampler of another context",
                ),
            }
        }
    }
}

pub(super) fn clSetKernelArgSVMPointer(
    kernel: Ref<Kernel>,
    index: cl_uint,
    pointer: In<c_void>,
) -> Result<()> {
    check_svm(&kernel.core.program.context.devices)?;
    kernel.core.set_arg(
        index as usize,
        if pointer.is_null() {
            Value::Null
        } else {
            Value::Svm(pointer.address())
        },
    )
}

pub(super) fn clSetKernelArgDevicePointerEXT(
    kernel: Ref<Kernel>,
    index: cl_uint,
    address: u64,
) -> Result<()> {
    kernel.core.arg(index as usize)?;
    if address == 0 {
        return kernel.core.set_arg(index as usize, Value::Null);
    }
    let (buffer, offset) = kernel.buffer_at(address)?;
    kernel
        .core
        .set_arg(index as usize, Value::Memory(&buffer, offset))
}

pub(super) fn clSetKernelExecInfo(
    kernel: Ref<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: In<c_void>,
) -> Result<()> {
    let check_list = |element: usize| {
        ensure!(
            size % element == 0 && value.is_null() == (size == 0),
            InvalidValue,
            "{size} bytes are not a list of addresses"
        );
        Ok(size / element)
    };
    let devices = &kernel.core.program.context.devices;
    match name {
        // Devices with SVM reach all host memory, whatever is listed.
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM => {
            check_svm(devices)?;
            check_list(size_of::<Raw>())?;
        }
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM
        | CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM_ARM => {
            check_svm(devices)?;
            ensure!(
                size == size_of::<cl_bool>() && !value.is_null(),
                InvalidValue,
                "the value is not a cl_bool"
            );
        }
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => {
            let addresses = value
                .cast::<u64>()
                .slice(check_list(size_of::<u64>())?)
                .unwrap_or_default();
            let buffers = addresses
                .iter()
                .filter(|&&address| address != 0)
                .map(|&address| Ok(kernel.buffer_at(address)?.0));
            kernel
                .core
                .set_indirect(&buffers.collect::<Result<Vec<_>>>()?);
        }
        _ => bail!(
            InvalidValue,
            "{name:#x} is not something that a kernel can be told"
        ),
    }
    Ok(())
}

pub(super) fn clGetKernelInfo(
    kernel: Ref<Kernel>,
    name: cl_kernel_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let signature = &kernel.core.signature;
    let answer = match name {
        CL_KERNEL_ATTRIBUTES => match kernel.core.program.origin {
            Origin::Source(_) | Origin::Link => Answer::text(&signature.attributes),
            Origin::Il(..) | Origin::Binary => Answer::text(""),
        },
        CL_KERNEL_CONTEXT => Answer::handle(kernel.program.context.raw()),
        CL_KERNEL_FUNCTION_NAME => Answer::text(&signature.name),
        CL_KERNEL_NUM_ARGS => Answer::uint(signature.args.len() as u32),
        CL_KERNEL_PROGRAM => Answer::handle(kernel.program.raw()),
        CL_KERNEL_REFERENCE_COUNT => Answer::uint(kernel.references()),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

pub(super) fn clGetKernelArgInfo(
    kernel: Ref<Kernel>,
    index: cl_uint,
    name: cl_kernel_arg_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let arg = kernel.core.arg(index as usize)?;
    let known = |text: &str| {
        ensure!(
            !text.is_empty(),
            KernelArgInfoNotAvailable,
            "the module does not describe argument {index}"
        );
        Ok(Answer::text(text))
    };
    let answer = match name {
        CL_KERNEL_ARG_ACCESS_QUALIFIER => Answer::uint(match arg.kind {
            ArgKind::Image {
                access: Access::Read,
                ..
            } => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ArgKind::Image {
                access: Access::Write,
                ..
            } => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ArgKind::Image {
                access: Access::ReadWrite,
                ..
            } => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => Answer::uint(match arg.kind {
            ArgKind::Global | ArgKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ArgKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgKind::Local { .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
            ArgKind::Value(_) | ArgKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
        }),
        CL_KERNEL_ARG_NAME => known(&arg.name)?,
        CL_KERNEL_ARG_TYPE_NAME => known(&arg.type_name)?,
        CL_KERNEL_ARG_TYPE_QUALIFIER => {
            let qualifiers = [
                (
                    arg.qualifiers.is_const || arg.kind == ArgKind::Constant,
                    CL_KERNEL_ARG_TYPE_CONST,
                ),
                (arg.qualifiers.is_restrict, CL_KERNEL_ARG_TYPE_RESTRICT),
                (arg.qualifiers.is_volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
            ];
            Answer::ulong(
                qualifiers
                    .into_iter()
                    .filter_map(|(has, bit)| has.then_some(u64::from(bit)))
                    .sum(),
            )
        }
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

/// The most items that one of its groups can have.
fn max_items(code: &DeviceKernel) -> Result<usize> {
    let limit = code.limits()?.max_threads as usize;
    Ok(code.signature.required_block.map_or(limit, |block| {
        limit.min(block.iter().map(|&size| size as usize).product())
    }))
}

pub(super) fn clGetKernelWorkGroupInfo(
    kernel: Ref<Kernel>,
    device: Option<Ref<Device>>,
    name: cl_kernel_work_group_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let code = kernel.code(device)?;
    let answer = match name {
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
        CL_KERNEL_WORK_GROUP_SIZE => Answer::size(max_items(code)?),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

pub(super) fn clGetKernelSubGroupInfo(
    kernel: Ref<Kernel>,
    device: Option<Ref<Device>>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: In<c_void>,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    const WORD: usize = size_of::<usize>();
    let code = kernel.code(device)?;
    ensure!(
        code.device().has(Features::SUBGROUPS),
        InvalidOperation,
        "the device has no sub-groups"
    );
    let inputs = |most: usize| match input.cast::<usize>().slice(input_size.min(3 * WORD) / WORD) {
        Some(values) if input_size % WORD == 0 && (1..=most).contains(&(input_size / WORD)) => {
            Ok(values)
        }
        _ => bail!(
            InvalidValue,
            "the input must be 1 to {most} values of size_t"
        ),
    };
    // A group's number of items, and the size of its sub-groups.
    let split = |local: &[usize]| {
        let block = std::array::from_fn(|axis| local.get(axis).map_or(1, |&size| size as u32));
        Ok::<_, crate::Error>((
            local
                .iter()
                .fold(1, |items: usize, &size| items.saturating_mul(size)),
            code.subgroup_size(block)? as usize,
        ))
    };
    let count = |local: &[usize]| split(local).map(|(items, width)| items.div_ceil(width));

    let answer = match name {
        CL_KERNEL_COMPILE_NUM_SUB_GROUPS => Answer::size(0),
        CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL
            if code.device().requirable_subgroup_size().is_some() =>
        {
            Answer::size(
                code.spirv
                    .required_subgroup_size(&code.signature.name)
                    .unwrap_or(0) as usize,
            )
        }
        CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
            let (wanted, limits, mut local) = (inputs(1)?[0], code.limits()?, [0; 3]);
            let widths = (0..32)
                .map(|bit| 1usize << bit)
                .filter(|&width| limits.simd_sizes as usize & width != 0);
            let candidates = match code.signature.required_block {
                Some(block) => vec![block.map(|size| size as usize)],
                None => widths
                    .map(|width| [wanted.saturating_mul(width), 1, 1])
                    .collect(),
            };
            for candidate in candidates
                .into_iter()
                .filter(|candidate| (1..=limits.max_threads as usize).contains(&candidate[0]))
            {
                if count(&candidate)? == wanted {
                    local = candidate;
                }
            }
            Answer::list(
                &local[..if value.is_null() {
                    3
                } else {
                    (room / WORD).clamp(1, 3)
                }],
            )
        }
        CL_KERNEL_MAX_NUM_SUB_GROUPS => Answer::size(count(&[max_items(code)?])?),
        CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => Answer::size(split(inputs(3)?)?.1),
        CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => Answer::size(count(inputs(3)?)?),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}
