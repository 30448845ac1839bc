/* The threads that callbacks run on, the locks that they may take, and fork(). */
#define _GNU_SOURCE
#include <pthread.h>
#include <sys/wait.h>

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

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void
count_call_under_mutex(void)
{
   OK(pthread_mutex_lock(&mutex));
   calls++;
   OK(pthread_mutex_unlock(&mutex));
}

static void CL_CALLBACK
lock_for_event(cl_event, cl_int, void *)
{
   count_call_under_mutex();
}

static void CL_CALLBACK
lock_for_destructor(cl_mem, void *)
{
   count_call_under_mutex();
}

CASE(a_waiter_may_hold_a_lock_that_callbacks_take)
{
   cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[0], 0);
   for (int round = 1; round <= 3; round++) {
      cl_mem count = zeroed(4);
      cl_event event, later, last;
      cl_event gate = launch_behind_gate(count, &event);
      for (cl_int trigger = CL_SUBMITTED; trigger >= CL_COMPLETE; trigger--)
         OK(clSetEventCallback(event, trigger, lock_for_event, NULL));
      OK(clSetMemObjectDestructorCallback(count, lock_for_destructor, NULL));
      OK(clReleaseMemObject(count));
      OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &later));
      OK(clEnqueueMarkerWithWaitList(other, 1, &later, &last));

      OK(pthread_mutex_lock(&mutex));
      OK(clSetUserEventStatus(gate, CL_COMPLETE));
      OK(round == 1 ? clWaitForEvents(1, &event) : clFinish(round == 2 ? queue : other));
      OK(pthread_mutex_unlock(&mutex));
      await_calls(4 * round);
   }
}

static void CL_CALLBACK
free_svm(cl_command_queue, cl_uint, void **pointers, void *)
{
   clSVMFree(context, pointers[0]);
}

/* Takes the mutex, and returns a gate behind which a callback of the queue blocks on it. */
static cl_event
block_callbacks_of(cl_command_queue blocked)
{
   cl_event gate = CREATE(clCreateUserEvent, context), marker;
   OK(pthread_mutex_lock(&mutex));
   OK(clEnqueueMarkerWithWaitList(blocked, 1, &gate, &marker));
   OK(clSetEventCallback(marker, CL_COMPLETE, lock_for_event, NULL));
   return gate;
}

static void
finish_behind(cl_event gate)
{
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clFinish(queue));
   OK(pthread_mutex_unlock(&mutex));
   await_calls(1);
}

CASE(a_semaphore_s_signal_passes_a_blocked_callback)
{
   const cl_semaphore_properties_khr binary[] = {CL_SEMAPHORE_TYPE_KHR,
                                                 CL_SEMAPHORE_TYPE_BINARY_KHR, 0};
   cl_semaphore_khr semaphore =
      CREATE(FUNCTION(clCreateSemaphoreWithPropertiesKHR), context, binary);
   cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[0], 0);
   cl_event gate = block_callbacks_of(other);
   OK(FUNCTION(clEnqueueWaitSemaphoresKHR)(queue, 1, &semaphore, NULL, NO_EVENTS));
   OK(FUNCTION(clEnqueueSignalSemaphoresKHR)(other, 1, &semaphore, NULL, NO_EVENTS));
   finish_behind(gate);
}

CASE(freeing_svm_passes_a_blocked_callback)
{
   void *first = clSVMAlloc(context, 0, 64, 0), *second = clSVMAlloc(context, 0, 64, 0);
   SKIP_UNLESS(first && second, "zink");
   cl_event gate = block_callbacks_of(queue);
   OK(clEnqueueSVMFree(queue, 1, &first, NULL, NULL, NO_EVENTS));
   OK(clEnqueueSVMFree(queue, 1, &second, free_svm, NULL, NO_EVENTS));
   finish_behind(gate);
}

static void CL_CALLBACK
count_call_slowly(cl_event, cl_int, void *)
{
   usleep(20000);
   calls++;
}

static void
finish_with_callback(cl_command_queue own, void(CL_CALLBACK *callback)(cl_event, cl_int, void *))
{
   cl_event gate = CREATE(clCreateUserEvent, context), marker;
   OK(clEnqueueMarkerWithWaitList(own, 1, &gate, &marker));
   OK(clSetEventCallback(marker, CL_COMPLETE, callback, NULL));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clFinish(own));
}

CASE(blocked_callbacks_do_not_change_how_another_queue_finishes)
{
   cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[0], 0);
   for (int round = 1; round <= 3; round++) {
      OK(pthread_mutex_lock(&mutex));
      finish_with_callback(other, lock_for_event);
      OK(pthread_mutex_unlock(&mutex));
      await_calls(round);
   }
   finish_with_callback(queue, count_call_slowly);
   EQ(calls, 4);
}

static void *
complete(void *event)
{
   OK(clSetUserEventStatus(event, CL_COMPLETE));
   return NULL;
}

CASE(a_user_event_s_blocked_callback_holds_no_command_back)
{
   cl_event gate = CREATE(clCreateUserEvent, context), marker;
   cl_command_queue any_order =
      CREATE(clCreateCommandQueue, context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
   pthread_t thread;
   OK(clSetEventCallback(gate, CL_COMPLETE, lock_for_event, NULL));
   OK(clEnqueueMarkerWithWaitList(any_order, 1, &gate, &marker));
   OK(pthread_mutex_lock(&mutex));
   OK(pthread_create(&thread, NULL, complete, gate));
   OK(clWaitForEvents(1, &marker));
   OK(pthread_mutex_unlock(&mutex) | pthread_join(thread, NULL));
   EQ(calls, 1);
}

static pid_t parent;

static void
exit_with_7_in_the_child(void)
{
   if (getpid() != parent)
      _exit(7);
}

static void
fork_and_exit(int expected)
{
   int status;
   const pid_t child = fork();
   if (child == 0)
      exit(0);
   EQ(waitpid(child, &status, 0), child);
   CHECK(WIFEXITED(status));
   EQ(WEXITSTATUS(status), expected);
}

/* lavapipe is a library of its own, whose exit handler joins its disk cache's threads in a child
 * too.
 */
static void
set_up_to_fork(void)
{
   const char *drivers = getenv("RUSTICL_ENABLE");
   if (drivers && strstr(drivers, "zink"))
      setenv("MESA_SHADER_CACHE_DISABLE", "true", 1);
   set_up();
}

BARE_CASE(a_forked_child_exits_while_the_parent_s_queue_is_idle_or_busy)
{
   set_up_to_fork();
   cl_kernel k = kernel("kernel void k(global int *count) { ++*count; }");
   cl_mem count = zeroed(4);
   ARG(k, 0, count);
   for (int round = 0; round < 4; round++) {
      fork_and_exit(0);
      for (int i = 0; i < 1000; i++)
         launch(k, 1);
      OK(clFlush(queue));
   }
   EQ(read_int(count, 0), 4000);
}

BARE_CASE(a_forked_child_still_runs_the_application_s_exit_handlers)
{
   parent = getpid();
   OK(atexit(exit_with_7_in_the_child));
   set_up_to_fork();
   check_usable();
   fork_and_exit(7);
}
