//! Programs.

use super::border::Created;
use super::context::Context;
use super::device::Device;
use super::handle::counted;
use super::param::Notify;
use super::platform::Platform;
use super::prelude::*;
use crate::core::{Binary, BuildStatus, Origin};

pub(super) struct Program {
    pub core: Arc<core::Program>,
    pub context: Held<Context>,
}

impl Object for Program {
    const NAME: &'static str = "cl_program";
    const INVALID: ErrorKind = ErrorKind::InvalidProgram;

    fn context(&self) -> Option<&Arc<core::Context>> {
        Some(&self.context.core)
    }
}

counted!(Program, clRetainProgram, clReleaseProgram);

fn create(context: Ref<Context>, core: Arc<core::Program>) -> Raw {
    Handle::create(Program {
        core,
        context: context.hold(),
    })
}

/// The devices that a call lists, or `all` if it lists none.
fn chosen(
    count: cl_uint,
    list: In<cl_device_id>,
    all: &[Arc<core::Device>],
) -> Result<Vec<Arc<core::Device>>> {
    match list.optional_list(count, "devices")? {
        [] => Ok(all.to_vec()),
        handles => Device::list(handles),
    }
}

/// Builds happen within their call. The callback follows any that began, however it went.
fn notify(program: Raw, callback: Callback<Notify>, data: UserData, result: &Result<()>) {
    use ErrorKind::*;
    if matches!(
        result.as_ref().map_err(crate::Error::kind),
        Ok(()) | Err(BuildProgramFailure | CompileProgramFailure | LinkProgramFailure)
    ) {
        callback.bind(program, data)();
    }
}

pub(super) fn clCreateProgramWithSource(
    context: Ref<Context>,
    count: cl_uint,
    strings: Out<*const c_char>,
    lengths: In<usize>,
) -> Result<Raw> {
    let (lengths, mut text) = (lengths.slice(count as usize), Vec::new());
    for (index, string) in strings.input().pointers(count, "strings")?.enumerate() {
        let bytes = match lengths.map_or(0, |lengths| lengths[index]) {
            0 => string.c_str().map(|string| string.to_bytes()),
            length => string.cast().slice(length),
        };
        let Some(bytes) = bytes else {
            bail!(InvalidValue, "string {index} is null")
        };
        // Each string may be a file of its own, and clang takes a byte-order mark only at the very start.
        let bytes = bytes
            .strip_prefix("\u{feff}".as_bytes())
            .filter(|_| index > 0)
            .unwrap_or(bytes);
        // A length may count the NUL, or the whole of a buffer that holds a shorter string.
        text.extend(bytes.iter().take_while(|&&byte| byte != 0));
    }
    Ok(create(
        context,
        core::Program::from_source(&context.core, &text),
    ))
}

pub(super) fn clCreateProgramWithIL(
    context: Ref<Context>,
    il: In<c_void>,
    length: usize,
) -> Result<Raw> {
    let Some(bytes) = il.cast().slice(length) else {
        bail!(InvalidValue, "the module is null")
    };
    Ok(create(
        context,
        core::Program::from_il(&context.core, bytes)?,
    ))
}

pub(super) fn clCreateProgramWithBinary(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<cl_device_id>,
    lengths: In<usize>,
    binaries: Out<*const u8>,
    statuses: Out<cl_int>,
) -> Result<Raw> {
    let devices = context.own_devices(devices.list(count, "devices")?)?;
    ensure!(
        devices.len() == count as usize,
        InvalidDevice,
        "a device is listed twice"
    );
    let (lengths, binaries) = (lengths.list(count, "lengths")?, binaries.input());
    let decode = |(index, binary): (usize, In<u8>)| {
        let result = match binary.slice(lengths[index]) {
            Some(bytes) if !bytes.is_empty() => {
                Binary::decode(bytes, devices[index].caps.abi.address_bits)
            }
            _ => Err(crate::Error::new(
                ErrorKind::InvalidValue,
                format!("binary {index} is null or empty"),
            )),
        };
        statuses.write_at(
            index,
            result
                .as_ref()
                .map_or_else(|error| error.kind() as cl_int, |_| CL_SUCCESS),
        );
        result
    };
    // Every binary gets its status, even after a bad one.
    let binaries: Vec<Result<Binary>> = binaries
        .pointers(count, "binaries")?
        .enumerate()
        .map(decode)
        .collect();
    Ok(create(
        context,
        core::Program::from_binaries(
            &context.core,
            &devices,
            binaries.into_iter().collect::<Result<_>>()?,
        ),
    ))
}

pub(super) fn clSetProgramSpecializationConstant(
    program: Ref<Program>,
    id: cl_uint,
    size: usize,
    value: In<c_void>,
) -> Result<()> {
    program
        .core
        .specialize(id, value.cast().slice(size.min(16)).unwrap_or_default())
}

pub(super) fn clBuildProgram(
    program: Ref<Program>,
    count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    callback: Callback<Notify>,
    data: UserData,
) -> Result<()> {
    callback.optional(data)?;
    let result = program.core.build(
        &chosen(count, devices, &program.core.devices)?,
        &options.text(),
    );
    notify(program.raw(), callback, data, &result);
    result
}

pub(super) fn clCompileProgram(
    program: Ref<Program>,
    count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    header_count: cl_uint,
    headers: In<cl_program>,
    header_names: Out<*const c_char>,
    callback: Callback<Notify>,
    data: UserData,
) -> Result<()> {
    callback.optional(data)?;
    let (names, mut named) = (header_names.input(), Vec::<(String, Arc<[u8]>)>::new());
    names.optional_list(header_count, "header names")?;
    let names = names
        .pointers(header_count, "header names")
        .into_iter()
        .flatten();
    for (&header, name) in headers
        .optional_list(header_count, "headers")?
        .iter()
        .zip(names)
    {
        let (header, name) = (Ref::<Program>::new(header)?, name.text());
        let Origin::Source(text) = &header.core.origin else {
            bail!(InvalidOperation, "header {name} has no source")
        };
        // Of two with one name, the first counts.
        if !named.iter().any(|earlier| earlier.0 == name) {
            named.push((name, text.clone()));
        }
    }
    let result = program.core.compile(
        &chosen(count, devices, &program.core.devices)?,
        &options.text(),
        &named,
    );
    notify(program.raw(), callback, data, &result);
    result
}

pub(super) fn clLinkProgram(
    context: Ref<Context>,
    count: cl_uint,
    devices: In<cl_device_id>,
    options: In<c_char>,
    input_count: cl_uint,
    inputs: In<cl_program>,
    callback: Callback<Notify>,
    data: UserData,
) -> Result<Created> {
    callback.optional(data)?;
    let devices = chosen(count, devices, &context.core.devices)?;
    devices
        .iter()
        .try_for_each(|device| context.core.index_of(device).map(drop))?;
    let inputs = inputs
        .list(input_count, "programs")?
        .iter()
        .map(|&input| Ok(Ref::<Program>::new(input)?.core.clone()));
    let (linked, result) = core::Program::link(
        &context.core,
        &devices,
        &options.text(),
        &inputs.collect::<Result<Vec<_>>>()?,
    )?;
    let program = create(context, linked);
    notify(program, callback, data, &result);
    Ok(Created(program, result))
}

pub(super) fn clGetProgramInfo(
    program: Ref<Program>,
    name: cl_program_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let core = &program.core;
    let binary = |device: &Arc<core::Device>| {
        Ok(core
            .build_on(device)?
            .binary
            .map(|binary| binary.encode(device.caps.abi.address_bits))
            .unwrap_or_default())
    };
    let binaries = || {
        core.devices
            .iter()
            .map(binary)
            .collect::<Result<Vec<Vec<u8>>>>()
    };
    let answer = match (name, &core.origin) {
        (CL_PROGRAM_BINARIES, _) => return write_binaries(&binaries()?, room, value, size),
        (CL_PROGRAM_BINARY_SIZES, _) => {
            Answer::list(&binaries()?.iter().map(Vec::len).collect::<Vec<_>>())
        }
        (CL_PROGRAM_CONTEXT, _) => Answer::handle(program.context.raw()),
        (CL_PROGRAM_DEVICES, _) => Answer::handles(
            core.devices
                .iter()
                .map(|device| Platform::get().handle_of(device)),
        ),
        (CL_PROGRAM_IL, Origin::Il(spirv, _)) => Answer::list(spirv.words()),
        (CL_PROGRAM_IL, _) => Answer::list::<u8>(&[]),
        (CL_PROGRAM_KERNEL_NAMES, _) => Answer::text(core.kernel_names()?.join(";")),
        (CL_PROGRAM_NUM_DEVICES, _) => Answer::uint(core.devices.len() as u32),
        (CL_PROGRAM_NUM_KERNELS, _) => Answer::size(core.kernel_names()?.len()),
        (CL_PROGRAM_REFERENCE_COUNT, _) => Answer::uint(program.references()),
        (CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT, _) => {
            Answer::flag(false)
        }
        (CL_PROGRAM_SOURCE, Origin::Source(text)) => Answer::text(text),
        (CL_PROGRAM_SOURCE, _) => Answer::text(""),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}

/// Here `value` is an array of pointers that the application has filled in.
fn write_binaries(
    binaries: &[Vec<u8>],
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let len = binaries.len() * size_of::<Raw>();
    if !value.is_null() {
        ensure!(
            room >= len,
            InvalidValue,
            "the pointers take {len} bytes, and there is room for {room}"
        );
        for (target, binary) in value
            .input()
            .cast::<*const u8>()
            .pointers(binaries.len() as u32, "binaries")?
            .zip(binaries)
        {
            _ = target
                .memory(binary.len())
                .map(|target| target.write(0, binary));
        }
    }
    size.write(len);
    Ok(())
}

pub(super) fn clGetProgramBuildInfo(
    program: Ref<Program>,
    device: Ref<Device>,
    name: cl_program_build_info,
    room: usize,
    value: Out<c_void>,
    size: Out<usize>,
) -> Result<()> {
    let build = program.core.build_on(&device.0)?;
    let answer = match name {
        CL_PROGRAM_BINARY_TYPE => Answer::uint(
            build
                .binary
                .map_or(CL_PROGRAM_BINARY_TYPE_NONE, |binary| binary.kind as u32),
        ),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => {
            let built = build
                .kernels
                .filter(|_| build.status == BuildStatus::Success);
            Answer::size(
                built
                    .and_then(|kernels| Some(kernels.first()?.globals.as_ref()?.size))
                    .unwrap_or(0),
            )
        }
        CL_PROGRAM_BUILD_LOG => Answer::text(build.log),
        CL_PROGRAM_BUILD_OPTIONS => Answer::text(build.options),
        CL_PROGRAM_BUILD_STATUS => Answer::int(build.status as i32),
        _ => return Err(unknown_query(name)),
    };
    answer.reply(room, value, size)
}
