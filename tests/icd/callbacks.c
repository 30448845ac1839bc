/* A callback may release the last reference to an argument of the call that runs it. */
#include <pthread.h>

#include "harness.h"

/* Freed memory is overwritten at once, so that a use of it shows. */
RUN_AS("llvmpipe", "llvmpipe", "MALLOC_PERTURB_=165", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")

static atomic_int calls;

static cl_program
program_from(const char *source)
{
   return CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
}

static void CL_CALLBACK
release_program(cl_program program, void *)
{
   OK(clReleaseProgram(program));
   calls++;
}

CASE(a_failed_build_releases_its_program)
{
   cl_program program = program_from("kernel void k() { undeclared; }");
   EQ(clBuildProgram(program, 0, NULL, "", release_program, NULL), CL_BUILD_PROGRAM_FAILURE);
   EQ(calls, 1);
   HAS(reason, "clBuildProgram");
   HAS(reason, "undeclared");
}

CASE(a_failed_compilation_releases_its_program)
{
   cl_program program = program_from("kernel void k() { undeclared; }");
   EQ(clCompileProgram(program, 0, NULL, "", 0, NULL, NULL, release_program, NULL),
      CL_COMPILE_PROGRAM_FAILURE);
   EQ(calls, 1);
   HAS(reason, "clCompileProgram");
}

static void CL_CALLBACK
release_all_of_a_link(cl_program linked, void *input)
{
   OK(clReleaseProgram(linked));
   OK(clReleaseProgram(input));
   OK(clReleaseContext(context));
   calls++;
}

CASE(a_failed_link_releases_its_programs_and_its_context)
{
   OK(clReleaseCommandQueue(queue));
   cl_program input = program_from("void missing(void); kernel void k() { missing(); }");
   OK(clCompileProgram(input, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
   cl_int code;
   clLinkProgram(context, 0, NULL, "", 1, &input, release_all_of_a_link, input, &code);
   EQ(code, CL_LINK_PROGRAM_FAILURE);
   EQ(calls, 1);
   HAS(reason, "clLinkProgram");
}

static void CL_CALLBACK
release_event(cl_event event, cl_int, void *)
{
   OK(clReleaseEvent(event));
   calls++;
}

CASE(an_event_s_callback_releases_it)
{
   cl_event pending = CREATE(clCreateUserEvent, context);
   OK(clSetEventCallback(pending, CL_COMPLETE, release_event, NULL));
   OK(clSetUserEventStatus(pending, CL_COMPLETE));

   cl_event ended = CREATE(clCreateUserEvent, context);
   OK(clSetUserEventStatus(ended, CL_COMPLETE));
   OK(clSetEventCallback(ended, CL_COMPLETE, release_event, NULL));
   EQ(calls, 2);
}

/* Fails unless the queue that only the event keeps alive is still valid. */
static void
check_queue_of(cl_event event)
{
   OK(clWaitForEvents(1, &event));
   cl_command_queue own = INFO(cl_command_queue, clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE);
   CHECK(INFO(cl_context, clGetCommandQueueInfo, own, CL_QUEUE_CONTEXT) == context);
   OK(clReleaseEvent(event));
}

static void CL_CALLBACK
free_and_release_queue(cl_command_queue own, cl_uint, void *pointers[], void *)
{
   clSVMFree(context, pointers[0]);
   OK(clReleaseCommandQueue(own));
   calls++;
}

CASE(a_function_that_frees_svm_releases_its_queue)
{
   for (int i = 0; i < 50; i++) {
      queue = CREATE(clCreateCommandQueue, context, devices[0], 0);
      void *pointer = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0);
      cl_event freed;
      OK(clEnqueueSVMFree(queue, 1, &pointer, free_and_release_queue, NULL, 0, NULL, &freed));
      check_queue_of(freed);
      EQ(calls, i + 1);
   }
}

static cl_mem mapped;
static cl_event gate;
static cl_int gate_status;

static void CL_CALLBACK
release_all_of_a_map(cl_event, cl_int, void *)
{
   OK(clReleaseCommandQueue(queue));
   OK(clReleaseMemObject(mapped));
   calls++;
   OK(clSetUserEventStatus(gate, gate_status));
}

static void *
call_back_during_the_map(void *)
{
   while (INFO(cl_uint, clGetMemObjectInfo, mapped, CL_MEM_MAP_COUNT) == 0)
      usleep(100);
   cl_event trigger = CREATE(clCreateUserEvent, context);
   OK(clSetEventCallback(trigger, CL_COMPLETE, release_all_of_a_map, NULL));
   OK(clSetUserEventStatus(trigger, CL_COMPLETE));
   return NULL;
}

/* A blocking map, whose wait list ends with `status` once its arguments have been released. */
static cl_int
map_while_released(cl_int status, cl_event *event)
{
   mapped = zeroed(64);
   gate = CREATE(clCreateUserEvent, context);
   gate_status = status;
   pthread_t thread;
   OK(pthread_create(&thread, NULL, call_back_during_the_map, NULL));
   cl_int code;
   clEnqueueMapBuffer(queue, mapped, CL_TRUE, CL_MAP_READ, 0, 64, 1, &gate, event, &code);
   OK(pthread_join(thread, NULL));
   EQ(calls, 1);
   return code;
}

CASE(a_blocking_call_outlives_its_queue_and_its_buffer)
{
   cl_event event;
   OK(map_while_released(CL_COMPLETE, &event));
   check_queue_of(event);
}

CASE(a_blocking_call_that_fails_outlives_them_too)
{
   EQ(map_while_released(-1, NULL), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
   HAS(reason, "clEnqueueMapBuffer");
}

static void CL_CALLBACK
release_all_on_error(const char *, const void *, size_t, void *)
{
   OK(clReleaseCommandQueue(queue));
   OK(clReleaseMemObject(mapped));
   OK(clReleaseContext(context));
   calls++;
}

CASE(the_error_callback_releases_everything)
{
   context = CREATE(clCreateContext, NULL, 1, devices, release_all_on_error, NULL);
   queue = CREATE(clCreateCommandQueue, context, devices[0], 0);
   mapped = zeroed(64);
   REFUSED(CL_INVALID_VALUE, clEnqueueMapBuffer, queue, mapped, CL_TRUE, CL_MAP_READ, 1, 64,
           NO_EVENTS);
   EQ(calls, 1);
}
