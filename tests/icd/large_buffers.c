/* Buffers of host memory that are larger than a pipe_resource can be. Few pages are touched. */
#include "harness.h"

RUN_ON("llvmpipe")

static const size_t GIB = 1 << 30;

static size_t
largest(void)
{
   return INFO(cl_ulong, clGetDeviceInfo, devices[0], CL_DEVICE_MAX_MEM_ALLOC_SIZE);
}

CASE(the_sizes_are_the_hosts)
{
   const cl_ulong memory = (cl_ulong)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE);
   EQ(INFO(cl_ulong, clGetDeviceInfo, devices[0], CL_DEVICE_GLOBAL_MEM_SIZE), memory);
   CHECK(largest() >= memory / 4);
   REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, memory + 2 * GIB, NULL);
}

CASE(every_command_reaches_the_end_of_the_largest_buffer)
{
   const size_t size = largest() & ~(size_t)127, last = size / 4 - 1;
   cl_mem buffer = CREATE(clCreateBuffer, context, 0, size, NULL);
   OK(clEnqueueFillBuffer(queue, buffer, &(int){3}, 4, size - 128, 128, NO_EVENTS));
   OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, size - 8, 4, &(int){4}, NO_EVENTS));

   cl_kernel k = kernel("kernel void k(global int *p, ulong i) { p[i] *= p[i - 1]; }");
   ARG(k, 0, buffer);
   ARG(k, 1, (cl_ulong)last);
   launch(k, 1);
   const cl_buffer_region end = {size - 128, 128};
   ARG(k, 0, CREATE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &end));
   ARG(k, 1, (cl_ulong)31);
   launch(k, 1);

   OK(clEnqueueCopyBuffer(queue, buffer, buffer, size - 4, 0, 4, NO_EVENTS));
   EQ(read_int(buffer, 0), 48);
   EQ(read_int(buffer, last), 48);
   int *mapped = CREATE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, size - 8, 8, NO_EVENTS);
   EQ(mapped[1], 48);
}
