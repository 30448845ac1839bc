/* The application's rounding mode, traps and flush-to-zero must not affect kernels, and must be
 * preserved.
 */
#define _GNU_SOURCE
#include <fenv.h>
#ifdef __SSE__
#include <xmmintrin.h>
#endif

#include "harness.h"

RUN_ON("llvmpipe", "zink")
RUN_AS("on_the_caller", "llvmpipe", "LP_NUM_THREADS=0")

enum { ITEMS = 256, FLUSH_TO_ZERO = 0x8040 };

/* Runs many work-groups, so that the driver's threads take part, and returns the bits of a
 * result.
 */
static cl_uint
bits_of(const char *expression, cl_uint a, cl_uint b)
{
   char source[256];
   snprintf(source, sizeof(source),
            "kernel void k(global float *o, float a, float b) { o[get_global_id(0)] = %s; }",
            expression);
   cl_kernel k = kernel(source);
   cl_mem out = zeroed(4 * ITEMS);
   cl_uint bits[ITEMS];
   ARG(k, 0, out);
   ARG(k, 1, a);
   ARG(k, 2, b);
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(ITEMS), SIZES(1), NO_EVENTS));
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(bits), bits, NO_EVENTS));
   for (int i = 0; i < ITEMS; i++)
      EQ(bits[i], bits[0]);
   return bits[0];
}

static void
check_rounding(void)
{
   /* 1 + 2^-30 is nearest to 1. */
   EQ(bits_of("a + b", 0x3f800000, 0x30800000), 0x3f800000);

   const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
   const cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = 1};
   cl_mem image = CREATE(clCreateImage, context, 0, &format, &desc, NULL);
   /* 255 times this is nearest to 128.5, which goes to the even 128. */
   const cl_uint color[4] = {0x3f010101};
   cl_uchar pixel[4];
   OK(clEnqueueFillImage(queue, image, color, SIZES(0, 0, 0), SIZES(1, 1, 1), NO_EVENTS));
   OK(clEnqueueReadImage(queue, image, CL_TRUE, SIZES(0, 0, 0), SIZES(1, 1, 1), 0, 0, pixel,
                         NO_EVENTS));
   EQ(pixel[0], 128);
   EQ(fegetround(), FE_UPWARD);
}

BARE_CASE(a_rounding_mode_from_before_the_first_call)
{
   OK(fesetround(FE_UPWARD));
   set_up();
   check_rounding();
}

CASE(a_rounding_mode_from_later)
{
   OK(fesetround(FE_UPWARD));
   check_rounding();
}

BARE_CASE(traps_do_not_fire)
{
   const int traps = FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW;
   /* Some processors have no traps, which leaves the results to check. */
   const int has_traps = feenableexcept(traps) != -1;
   set_up();
   EQ(bits_of("a * b", 0x7f000000, 0x7f000000), 0x7f800000);
   EQ(bits_of("isnan(a - b)", 0x7f800000, 0x7f800000), 0x3f800000);
   EQ(fegetexcept(), has_traps ? traps : 0);
}

#ifdef __SSE__
BARE_CASE(denormal_doubles_are_not_flushed)
{
   _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO);
   set_up();
   EQ(bits_of("as_long(as_double((long)as_int(a)) + as_double((long)as_int(b)))", 1, 2),
      0x40400000);
   EQ(_mm_getcsr() & FLUSH_TO_ZERO, FLUSH_TO_ZERO);
}
#endif

/* The parameters keep clang from folding, so that NIR does. */
CASE(constant_folding_ignores_the_host_s_floating_point_environment)
{
   CHECK(!fesetround(FE_UPWARD));
   feenableexcept(FE_OVERFLOW | FE_INVALID | FE_DIVBYZERO);
#ifdef __SSE__
   _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO);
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
