/* With Trefoil's workarounds off, the imitated drivers go wrong. ordering.c has them on. */
#include "harness.h"

RUN_AS("no_quirks", "llvmpipe", "TREFOIL_DEBUG=no_quirks", "TREFOIL_LAYERS=fault",
       "TREFOIL_FAULT=imitate=unsynchronized_maps,imitate=discarding_maps")

/* Returns a new buffer of four ones, whose launch is in one batch with the next command. */
static cl_mem
ones_behind(cl_event gate)
{
   cl_kernel k = kernel("kernel void k(global int *p) { p[get_global_id(0)] = 1; }");
   cl_mem buffer = CREATE(clCreateBuffer, context, 0, 16, NULL);
   ARG(k, 0, buffer);
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(4), NULL, 1, &gate, NULL));
   return buffer;
}

static void
run(cl_event gate)
{
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clFinish(queue));
}

CASE(a_write_or_fill_behind_a_launch_is_lost)
{
   const int two = 2;
   for (int fills = 0; fills < 2; fills++) {
      cl_event gate = CREATE(clCreateUserEvent, context);
      cl_mem buffer = ones_behind(gate);
      OK(fills ? clEnqueueFillBuffer(queue, buffer, &two, 4, 0, 4, NO_EVENTS)
               : clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 4, &two, NO_EVENTS));
      run(gate);
      EQ(read_int(buffer, 0), 1);
   }
}

CASE(a_read_behind_a_launch_gives_garbage)
{
   int value = 1;
   cl_event gate = CREATE(clCreateUserEvent, context);
   OK(clEnqueueReadBuffer(queue, ones_behind(gate), CL_FALSE, 0, 4, &value, NO_EVENTS));
   run(gate);
   CHECK(value != 1);
}

CASE(a_rectangle_loses_its_gaps)
{
   cl_event gate = CREATE(clCreateUserEvent, context);
   cl_mem buffer = ones_behind(gate);
   run(gate);
   OK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, SIZES(0, 0, 0), SIZES(0, 0, 0),
                               SIZES(4, 2, 1), 8, 0, 4, 0, (int[]){2, 2}, NO_EVENTS));
   EQ(read_int(buffer, 2), 2);
   CHECK(read_int(buffer, 1) != 1);
}
