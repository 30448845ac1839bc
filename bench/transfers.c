/* Prints the microseconds that each kind of transfer takes for 64 MiB, at best. Results are checked. */
#include "host.h"

#define BYTES (64 << 20)
/* zink's first few batches are slow. */
#define PASSES 16

int
main(void)
{
   static const char *const names[] = {"fill", "wide_fill", "write", "copy", "read"};
   static const int pattern[] = {1, 2, 3, 4};
   open_device();
   cl_command_queue queue = CREATE(clCreateCommandQueue, context, device, 0);
   cl_mem a = CREATE(clCreateBuffer, context, 0, BYTES, NULL), b = CREATE(clCreateBuffer, context, 0, BYTES, NULL);
   int *in = malloc(BYTES), *out = calloc(BYTES, 1);
   for (size_t i = 0; i < BYTES / sizeof(int); i++)
      in[i] = i;

   for (int kind = 0; kind < 5; kind++) {
      double best = INFINITY;
      for (int pass = 0; pass < PASSES; pass++) {
         const double start = microseconds();
         OK(kind < 2    ? clEnqueueFillBuffer(queue, b, pattern, kind ? 16 : 4, 0, BYTES, 0, NULL, NULL)
            : kind == 2 ? clEnqueueWriteBuffer(queue, a, CL_FALSE, 0, BYTES, in, 0, NULL, NULL)
            : kind == 3 ? clEnqueueCopyBuffer(queue, a, b, 0, 0, BYTES, 0, NULL, NULL)
                        : clEnqueueReadBuffer(queue, b, CL_FALSE, 0, BYTES, out, 0, NULL, NULL));
         OK(clFinish(queue));
         best = fmin(best, microseconds() - start);
      }
      if (kind < 2)
         check_sums(queue, b, pattern[kind ? 3 : 0]);
      printf("%s %g\n", names[kind], best);
   }
   return memcmp(in, out, BYTES) != 0;
}
