//! The table that the ICD loader calls through, and the extension functions beside it.

use opencl_sys::cl_icd::cl_icd_dispatch;

use super::border::{absent, creating, returning};
use super::platform::Platform;
use super::prelude::*;
use super::{
    absent, buffer, command_buffer, context, device, event, image, kernel, launch, memory, mutable,
    platform, program, queue, record, sampler, svm,
};

#[repr(transparent)]
pub(super) struct Dispatch(pub cl_icd_dispatch);

pub(super) static DISPATCH: Dispatch = Dispatch(cl_icd_dispatch {
    clGetPlatformIDs: returning(platform::clGetPlatformIDs),
    clGetPlatformInfo: returning(platform::clGetPlatformInfo),
    clGetDeviceIDs: returning(platform::clGetDeviceIDs),
    clGetDeviceInfo: returning(device::clGetDeviceInfo),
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
    clGetKernelInfo: returning(kernel::clGetKernelInfo),
    clGetKernelWorkGroupInfo: returning(kernel::clGetKernelWorkGroupInfo),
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
    clEnqueueReadImage: returning(image::clEnqueueReadImage),
    clEnqueueWriteImage: returning(image::clEnqueueWriteImage),
    clEnqueueCopyImage: returning(image::clEnqueueCopyImage),
    clEnqueueCopyImageToBuffer: returning(image::clEnqueueCopyImageToBuffer),
    clEnqueueCopyBufferToImage: returning(image::clEnqueueCopyBufferToImage),
    clEnqueueMapBuffer: creating(buffer::clEnqueueMapBuffer),
    clEnqueueMapImage: creating(image::clEnqueueMapImage),
    clEnqueueUnmapMemObject: returning(memory::clEnqueueUnmapMemObject),
    clEnqueueNDRangeKernel: returning(launch::clEnqueueNDRangeKernel),
    clEnqueueTask: returning(launch::clEnqueueTask),
    clEnqueueNativeKernel: absent(),
    clEnqueueMarker: returning(event::clEnqueueMarker),
    clEnqueueWaitForEvents: returning(event::clEnqueueWaitForEvents),
    clEnqueueBarrier: returning(event::clEnqueueBarrier),
    clGetExtensionFunctionAddress: returning(clGetExtensionFunctionAddress),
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
    clReleaseDeviceEXT: returning(device::clRetainDevice),
    clCreateEventFromGLsyncKHR: absent(),
    clCreateSubDevices: returning(absent::clCreateSubDevices),
    clRetainDevice: returning(device::clRetainDevice),
    clReleaseDevice: returning(device::clRetainDevice),
    clCreateImage: creating(image::clCreateImage),
    clCreateProgramWithBuiltInKernels: creating(absent::clCreateProgramWithBuiltInKernels),
    clCompileProgram: returning(program::clCompileProgram),
    clLinkProgram: creating(program::clLinkProgram),
    clUnloadPlatformCompiler: returning(platform::clUnloadPlatformCompiler),
    clGetKernelArgInfo: returning(kernel::clGetKernelArgInfo),
    clEnqueueFillBuffer: returning(buffer::clEnqueueFillBuffer),
    clEnqueueFillImage: returning(image::clEnqueueFillImage),
    clEnqueueMigrateMemObjects: returning(memory::clEnqueueMigrateMemObjects),
    clEnqueueMarkerWithWaitList: returning(event::clEnqueueMarkerWithWaitList),
    clEnqueueBarrierWithWaitList: returning(event::clEnqueueBarrierWithWaitList),
    clGetExtensionFunctionAddressForPlatform: returning(clGetExtensionFunctionAddressForPlatform),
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
    clEnqueueSVMFree: returning(svm::clEnqueueSVMFree),
    clEnqueueSVMMemcpy: returning(svm::clEnqueueSVMMemcpy),
    clEnqueueSVMMemFill: returning(svm::clEnqueueSVMMemFill),
    clEnqueueSVMMap: returning(svm::clEnqueueSVMMap),
    clEnqueueSVMUnmap: returning(svm::clEnqueueSVMUnmap),
    clCreateSamplerWithProperties: creating(sampler::clCreateSamplerWithProperties),
    clSetKernelArgSVMPointer: returning(kernel::clSetKernelArgSVMPointer),
    clSetKernelExecInfo: returning(kernel::clSetKernelExecInfo),
    clGetKernelSubGroupInfoKHR: returning(kernel::clGetKernelSubGroupInfo),
    clCloneKernel: creating(kernel::clCloneKernel),
    clCreateProgramWithIL: creating(program::clCreateProgramWithIL),
    clEnqueueSVMMigrateMem: returning(svm::clEnqueueSVMMigrateMem),
    clGetDeviceAndHostTimer: returning(device::clGetDeviceAndHostTimer),
    clGetHostTimer: returning(device::clGetHostTimer),
    clGetKernelSubGroupInfo: returning(kernel::clGetKernelSubGroupInfo),
    clSetDefaultDeviceCommandQueue: returning(absent::clSetDefaultDeviceCommandQueue),
    clSetProgramReleaseCallback: returning(absent::clSetProgramReleaseCallback),
    clSetProgramSpecializationConstant: returning(program::clSetProgramSpecializationConstant),
    clCreateBufferWithProperties: creating(buffer::clCreateBufferWithProperties),
    clCreateImageWithProperties: creating(image::clCreateImageWithProperties),
    clSetContextDestructorCallback: returning(context::clSetContextDestructorCallback),
    clGetKernelSuggestedLocalWorkSize: 0,
});

fn clGetExtensionFunctionAddressForPlatform(
    _platform: Ref<Platform>,
    name: In<c_char>,
) -> Result<Raw> {
    clGetExtensionFunctionAddress(name)
}

fn clGetExtensionFunctionAddress(name: In<c_char>) -> Result<Raw> {
    macro_rules! address {
        ($function:expr) => {
            $function.map_or(std::ptr::null_mut(), |function| function as Raw)
        };
    }
    let table = &DISPATCH.0;
    Ok(match name.text().as_str() {
        "clCommandBarrierWithWaitListKHR" => {
            address!(returning(record::clCommandBarrierWithWaitListKHR))
        }
        "clCommandCopyBufferKHR" => address!(returning(record::clCommandCopyBufferKHR)),
        "clCommandCopyBufferRectKHR" => address!(returning(record::clCommandCopyBufferRectKHR)),
        "clCommandCopyBufferToImageKHR" => {
            address!(returning(record::clCommandCopyBufferToImageKHR))
        }
        "clCommandCopyImageKHR" => address!(returning(record::clCommandCopyImageKHR)),
        "clCommandCopyImageToBufferKHR" => {
            address!(returning(record::clCommandCopyImageToBufferKHR))
        }
        "clCommandFillBufferKHR" => address!(returning(record::clCommandFillBufferKHR)),
        "clCommandFillImageKHR" => address!(returning(record::clCommandFillImageKHR)),
        "clCommandNDRangeKernelKHR" => address!(returning(record::clCommandNDRangeKernelKHR)),
        "clCommandSVMMemcpyKHR" => address!(returning(record::clCommandSVMMemcpyKHR)),
        "clCommandSVMMemFillKHR" => address!(returning(record::clCommandSVMMemFillKHR)),
        "clCreateCommandBufferKHR" => address!(creating(command_buffer::clCreateCommandBufferKHR)),
        "clCreateCommandQueueWithPropertiesKHR" => {
            address!(table.clCreateCommandQueueWithProperties)
        }
        "clCreateProgramWithILKHR" => address!(table.clCreateProgramWithIL),
        "clEnqueueCommandBufferKHR" => {
            address!(returning(command_buffer::clEnqueueCommandBufferKHR))
        }
        "clEnqueueSVMFreeARM" => address!(table.clEnqueueSVMFree),
        "clEnqueueSVMMapARM" => address!(table.clEnqueueSVMMap),
        "clEnqueueSVMMemcpyARM" => address!(table.clEnqueueSVMMemcpy),
        "clEnqueueSVMMemFillARM" => address!(table.clEnqueueSVMMemFill),
        "clEnqueueSVMUnmapARM" => address!(table.clEnqueueSVMUnmap),
        "clFinalizeCommandBufferKHR" => {
            address!(returning(command_buffer::clFinalizeCommandBufferKHR))
        }
        "clGetCommandBufferInfoKHR" => {
            address!(returning(command_buffer::clGetCommandBufferInfoKHR))
        }
        "clGetKernelSuggestedLocalWorkSizeKHR" => {
            address!(returning(launch::clGetKernelSuggestedLocalWorkSizeKHR))
        }
        "clGetMutableCommandInfoKHR" => address!(returning(mutable::clGetMutableCommandInfoKHR)),
        "clGetPlatformInfo" => address!(table.clGetPlatformInfo),
        "clIcdGetPlatformIDsKHR" => address!(table.clGetPlatformIDs),
        "clReleaseCommandBufferKHR" => {
            address!(returning(command_buffer::clReleaseCommandBufferKHR))
        }
        "clRetainCommandBufferKHR" => address!(returning(command_buffer::clRetainCommandBufferKHR)),
        "clSetKernelArgDevicePointerEXT" => {
            address!(returning(kernel::clSetKernelArgDevicePointerEXT))
        }
        "clSetKernelArgSVMPointerARM" => address!(table.clSetKernelArgSVMPointer),
        "clSetKernelExecInfoARM" => address!(table.clSetKernelExecInfo),
        "clSVMAllocARM" => address!(table.clSVMAlloc),
        "clSVMFreeARM" => address!(table.clSVMFree),
        "clUpdateMutableCommandsKHR" => address!(returning(mutable::clUpdateMutableCommandsKHR)),
        _ => std::ptr::null_mut(),
    })
}
