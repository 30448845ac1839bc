/* What the benchmarks' OpenCL programs share. Any error ends the program. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <string.h>

#include "timing.h"

#define ARRAY_SIZE(array) (sizeof(array) / sizeof(*(array)))
#define SOURCE(...) #__VA_ARGS__
#define NO_EVENTS 0, NULL, NULL

#define OK(call)                                                                                   \
   do {                                                                                            \
      const cl_int status_ = (call);                                                               \
      if (status_ != CL_SUCCESS)                                                                   \
         FAIL("%s:%d: %s gave %d", __FILE__, __LINE__, #call, status_);                            \
   } while (0)

/* For calls that end with errcode_ret, which this adds. */
#define CREATE(function, ...)                                                                      \
   ({                                                                                              \
      cl_int errcode_;                                                                             \
      __auto_type object_ = function(__VA_ARGS__, &errcode_);                                      \
      OK(errcode_);                                                                                \
      object_;                                                                                     \
   })

#define ARG(kernel, index, value)                                                                  \
   do {                                                                                            \
      __auto_type value_ = (value);                                                                \
      OK(clSetKernelArg(kernel, index, sizeof(value_), &value_));                                  \
   } while (0)

/* A kernel for a small launch, with arguments of four sizes. */
#define ADD_THREE_SOURCE                                                                           \
   SOURCE(kernel void add_three(global int *p, int a, short b, char c) {                           \
      p[get_global_id(0)] += a + b + c;                                                            \
   })

static const size_t small_launch = SMALL_LAUNCH;

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static inline void
open_device(void)
{
   OK(clGetPlatformIDs(1, &platform, NULL));
   OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
   context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
   queue = CREATE(clCreateCommandQueue, context, device, 0);
}

static inline cl_program
build(const char *source)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   if (clBuildProgram(program, 1, &device, "", NULL, NULL) != CL_SUCCESS) {
      static char log[8192];
      clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof(log) - 1, log, NULL);
      FAIL("clBuildProgram failed:\n%s", log);
   }
   return program;
}

static inline cl_kernel
build_kernel(const char *source, const char *name)
{
   cl_program program = build(source);
   cl_kernel kernel = CREATE(clCreateKernel, program, name);
   OK(clReleaseProgram(program));
   return kernel;
}

/* `contents` may be null. */
static inline cl_mem
new_buffer(size_t size, void *contents)
{
   return CREATE(clCreateBuffer, context, contents ? CL_MEM_COPY_HOST_PTR : 0, size, contents);
}

/* An int for each work-item of a small launch to add to. */
static inline cl_mem
new_sums(void)
{
   int zeros[SMALL_LAUNCH] = {0};
   return new_buffer(sizeof(zeros), zeros);
}

static inline void
check_sums(cl_command_queue queue, cl_mem sums, int expected)
{
   int sum;
   const size_t last = (SMALL_LAUNCH - 1) * sizeof(sum);
   OK(clEnqueueReadBuffer(queue, sums, CL_TRUE, last, sizeof(sum), &sum, NO_EVENTS));
   if (sum != expected)
      FAIL("got %d, not %d", sum, expected);
}
