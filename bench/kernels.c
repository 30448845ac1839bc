/* Times the kernels of kernels.h. Some of each one's work-groups also run on the host, and their
 * results must agree.
 *
 *    kernels         prints each kernel's name and its microseconds for a launch
 *    kernels NAME    the same for one
 */
#include "host.h"

#define OUTPUT_DWORDS (16 << 20)
#define INPUT_FLOATS (32 << 20)
#define INPUT_DWORDS (4 << 20)
#define SAMPLED_GROUPS 5

enum results { INTEGERS, BITS, FLOATS, DOUBLES };

#include "on_host.h"
#define KERNEL(name, results, range, local_size, n, ...) __VA_ARGS__
#include "kernels.h"
#undef KERNEL
#undef kernel

#define RANGE(x, y, ...) {x, y}, {__VA_ARGS__}
#define PAIR(x, y) {x, y}
#define KERNEL(name, results, range, local_size, n, ...)                                           \
   {"kernel." #name, #name, results, RANGE range, PAIR local_size, n, name, #__VA_ARGS__},

static const struct shape {
   const char *figure, *name;
   enum results results;
   size_t global_size[2], offset[2], local_size[2];
   int n;
   void *function;
   const char *source;
} shapes[] = {
#include "kernels.h"
};

static bool
is_close(double actual, double expected, double tolerance)
{
   return fabs(actual - expected) <= tolerance * fmax(1.0, fabs(expected));
}

static bool
agree_at(size_t dword, enum results results, const void *actual, const void *expected)
{
   switch (results) {
   case FLOATS:
      return is_close(((float *)actual)[dword], ((float *)expected)[dword], 1e-4);
   case DOUBLES:
      return is_close(((double *)actual)[dword / 2], ((double *)expected)[dword / 2], 1e-12);
   default:
      return ((uint *)actual)[dword] == ((uint *)expected)[dword];
   }
}

static void
run_some_groups_on_host(const struct shape *shape, void *out, const void *in)
{
   on_host.function = shape->function;
   on_host.out = out;
   on_host.in = in;
   on_host.n = shape->n;
   /* Results are compared by the dword, and a work-item may write only one byte. */
   const size_t default_size[] = {shape->global_size[0] % 4 ? 1 : 4, 1};
   size_t last[2];
   for (int axis = 0; axis < 2; axis++) {
      on_host.global_size[axis] = shape->global_size[axis];
      on_host.offset[axis] = shape->offset[axis];
      on_host.local_size[axis] = shape->local_size[axis] ?: default_size[axis];
      last[axis] = shape->global_size[axis] / on_host.local_size[axis] - 1;
   }
   const size_t steps = (shape->local_size[0] ? 1 : 50) * (SAMPLED_GROUPS - 1);
   for (size_t i = 0; i <= steps; i++)
      run_work_group(last[0] * i / steps, last[1] * i / steps);
}

static void
check(const struct shape *shape, cl_mem output, const void *in)
{
   static _Alignas(float4) uint expected[OUTPUT_DWORDS], actual[OUTPUT_DWORDS];
   memset(expected, 0xff, sizeof(expected));
   run_some_groups_on_host(shape, expected, in);
   OK(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof(actual), actual, NO_EVENTS));
   for (size_t i = 0; i < OUTPUT_DWORDS; i++) {
      if (expected[i] != UINT32_MAX && !agree_at(i, shape->results, actual, expected))
         FAIL("%s: dword %zu is %#x, not %#x", shape->name, i, actual[i], expected[i]);
   }
}

static double
time_batch(cl_kernel kernel, const struct shape *shape, int count)
{
   const size_t *local_size = shape->local_size[0] ? shape->local_size : NULL;
   const double start = microseconds();
   for (int i = 0; i < count; i++) {
      OK(clEnqueueNDRangeKernel(queue, kernel, 2, shape->offset, shape->global_size, local_size,
                                NO_EVENTS));
   }
   OK(clFinish(queue));
   return (microseconds() - start) / count;
}

/* The best of three batches of about 50 ms, after a launch to compile and one to size them.
 * Batches keep a GPU busy.
 */
static double
time_launch(cl_kernel kernel, const struct shape *shape)
{
   time_batch(kernel, shape, 1);
   const double estimate = time_batch(kernel, shape, 1);
   const int count = clamp(50e3 / estimate, 1, 500);

   double best = INFINITY;
   for (int batch = 0; batch < repeats(3); batch++)
      best = fmin(best, time_batch(kernel, shape, repeats(count)));
   return best;
}

int
main(int argc, char **argv)
{
   static _Alignas(float4) float floats[INPUT_FLOATS];
   static _Alignas(float4) uint dwords[INPUT_DWORDS];
   uint state = 12345;
   for (size_t i = 0; i < INPUT_FLOATS; i++) {
      state = state * 1664525u + 1013904223u;
      floats[i] = (state >> 8) / 16777216.0f;
   }
   for (size_t i = 0; i < INPUT_DWORDS; i++)
      dwords[i] = mrand48();

   open_device();
   cl_mem float_input = new_buffer(sizeof(floats), floats);
   cl_mem dword_input = new_buffer(sizeof(dwords), dwords);
   cl_mem output = new_buffer(OUTPUT_DWORDS * sizeof(uint), NULL);

   for (const struct shape *shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++) {
      if (argc > 1 && strcmp(argv[1], shape->name))
         continue;

      cl_kernel kernel = build_kernel(shape->source, shape->name);
      ARG(kernel, 0, output);
      ARG(kernel, 1, shape->results == BITS ? dword_input : float_input);
      ARG(kernel, 2, shape->n);
      const double time = time_launch(kernel, shape);
      check(shape, output, shape->results == BITS ? (void *)dwords : floats);
      report(shape->figure, time);
      OK(clReleaseKernel(kernel));
   }
   return 0;
}
