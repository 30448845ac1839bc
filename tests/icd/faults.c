/* A driver that fails, by way of the fault layer. Each run is a child, since the layer counts from
 * the start. */
#include <pthread.h>
#include <sys/wait.h>

#include "harness.h"

#define SURVIVED 0
#define UNHARMED 10

/* Returns the child's exit status. Anything that the validate layer says is a failure. */
static int
with_faults(const char *faults, int (*work)(void), int *injected)
{
   FILE *log = tmpfile();
   int status;
   int complaints = 0;
   if (fork() == 0) {
      CHECK(!setenv("TREFOIL_LAYERS", "fault,validate", 1) && !setenv("TREFOIL_FAULT", faults, 1));
      dup2(fileno(log), STDERR_FILENO);
      OK(clGetPlatformIDs(1, &platform, NULL) |
         clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, devices, NULL));
      exit(work());
   }
   CHECK(wait(&status) > 0);
   rewind(log);
   *injected = 0;
   for (char line[512]; fgets(line, sizeof(line), log);) {
      *injected += !!strstr(line, "trefoil: fault: ");
      complaints += !!strstr(line, "trefoil: [");
      fputs(line, stderr);
   }
   fclose(log);
   if (complaints || !WIFEXITED(status) ||
       (WEXITSTATUS(status) != SURVIVED && WEXITSTATUS(status) != UNHARMED))
      FAIL("with %s, the status is %#x", faults, status);
   return WEXITSTATUS(status);
}

static int errors;
static atomic_int alive;

static int
note(cl_int code)
{
   const int is_allowed = code == CL_OUT_OF_RESOURCES || code == CL_MEM_OBJECT_ALLOCATION_FAILURE ||
                          code == CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
   if (code && !(is_allowed && *reason))
      FAIL("a fault gave the code %d (%s)", code, reason);
   errors += code != CL_SUCCESS;
   return code == CL_SUCCESS;
}

/* Calls again after a failure, since only one call fails. */
#define TRY(call) while (!note(call) && (CHECK(errors < 4), 1))
#define MAKE(function, ...)                                                                        \
   ({                                                                                              \
      cl_int code_;                                                                                \
      void *made_;                                                                                 \
      TRY((made_ = function(__VA_ARGS__, &code_), code_));                                         \
      made_;                                                                                       \
   })
/* The same for a command, which may fail in its call, in its event, or in a later flush. */
#define RUN(function, ...)                                                                         \
   TRY(({                                                                                          \
      cl_event event_;                                                                             \
      cl_int code_ = function(queue, __VA_ARGS__, 0, NULL, &event_);                               \
      code_ ? code_ : finish(event_);                                                              \
   }))

static cl_int
finish(cl_event event)
{
   const cl_int waited = clWaitForEvents(1, &event);
   const cl_int finished = clFinish(queue);
   EQ(waited != CL_SUCCESS, status(event) < 0);
   OK(clReleaseEvent(event));
   return waited ? waited : finished;
}

static void CL_CALLBACK
note_death(void *, void *)
{
   alive--;
}

static cl_mem
watched(cl_mem mem)
{
   alive++;
   OK(clSetMemObjectDestructorCallback(mem, (void *)note_death, NULL));
   return mem;
}

/* Every kind of binding and transfer. Each step can be repeated, so the results must be right
 * whatever failed. */
static int
workload(void)
{
   const cl_image_format format = {CL_RGBA, CL_SIGNED_INT32};
   const cl_image_desc desc = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 2};
   const size_t zero[3] = {0};
   const size_t whole[] = {2, 2, 1};
   int pixels[16] = {1};
   int results[4];

   context = CREATE(clCreateContext, NULL, 1, devices, remember, NULL);
   alive++;
   OK(clSetContextDestructorCallback(context, (void *)note_death, NULL));
   queue = MAKE(clCreateCommandQueue, context, devices[0], CL_QUEUE_PROFILING_ENABLE);
   cl_kernel k = kernel(SOURCE(
      constant int table[] = {100, 200};
      kernel void k(global int *o, constant int *c, local int *l, read_only image2d_t in,
                    write_only image2d_t out, sampler_t s) {
         *l = read_imagei(in, s, (int2)0).x + table[*c % 2] + *c;
         write_imagei(out, (int2)0, *o = *l);
         printf("%d", *c);
      }));
   cl_mem a = watched(MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 64, pixels));
   cl_mem b = watched(MAKE(clCreateBuffer, context, 0, 64, NULL));
   cl_mem in = watched(MAKE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &desc, pixels));
   cl_mem out = watched(MAKE(clCreateImage, context, 0, &format, &desc, NULL));
   cl_sampler sampler =
      MAKE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
   ARG(k, 0, a);
   ARG(k, 1, b);
   OK(clSetKernelArg(k, 2, 4, NULL));
   ARG(k, 3, in);
   ARG(k, 4, out);
   ARG(k, 5, sampler);

   RUN(clEnqueueFillBuffer, b, &(int){11}, 4, 0, 64);
   RUN(clEnqueueFillImage, out, (int[]){5, 5, 5, 5}, zero, whole);
   RUN(clEnqueueTask, k);
   RUN(clEnqueueCopyImage, out, in, zero, zero, whole);
   RUN(clEnqueueWriteBuffer, b, CL_FALSE, 0, 4, &(int){20});
   RUN(clEnqueueTask, k);
   RUN(clEnqueueCopyImageToBuffer, in, b, zero, whole, 0);
   RUN(clEnqueueCopyBuffer, a, b, 0, 4, 4);
   RUN(clEnqueueReadImage, out, CL_FALSE, zero, SIZES(1, 1, 1), 0, 0, results);
   EQ(results[0], 332);
   int *mapped = MAKE(clEnqueueMapBuffer, queue, b, CL_TRUE, CL_MAP_READ, 0, 64, NO_EVENTS);
   CHECK(mapped[0] == 212 && mapped[1] == 332 && mapped[4] == 5);

   /* This alone cannot be repeated: the pointer is gone even if the command fails. */
   cl_event unmapped;
   OK(clEnqueueUnmapMemObject(queue, b, mapped, 0, NULL, &unmapped));
   note(finish(unmapped));

   OK(clReleaseMemObject(a) | clReleaseMemObject(b) | clReleaseMemObject(in) |
      clReleaseMemObject(out) | clReleaseSampler(sampler));
   OK(clReleaseKernel(k) | clFinish(queue) | clReleaseCommandQueue(queue) |
      clReleaseContext(context));
   while (alive)
      usleep(100);
   return errors ? SURVIVED : UNHARMED;
}

BARE_CASE(each_pipe_call_fails_in_turn)
{
   for (int call = 1, injected;; call++) {
      char faults[32];
      sprintf(faults, "any=%d", call);
      const int outcome = with_faults(faults, workload, &injected);
      if (outcome != (injected ? SURVIVED : UNHARMED))
         FAIL("the failure of call %d gave no error", call);
      if (!injected) {
         CHECK(call > 25);
         return;
      }
   }
}

static cl_event waited[3];
static atomic_int failed_callbacks;

static void *
wait_for(void *event)
{
   EQ(clWaitForEvents(1, event), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
   return NULL;
}

static void *
read_blocking(void *buffer)
{
   int value;
   CHECK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 4, &value, NO_EVENTS) < 0);
   return NULL;
}

static void CL_CALLBACK
count_failure(cl_event, cl_int status, void *)
{
   failed_callbacks += status < 0;
}

static int
lose_with_waiters(void)
{
   set_up();
   cl_command_queue other =
      CREATE(clCreateCommandQueue, context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
   cl_kernel k = kernel("kernel void k(global int *o) { *o = 1; }");
   EQ(result_of(k), 1);

   pthread_t threads[4];
   cl_mem buffer = zeroed(4);
   cl_event gate = CREATE(clCreateUserEvent, context);
   ARG(k, 0, buffer);
   OK(clEnqueueTask(queue, k, 1, &gate, &waited[0]));
   OK(clEnqueueTask(queue, k, 0, NULL, &waited[1]));
   OK(clEnqueueTask(other, k, 1, &waited[0], &waited[2]));
   for (int i = 0; i < 3; i++)
      OK(clSetEventCallback(waited[i], CL_COMPLETE, count_failure, NULL) |
         pthread_create(&threads[i], NULL, wait_for, &waited[i]));
   OK(pthread_create(&threads[3], NULL, read_blocking, buffer));
   usleep(20000);

   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   for (int i = 0; i < 4; i++)
      OK(pthread_join(threads[i], NULL));
   EQ(failed_callbacks, 3);
   EQ(status(waited[0]), CL_OUT_OF_RESOURCES);

   OK(clEnqueueTask(other, k, NO_EVENTS));
   EQ(clFinish(other), CL_OUT_OF_RESOURCES);
   HAS(reason, "the device was lost");
   OK(clReleaseMemObject(buffer) | clReleaseKernel(k) | clReleaseCommandQueue(other) |
      clReleaseCommandQueue(queue));
   return SURVIVED;
}

BARE_CASE(a_lost_device_fails_its_events_and_wakes_every_waiter)
{
   int injected;
   with_faults("lose=2", lose_with_waiters, &injected);
   EQ(injected, 1);
}
