/* The cost of a launch of one small group, in several patterns. Results are checked.
 *
 *    launches                prints each pattern's name and its microseconds for a launch
 *    launches PATTERN COUNT  runs one pattern once
 */
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define OK(call) ((call) == CL_SUCCESS ? (void)0 : (fprintf(stderr, "%s failed\n", #call), exit(1)))
#define CREATE(function, ...) ({ cl_int code; __auto_type made = function(__VA_ARGS__, &code); OK(code); made; })
#define ARG(kernel, index, value) ({ __auto_type copy = (value); OK(clSetKernelArg(kernel, index, sizeof(copy), &copy)); })

#define EIGHT(p) "int " #p "0, int " #p "1, int " #p "2, int " #p "3, int " #p "4, int " #p "5, int " #p "6, int " #p "7"
#define SUM(p) #p "0 + " #p "1 + " #p "2 + " #p "3 + " #p "4 + " #p "5 + " #p "6 + " #p "7"

static const char *source =
   "kernel void add(global int *p, int n) { p[get_global_id(0)] += n; }\n"
   "kernel void subtract(global int *p, int n) { p[get_global_id(0)] -= -n; }\n"
   "kernel void wide(global int *p, " EIGHT(a) ", " EIGHT(b) ", " EIGHT(c) ", " EIGHT(d) ")\n"
   "{ p[get_global_id(0)] += (" SUM(a) " + " SUM(b) " + " SUM(c) " + " SUM(d) ") / 32; }\n"
   "kernel void look(global int *p, int n, image2d_t one) { p[get_global_id(0)] += n * read_imagei(one, (int2)0).x; }\n";

enum pattern { BURST, EVENTS, ROUND_TRIP, READ_BACK, ALTERNATING, ARGUMENTS, IMAGES, THREADS, PATTERNS };

static const char *const names[] = {"burst",       "events",       "round_trip", "read_back",
                                    "alternating", "32_arguments", "images",     "4_threads"};

static cl_device_id device;
static cl_context context;
static cl_program program;

/* One thread's queue and objects. */
struct lane {
   cl_command_queue queue;
   cl_kernel add, subtract, wide, look;
   cl_mem sums, images[2];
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
      .sums = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 64 * sizeof(int), (int[64]){0}),
   };
   const cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
   for (int i = 0; i < 2; i++) {
      lane.images[i] = CREATE(clCreateImage, context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR,
                              &(cl_image_format){CL_R, CL_SIGNED_INT32}, &desc, &(int){1});
   }
   return lane;
}

static void
check(struct lane *lane)
{
   int sum;
   OK(clEnqueueReadBuffer(lane->queue, lane->sums, CL_TRUE, 63 * sizeof(sum), sizeof(sum), &sum, 0, NULL, NULL));
   if (sum != lane->expected) {
      fprintf(stderr, "%s: got %d, not %d\n", names[lane->pattern], sum, lane->expected);
      exit(1);
   }
}

static void *
run_lane(void *data)
{
   struct lane *lane = data;
   const enum pattern pattern = lane->pattern;
   const size_t items = 64;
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
      /* An application that never waits has all its launches in memory at once. */
      if (pattern == ROUND_TRIP || i % 10000 == 9999)
         OK(clFinish(lane->queue));
      if (pattern == READ_BACK)
         check(lane);
   }
   if (last)
      OK(clReleaseEvent(last));
   check(lane);
   return NULL;
}

static double
microseconds(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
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
   cl_platform_id platform;
   OK(clGetPlatformIDs(1, &platform, NULL));
   OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
   context = CREATE(clCreateContext, NULL, 1, &device, NULL, NULL);
   program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   OK(clBuildProgram(program, 1, &device, "", NULL, NULL));
   struct lane lanes[] = {new_lane(), new_lane(), new_lane(), new_lane()};

   for (enum pattern pattern = 0; pattern < PATTERNS; pattern++) {
      if (argc == 3 && !strcmp(argv[1], names[pattern]))
         run(lanes, pattern, atoi(argv[2]));
      if (argc != 1)
         continue;
      double best = INFINITY;
      for (int pass = 0; pass < 4; pass++)
         best = fmin(best, run(lanes, pattern, pass ? 4000 : 8));
      printf("%s %g\n", names[pattern], best);
   }
   return 0;
}
