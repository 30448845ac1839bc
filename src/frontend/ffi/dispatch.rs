//! The table that the ICD loader calls through.

use std::mem::offset_of;

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::{
    CL_COMMAND_SVM_FREE, CL_COMMAND_SVM_MAP, CL_COMMAND_SVM_MEMCPY, CL_COMMAND_SVM_MEMFILL,
    CL_COMMAND_SVM_UNMAP,
};

use super::entry::{absent, creating, returning};
use super::handle::Raw;
use crate::frontend::{
    absent, buffer, context, device, device_info, event, ext, image, image_transfer, kernel,
    kernel_info, launch, memory, platform, program, queue, sampler, svm,
};

/// A table in which some slots hold a number.
#[repr(C)]
pub(super) union TaggedDispatch {
    functions: cl_icd_dispatch,
    words: [usize; size_of::<cl_icd_dispatch>() / size_of::<usize>()],
}

/// `CL_ICD2_TAG_KHR`.
pub(super) const ICD2_TAG: usize = u64::from_be_bytes(*b"OPENCL31") as usize;

/// What handles point to. Two slots, which no loader calls, mark them as `cl_khr_icd` 2.0 handles.
pub(super) static TAGGED_DISPATCH: TaggedDispatch = {
    let mut table = TaggedDispatch {
        functions: DISPATCH,
    };
    let slot = size_of::<usize>();
    // SAFETY: any bits are a word, and the result is never read as functions.
    unsafe {
        (&raw mut table.words[offset_of!(cl_icd_dispatch, clGetPlatformIDs) / slot])
            .write(ICD2_TAG);
        (&raw mut table.words[offset_of!(cl_icd_dispatch, clUnloadCompiler) / slot])
            .write(ICD2_TAG);
    }
    table
};

macro_rules! dispatch_table {
    ($($slot:ident: $function:expr,)*) => {
        pub(crate) static DISPATCH: cl_icd_dispatch = cl_icd_dispatch { $($slot: $function,)* };

        /// The function in the slot of this name.
        pub(crate) fn dispatched(name: &str) -> Option<Raw> {
            match name {
                $(stringify!($slot) => DISPATCH.$slot.map(|function| function as Raw),)*
                _ => None,
            }
        }

        /// The name and the offset of each slot.
        #[cfg(all(test, feature = "mesa"))]
        pub(super) const SLOTS: &[(&str, usize)] =
            &[$((stringify!($slot), offset_of!(cl_icd_dispatch, $slot))),*];
    };
}

dispatch_table! {
    clGetPlatformIDs: returning(platform::clGetPlatformIDs),
    clGetPlatformInfo: returning(platform::clGetPlatformInfo),
    clGetDeviceIDs: returning(platform::clGetDeviceIDs),
    clGetDeviceInfo: returning(device_info::clGetDeviceInfo),
    clCreateContext: creating(context::clCreateContext),
    clCreateContextFromType: creating(context::clCreateContextFromType),
    clRetainContext: returning(context::clRetainContext),
    clReleaseContext: returning(context::clReleaseContext),
    clGetContextInfo: returning(context::clGetContextInfo),
    clCreateCommandQueue: creating(queue::clCreateCommandQueue),
    clRetainCommandQueue: returning(queue::clRetainCommandQueue),
    clReleaseCommandQueue: returning(queue::clReleaseCommandQueue),
    clGetCommandQueueInfo: returning(queue::clGetCommandQueueInfo),
    clSetCommandQueueProperty: returning(queue::clSetCommandQueueProperty),
    clCreateBuffer: creating(buffer::clCreateBuffer),
    clCreateImage2D: creating(image::clCreateImage2D),
    clCreateImage3D: creating(image::clCreateImage3D),
    clRetainMemObject: returning(memory::clRetainMemObject),
    clReleaseMemObject: returning(memory::clReleaseMemObject),
    clGetSupportedImageFormats: returning(image::clGetSupportedImageFormats),
    clGetMemObjectInfo: returning(memory::clGetMemObjectInfo),
    clGetImageInfo: returning(image::clGetImageInfo),
    clCreateSampler: creating(sampler::clCreateSampler),
    clRetainSampler: returning(sampler::clRetainSampler),
    clReleaseSampler: returning(sampler::clReleaseSampler),
    clGetSamplerInfo: returning(sampler::clGetSamplerInfo),
    clCreateProgramWithSource: creating(program::clCreateProgramWithSource),
    clCreateProgramWithBinary: creating(program::clCreateProgramWithBinary),
    clRetainProgram: returning(program::clRetainProgram),
    clReleaseProgram: returning(program::clReleaseProgram),
    clBuildProgram: returning(program::clBuildProgram),
    clUnloadCompiler: Some(platform::clUnloadCompiler),
    clGetProgramInfo: returning(program::clGetProgramInfo),
    clGetProgramBuildInfo: returning(program::clGetProgramBuildInfo),
    clCreateKernel: creating(kernel::clCreateKernel),
    clCreateKernelsInProgram: returning(kernel::clCreateKernelsInProgram),
    clRetainKernel: returning(kernel::clRetainKernel),
    clReleaseKernel: returning(kernel::clReleaseKernel),
    clSetKernelArg: returning(kernel::clSetKernelArg),
    clGetKernelInfo: returning(kernel_info::clGetKernelInfo),
    clGetKernelWorkGroupInfo: returning(kernel_info::clGetKernelWorkGroupInfo),
    clWaitForEvents: returning(event::clWaitForEvents),
    clGetEventInfo: returning(event::clGetEventInfo),
    clRetainEvent: returning(event::clRetainEvent),
    clReleaseEvent: returning(event::clReleaseEvent),
    clGetEventProfilingInfo: returning(event::clGetEventProfilingInfo),
    clFlush: returning(queue::clFlush),
    clFinish: returning(queue::clFinish),
    clEnqueueReadBuffer: returning(buffer::clEnqueueReadBuffer),
    clEnqueueWriteBuffer: returning(buffer::clEnqueueWriteBuffer),
    clEnqueueCopyBuffer: returning(buffer::clEnqueueCopyBuffer),
    clEnqueueReadImage: returning(image_transfer::clEnqueueReadImage),
    clEnqueueWriteImage: returning(image_transfer::clEnqueueWriteImage),
    clEnqueueCopyImage: returning(image_transfer::clEnqueueCopyImage),
    clEnqueueCopyImageToBuffer: returning(image_transfer::clEnqueueCopyImageToBuffer),
    clEnqueueCopyBufferToImage: returning(image_transfer::clEnqueueCopyBufferToImage),
    clEnqueueMapBuffer: creating(buffer::clEnqueueMapBuffer),
    clEnqueueMapImage: creating(image_transfer::clEnqueueMapImage),
    clEnqueueUnmapMemObject: returning(memory::clEnqueueUnmapMemObject),
    clEnqueueNDRangeKernel: returning(launch::clEnqueueNDRangeKernel),
    clEnqueueTask: returning(launch::clEnqueueTask),
    clEnqueueNativeKernel: absent(),
    clEnqueueMarker: returning(event::clEnqueueMarker),
    clEnqueueWaitForEvents: returning(event::clEnqueueWaitForEvents),
    clEnqueueBarrier: returning(event::clEnqueueBarrier),
    clGetExtensionFunctionAddress: returning(ext::clGetExtensionFunctionAddress),
    clCreateFromGLBuffer: absent(),
    clCreateFromGLTexture2D: absent(),
    clCreateFromGLTexture3D: absent(),
    clCreateFromGLRenderbuffer: absent(),
    clGetGLObjectInfo: absent(),
    clGetGLTextureInfo: absent(),
    clEnqueueAcquireGLObjects: absent(),
    clEnqueueReleaseGLObjects: absent(),
    clGetGLContextInfoKHR: absent(),
    clGetDeviceIDsFromD3D10KHR: absent(),
    clCreateFromD3D10BufferKHR: absent(),
    clCreateFromD3D10Texture2DKHR: absent(),
    clCreateFromD3D10Texture3DKHR: absent(),
    clEnqueueAcquireD3D10ObjectsKHR: absent(),
    clEnqueueReleaseD3D10ObjectsKHR: absent(),
    clSetEventCallback: returning(event::clSetEventCallback),
    clCreateSubBuffer: creating(buffer::clCreateSubBuffer),
    clSetMemObjectDestructorCallback: returning(memory::clSetMemObjectDestructorCallback),
    clCreateUserEvent: creating(event::clCreateUserEvent),
    clSetUserEventStatus: returning(event::clSetUserEventStatus),
    clEnqueueReadBufferRect: returning(buffer::clEnqueueReadBufferRect),
    clEnqueueWriteBufferRect: returning(buffer::clEnqueueWriteBufferRect),
    clEnqueueCopyBufferRect: returning(buffer::clEnqueueCopyBufferRect),
    clCreateSubDevicesEXT: absent(),
    clRetainDeviceEXT: returning(device::clRetainDevice),
    clReleaseDeviceEXT: returning(device::clReleaseDevice),
    clCreateEventFromGLsyncKHR: absent(),
    clCreateSubDevices: returning(absent::clCreateSubDevices),
    clRetainDevice: returning(device::clRetainDevice),
    clReleaseDevice: returning(device::clReleaseDevice),
    clCreateImage: creating(image::clCreateImage),
    clCreateProgramWithBuiltInKernels: creating(absent::clCreateProgramWithBuiltInKernels),
    clCompileProgram: returning(program::clCompileProgram),
    clLinkProgram: creating(program::clLinkProgram),
    clUnloadPlatformCompiler: returning(platform::clUnloadPlatformCompiler),
    clGetKernelArgInfo: returning(kernel_info::clGetKernelArgInfo),
    clEnqueueFillBuffer: returning(buffer::clEnqueueFillBuffer),
    clEnqueueFillImage: returning(image_transfer::clEnqueueFillImage),
    clEnqueueMigrateMemObjects: returning(memory::clEnqueueMigrateMemObjects),
    clEnqueueMarkerWithWaitList: returning(event::clEnqueueMarkerWithWaitList),
    clEnqueueBarrierWithWaitList: returning(event::clEnqueueBarrierWithWaitList),
    clGetExtensionFunctionAddressForPlatform:
        returning(ext::clGetExtensionFunctionAddressForPlatform),
    clCreateFromGLTexture: absent(),
    clGetDeviceIDsFromD3D11KHR: absent(),
    clCreateFromD3D11BufferKHR: absent(),
    clCreateFromD3D11Texture2DKHR: absent(),
    clCreateFromD3D11Texture3DKHR: absent(),
    clCreateFromDX9MediaSurfaceKHR: absent(),
    clEnqueueAcquireD3D11ObjectsKHR: absent(),
    clEnqueueReleaseD3D11ObjectsKHR: absent(),
    clGetDeviceIDsFromDX9MediaAdapterKHR: absent(),
    clEnqueueAcquireDX9MediaSurfacesKHR: absent(),
    clEnqueueReleaseDX9MediaSurfacesKHR: absent(),
    clCreateFromEGLImageKHR: absent(),
    clEnqueueAcquireEGLObjectsKHR: absent(),
    clEnqueueReleaseEGLObjectsKHR: absent(),
    clCreateEventFromEGLSyncKHR: absent(),
    clCreateCommandQueueWithProperties: creating(queue::clCreateCommandQueueWithProperties),
    clCreatePipe: creating(absent::clCreatePipe),
    clGetPipeInfo: returning(absent::clGetPipeInfo),
    clSVMAlloc: returning(svm::clSVMAlloc),
    clSVMFree: returning(svm::clSVMFree),
    clEnqueueSVMFree: returning(svm::clEnqueueSVMFree::<CL_COMMAND_SVM_FREE>),
    clEnqueueSVMMemcpy: returning(svm::clEnqueueSVMMemcpy::<CL_COMMAND_SVM_MEMCPY>),
    clEnqueueSVMMemFill: returning(svm::clEnqueueSVMMemFill::<CL_COMMAND_SVM_MEMFILL>),
    clEnqueueSVMMap: returning(svm::clEnqueueSVMMap::<CL_COMMAND_SVM_MAP>),
    clEnqueueSVMUnmap: returning(svm::clEnqueueSVMUnmap::<CL_COMMAND_SVM_UNMAP>),
    clCreateSamplerWithProperties: creating(sampler::clCreateSamplerWithProperties),
    clSetKernelArgSVMPointer: returning(kernel::clSetKernelArgSVMPointer),
    clSetKernelExecInfo: returning(kernel::clSetKernelExecInfo),
    clGetKernelSubGroupInfoKHR: returning(kernel_info::clGetKernelSubGroupInfo),
    clCloneKernel: creating(kernel::clCloneKernel),
    clCreateProgramWithIL: creating(program::clCreateProgramWithIL),
    clEnqueueSVMMigrateMem: returning(svm::clEnqueueSVMMigrateMem),
    clGetDeviceAndHostTimer: returning(device::clGetDeviceAndHostTimer),
    clGetHostTimer: returning(device::clGetHostTimer),
    clGetKernelSubGroupInfo: returning(kernel_info::clGetKernelSubGroupInfo),
    clSetDefaultDeviceCommandQueue: returning(absent::clSetDefaultDeviceCommandQueue),
    clSetProgramReleaseCallback: returning(absent::clSetProgramReleaseCallback),
    clSetProgramSpecializationConstant: returning(program::clSetProgramSpecializationConstant),
    clCreateBufferWithProperties: creating(buffer::clCreateBufferWithProperties),
    clCreateImageWithProperties: creating(image::clCreateImageWithProperties),
    clSetContextDestructorCallback: returning(context::clSetContextDestructorCallback),
    clGetKernelSuggestedLocalWorkSize: returning(launch::clGetKernelSuggestedLocalWorkSize),
}
