/* Six common kernels of floats, timed in batches so that a GPU is kept busy. A sample of each
 * result is compared with the host's.
 *
 *    float_kernels         prints each kernel's name and its microseconds for a launch
 *    float_kernels NAME    the same for one
 */
#include "host.h"

static cl_mem
new_floats(size_t count, float *contents)
{
   return new_buffer(count * sizeof(float), contents);
}

static void
check_near(const char *name, double actual, double expected, double tolerance)
{
   if (!(fabs(actual - expected) <= tolerance * fmax(1.0, fabs(expected))))
      FAIL("%s: got %g, not %g", name, actual, expected);
}

static double
triad(void)
{
   static const char *source = SOURCE(
      kernel void k(global float *a, global const float *b, global const float *c, float s) {
         size_t i = get_global_id(0);
         a[i] = b[i] + s * c[i];
      });
   const size_t count = 16 << 20;
   const float scale = 3;
   float *b = random_floats(count);
   float *c = random_floats(count);
   cl_mem output = new_floats(count, NULL);

   cl_kernel kernel = build_kernel(source, "k");
   ARG(kernel, 0, output);
   ARG(kernel, 1, new_floats(count, b));
   ARG(kernel, 2, new_floats(count, c));
   ARG(kernel, 3, scale);
   const double time = time_in_batches(kernel, 1, &count, NULL);

   const float *out = read_buffer(output, count * sizeof(float));
   for (size_t i = 0; i < count; i += 4099)
      check_near("triad", out[i], b[i] + scale * c[i], 1e-5);
   return time;
}

static double
stencil(void)
{
   static const char *source = SOURCE(
      kernel void k(global float *out, global const float *in, int w) {
         int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
         if (x == 0 || y == 0 || x == w - 1 || y == w - 1) {
            out[i] = in[i];
            return;
         }
         out[i] = 0.2f * (in[i] + in[i - 1] + in[i + 1] + in[i - w] + in[i + w]);
      });
   const int width = 2048;
   const size_t count = width * width;
   float *in = random_floats(count);
   cl_mem output = new_floats(count, NULL);

   cl_kernel kernel = build_kernel(source, "k");
   ARG(kernel, 0, output);
   ARG(kernel, 1, new_floats(count, in));
   ARG(kernel, 2, width);
   const double time = time_in_batches(kernel, 2, (size_t[]){width, width}, NULL);

   const float *out = read_buffer(output, count * sizeof(float));
   for (size_t i = width + 1; i < count - width - 1; i += width + 1) {
      const double sum = in[i] + in[i - 1] + in[i + 1] + in[i - width] + in[i + width];
      check_near("stencil", out[i], 0.2 * sum, 1e-5);
   }
   return time;
}

static double
reduce(void)
{
   static const char *source = SOURCE(
      kernel void k(global float *out, global const float *in, local float *t) {
         uint l = get_local_id(0);
         t[l] = in[get_global_id(0)];
         for (uint s = get_local_size(0) / 2; s; s /= 2) {
            barrier(CLK_LOCAL_MEM_FENCE);
            if (l < s)
               t[l] += t[l + s];
         }
         if (!l)
            out[get_group_id(0)] = t[0];
      });
   const size_t count = 4 << 20;
   const size_t local = 256;
   const size_t num_groups = count / local;
   float *in = random_floats(count);
   cl_mem output = new_floats(num_groups, NULL);

   cl_kernel kernel = build_kernel(source, "k");
   ARG(kernel, 0, output);
   ARG(kernel, 1, new_floats(count, in));
   OK(clSetKernelArg(kernel, 2, local * sizeof(float), NULL));
   const double time = time_in_batches(kernel, 1, &count, &local);

   const float *out = read_buffer(output, num_groups * sizeof(float));
   for (size_t group_id = 0; group_id < num_groups; group_id += 97) {
      double sum = 0;
      for (size_t i = 0; i < local; i++)
         sum += in[group_id * local + i];
      check_near("reduce", out[group_id], sum, 1e-4);
   }
   return time;
}

static double
matmul(void)
{
   static const char *source = SOURCE(
      kernel void k(global float *c, global const float *a, global const float *b, int w) {
         local float ta[16][16], tb[16][16];
         float sum = 0;
         int x = get_local_id(0), y = get_local_id(1);
         int col = get_global_id(0), row = get_global_id(1);
         for (int t = 0; t < w; t += 16) {
            ta[y][x] = a[row * w + t + x];
            tb[y][x] = b[(t + y) * w + col];
            barrier(CLK_LOCAL_MEM_FENCE);
            for (int i = 0; i < 16; i++)
               sum += ta[y][i] * tb[i][x];
            barrier(CLK_LOCAL_MEM_FENCE);
         }
         c[row * w + col] = sum;
      });
   const int width = 512;
   const size_t count = width * width;
   float *a = random_floats(count);
   float *b = random_floats(count);
   cl_mem output = new_floats(count, NULL);

   cl_kernel kernel = build_kernel(source, "k");
   ARG(kernel, 0, output);
   ARG(kernel, 1, new_floats(count, a));
   ARG(kernel, 2, new_floats(count, b));
   ARG(kernel, 3, width);
   const double time = time_in_batches(kernel, 2, (size_t[]){width, width}, (size_t[]){16, 16});

   const float *out = read_buffer(output, count * sizeof(float));
   for (size_t at = 0; at < count; at += 1031) {
      double sum = 0;
      for (int i = 0; i < width; i++)
         sum += a[at / width * width + i] * b[i * width + at % width];
      check_near("matmul", out[at], sum, 1e-4);
   }
   return time;
}

static double
nbody(void)
{
   static const char *source = SOURCE(
      kernel void k(global float *out, global const float4 *p, int n) {
         float4 me = p[get_global_id(0)];
         float sum = 0;
         for (int j = 0; j < n; j++) {
            float4 o = p[j];
            float3 d = o.xyz - me.xyz;
            sum += o.w / sqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01f);
         }
         out[get_global_id(0)] = sum;
      });
   const size_t count = 8192;
   float *bodies = random_floats(count * 4);
   cl_mem output = new_floats(count, NULL);

   cl_kernel kernel = build_kernel(source, "k");
   ARG(kernel, 0, output);
   ARG(kernel, 1, new_floats(count * 4, bodies));
   ARG(kernel, 2, (cl_int)count);
   const double time = time_in_batches(kernel, 1, &count, NULL);

   const float *out = read_buffer(output, count * sizeof(float));
   for (size_t i = 0; i < count; i += 509) {
      double sum = 0;
      for (size_t j = 0; j < count; j++) {
         double squared = 0.01;
         for (int axis = 0; axis < 3; axis++)
            squared += pow(bodies[j * 4 + axis] - bodies[i * 4 + axis], 2);
         sum += bodies[j * 4 + 3] / sqrt(squared);
      }
      check_near("nbody", out[i], sum, 1e-3);
   }
   return time;
}

static double
math(void)
{
   static const char *source = SOURCE(
      kernel void k(global float *out, global const float *in) {
         size_t i = get_global_id(0);
         float x = in[i];
         out[i] = exp(-x) * sin(8 * x) + log(1 + x);
      });
   const size_t count = 2 << 20;
   float *in = random_floats(count);
   cl_mem output = new_floats(count, NULL);

   cl_kernel kernel = build_kernel(source, "k");
   ARG(kernel, 0, output);
   ARG(kernel, 1, new_floats(count, in));
   const double time = time_in_batches(kernel, 1, &count, NULL);

   const float *out = read_buffer(output, count * sizeof(float));
   for (size_t i = 0; i < count; i += 1021)
      check_near("math", out[i], exp(-in[i]) * sin(8 * in[i]) + log(1 + in[i]), 1e-5);
   return time;
}

static const struct {
   const char *name;
   double (*time)(void);
} kernels[] = {
   {"kernel.triad", triad},   {"kernel.stencil", stencil}, {"kernel.reduce", reduce},
   {"kernel.matmul", matmul}, {"kernel.nbody", nbody},     {"kernel.math", math},
};

int
main(int argc, char **argv)
{
   open_device();
   for (size_t i = 0; i < ARRAY_SIZE(kernels); i++) {
      if (argc == 1 || !strcmp(argv[1], kernels[i].name))
         report(kernels[i].name, kernels[i].time());
   }
   return 0;
}
