//! The first device of an OpenCL library, called through its own dispatch table.

use std::collections::HashMap;
use std::ffi::{c_char, c_void, CStr, CString};
use std::ptr::{from_ref, null, null_mut};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;
use trefoil_peer::{Answer, Arg, Image, Launch, Object, Program};

type Result<T> = std::result::Result<T, String>;

fn check(function: &str, code: cl_int) -> Result<()> {
    match code {
        CL_SUCCESS => Ok(()),
        _ => Err(format!("{function} failed with {code}")),
    }
}

/// Takes a function from the table. An older library's table is shorter, so only that slot is read.
macro_rules! function {
    ($table:expr, $name:ident) => {
        (*$table)
            .$name
            .ok_or(concat!("it has no ", stringify!($name)))?
    };
}

/// Calls a function that returns an error code.
macro_rules! call {
    ($table:expr, $name:ident($($argument:expr),*)) => {
        check(stringify!($name), function!($table, $name)($($argument),*))
    };
}

/// Calls a function that returns a new object, and adds its `errcode_ret`.
macro_rules! create {
    ($table:expr, $name:ident($($argument:expr),*)) => {{
        let mut code = CL_SUCCESS;
        let object = function!($table, $name)($($argument,)* &mut code);
        check(stringify!($name), code).map(|()| object)
    }};
}

fn c_string(text: &str) -> Result<CString> {
    CString::new(text).map_err(|_| format!("{text:?} has a NUL in it"))
}

/// A reference to a kernel, a memory object or a sampler, with the function that releases it.
struct Owned(*mut c_void, unsafe extern "C" fn(*mut c_void) -> cl_int);

impl Drop for Owned {
    fn drop(&mut self) {
        // SAFETY: this owns one reference, and has the function for its kind.
        unsafe { (self.1)(self.0) };
    }
}

/// # Invariants
///
/// The library is never unloaded, and these handles are its own and are never released.
pub struct Library {
    table: *const cl_icd_dispatch,
    device: cl_device_id,
    context: cl_context,
    queue: cl_command_queue,
    programs: HashMap<u64, cl_program>,
}

fn first_platform(path: &str) -> Result<cl_platform_id> {
    type Find = unsafe extern "C" fn(*const c_char) -> Option<List>;
    type List = unsafe extern "C" fn(cl_uint, *mut cl_platform_id, *mut cl_uint) -> cl_int;

    // SAFETY: the user named this library to be run, and cl_khr_icd gives these functions' types.
    unsafe {
        let library = libc::dlopen(c_string(path)?.as_ptr(), libc::RTLD_NOW);
        if library.is_null() {
            return Err(CStr::from_ptr(libc::dlerror()).to_string_lossy().into());
        }
        let find = libc::dlsym(library, c"clGetExtensionFunctionAddress".as_ptr());
        let list = std::mem::transmute::<*mut c_void, Option<Find>>(find)
            .and_then(|find| find(c"clIcdGetPlatformIDsKHR".as_ptr()))
            .ok_or_else(|| format!("{path} is not an OpenCL ICD"))?;
        let mut platform = null_mut();
        check("clIcdGetPlatformIDsKHR", list(1, &mut platform, null_mut()))?;
        match platform.is_null() {
            true => Err(format!("{path} has no platform")),
            false => Ok(platform),
        }
    }
}

impl Library {
    pub fn open(path: &str) -> Result<Self> {
        let platform = first_platform(path)?;
        let mut device = null_mut();
        // SAFETY: each object of an ICD starts with its table, and the calls take one device.
        unsafe {
            let table = *platform.cast::<*const cl_icd_dispatch>();
            call! { table, clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &mut device, null_mut()) }?;
            let context = create!(table, clCreateContext(null(), 1, &device, None, null_mut()))?;
            Ok(Self {
                table,
                device,
                context,
                queue: create!(table, clCreateCommandQueue(context, device, 0))?,
                programs: HashMap::new(),
            })
        }
    }

    fn build(&self, program: &Program) -> Result<cl_program> {
        let (table, context, device) = (self.table, self.context, self.device);
        // SAFETY: the handles are valid, and each pointer comes with its length or ends with a NUL.
        unsafe {
            let (program, options) = match program {
                Program::Source { text, options } => {
                    let (mut start, len) = (text.as_ptr().cast(), text.len());
                    let program = create!(
                        table,
                        clCreateProgramWithSource(context, 1, &mut start, &len)
                    );
                    (program?, c_string(options)?)
                }
                Program::Spirv(module) => {
                    let (start, len) = (module.as_ptr().cast(), module.len());
                    let program = create!(table, clCreateProgramWithIL(context, start, len));
                    (program?, CString::default())
                }
            };
            let options = options.as_ptr();
            match call! { table, clBuildProgram(program, 1, &device, options, None, null_mut()) } {
                Ok(()) => Ok(program),
                Err(error) => Err(format!("{error}\n{}", self.build_log(program)?)),
            }
        }
    }

    fn build_log(&self, program: cl_program) -> Result<String> {
        let query = |log: *mut u8, room: usize| {
            let (device, name, mut size) = (self.device, CL_PROGRAM_BUILD_LOG, 0);
            // SAFETY: the handles are valid, and `log` has that much room.
            unsafe {
                call! { self.table,
                    clGetProgramBuildInfo(program, device, name, room, log.cast(), &mut size)
                }
            }
            .map(|()| size)
        };
        let mut log = vec![0; query(null_mut(), 0)?];
        query(log.as_mut_ptr(), log.len())?;
        Ok(String::from_utf8_lossy(&log).trim_end_matches('\0').into())
    }

    /// An image over `buffer`, or else one that starts as a copy of `pixels`.
    fn image(&self, image: &Image, buffer: cl_mem, pixels: Option<&[u8]>) -> Result<Owned> {
        let format = cl_image_format {
            image_channel_order: image.channel_order,
            image_channel_data_type: image.channel_type,
        };
        let desc = cl_image_desc {
            image_type: image.image_type,
            image_width: image.size[0],
            image_height: image.size[1],
            image_depth: image.size[2],
            image_array_size: image.size[2],
            image_row_pitch: image.row_pitch,
            image_slice_pitch: 0,
            num_mip_levels: 0,
            num_samples: 0,
            buffer,
        };
        let flags = image.flags | pixels.map_or(0, |_| CL_MEM_COPY_HOST_PTR);
        let pixels = pixels.map_or(null(), <[u8]>::as_ptr).cast_mut().cast();
        // SAFETY: the command sends all of an image's pixels, and the call only reads them.
        unsafe {
            let image = create! { self.table,
                clCreateImage(self.context, flags, &format, &desc, pixels)
            };
            Ok(Owned(image?, function!(self.table, clReleaseMemObject)))
        }
    }

    fn object(&self, Object { bytes, image, .. }: &Object) -> Result<Owned> {
        if let Some(image) = image {
            return self.image(image, null_mut(), Some(bytes));
        }
        let (start, len) = (bytes.as_ptr().cast_mut().cast(), bytes.len());
        // SAFETY: the call only reads those bytes.
        unsafe {
            let buffer = create! { self.table,
                clCreateBuffer(self.context, CL_MEM_COPY_HOST_PTR, len, start)
            };
            Ok(Owned(buffer?, function!(self.table, clReleaseMemObject)))
        }
    }

    fn sub_buffer(&self, buffer: cl_mem, origin: usize, size: usize) -> Result<Owned> {
        let region = cl_buffer_region { origin, size };
        let (kind, region) = (CL_BUFFER_CREATE_TYPE_REGION, from_ref(&region).cast());
        // SAFETY: that kind of sub-buffer is described by such a region.
        unsafe {
            let part = create!(self.table, clCreateSubBuffer(buffer, 0, kind, region))?;
            Ok(Owned(part, function!(self.table, clReleaseMemObject)))
        }
    }

    fn sampler(&self, normalized: bool, addressing: u32, filter: u32) -> Result<Owned> {
        // SAFETY: the call takes the context and plain values.
        unsafe {
            let sampler = create! { self.table,
                clCreateSampler(self.context, normalized.into(), addressing, filter)
            };
            Ok(Owned(sampler?, function!(self.table, clReleaseSampler)))
        }
    }

    /// Returns what was created for the arguments, which must outlive the launch.
    fn set_args(&self, kernel: &Owned, launch: &Launch, objects: &[Owned]) -> Result<Vec<Owned>> {
        let mut created = Vec::new();
        let mut keep = |object: Owned| {
            let handle = object.0;
            created.push(object);
            handle
        };
        for (index, arg) in (0..).zip(&launch.args) {
            let mut handle = null_mut();
            match *arg {
                Arg::Sampler {
                    normalized,
                    addressing,
                    filter,
                } => handle = keep(self.sampler(normalized, addressing, filter)?),
                Arg::Memory {
                    object,
                    offset,
                    ref view,
                } => {
                    handle = objects[object].0;
                    if offset != 0 {
                        let size = launch.objects[object].bytes.len() - offset;
                        handle = keep(self.sub_buffer(handle, offset, size)?);
                    }
                    if let Some(image) = view {
                        handle = keep(self.image(image, handle, None)?);
                    }
                }
                _ => {}
            }
            let (size, value) = match arg {
                Arg::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
                &Arg::Local(size) => (size, null()),
                _ => (size_of_val(&handle), from_ref(&handle).cast()),
            };
            // SAFETY: `value` is null or has that size. The command has checked the arguments
            // against the kernel's signature.
            unsafe { call!(self.table, clSetKernelArg(kernel.0, index, size, value))? };
        }
        Ok(created)
    }

    fn read_back(&self, memory: &Owned, object: &mut Object) -> Result<()> {
        let (queue, memory) = (self.queue, memory.0);
        let (start, len) = (object.bytes.as_mut_ptr().cast(), object.bytes.len());
        let Some(image) = &object.image else {
            // SAFETY: the read blocks, and has room for `len` bytes.
            return unsafe {
                call! { self.table,
                    clEnqueueReadBuffer(queue, memory, CL_TRUE, 0, len, start, 0, null(), null_mut())
                }
            };
        };
        let mut region = image.size;
        if image.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY {
            region.swap(1, 2);
        }
        // SAFETY: the read blocks, and the object has room for all of its pixels.
        unsafe {
            call! { self.table,
                clEnqueueReadImage(
                    queue, memory, CL_TRUE, [0; 3].as_ptr(), region.as_ptr(), 0, 0, start,
                    0, null(), null_mut()
                )
            }
        }
    }

    pub fn run(&mut self, launch: Launch) -> Answer {
        if let Some(program) = &launch.program {
            let program = self.build(program)?;
            self.programs.insert(launch.program_id, program);
        }
        let program = self.programs.get(&launch.program_id);
        let program = *program.ok_or("the program did not build")?;
        let name = c_string(&launch.kernel)?;
        // SAFETY: the program is valid, and the name ends with a NUL.
        let kernel = unsafe {
            let kernel = create!(self.table, clCreateKernel(program, name.as_ptr()))?;
            Owned(kernel, function!(self.table, clReleaseKernel))
        };
        let objects = launch.objects.iter().map(|object| self.object(object));
        let objects = objects.collect::<Result<Vec<_>>>()?;
        let _created = self.set_args(&kernel, &launch, &objects)?;

        // SAFETY: each array has all three axes. A kernel that is out of bounds can still corrupt
        // this process, which the command reports as a crash of the reference.
        unsafe {
            call! { self.table,
                clEnqueueNDRangeKernel(
                    self.queue, kernel.0, launch.dimensions, launch.offset.as_ptr(),
                    launch.global.as_ptr(), launch.local.as_ptr(), 0, null(), null_mut()
                )
            }?;
            call!(self.table, clFinish(self.queue))?;
        }

        let all = objects.iter().zip(launch.objects);
        all.filter(|(_, object)| object.is_output)
            .map(|(memory, mut object)| self.read_back(memory, &mut object).map(|()| object.bytes))
            .collect()
    }
}
