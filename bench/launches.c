/* The cost of a launch of one small group, in several patterns. Results are checked.
 *
 *    launches                prints each pattern's name and its microseconds for a launch
 *    launches PATTERN COUNT  runs one pattern once
 */
#include <pthread.h>

#include "host.h"

#define EIGHT(p) "int " #p "0, int " #p "1, int " #p "2, int " #p "3, int " #p "4, int " #p "5, int " #p "6, int " #p "7"
#define SUM(p) #p "0 + " #p "1 + " #p "2 + " #p "3 + " #p "4 + " #p "5 + " #p "6 + " #p "7"

static const char *source =
   "kernel void add(global int *p, int n) { p[get_global_id(0)] += n; }\n"
   "kernel void subtract(global int *p, int n) { p[get_global_id(0)] -= -n; }\n"
   "kernel void wide(global int *p, " EIGHT(a) ", " EIGHT(b) ", " EIGHT(c) ", " EIGHT(d) ")\n"
   "{ p[get_global_id(0)] += (" SUM(a) " + " SUM(b) " + " SUM(c) " + " SUM(d) ") / 32; }\n"
   "kernel void look(global int *p, int n, image2d_t one) { p[get_global_id(0)] += n * read_imagei(one, (int2)0).x; }\n";

enum pattern { BURST, EVENTS, ROUND_TRIP, READ_BACK, ALTERNATING, ARGUMENTS, IMAGES, THREADS, ENQUEUED, REPLAYED, PATTERNS };

static const char *const names[] = {"burst",        "events", "round_trip", "read_back",    "alternating",
                                    "32_arguments", "images", "4_threads",  "100_enqueued", "100_replayed"};

/* The launches between two waits in the last two patterns. */
#define RUN 100

/* cl_khr_command_buffer 0.9.8, which the system's headers may predate. */
#define EXTENSION(name, result, ...) ((result(*)(__VA_ARGS__))clGetExtensionFunctionAddressForPlatform(platform, name))
#define create_buffer EXTENSION("clCreateCommandBufferKHR", void *, cl_uint, cl_command_queue *, void *, cl_int *)
#define record_launch                                                                                            \
   EXTENSION("clCommandNDRangeKernelKHR", cl_int, void *, void *, void *, cl_kernel, cl_uint, const size_t *, \
             const size_t *, const size_t *, cl_uint, void *, void *, void *)
#define finalize_buffer EXTENSION("clFinalizeCommandBufferKHR", cl_int, void *)
#define enqueue_buffer EXTENSION("clEnqueueCommandBufferKHR", cl_int, cl_uint, void *, void *, cl_uint, void *, void *)

static cl_program program;

/* One thread's queue and objects. */
struct lane {
   cl_command_queue queue;
   cl_kernel add, subtract, wide, look;
   cl_mem sums, images[2];
   void *recording;
   int expected;
   enum pattern pattern;
   int count;
};

static struct lane
new_lane(void)
{
   struct lane lane = {
      .queue = CREATE(clCreateCommandQueue, context, device, 0),
      .add = CREATE(clCreateKernel, program, "add"),
      .subtract = CREATE(clCreateKernel, program, "subtract"),
      .wide = CREATE(clCreateKernel, program, "wide"),
      .look = CREATE(clCreateKernel, program, "look"),
      .sums = new_sums(),
   };
   const cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
   for (int i = 0; i < 2; i++) {
      lane.images[i] = CREATE(clCreateImage, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                              &(cl_image_format){CL_R, CL_SIGNED_INT32}, &desc, &(int){1});
   }
   return lane;
}

static void
replay(struct lane *lane)
{
   int sum = 0;
   for (int i = 0; i < RUN; i++)
      sum += i % 16;
   if (!lane->recording) {
      lane->recording = CREATE(create_buffer, 1, &lane->queue, NULL);
      ARG(lane->add, 0, lane->sums);
      for (int i = 0; i < RUN; i++) {
         ARG(lane->add, 1, i % 16);
         OK(record_launch(lane->recording, NULL, NULL, lane->add, 1, NULL, &items, &items, 0, NULL, NULL, NULL));
      }
      OK(finalize_buffer(lane->recording));
   }
   __auto_type enqueue_recording = enqueue_buffer;
   for (int i = 0; i < lane->count; i += RUN) {
      OK(enqueue_recording(0, NULL, lane->recording, 0, NULL, NULL));
      OK(clFinish(lane->queue));
      lane->expected += sum;
   }
}

static void
enqueue(struct lane *lane)
{
   const enum pattern pattern = lane->pattern;
   cl_event last = NULL, next = NULL;
   for (int i = 0; i < lane->count; i++) {
      cl_kernel kernel = pattern == ARGUMENTS              ? lane->wide
                         : pattern == IMAGES               ? lane->look
                         : pattern == ALTERNATING && i % 2 ? lane->subtract
                                                           : lane->add;
      ARG(kernel, 0, lane->sums);
      for (int index = 1; index <= (pattern == ARGUMENTS ? 32 : 1); index++)
         ARG(kernel, index, i % 16);
      if (pattern == IMAGES)
         ARG(kernel, 2, lane->images[i % 2]);
      OK(clEnqueueNDRangeKernel(lane->queue, kernel, 1, NULL, &items, &items, !!last, last ? &last : NULL,
                                pattern == EVENTS ? &next : NULL));
      lane->expected += i % 16;

      if (last)
         OK(clReleaseEvent(last));
      last = next;
      if (pattern == ROUND_TRIP || (pattern == ENQUEUED && i % RUN == RUN - 1))
         OK(clFinish(lane->queue));
      if (pattern == READ_BACK)
         check_sums(lane->queue, lane->sums, lane->expected);
   }
   if (last)
      OK(clReleaseEvent(last));
}

static void *
run_lane(void *data)
{
   struct lane *lane = data;
   (lane->pattern == REPLAYED ? replay : enqueue)(lane);
   check_sums(lane->queue, lane->sums, lane->expected);
   return NULL;
}

static int
has_command_buffers(void)
{
   cl_name_version extensions[256] = {0};
   clGetDeviceInfo(device, CL_DEVICE_EXTENSIONS_WITH_VERSION, sizeof(extensions), extensions, NULL);
   for (int i = 0; i < 256; i++) {
      if (!strcmp(extensions[i].name, "cl_khr_command_buffer"))
         return extensions[i].version >= CL_MAKE_VERSION(0, 9, 5);
   }
   return 0;
}

/* Gives the time of each launch. */
static double
run(struct lane lanes[4], enum pattern pattern, int count)
{
   const int used = pattern == THREADS ? 4 : 1;
   const double start = microseconds();
   pthread_t threads[4];
   for (int i = 0; i < used; i++) {
      lanes[i].pattern = pattern;
      lanes[i].count = count / used;
      OK(pthread_create(&threads[i], NULL, run_lane, &lanes[i]));
   }
   for (int i = 0; i < used; i++)
      pthread_join(threads[i], NULL);
   return (microseconds() - start) / count;
}

int
main(int argc, char **argv)
{
   open_device();
   program = build(source);
   struct lane lanes[] = {new_lane(), new_lane(), new_lane(), new_lane()};

   for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
      if (argc == 3 && !strcmp(argv[1], names[pattern]))
         run(lanes, pattern, atoi(argv[2]));
      if (argc != 1 || (pattern == REPLAYED && !has_command_buffers()))
         continue;
      double best = INFINITY;
      for (int pass = 0; pass < 4; pass++)
         best = fmin(best, run(lanes, pattern, pass ? 4000 : RUN));
      printf("%s %g\n", names[pattern], best);
   }
   return 0;
}
