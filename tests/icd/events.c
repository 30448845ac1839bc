/* Queues and events. */
#include <pthread.h>

#include "harness.h"

static cl_kernel
counter(cl_mem *count)
{
   cl_kernel k = kernel("kernel void k(global int *count) { atomic_inc(count); }");
   ARG(k, 0, *count = zeroed(4));
   return k;
}

CASE(work_starts_without_a_flush)
{
   cl_mem count;
   cl_event event;
   OK(clEnqueueTask(queue, counter(&count), 0, NULL, &event));
   while (status(event) > CL_COMPLETE)
      usleep(100);
   EQ(read_int(count, 0), 1);
}

CASE(an_empty_range_runs_nothing_but_still_waits)
{
   cl_mem count;
   cl_kernel k = counter(&count);
   cl_event gate = CREATE(clCreateUserEvent, context), events[3];
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, NULL, NULL, 1, &gate, &events[0]));
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(0), NULL, 1, &gate, &events[1]));
   OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, SIZES(4, 0), NULL, 1, &gate, &events[2]));
   OK(clFlush(queue));
   CHECK(status(events[0]) > CL_COMPLETE);
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clWaitForEvents(3, events));
   EQ(read_int(count, 0), 0);
}

static void CL_CALLBACK
add_sign(cl_event, cl_int status, void *total)
{
   *(atomic_int *)total += status < 0 ? -1 : 100;
}

CASE(a_failed_user_event_fails_what_waits_for_it)
{
   cl_mem count;
   cl_event gate = CREATE(clCreateUserEvent, context), first, second;
   cl_kernel k = counter(&count);
   atomic_int total = 0;
   OK(clEnqueueTask(queue, k, 1, &gate, &first));
   OK(clEnqueueTask(queue, k, 1, &first, &second));
   OK(clSetEventCallback(gate, CL_COMPLETE, add_sign, &total));
   OK(clSetEventCallback(first, CL_COMPLETE, add_sign, &total));
   OK(clSetUserEventStatus(gate, -5));
   EQ(clSetUserEventStatus(gate, CL_COMPLETE), CL_INVALID_OPERATION);
   EQ(clWaitForEvents(1, &second), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
   EQ(total, -2);
   EQ(status(gate), -5);
   launch(k, 1);
   EQ(read_int(count, 0), 1);
}

CASE(an_out_of_order_queue_passes_a_blocked_command_but_not_a_barrier)
{
   cl_mem count;
   cl_kernel k = counter(&count);
   queue =
      CREATE(clCreateCommandQueue, context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
   cl_event gate = CREATE(clCreateUserEvent, context), free, behind;
   OK(clEnqueueTask(queue, k, 1, &gate, NULL));
   OK(clEnqueueTask(queue, k, 0, NULL, &free));
   OK(clEnqueueBarrierWithWaitList(queue, NO_EVENTS));
   OK(clEnqueueTask(queue, k, 0, NULL, &behind));
   OK(clWaitForEvents(1, &free));
   EQ(status(behind), CL_QUEUED);
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clFinish(queue));
   EQ(status(behind), CL_COMPLETE);
   EQ(read_int(count, 0), 3);
}

CASE(a_chain_across_queues_keeps_its_order)
{
   cl_kernel k = kernel("kernel void k(global uint *x, uint i) { *x = *x * 31 + i; }");
   cl_command_queue queues[] = {queue, CREATE(clCreateCommandQueue, context, devices[0],
                                              CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE)};
   cl_mem x = zeroed(4);
   cl_event last = NULL, next;
   cl_uint expected = 0;
   ARG(k, 0, x);
   for (cl_uint i = 0; i < 600; i++, last = next) {
      ARG(k, 1, i);
      OK(clEnqueueTask(queues[i / 3 % 2], k, !!last, last ? &last : NULL, &next));
      expected = expected * 31 + i;
   }
   OK(clWaitForEvents(1, &last));
   EQ((cl_uint)read_int(x, 0), expected);
}

static void *
launch_and_wait(void *original)
{
   cl_kernel k = CREATE(clCloneKernel, original);
   for (int i = 0; i < 500; i++) {
      launch(k, 1);
      if (i % 7 == 0)
         OK(clFinish(queue));
   }
   return NULL;
}

CASE(threads_share_a_queue)
{
   cl_mem count;
   cl_kernel k = counter(&count);
   pthread_t threads[4];
   for (int i = 0; i < 4; i++)
      OK(pthread_create(&threads[i], NULL, launch_and_wait, k));
   for (int i = 0; i < 4; i++)
      OK(pthread_join(threads[i], NULL));
   EQ(read_int(count, 0), 2000);
}

static void CL_CALLBACK
read_and_release(cl_event event, cl_int, void *count)
{
   EQ(read_int(count, 0), 1);
   OK(clReleaseEvent(event));
}

CASE(a_callback_may_use_the_queue)
{
   cl_mem count;
   cl_event gate = CREATE(clCreateUserEvent, context), event;
   OK(clEnqueueTask(queue, counter(&count), 1, &gate, &event));
   OK(clSetEventCallback(event, CL_COMPLETE, read_and_release, count));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clFinish(queue));
}

CASE(a_released_queue_finishes_its_work)
{
   cl_mem count;
   cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[0], 0);
   cl_event gate = CREATE(clCreateUserEvent, context);
   OK(clEnqueueTask(other, counter(&count), 1, &gate, NULL));
   OK(clReleaseCommandQueue(other));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   while (read_int(count, 0) != 1)
      usleep(100);
}

CASE(profiled_times_are_in_order)
{
   cl_mem count;
   cl_event event;
   cl_ulong time, after, host;
   cl_kernel k = counter(&count);
   queue = CREATE(clCreateCommandQueue, context, devices[0], CL_QUEUE_PROFILING_ENABLE);
   OK(clGetDeviceAndHostTimer(devices[0], &time, &host));
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(1 << 16), NULL, 0, NULL, &event));
   OK(clFinish(queue));
   OK(clGetDeviceAndHostTimer(devices[0], &after, &host));
   for (cl_profiling_info stage = CL_PROFILING_COMMAND_QUEUED; stage <= CL_PROFILING_COMMAND_END;
        stage++) {
      const cl_ulong next = INFO(cl_ulong, clGetEventProfilingInfo, event, stage);
      CHECK(time <= next && next <= after && (stage != CL_PROFILING_COMMAND_END || time < next));
      time = next;
   }
}

/* The process must end with status 0 while the driver is still compiling. */
CASE(main_returns_with_a_first_launch_queued)
{
   char source[256];
   snprintf(source, sizeof(source),
            "kernel void k(global float *x) { x[get_global_id(0)] = tgamma(x[0] + %d); }",
            getpid());
   cl_kernel k = kernel(source);
   ARG(k, 0, zeroed(4096));
   launch(k, 1024);
   usleep(2000);
}
