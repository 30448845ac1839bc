/* One context on two drivers, between which memory has to move. */
#include "harness.h"

RUN_ON("zink,llvmpipe")

static cl_command_queue
queue_on(int index)
{
   return CREATE(clCreateCommandQueue, context, devices[index], 0);
}

CASE(a_buffer_follows_its_launches)
{
   cl_command_queue queues[] = {queue, queue_on(1)};
   cl_kernel k = kernel("kernel void k(global int *x) { constant int factor[] = {3, 0}; *x = *x * "
                        "factor[get_global_id(0)] + 1; }");
   cl_mem x = zeroed(4);
   cl_event last = NULL, next;
   ARG(k, 0, x);
   for (int i = 0; i < 6; i++, last = next)
      OK(clEnqueueTask(queues[i % 2], k, !!last, last ? &last : NULL, &next));
   OK(clWaitForEvents(1, &last));
   EQ(read_int(x, 0), 364);
}

CASE(sub_buffers_are_written_on_both_at_once)
{
   cl_command_queue queues[] = {queue, queue_on(1)};
   cl_mem whole = zeroed(3 * 128);
   for (int i = 0; i < 2; i++) {
      cl_mem part = CREATE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                           &(cl_buffer_region){i * 128, 128});
      OK(clEnqueueFillBuffer(queues[i], part, &(int){i + 1}, 4, 0, 128, NO_EVENTS));
   }
   OK(clFinish(queues[1]));
   for (int i = 0; i < 3; i++)
      EQ(read_int(whole, i * 32), (i + 1) % 3);
}

CASE(an_image_moves_too)
{
   const cl_image_desc desc = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 3, .image_height = 2};
   int pixels[6] = {1, 2, 3, 4, 5, 6};
   cl_mem image = CREATE(clCreateImage, context, CL_MEM_COPY_HOST_PTR,
                         &(cl_image_format){CL_R, CL_SIGNED_INT32}, &desc, pixels);
   cl_command_queue other = queue_on(1);
   OK(clEnqueueFillImage(other, image, (int[4]){9}, SIZES(1, 1, 0), SIZES(1, 1, 1), NO_EVENTS));
   OK(clFinish(other));
   OK(clEnqueueReadImage(queue, image, CL_TRUE, SIZES(0, 0, 0), SIZES(3, 2, 1), 0, 0, pixels,
                         NO_EVENTS));
   CHECK(!memcmp(pixels, (int[]){1, 2, 3, 4, 9, 6}, sizeof(pixels)));
}

CASE(a_kernel_must_be_the_same_on_both)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1,
                               (const char *[]){"kernel void k(T x) {}"}, NULL);
   OK(clBuildProgram(program, 1, &devices[0], "-DT=int", NULL, NULL));
   OK(clBuildProgram(program, 1, &devices[1], "-DT=long", NULL, NULL));
   REFUSED(CL_INVALID_KERNEL_DEFINITION, clCreateKernel, program, "k");
}

CASE(a_map_s_writes_survive_whichever_queues_fill_map_and_unmap)
{
   cl_command_queue queues[] = {queue, queue_on(1)};
   for (int i = 0; i < 16; i++) {
      const cl_map_flags flags = i & 8 ? CL_MAP_WRITE : CL_MAP_WRITE_INVALIDATE_REGION;
      cl_command_queue filler = queues[i & 1], mapper = queues[i >> 1 & 1];
      cl_mem x = zeroed(12);
      OK(clEnqueueFillBuffer(filler, x, &(int){1}, 4, 0, 12, NO_EVENTS) | clFinish(filler));
      int *mapped = CREATE(clEnqueueMapBuffer, mapper, x, CL_TRUE, flags, 4, 4, NO_EVENTS);
      *mapped = 2;
      queue = queues[i >> 2 & 1];
      OK(clEnqueueUnmapMemObject(queue, x, mapped, NO_EVENTS));
      for (int j = 0; j < 3; j++)
         EQ(read_int(x, j), j == 1 ? 2 : 1);
   }
}

CASE(both_read_one_buffer_at_once)
{
   cl_command_queue queues[] = {queue, queue_on(1)};
   cl_kernel k = kernel("kernel void k(global int *to, global const int *from) { *to = *from; }");
   cl_mem input = zeroed(4), spare = zeroed(4), outputs[] = {zeroed(4), zeroed(4)};
   for (int round = 0; round < 40; round++) {
      OK(clEnqueueFillBuffer(queue, input, &round, 4, 0, 4, NO_EVENTS) | clFinish(queue));
      cl_event gate = CREATE(clCreateUserEvent, context);
      for (int i = 0; i < 2; i++) {
         OK(clEnqueueBarrierWithWaitList(queues[i], 1, &gate, NULL));
         ARG(k, 0, outputs[i]);
         /* The second queue comes to the input a little later in each round. */
         for (int left = i ? round : 400; left >= 0; left--) {
            ARG(k, 1, i && left ? spare : input);
            OK(clEnqueueTask(queues[i], k, NO_EVENTS));
         }
      }
      OK(clSetUserEventStatus(gate, CL_COMPLETE));
      OK(clFinish(queues[0]) | clFinish(queues[1]));
      EQ(read_int(outputs[1], 0), round);
   }
}
