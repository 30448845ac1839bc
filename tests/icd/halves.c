/* Every operation with an fp16 result rounds only once. */
#include <math.h>

#include "harness.h"

#define COUNT 4096

static const char *const modes[] = {"", "_rte", "_rtz", "_rtp", "_rtn"};
static long double (*const roundings[])(long double) = {rintl, rintl, truncl, ceill, floorl};
#define MODES 5

static cl_ushort
to_half(long double value, int mode)
{
   const cl_ushort sign = signbit(value) ? 0x8000 : 0;
   if (!isfinite(value))
      return isnan(value) ? 0x7e00 : sign | 0x7c00;

   /* A value beyond the largest half rounds as a value just below 2^16 does. */
   value = copysignl(fminl(fabsl(value), 65535), value);
   const int exponent = fmaxl(logbl(value), -14);
   return sign | (((exponent + 14) << 10) + (int)fabsl(roundings[mode](ldexpl(value, 10 - exponent))));
}

static double
from_half(cl_ushort bits)
{
   const int field = bits >> 10 & 31;
   const double size = ldexp((bits & 1023) + (field ? 1024 : 0), (field ? field : 1) - 25);
   return bits & 0x8000 ? -size : size;
}

static double
random_half(void)
{
   return from_half(pick(0x7c00) | pick(2) << 15);
}

static void
run(const char *source, void *in, size_t in_size, cl_ushort *out, size_t out_size)
{
   char whole[4096];
   snprintf(whole, sizeof(whole), "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n%s", source);
   cl_kernel k = kernel(whole);
   cl_mem results = zeroed(out_size);
   ARG(k, 0, results);
   ARG(k, 1, CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, in_size, in));
   launch(k, COUNT);
   OK(clEnqueueReadBuffer(queue, results, CL_TRUE, 0, out_size, out, NO_EVENTS));
}

static int
is_same(cl_ushort actual, cl_ushort expected)
{
   return expected == 0x7e00 ? (actual & 0x7fff) > 0x7c00 : actual == expected;
}

/* `statement` converts `x` to `*h`, with the mode's suffix for its %s. */
#define CHECK_CONVERSION(type, values, statement)                                                  \
   ({                                                                                              \
      static long double exact_[COUNT];                                                            \
      for (int i = 0; i < COUNT; i++)                                                              \
         exact_[i] = values[i];                                                                    \
      check_conversion(#type, values, sizeof(values), exact_, statement);                          \
   })

static void
check_conversion(const char *type, void *values, size_t size, const long double *exact,
                 const char *statement)
{
   static cl_ushort results[COUNT][MODES][4];
   char source[2048];
   sprintf(source,
           "kernel void k(global half *h, global %1$s *in) {"
           "   %1$s x = in[get_global_id(0)]; h += get_global_id(0) * 20;", type);
   for (int mode = 0; mode < MODES; mode++) {
      sprintf(strchr(source, 0), statement, modes[mode]);
      strcat(source, "; h += 4;");
   }
   run(strcat(source, "}"), values, size, **results, sizeof(results));
   for (int i = 0; i < COUNT; i++) {
      for (int mode = 0; mode < MODES; mode++) {
         if (!is_same(results[i][mode][0], to_half(exact[i], mode)))
            FAIL("%s of the %s %La is %#x with mode \"%s\", not %#x", statement, type, exact[i],
                 results[i][mode][0], modes[mode], to_half(exact[i], mode));
      }
   }
}

/* An fp16 value, the midpoint of two, or a neighbour of either. */
static double
random_boundary(int least_bit)
{
   const cl_ushort below = pick(8) ? pick(0x7c00) : pick(2) ? pick(3) : 0x7bff;
   const double boundary = (from_half(below) + from_half(below + pick(2))) / 2;
   const double offset = ldexp((int)pick(3) - 1, -12 - (int)pick(least_bit - 11));
   return boundary * (1 + offset) * (pick(2) ? -1 : 1);
}

CASE(doubles_convert_in_every_mode)
{
   static double values[COUNT] = {
      NAN, INFINITY, -INFINITY, -0.0, 1e300, -1e300, 1e39, 65536, 1e-300, -1e-300, 1e-40, 0x1p-1074,
   };
   for (int i = 12; i < COUNT; i++)
      values[i] = random_boundary(52);
   CHECK_CONVERSION(double, values, "vstore_half%s(x, 0, h)");
   CHECK_CONVERSION(double, values, "vstorea_half3%s((double3)x, 0, h)");
   CHECK_CONVERSION(double, values, "*h = convert_half2%s((double2)(0, x)).y");
}

CASE(floats_convert_in_every_mode)
{
   static float values[COUNT] = {NAN, INFINITY, -INFINITY, -0.0, 1e38, -1e38, 65536, 1e-30, -1e-30};
   for (int i = 9; i < COUNT; i++)
      values[i] = random_boundary(23);
   CHECK_CONVERSION(float, values, "vstore_half%s(x, 0, h)");
   CHECK_CONVERSION(float, values, "*h = convert_half%s(x)");
}

#define CHECK_INTEGERS(type)                                                                       \
   ({                                                                                              \
      static cl_##type values_[COUNT];                                                             \
      for (int i = 0; i < COUNT; i++) {                                                            \
         const cl_ulong power_ = 1ull << i / 4 % 64;                                               \
         const cl_ulong edges_[] = {power_, power_ - 1, -power_, power_ + 1};                      \
         values_[i] = i < 256 ? edges_[i % 4] : (cl_ulong)(cl_long)random_boundary(16);            \
      }                                                                                            \
      CHECK_CONVERSION(type, values_, "*h = convert_half%s(x)");                                   \
   })

CASE(integers_convert_in_every_mode)
{
   CHECK_INTEGERS(short);
   CHECK_INTEGERS(ushort);
   CHECK_INTEGERS(int);
   CHECK_INTEGERS(uint);
   CHECK_INTEGERS(long);
   CHECK_INTEGERS(ulong);
}

CASE(fma_rounds_once)
{
   static float terms[COUNT][3] = {{683, 3, 0x1p-14}, {683, 3, -0x1p-24}, {0x1p-24, -0x1p-24, 0}};
   static cl_ushort results[COUNT];
   for (int i = 3; i < COUNT; i++) {
      /* Short factors make ties, which a tiny third term decides. */
      terms[i][0] = i % 2 ? random_half() : 683 + 2 * pick(340);
      terms[i][1] = i % 2 ? random_half() : ldexp(3, pick(5));
      terms[i][2] = i % 2 ? random_half() : from_half(pick(0x800) | pick(2) << 15);
   }
   run(SOURCE(kernel void k(global half *h, global float *terms) {
          const half3 t = convert_half3(vload3(get_global_id(0), terms));
          h[get_global_id(0)] = fma(t.zx, t.yy, t.xz).y;
       }), terms, sizeof(terms), results, sizeof(results));
   for (int i = 0; i < COUNT; i++) {
      const float *t = terms[i];
      if (results[i] != to_half(fmal(t[0], t[1], t[2]), 0))
         FAIL("fma(%a, %a, %a) is %#x", t[0], t[1], t[2], results[i]);
   }
}
