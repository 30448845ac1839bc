/* What the benchmarks' OpenCL programs share. Any error ends the program. */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OK(call) ((call) == CL_SUCCESS ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(1)))
#define CREATE(function, ...) ({ cl_int code; __auto_type made = function(__VA_ARGS__, &code); OK(code); made; })
#define ARG(kernel, index, value) ({ __auto_type copy = (value); OK(clSetKernelArg(kernel, index, sizeof(copy), &copy)); })

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;

static inline void
open_device(void)
{
   OK(clGetPlatformIDs(1, &platform, NULL));
   OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
   context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
}

static inline cl_program
build(const char *source)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
   return program;
}

/* A launch is one group of this many items, each of which adds to an int of its own. */
static const size_t items = 64;

static inline cl_mem
new_sums(void)
{
   return CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, items * sizeof(int), (int[64]){0});
}

static inline void
check_sums(cl_command_queue queue, cl_mem sums, int expected)
{
   int sum;
   OK(clEnqueueReadBuffer(queue, sums, CL_TRUE, (items - 1) * sizeof(sum), sizeof(sum), &sum, 0, NULL, NULL));
   if (sum != expected) {
      fprintf(stderr, "got %d, not %d\n", sum, expected);
      exit(1);
   }
}

static inline double
microseconds(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}
