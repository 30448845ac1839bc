/* Each operation rounds once and to nearest, whatever the optimiser or the host would prefer. */
#define _GNU_SOURCE
#include <fenv.h>

#include "harness.h"

/* `n` is 1, which the compiler cannot know. */
static int
value_of(const char *body)
{
   char source[1024];
   snprintf(source, sizeof(source),
            "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
            "kernel void k(global int *o) { const int n = *o + 1; %s }", body);
   return result_of(kernel(source));
}

CASE(a_conversion_and_its_inverse_both_happen)
{
   EQ(value_of("int x = n + (1 << 24); float f = x; *o = x - (int)f;"), 1);
   EQ(value_of("uint x = n + (1 << 24); *o = x - convert_uint(convert_float(x));"), 1);
   EQ(value_of("long x = n + (1l << 53); *o = x - (long)(double)x;"), 1);
   EQ(value_of("double x = 1 + n * 0x1p-40; *o = x != (double)(float)x;"), 1);
   EQ(value_of("double x = 3 - n * 0x1p-40; *o = (int)(float)x;"), 3);
   EQ(value_of("*o = (double)(float)(n + (1 << 24)) - (1 << 24);"), 0);
   EQ(value_of("half h = (float)(100000 * n); *o = isinf((float)h);"), 1);
   EQ(value_of("half h = 2049 * n; *o = h;"), 2048);
}

CASE(sums_and_products_keep_their_order)
{
   EQ(value_of("float x = n * 0.75f; *o = 4 * ((x + 0x1.8p23f) - 0x1.8p23f);"), 4);
   EQ(value_of("float big = n << 24, small = n; *o = (big + small) - big;"), 0);
   EQ(value_of("float x = n; *o = (x + (x + 0x1p24f)) - 0x1p24f;"), 0);
   EQ(value_of("float x = n * 0x1p100f; *o = isinf(x * 0x1p100f * 0x1p-100f);"), 1);
   EQ(value_of("float x = n * 0x1p-30f; *o = x + 1 > 1;"), 0);
   EQ(value_of("double x = 2 * n, root = sqrt(x); *o = root * root != x;"), 1);
}

/* The parameters keep clang from folding, so that NIR does. */
CASE(constant_folding_ignores_the_host_s_floating_point_environment)
{
   CHECK(!fesetround(FE_UPWARD));
   feenableexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO);
#ifdef __SSE__
   const unsigned flush_denormals = 0x8040;
   __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | flush_denormals);
#endif
   EQ(result_of(kernel(SOURCE(
      float sum(float a, float b) { return a + b; }
      double product(double a, double b) { return a * b; }
      kernel void k(global int *o) {
         *o = as_int(sum(1, 0x1p-30f)) - as_int(1.0f) + 10 * isinf(sum(FLT_MAX, FLT_MAX)) +
              100 * as_long(product(as_double(2l), 3));
      }))), 610);
   EQ(fegetround(), FE_UPWARD);
}
