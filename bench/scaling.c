/* `scaling launches|buffers|kernels COUNT` prints the microseconds that each of COUNT takes.
 * Nothing waits before the end, and all the buffers or kernels are alive at once. Results are
 * checked.
 */
#include "host.h"

#define USAGE "usage: scaling launches|buffers|kernels COUNT"
#define KERNEL "kernel void k(global int *p) { p[get_global_id(0)] += %d; }"

static cl_kernel
adder(int amount)
{
   char source[sizeof(KERNEL) + 16];
   snprintf(source, sizeof(source), KERNEL, amount);
   return build_kernel(source, "k");
}

static void
launch(cl_kernel kernel, cl_mem sums)
{
   ARG(kernel, 0, sums);
   OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &small_launch, &small_launch, NO_EVENTS));
}

static void
launches(cl_kernel increment, int count)
{
   cl_mem sums = new_sums();
   for (int i = 0; i < count; i++)
      launch(increment, sums);
   check_sums(queue, sums, count);
}

static void
buffers(cl_kernel increment, int count)
{
   cl_mem *sums = calloc(count, sizeof(*sums));
   for (int i = 0; i < count; i++) {
      sums[i] = new_sums();
      launch(increment, sums[i]);
   }
   for (int i = 0; i < count; i++) {
      check_sums(queue, sums[i], 1);
      OK(clReleaseMemObject(sums[i]));
   }
   free(sums);
}

static void
kernels(cl_kernel increment, int count)
{
   cl_kernel *adders = calloc(count, sizeof(*adders));
   cl_mem sums = new_sums();
   launch(increment, sums);
   for (int i = 0; i < count; i++) {
      adders[i] = adder(2 + i);
      launch(adders[i], sums);
   }
   for (int i = 0; i < count; i++)
      OK(clReleaseKernel(adders[i]));
   check_sums(queue, sums, (count + 1) * (count + 2) / 2);
   free(adders);
}

int
main(int argc, char **argv)
{
   if (argc != 3)
      FAIL(USAGE);
   open_device();
   cl_kernel increment = adder(1);
   launches(increment, 1);

   const int count = atoi(argv[2]);
   const double start = microseconds();
   if (!strcmp(argv[1], "launches"))
      launches(increment, count);
   else if (!strcmp(argv[1], "buffers"))
      buffers(increment, count);
   else if (!strcmp(argv[1], "kernels"))
      kernels(increment, count);
   else
      FAIL(USAGE);
   printf("%g\n", (microseconds() - start) / count);
   return 0;
}
