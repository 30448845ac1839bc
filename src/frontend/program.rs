//! Programs.

use super::context::Context;
use super::device::Device;
use super::ffi::{Created, Notify};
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

fn create(context: Held<Context>, core: Arc<core::Program>) -> Raw {
    Handle::create(Program { core, context })
}

/// The devices that a call lists, or `all` if it lists none.
fn devices_or(
    all: &[Arc<core::Device>],
    num_devices: cl_uint,
    device_list: In<cl_device_id>,
) -> Result<Vec<Arc<core::Device>>> {
    if device_list.optional_list(num_devices, "devices")?.len() == 0 {
        Ok(all.to_vec())
    } else {
        Device::list(num_devices, device_list)
    }
}

/// Builds happen within their call. The callback follows any that began, however it went.
fn notify(program: Raw, pfn_notify: Callback<Notify>, user_data: UserData, result: &Result<()>) {
    use ErrorKind::*;
    if matches!(
        result.as_ref().map_err(Error::kind),
        Ok(()) | Err(BuildProgramFailure | CompileProgramFailure | LinkProgramFailure)
    ) {
        pfn_notify.bind(program, user_data)();
    }
}

pub(super) fn clCreateProgramWithSource(
    context: Ref<Context>,
    count: cl_uint,
    strings: Out<*const c_char>,
    lengths: In<usize>,
) -> Result<Raw> {
    const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
    let mut lengths = lengths.iter(count as usize);
    let mut text = Vec::new();
    for (index, string) in strings.as_input().list(count, "strings")?.enumerate() {
        ensure!(!string.is_null(), InvalidValue, "string {index} is null");
        let mut bytes = match lengths.next() {
            None | Some(0) => string.c_str().unwrap_or_default().to_bytes(),
            Some(length) => string.bytes(length, "string")?,
        };
        // Each string may be a file of its own, and clang accepts a byte-order mark only at the
        // very start.
        if index > 0 {
            bytes = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(bytes);
        }
        // A length may count the NUL, or the whole of a buffer that holds a shorter string.
        text.extend(bytes.iter().take_while(|&&byte| byte != 0));
    }
    let core = core::Program::from_source(&context.core, &text);
    Ok(create(context.hold(), core))
}

pub(super) fn clCreateProgramWithIL(
    context: Ref<Context>,
    il: In<c_void>,
    length: usize,
) -> Result<Raw> {
    let core = core::Program::from_il(&context.core, il.bytes(length, "module")?)?;
    Ok(create(context.hold(), core))
}

fn decode_binary(device: &core::Device, binary: In<u8>, length: usize) -> Result<Binary> {
    ensure!(
        !binary.is_null() && length != 0,
        InvalidValue,
        "the binary for {} is null or empty",
        device.caps.name
    );
    let bytes = binary.bytes(length, "binary")?;
    Binary::decode(bytes, device.caps.abi.address_bits)
}

pub(super) fn clCreateProgramWithBinary(
    context: Ref<Context>,
    num_devices: cl_uint,
    device_list: In<cl_device_id>,
    lengths: In<usize>,
    binaries: Out<*const u8>,
    binary_status: Out<cl_int>,
) -> Result<Raw> {
    let devices = Device::list(num_devices, device_list)?;
    context.check_has_devices(&devices)?;
    ensure!(
        devices.len() == num_devices as usize,
        InvalidDevice,
        "a device is listed twice"
    );
    let lengths = lengths.list(num_devices, "lengths")?;
    let binaries = binaries.as_input().list(num_devices, "binaries")?;

    // Every binary gets its status, even after a bad one.
    let mut results = Vec::new();
    for (device, (binary, length)) in devices.iter().zip(binaries.zip(lengths)) {
        results.push(decode_binary(device, binary, length));
    }
    let statuses = results.iter().map(|result| match result {
        Ok(_) => CL_SUCCESS,
        Err(error) => error.kind() as cl_int,
    });
    binary_status.write_list(devices.len(), statuses);

    let binaries = results.into_iter().collect::<Result<_>>()?;
    let core = core::Program::from_binaries(&context.core, &devices, binaries);
    Ok(create(context.hold(), core))
}

pub(super) fn clRetainProgram(program: Ref<Program>) -> Result<()> {
    program.retain()
}

pub(super) fn clReleaseProgram(program: Release<Program>) -> Result<()> {
    program.release()
}

pub(super) fn clSetProgramSpecializationConstant(
    program: Ref<Program>,
    spec_id: cl_uint,
    spec_size: usize,
    spec_value: In<c_void>,
) -> Result<()> {
    // A bad id is the first thing to report, so a bad value is left for core to refuse as empty.
    let value = spec_value.bytes(spec_size, "value").unwrap_or_default();
    program.core.specialize(spec_id, value)
}

pub(super) fn clBuildProgram(
    program: &Held<Program>,
    num_devices: cl_uint,
    device_list: In<cl_device_id>,
    options: In<c_char>,
    pfn_notify: Callback<Notify>,
    user_data: UserData,
) -> Result<()> {
    pfn_notify.optional(user_data)?;
    let devices = devices_or(&program.core.devices, num_devices, device_list)?;
    let result = program.core.build(&devices, &options.text());
    notify(program.raw(), pfn_notify, user_data, &result);
    result
}

pub(super) fn clCompileProgram(
    program: &Held<Program>,
    num_devices: cl_uint,
    device_list: In<cl_device_id>,
    options: In<c_char>,
    num_input_headers: cl_uint,
    input_headers: In<cl_program>,
    header_include_names: Out<*const c_char>,
    pfn_notify: Callback<Notify>,
    user_data: UserData,
) -> Result<()> {
    pfn_notify.optional(user_data)?;
    let names = header_include_names
        .as_input()
        .optional_list(num_input_headers, "header names")?;
    let handles = input_headers.optional_list(num_input_headers, "headers")?;
    let mut headers: Vec<(String, Arc<[u8]>)> = Vec::new();
    for (handle, name) in handles.zip(names) {
        let header = handle.check::<Program>()?;
        let context = &program.core.context;
        context.check_owns(&header.core.context, "a header")?;
        let name = name.text();
        let Origin::Source(text) = &header.core.origin else {
            bail!(InvalidOperation, "header {name} has no source")
        };
        // Of two with one name, the first counts.
        if !headers.iter().any(|(earlier, _)| *earlier == name) {
            headers.push((name, text.clone()));
        }
    }

    let devices = devices_or(&program.core.devices, num_devices, device_list)?;
    let result = program.core.compile(&devices, &options.text(), &headers);
    notify(program.raw(), pfn_notify, user_data, &result);
    result
}

pub(super) fn clLinkProgram(
    context: &Held<Context>,
    num_devices: cl_uint,
    device_list: In<cl_device_id>,
    options: In<c_char>,
    num_input_programs: cl_uint,
    input_programs: In<cl_program>,
    pfn_notify: Callback<Notify>,
    user_data: UserData,
) -> Result<Created> {
    pfn_notify.optional(user_data)?;
    let devices = devices_or(&context.core.devices, num_devices, device_list)?;
    context.check_has_devices(&devices)?;
    let mut inputs = Vec::new();
    for handle in input_programs.list(num_input_programs, "programs")? {
        let input = handle.check::<Program>()?.core.clone();
        context.core.check_owns(&input.context, "a program")?;
        inputs.push(input);
    }

    let (linked, result) = core::Program::link(&context.core, &devices, &options.text(), &inputs)?;
    let program = create(context.clone(), linked);
    notify(program, pfn_notify, user_data, &result);
    Ok(Created {
        object: program,
        failure: result.err().map(|error| (error, context.core.clone())),
    })
}

/// The program's binary for each of its devices, which is empty if there is none.
fn encode_binaries(program: &core::Program) -> Result<Vec<Vec<u8>>> {
    let mut binaries = Vec::new();
    for device in &program.devices {
        binaries.push(match program.build_on(device)?.binary {
            Some(binary) => binary.encode(device.caps.abi.address_bits),
            None => Vec::new(),
        });
    }
    Ok(binaries)
}

/// Answers `CL_PROGRAM_BINARIES`, for which the application fills `param_value` with pointers.
fn reply_with_binaries(
    program: &core::Program,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let binaries = encode_binaries(program)?;
    let size = binaries.len() * size_of::<*mut u8>();
    ensure!(
        param_value.is_null() || param_value_size >= size,
        InvalidValue,
        "the pointers take {size} bytes, and there is room for {param_value_size}"
    );
    let pointers = param_value.as_input().cast::<*mut u8>();
    for (pointer, binary) in pointers.iter(binaries.len()).zip(binaries) {
        pointer.write_list(binary.len(), binary);
    }
    param_value_size_ret.write(size);
    Ok(())
}

pub(super) fn clGetProgramInfo(
    program: Ref<Program>,
    param_name: cl_program_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let core = &program.core;
    let answer = match param_name {
        CL_PROGRAM_BINARIES => {
            return reply_with_binaries(core, param_value_size, param_value, param_value_size_ret)
        }
        CL_PROGRAM_BINARY_SIZES => {
            let sizes: Vec<usize> = encode_binaries(core)?.iter().map(Vec::len).collect();
            Answer::list(&sizes)
        }
        CL_PROGRAM_CONTEXT => Answer::handle(program.context.raw()),
        CL_PROGRAM_DEVICES => Platform::get().answer_devices(&core.devices),
        CL_PROGRAM_IL => match &core.origin {
            Origin::Il(spirv, _) => Answer::list(spirv.words()),
            _ => Answer::list::<u8>(&[]),
        },
        CL_PROGRAM_KERNEL_NAMES => Answer::text(core.kernel_names()?.join(";")),
        CL_PROGRAM_NUM_DEVICES => Answer::uint(core.devices.len() as u32),
        CL_PROGRAM_NUM_KERNELS => Answer::size(core.kernel_names()?.len()),
        CL_PROGRAM_REFERENCE_COUNT => Answer::uint(program.references()),
        CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT | CL_PROGRAM_SCOPE_GLOBAL_DTORS_PRESENT => {
            Answer::flag(false)
        }
        CL_PROGRAM_SOURCE => match &core.origin {
            Origin::Source(text) => Answer::text(text),
            _ => Answer::text(""),
        },
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}

pub(super) fn clGetProgramBuildInfo(
    program: Ref<Program>,
    device: Ref<Device>,
    param_name: cl_program_build_info,
    param_value_size: usize,
    param_value: Out<c_void>,
    param_value_size_ret: Out<usize>,
) -> Result<()> {
    let build = program.core.build_on(&device.core)?;
    let answer = match param_name {
        CL_PROGRAM_BINARY_TYPE => Answer::uint(match build.binary {
            Some(binary) => binary.kind as u32,
            None => CL_PROGRAM_BINARY_TYPE_NONE,
        }),
        CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE => Answer::size(build.globals_size()),
        CL_PROGRAM_BUILD_LOG => Answer::text(build.log),
        CL_PROGRAM_BUILD_OPTIONS => Answer::text(build.options),
        CL_PROGRAM_BUILD_STATUS => Answer::int(match build.status {
            BuildStatus::Success => CL_BUILD_SUCCESS,
            BuildStatus::None => CL_BUILD_NONE,
            BuildStatus::Error => CL_BUILD_ERROR,
            BuildStatus::InProgress => CL_BUILD_IN_PROGRESS,
        }),
        _ => return Err(unknown_query(param_name)),
    };
    answer.reply(param_value_size, param_value, param_value_size_ret)
}
