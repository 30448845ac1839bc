/* Times the kernels of real_kernels.h. Some of each one's work-groups also run on the host, and
 * their results must agree.
 *
 *    real_kernels         prints each kernel's name and its microseconds for a launch
 *    real_kernels NAME    the same for one
 */
#include "host.h"

#define BYTES (64 << 20)
#define SAMPLED_GROUPS 5

enum results { INTEGERS, FLOATS, DOUBLES };

#include "on_host.h"
#define KERNEL(name, results, global_size, local_size, n, ...) __VA_ARGS__
#include "real_kernels.h"
#undef KERNEL
#undef kernel

#define PAIR(x, y) {x, y}
#define KERNEL(name, results, global_size, local_size, n, ...)                                     \
   {"real." #name, #name, results, PAIR global_size, PAIR local_size, n, name, #__VA_ARGS__},

static const struct shape {
   const char *figure, *name;
   enum results results;
   size_t global_size[2], local_size[2];
   int n;
   void *function;
   const char *source;
} shapes[] = {
#include "real_kernels.h"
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
check(const struct shape *shape, cl_mem output, const float *in)
{
   uint *expected = memset(malloc(BYTES), 0xff, BYTES);
   on_host.function = shape->function;
   on_host.out = expected;
   on_host.in = in;
   on_host.n = shape->n;
   size_t last[2];
   for (int axis = 0; axis < 2; axis++) {
      on_host.local_size[axis] = max(shape->local_size[axis], 1);
      last[axis] = shape->global_size[axis] / on_host.local_size[axis] - 1;
   }
   const size_t steps = (shape->local_size[0] ? 1 : 50) * (SAMPLED_GROUPS - 1);
   for (size_t i = 0; i <= steps; i++)
      run_work_group(last[0] * i / steps, last[1] * i / steps);

   uint *actual = read_buffer(output, BYTES);
   for (size_t i = 0; i < BYTES / sizeof(uint); i++) {
      if (expected[i] != UINT32_MAX && !agree_at(i, shape->results, actual, expected))
         FAIL("%s: dword %zu is %#x, not %#x", shape->name, i, actual[i], expected[i]);
   }
   free(actual);
   free(expected);
}

int
main(int argc, char **argv)
{
   open_device();
   float *in = random_floats(BYTES / sizeof(float));
   cl_mem input = new_buffer(BYTES, in), output = new_buffer(BYTES, NULL);

   for (const struct shape *shape = shapes; shape < shapes + ARRAY_SIZE(shapes); shape++) {
      if (argc > 1 && strcmp(argv[1], shape->name))
         continue;

      cl_kernel kernel = build_kernel(shape->source, shape->name);
      ARG(kernel, 0, output);
      ARG(kernel, 1, input);
      ARG(kernel, 2, shape->n);
      const size_t *local_size = shape->local_size[0] ? shape->local_size : NULL;
      const double time = time_in_batches(kernel, 2, shape->global_size, local_size);
      check(shape, output, in);
      report(shape->figure, time);
      OK(clReleaseKernel(kernel));
   }
   return 0;
}
