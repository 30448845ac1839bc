/* Transfers behind launches, on drivers that do not order the two by themselves. */
#include "harness.h"

RUN_ON("zink")
RUN_AS("unsynchronized", "llvmpipe", "TREFOIL_LAYERS=fault",
       "TREFOIL_FAULT=imitate=unsynchronized_maps")
RUN_AS("discarding", "llvmpipe", "TREFOIL_LAYERS=fault", "TREFOIL_FAULT=imitate=discarding_maps")
RUN_AS("validated", "zink", "TREFOIL_LAYERS=validate")

enum { COUNT = 1024, SIZE = COUNT * sizeof(int) };

static cl_event gate;

/* Makes the commands that follow one batch, once the gate is opened. */
static void
close_gate(void)
{
   gate = CREATE(clCreateUserEvent, context);
   OK(clEnqueueMarkerWithWaitList(queue, 1, &gate, NULL));
}

static void
open_gate(void)
{
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
}

static void
launch_ones(cl_mem buffer)
{
   static cl_kernel k;
   if (!k)
      k = kernel("kernel void k(global int *p) { p[get_global_id(0)] = 1; }");
   ARG(k, 0, buffer);
   launch(k, COUNT);
}

enum transfer { WRITE, FILL, LONG_FILL, COPY, TRANSFERS };

/* Sets the first `size` bytes to twos. */
static void
transfer_twos(enum transfer transfer, cl_mem to, size_t size)
{
   static int twos[1 << 19];
   for (size_t i = 0; i < size / sizeof(*twos); i++) {
      if (!twos[i])
         twos[i] = 2;
   }
   if (transfer == WRITE) {
      OK(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, size, twos, NO_EVENTS));
   } else if (transfer == COPY) {
      cl_mem from = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, twos);
      OK(clEnqueueCopyBuffer(queue, from, to, 0, 0, size, NO_EVENTS) | clReleaseMemObject(from));
   } else {
      OK(clEnqueueFillBuffer(queue, to, twos, transfer == FILL ? 4 : 64, 0, size, NO_EVENTS));
   }
}

CASE(a_transfer_lands_on_what_a_launch_wrote)
{
   const size_t sizes[] = {128, 2 << 20};
   for (enum transfer transfer = 0; transfer < TRANSFERS; transfer++) {
      for (int i = 0; i < 4; i++) {
         const size_t size = sizes[i / 2], whole = size + SIZE;
         cl_mem buffer = i % 2 ? zeroed(whole) : CREATE(clCreateBuffer, context, 0, whole, NULL);
         close_gate();
         for (int round = 0; round < 3; round++) {
            launch_ones(buffer);
            transfer_twos(transfer, buffer, size);
         }
         open_gate();
         EQ(read_int(buffer, 0), 2);
         EQ(read_int(buffer, COUNT - 1), size < SIZE ? 1 : 2);
         OK(clReleaseMemObject(buffer));
      }
   }
}

CASE(a_rectangle_keeps_the_gaps_that_a_launch_wrote)
{
   for (size_t rows = 2; rows <= 256; rows *= 2) {
      int values[COUNT] = {0};
      cl_mem buffer = CREATE(clCreateBuffer, context, 0, SIZE, NULL);
      launch_ones(buffer);
      OK(clFinish(queue));
      OK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, SIZES(0, 0, 0), SIZES(0, 0, 0),
                                  SIZES(4, rows, 1), 16, 0, 4, 0, values, NO_EVENTS));
      OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, SIZE, values, NO_EVENTS));
      for (size_t i = 0; i < COUNT; i++)
         EQ(values[i], i % 4 != 0 || i / 4 >= rows);
   }
}

CASE(a_transfer_follows_a_launch_whose_input_another_queue_has_read)
{
   cl_kernel k = kernel("kernel void k(global int *to, global const int *from) { *to = *from; }");
   cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[0], 0);
   for (int round = 0; round < 5 * TRANSFERS; round++) {
      cl_mem input = zeroed(SIZE), mine = zeroed(4), theirs = zeroed(4);
      ARG(k, 0, mine);
      ARG(k, 1, input);
      launch(k, 1);
      ARG(k, 0, theirs);
      OK(clEnqueueTask(other, k, NO_EVENTS) | clFinish(other));
      transfer_twos(round % TRANSFERS, input, SIZE);
      EQ(read_int(mine, 0), 0);
      EQ(read_int(input, 0), 2);
   }
}

CASE(two_queues_read_back_what_the_other_has_bound)
{
   cl_kernel k = kernel("kernel void k(global int *to, global const int *from) { *to = *from; }");
   cl_command_queue queues[] = {queue, CREATE(clCreateCommandQueue, context, devices[0], 0)};
   cl_mem inputs[] = {zeroed(4), zeroed(4)}, outputs[] = {zeroed(4), zeroed(4)};
   for (int round = 0; round < 50; round++) {
      int values[] = {1, 1};
      gate = CREATE(clCreateUserEvent, context);
      for (int i = 0; i < 2; i++) {
         OK(clEnqueueMarkerWithWaitList(queues[i], 1, &gate, NULL));
         ARG(k, 0, outputs[i]);
         ARG(k, 1, inputs[i]);
         for (int j = 0; j < 20; j++)
            OK(clEnqueueTask(queues[i], k, NO_EVENTS));
         OK(clEnqueueReadBuffer(queues[i], inputs[!i], CL_FALSE, 0, 4, &values[i], NO_EVENTS));
      }
      open_gate();
      OK(clFinish(queues[0]) | clFinish(queues[1]));
      EQ(values[0] | values[1], 0);
   }
}

CASE(each_launch_s_output_is_printed_once)
{
   char text[16] = "";
   stdout = fmemopen(text, sizeof(text), "w");
   cl_kernel k = kernel("kernel void k(int i) { printf(\"%d,\", i); }");
   for (int i = 0; i < 3; i++) {
      ARG(k, 0, i);
      launch(k, 1);
   }
   OK(clFinish(queue));
   CHECK(!fclose(stdout) && !strcmp(text, "0,1,2,"));
   _exit(0);
}
