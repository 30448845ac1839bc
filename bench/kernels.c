/* Kernels of many shapes. Each result is compared with the host's, exactly.
 *
 *    kernels         prints each kernel's name and its microseconds for a launch
 *    kernels NAME    the same for one
 */
#include <stdint.h>

#include "host.h"

#define SOURCE(...) #__VA_ARGS__

/* Every kernel takes an output, an input of WORDS random words, and SIDE. */
#define SIDE 2048
#define WORDS (SIDE * SIDE)

static uint32_t *in;

static uint32_t
byte(size_t index)
{
   return ((const uint8_t *)in)[index];
}

static uint32_t
gray(uint32_t word)
{
   uint8_t four[4];
   for (uint32_t i = 0, pixel = word * 4; i < 4; i++, pixel++)
      four[i] = (77 * byte(3 * pixel) + 150 * byte(3 * pixel + 1) + 29 * byte(3 * pixel + 2)) >> 8;
   memcpy(&word, four, 4);
   return word;
}

static uint32_t
brighten(uint32_t word)
{
   uint8_t four[4];
   for (uint32_t i = 0; i < 4; i++)
      four[i] = fmin(byte(word * 4 + i) * 1.25, 255);
   memcpy(&word, four, 4);
   return word;
}

static uint32_t
window(uint32_t word)
{
   return ~in[(word / 2000 + 24) * SIDE + word % 2000 + 24];
}

static uint32_t
blur(uint32_t word)
{
   uint32_t sum = 0;
   for (int d = -4; d <= 4; d++)
      sum += in[word / SIDE * SIDE + (int)fmin(fmax((int)(word % SIDE) + d, 0), SIDE - 1)] >> 4;
   return sum;
}

static uint32_t
convolve(uint32_t word)
{
   uint32_t sum = 0;
   for (uint32_t y = 0; y < 9; y++) {
      for (uint32_t x = 0; x < 9; x++)
         sum += in[(word / 512 + y) * SIDE + word % 512 + x] * in[y * 9 + x];
   }
   return sum;
}

static uint32_t
transpose(uint32_t word)
{
   return in[word % SIDE * SIDE + word / SIDE];
}

static uint32_t
columns(uint32_t word)
{
   uint32_t sum = 0;
   for (uint32_t i = word; i < WORDS; i += 32768)
      sum += in[i];
   return sum;
}

static uint32_t
collatz(uint32_t word)
{
   uint32_t steps = 0;
   for (uint32_t n = in[word] % 65536 + 1; n != 1; steps++)
      n = n & 1 ? 3 * n + 1 : n / 2;
   return steps;
}

static uint32_t
sparse(uint32_t word)
{
   uint32_t sum = 0;
   for (uint32_t i = word * 16; i < word * 16 + in[word] % 16; i++)
      sum += in[i] * in[in[i] % 65536];
   return sum;
}

static uint32_t
histogram(uint32_t word)
{
   uint32_t count = 0;
   for (uint32_t i = word / 256 * 16384; i < (word / 256 + 1) * 16384; i++)
      count += byte(i) == word % 256;
   return count;
}

static uint32_t
scan(uint32_t word)
{
   uint32_t sum = 0;
   for (uint32_t i = word - word % 128; i <= word; i++)
      sum += in[i];
   return sum;
}

static const struct kernel {
   const char *name;
   size_t global[2], local[2];
   uint32_t words;
   uint32_t (*expected)(uint32_t word);
   const char *source;
   size_t offset[2];
} kernels[] = {
   {"gray", {WORDS, 1}, {0}, WORDS / 4, gray, SOURCE(
      kernel void k(global uchar *out, global const uchar *in, int side) {
         int i = get_global_id(0);
         if (i < side * side)
            out[i] = (77 * in[3 * i] + 150 * in[3 * i + 1] + 29 * in[3 * i + 2]) >> 8;
      })},
   {"brighten", {WORDS, 1}, {64, 1}, WORDS, brighten, SOURCE(
      kernel void k(global uchar4 *out, global const uchar4 *in, int side) {
         size_t i = get_global_id(0);
         out[i] = convert_uchar4_sat(convert_float4(in[i]) * 1.25f);
      })},
   {"window", {2000, 2000}, {40, 5}, 2000 * 2000, window, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         int x = get_global_id(0), y = get_global_id(1);
         out[(y - 24) * 2000 + x - 24] = ~in[y * side + x];
      }), {24, 24}},
   {"blur", {SIDE, SIDE}, {32, 8}, WORDS, blur, SOURCE(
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
   {"transpose", {SIDE, SIDE}, {16, 16}, WORDS, transpose, SOURCE(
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
   {"collatz", {WORDS / 16, 1}, {0}, WORDS / 16, collatz, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         uint steps = 0;
         for (uint n = in[get_global_id(0)] % 65536 + 1; n != 1; steps++)
            n = n & 1 ? 3 * n + 1 : n / 2;
         out[get_global_id(0)] = steps;
      })},
   {"sparse", {WORDS / 16, 1}, {0}, WORDS / 16, sparse, SOURCE(
      kernel void k(global uint *out, global const uint *in, int side) {
         uint row = get_global_id(0), end = row * 16 + in[row] % 16, sum = 0;
         for (uint i = row * 16; i < end; i++)
            sum += in[i] * in[in[i] % 65536];
         out[row] = sum;
      })},
   {"histogram", {WORDS / 16, 1}, {256, 1}, WORDS / 16, histogram, SOURCE(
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
   {"scan", {WORDS / 4, 1}, {128, 1}, WORDS / 4, scan, SOURCE(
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

/* The best launch in a quarter of a second, after one that compiles. */
static double
time_launch(cl_command_queue queue, cl_kernel kernel, const struct kernel *shape)
{
   const size_t *local = shape->local[0] ? shape->local : NULL;
   double best = INFINITY, end = INFINITY;
   for (int launch = 0; launch < 4 || microseconds() < end; launch++) {
      const double start = microseconds();
      OK(clEnqueueNDRangeKernel(queue, kernel, 2, shape->offset, shape->global, local, 0, NULL, NULL));
      OK(clFinish(queue));
      if (launch == 0)
         end = microseconds() + 250e3;
      else
         best = fmin(best, microseconds() - start);
   }
   return best;
}

static void
check(cl_command_queue queue, cl_mem output, const struct kernel *shape)
{
   uint32_t *out = malloc(shape->words * 4);
   OK(clEnqueueReadBuffer(queue, output, CL_TRUE, 0, shape->words * 4, out, 0, NULL, NULL));
   for (uint32_t word = 0; word < shape->words; word += 61) {
      if (out[word] != shape->expected(word)) {
         fprintf(stderr, "%s: word %u is %u, not %u\n", shape->name, word, out[word], shape->expected(word));
         exit(1);
      }
   }
   free(out);
}

int
main(int argc, char **argv)
{
   open_device();
   cl_command_queue queue = CREATE(clCreateCommandQueueWithProperties, context, device, NULL);

   in = malloc(WORDS * 4);
   for (uint32_t i = 0; i < WORDS; i++)
      in[i] = mrand48();
   cl_mem input = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, WORDS * 4, in);
   cl_mem output = CREATE(clCreateBuffer, context, 0, WORDS * 4, NULL);

   for (const struct kernel *shape = kernels; shape < kernels + sizeof(kernels) / sizeof(*kernels); shape++) {
      if (argc > 1 && strcmp(argv[1], shape->name))
         continue;

      cl_program program = build(shape->source);
      cl_kernel kernel = CREATE(clCreateKernel, program, "k");
      ARG(kernel, 0, output);
      ARG(kernel, 1, input);
      ARG(kernel, 2, SIDE);

      const double time = time_launch(queue, kernel, shape);
      check(queue, output, shape);
      printf("%s %.0f\n", shape->name, time);
      OK(clReleaseKernel(kernel));
      OK(clReleaseProgram(program));
   }
   return 0;
}
