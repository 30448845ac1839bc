/* Integer kernels of many shapes. Each result is compared with the host's, exactly.
 *
 *    kernels         prints each kernel's name and its microseconds for a launch
 *    kernels NAME    the same for one
 */
#include <stdint.h>

#include "host.h"

/* Every kernel takes an output, an input of DWORDS random dwords, and SIDE. */
#define SIDE 2048
#define DWORDS (SIDE * SIDE)

static uint32_t *in;

static uint32_t
byte(size_t index)
{
   return ((const uint8_t *)in)[index];
}

static uint32_t
gray(uint32_t dword)
{
   uint8_t four[4];
   for (uint32_t i = 0; i < 4; i++) {
      const uint32_t red = 3 * (dword * 4 + i);
      four[i] = (77 * byte(red) + 150 * byte(red + 1) + 29 * byte(red + 2)) >> 8;
   }
   memcpy(&dword, four, 4);
   return dword;
}

static uint32_t
brighten(uint32_t dword)
{
   uint8_t four[4];
   for (uint32_t i = 0; i < 4; i++)
      four[i] = fmin(byte(dword * 4 + i) * 1.25, 255);
   memcpy(&dword, four, 4);
   return dword;
}

static uint32_t
window(uint32_t dword)
{
   return ~in[(dword / 2000 + 24) * SIDE + dword % 2000 + 24];
}

static uint32_t
blur(uint32_t dword)
{
   uint32_t sum = 0;
   for (int d = -4; d <= 4; d++) {
      const int x = fmin(fmax((int)(dword % SIDE) + d, 0), SIDE - 1);
      sum += in[dword / SIDE * SIDE + x] >> 4;
   }
   return sum;
}

static uint32_t
convolve(uint32_t dword)
{
   uint32_t sum = 0;
   for (uint32_t y = 0; y < 9; y++) {
      for (uint32_t x = 0; x < 9; x++)
         sum += in[(dword / 512 + y) * SIDE + dword % 512 + x] * in[y * 9 + x];
   }
   return sum;
}

static uint32_t
transpose(uint32_t dword)
{
   return in[dword % SIDE * SIDE + dword / SIDE];
}

static uint32_t
columns(uint32_t dword)
{
   uint32_t sum = 0;
   for (uint32_t i = dword; i < DWORDS; i += 32768)
      sum += in[i];
   return sum;
}

static uint32_t
collatz(uint32_t dword)
{
   uint32_t steps = 0;
   for (uint32_t n = in[dword] % 65536 + 1; n != 1; steps++)
      n = n & 1 ? 3 * n + 1 : n / 2;
   return steps;
}

static uint32_t
sparse(uint32_t dword)
{
   uint32_t sum = 0;
   for (uint32_t i = dword * 16; i < dword * 16 + in[dword] % 16; i++)
      sum += in[i] * in[in[i] % 65536];
   return sum;
}

static uint32_t
histogram(uint32_t dword)
{
   uint32_t count = 0;
   for (uint32_t i = dword / 256 * 16384; i < (dword / 256 + 1) * 16384; i++)
      count += byte(i) == dword % 256;
   return count;
}

static uint32_t
scan(uint32_t dword)
{
   uint32_t sum = 0;
   for (uint32_t i = dword - dword % 128; i <= dword; i++)
      sum += in[i];
   return sum;
}

/* `expected` gives one of the `dwords` that the kernel writes. */
static const struct shape {
   const char *name;
   size_t global[2], local[2];
   uint32_t dwords;
   uint32_t (*expected)(uint32_t dword);
   const char *source;
   size_t offset[2];
} shapes[] = {
   {"gray", {DWORDS, 1}, {0}, DWORDS / 4, gray, SOURCE(
      kernel void k(global uchar *out, global const uchar *in, int side) {
         int i = get_global_id(0);
         if (i < side * side)
            out[i] = (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8;
      })},
   {"brighten", {DWORDS, 1}, {64, 1}, DWORDS, brighten, SOURCE(
      kernel void k(global uchar4 *out, global const uchar4 *in, int side) {
         size_t i = get_global_id(0);
         out[i] = convert_uchar4_sat(convert_float4(in[i]) * 1.25f);
      })},
   {"window", {2000, 2000}, {40, 5}, 2000 * 2000, window, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         int x = get_global_id(0), y = get_global_id(1);
         out[(y - 24) * 2000 + x - 24] = ~in[y * side + x];
      }), {24, 24}},
   {"blur", {SIDE, SIDE}, {32, 8}, DWORDS, blur, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         int x = get_global_id(0), y = get_global_id(1);
         uint sum = 0;
         for (int d = -4; d <= 4; d++)
            sum += in[y * side + clamp(x + d, 0, side - 1)] >> 4;
         out[y * side + x] = sum;
      })},
   {"convolve", {512, 512}, {0}, 512 * 512, convolve, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         int x = get_global_id(0), y = get_global_id(1), r = side / 512;
         uint sum = 0, tap = 0;
         for (int dy = -r; dy <= r; dy++)
            for (int dx = -r; dx <= r; dx++)
               sum += in[(y + r + dy) * side + x + r + dx] * in[tap++];
         out[y * 512 + x] = sum;
      })},
   {"transpose", {SIDE, SIDE}, {16, 16}, DWORDS, transpose, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         int x = get_global_id(0), y = get_global_id(1);
         out[y * side + x] = in[x * side + y];
      })},
   {"columns", {32768, 1}, {256, 1}, 32768, columns, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         uint sum = 0;
         for (size_t i = get_global_id(0); i < side * side; i += get_global_size(0))
            sum += in[i];
         out[get_global_id(0)] = sum;
      })},
   {"collatz", {DWORDS / 16, 1}, {0}, DWORDS / 16, collatz, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         uint steps = 0;
         for (uint n = in[get_global_id(0)] % 65536 + 1; n != 1; steps++)
            n = n & 1 ? 3 * n + 1 : n / 2;
         out[get_global_id(0)] = steps;
      })},
   {"sparse", {DWORDS / 16, 1}, {0}, DWORDS / 16, sparse, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         uint row = get_global_id(0), end = row * 16 + in[row] % 16, sum = 0;
         for (uint i = row * 16; i < end; i++)
            sum += in[i] * in[in[i] % 65536];
         out[row] = sum;
      })},
   {"histogram", {DWORDS / 16, 1}, {256, 1}, DWORDS / 16, histogram, SOURCE(
      kernel void k(global uint *out, global const uchar *in, int side) {
         local uint bins[256];
         uint l = get_local_id(0);
         bins[l] = 0;
         barrier(CLK_LOCAL_MEM_FENCE);
         for (uint i = 0; i < 64; i++)
            atomic_inc(&bins[in[get_group_id(0) * 16384 + i * 256 + l]]);
         barrier(CLK_LOCAL_MEM_FENCE);
         out[get_global_id(0)] = bins[l];
      })},
   {"scan", {DWORDS / 4, 1}, {128, 1}, DWORDS / 4, scan, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         local uint sums[128];
         uint l = get_local_id(0), sum = in[get_global_id(0)];
         for (uint d = 1; d < get_local_size(0); d *= 2) {
            sums[l] = sum;
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l >= d)
               sum += sums[l - d];
            barrier(CLK_LOCAL_MEM_FENCE);
         }
         out[get_global_id(0)] = sum;
      })},
};

static double
time_launch(cl_kernel kernel, const struct shape *shape)
{
   const size_t *local = shape->local[0] ? shape->local : NULL;
   const double start = microseconds();
   OK(clEnqueueNDRangeKernel(queue, kernel, 2, shape->offset, shape->global, local, NO_EVENTS));
   OK(clFinish(queue));
   return microseconds() - start;
}

/* The best launch in a quarter of a second, after one that compiles. */
static double
best_launch(cl_kernel kernel, const struct shape *shape)
{
   time_launch(kernel, shape);
   const double end = microseconds() + repeats(250) * 1e3;
   double best = INFINITY;
   for (int launch = 0; launch < repeats(3) || microseconds() < end; launch++)
      best = fmin(best, time_launch(kernel, shape));
   return best;
}

static void
check(cl_mem output, const struct shape *shape)
{
   uint32_t *out = read_buffer(output, shape->dwords * sizeof(*out));
   for (uint32_t dword = 0; dword < shape->dwords; dword += 61) {
      if (out[dword] != shape->expected(dword))
         FAIL("%s: dword %u is %u, not %u", shape->name, dword, out[dword], shape->expected(dword));
   }
   free(out);
}

int
main(int argc, char **argv)
{
   open_device();

   in = malloc(DWORDS * sizeof(*in));
   for (uint32_t i = 0; i < DWORDS; i++)
      in[i] = mrand48();
   cl_mem input = new_buffer(DWORDS * sizeof(*in), in);
   cl_mem output = new_buffer(DWORDS * sizeof(*in), NULL);

   for (size_t i = 0; i < ARRAY_SIZE(shapes); i++) {
      const struct shape *shape = &shapes[i];
      if (argc > 1 && strcmp(argv[1], shape->name))
         continue;

      cl_kernel kernel = build_kernel(shape->source, "k");
      ARG(kernel, 0, output);
      ARG(kernel, 1, input);
      ARG(kernel, 2, SIDE);

      const double time = best_launch(kernel, shape);
      check(output, shape);
      report(shape->name, time);
      OK(clReleaseKernel(kernel));
   }
   return 0;
}
