/* The cost of a launch of one small work-group, in several patterns. Results are checked.
 *
 *    launches                prints each pattern's name and its microseconds for a launch
 *    launches PATTERN COUNT  runs one pattern once
 */
#include <pthread.h>

#include "host.h"

#define EIGHT_INTS(p) \
   "int " #p "0, int " #p "1, int " #p "2, int " #p "3, int " #p "4, int " #p "5, int " #p "6, " \
   "int " #p "7"
#define SUM(p) #p "0 + " #p "1 + " #p "2 + " #p "3 + " #p "4 + " #p "5 + " #p "6 + " #p "7"

static const char *source =
   ADD_THREE_SOURCE
   "kernel void add(global int *p, int n) { p[get_global_id(0)] += n; }\n"
   "kernel void subtract(global int *p, int n) { p[get_global_id(0)] -= -n; }\n"
   "kernel void add_mean(global int *p, " EIGHT_INTS(a) ", " EIGHT_INTS(b) ",\n"
   "                     " EIGHT_INTS(c) ", " EIGHT_INTS(d) ")\n"
   "{ p[get_global_id(0)] += (" SUM(a) " + " SUM(b) " + " SUM(c) " + " SUM(d) ") / 32; }\n"
   "kernel void add_pixel(global int *p, int n, image2d_t one)\n"
   "{ p[get_global_id(0)] += n * read_imagei(one, (int2)0).x; }\n";

#define MAX_THREADS 4
/* The launches between two waits of SYNC_FINISH_BATCH and SYNC_REPLAY_BATCH. */
#define BATCH 100

enum kernels {
   KERNEL_ADD,
   KERNEL_ADD_THREE,
   KERNEL_ADD_MEAN,
   KERNEL_ADD_PIXEL,
   KERNELS_ALTERNATING,
};

enum sync {
   SYNC_AT_END,
   SYNC_EVENT_CHAIN,
   SYNC_FINISH_EACH,
   SYNC_READ_EACH,
   SYNC_FINISH_BATCH,
   SYNC_REPLAY_BATCH,
};

static const struct pattern {
   const char *name;
   enum kernels kernels;
   enum sync sync;
   int threads;
   int launches;
} patterns[] = {
   {"launch.burst", KERNEL_ADD_THREE, SYNC_AT_END, 1, 10000},
   {"launch.events", KERNEL_ADD_THREE, SYNC_EVENT_CHAIN, 1, 10000},
   {"launch.round_trip", KERNEL_ADD_THREE, SYNC_FINISH_EACH, 1, 2000},
   {"launch.read_back", KERNEL_ADD_THREE, SYNC_READ_EACH, 1, 2000},
   {"launch.alternating", KERNELS_ALTERNATING, SYNC_AT_END, 1, 4000},
   {"launch.32_arguments", KERNEL_ADD_MEAN, SYNC_AT_END, 1, 4000},
   {"launch.images", KERNEL_ADD_PIXEL, SYNC_AT_END, 1, 4000},
   {"launch.4_threads", KERNEL_ADD, SYNC_AT_END, MAX_THREADS, 4000},
   {"launch.100_enqueued", KERNEL_ADD, SYNC_FINISH_BATCH, 1, 4000},
   {"launch.100_replayed", KERNEL_ADD, SYNC_REPLAY_BATCH, 1, 4000},
};

/* cl_khr_command_buffer 0.9.8, which the system's headers may predate. */
#define EXTENSION(name, result, ...) \
   ((result (*)(__VA_ARGS__))clGetExtensionFunctionAddressForPlatform(platform, name))
#define create_command_buffer \
   EXTENSION("clCreateCommandBufferKHR", void *, cl_uint, cl_command_queue *, void *, cl_int *)
#define record_launch \
   EXTENSION("clCommandNDRangeKernelKHR", cl_int, void *, void *, void *, cl_kernel, cl_uint, \
             const size_t *, const size_t *, const size_t *, cl_uint, void *, void *, void *)
#define finalize_command_buffer EXTENSION("clFinalizeCommandBufferKHR", cl_int, void *)
#define enqueue_command_buffer \
   EXTENSION("clEnqueueCommandBufferKHR", cl_int, cl_uint, void *, void *, cl_uint, void *, void *)

/* One thread's queue and objects. */
struct worker {
   cl_command_queue queue;
   cl_kernel add, subtract, add_three, add_mean, add_pixel;
   cl_mem sums, images[2];
   void *command_buffer;
   /* What each of `sums` holds once the launches so far are done. */
   int expected;
   const struct pattern *pattern;
   int launches;
};

static struct worker workers[MAX_THREADS];

static struct worker
new_worker(cl_program program, cl_command_queue queue)
{
   struct worker worker = {
      .queue = queue,
      .add = CREATE(clCreateKernel, program, "add"),
      .subtract = CREATE(clCreateKernel, program, "subtract"),
      .add_three = CREATE(clCreateKernel, program, "add_three"),
      .add_mean = CREATE(clCreateKernel, program, "add_mean"),
      .add_pixel = CREATE(clCreateKernel, program, "add_pixel"),
      .sums = new_sums(),
   };
   const cl_image_format format = {CL_R, CL_SIGNED_INT32};
   const cl_image_desc desc = {
      .image_type = CL_MEM_OBJECT_IMAGE2D,
      .image_width = 1,
      .image_height = 1,
   };
   for (int i = 0; i < 2; i++) {
      worker.images[i] = CREATE(clCreateImage, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                                &format, &desc, &(int){1});
   }
   return worker;
}

/* Sets every argument for the pattern's launch number `i`, which then adds i % 16 to the sums. */
static cl_kernel
set_arguments(struct worker *worker, int i)
{
   const int amount = i % 16;
   cl_kernel kernel = NULL;

   switch (worker->pattern->kernels) {
   case KERNEL_ADD:
      kernel = worker->add;
      ARG(kernel, 1, amount);
      break;
   case KERNELS_ALTERNATING:
      kernel = i % 2 ? worker->subtract : worker->add;
      ARG(kernel, 1, amount);
      break;
   case KERNEL_ADD_THREE:
      kernel = worker->add_three;
      ARG(kernel, 1, amount + i % 4 - i % 2);
      ARG(kernel, 2, (cl_short)-(i % 4));
      ARG(kernel, 3, (cl_char)(i % 2));
      break;
   case KERNEL_ADD_MEAN:
      kernel = worker->add_mean;
      for (int index = 1; index <= 32; index++)
         ARG(kernel, index, amount);
      break;
   case KERNEL_ADD_PIXEL:
      kernel = worker->add_pixel;
      ARG(kernel, 1, amount);
      ARG(kernel, 2, worker->images[i % 2]);
      break;
   }
   ARG(kernel, 0, worker->sums);
   return kernel;
}

static void
replay(struct worker *worker)
{
   if (!worker->command_buffer) {
      worker->command_buffer = CREATE(create_command_buffer, 1, &worker->queue, NULL);
      for (int i = 0; i < BATCH; i++) {
         OK(record_launch(worker->command_buffer, NULL, NULL, set_arguments(worker, i), 1, NULL,
                          &small_launch, &small_launch, 0, NULL, NULL, NULL));
      }
      OK(finalize_command_buffer(worker->command_buffer));
   }

   int batch_sum = 0;
   for (int i = 0; i < BATCH; i++)
      batch_sum += i % 16;

   __auto_type enqueue_batch = enqueue_command_buffer;
   for (int i = 0; i < worker->launches; i += BATCH) {
      OK(enqueue_batch(0, NULL, worker->command_buffer, NO_EVENTS));
      OK(clFinish(worker->queue));
      worker->expected += batch_sum;
   }
}

static void
enqueue(struct worker *worker)
{
   const enum sync sync = worker->pattern->sync;
   cl_event previous = NULL;

   for (int i = 0; i < worker->launches; i++) {
      cl_event event = NULL;
      OK(clEnqueueNDRangeKernel(worker->queue, set_arguments(worker, i), 1, NULL, &small_launch,
                                &small_launch, previous ? 1 : 0, previous ? &previous : NULL,
                                sync == SYNC_EVENT_CHAIN ? &event : NULL));
      worker->expected += i % 16;

      if (previous)
         OK(clReleaseEvent(previous));
      previous = event;
      if (sync == SYNC_FINISH_EACH || (sync == SYNC_FINISH_BATCH && i % BATCH == BATCH - 1))
         OK(clFinish(worker->queue));
      if (sync == SYNC_READ_EACH)
         check_sums(worker->queue, worker->sums, worker->expected);
   }
   if (previous)
      OK(clReleaseEvent(previous));
}

static void *
run_worker(void *data)
{
   struct worker *worker = data;
   if (worker->pattern->sync == SYNC_REPLAY_BATCH)
      replay(worker);
   else
      enqueue(worker);
   check_sums(worker->queue, worker->sums, worker->expected);
   return NULL;
}

static bool
has_command_buffers(void)
{
   cl_name_version extensions[256] = {0};
   clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof(extensions), extensions, NULL);
   for (size_t i = 0; i < ARRAY_SIZE(extensions); i++) {
      if (!strcmp(extensions[i].name, "cl_khr_command_buffer"))
         return extensions[i].version >= CL_MAKE_VERSION(0, 9, 5);
   }
   return false;
}

/* Gives the time of each launch. */
static double
run(const struct pattern *pattern, int launches)
{
   const double start = microseconds();
   pthread_t threads[MAX_THREADS];
   for (int i = 0; i < pattern->threads; i++) {
      workers[i].pattern = pattern;
      workers[i].launches = launches / pattern->threads;
      OK(pthread_create(&threads[i], NULL, run_worker, &workers[i]));
   }
   for (int i = 0; i < pattern->threads; i++)
      pthread_join(threads[i], NULL);
   return (microseconds() - start) / launches;
}

/* The best of three passes, after a short one that compiles. */
static void
time_pattern(const struct pattern *pattern)
{
   if (pattern->sync == SYNC_REPLAY_BATCH && !has_command_buffers())
      return;

   run(pattern, BATCH);
   double best = INFINITY;
   for (int pass = 0; pass < repeats(3); pass++)
      best = fmin(best, run(pattern, repeats(pattern->launches)));
   report(pattern->name, best);
}

int
main(int argc, char **argv)
{
   open_device();
   cl_program program = build(source);
   workers[0] = new_worker(program, queue);
   for (int i = 1; i < MAX_THREADS; i++)
      workers[i] = new_worker(program, CREATE(clCreateCommandQueue, context, device, 0));

   for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
      if (argc == 1) {
         time_pattern(&patterns[i]);
      } else if (argc == 3 && !strcmp(argv[1], patterns[i].name)) {
         run(&patterns[i], atoi(argv[2]));
         return 0;
      }
   }
   if (argc != 1)
      FAIL("usage: launches [PATTERN COUNT]");
   return 0;
}
