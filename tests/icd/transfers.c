/* Transfers large enough for threads, staging buffers and kernels, against a model on the host. */
#include "harness.h"

RUN_ON("llvmpipe", "zink")
RUN_AS("integrated", "llvmpipe", "TREFOIL_LAYERS=fault,validate",
       "TREFOIL_FAULT=hide=synchronous,hide=system_svm")
RUN_AS("discrete", "llvmpipe", "TREFOIL_LAYERS=fault,validate",
       "TREFOIL_FAULT=hide=synchronous,hide=system_svm,hide=uma")

enum { MIB = 1 << 20, SIZE = 26 * MIB };

struct twin {
   cl_mem buffer;
   unsigned char *model;
};

static unsigned char *
noise(size_t size)
{
   static unsigned long long state = 1;
   unsigned long long *values = malloc(size + 8);
   for (size_t i = 0; i <= size / 8; i++)
      values[i] = state = state * 6364136223846793005u + 1442695040888963407u;
   return (unsigned char *)values;
}

static struct twin
new_twin(cl_mem_flags flags)
{
   unsigned char *model = noise(SIZE);
   return (struct twin){CREATE(clCreateBuffer, context, flags | CL_MEM_COPY_HOST_PTR, SIZE, model),
                        model};
}

static void
check_range(struct twin twin, size_t offset, size_t size)
{
   unsigned char *got = calloc(size + 2, 1);
   OK(clEnqueueReadBuffer(queue, twin.buffer, CL_TRUE, offset, size, got + 1, NO_EVENTS));
   CHECK(!memcmp(got + 1, twin.model + offset, size) && !got[0] && !got[size + 1]);
   free(got);
}

CASE(writes_and_reads_keep_to_their_ranges)
{
   const size_t ranges[][2] = {
      {5, 3}, {7, MIB + 1}, {0, 16 * MIB}, {3, 25 * MIB + 11}, {MIB, 70000}};
   struct twin twin = new_twin(0);
   for (int i = 0; i < 5; i++) {
      const unsigned char *bytes = noise(ranges[i][1]);
      OK(clEnqueueWriteBuffer(queue, twin.buffer, CL_FALSE, ranges[i][0], ranges[i][1], bytes,
                              NO_EVENTS));
      memcpy(twin.model + ranges[i][0], bytes, ranges[i][1]);
      check_range(twin, ranges[4 - i][0], ranges[4 - i][1]);
   }
   check_range(twin, 0, SIZE);
}

CASE(fills_take_every_size_of_pattern)
{
   struct twin twin = new_twin(CL_MEM_READ_ONLY);
   for (size_t width = 1; width <= 128; width *= 2) {
      for (size_t offset = width; offset <= 2 * width; offset += width) {
         const unsigned char *pattern = noise(width);
         const size_t size = 9 * MIB + 3 * width;
         OK(clEnqueueFillBuffer(queue, twin.buffer, pattern, width, offset, size, NO_EVENTS));
         for (size_t at = 0; at < size; at += width)
            memcpy(twin.model + offset + at, pattern, width);
         check_range(twin, 0, 10 * MIB);
      }
   }
}

CASE(copies_follow_each_other_at_any_alignment)
{
   const size_t copies[][3] = {
      {0, 0, 8 * MIB}, {32, 16, 9 * MIB + 5}, {1, 16, 8 * MIB}, {4 * MIB, 13 * MIB, 8 * MIB + 1}};
   struct twin twins[] = {new_twin(CL_MEM_READ_ONLY), new_twin(CL_MEM_WRITE_ONLY)};
   for (int i = 0; i < 4; i++) {
      const struct twin from = twins[i % 2], to = i == 3 ? from : twins[!(i % 2)];
      OK(clEnqueueCopyBuffer(queue, from.buffer, to.buffer, copies[i][0], copies[i][1],
                             copies[i][2], NO_EVENTS));
      memcpy(to.model + copies[i][1], from.model + copies[i][0], copies[i][2]);
   }
   check_range(twins[0], 0, SIZE);
   check_range(twins[1], 0, SIZE);
}

CASE(a_kernel_keeps_its_place_and_its_arguments_among_transfers)
{
   cl_kernel k = kernel("kernel void k(global int *p) { p[get_global_id(0)] += 1; }");
   struct twin twin = new_twin(0);
   cl_mem part = CREATE(clCreateSubBuffer, twin.buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                        &(cl_buffer_region){MIB, 9 * MIB});
   cl_mem other = zeroed(9 * MIB);
   ARG(k, 0, part);
   launch(k, 64);
   OK(clEnqueueFillBuffer(queue, part, (int[]){10, 20}, 8, 0, 9 * MIB, NO_EVENTS));
   launch(k, 64);
   OK(clEnqueueCopyBuffer(queue, part, other, 0, 0, 9 * MIB, NO_EVENTS));
   launch(k, 64);
   EQ(read_int(other, 1), 21);
   EQ(read_int(part, 1), 22);
   check_range(twin, 0, MIB);
}
