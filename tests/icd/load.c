/* Many threads, small stacks, long chains, and calls at awkward moments. */
#include <pthread.h>
#include <sys/wait.h>

#include "harness.h"

#define THREADS 8
#define STEP "kernel void k(global uint *x, uint i) { *x = *x * 31 + i; }"

static void
on_threads(int count, size_t stack_size, void *(*work)(void *))
{
   pthread_t threads[THREADS];
   pthread_attr_t attributes;
   OK(pthread_attr_init(&attributes));
   OK(pthread_attr_setstacksize(&attributes, stack_size));
   for (intptr_t i = 0; i < count; i++)
      OK(pthread_create(&threads[i], &attributes, work, (void *)i));
   for (int i = 0; i < count; i++)
      OK(pthread_join(threads[i], NULL));
}

static cl_command_queue
new_queue(int out_of_order)
{
   return CREATE(clCreateCommandQueue, context, devices[0],
                 out_of_order ? CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE : 0);
}

static int
is_llvmpipe(void)
{
   return !strcmp(getenv("RUSTICL_ENABLE"), "llvmpipe");
}

static cl_program shared_program;

/* Odd threads have queues of their own, and the rest share one. */
static void *
use_everything(void *number)
{
   for (cl_uint round = 0; round < 40; round++) {
      cl_command_queue own = (intptr_t)number % 2 ? new_queue(0) : queue;
      cl_kernel k = CREATE(clCreateKernel, shared_program, "k");
      cl_mem x = zeroed(4), y = zeroed(4);
      cl_uint expected = round + (intptr_t)number;
      OK(clEnqueueFillBuffer(own, x, &expected, 4, 0, 4, NO_EVENTS));
      ARG(k, 0, x);
      for (cl_uint i = 0; i < 10; expected = expected * 31 + i++) {
         ARG(k, 1, i);
         OK(clEnqueueTask(own, k, NO_EVENTS));
      }
      OK(clEnqueueCopyBuffer(own, x, y, 0, 0, 4, NO_EVENTS));
      OK(clReleaseKernel(k) | clReleaseMemObject(x));
      cl_uint *mapped = CREATE(clEnqueueMapBuffer, own, y, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS);
      EQ(*mapped, expected);
      OK(clEnqueueUnmapMemObject(own, y, mapped, NO_EVENTS) | clReleaseMemObject(y));
      OK(own == queue ? clFlush(own) : clReleaseCommandQueue(own));
   }
   return NULL;
}

CASE(threads_share_a_context_a_program_and_a_queue)
{
   shared_program = build(STEP, "");
   on_threads(THREADS, 1 << 20, use_everything);
}

/* Each thread's source is new to the cache. Some builds fail, and some crash the compiler. */
static void *
build_and_run(void *number)
{
   const char *source = "#if N % 4 == 3\n#pragma clang __debug crash\n#endif\n"
                        "kernel void k(global int *o) { *o = N + exp2(*o * 1.0f); }";
   char options[64];
   const int n = (intptr_t)number;
   sprintf(options, "-DN=%d -DFRESH=%d", n, getpid());
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   EQ(clBuildProgram(program, 0, NULL, options, NULL, NULL),
      n % 4 == 3 ? CL_BUILD_PROGRAM_FAILURE : CL_SUCCESS);
   if (n % 4 != 3)
      EQ(result_of(kernel_of(program)), n + 1);
   return NULL;
}

CASE(threads_build_at_once)
{
   on_threads(THREADS, 1 << 20, build_and_run);
}

static void *
do_all_from_the_start(void *)
{
   set_up();
   cl_kernel k = kernel_of(build(SOURCE(
      kernel void k(global int *o) {
         int a[N];
         for (int i = 0; i < N; i++)
            a[i] = N - i + *o;
         *o = a[N - 1 - *o] + tgamma(*o + 4.0f) + 0.5f;
      }), is_llvmpipe() ? "-DN=20000" : "-DN=100"));
   EQ(result_of(k), 7);
   return NULL;
}

/* With no threads of its own, llvmpipe runs the kernel on the caller's. */
BARE_CASE(a_caller_has_a_stack_of_256_kib)
{
   CHECK(!setenv("LP_NUM_THREADS", "0", 1) && !setenv("MESA_SHADER_CACHE_DISABLE", "true", 1));
   on_threads(1, 256 << 10, do_all_from_the_start);
}

#define CHAIN 200000

/* Each event waits for the one before, and the first for a user event. One in 1000 is a launch's.
 */
static void
run_chain(cl_command_queue *queues, cl_int outcome)
{
   cl_kernel k = kernel("kernel void k(global int *count) { ++*count; }");
   cl_mem count = zeroed(4);
   cl_event gate = CREATE(clCreateUserEvent, context), last = gate, next;
   ARG(k, 0, count);
   OK(clRetainEvent(gate));
   for (int i = 0; i < CHAIN; i++, last = next) {
      cl_command_queue q = queues[i / 100 % 2];
      OK(i % 1000 ? clEnqueueMarkerWithWaitList(q, 1, &last, &next)
                  : clEnqueueTask(q, k, 1, &last, &next));
      OK(clReleaseEvent(last));
   }
   OK(clSetUserEventStatus(gate, outcome) | clReleaseEvent(gate));
   EQ(clWaitForEvents(1, &last),
      outcome ? CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST : CL_SUCCESS);
   EQ(read_int(count, 0), outcome ? 0 : CHAIN / 1000);
   OK(clReleaseEvent(last));
}

static void *
run_chains(void *)
{
   for (cl_int outcome = CL_COMPLETE; outcome >= -1; outcome--) {
      run_chain((cl_command_queue[]){queue, queue}, outcome);
      run_chain((cl_command_queue[]){queue, new_queue(1)}, outcome);
   }
   return NULL;
}

CASE(long_chains_complete_or_fail)
{
   on_threads(1, 256 << 10, run_chains);
}

static void CL_CALLBACK
pass_on(cl_event event, cl_int outcome, void *next)
{
   OK(clSetUserEventStatus(next, outcome) | clReleaseEvent(event));
}

static void *
run_chains_of_callbacks(void *)
{
   for (cl_int outcome = CL_COMPLETE; outcome >= -1; outcome--) {
      cl_event first = CREATE(clCreateUserEvent, context), last = first, next;
      for (int i = 0; i < CHAIN; i++, last = next)
         OK(clSetEventCallback(last, CL_COMPLETE, pass_on,
                               next = CREATE(clCreateUserEvent, context)));
      OK(clSetUserEventStatus(first, outcome));
      EQ(status(last), outcome);
   }
   return NULL;
}

CASE(long_chains_of_callbacks_complete_or_fail)
{
   on_threads(1, 256 << 10, run_chains_of_callbacks);
}

static atomic_int calls;

/* What a callback may do: anything that does not block. */
static void
call_back_in(void)
{
   cl_kernel k = CREATE(clCreateKernel, shared_program, "k");
   cl_mem x = zeroed(4);
   ARG(k, 0, x);
   ARG(k, 1, 1);
   launch(k, 1);
   OK(clFlush(queue) | clReleaseKernel(k) | clReleaseMemObject(x));
   calls++;
}

static void CL_CALLBACK
on_event(cl_event, cl_int, void *)
{
   call_back_in();
}

static void CL_CALLBACK
on_object(void *, void *)
{
   call_back_in();
}

static void CL_CALLBACK
on_error(const char *, const void *, size_t, void *)
{
   call_back_in();
}

static void CL_CALLBACK
release_queue(cl_event, cl_int, void *own)
{
   OK(clReleaseCommandQueue(own));
   calls++;
}

CASE(every_kind_of_callback_calls_back_in)
{
   context = CREATE(clCreateContext, NULL, 1, devices, on_error, NULL);
   queue = new_queue(0);
   shared_program = CREATE(clCreateProgramWithSource, context, 1, (const char *[]){STEP}, NULL);
   OK(clBuildProgram(shared_program, 0, NULL, NULL, (void *)on_object, NULL));
   REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, 0, NULL);

   cl_command_queue other = new_queue(0);
   cl_event gate = CREATE(clCreateUserEvent, context), event, marker;
   cl_mem x = zeroed(4);
   OK(clSetMemObjectDestructorCallback(x, (void *)on_object, NULL));
   OK(clEnqueueFillBuffer(queue, x, "", 1, 0, 4, 1, &gate, &event) | clReleaseMemObject(x));
   for (cl_int trigger = CL_SUBMITTED; trigger >= CL_COMPLETE; trigger--)
      OK(clSetEventCallback(event, trigger, on_event, NULL));
   OK(clEnqueueMarkerWithWaitList(other, 1, &event, &marker));
   OK(clSetEventCallback(marker, CL_COMPLETE, release_queue, other) | clReleaseEvent(marker));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   while (calls < 7)
      usleep(100);
   OK(clFinish(queue));
   EQ(calls, 7);
}

static cl_kernel step;
static cl_mem total;
static cl_command_queue second;

static void
finish_up(void)
{
   cl_event first;
   OK(clEnqueueTask(second, step, 0, NULL, &first));
   OK(clEnqueueTask(queue, step, 1, &first, NULL));
   EQ(read_int(total, 0), (31 + 1) * 31 + 1);
   OK(clReleaseEvent(first) | clReleaseKernel(step) | clReleaseMemObject(total));
   OK(clReleaseCommandQueue(second) | clReleaseCommandQueue(queue) | clReleaseContext(context));
   _exit(0);
}

static void
start_work(void)
{
   step = kernel(STEP);
   second = new_queue(0);
   ARG(step, 0, total = zeroed(4));
   ARG(step, 1, 1);
   launch(step, 1);
   OK(clFinish(queue));
}

CASE(an_exit_handler_uses_and_releases_everything)
{
   start_work();
   atexit(finish_up);
   exit(1);
}

static void
finish_up_late(void)
{
   /* Only llvmpipe needs nothing that has been shut down by now, and only for kernels it has run.
    */
   int value;
   cl_event event;
   OK(clEnqueueTask(queue, step, 0, NULL, &event));
   const cl_int code = clEnqueueReadBuffer(second, total, CL_TRUE, 0, 4, &value, 1, &event, NULL);
   CHECK(is_llvmpipe() ? code == CL_SUCCESS && value == (31 + 1) * 31 + 1 : code < 0);
   CHECK(clFinish(queue) == CL_SUCCESS || !is_llvmpipe());
   EQ(clEnqueueTask(second, step, NO_EVENTS) | clFinish(second), CL_OUT_OF_RESOURCES);
   HAS(reason, "the process is exiting");
   OK(clReleaseEvent(event) | clReleaseKernel(step) | clReleaseMemObject(total));
   OK(clReleaseCommandQueue(second) | clReleaseCommandQueue(queue) | clReleaseContext(context));
   _exit(0);
}

/* The handler runs after Trefoil's own handler, Mesa's, and the destructors of LLVM's statics. */
BARE_CASE(an_exit_handler_from_before_opencl_was_loaded_gets_results_or_errors)
{
   atexit(finish_up_late);
   set_up();
   start_work();
   launch(step, 1);
   exit(1);
}

BARE_CASE(a_process_forks_before_its_first_call)
{
   int status = 0;
   const pid_t child = fork();
   set_up();
   check_usable();
   CHECK(child == 0 || waitpid(child, &status, 0) == child);
   EQ(status, 0);
}
