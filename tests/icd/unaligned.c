/* Lists, sizes and results may lie in packed storage. */
#include "harness.h"

RUN_ON("llvmpipe")

/* A copy at an odd address. */
static void *
odd_copy(const void *bytes, size_t size)
{
   return memcpy((char *)malloc(size + 1) + 1, bytes, size);
}

#define ODD(type, ...) odd_copy((type[]){__VA_ARGS__}, sizeof((type[]){__VA_ARGS__}))

CASE(lists_are_read_at_any_address)
{
   const cl_context_properties own_platform = (cl_context_properties)platform;
   context =
      CREATE(clCreateContext, ODD(cl_context_properties, CL_CONTEXT_PLATFORM, own_platform, 0), 1,
             ODD(cl_device_id, devices[0]), remember, NULL);
   queue = CREATE(clCreateCommandQueueWithProperties, context, devices[0],
                  ODD(cl_queue_properties, CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0));
   const char *source = "kernel void k(global int *o) { atomic_add(o, get_global_id(1)); }";
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, ODD(const char *, source),
                               ODD(size_t, strlen(source)));
   OK(clBuildProgram(program, 1, ODD(cl_device_id, devices[0]), "", NULL, NULL));

   cl_kernel k = kernel_of(program);
   cl_mem sum = zeroed(4);
   cl_event gate = CREATE(clCreateUserEvent, context);
   void *event = ODD(cl_event, NULL);
   OK(clSetKernelArg(k, 0, sizeof(sum), ODD(cl_mem, sum)));
   OK(clEnqueueNDRangeKernel(queue, k, 2, ODD(size_t, 0, 10), ODD(size_t, 2, 2), ODD(size_t, 2, 1),
                             1, ODD(cl_event, gate), event));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clWaitForEvents(1, event));
   EQ(read_int(sum, 0), 2 * (10 + 11));
}

CASE(an_error_code_is_written_at_any_address)
{
   void *odd = ODD(cl_int, 1);
   CHECK(!clCreateBuffer(context, 0, 0, NULL, odd));
   cl_int code;
   memcpy(&code, odd, sizeof(code));
   EQ(code, CL_INVALID_BUFFER_SIZE);
}

CASE(a_length_that_no_object_can_have_is_refused)
{
   const char *source = "kernel void k() {}";
   REFUSED(CL_INVALID_VALUE, clCreateProgramWithSource, context, 1, &source, SIZES(SIZE_MAX));
   REFUSED(CL_INVALID_VALUE, clCreateProgramWithIL, context, source, SIZE_MAX);
   REFUSED(CL_INVALID_VALUE, clCreateProgramWithBinary, context, 1, devices, SIZES(SIZE_MAX),
           (const unsigned char **)&source, NULL);
   EQ(clEnqueueFillBuffer(queue, zeroed(4), source, SIZE_MAX, 0, 4, NO_EVENTS), CL_INVALID_VALUE);
}
