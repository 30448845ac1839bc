//! Launches through the C entry points. This program is the ICD itself, so that its allocator
//! counts, and calls through the dispatch table as the loader would.

use std::ffi::{c_void, CStr, CString};
use std::ptr::{from_ref, null, null_mut};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::{count_allocations, mesa, BURSTS, ROUNDS};

const DRIVERS: [&str; 2] = ["llvmpipe", "zink"];

trefoil::export_icd!(|_| DRIVERS.map(mesa::screen).into());

const SOURCE: &CStr = c"kernel void add(global int *sum, int amount) { *sum += amount; }";

fn platform() -> cl_platform_id {
    let mut platform = null_mut();
    // SAFETY: the list has one entry, which is the count that is passed.
    unsafe { clIcdGetPlatformIDsKHR(1, &mut platform, null_mut()) };
    platform
}

/// Calls a function of the dispatch table.
macro_rules! call {
    ($name:ident($($argument:expr),*)) => {
        // SAFETY: a handle starts with a pointer to the table, and the callers here follow OpenCL.
        unsafe { (**platform().cast::<*const cl_icd_dispatch>()).$name.unwrap()($($argument),*) }
    };
}

fn function_address(name: &str) -> *mut c_void {
    let name = CString::new(name).unwrap();
    // SAFETY: the name is a C string.
    unsafe { clGetExtensionFunctionAddress(name.as_ptr()) }
}

/// Calls the extension function that has the given type.
macro_rules! extension {
    ($type:ident($($argument:expr),*)) => {{
        let address = function_address(stringify!($type).trim_end_matches("_fn"));
        // SAFETY: the type is Khronos's for that name, and the callers here follow OpenCL.
        unsafe { std::mem::transmute::<*mut c_void, $type>(address).unwrap()($($argument),*) }
    }};
}

#[track_caller]
fn ok(code: cl_int) {
    assert_eq!(code, CL_SUCCESS);
}

pub struct Session {
    context: cl_context,
    queue: cl_command_queue,
    kernel: cl_kernel,
}

impl Session {
    pub fn new(driver: &str) -> Self {
        let mut devices = [null_mut(); 2];
        ok(call!(clGetDeviceIDs(
            platform(),
            CL_DEVICE_TYPE_ALL,
            2,
            devices.as_mut_ptr(),
            null_mut()
        )));
        let device = devices[DRIVERS.iter().position(|&own| own == driver).unwrap()];
        let context = call!(clCreateContext(
            null(),
            1,
            &device,
            None,
            null_mut(),
            null_mut()
        ));
        let queue = call!(clCreateCommandQueue(context, device, 0, null_mut()));
        let mut source = SOURCE.as_ptr();
        let program = call!(clCreateProgramWithSource(
            context,
            1,
            &mut source,
            null(),
            null_mut()
        ));
        ok(call!(clBuildProgram(
            program,
            0,
            null(),
            null(),
            None,
            null_mut()
        )));
        let kernel = call!(clCreateKernel(program, c"add".as_ptr(), null_mut()));
        Self {
            context,
            queue,
            kernel,
        }
    }

    fn new_sum(&self) -> cl_mem {
        let mut zero = 0i32;
        let host_ptr = (&raw mut zero).cast();
        call!(clCreateBuffer(
            self.context,
            CL_MEM_COPY_HOST_PTR,
            4,
            host_ptr,
            null_mut()
        ))
    }

    fn read(&self, sum: cl_mem) -> i32 {
        let mut value = 0i32;
        let ptr = (&raw mut value).cast();
        ok(call!(clEnqueueReadBuffer(
            self.queue,
            sum,
            CL_TRUE,
            0,
            4,
            ptr,
            0,
            null(),
            null_mut()
        )));
        value
    }

    fn set_args(&self, sum: cl_mem, amount: i32) {
        ok(call!(clSetKernelArg(
            self.kernel,
            0,
            size_of::<cl_mem>(),
            from_ref(&sum).cast()
        )));
        ok(call!(clSetKernelArg(
            self.kernel,
            1,
            4,
            from_ref(&amount).cast()
        )));
    }

    /// Counts the allocations of bursts of `enqueue`, after a warm-up burst that is held back to
    /// make the longest possible backlog.
    fn count_bursts(&self, enqueue: impl Fn(i32)) -> usize {
        let gate = call!(clCreateUserEvent(self.context, null_mut()));
        ok(call!(clEnqueueMarkerWithWaitList(
            self.queue,
            1,
            &gate,
            null_mut()
        )));
        let mut gate = Some(gate);
        count_allocations(|| {
            for round in 0..ROUNDS {
                enqueue(round);
            }
            if let Some(gate) = gate.take() {
                ok(call!(clSetUserEventStatus(gate, CL_COMPLETE)));
            }
            ok(call!(clFinish(self.queue)));
        })
    }

    pub fn launches(&self) -> usize {
        let sums = [self.new_sum(), self.new_sum()];
        let allocations = self.count_bursts(|round| {
            self.set_args(sums[round as usize % 2], round % 4);
            ok(call!(clEnqueueNDRangeKernel(
                self.queue,
                self.kernel,
                1,
                null(),
                &1,
                null(),
                0,
                null(),
                null_mut()
            )));
        });
        assert_eq!(self.read(sums[1]), BURSTS * ROUNDS);
        allocations
    }

    pub fn command_buffers(&self) -> usize {
        let sum = self.new_sum();
        self.set_args(sum, 1);
        let buffer = extension!(clCreateCommandBufferKHR_fn(
            1,
            &self.queue,
            null(),
            null_mut()
        ));
        ok(extension!(clCommandNDRangeKernelKHR_fn(
            buffer,
            null_mut(),
            null(),
            self.kernel,
            1,
            null(),
            &1,
            null(),
            0,
            null(),
            null_mut(),
            null_mut()
        )));
        ok(extension!(clFinalizeCommandBufferKHR_fn(buffer)));

        let address = function_address("clEnqueueCommandBufferKHR");
        // SAFETY: the type is Khronos's for that name.
        let enqueue: clEnqueueCommandBufferKHR_fn = unsafe { std::mem::transmute(address) };
        let allocations = self.count_bursts(|_| {
            // SAFETY: the command buffer is alive, and both lists are empty.
            ok(unsafe { enqueue.unwrap()(0, null_mut(), buffer, 0, null(), null_mut()) });
        });
        assert_eq!(self.read(sum), BURSTS * ROUNDS);
        allocations
    }
}
