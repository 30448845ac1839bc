/* Where the application is called back, and what it may hold or do meanwhile. */
#define _GNU_SOURCE
#include <pthread.h>

#include "harness.h"

static atomic_int calls;

/* Go, Java and conservative collectors check this too. */
static void
count_call_on_own_stack(void)
{
   pthread_attr_t attributes;
   void *bottom;
   size_t size;
   OK(pthread_getattr_np(pthread_self(), &attributes));
   OK(pthread_attr_getstack(&attributes, &bottom, &size));
   OK(pthread_attr_destroy(&attributes));
   if ((uintptr_t)__builtin_frame_address(0) - (uintptr_t)bottom >= size) {
      fputs("a callback ran outside its thread's stack\n", stderr);
      _exit(1);
   }
   calls++;
}

static void
await_calls(int count)
{
   while (calls < count)
      usleep(100);
   EQ(calls, count);
}

/* Enqueues a launch that waits for the returned user event. */
static cl_event
launch_behind_gate(cl_mem count, cl_event *event)
{
   cl_event gate = CREATE(clCreateUserEvent, context);
   cl_kernel k = kernel("kernel void k(global int *count) { ++*count; }");
   ARG(k, 0, count);
   OK(clEnqueueTask(queue, k, 1, &gate, event));
   return gate;
}

static void CL_CALLBACK
check_stack_of_event(cl_event, cl_int, void *)
{
   count_call_on_own_stack();
}

static void CL_CALLBACK
check_stack_of_destructor(cl_mem, void *)
{
   count_call_on_own_stack();
}

CASE(events_and_destructors_call_back_on_the_thread_s_own_stack)
{
   cl_mem count = zeroed(4);
   cl_event event;
   cl_event gate = launch_behind_gate(count, &event);
   for (cl_int trigger = CL_SUBMITTED; trigger >= CL_COMPLETE; trigger--)
      OK(clSetEventCallback(event, trigger, check_stack_of_event, NULL));
   OK(clSetMemObjectDestructorCallback(count, check_stack_of_destructor, NULL));
   OK(clReleaseMemObject(count));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clFinish(queue));
   await_calls(4);
}

static void CL_CALLBACK
check_stack_of_error(const char *message, const void *, size_t, void *)
{
   HAS(message, "launch_grid");
   count_call_on_own_stack();
}

BARE_CASE(a_driver_s_failure_is_reported_on_the_thread_s_own_stack)
{
   CHECK(!setenv("TREFOIL_LAYERS", "fault", 1) && !setenv("TREFOIL_FAULT", "launch=1", 1));
   set_up();
   context = CREATE(clCreateContext, NULL, 1, devices, check_stack_of_error, NULL);
   queue = CREATE(clCreateCommandQueue, context, devices[0], 0);
   cl_event event;
   OK(clSetUserEventStatus(launch_behind_gate(zeroed(4), &event), CL_COMPLETE));
   OK(clFinish(queue));
   await_calls(1);
   EQ(status(event), CL_OUT_OF_RESOURCES);
}

static ssize_t
check_stack_of_output(void *, const char *text, size_t size)
{
   CHECK(size == 3 && !memcmp(text, "42\n", 3));
   count_call_on_own_stack();
   return size;
}

CASE(a_kernel_s_output_is_written_on_the_thread_s_own_stack_before_it_ends)
{
   stdout = fopencookie(NULL, "w", (cookie_io_functions_t){.write = check_stack_of_output});
   launch(kernel("kernel void k(void) { printf(\"%d\\n\", 42); }"), 1);
   OK(clFinish(queue));
   EQ(calls, 1);
}

static void CL_CALLBACK
read_count(cl_event, cl_int, void *count)
{
   EQ(read_int(count, 0), 1);
   calls++;
}

CASE(the_queue_is_free_during_a_callback_of_any_status)
{
   for (cl_int trigger = CL_SUBMITTED; trigger >= CL_COMPLETE; trigger--) {
      cl_mem count = zeroed(4);
      cl_event event;
      cl_event gate = launch_behind_gate(count, &event);
      calls = 0;
      OK(clSetEventCallback(event, trigger, read_count, count));
      OK(clSetUserEventStatus(gate, CL_COMPLETE));
      await_calls(1);
   }
}
