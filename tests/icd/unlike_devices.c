/* In a context of two devices, a launch is refused on the one that cannot use an argument. */
#include "harness.h"

/* The first device is zink, which then has no SVM. */
RUN_AS("apart", "zink,llvmpipe", "TREFOIL_LAYERS=fault",
       "TREFOIL_FAULT=hide=resource_from_user_memory")

static cl_int
run_on(int device, cl_kernel k)
{
   cl_command_queue own = CREATE(clCreateCommandQueue, context, devices[device], 0);
   const cl_int code = clEnqueueTask(own, k, NO_EVENTS);
   OK(clFinish(own));
   return code;
}

CASE(an_svm_argument_needs_a_device_with_svm)
{
   cl_kernel k = kernel("kernel void k(global int *p) { if (p) *p = 7; }");
   int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4, 0);
   OK(clSetKernelArgSVMPointer(k, 0, shared));
   EQ(run_on(0, k), CL_INVALID_OPERATION);
   HAS(reason, "argument 0 (global int* p) of kernel k points to host memory");
   OK(run_on(1, k));
   EQ(*shared, 7);

   OK(clSetKernelArgSVMPointer(k, 0, NULL));
   OK(run_on(0, k));
}

CASE(so_does_svm_that_is_reached_through_memory)
{
   cl_kernel k = kernel("kernel void k(global int *o) { *o = 1; }");
   void *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4, 0);
   ARG(k, 0, zeroed(4));
   OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(shared), &shared));
   EQ(run_on(0, k), CL_INVALID_OPERATION);
   EQ(run_on(0, CREATE(clCloneKernel, k)), CL_INVALID_OPERATION);
   OK(run_on(1, k));

   OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_PTRS, 0, NULL));
   OK(run_on(0, k));
}

static cl_uint
list_formats(int device, cl_image_format formats[256])
{
   cl_context alone = CREATE(clCreateContext, NULL, 1, &devices[device], NULL, NULL);
   cl_uint count;
   OK(clGetSupportedImageFormats(alone, CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D, 256, formats,
                                 &count));
   return count;
}

CASE(an_image_argument_needs_a_device_with_its_format)
{
   cl_image_format formats[2][256];
   const cl_uint counts[] = {list_formats(0, formats[0]), list_formats(1, formats[1])};
   cl_kernel k = kernel(SOURCE(kernel void k(global float4 *o, read_only image2d_t i) {
      *o = read_imagef(i, (int2)0);
   }));
   ARG(k, 0, zeroed(16));

   int refused = 0;
   for (cl_uint i = 0; i < counts[1]; i++) {
      int is_shared = 0;
      for (cl_uint j = 0; j < counts[0]; j++)
         is_shared |= !memcmp(&formats[1][i], &formats[0][j], sizeof(cl_image_format));
      if (is_shared)
         continue;
      ARG(k, 1, CREATE(clCreateImage2D, context, CL_MEM_READ_ONLY, &formats[1][i], 1, 1, 0, NULL));
      EQ(run_on(0, k), CL_IMAGE_FORMAT_NOT_SUPPORTED);
      refused++;
   }
   CHECK(refused);
}
